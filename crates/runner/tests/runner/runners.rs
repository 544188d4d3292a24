//! Each framework really runs, in the sandbox. In every project `half` crashes on line 2 or 4.

use kinglet_base::ChangeSet;
use kinglet_runner::{Obstacle, Report, RunOptions, Suite, TestId, TestLimits, Tester};
use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::time::Duration;

use crate::support::*;
use crate::tool;

const PYTHON: (&str, &str) = ("calc.py", "def half(n):\n    return n // ZERO\nZERO = 0\nTWO = 2\n");
const COMMON_JS: (&str, &str) = ("calc.js", "exports.half = (n) => {\n  return n / ZERO\n}\nconst TWO = 2\n");
/// The timeout for a run that is meant to hang.
const HANG_TIMEOUT: Duration = Duration::from_secs(1);

/// A project of `files` in which the Python and Node test tools are installed.
fn with_tools(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    for (tool_folder, name) in [("venv", ".venv"), ("node_modules", "node_modules")] {
        symlink(tool(tool_folder), project.file(name)).unwrap();
    }
    project
}

/// A tester that runs `command`, or else the one that is detected.
fn tester<'a>(project: &'a Project, command: Option<&str>) -> Tester<'a> {
    let workspace = &project.workspace;
    let suite = match command {
        Some(command) => Suite::with_command(workspace, path(""), command.to_owned(), None),
        None => Suite::find(workspace, &path(""), &BTreeMap::new()).unwrap(),
    };
    let limits = TestLimits { silence: ROOMY.silence, memory_bytes: None };
    Tester::new(project.copy(), suite, permit(), limits, &Cancel::new()).unwrap()
}

fn whole_run(project: &Project, command: Option<&str>) -> Report {
    tester(project, command).run(&ChangeSet::default(), RunOptions::default(), &Cancel::new()).unwrap()
}

/// Checks that the test `id` fails at `frame` in a run of all, and that it can then be run by itself.
///
/// The first file holds the fault, which `TWO` for `ZERO` mends. One other test passes.
fn check(files: &[(&str, &str)], command: Option<&str>, id: &str, frame: &str, passed: Option<usize>) {
    let project = with_tools(files);
    let mut tester = tester(&project, command);
    let unchanged = ChangeSet::default();
    let cancel = Cancel::new();
    let tests = [TestId(id.to_owned())];
    let report = tester.run(&unchanged, RunOptions::default(), &cancel).unwrap();
    let output = &report.outcome.output;
    assert_eq!(report.failing(), tests, "{output}");
    assert_eq!(report.passed, passed, "{output}");
    let failure = &report.failures[0];
    let innermost = failure.frames.first().map(|frame| format!("{}:{}", frame.path, frame.line));
    assert_eq!(innermost.as_deref(), Some(frame), "{output}");
    assert_eq!(failure.obstacle, None, "{output}");

    let (faulty_file, code) = files[0];
    let mended = project.changes(&[(faulty_file, Some(&code.replacen("/ ZERO", "/ TWO", 1)))]);
    for (changes, passes) in [(&unchanged, false), (&mended, true), (&unchanged, false)] {
        let report = tester.run(changes, RunOptions { tests: &tests, time: None, quick: true }, &cancel).unwrap();
        let output = &report.outcome.output;
        assert!(report.narrowed, "{output}");
        assert_eq!(report.passes(&tests[0]), passes, "{output}");
        assert_eq!(report.failing(), if passes { Vec::new() } else { tests.to_vec() }, "{output}");
    }
}

#[test]
fn pytest() {
    let tests = "import pytest, calc\ndef test_ok(): pass\nclass TestCalc:\n  \
        @pytest.mark.parametrize('n', [4], ids=['a - b'])\n  def test_half(self, n): assert calc.half(n) == 2\n";
    let hiding_options = ("pytest.ini", "[pytest]\naddopts = -x -qq --tb=no -rN --color=yes\n");
    let id = "tests/test_calc.py::TestCalc::test_half[a - b]";
    check(&[PYTHON, ("tests/test_calc.py", tests), hiding_options], None, id, "calc.py:2", Some(1));
}

#[test]
fn a_subtest_that_newly_fails_counts_even_beside_one_that_failed_before() {
    let tests = "import unittest, calc\nclass T(unittest.TestCase):\n  def test_all(self):\n    for n in [1, 2, 3]:\n      \
        with self.subTest('a - b', n=n): self.assertLess(n, calc.LIMIT)\n";
    let project = with_tools(&[("calc.py", "LIMIT = 4"), ("test_calc.py", tests)]);
    for (command, id) in [(None, "test_calc.py::T::test_all"), (Some("python3 -m unittest"), "test_calc.T.test_all")] {
        let mut tester = tester(&project, command);
        let [none, one, two] = [4, 3, 2].map(|limit| {
            let changes = project.changes(&[("calc.py", Some(&format!("LIMIT = {limit}")))]);
            tester.run(&changes, RunOptions::default(), &Cancel::new()).unwrap()
        });
        assert_eq!(one.failing(), [TestId(id.into())], "{}", one.outcome.output);
        let compared = [one.new_failures(&none), two.new_failures(&one), one.new_failures(&one)];
        assert_eq!(compared.map(|failures| failures.len()), [1, 1, 0], "{}", two.outcome.output);
    }
}

#[test]
fn an_exit_status_is_never_overruled_by_what_was_printed() {
    let project = with_tools(&[
        ("test_a.py", "def test_a(): pass"),
        ("conftest.py", "def pytest_sessionfinish(session):\n  session.exitstatus = 1"),
    ]);
    let tests = [TestId("test_a.py".into())];
    let report = tester(&project, None).run(
        &ChangeSet::default(),
        RunOptions { tests: &tests, ..RunOptions::default() },
        &Cancel::new(),
    );
    assert_eq!(report.unwrap().failing(), [TestId::whole_command()]);
}

#[test]
fn unittest() {
    let tests = "import unittest, calc\nclass T(unittest.TestCase):\n  def test_ok(self): pass\n  \
        def test_half(self):\n    'Halves.'\n    self.assertEqual(calc.half(4), 2)\n";
    check(
        &[PYTHON, ("test_calc.py", tests)],
        Some("python3 -m unittest"),
        "test_calc.T.test_half",
        "calc.py:2",
        Some(1),
    );
}

#[test]
fn node() {
    let tests = "const { describe, it } = require('node:test')\nconst assert = require('assert')\n\
        describe('calc', () => {\n  it('works', () => {})\n  \
        it('halves #1', () => assert.equal(require('../calc').half(4), 2))\n})\n";
    for script in ["node --test", "node --test --test-reporter=spec"] {
        let manifest = format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
        let files = [COMMON_JS, ("test/calc.test.js", tests), ("package.json", &manifest)];
        check(&files, None, "test/calc.test.js::halves #1", "calc.js:2", Some(1));
    }
}

#[test]
fn jest_and_vitest() {
    let tests = "const { half } = require('./calc.js')\ndescribe('calc', () => {\n  it('works', () => console.log(1))\n  \
        it('halves (twice)', () => expect(half(4)).toBe(2))\n})\n";
    for script in ["jest", "vitest --globals"] {
        let manifest = format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
        let files = [COMMON_JS, ("calc.test.js", tests), ("package.json", &manifest)];
        check(&files, None, "calc.test.js::calc::halves (twice)", "calc.js:2", Some(1));
    }
}

#[test]
fn mocha_behind_a_linter() {
    let tests = "const { half } = require('../calc.js')\ndescribe('calc: numbers', () => {\n  it('works', () => {})\n  \
        it('halves (twice)', () => require('assert').equal(half(4), 2))\n})\n";
    let manifest = r#"{"scripts": {"test": "npm run lint && npm run unit", "lint": "true", "unit": "mocha"}}"#;
    let files = [COMMON_JS, ("test/calc.js", tests), ("package.json", manifest)];
    check(&files, None, "calc: numbers::halves (twice)", "calc.js:2", Some(1));
}

#[test]
fn mocha_loads_only_a_failing_tests_own_file_unless_that_needs_another() {
    let test = "it('halves', () => require('assert').equal(require('../calc.js').half(four()), 2))\n";
    let other = ("test/a.js", "console.log('loaded the other')\nglobal.four = () => 4\n");
    for (own, loads_other) in [(format!("const four = () => 4\n{test}"), false), (test.to_owned(), true)] {
        let project =
            with_tools(&[COMMON_JS, other, ("test/b.js", &own), ("package.json", r#"{"scripts": {"test": "mocha"}}"#)]);
        let mut tester = tester(&project, None);
        let mut run = |run| tester.run(&ChangeSet::default(), run, &Cancel::new()).unwrap();
        let tests = run(RunOptions::default()).failing();
        let output = run(RunOptions { tests: &tests, time: None, quick: true }).outcome.output;
        assert!(output.contains("ZERO"), "{output}");
        assert_eq!(output.contains("loaded the other"), loads_other, "{output}");
    }
}

#[test]
fn cargo() {
    let code = "pub fn half(n: u8) -> u8 {\n    n / ZERO\n}\npub static ZERO: u8 = 0;\npub static TWO: u8 = 2;\n\
        #[cfg(test)]\nmod tests {\n#[test] fn works() {}\n#[test] fn halves() { assert_eq!(super::half(4), 2) }\n}\n";
    let code = format!("#![allow(unconditional_panic)] {code}");
    let manifest = ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n");
    check(&[("src/lib.rs", &code), manifest], None, "tests::halves", "src/lib.rs:2", Some(1));
}

#[test]
fn go() {
    let code = "package calc\nvar ZERO, TWO = 0, 2\nfunc Half(n int) int {\n\treturn n / ZERO\n}\n";
    let tests = "package calc\nimport \"testing\"\nfunc TestWorks(t *testing.T) {}\n\
        func TestHalf(t *testing.T) { if Half(4) != 2 { t.Fail() } }\n";
    let files = [("calc/calc.go", code), ("calc/calc_test.go", tests), ("go.mod", "module example\ngo 1.16\n")];
    check(&files, None, "TestHalf", "calc/calc.go:4", None);
}

#[test]
fn a_python_without_pytest_runs_tests_written_for_unittest() {
    let tests = "import unittest\nclass T(unittest.TestCase):\n  def test_a(self): self.fail()\n";
    let project = Project::new(&[("tests/test_a.py", tests)]);
    let venv =
        std::process::Command::new("python3").args(["-m", "venv", "--without-pip"]).arg(project.file(".venv")).status();
    assert!(venv.unwrap().success());
    assert_eq!(whole_run(&project, None).failing(), [TestId("test_a.T.test_a".into())]);
}

#[test]
fn tests_that_cannot_start_are_told_from_tests_that_fail() {
    let node = ("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    let jest = ("package.json", r#"{"scripts": {"test": "jest"}}"#);
    let crate_manifest = ("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n");
    let unfetched = ("Cargo.toml", "[package]\nname = 'a'\n[dependencies]\nabsent.git = 'http://127.0.0.1:1/a'\n");
    // The project's files, its command unless that is detected, and what the obstacle is to say.
    type Case<'a> = (&'a [(&'a str, &'a str)], Option<&'a str>, &'a str);
    let cases: &[Case] = &[
        (&[("test_a.py", "import absent")], None, "No module named 'absent'"),
        (&[("test_a.py", "def test_a(absent): pass")], None, "fixture 'absent' not found"),
        (&[("test_a.py", "import pytest\n@pytest.mark.parametrize('a', 1)\ndef test_a(a): pass")], None, "iterable"),
        (&[unfetched, ("src/lib.rs", ""), (".cargo/config.toml", "net.retry = 0")], None, "failed to get `absent`"),
        (&[("test_a.py", "def test_a(:")], None, "SyntaxError"),
        (&[("test_a.py", ""), ("conftest.py", "import absent")], None, "No module named 'absent'"),
        (&[("test_a.py", "import absent")], Some("python3 -m unittest"), "No module named 'absent'"),
        (&[node, ("a.test.js", "require('absent')")], None, "Cannot find module 'absent'"),
        (&[jest, ("a.test.js", "require('absent')")], None, "Cannot find module 'absent'"),
        (&[crate_manifest, ("src/lib.rs", "use absent::x;")], None, "unresolved import"),
        (&[("go.mod", "module a\ngo 1.16\n"), ("a_test.go", "package a\nvar x = absent\n")], None, "undefined: absent"),
        (&[], Some("absent --all"), "not found"),
    ];
    for &(files, command, cause) in cases {
        let report = whole_run(&with_tools(files), command);
        let obstacle = report.failures.first().and_then(|failure| failure.obstacle.as_ref());
        let is_named = matches!(obstacle, Some(Obstacle::Setup(line)) if line.contains(cause));
        assert!(is_named && !report.found_no_tests(), "{files:?}: {obstacle:?}\n{}", report.outcome.output);
    }
}

#[test]
fn a_suite_without_tests_is_not_green() {
    for manifest in [
        ("pyproject.toml", ""),
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("package.json", r#"{"scripts": {"test": "jest"}}"#),
        ("package.json", r#"{"scripts": {"test": "vitest"}}"#),
        ("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n"),
        ("go.mod", "module a\ngo 1.16\n"),
    ] {
        let report = whole_run(&with_tools(&[manifest, ("src/lib.rs", ""), ("a.go", "package a\n")]), None);
        assert!(report.found_no_tests(), "{manifest:?}: {}", report.outcome.output);
    }
}

#[test]
fn a_warm_pytest_never_runs_stale_code_and_outlives_a_hang_or_a_broken_import() {
    let tests = ("test_calc.py", "import calc, decimal\ndef test_half(): assert calc.half(4) == 2\n");
    for conftest in ["", "import calc"] {
        let project = with_tools(&[PYTHON, tests, ("conftest.py", conftest)]);
        let mut tester = tester(&project, None);
        let mended = PYTHON.1.replace("/ ZERO", "/ TWO");
        let id = TestId("test_calc.py".into());
        for (code, passes) in [
            (PYTHON.1, false),
            (&mended, true),
            ("while True: pass", false),
            (&mended, true),
            ("(", false),
            (&mended, true),
        ] {
            let time = code.starts_with("while").then_some(HANG_TIMEOUT);
            let run = RunOptions { tests: std::slice::from_ref(&id), time, quick: true };
            let report = tester.run(&project.changes(&[("calc.py", Some(code))]), run, &Cancel::new()).unwrap();
            assert_eq!(report.passes(&id), passes, "{conftest}: {code}: {}", report.outcome.output);
        }
    }
}

#[test]
fn a_function_is_swapped_into_loaded_tests_only_where_that_is_the_same_as_loading_it() {
    let code = "class Base:\n    def size(self):\n        return 1\nclass Box(Base):\n    __extra = 1\n    \
        def size(self, more=0):\n        return super().size() + more\ndef start():\n    return 0\nSTART = start()\n";
    let tests = "import calc\ndef test_size(): assert calc.Box().size() + calc.START == 2\n";
    let project = with_tools(&[("calc.py", code), ("test_calc.py", tests)]);
    let mut tester = tester(&project, None);
    let tests = [TestId("test_calc.py::test_size".into())];
    for (from, to, passes) in [
        ("+ more", "- more", false),
        ("+ more", "+ more + self.__extra", true),
        ("+ more", "* more", false),
        ("more=0", "more=1", true),
        ("return 0", "return 1", true),
        ("return super().size() + more", "return 2", true),
        ("return super()", "while True: pass\n        return super()", false),
        ("return 1", "return 2", true),
    ] {
        let changes = project.changes(&[("calc.py", Some(&code.replacen(from, to, 1)))]);
        let time = to.starts_with("while").then_some(HANG_TIMEOUT);
        let reports =
            tester.run_each(&[&changes], RunOptions { tests: &tests, time, quick: true }, &Cancel::new()).unwrap();
        assert_eq!(reports[0].passes(&tests[0]), passes, "{to}: {}", reports[0].outcome.output);
    }
}

#[test]
fn runs_side_by_side_each_see_their_own_change() {
    let project = with_tools(&[PYTHON, ("test_calc.py", "import calc\ndef test_half(): assert calc.half(4) == 2\n")]);
    let mut tester = tester(&project, None);
    let run = RunOptions { quick: true, ..RunOptions::default() };
    let cancel = Cancel::new();
    tester.widen(run, &cancel).unwrap();
    let unchanged = ChangeSet::default();
    let mended = project.changes(&[("calc.py", Some(&PYTHON.1.replace("/ ZERO", "/ TWO")))]);
    for winner in 0..tester.width() {
        let mut changes = vec![&unchanged; tester.width()];
        changes[winner] = &mended;
        let reports = tester.run_each(&changes, run, &cancel).unwrap();
        let passing: Vec<_> = (0..reports.len()).filter(|&index| reports[index].failures.is_empty()).collect();
        assert_eq!(passing, [winner]);
    }
}
