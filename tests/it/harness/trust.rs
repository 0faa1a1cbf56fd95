//! What needs `kb trust`, and what does not.

use super::*;

/// A command that needs trust where config.toml names a folder of models, and does not load them.
fn needs_trust(folder: &Folder) -> bool {
    let ran = Ran::of(folder.command(&["init"]).env_remove("KB_MODELS"));
    assert_eq!(ran.code == 2, ran.stderr.contains("kb trust"), "{ran:?}");
    ran.code == 2
}

#[test]
fn risky_changes_need_a_new_approval_and_harmless_ones_do_not() {
    let folder = Folder::with(&[("config.toml", "models = 'weights'\n")]);
    assert!(needs_trust(&folder));
    assert_holds(&succeed(&folder, &["trust"]).stdout, &["config.toml: models", "weights"]);
    assert!(!needs_trust(&folder));

    edit(&folder, "config.toml", |text| format!("# a comment\nescalation = 'Page us'\n{text}"));
    edit(&folder, "config.toml", |text| text + "[[guard.deny]]\ncommand = 'helm'\nadvice = 'No.'\n");
    folder.write(".claude/settings.local.json", r#"{"permissions":{"allow":["Bash(ls)"],"deny":[]}}"#);
    folder.write("kb/manual/new.md", "# New");
    assert!(!needs_trust(&folder));

    for (path, text) in [
        ("config.toml", "models = 'other'"),
        (".claude/skills/new/run.sh", "true"),
        (".claude/settings.local.json", r#"{"disableAllHooks":true}"#),
        (".mcp.json", r#"{"mcpServers":{"wiki":{"command":"wiki-mcp","args":["--all"]}}}"#),
    ] {
        folder.write(path, text);
        assert!(needs_trust(&folder), "{path}");
        succeed(&folder, &["trust"]);
        assert!(!needs_trust(&folder), "{path}");
    }
    assert_holds(&succeed(&folder, &["trust"]).stdout, &["runs wiki-mcp --all"]);
    succeed(&folder, &["trust", "--revoke"]);
    assert!(needs_trust(&folder));
}

#[test]
fn the_approval_does_not_travel_with_the_folder() {
    let mut folder = harness();
    let moved = folder.dir.with_file_name("clone");
    std::fs::rename(&folder.dir, &moved).unwrap();
    folder.dir = moved;
    assert_eq!(folder.run(&["trust", "--check"]).code, 1);
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_folder_is_approved_by_where_it_leads() {
    let folder = Folder::with(&[]);
    for target in ["runbooks", "private"].map(|name| folder.home.join(name)) {
        std::fs::create_dir(&target).unwrap();
        std::os::unix::fs::symlink(&target, folder.dir.join("kb")).unwrap();
        assert!(needs_trust(&folder));
        assert_holds(&succeed(&folder, &["trust"]).stdout, &[target.to_str().unwrap()]);
        assert!(!needs_trust(&folder));
        std::fs::remove_file(folder.dir.join("kb")).unwrap();
    }
}
