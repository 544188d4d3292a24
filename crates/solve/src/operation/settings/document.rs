//! A file with its settings. Edits are made on the text, so its layout and comments stay.

use kinglet_base::{ProjectPath, indentation};
use kinglet_lang::{line_end, line_start};
use std::rc::Rc;

use super::entries::{Entry, Format, entries, opening_bracket, scanner};
use super::list::{List, whole_lines};
use super::scan::{Scanner, double_quoted, quoted_like, unquoted};
use crate::draft::Draft;
use crate::edit::Edit;
use crate::operation::Done;
use crate::project::SourceFile;

/// A file as it is in the draft, or as it would be after some edits.
#[derive(Clone)]
pub struct Document {
    pub source: Rc<SourceFile>,
    pub format: Format,
    pub entries: Vec<Entry>,
}

impl Document {
    /// Returns `None` for a file that is not text. One that does not exist is empty.
    pub fn open(draft: &Draft, path: &ProjectPath) -> Option<Self> {
        draft.source(path).ok().map(Self::new)
    }

    /// Opens each of the project's files whose path `is_wanted`.
    pub fn all(draft: &Draft, is_wanted: impl Fn(&ProjectPath) -> bool) -> Vec<Self> {
        draft.map.files().iter().filter(|path| is_wanted(path)).filter_map(|path| Self::open(draft, path)).collect()
    }

    fn new(source: Rc<SourceFile>) -> Self {
        let format = Format::of(&source.path);
        Self { entries: entries(&source, format), source, format }
    }

    pub fn path(&self) -> &ProjectPath {
        &self.source.path
    }

    pub fn text(&self) -> &str {
        &self.source.text
    }

    pub fn scanner(&self) -> Scanner<'_> {
        scanner(&self.source, self.format)
    }

    pub fn get(&self, keys: &[&str]) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.keys == keys)
    }

    /// Returns an entry's value as it is written.
    pub fn literal(&self, entry: &Entry) -> &str {
        &self.text()[entry.value.clone()]
    }

    /// Returns an entry's value without its quotation marks.
    pub fn value(&self, entry: &Entry) -> &str {
        unquoted(self.literal(entry))
    }

    /// Reads an entry's value as a list or a map, if it is one.
    pub fn list(&self, entry: &Entry) -> Option<List<'_>> {
        // setuptools leaves a space after the equals sign of a list.
        let literal = self.literal(entry).trim_start_matches([' ', '\t']);
        let span = entry.value.clone();
        match (opening_bracket(self.text(), &span), self.format) {
            (_, Format::Ini) if literal.starts_with('\n') && !literal.contains(",\n") => {
                Some(List::of_lines(self.text(), span))
            }
            (_, Format::Ini) => literal.contains(',').then(|| List::of_commas(self.text(), span)),
            (Some(opening), _) => List::in_brackets(self.scanner(), opening),
            (None, Format::Yaml) if literal.trim_start().starts_with("- ") && !literal.contains(": ") => {
                Some(List::of_lines(self.text(), span))
            }
            _ => None,
        }
    }

    /// Returns the file after `edit`, or `None` if that would spoil its syntax.
    pub fn edited(&self, edit: Edit) -> Option<Self> {
        let edited = Self::new(Rc::new(SourceFile::new(self.path().clone(), edit.apply(self.text())?)));
        (edited.is_valid() || !self.is_valid()).then_some(edited)
    }

    pub fn with_edits(&self, edits: &[Edit]) -> Option<Self> {
        self.edited(Edit::joined(self.text(), edits)?)
    }

    /// Returns the edit that gives an entry a new value, in the quotation marks of the old one.
    pub fn replacement(&self, entry: &Entry, value: &str) -> Edit {
        Edit::new(entry.value.clone(), quoted_like(self.literal(entry), value))
    }

    /// Sets a key to a string, and creates the key and its sections if need be.
    pub fn with_string(&self, keys: &[&str], value: &str) -> Option<Self> {
        match (self.get(keys), self.format) {
            (Some(entry), _) if entry.value.is_empty() || self.literal(entry).starts_with(['{', '[', '\n']) => None,
            (Some(entry), _) => self.edited(self.replacement(entry, value)),
            (None, Format::Ini) => self.with_new_key(keys, value),
            (None, _) => self.with_new_key(keys, &double_quoted(value)),
        }
    }

    /// Adds a key that the file does not have, after its siblings.
    pub fn with_new_key(&self, keys: &[&str], literal: &str) -> Option<Self> {
        let (name, section) = keys.split_last()?;
        let pair = match self.format {
            Format::Json => format!("{}: {literal}", double_quoted(name)),
            Format::Yaml => format!("{name}: {literal}"),
            Format::Ini if self.path().file_name().starts_with(".env") => format!("{name}={literal}"),
            Format::Toml | Format::Ini => format!("{name} = {literal}"),
            _ => return None,
        };
        let parent = self.get(section);
        if let Some(map) = parent.filter(|parent| self.literal(parent).starts_with('{')) {
            let list = self.list(map)?;
            let is_sorted = map.name().to_lowercase().ends_with("dependencies") && list.texts().is_sorted();
            let place = if is_sorted { list.texts().partition_point(|item| *item < &*pair) } else { list.items.len() };
            return self.edited(list.insert(place, &pair)?);
        }
        let last_sibling = self.entries.iter().rfind(|entry| entry.parent() == section && !entry.value.is_empty());
        match (last_sibling.or(parent), self.format) {
            (None, Format::Json) => {
                let step = self.entries.get(1).map_or("  ", |first| self.margin(first));
                let margin = step.repeat(section.len());
                self.with_new_key(section, &format!("{{\n{margin}{step}{pair}\n{margin}}}"))
            }
            (Some(above), Format::Toml | Format::Ini | Format::Yaml)
                if last_sibling.is_some() || self.is_heading(above) =>
            {
                let line = format!("\n{}{pair}", self.margin(above));
                self.edited(Edit::insert(line_end(self.text(), above.value.end), line))
            }
            (None, Format::Toml | Format::Ini) if !section.is_empty() => {
                let gap = if self.text().is_empty() { "" } else { "\n" };
                self.with_lines(&format!("{gap}[{}]\n{pair}", section.join(".")))
            }
            _ => None,
        }
    }

    /// Removes a key with its value. A section is left alone.
    pub fn without(&self, entry: &Entry) -> Option<Self> {
        let parent = self.entries.iter().find(|parent| parent.keys == entry.parent());
        if let Some(map) = parent.filter(|parent| self.literal(parent).starts_with('{')) {
            let list = self.list(map)?;
            return self.edited(list.remove(list.items.iter().position(|item| item.start == entry.start)?)?);
        }
        let lines = whole_lines(self.text(), &(entry.start..entry.value.end));
        let has_own_lines = self.text()[lines.start..entry.start].trim().is_empty();
        self.edited(Edit::new(lines, "")).filter(|_| has_own_lines && !self.is_heading(entry))
    }

    /// Adds lines at the end of the file.
    pub fn with_lines(&self, lines: &str) -> Option<Self> {
        let text = self.text();
        let line_break = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        self.edited(Edit::insert(text.len(), format!("{line_break}{lines}\n")))
    }

    fn is_heading(&self, entry: &Entry) -> bool {
        self.text()[entry.start..].starts_with('[')
    }

    fn margin(&self, entry: &Entry) -> &str {
        indentation(&self.text()[line_start(self.text(), entry.start)..entry.start])
    }

    fn is_valid(&self) -> bool {
        match self.format {
            Format::Toml => self.text().parse::<toml::Table>().is_ok(),
            Format::Json => serde_json::from_str::<serde_json::Value>(self.text()).is_ok(),
            Format::Yaml => yaml_rust2::YamlLoader::load_from_str(self.text()).is_ok(),
            Format::Code => self.source.syntax().errors() == 0,
            Format::Ini | Format::Docker | Format::Plain => true,
        }
    }
}

/// The files that an operation has edited, and what it will tell the user.
pub struct Change {
    pub documents: Vec<Document>,
    /// Its summary lacks the names of the files.
    pub done: Done,
}

impl Change {
    /// Returns `None` if there is no document.
    pub fn new(documents: Vec<Document>, summary: String) -> Option<Self> {
        (!documents.is_empty()).then(|| Self { documents, done: Done { summary, ..Done::default() } })
    }

    pub fn write(mut self, draft: &mut Draft) -> Done {
        let paths: Vec<_> = self.documents.iter().map(|document| document.path().as_str()).collect();
        self.done.summary += &format!(" in {}", paths.join(", "));
        for document in &self.documents {
            draft.write(document.path().clone(), document.text().to_owned());
        }
        self.done
    }
}
