//! What is particular to Confluence.

use axum::response::{Html, IntoResponse, Redirect};
use serde_json::json;

use super::mock::{Mock, Page, Service, error, reply};
use super::{Team, assert_holds, counts, trust};

#[test]
fn a_page_tree_is_followed_to_any_depth_and_no_further() {
    let cases = [
        (Service::Cloud, "/spaces/ENG/overview", "/spaces/ENG/pages/2/Page+2"),
        (Service::DataCenter, "/display/ENG", "/pages/viewpage.action?pageId=2"),
        (Service::DataCenter, "/display/ENG", "/display/ENG/Page+2"),
    ];
    for (service, space, tree) in cases {
        let team = Team::new(service, (1..=14).map(|id| Page::new(id, &format!("Page {id}"), "Text").under(id - 1)));
        team.mock.edit(7, |page| page.kind = if service == Service::Cloud { "folder" } else { "archived" });
        team.mock.edit(9, |page| page.kind = "archived");
        trust(&team.folder, &team.mock.settings().replace(space, tree));
        assert_eq!(counts(&team.sync(&[], 0))[0], 11);
        assert!(["page-1.md", "page-7.md", "page-9.md"].iter().all(|name| !team.files().contains_key(*name)));
    }
}

#[test]
fn the_token_follows_no_link_or_redirect_to_another_host() {
    let elsewhere = Mock::start(Service::DataCenter, []);
    let team = Team::with_pages(Service::DataCenter, 3);
    let next = format!("{}/confluence/rest/api/content", elsewhere.url);
    let list = json!({ "results": [], "_links": { "next": next } });
    team.mock.interfere(move |_| reply(list.clone()));
    assert_holds(&team.sync(&[], 2)["errors"], &["another host"]);
    team.mock.interfere(move |_| Some(Redirect::temporary(&next).into_response()));
    assert_holds(&team.sync(&[], 2)["errors"], &["redirect"]);
    assert_eq!(elsewhere.wiki().requests.len(), 0);
}

#[test]
fn a_login_page_is_not_an_empty_wiki() {
    let team = Team::with_pages(Service::DataCenter, 3);
    team.mock.interfere(|_| Some(Html("<form>Log in</form>").into_response()));
    assert_holds(&team.sync(&[], 2)["errors"], &["login page"]);
}

#[test]
fn pages_are_not_copied_when_their_restrictions_are_withheld() {
    let team = Team::with_pages(Service::Cloud, 3);
    team.mock.interfere(|request| request.address.contains("/restriction/").then(|| error(403, request)));
    assert_eq!(counts(&team.sync(&[], 2)), [0, 0, 0, 0, 3]);
}

#[test]
fn five_thousand_pages_sync_in_less_memory_than_their_text_and_only_once() {
    const PAGES: usize = 5000;
    // A comment weighs the bodies down, and costs little to convert.
    let body = format!("<p>Text</p><!-- {} -->", "x".repeat(30_000));
    let team = Team::new(Service::DataCenter, (1..=PAGES).map(|id| Page::new(id, &format!("Page {id}"), &body)));
    team.mock.wiki().list_size = 100;
    let mut child = team.command(&["sync"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    #[cfg(target_os = "linux")]
    {
        let peak_kb = || {
            std::thread::sleep(std::time::Duration::from_millis(20));
            let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
            status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<usize>().ok()
        };
        let peak = std::iter::from_fn(peak_kb).last().unwrap() * 1024;
        assert!(peak < PAGES * body.len() / 2, "{peak} bytes");
    }
    assert!(child.wait().unwrap().success());
    team.mock.edit(4321, |page| page.body = "Changed".into());
    assert_eq!((counts(&team.sync(&[], 0)), team.mock.downloads()), ([0, 1, PAGES - 1, 0, 0], 1));
}
