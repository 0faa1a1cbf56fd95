//! Fits src/retrieve/weights.json to the questions in bench/questions, and scores the corpora that it left out.
//!
//!     cargo run --release --example fit -- CORPORA
//!
//! CORPORA holds a folder `<name>/kb` for each corpus in bench/corpora.toml.

mod choices;
mod corpora;
mod memory;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use choices::Choice;
use corpora::{Corpus, Question};
use kb::eval::{Case, Figures, Mark};
use kb::retrieve::signals::{Blend, DocumentSignals, PassageSignals, Signals, VerdictSignals, Weights};
use kb::retrieve::{self, Candidate, Reranker, Retrieval, knob};
use memory::Memory;
use rayon::prelude::*;

fn main() -> Result<()> {
    let folder: PathBuf =
        std::env::args_os().nth(1).context("name the folder of corpora; see bench/corpora.toml")?.into();
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let scratch = project.join("target/fit");
    let corpora = corpora::open(&project.join("bench"), &folder, &scratch)?;
    let memory =
        Memory::open(scratch.join("relevances"), corpora[0].library.models().context("the models are needed")?);
    let fitted: Vec<&Corpus> = corpora.iter().filter(|corpus| corpus.fit).collect();

    let reranker: Reranker = &|question, passage| memory.relevance(question, passage);
    let mut weights = Weights::default();
    if knob("FIT", 1.0) > 0.0 {
        // What the reranker reads depends on the ranking, so that is fitted without it first.
        weights.with_models = fit_ranking(&fitted, &weights, Some(&|_, _| 0.0))?;
        weights.with_models = fit_ranking(&fitted, &weights, Some(reranker))?;
        weights.with_models.verdict = fit_verdict(&fitted, &weights, Some(reranker))?;
        weights.by_keywords = fit_ranking(&fitted, &weights, None)?;
        weights.by_keywords.verdict = fit_verdict(&fitted, &weights, None)?;
        std::fs::write(project.join("src/retrieve/weights.json"), serde_json::to_string_pretty(&weights)? + "\n")?;
    } else {
        weights = serde_json::from_slice(&std::fs::read(project.join("src/retrieve/weights.json"))?)?;
    }

    let dump = std::sync::Mutex::new(String::new());
    for (engine, reader) in
        [("with models", Some(reranker)), ("by keywords", None)].into_iter().take(1 + knob("FIT", 1.0) as usize)
    {
        println!("{engine}");
        let mut pools: std::collections::BTreeMap<(bool, bool), Vec<Mark>> = Default::default();
        for corpus in &corpora {
            let marks = ask_all(&[corpus], &weights, reader, |question, mut found| {
                let answer = kb::answer::local::compose(&corpus.library, &found).ok()?;
                let covered = std::mem::replace(&mut found.covered, true);
                let forced = kb::answer::local::compose(&corpus.library, &found).ok()?;
                let line = serde_json::json!({"corpus": corpus.name, "fit": corpus.fit, "slice": question.is_slice, "models": reader.is_some(), "id": question.case.id, "q": question.case.question, "style": question.case.style, "gold": question.case.gold, "evidence": question.case.evidence,
                    "covered": covered, "z": found.verdict.weighed(&weights.with_models.verdict), "forced": question.case.mark(&forced, Duration::ZERO).outcome, "answer": forced.answer, "v": found.verdict, "unknown": found.query.unknown_names(), "text": found.query.text,
                    "cands": found.candidates.iter().map(|c| serde_json::json!({"path": c.document.path, "f": c.signals, "gold": question.case.is_gold(&c.document.path), "score": c.score, "top": c.best_passages(3),
                       "p": (question.case.is_gold(&c.document.path) && !question.is_slice).then(|| (c.passages.iter().map(|p| p.signals.values()).collect::<Vec<_>>(), evidence(&question.case, c)))})).collect::<Vec<_>>(),
                    "docs": found.candidates.iter().take(5).map(|c| (c.document.path.clone(), c.belief)).collect::<Vec<_>>(),
                    "ev": found.candidates.first().map(|c| { let e = evidence(&question.case, c); c.best_passages(99).iter().enumerate().filter(|(_, at)| e[**at]).map(|(r, at)| (r, c.passages[*at].belief)).collect::<Vec<_>>() })});
                *dump.lock().unwrap() += &format!("{line}\n");
                Some((question.is_slice, question.case.mark(&answer, Duration::ZERO)))
            })?;
            let whole: Vec<Mark> = marks.iter().filter(|(is_slice, _)| !is_slice).map(|(_, mark)| *mark).collect();
            if reader.is_some() {
                println!("  {:22}{}", corpus.name, Figures::of(&whole));
            }
            marks.into_iter().for_each(|(is_slice, mark)| pools.entry((is_slice, !corpus.fit)).or_default().push(mark));
        }
        for ((is_slice, left_out), marks) in pools {
            let name = format!(
                "{}{}",
                if left_out { "left out" } else { "fitted" },
                if is_slice { ", in slices" } else { "" }
            );
            println!("  {name:22}{}", Figures::of(&marks));
        }
    }
    std::fs::write("/tmp/dump.jsonl", dump.into_inner()?)?;
    memory.save()
}

fn ask_all<T: Send>(
    corpora: &[&Corpus],
    weights: &Weights,
    reader: Option<Reranker>,
    keep: impl Fn(&Question, Retrieval) -> Option<T> + Sync,
) -> Result<Vec<T>> {
    let questions =
        corpora.par_iter().flat_map(|corpus| corpus.questions.par_iter().map(move |question| (corpus, question)));
    let kept = questions.map(|(corpus, question)| {
        let mut view = corpus.library.view()?;
        view.snapshot = question.snapshot.clone();
        view.models.take_if(|_| reader.is_none());
        Ok(keep(
            question,
            retrieve::retrieve_with(&view, &question.case.question, weights, reader.unwrap_or(&|_, _| 0.0))?,
        ))
    });
    kept.filter_map(Result::transpose).collect()
}

/// Which of a document's passages hold the evidence.
fn evidence(case: &Case, candidate: &Candidate) -> Vec<bool> {
    let document = &candidate.document;
    let holds = |passage: &kb::corpus::Passage| {
        case.is_shown_in(&passage.text)
            || (passage.blocks.len() > 1 && case.is_shown_in(document.excerpt(document.lines(passage.blocks.clone()))))
    };
    document.passages.iter().map(|passage| case.is_gold(&document.path) && holds(passage)).collect()
}

/// Passages first, among those of a right document; then documents, whose signals include their passages' scores.
fn fit_ranking(corpora: &[&Corpus], weights: &Weights, reader: Option<Reranker>) -> Result<Blend> {
    let mut asked = ask_all(corpora, weights, reader, |question, found| {
        (!question.is_slice && !question.case.gold.is_empty()).then(|| (question.case.clone(), found.candidates))
    })?;
    let passages = asked.iter().flat_map(|(case, candidates)| {
        let gold = candidates.iter().filter(|candidate| case.is_gold(&candidate.document.path)).take(1);
        gold.map(|gold| Choice::among(gold.passages.iter().map(|passage| &passage.signals).zip(evidence(case, gold))))
    });
    let mut blend = Blend { passage: choices::fit::<PassageSignals>(passages.collect()), ..Blend::default() };
    let documents = asked.iter_mut().map(|(case, candidates)| {
        retrieve::rank(candidates, &blend);
        Choice::among(candidates.iter().map(|candidate| (&candidate.signals, case.is_gold(&candidate.document.path))))
    });
    blend.document = choices::fit::<DocumentSignals>(documents.collect());
    Ok(blend)
}

/// The log of the odds that the best document is a right one, less those at which answering starts to pay.
fn fit_verdict(corpora: &[&Corpus], weights: &Weights, reader: Option<Reranker>) -> Result<VerdictSignals> {
    let choices = ask_all(corpora, weights, reader, |question, found| {
        let is_right = question.case.is_gold(&found.candidates.first()?.document.path);
        Some(Choice::among([(&found.verdict, is_right), (&VerdictSignals::default(), !is_right)]))
    })?;
    let mut verdict: VerdictSignals = choices::fit(choices);
    verdict.bias -= knob("ODDS", 1.8).ln();
    Ok(verdict)
}
