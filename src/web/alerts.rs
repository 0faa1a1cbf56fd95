//! The webhook, and the list of what is firing.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::extract::{Fields, accepts, buffered};
use super::turn::{self, Turn};
use super::{WebError, blocking, page};
use crate::alerts::{Alert, Alerts, Group, webhook};
use crate::service::Service;

const MAX_WEBHOOK_BYTES: usize = 32 << 20;
const ON_HOME_PAGE: usize = 25;
const ON_A_PAGE: usize = 50;
const INSTANCES_SHOWN: usize = 5;

type Configured = Extension<Option<Arc<Alerts>>>;

pub fn routes() -> Router<Arc<Service>> {
    Router::new().route("/alerts", get(show).post(receive).put(receive))
}

fn required(Extension(alerts): Configured) -> Result<Arc<Alerts>, WebError> {
    let advice = "alerts are off; add a line `[alerts]` to config.toml, run `kb trust`, and start the service again";
    alerts.ok_or_else(|| WebError::not_found(advice))
}

async fn receive(alerts: Configured, request: Request) -> Result<Json<Value>, WebError> {
    let alerts = required(alerts)?;
    let body = buffered(request, MAX_WEBHOOK_BYTES).await?.into_body();
    let body = axum::body::to_bytes(body, MAX_WEBHOOK_BYTES).await.map_err(anyhow::Error::from)?;
    blocking(move || {
        let notices = webhook::parse(&body).map_err(|error| {
            WebError::bad_request(format!("{error:#}; send the standard webhook of Alertmanager or Grafana"))
        })?;
        let received = notices.len();
        // Alertmanager tries again after a 503, and not after a 429.
        alerts.receive(notices).map_err(|full| WebError::new(StatusCode::SERVICE_UNAVAILABLE, full.to_string()))?;
        Ok(Json(json!({ "received": received })))
    })
    .await
}

#[derive(Deserialize)]
struct Paging {
    page: Option<usize>,
}

#[derive(Template)]
#[template(path = "alerts.html")]
struct AlertsPage {
    /// Cleaned HTML.
    firing: String,
    page: usize,
    pages: usize,
}

async fn show(
    State(service): State<Arc<Service>>,
    alerts: Configured,
    headers: HeaderMap,
    Fields(paging): Fields<Paging>,
) -> Result<Response, WebError> {
    let alerts = required(alerts)?;
    blocking(move || {
        let groups = alerts.groups();
        if !accepts(&headers, "text/html") {
            return Ok(Json(Vec::from_iter(groups.iter().map(as_json))).into_response());
        }
        let pages = groups.len().div_ceil(ON_A_PAGE).max(1);
        let number = paging.page.unwrap_or(1).clamp(1, pages);
        let shown = groups.chunks(ON_A_PAGE).nth(number - 1).unwrap_or_default();
        Ok(page(&AlertsPage { firing: list(&service, &groups, shown, false)?, page: number, pages })?.into_response())
    })
    .await
}

fn as_json(Group { alerts, asked }: &Group) -> Value {
    let instance = |alert: &Arc<Alert>| json!({ "labels": alert.labels, "since": alert.since });
    json!({
        "name": alerts[0].name,
        "summary": alerts[0].texts.first(),
        "runbookUrl": alerts[0].runbook_url,
        "instances": Vec::from_iter(alerts.iter().map(instance)),
        "answer": asked.as_ref().map(|asked| &asked.answer),
    })
}

pub fn on_home_page(service: &Service, alerts: &Alerts) -> Result<String, WebError> {
    let groups = alerts.groups();
    list(service, &groups, &groups[..groups.len().min(ON_HOME_PAGE)], groups.len() > ON_HOME_PAGE)
}

#[derive(Template)]
#[template(path = "firing.html")]
struct List<'a> {
    rows: Vec<Row<'a>>,
    total: usize,
    links_to_all: bool,
}

struct Row<'a> {
    group: &'a Group,
    first: &'a Alert,
    /// Cleaned HTML.
    turn: Option<String>,
}

fn list(service: &Service, all: &[Group], shown: &[Group], links_to_all: bool) -> Result<String, WebError> {
    let mut rows = Vec::new();
    for group in shown {
        let turn = group.asked.as_ref().map(|asked| Turn::render(service, asked)).transpose()?;
        rows.push(Row { group, first: &group.alerts[0], turn });
    }
    Ok(page(&List { rows, total: all.iter().map(|group| group.alerts.len()).sum(), links_to_all })?.0)
}

impl Row<'_> {
    fn tone(&self) -> &'static str {
        ["bad", "warn", "info"][usize::from(self.first.urgency())]
    }

    /// A badge's tone and words.
    fn standing(&self) -> (&'static str, &'static str) {
        match self.group.asked.as_ref().map(|asked| &asked.answer) {
            None => ("", "Looking"),
            Some(answer) if answer.stub.is_some() => ("warn", "Only a stub"),
            Some(answer) if answer.not_in_kb => ("warn", "No runbook"),
            Some(_) => ("ok", "Procedure ready"),
        }
    }

    fn duration(&self) -> Option<String> {
        let since = self.group.alerts.iter().filter_map(|alert| alert.since).min()?;
        Some(match (Timestamp::now().as_second() - since.as_second()).max(0) / 60 {
            minutes @ ..120 => format!("{minutes} min"),
            minutes @ ..2880 => format!("{} h", minutes / 60),
            minutes => format!("{} days", minutes / 1440),
        })
    }

    fn instances(&self) -> Vec<String> {
        let describe = |alert: &Arc<Alert>| {
            let labels = alert.labels.iter().filter(|(name, _)| *name != "severity");
            Vec::from_iter(labels.map(|(name, value)| format!("{name}={value}"))).join("  ")
        };
        self.group.alerts.iter().take(INSTANCES_SHOWN).map(describe).filter(|line| !line.is_empty()).collect()
    }

    fn others(&self) -> usize {
        self.group.alerts.len().saturating_sub(INSTANCES_SHOWN)
    }

    fn link(&self) -> Option<url::Url> {
        url::Url::parse(self.first.runbook_url.as_ref()?).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
    }

    fn search(&self) -> String {
        turn::address(&self.first.question(), None)
    }
}
