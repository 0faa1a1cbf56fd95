//! HTML, PDF and Word as markdown.

use anyhow::{Result, bail};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Html,
    Pdf,
    Word,
}

impl Format {
    /// By the file name's ending, in any letter case.
    pub fn of(_name: &str) -> Option<Self> {
        None
    }
}

#[derive(Debug, Default)]
pub struct Converted {
    pub markdown: String,
    /// How many parts had no markdown form.
    pub dropped: usize,
}

pub fn to_markdown(_format: Format, _bytes: &[u8]) -> Result<Converted> {
    bail!("not built yet")
}
