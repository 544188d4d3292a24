//! `/config`, damaged settings, and trust in a project's own.

use kinglet_protocol::Answer;

use crate::harness::*;

/// Finds the value of `key` in the table that `/config` shows.
fn value_in<'t>(table: &'t str, key: &str) -> &'t str {
    let row = table.lines().rfind(|line| line.starts_with(&format!("{key} "))).unwrap();
    row.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).nth(1).unwrap()
}

#[test]
fn the_other_tools_names_are_accepted_and_saved_under_kinglets() {
    let project = Project::counting(&[]);
    project.settings("# mine\n");
    let lines = "/config set temp 0.5\n/config set safety off\n/config set model.context_length 2048\n\
        /config set shell.confirmation always\n/config set devmode.reflect on";
    project.converse(lines).ends(Done, "devmode.reflect = ");
    let shown = project.converse("/config").stdout;
    let keys = ["sampling.temperature", "sandbox.enabled", "context.window", "shell.confirmation"];
    assert_eq!(keys.map(|key| value_in(&shown, key)), ["0.5", "false", "2048", "\"ask\""]);
    assert!(project.read(SETTINGS).contains("# mine"));
    project.converse("/config set fix.secnds 5").ends(BadUsage, "did you mean fix.seconds?");
    project.converse("/config set max_tokens lots").ends(BadUsage, "a whole number");
}

#[test]
fn damaged_settings_stop_a_script_but_not_a_conversation_and_are_never_overwritten() {
    let project = Project::counting(&[]);
    let cases: [(&[u8], &str); 3] =
        [(b"\nmodel = ", "line 2"), (b"\xFF\xFEm\0o\0", "save it as UTF-8"), (b"version = 2", "a later Kinglet")];
    for (bytes, message) in cases {
        project.write(SETTINGS, bytes);
        project.prompt("hi").ends(BadUsage, message);
        project.converse("/config set temp 1\nhi").ends(Done, message).says("but not saved").prints("Reply");
        assert_eq!(std::fs::read(project.root.join(SETTINGS)).unwrap(), bytes);
    }
}

#[test]
fn a_projects_settings_count_only_while_they_are_as_the_user_trusted_them() {
    let file = ".kinglet/config.toml";
    let text = "[folders.'.']\ntest = 'true'\n";
    let project = Project::counting(&[(file, text)]);
    project.launch().yes().fix().ends(NotAchieved, "is not trusted").changes_nothing();
    project.launch().answering("Trust them? [y/N]", Answer::Yes).fix().ends(Done, "test = 'true'\nTrust them?");
    project.launch().fix().ends(Done, "already pass (`true`)").changes_nothing();

    project.write(file, text.replace("true", "exit 0"));
    project.launch().fix().ends(NotAchieved, "is not trusted").changes_nothing();
    project.launch().trust().fix().ends(Done, "already pass (`exit 0`)").changes_nothing();
}

#[test]
fn trust_is_withdrawn_from_a_file_that_is_away() {
    let file = ".kinglet/config.toml";
    let text = "[folders.'.']\ntest = 'true'\n";
    let project = Project::counting(&[(file, text)]);
    project.converse("/trust").ends(Done, "is trusted");
    let outcome = project.converse(&format!("!rm {file}\n/trust off\n/config")).says("Nothing in this project");
    assert!(!outcome.stdout.contains("folders"), "{}", outcome.stdout);
    project.write(file, text);
    project.launch().fix().ends(NotAchieved, "is not trusted");
}

#[test]
fn all_settings_are_listed_with_or_without_global() {
    let project = Project::counting(&[]);
    for line in ["/config all", "/config all global"] {
        project.converse(line).prints("mcp.seconds");
    }
}
