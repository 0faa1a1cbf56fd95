//! The two local models, run in int8 on the CPU.

use anyhow::{Result, bail};

use crate::config::ModelSource;

pub const DIMENSIONS: usize = 384;
/// Changes whenever stored vectors would; part of the cache's key.
pub const VECTOR_REVISION: &str = "1110a243-1";

/// Of unit length.
pub type Vector = [f32; DIMENSIONS];

/// Every call runs one sequence on the calling thread; callers spread many over cores.
pub struct Models;

impl Models {
    /// Blocks, downloading what is missing. Call it off the async threads.
    pub fn load(_source: &ModelSource) -> Result<Self> {
        bail!("not built yet")
    }

    /// Reads at most 256 tokens.
    pub fn embed(&self, _text: &str) -> Vector {
        unimplemented!()
    }

    /// The cross-encoder's logit: above zero, `passage` probably answers `question`.
    pub fn relevance(&self, _question: &str, _passage: &str) -> f32 {
        unimplemented!()
    }
}
