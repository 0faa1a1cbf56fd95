//! The Claude Code harness: `kb init` sets it up, hooks enforce it, and `kb audit` proves it.

/// The built-in CLAUDE.md.
pub const RULES: &str = include_str!("templates/rules.md");

/// The built-in SKILL.md of kb-answer.
pub const ANSWER_SKILL: &str = include_str!("templates/skill-answer.md");
