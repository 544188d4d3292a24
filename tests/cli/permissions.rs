//! Approval at a terminal, and the sandbox around what the model runs.

use std::process::Stdio;

use crate::mock::*;
use crate::support::*;
use crate::terminal::Terminal;

const FILES: &[(&str, &str)] = &[("a", "1\n"), ("b", "1\n")];

#[test]
fn the_user_says_no_yes_or_yes_to_all() {
    let (_mock, project) =
        Mock::agent(FILES, [editing("a", "1", "9"), running("rm b"), editing("a", "1", "2"), editing("a", "2", "3")]);
    let mut terminal = Terminal::start(&project, &[]);
    terminal.enters("one").shows("Apply this to a?").types("n\n").shows("not applied");
    terminal.enters("two").shows("Run this?").types("y\n").shows("Apply this to a?").types("a\n").shows("Changed a, b");
    terminal.enters("/permissions").shows("shell smart, files auto");
    assert_eq!(project.read("a"), "3\n");
    assert_eq!(project.files().len(), 1);
}

#[test]
fn even_an_allowed_command_stays_in_the_sandbox_and_out_of_git() {
    let (_mock, project) = Mock::agent(&[(".git/config", "")], [running("touch ../x .git/x in")]);
    project.run(&["--shell-mode", "allow", "-p", "go"]).ends(0, "Changed in;");
    assert!(project.files().len() == 2 && !project.outside.path().join("x").exists());
}

#[test]
fn tests_that_run_unasked_harm_nothing_and_the_users_saves_meanwhile_stay_theirs() {
    let test = "import os\n\ndef test_a():\n    os.remove('local.db')\n    os.remove('ROOT/local.db')\n";
    let (mock, project) =
        Mock::agent(&[(".gitignore", "*.db\n"), ("local.db", "rows")], [running("python -m pytest -q")]);
    project.write("test_a.py", test.replace("ROOT", project.root.to_str().unwrap()));
    let path = format!("{}:{}", in_target("test-tools/venv/bin").display(), std::env::var("PATH").unwrap());
    let kinglet =
        project.command(&["-p", "go"]).env("PATH", path).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the model was asked", || !mock.chats().is_empty());
    project.write("mine.txt", "saved meanwhile");
    Ran::from(kinglet.wait_with_output().unwrap()).ends(0, "");
    assert!(mock.told().contains("1 failed") && project.read("local.db") == "rows", "{}", mock.told());
    project.changes_nothing(&["undo"], 1, "nothing to undo");
}
