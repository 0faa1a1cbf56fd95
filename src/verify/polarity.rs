//! Catches a claim that keeps the document's words and reverses their sense. Vectors cannot: the two lie side by side.

use std::sync::LazyLock;

use regex::Regex;

use super::source::{Match, Source};
use super::support::content_terms;
use super::text::Text;
use crate::index::terms;

const DENIALS: &str = r"\b(?:not|never|no|cannot|dont|nor|neither|none|nothing|nobody|avoid)\b|n't\b";
/// Ways to put a denial without one of those words.
const HINTS: &str = r"\b(?:without|unless|until|only|instead|rather|except|refrain|avoid\w*|skip\w*|prevent\w*|fail\w*|miss(?:es|ing)|lack\w*|absent|stop\w*|refus\w+|reject\w*|block\w*|forbid\w*|prohibit\w*|disabled|ignor\w+|exclu\w+|omit\w*|leave|optional|impossible|invalid|inactive|in(?:acc|corr|suff|compl)\w+|un(?:able|safe|[a-z]+(?:ed|ble|ary|thy|ive|ly))|non-\w+|down|off|empty|wrong|false|zero|otherwise|too)\b";
const OPPOSITES: [(&str, &str); 9] = [
    ("enable", "disable"),
    ("increase raise", "decrease reduce lower"),
    ("before", "after"),
    ("start resume", "stop pause"),
    ("above more higher over", "below less fewer under"),
    ("safe", "unsafe dangerous"),
    ("staging", "production"),
    ("primary", "replica secondary"),
    ("always", "never"),
];

static DENIAL: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("(?i){DENIALS}")).unwrap());
static NEGATIVE: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("(?i){DENIALS}|{HINTS}")).unwrap());

pub fn is_negative(text: &str) -> bool {
    NEGATIVE.is_match(text)
}

/// Whether these words warn against the command that comes right after them.
pub fn forbids_next(before: &str) -> bool {
    static FORBIDS: LazyLock<Regex> = LazyLock::new(|| {
        let verb = r"(?:ever |just |simply |be )?(?:run|use|execute|call|type|do|try|running|using)";
        let object = r"(?: (?:this|these|the following|the|a))?(?: commands?)?(?: (?:in|on) \w+)?";
        Regex::new(&format!(r"(?i)(?:\bnot|n't|\bnever|\bavoid) {verb}{object}[\s:]*$")).unwrap()
    });
    FORBIDS.is_match(before)
}

struct Clause {
    terms: Vec<String>,
    /// The first terms after a denial.
    denied: Vec<String>,
    /// Its negative words other than denials, as terms.
    hints: Vec<String>,
    denies: bool,
}

impl Clause {
    fn is_negative_beside(&self, other: &Clause) -> bool {
        // A hint that both share, as in "has (not) failed", stands in for no denial.
        self.denies || self.hints.iter().any(|hint| !other.hints.contains(hint))
    }

    /// Whether it denies what the other asserts.
    fn contradicts(&self, other: &Clause) -> bool {
        self.denied.iter().any(|term| other.terms.contains(term)) && !other.is_negative_beside(self)
    }
}

fn clauses(sentence: &Text) -> Vec<Clause> {
    static JOINT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)[,;:]\s|[()—–]|\s-\s|\b(?:but|because|so|since|and|if|when|which|while|then|although)\s")
            .unwrap()
    });
    static IDIOM: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)\bnot (?:only|just)\b|\bor not\b|\bno matter\b|^\s*no\s*[,.:—–]").unwrap());
    let prose = IDIOM.replace_all(&sentence.prose(), |idiom: &regex::Captures| " ".repeat(idiom[0].len())).into_owned();
    let mut start = 0;
    let joints = JOINT.find_iter(&prose).map(|joint| joint.range()).chain(std::iter::once(prose.len()..prose.len()));
    let spans = joints.map(|joint| std::mem::replace(&mut start, joint.end)..joint.start);
    let plain_terms = |text: &str| content_terms(&DENIAL.replace_all(text, " "));
    spans
        .map(|span| {
            let (text, prose) = (&sentence.text[span.clone()], &prose[span]);
            let denials: Vec<usize> = DENIAL.find_iter(prose).map(|denial| denial.end()).collect();
            let hints = NEGATIVE.find_iter(prose).filter(|word| !DENIAL.is_match(word.as_str()));
            Clause {
                terms: plain_terms(text),
                denied: denials.iter().flat_map(|&end| plain_terms(&text[end..]).into_iter().take(3)).collect(),
                hints: hints.map(|hint| terms::of_word(hint.as_str())).collect(),
                denies: !denials.is_empty(),
            }
        })
        .collect()
}

/// The sentence of the document that the claim reverses, if any.
pub fn reversed(claim: &Text, source: &Source, matches: &[Match]) -> Option<usize> {
    let near = matches.iter().take_while(|found| found.score >= matches[0].score * 0.5).take(8);
    let stated: Vec<(Match, Clause)> = near
        .flat_map(|found| clauses(&source.sentences[found.sentence].body).into_iter().map(|clause| (*found, clause)))
        .collect();
    let claimed = clauses(claim);
    claimed.iter().find_map(|clause| {
        let shared = |other: &Clause| clause.terms.iter().filter(|term| other.terms.contains(term)).count();
        let likeness = |(found, other): &(Match, Clause)| {
            let dice = 2.0 * shared(other) as f32 / (clause.terms.len() + other.terms.len()).max(1) as f32;
            dice + 0.3 * found.score / matches[0].score
        };
        let conflicts = |other: &Clause| other.contradicts(clause) || clause.contradicts(other) || swaps(clause, other);
        let best = |conflicting: bool| {
            let side = stated.iter().filter(|(_, other)| shared(other) > 0 && conflicts(other) == conflicting);
            side.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        };
        let against @ (found, other) = best(true)?;
        let is_dropped = other.contradicts(clause);
        // The claim may keep the denial in another clause, and a writer may deny what the document only implies.
        let is_kept =
            claimed.iter().any(|kept| kept.denies && kept.terms.iter().any(|term| other.denied.contains(term)));
        let needed = if is_dropped && !is_kept { 0.62 } else { 0.95 };
        let is_implied =
            !is_dropped && clause.denies && DENIAL.is_match(&source.sentences[found.sentence].body.prose());
        let is_closest = best(false).is_none_or(|agreeing| likeness(agreeing) < likeness(against));
        (likeness(against) >= needed && is_closest && !is_implied).then_some(found.sentence)
    })
}

/// Whether one has a word and the other, in its place, the opposite.
fn swaps(claimed: &Clause, stated: &Clause) -> bool {
    static PAIRS: LazyLock<[(Vec<String>, Vec<String>); OPPOSITES.len()]> =
        LazyLock::new(|| OPPOSITES.map(|(one, other)| (terms::list(one), terms::list(other))));
    let has = |clause: &Clause, side: &[String]| side.iter().any(|term| clause.terms.contains(term));
    let mut sides =
        PAIRS.iter().map(|(one, other)| [claimed, stated].map(|clause| (has(clause, one), has(clause, other))));
    claimed.denies == stated.denies && sides.any(|[ours, theirs]| ours.0 != ours.1 && ours == (theirs.1, theirs.0))
}
