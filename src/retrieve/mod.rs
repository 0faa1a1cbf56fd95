//! From a question to the passages that may answer it, and a verdict on whether the best one does.
//!
//! Keywords and vectors find a dozen documents. A fitted blend of named signals ranks them, and the passages within
//! each; the cross-encoder reads the likeliest few; a second blend ranks again, and a third says whether to answer.

mod candidate;
mod keywords;
mod query;
mod rerank;
pub mod signals;
mod spelling;
mod verdict;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use crate::corpus::Document;
use crate::index::{self, Count, Library, Snapshot, View};
use crate::model::{Models, Vector};
pub use candidate::{Candidate, is_remedy, rank};
use keywords::Keywords;
pub use query::Query;
pub use rerank::knob;
use signals::{Signals, VerdictSignals, Weights};

const FILES_BY_KEYWORDS: usize = 10;
const FILES_BY_VECTORS: usize = 8;
const HITS_OF_A_DOCUMENT: usize = 8;

#[derive(Debug, Clone)]
pub struct Hit {
    pub document: Arc<Document>,
    /// Index into `document.passages`.
    pub passage: usize,
    /// Index into `document.sections`.
    pub section: usize,
    /// The passage: a range of `document.blocks`, a few hundred characters within that section.
    pub blocks: Range<usize>,
    /// Its share of belief among the hits, from 0 to 1.
    pub score: f32,
}

pub struct Retrieval {
    /// Some dozens of passages, best first; a document may have several.
    pub hits: Vec<Hit>,
    /// The documents of those hits, best first. The first hit is in the first of them.
    pub candidates: Vec<Candidate>,
    /// Whether the best document answers the question.
    pub covered: bool,
    pub keywords_only: bool,
    /// How far indexing has come, if some files were not searched.
    pub unindexed: Option<Count>,
    pub query: Query,
    pub verdict: VerdictSignals,
    pub snapshot: Arc<Snapshot>,
}

/// What retrieval asks of the models. The fitter stands in between, to remember their replies.
pub trait Reader: Sync {
    fn embed(&self, text: &str) -> Vector;
    fn relevance(&self, question: &str, passage: &str) -> f32;
}

impl Reader for Models {
    fn embed(&self, text: &str) -> Vector {
        Models::embed(self, text)
    }

    fn relevance(&self, question: &str, passage: &str) -> f32 {
        Models::relevance(self, question, passage)
    }
}

/// One question against one snapshot.
pub struct Search<'a> {
    query: Query,
    keywords: Keywords,
    snapshot: &'a Snapshot,
}

/// Blocks for some tens of milliseconds.
pub fn retrieve(library: &Library, question: &str) -> Result<Retrieval> {
    let view = library.view()?;
    retrieve_with(&view, question, &signals::FITTED, view.models.as_deref().map(|models| models as &dyn Reader))
}

pub fn retrieve_with(view: &View, question: &str, weights: &Weights, reader: Option<&dyn Reader>) -> Result<Retrieval> {
    let (snapshot, models) = (&*view.snapshot, view.models.as_deref().filter(|_| reader.is_some()));
    let query = Query::new(question, snapshot, models)?;
    let (keywords, vector) =
        rayon::join(|| Keywords::search(&query, snapshot), || reader.map(|reader| reader.embed(&query.text)));
    let search = Search { keywords: keywords?, query, snapshot };
    let mut candidates = gather(view, &search, vector.as_ref())?;
    candidate::rank(&mut candidates, &weights.first);
    let mut nearness = Vec::new();
    if let (Some(reader), Some(models)) = (reader, models) {
        rerank::read_best(&search, &mut candidates, reader);
        let mut known = HashMap::new();
        let mut all = HashMap::new();
        for candidate in candidates.iter_mut().take(5) {
            let document = &candidate.document;
            let text: Vec<String> = candidate
                .best_passages(2)
                .iter()
                .map(|&at| index::model_text(document, document.passages[at].section, &document.passages[at].text))
                .collect();
            let near = rerank::nearness(&search, &text.join(" "), models, &mut known);
            candidate.signals.soft_cover = near.iter().zip(&search.keywords.weights).map(|(a, b)| a * b).sum::<f32>()
                / search.keywords.weights.iter().sum::<f32>().max(1e-6);
            all.insert(candidate.file, near);
        }
        candidate::rank(&mut candidates, &weights.reranked);
        nearness = candidates.first().and_then(|best| all.remove(&best.file)).unwrap_or_default();
    }
    let verdict = verdict::measure(&search, &candidates, &nearness);
    let is_likely = verdict.weighed(if reader.is_some() { &weights.verdict } else { &weights.keywords_verdict }) > 0.0;
    Ok(Retrieval {
        covered: candidates.first().is_some_and(|best| is_likely && !verdict::is_about_another(&search, best)),
        hits: hits(&candidates),
        candidates,
        keywords_only: reader.is_none(),
        unindexed: view.unindexed,
        query: search.query,
        verdict,
        snapshot: view.snapshot.clone(),
    })
}

fn gather(view: &View, search: &Search, vector: Option<&Vector>) -> Result<Vec<Candidate>> {
    let mut files = search.keywords.best_files(&search.query, FILES_BY_KEYWORDS);
    let vectors = view.vectors();
    for file in
        vector.map(|vector| vectors.nearest_files(search.snapshot, vector, FILES_BY_VECTORS)).unwrap_or_default()
    {
        files.extend((!files.contains(&file)).then_some(file));
    }
    files.retain(|&file| search.snapshot.entry(file).passages > 0);
    let similarities =
        |&file| (file, vector.map(|vector| vectors.similarities(search.snapshot, file, vector)).unwrap_or_default());
    let files: Vec<_> = files.iter().map(similarities).collect();
    drop(vectors);
    for (file, _) in files.iter().take(3).filter(|(_, similarities)| similarities.contains(&None)) {
        view.encode_soon(*file);
    }
    files.par_iter().map(|(file, similarities)| Candidate::measure(search, *file, similarities)).collect()
}

fn hits(candidates: &[Candidate]) -> Vec<Hit> {
    let mut hits = Vec::new();
    for candidate in candidates {
        for at in candidate.best_passages(HITS_OF_A_DOCUMENT) {
            let (document, score) = (candidate.document.clone(), candidate.belief * candidate.passages[at].belief);
            let passage = &document.passages[at];
            hits.push(Hit { passage: at, section: passage.section, blocks: passage.blocks.clone(), score, document });
        }
    }
    if let Some(rest) = hits.get_mut(1..) {
        rest.sort_by(|a, b| b.score.total_cmp(&a.score));
    }
    hits
}
