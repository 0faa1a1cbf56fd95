//! The page where people ask and vote. It works as plain forms; with JavaScript the same POSTs stream fragments.

use std::convert::Infallible;
use std::sync::Arc;

use askama::Template;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use futures_util::{StreamExt, future, stream};
use serde::{Deserialize, Serialize};

use super::access::Access;
use super::extract::{Fields, accepts};
use super::turn::{self, Turn};
use super::{WebError, alerts, blocking, markdown, page};
use crate::alerts::Alerts;
use crate::config::EngineKind;
use crate::engine::Progress;
use crate::index::Status;
use crate::service::{self, Asked, Question, Service, Vote};

const LINES_OF_JSON: &str = "application/x-ndjson";
/// Shown while only the samples are served; they answer the first three, and not the last.
pub const SAMPLE_QUESTIONS: [&str; 4] = [
    "How do I roll back a deploy?",
    "[FIRING:1] QuillQueueBacklog queue=orders",
    "What does PAY-4021 mean?",
    "How do I reset my VPN password?",
];

pub fn routes() -> Router<Arc<Service>> {
    Router::new().route("/", get(show).post(ask)).route("/vote", post(vote))
}

#[derive(Template)]
#[template(path = "ask.html")]
struct AskPage {
    question: String,
    turn: Option<String>,
    problem: Option<String>,
    status: Status,
    engine: EngineKind,
    home: Home,
}

impl AskPage {
    fn new(service: &Service, question: &str) -> Self {
        let (status, engine) = (service.library.status(), service.engine.kind());
        Self { question: question.into(), turn: None, problem: None, status, engine, home: Home::default() }
    }
}

/// What the page shows only while it has no question.
#[derive(Default)]
struct Home {
    /// Cleaned HTML.
    firing: Option<String>,
    has_sign_in: bool,
}

#[derive(Deserialize)]
struct Link {
    #[serde(default)]
    q: String,
    id: Option<String>,
}

#[derive(Deserialize)]
struct Form {
    q: String,
    follows: Option<String>,
}

/// Any site can link here, so this runs only the local engine and records nothing.
async fn show(
    State(service): State<Arc<Service>>,
    Extension(access): Extension<Arc<Access>>,
    Extension(alerts): Extension<Option<Arc<Alerts>>>,
    Fields(link): Fields<Link>,
) -> Result<Response, WebError> {
    if link.q.trim().is_empty() {
        return blocking(move || {
            let firing = alerts.map(|alerts| alerts::on_home_page(&service, &alerts)).transpose()?;
            let home = Home { firing, has_sign_in: access.has_tokens() };
            Ok(page(&AskPage { home, ..AskPage::new(&service, "") })?.into_response())
        })
        .await;
    }
    let given = link
        .id
        .and_then(|id| service.recall(&id))
        .filter(|asked| asked.question == link.q && still_holds(&service, asked));
    let asked = match given {
        Some(asked) => Ok(asked),
        None => service.ask(Question { record: false, local: true, ..Question::new(&link.q) }).await,
    };
    match asked {
        Ok(asked) => {
            let turn = Some(Turn::render(&service, &asked)?);
            Ok(page(&AskPage { turn, ..AskPage::new(&service, &asked.question) })?.into_response())
        }
        Err(error) => failed(&service, &link.q, error.into()),
    }
}

/// Once the documents have changed, or the models have come, an earlier answer may be wrong.
fn still_holds(Service { library, .. }: &Service, asked: &Asked) -> bool {
    asked.fingerprint == library.snapshot().fingerprint() && !(asked.answer.keywords_only && library.models().is_some())
}

async fn ask(
    State(service): State<Arc<Service>>,
    headers: HeaderMap,
    Fields(form): Fields<Form>,
) -> Result<Response, WebError> {
    let question = Question { follows: form.follows, ..Question::new(&form.q) };
    if accepts(&headers, LINES_OF_JSON) {
        return Ok(streamed(service, question));
    }
    match service.ask(question).await {
        Ok(asked) => Ok(Redirect::to(&turn::address(&asked.question, Some(&asked.answer.id))).into_response()),
        Err(error) => failed(&service, &form.q, error.into()),
    }
}

/// Leaves the question in its box, to be sent again.
fn failed(service: &Service, question: &str, error: WebError) -> Result<Response, WebError> {
    let question = crate::scan::credentials::mask(question);
    let shown = AskPage { problem: Some(error.sentence()), ..AskPage::new(service, &question) };
    Ok((error.status, page(&shown)?).into_response())
}

/// One line of the stream.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Update {
    Passages { html: String },
    Step { text: String },
    Checked { html: String },
    Answer { html: String, question: String, address: String },
    Error { text: String, status: u16 },
}

/// The run lives inside the response's body, so a closed tab drops it.
fn streamed(service: Arc<Service>, question: Question) -> Response {
    let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    let question = Question { report: Arc::new(move |progress| drop(sender.send(progress))), ..question };
    let reader = service.clone();
    let progress = stream::poll_fn(move |context| receiver.poll_recv(context)).map(move |step| update(&reader, step));
    let outcome = stream::once(async move {
        let asked = service.ask(question).await?;
        let address = turn::address(&asked.question, Some(&asked.answer.id));
        Ok(Update::Answer { html: Turn::render(&service, &asked)?, question: asked.question.clone(), address })
    });
    let updates = stream::select(progress, outcome)
        .map(|update| {
            update.unwrap_or_else(|error| Update::Error { text: error.sentence(), status: error.status.as_u16() })
        })
        .scan(false, |ended, update| {
            let is_last = matches!(update, Update::Answer { .. } | Update::Error { .. });
            future::ready((!std::mem::replace(ended, is_last)).then_some(update))
        });
    let lines = updates.map(|update| Ok::<_, Infallible>(format!("{}\n", serde_json::json!(update))));
    ([(header::CONTENT_TYPE, LINES_OF_JSON)], Body::from_stream(lines)).into_response()
}

fn update(service: &Service, progress: Progress) -> Result<Update, WebError> {
    Ok(match progress {
        Progress::Passages(local) => Update::Passages { html: turn::meanwhile(service, &local)? },
        Progress::Step(text) => Update::Step { text },
        Progress::Checked(text) => Update::Checked { html: markdown::answer(&service.library, &text, &[]) },
    })
}

#[derive(Template)]
#[template(path = "voted.html")]
struct VotedPage {
    back: String,
    is_gap: bool,
}

/// A vote from a browser without JavaScript.
async fn vote(State(service): State<Arc<Service>>, Fields(vote): Fields<Vote>) -> Result<Html<String>, WebError> {
    let back = turn::address(&service::clean_question(&vote.question)?, vote.id.as_deref());
    let is_gap = !vote.helpful;
    service.vote(vote).await?;
    page(&VotedPage { back, is_gap })
}
