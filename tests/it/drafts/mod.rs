//! From a gap to an approved runbook: by hand, and by workers with a scripted model.

mod browser;
mod gates;
mod review;
mod workers;

use std::process::Command;

use serde_json::{Value, json};

use crate::engines::Team;
use crate::engines::mock::{Mock, Reply, Request};
use crate::support::checks::{assert_has, token};
use crate::support::{Folder, Ran};

const DEPLOY: &str = "# Deploying\n\n## Roll back a deploy\n\nPause the rollout, tell the release channel, and wait until the \
    canary hosts have drained their open connections. Then run:\n\n```sh\nskiff rollback <service>\n```\n";
const QUESTION: &str = "How do I renew the Zorblax licence?";
const PATH: &str = "kb/manual/renew-zorblax-licence.md";
const RUNBOOK: &str = "# Renew the Zorblax licence\n\n1. Ask the finance team for a purchase order to renew the Zorblax licence.\n\
    2. Upload the new licence file in the Zorblax console.\n";

/// A folder in which these questions were refused.
fn asked(questions: &[&str]) -> Folder {
    let line = |question| {
        let at = "2026-01-05T03:00:00Z";
        json!({ "Question": question, "Answer": "NOT_IN_KB: x", "Helpful": false, "Note": "", "At": at }).to_string()
            + "\n"
    };
    Folder::with(&[("kb/manual/deploy.md", DEPLOY), ("feedback.jsonl", &String::from_iter(questions.iter().map(line)))])
}

impl Team {
    /// With the `api` engine.
    fn drafting(folder: Folder, mock: Mock) -> Self {
        let config = format!("engine = 'api'\n[api]\nbase_url = '{}'\n", mock.url);
        Self::trusting(folder, mock, &config)
    }

    fn draft(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(&[&["draft", "--json"], args].concat()))
    }

    fn tasks(&self) -> Vec<Value> {
        self.draft(&["--list"]).json()["tasks"].as_array().unwrap().clone()
    }

    /// All that the model was sent.
    fn sent(&self) -> String {
        self.mock.requests().iter().map(Request::text).collect()
    }
}

fn plan(links: &[&str]) -> Reply {
    Reply::call("plan", json!({ "outline": "Steps", "links": links }))
}

fn write(markdown: &str) -> Reply {
    Reply::call("write", json!({ "markdown": markdown }))
}

/// The path of the document that a request is about.
fn subject(request: &Request) -> String {
    request.text().split("<task path=\"").nth(1).and_then(|rest| rest.split('"').next()).unwrap_or_default().to_owned()
}

/// A model that plans, writes this, and is done.
fn dutiful(request: &Request, links: &[&str], markdown: &str) -> Reply {
    match request.results().as_slice() {
        [] => plan(links),
        [reply] if reply.contains("Approved") => write(markdown),
        _ => Reply::text("Done."),
    }
}
