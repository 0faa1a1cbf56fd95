//! Asks the questions of gaps again, with the local engine, once for each state of the documents.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::group::Asked;
use crate::answer::{Source, local};
use crate::config::EngineKind;
use crate::feedback::Record;
use crate::index::Library;
use crate::scan::credentials;
use crate::text::one_line;
use crate::{files, lessons, retrieve};

/// A document may cover a question if it is this close in meaning, or holds this share of its rare words.
const CLOSE: f32 = 0.4;
const COVER: f32 = 0.45;

/// An answer of the local engine.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Quote {
    pub source: Source,
    /// Markdown.
    pub passage: String,
}

impl Quote {
    pub fn digest(&self) -> String {
        digest(&self.passage)
    }
}

/// What a question gets today.
#[derive(Serialize, Deserialize)]
pub struct Outcome {
    /// The documents and lessons that it was asked of.
    state: String,
    pub quote: Option<Quote>,
    /// The closest documents that were not quoted, if they are close at all.
    pub nearest: Vec<Source>,
    /// From when it was first asked here: the digest of the quote, and when the quoted file had been written.
    first: (Option<String>, Option<Timestamp>),
}

impl Outcome {
    pub fn was_refused_at_first(&self) -> bool {
        self.first.0.is_none()
    }

    /// Whether there is an answer now, and another than the one that `miss` got.
    pub fn improves_on(&self, miss: &Record) -> bool {
        let Some(now) = self.quote.as_ref().map(Quote::digest) else { return false };
        let has_changed = self.first.0.as_ref() != Some(&now);
        match miss.engine.as_deref() {
            Some(engine) if engine == EngineKind::Local.name() => miss.refused || digest(&miss.answer) != now,
            // A model saw this very passage and did no better, unless it was written since.
            Some(_) => has_changed || self.first.1 > miss.at,
            // Another tool's answer cannot be compared with ours.
            None => miss.refused || has_changed,
        }
    }
}

pub struct Rechecker<'a> {
    library: &'a Library,
    cache: &'a Cache<'a>,
    /// `None` while the index is not ready, when a miss would mean nothing.
    state: Option<String>,
    deadline: Option<Instant>,
    outcomes: HashMap<String, Outcome>,
    /// How many questions could not be asked yet.
    pub waiting: usize,
}

impl<'a> Rechecker<'a> {
    pub fn new(library: &'a Library, cache: &'a Cache, is_ready: bool, deadline: Option<Instant>) -> Self {
        let state = || format!("{:x}{:.16}", library.snapshot().fingerprint(), lessons::fingerprint(library.root()));
        Self { library, cache, state: is_ready.then(state), deadline, outcomes: cache.load("outcomes"), waiting: 0 }
    }

    pub fn has_models(&self) -> bool {
        self.library.models().is_some()
    }

    /// It may be from earlier documents, if the question is still waiting.
    pub fn outcome(&self, id: &str) -> Option<&Outcome> {
        self.outcomes.get(id)
    }

    /// In order, as far as time allows.
    pub fn ask(&mut self, mut questions: Vec<Asked>) -> Result<()> {
        questions.retain(|(id, _)| self.outcome(id).is_none_or(|known| Some(&known.state) != self.state.as_ref()));
        let mut left = questions.len();
        for batch in questions.chunks(rayon::current_num_threads()) {
            let in_time = self.deadline.is_none_or(|deadline| Instant::now() < deadline);
            let Some(state) = self.state.as_ref().filter(|_| in_time) else { break };
            let ask = |&(id, question): &Asked| Ok((id.to_owned(), self.ask_one(id, question, state)?));
            let outcomes: Vec<_> = batch.par_iter().map(ask).collect::<Result<_>>()?;
            self.outcomes.extend(outcomes);
            left -= batch.len();
        }
        if left < questions.len() {
            self.cache.save("outcomes", &self.outcomes);
        }
        self.waiting += left;
        Ok(())
    }

    fn ask_one(&self, id: &str, question: &str, state: &str) -> Result<Outcome> {
        let found = retrieve::retrieve(self.library, &credentials::mask(question))?;
        let answer = local::compose(self.library, &found)?;
        let passage = credentials::mask(&answer.answer).into_owned();
        let masked = |source: Source| Source { snippet: credentials::mask(&source.snippet).into_owned(), ..source };
        let quote = answer.sources.into_iter().next().map(|source| Quote { source: masked(source), passage });
        let written = quote.as_ref().and_then(|quote| {
            let about = self.library.root().file(&quote.source.path).metadata().ok()?;
            Timestamp::try_from(about.modified().ok()?).ok()
        });
        let is_close = |source: &Source| {
            let candidate = found.candidates.iter().find(|candidate| candidate.document.path == source.path);
            candidate.is_some_and(|near| near.signals.similarity >= CLOSE || near.signals.rare_cover >= COVER)
        };
        let nearest = answer.related.into_iter().take(2).filter(is_close).map(masked).collect();
        let first = self.outcome(id).map_or((quote.as_ref().map(Quote::digest), written), |known| known.first.clone());
        Ok(Outcome { state: state.into(), quote, nearest, first })
    }
}

/// Equal for answers that differ only in spacing.
pub fn digest(answer: &str) -> String {
    files::sha256(one_line(answer))
}
