//! Every command in an answer equals a whole command in the cited document.

use std::sync::LazyLock;

use regex::Regex;

use super::environments::Bound;
use super::fault::Fault;
use super::programs::Standing;
use super::source::{Command, Source};
use super::statements::{self, Layout, Statement};
use super::text::{Text, excerpt, on_one_line, whole_matches};
use super::{Findings, literals, polarity, programs};

/// As evidence of which section an answer is from, a command counts for two sentences.
pub const WEIGHT: f32 = 2.0;

/// `lead_in` is the sentence before the block.
pub fn check_block(code: &str, lead_in: &str, source: &Source, findings: &mut Findings) {
    let attempt = |layout| {
        let (code, mut attempt) = (statements::split(code, layout), Findings::default());
        for statement in &code.statements {
            check(&statement.text, Standing::Offered, lead_in, source, &mut attempt);
            if statement.prompt.contains('@') {
                literals::check(&Text::plain(&statement.prompt), "", source, &[], &mut attempt);
            }
        }
        attempt.faults.extend(code.statements.windows(2).find_map(|pair| skipped(&pair[0], &pair[1], source)));
        for comment in &code.comments {
            check_comment(comment.trim(), source, &mut attempt);
        }
        attempt
    };
    // The model may label a block otherwise than the document does.
    let as_commands = attempt(Layout::Commands);
    let as_lines =
        (!as_commands.faults.is_empty()).then(|| attempt(Layout::Lines)).filter(|lines| lines.faults.is_empty());
    let Findings { faults, places, bounds } = as_lines.unwrap_or(as_commands);
    findings.faults.extend(faults.into_iter().chain(reindented(code, source)));
    findings.places.extend(places);
    findings.bounds.extend(bounds);
}

/// The fault, if two lines of YAML follow each other in the document too, but never at this distance.
fn reindented(code: &str, source: &Source) -> Option<Fault> {
    fn steps(text: &str) -> impl Iterator<Item = ([&str; 2], isize)> {
        static SETTING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"^\s*(?:- |[\w./"-]+:(?:\s|$))"#).unwrap());
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        let pairs = lines.clone().zip(lines.skip(1)).filter(|(a, b)| SETTING.is_match(a) && SETTING.is_match(b));
        pairs.map(|(a, b)| ([a.trim(), b.trim()], statements::indent(b) as isize - statements::indent(a) as isize))
    }
    let mut claimed = steps(code).peekable();
    claimed.peek()?;
    let stated: Vec<_> = steps(&source.document.markdown).collect();
    let (lines, _) = claimed.find(|step| !stated.contains(step) && stated.iter().any(|(lines, _)| *lines == step.0))?;
    Some(Fault::Indentation { line: lines[1].to_owned(), path: source.path() })
}

/// A model may add remarks of its own, but not a command that is commented out and cut short.
fn check_comment(comment: &str, source: &Source, findings: &mut Findings) {
    let mut written =
        source.sentences.iter().filter(|sentence| sentence.is_comment).map(|sentence| sentence.body.text.trim());
    if written.clone().any(|written| written == comment) {
        return;
    }
    let is_runnable = programs::is_command(comment) || programs::is_script(programs::head(comment));
    if is_runnable && written.any(|written| written.starts_with(comment)) {
        return check(comment, Standing::Offered, "", source, findings);
    }
    let comment = Text::plain(comment);
    check_sentence(&comment, source, findings);
    literals::check(&comment, "", source, &[], findings);
}

/// Checks inline code, and commands that nothing marks as code.
pub fn check_sentence(sentence: &Text, source: &Source, findings: &mut Findings) {
    let (mut before, mut last_end) = ("", None);
    for span in &sentence.code {
        // In "run `a` and `b`", what is said of the first holds for the second.
        let joiner = last_end.replace(span.end).and_then(|end| sentence.text.get(end..span.start));
        let is_listed =
            joiner.is_some_and(|words| matches!(words.trim_matches([' ', ',']), "" | "and" | "or" | "then"));
        if !(is_listed && programs::says_run(before)) {
            before = &sentence.text[..span.start];
        }
        let after = &sentence.text[span.end..];
        let mut code = statements::inline(&sentence.text[span.clone()]);
        // In "check it with `curl`." a program stands in the place of its command.
        let is_named = || after.trim_end().ends_with(':') || source.names(&code);
        let is_bare_program =
            (programs::ends_clause(after) || !is_named()) && source.longer_than(&code).next().is_some();
        let is_put_forward = programs::says_use(before) || (before.trim_end().ends_with(':') && code.contains(' '));
        let is_used = is_put_forward && (programs::is_script(&code) || is_bare_program);
        if programs::says_run(before) || is_used || programs::is_command(&code) {
            // The reader takes what stands next to the backticks for part of the command.
            if programs::adds_arguments(after) {
                code.extend([" ", programs::head(after).trim_end_matches(['.', ','])]);
            }
            if before.ends_with("sudo ") {
                code.insert_str(0, "sudo ");
            }
        } else if !code.contains(' ') {
            literals::check_name(&code, source, findings);
            continue;
        } else if is_phrase(&code, source) {
            continue;
        }
        check(&code, Standing::between(before, after), &sentence.text, source, findings);
    }
    let prose = sentence.prose();
    for span in programs::in_prose(&prose, |word| source.programs.contains(word)) {
        // Where the command ends is a guess, so the document's own commands are tried first.
        let rest = on_one_line(&sentence.text[span.start..]);
        let standing = Standing::between(&prose[..span.start], &prose[span.end..]);
        let guessed = on_one_line(&prose[span]);
        let known = source.commands.iter().map(|command| &command.text);
        let known = known
            .filter(|known| known.len() >= guessed.len() && rest.strip_prefix(*known).is_some_and(programs::can_end));
        let command = known.max_by_key(|known| known.len()).unwrap_or(&guessed);
        check(command, standing, &sentence.text, source, findings);
    }
}

/// `context` is the sentence that presents the command.
fn check(text: &str, standing: Standing, context: &str, source: &Source, findings: &mut Findings) {
    // A script that is named in passing and run with flags is not thereby offered without them.
    let is_cut_short =
        standing > Standing::Named && source.longer_than(text).any(|longer| longer.standing > Standing::Named);
    let equal = source
        .commands
        .iter()
        .filter(|command| command.text == text && (command.standing >= standing || !is_cut_short));
    let mut holders: Vec<(usize, Option<usize>)> =
        equal.map(|command| (command.sentence, command.run.map(|run| run.0))).collect();
    if holders.is_empty() {
        holders.extend(
            in_prose(text, if is_cut_short { standing } else { Standing::Named }, source)
                .map(|sentence| (sentence, None)),
        );
    }
    let warning = |&(sentence, block): &(usize, Option<usize>)| match block {
        Some(block) => Some(&source.sentences[block.checked_sub(1)?].body)
            .filter(|lead_in| polarity::forbids_next(&lead_in.prose())),
        None => Some(&source.sentences[sentence].body)
            .filter(|body| body.text.find(text).is_some_and(|at| polarity::forbids_next(&body.text[..at]))),
    };
    let context = context.replace(text, "");
    findings.bounds.extend(Bound::of(holders.iter().map(|holder| holder.0), &context, source));
    let warnings: Option<Vec<&Text>> = holders.iter().map(warning).collect();
    match warnings.as_deref() {
        Some([]) => findings.faults.push(Fault::Command {
            command: text.to_owned(),
            path: source.path(),
            nearest: nearest(text, source),
        }),
        Some([warning, ..]) if !polarity::warns(&context) => {
            findings.faults.push(Fault::Reversed {
                claim: excerpt(text),
                path: source.path(),
                stated: excerpt(&warning.text),
            });
        }
        _ => findings.places.extend(holders.iter().map(|holder| (holder.0, WEIGHT / holders.len() as f32))),
    }
}

/// The sentences in which the document gives this command with no markup, and with at least the `least` standing.
fn in_prose<'a>(text: &'a str, least: Standing, source: &'a Source) -> impl Iterator<Item = usize> + 'a {
    let sentences = source.sentences.iter().enumerate().filter(|(_, sentence)| !sentence.is_comment);
    let holders = sentences.filter(move |(_, sentence)| {
        let prose = sentence.body.prose();
        whole_matches(&prose.replace('\n', " "), text).any(|span| {
            let (before, after) = (&prose[..span.start], &prose[span.end..]);
            // One word of prose is a command only where the document says to run it.
            let least = if text.contains(' ') { least } else { Standing::Offered };
            let is_marked = Standing::between(before, after) >= least;
            let starts = programs::can_start(before)
                || (programs::is_command(text) && programs::in_prose(&prose, |_| false).contains(&span));
            is_marked && starts && programs::can_end(after)
        })
    });
    holders.map(|(index, _)| index)
}

/// Whether several words of code that look like no command stand in the document as a message, a label or an argument.
fn is_phrase(code: &str, source: &Source) -> bool {
    let is_argument =
        programs::is_flag(code) || code.contains(['=', ':']) || code.starts_with(|c: char| !c.is_ascii_lowercase());
    let in_code = source.commands.iter().any(|command| {
        whole_matches(&command.text, code).any(|span| {
            let is_quoted = command.text[..span.start].ends_with(['"', '\'']);
            let is_message =
                !programs::is_command(&command.text) && !source.programs.contains(programs::head(&command.text));
            let is_inside = (span.start > 0 || (is_message && command.standing == Standing::Named))
                && (is_argument || is_quoted || is_message);
            span.len() == command.text.len()
                || command.is_output
                || is_inside
                || (is_argument && !programs::is_command(&command.text))
        })
    });
    let lowered = code.to_lowercase();
    let mut prose = source
        .sentences
        .iter()
        .filter(|sentence| !sentence.is_comment)
        .map(|sentence| on_one_line(&sentence.body.prose()).to_lowercase());
    let is_run = source.programs.contains(programs::head(code));
    in_code
        || (!is_run
            && prose
                .any(|prose| whole_matches(&prose, &lowered).any(|span| !programs::adds_arguments(&prose[span.end..]))))
}

/// The fault, if two commands that follow each other in the answer stand in one run of the document, but never so.
fn skipped(first: &Statement, second: &Statement, source: &Source) -> Option<Fault> {
    let runs = source.commands.chunk_by(|a, b| a.run.is_some() && a.run == b.run);
    let mut fault = None;
    for run in runs {
        let (Some(from), Some(to)) = (position(run, first), position(run, second)) else { continue };
        let steps: Vec<&Command> = run.iter().filter(|command| !command.is_output).collect();
        let follows = steps.windows(2).any(|pair| pair[0].text == first.text && pair[1].text == second.text);
        if follows || run[from].is_output || run[to].is_output {
            return None;
        }
        fault = Some(Fault::Sequence { first: first.text.clone(), second: second.text.clone(), path: source.path() });
    }
    fault.filter(|_| first.run == second.run)
}

fn position(run: &[Command], statement: &Statement) -> Option<usize> {
    run.iter().position(|command| command.text == statement.text)
}

fn nearest(text: &str, source: &Source) -> Option<String> {
    let offered = source
        .commands
        .iter()
        .filter(|command| !command.is_output && command.text != text && command.text.len() < 1000);
    let likeness = |other: &str| strsim::sorensen_dice(text, other) + f64::from(other.starts_with(text)) / 2.0;
    let (likeness, command) =
        offered.map(|command| (likeness(&command.text), command)).max_by(|a, b| a.0.total_cmp(&b.0))?;
    (likeness > 0.5).then(|| command.text.clone())
}
