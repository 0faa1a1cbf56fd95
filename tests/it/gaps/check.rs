//! `kb check`.

use super::*;

#[test]
fn sound_documents_pass() {
    let folder = team();
    let links = "# Index\n\n[a](deploy.md#release) [b](#index) [c](../../notes.md) [d](https://example.com/x) ![e](e%20f.png)\n\n\
                 [f](<%= page.url %>)\n";
    for (path, text) in [("kb/manual/index.md", links), ("notes.md", ""), ("kb/manual/e f.png", "")] {
        folder.write(path, text);
    }
    assert_eq!(run(&folder, &["check"]), "Documents checked: 2. Problems: 0.\n");
    assert_eq!(Folder::with(&[]).run(&["check"]).code, 2);
}

#[test]
fn each_kind_of_problem_is_named_with_its_line() {
    let (folder, token) = (team(), ["ghp", "R7mQ2xLw9KdT4vBn8ZcY1sHf6JpA3eUg5NoW"].join("_"));
    let front = "---\nlast_reviewed_on: 2020-01-01\nreview_in: 6 months\n---\n";
    folder.write(
        "kb/manual/a.md",
        format!("{front}# A\n\n[x](gone.md)\n[y](deploy.md#gone)\n\nUse {token}\n\n## Fix\n\nTODO\n"),
    );
    folder.write("kb/manual/old.md", DEPLOY.replace("skiff rollback", "skiff revert"));
    folder.write("kb/manual/western.md", b"# Lunch\n\nAsk at the caf\xe9.\n");
    let ran = folder.run(&["check", "--json"]);
    let summary = |found: &Value| format!("{} {}", text(&found["kind"]), found["line"]);
    let problems = Vec::from_iter(ran.json().as_array().unwrap().iter().map(summary));
    assert_eq!(problems, ["review 1", "link 7", "anchor 8", "credential 10", "stub 12", "duplicate 9", "encoding 3"]);
    assert!(ran.code == 1 && !ran.stdout.contains(&token));
    run(&folder, &["check", "--skip", "review,link,anchor,credential,stub,duplicate,encoding"]);
}
