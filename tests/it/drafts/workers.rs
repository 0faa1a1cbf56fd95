//! The run: claims, kills, dependencies, budgets, and the user's repository.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::*;
use crate::engines::mock::pinned_claude;
use crate::support::{eventually, git};

const TEN: [&str; 10] = [
    "Aardvark quota?",
    "Bobolink failover?",
    "Caracal upgrade?",
    "Dugong backup?",
    "Echidna restart?",
    "Fossa migration?",
    "Gharial paging?",
    "Hoopoe billing?",
    "Ibex latency?",
    "Jerboa storage?",
];

fn any_runbook(request: &Request) -> Reply {
    dutiful(request, &[], RUNBOOK)
}

fn with_status<'a>(tasks: &'a [Value], status: &str) -> BTreeSet<&'a str> {
    tasks.iter().filter(|task| task["status"] == status).map(|task| task["path"].as_str().unwrap()).collect()
}

/// A repository with staged and unstaged work, whose hooks and filters would leave a file called `ran`.
fn busy_repository(folder: &Folder) {
    folder.write(".gitattributes", "*.md filter=spy\n");
    git(&folder.dir, &["init", "-q", "-b", "mine"]);
    git(&folder.dir, &["add", "kb", ".gitattributes"]);
    git(&folder.dir, &["commit", "-qm", "Start"]);
    folder.write("staged.txt", "staged");
    git(&folder.dir, &["add", "staged.txt"]);
    folder.write("kb/manual/deploy.md", format!("{DEPLOY}\nNot yet committed.\n"));
    let spy = format!("touch '{}'", folder.home.join("ran").display());
    for filter in ["filter.spy.clean", "filter.spy.smudge"] {
        git(&folder.dir, &["config", filter, &format!("case \"$PWD\" in */.kb/*) {spy};; esac; cat")]);
    }
    for hook in ["post-checkout", "pre-commit", "post-commit", "reference-transaction", "post-index-change"] {
        let hook = format!(".git/hooks/{hook}");
        folder.write(&hook, format!("#!/bin/sh\n{spy}\n"));
        #[cfg(unix)]
        std::fs::set_permissions(folder.dir.join(hook), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }
}

#[tokio::test]
async fn three_workers_killed_halfway_finish_each_of_ten_tasks_exactly_once() {
    let endings_left = Arc::new(AtomicUsize::new(5));
    let left = endings_left.clone();
    let mock = Mock::answering(move |request| match any_runbook(request) {
        Reply::Text(_) if left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_err() => {
            Reply::Stall("Do".into())
        }
        reply => reply,
    });
    let team = Team::drafting(asked(&TEN), mock);
    let dir = &team.folder.dir;
    busy_repository(&team.folder);
    let theirs = || {
        [".git/index", ".git/HEAD", ".git/refs/heads/mine", "kb/manual/deploy.md"]
            .map(|file| std::fs::read(dir.join(file)).unwrap())
    };
    let before = theirs();

    let mut run = team.command(&["draft", "--workers", "3"]).stderr(Stdio::null()).spawn().unwrap();
    eventually("three workers are in the middle of a task", async || team.mock.listeners() == 3).await;
    let (halfway, second_run) = (team.tasks(), team.draft(&[]));
    let worktrees = git(dir, &["worktree", "list"]).lines().count();
    run.kill().unwrap();
    run.wait().unwrap();
    assert_eq!(["completed", "in_progress", "pending"].map(|status| with_status(&halfway, status).len()), [5, 3, 2]);
    assert_eq!((worktrees, second_run.code), (4, 2));
    assert_has(second_run.stderr, "already");
    assert_eq!(with_status(&team.tasks(), "pending").len(), 5, "the dead workers' claims have lapsed");

    endings_left.store(usize::MAX, SeqCst);
    let asked_before = team.mock.requests().len();
    assert_eq!(team.draft(&["--workers", "3"]).code, 0);
    let (tasks, requests) = (team.tasks(), team.mock.requests());
    let begun =
        Vec::from_iter(requests[asked_before..].iter().filter(|request| request.results().is_empty()).map(subject));
    assert_eq!((tasks.len(), with_status(&tasks, "completed").len(), begun.len()), (10, 10, 5));
    assert!(begun.iter().all(|path| !with_status(&halfway, "completed").contains(path.as_str())));

    let branches = git(dir, &["branch", "--list", "kb-draft/*", "--format=%(refname)"]);
    let changed =
        Vec::from_iter(branches.lines().map(|branch| git(dir, &["diff-tree", "-r", "--name-only", "mine", branch])));
    assert_eq!(BTreeSet::from_iter(changed.iter().map(|paths| paths.trim())), with_status(&tasks, "completed"));
    assert_eq!((changed.len(), git(dir, &["worktree", "list"]).lines().count()), (10, 1));
    assert!(theirs() == before && !team.folder.home.join("ran").exists());
    assert_eq!(std::fs::read_dir(dir.join("kb/manual")).unwrap().count(), 1);
    assert_eq!(
        (team.draft(&[]).code, team.mock.requests().len()),
        (0, requests.len()),
        "a third run has nothing to do"
    );
}

#[test]
fn a_page_waits_for_those_that_it_links() {
    const QUOTA: &str = "kb/manual/aardvark-quota.md";
    const FAILOVER: &str = "kb/manual/bobolink-failover.md";
    let mock = Mock::answering(|request| match subject(request).as_str() {
        QUOTA => dutiful(request, &[FAILOVER], &format!("{RUNBOOK}\nThen [fail over](bobolink-failover.md).\n")),
        FAILOVER if request.results().is_empty() => plan(&["kb/manual/all-services.md"]),
        FAILOVER if request.results().len() == 1 => plan(&[]),
        FAILOVER if request.results().len() == 2 => write(RUNBOOK),
        _ => dutiful(request, &[], &format!("{RUNBOOK}\nSee [the quota](aardvark-quota.md).\n")),
    });
    let team = Team::drafting(asked(&[TEN[0], TEN[0], TEN[1]]), mock);
    let ran = team.draft(&["--workers", "1", "--overview", "All services"]);
    assert_eq!(ran.code, 0, "{ran:?}");
    let begun = team.mock.requests().into_iter().filter(|request| request.results().is_empty());
    assert_eq!(
        Vec::from_iter(begun.map(|request| subject(&request))),
        [QUOTA, FAILOVER, QUOTA, "kb/manual/all-services.md"]
    );
    assert_has(team.sent(), "all-services.md waits for this page");
    let kinds = |mailbox: &str| {
        let lines = team.folder.read(&format!(".kb/state/drafts/mail/{mailbox}.jsonl"));
        let kind = |line| serde_json::from_str::<Value>(line).unwrap()["type"].as_str().unwrap().to_owned();
        Vec::from_iter(lines.lines().map(kind)).join(" ")
    };
    assert_eq!(kinds("lead-to-worker-1"), "wait rejected approved approved approved shutdown");
    assert!(kinds("worker-1-to-lead").ends_with("claimed plan released stopped"));
}

#[test]
fn the_token_budget_ends_the_run_and_leaves_the_rest_pending() {
    let team = Team::drafting(asked(&TEN), Mock::answering(any_runbook));
    let ran = team.draft(&["--workers", "1", "--max-tokens", "500"]);
    assert_has(&ran.json()["run"]["cut_short"], "500 tokens");
    assert_eq!((ran.code, team.mock.requests().len(), with_status(&team.tasks(), "pending").len()), (1, 5, 8));
    assert_eq!(with_status(&team.tasks(), "completed").len(), 2, "what was written before the end is kept");
}

#[test]
fn drafts_count_towards_the_daily_limit() {
    let team = Team::drafting(asked(&TEN), Mock::answering(any_runbook));
    team.folder.write("config.toml", team.folder.read("config.toml") + "[server]\ndaily_tokens = 300\n");
    assert_eq!(team.folder.run(&["trust"]).code, 0);
    assert_has(&team.draft(&["--workers", "1"]).json()["run"]["cut_short"], "daily limit");
    assert_eq!((team.draft(&[]).code, team.mock.requests().len()), (2, 3));
}

#[test]
fn a_failing_provider_is_not_tried_on_every_task() {
    let team = Team::drafting(asked(&TEN), Mock::playing([Reply::Status(401, Vec::new())]));
    let ran = team.draft(&["--workers", "1"]);
    assert_has(&ran.json()["run"]["cut_short"], "failed in a row");
    assert_has(&ran.json()["tasks"][0]["remark"], "401");
    assert!(ran.code == 1 && team.mock.requests().len() < TEN.len());
}

#[cfg(unix)]
#[tokio::test]
async fn one_signal_stops_the_claiming_and_a_second_the_work() {
    let team = Team::drafting(asked(&TEN), Mock::playing([Reply::Stall("So".into())]));
    let mut run =
        team.command(&["draft", "--workers", "1"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let pid = run.id().to_string();
    let signal = || assert_eq!(Ran::of(Command::new("sh").args(["-c", "kill -TERM $0", &pid])).code, 0);
    eventually("the worker is at work", async || team.mock.listeners() == 1).await;
    signal();
    eventually("it is told", async || team.folder.dir.join(".kb/state/drafts/mail/lead-to-worker-1.jsonl").exists())
        .await;
    assert_eq!(with_status(&team.tasks(), "in_progress").len(), 1);
    signal();
    assert_eq!((run.wait().unwrap().code(), with_status(&team.tasks(), "pending").len()), (Some(1), 10));
}

#[test]
fn the_claude_engine_drafts_with_the_same_tools() {
    let mock = Mock::answering(|request| match any_runbook(request) {
        Reply::Calls(calls) => {
            Reply::Calls(calls.into_iter().map(|(tool, input)| (format!("mcp__kb__{tool}"), input)).collect())
        }
        reply => reply,
    });
    let team = Team::drafting(asked(&[QUESTION]), mock);
    team.folder.write("config.toml", format!("engine = 'claude'\n[claude]\ncommand = '{}'", pinned_claude().display()));
    assert_eq!(team.folder.run(&["trust"]).code, 0);
    let ran = team.draft(&[]);
    assert_eq!((ran.code, &ran.json()["tasks"][0]["status"]), (0, &"completed".into()), "{ran:?}");
    assert!(team.mock.requests()[0].tools().iter().all(|tool| tool.starts_with("mcp__kb__")));
}

#[test]
fn without_a_model_engine_or_trust_it_says_what_to_do() {
    let folder = asked(&[QUESTION]);
    assert_has(folder.run(&["draft"]).stderr, "Write this runbook");
    folder.write("config.toml", "engine = 'api'");
    assert_has(folder.run(&["draft"]).stderr, "kb trust");
}
