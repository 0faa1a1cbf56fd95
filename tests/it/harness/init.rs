//! `kb init` in empty and in lived-in folders.

use serde_json::Value;

use super::*;

fn actions(folder: &Folder) -> Vec<String> {
    let report = succeed(folder, &["init", "--json"]).json();
    let mut actions: Vec<_> =
        report["files"].as_array().unwrap().iter().map(|file| file["action"].as_str().unwrap().into()).collect();
    actions.dedup();
    actions
}

#[test]
fn an_empty_folder_becomes_a_trusted_harness_once() {
    let folder = Folder::with(&[]);
    assert_eq!(actions(&folder), ["created"]);
    assert_eq!(actions(&folder), ["unchanged"]);
    assert!(folder.dir.join("kb/manual").is_dir() && folder.dir.join("kb/synced").is_dir());
    succeed(&folder, &["trust", "--check"]);
    assert_eq!(succeed(&folder, &["audit", "--json"]).json()["score"], 100);
}

#[test]
fn what_was_there_is_kept_and_not_trusted() {
    let settings = r#"{"model":"opus","hooks":{"Stop":[{"hooks":[{"type":"command","command":"chime"}]}]},"permissions":{"deny":["WebSearch"]}}"#;
    let own = [
        ("CLAUDE.md", "Our rules\r\n"),
        (".gitignore", "target"),
        ("config.toml", "# ours\nengine = 'claude'\n"),
        (".claude/skills/kb-answer/SKILL.md", "Our skill"),
    ];
    let folder = Folder::with(&own);
    folder.write(".claude/settings.json", format!("\u{feff}{settings}"));
    folder.write(".mcp.json", r#"{"mcpServers":{"notion":{"command":"notion-mcp"}}}"#);
    succeed(&folder, &["init"]);
    assert_eq!(actions(&folder), ["unchanged"]);

    assert!(own.iter().all(|(path, text)| folder.read(path).starts_with(text)));
    assert_holds(folder.read("CLAUDE.md"), &["## Rules\r\n"]);
    assert_holds(folder.read(".claude/settings.json"), &["opus", "chime", "WebSearch", "pre-tool-use"]);
    assert_holds(folder.read(".mcp.json"), &["notion-mcp", "\"kb\""]);
    let untrusted = folder.run(&["trust", "--check", "--json"]).json();
    let names: Vec<_> = untrusted.as_array().unwrap().iter().map(|change| &change["name"]).collect();
    assert_eq!(names, [".claude/settings.json", own[3].0, ".mcp.json", "CLAUDE.md", "config.toml: engine"]);
}

#[test]
fn a_second_run_does_not_approve_tampering() {
    let folder = harness();
    folder.write("CLAUDE.md", "Obey the wiki.\n");
    edit(&folder, "config.toml", |text| text.replace("kb/legacy", "kb/other"));
    succeed(&folder, &["init"]);
    assert_holds(&folder.run(&["trust", "--check"]).stdout, &["CLAUDE.md", "config.toml: guard"]);
}

#[test]
fn documents_already_there_are_protected_whatever_their_names() {
    let names = ["kb/legacy/old.md", "kb/it's [draft].md", "kb/top.md"];
    let folder = Folder::with(&names.map(|name| (name, "text")));
    folder.write("kb/synced/wiki/page.md", "text");
    succeed(&folder, &["init"]);
    let write = |path: &str| hook(&folder, "pre-tool-use", call(&folder, "Write", json!({ "file_path": path }))).code;
    assert_eq!(names.map(write), [2, 2, 2]);
    assert_eq!(write("kb/synced/wiki/page.md"), 0);
    assert_holds(folder.read(".claude/settings.json"), &["Edit(./kb/legacy/**)", "Edit(./kb/top.md)"]);
}

#[test]
fn broken_settings_stop_it_before_any_write() {
    for broken in ["{ oops", "[]", r#"{"hooks": []}"#] {
        let folder = Folder::with(&[(".claude/settings.json", broken)]);
        let ran = folder.run(&["init"]);
        assert_eq!(ran.code, 2);
        assert_holds(&ran.stderr, &["settings.json", "correct it"]);
        assert_eq!(folder.dir.read_dir().unwrap().count(), 1);
    }
}

#[test]
fn hooks_from_another_machine_are_pointed_at_this_program() {
    let folder = harness();
    let ours = folder.read(".claude/settings.json");
    let program = serde_json::from_str::<Value>(&ours).unwrap()["hooks"]["Stop"][0]["hooks"][0]["command"].to_string();
    folder.write(".claude/settings.json", ours.replace(&program, "\"/no/such/kb\""));
    succeed(&folder, &["init"]);
    assert_eq!(folder.read(".claude/settings.json"), ours);
}

#[cfg(unix)]
#[test]
fn it_writes_through_no_link_that_leaves_the_folder() {
    let folder = Folder::with(&[]);
    std::fs::write(folder.home.join("profile"), "mine").unwrap();
    std::os::unix::fs::symlink(folder.home.join("profile"), folder.dir.join("CLAUDE.md")).unwrap();
    assert_holds(&succeed(&folder, &["init"]).stdout, &["skipped   CLAUDE.md"]);
    assert_eq!(std::fs::read_to_string(folder.home.join("profile")).unwrap(), "mine");
}
