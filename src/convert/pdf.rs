//! A PDF's text as markdown. Type size tells headings, and letters of one width tell code.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use pdf_extract::content::Content;
use pdf_extract::{Dictionary, Document, MediaBox, Object, ObjectId, OutputDev, OutputError, Transform};

use super::{Converted, markdown};

const MAX_GLYPHS: usize = 1 << 16;
const MAX_DEPTH: usize = 32;
const MAX_FORMS_ON_A_PAGE: usize = 10_000;

pub fn convert(bytes: &[u8]) -> Result<Converted> {
    let mut document = Document::load_mem(bytes).ok().context("it is damaged, or not a PDF; export it again")?;
    ensure!(!document.is_encrypted(), "it needs a password; save a copy without one");
    let dropped = blank_images(&mut document);
    mend_widths(&mut document);
    for page in document.get_pages().into_values() {
        let resources = page_resources(&document, document.get_dictionary(page)?)?;
        check_forms(&document, &document.get_page_content(page)?, resources, 0, &mut 0)?;
    }
    let mut lines = Lines::default();
    pdf_extract::output_doc(&document, &mut lines)?;
    lines.0.retain(|line| !line.text.trim().is_empty());
    ensure!(!lines.0.is_empty(), "it holds no text; if it is a scan, run text recognition (OCR) on it first");
    Ok(Converted { markdown: write(&lines.0), dropped })
}

/// The extractor would run an image's pixels as drawing commands.
fn blank_images(document: &mut Document) -> usize {
    let streams = document.objects.values_mut().filter_map(|object| object.as_stream_mut().ok());
    let mut count = 0;
    for image in
        streams.filter(|stream| stream.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|n| n == b"Image"))
    {
        image.set_plain_content(Vec::new());
        count += 1;
    }
    count
}

/// The extractor misreads glyph widths that are given as a range, as browsers give them, and then splits words.
fn mend_widths(document: &mut Document) {
    let mended = |(id, font): (&ObjectId, &Object)| {
        let widths = font.as_dict().ok()?.get_deref(b"W", document).ok()?.as_array().ok()?;
        font.as_dict().is_ok_and(|font| font.has(b"CIDSystemInfo")).then(|| (*id, widths_as_lists(widths)))
    };
    for (id, widths) in document.objects.iter().filter_map(mended).collect::<Vec<_>>() {
        document.get_dictionary_mut(id).expect("it was just read").set("W", widths);
    }
}

/// `first last width` becomes `first [width width ...]`.
fn widths_as_lists(mut widths: &[Object]) -> Vec<Object> {
    let (mut lists, mut glyphs_left) = (Vec::new(), MAX_GLYPHS);
    loop {
        widths = match widths {
            [Object::Integer(first), Object::Integer(last), width, rest @ ..] => {
                let count = usize::try_from(last.saturating_sub(*first)).map_or(0, |more| more + 1).min(glyphs_left);
                glyphs_left -= count;
                lists.extend([Object::Integer(*first), Object::Array(vec![width.clone(); count])]);
                rest
            }
            [first, list, rest @ ..] => {
                lists.extend([first.clone(), list.clone()]);
                rest
            }
            _ => return lists,
        };
    }
}

fn entry<'a>(document: &'a Document, dictionary: &'a Dictionary, key: &[u8]) -> Option<&'a Dictionary> {
    dictionary.get_deref(key, document).and_then(Object::as_dict).ok()
}

// The extractor follows parents and forms without limit. A loop there overflows the stack, which ends the process.
fn page_resources<'a>(document: &'a Document, page: &'a Dictionary) -> Result<Option<&'a Dictionary>> {
    let ancestors = || std::iter::successors(Some(page), |node| entry(document, node, b"Parent"));
    ensure!(ancestors().nth(MAX_DEPTH).is_none(), "its pages refer to each other in a loop; export it again");
    Ok(ancestors().find_map(|node| entry(document, node, b"Resources")))
}

fn check_forms(
    document: &Document,
    content: &[u8],
    resources: Option<&Dictionary>,
    depth: usize,
    seen: &mut usize,
) -> Result<()> {
    let Some(forms) = resources.and_then(|resources| entry(document, resources, b"XObject")) else { return Ok(()) };
    ensure!(depth < MAX_DEPTH && *seen < MAX_FORMS_ON_A_PAGE, "its drawings nest without end; export it again");
    for operation in Content::decode(content)?.operations.iter().filter(|operation| operation.operator == "Do") {
        let Some(name) = operation.operands.first() else { continue };
        let form = forms.get_deref(name.as_name()?, document)?.as_stream()?;
        let content = form.decompressed_content().unwrap_or_else(|_| form.content.clone());
        *seen += 1;
        check_forms(document, &content, entry(document, &form.dict, b"Resources").or(resources), depth + 1, seen)?;
    }
    Ok(())
}

#[derive(Default)]
struct Lines(Vec<Line>);

#[derive(Default)]
struct Line {
    text: String,
    left: f64,
    right: f64,
    y: f64,
    size: f64,
    /// Where each character starts.
    starts: Vec<f64>,
}

impl Line {
    /// The distance from one character to the next, in monospace type.
    fn pitch(&self) -> Option<f64> {
        let steps = || self.starts.windows(2).map(|pair| pair[1] - pair[0]);
        let pitch = steps().reduce(f64::min).unwrap_or(self.right - self.left);
        let is_even = steps().all(|step| (step / pitch - (step / pitch).round()).abs() < 0.05);
        // Digits and some short words are even in any type. Narrow characters are so only in monospace.
        let has_narrow = self.text.trim_end().contains(['i', 'l', 't', 'r', 'f', ' ', '.', '-', '/', '{', '}']);
        (is_even && has_narrow && (0.49..0.7).contains(&(pitch / self.size))).then_some(pitch)
    }

    fn is_code(&self) -> bool {
        self.pitch().is_some()
    }

    fn follows(&self, above: &Self) -> bool {
        (0.0..self.size * 1.6).contains(&(above.y - self.y)) && (above.size - self.size).abs() < 0.5
    }
}

impl OutputDev for Lines {
    fn output_character(
        &mut self,
        at: &Transform,
        width: f64,
        _: f64,
        size: f64,
        text: &str,
    ) -> Result<(), OutputError> {
        let (x, y, size) = (at.m31, at.m32, size * at.determinant().abs().sqrt());
        if self.0.last().is_none_or(|line| line.text.is_empty() || (line.y - y).abs() > size * 0.5) {
            self.0.push(Line { left: x, right: x, y, size, ..Line::default() });
        }
        let line = self.0.last_mut().expect("one was just added");
        if x > line.right + size * 0.15 && !line.text.ends_with(' ') && text != " " {
            line.text.push(' ');
        }
        if text.starts_with(|c| ('\u{fb00}'..='\u{fb06}').contains(&c)) {
            line.text.extend(unicode_normalization::UnicodeNormalization::nfkc(text));
        } else {
            line.text.push_str(text);
        }
        line.right = x + width * size;
        line.starts.push(x);
        Ok(())
    }

    fn begin_page(&mut self, _: u32, _: &MediaBox, _: Option<(f64, f64, f64, f64)>) -> Result<(), OutputError> {
        self.0.push(Line::default());
        Ok(())
    }

    fn end_page(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn begin_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_line(&mut self) -> Result<(), OutputError> {
        Ok(())
    }
}

fn write(lines: &[Line]) -> String {
    let mut letters_by_size = BTreeMap::<i64, usize>::new();
    for line in lines.iter().filter(|line| !line.is_code()) {
        *letters_by_size.entry(line.size.round() as i64).or_default() += line.text.len();
    }
    // A file that is all in monospace is typewritten prose.
    let has_prose = !letters_by_size.is_empty();
    let body_size = letters_by_size.iter().max_by_key(|(_, letters)| **letters).map_or(0, |(size, _)| *size);
    let heading_sizes: Vec<_> = letters_by_size.into_keys().rev().filter(|size| size * 100 > body_size * 112).collect();
    let is_code = |line: &Line| has_prose && line.is_code();
    let blocks = lines.chunk_by(|above, line| match (is_code(above), is_code(line)) {
        (false, false) => line.follows(above),
        (above, line) => above && line,
    });
    let block = |lines: &[Line]| {
        if is_code(&lines[0]) {
            return code(lines);
        }
        let text: Vec<_> = lines.iter().map(|line| markdown::escape(line.text.trim()).replacen('•', "- ", 1)).collect();
        match heading_sizes.iter().position(|&size| size == lines[0].size.round() as i64) {
            Some(rank) => format!("{} {}", "#".repeat(rank.min(5) + 1), text.join(" ")),
            None => text.join("\n"),
        }
    };
    blocks.map(block).collect::<Vec<_>>().join("\n\n")
}

fn code(lines: &[Line]) -> String {
    let margin = lines.iter().map(|line| line.left).fold(f64::INFINITY, f64::min);
    let indented = |line: &Line| {
        let indent = ((line.left - margin) / line.pitch().unwrap_or(line.size)).round().clamp(0.0, 80.0);
        format!("{}{}", " ".repeat(indent as usize), line.text.trim_end())
    };
    markdown::code_block(&lines.iter().map(indented).collect::<Vec<_>>().join("\n"), "")
}

#[cfg(test)]
mod tests {
    use pdf_extract::{Stream, dictionary};

    use super::*;
    use crate::convert::{Format, to_markdown};

    /// One page, which can draw its own content as the form `/Self`.
    fn convert(content: &str) -> Result<Converted> {
        let mut pdf = Document::with_version("1.5");
        let font = |name: &str| dictionary! { "Type" => "Font", "Subtype" => "Type1", "BaseFont" => name };
        let (pages, content) = (pdf.new_object_id(), pdf.add_object(Stream::new(dictionary! {}, content.into())));
        let resources = dictionary! {
            "Font" => dictionary! { "H" => font("Helvetica"), "C" => font("Courier") },
            "XObject" => dictionary! { "Self" => content },
        };
        let page = pdf.add_object(dictionary! {
            "Type" => "Page", "Parent" => pages, "Contents" => content, "Resources" => resources,
            "MediaBox" => [0, 0, 600, 800].map(Object::from).to_vec(),
        });
        pdf.set_object(pages, dictionary! { "Type" => "Pages", "Kids" => vec![Object::from(page)], "Count" => 1 });
        let catalog = pdf.add_object(dictionary! { "Type" => "Catalog", "Pages" => pages });
        pdf.trailer.set("Root", catalog);
        let mut bytes = Vec::new();
        pdf.save_to(&mut bytes).unwrap();
        to_markdown(Format::Pdf, &bytes)
    }

    #[test]
    fn headings_prose_and_code_are_told_apart() {
        let content = "BT /H 20 Tf 50 700 Td (Failover) Tj /H 11 Tf 0 -30 Td (Promote the replica) Tj \
            0 -13 Td (like this:) Tj /C 10 Tf 0 -20 Td (pg_ctl promote < x) Tj ET";
        let expected = "# Failover\n\nPromote the replica\nlike this:\n\n```\npg_ctl promote < x\n```\n";
        assert_eq!(convert(content).unwrap().markdown, expected);
    }

    #[test]
    fn a_range_of_widths_becomes_a_list() {
        let list = |widths: &[i64]| Object::Array(widths.iter().copied().map(Object::from).collect());
        let widths = [0.into(), list(&[365]), 3.into(), 4.into(), 602.into()];
        assert_eq!(widths_as_lists(&widths), [0.into(), list(&[365]), 3.into(), list(&[602, 602])]);
    }

    #[test]
    fn a_scan_a_loop_and_a_panic_are_errors() {
        for (content, cause) in [("", "OCR"), ("/Self Do", "nest without end"), ("BT /Absent 9 Tf ET", "damaged")] {
            let error = format!("{:#}", convert(content).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }
}
