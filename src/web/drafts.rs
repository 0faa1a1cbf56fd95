//! Not built yet.

use std::sync::Arc;

use axum::Router;

use crate::service::Service;

pub fn routes() -> Router<Arc<Service>> {
    Router::new()
}
