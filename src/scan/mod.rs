//! The product's one credential scanner and one injection scanner.

pub mod credentials;
pub mod injection;

use std::ops::Range;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// What was found, for people: "AWS access key".
    pub kind: &'static str,
    /// Byte offsets in the text scanned.
    pub span: Range<usize>,
}
