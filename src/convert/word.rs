//! A Word file as markdown, by way of HTML, so that lists and tables are written in one place.

use std::collections::HashMap;
use std::io::{Cursor, Read};

use anyhow::{Context, Result, ensure};
use quick_xml::escape::{escape, unescape};
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::{Converted, MAX_BYTES, html};
use crate::files;

const CODE_LOOKS: [&str; 7] = ["code", "preformatted", "verbatim", "courier", "consolas", "menlo", "mono"];

pub fn convert(bytes: &[u8]) -> Result<Converted> {
    let mut archive = ZipArchive::new(Cursor::new(bytes))?;
    let mut part = |name: &str| read_part(&mut archive, name);
    let document = part("word/document.xml")?;
    let body = document.at(&["document", "body"]).context("it has no text")?;
    let mut writer = Writer {
        styles: part("word/styles.xml")?.index("styles", "style", "styleId"),
        links: part("word/_rels/document.xml.rels")?.index("Relationships", "Relationship", "Id"),
        numbering: part("word/numbering.xml")?,
        counters: HashMap::new(),
        dropped: 0,
    };
    let converted = html::convert(&writer.blocks(body))?;
    Ok(Converted { dropped: converted.dropped + writer.dropped, ..converted })
}

/// An XML element, with names stripped of their prefix.
#[derive(Default)]
struct Xml {
    name: String,
    attributes: Vec<(String, String)>,
    children: Vec<Xml>,
    text: String,
}

impl Xml {
    fn new(start: &BytesStart) -> Result<Self> {
        let mut attributes = Vec::new();
        for attribute in start.attributes() {
            let attribute = attribute?;
            attributes.push((attribute.key.local_name().to_string(), unescape(&attribute.value)?.into_owned()));
        }
        Ok(Self { name: start.local_name().to_string(), attributes, ..Self::default() })
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    fn all(&self, name: &str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |element, name| element.children.iter().find(|child| child.name == *name))
    }

    fn value(&self, path: &[&str]) -> Option<&str> {
        self.at(path)?.get("val")
    }

    fn index(self, root: &str, name: &str, key: &str) -> HashMap<String, Self> {
        let elements = self.children.into_iter().filter(|child| child.name == root).flat_map(|root| root.children);
        elements.filter(|child| child.name == name).filter_map(|child| Some((child.get(key)?.into(), child))).collect()
    }
}

/// A part that is absent reads as empty.
fn read_part(archive: &mut ZipArchive<Cursor<&[u8]>>, name: &str) -> Result<Xml> {
    let mut bytes = Vec::new();
    if let Ok(part) = archive.by_name(name) {
        part.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    }
    ensure!(bytes.len() <= MAX_BYTES, "it unpacks to more than {} MB", MAX_BYTES >> 20);
    let text = files::decode(&bytes);
    let mut reader = quick_xml::Reader::from_str(&text);
    reader.config_mut().expand_empty_elements = true;
    let (mut current, mut parents) = (Xml::default(), Vec::new());
    loop {
        match reader.read_event()? {
            Event::Start(start) => parents.push(std::mem::replace(&mut current, Xml::new(&start)?)),
            Event::End(_) => {
                let child = std::mem::replace(&mut current, parents.pop().context("its XML is damaged")?);
                current.children.push(child);
            }
            Event::Text(text) => current.text.push_str(&text),
            Event::GeneralRef(name) => current.text.push_str(&unescape(&format!("&{};", &*name))?),
            Event::Eof => return parents.is_empty().then_some(current).context("it is cut short"),
            _ => {}
        }
        ensure!(parents.len() <= html::MAX_DEPTH, "it nests more than {} deep", html::MAX_DEPTH);
    }
}

struct Writer {
    styles: HashMap<String, Xml>,
    links: HashMap<String, Xml>,
    numbering: Xml,
    /// The last number of each level of each list: Word goes on counting after a paragraph between two steps.
    counters: HashMap<String, Vec<usize>>,
    dropped: usize,
}

/// A stretch of text, with the HTML that opens and closes its formatting.
struct Run {
    text: String,
    tags: Vec<String>,
}

impl Writer {
    fn blocks(&mut self, parent: &Xml) -> String {
        let mut html = String::new();
        let mut lists: Vec<&str> = Vec::new();
        for child in &parent.children {
            let item = self.list_item(child);
            let depth = item.map_or(0, |(level, ..)| level + 1);
            while lists.len() > depth || (lists.len() == depth && lists.last() != item.as_ref().map(|item| &item.1)) {
                html += &format!("</li></{}>", lists.pop().unwrap_or_default());
            }
            match item {
                Some(_) if lists.len() == depth => html += "</li><li>",
                Some((_, tag, number)) => {
                    html += &format!("<{tag} start={number}><li>").repeat(depth - lists.len());
                    lists.resize(depth, tag);
                }
                None => {}
            }
            html += &match child.name.as_str() {
                "p" => self.paragraph(child, item.is_some()),
                "tbl" => self.table(child),
                "sdt" if child.at(&["sdtPr", "docPartObj"]).is_some() => String::new(),
                "sdt" | "sdtContent" | "ins" | "customXml" => self.blocks(child),
                _ => String::new(),
            };
        }
        html.extend(lists.iter().rev().map(|tag| format!("</li></{tag}>")));
        // Word makes a paragraph of each line of code.
        html.replace("</pre><pre>", "\n")
    }

    /// The level, list tag and number of a paragraph that is an item.
    fn list_item(&mut self, paragraph: &Xml) -> Option<(usize, &'static str, usize)> {
        let style = paragraph.value(&["pPr", "pStyle"]).and_then(|id| self.styles.get(id));
        let marker = paragraph.at(&["pPr", "numPr"]).or_else(|| style?.at(&["pPr", "numPr"]))?;
        let list = marker.value(&["numId"]).filter(|&id| id != "0" && self.heading_level(paragraph).is_none())?;
        let level = marker.value(&["ilvl"]).and_then(|level| level.parse().ok()).unwrap_or(0).min(8);
        let format = self.numbering.at(&["numbering"]).and_then(|numbering| {
            let kind = numbering.all("num").find(|num| num.get("numId") == Some(list))?.value(&["abstractNumId"]);
            let levels = numbering.all("abstractNum").find(|levels| levels.get("abstractNumId") == kind)?;
            levels.all("lvl").nth(level)?.value(&["numFmt"])
        });
        let counters = self.counters.entry(list.into()).or_default();
        counters.resize(level + 1, 0);
        counters[level] += 1;
        Some((level, if format.is_none_or(|format| format == "bullet") { "ul" } else { "ol" }, counters[level]))
    }

    /// Ids are translated in other languages' Word; names are not.
    fn style_name(&self, id: Option<&str>) -> String {
        id.map(|id| self.styles.get(id).and_then(|style| style.value(&["name"])).unwrap_or(id))
            .unwrap_or("")
            .to_lowercase()
    }

    fn heading_level(&self, paragraph: &Xml) -> Option<u8> {
        match self.style_name(paragraph.value(&["pPr", "pStyle"])).as_str() {
            "title" => Some(1),
            style => style.strip_prefix("heading")?.trim().parse().ok().map(|level: u8| level.clamp(1, 6)),
        }
    }

    fn paragraph(&mut self, paragraph: &Xml, is_item: bool) -> String {
        let style = self.style_name(paragraph.value(&["pPr", "pStyle"]));
        let mut runs = Vec::new();
        self.runs(paragraph, &[], &mut runs);
        let is_code = |run: &Run| run.tags.iter().any(|tag| tag == "code");
        let plain = || runs.iter().map(|run| escape(&run.text)).collect::<String>();
        let marked = || runs.iter().map(Run::html).collect::<String>();
        match self.heading_level(paragraph) {
            Some(level) if !runs.is_empty() => format!("<h{level}>{}</h{level}>", plain()),
            _ if style.starts_with("toc") => String::new(),
            _ if is_item => marked(),
            _ if looks_like_code(&style) || (!runs.is_empty() && runs.iter().all(is_code)) => {
                format!("<pre>{}</pre>", plain())
            }
            _ if style.contains("quote") => format!("<blockquote>{}</blockquote>", marked()),
            _ => format!("<p>{}</p>", marked()),
        }
    }

    /// Neighbours that look alike are joined, as Word splits words wherever they were edited.
    fn runs(&mut self, parent: &Xml, tags: &[String], runs: &mut Vec<Run>) {
        for child in &parent.children {
            let text = match child.name.as_str() {
                "t" => child.text.as_str(),
                "tab" => "\t",
                "br" | "cr" => "\n",
                "noBreakHyphen" => "-",
                "pPr" | "rPr" | "del" | "moveFrom" => continue,
                "drawing" | "pict" | "object" | "oMath" | "AlternateContent" | "footnoteReference" => {
                    self.dropped += 1;
                    continue;
                }
                _ => {
                    self.runs(child, &[tags, &self.tags(child)].concat(), runs);
                    continue;
                }
            };
            match runs.last_mut() {
                Some(last) if last.tags == tags => last.text.push_str(text),
                _ => runs.push(Run { text: text.into(), tags: tags.to_vec() }),
            }
        }
    }

    fn tags(&self, element: &Xml) -> Vec<String> {
        let is_on =
            |name| element.at(&["rPr", name]).is_some_and(|flag| !matches!(flag.get("val"), Some("0" | "false")));
        let font = element.at(&["rPr", "rFonts"]).and_then(|fonts| fonts.get("ascii")).unwrap_or("").to_lowercase();
        let is_code = looks_like_code(&font) || looks_like_code(&self.style_name(element.value(&["rPr", "rStyle"])));
        let target = element.get("id").and_then(|id| self.links.get(id)?.get("Target"));
        let looks = [("s", is_on("strike")), ("b", is_on("b")), ("i", is_on("i")), ("code", is_code)];
        let looks = looks.into_iter().filter(|(_, is_on)| *is_on).map(|(tag, _)| tag.to_owned());
        target.map(|target| format!("a href=\"{}\"", escape(target))).into_iter().chain(looks).collect()
    }

    fn table(&mut self, table: &Xml) -> String {
        let mut html = String::from("<table>");
        for (number, row) in table.all("tr").enumerate() {
            html += "<tr>";
            for cell in row.all("tc") {
                let tag = if number == 0 { "th" } else { "td" };
                let span: u8 = cell.value(&["tcPr", "gridSpan"]).and_then(|span| span.parse().ok()).unwrap_or(1);
                html += &format!("<{tag} colspan={span}>{}</{tag}>", self.blocks(cell));
            }
        }
        html + "</table>"
    }
}

impl Run {
    fn html(&self) -> String {
        let wrap = |inner, tag: &String| format!("<{tag}>{inner}</{}>", tag.split(' ').next().unwrap_or(tag));
        self.tags.iter().rev().fold(escape(&self.text).replace('\n', "<br>"), wrap)
    }
}

fn looks_like_code(name: &str) -> bool {
    name.split(' ').any(|word| CODE_LOOKS.iter().any(|look| word.starts_with(look))) || name == "sourcecode"
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::convert::{Format, to_markdown};

    fn convert(body: &str) -> Converted {
        let numbering = r#"<w:numbering><w:abstractNum w:abstractNumId="7"><w:lvl><w:numFmt w:val="decimal"/></w:lvl>
            </w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="7"/></w:num></w:numbering>"#;
        let links = r#"<Relationships><Relationship Id="r1" Target="https://example.com/?a&amp;b"/></Relationships>"#;
        let document = format!("<w:document><w:body>{body}</w:body></w:document>");
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, text) in
            [("document.xml", &*document), ("numbering.xml", numbering), ("_rels/document.xml.rels", links)]
        {
            zip.start_file(format!("word/{name}"), zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        to_markdown(Format::Word, zip.finish().unwrap().get_ref()).unwrap()
    }

    fn paragraph(properties: &str, text: &str) -> String {
        format!("<w:p><w:pPr>{properties}</w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>")
    }

    #[test]
    fn steps_keep_their_numbers_around_code() {
        let (step, code) = (r#"<w:numPr><w:numId w:val="1"/></w:numPr>"#, r#"<w:pStyle w:val="Code"/>"#);
        let heading = r#"<w:pStyle w:val="Heading1"/>"#;
        let parts =
            [(heading, "Restart"), (step, "Stop"), (code, "a &lt; b &amp;&amp;"), (code, "  c"), (step, "Start")];
        let markdown = convert(&parts.map(|(properties, text)| paragraph(properties, text)).concat()).markdown;
        assert_eq!(markdown, "# Restart\n\n1. Stop\n\n```\na < b &&\n  c\n```\n\n2. Start\n");
    }

    #[test]
    fn tables_and_links_stay_and_deleted_text_goes() {
        let converted = convert(&format!(
            r#"<w:p><w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:r><w:drawing/></w:r>
               <w:hyperlink r:id="r1"><w:r><w:t>da</w:t></w:r><w:r><w:t>sh</w:t></w:r></w:hyperlink></w:p>
               <w:tbl><w:tr><w:tc>{}</w:tc></w:tr><w:tr><w:tc>{}</w:tc></w:tr></w:tbl>"#,
            paragraph("", "Port"),
            paragraph("", "5432"),
        ));
        assert_eq!(converted.markdown, "[dash](https://example.com/?a&b)\n\n| Port |\n| --- |\n| 5432 |\n");
        assert_eq!(converted.dropped, 1);
    }
}
