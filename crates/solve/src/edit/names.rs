//! Which names exist: those that a language has built in, and those that a file defines or imports.

use kinglet_lang::{DefinitionKind, Family, Language, Mention, MentionRole, Syntax, line_end};
use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

/// The keywords, and each language family's built-in names and standard modules.
static NAMES: LazyLock<toml::Table> =
    LazyLock::new(|| include_str!("../../data/names.toml").parse().expect("the table is valid"));
static KEYWORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| names_in(&NAMES["keywords"]).collect());
static PYTHON_BUILTINS: LazyLock<HashSet<&str>> = LazyLock::new(|| names_in(&NAMES["builtin"]["python"]).collect());
static JAVASCRIPT_BUILTINS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| names_in(&NAMES["builtin"]["javascript"]).collect());

/// Iterates over one of the lists in [`NAMES`].
fn names_in(list: &toml::Value) -> impl Iterator<Item = &str> {
    list.as_str().unwrap_or_default().split_whitespace()
}

/// Finds the standard module that provides `name`. The result is empty if `name` is itself a module.
pub fn standard_module(family: Family, name: &str) -> Option<&'static str> {
    let family_key = format!("{family:?}").to_lowercase();
    let modules = NAMES["standard"].get(family_key)?.as_table()?;
    let (module, _) = modules.iter().find(|(_, names)| names_in(names).any(|provided| provided == name))?;
    Some(module.as_str())
}

/// Whether `module` is one of the standard modules that Kinglet knows.
pub fn is_standard_module(family: Family, module: &str) -> bool {
    let modules = NAMES["standard"].get(format!("{family:?}").to_lowercase());
    standard_module(family, module) == Some("") || modules.is_some_and(|modules| modules.get(module).is_some())
}

/// Whether `name` is a keyword of some language, or needs no import in this one.
pub fn is_built_in(language: Language, name: &str) -> bool {
    KEYWORDS.contains(name)
        || (language.family() == Family::Python && PYTHON_BUILTINS.contains(name))
        || (language.family() == Family::JavaScript && JAVASCRIPT_BUILTINS.contains(name))
}

/// Returns the names that `text` uses and neither defines nor imports.
///
/// The answer is rough, but it errs the same way before and after an edit, so the two can be compared.
pub fn unresolved(language: Language, text: &str) -> BTreeSet<String> {
    let syntax = Syntax::parse(language, text);
    let mentions = syntax.mentions();
    let outline = syntax.outline();
    let imports: Vec<_> = syntax.imports().into_iter().flat_map(|(_, imports)| imports).collect();
    let functions: Vec<_> = outline.iter().filter(|definition| definition.kind == DefinitionKind::Function).collect();
    let name_of = |mention: &Mention| &text[mention.span.clone()];
    // A scope is the index of a function, or `None` for the top level.
    let scope_of =
        |mention: &Mention| functions.iter().position(|function| function.span.contains(&mention.span.start));
    let bindings = || mentions.iter().filter(|mention| is_binding(mention));

    let mut globals: HashSet<_> = imports.iter().map(|import| import.local.as_str()).collect();
    let top_level = outline.iter().filter(|definition| definition.owner.is_none());
    globals.extend(top_level.map(|definition| definition.name.as_str()));
    globals.extend(bindings().filter(|binding| scope_of(binding).is_none()).map(name_of));

    let mut later_bindings = bindings().peekable();
    let mut locals = HashSet::new();
    let mut missing = BTreeSet::new();
    for used in mentions.iter().filter(|mention| mention.role == MentionRole::Use && !mention.is_member) {
        // A comprehension uses its variable before binding it, so take in all bindings up to the end of the line.
        let end = line_end(text, used.span.start);
        while let Some(binding) = later_bindings.next_if(|binding| binding.span.start < end) {
            locals.insert((scope_of(binding), name_of(binding)));
        }
        let name = name_of(used);
        let is_known = globals.contains(name) || locals.contains(&(scope_of(used), name));
        if !is_known && !is_built_in(language, name) {
            missing.insert(name.to_owned());
        }
    }
    missing
}

fn is_binding(mention: &Mention) -> bool {
    matches!(mention.role, MentionRole::Binding | MentionRole::Imported) && !mention.is_member
}

/// Iterates over the offsets at which `word` stands in `text` as a whole word.
pub fn word_starts<'t>(text: &'t str, word: &'t str) -> impl Iterator<Item = usize> + 't {
    text.match_indices(word).map(|(start, _)| start).filter(move |&start| {
        let joins_before = word.starts_with(is_word_character) && text[..start].ends_with(is_word_character);
        let joins_after =
            word.ends_with(is_word_character) && text[start + word.len()..].starts_with(is_word_character);
        !joins_before && !joins_after && !word.is_empty()
    })
}

/// Whether `word` stands anywhere in `text` as a whole word.
pub fn contains_word(text: &str, word: &str) -> bool {
    word_starts(text, word).next().is_some()
}

fn is_word_character(character: char) -> bool {
    character == '_' || character.is_ascii_alphanumeric()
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
            assert_eq!(unresolved(Language::of(extension).unwrap(), text), [expected.to_owned()].into(), "{text}");
        }
    }
}
