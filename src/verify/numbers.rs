//! A number in a claim stands, with the same unit, at the place that the claim speaks of.

use std::sync::LazyLock;

use regex::Regex;

use super::source::{Match, Source};
use super::text::lists;

const SPELLED: [(&str, u32); 19] = [
    ("zero", 0),
    ("one", 1),
    ("two", 2),
    ("twice", 2),
    ("three", 3),
    ("four", 4),
    ("five", 5),
    ("six", 6),
    ("seven", 7),
    ("eight", 8),
    ("nine", 9),
    ("ten", 10),
    ("eleven", 11),
    ("twelve", 12),
    ("fifteen", 15),
    ("twenty", 20),
    ("thirty", 30),
    ("sixty", 60),
    ("ninety", 90),
];
/// The spellings of each unit, and for times its length in seconds.
const UNITS: [(&str, Option<f64>); 13] = [
    ("ms millisecond milliseconds", Some(0.001)),
    ("s sec secs second seconds", Some(1.0)),
    ("m min mins minute minutes", Some(60.0)),
    ("h hr hrs hour hours", Some(3600.0)),
    ("d day days", Some(86_400.0)),
    ("w week weeks", Some(604_800.0)),
    ("month months", None),
    ("year years", None),
    ("% percent", None),
    ("kb kib kilobytes", None),
    ("mb mib mi megabytes", None),
    ("g gb gib gi gigabytes", None),
    ("tb tib ti terabytes", None),
];
/// A place counts as spoken of if it matches at least this share as well as the best.
const SHARE_OF_BEST: f32 = 0.6;

struct Quantity<'a> {
    written: &'a str,
    value: f64,
    unit: Option<usize>,
    /// Written in words, or the number of a step: often the writer's own count.
    is_count: bool,
}

impl Quantity<'_> {
    fn agrees_with(&self, other: &Quantity) -> bool {
        let seconds = |quantity: &Quantity| Some(quantity.value * UNITS[quantity.unit?].1?);
        let same_unit = self.unit == other.unit || self.unit.is_none() || other.unit.is_none();
        (self.value == other.value && same_unit) || (seconds(self).is_some() && seconds(self) == seconds(other))
    }
}

/// The numbers in `prose` that the document does not bear out.
pub fn strays(prose: &str, source: &Source, matches: &[Match]) -> Vec<String> {
    let claimed: Vec<Quantity> =
        quantities(prose).filter(|quantity| !quantity.is_count || quantity.unit.is_some()).collect();
    if claimed.is_empty() {
        return Vec::new();
    }
    let near = matches.iter().take_while(|found| found.score >= matches[0].score * SHARE_OF_BEST).take(8);
    let mut places: Vec<String> = near
        .map(|found| {
            let trail = &source.document.sections[source.sentences[found.sentence].section].trail;
            format!("{}\n{}\n{}", source.around(found.sentence, 2), trail.join("\n"), source.document.title)
        })
        .collect();
    if places.is_empty() {
        places.push(source.lowered.clone());
    }
    let stated: Vec<Quantity> = places.iter().flat_map(|place| quantities(place)).collect();
    let strays = claimed.iter().filter(|quantity| !stated.iter().any(|other| quantity.agrees_with(other)));
    strays.map(|quantity| quantity.written.to_owned()).collect()
}

fn quantities(text: &str) -> impl Iterator<Item = Quantity<'_>> {
    static QUANTITY: LazyLock<Regex> = LazyLock::new(|| {
        let spelled = SPELLED.map(|(word, _)| word).join("|");
        let units = UNITS.map(|(spellings, _)| spellings.replace(' ', "|")).join("|");
        let number = format!(r"[0-9]+(?:,[0-9]{{3}})*(?:\.[0-9]+)?|\b(?:{spelled})\b");
        Regex::new(&format!(r"(?i)(\b(?:steps?|option) )?(?:({number})(k\b)?|\ban?\s)[\s-]?(%|(?:{units})\b)?"))
            .unwrap()
    });
    QUANTITY.captures_iter(text).filter_map(move |found| {
        let unit =
            found.get(4).and_then(|unit| UNITS.iter().position(|(spellings, _)| lists(spellings, unit.as_str())));
        let whole = found.get_match();
        let written = whole.as_str().trim_end_matches([' ', '-', '\n']);
        let Some(number) = found.get(2).map(|number| number.as_str()) else {
            // "An hour" bears out "1 hour", but "a second node" and "once a day" give no length of time.
            let before = text[..whole.start()].split_whitespace().next_back().unwrap_or_default();
            let is_length = lists("within for after wait about around than to takes of", before);
            return unit.filter(|_| is_length).map(|_| Quantity { written, value: 1.0, unit, is_count: true });
        };
        let spelled =
            SPELLED.iter().find(|(word, _)| word.eq_ignore_ascii_case(number)).map(|(_, value)| f64::from(*value));
        let value = spelled.or_else(|| number.replace(',', "").parse().ok())?
            * if found.get(3).is_some() { 1000.0 } else { 1.0 };
        let numbers_a_line = whole.start() == 0 && matches!(text[whole.end()..].trim_end(), "." | ")");
        let counts_steps = text[whole.end()..].split(|c: char| !c.is_alphabetic()).take(2).any(|next| {
            lists("steps things ways options parts checks commands places causes cases runbooks stages", next)
        });
        let is_count =
            found.get(1).is_some() || numbers_a_line || spelled.is_some_and(|value| value <= 2.0 || counts_steps);
        Some(Quantity { written, value, unit, is_count })
    })
}
