//! Ruff's `json-lines` format.

use serde::Deserialize;

use super::{Applicability, Diagnostic, Position, Printed, Replacement, Suggestion};

#[derive(Deserialize)]
struct Finding {
    filename: String,
    code: Option<String>,
    message: String,
    location: Location,
    end_location: Location,
    fix: Option<Fix>,
}

#[derive(Clone, Copy, Deserialize)]
struct Location {
    row: usize,
    column: usize,
}

#[derive(Deserialize)]
struct Fix {
    applicability: String,
    message: Option<String>,
    edits: Vec<Edit>,
}

#[derive(Deserialize)]
struct Edit {
    content: String,
    location: Location,
    end_location: Location,
}

impl From<Location> for Position {
    fn from(location: Location) -> Self {
        Self { line: location.row, column: location.column }
    }
}

pub fn read(output: &str) -> Vec<Printed> {
    output.lines().filter_map(|line| serde_json::from_str(line).ok()).map(printed).collect()
}

fn printed(finding: Finding) -> Printed {
    let diagnostic = Diagnostic {
        start: finding.location.into(),
        end: Some(finding.end_location.into()),
        code: finding.code.unwrap_or_default(),
        message: finding.message,
        notes: finding.fix.iter().filter_map(|fix| fix.message.clone()).collect(),
        suggestions: finding.fix.iter().filter(|fix| fix.applicability != "displayonly").map(suggestion).collect(),
        ..Diagnostic::default()
    };
    Printed { path: finding.filename, diagnostic }
}

fn suggestion(fix: &Fix) -> Suggestion {
    let replacement = |edit: &Edit| Replacement::new(edit.location.into(), edit.end_location.into(), &edit.content);
    let applicability = if fix.applicability == "safe" { Applicability::Safe } else { Applicability::Unsure };
    Suggestion { replacements: fix.edits.iter().map(replacement).collect(), applicability }
}
