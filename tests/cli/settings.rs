//! `/config`, and choices that outlast a run.

use std::os::unix::fs::PermissionsExt;

use crate::mock::*;
use crate::support::*;

fn row<'t>(table: &'t str, key: &str) -> Vec<&'t str> {
    let line = table.lines().rfind(|line| line.starts_with(&format!("{key} "))).unwrap_or_default();
    line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).skip(1).collect()
}

#[test]
fn each_value_says_where_it_came_from() {
    let project = Project::new(&[(".kinglet/config.toml", "\u{FEFF}[fix]\r\n\r\nseconds = 9\r\n")]);
    project.settings("fix.seconds = 5\nshell.seconds = 6");
    let shown = project.piping(&["--trust", "-m", "flagged"], "/param timeout 7\n/config all").stdout;
    let rows = ["fix.seconds", "shell.seconds", "host", "model", "servers.silence_seconds", "think.show"]
        .map(|key| row(&shown, key).join(" "));
    assert_eq!(
        rows,
        ["9 project's file", "6 your file", "\"local\" environment", "\"flagged\" flag", "7 typed", "true default"]
    );
    assert_eq!(row(&project.run(&["--config"]).stdout, "fix.seconds"), ["9", "project's file"]);
    assert_eq!(row(&project.converse("/trust off\n/config").stdout, "fix.seconds"), ["5", "your file"]);
}

#[test]
fn state_is_saved_held_back_loaded_and_deleted() {
    let mock = Mock::counting();
    let project = Project::new(&[]).using("", "");
    project
        .converse(&format!("/host {} two\n/param top_k 3\n/ctx 2000\n/config save", mock.host()))
        .ends(0, "Saved 4 settings");
    project.run(&["-p", "hi"]).ends(0, "");
    assert_eq!(mock.chats()[0]["model"], "two");
    assert_eq!(mock.chats()[0]["top_k"], 3);

    project.converse("/config del param top_k\n/config auto off\n/config show").prints("auto = false");
    project.run(&["-p", "hi"]).ends(3, "a download needs your approval");
    project.converse("/config load\nhi").ends(0, "Applied");
    assert!(mock.chats()[1]["top_k"].is_null());

    project.write(".kinglet/config.toml", "model = 'planted'");
    for line in ["/config load", "/config save", "/config auto on"] {
        project.converse(line).ends(3, "is not trusted; read it");
    }
}

#[test]
fn a_model_chosen_by_hand_becomes_the_default_and_keeps_the_conversation() {
    let mock = Mock::counting();
    let project = Project::new(&[]).using("", "");
    project.settings(&format!("servers.llama = '{}'", mock.host()));
    project.converse("a\n/model\n/model tow\n/model two -sc\nb").ends(0, "did you mean model two?").prints("in use");
    assert_eq!(mock.last_seen(), ["a", "Reply 1.", "b"]);
    project.run(&["-p", "c"]).ends(0, "");
    let models: Vec<_> = mock.chats().iter().map(|chat| chat["model"].clone()).collect();
    assert_eq!(models, ["one", "two", "two"]);
    assert_eq!(project.root.join(SETTINGS).metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
