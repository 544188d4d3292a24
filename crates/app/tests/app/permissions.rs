//! What the model may do, and taking it back.

use serde_json::json;

use crate::harness::*;

const FILES: &[(&str, &str)] = &[("a", "1\n"), ("b", "1\n")];

#[test]
fn with_nobody_to_ask_an_edit_is_only_printed_and_only_listed_commands_run() {
    let project = Project::agent(FILES, [editing("a", "1", "2")]);
    project.prompt("go").ends(NeededApproval, "add --yes").changes_nothing().prints("-1\n+2\n");

    let project = Project::agent(FILES, [running("rm a")]);
    project.launch().yes().prompt("go").ends(NeededApproval, "`rm a` needed your approval").changes_nothing();

    let project = Project::agent(FILES, [running("ls")]);
    project.launch().shell_mode("always").prompt("go").ends(NeededApproval, "`ls` needed").changes_nothing();

    let project = Project::agent(FILES, [call("write", json!({"path": ".kinglet/config.toml", "content": "x"}))]);
    project.launch().yes().prompt("go").ends(NeededApproval, "only if you agree").changes_nothing();

    let project = Project::agent(FILES, [running("cat a | wc -l")]);
    project.prompt("go").ends(Done, "").changes_nothing();
    assert_eq!(project.model.told().trim(), "1");
}

#[test]
fn planning_changes_nothing_whatever_else_is_allowed() {
    let makefile = ("Makefile", "test:\n\techo 2 > a\n");
    let replies = [
        editing("a", "1", "2"),
        running("rm a"),
        call("ls", json!({})),
        running("make test"),
        call("git_checkout", json!({"branch": "x"})),
        saying("Done."),
        editing("a", "1", "3"),
    ];
    let project = Project::agent(&[FILES[0], makefile], replies);
    let launch = project.launch().yes().no_verify().shell_mode("allow");
    launch.converse("/plan\nhow?\n/plan\ngo").ends(Done, "").prints("-1\n+3\n");
    assert!(project.model.last_seen()[0].contains("Planning"));
}

#[test]
fn undo_and_redo_go_turn_by_turn_across_restarts_and_cover_commands() {
    let replies = [editing("a", "1", "2"), editing("b", "1", "2"), saying("Done."), running("rm a big; echo new > c")];
    let project = Project::agent(FILES, replies);
    project.write("big", "x".repeat(2_000_000));
    project.launch().yes().shell_mode("allow").converse("first\nsecond").ends(Done, "/undo cannot restore big");
    for (command, expected) in [("/undo", "2\n2\n"), ("/undo", "1\n1\n"), ("/redo", "2\n2\n"), ("/redo", "2\nnew\n")] {
        project.converse(command).ends(Done, "");
        let contents: String = project.files().into_values().map(|bytes| String::from_utf8(bytes).unwrap()).collect();
        assert_eq!(contents, expected, "{command}");
    }
    project.write("c", "mine");
    project.launch().yes().prompt("/undo").ends(NeededApproval, "your later edits to c").changes_nothing();
    project.prompt("/redo").ends(NotAchieved, "nothing to redo").changes_nothing();
}

#[test]
fn undo_asks_about_files_that_an_approved_command_did_not_name() {
    let files = [(".gitignore", "*.db\n"), ("local.db", "rows"), ("tidy.sh", "rm *.db")];
    let project = Project::agent(&files, [running("sh tidy.sh")]);
    project.launch().shell_mode("allow").prompt("go").ends(Done, "Changed local.db");
    let reason = "local.db changed while a command of the model's ran";
    project.launch().undo().ends(NeededApproval, reason).changes_nothing();
    project.launch().yes().undo().ends(Done, "Undid");
    assert_eq!(project.read("local.db"), "rows");
}

#[test]
fn backups_are_written_only_if_asked_for() {
    let project = Project::agent(FILES, [editing("a", "1", "2")]);
    project.settings("mode = 'agent'\nfiles = { backup = true, confirmation = 'never' }");
    assert_eq!(project.prompt("go").ends(Done, "Changed a;").stdout, "Done.\n");
    assert_eq!(project.read("a.bak"), "1\n");
}

#[test]
fn a_key_file_that_the_model_reads_is_marked_as_one() {
    let project = Project::agent(&[(".env", "A=1\n")], [call("read", json!({"path": ".env"}))]);
    project.prompt("go").ends(Done, "");
    assert!(project.stored().contains(r#""key_files":["The result of `read .env`"]"#));
}

#[test]
fn the_knowledge_base_is_not_emptied_unasked() {
    let base = "../data/kinglet/knowledge.sqlite";
    let project = Project::counting(&[(base, "")]);
    project.prompt("/knowledge clear all").ends(NeededApproval, "add --yes");
    assert!(project.has(base));
    project.launch().yes().prompt("/knowledge clear all").ends(Done, "is empty");
    assert!(!project.has(base));
}

#[test]
fn a_private_link_hides_what_it_leads_to() {
    let replies = [call("read", serde_json::json!({"path": "diary"})), running("cat diary")];
    let project = Project::agent(&[(".kingletignore", "diary\n"), ("notes/2026", "my own words")], replies);
    std::os::unix::fs::symlink("notes/2026", project.root.join("diary")).unwrap();
    project.prompt("go").says("the user keeps diary from you");
    let seen = project.model.last_seen().concat();
    assert!(!seen.contains("my own words"), "{seen}");
}
