//! What is broken, overdue, unwritten, leaked or contradictory in the documents.
//!
//! Each check takes one document, which need not be indexed, so that a draft passes the same ones.

mod duplicates;
mod links;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use serde::Serialize;

use crate::corpus::Document;
use crate::index::Library;
use crate::scan;
use duplicates::Outline;
pub use duplicates::{Overlap, overlaps};
pub use links::links;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    pub path: String,
    /// Counted from 1.
    pub line: usize,
    pub kind: Kind,
    /// One sentence, with credentials masked.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A link to a file that does not exist
    Link,
    /// A link to a heading that does not exist
    Anchor,
    /// A review that is overdue, or whose date cannot be read
    Review,
    /// A document or section that is empty or only a TODO
    Stub,
    /// A password, key or token
    Credential,
    /// Two documents that read alike but give different commands
    Duplicate,
}

impl Problem {
    fn new(kind: Kind, path: &str, line: usize, message: &str) -> Self {
        Self { path: path.into(), line, kind, message: scan::credentials::mask(message).into_owned() }
    }
}

/// Every problem of every document that is served, by path and line.
pub fn all(library: &Library) -> Result<Vec<Problem>> {
    let (snapshot, today) = (library.snapshot(), Timestamp::now().to_zoned_datetime(TimeZone::UTC).date());
    let mut files: Vec<_> = snapshot.files().collect();
    files.sort_by_key(|(_, entry)| &entry.path);
    let check = |&(file, _): &(_, _)| {
        let document = snapshot.parse(file)?;
        let found = [links(library, &document)?, review(&document, today), stubs(&document), credentials(&document)];
        Ok((found.concat(), Outline::of(&document)))
    };
    let (found, outlines): (Vec<_>, Vec<_>) = files.par_iter().map(check).collect::<Result<_>>()?;
    let mut problems = found.concat();
    problems.extend(duplicates::conflicts(&outlines));
    problems.sort();
    Ok(problems)
}

/// Says where, and never what.
pub fn credentials(document: &Document) -> Vec<Problem> {
    let problem = |found: scan::Finding| {
        let message = format!("holds a credential ({}); remove it and rotate it", found.kind);
        Problem::new(Kind::Credential, &document.path, found.line(&document.source), &message)
    };
    scan::credentials::find(&document.source).into_iter().map(problem).collect()
}

/// The whole document if nothing in it is written, or else its outermost unwritten sections.
pub fn stubs(document: &Document) -> Vec<Problem> {
    let stub = |line, message: &str| Problem::new(Kind::Stub, &document.path, line, message);
    if document.blocks.iter().all(|block| block.placeholder) {
        return vec![stub(1, "is a stub: nothing in it is written yet")];
    }
    let (mut problems, mut at) = (Vec::new(), 1);
    while let Some(section) = document.sections.get(at) {
        // A title, or a step that its heading says all about, needs no text.
        let is_complete = section.blocks.is_empty() && (section.trail.is_empty() || section.is_step());
        if document.is_stub(at) && !is_complete {
            problems.push(stub(section.lines[0], &format!("the section “{}” is a stub", section.heading)));
            at = document.subtree(at).end;
        } else {
            at += 1;
        }
    }
    problems
}

pub fn review(document: &Document, today: Date) -> Vec<Problem> {
    let meta = &document.meta;
    let owner = meta.owner.as_ref().map(|owner| format!(" (owner: {owner})")).unwrap_or_default();
    let overdue = meta.review_due.filter(|&due| due < today).map(|due| format!("review overdue since {due}{owner}"));
    overdue.iter().chain(&meta.problems).map(|message| Problem::new(Kind::Review, &document.path, 1, message)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stub_lines(text: &str) -> Vec<usize> {
        stubs(&Document::parse("kb/a.md", text.into())).iter().map(|problem| problem.line).collect()
    }

    #[test]
    fn a_stub_is_named_once_at_its_outermost_heading() {
        assert_eq!(stub_lines("# A\n\n## B\n\nTODO\n"), [1]);
        assert_eq!(stub_lines("# A\n\ntext\n\n## B\n\n### C\n\nTBD\n\n## D\n\n### E\n\ntext\n\n## F\n"), [5, 17]);
        assert!(stub_lines("# A\n\n## 1. Log in\n\n## 2. Restart\n\ntext\n").is_empty());
    }
}
