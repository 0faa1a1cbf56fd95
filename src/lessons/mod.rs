//! What people have taught: that a section answers a question, and so its rewordings.
//!
//! A lesson holds no answer. It points to a section, which is quoted as it stands today.

mod bookmark;
mod rewording;

use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::corpus::Document;
use crate::index::Library;
use crate::retrieve::Retrieval;
use crate::root::Root;
use crate::state::Saved;
use crate::{corpus, files};
use bookmark::Bookmark;

const MAX_LESSONS: usize = 5000;
const NOTICE: &str = "This answer was taught";

#[derive(Default, Serialize, Deserialize)]
struct Book {
    /// The oldest first.
    lessons: Vec<Lesson>,
}

impl Saved for Book {
    const FILE: &str = "lessons.json";
    const FORMAT: u32 = 1;
}

#[derive(Clone, Serialize, Deserialize)]
struct Lesson {
    id: String,
    question: String,
    /// The question as retrieval reads it, by which it is known again.
    read_as: String,
    at: Timestamp,
    section: Bookmark,
}

/// The section that a lesson gives for a question.
pub struct Taught {
    pub document: Arc<Document>,
    pub section: usize,
    /// Tells the reader that this answer was taught.
    pub notice: String,
}

/// A lesson as it stands today.
#[derive(Debug, Serialize)]
pub struct Listed {
    pub id: String,
    pub question: String,
    pub at: Timestamp,
    /// Where the section is now; or where it was, if the lesson has lapsed.
    pub path: String,
    pub heading: String,
    pub url: Option<String>,
    /// Its section is gone, so it has no effect.
    pub lapsed: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum LessonError {
    #[error("{0} is no section of an indexed document; give it as kb/PATH#HEADING, as its link does")]
    NoSuchSection(String),
    #[error("{0} is not written yet, so it answers nothing; write it first")]
    Unwritten(String),
    #[error("there are {MAX_LESSONS} lessons already; undo some, or put their words into the documents")]
    Full,
    #[error("no lesson has the id {0}; `kb lessons` lists them")]
    NoSuchLesson(String),
    #[error(transparent)]
    Failed(#[from] anyhow::Error),
}

/// Blocks. `question` is masked already, and `section` is a path or address with an anchor. Replaces an earlier lesson
/// for the same question, and returns the id.
pub fn teach(library: &Library, question: &str, section: &str) -> Result<String, LessonError> {
    let snapshot = library.snapshot();
    let (document, at) = bookmark::named(&snapshot, section)?.ok_or(LessonError::NoSuchSection(section.into()))?;
    if !bookmark::is_written(&document, at) {
        return Err(LessonError::Unwritten(section.into()));
    }
    let lesson = Lesson {
        id: question_id(question),
        question: question.into(),
        read_as: crate::retrieve::Query::new(question, &snapshot, library.models().as_deref())?.text,
        at: Timestamp::now(),
        section: Bookmark::new(library, &document, at)?,
    };
    Book::change(library.root(), |book| {
        book.lessons.retain(|earlier| earlier.id != lesson.id);
        let id = (book.lessons.len() < MAX_LESSONS).then(|| lesson.id.clone()).ok_or(LessonError::Full)?;
        book.lessons.push(lesson);
        Ok(id)
    })?
}

/// Returns the question of the lesson undone.
pub fn undo(root: &Root, id: &str) -> Result<String, LessonError> {
    let question = question_of(root, id)?.ok_or(LessonError::NoSuchLesson(id.into()))?;
    Book::change(root, |book| book.lessons.retain(|lesson| lesson.id != id))?;
    Ok(question)
}

pub fn question_of(root: &Root, id: &str) -> Result<Option<String>> {
    Ok(Book::load(root)?.lessons.into_iter().find(|lesson| lesson.id == id).map(|lesson| lesson.question))
}

/// Blocks. The latest first.
pub fn list(library: &Library) -> Result<Vec<Listed>> {
    let listed = |Lesson { id, question, at, section, .. }: Lesson| {
        let now = section.open(library)?;
        let url = now.as_ref().map(|(document, at)| corpus::url(&document.path, &document.sections[*at].anchor));
        let (path, trail) = now.map_or((section.path, section.trail), |(document, at)| {
            (document.path.clone(), document.sections[at].trail.clone())
        });
        Ok(Listed { id, question, at, path, heading: trail.join(" > "), lapsed: url.is_none(), url })
    };
    Book::load(library.root())?.lessons.into_iter().rev().map(listed).collect()
}

/// Changes whenever the lessons do.
pub fn fingerprint(root: &Root) -> String {
    files::sha256(std::fs::read(root.state_dir().join(Book::FILE)).unwrap_or_default())
}

/// With no lessons this costs one look for their file. Damaged lessons must not keep an answer from whoever is on call.
pub fn recall(library: &Library, found: &Retrieval) -> Option<Taught> {
    let recall = || -> Result<Option<Taught>> {
        let lessons = Book::load(library.root())?.lessons;
        let Some((lesson, document, section)) = rewording::closest(library, &lessons, found)? else { return Ok(None) };
        let (day, id) = (lesson.at.to_string(), &lesson.id);
        let notice = format!(
            "{NOTICE}: on {day:.10} someone said that this section answers this question or one like it (lesson {id})."
        );
        Ok(Some(Taught { document, section, notice }))
    };
    recall().inspect_err(|error| tracing::warn!("the lessons were not used: {error:#}")).ok()?
}

/// Whether a notice is the one that a taught answer carries.
pub fn is_notice(notice: &str) -> bool {
    notice.starts_with(NOTICE)
}

/// Twelve hexadecimal digits, the same for questions that differ only in case, spacing and punctuation.
pub fn question_id(question: &str) -> String {
    let lowered = question.to_lowercase();
    let words: Vec<&str> = lowered.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut id = files::sha256(words.join(" "));
    id.truncate(12);
    id
}
