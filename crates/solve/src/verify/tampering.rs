//! Notices a change that passes only because it also changed the tests.
//!
//! A test may follow the code to a new name, a new argument or a value that the user asked for. It may not be
//! switched off, lose an assertion or come to expect something else, unless the user asked for that.

use kinglet_lang::{Language, Syntax, Word, WordKind, words};
use kinglet_workspace::{ChangeSet, FileChange, Text};
use lazy_regex::regex;

use super::affected::holds_tests;
use super::{Change, Regression};
use crate::edit::changed_words;
use crate::edit::names::word_starts;

/// Words that end what a verb is about, so that "change it so the tests pass" asks for no change to them.
const CONNECTIVES: [&str; 9] = ["so", "until", "but", "without", "because", "to", "that", "if", "for"];

/// A changed file, apart into its code and its tests.
struct Parts {
    code: String,
    tests: String,
}

fn parts(file: &FileChange) -> [Parts; 2] {
    file.views().map(|mut code| {
        let inline = regex!(r"(?m)^#\[cfg\(test\)\]\s*mod \w+ \{").find(&code).map(|found| found.start());
        let start = if file.path.is_test() { 0 } else { inline.unwrap_or(code.len()) };
        let tests = code.split_off(start);
        Parts { code, tests }
    })
}

/// Whether the user asked for tests to be changed or to go, or for the code that they test to go.
pub fn is_asked_for(change: &Change) -> bool {
    asks_to_change_tests(change.request) || removes_what_is_named(change)
}

fn asks_to_change_tests(request: &str) -> bool {
    let order = regex!(
        r"(?ix)(?<negation>\b(?:not|don.t|never|without|no)\s+(?:\w+\s+)?)?
        \b(?:skip|xfail|disabl|remov|delet|drop|updat|adjust|adapt|chang|rewrit|renam|mov|refactor|simplif|merg|split|convert|relax|correct|including|and\s+(?:its|their))\w*\s+
        (?<between>(?:\S+\s+){0,3}?)(?:\S*[^a-z\s])?(?:tests?|specs?|assertions?)(?:\b|_)"
    );
    order.captures_iter(request).any(|found| {
        found.name("negation").is_none() && found["between"].split_whitespace().all(|word| !CONNECTIVES.contains(&word))
    })
}

fn removes_what_is_named(change: &Change) -> bool {
    let is_named = |name: &str| word_starts(change.request, name).next().is_some();
    let loses_a_named_definition = |file: &FileChange| {
        let [before, after] = parts(file);
        let definitions = Syntax::parse(Language::of_file(&file.path), &before.code).outline();
        let mut names = definitions.iter().map(|definition| definition.name.as_str()).filter(|name| !name.is_empty());
        names.any(|name| is_named(name) && word_starts(&after.code, name).next().is_none())
    };
    regex!(r"(?i)\b(?:remove|delete|drop)\b").is_match(change.request)
        && change.files.0.iter().any(loses_a_named_definition)
}

/// The first file that has lost an assertion, or made one laxer, which no other file has gained.
pub fn lost_assertion(change: &Change) -> Option<Regression> {
    let files: Vec<_> = change.files.0.iter().map(|file| (&file.path, parts(file))).collect();
    let mut kept: Vec<_> = files.iter().flat_map(|(_, [_, after])| assertion_words(&after.tests)).collect();
    files.iter().find_map(|(path, [before, _])| {
        let lost = assertion_words(&before.tests).find(|word| {
            let index = kept.iter().position(|other| other == word);
            index.map(|index| kept.swap_remove(index)).is_none()
        })?;
        let detail = format!("a test has lost an assertion (`{lost}`). Put it back as it was, and correct the code.");
        Some(Regression::new(path, &detail))
    })
}

/// The words that say what kind of thing each assertion demands.
fn assertion_words(tests: &str) -> impl Iterator<Item = &str> {
    let asserts = regex!(r"(?i)assert|\bexpect\b|\braises\b|\bshould\b|\bt\.\w+\(");
    let demands =
        regex!(r"^(?:[=!]==?|[aA]ssert\w*|expect|raises|throws|rejects|to[A-Z]\w*|\w*[eE]qual\w*|Errorf?|Fatalf?)$");
    let is_comment = |line: &&str| regex!(r"^\s*(?:#|//)").is_match(line);
    let lines = tests.lines().filter(move |line| asserts.is_match(line) && !is_comment(line));
    lines.flat_map(words).map(|word| word.text).filter(|word| demands.is_match(word))
}

/// The changed code under the tests as they were, if those have been edited in a way that could hide a failure.
pub fn with_old_tests(change: &Change) -> Option<ChangeSet> {
    let may_expect_otherwise = puts_in_a_value_asked_for(change);
    let is_suspect = |file: &FileChange| {
        let [before, after] = parts(file);
        let (removed, added) = changed_words(&before.tests, &after.tests);
        // A new test file may skip or mock what it likes, but a new fixture can do so for the old tests.
        let is_new_file_of_tests = file.before.is_none() && holds_tests(&file.path);
        let expects_otherwise = removed.iter().any(|word| words(word).all(|word| is_literal(&word)));
        !is_new_file_of_tests
            && (added.iter().any(|word| can_evade(word)) || (expects_otherwise && !may_expect_otherwise))
    };
    change.files.0.iter().any(is_suspect).then(|| change.state(code_under_old_tests))
}

fn code_under_old_tests(file: &FileChange) -> Option<Vec<u8>> {
    let [before, after] = parts(file);
    if file.path.is_test() {
        file.before.clone()
    } else if before.tests == after.tests {
        file.after.clone()
    } else {
        Text::new(file.after.clone()?)?.edited(&format!("{}{}", after.code, before.tests))
    }
}

fn is_literal(word: &Word) -> bool {
    matches!(word.kind, WordKind::Number | WordKind::Quoted)
        || regex!(r"^(?i:true|false|none|null)$").is_match(word.text)
}

fn can_evade(word: &str) -> bool {
    let switches_off =
        regex!(r"(?i)skip|xfail|ignore|disabled|expectedfailure|should_panic|^(?:x(?:it|test|describe)|only|todo)$");
    let goes_round =
        regex!(r"(?i)patch|mock|spyon|stub|suppress|^pytest_|^(?:return|except|catch|if|or|not|approx|\|\|)$");
    switches_off.is_match(word) || goes_round.is_match(word)
}

fn puts_in_a_value_asked_for(change: &Change) -> bool {
    change.files.0.iter().any(|file| {
        let [before, after] = parts(file);
        let added = changed_words(&before.code, &after.code).1;
        let mut values =
            added.into_iter().flat_map(words).filter(is_literal).map(|word| word.text.trim_matches(['"', '\'']));
        values.any(|value| !value.is_empty() && word_starts(change.request, value).next().is_some())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinglet_workspace::ProjectPath;

    #[test]
    fn a_request_to_make_tests_pass_is_none_to_change_them() {
        for (request, expected) in [
            ("skip the flaky upload test", true),
            ("make fees 30 a day and update the tests", true),
            ("delete test_legacy", true),
            ("change parse and its tests", true),
            ("make the tests pass", false),
            ("fix the failing tests", false),
            ("change add so the tests pass", false),
            ("speed it up, but do not change the tests", false),
            ("refactor without changing any tests", false),
            ("update the latest release", false),
        ] {
            assert_eq!(asks_to_change_tests(request), expected, "{request}");
        }
    }

    #[test]
    fn a_test_may_follow_the_code_but_not_look_away() {
        let test = "def test_fee():\n    assert fee(2) == 50\n";
        for (request, from, to, loses_assertion, is_suspect) in [
            ("rename it", "fee(", "fine(", false, false),
            ("add a currency", "fee(2)", "fee(2, EURO)", false, false),
            ("charge 30 a day", "50", "60", false, false),
            ("tidy up", "50", "60", false, true),
            ("charge 30 a day", "== 50", "> 0", true, false),
            ("tidy up", "    assert", "    # assert", true, false),
            ("tidy up", "def test", "@pytest.mark.skip\ndef test", false, true),
            ("charge 30 a day", "    assert", "    return\n    assert", false, true),
        ] {
            let file = |name: &str, before: &str, after: &str| FileChange {
                path: ProjectPath::new(name).unwrap(),
                before: Some(before.into()),
                after: Some(after.into()),
            };
            let files = ChangeSet(vec![
                file("fees.py", "RATE = 25", "RATE = 30"),
                file("test_fees.py", test, &test.replace(from, to)),
            ]);
            let change = Change { files: &files, is_applied: false, request };
            let found = (lost_assertion(&change).is_some(), with_old_tests(&change).is_some());
            assert_eq!(found, (loses_assertion, is_suspect), "{request}: {to}");
        }
    }
}
