//! Remembers the models' replies between passes and between runs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use kb::files;
use kb::model::{Models, VECTOR_REVISION, Vector};
use kb::retrieve::Reader;
use parking_lot::Mutex;

pub struct Memory {
    file: PathBuf,
    models: Arc<Models>,
    replies: Mutex<HashMap<String, Vec<f32>>>,
}

impl Memory {
    pub fn open(file: PathBuf, models: Arc<Models>) -> Self {
        let replies = std::fs::read(&file).ok().and_then(|bytes| postcard::from_bytes(&bytes).ok());
        Self { file, models, replies: Mutex::new(replies.unwrap_or_default()) }
    }

    pub fn save(&self) -> Result<()> {
        files::write_atomically(&self.file, &postcard::to_stdvec(&*self.replies.lock())?)
    }

    /// For fitting what comes before the reranker.
    pub fn without_reranker(&self) -> impl Reader {
        struct Unread<'a>(&'a Memory);
        impl Reader for Unread<'_> {
            fn embed(&self, text: &str) -> Vector {
                self.0.embed(text)
            }

            fn relevance(&self, _: &str, _: &str) -> f32 {
                0.0
            }
        }
        Unread(self)
    }

    fn recall(&self, input: String, compute: impl FnOnce() -> Vec<f32>) -> Vec<f32> {
        let key = files::sha256(format!("{VECTOR_REVISION}\0{input}"));
        let known = self.replies.lock().get(&key).cloned();
        known.unwrap_or_else(|| {
            let reply = compute();
            self.replies.lock().insert(key, reply.clone());
            reply
        })
    }
}

impl Reader for Memory {
    fn embed(&self, text: &str) -> Vector {
        let reply = self.recall(text.to_owned(), || self.models.embed(text).to_vec());
        std::array::from_fn(|at| reply[at])
    }

    fn relevance(&self, question: &str, passage: &str) -> f32 {
        self.recall(format!("{question}\0{passage}"), || vec![self.models.relevance(question, passage)])[0]
    }
}
