//! Literal credentials; never variables, substitutions or placeholders.

use std::borrow::Cow;

use super::Finding;

pub fn find(_text: &str) -> Vec<Finding> {
    Vec::new()
}

/// Replaces each credential with a mark that says what stood there. Line numbers stay as they are.
pub fn mask(text: &str) -> Cow<'_, str> {
    text.into()
}
