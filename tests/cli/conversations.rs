//! Conversations on disk, across processes and between two that run at once.

use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;

use crate::mock::*;
use crate::support::*;

fn only_log(project: &Project) -> PathBuf {
    files_in(&project.outside.path().join("data"))
        .into_keys()
        .find(|file| file.extension().is_some_and(|extension| extension == "jsonl"))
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
    assert_eq!(mock.last_seen(), ["a", "Yes.", "b"]);
    assert_eq!(std::fs::read(log).unwrap(), before);
}
