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
        (&[("notes.txt", "")], "", None),
    ];
    for &(files, start, expected) in cases {
        let suite = Suite::find(&Project::new(files).workspace, &path(start), &BTreeMap::new());
        assert_eq!(suite.as_ref().map(|suite| (suite.folder.as_str(), suite.test.as_str())), expected, "{files:?}");
    }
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
