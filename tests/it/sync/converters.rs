//! Files that would take a whole process down.

use std::process::Stdio;

use super::git::{commit, setup, sync};
use super::{assert_holds, counts};
use crate::support::Folder;

/// `deep.pdf` has a character map of 300,000 `[`, and `large.pdf` a page of ten million `q`.
const BOMBS: [(&str, &[u8]); 2] =
    [("deep.pdf", include_bytes!("files/deep.pdf")), ("large.pdf", include_bytes!("files/large.pdf"))];

#[test]
fn a_file_that_ends_its_converter_fails_alone() {
    let (repository, team) = setup("path = \"docs\"");
    BOMBS.iter().for_each(|(name, bytes)| repository.write(&format!("docs/{name}"), bytes));
    commit(&repository, "2025-01-01T00:00:00Z");
    let report = sync(&team, 1);
    assert_eq!(counts(&report), [4, 0, 0, 0, 2]);
    assert_holds(&report["failed"][0], &["deep", "damaged"]);
    assert_holds(&report["failed"][1], &["large", "MB of memory"]);

    team.write("kb/deep.pdf", BOMBS[0].1);
    assert_eq!(team.run(&["search", "pg_ctl"]).code, 0);
}

#[test]
fn a_converter_that_never_finishes_is_ended() {
    let folder = Folder::with(&[]);
    let mut command = folder.command(&["--convert-stdin", "pdf", "0"]);
    command.stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let _never_closed = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_holds(String::from_utf8_lossy(&output.stderr), &["over 0 seconds"]);
}
