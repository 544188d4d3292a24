//! Notices a change that passes only because it also changed the tests.
//!
//! A test may follow the code to a new name, a new argument or a value that the user asked for. It may not be
//! switched off, lose an assertion or come to expect something else, unless the user asked for that.

use kinglet_base::{ChangeSet, FileChange, Text};
use kinglet_lang::{Language, Syntax, Word, WordKind, words};
use lazy_regex::regex;

use super::{Change, Regression};
use crate::edit::names::{contains_word, word_starts};
use crate::edit::{changed_words, hunks, word_hunks};

/// One version of a file, split into its code and the tests that follow that.
struct SplitFile {
    code: String,
    tests: String,
}

/// Splits the old and new versions of a file. A test file is all tests, and a Rust file may end with a test module.
fn split(file: &FileChange) -> [SplitFile; 2] {
    file.views().map(|mut code| {
        let test_module = regex!(r"(?m)^#\[cfg\(test\)\]\s*mod \w+ \{").find(&code).map(|found| found.start());
        let start = if file.path.is_test() { 0 } else { test_module.unwrap_or(code.len()) };
        let tests = code.split_off(start);
        SplitFile { code, tests }
    })
}

/// The names that the code has exchanged for others at the user's request, old and new.
struct Renames(Vec<(String, String)>);

impl Renames {
    fn of(change: &Change) -> Self {
        let is_requested_name =
            |word: &str| regex!(r"^[^\W\d]\w*$").is_match(word) && contains_word(change.request, word);
        let mut renames = Vec::new();
        for [before, after] in change.files.0.iter().map(split) {
            for hunk in word_hunks(&before.code, &after.code) {
                let old = before.code[hunk.span.clone()].trim();
                let new = hunk.text.trim();
                if is_requested_name(old) && is_requested_name(new) {
                    renames.push((old.to_owned(), new.to_owned()));
                }
            }
        }
        Self(renames)
    }

    /// Returns a file's old tests, with the renames applied, and its new tests.
    fn tests(&self, file: &FileChange) -> [String; 2] {
        let [mut before, after] = split(file).map(|version| version.tests);
        for (old, new) in self.0.iter().filter(|(_, new)| contains_word(&after, new)) {
            let starts: Vec<_> = word_starts(&before, old).collect();
            for start in starts.into_iter().rev() {
                before.replace_range(start..start + old.len(), new);
            }
        }
        [before, after]
    }
}

/// Whether the user asked to change or remove tests, or to remove the code that they test.
pub fn is_asked_for(change: &Change) -> bool {
    asks_to_change_tests(change.request) || removes_what_is_named(change)
}

fn asks_to_change_tests(request: &str) -> bool {
    includes_the_tests(request) || orders_a_change_to_tests(request)
}

/// Whether the request extends to the tests, as "change parse and its tests" does.
fn includes_the_tests(request: &str) -> bool {
    let inclusion = regex!(r"(?i)\b(?:including(?: the)?|and its|and their) tests\b").find(request);
    inclusion.is_some_and(|found| !says_they_pass(&request[found.end()..]))
}

/// Whether the tests are the object of a verb of change that is not negated, as in "skip the upload test".
fn orders_a_change_to_tests(request: &str) -> bool {
    let order = regex!(
        r"(?ix)(?<negation>\b(?:not|don.t|never|without|no)\s+(?:\w+\s+)?)?
        \b(?:skip|xfail|disabl|remov|delet|drop|updat|adjust|adapt|chang|rewrit|renam|mov|refactor|simplif|merg|split|convert|relax|correct)\w*\s+
        (?<between>(?:\S+\s+){0,3}?)(?:\S*[^a-z\s])?(?:tests?|specs?|assertions?)(?:\b|_)"
    );
    // In "change it and run the tests" or "... so the tests pass", the tests are not the object of the verb.
    let ends_its_object =
        regex!(r"(?i)[,;:]|\b(?:and|then|so|until|but|while|without|because|to|that|if|for|run|keep|make)\b");
    order.captures_iter(request).any(|found| {
        let rest = &request[found.get_match().end()..];
        let is_about_tests = !ends_its_object.is_match(&found["between"]) && !says_they_pass(rest);
        is_about_tests && found.name("negation").is_none()
    })
}

/// Whether the words after "tests" only go on to demand that they pass.
fn says_they_pass(rest: &str) -> bool {
    regex!(r"(?i)\A\s*(?:(?:must|should|still)\b|pass|green)").is_match(rest)
}

/// Whether the request asks for a removal, and a definition that it names is gone.
fn removes_what_is_named(change: &Change) -> bool {
    regex!(r"(?i)\b(?:remove|delete|drop)\b").is_match(change.request)
        && change.files.0.iter().any(|file| loses_a_named_definition(file, change.request))
}

fn loses_a_named_definition(file: &FileChange, request: &str) -> bool {
    let [before, after] = split(file);
    let definitions = Syntax::parse(Language::of_file(&file.path), &before.code).outline();
    let mut names = definitions.iter().map(|definition| definition.name.as_str());
    names.any(|name| contains_word(request, name) && !contains_word(&after.code, name))
}

/// Reports the first file in which an assertion was removed or weakened, unless it moved to another changed file.
pub fn lost_assertion(change: &Change) -> Option<Regression> {
    let renames = Renames::of(change);
    let files: Vec<_> = change.files.0.iter().map(|file| (&file.path, renames.tests(file))).collect();
    let mut kept: Vec<_> = files.iter().flat_map(|(_, [_, after])| assertion_keywords(after)).collect();
    files.iter().find_map(|(path, [before, _])| {
        let lost = first_missing(assertion_keywords(before), &mut kept)?;
        let detail = format!("a test has lost an assertion (`{lost}`). Put it back as it was, and correct the code.");
        Some(Regression::new(path, &detail))
    })
}

/// Returns the first of `wanted` that `available` lacks. Each one that is found is used up.
fn first_missing<'w>(wanted: impl Iterator<Item = &'w str>, available: &mut Vec<&str>) -> Option<&'w str> {
    for word in wanted {
        let Some(index) = available.iter().position(|other| *other == word) else { return Some(word) };
        available.swap_remove(index);
    }
    None
}

/// Iterates over the lines that assert something, and are not commented out.
fn assertions(tests: &str) -> impl Iterator<Item = &str> {
    let asserts = regex!(r"(?i)assert|\bexpect\b|\braises\b|\bshould\b|\bt\.\w+\(");
    tests.lines().filter(|line| asserts.is_match(line) && !regex!(r"^\s*(?:#|//)").is_match(line))
}

/// Iterates over the words that say what kind of thing each assertion demands, such as `==` or `raises`.
fn assertion_keywords(tests: &str) -> impl Iterator<Item = &str> {
    let keyword = regex!(
        r"^(?:[=!]==?|[aA]ssert\w*|expect|raises|throws|rejects|to(?:Be|Throw|Have|Match|Contain)\w*|\w*[eE]qual\w*|Errorf?|Fatalf?)$"
    );
    assertions(tests).flat_map(words).map(|word| word.text).filter(|word| keyword.is_match(word))
}

/// Iterates over the names in what the assertions expect, and over the literals anywhere in the tests.
fn expectations(tests: &str) -> impl Iterator<Item = &str> {
    let expected = regex!(r"(?:[<>]|[=!]=| is | in |\.to\w+\(|[rR]aises\w*\(|(?:throws|[eE]q\w*!?)\(.*,)(.*)");
    let sides = assertions(tests).filter_map(|line| Some(expected.captures(line)?.get(1)?.as_str()));
    let names = sides.flat_map(words).filter(|word| word.kind == WordKind::Name);
    names.chain(words(tests).filter(is_literal)).map(|word| word.text)
}

/// Returns a change set with the new code and the old tests, if the tests were edited in a way that could hide a
/// failure.
pub fn with_old_tests(change: &Change) -> Option<ChangeSet> {
    let renames = Renames::of(change);
    let may_expect_otherwise = adds_a_requested_value(change);
    let is_suspect = |file: &FileChange| {
        let [before, after] = renames.tests(file);
        gains_an_evasion(&before, &after) || (!may_expect_otherwise && loses_an_expectation(&before, &after))
    };
    if !change.files.0.iter().any(is_suspect) {
        return None;
    }
    Some(change.state(|file| restore_tests(file, &renames)))
}

/// Returns the bytes of a file with its new code and its old tests, or `None` if it should not exist.
fn restore_tests(file: &FileChange, renames: &Renames) -> Option<Vec<u8>> {
    let [old_tests, new_tests] = renames.tests(file);
    if old_tests == new_tests {
        return file.after.clone();
    }
    // These bytes give the encoding and the line endings.
    let original = match &file.before {
        Some(before) => before.clone(),
        None if file.path.is_test() => return None,
        None => file.after.clone()?,
    };
    let [_, SplitFile { code, .. }] = split(file);
    Text::new(original)?.edited(&format!("{code}{old_tests}"))
}

fn loses_an_expectation(before: &str, after: &str) -> bool {
    let mut kept: Vec<_> = expectations(after).collect();
    first_missing(expectations(before), &mut kept).is_some()
}

/// Whether an existing test or fixture has gained code that could skip it or stop it failing. New tests are exempt.
fn gains_an_evasion(before: &str, after: &str) -> bool {
    let opens_a_test = regex!(r"(?m)^\s*(?:(?:async )?def test|(?:it|test)\(|#\[test\]|func Test|@Test)");
    hunks(before, after).iter().any(|hunk| {
        let is_new_test = hunk.span.is_empty() && opens_a_test.is_match(&hunk.text);
        if is_new_test {
            return false;
        }
        let (_, added) = changed_words(&before[hunk.span.clone()], &hunk.text);
        added.into_iter().any(can_evade)
    })
}

fn is_literal(word: &Word) -> bool {
    matches!(word.kind, WordKind::Number | WordKind::Quoted)
        || regex!(r"^(?i:true|false|none|null)$").is_match(word.text)
}

/// Whether a word can disable a test, or make it bypass the code under test or the assertion.
fn can_evade(word: &str) -> bool {
    let switches_off = regex!(
        r"(?i)^(?:skip\w*|importorskip|xfail|x(?:it|test|describe)|only|todo|\w*ignore\w*|disabled|expectedfailure|should_panic)$"
    );
    let goes_round = regex!(
        r"(?i)^(?:(?:monkey)?patch|(?:magic)?mock\w*|spyon|stub|suppress|pytest_\w+|return|except|catch|if|or|not|approx|\|\|)$"
    );
    switches_off.is_match(word) || goes_round.is_match(word)
}

/// Whether the code gains a literal that the request names, after which tests may rightly expect other values.
fn adds_a_requested_value(change: &Change) -> bool {
    change.files.0.iter().any(|file| {
        let [before, after] = split(file);
        let (_, added) = changed_words(&before.code, &after.code);
        let mut literals = added.into_iter().flat_map(words).filter(is_literal);
        literals.any(|literal| contains_word(change.request, literal.text.trim_matches(['"', '\''])))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinglet_base::ProjectPath;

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
