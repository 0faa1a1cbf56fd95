//! From how a run ended to what the user gets. Nothing that failed a check is in it, and a failure is never a refusal.

use anyhow::anyhow;

use super::Unanswered;
use super::run::Outcome;
use crate::answer::selection::Selection;
use crate::answer::{Answer, AskError, REFUSAL, Source, quote, shortened};
use crate::config::EngineKind;
use crate::index::Library;
use crate::lessons;
use crate::scan::credentials;
use crate::verify::{Cited, Verdict};

const RELATED: usize = 5;
const MAX_REASONS: usize = 3;
const MISSING_BYTES: usize = 240;

/// `local` is what the local engine made of the question.
pub fn conclude(library: &Library, engine: EngineKind, outcome: Outcome, local: Answer) -> Result<Answer, AskError> {
    match outcome {
        Outcome::Passed { text, verdict } => {
            let source = |cited: &Cited| Source::new(library, &cited.document, cited.section, cited.lines);
            Ok(in_place_of(local, engine, text, verdict.cited.iter().map(source).collect()))
        }
        Outcome::Refused { missing } => {
            let stub = local.stub.clone();
            Ok(Answer { stub, ..in_place_of(local, engine, format!("{REFUSAL}: {}", plain(&missing)), Vec::new()) })
        }
        Outcome::Withheld(verdict) => Ok(withheld(library, &verdict, local)),
        Outcome::Failed(error) => {
            let reason = credentials::mask(&format!("The {} engine failed: {error:#}", engine.name())).into_owned();
            tracing::warn!("{reason}");
            if local.not_in_kb {
                let nearest = local.related.into_iter().take(3).map(|source| source.path).collect();
                let escalation = library.root().config.escalation.clone();
                return Err(anyhow!(Unanswered { reason, nearest, escalation }).into());
            }
            Ok(with_notice(local, format!("{reason}. This is the local engine's answer, quoted from the runbook.")))
        }
    }
}

fn in_place_of(local: Answer, engine: EngineKind, answer: String, sources: Vec<Source>) -> Answer {
    // A written answer rests on a lesson only if it cites the document that was taught.
    let cites_it = local.sources.first().is_some_and(|quoted| sources.iter().any(|cited| cited.path == quoted.path));
    let notices = local.notices.into_iter().filter(|notice| cites_it && lessons::is_notice(notice)).collect();
    let mut related: Vec<Source> = Vec::new();
    for near in local.sources.into_iter().chain(local.related) {
        if related.len() < RELATED && sources.iter().chain(&related).all(|listed| listed.path != near.path) {
            related.push(near);
        }
    }
    let not_in_kb = sources.is_empty();
    Answer { answer, not_in_kb, engine, sources, related, keywords_only: false, stub: None, notices, ..local }
}

fn withheld(library: &Library, verdict: &Verdict, local: Answer) -> Answer {
    let mut reasons = Vec::new();
    for reason in verdict.faults.iter().map(|fault| fault.reason()) {
        if reasons.len() < MAX_REASONS && !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
    let (answer, instead) = match verdict.cited.first() {
        _ if !local.not_in_kb => (local, "This is the runbook's own text."),
        Some(Cited { document, section, .. }) => {
            let quote = quote::write(&Selection::of_section(document, *section), &library.snapshot());
            let sources = quote.places.iter().map(|&(section, lines)| Source::new(library, document, section, lines));
            let sources = Vec::from_iter(sources);
            let answer =
                if sources.is_empty() { local } else { in_place_of(local, EngineKind::Local, quote.markdown, sources) };
            (answer, "Only the model took this passage for an answer, so check that it fits your case.")
        }
        None => (local, "The local engine found no passage either."),
    };
    with_notice(
        answer,
        format!("The model's answer failed its checks and was withheld. {} {instead}", reasons.join(" ")),
    )
}

fn with_notice(mut answer: Answer, notice: String) -> Answer {
    answer.notices.insert(0, notice);
    answer
}

/// A refusal cites nothing and so cannot be checked. It may name what is missing, but not slip in advice.
fn plain(missing: &str) -> String {
    let line = missing.trim().lines().next().unwrap_or_default();
    let sentence = line.split_once(". ").map_or(line, |(first, _)| first).split([';', '—']).next().unwrap_or_default();
    let is_code = sentence.contains(['`', '|', '$', '<', '>', '[', '&', '=', '~', '\\'])
        || [" -", " /", "://"].iter().any(|mark| sentence.contains(mark));
    let is_advice = sentence.split(|c: char| !c.is_alphabetic()).any(|word| word.eq_ignore_ascii_case("try"));
    if is_code || is_advice || sentence.trim().is_empty() {
        "no runbook covers this question.".to_owned()
    } else {
        shortened(sentence, MISSING_BYTES)
    }
}

#[cfg(test)]
mod tests {
    use super::plain;

    #[test]
    fn a_refusal_says_what_is_missing_and_no_more() {
        assert_eq!(plain("no runbook for rotating CI/CD keys in v2.1."), "no runbook for rotating CI/CD keys in v2.1.");
        assert_eq!(plain("nothing on Redis. Run redis-cli flushall.\n\nGood luck"), "nothing on Redis");
        for advice in ["use `reboot`", "but rm -rf data works", "see https://x.example", "none, so try a reboot", ""] {
            assert_eq!(plain(advice), "no runbook covers this question.");
        }
    }
}
