//! Links, paths, identifiers and numbers in an answer stand in the cited document.

use std::sync::LazyLock;

use regex::Regex;

use super::fault::Fault;
use super::markup::Link;
use super::source::{Match, Source};
use super::text::{Text, whole_matches};
use super::{Findings, numbers, programs};

pub fn check_links(links: &[Link], source: &Source, findings: &mut Findings) {
    for Link { target, image, .. } in links {
        let mut written = source.sentences.iter().filter(|_| !image && target.contains("://"));
        if !source.links.contains(target)
            && !written.any(|sentence| whole_matches(&sentence.body.text, target).next().is_some())
        {
            findings.faults.push(Fault::Link { target: target.clone(), path: source.path() });
        }
    }
}

/// One word of inline code, in which letter case matters unless it is a plain word.
pub fn check_name(name: &str, source: &Source, findings: &mut Findings) {
    let is_word = name.chars().all(char::is_alphabetic);
    let mut texts = source
        .sentences
        .iter()
        .map(|sentence| &sentence.body.text)
        .chain(&source.links)
        .chain([&source.document.title]);
    let is_marked = source.commands.iter().any(|command| command.text == name);
    let stands = name.is_empty() || is_marked || texts.any(|text| whole_matches(text, name).next().is_some());
    if !(stands || (is_word && stands_in(&source.lowered, name))) {
        findings.faults.push(Fault::Literal { literal: name.to_owned(), path: source.path() });
    }
}

/// Checks what stands outside code. `matches` are the places that the sentence speaks of; with none, any place will do.
pub fn check(sentence: &Text, question: &str, source: &Source, matches: &[Match], findings: &mut Findings) {
    static FRAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^\s*(?:for|since|as|because|given|with|if|in your|on your)\b[^,]*,|\byour \S+(?: \S+)?")
            .unwrap()
    });
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\]\[[^\[\]]+\]").unwrap());
    // A reference link that was copied without its definition leaves its label in the text.
    let unlabel = |label: &regex::Captures| match source.document.markdown.contains(&label[0]) {
        true => " ".repeat(label[0].len()),
        false => label[0].to_owned(),
    };
    let mut prose = REFERENCE.replace_all(&sentence.prose(), unlabel).into_owned();
    // "For web-7, …" repeats the asker's case, and asserts nothing of it.
    let question = question.to_lowercase();
    let frames: Vec<_> = FRAME.find_iter(&prose).map(|frame| frame.range()).collect();
    for (at, word) in words(&prose.clone()) {
        let is_asked = frames.iter().any(|frame| frame.contains(&at)) && stands_in(&question, word);
        let is_name = is_identifier(word) || (word.contains('-') && programs::says_run(&prose[..at]));
        if is_name && !is_asked && !stands(word, source) {
            findings.faults.push(Fault::Literal { literal: word.to_owned(), path: source.path() });
        }
        if is_name || (is_asked && word.contains(|c: char| c.is_ascii_digit())) {
            prose.replace_range(at..at + word.len(), &"`".repeat(word.len()));
        }
    }
    let strays = numbers::strays(&prose, source, matches);
    findings.faults.extend(strays.into_iter().map(|literal| Fault::Literal { literal, path: source.path() }));
}

/// The names in a sentence that neither the document nor the question has.
pub fn check_caveat(sentence: &Text, question: &str, source: &Source, findings: &mut Findings) {
    let (prose, question) = (sentence.prose(), question.to_lowercase());
    let unknown =
        words(&prose).filter(|(_, word)| is_identifier(word) && !stands(word, source) && !stands_in(&question, word));
    findings.faults.extend(unknown.map(|(_, word)| Fault::Literal { literal: word.to_owned(), path: source.path() }));
}

fn words(prose: &str) -> impl Iterator<Item = (usize, &str)> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[a-z]+://[!-_a-~]+|[!#-&*-;=?-Z\\^_a-z~&&[^,;]]+").unwrap());
    WORD.find_iter(prose)
        .map(|word| (word.start(), word.as_str().trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '"', '\'', '>'])))
}

fn stands_in(lowered: &str, word: &str) -> bool {
    whole_matches(lowered, &word.to_lowercase()).next().is_some()
}

fn stands(word: &str, source: &Source) -> bool {
    let is_address = word.contains("://");
    let singular = word.strip_suffix('s').filter(|_| word.starts_with(char::is_uppercase));
    let forms = [Some(word), singular, word.strip_suffix('/').filter(|_| is_address)];
    let is_compound =
        !word.contains(|c: char| !c.is_ascii_alphabetic() && c != '-') && word.contains('-') && !word.starts_with('-');
    forms.into_iter().flatten().any(|form| stands_in(&source.lowered, form))
        || (word.chars().all(char::is_alphabetic) && source.lowered.contains(&word.to_lowercase()))
        || (is_compound
            && word.contains(char::is_uppercase)
            && word.split('-').all(|part| !is_identifier(part) || stands(part, source)))
}

fn is_identifier(word: &str) -> bool {
    static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
        let shapes = [
            r"://|^(?:[~.]*/|[A-Z]:\\)[\w.]|\w/\S*[/._]\w",
            r"^(?:--?|[#@$])[a-zA-Z]|\w[_@=]\w|\w::\w",
            r"[a-zA-Z0-9]{2}\.[a-zA-Z]{2}|\d\.\d+\.\d",
            r"[a-z][A-Z]|^[a-zA-Z][a-zA-Z-]*\d",
        ];
        Regex::new(&shapes.join("|")).unwrap()
    });
    SHAPE.is_match(word)
}
