//! Catches a claim that keeps the document's words and reverses their sense. Vectors cannot: the two lie side by side.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::source::{Match, Source};
use super::text::Text;
use crate::index::terms;

const DENIALS: &str = r"\b(?:not|never|no|cannot|dont|nor|neither|none|nothing|nobody|avoid|without|unable)\b|n't\b|\bnon-|\bfail(?:s|ed|ing)? to\b";
/// Ways to put a denial without one of those words.
const HINTS: &str = r"\b(?:unless|short of|rule out|free of|hardly|rarely|until|only|instead|rather|except|refrain|avoid\w*|skip\w*|prevent\w*|fail\w*|miss(?:es|ing)|lack\w*|absent|stop\w*|refus\w+|reject\w*|block\w*|forbid\w*|prohibit\w*|disabled|ignor\w+|exclu\w+|omit\w*|leave|optional|impossible|invalid|inactive|in(?:acc|corr|suff|compl)\w+|un(?:able|safe|[a-z]+(?:ed|ble|ary|thy|ive|ly))|non-\w+|down|off|empty|wrong|false|zero|otherwise|too)\b";
const OPPOSITES: [(&str, &str); 8] = [
    ("enable", "disable"),
    ("increase raise", "decrease reduce lower"),
    ("before", "after"),
    ("start resume", "stop pause"),
    ("above more higher over", "below less fewer under"),
    ("safe", "unsafe dangerous"),
    ("staging", "production"),
    ("primary", "replica secondary"),
];

/// Words that stand for each other when a denial is reworded.
const ALIKE: [&str; 10] = [
    "change modify edit alter",
    "delete remove drop",
    "increase raise bump",
    "keep store",
    "need require necessary",
    "run execute",
    "restart reboot",
    "put include add",
    "allow permit",
    "notify tell",
];
/// Words between a denial and what it denies.
const PADDING: &str =
    "necessarily yet ever really actually currently even longer also perform try attempt manage able must may get let";

/// How alike two clauses must be to count as one statement. A lost "not" is the usual slip, and needs least.
const LIKENESS_IF_DROPPED: f32 = 0.6;
const LIKENESS: f32 = 0.95;
/// Writers often put as a denial what the document only implies.
const LIKENESS_IF_ADDED: f32 = 1.1;

static DENIAL: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("(?i){DENIALS}")).unwrap());
static NEGATIVE: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("(?i){DENIALS}|{HINTS}")).unwrap());

pub fn denies(text: &str) -> bool {
    DENIAL.is_match(text)
}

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
    /// For each denial, the first terms after it.
    denied: Vec<Vec<String>>,
    /// Its negative words other than denials, as terms.
    hints: Vec<String>,
    /// "To restart it" asserts nothing.
    is_purpose: bool,
    is_first: bool,
    /// It follows "if", so that "check if it is" and "make sure that it is not" say the same.
    is_condition: bool,
    /// It denies that a thing exists, which is easily put without a denial.
    denies_a_thing: bool,
}

impl Clause {
    fn denies(&self) -> bool {
        !self.denied.is_empty()
    }

    /// Whether it has what a denial of the other bears on: the first term after it, or else the next two.
    fn echoes(&self, other: &Clause) -> bool {
        let has = |term: &String| self.terms.contains(term);
        other
            .denied
            .iter()
            .any(|scope| scope.first().is_some_and(has) || (scope.len() == 3 && scope[1..].iter().all(has)))
    }

    /// Whether it asserts what the other denies.
    fn affirms(&self, other: &Clause) -> bool {
        // A hint that both share, as in "is (not) empty", stands in for no denial.
        let is_hedged = self.hints.iter().any(|hint| !other.hints.contains(hint));
        let keeps_all = self.denied.len() >= other.denied.len();
        let is_same_clause = self.terms == other.terms;
        self.echoes(other) && !is_hedged && !self.is_purpose && (!self.denies() || (is_same_clause && !keeps_all))
    }
}

fn plain_terms(text: &str) -> Vec<String> {
    static STAND_INS: LazyLock<HashMap<String, Option<String>>> = LazyLock::new(|| {
        let alike = ALIKE.map(terms::list).into_iter().flat_map(|group| {
            let first = group[0].clone();
            group.into_iter().map(move |term| (term, Some(first.clone())))
        });
        alike.chain(terms::list(PADDING).into_iter().map(|term| (term, None))).collect()
    });
    let terms = terms::list(&DENIAL.replace_all(text, " "));
    terms.into_iter().filter_map(|term| STAND_INS.get(&term).cloned().unwrap_or(Some(term))).collect()
}

fn clauses(sentence: &Text) -> Vec<Clause> {
    static JOINT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)[,;:]\s|[()—–]|\s-\s|\b(?:but|because|so|since|and|if|when|which|while|then|although)\s")
            .unwrap()
    });
    static IDIOM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?i)\bnot (?:only|just)\b|\bor not\b|(?:\bnot|n't) (?:forget|hesitate)\b|\bno matter\b|^\s*no\s*[,.:—–]",
        )
        .unwrap()
    });
    static THING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)\b(?:no|be any|without|nothing)\b").unwrap());
    static ADVERB: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\s+[a-z]{4,}ly\s").unwrap());
    let prose = IDIOM.replace_all(&sentence.prose(), |idiom: &regex::Captures| " ".repeat(idiom[0].len())).into_owned();
    let mut start = 0;
    let joints = JOINT.find_iter(&prose).map(|joint| joint.range()).chain(std::iter::once(prose.len()..prose.len()));
    let spans = joints.map(|joint| std::mem::replace(&mut start, joint.end)..joint.start);
    spans
        .map(|span| {
            let is_condition = prose[..span.start].to_lowercase().ends_with("if ");
            let (text, prose) = (&sentence.text[span.clone()], &prose[span.clone()]);
            let scope = |denial: regex::Match| {
                plain_terms(&ADVERB.replace(&text[denial.end()..], "")).into_iter().take(3).collect()
            };
            let hints = NEGATIVE.find_iter(prose).filter(|word| !DENIAL.is_match(word.as_str()));
            Clause {
                terms: plain_terms(text),
                denied: DENIAL.find_iter(prose).map(scope).collect(),
                hints: hints.map(|hint| terms::of_word(hint.as_str())).collect(),
                is_condition,
                is_first: span.start == 0,
                denies_a_thing: THING.is_match(prose),
                is_purpose: prose.starts_with("To "),
            }
        })
        .collect()
}

/// The sentence of the document that the claim reverses, if any.
pub fn reversed(claim: &Text, source: &Source, matches: &[Match]) -> Option<usize> {
    let near = matches.iter().take_while(|found| found.score >= matches[0].score * 0.5).take(8);
    let near = near.filter(|found| !source.sentences[found.sentence].is_heading);
    let (words, denials) = (plain_terms(&claim.text), DENIAL.find_iter(&claim.prose()).count());
    let lost_a_denial = |found: &&Match| {
        let stated = &source.sentences[found.sentence].body;
        words.len() > 3 && plain_terms(&stated.text) == words && DENIAL.find_iter(&stated.prose()).count() > denials
    };
    if let Some(found) = near.clone().find(lost_a_denial) {
        return Some(found.sentence);
    }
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
        let conflicts = |other: &Clause| clause.affirms(other) || other.affirms(clause) || swaps(clause, other);
        let best = |conflicting: bool| {
            let side = stated.iter().filter(|(_, other)| shared(other) > 0 && conflicts(other) == conflicting);
            side.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        };
        let against @ (found, other) = best(true)?;
        // A claim may keep the denial in another clause, or deny what the document denies in another sentence.
        let is_dropped = clause.affirms(other) && !claimed.iter().any(|kept| kept.denies() && kept.echoes(other));
        let is_implied = other.affirms(clause)
            && stated
                .iter()
                .any(|(place, denial)| denial.denies() && (place.sentence == found.sentence || denial.echoes(clause)));
        let is_closest = best(false).is_none_or(|agreeing| match swaps(clause, other) {
            true => shared(&agreeing.1) <= shared(other),
            false => likeness(agreeing) < likeness(against),
        });
        let needed = match (is_dropped && !other.denies_a_thing, other.affirms(clause)) {
            (true, _) => LIKENESS_IF_DROPPED,
            (_, true) if (other.is_condition && !clause.is_condition) || (!other.is_first && other.terms.len() < 3) => {
                return None;
            }
            (_, true) => LIKENESS_IF_ADDED,
            _ if swaps(clause, other) && shared(other) + 1 >= clause.terms.len().max(3) => LIKENESS_IF_DROPPED,
            _ => LIKENESS,
        };
        (likeness(against) >= needed && is_closest && !is_implied).then_some(found.sentence)
    })
}

/// Whether one has a word and the other, in its place, the opposite.
fn swaps(claimed: &Clause, stated: &Clause) -> bool {
    static PAIRS: LazyLock<[(Vec<String>, Vec<String>); OPPOSITES.len()]> =
        LazyLock::new(|| OPPOSITES.map(|(one, other)| (plain_terms(one), plain_terms(other))));
    let place = |clause: &Clause, side: &[String]| clause.terms.iter().position(|term| side.contains(term));
    let mut pairs = PAIRS.iter().flat_map(|(one, other)| [(one, other), (other, one)]);
    let is_swapped = |(ours, theirs): (&Vec<String>, &Vec<String>)| {
        let places = [place(claimed, ours), place(stated, theirs), place(claimed, theirs), place(stated, ours)];
        let [Some(here), Some(there), None, None] = places else { return false };
        // "After the wait" and "the wait before" agree, so a neighbour must have stayed in its place.
        let is_shared = |step| {
            claimed.terms.get(here.wrapping_add_signed(step)) == stated.terms.get(there.wrapping_add_signed(step))
        };
        is_shared(1) || (here > 0 && is_shared(-1))
    };
    claimed.denies() == stated.denies() && pairs.any(is_swapped)
}
