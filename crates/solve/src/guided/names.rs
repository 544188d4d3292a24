//! Rejects, before any test is run, a candidate that does not parse or uses a name that does not exist.

use kinglet_lang::{Family, Language, Mention, Role, Syntax, line_end};
use kinglet_workspace::{FileChange, ProjectPath};
use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::imports::{standard_import, with_import, without_unused_imports};
use super::request::word_starts;
use super::{Guide, Guided};
use crate::verify::syntax_error;

pub static NAMES: LazyLock<toml::Table> =
    LazyLock::new(|| include_str!("../../data/names.toml").parse().expect("the table is valid"));

pub fn family_key(family: Family) -> String {
    format!("{family:?}").to_lowercase()
}

/// The names that `text` uses and neither defines nor imports. It errs the same way before and after an edit.
fn unresolved(language: Language, text: &str) -> BTreeSet<String> {
    let syntax = Syntax::parse(language, text);
    let builtin = NAMES["builtin"].get(family_key(language.family())).and_then(toml::Value::as_str).unwrap_or_default();
    let (mentions, outline) = (syntax.mentions(), syntax.outline());
    let name = |mention: &Mention| &text[mention.span.clone()];
    let scopes = Vec::from_iter(outline.iter().filter(|it| it.kind == kinglet_lang::Kind::Function).map(|it| &it.span));
    let scope = |at: usize| scopes.iter().position(|span| span.contains(&at));
    let bindings = mentions.iter().filter(|it| matches!(it.role, Role::Binding | Role::Imported) && !it.is_member);
    let bindings = Vec::from_iter(bindings.map(|it| (name(it), it.span.start, scope(it.span.start))));
    let imported = Vec::from_iter(syntax.imports().into_iter().flat_map(|(_, imports)| imports).map(|it| it.local));
    let is_resolved = |used: &&Mention| {
        let (wanted, at) = (name(used), used.span.start);
        let is_seen = |&(bound, start, own): &(&str, usize, Option<usize>)| {
            bound == wanted && (own.is_none() || (own == scope(at) && start < line_end(text, at)))
        };
        outline.iter().any(|it| it.name == wanted && it.owner.is_none())
            || imported.iter().any(|local| local == wanted)
            || builtin.split_whitespace().any(|it| it == wanted)
            || bindings.iter().any(is_seen)
    };
    let used = mentions.iter().filter(|it| it.role == Role::Use && !it.is_member);
    used.filter(|it| !is_resolved(it)).map(|it| name(it).to_owned()).collect()
}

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
        let is_strict = matches!(language.family(), Family::Python | Family::Script) && !old.text.contains(" import *");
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
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_must_be_in_scope_and_bound_before_its_use() {
        for (extension, text, expected) in [
            (
                "py",
                "import os\nA = 1\ndef f(a):\n    return [len(x) for x in g(a, A, os)]\ndef g(b):\n    return a\n",
                "a",
            ),
            ("py", "def f():\n    print(x)\n    x = 1\n", "x"),
            (
                "js",
                "const { a } = require('./a');\nfunction f({ b }) {\n  return { c: a(b, d), e: Math.PI };\n}\n",
                "d",
            ),
        ] {
            assert_eq!(Vec::from_iter(unresolved(Language::of(extension).unwrap(), text)), [expected], "{text}");
        }
    }
}
