//! Appending to the file, so that writers in any number of processes never interleave.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::PathBuf;
use std::sync::{Arc, Once};

use anyhow::{Context, Result, ensure};

use super::{History, Record};
use crate::files;
use crate::root::Root;

#[derive(Clone)]
pub struct Log {
    root: Arc<Root>,
    hidden_from_git: Arc<Once>,
}

impl Log {
    pub fn new(root: Arc<Root>) -> Self {
        Self { root, hidden_from_git: Arc::new(Once::new()) }
    }

    /// Returns once the line is on disk. The write finishes even if the future is dropped.
    pub async fn append(&self, record: Record) -> Result<()> {
        let log = self.clone();
        tokio::task::spawn_blocking(move || {
            let path = log.path()?;
            log.hidden_from_git.call_once(|| {
                if let Err(error) = log.root.ignore_in_git("/feedback.jsonl") {
                    tracing::warn!("feedback.jsonl holds pasted logs, and git may not ignore it: {error:#}");
                }
            });
            files::append_line(&path, &serde_json::to_string(&record)?)
        })
        .await?
    }

    /// Blocks. A missing file is an empty history.
    pub fn read(&self) -> Result<History> {
        let path = self.path()?;
        let read = || -> std::io::Result<Vec<u8>> {
            let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
            file.lock_shared()?;
            file.read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        match read() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(History::default()),
            bytes => Ok(History::parse(&bytes.with_context(|| format!("cannot read {}", path.display()))?)),
        }
    }

    /// In a stranger's clone, a link could have questions appended to any of the user's files.
    fn path(&self) -> Result<PathBuf> {
        let path = self.root.feedback_file();
        ensure!(!path.is_symlink(), "{} is a link; make it a plain file", path.display());
        Ok(path)
    }
}
