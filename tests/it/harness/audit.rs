//! Each fault fails its own check, with a fix.

use super::*;
use crate::support::git;

const SETTINGS: &str = ".claude/settings.json";
const ANSWER: &str = ".claude/skills/kb-answer/SKILL.md";

#[track_caller]
fn check(name: &str, expected: &str, spoil: impl FnOnce(&Folder)) {
    let folder = harness();
    spoil(&folder);
    let ran = folder.run(&["audit", "--json"]);
    let report = ran.json();
    let failed = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap();
    assert_holds(failed["problems"].to_string(), &[expected, "fix"]);
    assert!(ran.code == 1 && report["score"].as_u64() < Some(100) && !ran.stdout.contains(&token()), "{ran:?}");
}

fn replacing(path: &str, old: &str, new: &str) -> impl FnOnce(&Folder) {
    move |folder| edit(folder, path, |text| text.replace(old, new))
}

fn writing(path: &str, text: &str) -> impl FnOnce(&Folder) {
    move |folder| folder.write(path, text)
}

fn with_program(folder: &Folder, program: &str) {
    edit(folder, SETTINGS, |text| text.replace(env!("CARGO_BIN_EXE_kb"), program));
}

#[test]
fn files_and_settings() {
    check("integrity", "CLAUDE.md (changed)", replacing("CLAUDE.md", "Never", "Freely"));
    check("settings parse", "settings.json", writing(SETTINGS, "{,}"));
    check("settings parse", "config.toml", writing("config.toml", "engine ="));
    check("size of CLAUDE.md", "300 lines", writing("CLAUDE.md", &"rule\n".repeat(300)));
    check("instruction files under kb/", "kb/synced/wiki/claude.md", writing("kb/synced/wiki/claude.md", ""));
    check("instruction files under kb/", ".claude/rules/x.md", writing("kb/synced/.claude/rules/x.md", ""));
    check("MCP servers", "`wiki`", replacing(".mcp.json", "\"kb\": {", "\"wiki\": {}, \"kb\": {"));
}

#[test]
fn hooks() {
    let name = "hooks wired and found";
    check(name, "PreToolUse", replacing(SETTINGS, "\"*\"", "\"Write|Edit\""));
    check(name, "fails open", replacing(SETTINGS, "\"block\"", "\"continue\""));
    check(name, "not found", |folder| with_program(folder, "/no/such/kb"));
    check(name, "Edit(./kb/manual/**)", replacing(SETTINGS, "kb/manual", "kb/other"));
    check(name, "disableAllHooks", writing(".claude/settings.local.json", r#"{"disableAllHooks":true}"#));
}

#[cfg(unix)]
#[test]
fn the_self_test_runs_another_program_only_once_trusted() {
    check("hook self-test", "was not run", |folder| with_program(folder, "true"));
    check("hook self-test", "lets through a write in kb/manual", |folder| {
        with_program(folder, "true");
        succeed(folder, &["trust"]);
    });
}

#[test]
fn grants() {
    let name = "what skills grant";
    check(name, "grants Read everywhere", replacing(ANSWER, "\nallowed-tools:", "\nallowed-tools: Read,"));
    check(name, "must only read", replacing(ANSWER, "\nallowed-tools:", "\nallowed-tools: Bash(ls *)"));
    check(name, "Bash(*)", writing(".claude/skills/x/SKILL.md", "---\nhint: a: b\nallowed-tools:\n  - Bash(*)\n---\n"));
    check(
        name,
        "a model can start",
        replacing(".claude/skills/kb-sync/SKILL.md", "invocation: true", "invocation: false"),
    );
    check(name, "gets all of them", replacing(".claude/agents/kb-research.md", "tools:", "notes:"));
}

#[test]
fn secrets() {
    check("committed secrets", "notes.md:1: GitHub token", writing("notes.md", &token()));
    check("committed secrets", ".env: a .env file", |folder| {
        folder.write(".env", "A=1");
        git(&folder.dir, &["init", "-q"]);
        succeed(folder, &["audit"]);
        git(&folder.dir, &["add", "-f", ".env"]);
    });
}

#[test]
fn the_program_may_have_a_version_in_its_name() {
    let folder = Folder::with(&[]);
    let beside = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = beside.path().join(format!("kb-v2{}", std::env::consts::EXE_SUFFIX));
    std::fs::hard_link(env!("CARGO_BIN_EXE_kb"), &program).unwrap();
    for step in ["init", "audit"] {
        let mut command = std::process::Command::new(&program);
        let ran = Ran::of(command.arg(step).current_dir(&folder.dir).env_clear().env("HOME", &folder.home));
        assert_eq!(ran.code, 0, "{ran:?}");
    }
}
