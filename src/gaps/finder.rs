//! Makes the report from a history and the library, and remembers the models' work between reports.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{Action, Gap, Report, buckets, group};
use crate::answer::local;
use crate::feedback::{History, Record};
use crate::index::{self, Library, ModelState, Snapshot};
use crate::model::{Models, Vector};
use crate::retrieve;

/// Clustering takes time and memory by the square. Wordings past the most asked stand alone.
const MAX_CLUSTERED: usize = 3000;

#[derive(Default)]
pub struct Finder(Mutex<Memory>);

#[derive(Default)]
struct Memory {
    vectors: HashMap<String, Vector>,
    /// For questions that keywords alone refused: whether the models refuse them too.
    refused_again: HashMap<String, bool>,
}

impl Finder {
    /// Blocks while the models see what is new.
    pub fn report(&self, library: &Library, history: &History) -> Result<Report> {
        let (status, models, mut memory) = (library.status(), library.models(), self.0.lock());
        let can_judge = status.ready && models.is_some();
        let never_will = status.models == ModelState::Unavailable;
        let (mut misses, mut waiting) = (Vec::new(), 0);
        // Newest first, so that of wordings asked equally often the recent ones are clustered.
        for record in history.records.iter().rev().filter(|record| record.refused || !record.helpful) {
            let counts = if is_unconfirmed(record) && !never_will {
                memory.ask_again(library, &record.question, can_judge)?
            } else {
                Some(true)
            };
            waiting += usize::from(counts.is_none());
            misses.extend((counts == Some(true)).then_some(record));
        }

        let snapshot = library.snapshot();
        let mut gaps = Vec::new();
        for mut records in memory.group(misses, models.as_deref()) {
            records.sort_by_key(|record| record.at);
            let keywords_only =
                never_will && records.iter().all(|record| is_unconfirmed(record) && record.stub.is_none());
            gaps.push(locate(Gap { keywords_only, ..Gap::of(&records) }, &snapshot)?);
        }
        gaps.sort_by_key(|gap| Reverse((gap.count, gap.last_asked)));

        let notices = [
            (waiting > 0).then(|| {
                format!("Refusals by keywords alone ({waiting}) are left out until the models have asked them again.")
            }),
            (models.is_none() && !gaps.is_empty())
                .then(|| "The models are not loaded, so questions are grouped by the words that they share.".into()),
            (history.unreadable > 0).then(|| {
                format!("Lines of feedback.jsonl that hold no feedback ({}) were passed over.", history.unreadable)
            }),
        ];
        Ok(Report { gaps, notices: notices.into_iter().flatten().collect() })
    }
}

/// A person's vote confirms a refusal as well as the models would.
fn is_unconfirmed(record: &Record) -> bool {
    record.refused && record.keywords_only && !record.voted
}

impl Memory {
    /// Whether the question is still refused; `None` while that cannot be told.
    fn ask_again(&mut self, library: &Library, question: &str, can_judge: bool) -> Result<Option<bool>> {
        if can_judge && !self.refused_again.contains_key(question) {
            let answer = local::compose(library, &retrieve::retrieve(library, question)?)?;
            self.refused_again.insert(question.into(), answer.not_in_kb);
        }
        Ok(self.refused_again.get(question).copied())
    }

    fn group<'a>(&mut self, misses: Vec<&'a Record>, models: Option<&Models>) -> Vec<Vec<&'a Record>> {
        let mut wordings = buckets(misses, |record| wording(&record.question));
        let alone = wordings.split_off(wordings.len().min(MAX_CLUSTERED));
        let questions: Vec<&str> = wordings.iter().map(|records| records[0].question.as_str()).collect();
        let groups = match models {
            Some(models) => group::by_meaning(&self.vectors_of(&questions, models)),
            None => group::by_words(&questions),
        };
        let records_of = |group: Vec<usize>| group.into_iter().flat_map(|at| wordings[at].iter().copied()).collect();
        groups.into_iter().map(records_of).chain(alone).collect()
    }

    fn vectors_of(&mut self, questions: &[&str], models: &Models) -> Vec<Vector> {
        let vector = |question: &&str| {
            self.vectors.get(*question).copied().unwrap_or_else(|| models.embed(&index::without_noise(question)))
        };
        let vectors: Vec<Vector> = questions.par_iter().map(vector).collect();
        self.vectors = questions.iter().map(|question| question.to_string()).zip(vectors.iter().copied()).collect();
        vectors
    }
}

/// Equal for questions that differ only in case, spacing and punctuation.
pub fn wording(question: &str) -> String {
    question
        .to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Adds what the documents know today. One that exists already is to be fixed, whatever the feedback thought.
fn locate(mut gap: Gap, snapshot: &Snapshot) -> Result<Gap> {
    if let Some(document) = snapshot.document(&gap.path)? {
        let section = document.sections.iter().find(|section| section.trail.join(" > ") == gap.heading);
        gap.anchor = section.map(|section| section.anchor.clone()).unwrap_or_default();
        (gap.action, gap.owner) = (Action::Fix, document.meta.owner.clone());
    }
    Ok(gap)
}
