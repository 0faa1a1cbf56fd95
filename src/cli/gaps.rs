//! `kb gaps`: what to write next.

use std::process::ExitCode;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::serve::indexing;
use super::{Global, print, print_json};
use crate::answer::shortened;
use crate::feedback::Log;
use crate::gaps::{self, Decision, Gap, Options, Report, State, export};
use crate::index::Library;
use crate::root::Root;

/// Of a gap's questions, and of its notes; the exports have them all.
const LINES_PER_GAP: usize = 20;

/// List the questions that the runbooks refused or answered badly, most asked first
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    change: Option<Change>,
    /// Count only what was asked from a date (2027-01-31) or a while ago (12h, 7d, 4w)
    #[arg(long, value_name = "WHEN", value_parser = gaps::since)]
    since: Option<Timestamp>,
    /// Also list closed and dismissed gaps
    #[arg(long)]
    all: bool,
    /// Print the list as JSON
    #[arg(long, group = "format")]
    json: bool,
    /// Print the list as Markdown
    #[arg(long, group = "format")]
    markdown: bool,
    /// Print the list as CSV
    #[arg(long, group = "format")]
    csv: bool,
}

#[derive(clap::Subcommand)]
enum Change {
    /// Close a gap that is now answered; another miss opens it again
    Confirm { id: String },
    /// Hide a gap that needs no runbook
    Dismiss { id: String },
    /// Open a gap again, or reject the answer that seemed to close it
    Reopen { id: String },
    /// Make several gaps one
    Merge {
        #[arg(num_args = 2.., required = true)]
        ids: Vec<String>,
    },
    /// Take back the merges that made a gap
    Split { id: String },
}

pub fn run(args: Args, global: &Global) -> Result<ExitCode> {
    let root = global.root()?;
    let library = Library::open(root.clone())?;
    let history = Log::new(root.clone()).read()?;
    indexing::settle(&library)?;
    let report = gaps::report(&library, &history, &Options { since: args.since, patience: None })?;
    if let Some(change) = &args.change {
        print(apply(change, &root, &report)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    report.notices.iter().for_each(|notice| eprintln!("{notice}"));
    let gaps = report.in_states(if args.all { &State::ALL } else { &State::LIVE });
    match () {
        _ if args.json => print_json(&gaps)?,
        _ if args.markdown => print(export::markdown(&gaps)?.trim_end())?,
        _ if args.csv => print(export::csv(&gaps)?.trim_end())?,
        _ if gaps.is_empty() => print("No gaps. Every NOT_IN_KB and every “not helpful” lands here.")?,
        _ => print(gaps.into_iter().map(lines).collect::<Vec<_>>().join("\n\n"))?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns what to tell the user.
fn apply(change: &Change, root: &Root, report: &Report) -> Result<String> {
    let find =
        |id: &String| report.find(id).with_context(|| format!("no gap has the id {id:?}; `kb gaps --all` lists them"));
    let (id, decision, done) = match change {
        Change::Confirm { id } => (id, Decision::Confirm, "Closed"),
        Change::Dismiss { id } => (id, Decision::Dismiss, "Dismissed"),
        Change::Reopen { id } => (id, Decision::Reopen, "Reopened"),
        Change::Split { id } => (id, Decision::Split, "Split"),
        Change::Merge { ids } => {
            gaps::merge(root, &ids.iter().map(find).collect::<Result<Vec<_>>>()?)?;
            return Ok(format!("Merged. `kb gaps split {}` takes it back.", ids[0]));
        }
    };
    let gap = find(id)?;
    gaps::decide(root, gap, decision)?;
    Ok(format!("{done}: {}", gap.title))
}

fn lines(gap: &Gap) -> String {
    let state =
        if gap.state == State::Open { String::new() } else { format!(" ({})", gap.state.name().replace('-', " ")) };
    let owner = gap.owner.as_ref().map(|owner| format!(" (owner: {owner})")).unwrap_or_default();
    let mut lines = vec![
        format!("{:>4}×  {} [{}]{state}", gap.count, gap.title, gap.id),
        format!("{} {}{owner}", gap.action.name(), export::place(gap)),
    ];
    lines.extend(gap.nearest.iter().map(|near| format!("may be covered by {}", near.path)));
    lines.extend(
        gap.answered_by.iter().map(|now| format!("now answered by {}: {}", now.source.path, now.source.snippet)),
    );
    let asked =
        gap.questions.iter().zip(&gap.question_ids).filter(|(question, id)| **question != gap.title || **id != gap.id);
    lines.extend(asked.take(LINES_PER_GAP).map(|(question, id)| format!("asked: {} [{id}]", shortened(question, 200))));
    lines.extend(gap.notes.iter().take(LINES_PER_GAP).map(|note| format!("note: {}", shortened(note, 2000))));
    if gap.questions.len().max(gap.notes.len()) > LINES_PER_GAP {
        lines.push("and more, which --json lists".into());
    }
    lines.join("\n       ")
}
