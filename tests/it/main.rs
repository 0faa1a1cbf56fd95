//! One test binary, with a module for each feature.

mod answers;
pub mod engines;
mod front;
mod harness;
mod models;
pub mod support;
mod sync;
