//! The whole loop in Chromium: a refusal, a note, the gap, a draft, approval, the answer, and the gap closed.

use super::*;
use crate::front::browser::node;
use crate::support::Server;

async fn close_the_loop(folder: &Folder, server: Server, how: &str) {
    let server = server.ready().await;
    node("journeys/draft.mjs", &[&server.url, how, RUNBOOK]);
    assert_eq!(folder.read(PATH), RUNBOOK);
}

#[tokio::test]
async fn a_person_closes_a_gap_with_no_model() {
    let folder = asked(&[]);
    close_the_loop(&folder, folder.serve(), "by-hand").await;
}

#[tokio::test]
async fn a_person_closes_a_gap_without_javascript() {
    let folder = asked(&[]);
    close_the_loop(&folder, folder.serve(), "no-script").await;
}

#[tokio::test]
async fn a_model_drafts_and_a_person_approves() {
    let mock = Mock::answering(|request| match request.text() {
        _ if request.tools().contains(&"write") => dutiful(request, &[], RUNBOOK),
        text if text.contains(PATH) => {
            Reply::Text(format!("Upload the new licence file in the Zorblax console ({PATH})."))
        }
        _ => Reply::text("NOT_IN_KB: nothing covers that licence"),
    });
    let team = Team::drafting(asked(&[]), mock);
    close_the_loop(&team.folder, Server::start(&mut team.command(&["serve", "--port", "0"])), "by-model").await;
    assert_has(team.sent(), "<note>\nwho pays?");
}
