//! Keeps a draft's imports right, and finds the names in it that do not exist.

use kinglet_base::ProjectPath;
use kinglet_index::Region;
use kinglet_lang::{Family, Language, Mention, Syntax};

use super::Draft;
use crate::edit::imports::{import_from, standard_import, with_import, without_unused_imports};
use crate::edit::names::{contains_word, unresolved};
use crate::error::RequestResult;
use crate::project::SourceFile;

impl Draft<'_> {
    /// Returns `text`, a new text for the file at `path`, with the imports that it needs and without those that it has
    /// stopped using. Returns `None` if it uses a name that does not exist.
    pub fn with_imports(&self, path: &ProjectPath, text: String) -> RequestResult<Option<String>> {
        let old = self.source(path)?;
        if !old.language.has_grammar() {
            return Ok(Some(text));
        }
        let resolved = self.resolve_names(&old, text)?;
        Ok(resolved.map(|text| without_unused_imports(old.language, &old.text, text)))
    }

    /// Adds imports for the names that are unresolved in `text` but were not in `old`. Returns `None` if one of them
    /// certainly does not exist.
    fn resolve_names(&self, old: &SourceFile, mut text: String) -> RequestResult<Option<String>> {
        let language = old.language;
        // In other languages the compiler reports undefined names. A wildcard import could define any name.
        let is_strict =
            matches!(language.family(), Family::Python | Family::JavaScript) && !old.text.contains(" import *");
        let unresolved_before = unresolved(language, &old.text);
        let unresolved_now = unresolved(language, &text);
        for name in unresolved_now.difference(&unresolved_before) {
            let import = self.project_import(name, &old.path)?.or_else(|| standard_import(language, &text, name));
            match import {
                Some(line) => text = with_import(language, &text, &line),
                None if is_strict => return Ok(None),
                None => {}
            }
        }
        if is_strict
            && let Some(member) = invented_member(language, &old.text, &text)
            && self.symbols(member)?.is_empty()
        {
            return Ok(None);
        }
        Ok(Some(text))
    }

    /// Returns the statement with which `importer` gets `name` from the project, or else from the standard library.
    pub fn import_for(&self, name: &str, importer: &SourceFile) -> RequestResult<Option<String>> {
        Ok(self
            .project_import(name, &importer.path)?
            .or_else(|| standard_import(importer.language, &importer.text, name)))
    }

    /// Returns the statement that imports `name` into the file at `importer`, if just one other file defines it.
    fn project_import(&self, name: &str, importer: &ProjectPath) -> RequestResult<Option<String>> {
        let mut symbols = self.symbols(name)?;
        symbols.retain(|symbol| symbol.owner.is_empty() && !symbol.is_test);
        match &symbols[..] {
            [only] if only.path != *importer => self.import_of(only, importer),
            _ => Ok(None),
        }
    }

    /// Returns the statement that imports `symbol`, or the type that contains it, into the file at `importer`.
    pub fn import_of(&self, symbol: &Region, importer: &ProjectPath) -> RequestResult<Option<String>> {
        let home = self.source(&symbol.path)?;
        let importer = self.source(importer)?;
        let package = match home.path.as_str().rsplit_once("src/") {
            Some((folder, _)) if home.language.family() == Family::Rust => {
                self.crate_name(folder.trim_end_matches('/'))?
            }
            _ => None,
        };
        Ok(import_from(&home, imported_name(symbol), &importer, package.as_deref()))
    }

    /// Returns the name of the Rust crate in `folder`, as code spells it.
    fn crate_name(&self, folder: &str) -> RequestResult<Option<String>> {
        let Some(path) = ProjectPath::new(folder).and_then(|folder| folder.join("Cargo.toml")) else { return Ok(None) };
        let Ok(manifest) = self.source(&path)?.text.parse::<toml::Table>() else { return Ok(None) };
        let name = manifest.get("package").and_then(|package| package.get("name")?.as_str());
        Ok(name.map(|name| name.replace('-', "_")))
    }
}

/// Returns the name that a file must import in order to use `symbol`: its own, or that of the type that holds it.
fn imported_name(symbol: &Region) -> &str {
    if symbol.owner.is_empty() { &symbol.name } else { &symbol.owner }
}

/// Finds a member of `self` or `this` that `new` reads, and that nothing else in the file has.
fn invented_member<'t>(language: Language, old: &str, new: &'t str) -> Option<&'t str> {
    let reads_own_member = |mention: &Mention| {
        let before = &new[..mention.span.start];
        let is_assigned = new[mention.span.end..].starts_with(" = ");
        mention.is_member && !is_assigned && (before.ends_with("self.") || before.ends_with("this."))
    };
    let is_defined = |name: &str| new.contains(&format!("{name} = ")) || new.contains(&format!(" {name}("));
    let mentions = Syntax::parse(language, new).mentions();
    let mut members = mentions.into_iter().filter(reads_own_member).map(|mention| &new[mention.span]);
    members.find(|name| !contains_word(old, name) && !is_defined(name))
}
