//! Answers questions from a team's runbooks, cited, or refuses. ARCHITECTURE.md has the map.

pub mod alerts;
pub mod answer;
pub mod check;
pub mod cli;
pub mod config;
pub mod convert;
pub mod corpus;
pub mod drafts;
pub mod engine;
pub mod eval;
pub mod feedback;
pub mod files;
pub mod gaps;
mod git;
pub mod harness;
pub mod index;
pub mod lessons;
pub mod mcp;
pub mod memory;
pub mod metrics;
pub mod model;
pub mod retrieve;
mod retry;
pub mod root;
pub mod scan;
pub mod service;
pub mod slack;
mod state;
pub mod sync;
mod text;
pub mod tools;
pub mod trust;
pub mod verify;
pub mod web;

/// For property tests: the same cases on every run, and no file left behind. `PROPTEST_CASES` sets how many.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
