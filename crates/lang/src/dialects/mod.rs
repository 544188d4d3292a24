//! What differs between families of languages, with one file for each family.
//!
//! Code that is written for a user comes from a family's [`Templates`], which are data. Code that is
//! only run in a trial copy comes from its probes.

mod go;
mod javascript;
mod others;
mod python;
mod rust;

use std::path::Path;

use crate::probes::{Insertions, Probe};
use crate::{Family, Import, Syntax, Templates, WordKind, words};

/// How one family of languages imports, writes the usual fixes, and is watched as it runs.
pub trait Dialect: Sync {
    /// What an import statement brings in. It is given on one line, without comments.
    fn imports(&self, _statement: &str) -> Option<Vec<Import>> {
        None
    }

    /// The family's usual ways of writing a guard, a handler or a conversion.
    fn templates(&self) -> &'static Templates;

    /// The code to add to a file so that each numbered probe reports to `log`. A probe that the
    /// language cannot serve is left out, and `None` means that it can serve none.
    fn lower(&self, _syntax: &Syntax, _probes: &[(usize, Probe)], _log: &Path) -> Option<Insertions> {
        None
    }

    /// How a function chooses among several bodies at run time, in a language that is slow to build.
    fn switch(&self) -> Option<&'static dyn Switch> {
        None
    }
}

/// The parts of a function body that picks one of several variants by [`crate::VARIANT_VARIABLE`].
pub trait Switch: Sync {
    /// Whether the function with this heading can have a switch for its body.
    fn allows(&self, _heading: &str) -> bool {
        true
    }

    /// What the file needs besides the switches themselves.
    fn support(&self, _syntax: &Syntax) -> Insertions {
        Insertions::default()
    }

    /// Opens the body and the switch.
    fn opening(&self) -> String;

    /// Leads to the block of a numbered variant, or with `None` to the original block.
    fn arm(&self, variant: Option<usize>) -> String;
}

impl Family {
    /// The family's own ways of importing, writing and being watched.
    pub fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::Python => &python::Python,
            Self::JavaScript => &javascript::JavaScript,
            Self::Rust => &rust::Rust,
            Self::Go => &go::Go,
            Self::Java => &others::Java,
            Self::C => &others::C,
            Self::Other => &others::Unknown,
        }
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// What comes before the first string, and the string.
fn quoted(code: &str) -> Option<(&str, &str)> {
    let found = words(code).find(|word| word.kind == WordKind::Quoted)?;
    Some((&code[..found.span.start], found.text.trim_matches(['"', '\''])))
}

/// The name and the local name of each of `a, b as c, d: e`.
fn items(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split(',').filter_map(|item| {
        let parts = item.split(|c: char| c.is_whitespace() || "():\\".contains(c));
        let mut parts = parts.filter(|part| !part.is_empty() && *part != "type");
        let name = parts.next()?;
        Some((name, parts.next_back().unwrap_or(name)))
    })
}

/// `text` as a string literal. JSON's escapes are valid in Python, JavaScript and Go.
fn literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
