//! What can be wrong with an answer, worded for both the model that mends it and the person who is told why.

use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Fault {
    #[error("The answer cites no document.")]
    NothingCited,
    #[error("The answer is {bytes} bytes long; at most {limit} can be checked.")]
    TooLong { bytes: usize, limit: usize },
    #[error("\"{claim}\" has no citation.")]
    Uncited { claim: String },
    #[error("The answer cites {path}, which is not among the documents that were read for it.")]
    UnknownDocument { path: String },
    #[error("`{command}` does not stand, whole and as written, in {path}.{}", written(.nearest))]
    Command { command: String, path: String, nearest: Option<String> },
    #[error("`{second}` does not come right after `{first}` in {path}: a line was left out or moved.")]
    Sequence { first: String, second: String, path: String },
    #[error("`{literal}` does not stand in the text cited from {path}.")]
    Literal { literal: String, path: String },
    #[error("The link to {target} does not stand in {path}.")]
    Link { target: String, path: String },
    #[error("\"{claim}\" is not supported by {path}.")]
    Unsupported { claim: String, path: String },
    #[error("\"{claim}\" reverses what {path} says: \"{source}\"")]
    Reversed { claim: String, path: String, source: String },
    #[error("One procedure joins steps from {first} and {second}; each runbook's steps belong in a list of their own.")]
    Stitched { first: String, second: String },
}

fn written(nearest: &Option<String>) -> String {
    nearest.as_ref().map(|command| format!(" The nearest there is `{command}`.")).unwrap_or_default()
}
