//! Erases a question that should never have been pasted, from every file of ours that may hold it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;

use super::decisions::Decisions;
use super::{cache, describe};
use crate::answer::{quote, shortened};
use crate::feedback::{Log, Record};
use crate::files;
use crate::lessons::{self, question_id};
use crate::root::Root;
use crate::scan::credentials;
use crate::state::Saved;

const MARK: &str = "[forgotten]";
/// A shorter text turns up by chance in what is not about it, so it is erased only where it stands alone.
const TELLING_BYTES: usize = 12;
/// Traces and torn lines may hold only the beginning of a long question.
const OPENING_BYTES: usize = 120;

/// How many of each held the question.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forgotten {
    pub feedback_lines: usize,
    pub lessons: usize,
    pub traces: usize,
    pub draft_files: usize,
}

/// Blocks. `id` is that of a question, or of an answer to it; `None` if nothing has that id.
pub fn forget(root: &Root, log: &Log, id: &str) -> Result<Option<Forgotten>> {
    let (history, traces) = (log.read()?, files_under(&root.dir.join(".kb").join("traces")));
    let has_id = |record: &&Record| record.id.as_deref() == Some(id) || question_id(&record.question) == id;
    let traced = traces.iter().filter(|file| file.file_stem().is_some_and(|stem| stem == id));
    let mut questions: BTreeSet<String> =
        history.records.iter().filter(has_id).map(|record| record.question.clone()).collect();
    questions.extend(traced.filter_map(|file| traced_question(file)).chain(lessons::question_of(root, id)?));
    let ids: BTreeSet<String> = questions.iter().map(|question| question_id(question)).collect();
    let is_known = !ids.is_empty() || log.uses()?.iter().any(|answer| answer.id == id);
    if !is_known {
        return Ok(None);
    }
    let is_it = |record: &Record| ids.contains(&question_id(&record.question));
    let records: Vec<&Record> = history.records.iter().filter(|record| is_it(record)).collect();
    let answers: BTreeSet<&str> =
        records.iter().filter_map(|record| record.id.as_deref()).filter(|id| !id.is_empty()).collect();
    questions.extend(records.iter().map(|record| record.question.clone()));
    let texts = Texts::of(&questions, records.iter().map(|record| record.note.as_str()));

    let mut forgotten = Forgotten::default();
    for id in &ids {
        forgotten.lessons +=
            usize::from(lessons::question_of(root, id)?.is_some() && lessons::undo(root, id).map(|_| true)?);
        Decisions::change(root, |decisions| decisions.forget(id))?;
    }
    for file in &traces {
        let is_its_own = traced_question(file).is_some_and(|question| ids.contains(&question_id(&question)));
        if is_its_own || texts.is_begun_in(&files::read_text_if_present(file)?.unwrap_or_default()) {
            std::fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))?;
            forgotten.traces += 1;
        }
    }
    for file in files_under(&root.state_dir().join("drafts")) {
        forgotten.draft_files += usize::from(texts.erase_from(&file)?);
    }
    // The feedback goes last: if anything above fails, the id still finds the question for another try.
    let is_erased = |record: &Record| is_it(record) || record.id.as_deref().is_some_and(|id| answers.contains(id));
    forgotten.feedback_lines = log.erase(is_erased, |line| texts.is_begun_in(line))?;
    cache::clear(root)?;
    Ok(Some(forgotten))
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).follow_root_links(false).into_iter();
    let entries = entries.filter_entry(|entry| entry.file_name() != ".git").flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

fn traced_question(trace: &Path) -> Option<String> {
    let first: Value = serde_json::from_str(files::read_text(trace).ok()?.lines().next()?).ok()?;
    Some(first.get("question")?.as_str()?.to_owned())
}

/// The forms in which a question and its notes get copied.
struct Texts {
    /// The longest first.
    forms: Vec<String>,
    /// How each question begins, as JSON writes it.
    openings: Vec<String>,
}

impl Texts {
    fn of<'a>(questions: &BTreeSet<String>, notes: impl Iterator<Item = &'a str>) -> Self {
        let (mut forms, mut openings) = (Vec::new(), Vec::new());
        for question in
            questions.iter().flat_map(|text| [text.trim().to_owned(), credentials::mask(text.trim()).into()])
        {
            let opening = Value::from(&question[..question.floor_char_boundary(OPENING_BYTES)]).to_string();
            openings.push(if question.len() < TELLING_BYTES { opening } else { opening[1..opening.len() - 1].into() });
            forms.extend(question.lines().map(str::trim).filter(|line| line.len() >= TELLING_BYTES).map(String::from));
            forms.extend([describe::title(&question), question]);
        }
        forms.extend(notes.map(|note| credentials::mask(note.trim()).into_owned()));
        // Drafts hold them as Markdown, on one line.
        let one_line = |form: &String| shortened(form, usize::MAX);
        forms.extend(Vec::from_iter(forms.iter().flat_map(|form| [one_line(form), quote::escape(&one_line(form))])));
        forms.retain(|form| !form.is_empty());
        forms.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        forms.dedup();
        Self { forms, openings }
    }

    fn is_begun_in(&self, json: &str) -> bool {
        self.openings.iter().any(|opening| json.contains(opening))
    }

    /// Returns whether the file held any. JSON stays valid.
    fn erase_from(&self, file: &Path) -> Result<bool> {
        let Ok(old) = std::fs::read_to_string(file) else { return Ok(false) };
        let new = match file.extension().and_then(|ending| ending.to_str()) {
            Some("json") => self.erased_json(&old),
            Some("jsonl") => old.split('\n').map(|line| self.erased_json(line)).collect::<Vec<_>>().join("\n"),
            _ => self.erased(&old),
        };
        if new != old {
            files::write_atomically(file, new.as_bytes())?;
        }
        Ok(new != old)
    }

    fn erased_json(&self, json: &str) -> String {
        let Ok(old) = serde_json::from_str::<Value>(json) else { return self.erased(json) };
        let mut new = old.clone();
        self.erase_in(&mut new);
        if new == old { json.into() } else { new.to_string() }
    }

    fn erase_in(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.erased(text),
            Value::Array(values) => values.iter_mut().for_each(|value| self.erase_in(value)),
            Value::Object(fields) => fields.values_mut().for_each(|value| self.erase_in(value)),
            _ => {}
        }
    }

    fn erased(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for form in &self.forms {
            if form.len() >= TELLING_BYTES || text == *form {
                text = text.replace(form, MARK);
            }
            // A copy that was cut short goes up to the end of its line.
            let opening = &form[..form.floor_char_boundary(OPENING_BYTES)];
            while let Some(start) = text.find(opening).filter(|_| opening.len() < form.len()) {
                let rest = start + opening.len();
                text.replace_range(start..text[rest..].find('\n').map_or(text.len(), |end| rest + end), MARK);
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_go_also_when_escaped_or_cut_short() {
        let long = "the *ledger* of Quuxley is wrong ".repeat(9);
        let texts = Texts::of(
            &["Who is [Quuxley]?".into(), long.clone(), "id".into()].into(),
            ["ask Quuxley's lead"].into_iter(),
        );
        let draft = format!("# Who is \\[Quuxley\\]?\nAsked: {}…\nNote: ask Quuxley's lead\nvalid\n", &long[..200]);
        assert_eq!(texts.erased(&draft), format!("# {MARK}\nAsked: {MARK}\nNote: {MARK}\nvalid\n"));
    }
}
