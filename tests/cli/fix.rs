//! Repairs that succeed.

use std::path::Path;

use crate::support::*;

const FIX: &[&str] = &["fix", "--yes", "--seconds", "300"];

#[test]
fn the_example_is_repaired_and_undo_takes_it_back() {
    let project = Project::new(&[]);
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/lending");
    for (file, bytes) in files_in(&example) {
        project.write(file.strip_prefix(&example).unwrap().to_str().unwrap(), bytes);
    }
    let before = project.files();
    let code = project.read("lending/fines.py");
    let ran = project.run(FIX).ends(0, "1 test fixed; 6 passed in all; nothing newly fails");
    assert!(ran.stdout.starts_with("--- a/lending/fines.py\n"), "{ran:?}");
    let guarded = code.replace("    return sum(", "    if not fines:\n        return 0\n    return sum(");
    assert_eq!(project.read("lending/fines.py"), guarded);
    assert!(project.files().keys().eq(before.keys()));

    project.run(&["undo"]).ends(0, "Undid `fix` in lending/fines.py");
    assert_eq!(project.files(), before);
    project.changes_nothing(&["undo"], 1, "nothing to undo");
}

#[test]
fn other_languages_are_repaired_too() {
    let node = [
        ("calc.js", "exports.add = (a, b) => {\n  return a - b\n}\n"),
        ("calc.test.js", "require('node:test')('adds', () => require('assert').equal(require('./calc').add(2, 3), 5))"),
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
    ];
    let rust = [
        (
            "src/lib.rs",
            "pub fn add(a: i8, b: i8) -> i8 {\n    a - b\n}\n#[test]\nfn adds() { assert!(add(2, 3) == 5) }\n",
        ),
        ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n"),
    ];
    let go = [
        ("calc.go", "package calc\n\nfunc Add(a, b int) int {\n\treturn a - b\n}\n"),
        (
            "calc_test.go",
            "package calc\nimport \"testing\"\nfunc TestAdd(t *testing.T) { if Add(2, 3) != 5 { t.Fail() } }\n",
        ),
        ("go.mod", "module calc\ngo 1.16\n"),
    ];
    let c = [
        ("calc.c", "int add(int a, int b) {\n  return a - b;\n}\n"),
        ("tests/check.c", "int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n"),
        ("Makefile", "test:\n\tcc calc.c tests/check.c -o check && ./check\n"),
    ];
    for files in [&node[..], &rust, &go, &c] {
        let project = Project::new(files);
        project.run(FIX).ends(0, "Fixed");
        assert_eq!(project.read(files[0].0), files[0].1.replace("a - b", "a + b"));
        assert_eq!(project.files().len(), files.len());
    }
}

#[test]
fn a_file_keeps_its_bom_line_endings_and_missing_last_newline() {
    let saved = |text: &str| format!("\u{FEFF}# café\r\n\r\n{}", text.trim_end().replace('\n', "\r\n"));
    let project = Project::new(&[("calc.py", &saved(BUGGY.1)), (TEST.0, &saved(TEST.1))]);
    project.run(FIX).ends(0, "Fixed calc.py");
    assert_eq!(project.read("calc.py"), saved(MENDED));
}

#[test]
fn without_yes_or_a_terminal_the_patch_is_only_printed() {
    let ran = Project::new(&[BUGGY, TEST]).changes_nothing(&["fix"], 3, "add --yes");
    let patch =
        "--- a/calc.py\n+++ b/calc.py\n@@ -1,2 +1,2 @@\n def add(a, b):\n-    return a - b\n+    return a + b\n";
    assert_eq!(ran.stdout, patch);
}

#[test]
fn a_named_test_is_fixed_despite_old_failures_and_keys_stay_out_of_its_sight() {
    let keyless = "import os\nassert not {'HF_TOKEN', 'GEMINI_API_KEY', 'KINGLET_MODEL'} & set(os.environ)\n";
    let old = ("test_old.py", "def test_old():\n    assert False\n");
    let mut project = Project::new(&[BUGGY, TEST, old, ("conftest.py", keyless)]);
    project.environment.extend([("HF_TOKEN", "key".into()), ("GEMINI_API_KEY", "key".into())]);
    project.run(&[FIX, &["test_add"]].concat()).ends(0, "1 other failure as before");
    assert_eq!(project.read("calc.py"), MENDED);
}

#[test]
fn tests_that_do_not_load_the_copy_are_run_in_place() {
    let project = Project::new(&[BUGGY, TEST]);
    project.write(TEST.0, format!("import sys\nsys.path.insert(0, {:?})\n{}", project.root, TEST.1));
    project.changes_nothing(FIX, 1, "kinglet fix --in-place");
    project.changes_nothing(&["fix", "--in-place"], 3, "add --yes");
    project.run(&[FIX, &["--in-place"]].concat()).ends(0, "Fixed calc.py");
    assert_eq!((project.read("calc.py").as_str(), project.files().len()), (MENDED, 2));
    project.run(&["undo"]).ends(0, "Undid");
    assert_eq!(project.read("calc.py"), BUGGY.1);
}

#[test]
fn a_name_that_is_no_tests_is_never_reported_as_passing() {
    let project = Project::new(&[BUGGY, TEST]);
    for name in ["test_ad", "calc"] {
        project.changes_nothing(&["fix", "--yes", name], 2, "there is no test or path called");
    }
}

#[test]
fn a_slip_since_the_last_commit_is_taken_back_and_the_rest_of_the_work_stays() {
    let committed = "def add(a, b):\n    return (a + b) % 7919\n";
    let project = Project::new(&[
        ("calc.py", committed),
        ("test_calc.py", "from calc import add\ndef test_add():\n    assert add(7919, 5000) == 5000\n"),
    ]);
    let git = "git init -q && git add -A && git -c user.name=t -c user.email=t@t commit -qm start";
    assert!(std::process::Command::new("sh").args(["-c", git]).current_dir(&project.root).status().unwrap().success());
    let worked_on = committed.replace("(a + b)", "(b + a)");
    project.write("calc.py", worked_on.replace("7919", "7199"));
    project.run(FIX).ends(0, "Fixed calc.py");
    assert_eq!(project.read("calc.py"), worked_on);
}

#[test]
fn a_compilers_own_suggestion_is_tried() {
    let code =
        "pub fn two() -> u8 {\n    let n = 1;\n    n += 1;\n    n\n}\n#[test]\nfn is_two() { assert!(two() == 2) }\n";
    let project = Project::new(&[("src/lib.rs", code), ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n")]);
    project.run(FIX).ends(0, "Fixed src/lib.rs");
    assert_eq!(project.read("src/lib.rs"), code.replace("let n", "let mut n"));
}

#[test]
fn a_suite_that_cannot_share_a_session_gets_a_fresh_one_for_each_run() {
    let conftest =
        "import os\ndef pytest_configure(): open('ready', 'w').close()\ndef pytest_unconfigure(): os.remove('ready')\n";
    let needy = ("test_ready.py", "import os\ndef test_ready():\n    assert os.path.exists('ready')\n");
    let project = Project::new(&[BUGGY, TEST, needy, ("conftest.py", conftest)]);
    project.run(FIX).ends(0, "Fixed calc.py");
    assert_eq!(project.read("calc.py"), MENDED);
}

#[test]
fn a_slip_is_mended_with_no_model_at_all() {
    let project = Project::new(&[BUGGY, TEST]).using("local", "no-such-model");
    project.run(&["fix", "--yes", "--no-model"]).ends(0, "Fixed calc.py");
    assert_eq!(project.read(BUGGY.0), MENDED);

    project.write(TEST.0, TEST.1.replace("== 5", "== 'five'"));
    project.settings("tests.silence_seconds = 300");
    project.changes_nothing(&["fix", "--yes", "--no-model", "--seconds", "3"], 1, "leave out --no-model");
}
