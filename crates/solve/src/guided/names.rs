//! Rejects, before any test is run, a candidate that does not parse or uses a name that does not exist.

use kinglet_index::Region;
use kinglet_lang::{Family, Language, Syntax};
use kinglet_workspace::{FileChange, ProjectPath};

use super::{Guide, Guided};
use crate::edit::imports::{import_from, standard_import, with_import, without_unused_imports};
use crate::edit::names::{unresolved, word_starts};
use crate::verify::syntax_error;

/// A member of `self` or `this` that `new` reads, and that nothing else in the file has.
fn invented_member<'t>(language: Language, old: &str, new: &'t str) -> Option<&'t str> {
    let members = Syntax::parse(language, new).mentions().into_iter().filter(|it| {
        let is_assigned = new[it.span.end..].starts_with(" = ");
        it.is_member && !is_assigned && ["self.", "this."].iter().any(|own| new[..it.span.start].ends_with(own))
    });
    let is_set = |name: &str| ["{name} = ", " {name}("].iter().any(|form| new.contains(&form.replace("{name}", name)));
    members.map(|it| &new[it.span]).find(|name| word_starts(old, name).next().is_none() && !is_set(name))
}

impl Guide<'_, '_> {
    /// `text` for the file at `path`, with the imports that it needs; `None` if it is no good.
    pub(super) fn sound(&mut self, path: &ProjectPath, mut text: String) -> Guided<Option<String>> {
        let old = self.files.source(path)?;
        let [before, after] = [&old.text, &text].map(|text| Some(text.clone().into_bytes()));
        if syntax_error(&FileChange { path: path.clone(), before, after }).is_some() {
            return Ok(self.means.trials.reject("did not parse"));
        } else if !old.language.has_grammar() {
            return Ok(Some(text));
        }
        let (language, known) = (old.language, unresolved(old.language, &old.text));
        // Elsewhere a compiler decides.
        let is_strict =
            matches!(language.family(), Family::Python | Family::JavaScript) && !old.text.contains(" import *");
        for name in unresolved(language, &text).difference(&known) {
            let symbols =
                Vec::from_iter(self.exact_symbols(name)?.into_iter().filter(|it| it.owner.is_empty() && !it.is_test));
            let own = match &symbols[..] {
                [only] if only.path != *path => self.import_of(only, path)?,
                _ => None,
            };
            match own.or_else(|| standard_import(language, &text, name)) {
                Some(line) => text = with_import(language, &text, &line),
                None if is_strict => return Ok(self.means.trials.reject("used a name that does not exist")),
                None => {}
            }
        }
        if let Some(member) = invented_member(language, &old.text, &text).filter(|_| is_strict)
            && self.exact_symbols(member)?.is_empty()
        {
            return Ok(self.means.trials.reject("used a name that does not exist"));
        }
        Ok(Some(without_unused_imports(language, &old.text, text)))
    }

    /// The statement with which the file at `from` gets at `symbol`, or at the type that holds it.
    pub(super) fn import_of(&self, symbol: &Region, from: &ProjectPath) -> Guided<Option<String>> {
        let home = self.files.source(&symbol.path)?;
        let importer = self.files.source(from)?;
        let name = if symbol.owner.is_empty() { &symbol.name } else { &symbol.owner };
        let package = match home.path.as_str().rsplit_once("src/") {
            Some((folder, _)) if home.language.family() == Family::Rust => {
                self.crate_name(folder.trim_end_matches('/'))?
            }
            _ => None,
        };
        Ok(import_from(&home, name, &importer, package.as_deref()))
    }

    fn crate_name(&self, folder: &str) -> Guided<Option<String>> {
        let Some(path) = ProjectPath::new(folder).and_then(|folder| folder.join("Cargo.toml")) else { return Ok(None) };
        let manifest = self.files.source(&path)?.text.parse::<toml::Table>().ok();
        Ok(manifest.and_then(|it| Some(it.get("package")?.get("name")?.as_str()?.replace('-', "_"))))
    }
}
