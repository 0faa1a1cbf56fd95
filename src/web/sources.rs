//! The page of synced sources.

use std::sync::Arc;

use axum::Router;

use crate::service::Service;

pub fn routes() -> Router<Arc<Service>> {
    Router::new()
}

/// Called once by `kb serve`, inside its runtime.
pub fn schedule(_service: Arc<Service>) {}
