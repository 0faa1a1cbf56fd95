//! Files as documents: one parse that feeds the index, the answer and the document page.

use std::ops::Range;

use pulldown_cmark::Event;

#[derive(Debug)]
pub struct Document {
    /// Starts with `kb/`.
    pub path: String,
    pub title: String,
    pub meta: Meta,
    /// The file, decoded.
    pub source: String,
    /// The file as plain CommonMark, line for line: front matter, comments and template tags are blanked, and
    /// admonitions are block quotes that open with a bold label. All spans point into this.
    pub markdown: String,
    /// Never empty: the first holds what stands before any heading.
    pub sections: Vec<Section>,
    pub blocks: Vec<Block>,
    pub links: Vec<Link>,
}

#[derive(Debug, Default)]
pub struct Meta {
    pub owner: Option<String>,
    /// Front matter `source:`, if it is an http or https URL.
    pub source: Option<String>,
    /// Front matter `sample: true`.
    pub sample: bool,
}

#[derive(Debug)]
pub struct Section {
    /// 1 to 6; 0 for the first section.
    pub level: u8,
    /// Headings from the outermost to its own, without the document's title.
    pub trail: Vec<String>,
    /// The heading's id, unique in the document. The n-th heading event belongs to `sections[n]`, counted from 1.
    pub anchor: String,
    /// From its heading up to the next heading of any level.
    pub lines: [usize; 2],
    pub blocks: Range<usize>,
}

/// A paragraph, code block, quote, top-level list item or table row.
#[derive(Debug)]
pub struct Block {
    pub span: Range<usize>,
    /// Its words, without markup or link targets.
    pub text: String,
}

#[derive(Debug)]
pub struct Link {
    pub span: Range<usize>,
    pub target: String,
    pub image: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Target {
    Document {
        path: String,
        anchor: String,
    },
    /// A path under `kb/` that is no document: an image, an attachment, or a broken link.
    File(String),
    /// It has a scheme or a host. The scheme is not checked.
    External(String),
    /// It leads out of `kb/`.
    Outside,
}

pub struct Age {
    pub stale: bool,
    /// "last edited 2 years ago (2024-11-03)"; `None` where the age is unknown.
    pub words: Option<String>,
}

impl Document {
    pub fn parse(_path: &str, _source: String) -> Self {
        unimplemented!()
    }

    /// The line, counted from 1, of an offset into `markdown`.
    pub fn line_at(&self, _offset: usize) -> usize {
        unimplemented!()
    }

    /// First and last line of a range of blocks.
    pub fn lines(&self, _blocks: Range<usize>) -> [usize; 2] {
        unimplemented!()
    }

    /// The markdown of these lines, both included.
    pub fn excerpt(&self, _lines: [usize; 2]) -> &str {
        unimplemented!()
    }
}

/// The one markdown parser, for documents and answers alike.
pub fn events(markdown: &str) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    pulldown_cmark::Parser::new(markdown).into_offset_iter()
}

/// Whether inline or block HTML opens with a real element. `<namespace>` in prose is a placeholder, to be shown.
pub fn is_html_element(_html: &str) -> bool {
    unimplemented!()
}

/// `/kb/<path>#<anchor>`, percent-encoded; an empty anchor is left off.
pub fn url(_path: &str, _anchor: &str) -> String {
    unimplemented!()
}

/// The file for a `kb/...` path, if it exists, is not hidden, and lies inside the documents' folder.
pub fn readable_file(_root: &crate::root::Root, _path: &str) -> Option<std::path::PathBuf> {
    unimplemented!()
}
