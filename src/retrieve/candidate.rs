//! A document that may answer, with what was measured of it and of each of its passages.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::Regex;

use super::Search;
use super::keywords::{FileMatch, PassageMatch};
use super::signals::{DocumentSignals, PassageSignals, Ranker, Signals, log_sum, softmax};
use crate::corpus::{BlockKind, Document, Section};
use crate::index::{self, FileId, terms};

/// Word order is looked at in this many passages of a document, those that match best.
const READ_FOR_PAIRS: usize = 4;

pub struct Candidate {
    pub file: FileId,
    pub document: Arc<Document>,
    pub matched: FileMatch,
    pub signals: DocumentSignals,
    pub passages: Vec<CandidatePassage>,
    pub score: f32,
    /// Its share among the candidates.
    pub belief: f32,
}

#[derive(Default)]
pub struct CandidatePassage {
    pub matched: PassageMatch,
    pub signals: PassageSignals,
    /// Its share within the document.
    pub belief: f32,
}

/// The headings under which runbooks say what to do.
pub fn is_remedy(section: &Section) -> bool {
    static REMEDY: LazyLock<Regex> = LazyLock::new(|| {
        let words = "mitigat|resol|remed|solution|fix|recover|workaround|action|steps|procedure|what to do|how to|troubleshoot|diagnos|checks";
        Regex::new(&format!(r"(?i-u)\b(?:{words})")).unwrap()
    });
    section.trail.iter().any(|heading| REMEDY.is_match(heading))
}

/// The headings under which runbooks repeat the alert, or point elsewhere.
fn is_echo(section: &Section) -> bool {
    static ECHO: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)^(?:meaning|impact|symptom|overview|summary|background|context|intro|description|reference|see also|further|related|links)").unwrap()
    });
    ECHO.is_match(&section.heading)
}

/// A typical similarity for a passage with this share of the question's words; it stands in until the vector is made.
fn expected_similarity(cover: f32) -> f32 {
    0.2 + 0.5 * cover
}

impl Candidate {
    pub fn measure(search: &Search, file: FileId, similarities: &[Option<f32>]) -> Result<Self> {
        let Search { query, keywords, snapshot, .. } = search;
        let (document, matched) = (snapshot.open(file)?, keywords.file(file));
        let matches = keywords.passages(query, snapshot.passages(file));
        let share = |words| keywords.share(query, words);
        let covers: Vec<f32> = matches.iter().map(|passage| share(passage.words | matched.title_words)).collect();
        let similarity = |at: usize| similarities.get(at).copied().flatten().unwrap_or(expected_similarity(covers[at]));
        let action = f32::from(query.seeks_action);
        let mut passages = Vec::with_capacity(matches.len());
        for group in document.passages.chunk_by(|a, b| a.section == b.section) {
            let section = &document.sections[group[0].section];
            let (remedy, echo) = (f32::from(is_remedy(section)), f32::from(is_echo(section)));
            let first = passages.len();
            let section_similarity = (first..first + group.len()).map(similarity).fold(0.0, f32::max);
            for (at, passage) in (first..).zip(group) {
                let blocks = &document.blocks[passage.blocks.clone()];
                let bytes = blocks.iter().map(|block| block.text.len()).sum::<usize>().max(1) as f32;
                let signals = PassageSignals {
                    keywords: matches[at].score,
                    cover: covers[at],
                    heading_cover: share(matches[at].heading_words),
                    fresh_cover: share(matches[at].words & !matched.title_words),
                    similarity: similarity(at),
                    previous_keywords: matches[at.saturating_sub(1)].score,
                    previous_similarity: similarity(at.saturating_sub(1)),
                    next_similarity: similarity((at + 1).min(matches.len() - 1)),
                    section_similarity,
                    opens_section: f32::from(at == first),
                    opens_document: f32::from(at == 0),
                    position: at as f32 / matches.len() as f32,
                    length: (passage.text.len() as f32 / 100.0).ln_1p(),
                    link_share: blocks.iter().map(|block| block.linked).sum::<usize>() as f32 / bytes,
                    code_for_action: action * f32::from(blocks.iter().any(|block| block.kind == BlockKind::Code)),
                    remedy_for_action: action * remedy,
                    remedy,
                    echo_for_action: action * echo,
                    ..PassageSignals::default()
                };
                passages.push(CandidatePassage { matched: matches[at], signals, belief: 0.0 });
            }
        }
        let several_words = matches.iter().enumerate().filter(|(_, passage)| passage.words.count_ones() > 1);
        for at in index::best(several_words.map(|(at, passage)| (passage.score, at)).collect(), READ_FOR_PAIRS) {
            let passage = &document.passages[at];
            passages[at].signals.pairs =
                pairs(search, &format!("{}\n{}", document.sections[passage.section].heading, passage.text));
        }
        let mut candidate =
            Self { file, document, matched, passages, signals: DocumentSignals::default(), score: 0.0, belief: 0.0 };
        candidate.signals = candidate.sum_up(search);
        Ok(candidate)
    }

    fn sum_up(&self, search: &Search) -> DocumentSignals {
        let Search { query, keywords, .. } = search;
        let each =
            |signal: fn(&PassageSignals) -> f32| self.passages.iter().map(move |passage| signal(&passage.signals));
        let most = |signal| each(signal).fold(0.0, f32::max);
        let mean = |signal| each(signal).sum::<f32>() / self.passages.len().max(1) as f32;
        let mut similarities: Vec<f32> = each(|passage| passage.similarity).collect();
        similarities.sort_unstable_by(|a, b| b.total_cmp(a));
        similarities.truncate(3);
        let title = terms::list(&self.document.title);
        DocumentSignals {
            keywords: self.matched.score,
            best_keywords: self.matched.best_passage,
            cover: keywords.share(query, self.matched.words),
            rare_cover: query.share(self.matched.words, |_, word| word.rarity),
            best_cover: most(|passage| passage.cover),
            title_cover: keywords.share(query, self.matched.title_words),
            title_asked: title.iter().filter(|term| query.position(term).is_some()).count() as f32
                / title.len().max(1) as f32,
            named: {
                let headed = self.passages.iter().fold(self.matched.title_words, |words, passage| words | passage.matched.heading_words);
                let is_named = |(at, word): (usize, &super::query::Word)| headed >> at & 1 == 1 && word.covers.count_ones() > 2 && word.shape != super::query::Shape::Respelt;
                f32::from(query.words.iter().enumerate().any(is_named))
            },
            evidence: (self.matched.best_passage * keywords.total).ln_1p(),
            heading_cover: most(|passage| passage.heading_cover),
            pairs: most(|passage| passage.pairs).max(pairs(search, &self.document.title)),
            similarity: most(|passage| passage.similarity),
            top_similarity: similarities.iter().sum::<f32>() / similarities.len().max(1) as f32,
            mean_similarity: mean(|passage| passage.similarity),
            opening_similarity: each(|passage| passage.similarity).next().unwrap_or(0.0),
            size: (self.passages.len() as f32).ln_1p(),
            link_share: mean(|passage| passage.link_share),
            ..DocumentSignals::default()
        }
    }

    /// Passages in order of belief.
    pub fn best_passages(&self, count: usize) -> Vec<usize> {
        index::best(self.passages.iter().enumerate().map(|(at, passage)| (passage.belief, at)).collect(), count)
    }
}

/// The share of the question's neighbouring words that are neighbours, or nearly, in `text` too.
fn pairs(search: &Search, text: &str) -> f32 {
    let Search { query, keywords, .. } = search;
    let (mut follows, mut recent) = ([0u64; 64], [0u64; 2]);
    terms::for_each(text, |term| {
        let at = query.position(term.text);
        if let Some(at) = at {
            follows[at] |= recent[0] | recent[1];
        }
        if !term.joined {
            recent = [at.map_or(0, |at| 1 << at), recent[0]];
        }
    });
    let weight = |&(first, second): &(usize, usize)| keywords.weights[first] + keywords.weights[second];
    let found = query.pairs.iter().filter(|&&(first, second)| follows[second] >> first & 1 == 1);
    found.map(weight).sum::<f32>() / query.pairs.iter().map(weight).sum::<f32>().max(1e-6)
}

/// Scores the candidates and their passages, and puts the best candidate first.
pub fn rank(candidates: &mut [Candidate], ranker: &Ranker) {
    for candidate in candidates.iter_mut() {
        let scores: Vec<f32> =
            candidate.passages.iter().map(|passage| passage.signals.weighed(&ranker.passage)).collect();
        candidate.passages.iter_mut().zip(softmax(&scores)).for_each(|(passage, belief)| passage.belief = belief);
        candidate.signals.passage_score = log_sum(&scores);
        candidate.score = candidate.signals.weighed(&ranker.document);
    }
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.document.path.cmp(&b.document.path)));
    let beliefs = softmax(&candidates.iter().map(|candidate| candidate.score).collect::<Vec<_>>());
    candidates.iter_mut().zip(beliefs).for_each(|(candidate, belief)| candidate.belief = belief);
}
