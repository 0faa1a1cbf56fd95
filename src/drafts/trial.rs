//! Would a draft answer its questions? The local engine is asked them in a scratch library, so that ours never holds it.

use std::sync::Arc;

use anyhow::Result;

use super::task::Task;
use crate::answer::local;
use crate::config::{Config, ModelSource};
use crate::corpus::Document;
use crate::index::Library;
use crate::root::Root;
use crate::{files, retrieve};

const TRIED_QUESTIONS: usize = 10;
/// The models would keep a person waiting while they read a longer one.
const MAX_RIVAL_BYTES: usize = 30_000;
const DRAFT: &str = "kb/draft";

/// Each question, and whether the draft answers it ahead of its `rivals`.
pub fn run<'t>(library: &Library, task: &'t Task, rivals: &[Arc<Document>]) -> Result<Vec<(&'t str, bool)>> {
    let folder = tempfile::tempdir()?;
    let config = library.root().config.clone();
    let models = if library.models().is_some() { config.models.clone() } else { ModelSource::Off };
    let root = Root { config: Config { models, ..config }, ..Root::open(folder.path(), None)? };
    let put = |folder: &str, document: &Document| {
        let name = std::path::Path::new(&document.path).with_extension("md");
        files::write_atomically(
            &root.file(folder).join(name.file_name().unwrap_or_default()),
            document.source.as_bytes(),
        )
    };
    put(DRAFT, &task.document())?;
    for (number, rival) in rivals.iter().filter(|rival| rival.source.len() <= MAX_RIVAL_BYTES).enumerate() {
        put(&format!("kb/{number}"), rival)?;
    }
    let scratch = Library::open(Arc::new(root))?;
    scratch.wait(|status| status.ready)?;
    let ask = |question: &'t String| {
        let answer = local::compose(&scratch, &retrieve::retrieve(&scratch, question)?)?;
        Ok((question.as_str(), answer.sources.iter().any(|source| source.path.starts_with(DRAFT))))
    };
    task.questions.iter().take(TRIED_QUESTIONS).map(ask).collect()
}
