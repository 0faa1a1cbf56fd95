//! The page of what to write next.

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Html;
use axum::routing::get;
use serde::Deserialize;

use super::extract::Fields;
use super::{WebError, blocking, page};
use crate::gaps::{Action, Gap, Report};
use crate::service::Service;

const GAPS_PER_PAGE: usize = 100;
/// Of a gap's questions, and of its notes; `kb gaps --json` has them all.
const LINES_PER_GAP: usize = 50;

pub fn routes() -> Router<Arc<Service>> {
    Router::new().route("/gaps", get(show))
}

#[derive(Deserialize)]
struct Options {
    page: Option<usize>,
}

#[derive(Template)]
#[template(path = "gaps.html")]
struct GapsPage<'a> {
    report: &'a Report,
    gaps: &'a [Gap],
    page: usize,
    pages: usize,
}

async fn show(State(service): State<Arc<Service>>, Fields(options): Fields<Options>) -> Result<Html<String>, WebError> {
    blocking(move || {
        let report = service.gaps()?;
        let pages = report.gaps.len().div_ceil(GAPS_PER_PAGE).max(1);
        let number = options.page.unwrap_or(1).clamp(1, pages);
        let gaps = report.gaps.chunks(GAPS_PER_PAGE).nth(number - 1).unwrap_or_default();
        page(&GapsPage { report: &report, gaps, page: number, pages })
    })
    .await
}
