//! How much of an answer that is still arriving can be checked and shown.

use super::MAX_ANSWER_BYTES;
use super::claims::{self, Claim, Role};
use super::refusal::MARK;

/// The longest prefix that ends with a whole block, cites every claim, and leaves no procedure or lead-in open.
pub fn settled(partial: &str) -> &str {
    let partial =
        &partial[..partial.floor_char_boundary(partial.find(MARK).unwrap_or(usize::MAX).min(MAX_ANSWER_BYTES))];
    // The last line may yet turn out to be a step, a fence or a citation.
    let lines = &partial[..partial.rfind('\n').map_or(0, |at| at + 1)];
    let (claims, _) = claims::read(lines, &[]);
    let blocks: Vec<&[Claim]> = claims.chunk_by(|a, b| a.outer == b.outer).collect();
    let (mut ends, mut in_procedure) = (Vec::new(), false);
    for (index, block) in blocks.iter().enumerate() {
        let (last, next) = (&block[block.len() - 1], blocks.get(index + 1).map(|next| &next[0]));
        in_procedure |= block.iter().any(is_step);
        let end = next.map_or(lines.len(), |next| next.outer.start);
        // After steps, a remark may be followed by more of them.
        let is_whole = match next {
            Some(next) if next.role == Role::Heading => !is_step(next),
            Some(next) => !in_procedure || (!block.iter().any(is_step) && !is_step(next) && next.role != Role::LeadIn),
            None => {
                !in_procedure
                    && lines[last.outer.end.min(lines.len())..].contains('\n')
                    && lines.trim_end_matches([' ', '\r', '\n']).len() + 1 < lines.len()
            }
        };
        if is_whole && !matches!(last.role, Role::LeadIn | Role::Heading) {
            ends.push(end);
            in_procedure = false;
        }
    }
    // A citation further on does not help a prefix that lacks it.
    let is_cited = |prefix: &&str| {
        let (claims, paths) = claims::read(prefix, &[]);
        !paths.is_empty() && claims.iter().all(|claim| !claim.needs_citation() || !claim.paths.is_empty())
    };
    let first_uncited = claims
        .iter()
        .find(|claim| claim.needs_citation() && claim.paths.is_empty())
        .map_or(usize::MAX, |claim| claim.outer.start);
    ends.into_iter()
        .rev()
        .filter(|&end| end <= first_uncited)
        .map(|end| lines[..end].trim_end())
        .find(is_cited)
        .unwrap_or_default()
}

fn is_step(claim: &Claim) -> bool {
    claim.procedure.is_some() || claim.in_list || claim.role == Role::Code
}
