//! Which commands are chosen for a project's files, and which suites a change affects.

use kinglet_runner::{Suite, SuiteCommands};
use std::collections::BTreeMap;

use crate::support::*;

const SCRIPTED: (&str, &str) = ("package.json", r#"{"scripts": {"test": "jest"}}"#);
const PYTEST: &str = "{python} -m pytest -q";

#[test]
fn the_nearest_manifest_chooses_the_command() {
    // The project's files, the path to start from, and the folder and command that are expected.
    type Case<'a> = (&'a [(&'a str, &'a str)], &'a str, Option<(&'a str, &'a str)>);
    let cases: &[Case] = &[
        (&[SCRIPTED], "", Some(("", "npm test"))),
        (&[("package.json", "\u{FEFF}{\"scripts\":\r\n{\"test\": \"x\"}}")], "", Some(("", "npm test"))),
        (&[("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#)], "", None),
        (&[("package.json", "{")], "", None),
        (&[("pnpm-lock.yaml", ""), ("web/package.json", SCRIPTED.1)], "web/a.ts", Some(("web", "pnpm test"))),
        (&[SCRIPTED, ("pyproject.toml", "")], "a.py", Some(("", PYTEST))),
        (&[SCRIPTED, ("api/go.mod", "")], "api/x/a.go", Some(("api", "go test ./..."))),
        (&[("Cargo.toml", "")], "", Some(("", "cargo test --no-fail-fast"))),
        (&[("manage.py", "")], "", Some(("", "{python} manage.py test --noinput"))),
        (&[("manage.py", ""), ("pytest.ini", "")], "", Some(("", PYTEST))),
        (
            &[("manage.py", ""), ("pyproject.toml", "dev = ['pytest']")],
            "",
            Some(("", "{python} manage.py test --noinput")),
        ),
        (&[("gradlew", ""), ("app/build.gradle", "")], "app/A.java", Some(("app", "../gradlew test"))),
        (&[("test_a.py", "")], "", Some(("", PYTEST))),
        (&[("tests/test_a.py", "")], "tests/test_a.py", Some(("", PYTEST))),
        (&[("Makefile", "all:\r\ntest: all\r\n")], "", Some(("", "make test"))),
        (&[("pom.xml", "")], "", Some(("", "mvn -q test"))),
        (&[("build.gradle.kts", ""), ("gradlew", "")], "", Some(("", "./gradlew test"))),
        (
            &[("go.work", "go 1.19\r\nuse (\r\n\t./a\r\n\t./b/ // old\r\n)\r\n")],
            "",
            Some(("", "go test ./a/... ./b/...")),
        ),
        (&[("pnpm-workspace.yaml", "")], "", Some(("", "pnpm -r --no-bail --workspace-concurrency=1 test"))),
        (&[("notes.txt", "")], "", None),
    ];
    for &(files, start, expected) in cases {
        let suite = Suite::find(&Project::new(files).workspace, &path(start), &BTreeMap::new());
        assert_eq!(suite.as_ref().map(|suite| (suite.folder.as_str(), suite.test.as_str())), expected, "{files:?}");
    }
}

#[test]
fn a_checker_is_found_wherever_it_is_set_up() {
    let hook = "repos:\n- repo: x\n  hooks:\n  - id: ruff-check\n    args: [--fix, --select, 'E;F']\n";
    let with_target = "repos:\n- repo: x\n  hooks:\n  - id: mypy\n    args: [src]\n    pass_filenames: false\n";
    for (file, expected) in [
        (("setup.cfg", "\u{FEFF}[flake8]\r\nmax-line-length = 99\r\n"), "{python} -m flake8"),
        (("tox.ini", "[tox]\n\n[flake8]\n"), "{python} -m flake8"),
        (("setup.cfg", "[mypy]\nstrict = True\n"), "{python} -m mypy ."),
        (("pyproject.toml", "[tool.mypy]\n\nfiles = ['src']\n"), "{python} -m mypy"),
        (("pyrightconfig.json", "{}"), "{python} -m pyright"),
        ((".pre-commit-config.yaml", hook), "{python} -m ruff check --select 'E;F' ."),
        ((".pre-commit-config.yaml", with_target), "{python} -m mypy src"),
        (("eslint.config.js", ""), "npx --no-install eslint ."),
    ] {
        let suite = Suite::for_checks(&Project::new(&[file]).workspace, &path(""), &BTreeMap::new());
        assert_eq!(suite.checks, [expected], "{file:?}");
    }
}

#[cfg(unix)]
#[test]
fn tox_stands_for_pytest_in_the_environment_that_it_has_made() {
    let project =
        Project::new(&[(".tox/py311/bin/pytest", ""), (".tox/py312/bin/pytest", ""), (".tox/zip/bin/python", "")]);
    let test = |command: &str| Suite::with_command(&project.workspace, path(""), command.to_owned(), None).test;
    assert!(test("tox").contains(".tox/py312/bin/python"));
    assert!(test("tox -e py311").contains(".tox/py311/bin/python"));
    assert_eq!(test("tox -e zip"), "tox -e zip");
}

#[test]
fn settings_override_a_folders_commands() {
    let project = Project::new(&[("Cargo.toml", ""), ("tools/a.py", "")]);
    let commands = SuiteCommands { test: Some("./check".into()), checks: Some(vec!["./lint".into()]) };
    let settings = BTreeMap::from([(path("tools"), commands)]);
    let find = |start| {
        let Suite { folder, test, checks, .. } = Suite::find(&project.workspace, &path(start), &settings).unwrap();
        format!("{folder}: {test}, {checks:?}")
    };
    assert_eq!(find("tools/a.py"), r#"tools: ./check, ["./lint"]"#);
    assert_eq!(find("src/lib.rs"), r#".: cargo test --no-fail-fast, ["cargo clippy -q"]"#);
}

#[test]
fn a_change_affects_the_packages_that_use_its_own_and_no_others() {
    let manifest = |name: &str| format!(r#"{{"name": "@shop/{name}", "scripts": {{"test": "jest"}}}}"#);
    let project = Project::new(&[
        ("money/package.json", &manifest("coins")),
        ("cart/package.json", &manifest("cart")),
        ("cart/a.js", "require('@shop/coins')"),
        ("web/package.json", &manifest("web")),
        ("web/a.js", "require('@shop/cart')"),
        ("blog/package.json", &manifest("blog")),
    ]);
    let suites = Suite::affected_by(&project.workspace, &[&path("money/a.js")], &BTreeMap::new()).unwrap();
    assert_eq!(suites.iter().map(|suite| suite.folder.as_str()).collect::<Vec<_>>(), ["money", "cart", "web"]);
}
