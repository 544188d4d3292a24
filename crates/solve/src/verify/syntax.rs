//! Whether a changed file is still well formed.

use kinglet_base::{FileChange, ProjectPath};
use kinglet_lang::{Language, Syntax, line_number};
use serde_json::Value;
use yaml_rust2::YamlLoader;

use super::Regression;

/// How many bytes of a faulty line a message quotes.
const MAX_QUOTATION_BYTES: usize = 120;

/// Whether Kinglet knows the syntax of such a file.
pub(super) fn can_parse(path: &ProjectPath) -> bool {
    error_lines(path, "").is_some()
}

/// Returns the syntax error nearest to the change, if the file has more errors than it had.
pub fn syntax_error(change: &FileChange) -> Option<Regression> {
    change.after.as_ref()?;
    let [before, after] = change.views();
    let errors = error_lines(&change.path, &after)?;
    let old_count = if change.before.is_some() { error_lines(&change.path, &before)?.len() } else { 0 };
    if errors.len() <= old_count {
        return None;
    }
    let first_changed = before.lines().zip(after.lines()).take_while(|(old, new)| old == new).count() + 1;
    let line = errors.into_iter().min_by_key(|line| line.abs_diff(first_changed))?;
    let text = after.lines().nth(line.saturating_sub(1)).unwrap_or_default().trim();
    let quotation = &text[..text.floor_char_boundary(MAX_QUOTATION_BYTES)];
    Some(Regression::new(&change.path, &format!("syntax error near line {line}: {quotation}")))
}

/// Returns the line of each syntax error, or `None` for a kind of file that cannot be checked.
fn error_lines(path: &ProjectPath, text: &str) -> Option<Vec<usize>> {
    let first = match path.extension().as_str() {
        "json" | "geojson" | "webmanifest" => json_error(text),
        "jsonl" | "ndjson" => json_lines_error(text),
        "ipynb" => notebook_error(text),
        "toml" => toml_error(text),
        "yaml" | "yml" => YamlLoader::load_from_str(text).err().map(|error| error.marker().line()),
        "xml" | "svg" | "xsd" | "csproj" | "plist" => xml_error(text),
        extension => {
            let language = Language::of(extension).filter(Language::has_grammar)?;
            return Some(Syntax::parse(language, text).error_lines());
        }
    };
    Some(first.into_iter().collect())
}

fn json_error(text: &str) -> Option<usize> {
    serde_json::from_str::<Value>(text).err().map(|error| error.line())
}

fn json_lines_error(text: &str) -> Option<usize> {
    let index = text.lines().position(|line| !line.is_empty() && json_error(line).is_some())?;
    Some(index + 1)
}

/// Returns the line of a JSON error, or line 1 if the text is valid JSON but not a valid notebook.
fn notebook_error(text: &str) -> Option<usize> {
    json_error(text).or_else(|| (!is_notebook(text)).then_some(1))
}

fn toml_error(text: &str) -> Option<usize> {
    let start = text.parse::<toml::Table>().err()?.span().map_or(0, |span| span.start);
    Some(line_number(text, start.min(text.len())))
}

fn xml_error(text: &str) -> Option<usize> {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    roxmltree::Document::parse_with_options(text, options).err().map(|error| error.pos().row as usize)
}

/// Whether JSON has what Jupyter needs in order to open it.
fn is_notebook(text: &str) -> bool {
    let notebook: Value = serde_json::from_str(text).unwrap_or_default();
    let is_text = |source: &Value| {
        source.is_string() || source.as_array().is_some_and(|lines| lines.iter().all(Value::is_string))
    };
    let is_cell = |cell: &Value| {
        let has_outputs = cell["cell_type"] != "code" || cell["outputs"].is_array();
        cell["cell_type"].is_string() && is_text(&cell["source"]) && has_outputs
    };
    notebook["nbformat"].is_u64() && notebook["cells"].as_array().is_some_and(|cells| cells.iter().all(is_cell))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_that_breaks_a_data_file_is_an_error_and_one_that_does_not_is_none() {
        let notebook = r#"{"nbformat": 4, "cells": [{"cell_type": "code", "source": ["x = 1"], "outputs": []}]}"#;
        for (name, before, from, to, is_error) in [
            ("a.ipynb", notebook, "x = 1", "x = 2", false),
            ("a.ipynb", notebook, "x = 1", "x = \"one\"", true),
            ("a.ipynb", notebook, ", \"outputs\": []", "", true),
            ("pom.xml", "<a><b/></a>", "<b/>", "<b>", true),
            ("pom.xml", "<a><b/></a>", "<b/>", "<c/>", false),
            ("a.jsonl", "{}\n[1]\n", "[1]", "[1,]", true),
            ("a.toml", "a = ", "a", "b", false),
        ] {
            let path = ProjectPath::new(name).unwrap();
            let change = FileChange { path, before: Some(before.into()), after: Some(before.replace(from, to).into()) };
            assert_eq!(syntax_error(&change).is_some(), is_error, "{name}: {to}");
        }
    }
}
