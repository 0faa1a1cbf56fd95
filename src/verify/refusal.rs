//! Tells a refusal from an answer that speaks of one.

use super::citations;
use super::markup::{self, Piece};
use super::text::on_one_line;

pub const MARK: &str = "NOT_IN_KB";

/// What is missing, if the text is a refusal. The mark may follow a preamble or be in bold; a quoted one is no refusal.
///
/// The reason is one line of the model's words, and has passed no check.
pub fn refusal(answer: &str) -> Option<String> {
    let pieces = markup::read(answer);
    let cites = pieces.iter().any(|piece| !citations::take_from_text(&mut piece.body.clone(), &[]).is_empty());
    let (index, at) = pieces.iter().enumerate().find_map(|(index, piece)| {
        let mut marks = piece.body.text.match_indices(MARK).map(|(at, _)| at);
        Some((index, marks.find(|&at| is_meant(piece, at, index == 0, cites))?))
    })?;
    let after = std::iter::once(&pieces[index].body.text[at + MARK.len()..])
        .chain(pieces.get(index + 1).map(|next| &*next.body.text));
    let mut reasons =
        after.map(|text| on_one_line(text.trim_start_matches(|c: char| c.is_whitespace() || ":：.,-–—*_".contains(c))));
    Some(reasons.find(|reason| !reason.is_empty()).unwrap_or_else(|| "the documents do not cover this".to_owned()))
}

fn is_meant(piece: &Piece, at: usize, is_first: bool, cites: bool) -> bool {
    let (before, after) = (&piece.body.text[..at], &piece.body.text[at + MARK.len()..]);
    let (before, next) = (before.trim_end_matches([' ', '*', '_']), after.trim_start_matches([' ', '*']));
    let opens_line = !before.rsplit('\n').next().unwrap_or_default().contains(char::is_alphanumeric);
    // "NOT_IN_KB means …" has the mark as its subject.
    let stands_alone = next.is_empty() || next.starts_with([':', '：', '.', '-', '–', '—', '\n']);
    if before.ends_with(['"', '\'']) || after.starts_with(|c: char| c.is_alphanumeric() || c == '_') {
        return false;
    }
    if piece.is_code() || piece.quoted || piece.body.code.iter().any(|code| code.contains(&at)) {
        return opens_line && stands_alone && (!cites || (is_first && before.is_empty() && next.starts_with(':')));
    }
    match cites {
        true => {
            stands_alone && (opens_line || before.ends_with(['.', '!', '?']) || before.eq_ignore_ascii_case("answer:"))
        }
        false => stands_alone || opens_line,
    }
}
