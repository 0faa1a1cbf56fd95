//! Answers questions from a team's runbooks, cited, or refuses. ARCHITECTURE.md has the map.

pub mod answer;
pub mod cli;
pub mod config;
pub mod convert;
pub mod corpus;
pub mod engine;
pub mod eval;
pub mod feedback;
pub mod files;
pub mod gaps;
pub mod harness;
pub mod index;
pub mod mcp;
pub mod model;
pub mod retrieve;
pub mod root;
pub mod scan;
pub mod service;
pub mod sync;
pub mod tools;
pub mod trust;
pub mod verify;
pub mod web;
