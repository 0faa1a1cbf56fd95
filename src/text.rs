//! Tidying text for a title, a message or a comparison.

/// Every run of white space becomes one space, and none is left at the ends.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
