//! The loop from a miss to a better answer: gaps and their states, forgetting, lessons, and `kb check`.

mod browser;
mod check;
mod file;
mod forget;
mod lessons;
mod states;

use serde_json::{Value, json};

use crate::support::{Folder, Server};

const DEPLOY: &str = "# Deploying\n\n## Release\n\nRun `skiff release` once the pipeline is green.\n\n\
                      ## Roll back a deploy\n\nPause the rollout, then run `skiff rollback` and watch the error rate.\n";
const LICENCE: &str = "# Renew the Zorblax licence\n\nTo renew the Zorblax licence, run `zorblax renew --year`.\n";
const COVERED: &str = "How do I roll back a deploy?";
const UNCOVERED: &str = "How do I renew the Zorblax licence?";
const LONG_AGO: &str = "2020-01-06T00:00:00Z";

fn team() -> Folder {
    Folder::with(&[("kb/manual/deploy.md", DEPLOY)])
}

/// As another tool would write it.
fn refusal(question: &str, at: &str) -> String {
    json!({ "Question": question, "Answer": "NOT_IN_KB: x", "Helpful": false, "Note": "", "At": at }).to_string() + "\n"
}

fn gaps(folder: &Folder) -> Vec<Value> {
    serde_json::from_value(folder.run(&["gaps", "--json", "--all"]).json()).unwrap()
}

#[track_caller]
fn run(folder: &Folder, args: &[&str]) -> String {
    let ran = folder.run(args);
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout
}

async fn vote(server: &Server, question: &str, helpful: bool) {
    let answer = server.ask(question).await;
    let vote = json!({ "question": question, "answer": answer["answer"], "helpful": helpful, "id": answer["id"] });
    assert_eq!(server.post("/feedback", vote).await.status(), 204);
}

fn titles(folder: &Folder) -> Vec<String> {
    gaps(folder).iter().map(|gap| text(&gap["title"]).into()).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
