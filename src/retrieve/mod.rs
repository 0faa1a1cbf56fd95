//! From a question to the passages that may answer it, and a verdict on whether the best one does.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use crate::corpus::Document;
use crate::index::Library;

#[derive(Debug, Clone)]
pub struct Hit {
    pub document: Arc<Document>,
    /// Index into `document.sections`.
    pub section: usize,
    /// The passage: a range of `document.blocks`, a few hundred characters within that section.
    pub blocks: Range<usize>,
    /// Its share of belief among the hits, from 0 to 1.
    pub score: f32,
}

#[derive(Debug, Clone)]
pub struct Retrieval {
    /// Some dozens of passages, best first; a document may have several.
    pub hits: Vec<Hit>,
    /// Whether the best hit answers the question.
    pub covered: bool,
    pub keywords_only: bool,
}

/// Blocks for some tens of milliseconds.
pub fn retrieve(_library: &Library, _question: &str) -> Result<Retrieval> {
    unimplemented!()
}
