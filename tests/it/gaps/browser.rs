//! The pages of gaps and lessons in Chromium.

use std::process::Command;

use super::*;
use crate::support::{Ran, node_dir};

#[tokio::test]
async fn a_person_teaches_confirms_merges_dismisses_and_erases() {
    let folder = team();
    let refusals = [UNCOVERED, "Quux seats ran out", "banana bread"].map(|text| refusal(text, "2020-01-06T00:00:00Z"));
    folder.write("feedback.jsonl", refusals.concat());
    let server = folder.serve().ready().await;
    let ran = Ran::of(Command::new("node").args(["journeys/gaps.mjs", &server.url]).current_dir(node_dir()));
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    assert!(!folder.read("feedback.jsonl").contains("banana"));
}
