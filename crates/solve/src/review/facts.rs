//! Works out what a diff does to files, definitions and values.

use kinglet_base::ProjectPath;
use kinglet_index::regions;
use kinglet_lang::DefinitionKind;
use kinglet_workspace::is_key_file;
use lazy_regex::{regex, regex_captures, regex_is_match};
use std::collections::BTreeMap;

use super::diff::{Diff, FileDiff, FileStatus};

/// A longer value is not quoted.
const MAX_VALUE_BYTES: usize = 24;

/// What a diff is known to do.
pub struct Facts<'d> {
    pub(super) diff: &'d Diff,
    /// The facts about code come first, then those about tests, and then those about documentation.
    pub(super) all: Vec<Fact>,
}

/// One thing that a diff does to one file.
pub(super) struct Fact {
    pub path: ProjectPath,
    pub area: Area,
    pub action: Action,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Area {
    Code,
    Tests,
    Documentation,
}

#[derive(PartialEq, Eq)]
pub(super) enum Action {
    AddFile,
    RemoveFile,
    MoveFile {
        from: ProjectPath,
    },
    /// The file changes, though none of its definitions does.
    EditFile,
    Add(String),
    Remove(String),
    Change(String),
    Rename {
        from: String,
        to: String,
    },
    SetValue {
        name: String,
        from: String,
        to: String,
    },
}

/// A definition, or all that lies between a file's definitions.
struct Part {
    /// The name with its owner's. It is empty for what lies between definitions.
    full_name: String,
    name: String,
    is_test: bool,
    /// The lines that are not blank.
    lines: Vec<String>,
}

/// Each new name, by the old one.
type Renames = BTreeMap<String, String>;

impl<'d> Facts<'d> {
    /// Compares the definitions of each file whose whole text `diff` has.
    pub fn of(diff: &'d Diff) -> Self {
        let mut all = Vec::new();
        let mut renames = Renames::new();
        for file in &diff.files {
            for (from, to) in renames_in(file) {
                renames.insert(from.clone(), to.clone());
                all.push(Fact::new(file, false, Action::Rename { from, to }));
            }
        }
        all.extend(diff.files.iter().flat_map(|file| facts_of(file, &renames)));
        all.sort_by_key(|fact| fact.area);
        Self { diff, all }
    }
}

impl Fact {
    fn new(file: &FileDiff, is_test: bool, action: Action) -> Self {
        let area = if is_test || file.path.is_test() {
            Area::Tests
        } else if is_documentation(&file.path) {
            Area::Documentation
        } else {
            Area::Code
        };
        Self { path: file.path.clone(), area, action }
    }
}

fn is_documentation(path: &ProjectPath) -> bool {
    ["md", "rst", "adoc"].contains(&path.extension().as_str())
}

/// Returns what the diff does to `file`, other than to follow `renames`.
fn facts_of(file: &FileDiff, renames: &Renames) -> Vec<Fact> {
    let about_file = |action| Fact::new(file, false, action);
    let mut facts = match &file.status {
        FileStatus::Added => return vec![about_file(Action::AddFile)],
        FileStatus::Removed => return vec![about_file(Action::RemoveFile)],
        FileStatus::MovedFrom(from) => vec![about_file(Action::MoveFile { from: from.clone() })],
        FileStatus::Edited => Vec::new(),
    };
    let Some([before, after]) = parts_of(file, renames) else {
        facts.push(about_file(Action::EditFile));
        return facts;
    };
    for new in &after {
        let actions = match counterpart(new, &before) {
            Some(old) => changes_between(old, new),
            None => vec![Action::Add(new.full_name.clone())],
        };
        facts.extend(actions.into_iter().map(|action| Fact::new(file, new.is_test, action)));
    }
    for old in before.iter().filter(|old| counterpart(old, &after).is_none()) {
        facts.push(Fact::new(file, old.is_test, Action::Remove(old.full_name.clone())));
    }
    // Imports change along with the definitions that use them, and are not worth a mention of their own.
    if facts.iter().any(|fact| matches!(fact.action, Action::Add(_) | Action::Remove(_) | Action::Change(_))) {
        facts.retain(|fact| fact.action != Action::EditFile);
    }
    if facts.is_empty() && renames.is_empty() {
        facts.push(about_file(Action::EditFile));
    }
    facts
}

/// Cuts the old and the new text into parts, with `renames` made in both. The names and values of a key file are never
/// read.
fn parts_of(file: &FileDiff, renames: &Renames) -> Option<[Vec<Part>; 2]> {
    let is_read = !is_key_file(file.path.as_path()) && !is_documentation(&file.path);
    let contents = file.contents.as_ref().filter(|_| is_read)?;
    Some(contents.views().map(|text| parts(&file.path, &renamed(&text, renames))))
}

fn parts(path: &ProjectPath, text: &str) -> Vec<Part> {
    let lines: Vec<_> = text.lines().collect();
    let mut parts = vec![Part { full_name: String::new(), name: String::new(), is_test: false, lines: Vec::new() }];
    for region in regions(path, text) {
        let is_named = !region.name.is_empty() && region.kind != DefinitionKind::Prose;
        let full_name = if is_named { region.full_name() } else { String::new() };
        let own = lines.iter().take(*region.lines.end()).skip(region.lines.start().saturating_sub(1));
        let own = own.filter(|line| !line.trim().is_empty()).map(|line| line.trim_end().to_owned());
        match parts.iter_mut().find(|part| part.full_name == full_name) {
            Some(part) => part.lines.extend(own),
            None => parts.push(Part { full_name, name: region.name, is_test: region.is_test, lines: own.collect() }),
        }
    }
    parts
}

fn counterpart<'p>(part: &Part, others: &'p [Part]) -> Option<&'p Part> {
    others.iter().find(|other| other.full_name == part.full_name)
}

fn renamed(text: &str, renames: &Renames) -> String {
    let replace = |word: &regex::Captures| renames.get(&word[0]).map_or(&word[0], String::as_str).to_owned();
    regex!(r"\w+").replace_all(text, replace).into_owned()
}

/// Finds the definitions that are the same but for their names.
fn renames_in(file: &FileDiff) -> Renames {
    let Some([before, after]) = parts_of(file, &Renames::new()) else { return Renames::new() };
    let mut added: Vec<_> = after.iter().filter(|new| counterpart(new, &before).is_none()).collect();
    let mut renames = Renames::new();
    for old in before.iter().filter(|old| counterpart(old, &after).is_none()) {
        if let Some(index) = added.iter().position(|new| is_renamed(old, new)) {
            renames.insert(old.name.clone(), added.remove(index).name.clone());
        }
    }
    renames
}

fn is_renamed(old: &Part, new: &Part) -> bool {
    if old.name == new.name || old.lines.len() != new.lines.len() {
        return false;
    }
    let rename = Renames::from([(old.name.clone(), new.name.clone())]);
    old.lines.iter().zip(&new.lines).all(|(old, new)| renamed(old, &rename) == *new)
}

/// Returns the values that are set anew if nothing else differs, and otherwise says only that the part changes.
fn changes_between(old: &Part, new: &Part) -> Vec<Action> {
    let differing = old.lines.iter().zip(&new.lines).filter(|(old, new)| old != new);
    let values: Option<Vec<_>> = differing.map(|(old, new)| changed_value(old, new)).collect();
    match values {
        Some(values) if old.lines.len() == new.lines.len() => values,
        _ if new.full_name.is_empty() => vec![Action::EditFile],
        _ => vec![Action::Change(new.full_name.clone())],
    }
}

fn changed_value(old: &str, new: &str) -> Option<Action> {
    let (name, from) = assignment(old)?;
    let (new_name, to) = assignment(new)?;
    let may_be_secret = regex_is_match!(r"(?i)pass|secret|token|key|auth|credential", name);
    let is_quotable = !may_be_secret && from.len().max(to.len()) <= MAX_VALUE_BYTES;
    (name == new_name && from != to && is_quotable).then(|| Action::SetValue {
        name: name.to_owned(),
        from: from.to_owned(),
        to: to.to_owned(),
    })
}

/// Reads a line that gives a name a literal value, in code or in a settings file.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (_, name, value) = regex_captures!(
        r#"(?x)^\s* (?:(?:pub(?:\(\w+\))?|export|const|static|final|let|var|mut)\s+)*
        ["']?([\w.-]+)["']? \s* (?::[^=]+=|:?=|:) \s*
        (-?\d[\w.]*|"[^"]*"|'[^']*'|[Tt]rue|[Ff]alse|None|null) \s*[,;]?\s* (?:(?:\#|//).*)?$"#,
        line
    )?;
    Some((name, value))
}
