//! The way in which a Python file writes its types.

use lazy_regex::regex_is_match;

use crate::edit::names::contains_word;
use crate::project::SourceFile;

/// A file's choice among the spellings of a type. Where it shows none, the one that more versions of Python take.
pub struct Style {
    /// Whether it writes `X | None`, and not `Optional[X]`.
    has_bars: bool,
    /// Whether it writes `List`, and not `list`.
    has_capitals: bool,
    /// What stands before the names from `typing`, such as `t.`.
    prefix: &'static str,
    /// Whether annotations are left unevaluated, so that they may name what is defined later.
    pub is_postponed: bool,
}

impl Style {
    pub fn of(source: &SourceFile) -> Self {
        let text = &source.text;
        let is_postponed = text.contains("from __future__ import annotations");
        let prefix = match text.lines().find_map(|line| line.strip_prefix("import typing")) {
            Some("") => "typing.",
            Some(" as t") => "t.",
            _ => "",
        };
        Self {
            has_bars: text.contains(" | None") || is_postponed && !contains_word(text, "Optional"),
            has_capitals: regex_is_match!(r"\b(?:List|Dict|Set|Tuple)\[", text),
            prefix,
            is_postponed,
        }
    }

    /// Returns `hint` with `None` allowed as well.
    pub fn optional(&self, hint: &str) -> String {
        if regex_is_match!(r"^(?:\w+\.)?(?:Optional\[|Any$|object$)|\bNone\b[\]'\x22]?$|^None\b", hint) {
            return hint.to_owned();
        }
        self.union(&[hint.to_owned(), "None".to_owned()])
    }

    /// Returns the type that allows each of `hints`.
    pub fn union(&self, hints: &[String]) -> String {
        let (nones, others): (Vec<_>, Vec<_>) = hints.iter().cloned().partition(|hint| hint == "None");
        // A name in quotation marks is a string, which has no `|`.
        if hints.len() == 1 || self.has_bars && !others.iter().any(|hint| hint.starts_with(['"', '\''])) {
            return [others, nones].concat().join(" | ");
        }
        let some = match &others[..] {
            [only] => only.clone(),
            _ => format!("{}[{}]", self.typing("Union"), others.join(", ")),
        };
        if nones.is_empty() { some } else { format!("{}[{some}]", self.typing("Optional")) }
    }

    /// Returns the name of a built-in container, such as `list`, as the file would write it.
    pub fn container(&self, class: &str) -> String {
        match class {
            "list" if self.has_capitals => self.typing("List"),
            "dict" if self.has_capitals => self.typing("Dict"),
            "set" if self.has_capitals => self.typing("Set"),
            "tuple" if self.has_capitals => self.typing("Tuple"),
            _ => class.to_owned(),
        }
    }

    /// Returns a name from `typing` as the file would write it.
    pub fn typing(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}
