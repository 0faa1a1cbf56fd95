//! Telling the terminal how indexing is going.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::ProgressBar;

use crate::cli::print;
use crate::config::ModelSource;
use crate::index::{Library, ModelState, Status};

/// Where no terminal shows a spinner, long work leaves a line this often.
const LINE_EVERY: Duration = Duration::from_secs(10);
/// Quick work needs no spinner.
const QUIET_FOR: Duration = Duration::from_millis(300);
const PATIENCE: Duration = Duration::from_secs(30);
const SKIPPED_SHOWN: usize = 20;

/// Reports the start of a server: what was indexed and skipped, and then whether the models came.
pub fn narrate(library: &Library) -> Result<()> {
    let started = Instant::now();
    let status = wait(library, |status| status.searchable)?;
    let plural = if status.documents == 1 { "" } else { "s" };
    print(format_args!("Indexed {} document{plural} in {:.1} s.", status.documents, started.elapsed().as_secs_f32()))?;
    for skipped in status.skipped.iter().take(SKIPPED_SHOWN) {
        print(format_args!("  skipped {}: {}", skipped.path, skipped.reason))?;
    }
    if status.skipped.len() > SKIPPED_SHOWN {
        print(format_args!("  and {} more; /status lists them all", status.skipped.len() - SKIPPED_SHOWN))?;
    }
    if let Some(advice) = advice(library, &status) {
        print(advice)?;
    }
    let status = wait(library, |status| status.ready && status.models != ModelState::Loading)?;
    match status.models {
        ModelState::Ready => print(format_args!("Ready in {:.1} s.", started.elapsed().as_secs_f32())),
        _ => print(format_args!("Ready, by keywords only: {}", status.models_problem.unwrap_or_default())),
    }
}

/// Waits as a one-off command should: for every file and for the models, but only so long for the vectors.
pub fn settle(library: &Library) -> Result<()> {
    let status = wait(library, |status| status.searchable && status.models != ModelState::Loading)?;
    advice(library, &status).iter().for_each(|advice| eprintln!("{advice}"));
    if let Some(problem) = &status.models_problem
        && !matches!(library.root().config.models, ModelSource::Off)
    {
        eprintln!("Searching by keywords only: {problem}");
    }
    if !status.skipped.is_empty() {
        eprintln!("Some files were skipped ({}); `kb serve` names them, and says why.", status.skipped.len());
    }
    let started = Instant::now();
    let status = wait(library, |status| status.ready || started.elapsed() > PATIENCE)?;
    if !status.ready {
        eprintln!("{}; the next run goes on from there, and `kb serve` finishes them.", activity(&status));
    }
    Ok(())
}

/// Waits until nothing is left to index, for figures that can be compared.
pub fn finish(library: &Library) -> Result<()> {
    wait(library, |status| status.ready).map(drop)
}

/// What to do about having no documents of one's own.
fn advice(library: &Library, status: &Status) -> Option<String> {
    let folder = library.root().docs.display();
    if status.documents == 0 {
        Some(format!("No documents found in {folder}. Put Markdown files there, or name your folder with --docs PATH."))
    } else {
        status.samples.then(|| format!("These are samples. Add a runbook of your own to {folder}, or use --docs PATH."))
    }
}

/// Blocks until `done`, with progress on stderr.
fn wait(library: &Library, mut done: impl FnMut(&Status) -> bool) -> Result<Status> {
    let spinner = ProgressBar::new_spinner();
    let started = Instant::now();
    let mut last_line = started;
    let status = library.wait(|status| {
        if !spinner.is_hidden() && started.elapsed() > QUIET_FOR {
            spinner.set_message(activity(status));
            spinner.tick();
        } else if last_line.elapsed() > LINE_EVERY {
            last_line = Instant::now();
            eprintln!("{}", activity(status));
        }
        done(status)
    });
    spinner.finish_and_clear();
    status
}

fn activity(status: &Status) -> String {
    if !status.searchable {
        format!("Reading files: {} of {}", status.files.done, status.files.total)
    } else if status.models == ModelState::Loading {
        "Loading the two models (the first run downloads them)".into()
    } else {
        format!("Computing vectors: {} of {}", status.vectors.done, status.vectors.total)
    }
}
