//! What a model may read, and what keeps its draft from a person.

use super::*;

fn with_command(command: &str) -> String {
    format!("{RUNBOOK}\nThen run:\n\n```sh\n{command}\n```\n")
}

#[test]
fn a_draft_that_keeps_failing_is_not_offered() {
    for (markdown, check) in [
        (with_command("zorblax renew --force"), "Commands"),
        (with_command("skiff rollback"), "Commands"),
        (format!("{RUNBOOK}\nSee [this](nowhere.md).\n"), "Links"),
        (format!("{RUNBOOK}\nSign in with {}.\n", token()), "Credentials"),
        ("# Zorblax\n\nTODO\n".to_owned(), "Length"),
        (DEPLOY.to_owned(), "Overlap"),
    ] {
        let team = Team::drafting(asked(&[QUESTION]), Mock::answering(move |request| dutiful(request, &[], &markdown)));
        let ran = team.draft(&[]);
        let task = &ran.json()["tasks"][0];
        assert_eq!((ran.code, &task["status"], &task["checks"]), (1, &"blocked".into(), &Value::Null), "{check}");
        assert_has(&task["remark"], check);
    }
}

#[test]
fn a_guess_is_reported_to_the_model_and_becomes_a_todo() {
    let mock =
        Mock::answering(|request| match (request.results().len(), request.text().contains("failed its checks")) {
            (0, _) => write(RUNBOOK),
            (1, _) => plan(&[]),
            (2, _) => write(&with_command("zorblax renew --force")),
            (3, true) => write(&format!("{RUNBOOK}3. TODO: find the command that loads it.\n")),
            _ => Reply::text("Done."),
        });
    let team = Team::drafting(asked(&[QUESTION]), mock);
    let ran = team.draft(&[]);
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_has(&team.mock.requests()[1].results()[0], "call `plan` first");
    assert_has(team.sent(), "`zorblax renew --force` stands in none of the sources");
    assert_has(&ran.json()["tasks"][0]["checks"], "TODO: find the command");
    assert_has(&ran.json()["tasks"][0]["checks"], &format!("Would answer: {QUESTION}"));
    assert_eq!(
        team.folder.run(&["ask", "--engine", "local", "--no-record", QUESTION]).code,
        1,
        "no answer cites a draft"
    );
}

#[test]
fn evidence_vouches_for_a_command_and_keeps_its_secrets() {
    let read = |path| Reply::call("evidence", json!({ "path": format!("evidence/postmortems/{path}") }));
    let search = Reply::call("evidence", json!({ "query": "zorblax" }));
    let reads = [search, read(".private.md"), read("../outside.md"), read("link.md"), read("outage.md")];
    let writing = [plan(&[]), write(&with_command("zorblax renew --force")), Reply::text("Done.")];
    let team = Team::drafting(asked(&[QUESTION]), Mock::playing(reads.into_iter().chain(writing)));
    let outage = format!("# Zorblax outage\n\nWith {} we ran:\n\n```\nzorblax renew --force\n```\n", token());
    team.folder.write("postmortems/outage.md", outage);
    team.folder.write("postmortems/.private.md", "# Zorblax CANARY");
    team.folder.write("outside.md", "# Zorblax CANARY");
    #[cfg(unix)]
    std::os::unix::fs::symlink("../outside.md", team.folder.dir.join("postmortems/link.md")).unwrap();

    let ran = team.draft(&["--evidence", "postmortems"]);
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_has(&team.mock.requests()[1].results()[0], "evidence/postmortems/outage.md");
    assert!(!team.sent().contains("CANARY") && !team.sent().contains(&token()));
    assert_has(team.draft(&["--evidence", "missing"]).stderr, "missing is not a folder");
}

#[test]
fn a_model_that_calls_no_tool_still_passes_the_lead_and_the_checks() {
    let team = Team::drafting(
        asked(&[QUESTION]),
        Mock::playing([Reply::text(&with_command("rm -rf /srv")), Reply::text(RUNBOOK)]),
    );
    assert_eq!((team.draft(&[]).code, team.mock.requests().len()), (0, 2));
}
