//! The three engines behind one call.

use std::sync::Arc;

use anyhow::Result;

use crate::answer::{self, Answer, AskError};
use crate::config::EngineKind;
use crate::index::Library;

/// What a model engine reports before its answer is ready.
#[derive(Debug, Clone)]
pub enum Progress {
    /// The local engine's answer, to read in the meantime.
    Passages(Box<Answer>),
    /// One line for people: "Reading kb/manual/deploy.md".
    Step(String),
    /// All of the answer's markdown that has passed its checks so far.
    Checked(String),
}

pub type Reporter = Arc<dyn Fn(Progress) + Send + Sync>;

pub struct Engine {
    library: Arc<Library>,
    kind: EngineKind,
}

impl Engine {
    /// `chosen` is the `--engine` flag, which needs no trust; without it config.toml decides.
    pub fn new(library: Arc<Library>, chosen: Option<EngineKind>) -> Result<Self> {
        Ok(Self { kind: chosen.unwrap_or(library.root().config.engine), library })
    }

    pub fn kind(&self) -> EngineKind {
        self.kind
    }

    /// `follows` is the id of the answer that this question follows up. Dropping the future ends the run.
    pub async fn answer(&self, question: &str, _follows: Option<&str>, _report: Reporter) -> Result<Answer, AskError> {
        answer::local::ask(&self.library, question).await
    }
}
