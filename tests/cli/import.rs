//! `kinglet import`, on files that the three tools wrote.

use crate::mock::*;
use crate::support::*;

/// Creates a project, and a home, from the files in `tests/imported`. Each text goes through `save` first.
fn moved_in(mock: &Mock, save: fn(String) -> String) -> Project {
    let mut project = mock.project(&[]);
    project.environment.insert("HOME", project.root.with_file_name("home"));
    for (folder, place) in [("home", "../home"), ("config", "../config"), ("project", ".")] {
        let adapt =
            |bytes| save(String::from_utf8(bytes).unwrap().replace("/srv/shop", project.root.to_str().unwrap())).into();
        project.unpack(&format!("imported/{folder}"), place, adapt);
    }
    project
}

#[test]
fn everything_comes_over_once_however_it_was_saved_and_the_originals_stay() {
    let as_on_windows = |text: String| format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    for save in [|text| text, as_on_windows] as [fn(String) -> String; 2] {
        let mock = Mock::counting();
        let project = moved_in(&mock, save);
        project.write("../home/.aicoder/AICODER.md", save("Use tabs.\n".to_owned()));
        project.write(
            "../config/verysmolcode/telegram.json",
            r#"{"bot_token": "1:a-long-token", "chat_id": 42, "enabled": true}"#,
        );
        let originals = || ["../home", "../config/verysmolcode"].map(|folder| files_in(&project.root.join(folder)));
        let before = originals();
        let ran = project.run(&["import"]).ends(0, "originals are unchanged").prints("1 new").prints("/resume goes on");
        assert!(!ran.stdout.contains("a-long-token") && !ran.stdout.contains("files.backup"));
        let kept = (project.stored(), files_in(&project.root.join("../config")), project.files());
        assert!(!project.run(&["import"]).ends(0, "").prints("set already").stdout.contains("1 new"));
        assert!(
            kept == (project.stored(), files_in(&project.root.join("../config")), project.files())
                && before == originals()
        );

        let ran = project.converse("/config\n/mcp\n/memory\n/telegram\n/history").ends(0, "is off, for user 42");
        for expected in [
            "params.top_p",
            "search.max_results",
            "hooks.PostToolUse",
            "docs-mcp",
            "files-mcp",
            "Prices are in cents",
            "add() do?",
        ] {
            assert!(ran.stdout.contains(expected), "{expected} in {}", ran.stdout);
        }
        assert!(project.read("plan.txt").ends_with("1. Schema: Add a tags column\n2. Routes: List by tag\n"));
        let mut resumed = String::new();
        for _ in 0..3 {
            project.converse("/resume 3\nand?").ends(0, "");
            resumed += &contents(mock.chats().last().unwrap()).concat();
        }
        assert!(
            ["Use tabs.", "return a + b", "remember the cents", "add() do?"].iter().all(|text| resumed.contains(text)),
            "{resumed}"
        );
        assert!(!resumed.contains("/config set"));
    }
}

#[test]
fn what_is_damaged_set_already_or_a_permission_is_left_and_named() {
    let mock = Mock::counting();
    let project = moved_in(&mock, |text| {
        text.replace("confirmation: always", "confirmation: never").replace("api_key: ''", "api_key: sk-0123456789")
    });
    project.settings("model = 'mine'\nsearch.max_results = 2");
    project.write("../config/verysmolcode/config.json", "{\"temperature\": ");
    project.write("plan.txt", "my own");
    let ran = project
        .run(&["import"])
        .ends(1, "config.json cannot be read")
        .prints("Kinglet has another value")
        .prints("grants it");
    let settings = project.read(SETTINGS);
    assert!(
        settings.contains("'mine'") && settings.contains("sk-0123456789") && settings.contains("files-mcp"),
        "{settings}"
    );
    assert!(
        !settings.contains("confirmation") && !settings.contains("host") && !ran.stdout.contains("sk-01"),
        "{settings}"
    );
    assert_eq!(project.read("plan.txt"), "my own");
}

#[test]
fn the_stock_files_of_1bcoder_hide_nothing_that_they_cannot_replace() {
    let mock = Mock::counting();
    let project = moved_in(&mock, |text| text);
    project.write("../home/.1bcoder/aliases.txt", "/compact    = /agent compact {{args}}\n/mine = /version\n");
    project.write("../home/.1bcoder/agents/ask.txt", "novelty = 1\n");
    project.converse("/compact\n/mine").ends(0, "nothing to compact").prints("kinglet 0.");
    project.converse("/agent ask -y what is here").ends(0, "Using the built-in agent").prints("Reply");
}
