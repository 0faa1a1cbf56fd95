//! Links to files and headings that do not exist. Nothing is fetched, so links to other sites pass.

use anyhow::Result;
use percent_encoding::percent_decode_str;

use super::{Kind, Problem};
use crate::corpus::{self, Document, Target};
use crate::index::Library;

/// `document` stands in for the indexed one of its path, if there is one.
pub fn links(library: &Library, document: &Document) -> Result<Vec<Problem>> {
    let (root, snapshot) = (library.root(), library.snapshot());
    let is_document = |path: &str| path == document.path || matches!(snapshot.find(path), Ok(Some(_)));
    let mut problems = Vec::new();
    for link in document.links.iter().filter(|link| can_be_checked(&link.target)) {
        let fault = match corpus::resolve(&document.path, &link.target, is_document) {
            Target::Document { path, anchor } if !anchor.is_empty() => {
                let other = if path == document.path { None } else { snapshot.document(&path)? };
                let is_there = has_anchor(other.as_deref().unwrap_or(document), &anchor);
                (!is_there).then(|| (Kind::Anchor, format!("{path} has no such heading")))
            }
            Target::File(path) if !root.file(&path).exists() && !is_site_route(&link.target) => {
                Some((Kind::Link, "no such file".to_owned()))
            }
            Target::Outside if !is_site_route(&link.target) => {
                let place = link.target.split(['#', '?']).next().unwrap_or_default();
                let file = root.file(&document.path).with_file_name(&*percent_decode_str(place).decode_utf8_lossy());
                (!file.exists()).then(|| (Kind::Link, "no such file".to_owned()))
            }
            _ => None,
        };
        problems.extend(fault.map(|(kind, why)| {
            let message = format!("broken link to {}: {why}", link.target);
            Problem::new(kind, &document.path, document.line_at(link.span.start), &message)
        }));
    }
    Ok(problems)
}

/// A site's generator fills in what is left of a template tag.
fn can_be_checked(target: &str) -> bool {
    !["{{", "{%", "<%", "${"].iter().any(|tag| target.contains(tag))
}

/// A path from the top of a site, which may serve more than these documents.
fn is_site_route(target: &str) -> bool {
    target.starts_with('/') && !target.starts_with("/kb/") && !target.contains(".md")
}

fn has_anchor(document: &Document, anchor: &str) -> bool {
    // Sites differ in whether "a - b" gives one hyphen or three.
    let words = |id: &str| id.to_lowercase().split('-').filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let is_line = anchor.strip_prefix('L').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let wanted = words(anchor);
    is_line
        || wanted == "top"
        || document.sections.iter().any(|section| words(&section.anchor) == wanted)
        || [format!("=\"{anchor}\""), format!("='{anchor}'"), format!("#{anchor}}}")]
            .iter()
            .any(|own_id| document.source.contains(own_id))
}
