//! Makes a test command run only some tests. It may run more than were asked for, never fewer.

use kinglet_workspace::platform::quote;

use crate::TestId;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framework {
    Pytest,
    Unittest,
    Node,
    Mocha,
    Jest,
    Vitest,
    Cargo,
    Go,
}

impl Framework {
    /// `None` also for a line that runs several commands, to which nothing can safely be added.
    pub fn of(line: &str) -> Option<Self> {
        if line.contains(['&', '|', ';', '<', '>', '\n', '#']) {
            return None;
        }
        let words: Vec<_> = line.split_whitespace().map(|word| word.rsplit('/').next().unwrap_or(word)).collect();
        let has = |word| words.contains(&word);
        let frameworks = [
            (has("pytest"), Self::Pytest),
            (line.ends_with("-m unittest") || has("manage.py"), Self::Unittest),
            (has("--test") && (has("node") || has("tsx")), Self::Node),
            (has("mocha") && !has("-g") && !has("--grep"), Self::Mocha),
            (has("jest"), Self::Jest),
            (has("vitest"), Self::Vitest),
            (has("cargo") && has("test") && !has("--") && !has("--doc"), Self::Cargo),
            (has("go") && has("test"), Self::Go),
        ];
        frameworks.into_iter().find(|(matches, _)| *matches).map(|(_, framework)| framework)
    }

    /// The arguments that select `tests`, or none if they cannot be selected.
    pub fn arguments(self, tests: &[TestId]) -> Vec<String> {
        let ids = || tests.iter().map(|test| test.0.clone());
        let all = |each: &dyn Fn(&TestId) -> Option<String>| tests.iter().map(each).collect::<Option<Vec<_>>>();
        let files = all(&|test| test.file().map(str::to_owned)).map(|mut files| {
            files.sort();
            files.dedup();
            files
        });
        let names = all(&|test| test.name().map(regex::escape)).map(|names| names.join("|"));
        if tests.is_empty() || tests.iter().any(|test| test.is_whole_command() || test.0.starts_with('-')) {
            return Vec::new();
        }
        let option = |flag: &str, value: Option<String>| value.map_or(Vec::new(), |value| vec![flag.to_owned(), value]);
        match self {
            Self::Pytest if files.is_some() => ids().collect(),
            Self::Pytest => option("-k", all(&|test| test.name().map(str::to_owned)).map(|names| names.join(" or "))),
            Self::Unittest => all(&|test| test.0.contains('.').then(|| test.0.clone())).unwrap_or_default(),
            // A name pattern would have to match every enclosing test too.
            Self::Node => files.unwrap_or_default(),
            Self::Mocha => option("--grep", names.map(|names| format!("(?:{names})"))),
            // Rust escapes more characters than JavaScript needs, which is harmless there.
            Self::Jest | Self::Vitest => [files.unwrap_or_default(), option("-t", names)].concat(),
            Self::Cargo if tests.iter().any(|test| test.0.contains([' ', '/'])) => Vec::new(),
            Self::Cargo => ["--tests", "--"].map(str::to_owned).into_iter().chain(ids()).collect(),
            Self::Go => option("-run", names.map(|names| format!("^({names})$"))),
        }
    }
}

/// borp adds the files of its settings to those that it is given. Plain JavaScript needs only the runner behind it,
/// told to end as borp would when a failed test leaves a server open.
pub fn runner_for<'l>(line: &'l str, tests: &[TestId]) -> &'l str {
    let is_plain = !tests.is_empty() && tests.iter().all(|test| test.file().is_some_and(|file| file.ends_with("js")));
    if line == "borp" && is_plain { "node --test --test-force-exit" } else { line }
}

/// Runs just the named tests with Node's own runner, where [`Framework::arguments`] would run their whole files.
pub fn node_by_name(line: &str, tests: &[TestId]) -> Option<String> {
    let names: Vec<_> = tests.iter().map(|test| test.name().map(regex::escape)).collect::<Option<_>>()?;
    if names.is_empty() || Framework::of(line) != Some(Framework::Node) {
        return None;
    }
    let option = format!("--test --test-name-pattern {}", quote(&format!("^({})$", names.join("|"))));
    Some(with_arguments(&line.replacen("--test", &option, 1), &Framework::Node.arguments(tests)))
}

pub fn with_arguments(line: &str, arguments: &[String]) -> String {
    arguments.iter().fold(line.to_owned(), |line, argument| format!("{line} {}", quote(argument)))
}

/// Node's runner starts a second process for each file, so one file is run twice as fast by itself.
pub fn without_node_runner(line: &str, selection: &[String]) -> Option<String> {
    let is_plain =
        line.strip_prefix("node --test").is_some_and(|paths| !paths.starts_with('-') && !paths.contains(" -"));
    (is_plain && selection.len() == 1).then(|| with_arguments("node", selection))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn borp_is_passed_over_only_for_named_files_that_need_no_compiler() {
        let runner = |ids: &[&str]| runner_for("borp", &Vec::from_iter(ids.iter().map(|&id| TestId(id.to_owned()))));
        assert_eq!(Framework::of(runner(&["t/a.mjs::one"])), Some(Framework::Node));
        assert_eq!([runner(&[]), runner(&["t/a.js", "t/b.ts::one"])], ["borp", "borp"]);
    }

    #[test]
    fn each_framework_gets_its_own_selection_and_ids_stay_text() {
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
            let ids: Vec<_> = ids.iter().map(|id| TestId((*id).to_owned())).collect();
            let arguments = Framework::of(line).map_or(Vec::new(), |framework| framework.arguments(&ids));
            let words = shlex::split(&with_arguments(line, &arguments));
            assert_eq!(words, shlex::split(&format!("{line}{expected}")), "{line}");
        }
    }
}
