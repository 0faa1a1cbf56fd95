//! The two local models: what they compute, and how they are fetched.

mod download;
mod inference;
