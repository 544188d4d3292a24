//! What the model may do, and taking it back.

use serde_json::json;
use std::process::Stdio;

use crate::mock::*;
use crate::support::*;
use crate::terminal::Terminal;

const FILES: &[(&str, &str)] = &[("a", "1\n"), ("b", "1\n")];

fn done() -> Response {
    Response::saying("Done.")
}

#[test]
fn with_nobody_to_ask_an_edit_is_only_printed_and_only_listed_commands_run() {
    Mock::agent(FILES, [editing("a", "1", "2")]).1.changes_nothing(&["-p", "go"], 3, "add --yes").prints("-1\n+2\n");
    Mock::agent(FILES, [running("rm a")]).1.changes_nothing(&["-y", "-p", "go"], 3, "`rm a` needed your approval");
    Mock::agent(FILES, [running("ls")]).1.changes_nothing(&["--shell-mode", "always", "-p", "go"], 3, "`ls` needed");
    let settings = call("write", json!({"path": ".kinglet/config.toml", "content": "x"}));
    Mock::agent(FILES, [settings]).1.changes_nothing(&["-y", "-p", "go"], 3, "only if you agree");
    let (mock, project) = Mock::agent(FILES, [running("cat a | wc -l")]);
    project.changes_nothing(&["-p", "go"], 0, "");
    assert_eq!(mock.told().trim(), "1");
}

#[test]
fn the_user_says_no_yes_or_yes_to_all() {
    let (_mock, project) =
        Mock::agent(FILES, [editing("a", "1", "9"), running("rm b"), editing("a", "1", "2"), editing("a", "2", "3")]);
    let mut terminal = Terminal::start(&project, &[]);
    terminal.enters("one").shows("Apply this to a?").types("n\n").shows("not applied");
    terminal.enters("two").shows("Run this?").types("y\n").shows("Apply this to a?").types("a\n").shows("Changed a, b");
    terminal.enters("/permissions").shows("shell smart, files auto");
    assert!(project.read("a") == "3\n" && project.files().len() == 1);
}

#[test]
fn even_an_allowed_command_stays_in_the_sandbox_and_out_of_git() {
    let (_mock, project) = Mock::agent(&[(".git/config", "")], [running("touch ../x .git/x in")]);
    project.run(&["--shell-mode", "allow", "-p", "go"]).ends(0, "Changed in;");
    assert!(project.files().len() == 2 && !project.outside.path().join("x").exists());
}

#[test]
fn planning_changes_nothing_whatever_else_is_allowed() {
    let test = ("Makefile", "test:\n\techo 2 > a\n");
    let replies = [
        editing("a", "1", "2"),
        running("rm a"),
        call("ls", json!({})),
        running("make test"),
        call("git_checkout", json!({"branch": "x"})),
        done(),
        editing("a", "1", "3"),
    ];
    let (mock, project) = Mock::agent(&[FILES[0], test], replies);
    project
        .piping(&["-y", "--no-verify", "--shell-mode", "allow"], "/plan\nhow?\n/plan\ngo")
        .ends(0, "")
        .prints("-1\n+3\n");
    assert!(mock.last_seen()[0].contains("Planning"));
}

#[test]
fn undo_and_redo_go_turn_by_turn_across_restarts_and_cover_commands() {
    let replies = [editing("a", "1", "2"), editing("b", "1", "2"), done(), running("rm a big; echo new > c")];
    let (_mock, project) = Mock::agent(FILES, replies);
    project.write("big", "x".repeat(2_000_000));
    project.piping(&["-y", "--shell-mode", "allow"], "first\nsecond").ends(0, "/undo cannot restore big");
    let state =
        || Vec::from_iter(project.files().into_values().map(|bytes| String::from_utf8(bytes).unwrap())).concat();
    for (command, expected) in [("/undo", "2\n2\n"), ("/undo", "1\n1\n"), ("/redo", "2\n2\n"), ("/redo", "2\nnew\n")] {
        project.converse(command).ends(0, "");
        assert_eq!(state(), expected, "{command}");
    }
    project.write("c", "mine");
    project.changes_nothing(&["-y", "-p", "/undo"], 3, "your later edits to c");
    project.changes_nothing(&["-p", "/redo"], 1, "nothing to redo");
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

#[test]
fn undo_asks_about_files_that_an_approved_command_did_not_name() {
    let files = [(".gitignore", "*.db\n"), ("local.db", "rows"), ("tidy.sh", "rm *.db")];
    let (_mock, project) = Mock::agent(&files, [running("sh tidy.sh")]);
    project.run(&["--shell-mode", "allow", "-p", "go"]).ends(0, "Changed local.db");
    project.changes_nothing(&["undo"], 3, "local.db changed while a command of the model's ran");
    project.run(&["-y", "undo"]).ends(0, "Undid");
    assert_eq!(project.read("local.db"), "rows");
}

#[test]
fn backups_are_written_only_if_asked_for() {
    let (_mock, project) = Mock::agent(FILES, [editing("a", "1", "2")]);
    project.settings("mode = 'agent'\nfiles = { backup = true, confirmation = 'never' }");
    assert_eq!(project.run(&["-p", "go"]).ends(0, "Changed a;").stdout, "Done.\n");
    assert_eq!(project.read("a.bak"), "1\n");
}

#[test]
fn a_key_file_that_the_model_reads_is_marked_as_one() {
    let (_mock, project) = Mock::agent(&[(".env", "A=1\n")], [call("read", json!({"path": ".env"}))]);
    project.run(&["-p", "go"]).ends(0, "");
    assert!(project.stored().contains(r#""key_files":["The result of `read .env`"]"#));
}
