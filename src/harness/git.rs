//! The few questions that the harness asks git.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub fn run(dir: &Path, args: &[&str]) -> Result<Vec<u8>> {
    // A repository's own settings can name a program as its file monitor.
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "-c", "core.fsmonitor=false"]).args(args).current_dir(dir).stdin(Stdio::null());
    let output = git.output().context("cannot run git; install it")?;
    ensure!(output.status.success(), "git {} failed: {}", args[0], String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}

/// The entries that a command prints under `-z`.
pub fn list(dir: &Path, args: &[&str]) -> Result<Vec<String>> {
    Ok(String::from_utf8_lossy(&run(dir, args)?).split_terminator('\0').map(String::from).collect())
}
