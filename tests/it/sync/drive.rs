//! What is particular to Google Drive.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::mock::{Page, Service, reply};
use super::{Team, assert_holds, counts};

fn forbidden(reason: &str) -> Response {
    let body = json!({ "error": { "code": 403, "message": reason, "errors": [{ "reason": reason }] } });
    (StatusCode::FORBIDDEN, Json(body)).into_response()
}

#[test]
fn docs_uploads_and_shortcuts_are_read() {
    let doc = "Set DB\\_HOST ![][image1] [see](https://docs.google.com/document/d/3/edit?tab=t.0)\n\n[image1]: <data:image/png;base64,AAAA>";
    let pages = [
        Page::new(1, "Guide v1.md", doc),
        Page::new(2, "Folder", "").of_kind("folder"),
        Page::new(3, "Notes.MD", "# Real title\r\n").of_kind("text/markdown").under(2),
        Page::new(4, "Back to the top", "0").of_kind("shortcut").under(2),
        Page::new(5, "Shortcut", "6").of_kind("shortcut"),
        Page::new(6, "Outside", "Text").under(99),
        Page::new(7, "Budget", "").of_kind("spreadsheet"),
        Page::new(8, "Broken.pdf", "%PDF").of_kind("application/pdf"),
    ];
    let team = Team::new(Service::Drive, pages);
    let report = team.sync(&[], 1);
    assert_eq!(team.names(), ["guide-v1-md.md", "notes.md", "outside.md"]);
    assert!(team.files()["guide-v1-md.md"].ends_with("Set DB_HOST  [see](notes.md)\n"));
    assert_holds(&team.files()["notes.md"], &["title: \"Real title\""]);
    assert_eq!(report["unconverted"], 1);
    assert_holds(&report["skipped"], &["Budget", "Back to the top"]);
    assert_holds(&team.sync(&[], 1)["failed"], &["Broken", "PDF"]);
    assert_eq!(team.mock.downloads(), 0);
}

#[test]
fn a_key_file_works_and_a_rejected_token_is_renewed_once() {
    let team = Team::with_pages(Service::Drive, 3);
    team.folder.write("key.json", team.mock.token());
    team.mock.wiki().oldest_valid_token = 2;
    assert_eq!(counts(&super::report(team.command(&["sync", "--json"]).env("WIKI_TOKEN", "key.json"), 0))[0], 3);
    assert_eq!(team.mock.wiki().tokens_issued, 2);
}

#[test]
fn a_403_is_told_by_its_reason() {
    let team = Team::with_pages(Service::Drive, 3);
    let mut throttled = false;
    team.mock.interfere(move |request| match &request.address {
        _ if !std::mem::replace(&mut throttled, true) => Some(forbidden("userRateLimitExceeded")),
        address if address.contains("/2/export") => Some(forbidden("cannotExportFile")),
        address if address.contains("/3/export") && address.contains("markdown") => {
            Some(forbidden("exportSizeLimitExceeded"))
        }
        _ => None,
    });
    team.sync(&[], 1);
    assert_eq!(team.names(), ["page-1.md", "page-3.md"]);
}

#[test]
fn an_incomplete_search_removes_nothing() {
    let team = Team::with_pages(Service::Drive, 2);
    team.sync(&[], 0);
    team.mock.interfere(|request| {
        reply(json!({ "files": [], "incompleteSearch": true })).filter(|_| request.address.contains("files?"))
    });
    assert_holds(&team.sync(&["--confirm-removals"], 2)["errors"], &["incomplete"]);
    assert_eq!(team.names().len(), 2);
}
