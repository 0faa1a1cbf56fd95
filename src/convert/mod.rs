//! HTML, PDF and Word as markdown. A file that is damaged, huge or crashes its parser is an error, never a panic.

mod html;
pub mod markdown;
mod pdf;
mod word;

use anyhow::{Context, Result, anyhow, ensure};

/// The largest file that is converted.
pub const MAX_BYTES: usize = 50 << 20;

/// The parsers recurse as deep as a document nests, which each converter limits.
const STACK_BYTES: usize = 32 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Html,
    Pdf,
    Word,
}

impl Format {
    /// By the file name's ending, in any letter case.
    pub fn of(name: &str) -> Option<Self> {
        match name.rsplit_once('.')?.1.to_lowercase().as_str() {
            "html" | "htm" | "xhtml" => Some(Self::Html),
            "pdf" => Some(Self::Pdf),
            "docx" => Some(Self::Word),
            _ => None,
        }
    }
}

#[derive(Debug, Default)]
pub struct Converted {
    pub markdown: String,
    /// How many parts had no markdown form.
    pub dropped: usize,
}

pub fn to_markdown(format: Format, bytes: &[u8]) -> Result<Converted> {
    ensure!(bytes.len() <= MAX_BYTES, "it is larger than {} MB; split it", MAX_BYTES >> 20);
    let convert = || match format {
        Format::Html => html::convert(&html::decode(bytes)),
        Format::Pdf => pdf::convert(bytes).context("cannot read it as a PDF"),
        Format::Word => word::convert(bytes).context("cannot read it as a Word file; save it again as .docx"),
    };
    let converted = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, convert)?;
        thread.join().map_err(|_| anyhow!("it is damaged or uses a feature that cannot be read; export it again"))?
    })?;
    Ok(Converted { markdown: markdown::tidy(&converted.markdown), ..converted })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_are_known_by_their_ending_in_any_case() {
        let formats = ["a.HTM", "b.c.Pdf", "c.docx", "d.doc", "pdf"].map(Format::of);
        assert_eq!(formats, [Some(Format::Html), Some(Format::Pdf), Some(Format::Word), None, None]);
    }

    #[test]
    fn damaged_and_huge_files_are_errors() {
        assert!(to_markdown(Format::Pdf, b"%PDF-1.4 and no more").is_err());
        assert!(to_markdown(Format::Word, b"PK\x03\x04").is_err());
        assert!(to_markdown(Format::Html, &vec![0; MAX_BYTES + 1]).unwrap_err().to_string().contains("50 MB"));
    }
}
