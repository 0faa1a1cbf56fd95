//! A cited document as the model saw it, with credentials masked, laid out for looking claims up in.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::markup::{self, Kind, Piece};
use super::programs::{self, Standing};
use super::statements::{self, Layout};
use super::text::{Text, whole_matches};
use crate::corpus::Document;
use crate::index::terms;
use crate::scan::credentials;

/// How many sentences on either side a claim may draw on.
const REACH: usize = 2;

pub struct Source {
    pub document: Arc<Document>,
    pub sentences: Vec<Sentence>,
    /// Code statements and inline code, in order.
    pub commands: Vec<Command>,
    pub links: HashSet<String>,
    /// The first word of each command with arguments.
    pub programs: HashSet<String>,
    /// All that it says and is called, in lower case.
    pub lowered: String,
    /// For each term, the sentences that hold it, in order.
    postings: HashMap<String, Vec<usize>>,
    /// For each section, the terms of its headings and the document's title.
    headings: Vec<HashSet<String>>,
}

/// Also a heading, a table row, or a statement or comment in a code block.
pub struct Sentence {
    pub body: Text,
    pub lines: [usize; 2],
    pub section: usize,
    pub is_comment: bool,
    pub is_heading: bool,
}

pub struct Command {
    pub text: String,
    pub sentence: usize,
    /// In a code block, the first sentence of the block and the run within it.
    pub run: Option<(usize, usize)>,
    /// It follows a prompted command, with no prompt of its own.
    pub is_output: bool,
    pub standing: Standing,
}

/// A sentence, and how well it and its surroundings hold some terms.
#[derive(Debug, Clone, Copy)]
pub struct Match {
    pub sentence: usize,
    /// Rare terms count for more, and so do those in the sentence itself.
    pub score: f32,
}

impl Source {
    pub fn new(document: &Arc<Document>) -> Self {
        let masked = match credentials::mask(&document.source) {
            Cow::Borrowed(_) => Arc::clone(document),
            Cow::Owned(source) => Arc::new(Document::parse(&document.path, source)),
        };
        let headings =
            document.sections.iter().map(|section| format!("{} {}", document.title, section.trail.join(" ")));
        let mut source = Self {
            document: Arc::clone(document),
            sentences: Vec::new(),
            commands: Vec::new(),
            links: document.meta.source.iter().cloned().collect(),
            programs: HashSet::new(),
            lowered: format!("{}\n{}", document.names(), document.meta.owner.as_deref().unwrap_or_default()),
            postings: HashMap::new(),
            headings: headings.map(|names| terms::list(&names).into_iter().collect()).collect(),
        };
        for piece in markup::read(&masked.markdown) {
            let lines = masked.lines_of(&piece.span);
            source.add(piece, lines);
        }
        if masked.is_plain_text() {
            source.add_plain_lines(&masked);
        }
        source.lowered = source.lowered.to_lowercase();
        let runnable = source.commands.iter().filter(|command| {
            command.standing == Standing::Offered && !command.is_output && command.text.contains(' ')
        });
        let heads = runnable.map(|command| programs::head(command.text.trim_start_matches("sudo ")));
        source.programs =
            heads.filter(|head| head.starts_with(|c: char| c.is_ascii_lowercase())).map(str::to_owned).collect();
        source
    }

    fn add(&mut self, piece: Piece, lines: [usize; 2]) {
        for link in &piece.links {
            self.lowered.extend(["\n", &link.target]);
            self.links.insert(link.target.clone());
        }
        self.lowered.push('\n');
        if let Kind::Code { language } = &piece.kind {
            self.lowered.push_str(&piece.body.text);
            return self.add_code(&piece.body.text, Layout::of(language), lines);
        }
        self.lowered.push_str(&piece.body.text.replace('\n', " "));
        for (_, body) in piece.body.sentences() {
            for code in &body.code {
                self.commands.push(Command {
                    text: statements::inline(&body.text[code.clone()]),
                    sentence: self.sentences.len(),
                    run: None,
                    is_output: false,
                    standing: Standing::between(&body.text[..code.start], &body.text[code.end..]),
                });
            }
            self.add_sentence(body, lines, false);
        }
    }

    fn add_code(&mut self, code: &str, layout: Layout, lines: [usize; 2]) {
        let (code, block, mut prompted) = (statements::split(code, layout), self.sentences.len(), false);
        for statement in code.statements {
            // A fence that was never closed swallows the steps after it.
            if statement.text.contains('`') && statement.text.starts_with(|c: char| c.is_ascii_digit()) {
                markup::read(&statement.text)
                    .into_iter()
                    .filter(|piece| !piece.is_code())
                    .for_each(|step| self.add(step, lines));
            }
            prompted |= !statement.prompt.is_empty();
            let whole = 0..statement.text.len();
            let body = Text { text: statement.text.clone(), code: vec![whole] };
            self.commands.push(Command {
                text: statement.text,
                sentence: self.sentences.len(),
                run: Some((block, statement.run)),
                is_output: prompted && statement.prompt.is_empty(),
                standing: Standing::Offered,
            });
            self.add_sentence(body, lines, false);
        }
        for comment in code.comments {
            self.add_sentence(Text::plain(&comment), lines, true);
        }
    }

    /// Markdown would take a text file's `*` and `\` for markup, so its lines are also read as they stand.
    fn add_plain_lines(&mut self, document: &Document) {
        for block in &document.blocks {
            let text = &document.markdown[block.span.clone()];
            if text.contains(['*', '\\', '$']) {
                self.add_code(text, Layout::Commands, document.lines_of(&block.span));
            }
        }
    }

    fn add_sentence(&mut self, body: Text, lines: [usize; 2], is_comment: bool) {
        let index = self.sentences.len();
        for term in terms::list(&body.text) {
            let holders = self.postings.entry(term).or_default();
            holders.extend((holders.last() != Some(&index)).then_some(index));
        }
        let section = self.document.sections.partition_point(|section| section.lines[0] <= lines[0]).saturating_sub(1);
        let is_heading = section > 0 && self.document.sections[section].lines[0] == lines[0];
        self.sentences.push(Sentence { body, lines, section, is_comment, is_heading });
    }

    /// The commands that start with these words and go on.
    pub fn longer_than<'a>(&'a self, words: &'a str) -> impl Iterator<Item = &'a Command> {
        self.commands
            .iter()
            .filter(move |command| command.text.strip_prefix(words).is_some_and(|rest| rest.starts_with(' ')))
    }

    /// Whether the word stands by itself, as code or in prose.
    pub fn names(&self, word: &str) -> bool {
        let in_prose =
            |sentence: &Sentence| whole_matches(&sentence.body.prose().to_lowercase(), word).next().is_some();
        self.commands.iter().any(|command| command.text == word) || self.sentences.iter().any(in_prose)
    }

    pub fn path(&self) -> String {
        self.document.path.clone()
    }

    pub fn holders(&self, term: &str) -> &[usize] {
        self.postings.get(term).map_or(&[], Vec::as_slice)
    }

    pub fn has(&self, term: &str) -> bool {
        !self.holders(term).is_empty() || self.headings[0].contains(term)
    }

    pub fn rarity(&self, term: &str) -> f32 {
        (2.0 + self.sentences.len() as f32 / self.holders(term).len().max(1) as f32).ln()
    }

    /// Whether the term stands within `reach` sentences of this one, or in its headings.
    pub fn is_near(&self, term: &str, sentence: usize, reach: usize) -> bool {
        let holders = self.holders(term);
        let next = holders.get(holders.partition_point(|&holder| holder + reach < sentence));
        next.is_some_and(|&holder| holder <= sentence + reach)
            || self.headings[self.sentences[sentence].section].contains(term)
    }

    /// The sentences that hold any of the terms, best first.
    pub fn matches(&self, terms: &[String]) -> Vec<Match> {
        let mut holders: Vec<usize> = terms.iter().flat_map(|term| self.holders(term)).copied().collect();
        holders.sort_unstable();
        holders.dedup();
        let score = |sentence: usize| {
            let nearness = |term: &str| {
                f32::from(self.holders(term).binary_search(&sentence).is_ok())
                    + f32::from(self.is_near(term, sentence, REACH))
            };
            terms.iter().map(|term| nearness(term) * self.rarity(term)).sum()
        };
        let mut matches: Vec<Match> =
            holders.into_iter().map(|sentence| Match { sentence, score: score(sentence) }).collect();
        matches.sort_by(|a, b| b.score.total_cmp(&a.score));
        matches
    }

    /// The text of a sentence with those within `reach` of it.
    pub fn around(&self, sentence: usize, reach: usize) -> String {
        let near = &self.sentences[sentence.saturating_sub(reach)..self.sentences.len().min(sentence + reach + 1)];
        near.iter().map(|sentence| sentence.body.text.trim()).collect::<Vec<_>>().join(" ")
    }
}
