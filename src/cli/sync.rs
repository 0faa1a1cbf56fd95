//! `kb sync`.

use std::process::ExitCode;

use anyhow::{Result, bail};

use super::Global;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, global: &Global) -> Result<ExitCode> {
    super::print_json(&global.root()?.dir)?;
    super::print("")?;
    bail!("not built yet")
}
