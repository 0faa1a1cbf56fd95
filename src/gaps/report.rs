//! Makes the report: collects the misses, groups them, asks them again, and gives each gap its state.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;

use super::cache::Cache;
use super::decisions::Decisions;
use super::describe::{describe, locate};
use super::group::{self, Asked};
use super::likeness::Reader;
use super::recheck::Rechecker;
use super::state::{judge, sample, settled};
use super::{Gap, Report, State, buckets};
use crate::feedback::{History, Record};
use crate::index::{Library, ModelState, Status};
use crate::lessons::question_id;
use crate::state::Saved;

/// How many gaps are asked again, the most asked first.
const RECHECKED_GAPS: usize = 1000;
/// With no more passages than this left to encode, the index is worth waiting for.
const FEW_PASSAGES: usize = 200;

pub struct Options {
    /// Counts only what was asked from then on.
    pub since: Option<Timestamp>,
    /// How long to go on asking questions again; `None` is until all are done.
    pub patience: Option<Duration>,
}

impl Default for Options {
    fn default() -> Self {
        Self { since: None, patience: Some(Duration::from_secs(3)) }
    }
}

/// One question, however it was spaced, capitalised and punctuated.
pub(super) struct Wording<'a> {
    pub id: &'a str,
    /// Never empty; the oldest first.
    pub misses: Vec<&'a Record>,
    /// The latest answer to it that was voted helpful.
    pub helped: Option<&'a Record>,
}

impl<'a> Wording<'a> {
    pub fn last(&self) -> &'a Record {
        self.misses[self.misses.len() - 1]
    }

    fn asked(&self) -> Asked<'a> {
        (self.id, &self.last().question)
    }
}

/// Blocks while the models read the questions that they have not seen.
pub fn report(library: &Library, history: &History, options: &Options) -> Result<Report> {
    let status = caught_up(library, options.patience)?;
    let (snapshot, models, decisions) = (library.snapshot(), library.models(), Decisions::load(library.root())?);
    let cache = Cache::new(library.root(), models.is_some());
    let deadline = options.patience.map(|patience| Instant::now() + patience);
    let mut rechecker = Rechecker::new(library, &cache, is_ready(&status), deadline);
    let never_models = status.models == ModelState::Unavailable;

    let ids: Vec<String> = history.records.par_iter().map(|record| question_id(&record.question)).collect();
    let mut wordings = wordings(&ids, &history.records);
    let unjudged = if never_models { 0 } else { drop_unconfirmed(&mut wordings, &mut rechecker)? };
    let asked: Vec<Asked> = wordings.iter().map(Wording::asked).collect();
    let group_of = group::groups(&asked, &Reader::new(&snapshot, models.as_deref()), &cache)?;
    if let Some(since) = options.since {
        wordings.iter_mut().for_each(|wording| wording.misses.retain(|miss| miss.at >= Some(since)));
        wordings.retain(|wording| !wording.misses.is_empty());
        wordings.sort_by_key(|wording| Reverse(wording.misses.len()));
    }

    let merged_into = merged(&group_of, &decisions);
    let group = |wording: &&Wording| merged_into.get(&*group_of[wording.id]).copied().unwrap_or(&group_of[wording.id]);
    let groups = buckets(&wordings, group);
    let gap = |wordings: &Vec<&Wording>| {
        let mut gap = describe(wordings);
        locate(&mut gap, &snapshot)?;
        let mut misses = wordings.iter().flat_map(|wording| &wording.misses);
        gap.keywords_only = never_models && misses.all(|miss| is_unconfirmed(miss) && miss.stub.is_none());
        gap.merged = merged_into.contains_key(group(&wordings[0]));
        gap.state = settled(&gap, wordings, decisions.about(&gap));
        anyhow::Ok(gap)
    };
    let mut gaps: Vec<(Gap, &Vec<&Wording>)> =
        groups.par_iter().map(|wordings| Ok((gap(wordings)?, wordings))).collect::<Result<_>>()?;
    gaps.sort_by_cached_key(|(gap, _)| Reverse((gap.count, gap.last_asked)));

    let mut open: Vec<_> = gaps.iter_mut().filter(|(gap, _)| gap.state == State::Open).collect();
    let unchecked = open.len().saturating_sub(RECHECKED_GAPS);
    open.truncate(RECHECKED_GAPS);
    rechecker.ask(open.iter().flat_map(|(_, wordings)| sample(wordings)).map(Wording::asked).collect())?;
    for (gap, wordings) in open {
        let ruling = decisions.about(gap);
        judge(gap, wordings, ruling, &rechecker);
    }

    let notices = [
        (unjudged > 0).then(|| {
            format!("Refusals by keywords alone ({unjudged}) are left out until the models have asked them again.")
        }),
        (rechecker.waiting > 0).then(|| {
            format!(
                "Some questions ({}) are still to be asked of the documents as they are now; look again in a moment.",
                rechecker.waiting
            )
        }),
        (unchecked > 0).then(|| {
            format!(
                "Only the {RECHECKED_GAPS} most asked gaps are asked again. To check others, look at a shorter period."
            )
        }),
        (models.is_none() && !gaps.is_empty())
            .then(|| "The models are not loaded, so questions are grouped by the words that they share.".into()),
        (history.unreadable > 0).then(|| {
            format!("Lines of feedback.jsonl that hold no feedback ({}) were passed over.", history.unreadable)
        }),
    ];
    let (gaps, others) = gaps.into_iter().map(|(gap, _)| gap).partition(|gap| gap.state == State::Open);
    Ok(Report { gaps, others, notices: notices.into_iter().flatten().collect(), unfinished: rechecker.waiting > 0 })
}

fn is_ready(status: &Status) -> bool {
    status.ready && status.models != ModelState::Loading
}

/// Whoever has just saved a runbook looks here next, so the index gets a moment to take it in.
fn caught_up(library: &Library, patience: Option<Duration>) -> Result<Status> {
    if library.status().searchable {
        library.refresh()?;
    }
    let (started, patience) = (Instant::now(), patience.unwrap_or_default());
    let is_far = |status: &Status| status.vectors.total > status.vectors.done + FEW_PASSAGES;
    library.wait(|status| is_ready(status) || is_far(status) || started.elapsed() >= patience)
}

/// Those with a miss: the most asked first, and of equals the latest.
fn wordings<'a>(ids: &'a [String], records: &'a [Record]) -> Vec<Wording<'a>> {
    let same = buckets(ids.iter().zip(records).rev(), |(id, _)| *id).into_iter().map(|mut same| {
        same.reverse();
        same.sort_by_key(|(_, record)| record.at);
        let records = || same.iter().map(|(_, record)| *record);
        let is_miss = |record: &&Record| record.refused || !record.helpful;
        Wording {
            id: same[0].0,
            misses: records().filter(is_miss).collect(),
            helped: records().rfind(|record| !is_miss(record)),
        }
    });
    let mut wordings: Vec<Wording> = same.filter(|wording| !wording.misses.is_empty()).collect();
    wordings.sort_by_key(|wording| Reverse(wording.misses.len()));
    wordings
}

/// A person's vote confirms a refusal as well as the models would.
fn is_unconfirmed(record: &Record) -> bool {
    record.refused && record.keywords_only && !record.voted
}

/// Keeps a refusal by keywords alone only if the models refuse too. Returns how many they have yet to judge.
fn drop_unconfirmed(wordings: &mut Vec<Wording>, rechecker: &mut Rechecker) -> Result<usize> {
    let is_doubted = |wording: &Wording| wording.misses.iter().any(|miss| is_unconfirmed(miss));
    let new = wordings.iter().filter(|wording| is_doubted(wording) && rechecker.outcome(wording.id).is_none());
    rechecker.ask(new.map(Wording::asked).collect())?;
    let mut unjudged = 0;
    for wording in wordings.iter_mut().filter(|wording| is_doubted(wording)) {
        let outcome = rechecker.outcome(wording.id).filter(|_| rechecker.has_models());
        unjudged += usize::from(outcome.is_none());
        if outcome.is_none_or(|outcome| !outcome.was_refused_at_first()) {
            wording.misses.retain(|miss| !is_unconfirmed(miss));
        }
    }
    wordings.retain(|wording| !wording.misses.is_empty());
    Ok(unjudged)
}

/// For each group that people merged with another, the one that stands for them all.
fn merged<'a>(group_of: &'a HashMap<String, String>, decisions: &Decisions) -> HashMap<&'a str, &'a str> {
    let mut into: HashMap<&str, &str> = HashMap::new();
    for ids in &decisions.merges {
        let groups = ids.iter().filter_map(|id| group_of.get(id)).map(String::as_str);
        let heads: HashSet<&str> = groups.map(|group| *into.entry(group).or_insert(group)).collect();
        let Some(&head) = heads.iter().min() else { continue };
        into.values_mut().filter(|other| heads.contains(**other)).for_each(|other| *other = head);
    }
    into
}
