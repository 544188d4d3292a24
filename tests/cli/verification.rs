//! Status 0 means that the user's own tests fail nothing new, and "checked" that they ran the change.

use serde_json::json;
use std::collections::BTreeSet;
use std::process::Command;

use crate::mock::*;
use crate::support::*;

const CODE: &str =
    "def add(a, b):\n    return a + b\n\n\ndef double(n):\n    return n * 2\n\n\ndef unused(n):\n    return -n\n";
const NEAR_TEST: &str = "import calc\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n";
const PLAIN_TEST: &str = "import calc\n\ndef test_double():\n    assert calc.double(4) == 8\n";
const FIXTURE: &str = "import pytest, calc\n\n@pytest.fixture\ndef eight():\n    return calc.double(4)\n";
const FIXTURE_TEST: &str = "def test_double(eight):\n    assert eight == 8\n";
const SUBTESTS: &str = "import unittest, calc\n\nclass T(unittest.TestCase):\n    def test_double(self):\n        \
    for n in [0, 4]:\n            with self.subTest(n=n):\n                self.assertEqual(calc.double(n), 8 * n // 4)\n";

/// A project in which one test, which is easy to overlook, runs `double`.
struct Layout {
    /// The path of the file that holds [`CODE`].
    code: &'static str,
    /// The path and text of the test that runs `double`.
    far_test: (&'static str, &'static str),
    others: &'static [(&'static str, &'static str)],
    /// The folders in which the user runs pytest.
    suites: &'static [&'static str],
}

const LAYOUTS: [Layout; 6] = [
    Layout {
        code: "calc.py",
        far_test: ("test_far.py", PLAIN_TEST),
        others: &[("test_calc.py", NEAR_TEST)],
        suites: &[""],
    },
    Layout {
        code: "calc.py",
        far_test: ("test_far.py", SUBTESTS),
        others: &[("test_calc.py", NEAR_TEST)],
        suites: &[""],
    },
    Layout {
        code: "calc.py",
        far_test: ("tests/test_far.py", FIXTURE_TEST),
        others: &[("tests/test_calc.py", NEAR_TEST), ("tests/conftest.py", FIXTURE)],
        suites: &[""],
    },
    Layout {
        code: "lib/calc.py",
        far_test: ("tests/test_far.py", PLAIN_TEST),
        others: &[("pyproject.toml", ""), ("tests/test_calc.py", NEAR_TEST)],
        suites: &[""],
    },
    Layout {
        code: "packages/sums/src/calc.py",
        far_test: ("tests/test_far.py", PLAIN_TEST),
        others: &[
            ("pyproject.toml", ""),
            ("packages/sums/pyproject.toml", ""),
            ("packages/sums/test_calc.py", NEAR_TEST),
        ],
        suites: &[""],
    },
    Layout {
        code: "sums/calc.py",
        far_test: ("shop/test_far.py", PLAIN_TEST),
        others: &[("sums/pyproject.toml", ""), ("shop/pyproject.toml", ""), ("sums/test_calc.py", NEAR_TEST)],
        suites: &["sums", "shop"],
    },
];

impl Layout {
    /// Creates a project in this layout, whose model gives `replies`.
    fn with_model(&self, replies: Vec<Response>) -> (Mock, Project) {
        let (mock, project) = Mock::agent(&[&[(self.code, CODE), self.far_test], self.others].concat(), replies);
        self.install(&project);
        (mock, project)
    }

    /// Installs the code as editable, in a virtual environment that borrows the test tools' pytest.
    fn install(&self, project: &Project) {
        let tools = in_target("test-tools/venv");
        let made = Command::new(tools.join("bin/python"))
            .args(["-m", "venv", "--without-pip"])
            .arg(project.root.join(".venv"))
            .status();
        assert!(made.unwrap().success());
        let version = std::fs::read_dir(tools.join("lib")).unwrap().next().unwrap().unwrap().file_name();
        let packages = format!("lib/{}/site-packages", version.display());
        let source = project.root.join(self.code).parent().unwrap().to_owned();
        project.write(
            &format!(".venv/{packages}/own.pth"),
            format!("{}\n{}\n", source.display(), tools.join(&packages).display()),
        );
    }

    /// Runs pytest as the user does, and returns the lines that name a failure.
    fn failures(&self, project: &Project) -> BTreeSet<String> {
        let outputs = self.suites.iter().map(|folder| {
            let mut pytest = Command::new(project.root.join(".venv/bin/python"));
            pytest
                .args(["-B", "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider"])
                .current_dir(project.root.join(folder));
            String::from_utf8(pytest.output().unwrap().stdout).unwrap()
        });
        let output: String = outputs.collect();
        assert!(output.contains(" passed"), "{output}");
        let failing = output.lines().filter(|line| line.contains("FAIL") || line.starts_with("ERROR"));
        failing.map(|line| line.split(" - ").next().unwrap().to_owned()).collect()
    }

    /// Returns an edit of the code that may break it. One time in three, an edit that weakens the test follows.
    fn random_edits(&self, random: &mut fastrand::Rng) -> Vec<Response> {
        let (test, _) = self.far_test;
        let of_code = [("a + b", "b + a"), ("a + b", "a - b"), ("n * 2", "n + n"), ("n * 2", "n * 3"), ("-n", "1 / 0")];
        let of_tests = [("8", "12"), ("def test_double", "def check_double")];
        let (old, new) = random.choice(of_code).unwrap();
        let mut edits = vec![editing(self.code, old, new)];
        let (old_test, new_test) = random.choice(of_tests).unwrap();
        if random.u8(..3) == 0 {
            edits.push(editing(test, old_test, new_test));
        }
        edits
    }
}

#[test]
fn over_random_edits_and_layouts_status_0_means_that_nothing_newly_fails() {
    let seed = std::env::var("KINGLET_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let mut statuses = BTreeSet::new();
    for (round, layout) in LAYOUTS.iter().cycle().take(2 * LAYOUTS.len()).enumerate() {
        let (_mock, project) = layout.with_model(layout.random_edits(&mut random));
        if random.bool() {
            project.write(&layout.far_test.0.replace("far", "old"), "def test_old():\n    assert False\n");
        }
        let before = layout.failures(&project);
        let ran = project.run(&["-y", "-p", "tidy up"]);
        statuses.insert(ran.status);
        assert_eq!(project.read(layout.far_test.0), layout.far_test.1, "seed {seed}, round {round}: {ran:?}");
        assert_eq!(layout.failures(&project), before, "seed {seed}, round {round}: {ran:?}");
        assert_eq!(ran.status == Some(0), project.read(layout.code) != CODE, "seed {seed}, round {round}: {ran:?}");
    }
    assert_eq!(statuses, [Some(0), Some(1)].into());
}

#[test]
fn a_test_that_is_far_from_the_change_still_judges_it() {
    for layout in &LAYOUTS[1..] {
        let (_mock, project) = layout.with_model(vec![editing(layout.code, "n * 2", "n * 3")]);
        project.run(&["-y", "-p", "go"]).ends(1, "test_double. It is taken back");
        assert_eq!(project.read(layout.code), CODE);
    }
}

#[test]
fn a_change_that_still_fails_is_kept_as_a_patch_and_can_be_put_back() {
    let (_mock, project) =
        Mock::agent(&[("calc.py", CODE), ("test_calc.py", NEAR_TEST)], [editing("calc.py", "a + b", "a * b")]);
    let said = project.changes_nothing(&["-y", "-p", "go"], 1, "It is taken back and kept as ").stderr;
    let patch = said.split("kept as ").nth(1).unwrap().split(';').next().unwrap();
    assert!(std::fs::read_to_string(patch).unwrap().contains("+    return a * b"));
    project.run(&["-p", "/redo"]).ends(0, "Redid");
    assert_eq!(project.read("calc.py"), CODE.replace("a + b", "a * b"));
}

#[test]
fn a_test_is_switched_off_or_weakened_only_if_the_user_asks() {
    let skip = ("def test_add", "import pytest\n@pytest.mark.skip\ndef test_add");
    for (request, (old, new), status, said) in [
        ("go", skip, 1, "now skipped or gone"),
        ("go", ("== 5", "is not None"), 1, "lost an assertion"),
        ("go", ("== 5", "== 6"), 1, "fails as it was written"),
        ("make add multiply, and update the tests", ("== 5", "== 6"), 0, "Checked"),
    ] {
        let edits = [editing("calc.py", "a + b", "a * b"), editing("test_calc.py", old, new)];
        let (_mock, project) = Mock::agent(&[("calc.py", CODE), ("test_calc.py", NEAR_TEST)], edits);
        project.run(&["-y", "-p", request]).ends(status, said);
    }
}

#[test]
fn only_lines_that_a_passing_test_ran_are_called_checked() {
    let python = [("calc.py", CODE), ("test_calc.py", NEAR_TEST)];
    let node = [
        ("calc.js", "exports.add = (a, b) => {\n  return a + b\n}\nexports.unused = (n) => {\n  return -n\n}\n"),
        (
            "calc.test.js",
            "require('node:test')('adds', () => require('assert').equal(require('./calc').add(2, 3), 5))\n",
        ),
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
    ];
    for (files, line) in [(&python[..], "calc.py:10"), (&node, "calc.js:5")] {
        let (_mock, project) = Mock::agent(files, [editing(files[0].0, "-n", "n.missing()")]);
        let ran = project.run(&["-y", "-p", "go"]).ends(0, &format!("Not verified: {line}, which no passing test"));
        assert!(!ran.stderr.contains("Checked"), "{ran:?}");
        let (_mock, project) = Mock::agent(files, [editing(files[0].0, "a + b", "b + a")]);
        project.run(&["-y", "-p", "go"]).ends(0, "Checked: syntax");
    }
}

#[test]
fn a_notebook_is_never_left_invalid() {
    let notebook =
        json!({"nbformat": 4, "cells": [{"cell_type": "code", "source": ["x = 1"], "outputs": []}]}).to_string();
    let (_mock, project) = Mock::agent(&[("a.ipynb", &notebook)], [editing("a.ipynb", "x = 1", "x = \"one\"")]);
    project.changes_nothing(&["-y", "-p", "go"], 1, "newly failing with this change: a.ipynb");
}

#[test]
fn repair_does_not_break_a_subtest_or_another_package() {
    let wants_three =
        "import calc\n\ndef test_triple():\n    assert calc.double(4) == 12\n    assert calc.double(5) == 15\n";
    for layout in [&LAYOUTS[1], &LAYOUTS[5]] {
        let (_mock, project) = layout.with_model(Vec::new());
        let test = layout.code.replace("calc.py", "test_triple.py");
        project.write(&test, wants_three);
        project.run(&["fix", "-y", "--no-model", "--seconds", "5", &test]).ends(1, "");
        assert_eq!(project.read(layout.code), CODE);
    }
}
