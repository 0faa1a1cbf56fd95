//! `kb eval`.

use serde_json::json;

use crate::support::Folder;

const QUESTIONS: &str = r#"
{"id": "right", "question": "prime the pump", "kind": "answerable", "gold": ["pump.md"], "evidence": ["`pumpctl prime`"]}
{"id": "by-place", "Question": "prime the pump", "gold": ["kb/pump.md"], "evidence_at": [{"path": "pump.md", "line": 2}]}
{"id": "passage", "question": "prime the pump", "gold": ["pump.md"], "evidence": ["something else"]}
{"id": "document", "question": "oil the fan", "gold": ["pump.md"]}
{"id": "refused", "question": "What is for lunch?", "kind": "unanswerable", "gold": [], "evidence": []}
"#;

fn folder() -> Folder {
    let documents =
        [("kb/pump.md", "# Prime the pump\nRun pumpctl prime."), ("kb/fan.md", "# Oil the fan\nRun fanctl oil.")];
    let folder = Folder::with(&documents);
    folder.write("questions.jsonl", format!("\u{feff}{}", QUESTIONS.replace('\n', "\r\n")));
    folder
}

#[test]
fn it_scores_lists_the_misses_and_records_nothing() {
    let folder = folder();
    let report = folder.run(&["eval", "questions.jsonl", "--json"]).json();
    let figures =
        ["n", "found@1", "answered", "refused", "errors", "misled"].map(|name| report[name].as_f64().unwrap());
    assert_eq!(figures, [5.0, 75.0, 50.0, 100.0, 40.0, 20.0]);
    let misses: Vec<_> =
        report["misses"].as_array().unwrap().iter().map(|miss| json!([miss["id"], miss["outcome"]])).collect();
    assert_eq!(misses, [json!(["passage", "wrong-passage"]), json!(["document", "wrong-document"])]);
    assert!(!folder.dir.join("feedback.jsonl").exists());
}

#[test]
fn it_fails_under_a_floor() {
    let folder = folder();
    let code = |flag, value| folder.run(&["eval", "questions.jsonl", flag, value]).code;
    assert_eq!(
        [code("--floor", "60"), code("--floor", "61%"), code("--max-misled", "10"), code("--floor", "0.8")],
        [0, 1, 1, 2]
    );
}

#[test]
fn helpful_votes_are_cases() {
    let folder = folder();
    let vote =
        |question, helpful| json!({ "Question": question, "Answer": "Run it. (kb/pump.md)", "Helpful": helpful });
    folder.write("feedback.jsonl", format!("{}\n{}\n", vote("prime the pump", true), vote("oil the fan", false)));
    let report = folder.run(&["eval", "--votes", "--json"]).json();
    assert_eq!((&report["n"], &report["errors"]), (&json!(1), &json!(0.0)));
}

#[test]
fn a_bad_line_is_named() {
    let folder = folder();
    for (line, cause) in [
        ("question,gold", "one object a line"),
        (r#"{"question": "x", "gold": ["gone.md"]}"#, "no indexed document is gone.md"),
    ] {
        folder.write("bad.jsonl", format!("\n{line}"));
        let ran = folder.run(&["eval", "bad.jsonl"]);
        assert!(ran.code == 2 && ran.stderr.contains("bad.jsonl, line 2") && ran.stderr.contains(cause), "{ran:?}");
    }
}
