//! Conversations on disk.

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
