//! The agent's loop: its critic, its limits, compaction and helpers.

use kinglet_model::Reply;
use serde_json::json;

use crate::harness::*;

#[test]
fn the_critic_earns_one_fix() {
    let finding = || saying(r#"{"findings": [{"file": "a.txt", "line": "2", "problem": "It should be 3."}]}"#);
    let replies = [
        editing("a.txt", "1", "2"),
        saying("Ready."),
        finding(),
        editing("a.txt", "2", "3"),
        saying("Now."),
        finding(),
    ];
    let project = Project::agent(&[("a.txt", "1\n")], replies);
    project.settings("mode = 'agent'");
    let outcome = project.launch().yes().prompt("go").ends(Done, "no tests were found");
    assert!(!outcome.stderr.contains("should be"));
    assert_eq!(project.read("a.txt"), "3\n");
    assert_eq!(project.model.requests().len(), 5);
}

#[test]
fn a_repeated_edit_is_made_again_only_if_a_command_took_it_back() {
    for command in ["cat a.txt", "echo 1 > a.txt"] {
        let edit = || editing("a.txt", "1", "1\n2");
        let project = Project::agent(&[("a.txt", "1\n")], [edit(), running(command), edit()]);
        project.launch().yes().prompt("go").ends(Done, "no tests were found");
        assert_eq!(project.read("a.txt"), "1\n2\n", "{command}");
    }
}

/// Makes more replies than a turn may take, each from its number.
fn many(reply: impl Fn(usize) -> Reply) -> Vec<Reply> {
    (0..30).map(reply).collect()
}

#[test]
fn loops_and_empty_claims_end_the_turn_with_the_reason() {
    for (replies, reason, requests) in [
        (many(|_| call("ls", json!({}))), "keeps making the same call", 3),
        (many(|step| call("grep", json!({"pattern": step}))), "limit of 25 steps", 25),
        (many(|step| call("fly", json!({"to": step}))), "steps all failed", 5),
        (many(|_| saying("I have updated a.txt.")), "no file was changed", 2),
        (many(|_| saying(&"Let me look at that. ".repeat(500))), "repeat itself", 1),
    ] {
        let project = Project::agent(&[("a.txt", "1\n")], replies);
        project.launch().yes().prompt("go").ends(NotAchieved, reason).changes_nothing();
        assert_eq!(project.model.requests().len(), requests, "{reason}");
    }
}

#[test]
fn a_file_that_changed_since_it_was_read_is_not_overwritten() {
    let replies = [
        call("read", json!({"path": "a"})),
        running("echo mine >> a"),
        call("write", json!({"path": "a", "content": "2\n"})),
    ];
    let project = Project::agent(&[("a", "1\n")], replies);
    project.launch().yes().shell_mode("allow").prompt("go");
    assert!(project.model.told().contains("read it again"));
    assert_eq!(project.read("a"), "1\nmine\n");
}

#[test]
fn a_long_turn_is_compacted_and_keeps_its_request() {
    let mut step = 0;
    let model = ScriptedModel::new(2048, move |request| {
        let has_tools = !request.chat.tools.is_empty();
        step += usize::from(has_tools);
        if has_tools && step < 8 { call("read", json!({"path": "long", "offset": step})) } else { saying("Fine.") }
    });
    let project = Project::new(&[("long", &"a line\n".repeat(900))], model);
    project.launch().mode("agent").prompt("the whole request").ends(Done, "Compacted");
    let seen = project.model.last_seen();
    assert!(seen[0].starts_with("the whole request"), "{seen:?}");
}

#[test]
fn rewinding_a_compacted_turn_forgets_the_summary_of_its_steps() {
    let mut step = 0;
    let model = ScriptedModel::new(2048, move |request| {
        let has_tools = !request.chat.tools.is_empty();
        step += usize::from(has_tools);
        let is_reading = has_tools && (2..9).contains(&step);
        if is_reading { call("read", json!({"path": "ledger", "offset": step})) } else { saying("Fine.") }
    });
    let project = Project::new(&[("ledger", &"a line\n".repeat(900))], model);
    project.launch().mode("agent").converse("hello\nread it all").ends(Done, "Compacted");
    project.launch().mode("agent").continuing().converse("/rewind 1\nwhat now?").ends(Done, "lost its summary");
    let seen = project.model.last_seen().concat();
    assert!(seen.contains("what now?") && !seen.contains("Summary of"), "{seen}");
}

#[test]
fn a_helper_has_its_own_context_cannot_write_and_has_no_helpers() {
    let task = || call("task", json!({"prompt": "count the files"}));
    let project = Project::agent(&[("a", "1\n")], [task(), editing("a", "1", "2"), task(), saying("One file.")]);
    let outcome = project.launch().yes().prompt("delegate this").ends(Done, "").changes_nothing();
    assert_eq!(outcome.stdout, "Done.\n");

    let inner = project.model.requests()[3].contents();
    assert_eq!(inner[1], "count the files");
    assert!(inner[3].contains("only read") && inner[5].contains("no helpers"), "{inner:?}");
    let outer = project.model.last_seen();
    assert!(outer[0].contains("task(prompt"));
    assert_eq!(outer[1..], ["", "One file."]);
}
