//! Catches a claim that keeps the document's words and reverses their sense. Vectors cannot: the two lie side by side.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::source::{Match, Source};
use super::text::Text;
use crate::index::terms;

const DENIALS: &str = r"\b(?:not|never|no|cannot|dont|nor|neither|none|nothing|nobody|avoid|without|unable)\b|(?:\bca|\bwo)?n't\b|\bnon-|\bfail(?:s|ed|ing)? to\b";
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
/// What parts two clauses.
pub static JOINT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)[,;:]\s|[()—–]|\s-\s|\b(?:but|because|so|since|and|if|when|which|while|then|although)\s").unwrap()
});
static HINT: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("(?i){HINTS}")).unwrap());

pub fn denies(text: &str) -> bool {
    DENIAL.is_match(text)
}

/// Whether a sentence warns of something. "If it does not start, run this" does not.
pub fn warns(sentence: &str) -> bool {
    static CONDITION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)\b(?:if|when|unless|once|since|because)\b[^,]*").unwrap());
    static WARNING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\b(?:instead of|rather than|refrain|against|forbid|prohibit|danger|unsafe|avoid)").unwrap()
    });
    let main = CONDITION.replace_all(sentence, "");
    denies(&main) || WARNING.is_match(&main)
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

pub struct Clause {
    pub terms: Vec<String>,
    /// For each denial, the first terms after it.
    pub denied: Vec<Vec<String>>,
    /// Its negative words other than denials, as terms.
    hints: Vec<String>,
    /// "To restart it" asserts nothing.
    is_purpose: bool,
    is_first: bool,
    /// It follows "if", so that "check if it is" and "make sure that it is not" say the same.
    pub is_condition: bool,
    /// It denies that a thing exists, which is easily put without a denial.
    denies_a_thing: bool,
    /// It has a "not" that any rewording must keep, as "to avoid" and "not more than" have not.
    pub denies_an_act: bool,
}

impl Clause {
    pub fn denies(&self) -> bool {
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
        let has_lost_one = self.terms == other.terms && self.denied.len() < other.denied.len();
        self.echoes(other) && (self.is_plain_beside(other) || (has_lost_one && !self.is_purpose))
    }

    /// Whether it asserts, with nothing that could stand in for a denial of the other.
    pub fn is_plain_beside(&self, other: &Clause) -> bool {
        // A hint that both share, as in "is (not) empty", stands in for no denial.
        !self.denies() && !self.is_purpose && self.hints.iter().all(|hint| other.hints.contains(hint))
    }
}

/// The term that stands for all that are like it; none for padding.
pub fn plain_term(term: String) -> Option<String> {
    static STAND_INS: LazyLock<HashMap<String, Option<String>>> = LazyLock::new(|| {
        let alike = ALIKE.map(terms::list).into_iter().flat_map(|group| {
            let first = group[0].clone();
            group.into_iter().map(move |term| (term, Some(first.clone())))
        });
        alike.chain(terms::list(PADDING).into_iter().map(|term| (term, None))).collect()
    });
    STAND_INS.get(&term).cloned().unwrap_or(Some(term))
}

fn plain_terms(text: &str) -> Vec<String> {
    terms::list(&DENIAL.replace_all(text, " ")).into_iter().filter_map(plain_term).collect()
}

pub fn clauses(sentence: &Text) -> Vec<Clause> {
    static IDIOM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?i)\bnot (?:only|just)\b|\bor (?:may |might )?not\b|(?:\bnot|n't) (?:forget|hesitate)\b|\bno matter\b|\bthan not\b|^\s*no\s*[,.:—–]",
        )
        .unwrap()
    });
    static THING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)\b(?:no|be any|without|nothing)\b").unwrap());
    static LIMIT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)\b(?:avoid|than|none?|have any)\b").unwrap());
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
            let hints = HINT.find_iter(prose).filter(|word| !DENIAL.is_match(word.as_str()));
            Clause {
                terms: plain_terms(text),
                denied: DENIAL.find_iter(prose).map(scope).collect(),
                hints: hints.map(|hint| terms::of_word(hint.as_str())).collect(),
                is_condition,
                is_first: span.start == 0,
                denies_a_thing: THING.is_match(prose),
                denies_an_act: denies(prose) && !THING.is_match(prose) && !LIMIT.is_match(prose),
                is_purpose: prose.starts_with("To "),
            }
        })
        .collect()
}

/// The sentences that a claim may be a rewording of.
pub fn places<'a>(source: &'a Source, matches: &'a [Match]) -> impl Iterator<Item = &'a Match> + Clone {
    let near = matches.iter().take_while(|found| found.score >= matches[0].score * 0.5).take(8);
    near.filter(|found| !source.sentences[found.sentence].is_heading)
}

/// The sentence of the document that the claim reverses, if any.
pub fn reversed(claim: &Text, source: &Source, matches: &[Match]) -> Option<usize> {
    let near = places(source, matches);
    let (words, denials) = (plain_terms(&claim.text), DENIAL.find_iter(&claim.prose()).count());
    let lost_a_denial = |found: &&Match| {
        let stated = &source.sentences[found.sentence].body;
        words.len() > 2 && plain_terms(&stated.text) == words && DENIAL.find_iter(&stated.prose()).count() > denials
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
