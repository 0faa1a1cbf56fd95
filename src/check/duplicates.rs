//! Documents that read alike, and whether their commands agree. Of two such, one is usually a copy left behind.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use anyhow::Result;
use pulldown_cmark::{Event, Tag, TagEnd};

use super::{Kind, Problem};
use crate::answer::shortened;
use crate::corpus::{self, Document};
use crate::index::{Library, terms};
use crate::retrieve;
use crate::scan::credentials;

/// The share of their word pairs that two documents have in common when they are near-duplicates.
const ALIKE: f32 = 0.6;
/// Near-duplicates all but surely share one of this many smallest hashes, so no other two are compared.
const SKETCH: usize = 16;
/// Of the documents that share a hash, each is compared with this many.
const NEIGHBOURS: usize = 20;
const SHOWN_BYTES: usize = 160;

/// An indexed document that says much the same as another.
#[derive(Debug)]
pub struct Overlap {
    pub path: String,
    /// From 0 to 1: how many of the shorter one's word pairs the other has too.
    pub share: f32,
    pub commands_differ: bool,
}

/// The indexed documents, other than the one at its own path, that `document` largely repeats; the closest first.
pub fn overlaps(library: &Library, document: &Document) -> Result<Vec<Overlap>> {
    let own = Outline::of(document);
    let mut overlaps = Vec::new();
    for candidate in retrieve::retrieve(library, &format!("{}\n{}", document.title, document.markdown))?.candidates {
        let other = Outline::of(&candidate.document);
        // A few words in common say nothing, however short the document is.
        let share = own.shared(&other) as f32 / own.pairs.len().min(other.pairs.len()).max(SKETCH) as f32;
        if share >= ALIKE && other.path != own.path {
            overlaps.push(Overlap { commands_differ: own.conflict(&other).is_some(), path: other.path, share });
        }
    }
    overlaps.sort_by(|a, b| b.share.total_cmp(&a.share));
    Ok(overlaps)
}

/// For each document, the closest earlier one that reads alike and gives other commands.
pub(super) fn conflicts(outlines: &[Outline]) -> Vec<Problem> {
    let (mut holders, mut problems) = (HashMap::<u64, Vec<usize>>::new(), Vec::new());
    for (at, own) in outlines.iter().enumerate().filter(|(_, own)| !own.commands.is_empty()) {
        let mut near = BTreeSet::new();
        for &hash in own.pairs.iter().take(SKETCH) {
            let earlier = holders.entry(hash).or_default();
            near.extend(earlier.iter().rev().take(NEIGHBOURS).copied());
            earlier.push(at);
        }
        let alike = near.iter().map(|&other| (own.likeness(&outlines[other]), &outlines[other]));
        let mut alike: Vec<_> = alike.filter(|(likeness, _)| *likeness >= ALIKE).collect();
        alike.sort_by(|a, b| b.0.total_cmp(&a.0));
        problems.extend(alike.iter().find_map(|(_, other)| own.conflict(other)));
    }
    problems
}

/// What is compared of a document.
pub(super) struct Outline {
    path: String,
    /// Hashes of neighbouring words, in order and each once.
    pairs: Vec<u64>,
    /// Each with its line.
    commands: Vec<(String, usize)>,
}

impl Outline {
    pub fn of(document: &Document) -> Self {
        let prose = document.blocks.iter().filter(|block| block.kind != corpus::BlockKind::Code);
        let texts = prose.map(|block| &block.text).chain(document.sections.iter().map(|section| &section.heading));
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let mut pairs = Vec::new();
        for words in texts.map(|text| terms::list(text)) {
            pairs.extend(words.windows(words.len().clamp(1, 2)).map(|pair| hasher.hash_one(pair)));
        }
        pairs.sort_unstable();
        pairs.dedup();
        Self { path: document.path.clone(), pairs, commands: commands(document) }
    }

    fn shared(&self, other: &Self) -> usize {
        self.pairs.iter().filter(|pair| other.pairs.binary_search(pair).is_ok()).count()
    }

    fn likeness(&self, other: &Self) -> f32 {
        2.0 * self.shared(other) as f32 / (self.pairs.len() + other.pairs.len()).max(SKETCH) as f32
    }

    fn commands_not_in<'a>(&'a self, other: &Self) -> Vec<&'a (String, usize)> {
        let theirs: BTreeSet<&String> = other.commands.iter().map(|(command, _)| command).collect();
        self.commands.iter().filter(|(command, _)| !theirs.contains(command)).collect()
    }

    fn conflict(&self, other: &Self) -> Option<Problem> {
        let (ours, theirs) = (self.commands_not_in(other), other.commands_not_in(self));
        // Masked before it is cut, since half a token is no longer recognised.
        let shown = |command: &str| shortened(&credentials::mask(command), SHOWN_BYTES);
        let (line, difference) = match (ours.first(), theirs.first()) {
            (Some((ours, line)), Some((theirs, _))) => {
                (*line, format!("`{}` here, `{}` there", shown(ours), shown(theirs)))
            }
            (Some((ours, line)), None) => (*line, format!("`{}` is only here", shown(ours))),
            (None, Some((theirs, _))) => (1, format!("`{}` is only there", shown(theirs))),
            (None, None) => return None,
        };
        let message = format!("near-duplicate of {}, but the commands differ: {difference}", other.path);
        Some(Problem::new(Kind::Duplicate, &self.path, line, &message))
    }
}

/// Lines of code blocks and inline code of several words, without prompts, comments or a particular layout.
fn commands(document: &Document) -> Vec<(String, usize)> {
    let (mut commands, mut block) = (Vec::new(), None::<(String, usize)>);
    let mut add = |text: &str, mut line: usize| {
        let mut words = Vec::new();
        for part in text.lines().map(str::trim) {
            words.extend(part.trim_start_matches("$ ").trim_end_matches('\\').split_whitespace());
            if !part.ends_with('\\') {
                let command = std::mem::take(&mut words).join(" ");
                commands.extend((!command.is_empty() && !command.starts_with('#')).then_some((command, line)));
            }
            line += 1;
        }
    };
    for (event, span) in corpus::events(&document.markdown) {
        let line = document.line_at(span.start);
        match (event, &mut block) {
            (Event::Start(Tag::CodeBlock(kind)), _) => {
                block = Some((String::new(), line + usize::from(kind.is_fenced())))
            }
            (Event::Text(text), Some((code, _))) => code.push_str(&text),
            (Event::End(TagEnd::CodeBlock), Some((code, first))) => {
                add(code, *first);
                block = None;
            }
            (Event::Code(code), _) if code.trim().contains(' ') => add(&code, line),
            _ => {}
        }
    }
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROSE: &str = "# Drain a broker\n\nMove its partitions away first, then wait until the lag falls to zero.\n\n\
        Tell the storage team before you stop the process, and watch the consumer dashboard afterwards.\n\n";

    fn check(first: &str, second: &str) -> Vec<Problem> {
        let outline = |path, text: &str| Outline::of(&Document::parse(path, text.into()));
        conflicts(&[outline("kb/a.md", first), outline("kb/b.md", second)])
    }

    #[test]
    fn a_copy_is_reported_only_when_its_commands_differ() {
        let original = format!("{PROSE}```\nbroker drain --wait 60\n```\n");
        let [problem] = &check(&original, &original.replace("60", "5"))[..] else { panic!("one conflict") };
        assert_eq!((problem.path.as_str(), problem.line), ("kb/b.md", 8));
        assert!(problem.message.contains("kb/a.md") && problem.message.contains("--wait 5"));
        assert!(check(&original, &format!("{PROSE}```sh\n# drain\n$ broker drain \\\n  --wait 60\n```\n")).is_empty());
        assert!(check(&original, "# Renew\n\nOrder a certificate.\n\n```\ncert renew\n```\n").is_empty());
    }
}
