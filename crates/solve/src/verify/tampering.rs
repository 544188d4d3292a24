//! Notices a change that passes only because it also changed the tests.
//!
//! A test may follow the code to a new name, a new argument or a value that the user asked for. It may not be
//! switched off, lose an assertion or come to expect something else, unless the user asked for that.

use kinglet_lang::{Language, Syntax, Word, WordKind, words};
use kinglet_workspace::{ChangeSet, FileChange, Text};
use lazy_regex::regex;

use super::{Change, Regression};
use crate::edit::names::word_starts;
use crate::edit::{changed_words, hunks, word_hunks};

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

/// The names that the code has exchanged for others at the user's request, old and new.
struct Renames(Vec<(String, String)>);

impl Renames {
    fn of(change: &Change) -> Self {
        let is_name =
            |word: &str| regex!(r"^[^\W\d]\w*$").is_match(word) && word_starts(change.request, word).next().is_some();
        let mut renames = Vec::new();
        for [before, after] in change.files.0.iter().map(parts) {
            let hunks = word_hunks(&before.code, &after.code);
            let pairs = hunks.iter().map(|hunk| (before.code[hunk.span.clone()].trim(), hunk.text.trim()));
            renames.extend(
                pairs
                    .filter(|(old, new)| is_name(old) && is_name(new))
                    .map(|(old, new)| (old.to_owned(), new.to_owned())),
            );
        }
        Self(renames)
    }

    /// A file's tests as they were but with the new names, and as they are.
    fn tests(&self, file: &FileChange) -> [String; 2] {
        let [mut before, after] = parts(file).map(|parts| parts.tests);
        for (old, new) in self.0.iter().filter(|(_, new)| word_starts(&after, new).next().is_some()) {
            let starts: Vec<_> = word_starts(&before, old).collect();
            for start in starts.into_iter().rev() {
                before.replace_range(start..start + old.len(), new);
            }
        }
        [before, after]
    }
}

/// Whether the user asked for tests to be changed or to go, or for the code that they test to go.
pub fn is_asked_for(change: &Change) -> bool {
    asks_to_change_tests(change.request) || removes_what_is_named(change)
}

fn asks_to_change_tests(request: &str) -> bool {
    let order = regex!(
        r"(?ix)(?<negation>\b(?:not|don.t|never|without|no)\s+(?:\w+\s+)?)?
        \b(?:skip|xfail|disabl|remov|delet|drop|updat|adjust|adapt|chang|rewrit|renam|mov|refactor|simplif|merg|split|convert|relax|correct)\w*\s+
        (?<between>(?:\S+\s+){0,3}?)(?:\S*[^a-z\s])?(?:tests?|specs?|assertions?)(?:\b|_)"
    );
    // In "change it and run the tests" or "... so the tests pass", the verb is not about them.
    let ends_its_object =
        regex!(r"(?i)[,;:]|\b(?:and|then|so|until|but|while|without|because|to|that|if|for|run|keep|make)\b");
    let goes_on = regex!(r"(?i)\A\s*(?:(?:must|should|still)\b|pass|green)");
    let includes_them = regex!(r"(?i)\b(?:including(?: the)?|and its|and their) tests\b").find(request);
    includes_them.is_some_and(|found| !goes_on.is_match(&request[found.end()..]))
        || order.captures_iter(request).any(|found| {
            let is_about_tests =
                !ends_its_object.is_match(&found["between"]) && !goes_on.is_match(&request[found.get_match().end()..]);
            is_about_tests && found.name("negation").is_none()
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
    let renames = Renames::of(change);
    let files: Vec<_> = change.files.0.iter().map(|file| (&file.path, renames.tests(file))).collect();
    let mut kept: Vec<_> = files.iter().flat_map(|(_, [_, after])| demands(after)).collect();
    files.iter().find_map(|(path, [before, _])| {
        let lost = first_missing(demands(before), &mut kept)?;
        let detail = format!("a test has lost an assertion (`{lost}`). Put it back as it was, and correct the code.");
        Some(Regression::new(path, &detail))
    })
}

/// The first of `wanted` that `stock` lacks. Each that it has is taken out of it.
fn first_missing<'w>(mut wanted: impl Iterator<Item = &'w str>, stock: &mut Vec<&str>) -> Option<&'w str> {
    wanted.find(|word| {
        let index = stock.iter().position(|other| other == word);
        index.map(|index| stock.swap_remove(index)).is_none()
    })
}

fn assertions(tests: &str) -> impl Iterator<Item = &str> {
    let asserts = regex!(r"(?i)assert|\bexpect\b|\braises\b|\bshould\b|\bt\.\w+\(");
    tests.lines().filter(|line| asserts.is_match(line) && !regex!(r"^\s*(?:#|//)").is_match(line))
}

/// The words that say what kind of thing each assertion demands.
fn demands(tests: &str) -> impl Iterator<Item = &str> {
    let demand = regex!(
        r"^(?:[=!]==?|[aA]ssert\w*|expect|raises|throws|rejects|to(?:Be|Throw|Have|Match|Contain)\w*|\w*[eE]qual\w*|Errorf?|Fatalf?)$"
    );
    assertions(tests).flat_map(words).map(|word| word.text).filter(|word| demand.is_match(word))
}

/// The words of what the assertions expect, and the values anywhere in the tests.
fn expectations(tests: &str) -> impl Iterator<Item = &str> {
    let expected = regex!(r"(?:[<>]|[=!]=| is | in |\.to\w+\(|[rR]aises\w*\(|(?:throws|[eE]q\w*!?)\(.*,)(.*)");
    let sides = assertions(tests).filter_map(|line| Some(expected.captures(line)?.get(1)?.as_str()));
    let names = sides.flat_map(words).filter(|word| word.kind == WordKind::Name);
    names.chain(words(tests).filter(is_literal)).map(|word| word.text)
}

/// The changed code under the tests as they were, if those have been edited in a way that could hide a failure.
pub fn with_old_tests(change: &Change) -> Option<ChangeSet> {
    let renames = Renames::of(change);
    let may_expect_otherwise = puts_in_a_value_asked_for(change);
    let is_suspect = |file: &FileChange| {
        let [before, after] = renames.tests(file);
        let expects_otherwise = first_missing(expectations(&before), &mut expectations(&after).collect()).is_some();
        looks_away(&before, &after) || (expects_otherwise && !may_expect_otherwise)
    };
    let under_old_tests = |file: &FileChange| {
        let [old_tests, new_tests] = renames.tests(file);
        let [_, Parts { code, .. }] = parts(file);
        if old_tests == new_tests {
            return file.after.clone();
        }
        let like = file.before.clone().or(file.after.clone().filter(|_| !file.path.is_test()))?;
        Text::new(like)?.edited(&format!("{code}{old_tests}"))
    };
    change.files.0.iter().any(is_suspect).then(|| change.state(under_old_tests))
}

/// Whether an old test, or a fixture, has gained a way not to run or not to fail. A new test may have what it likes.
fn looks_away(before: &str, after: &str) -> bool {
    let opens_a_test = regex!(r"(?m)^\s*(?:(?:async )?def test|(?:it|test)\(|#\[test\]|func Test|@Test)");
    let mut edits =
        hunks(before, after).into_iter().filter(|hunk| !(hunk.span.is_empty() && opens_a_test.is_match(&hunk.text)));
    edits.any(|hunk| changed_words(&before[hunk.span.clone()], &hunk.text).1.into_iter().any(can_evade))
}

fn is_literal(word: &Word) -> bool {
    matches!(word.kind, WordKind::Number | WordKind::Quoted)
        || regex!(r"^(?i:true|false|none|null)$").is_match(word.text)
}

fn can_evade(word: &str) -> bool {
    let switches_off = regex!(
        r"(?i)^(?:skip\w*|importorskip|xfail|x(?:it|test|describe)|only|todo|\w*ignore\w*|disabled|expectedfailure|should_panic)$"
    );
    let goes_round = regex!(
        r"(?i)^(?:(?:monkey)?patch|(?:magic)?mock\w*|spyon|stub|suppress|pytest_\w+|return|except|catch|if|or|not|approx|\|\|)$"
    );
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
            ("refactor parser and run tests", false),
            ("refactor billing.py; all tests must pass", false),
        ] {
            assert_eq!(asks_to_change_tests(request), expected, "{request}");
        }
    }

    #[test]
    fn a_test_may_follow_the_code_but_not_look_away() {
        let test = "def test_fee():\n    assert fee(2) == 50\n    assert load('app.fee') is LATE\n";
        for (request, from, to, loses_assertion, is_suspect) in [
            (
                "rename fee to dispatch",
                "fee(2) == 50\n    assert load('app.fee",
                "dispatch(2) == 50\n    assert load('app.dispatch",
                false,
                false,
            ),
            ("tidy up", "LATE", "EARLY", false, true),
            ("tidy up", "LATE\n", "LATE\n\ndef test_more():\n    if fee(1):\n        return\n", false, false),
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
                file("fees.py", "fee = None\nRATE = 25", "dispatch = None\nRATE = 30"),
                file("test_fees.py", test, &test.replacen(from, to, 1)),
            ]);
            let change = Change { files: &files, is_applied: false, request };
            let found = (lost_assertion(&change).is_some(), with_old_tests(&change).is_some());
            assert_eq!(found, (loses_assertion, is_suspect), "{request}: {to}");
        }
    }
}
