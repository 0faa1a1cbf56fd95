//! A group of questions as a gap: its title, and the document to create or fix.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::report::Wording;
use super::{Action, Gap, by_frequency};
use crate::feedback::{Place, Record};
use crate::index::Snapshot;
use crate::scan::credentials;

const TITLE_CHARS: usize = 100;
/// Shorter questions are mostly keywords.
const READABLE_BYTES: usize = 20;
const FILE_NAME_WORDS: usize = 6;

/// The time that opens a pasted log line.
static LOGGED_AT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\[?[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[T ][0-9:.,+Z-]+\]? +").unwrap());

/// `wordings` is not empty, and comes most asked first.
pub fn describe(wordings: &[&Wording]) -> Gap {
    let mut records: Vec<&Record> = wordings.iter().flat_map(|wording| wording.misses.iter().copied()).collect();
    records.sort_by_key(|record| record.at);
    let (mut questions, mut question_ids) = (Vec::new(), Vec::new());
    for wording in wordings {
        // Other tools' lines were never masked.
        let is_masked = wording.misses.iter().all(|record| record.engine.is_some());
        for question in by_frequency(wording.misses.iter().map(|record| record.question.trim())) {
            questions.push(if is_masked { question.into() } else { credentials::mask(question).into_owned() });
            question_ids.push(wording.id.to_owned());
        }
    }
    let notes = by_frequency(records.iter().rev().map(|record| record.note.trim()).filter(|note| !note.is_empty()));
    let title = title(most_readable(&questions));
    // One poor answer among many refusals is a near miss, and no reason to change the document that it cited.
    let blamed: Vec<&Place> =
        records.iter().filter_map(|record| record.stub.as_ref().or(record.sources.first())).collect();
    let is_fix = records.iter().any(|record| record.stub.is_some()) || blamed.len() * 2 >= records.len();
    let (action, place) = match by_frequency(blamed).first() {
        Some(&place) if is_fix => (Action::Fix, place.clone()),
        _ => (Action::Create, Place { path: new_path(&title), ..Place::default() }),
    };
    let first = wordings.iter().min_by_key(|wording| (wording.misses[0].at, wording.id));
    Gap {
        id: first.map(|wording| wording.id.into()).unwrap_or_default(),
        title,
        count: records.len(),
        questions,
        question_ids,
        notes: notes.into_iter().map(|note| credentials::mask(note).into_owned()).collect(),
        action,
        path: place.path,
        heading: place.heading,
        last_asked: records.iter().filter_map(|record| record.at).max(),
        ..Gap::default()
    }
}

/// Adds what the documents know today. One that exists is to be fixed, whatever the feedback thought.
pub fn locate(gap: &mut Gap, snapshot: &Snapshot) -> Result<()> {
    if let Some(document) = snapshot.document(&gap.path)? {
        let section = document.sections.iter().find(|section| section.trail.join(" > ") == gap.heading);
        gap.anchor = section.map(|section| section.anchor.clone()).unwrap_or_default();
        (gap.action, gap.owner) = (Action::Fix, document.meta.owner.clone());
    }
    Ok(())
}

/// The most asked of those that are a whole question in a person's words.
fn most_readable(questions: &[String]) -> &str {
    let flaws = |question: &&String| {
        (is_pasted(question), question.len() < READABLE_BYTES, question.chars().nth(TITLE_CHARS).is_some())
    };
    questions.iter().min_by_key(flaws).map_or("", String::as_str)
}

fn is_pasted(text: &str) -> bool {
    text.bytes().filter(|byte| b"=:[]{}\"/_\n".contains(byte)).count() >= 4
}

pub fn title(question: &str) -> String {
    let line = question.lines().find(|line| line.contains(char::is_alphanumeric)).unwrap_or(question).trim();
    let line = &line[LOGGED_AT.find(line).map_or(0, |time| time.end())..];
    match line.char_indices().nth(TITLE_CHARS) {
        Some((end, _)) => format!("{}…", line[..end].rsplit_once(' ').map_or(&line[..end], |(words, _)| words)),
        None => line.into(),
    }
}

pub fn new_path(title: &str) -> String {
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
        let gap = describe(&[&Wording { id: "a", misses: records.iter().collect(), helped: None }]);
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
    fn a_question_in_words_is_a_better_title_than_a_paste() {
        let questions =
            ["ERR lock=tf/prod id=7 at=\"x\"", "tf lock", "How do I release a Terraform lock?"].map(String::from);
        assert_eq!(title(most_readable(&questions)), questions[2]);
        assert_eq!(title("2027-01-02T03:04:05Z [error] pool=main: out of slots"), "[error] pool=main: out of slots");
    }

    #[test]
    fn a_pasted_alert_is_titled_by_its_first_line() {
        assert_eq!(title("{\n  DiskFull on db-1\n  since 03:00\n}"), "DiskFull on db-1");
        assert_eq!(title(&"é".repeat(500)).chars().count(), TITLE_CHARS + 1);
    }
}
