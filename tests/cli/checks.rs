//! `kinglet fix --checks`, and the other ways to the same work. The checkers and the tests are real.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::mock::*;
use crate::support::*;

const CLEAR: &[&str] = &["fix", "--checks", "--yes", "--no-model"];
const RUFF: (&str, &str) = ("ruff.toml", "lint.select = ['F', 'B', 'E711', 'UP']\n");
const SHOP: (&str, &str) = (
    "shop.py",
    "import os\n\n\ndef price(prices, name):\n    try:\n        return prices[name]\n    except KeyError:\n        \
     raise ValueError(\"no %s\" % name)\n",
);
const SHOP_TESTS: (&str, &str) = (
    "test_shop.py",
    "import pytest\nfrom shop import price\n\n\ndef test_price():\n    assert price({'a': 1}, 'a') == 1\n    \
     with pytest.raises(ValueError, match='no b'):\n        price({}, 'b')\n",
);
const CLEARED_SHOP: &str = "\n\ndef price(prices, name):\n    try:\n        return prices[name]\n    except KeyError as err:\n        \
     raise ValueError(f\"no {name}\") from err\n";

fn commit_all(project: &Project) {
    let git = "git init -q && git add -A && git -c user.name=t -c user.email=t@t commit -qm start";
    assert!(Command::new("sh").args(["-c", git]).current_dir(&project.root).status().unwrap().success());
}

#[test]
fn findings_are_counted_and_then_cleared_in_one_change_that_keeps_the_files_form() {
    let saved = |text: &str| format!("\u{FEFF}# café\r\n{}", text.replace('\n', "\r\n"));
    let project = Project::new(&[RUFF, (SHOP.0, &saved(SHOP.1)), SHOP_TESTS]);
    project.changes_nothing(&["fix"], 0, "`python -m ruff check .` has 3 findings; try `kinglet fix --checks`");
    project.changes_nothing(&["fix", "--checks", "--no-model"], 3, "add --yes").prints("-import os");
    project.run(CLEAR).ends(0, "clears 3 findings (1 by the checker's own fix); `python -m pytest -q` passes (1 test)");
    assert_eq!(project.read(SHOP.0), saved(CLEARED_SHOP));
    project.changes_nothing(CLEAR, 0, "No findings");
    project.run(&["undo"]).ends(0, "Undid");
    assert_eq!(project.read(SHOP.0), saved(SHOP.1));
}

#[test]
fn an_edit_that_breaks_a_test_is_left_out_and_one_that_no_test_runs_is_a_guess() {
    let code = "import os\nimport sys\n\n\ndef is_unset(value):\n    return value == None\n";
    let tests = ("test_lib.py", "import lib\n\n\ndef test_sys():\n    assert lib.sys\n");
    let project = Project::new(&[RUFF, ("lib.py", code), tests]);
    let ran = project.run(CLEAR).ends(1, "since with the edit, test_lib.py::test_sys fails");
    let ran = ran.ends(1, "this is a guess").ends(1, "left 2 findings");
    assert!(!ran.stdout.contains("is None"), "{ran:?}");
    assert_eq!(project.read("lib.py"), code.replace("import os\n", ""));
}

#[test]
fn only_the_named_or_piped_findings_are_cleared() {
    let project = Project::new(&[RUFF, ("a.py", "import os\n"), ("b.py", "import os\nimport sys\n")]);
    project.run(&[CLEAR, &["a.py"]].concat()).ends(0, "Fixed a.py.");
    let piped = "b.py:2:8: F401 [*] `sys` imported but unused\r\nFound 1 error.\r\n";
    project.piping(&["fix", "--yes", "--no-model", "-"], piped).ends(0, "Fixed b.py.");
    assert_eq!(project.read("b.py"), "import os\n");
    project.piping(&["fix", "--yes", "-"], "All checks passed!\n").ends(1, "names no line");
    project.changes_nothing(&["fix", "--checks", "c"], 2, "there is no file or folder c");
    project.changes_nothing(&["fix", "--check", "no-such-checker"], 1, "fails without naming a line");
    Project::new(&[("a.py", "")]).changes_nothing(&["fix", "--checks"], 1, "found no linter or type checker");
}

#[test]
fn plain_words_reach_mypy_and_the_tests_show_the_types() {
    let code = "def total(prices, tip=None):\n    return sum(prices) + (tip or 0)\n";
    let tests =
        ("test_bill.py", "from bill import total\n\n\ndef test_total() -> None:\n    assert total([1, 2], 3) == 6\n");
    let mock = Mock::openai(8192, |_, _| Response::saying("no"));
    let project = mock.project(&[("setup.cfg", "[mypy]\ndisallow_untyped_defs = True\n"), ("bill.py", code), tests]);
    project.settings("mode = 'guided'");
    project.run(&["--yes", "-p", "fix the mypy error"]).ends(0, "Fixed bill.py");
    let typed = code.replace("prices, tip=None)", "prices: list[int], tip: Optional[int] = None) -> int");
    assert_eq!(project.read("bill.py"), format!("from typing import Optional\n\n\n{typed}"));
}

#[test]
fn any_command_that_names_lines_is_a_checker_and_the_model_may_not_silence_it() {
    let code = "def size(items):\n    return items.__len__()\n";
    let tests = ("test_lib.py", "from lib import size\n\n\ndef test_size():\n    assert size([1]) == 1\n");
    let check = "! grep -Hn '__len__()$' lib.py | sed 's/: .*/: Use len, not __len__/' | grep .";
    for (reply, status, expected) in [
        ("return items.__len__()  # noqa", 1, code.to_owned()),
        ("return 1", 1, code.to_owned()),
        ("return len(items)", 0, code.replace("items.__len__()", "len(items)")),
    ] {
        let mock = Mock::openai(8192, move |_, _| Response::saying(&format!("```python\n{reply}\n```")));
        let project = mock.project(&[("lib.py", code), tests]);
        project.run(&["fix", "--yes", "--check", check]).ends(status, "");
        assert_eq!(project.read("lib.py"), expected);
    }
}

#[test]
fn an_unfinished_change_to_rust_is_carried_on_with_the_value_that_the_tests_want() {
    let old = "pub enum Size {\n    Small,\n    Large,\n}\n\npub fn name(size: Size) -> &'static str {\n    match size {\n        \
        Size::Small => \"small\",\n        Size::Large => \"large\",\n    }\n}\n\npub fn price(net: u8) -> u8 {\n    net + 1\n}\n\n\
        pub fn total() -> u8 {\n    price(4)\n}\n\n#[test]\nfn is_taxed() {\n    assert_eq!(total(), 5);\n}\n";
    let project = Project::new(&[("src/lib.rs", old), ("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n")]);
    commit_all(&project);
    let begun = old.replace("    Large,\n", "    Large,\n    Huge,\n").replace("net: u8)", "net: u8, taxed: bool)");
    let begun = begun.replace("net + 1", "if taxed { net + 1 } else { net }");
    project.write("src/lib.rs", &begun);
    project.run(&["fix", "--yes", "--no-model"]).ends(0, "clears 2 findings");
    let finished = begun
        .replace("price(4)", "price(4, true)")
        .replace("\"large\",\n", "\"large\",\n        Size::Huge => \"huge\",\n");
    assert_eq!(project.read("src/lib.rs"), finished);
}

#[test]
fn a_rename_in_go_is_followed_into_the_tests() {
    let code =
        "package calc\n\nfunc Add(a, b int) int { return a + b }\n\nfunc Twice(a int) int { return Add(a, a) }\n";
    let tests = "package calc\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(2, 2) != Twice(2) {\n\t\tt.Fail()\n\t}\n}\n";
    let project = Project::new(&[("calc.go", code), ("calc_test.go", tests), ("go.mod", "module calc\ngo 1.16\n")]);
    commit_all(&project);
    project.write("calc.go", code.replace("func Add", "func Sum"));
    project.run(&["fix", "--yes", "--no-model"]).ends(0, "Fixed calc.go, calc_test.go");
    assert_eq!(
        [project.read("calc.go"), project.read("calc_test.go")],
        [code.replace("Add", "Sum"), tests.replace("if Add", "if Sum")]
    );
}

#[cfg(unix)]
#[test]
fn typescript_and_eslint_are_read_in_a_package_without_tests() {
    let types = "export function first(rows: string[][]): number {\n  return rows[0].length\n}\n";
    let project = Project::new(&[
        ("package.json", r#"{"scripts": {"lint": "eslint --fix b.js"}}"#),
        ("eslint.config.mjs", "export default [{ rules: { 'prefer-const': 'error' } }]\n"),
        (
            "tsconfig.json",
            r#"{"files": ["a.ts"], "compilerOptions": {"strict": true, "noUncheckedIndexedAccess": true, "types": [], "lib": ["es5"]}}"#,
        ),
        ("a.ts", types),
        ("b.js", "// é😀\r\nlet b = 1\r\nexport { b }\r\n"),
    ]);
    std::os::unix::fs::symlink(in_target("test-tools/node_modules"), project.root.join("node_modules")).unwrap();
    project.run(CLEAR).ends(0, "clears 2 findings");
    assert_eq!(project.read("b.js"), "// é😀\r\nconst b = 1\r\nexport { b }\r\n");
    let narrowed = "  const item = rows[0]\n  if (item === undefined) throw new TypeError('item is missing')\n  return item.length";
    assert_eq!(project.read("a.ts"), types.replace("  return rows[0].length", narrowed));
}

#[test]
fn a_report_for_ci_is_all_that_goes_to_standard_output() {
    let project = Project::new(&[("tox.ini", "[flake8]\n"), ("a.py", "x = [1,2]\n")]);
    let ran = project.changes_nothing(&["fix", "--checks", "--no-model", "--format", "sarif"], 3, "add --yes");
    let sarif: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(sarif["runs"][0]["results"][0]["ruleId"], "E231");
    let ran = project.run(&[CLEAR, &["--format", "github"]].concat()).ends(0, "Fixed a.py");
    assert!(
        ran.stdout
            .ends_with("::notice file=a.py,line=1,endLine=1,title=Kinglet's patch::Replace this with:%0Ax = [1, 2]\n"),
        "{ran:?}"
    );
}

#[test]
fn a_cmake_project_is_judged_by_the_report_of_ctest() {
    let build = "cmake_minimum_required(VERSION 3.21)\nproject(calc C)\nenable_testing()\n\
        add_executable(check calc.c tests/check.c)\nadd_test(NAME adds COMMAND check)\n";
    let project = Project::new(&[
        ("calc.c", "int add(int a, int b) {\n  return a - b;\n}\n"),
        ("tests/check.c", "int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n"),
        ("CMakeLists.txt", build),
    ]);
    project.run(&["fix", "--yes", "--no-model", "--seconds", "300"]).ends(0, "Fixing 1 failing test: adds");
    assert!(project.read("calc.c").contains("a + b"));
}

#[test]
fn watching_offers_a_patch_after_a_save_and_writes_nothing_even_with_yes() {
    let project = Project::new(&[(BUGGY.0, MENDED), TEST]);
    let mut command = project.command(&["fix", "--watch", "--yes", "--no-model"]);
    let mut watcher = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(watcher.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.any(|line| line.starts_with("Watching for a save")));
    project.write(BUGGY.0, BUGGY.1);
    assert!(said.any(|line| line.contains("not applied")));
    signal(watcher.id(), "INT");
    let printed = String::from_utf8(watcher.wait_with_output().unwrap().stdout).unwrap();
    assert!(printed.ends_with("+    return a + b\n"), "{printed}");
    assert_eq!(project.read(BUGGY.0), BUGGY.1);
}
