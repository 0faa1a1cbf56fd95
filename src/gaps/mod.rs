//! From feedback to a list of what to write: refused and unhelpful questions, grouped by need, most asked first.

mod finder;
mod group;

use std::collections::HashMap;
use std::hash::Hash;

use jiff::Timestamp;
use serde::Serialize;

use crate::feedback::{Place, Record};
use crate::scan::credentials;
pub use finder::Finder;

const TITLE_CHARS: usize = 100;
const FILE_NAME_WORDS: usize = 6;

#[derive(Debug)]
pub struct Report {
    pub gaps: Vec<Gap>,
    /// What the list leaves out or could not check, in plain sentences.
    pub notices: Vec<String>,
}

impl Report {
    /// Also by an id that it had before it was merged or regrouped.
    pub fn find(&self, id: &str) -> Option<&Gap> {
        self.gaps.iter().find(|gap| gap.keys.iter().any(|key| key == id))
    }
}

/// Questions that one document would answer.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Gap {
    /// Twelve hexadecimal digits, from its first question.
    pub id: String,
    #[serde(skip)]
    keys: Vec<String>,
    pub title: String,
    /// How many answers were refused or voted unhelpful.
    pub count: usize,
    /// Each wording once, most asked first.
    pub questions: Vec<String>,
    pub notes: Vec<String>,
    pub action: Action,
    /// The document to fix, or a name for the one to create.
    pub path: String,
    /// The section to fix, where that is known.
    pub heading: String,
    #[serde(skip)]
    pub anchor: String,
    pub owner: Option<String>,
    pub last_asked: Option<Timestamp>,
    /// Only keywords have judged these questions, so a document may cover them in other words.
    pub keywords_only: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Fix,
}

impl Gap {
    /// `records` is not empty. Other tools' lines were never masked, so what is shown is masked here.
    fn of(records: &[&Record]) -> Self {
        let masked = |texts: Vec<&str>| texts.into_iter().map(|text| credentials::mask(text).into_owned()).collect();
        let questions: Vec<String> = masked(by_frequency(records.iter().map(|record| record.question.trim())));
        let notes = records.iter().rev().map(|record| record.note.trim()).filter(|note| !note.is_empty());
        let title = title(&questions[0]);
        // One poor answer among many refusals is a near miss, and no reason to change the document that it cited.
        let blamed: Vec<&Place> =
            records.iter().filter_map(|record| record.stub.as_ref().or(record.sources.first())).collect();
        let is_fix = records.iter().any(|record| record.stub.is_some()) || blamed.len() * 2 >= records.len();
        let (action, place) = match by_frequency(blamed).first() {
            Some(&place) if is_fix => (Action::Fix, place.clone()),
            _ => (Action::Create, Place { path: new_path(&title), ..Place::default() }),
        };
        let key = |record: &&Record| crate::files::sha256(finder::wording(&record.question))[..12].to_owned();
        let keys: Vec<String> = records.iter().map(key).collect();
        Self {
            id: keys[0].clone(),
            keys,
            title,
            count: records.len(),
            questions,
            notes: masked(by_frequency(notes)),
            action,
            path: place.path,
            heading: place.heading,
            anchor: String::new(),
            owner: None,
            last_asked: records.iter().filter_map(|record| record.at).max(),
            keywords_only: false,
        }
    }
}

/// Each item once, the most frequent first, and equals in their order of appearance.
fn by_frequency<T: Eq + Hash + Copy>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    buckets(items, |item| *item).into_iter().map(|bucket| bucket[0]).collect()
}

/// The items that share each key, the fullest bucket first.
fn buckets<T, K: Eq + Hash>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut places, mut buckets) = (HashMap::new(), Vec::<Vec<T>>::new());
    for item in items {
        let place = *places.entry(key(&item)).or_insert_with(|| {
            buckets.push(Vec::new());
            buckets.len() - 1
        });
        buckets[place].push(item);
    }
    buckets.sort_by_key(|bucket| std::cmp::Reverse(bucket.len()));
    buckets
}

fn title(question: &str) -> String {
    let line = question.lines().find(|line| line.contains(char::is_alphanumeric)).unwrap_or(question).trim();
    match line.char_indices().nth(TITLE_CHARS) {
        Some((end, _)) => format!("{}…", line[..end].rsplit_once(' ').map_or(&line[..end], |(words, _)| words)),
        None => line.into(),
    }
}

fn new_path(title: &str) -> String {
    let says_something = |word: &&str| !crate::index::terms::of_word(word).is_empty();
    let words: Vec<&str> = title
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .filter(says_something)
        .take(FILE_NAME_WORDS)
        .collect();
    let name = slug::slugify(words.join(" "));
    format!("kb/manual/{:.80}.md", if name.is_empty() { "untitled" } else { &name })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refused(question: &str) -> Record {
        Record { question: question.into(), refused: true, ..Record::default() }
    }

    fn place(path: &str) -> Place {
        Place { path: path.into(), heading: "Steps".into() }
    }

    #[track_caller]
    fn check(records: &[Record], action: Action, path: &str) {
        let gap = Gap::of(&records.iter().collect::<Vec<_>>());
        assert_eq!((gap.action, gap.path.as_str(), gap.count), (action, path, records.len()));
    }

    #[test]
    fn a_refusal_asks_for_a_new_document() {
        check(&[refused("How do I renew the VPN certificate?")], Action::Create, "kb/manual/renew-vpn-certificate.md");
        check(&[refused("../../?")], Action::Create, "kb/manual/untitled.md");
    }

    #[test]
    fn a_poor_answer_or_a_stub_asks_for_a_fix() {
        let poor = Record { sources: vec![place("kb/a.md")], refused: false, ..refused("vpn") };
        let stub = Record { stub: Some(place("kb/b.md")), ..refused("vpn") };
        check(&[refused("vpn"), poor.clone()], Action::Fix, "kb/a.md");
        check(&[refused("vpn"), refused("vpn"), poor], Action::Create, "kb/manual/vpn.md");
        check(&[refused("vpn"), refused("vpn"), stub], Action::Fix, "kb/b.md");
    }

    #[test]
    fn a_pasted_alert_is_titled_by_its_first_line() {
        assert_eq!(title("{\n  DiskFull on db-1\n  since 03:00\n}"), "DiskFull on db-1");
        assert_eq!(title(&"é".repeat(500)).chars().count(), TITLE_CHARS + 1);
    }
}
