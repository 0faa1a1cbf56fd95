//! Puts each claim before the documents that it cites, and gathers the verdict.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::claims::{Claim, Role};
use super::environments::Bound;
use super::source::{Match, Source};
use super::support::{self, Support};
use super::text::{excerpt, on_one_line};
use super::{Cited, Fault, Findings, Verdict, commands, literals, polarity, reworded};
use crate::corpus::Document;
use crate::model::Models;

/// Evidence further than this from a document's main section is left out of its lines.
const NEARBY_LINES: usize = 40;
/// A heading or lead-in with more terms than this says something of its own.
const LABEL_TERMS: usize = 6;

pub struct Review<'a> {
    question: &'a str,
    models: Option<&'a Models>,
    has_citations: bool,
    shown: &'a [Arc<Document>],
    /// The shown documents that are not cited, read when a claim fits its own badly.
    uncited: OnceCell<Vec<Source>>,
    sources: Vec<Source>,
    /// For each source, as in `Findings`.
    places: Vec<Vec<(usize, f32)>>,
    /// For each procedure, the sources that bear out all of its steps so far.
    procedures: HashMap<usize, Vec<usize>>,
    /// For each procedure, the environment of its last command that has one.
    environments: HashMap<usize, &'static str>,
    faults: Vec<Fault>,
}

impl<'a> Review<'a> {
    pub fn new(paths: &[String], shown: &'a [Arc<Document>], question: &'a str, models: Option<&'a Models>) -> Self {
        let (mut sources, mut faults, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for path in paths.iter().filter(|path| seen.insert(*path)) {
            match shown.iter().find(|document| document.path == *path) {
                Some(document) => sources.push(Source::new(document)),
                None => faults.push(Fault::UnknownDocument { path: path.clone() }),
            }
        }
        let places = vec![Vec::new(); sources.len()];
        Self {
            question,
            models,
            has_citations: !paths.is_empty(),
            shown,
            uncited: OnceCell::new(),
            sources,
            places,
            procedures: HashMap::new(),
            environments: HashMap::new(),
            faults,
        }
    }

    /// `lead_in` is the claim before.
    pub fn take(&mut self, claim: &Claim, lead_in: &str) {
        if claim.paths.is_empty() && claim.needs_citation() && self.has_citations {
            return self.faults.push(Fault::Uncited { claim: excerpt(&claim.body.text) });
        }
        let sources = self.sources.iter().enumerate();
        let cited = sources.filter(|(_, source)| claim.paths.is_empty() || claim.paths.contains(&source.document.path));
        let judged: Vec<(usize, Findings)> =
            cited.map(|(at, source)| (at, self.judge(claim, lead_in, source))).collect();
        let passed: Vec<usize> =
            judged.iter().filter(|(_, found)| found.faults.is_empty()).map(|(at, _)| *at).collect();
        if let Some(procedure) = claim.procedure.filter(|_| !passed.is_empty()) {
            self.add_step(procedure, &passed);
        }
        if let Some((at, mildest)) = judged.iter().min_by_key(|(_, found)| found.faults.len()) {
            self.faults.extend_from_slice(&mildest.faults);
            self.follow_environments(claim.procedure, &mildest.bounds, *at);
        }
        for (at, found) in judged {
            self.places[at].extend(found.places);
        }
    }

    fn add_step(&mut self, procedure: usize, passed: &[usize]) {
        let common = self.procedures.entry(procedure).or_insert_with(|| passed.to_vec());
        if common.iter().any(|at| passed.contains(at)) {
            common.retain(|at| passed.contains(at));
        } else {
            let [first, second] = [common[0], passed[0]].map(|at| self.sources[at].path());
            self.faults.push(Fault::Stitched { first, second });
        }
    }

    fn follow_environments(&mut self, procedure: Option<usize>, bounds: &[Bound], source: usize) {
        let mut current = procedure.and_then(|procedure| self.environments.get(&procedure).copied());
        for bound in bounds {
            let before = current.replace(bound.environment);
            if let Some(before) = before.filter(|before| *before != bound.environment && !bound.is_announced) {
                let path = self.sources[source].path();
                let [first, second] = [before, bound.environment].map(|name| format!("the {name} part of {path}"));
                self.faults.push(Fault::Stitched { first, second });
            }
        }
        self.environments.extend(procedure.zip(current));
    }

    fn judge(&self, claim: &Claim, lead_in: &str, source: &Source) -> Findings {
        let (text, mut findings) = (&claim.body.text, Findings::default());
        literals::check_links(&claim.links, source, &mut findings);
        if claim.role == Role::Code {
            commands::check_block(text, lead_in, source, &mut findings);
            return findings;
        }
        commands::check_sentence(&claim.body, source, &mut findings);
        if claim.role == Role::Caveat {
            literals::check_caveat(&claim.body, self.question, source, &mut findings);
            return findings;
        }
        let terms = support::content_terms(text);
        // "Every 15 minutes." speaks of what the question does.
        let is_reply = terms.len() < 3 && text.contains(|c: char| c.is_ascii_digit());
        let subject = is_reply.then(|| support::content_terms(&format!("{text} {}", self.question)));
        let matches = source.matches(subject.as_ref().unwrap_or(&terms));
        findings.places.extend(matches.first().map(|best| (best.sentence, 1.0)));
        let words = |text: &str| on_one_line(text.trim_end_matches([' ', '.', '\n']));
        let is_quoted = |found: &Match| words(&source.sentences[found.sentence].body.text) == words(text);
        if matches.iter().take(20).any(is_quoted) {
            return findings;
        }
        literals::check(&claim.body, self.question, source, &matches, &mut findings);
        if !findings.faults.is_empty() {
            return findings;
        }
        let support = Support { source, question: self.question, models: self.models };
        let asserts = (claim.role == Role::Statement && !is_reply) || terms.len() > LABEL_TERMS;
        let invents = support::invents_an_act(&terms, source) && !polarity::denies(text);
        // What a link that cites leaves behind, "(Deploying)", is a title too.
        let is_title = claim.role == Role::Heading || (text.trim_start().starts_with('(') && terms.len() < LABEL_TERMS);
        let is_borne_out = || {
            !support.is_outdone(&terms, || self.all_sources())
                && support.holds(text, &terms, &matches)
                && !support.has_a_stowaway(text, &matches)
        };
        let reversed = polarity::reversed(&claim.body, source, &matches)
            .or_else(|| reworded::reversed(&claim.body, source, &matches, self.models?));
        if let Some(sentence) = reversed.filter(|_| !is_title) {
            let stated = excerpt(&source.sentences[sentence].body.text);
            findings.faults.push(Fault::Reversed { claim: excerpt(text), path: source.path(), stated });
        } else if invents || (asserts && !is_borne_out()) {
            findings.faults.push(Fault::Unsupported { claim: excerpt(text), path: source.path() });
        }
        findings
    }

    fn all_sources(&self) -> Vec<&Source> {
        let is_uncited =
            |document: &&Arc<Document>| self.sources.iter().all(|source| source.document.path != document.path);
        let uncited = self.uncited.get_or_init(|| self.shown.iter().filter(is_uncited).map(Source::new).collect());
        self.sources.iter().chain(uncited).collect()
    }

    pub fn verdict(mut self) -> Verdict {
        let mut seen = HashSet::new();
        self.faults.retain(|fault| seen.insert(fault.to_string()));
        let cited = self.sources.iter().zip(&self.places).map(|(source, places)| locate(source, places));
        Verdict { faults: self.faults, cited: cited.collect() }
    }
}

/// The section with most of the evidence, and the lines of the evidence in it and of the commands near it.
fn locate(source: &Source, places: &[(usize, f32)]) -> Cited {
    let document = Arc::clone(&source.document);
    let mut weights = vec![0.0; document.sections.len()];
    for &(sentence, weight) in places {
        weights[source.sentences[sentence].section] += weight;
    }
    let section =
        (0..weights.len()).rev().max_by(|&a, &b| f32::total_cmp(&weights[a], &weights[b])).unwrap_or_default();
    let own = document.sections[section].lines;
    let evidence =
        places.iter().filter(|(at, weight)| *weight >= commands::WEIGHT || source.sentences[*at].section == section);
    let is_near = |lines: &[usize; 2]| lines[1] + NEARBY_LINES >= own[0] && lines[0] <= own[1] + NEARBY_LINES;
    let near = evidence.map(|(at, _)| source.sentences[*at].lines).filter(is_near);
    let lines = near.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or(own);
    Cited { document, section, lines }
}
