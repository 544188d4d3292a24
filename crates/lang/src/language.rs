//! What identifies a language: its name, its files' extensions, its family and its grammar.
//!
//! The languages themselves are declared by their dialects, and [`Language::of`] looks them up there.

/// A language, with its grammar if this build has one.
#[derive(Debug, Clone, Copy)]
pub struct Language {
    /// The name that follows a Markdown code fence. No two languages have the same one.
    pub name: &'static str,
    pub(crate) extensions: &'static [&'static str],
    family: Family,
    pub(crate) grammar: Option<fn() -> tree_sitter::Language>,
}

/// Languages that name each other's files and definitions in the same way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Family {
    /// Python alone.
    Python,
    /// JavaScript and TypeScript, with or without JSX.
    JavaScript,
    /// Rust alone.
    Rust,
    /// Go alone.
    Go,
    /// Java alone.
    Java,
    /// C and C++.
    C,
    /// Every language for which there are no rules about names.
    Other,
}

impl Language {
    /// The language of code that is in none of the known ones.
    pub const OTHER: Self = Self::without_grammar("", &[], Family::Other);

    /// Declares a language that tree-sitter parses.
    pub(crate) const fn with_grammar(
        name: &'static str,
        extensions: &'static [&'static str],
        family: Family,
        grammar: fn() -> tree_sitter::Language,
    ) -> Self {
        Self { name, extensions, family, grammar: Some(grammar) }
    }

    /// Declares a language that is read by its words and indentation.
    pub(crate) const fn without_grammar(
        name: &'static str,
        extensions: &'static [&'static str],
        family: Family,
    ) -> Self {
        Self { name, extensions, family, grammar: None }
    }

    /// The group of languages whose files and definitions this one can name.
    pub fn family(&self) -> Family {
        self.family
    }

    /// Whether this build can parse the language into a syntax tree.
    pub fn has_grammar(&self) -> bool {
        self.grammar.is_some()
    }

    /// Whether this is Python, where indentation has meaning and `#` opens a comment.
    pub fn is_python(&self) -> bool {
        self.name == "python"
    }
}

/// Declares a language that has its grammar only in a build with the `grammars` feature.
macro_rules! with_optional_grammar {
    ($name:literal, $extensions:expr, $family:expr, $grammar:path) => {
        cfg_select! {
            feature = "grammars" => { Language::with_grammar($name, $extensions, $family, || $grammar.into()) }
            _ => { Language::without_grammar($name, $extensions, $family) }
        }
    };
}
pub(crate) use with_optional_grammar;
