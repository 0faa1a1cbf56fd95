//! `kb lessons`.

use std::process::ExitCode;

use anyhow::{Result, bail};

use super::Global;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Global) -> Result<ExitCode> {
    bail!("not built yet")
}
