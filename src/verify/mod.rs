//! Checks a model's answer against the documents that it cites. No language model takes part.

mod fault;

use std::sync::Arc;

use crate::corpus::Document;
use crate::model::Models;
pub use fault::Fault;

/// How to write an answer that passes.
pub const CITATION_RULES: &str = "\
Follow each paragraph, step and code block with the file that it comes from, in parentheses: (kb/manual/deploy.md). \
Cite only files that you were shown, and say only what they say, keeping close to their words and keeping every \"not\". \
Put commands in code blocks, whole and exactly as written: change no flag, shorten no path, join no commands and fill in no \
placeholder, not even with a value from the question. Copy paths, URLs, names and numbers exactly. \
Take each numbered list from one file; steps from another file go in a list of their own, under a line that says so.";

#[derive(Debug, Default)]
pub struct Verdict {
    /// Empty if the answer may be shown.
    pub faults: Vec<Fault>,
    /// In order of first citation.
    pub cited: Vec<Cited>,
}

/// The place in a document that supports the claims that cite it.
#[derive(Debug, Clone)]
pub struct Cited {
    pub document: Arc<Document>,
    pub section: usize,
    pub lines: [usize; 2],
}

/// Blocks. `shown` holds every document that the model saw any part of.
pub fn check(_answer: &str, _shown: &[Arc<Document>], _question: &str, _models: Option<&Models>) -> Verdict {
    unimplemented!()
}

/// What is missing, if the text is a refusal.
pub fn refusal(_answer: &str) -> Option<String> {
    unimplemented!()
}

/// The longest prefix of a streaming answer that can be checked and shown: cited claims and whole procedures.
pub fn settled(_partial: &str) -> &str {
    unimplemented!()
}
