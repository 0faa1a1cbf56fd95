//! `kb gaps`: what to write next.

use std::process::ExitCode;

use anyhow::Result;

use super::serve::indexing;
use super::{Global, print, print_json};
use crate::config::EngineKind;
use crate::gaps::{Action, Gap};
use crate::service::Service;

/// List the questions that the runbooks refused or answered badly, most asked first
#[derive(clap::Args)]
pub struct Args {
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, global: &Global) -> Result<ExitCode> {
    let service = Service::open(global.root()?, Some(EngineKind::Local))?;
    indexing::settle(&service.library)?;
    let report = service.gaps()?;
    report.notices.iter().for_each(|notice| eprintln!("{notice}"));
    if args.json {
        print_json(&report.gaps)?;
    } else if report.gaps.is_empty() {
        print("No gaps. Every NOT_IN_KB and every “not helpful” lands here.")?;
    } else {
        report.gaps.iter().try_for_each(show)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn show(gap: &Gap) -> Result<()> {
    let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let verb = if gap.action == Action::Fix { "fix" } else { "create" };
    let section = if gap.heading.is_empty() { String::new() } else { format!(" > {}", gap.heading) };
    let owner = gap.owner.as_ref().map(|owner| format!(" (owner: {owner})")).unwrap_or_default();
    print(format_args!("{:>4}×  {}\n       {verb} {}{section}{owner}", gap.count, gap.title, gap.path))?;
    for question in gap.questions.iter().filter(|question| **question != gap.title) {
        print(format_args!("       asked: {:.200}", one_line(question)))?;
    }
    for note in &gap.notes {
        print(format_args!("       note: {}", one_line(note)))?;
    }
    print("")
}
