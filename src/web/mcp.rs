//! The MCP endpoint.

use std::sync::Arc;

use axum::Router;

use crate::service::Service;

pub fn routes(_service: Arc<Service>) -> Router<Arc<Service>> {
    Router::new()
}
