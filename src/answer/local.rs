//! The `local` engine: quotes the passage that answers.

use std::sync::Arc;

use super::{Answer, AskError};
use crate::index::Library;
use crate::retrieve::Retrieval;

/// Runs off the async threads.
pub async fn ask(_library: &Arc<Library>, _question: &str) -> Result<Answer, AskError> {
    unimplemented!()
}

/// The quote or the refusal for what was retrieved.
pub fn compose(_library: &Library, _found: &Retrieval) -> Result<Answer, AskError> {
    unimplemented!()
}
