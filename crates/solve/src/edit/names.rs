//! Which names exist: those that a language has built in, and those that a file defines or imports.

use kinglet_lang::{Family, Kind, Language, Mention, Role, Syntax, line_end};
use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

/// Each family's built-in names, and its standard modules.
pub static NAMES: LazyLock<toml::Table> =
    LazyLock::new(|| include_str!("../../data/names.toml").parse().expect("the table is valid"));

/// A family's key in [`NAMES`].
pub fn family_key(family: Family) -> String {
    format!("{family:?}").to_lowercase()
}

/// Whether `name` is a keyword of some language, or needs no import in this one.
pub fn is_built_in(language: Language, name: &str) -> bool {
    static BUILT_IN: LazyLock<[HashSet<&str>; 3]> = LazyLock::new(|| {
        let lists = [&NAMES["keywords"], &NAMES["builtin"]["python"], &NAMES["builtin"]["javascript"]];
        lists.map(|list| list.as_str().unwrap_or_default().split_whitespace().collect())
    });
    let [keywords, python, javascript] = &*BUILT_IN;
    keywords.contains(name)
        || (language.family() == Family::Python && python.contains(name))
        || (language.family() == Family::JavaScript && javascript.contains(name))
}

/// The names that `text` uses and neither defines nor imports. It errs the same way before and after an edit.
pub fn unresolved(language: Language, text: &str) -> BTreeSet<String> {
    let syntax = Syntax::parse(language, text);
    let mentions = syntax.mentions();
    let outline = syntax.outline();
    let name = |mention: &Mention| &text[mention.span.clone()];
    let functions: Vec<_> = outline.iter().filter(|it| it.kind == Kind::Function).map(|it| &it.span).collect();
    let scope = |offset: usize| functions.iter().position(|span| span.contains(&offset));

    let imports: Vec<_> = syntax.imports().into_iter().flat_map(|(_, imports)| imports).collect();
    let mut global: HashSet<_> = imports.iter().map(|import| import.local.as_str()).collect();
    global.extend(outline.iter().filter(|it| it.owner.is_none()).map(|it| it.name.as_str()));
    let mut local = HashSet::new();
    let mut missing = BTreeSet::new();
    let is_binding = |mention: &&Mention| matches!(mention.role, Role::Binding | Role::Imported) && !mention.is_member;
    let mut bindings = mentions.iter().filter(is_binding).peekable();
    global.extend(bindings.clone().filter(|binding| scope(binding.span.start).is_none()).map(name));
    for used in mentions.iter().filter(|mention| mention.role == Role::Use && !mention.is_member) {
        // A comprehension binds its name later on the line than it uses it.
        let end = line_end(text, used.span.start);
        while let Some(binding) = bindings.next_if(|binding| binding.span.start < end) {
            local.insert((scope(binding.span.start), name(binding)));
        }
        let is_known = global.contains(name(used)) || local.contains(&(scope(used.span.start), name(used)));
        if !is_known && !is_built_in(language, name(used)) {
            missing.insert(name(used).to_owned());
        }
    }
    missing
}

/// Each offset at which `word` stands in `text` as a whole word.
pub fn word_starts<'t>(text: &'t str, word: &'t str) -> impl Iterator<Item = usize> + 't {
    let is_part = |c: char| c == '_' || c.is_ascii_alphanumeric();
    text.match_indices(word).map(|(at, _)| at).filter(move |&at| {
        let joins_before = word.starts_with(is_part) && text[..at].ends_with(is_part);
        let joins_after = word.ends_with(is_part) && text[at + word.len()..].starts_with(is_part);
        !joins_before && !joins_after && !word.is_empty()
    })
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
