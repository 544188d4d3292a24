//! Recognises an order to mend what a checker reports.

use kinglet_runner::{Checker, CheckerKind};

use super::{Cue, Request};

static MENDING: Cue = Cue::new(
    "fix*, mend, repair, resolve, address, clean, clear, get rid of, sort out, take care of, deal with, happy, pass, \
     green, satisfy, arregl*, corrig*, conserta*, répar*, beheb*, исправ*, почини*, виправ*, napraw*, düzelt*, 修复, 修正, 直して",
);
static LINT: Cue = Cue::new("lint, lints, linter, linters, linting, линтер*");
static TYPES: Cue = Cue::new(
    "type errors, typing error*, type check*, type-check*, typecheck*, typescript error*, errores de tipo*, \
     erreurs de type*, typfehler, ошибки тип*, 类型错误, 型エラー",
);
static FINDINGS: Cue =
    Cue::new("the warnings, all warnings, compiler warning*, the findings, static analysis, the checks");
/// Shows that the request is about the checker itself, or about code that only has a checker's name.
static OTHER_WORK: Cue = Cue::new(
    "config*, setting*, setup, script, hook, workflow, job, install*, add, disable, ignore, silence, suppress, enable, \
     upgrade, version, readme, docs, bug, crash*, typo, don't, do not, except, but",
);

/// The findings that a request says to mend.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FindingsMeant {
    /// Those of the checkers that it names.
    Named(Vec<&'static str>),
    /// Those of all linters, or of all type checkers.
    OfKind(CheckerKind),
    /// Those of every checker.
    All,
}

impl Request {
    /// Whether the request says to mend something, and asks nothing.
    pub fn orders_mending(&self) -> bool {
        self.says(&MENDING) && !self.says(&OTHER_WORK) && !self.clauses().iter().any(Self::asks)
    }

    /// The findings that the request says to mend, if that is what it is for.
    pub fn findings_to_clear(&self) -> Option<FindingsMeant> {
        if !self.orders_mending() {
            return None;
        }
        let is_named =
            |name: &&str| self.tokens().any(|token| !token.is_called && token.text.eq_ignore_ascii_case(name));
        let names: Vec<_> = Checker::all().map(|checker| checker.name).filter(is_named).collect();
        let says_lint = LINT.find_all(&self.prose).any(|word| !self.prose[word.end..].starts_with('('));
        match (says_lint, self.says(&TYPES)) {
            (true, true) => Some(FindingsMeant::All),
            _ if !names.is_empty() => Some(FindingsMeant::Named(names)),
            (true, false) => Some(FindingsMeant::OfKind(CheckerKind::Lint)),
            (false, true) => Some(FindingsMeant::OfKind(CheckerKind::Types)),
            (false, false) => self.says(&FINDINGS).then_some(FindingsMeant::All),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_order_about_findings_starts_a_checker() {
        for (text, expected) in [
            ("fix the lint errors", Some(FindingsMeant::OfKind(CheckerKind::Lint))),
            ("Fix the mypy error in a.py", Some(FindingsMeant::Named(vec!["mypy"]))),
            ("make Clippy happy", Some(FindingsMeant::Named(vec!["clippy"]))),
            ("can you sort out the type errors?", Some(FindingsMeant::OfKind(CheckerKind::Types))),
            ("clean up the warnings", Some(FindingsMeant::All)),
            ("how do I fix the lint errors?", None),
            ("fix the ruff config", None),
            ("fix the warning that load prints", None),
            ("fix the TypeError in lint()", None),
            ("fix the tests", None),
        ] {
            assert_eq!(Request::new(text).findings_to_clear(), expected, "{text}");
        }
    }
}
