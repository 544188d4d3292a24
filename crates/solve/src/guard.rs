//! Candidates that are not worth a test run, and those that must not count even if they pass.

use kinglet_lang::{Span, WordKind, words};
use std::collections::HashSet;

use crate::patch::{Edit, changed_words};
use crate::site::Site;

const MOST_DROPPED_LINES: usize = 2;
/// As in `+ 1` or `.lower()`.
const MOST_STRAY_WORDS: usize = 4;
const BRANCHING: [&str; 7] = ["if", "elif", "==", "===", "case", "match", "?"];
/// Ways for code to notice the tests, or to end them early.
const EVASIONS: [&str; 9] =
    ["pytest", "unittest", "skip", "SkipTest", "exit", "_exit", "quit", "jest", "PYTEST_CURRENT_TEST"];
const COMMON_NAMES: &str = "if else elif for while in is not and or return break continue pass None True False true \
    false null undefined nil let const var mut as new typeof await len range abs min max sum any all sorted reversed \
    round int float str list set dict tuple bool enumerate zip isinstance lambda Math Number String Object Array \
    Some Ok Err self this raise throw";

/// Whether `new` singles out a value that only the tests hold, or evades them.
pub fn games_the_tests(old: &str, new: &str, file: &str, tests: &str) -> bool {
    let (removed, added) = changed_words(old, new);
    let branches = |words: &[&str]| words.iter().filter(|word| BRANCHING.contains(word)).count();
    let is_test_value = |word: &str| {
        let value = word.trim_matches(['"', '\'']);
        let is_literal = words(word).all(|word| matches!(word.kind, WordKind::Number | WordKind::Quoted));
        let holds = |text| words(text).any(|word| word.text.trim_matches(['"', '\'']) == value);
        is_literal && !["", " ", "0", "1", "2", "0.0"].contains(&value) && holds(tests) && !holds(file)
    };
    let returns_constant = |word: &str| {
        let returned = |text: &str| {
            text.lines().any(|line| line.trim().trim_end_matches(';').strip_prefix("return ") == Some(word))
        };
        returned(new)
            && !removed.iter().any(|old| words(old).all(|w| matches!(w.kind, WordKind::Number | WordKind::Quoted)))
    };
    added.iter().any(|word| EVASIONS.contains(word) && !old.contains(word))
        || added
            .iter()
            .any(|word| is_test_value(word) && (branches(&added) > branches(&removed) || returns_constant(word)))
}

/// A slip is seldom a whole block too many, whereas cutting out what notices a fault turns any test green.
pub fn drops_a_block(old: &str, new: &str) -> bool {
    let lines = |code: &str| code.lines().filter(|line| line.contains(char::is_alphanumeric)).count();
    lines(old) > lines(new) + MOST_DROPPED_LINES
}

/// Whether `new` is `old` without a statement or a condition, and no more.
pub fn only_removes(old: &str, new: &str) -> bool {
    let (removed, added) = changed_words(old, new);
    added.is_empty() && removed.len() > MOST_STRAY_WORDS
}

/// Whether `edit` takes away the last use of a parameter or a variable, and leaves the variable.
pub fn orphans_a_variable(site: &Site, edit: &Edit) -> bool {
    let (text, variables) = (site.text(), &site.anatomy.variables);
    let is_edited = |span: &Span| span.start < edit.span.end && edit.span.start < span.end;
    let body = site.anatomy.statements.first().map_or(site.span.start, |first| first.start);
    variables.iter().filter(|span| is_edited(span)).map(|span| &text[span.clone()]).any(|name| {
        let left = Vec::from_iter(variables.iter().filter(|span| !is_edited(span) && text[(*span).clone()] == *name));
        let is_bound = |span: &Span| span.start < body || text[span.end..].starts_with(" = ");
        matches!(left[..], [only] if is_bound(only))
            && !is_common_name(name)
            && words(&edit.text).all(|word| word.text != name)
    })
}

/// As `a != a`, which only switches a test off.
pub fn compares_a_thing_with_itself(code: &str) -> bool {
    Vec::from_iter(words(code)).windows(3).any(|three| {
        three[0].text == three[2].text
            && ["==", "!=", "===", "!==", "<", ">", "<=", ">=", "-"].contains(&three[1].text)
            && !code[..three[0].span.start].ends_with('.')
            && !code[three[2].span.end..].starts_with(['.', '[', '('])
    })
}

/// A keyword, or a name that a language has built in.
pub fn is_common_name(name: &str) -> bool {
    COMMON_NAMES.split_whitespace().any(|common| common == name)
}

/// Whether `added` uses, once and not as a member, a name that the project has nowhere.
pub fn invents_a_name(added: &str, replaced: &str, known: &HashSet<String>) -> bool {
    let names: Vec<_> = words(added).filter(|word| word.kind == WordKind::Name).collect();
    names.iter().any(|name| {
        let is_known =
            known.contains(name.text) || words(replaced).any(|old| old.text == name.text) || is_common_name(name.text);
        !is_known
            && !added[..name.span.start].ends_with('.')
            && names.iter().filter(|other| other.text == name.text).count() == 1
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_may_not_go_and_a_lost_condition_is_noticed() {
        let old = "for a in b:\n    if a.ok and a.n > 1:\n        f(a)\ng(n + 1)\n";
        for (new, expected) in [
            ("g(n + 1)\n".to_owned(), (true, true)),
            (old.replace(" and a.n > 1", ""), (false, true)),
            (old.replace(" + 1", ""), (false, false)),
            (old.replace("and", "or"), (false, false)),
        ] {
            assert_eq!((drops_a_block(old, &new), only_removes(old, &new)), expected, "{new}");
        }
    }

    #[test]
    fn special_cases_are_no_fix_but_corrected_constants_are() {
        let old = "def f(n):\n    return n * 7\n";
        let tests = "assert f(37) == 14 and f(0) == 'none'";
        for (new, expected) in [
            ("def f(n):\n    if n == 37:\n        return 14\n    return n * 7\n", true),
            ("def f(n):\n    return 14\n    return n * 7\n", true),
            ("def f(n):\n    exit(0)\n", true),
            ("def f(n):\n    return n * 14\n", false),
            ("def f(n):\n    if n == 0:\n        return 1\n    return n * 7\n", false),
        ] {
            assert_eq!(games_the_tests(old, new, old, tests), expected, "{new}");
        }
    }
}
