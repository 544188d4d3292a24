//! Rejects the edits that would satisfy a checker for the wrong reason, before anything is run.

use kinglet_lang::{Family, Language, Syntax, WordKind, words};
use lazy_regex::{Lazy, Regex, lazy_regex};
use std::collections::BTreeSet;

use super::candidate::{Candidate, Origin, Spot};
use crate::edit::imports::with_import;
use crate::edit::names::{contains_word, is_built_in};
use crate::edit::{Edit, hunks};
use crate::error::RequestResult;

/// Matches the comments and attributes that turn a checker off.
static SUPPRESSION: Lazy<Regex> = lazy_regex!(
    r"(?i)\bnoqa\b|(?:type|pyright|ty): *ignore|(?:mypy|ruff|flake8|pylint):|@ts-(?:ignore|expect-error|nocheck)|eslint-disable|\bnolint|lint:ignore|#!?\[(?:allow|expect)\(|#pragma|@SuppressWarnings|no_type_check"
);
static PYTHON_ESCAPE: Lazy<Regex> = lazy_regex!(r"\bAny\b|\bcast\(|\b[gs]etattr\(");
static TYPESCRIPT_ESCAPE: Lazy<Regex> = lazy_regex!(r"[^.\w]any\b| as (?:[^c]|c[^o])|[\w)\]]!(?:[^=]|$)");
static RUST_ESCAPE: Lazy<Regex> =
    lazy_regex!(r"\b(?:unwrap|expect)\(|\b(?:todo|unimplemented|unreachable|panic)!|\bunsafe\b|\b_ *=>|\blet _ =");
static GO_ESCAPE: Lazy<Regex> = lazy_regex!(r"(?m)^\s*_ *=|\bpanic\(|\bany\b|interface\{\}");

/// The words that decide what runs next, and which variable a name means.
const DECISIVE: &str =
    "< <= > >= != !== not ! && || and or else return raise throw break continue yield await const let var";

/// Returns the whole lines that `candidate` replaces, together with its imports, or else why it is not worth a run.
pub fn hunks_of(spot: &Spot, candidate: &Candidate) -> RequestResult<Result<Vec<Edit>, &'static str>> {
    let old = spot.text();
    let language = spot.source.language;
    let mut new = match Edit::joined(old, &candidate.edits) {
        Some(edit) => edit.apply(old).unwrap_or_else(|| old.to_owned()),
        None => old.to_owned(),
    };
    if let Some(import) = &candidate.import {
        new = with_import(language, &new, import);
    }
    if matches!(candidate.origin, Origin::Template | Origin::Model) {
        // The checker knows better than Kinglet whether a name exists, so a name without an import is left to it.
        new = spot.draft.with_imports(&spot.source.path, new.clone())?.unwrap_or(new);
    }
    let hunks = hunks(old, &new);
    let removed: String = hunks.iter().map(|hunk| &old[hunk.span.clone()]).collect();
    let added: String = hunks.iter().map(|hunk| hunk.text.as_str()).collect();
    let is_own_fix = candidate.origin == Origin::SafeFix;
    Ok(if hunks.is_empty() || Syntax::parse(language, &new).errors() > spot.source.syntax().errors() {
        Err("no edit was found")
    } else if silences(language, &removed, &added)
        || (candidate.origin == Origin::Model && drops_result(&removed, &added))
    {
        Err("the edit that was found would only silence it")
    } else if !is_own_fix && spot.unfinished.is_taken_back(&removed, &added) {
        Err("the edit that was found would take back your own change")
    } else if spot.has_code(&["F401"]) && spot.source.path.file_name() == "__init__.py" && !is_own_fix {
        Err("others may import it from here")
    } else if candidate.origin == Origin::Suggestion && added.trim().is_empty() && has_call(&removed) {
        Err("the checker's own fix would delete a call")
    } else {
        Ok(hunks)
    })
}

/// Whether `added` has more ways of getting past a checker than `removed` had.
fn silences(language: Language, removed: &str, added: &str) -> bool {
    let escape = match language.family() {
        Family::Python => &PYTHON_ESCAPE,
        Family::JavaScript => &TYPESCRIPT_ESCAPE,
        Family::Rust => &RUST_ESCAPE,
        Family::Go => &GO_ESCAPE,
        _ => &SUPPRESSION,
    };
    [escape, &SUPPRESSION].iter().any(|pattern| pattern.find_iter(added).count() > pattern.find_iter(removed).count())
}

/// Whether `added` has a new `_` in an assignment. The model would throw an error away with that.
fn drops_result(removed: &str, added: &str) -> bool {
    let blanks = |code| lazy_regex::regex!(r"\b_(?:, \w+)* :?=").find_iter(code).count();
    blanks(added) > blanks(removed)
}

fn has_call(code: &str) -> bool {
    let is_comment = |line: &str| line.trim_start().starts_with(['#', '/']);
    code.lines().any(|line| !is_comment(line) && lazy_regex::regex_is_match!(r"\w!?\(", line))
}

/// Whether the model's `new` code is made of the same names, values and decisions as `old`, apart from those that the
/// finding speaks of. Tests notice too few of a small model's slips for more to be allowed.
pub fn keeps_substance(spot: &Spot, old: &str, new: &str) -> bool {
    let explanation = spot.explanation();
    let [old_parts, new_parts] = [old, new].map(substance);
    let is_named = |part: &String| contains_word(&explanation, part);
    let is_keyword = |part: &String| is_built_in(spot.source.language, part) && !is_value(part);
    let decisions = |code| {
        let mut found: Vec<_> = words(code)
            .map(|word| word.text)
            .filter(|word| DECISIVE.split(' ').any(|decisive| decisive == *word))
            .collect();
        found.retain(|word| !contains_word(&explanation, word));
        found
    };
    old_parts.difference(&new_parts).all(|part| is_named(part) && says_what_to_write(spot))
        && new_parts.difference(&old_parts).all(|part| is_named(part) || is_keyword(part))
        && decisions(old) == decisions(new)
}

/// Whether the finding says what to write instead, and not only what is wrong.
pub fn says_what_to_write(spot: &Spot) -> bool {
    lazy_regex::regex_is_match!(r"(?i)\b(?:use|using|replace\w*|instead|prefer\w*|rewrite|try)\b", &spot.explanation())
}

fn is_value(word: &str) -> bool {
    ["True", "False", "None", "true", "false", "null", "nil", "undefined"].contains(&word)
}

/// The names, numbers and strings in `code`. A string counts whichever quotation marks it has.
fn substance(code: &str) -> BTreeSet<String> {
    let parts = words(code).filter(|word| word.kind != WordKind::Symbol);
    parts.map(|word| word.text.replace('\'', "\"")).collect()
}
