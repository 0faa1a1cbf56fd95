//! Runs the journeys of `tests/node/journeys/` in Chromium, each against a server of its own.

use std::process::Command;

use super::{feedback, samples, team};
use crate::engines::mock::{Mock, Reply};
use crate::support::{Ran, Server, eventually, node_dir};

#[track_caller]
pub fn node(script: &str, args: &[&str]) {
    let ran = Ran::of(Command::new("node").arg(script).args(args).current_dir(node_dir()));
    assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
}

async fn journey(name: &str, server: Server) {
    let server = server.ready().await;
    node(&format!("journeys/{name}.mjs"), &[&server.url]);
}

#[tokio::test]
async fn ask_copy_vote_and_read_by_keyboard() {
    let folder = samples();
    journey("keyboard", folder.serve()).await;
    let votes: Vec<_> = feedback(&folder).iter().map(|line| format!("{} {}", line["Helpful"], line["Note"])).collect();
    assert_eq!(votes, [r#"true """#, r#"true "clear""#, r#"false """#, r#"false "who pays?""#]);
}

#[tokio::test]
async fn ask_and_vote_without_javascript() {
    journey("no-script", samples().serve()).await;
}

#[tokio::test]
async fn every_page_fits_a_phone_in_the_dark() {
    journey("phone", samples().serve()).await;
}

#[tokio::test]
async fn a_written_answer_streams_and_a_closed_tab_ends_its_run() {
    const WRITTEN: &str = "Pause the rollout to roll back a deploy (kb/manual/deploy.md).";
    let mock = Mock::answering(|request| match request.text() {
        text if text.contains("(reject)") => Reply::Status(401, Vec::new()),
        text if text.contains("(stall)") => Reply::Stall(format!("{WRITTEN}\n\nAnd then\n\nmore")),
        _ => Reply::text(WRITTEN),
    });
    let folder = team();
    let escalation = folder.read("config.toml");
    folder.write("config.toml", format!("{escalation}engine = 'api'\n[api]\nbase_url = '{}'\n", mock.url));
    assert_eq!(folder.run(&["trust"]).code, 0);
    let server = Server::start(folder.command(&["serve", "--port", "0"]).envs(mock.claude_env())).ready().await;
    node("journeys/written.mjs", &[&server.url]);
    eventually("the provider's connection is closed", async || mock.listeners() == 0).await;
    assert!(mock.requests()[1].text().contains(WRITTEN), "the follow-up carries the first answer");
    assert_eq!(server.post("/ask", serde_json::json!({ "question": "Zorblax (reject)" })).await.status(), 502);
    assert!(feedback(&folder).is_empty());
}

#[test]
fn copy_buttons_take_whole_commands_and_no_output() {
    node("command.mjs", &[]);
}
