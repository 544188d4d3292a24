//! Bad input. Each kind is answered with its cause and remedy, and leaves the project as it was.

use std::fs;

use crate::mock::*;
use crate::support::*;

const FIX: &[&str] = &["fix", "--yes"];

#[test]
fn tests_that_cannot_judge_a_fix() {
    let flaky = "import os, calc\ndef test_a():\n    open('runs', 'a').write('x')\n    \
        assert os.path.getsize('runs') % 2 == 0\n";
    for (test, status, message) in [
        ("def test_a(): pass", 0, "already pass"),
        ("x = 1", 1, "found no tests"),
        ("import absent", 1, "cannot start (ModuleNotFoundError: No module named 'absent')"),
        (flaky, 1, "test_calc.py::test_a is flaky"),
    ] {
        let ran = Project::new(&[BUGGY, (TEST.0, test)]).changes_nothing(FIX, status, message);
        assert!(!ran.stderr.contains("Tried"), "{ran:?}");
    }
    Project::new(&[BUGGY]).changes_nothing(FIX, 1, "found no tests");
    Project::new(&[(TEST.0, "def test_a(): assert 0")]).changes_nothing(FIX, 1, "no source code to repair");
}

#[test]
fn tests_that_hang() {
    let project = Project::new(&[BUGGY, (TEST.0, "import time\ndef test_a(): time.sleep(1000)")]);
    project.settings("tests.silence_seconds = 2");
    project.changes_nothing(FIX, 1, "hangs: it printed nothing for 2 s");
}

#[test]
fn a_search_that_finds_nothing() {
    let project = Project::new(&[BUGGY, (TEST.0, "import calc\ndef test_a(): assert calc.add(1, 1) is calc")]);
    project.settings("tests.silence_seconds = 300");
    project.changes_nothing(&["fix", "--yes", "--seconds", "3"], 1, "no fix found, and your files are as they were");
    assert!(files_in(&project.outside.path().join("cache")).keys().all(|file| !file.ends_with(BUGGY.0)));
}

#[test]
fn bad_usage() {
    let project = Project::new(&[BUGGY, TEST]);
    for (arguments, message) in [
        (&["tset_add"][..], "no test or path called tset_add; the failing tests: test_calc.py::test_add"),
        (&["$(touch x); `touch y`"], "no test or path called"),
        (&["absent.py"], "there is no file absent.py"),
        (&["../config"], "outside the project"),
        (&["--test", " "], "--test is empty"),
        (&["--seconds", "0"], "--seconds"),
        (&["--model", "nonsense"], "there is no model called nonsense"),
        (&["--workspace", "absent"], "absent is not a folder"),
    ] {
        project.changes_nothing(&[FIX, arguments].concat(), 2, message);
    }
    project.settings("modle = 'x'");
    project.changes_nothing(FIX, 2, "line 7, modle: there is no such setting; did you mean model?");
}

#[test]
fn a_damaged_model() {
    let project = Project::new(&[BUGGY, TEST]);
    let whole = fs::read(&*MODEL).unwrap();
    for bytes in [&b""[..], b"<html>Not found</html>", &whole[..1000], &whole[..whole.len() / 10]] {
        project.write("../bad.gguf", bytes);
        project.changes_nothing(&["-p", "hi", "-m", "../bad.gguf"], 1, "is damaged or is not a model");
    }
    project.write(TEST.0, TEST.1.replace("== 5", "== 'five'"));
    project.changes_nothing(&["fix", "--yes", "-m", "../bad.gguf"], 1, "is damaged or is not a model");
}

#[test]
fn a_test_that_prints_escape_sequences() {
    let ran = Project::new(&[BUGGY]).run(&["fix", "--test", r"printf '\033]0;x\007\033[2Jpwned\n'; exit 127"]);
    assert!(!ran.ends(1, "pwned").stderr.contains(['\x1b', '\x07']));
}

/// This uses a real disk of 64 kB, which is mounted for one command.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk() {
    for folder in ["cache", "data"] {
        let project = Project::new(&[TEST, (BUGGY.0, &format!("{}{}", BUGGY.1, "\n".repeat(100_000)))]);
        let before = project.files();
        let disk = project.outside.path().join(folder);
        fs::create_dir(&disk).unwrap();
        let mut command = std::process::Command::new("unshare");
        command.args(["-rm", "sh", "-c", r#"mount -t tmpfs -o size=64k none "$0" && exec "$@""#]);
        command.arg(disk).arg(KINGLET).args(FIX).current_dir(&project.root).envs(project.prepared_environment());
        Ran::from(command.output().unwrap()).ends(1, "is full; free some space");
        assert_eq!(project.files(), before);
    }
}

#[test]
fn a_prompt_that_begins_like_a_command_is_text() {
    let mock = Mock::counting();
    let project = mock.project(&[]);
    for prompt in ["!important is ignored in a.css > why", "/health returns 500, why?"] {
        project.changes_nothing(&["-p", prompt], 0, "");
        assert_eq!(mock.told(), prompt);
    }
    project.changes_nothing(&["-p", "/reveiw"], 2, "did you mean /review?");
}

#[test]
fn text_in_another_encoding_is_refused_and_never_guessed_at() {
    let mock = Mock::counting();
    let project = mock.project(&[]);
    let latin = b"one\ncaf\xE9\n";
    project.write("a.txt", latin);
    project.piping(&["-p", "why?"], latin).ends(1, "the piped input is not UTF-8 (line 2)");
    project.piping(&[], b"caf\xE9\nand now?\n").ends(1, "is not UTF-8");
    project.changes_nothing(&["run", "a.txt"], 2, "a.txt is not UTF-8 (line 2)");
    project.changes_nothing(&["-p", "/knowledge learn a.txt"], 1, "is not UTF-8 (line 2)");
    assert!(mock.chats().is_empty());
    project.write("AGENTS.md", latin);
    project.run(&["-p", "hello"]).ends(0, "ignoring AGENTS.md, which is not UTF-8 (line 2)");

    let (mock, project) = Mock::agent(&[], [editing("a.txt", "one", "thé")]);
    project.write("a.txt", latin);
    project.changes_nothing(&["-y", "-p", "go"], 1, "no file was changed");
    assert!(mock.last_seen().concat().contains("only ASCII can be added"));
}
