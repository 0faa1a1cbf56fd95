//! Runs the journeys of `tests/node/journeys/` in Chromium, each against a server of its own.

use std::process::Command;

use super::{feedback, samples};
use crate::support::{Ran, Server, node_dir};

#[track_caller]
fn node(script: &str, args: &[&str]) {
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

#[test]
fn copy_buttons_take_whole_commands_and_no_output() {
    node("command.mjs", &[]);
}
