//! Conversations on disk.

use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;

use crate::mock::*;
use crate::support::*;

fn only_log(project: &Project) -> PathBuf {
    files_in(&project.outside.path().join("data"))
        .into_keys()
        .find(|file| file.extension().is_some_and(|it| it == "jsonl"))
        .unwrap()
}

#[test]
fn earlier_conversations_are_listed_shown_resumed_and_exported() {
    let mock = Mock::counting();
    let project = mock.project(&[]);
    project.converse("/help\n/history").ends(1, "no saved conversations");
    project.converse("/role A pirate.\napples\n/new\n/role clear\npears\n").ends(0, "returns to the last");
    project.converse("/resume").prints("apples").prints("pears");
    project.converse("/history 2").prints("## You\n\napples\n\n## one\n\nReply 1.\n");
    project.converse("/resume 2\nmore\n/export out.md\n/export out.md").ends(3, "out.md exists and was left alone");
    assert_eq!(contents(&mock.chats()[2]), ["A pirate.", "apples", "Reply 1.", "more"]);
    assert!(project.read("out.md").ends_with("## You\n\nmore\n\n## one\n\nReply 3.\n"));
    project.converse("/resume ../../x").ends(2, "no conversation");
}

#[test]
fn history_has_what_each_conversation_changed() {
    let (_mock, project) = Mock::agent(&[BUGGY], [editing("calc.py", "a - b", "a + b")]);
    project.run(&["-y", "-p", "mend add"]).ends(0, "");
    project.converse("/history").prints("mend add").prints("calc.py");
    project.converse("/history 1").prints("-    return a - b\n+    return a + b\n");
}

#[test]
fn a_compacted_message_can_be_sent_again_but_a_forgotten_one_cannot() {
    let mock = Mock::counting();
    let project = mock.project(&[]);
    project.converse("apples\npears\n/compact\n/retry").ends(0, "");
    assert!(mock.told().ends_with("\n\npears"), "{}", mock.told());
    project.converse("apples\n/compact\n/clear\n/retry").ends(1, "no message to send again");
}

#[test]
fn a_conversation_is_saved_as_it_happens_and_two_kinglets_do_not_share_a_file() {
    let mock = Mock::openai(8192, |number, _| {
        if number == 2 { Response { stalls: true, ..Response::default() } } else { Response::saying("Yes.") }
    });
    let project = mock.project(&[]);
    let mut first =
        project.command(&[]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    first.stdin.as_mut().unwrap().write_all(b"a\nb\n").unwrap();
    wait_until("the second message was sent", || mock.chats().len() == 2);
    let log = only_log(&project);
    let before = std::fs::read(&log).unwrap();
    project.run(&["-c", "-p", "/retry"]).ends(0, "Another Kinglet has that conversation open");
    first.kill().unwrap();
    first.wait().unwrap();
    assert_eq!((mock.last_seen().join("|"), std::fs::read(log).unwrap()), ("a|Yes.|b".to_owned(), before));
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
    let mock = Mock::counting();
    let project = mock.project(&[]);
    project.run(&["-p", "hi"]).ends(0, "");
    for (text, message, expected) in [
        (SAMPLE.to_owned(), "", "s\n\nf|c|q"),
        (format!("\u{FEFF}{}", SAMPLE.replace('\n', "\r\n\r\n")), "", "s\n\nf|c|q"),
        (format!("{SAMPLE}{{\"type\":\"add\",\"id\":5,\"ki"), "skipped 1 damaged line", "s\n\nf|c|q"),
        (SAMPLE.replace("attachment", "\0\u{1}"), "skipped 1 damaged line", "s|c|q"),
        (SAMPLE.replace("\"version\":1", "\"version\":2"), "from a later Kinglet", "q"),
    ] {
        let log = only_log(&project);
        std::fs::write(&log, &text).unwrap();
        project.run(&["-c", "-p", "q"]).ends(0, message);
        project.run(&["-c", "-p", "/retry"]).ends(0, "");
        assert_eq!(mock.last_seen().join("|"), expected);
        assert!(std::fs::read_to_string(log).unwrap().starts_with(&text));
    }
}

#[test]
fn a_conversation_that_cannot_be_saved_goes_on() {
    let mock = Mock::counting();
    let project = mock.project(&[("../data", "a file where the folder belongs")]);
    let ran = project.converse("a\nb\n").ends(0, "is not being saved").prints("Reply 2.");
    assert_eq!(ran.stderr.matches("not being saved").count(), 1);
}
