//! Changes the settings of well-known tools that no general search finds.

use kinglet_base::ProjectPath;
use lazy_regex::regex;

use super::document::{Change, Document};
use super::wording::{ADD, SET, Wording};
use crate::draft::Draft;
use crate::edit::Edit;
use crate::operation::Step;
use crate::request::Cue;

/// Each formatter or linter, with its section and its key for the length of a line.
const LINE_LENGTH_KEYS: [(&str, &[&str], &str); 3] = [
    ("ruff", &["tool", "ruff"], "line-length"),
    ("black", &["tool", "black"], "line-length"),
    ("flake8", &["flake8"], "max-line-length"),
];

static LINE_LENGTH: Cue = Cue::new("line length, line-length, max-line-length, max line length, maximum line length");
static WORKFLOW: Cue = Cue::new("ci, workflow*, github, action, actions, everywhere");

/// Gives a line length to a tool that has a section, and has used its own default so far.
pub fn add_line_length(step: &Step, draft: &Draft) -> Option<Change> {
    let mut wording = Wording::new(step.order);
    let is_order = [&SET, &ADD].map(|verb| wording.take(verb)).contains(&true) && wording.take(&LINE_LENGTH);
    wording.take_files(draft);
    let [length] = wording.take_versions()[..] else { return None };
    let [tool] = &wording.rest()[..] else { return None };
    let (_, section, key) =
        LINE_LENGTH_KEYS.into_iter().find(|(name, ..)| *name == tool.text.trim_end_matches("'s"))?;
    let keys = [section, &[key]].concat();
    let documents = Document::all(draft, |path| {
        matches!(path.as_str(), "pyproject.toml" | "setup.cfg" | "tox.ini" | ".flake8") && is_order
    });
    let document =
        documents.iter().find(|document| document.get(section).is_some() && document.get(&keys).is_none())?;
    Change::new(vec![document.with_new_key(&keys, length)?], format!("Set {key} to {length}"))
}

/// Updates a GitHub action in the workflows that use it by a tag.
pub fn bump_action(step: &Step, draft: &Draft) -> Option<Change> {
    let mut wording = Wording::new(step.order);
    let is_order = wording.take(&SET);
    wording.take(&WORKFLOW);
    let files = wording.take_files(draft);
    let [version] = wording.take_versions()[..] else { return None };
    let [action] = &wording.rest()[..] else { return None };
    let is_meant = |path: &ProjectPath| {
        is_order && path.as_str().starts_with(".github/") && (files.is_empty() || files.contains(path))
    };
    let updated = |document: &Document| {
        let uses = regex!(r"uses: *([\w.-]+/([\w.-]+))@v([0-9.]+)").captures_iter(document.text());
        let tags = uses.filter(|groups| groups[1] == *action.text || groups[2] == *action.text);
        let edits: Vec<_> = tags.filter_map(|groups| Some(Edit::new(groups.get(3)?.range(), version))).collect();
        document.with_edits(&edits)
    };
    let documents = Document::all(draft, is_meant).iter().filter_map(updated).collect();
    Change::new(documents, format!("Set {} to v{version}", action.text))
}
