//! `kb ask`: one question, in the terminal.

use std::io::{IsTerminal, Read};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;

use super::serve::{indexing, stop_signal};
use super::{Global, print, print_json};
use crate::answer::{REFUSAL, Source};
use crate::config::EngineKind;
use crate::engine::Progress;
use crate::files;
use crate::service::{self, Asked, Question, Service};

/// Well past the limit on questions, so that the service is the one to refuse.
const MAX_PIPED_BYTES: u64 = 1 << 20;

/// Answer a question from the runbooks, or say NOT_IN_KB (exit 1)
#[derive(clap::Args)]
pub struct Args {
    /// The question, or a pasted alert; `-` or nothing reads it from a pipe
    #[arg(allow_hyphen_values = true)]
    question: Option<String>,
    /// More of the question, so that it needs no quotes
    #[arg(hide = true)]
    rest: Vec<String>,
    /// What makes the answer [default: as in config.toml, or local]
    #[arg(long)]
    engine: Option<EngineKind>,
    /// Do not record a refusal as a gap
    #[arg(long)]
    no_record: bool,
    /// Print what POST /ask would return
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, global: &Global) -> Result<ExitCode> {
    let text = question_from(args.question, args.rest)?;
    let service = Service::open(global.root()?, args.engine)?;
    indexing::settle(&service.library)?;
    let asked = tokio::runtime::Runtime::new()?
        .block_on(ask(&service, Question { record: !args.no_record, ..Question::new(text) }))?;
    if args.json {
        print_json(&asked.answer)?;
    } else {
        show(&asked, service.root.config.escalation.as_deref())?;
    }
    Ok(ExitCode::from(u8::from(asked.answer.not_in_kb)))
}

/// The words given, or what is piped in; checked and masked.
pub(super) fn question_from(first: Option<String>, rest: Vec<String>) -> Result<String> {
    let mut text = first.into_iter().chain(rest).collect::<Vec<_>>().join(" ");
    // A question may open with a dash, but a lone option that we don't know is a slip.
    let is_slip = text.starts_with("--") && !text.contains(' ') && !std::env::args_os().any(|arg| arg == "--");
    ensure!(!is_slip, "there is no option {text}; see --help, or put -- before it to ask about it");
    if text == "-" || (text.is_empty() && !std::io::stdin().is_terminal()) {
        let mut bytes = Vec::new();
        std::io::stdin().take(MAX_PIPED_BYTES).read_to_end(&mut bytes).context("cannot read the question")?;
        text = files::decode(&bytes);
    }
    Ok(service::clean_question(&text)?)
}

/// A signal drops the run, which ends any program that the engine started.
async fn ask(service: &Service, question: Question) -> Result<Arc<Asked>> {
    let spinner = ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
    let shown = spinner.clone();
    let report = Arc::new(move |progress| {
        if let Progress::Step(step) = progress {
            shown.set_message(step.replace(char::is_control, " "));
            shown.enable_steady_tick(Duration::from_millis(100));
        }
    });
    let asked = tokio::select! {
        asked = service.ask(Question { report, ..question }) => asked,
        () = stop_signal()? => bail!("stopped before the answer came"),
    };
    spinner.finish_and_clear();
    Ok(asked?)
}

fn show(asked: &Asked, escalation: Option<&str>) -> Result<()> {
    let answer = &asked.answer;
    if answer.not_in_kb {
        print(format_args!("{REFUSAL}: {}", asked.what_is_missing()))?;
        escalation.into_iter().try_for_each(|line| print(format_args!("\nWhom to ask: {line}")))?;
        list("Nearest sections (not an answer)", &answer.related)?;
    } else {
        print(answer.answer.trim_end())?;
        list(&format!("Sources ({} engine)", answer.engine.name()), &answer.sources)?;
    }
    answer.notices.iter().try_for_each(|notice| print(format_args!("\nNote: {notice}")))
}

fn list(title: &str, sources: &[Source]) -> Result<()> {
    if !sources.is_empty() {
        print(format_args!("\n{title}:"))?;
    }
    sources.iter().try_for_each(|source| print(describe(source)))
}

/// Two lines, of which the first is a place that editors and terminals can open.
pub(super) fn describe(source: &Source) -> String {
    let place =
        if source.heading.is_empty() { source.title.clone() } else { format!("{} > {}", source.title, source.heading) };
    let facts = [
        Some(place),
        source.sample.then(|| "sample".into()),
        source.owner.as_ref().map(|owner| format!("owner: {owner}")),
        source.stale.then(|| "STALE".into()),
        source.age.clone(),
        source.origin.clone(),
    ];
    format!(
        "  {}:{}\n    {}",
        source.path,
        source.lines[0],
        facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    )
}
