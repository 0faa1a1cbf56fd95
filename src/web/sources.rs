//! The Sources page: each source's last sync and a button to run it. Also the schedule.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{AppendHeaders, IntoResponse, Redirect};
use axum::routing::{get, post};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use parking_lot::Mutex;

use super::{WebError, blocking, page};
use crate::config::sources::Source;
use crate::root::Root;
use crate::service::Service;
use crate::sync::{self, Options, Outcome, Progress, Remark, Report};
use crate::{corpus, scan};

/// How many lines of one kind the page shows for a source.
const SHOWN: usize = 100;
const SCHEDULE_TICK: Duration = Duration::from_secs(10);

/// The syncs that this process started, by root and source name.
static ACTIVITY: Mutex<BTreeMap<(PathBuf, String), Activity>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Default)]
struct Activity {
    progress: Option<Progress>,
    /// A run that could not begin leaves no report on the disk.
    last: Option<Arc<Report>>,
}

pub fn routes() -> Router<Arc<Service>> {
    Router::new().route("/sources", get(show)).route("/sources/{name}/sync", post(sync_now))
}

/// Called once by `kb serve`. It counts from each source's last run, so a restart neither skips nor repeats one.
pub fn schedule(service: Arc<Service>) {
    let Some(minutes) = service.root.config.sync.every_minutes else { return };
    let root = service.root.clone();
    let interval = i64::from(minutes.get()) * 60;
    std::thread::spawn(move || {
        let mut complained = false;
        loop {
            match sync::select(&root, None) {
                Ok(sources) => {
                    let is_recent = |last: Arc<Report>| Timestamp::now().as_second() - last.at.as_second() < interval;
                    for source in
                        sources.into_iter().filter(|source| !activity(&root, source).last.is_some_and(is_recent))
                    {
                        start(&root, source);
                    }
                }
                Err(error) if !std::mem::replace(&mut complained, true) => {
                    tracing::warn!("scheduled syncs are off: {error:#}")
                }
                Err(_) => {}
            }
            std::thread::sleep(SCHEDULE_TICK);
        }
    });
}

fn with_activity<T>(root: &Root, source: &Source, change: impl FnOnce(&mut Activity) -> T) -> T {
    change(ACTIVITY.lock().entry((root.dir.clone(), source.name.clone())).or_default())
}

/// With the last report of any process.
fn activity(root: &Root, source: &Source) -> Activity {
    let Activity { progress, last } = with_activity(root, source, |activity| activity.clone());
    let stored = sync::last_report(root, source).ok().flatten().map(Arc::new);
    Activity { progress, last: last.into_iter().chain(stored).max_by_key(|report| report.at) }
}

/// Does nothing if the source is being synced already.
fn start(root: &Arc<Root>, source: &Source) {
    if with_activity(root, source, |activity| activity.progress.replace(Progress::Listing { found: 0 })).is_some() {
        return;
    }
    let (root, source) = (root.clone(), source.clone());
    std::thread::spawn(move || {
        let progress = |progress| with_activity(&root, &source, |activity| activity.progress = Some(progress));
        let report = sync::run(&root, &source, Options::default(), &progress);
        tracing::info!("synced {}: {}", source.name, report.summary());
        for message in report.errors.iter().chain(&report.notes) {
            tracing::warn!("{}: {message}", source.name);
        }
        with_activity(&root, &source, |activity| *activity = Activity { progress: None, last: Some(report.into()) });
    });
}

async fn sync_now(State(service): State<Arc<Service>>, Path(name): Path<String>) -> Result<Redirect, WebError> {
    blocking(move || {
        let is_known = service.root.config.sources.iter().any(|source| source.name == name);
        let status = if is_known { StatusCode::FORBIDDEN } else { StatusCode::NOT_FOUND };
        let sources =
            sync::select(&service.root, Some(&name)).map_err(|error| WebError::new(status, format!("{error:#}")))?;
        start(&service.root, sources[0]);
        Ok(Redirect::to("/sources"))
    })
    .await
}

async fn show(State(service): State<Arc<Service>>) -> Result<impl IntoResponse, WebError> {
    blocking(move || {
        let root = &service.root;
        let cards: Vec<_> =
            root.config.sources.iter().map(|source| Card { source, activity: activity(root, source) }).collect();
        let refresh = cards.iter().any(|card| card.activity.progress.is_some()).then_some(("refresh", "2"));
        let obstacle =
            sync::select(root, None).err().map(|error| WebError::bad_request(format!("{error:#}")).sentence());
        let every_minutes = root.config.sync.every_minutes.map(u32::from);
        Ok((AppendHeaders(refresh), page(&SourcesPage { cards, obstacle, every_minutes })?))
    })
    .await
}

#[derive(Template)]
#[template(path = "sources.html")]
struct SourcesPage<'a> {
    cards: Vec<Card<'a>>,
    /// Why nothing can be synced.
    obstacle: Option<String>,
    every_minutes: Option<u32>,
}

struct Card<'a> {
    source: &'a Source,
    activity: Activity,
}

/// The pages of a report that one thing is true of.
struct Group<'a> {
    heading: &'static str,
    /// Groups that have one are shown open.
    tone: &'static str,
    count: usize,
    lines: Vec<Line<'a>>,
}

struct Line<'a> {
    subject: &'a str,
    link: Option<String>,
    reason: &'a str,
}

impl Card<'_> {
    fn address(&self) -> String {
        scan::credentials::mask(&self.source.url).into_owned()
    }

    /// A badge's tone and words.
    fn standing(&self) -> (&'static str, &'static str) {
        match self.activity.last.as_ref().map(|report| report.outcome) {
            _ if self.activity.progress.is_some() => ("info", "Syncing"),
            None => ("", "Never synced"),
            Some(Outcome::Done) => ("ok", "Synced"),
            Some(Outcome::Attention) => ("warn", "Needs attention"),
            Some(Outcome::Failed) => ("bad", "Failed"),
        }
    }

    fn last_run(&self) -> String {
        let at = self.activity.last.iter().map(|report| report.at.to_zoned_datetime(TimeZone::system()));
        at.map(|at| at.strftime("%F %H:%M %Z").to_string()).collect()
    }

    fn groups(&self) -> Vec<Group<'_>> {
        let Some(report) = &self.activity.last else { return Vec::new() };
        let groups = [
            Group::of_remarks("Failed", "bad", &report.failed),
            Group::of_remarks("Flagged: possible prompt injection or hidden characters", "warn", &report.flagged),
            Group::of_paths("Waiting for their removal to be confirmed", "warn", &report.held, true),
            Group::of_remarks("Kept as they are", "info", &report.kept),
            Group::of_remarks("Credentials masked", "", &report.masked),
            Group::of_remarks("Skipped", "", &report.skipped),
            Group::of_paths("Created", "", &report.created, true),
            Group::of_paths("Updated", "", &report.updated, true),
            Group::of_paths("Removed", "", &report.removed, false),
        ];
        groups.into_iter().filter(|group| group.count > 0).collect()
    }
}

impl<'a> Group<'a> {
    fn of_remarks(heading: &'static str, tone: &'static str, remarks: &'a [Remark]) -> Self {
        let line = |remark: &'a Remark| {
            let link = remark.path.as_ref().map(|path| corpus::url(path, ""));
            Line { subject: remark.subject(), link, reason: &remark.reason }
        };
        Self { heading, tone, count: remarks.len(), lines: remarks.iter().take(SHOWN).map(line).collect() }
    }

    fn of_paths(heading: &'static str, tone: &'static str, paths: &'a [String], exist: bool) -> Self {
        let line = |path: &'a String| Line { subject: path, link: exist.then(|| corpus::url(path, "")), reason: "" };
        Self { heading, tone, count: paths.len(), lines: paths.iter().take(SHOWN).map(line).collect() }
    }
}
