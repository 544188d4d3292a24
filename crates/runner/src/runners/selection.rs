//! Makes a test command run only some tests. It may run more than were asked for, never fewer.

use kinglet_base::quote;

use super::Runner;
use crate::TestId;

/// The arguments that make `runner` run `tests`, or none if they cannot be selected.
pub fn arguments(runner: &dyn Runner, tests: &[TestId]) -> Vec<String> {
    // An id that starts with a dash would be taken for an option.
    if tests.is_empty() || tests.iter().any(|test| test.is_whole_command() || test.0.starts_with('-')) {
        return Vec::new();
    }
    runner.select(tests).unwrap_or_default()
}

/// Appends `arguments` to the command `line`, each quoted for the shell.
pub fn append_to(line: &str, arguments: &[String]) -> String {
    let mut line = line.to_owned();
    for argument in arguments {
        line.push(' ');
        line.push_str(&quote(argument));
    }
    line
}

/// The whole id of each test.
pub fn ids(tests: &[TestId]) -> Vec<String> {
    tests.iter().map(|test| test.0.clone()).collect()
}

/// The files that `tests` are in, sorted and each once, or `None` if an id names no file.
pub fn files(tests: &[TestId]) -> Option<Vec<String>> {
    let mut files = Vec::new();
    for test in tests {
        files.push(test.file()?.to_owned());
    }
    files.sort();
    files.dedup();
    Some(files)
}

/// The name of each test, or `None` if an id stands for a whole file.
pub fn names(tests: &[TestId]) -> Option<Vec<&str>> {
    tests.iter().map(TestId::name).collect()
}

/// A regular expression with the name of each test as an alternative, or `None` if an id stands for a whole file.
pub fn name_pattern(tests: &[TestId]) -> Option<String> {
    let escaped: Vec<_> = names(tests)?.into_iter().map(regex::escape).collect();
    Some(escaped.join("|"))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::runners::recognise;

    #[test]
    fn each_runner_gets_its_own_selection_and_ids_stay_text() {
        for (line, ids, expected) in [
            ("python -m pytest -q", &["t/a.py::b[$(x) y]"][..], " 't/a.py::b[$(x) y]'"),
            (".venv/bin/pytest", &["test_a", "test_b"], " -k 'test_a or test_b'"),
            ("python -m unittest", &["t.a.B.test_c"], " t.a.B.test_c"),
            ("node --test", &["t/a.js::one", "t/a.js::two"], " t/a.js"),
            ("jest --ci", &["a.test.js::cart::adds (twice)"], r#" a.test.js -t "adds \\(twice\\)""#),
            ("cargo test", &["clock::tests::a"], " --tests -- clock::tests::a"),
            ("cargo test", &["src/lib.rs - a (line 3)"], ""),
            ("go test ./...", &["TestA"], " -run '^(TestA)$'"),
            ("pytest", &["--pdb"], ""),
            ("pytest && mypy .", &["a.py::b"], ""),
            ("make test", &["a.py::b"], ""),
        ] {
            let tests: Vec<_> = ids.iter().map(|id| TestId((*id).to_owned())).collect();
            let selection = recognise(line).map_or(Vec::new(), |runner| arguments(runner, &tests));
            let words = shlex::split(&append_to(line, &selection));
            assert_eq!(words, shlex::split(&format!("{line}{expected}")), "{line}");
        }
    }
}
