//! What differs between families of languages, with one file for each family.
//!
//! Code that is written for a user comes from a family's [`Templates`], which are data. Code that is
//! only run in a trial copy comes from its probes.
//!
//! To add a language, implement [`Dialect`] in a new file and name it in `DIALECTS`.

mod c;
mod generic;
mod go;
mod interface;
mod java;
mod javascript;
mod python;
mod rust;
mod text;

use kinglet_base::ProjectPath;

use crate::{Language, Templates};
pub use interface::{Dialect, Import, Probe, Switch, VARIANT_VARIABLE};

/// Every dialect. No two of them claim the same extension, so their order does not matter.
const DIALECTS: &[&dyn Dialect] =
    &[&python::Python, &javascript::JavaScript, &rust::Rust, &go::Go, &java::Java, &c::C, &generic::Generic];

impl Language {
    /// The language of files with `extension`, which is in lower case and has no dot.
    pub fn of(extension: &str) -> Option<Self> {
        let mut languages = DIALECTS.iter().flat_map(|dialect| dialect.languages());
        languages.find(|language| language.extensions.contains(&extension)).copied()
    }

    /// The language of the file at `path`, or [`Self::OTHER`] if its extension is not known.
    pub fn of_file(path: &ProjectPath) -> Self {
        Self::of(&path.extension()).unwrap_or(Self::OTHER)
    }

    /// The dialect that says how this language imports, writes the usual fixes and is watched as it runs.
    pub fn dialect(&self) -> &'static dyn Dialect {
        for &dialect in DIALECTS {
            if dialect.languages().iter().any(|language| language.name == self.name) {
                return dialect;
            }
        }
        &generic::Generic
    }

    /// The templates from which the usual fixes are written in this language.
    pub fn templates(&self) -> &'static Templates {
        self.dialect().templates()
    }
}
