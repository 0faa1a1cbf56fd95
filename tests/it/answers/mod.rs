//! From files to the local engine's answer.

mod ages;
mod eval;
mod files;
mod quotes;

use kb::answer::{Answer, local};
use kb::index::Library;
use kb::retrieve::retrieve;

fn ask(library: &Library, question: &str) -> Answer {
    local::compose(library, &retrieve(library, question).unwrap()).unwrap()
}

/// The document cited first, if it answers.
fn cited(library: &Library, question: &str) -> Option<String> {
    ask(library, question).sources.first().map(|source| source.path.clone())
}
