//! The file's bytes as records. No line, however broken, costs another.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;

use super::{Place, Record, is_refusal};

static CITATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\((kb/[^\n]+?\.(?:md\.erb|markdown|mdx|md|txt))(?:#[^)\n]*)?\)").unwrap());

#[derive(Debug, Default)]
pub struct History {
    /// One for each answer, in the order of asking.
    pub records: Vec<Record>,
    /// Lines that hold no record.
    pub unreadable: usize,
}

impl History {
    pub fn parse(bytes: &[u8]) -> Self {
        let mut history = Self::default();
        let mut places = HashMap::new();
        let lines = bytes.par_split(|byte| *byte == b'\n').map(decode).filter(|line| !line.trim().is_empty());
        for records in lines.map(|line| records_in(&line)).collect::<Vec<_>>() {
            history.unreadable += usize::from(records.is_empty());
            for record in records {
                let next = history.records.len();
                let id = record.id.clone().filter(|id| !id.is_empty());
                let place = id.map_or(next, |id| *places.entry(id).or_insert(next));
                match history.records.get_mut(place) {
                    Some(earlier) => *earlier = replace(std::mem::take(earlier), record),
                    None => history.records.push(record),
                }
            }
        }
        history.records.par_iter_mut().for_each(complete_from_text);
        history
    }
}

/// Line by line, because PowerShell's `>>` puts UTF-16 lines among our UTF-8 ones.
pub(super) fn decode(line: &[u8]) -> Cow<'_, str> {
    let line = &line[line.iter().take_while(|byte| **byte == 0).count()..];
    let wide = line.iter().take(4).any(|byte| *byte == 0);
    if wide { encoding_rs::UTF_16LE } else { encoding_rs::UTF_8 }.decode(line).0
}

/// Usually one; but another tool may have appended to a line that was torn or left open.
pub(super) fn records_in(line: &str) -> Vec<Record> {
    let mut records = Vec::with_capacity(1);
    let mut rest = line;
    while let Some(start) = rest.find('{') {
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Record>();
        let read = values.next().and_then(Result::ok).filter(|record| !record.question.trim().is_empty());
        rest = &rest[start + read.as_ref().map_or(1, |_| values.byte_offset())..];
        records.extend(read);
    }
    records
}

/// The later vote wins. One sent after a restart no longer knows the answer, so that part is kept.
fn replace(earlier: Record, later: Record) -> Record {
    if later.engine.is_some() {
        return later;
    }
    let Record { question, answer, helpful, note, at, .. } = later;
    Record { question, answer, helpful, note, at, voted: true, ..earlier }
}

/// Works out what a line with only the five common fields leaves unsaid.
fn complete_from_text(record: &mut Record) {
    if record.engine.is_none() {
        record.refused |= is_refusal(&record.answer);
        if !record.refused && record.sources.is_empty() {
            let cited = CITATION.captures_iter(&record.answer);
            record.sources = cited.map(|found| Place { path: found[1].into(), ..Place::default() }).collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const A: &str = r#"{"Question":"a","Answer":"x (kb/on call/a (old).md)","Helpful":false,"Note":null,"At":"today"}"#;
    const B: &str = r#"{"question":"b","answer":"**NOT_IN_KB**: b","helpful":true}"#;

    #[track_caller]
    fn check(bytes: impl AsRef<[u8]>, expected: &[&str]) -> History {
        let history = History::parse(bytes.as_ref());
        assert_eq!(history.records.iter().map(|record| &record.question).collect::<Vec<_>>(), expected);
        history
    }

    #[test]
    fn lines_of_other_tools_count() {
        let history = check(format!("\u{feff}{A}\r\n\r\n{B}"), &["a", "b"]);
        assert_eq!(history.records[0].sources[0].path, "kb/on call/a (old).md");
        assert!(!history.records[0].refused && history.records[1].refused);
    }

    #[test]
    fn utf16_lines_read_among_utf8_ones() {
        let wide = format!("\u{feff}{A}\r\n{A}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        check([&wide, format!("\n{B}\n").as_bytes()].concat(), &["a", "a", "b"]);
    }

    #[test]
    fn a_line_glued_to_a_torn_one_is_kept() {
        check(format!("{{\"Question\":\"to{A}{B}\n"), &["a", "b"]);
        assert_eq!(check(format!("[1]\n{{\"event\":1}}\n{A}"), &["a"]).unreadable, 2);
    }

    #[test]
    fn the_last_line_of_an_id_wins_and_keeps_what_was_known() {
        let first = r#"{"Question":"a","Helpful":false,"Id":"1","Engine":"local","Stub":{"Path":"kb/a.md"}}"#;
        let second = r#"{"Question":"a","Helpful":true,"Note":"n","Id":"1"}"#;
        let record = &check(format!("{first}\n{B}\n{second}"), &["a", "b"]).records[0];
        assert!(record.helpful && record.note == "n" && record.stub.is_some());
    }

    proptest! {
        #![proptest_config(crate::scan::seeded())]

        #[test]
        fn junk_costs_no_other_line(junk: Vec<u8>, cut in 0..A.len()) {
            check([A.as_bytes(), &junk, &A.as_bytes()[..cut], B.as_bytes()].join(&b'\n'), &["a", "b"]);
        }
    }
}
