//! Prose with inline code in it, and how to cut and search it without splitting a name.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, Default, Clone)]
pub struct Text {
    pub text: String,
    /// In order, without overlaps.
    pub code: Vec<Range<usize>>,
}

impl Text {
    pub fn plain(text: &str) -> Self {
        Self { text: text.to_owned(), code: Vec::new() }
    }

    /// The text with backticks in place of its code, so that offsets hold.
    pub fn prose(&self) -> String {
        let (mut prose, mut copied) = (String::with_capacity(self.text.len()), 0);
        for code in &self.code {
            prose.extend([&self.text[copied..code.start], &"`".repeat(code.len())]);
            copied = code.end;
        }
        prose + &self.text[copied..]
    }

    /// Puts spaces in place of a span, so that offsets hold.
    pub fn blank(&mut self, span: Range<usize>) {
        self.code.retain(|code| code.end <= span.start || code.start >= span.end);
        self.text.replace_range(span.clone(), &" ".repeat(span.len()));
    }

    /// Each sentence, after its offset.
    pub fn sentences(&self) -> Vec<(usize, Text)> {
        static END: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?i)(\b(?:e\.g|i\.e|vs|approx|cf))?[.!?]["')]*\s+|[。！？]\s*"#).unwrap());
        let prose = self.prose();
        let ends = END.captures_iter(&prose).filter(|end| end.get(1).is_none()).map(|end| end.get_match().end());
        let mut start = 0;
        let spans = ends.chain([prose.len()]).map(|end| std::mem::replace(&mut start, end)..end);
        spans.filter(|span| !prose[span.clone()].trim().is_empty()).map(|span| (span.start, self.slice(span))).collect()
    }

    fn slice(&self, span: Range<usize>) -> Text {
        let before = |offset| self.code.partition_point(|code| code.start < offset);
        let code = self.code[before(span.start)..before(span.end)].iter();
        let code = code.map(|code| code.start - span.start..code.end - span.start).collect();
        Text { text: self.text[span].to_owned(), code }
    }
}

/// Where `needle` stands in `text` as itself, not as part of a longer name, path or address.
pub fn whole_matches<'a>(text: &'a str, needle: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.match_indices(needle).map(|(at, _)| at..at + needle.len()).filter(move |span| {
        let (mut before, mut after) = (text[..span.start].chars().rev(), text[span.end..].chars());
        // A bare name may be one part of a path. A part of a path is another path.
        let joints = if needle.contains('/') { "-./~?#" } else { "-." };
        let goes_on = match (after.next(), after.next()) {
            (Some('/'), Some('*' | '$' | '<' | '{' | '.')) => needle.contains('/'),
            (Some('*' | '$' | '<' | '{'), _) => needle.ends_with('/'),
            (Some(next), then) => in_name(next) || (joints.contains(next) && then.is_some_and(in_name)),
            (None, _) => false,
        };
        let began = match (before.next(), before.next()) {
            (Some('.' | '~'), _) if needle.starts_with('/') => true,
            (Some('/'), Some('/')) => false,
            (Some('/'), _) => needle.contains('/'),
            (Some(last), then) => in_name(last) || (last == '-' && then.is_some_and(in_name)),
            (None, _) => false,
        };
        !goes_on && !began
    })
}

pub fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Short enough to quote in a fault.
pub fn excerpt(text: &str) -> String {
    let line = on_one_line(text).replace(" .", ".");
    let kept = &line[..line.floor_char_boundary(200)];
    if kept.len() < line.len() { format!("{kept}…") } else { line }
}

/// Whether a list of words, parted by spaces, has this one in any letter case.
pub fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}
