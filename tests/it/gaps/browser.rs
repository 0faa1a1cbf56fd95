//! The pages of gaps and lessons in Chromium.

use super::*;
use crate::front::browser::node;

#[tokio::test]
async fn a_person_teaches_confirms_merges_dismisses_and_erases() {
    let folder = team();
    let refusals = [UNCOVERED, "Quux seats ran out", "banana bread"].map(|text| refusal(text, "2020-01-06T00:00:00Z"));
    folder.write("feedback.jsonl", refusals.concat());
    let server = folder.serve().ready().await;
    node("journeys/gaps.mjs", &[&server.url]);
    assert!(!folder.read("feedback.jsonl").contains("banana"));
}
