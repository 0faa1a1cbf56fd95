//! Has the cross-encoder read the few passages on which the choice turns. This is most of an answer's time.

use std::collections::HashMap;

use rayon::prelude::*;

use super::candidate::Candidate;
use super::{Reader, Search};
use crate::index::{self, terms};
use crate::model::{Models, Vector};

pub fn knob(name: &str, default: f32) -> f32 {
    std::env::var(name).ok().and_then(|value| value.parse().ok()).unwrap_or(default)
}

/// The cross-encoder's lowest scores lie near this; an unread passage counts as no better.
const IRRELEVANT: f32 = -11.0;

pub fn read_best(search: &Search, candidates: &mut [Candidate], reader: &dyn Reader) {
    let spread = knob("SPREAD", 1.0);
    let chances = candidates.iter().enumerate().flat_map(|(rank, candidate)| {
        candidate
            .passages
            .iter()
            .enumerate()
            .map(move |(at, passage)| (candidate.belief * passage.belief.powf(spread), (rank, at)))
    });
    let chosen = index::best(chances.collect(), knob("READ", 8.0) as usize);
    let read = |&(rank, at): &(usize, usize)| {
        let document = &candidates[rank].document;
        let passage = &document.passages[at];
        let text = index::model_text(document, passage.section, &window(search, &passage.text));
        (reader.relevance(&search.query.text, &text) - IRRELEVANT) / -IRRELEVANT
    };
    let relevances: Vec<f32> = chosen.par_iter().with_max_len(1).map(read).collect();
    for (&(rank, at), relevance) in chosen.iter().zip(relevances) {
        let passages = &mut candidates[rank].passages;
        (passages[at].signals.read, passages[at].signals.relevance) = (1.0, relevance);
        if let Some(next) = passages.get_mut(at + 1) {
            next.signals.previous_relevance = relevance;
        }
    }
    for candidate in candidates {
        let read = candidate.passages.iter().filter(|passage| passage.signals.read > 0.0);
        let relevances: Vec<f32> = read.map(|passage| passage.signals.relevance).collect();
        candidate.signals.read = f32::from(!relevances.is_empty());
        candidate.signals.relevance = relevances.iter().copied().fold(0.0, f32::max);
        candidate.signals.mean_relevance = relevances.iter().sum::<f32>() / relevances.len().max(1) as f32;
    }
}

/// The stretch of a passage that holds most of the question, from the start of a sentence.
fn window(search: &Search, text: &str) -> String {
    let size = knob("WINDOW", 420.0) as usize;
    let text = index::without_noise(text);
    let mut found = Vec::new();
    terms::for_each(&text, |term| {
        found.extend(search.query.position(term.text).map(|at| (term.span.start, 1u64 << at)))
    });
    let sentences = text.match_indices(['.', ':', '?']).map(|(at, _)| at + 1).filter(|&at| text[at..].starts_with(' '));
    let starts = std::iter::once(0).chain(sentences).filter(|&start| start == 0 || start + size * 3 / 4 < text.len());
    let held = |start: usize| {
        found.iter().filter(|(at, _)| (start..start + size).contains(at)).fold(0, |set, (_, word)| set | word)
    };
    let scored = starts.map(|start| (search.keywords.share(&search.query, held(start)), start));
    let rest = &text[index::best(scored.collect(), 1)[0]..];
    let end = rest.ceil_char_boundary(size);
    rest[..rest[end..].find(' ').map_or(end, |gap| end + gap)].to_owned()
}

/// For each of the question's words, how near the nearest word of `text` comes to it in meaning.
pub fn nearness(search: &Search, text: &str, models: &Models, known: &mut HashMap<String, Vec<f32>>) -> Vec<f32> {
    let asked: Vec<Vector> = search.query.words.iter().map(|word| models.word_vector(&word.text)).collect();
    let mut nearest = vec![0.0f32; asked.len()];
    let held = search.query.found_in(text);
    terms::for_each(text, |term| {
        let near = known.entry(term.text.to_owned()).or_insert_with(|| {
            let vector = models.word_vector(&text[term.span]);
            asked.iter().map(|word| word.iter().zip(&vector).map(|(a, b)| a * b).sum()).collect()
        });
        nearest.iter_mut().zip(near).for_each(|(best, near)| *best = best.max(*near));
    });
    nearest.iter().enumerate().map(|(at, &near)| if held >> at & 1 == 1 { 1.0 } else { near }).collect()
}
