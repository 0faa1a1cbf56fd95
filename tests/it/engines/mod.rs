//! The model engines and the MCP server, against scripted models.

pub mod mock;
