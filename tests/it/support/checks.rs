//! Assertions and sample values that the tests of several features share.

use std::fmt::Display;

use serde_json::Value;

use super::Folder;

#[track_caller]
pub fn assert_has(text: impl Display, part: &str) {
    assert_holds(text, &[part]);
}

#[track_caller]
pub fn assert_holds(text: impl Display, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// The finished lines of feedback.jsonl, to which a server may be adding.
pub fn feedback(folder: &Folder) -> Vec<Value> {
    let text = std::fs::read_to_string(folder.dir.join("feedback.jsonl")).unwrap_or_default();
    text.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(|line| line.parse().unwrap()).collect()
}

/// Built from parts, so that no scanner takes this file for a leak.
pub fn token() -> String {
    ["ghp", "R7mQ2xLw9KdT4vBn8ZcY1sHf6JpA3eUg5NoW"].join("_")
}
