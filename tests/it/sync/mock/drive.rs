//! A shared drive, and Google's token endpoint. Its root folder, 0, holds page 1 and the pages under that.

use std::process::Command;
use std::sync::LazyLock;

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{Page, Request, SECRET, Wiki, error, reply};
use crate::support::Ran;

/// A service account's key, made for this run.
pub fn key(url: &str) -> String {
    static PEM: LazyLock<String> = LazyLock::new(|| {
        let script = "crypto.generateKeyPairSync('rsa', {modulusLength: 2048}).privateKey.export({type: 'pkcs8', format: 'pem'})";
        Ran::of(Command::new("node").args(["-p", script])).stdout
    });
    json!({ "client_email": "kb@example.com", "private_key": *PEM, "token_uri": format!("{url}/token") }).to_string()
}

pub fn issue_token(wiki: &mut Wiki, form: &[u8]) -> Response {
    assert!(String::from_utf8_lossy(form).contains("jwt-bearer&assertion="));
    wiki.tokens_issued += 1;
    Json(json!({ "access_token": format!("{SECRET}.{}", wiki.tokens_issued), "expires_in": 3600 })).into_response()
}

fn file(page: &Page) -> Value {
    let mime = match page.kind {
        "" => "application/vnd.google-apps.document".into(),
        "folder" | "shortcut" | "spreadsheet" => format!("application/vnd.google-apps.{}", page.kind),
        mime => mime.to_owned(),
    };
    let mut file = json!({
        "id": page.id.to_string(), "name": page.title, "mimeType": mime, "modifiedTime": page.edited(), "driveId": "D",
        "webViewLink": format!("https://docs.google.com/document/d/{}/edit", page.id), "inheritedPermissionsDisabled": page.restricted,
    });
    if page.kind == "shortcut" {
        file["shortcutDetails"] = json!({ "targetId": page.body });
    }
    file
}

pub fn respond(wiki: &Wiki, request: &Request) -> Option<Response> {
    let token = request
        .header("authorization")
        .strip_prefix(&format!("Bearer {SECRET}."))
        .and_then(|number| number.parse().ok());
    if token < Some(wiki.oldest_valid_token) {
        return Some(error(401, request));
    }
    let find = |id: &str| wiki.visible(id.parse().ok()?);
    let sees_shared_drives = request.get("supportsAllDrives") == "true";
    match request.path.strip_prefix("/drive/v3/")?.split('/').collect::<Vec<_>>()[..] {
        ["files", id, "export"] => Some(find(id)?.body.clone().into_response()),
        _ if !sees_shared_drives => None,
        ["files", "0"] => reply(file(&Page::new(0, "Runbooks", "").of_kind("folder"))),
        ["files", id] if request.is_download => Some(find(id)?.body.clone().into_response()),
        ["files", id] => reply(file(find(id)?)),
        ["files"] if request.get("includeItemsFromAllDrives") == "true" && request.get("driveId") == "D" => {
            let folder = request.get("q").strip_suffix("' in parents and trashed=false")?[1..].parse().ok()?;
            let inside = wiki.pages.values().filter(|page| page.parent == folder || (folder, page.parent) == (0, 1));
            let (part, next) = wiki.part(inside, request.get("pageToken"));
            let next = next.filter(|_| request.get("fields").contains("nextPageToken"));
            reply(json!({ "files": part.into_iter().map(file).collect::<Vec<_>>(), "nextPageToken": next }))
        }
        _ => None,
    }
}
