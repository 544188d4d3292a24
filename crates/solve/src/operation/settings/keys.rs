//! Adds a dictated key to a section of configuration, or removes one.

use kinglet_base::ProjectPath;
use lazy_regex::regex;

use super::document::{Change, Document};
use super::entries::Format;
use super::lookup::described;
use super::scan::{double_quoted, is_boolean, is_number, unquoted};
use super::wording::{ADD, REMOVE, SET, Token, Wording};
use crate::draft::Draft;
use crate::operation::Step;
use crate::request::Cue;

static KEY_WORDS: Cue =
    Cue::new("key, field, setting, option, section, table, under, entry, value, config, set to, turn on, enable");
static ENABLE: Cue = Cue::new("turn on, enable");

/// Adds a key with its value, as in `add line-length = 100 to [tool.ruff]`.
pub fn add_key(step: &Step, draft: &Draft) -> Option<Change> {
    let mut wording = Wording::new(step.order);
    let brief = &step.order.brief;
    let pattern = regex!(
        r#""?([A-Za-z][\w-]*)"?(?: *= *|: +| set to | to )("[^"\n]*"|'[^'\n]*'|\[[^\]\n]*[",'][^\]\n]*\]|[^\s,`\[]*[^\s,`.\[])"#
    );
    let is_assignment = |groups: &regex::Captures| !groups[0].contains(" to ") || step.order.says(&SET);
    let (key, value) = match pattern.captures_iter(brief).find(is_assignment) {
        Some(groups) => {
            let span = groups.get_match().range();
            wording.take_all(|token| token.span.start < span.end && span.start < token.span.end);
            let value = groups.get(2)?.as_str();
            let is_dictated =
                !groups[0].contains(" to ") || is_number(value) || is_boolean(value) || unquoted(value) != value;
            (groups.get(1)?.as_str(), Some(value).filter(|_| is_dictated)?)
        }
        None => {
            let key = wording.tokens.iter().find(|token| wording.follows(token, &ENABLE))?.clone();
            wording.take_all(|token| token.span == key.span);
            (Some(key.text).filter(|key| *key == "strict" || kinglet_index::looks_like_code(key))?, "true")
        }
    };
    let is_order = [&ADD, &SET, &KEY_WORDS].map(|cue| wording.take(cue)).contains(&true);
    let files = wording.take_files(draft);
    let rest = wording.rest();
    let (document, mut keys) = section(draft, &files, &rest).filter(|_| is_order)?;
    // With "set", a key that is missing is more often a loose description than a new key.
    let is_new = step.order.says(&ADD) || !rest.is_empty() || keys == ["compilerOptions"] || brief.contains(['=', ':']);
    keys.push(key.to_owned());
    let keys: Vec<_> = keys.iter().map(String::as_str).collect();
    let literal = match document.format {
        Format::Ini | Format::Yaml => value.to_owned(),
        _ if key == "edition" => double_quoted(unquoted(value)),
        _ if is_boolean(value) => value.to_lowercase(),
        _ if is_number(value) || value.starts_with('[') => value.to_owned(),
        _ => double_quoted(unquoted(value)),
    };
    let is_same_key = |other: &str| other.replace(['-', '_'], "").eq_ignore_ascii_case(&key.replace(['-', '_'], ""));
    let exists =
        document.entries.iter().any(|entry| entry.parent() == &keys[..keys.len() - 1] && is_same_key(entry.name()));
    let edited = document.with_new_key(&keys, &literal).filter(|_| is_new && !exists)?;
    Change::new(vec![edited], format!("Added {key}"))
}

/// Returns the file and the section that `words` name. One in square brackets need not exist yet.
fn section(draft: &Draft, files: &[ProjectPath], words: &[Token]) -> Option<(Document, Vec<String>)> {
    let is_searched = |path: &ProjectPath| match files {
        [] => !path.as_str().contains('/') && matches!(Format::of(path), Format::Toml | Format::Ini | Format::Json),
        _ => files.contains(path) && Format::of(path) != Format::Code,
    };
    let documents = Document::all(draft, is_searched);
    let name = match (words, &documents[..]) {
        ([], [only]) if only.path().file_name().starts_with("tsconfig") => "compilerOptions",
        ([], [only]) if only.path().file_name() == "Cargo.toml" => "package",
        ([], [only]) if !files.is_empty() && only.format != Format::Toml => return Some((only.clone(), Vec::new())),
        ([word], _) => word.text,
        _ => return None,
    };
    let keys: Vec<_> = name.trim_matches(['[', ']']).split('.').map(str::to_owned).collect();
    let mut found = Vec::new();
    for document in &documents {
        let sections = document
            .entries
            .iter()
            .filter(|entry| entry.value.is_empty() || document.literal(entry).starts_with(['{', '\n']));
        found.extend(
            sections.filter(|entry| entry.keys.ends_with(&keys)).map(|entry| (document.clone(), entry.keys.clone())),
        );
    }
    if found.is_empty() && name.starts_with('[') {
        let is_home = |document: &Document| {
            !files.is_empty() || (keys[0] == "tool" && document.path().as_str() == "pyproject.toml")
        };
        found.extend(documents.into_iter().filter(is_home).map(|document| (document, keys.clone())));
    }
    found.pop().filter(|_| found.is_empty())
}

/// Removes a key from the configuration file that the step names.
pub fn remove_key(step: &Step, draft: &Draft) -> Option<Change> {
    let mut wording = Wording::new(step.order);
    let files = wording.take_files(draft);
    if !wording.take(&REMOVE) || files.is_empty() {
        return None;
    }
    wording.take(&KEY_WORDS);
    let words = wording.rest();
    let found = described(draft, &words, &files, |document, entry| {
        document.format != Format::Code && words.first().is_some_and(|word| word.text == entry.name())
    });
    let [only] = &found[..] else { return None };
    Change::new(vec![only.document.without(&only.entry)?], format!("Removed {}", only.entry.name()))
}
