//! The searchable form of the documents, kept in step with the files.

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use crate::corpus::{Age, Document};
use crate::model::Models;
use crate::root::Root;

pub struct Library(Arc<Root>);

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// Keyword search covers every file.
    pub searchable: bool,
    /// No indexing is left to do.
    pub ready: bool,
    pub models: ModelState,
    /// Why the models are unavailable, and what to do.
    pub models_problem: Option<String>,
    pub documents: usize,
    pub skipped: Vec<Skipped>,
    /// Only sample runbooks are being served.
    pub samples: bool,
    pub files: Count,
    pub vectors: Count,
    /// Why the index cannot follow the files at present.
    pub problem: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Count {
    pub done: usize,
    pub total: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ModelState {
    Loading,
    Ready,
    Unavailable,
}

#[derive(Debug, Clone, Serialize)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
}

/// One indexed document.
pub struct Entry {
    pub path: String,
    pub title: String,
}

/// The index at one moment.
pub struct Snapshot;

impl Library {
    /// Returns at once; threads index, load the models and watch the files until the library is dropped.
    /// Any number of processes may open one folder: one writes, and the others follow it.
    pub fn open(root: Arc<Root>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self(root)))
    }

    pub fn root(&self) -> &Arc<Root> {
        &self.0
    }

    pub fn status(&self) -> Status {
        unimplemented!()
    }

    /// Blocks until `done` accepts the status, which it is shown at every change and at least every 100 ms.
    pub fn wait(&self, _done: impl FnMut(&Status) -> bool) -> Result<Status> {
        unimplemented!()
    }

    /// Blocks until keyword search covers the files as they are now.
    pub fn refresh(&self) -> Result<()> {
        unimplemented!()
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        unimplemented!()
    }

    pub fn models(&self) -> Option<Arc<Models>> {
        None
    }

    pub fn age(&self, _document: &Document) -> Age {
        unimplemented!()
    }
}

impl Snapshot {
    /// Equal for equal sets of files, also across restarts.
    pub fn fingerprint(&self) -> u64 {
        unimplemented!()
    }

    /// In no particular order.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        [].iter()
    }

    /// Only what is indexed can be had, whatever `path` holds.
    pub fn document(&self, _path: &str) -> Result<Option<Arc<Document>>> {
        unimplemented!()
    }

    /// Where a link written in the document `from` leads.
    pub fn resolve(&self, _from: &str, _link: &str) -> crate::corpus::Target {
        unimplemented!()
    }
}
