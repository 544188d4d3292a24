//! Code templates for common bug fixes. Each language family has a TOML file of them beside its dialect.
//!
//! In a template, `$name` is a placeholder and a tab is one level of indentation. A weight says how common a fix is
//! relative to the others in its list.

use kinglet_base::indentation;
use lazy_regex::{Captures, Regex, regex};
use serde::{Deserialize, Deserializer};

use crate::line_start;

/// The ways in which one family of languages writes the usual fixes.
///
/// A field omitted from the TOML file defaults to C-like syntax, or to an empty value that disables that kind of fix.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Templates {
    /// The operator that is true if both of its sides are.
    pub and: String,
    /// The operator that is true if either of its sides is.
    pub or: String,
    /// The constants that force a condition: true, then false.
    pub truths: [String; 2],
    /// The text that ends a statement.
    pub terminator: String,
    /// The statement that runs `$body` if `$condition` holds.
    pub guard: Option<String>,
    /// The statement that runs `$body` if `$statement` throws a `$class`.
    pub handler: Option<String>,
    /// The statement that throws a `$class` with a `$message`.
    pub raise: Option<String>,
    /// The statement that throws a `$class` with a `$message` from inside a handler, and says what its cause is.
    pub reraise: Option<String>,
    /// The statement that gives a warning of a `$class` with a `$message`.
    pub warn: Option<String>,
    /// The expression that is `$value` if `$condition` holds, and else `$other`.
    pub conditional: Option<String>,
    /// The condition that `$x` is of a `$class`.
    pub is_instance: Option<String>,
    /// The values that a function returns when it has nothing to give, commonest first.
    pub empty_values: Vec<String>,
    /// Functions that programmers forget to apply, commonest first.
    pub functions: Vec<String>,
    /// Method calls and other suffixes that programmers forget to put after a value, commonest first.
    pub methods: Vec<String>,
    /// Calls that change a list in place and that programmers forget to make, commonest first.
    pub mutators: Vec<String>,
    /// Each empty collection, with the statement that puts a `$value` into one called `$x`.
    pub collections: Vec<(String, String)>,
    /// The statement that gives the parameter `$x` another `$value`.
    pub rebinding: String,
    /// Ways to bring `$x` into the form that the code after it expects.
    pub coercions: Vec<String>,
    /// Errors that come from a mistake in the program, which it would be wrong to catch and ignore.
    pub programming_errors: Vec<String>,
    /// Conditions on `$x`, or on `$x` and `$y`, each after its weight.
    pub predicates: Vec<(f32, String)>,
    /// Rewrites that turn a whole condition into its opposite. The first that matches is used.
    pub negations: Vec<Rewrite>,
    /// Rewrites for an expression whose truth is tested.
    pub conditions: Vec<Rewrite>,
    /// Rewrites for any expression or statement.
    pub expressions: Vec<Rewrite>,
    /// Rewrites for a regular expression in the code, which apply to each part of it that they match.
    pub patterns: Vec<Rewrite>,
    /// Patterns for a test's assertion that an exception is raised, with the capture groups `class` and `message`.
    pub expects_error: Vec<Pattern>,
    /// Patterns for a test's assertion that a warning is issued, with the capture groups `class` and `message`.
    pub expects_warning: Vec<Pattern>,
}

/// A rule that turns one way of writing something into another.
#[derive(Debug, Deserialize)]
pub struct Rewrite(
    /// The weight, which says how common this fix is beside the others in its list.
    pub f32,
    /// The code to look for.
    pub Pattern,
    /// What a match becomes. It may refer to the pattern's groups, as in `$1`.
    pub String,
);

/// A regular expression in which `NAME` stands for a dotted name, and `ITEM` for one argument.
#[derive(Debug)]
pub struct Pattern(
    /// The compiled expression, with `NAME` and `ITEM` written out.
    pub Regex,
);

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
    /// Reads a dialect's TOML. It is part of the program, so a mistake in it is a bug and panics.
    pub(crate) fn parse(source: &str) -> Self {
        toml::from_str(source).expect("the templates are valid")
    }

    /// The opposite of `condition`, as a programmer would write it.
    pub fn negate(&self, condition: &str) -> String {
        if let Some(opposite) = self.negations.iter().find_map(|negation| negation.apply(condition)) {
            return opposite;
        }
        if condition.contains(' ') { format!("!({condition})") } else { format!("!{condition}") }
    }
}

impl Rewrite {
    /// Rewrites the first match in `code`, or returns `None` if there is none.
    pub fn apply(&self, code: &str) -> Option<String> {
        let Self(_, Pattern(pattern), replacement) = self;
        pattern.is_match(code).then(|| pattern.replace(code, replacement).into_owned())
    }
}

/// Substitutes `values` for a template's placeholders, and `step` for each tab. Every line of a multi-line value gets
/// the indentation of its placeholder's line.
pub fn fill(template: &str, step: &str, values: &[(&str, &str)]) -> String {
    let blanks = regex!(r"\$([a-z]+)");
    let template = template.replace('\t', step);
    let filled = blanks.replace_all(&template, |blank: &Captures| {
        let value = values.iter().find(|(name, _)| *name == &blank[1]).map_or(&blank[0], |(_, value)| value);
        let start_of_line = line_start(&template, blank.get_match().start());
        let indent = indentation(&template[start_of_line..]);
        value.replace('\n', &format!("\n{indent}"))
    });
    filled.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Language;

    #[test]
    fn a_value_is_indented_and_its_own_dollars_stay() {
        let filled = fill("if $condition:\n\t$body", "  ", &[("condition", "a == '$body'"), ("body", "b()\nc()")]);
        assert_eq!(filled, "if a == '$body':\n  b()\n  c()");
    }

    #[test]
    fn conditions_are_negated_as_people_write_them() {
        for (extension, condition, opposite) in [
            ("py", "a.b is None", "a.b is not None"),
            ("py", "not a", "a"),
            ("py", "len(a) < 2", "len(a) >= 2"),
            ("py", "k in d", "k not in d"),
            ("py", "isinstance(a, str)", "not isinstance(a, str)"),
            ("py", "a < 1 or b", "not (a < 1 or b)"),
            ("js", "a === undefined", "a !== undefined"),
            ("js", "!a", "a"),
            ("js", "!a && b", "!(!a && b)"),
            ("rs", "a.is_empty()", "!a.is_empty()"),
            ("go", "a > b", "!(a > b)"),
            ("c", "a", "!a"),
        ] {
            assert_eq!(Language::of(extension).unwrap().templates().negate(condition), opposite);
        }
    }
}
