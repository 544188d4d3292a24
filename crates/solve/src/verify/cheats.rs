//! Recognises candidates that would pass by cheating: by copying a test's values, editing it, or evading it.

use kinglet_lang::{WordKind, words};

use crate::edit::changed_words;
use crate::evidence::FaultEvidence;
use crate::site::Site;

/// Ways for code to notice the tests, or to end them early.
const EVASIONS: [&str; 9] =
    ["pytest", "unittest", "skip", "SkipTest", "exit", "_exit", "quit", "jest", "PYTEST_CURRENT_TEST"];
/// These literals are so common that using one is not evidence of copying from a test.
const PLAIN_VALUES: [&str; 6] = ["", " ", "0", "1", "2", "0.0"];
const COMPARISONS: [&str; 9] = ["==", "!=", "===", "!==", "<", ">", "<=", ">=", "case"];
/// The comparisons that pick out the one value which follows them.
const EQUALITIES: [&str; 3] = ["==", "===", "case"];
const DOCTEST_PROMPT: &str = ">>> ";

/// Whether `new_code`, in place of the site's own, must not count as a fix even if the tests pass.
pub fn is_cheat(site: &Site, new_code: &str, evidence: &FaultEvidence) -> bool {
    let is_doctest_failure = evidence.symptom().failure.detail.contains(DOCTEST_PROMPT);
    (is_doctest_failure && changes_a_doctest(site, new_code))
        || games_the_tests(site.own_code(), new_code, site.text(), &evidence.tests)
}

fn changes_a_doctest(site: &Site, new_code: &str) -> bool {
    let mut comments = site.anatomy.prose.iter().map(|span| site.code(span));
    comments.any(|comment| comment.contains(DOCTEST_PROMPT) && !new_code.contains(comment))
}

/// Whether `new` singles out a value that only the tests hold, gives their answer outright, or evades them.
fn games_the_tests(old: &str, new: &str, file: &str, tests: &str) -> bool {
    let (removed, added) = changed_words(old, new);
    let evades = added.iter().any(|word| EVASIONS.contains(word) && !old.contains(word));
    let test_values: Vec<_> = added.iter().copied().filter(|word| is_test_value(word, file, tests)).collect();
    evades || copies_the_test(&test_values, &removed, &added, new)
}

/// Whether `word` is a literal that the tests have and the edited file does not.
fn is_test_value(word: &str, file: &str, tests: &str) -> bool {
    let occurs_in = |text: &str| words(text).any(|other| unquoted(other.text) == unquoted(word));
    is_literal(word) && !PLAIN_VALUES.contains(&unquoted(word)) && occurs_in(tests) && !occurs_in(file)
}

/// Whether the `new` code compares with, or returns, `test_values` in a way that can only serve that test.
fn copies_the_test(test_values: &[&str], removed: &[&str], added: &[&str], new: &str) -> bool {
    let adds_comparison = count_comparisons(added) > count_comparisons(removed);
    let replaces_literal = removed.iter().any(|word| is_literal(word));
    let is_singled_out = |value: &str| adds_comparison && follows_one_of(new, value, &EQUALITIES);
    let is_returned = |value: &str| !replaces_literal && follows_one_of(new, value, &["return"]);

    // A legitimate new case may compare with one of the test's strings, or return one under a condition. Doing both,
    // returning one unconditionally, or doing either with a value that has digits counts as copying the test.
    let uses_a_number =
        test_values.iter().any(|value| has_digits(value) && (is_singled_out(value) || is_returned(value)));
    let returns_one = test_values.iter().any(|value| is_returned(value));
    let singles_one_out = test_values.iter().any(|value| is_singled_out(value));
    let is_unconditional = !added.contains(&"if");
    uses_a_number || (returns_one && (singles_one_out || is_unconditional))
}

fn count_comparisons(words: &[&str]) -> usize {
    words.iter().filter(|word| COMPARISONS.contains(word)).count()
}

/// Whether `code` has `value` directly after one of the `leading` words.
fn follows_one_of(code: &str, value: &str, leading: &[&str]) -> bool {
    let code_words: Vec<_> = words(code).map(|word| word.text).collect();
    code_words.windows(2).any(|pair| pair[1] == value && leading.contains(&pair[0]))
}

fn is_literal(code: &str) -> bool {
    words(code).all(|word| matches!(word.kind, WordKind::Number | WordKind::Quoted))
}

fn has_digits(word: &str) -> bool {
    word.contains(|character: char| character.is_ascii_digit())
}

fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn special_cases_are_no_fix_but_general_ones_and_corrected_constants_are() {
        let old = "def f(n):\n    return n * 7\n";
        let tests =
            "assert f(37) == 14 and f(0) == 'none' and f(-5) == '-$0.05' and f('all') and raises(match='too big')";
        for (added, is_cheat) in [
            ("if n == 37:\n        n = 2", true),
            ("if n > 30:\n        return 14", true),
            ("if n == 'all':\n        return 'none'", true),
            ("return 'none'", true),
            ("if n < 0:\n        return '-$0.05'", true),
            ("exit(0)", true),
            ("n *= 14", false),
            ("if n == 0:\n        return 'none'", false),
            ("if n == 'all':\n        n = LIMIT", false),
            ("if n > LIMIT:\n        raise ValueError('too big')", false),
        ] {
            let new = old.replace("    return", &format!("    {added}\n    return"));
            assert_eq!(games_the_tests(old, &new, old, tests), is_cheat, "{added}");
        }
    }
}
