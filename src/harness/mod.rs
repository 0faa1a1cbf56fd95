//! The Claude Code harness: `kb init` sets it up, hooks enforce it, and `kb audit` proves it.

pub mod audit;
pub mod call;
mod effects;
mod guard;
pub mod hooks;
pub mod init;
pub mod ledger;
mod markdown;
mod paths;
pub mod pre_commit;
mod session;
mod shell;
mod wiring;

/// The built-in CLAUDE.md.
pub const RULES: &str = include_str!("templates/rules.md");

/// The built-in SKILL.md of kb-answer.
pub const ANSWER_SKILL: &str = include_str!("templates/skill-answer.md");

/// Protected whatever config.toml says.
const MANUAL: &str = "kb/manual";
const MANUAL_ADVICE: &str = "Only a person changes these runbooks. Show the user the change that you propose, or write it \
    as a draft outside kb/ for them to move in.";

const SYNCED: &str = "kb/synced";
