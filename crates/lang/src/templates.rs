//! How a family of languages writes the usual fixes. Each family's are in a TOML file beside its dialect.
//!
//! In a template, `$name` is a blank and a tab is one step of indentation. A weight says how common a
//! fix is beside the others in its list.

use kinglet_workspace::edit::indentation;
use regex::{Captures, Regex};
use serde::{Deserialize, Deserializer};
use std::sync::LazyLock;

use crate::line_start;

/// What is left out has the value that suits a language with braces, or is not attempted.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Templates {
    pub and: String,
    pub or: String,
    /// The constants that force a condition: true, then false.
    pub truths: [String; 2],
    /// What ends a statement.
    pub terminator: String,
    /// Runs `$body` if `$condition` holds.
    pub guard: Option<String>,
    /// Runs `$body` if `$statement` throws a `$class`.
    pub handler: Option<String>,
    /// Throws a `$class` with a `$message`.
    pub raise: Option<String>,
    /// The same in a handler, where it keeps the cause.
    pub reraise: Option<String>,
    /// Gives a warning of a `$class` with a `$message`.
    pub warn: Option<String>,
    /// Is `$other` if `$condition` fails, and else `$value`.
    pub conditional: Option<String>,
    /// Whether `$x` is of a `$class`.
    pub is_instance: Option<String>,
    /// What a function gives when it has nothing to give, commonest first.
    pub empty_values: Vec<String>,
    /// Functions that programmers forget to apply, commonest first.
    pub functions: Vec<String>,
    /// The same for what follows a value, such as a method call.
    pub methods: Vec<String>,
    /// The same for methods that change a list where it is.
    pub mutators: Vec<String>,
    /// Each empty collection, with the statement that puts a `$value` into one called `$x`.
    pub collections: Vec<(String, String)>,
    /// Gives the parameter `$x` another `$value`.
    pub rebinding: String,
    /// Ways to bring `$x` into the form that the code after it expects.
    pub coercions: Vec<String>,
    /// Errors that come from a mistake in the program, which it would be wrong to catch and ignore.
    pub programming_errors: Vec<String>,
    /// Conditions on `$x`, or on `$x` and `$y`.
    pub predicates: Vec<(f32, String)>,
    /// The first that matches a whole condition gives its opposite.
    pub negations: Vec<Rewrite>,
    /// For an expression whose truth is tested.
    pub conditions: Vec<Rewrite>,
    /// For any expression or statement.
    pub expressions: Vec<Rewrite>,
    /// For each part of a regular expression that they match.
    pub patterns: Vec<Rewrite>,
    /// How a test demands an exception. The groups are `class` and `message`.
    pub expects_error: Vec<Pattern>,
    /// The same for a warning.
    pub expects_warning: Vec<Pattern>,
}

/// A weight, a regular expression, and what a match becomes.
#[derive(Debug, Deserialize)]
pub struct Rewrite(pub f32, pub Pattern, pub String);

/// A regular expression in which `NAME` stands for a dotted name, and `ITEM` for one argument.
#[derive(Debug)]
pub struct Pattern(pub Regex);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const NAME: &str = r"[A-Za-z_$][0-9A-Za-z_$.]*";
        const ITEM: &str = r#"(?:[^,()\[\]'"]|'[^']*'|"[^"]*"|\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\])+"#;
        let source = String::deserialize(deserializer)?.replace("NAME", NAME).replace("ITEM", ITEM);
        Regex::new(&source).map(Self).map_err(serde::de::Error::custom)
    }
}

impl Default for Templates {
    fn default() -> Self {
        Self {
            and: "&&".to_owned(),
            or: "||".to_owned(),
            truths: ["true".to_owned(), "false".to_owned()],
            terminator: ";".to_owned(),
            guard: None,
            handler: None,
            raise: None,
            reraise: None,
            warn: None,
            conditional: None,
            is_instance: None,
            empty_values: Vec::new(),
            functions: Vec::new(),
            methods: Vec::new(),
            mutators: Vec::new(),
            collections: Vec::new(),
            rebinding: "$x = $value".to_owned(),
            coercions: Vec::new(),
            programming_errors: Vec::new(),
            predicates: Vec::new(),
            negations: Vec::new(),
            conditions: Vec::new(),
            expressions: Vec::new(),
            patterns: Vec::new(),
            expects_error: Vec::new(),
            expects_warning: Vec::new(),
        }
    }
}

impl Templates {
    pub(crate) fn parse(source: &str) -> Self {
        toml::from_str(source).expect("the templates are valid")
    }

    /// The opposite of `condition`, as a programmer would write it.
    pub fn negate(&self, condition: &str) -> String {
        let natural = self.negations.iter().find_map(|negation| negation.apply(condition));
        natural.unwrap_or_else(|| {
            if condition.contains(' ') { format!("!({condition})") } else { format!("!{condition}") }
        })
    }
}

impl Rewrite {
    /// `code` with its first match rewritten, if it has one.
    pub fn apply(&self, code: &str) -> Option<String> {
        let Self(_, Pattern(pattern), replacement) = self;
        pattern.is_match(code).then(|| pattern.replace(code, replacement).into_owned())
    }
}

/// Fills a template's blanks. A value of several lines is indented as its blank is, by `step` for each tab.
pub fn fill(template: &str, step: &str, values: &[(&str, &str)]) -> String {
    static BLANK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$([a-z]+)").expect("the pattern is valid"));
    let template = template.replace('\t', step);
    let filled = BLANK.replace_all(&template, |blank: &Captures| {
        let value = values.iter().find(|(name, _)| *name == &blank[1]).map_or(&blank[0], |(_, value)| value);
        let indent = indentation(&template[line_start(&template, blank.get_match().start())..]);
        value.replace('\n', &format!("\n{indent}"))
    });
    filled.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Family;

    #[test]
    fn a_value_is_indented_and_its_own_dollars_stay() {
        let filled = fill("if $condition:\n\t$body", "  ", &[("condition", "a == '$body'"), ("body", "b()\nc()")]);
        assert_eq!(filled, "if a == '$body':\n  b()\n  c()");
    }

    #[test]
    fn conditions_are_negated_as_people_write_them() {
        for (family, condition, opposite) in [
            (Family::Python, "a.b is None", "a.b is not None"),
            (Family::Python, "not a", "a"),
            (Family::Python, "len(a) < 2", "len(a) >= 2"),
            (Family::Python, "k in d", "k not in d"),
            (Family::Python, "isinstance(a, str)", "not isinstance(a, str)"),
            (Family::Python, "a < 1 or b", "not (a < 1 or b)"),
            (Family::JavaScript, "a === undefined", "a !== undefined"),
            (Family::JavaScript, "!a", "a"),
            (Family::JavaScript, "!a && b", "!(!a && b)"),
            (Family::Rust, "a.is_empty()", "!a.is_empty()"),
            (Family::Go, "a > b", "!(a > b)"),
            (Family::C, "a", "!a"),
        ] {
            assert_eq!(family.dialect().templates().negate(condition), opposite);
        }
    }
}
