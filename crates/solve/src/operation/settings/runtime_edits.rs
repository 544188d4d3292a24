//! Knows where each runtime's version is written, and edits it there.

use kinglet_lang::Span;
use lazy_regex::{regex, regex_captures, regex_is_match};
use regex::Regex;

use super::document::Document;
use super::entries::Format;
use super::runtime::Place;
use super::supported::{numbers, with_support};
use crate::edit::Edit;
use crate::request::Cue;

/// A language's runtime or toolchain.
pub struct Runtime {
    name: &'static str,
    pub cue: Cue,
    /// The name of its Docker image.
    image: &'static str,
    /// Its versions start with one of these.
    pub prefixes: &'static [&'static str],
    /// Each manifest, with the keys under which it may give the oldest supported version.
    pub requirements: &'static [(&'static str, &'static str)],
}

pub static RUNTIMES: [Runtime; 4] = [
    Runtime {
        name: "Python",
        cue: Cue::new("python, requires-python, python_requires"),
        image: "python",
        prefixes: &["2.", "3."],
        requirements: &[
            ("pyproject.toml", "project.requires-python"),
            ("pyproject.toml", "tool.poetry.dependencies.python"),
            ("setup.cfg", "options.python_requires"),
            ("setup.py", "setup.python_requires"),
        ],
    },
    Runtime {
        name: "Node",
        cue: Cue::new("node, nodejs, node.js"),
        image: "node",
        prefixes: &[""],
        requirements: &[("package.json", "engines.node")],
    },
    Runtime {
        name: "Rust",
        cue: Cue::new("rust, rustc, msrv, rust-version"),
        image: "rust",
        prefixes: &["1."],
        requirements: &[("Cargo.toml", "workspace.package.rust-version"), ("Cargo.toml", "package.rust-version")],
    },
    Runtime {
        name: "Go",
        cue: Cue::new("go, golang"),
        image: "golang",
        prefixes: &["1."],
        requirements: &[("go.mod", "")],
    },
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Set,
    Add,
    Drop,
}

/// What a step asks to be done with one version.
pub struct Order<'r> {
    pub runtime: &'static Runtime,
    pub action: Action,
    pub old: Option<&'r str>,
    pub version: &'r str,
}

impl Order<'_> {
    pub fn summary(&self) -> String {
        let Self { runtime: Runtime { name, .. }, version, .. } = self;
        match self.action {
            Action::Set => format!("Set {name} to {version}"),
            Action::Add => format!("Added {name} {version}"),
            Action::Drop => format!("Dropped {name} {version}"),
        }
    }

    pub fn apply(&self, document: &Document, place: Place, is_declared: bool) -> Option<Document> {
        match (self.action, place) {
            (Action::Set, Place::Requirement) if is_declared => self.with_floor(document, self.version),
            (Action::Set, Place::Requirement) => self.with_new_requirement(document),
            (Action::Set, Place::Ci | Place::Docker) => self.with_pins(document),
            (Action::Drop, Place::Requirement) => {
                let floor = regex!(r"[0-9][0-9.]*").find(&document.text()[self.declaration(document)?])?.as_str();
                let [3, minor] = numbers(self.version)[..] else { return None };
                let is_oldest = numbers(floor).starts_with(&[3, minor]);
                self.with_floor(document, &format!("3.{}", minor.checked_add(1)?)).filter(|_| is_oldest)
            }
            (Action::Set, _) | (_, Place::Requirement | Place::Docker) => None,
            _ => with_support(document, place, self.runtime.name, self.version, self.action == Action::Add),
        }
    }

    fn keys_in(&self, document: &Document) -> impl Iterator<Item = Vec<&'static str>> {
        let requirements = self.runtime.requirements.iter().filter(|(file, _)| *file == document.path().as_str());
        requirements.map(|(_, keys)| keys.split('.').collect())
    }

    /// Returns where a manifest says which versions it needs.
    pub fn declaration(&self, document: &Document) -> Option<Span> {
        if self.runtime.name == "Go" {
            return Some(regex!(r"(?m)^go (\S+)").captures(document.text())?.get(1)?.range());
        }
        self.keys_in(document).find_map(|keys| document.get(&keys)).map(|entry| entry.value.clone())
    }

    /// Replaces the oldest version in the requirement, and keeps any upper bound.
    fn with_floor(&self, document: &Document, version: &str) -> Option<Document> {
        let span = self.declaration(document)?;
        let old = &document.text()[span.clone()];
        if old.contains("||") || (self.runtime.name == "Node" && !old.contains(">=")) {
            return document.edited(Edit::new(span, format!("\">={version}\"")));
        }
        let (_, before, _, after) = regex_captures!(r#"^(.*?(?:>=|\^|~=) *|["']?)([0-9][0-9.]*)([^*]*)$"#, old)?;
        document.edited(Edit::new(span, format!("{before}{version}{after}")))
    }

    fn with_new_requirement(&self, document: &Document) -> Option<Document> {
        let has_section =
            |keys: &Vec<&str>| document.format == Format::Json || document.get(&keys[..keys.len() - 1]).is_some();
        let operator = if self.runtime.name == "Rust" { "" } else { ">=" };
        document.with_string(&self.keys_in(document).find(has_section)?, &format!("{operator}{}", self.version))
    }

    /// Replaces the single versions in image tags and in settings such as `python-version`, but not those in a matrix.
    fn with_pins(&self, document: &Document) -> Option<Document> {
        let Runtime { name, image, .. } = self.runtime;
        let tag = format!(r#"(?:FROM (?:--\S+ )?|image: *["']?|container: *["']?)(?:\S*/)?{image}:"#);
        let pattern =
            Regex::new(&format!(r#"(?i)(?:{tag}|\b{name}[-_]version(: *|=)(["']?))([0-9]+(?:\.[0-9]+)*)"#)).ok()?;
        let has_matrix = document.entries.iter().any(|entry| {
            entry.keys.iter().any(|key| key == "matrix") && entry.name().starts_with(&name.to_lowercase())
        });
        let mut edits = Vec::new();
        for groups in pattern.captures_iter(document.text()).filter(|_| !has_matrix) {
            let old = groups.get(3)?;
            // YAML reads a bare 3.10 as the number 3.1.
            let is_bare = document.format == Format::Yaml && groups.get(2).is_some_and(|quote| quote.is_empty());
            let needs_quotes = is_bare && regex_is_match!(r"^[0-9]+\.[0-9]*0$", self.version);
            if self.old.is_none_or(|wanted| numbers(old.as_str()).starts_with(&numbers(wanted))) {
                let quote = if needs_quotes { "\"" } else { "" };
                edits.push(Edit::new(old.range(), format!("{quote}{}{quote}", self.version)));
            }
        }
        document.with_edits(&edits)
    }
}
