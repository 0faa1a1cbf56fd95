//! `/ask` and `/feedback`, and what they refuse.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{COVERED, UNCOVERED, feedback, team, token};

#[tokio::test]
async fn only_a_recorded_refusal_leaves_a_line() {
    let folder = team();
    let server = folder.serve().ready().await;
    let answer: Value = server.post("/ask", json!({ "Question": COVERED })).await.json().await.unwrap();
    assert_eq!(answer["sources"][0]["url"], "/kb/manual/deploy.md#roll-back-a-deploy");
    server.post("/ask", json!({ "question": UNCOVERED, "RECORD": false })).await.error_for_status().unwrap();
    server.get("/?q=Zorblax").await.error_for_status().unwrap();
    assert!(feedback(&folder).is_empty());

    let refusal = server.ask(UNCOVERED).await;
    let line = &feedback(&folder)[0];
    let names: Vec<_> = line.as_object().unwrap().keys().take(6).collect();
    assert_eq!(names, ["Question", "Answer", "Helpful", "Note", "At", "Id"]);
    assert_eq!((&line["Id"], &line["Helpful"]), (&refusal["id"], &json!(false)));
    line["At"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert_eq!(folder.read(".gitignore"), "/feedback.jsonl\n");
}

#[tokio::test]
async fn credentials_reach_no_file_and_no_address() {
    let folder = team();
    let server = folder.serve().ready().await;
    let pasted = format!("Zorblax rejects {}", token());
    let refusal = server.ask(&pasted).await;
    server.post("/feedback", json!({ "question": pasted, "answer": pasted, "helpful": false, "note": pasted })).await;
    let redirect = server.http.post(&server.url).form(&[("q", &pasted)]).send().await.unwrap();
    let address = redirect.headers()["location"].to_str().unwrap();
    assert!(address.starts_with("/?q=Zorblax"), "{address}");
    assert_eq!(feedback(&folder).len(), 3);
    for text in [&folder.read("feedback.jsonl"), address, &refusal.to_string()] {
        assert!(!text.contains(&token()), "{text}");
    }
}

#[tokio::test]
async fn two_servers_never_interleave_and_a_torn_line_costs_nothing() {
    let folder = team();
    folder.write("feedback.jsonl", r#"{"Question":"torn"#);
    let servers = [folder.serve(), folder.serve()];
    let vote = |n: usize| json!({ "question": format!("q{n}"), "answer": "a".repeat(70_000), "helpful": true });
    for response in join_all((0..16).map(|n| servers[n % 2].post("/feedback", vote(n)))).await {
        assert_eq!(response.status(), 204);
    }
    let whole =
        folder.read("feedback.jsonl").lines().filter(|line| serde_json::from_str::<Value>(line).is_ok()).count();
    assert_eq!(whole, 16);
}

#[tokio::test]
async fn a_vote_that_cannot_be_saved_fails_but_a_refusal_still_shows() {
    let folder = team();
    std::fs::create_dir(folder.dir.join("feedback.jsonl")).unwrap();
    let server = folder.serve().ready().await;
    assert_eq!(
        server.post("/feedback", json!({ "question": "q", "answer": "a", "helpful": true })).await.status(),
        500
    );
    assert!(server.ask(UNCOVERED).await["notices"].to_string().contains("not recorded"));
}

#[cfg(unix)]
#[test]
fn feedback_is_not_written_through_a_link() {
    let folder = team();
    folder.write("other.txt", "");
    std::os::unix::fs::symlink("other.txt", folder.dir.join("feedback.jsonl")).unwrap();
    assert!(folder.run(&["ask", UNCOVERED]).stdout.contains("is a link"));
    assert_eq!(folder.read("other.txt"), "");
}

#[tokio::test]
async fn a_bad_request_is_told_what_is_wrong() {
    let folder = team();
    let server = folder.serve();
    let long = json!({ "question": "x".repeat(20_001) }).to_string();
    let huge = json!({ "question": "x".repeat(3 << 20) }).to_string();
    let cases = [
        ("/ask", r#"{"question":" \n"}"#, 400, "empty"),
        ("/ask", "", 400, "JSON"),
        ("/ask", "[1]", 400, "expected a map"),
        ("/ask", "{}", 400, "`question`"),
        ("/ask", r#"{"question":"a","record":"no"}"#, 400, "record"),
        ("/ask", &"[".repeat(100_000), 400, "JSON"),
        ("/ask", &long, 413, "20000"),
        ("/ask", &huge, 413, "bytes"),
        ("/feedback", r#"{"question":"a","answer":"b"}"#, 400, "`helpful`"),
        ("/status", "{}", 405, "POST"),
        ("/nothing", "{}", 404, "/nothing"),
    ];
    for (path, body, status, words) in cases {
        let request = server.http.post(format!("{}{path}", server.url)).header("content-type", "application/json");
        let response = request.body(body.to_owned()).send().await.unwrap();
        assert_eq!(response.status(), status, "{path} {body:.40}");
        let error = response.json::<Value>().await.unwrap()["error"].to_string();
        assert!(error.contains(words), "{error}");
    }
    assert!(feedback(&folder).is_empty());
}

#[tokio::test]
async fn another_site_neither_reads_nor_writes() {
    let folder = team();
    let server = folder.serve().ready().await;
    let vote = json!({ "question": UNCOVERED, "q": UNCOVERED, "answer": "a", "helpful": false });
    for (name, value) in
        [("host", "other.example"), ("origin", "https://other.example"), ("sec-fetch-site", "cross-site")]
    {
        let to = |path| format!("{}{path}", server.url);
        let reads = ["/?q=deploy", "/gaps", "/status", "/kb/manual/deploy.md"].map(|path| server.http.get(to(path)));
        let scripts = ["/ask", "/feedback"].map(|path| server.http.post(to(path)).json(&vote));
        let forms = ["/", "/vote"].map(|path| server.http.post(to(path)).form(&vote));
        for request in reads.into_iter().chain(scripts).chain(forms) {
            assert_eq!(request.header(name, value).send().await.unwrap().status(), 403, "{name}");
        }
    }
    let as_text = server.http.post(format!("{}/feedback", server.url)).body(vote.to_string());
    assert_eq!(as_text.send().await.unwrap().status(), 415);
    assert!(feedback(&folder).is_empty());
}

#[tokio::test]
async fn a_body_saved_by_windows_is_read() {
    let folder = team();
    let server = folder.serve().ready().await;
    let text = format!("\u{feff}{}\r\n", json!({ "Question": COVERED }));
    for body in [Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)), text.into_bytes()] {
        let request = server.http.post(format!("{}/ask", server.url)).header("content-type", "application/json");
        assert!(request.body(body).send().await.unwrap().text().await.unwrap().contains("skiff rollback"));
    }
}
