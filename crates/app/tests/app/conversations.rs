//! Conversations on disk.

use kinglet_protocol::Answer;
use std::fs;

use crate::harness::*;

#[test]
fn history_has_what_each_conversation_changed() {
    let project = Project::agent(&[BUGGY], [editing("calc.py", "a - b", "a + b")]);
    project.launch().yes().prompt("mend add").ends(Done, "");
    project.converse("/history").prints("mend add").prints("calc.py");
    project.converse("/history 1").prints("-    return a - b\n+    return a + b\n");
}

#[test]
fn a_compacted_message_can_be_sent_again_but_a_forgotten_one_cannot() {
    let project = Project::counting(&[]);
    project.converse("apples\npears\n/compact\n/retry").ends(Done, "");
    let told = project.model.told();
    assert!(told.ends_with("\n\npears"), "{told}");
    project.converse("apples\n/compact\n/clear\n/retry").ends(NotAchieved, "no message to send again");
}

/// This is the stored format, version 1. It must open in every later release.
const SAMPLE: &str = r#"{"type":"start","version":1}
{"type":"role","text":"A pirate."}
{"type":"add","id":0,"kind":"prompt","text":"a"}
{"type":"add","id":1,"kind":"reply","text":"b","label":"one"}
{"type":"summarise","ids":[0,1],"summary":{"id":0,"kind":"summary","text":"s"}}
{"type":"add","id":2,"kind":"attachment","text":"f","label":".env","key_files":[".env"]}
{"type":"add","id":3,"kind":"format","text":"gone"}
{"type":"remove","ids":[3]}
{"type":"change","files":["a.py"],"diff":"-a\n+b\n"}
{"type":"savepoint","from":4}
{"type":"add","id":4,"kind":"reply","text":"c","signed":{"model":"g","parts":[]}}
"#;

#[test]
fn a_stored_conversation_opens_and_damage_costs_only_its_line() {
    let project = Project::counting(&[]);
    project.prompt("hi").ends(Done, "");
    let log = project.stored_files(".jsonl").remove(0);
    for (text, message, expected) in [
        (SAMPLE.to_owned(), "", "s\n\nf|c|q"),
        (format!("\u{FEFF}{}", SAMPLE.replace('\n', "\r\n\r\n")), "", "s\n\nf|c|q"),
        (format!("{SAMPLE}{{\"type\":\"add\",\"id\":5,\"ki"), "skipped 1 damaged line", "s\n\nf|c|q"),
        (SAMPLE.replace("attachment", "\0\u{1}"), "skipped 1 damaged line", "s|c|q"),
        (SAMPLE.replace("\"version\":1", "\"version\":2"), "from a later Kinglet", "q"),
    ] {
        fs::write(&log, &text).unwrap();
        project.launch().continuing().prompt("q").ends(Done, message);
        project.launch().continuing().prompt("/retry").ends(Done, "");
        assert_eq!(project.model.last_seen().join("|"), expected);
        assert!(fs::read_to_string(&log).unwrap().starts_with(&text));
    }
}

#[test]
fn a_conversation_that_cannot_be_saved_goes_on() {
    let project = Project::counting(&[("../data", "a file where the folder belongs")]);
    let outcome = project.converse("a\nb\n").ends(Done, "is not being saved").prints("Reply 2.");
    assert_eq!(outcome.stderr.matches("not being saved").count(), 1);
}

#[test]
fn a_resumed_conversation_is_shown_and_a_fork_leaves_it_alone() {
    let project = Project::counting(&[]);
    project.converse("/fork").ends(NotAchieved, "no saved conversation");
    project.converse("apples\n/fork\npears").ends(Done, "returns to the original");
    assert_eq!(project.model.last_seen(), ["apples", "Reply 1.", "pears"]);
    let outcome = project.converse("/resume 2\nplums").says("> apples\nReply 1.\n");
    assert!(!outcome.stderr.contains("pears"), "{}", outcome.stderr);
    assert_eq!(project.model.last_seen(), ["apples", "Reply 1.", "plums"]);
}

/// Makes a project in which three messages have changed `a - b` to `a + b`, `a * b` and `a / b`.
fn edited_three_times() -> Project {
    let edits = [("-", "+"), ("+", "*"), ("*", "/")].into_iter();
    let replies = edits
        .flat_map(|(old, new)| [editing("calc.py", &format!("a {old} b"), &format!("a {new} b")), saying("Done.")]);
    let project = Project::agent(&[BUGGY], replies);
    project.launch().yes().no_verify().converse("plus\ntimes\nover").ends(Done, "");
    project
}

#[test]
fn rewinding_takes_back_messages_and_files_and_can_be_undone() {
    let project = edited_three_times();
    project.launch().continuing().prompt("/rewind 2").ends(NeededApproval, "add --yes").changes_nothing();
    project.launch().continuing().prompt("/rewind 4").ends(BadUsage, "from 1, for your last message, to 3");
    project
        .launch()
        .continuing()
        .answering("which message", Answer::Picked(vec![1]))
        .answering("Put calc.py back like this? [y/N]", Answer::Yes)
        .converse("/rewind\nwhat now?")
        .ends(Done, "before \"times\". Put back calc.py");
    assert_eq!(project.read("calc.py"), MENDED);
    let seen = project.model.last_seen().concat();
    assert!(seen.contains("plus") && !seen.contains("times") && !seen.contains("a / b"), "{seen}");
    project.launch().undo().ends(Done, "Undid `/rewind`");
    assert!(project.read("calc.py").contains("a / b"));
}

#[test]
fn rewinding_does_not_lose_the_users_own_edits() {
    let project = edited_three_times();
    project.write("calc.py", "mine\n");
    project.launch().yes().continuing().prompt("/rewind 3").ends(NeededApproval, "your later edits").changes_nothing();
    project.launch().continuing().prompt("/rewind 9").ends(BadUsage, "to 3");
}
