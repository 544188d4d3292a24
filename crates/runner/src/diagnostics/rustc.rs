//! The JSON messages of rustc and Clippy, as Cargo passes them on.

use lazy_regex::regex_is_match;
use serde::Deserialize;

use super::{Applicability, Diagnostic, Position, Printed, Replacement, Suggestion};

#[derive(Deserialize)]
struct CargoLine {
    message: Message,
}

#[derive(Deserialize)]
struct Message {
    message: String,
    code: Option<Code>,
    level: String,
    spans: Vec<Span>,
    children: Vec<Message>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    line_start: usize,
    column_start: usize,
    line_end: usize,
    column_end: usize,
    is_primary: bool,
    label: Option<String>,
    suggested_replacement: Option<String>,
    suggestion_applicability: Option<String>,
}

impl Span {
    fn start(&self) -> Position {
        Position { line: self.line_start, column: self.column_start }
    }

    fn end(&self) -> Position {
        Position { line: self.line_end, column: self.column_end }
    }
}

pub fn read(output: &str) -> Vec<Printed> {
    let lines = output.lines().filter_map(|line| serde_json::from_str::<CargoLine>(line).ok());
    lines.filter_map(|line| printed(&line.message)).collect()
}

/// Whether rustc gives up on a finding of this level and code. A lint that was denied does not count.
pub fn stops_build(level: &str, code: &str) -> bool {
    level == "error" && regex_is_match!(r"^(?:E\d+)?$", code)
}

fn printed(message: &Message) -> Option<Printed> {
    let primary = message.spans.iter().find(|span| span.is_primary)?;
    let code = message.code.as_ref().map_or(String::new(), |code| code.code.clone());
    let advice = message.children.iter().map(|child| &child.message).filter(|note| !is_about_settings(note));
    let diagnostic = Diagnostic {
        start: primary.start(),
        end: Some(primary.end()),
        stops_build: stops_build(&message.level, &code),
        code,
        message: message.message.clone(),
        notes: primary.label.iter().chain(advice).cloned().collect(),
        suggestions: message.children.iter().flat_map(|child| suggestions(child, &primary.file_name)).collect(),
        ..Diagnostic::default()
    };
    Some(Printed { path: primary.file_name.clone(), diagnostic })
}

/// Whether a note only says how the lint is turned on or off, or where it is documented.
fn is_about_settings(note: &str) -> bool {
    regex_is_match!(r"#\[(?:allow|warn|deny)|implied by|further information", note)
}

/// Reads the edits in one piece of advice, unless they reach into another file than `file`.
fn suggestions(advice: &Message, file: &str) -> Vec<Suggestion> {
    let replacement = |span: &Span| {
        let text = span.suggested_replacement.as_ref().filter(|_| span.file_name == file)?;
        Some(Replacement::new(span.start(), span.end(), text))
    };
    let Some(replacements) = advice.spans.iter().map(replacement).collect::<Option<Vec<_>>>() else {
        return Vec::new();
    };
    let applicability = match advice.spans.first().and_then(|span| span.suggestion_applicability.as_deref()) {
        None => return Vec::new(),
        Some("MachineApplicable") => Applicability::Safe,
        Some("HasPlaceholders") => Applicability::Incomplete,
        Some(_) => Applicability::Unsure,
    };
    // Several texts for one place are alternatives, such as the items that could be imported.
    let are_alternatives = replacements.windows(2).all(|pair| pair[0].start == pair[1].start);
    if are_alternatives {
        replacements.into_iter().map(|only| Suggestion { replacements: vec![only], applicability }).collect()
    } else {
        vec![Suggestion { replacements, applicability }]
    }
}
