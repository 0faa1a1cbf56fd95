//! Everything that the ranking weighs, by name, and the weights. `cargo run --release --example fit` makes weights.json.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

/// A struct of numbers that is used both for measurements and for their weights.
pub trait Signals: Default + Clone {
    const NAMES: &'static [&'static str];
    fn values(&self) -> Vec<f32>;
    fn from_values(values: &[f32]) -> Self;
    fn weighed(&self, weights: &Self) -> f32;
}

macro_rules! signals {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $field:ident,)* }) => {
        $(#[$about])*
        #[derive(Debug, Clone, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {
            $($(#[$doc])* #[serde(skip_serializing_if = "is_zero")] pub $field: f32,)*
        }

        impl Signals for $name {
            const NAMES: &'static [&'static str] = &[$(stringify!($field)),*];

            fn values(&self) -> Vec<f32> {
                vec![$(self.$field),*]
            }

            fn from_values(values: &[f32]) -> Self {
                let mut values = values.iter().copied();
                Self { $($field: values.next().unwrap_or(0.0)),* }
            }

            fn weighed(&self, weights: &Self) -> f32 {
                0.0 $(+ self.$field * weights.$field)*
            }
        }
    };
}

fn is_zero(value: &f32) -> bool {
    *value == 0.0
}

signals! {
    /// Where in a document the answer stands.
    PassageSignals {
        keywords,
        cover,
        heading_cover,
        fresh_cover,
        pairs,
        similarity,
        previous_keywords,
        previous_similarity,
        next_similarity,
        section_similarity,
        opens_section,
        opens_document,
        position,
        length,
        link_share,
        code_for_action,
        remedy_for_action,
        remedy,
        echo_for_action,
        read,
        relevance,
        previous_relevance,
    }
}

signals! {
    /// Which document answers.
    DocumentSignals {
        keywords,
        best_keywords,
        cover,
        rare_cover,
        best_cover,
        title_cover,
        title_asked,
        named,
        evidence,
        heading_cover,
        pairs,
        similarity,
        top_similarity,
        mean_similarity,
        opening_similarity,
        size,
        link_share,
        passage_score,
        read,
        relevance,
        mean_relevance,
        soft_cover,
    }
}

signals! {
    /// Whether the best document answers at all.
    VerdictSignals {
        bias,
        named,
        evidence,
        belief,
        document_score,
        relevance,
        mean_relevance,
        second_relevance,
        similarity,
        top_similarity,
        opening_similarity,
        similarity_lead,
        keywords,
        best_keywords,
        keywords_lead,
        cover,
        rare_cover,
        passage_cover,
        passage_rare_cover,
        soft_cover,
        weakest_soft,
        title_cover,
        title_asked,
        heading_cover,
        pairs,
        unknown,
        unknown_rare,
        unknown_names,
        missing_names,
        missing_identifiers,
        rarest_missing,
        heaviest_missing,
        missing_count,
        found_count,
        words,
        pasted,
        seeks_action,
        corpus_size,
        document_size,
        passage_belief,
    }
}

/// Chooses a document and a passage in it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Ranker {
    pub passage: PassageSignals,
    pub document: DocumentSignals,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Weights {
    /// Picks what the reranker reads, and ranks alone where there are no models.
    pub first: Ranker,
    pub reranked: Ranker,
    /// Above zero, the question is answered.
    pub verdict: VerdictSignals,
    pub keywords_verdict: VerdictSignals,
}

pub static FITTED: LazyLock<Weights> = LazyLock::new(|| {
    serde_json::from_str(include_str!("weights.json")).expect("weights.json is written by the fitter")
});

/// Turns scores into shares that add up to 1.
pub fn softmax(scores: &[f32]) -> Vec<f32> {
    let total = log_sum(scores);
    scores.iter().map(|score| (score - total).exp()).collect()
}

pub fn log_sum(scores: &[f32]) -> f32 {
    let most = scores.iter().copied().fold(f32::MIN, f32::max);
    most + scores.iter().map(|score| (score - most).exp()).sum::<f32>().ln()
}
