//! Which questions belong together: average-link clustering, on vectors or else on shared words.

use std::collections::HashSet;

use kodama::Method;

use super::buckets;
use crate::index::terms;
use crate::model::Vector;

/// The least mean cosine between the questions of two groups that become one.
const ALIKE_IN_MEANING: f32 = 0.5;
/// The same for sets of words. Two questions of three words that share two are not alike by that alone: the third
/// tends to name the system.
const ALIKE_IN_WORDS: f32 = 0.68;

/// Groups of indices into `vectors`.
pub fn by_meaning(vectors: &[Vector]) -> Vec<Vec<usize>> {
    cluster(vectors, ALIKE_IN_MEANING, cosine)
}

/// Groups of indices into `questions`.
pub fn by_words(questions: &[&str]) -> Vec<Vec<usize>> {
    let words: Vec<HashSet<String>> =
        questions.iter().map(|question| terms::list(question).into_iter().collect()).collect();
    cluster(&words, ALIKE_IN_WORDS, |a, b| {
        a.intersection(b).count() as f32 / ((a.len() * b.len()).max(1) as f32).sqrt()
    })
}

/// In eight lanes, which the compiler turns into vector instructions.
fn cosine(a: &Vector, b: &Vector) -> f32 {
    let lanes = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    lanes.fold([0.0; 8], |sums, (a, b)| std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane])).iter().sum()
}

fn cluster<T>(items: &[T], alike: f32, similarity: impl Fn(&T, &T) -> f32) -> Vec<Vec<usize>> {
    let pairs = items.iter().enumerate().flat_map(|(at, a)| items[at + 1..].iter().map(move |b| (a, b)));
    let mut distances: Vec<f32> = pairs.map(|(a, b)| 1.0 - similarity(a, b)).collect();
    let tree = kodama::linkage(&mut distances, items.len(), Method::Average);
    // Each step joins two clusters into one with the next number, so going backwards hands the roots down.
    let mut root: Vec<usize> = (0..items.len() + tree.len()).collect();
    for (at, step) in tree.steps().iter().enumerate().rev().filter(|(_, step)| step.dissimilarity <= 1.0 - alike) {
        let joined = root[items.len() + at];
        (root[step.cluster1], root[step.cluster2]) = (joined, joined);
    }
    buckets(0..items.len(), |&item| root[item])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rewordings_join_and_other_systems_stay_apart() {
        let questions = [
            "restart the Kafka broker",
            "renew VPN certificate",
            "How do I renew my VPN certificates?",
            "restart the Redis broker",
            "?",
        ];
        assert_eq!(by_words(&questions), [vec![1, 2], vec![0], vec![3], vec![4]]);
    }

    #[test]
    fn no_question_or_one_needs_no_pair() {
        assert!(by_words(&[]).is_empty());
        assert_eq!(by_words(&["vpn"]), [[0]]);
    }
}
