//! The MCP endpoint.

use std::sync::Arc;

use axum::Router;

use crate::service::Service;

pub fn routes(service: Arc<Service>) -> Router<Arc<Service>> {
    Router::new().route_service("/mcp", crate::mcp::server(service, None).over_http())
}
