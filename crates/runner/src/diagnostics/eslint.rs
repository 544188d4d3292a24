//! ESLint's `json` format.

use serde::Deserialize;

use super::{Applicability, Diagnostic, Position, Printed, Replacement, Suggestion};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    file_path: String,
    messages: Vec<Message>,
    #[serde(default)]
    source: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    rule_id: Option<String>,
    message: String,
    line: Option<usize>,
    #[serde(default)]
    column: usize,
    end_line: Option<usize>,
    #[serde(default)]
    end_column: usize,
    fix: Option<Fix>,
    #[serde(default)]
    suggestions: Vec<Advice>,
}

#[derive(Deserialize)]
struct Advice {
    fix: Fix,
}

#[derive(Deserialize)]
struct Fix {
    /// The offsets count UTF-16 code units. The first is -1 where a byte order mark is to be removed.
    range: [isize; 2],
    text: String,
}

pub fn read(output: &str) -> Vec<Printed> {
    let files = output.lines().filter_map(|line| serde_json::from_str::<Vec<File>>(line).ok()).flatten();
    files.flat_map(|file| Vec::from_iter(file.messages.iter().filter_map(|message| printed(message, &file)))).collect()
}

fn printed(message: &Message, file: &File) -> Option<Printed> {
    let safe = message.fix.iter().map(|fix| (fix, Applicability::Safe));
    let unsure = message.suggestions.iter().map(|advice| (&advice.fix, Applicability::Unsure));
    let suggestions = safe.chain(unsure).map(|(fix, applicability)| {
        let [start, end] = fix.range.map(|offset| position(&file.source, offset));
        Suggestion { replacements: vec![Replacement::new(start, end, &fix.text)], applicability }
    });
    let diagnostic = Diagnostic {
        start: Position { line: message.line?, column: message.column },
        end: message.end_line.map(|line| Position { line, column: message.end_column }),
        code: message.rule_id.clone().unwrap_or_default(),
        message: message.message.clone(),
        suggestions: suggestions.collect(),
        ..Diagnostic::default()
    };
    Some(Printed { path: file.file_path.clone(), diagnostic })
}

/// Finds the place that is `offset` code units into `source`, not counting a byte order mark.
fn position(source: &str, offset: isize) -> Position {
    let units: Vec<_> =
        source.trim_start_matches('\u{feff}').encode_utf16().take(offset.max(0).unsigned_abs()).collect();
    let before = String::from_utf16_lossy(&units);
    let last_line = before.rsplit('\n').next().unwrap_or_default();
    Position { line: before.matches('\n').count() + 1, column: last_line.chars().count() + 1 }
}
