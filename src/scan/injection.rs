//! Text that reads like instructions to a model, and hidden characters.

use super::Finding;

pub fn find(_text: &str) -> Vec<Finding> {
    Vec::new()
}
