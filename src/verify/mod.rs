//! Checks a model's answer against the documents that it cites. No language model takes part.

mod citations;
mod claims;
mod commands;
mod fault;
mod literals;
mod markup;
mod numbers;
mod polarity;
mod programs;
mod refusal;
mod settled;
mod source;
mod statements;
mod support;
mod text;

use std::collections::HashMap;
use std::sync::Arc;

use crate::corpus::Document;
use crate::model::Models;
use claims::{Claim, Role};
pub use fault::Fault;
pub use refusal::refusal;
pub use settled::settled;
use source::Source;
use support::Support;
use text::excerpt;

/// Some ten times the longest answer that anyone would read.
const MAX_ANSWER_BYTES: usize = 64 << 10;
/// Evidence further than this from a document's main place is left out of its lines.
const NEARBY_LINES: usize = 40;

/// How to write an answer that passes.
pub const CITATION_RULES: &str = "\
Follow each paragraph, step and code block with the file that it comes from, in parentheses: (kb/manual/deploy.md). \
Cite only files that you were shown, and say only what they say, keeping close to their words and keeping every \"not\". \
Put commands in code blocks, whole and exactly as written: change no flag, shorten no path, join no commands and fill in no \
placeholder, not even with a value from the question. Copy paths, URLs, names and numbers exactly. \
Take each numbered list from one file; steps from another file go in a list of their own, under a line that says so.";

#[derive(Debug, Default)]
pub struct Verdict {
    /// Empty if the answer may be shown.
    pub faults: Vec<Fault>,
    /// In order of first citation.
    pub cited: Vec<Cited>,
}

/// The place in a document that supports the claims that cite it.
#[derive(Debug, Clone)]
pub struct Cited {
    pub document: Arc<Document>,
    pub section: usize,
    pub lines: [usize; 2],
}

/// What checking claims against one document found.
#[derive(Default)]
struct Findings {
    faults: Vec<Fault>,
    /// The document's sentences that bear them out, each with a weight.
    places: Vec<(usize, f32)>,
}

/// Blocks. `shown` holds every document that the model saw any part of.
pub fn check(answer: &str, shown: &[Arc<Document>], question: &str, models: Option<&Models>) -> Verdict {
    if answer.len() > MAX_ANSWER_BYTES {
        return Verdict {
            faults: vec![Fault::TooLong { bytes: answer.len(), limit: MAX_ANSWER_BYTES }],
            cited: Vec::new(),
        };
    }
    let known: Vec<&str> = shown.iter().map(|document| document.path.as_str()).collect();
    let (claims, paths) = claims::read(answer, &known);
    let (sources, mut faults) = open(&paths, shown);
    if paths.is_empty() || claims.is_empty() {
        faults.push(Fault::NothingCited);
    }
    let mut places = vec![Vec::new(); sources.len()];
    // For each procedure, the sources that bear out all of its steps so far.
    let mut procedures: HashMap<usize, Vec<usize>> = HashMap::new();
    for (index, claim) in claims.iter().enumerate() {
        let mut candidates: Vec<usize> =
            (0..sources.len()).filter(|&at| claim.paths.contains(&sources[at].document.path)).collect();
        if candidates.is_empty() {
            if claim.paths.is_empty() && !paths.is_empty() && claim.needs_citation() {
                faults.push(Fault::Uncited { claim: excerpt(&claim.body.text) });
                continue;
            }
            candidates.extend(0..sources.len());
        }
        let lead_in = index.checked_sub(1).map_or("", |before| &claims[before].body.text);
        let judged = candidates
            .into_iter()
            .map(|at| (at, judge(claim, lead_in, &Support { source: &sources[at], question, models })));
        let judged: Vec<(usize, Findings)> = judged.collect();
        let passed: Vec<usize> =
            judged.iter().filter(|(_, findings)| findings.faults.is_empty()).map(|(at, _)| *at).collect();
        if let Some(procedure) = claim.procedure.filter(|_| !passed.is_empty()) {
            let common = procedures.entry(procedure).or_insert_with(|| passed.clone());
            if common.iter().any(|at| passed.contains(at)) {
                common.retain(|at| passed.contains(at));
            } else {
                faults.push(Fault::Stitched { first: sources[common[0]].path(), second: sources[passed[0]].path() });
            }
        }
        faults.extend(
            judged
                .iter()
                .map(|(_, findings)| &findings.faults)
                .min_by_key(|faults| faults.len())
                .into_iter()
                .flatten()
                .cloned(),
        );
        for (at, findings) in judged {
            places[at].extend(findings.places);
        }
    }
    let mut seen = std::collections::HashSet::new();
    faults.retain(|fault| seen.insert(fault.to_string()));
    Verdict { faults, cited: sources.iter().zip(&places).map(|(source, places)| locate(source, places)).collect() }
}

/// The cited documents in order, and a fault for each path that is none of those shown.
fn open(paths: &[String], shown: &[Arc<Document>]) -> (Vec<Source>, Vec<Fault>) {
    let (mut sources, mut faults) = (Vec::<Source>::new(), Vec::new());
    for path in paths {
        match shown.iter().find(|document| document.path == *path) {
            Some(_) if sources.iter().any(|source| source.document.path == *path) => {}
            Some(document) => sources.push(Source::new(document)),
            None => faults.push(Fault::UnknownDocument { path: path.clone() }),
        }
    }
    (sources, faults)
}

fn judge(claim: &Claim, lead_in: &str, support: &Support) -> Findings {
    let (source, text, mut findings) = (support.source, &claim.body.text, Findings::default());
    literals::check_links(&claim.links, source, &mut findings);
    if claim.role == Role::Code {
        commands::check_block(text, lead_in, source, &mut findings);
        return findings;
    }
    commands::check_sentence(&claim.body, source, &mut findings);
    let terms = support::content_terms(text);
    let unsupported = || Fault::Unsupported { claim: excerpt(text), path: source.path() };
    if claim.role == Role::Caveat {
        literals::check_caveat(&claim.body, support.question, source, &mut findings);
        return findings;
    }
    let matches = source.matches(&terms);
    literals::check(&claim.body, support.question, source, &matches, &mut findings);
    findings.places.extend(matches.first().map(|best| (best.sentence, 1.0)));
    if !findings.faults.is_empty() {
        return findings;
    }
    if let Some(sentence) = polarity::reversed(&claim.body, source, &matches).filter(|_| claim.role != Role::Heading) {
        let stated = excerpt(&source.sentences[sentence].body.text);
        findings.faults.push(Fault::Reversed { claim: excerpt(text), path: source.path(), stated });
    } else if (support::invents_an_act(&terms, source) && !polarity::is_negative(text))
        || (claim.role == Role::Statement && !support.holds(text, &terms, &matches))
    {
        findings.faults.push(unsupported());
    }
    findings
}

/// The section with most of the evidence, and the lines of the evidence in and near it.
fn locate(source: &Source, places: &[(usize, f32)]) -> Cited {
    let document = Arc::clone(&source.document);
    let mut weights = vec![0.0; document.sections.len()];
    for &(sentence, weight) in places {
        weights[source.sentences[sentence].section] += weight;
    }
    let section =
        (0..weights.len()).rev().max_by(|&a, &b| f32::total_cmp(&weights[a], &weights[b])).unwrap_or_default();
    let own = document.sections[section].lines;
    let evidence = places.iter().filter(|(at, weight)| *weight >= 2.0 || source.sentences[*at].section == section);
    let near = evidence
        .map(|(at, _)| source.sentences[*at].lines)
        .filter(|lines| lines[1] + NEARBY_LINES >= own[0] && lines[0] <= own[1] + NEARBY_LINES);
    let lines = near.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or(own);
    Cited { document, section, lines }
}
