//! Text to the token ids that both models share. Text never becomes a marker: "[SEP]" is three ordinary tokens.
//!
//! `tokenizers` cleans and splits the text. The longest-match lookup is here, because building that crate's trie
//! would take longer than the rest of a `kb ask`.

use std::collections::HashMap;

use tokenizers::normalizers::BertNormalizer;
use tokenizers::pipeline::{Normalize, PreTokenize, PreTokenizerScratch};
use tokenizers::pre_tokenizers::BertPreTokenizer;

const UNKNOWN: u32 = 100;
pub const START: u32 = 101;
pub const SEPARATOR: u32 = 102;

/// BERT reads a longer word as unknown.
const MAX_WORD_CHARS: usize = 100;
const MAX_PIECE_BYTES: usize = 18;
/// Text is cut to this many bytes for each token wanted, before any work is done on it.
const BYTES_PER_TOKEN: usize = 32;

pub struct Vocabulary {
    first_pieces: HashMap<Box<str>, u32>,
    later_pieces: HashMap<Box<str>, u32>,
}

impl Vocabulary {
    /// `entries` has one piece on each line, in the order of their ids.
    pub fn new(entries: &str) -> Self {
        let (mut first_pieces, mut later_pieces) = (HashMap::with_capacity(25_000), HashMap::with_capacity(6_000));
        for (entry, id) in entries.lines().zip(0..) {
            match entry.strip_prefix("##") {
                Some(piece) => later_pieces.insert(piece.into(), id),
                None => first_pieces.insert(entry.into(), id),
            };
        }
        Self { first_pieces, later_pieces }
    }

    pub fn whole_word(&self, word: &str) -> Option<u32> {
        self.first_pieces.get(word.to_lowercase().as_str()).copied()
    }

    /// Appends the tokens of `text` until `tokens` holds `limit`.
    pub fn append(&self, text: &str, tokens: &mut Vec<u32>, limit: usize) {
        let text = &text[..text.floor_char_boundary(limit * BYTES_PER_TOKEN)];
        let text = BertNormalizer::default().normalize(text).expect("cleaning accepts any text");
        let mut words = Vec::new();
        BertPreTokenizer
            .pre_tokenize(&text, &mut PreTokenizerScratch::default(), &mut words)
            .expect("splitting accepts any text");
        for word in words {
            let before = tokens.len();
            if before >= limit {
                break;
            }
            if self.append_pieces(&text[word.range()], tokens).is_none() {
                tokens.truncate(before);
                tokens.push(UNKNOWN);
            }
        }
        tokens.truncate(limit);
    }

    /// `None` if some part of the word is no piece.
    fn append_pieces(&self, word: &str, tokens: &mut Vec<u32>) -> Option<()> {
        if word.chars().count() > MAX_WORD_CHARS {
            return None;
        }
        let (mut rest, mut pieces) = (word, &self.first_pieces);
        while !rest.is_empty() {
            let mut ends = (1..=rest.len().min(MAX_PIECE_BYTES)).rev();
            let (end, id) = ends.find_map(|end| Some((end, *pieces.get(rest.get(..end)?)?)))?;
            tokens.push(id);
            (rest, pieces) = (&rest[end..], &self.later_pieces);
        }
        Some(())
    }
}
