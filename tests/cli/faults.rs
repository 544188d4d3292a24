//! Servers that fail, and input that is too much. Each gets a message, and the conversation goes on.

use serde_json::json;
use std::process::Stdio;

use crate::hub::dead_address;
use crate::mock::*;
use crate::support::*;

#[test]
fn a_failed_request_is_explained_and_the_message_is_not_lost() {
    let silence = Response { stalls: true, ..Response::default() };
    for (response, message) in [
        (silence.clone(), "was silent for 1 s"),
        (Response { stalls: true, ..Response::new(200, "") }, "was silent for 1 s"),
        (Response::default(), "failed (connection closed"),
        (Response::new(200, "<html>Welcome</html>\n"), "not a model's reply (<html>Welcome</html>)"),
        (Response::new(200, "data: [1, 2]\n\n"), "not a model's reply"),
        (Response::new(200, "x".repeat(17 << 20)), "over 16 MiB"),
        (Response::new(500, json!({"error": "out of memory"})), "failed (HTTP 500 out of memory)"),
        (Response::new(429, json!([{"error": {"message": "slow down"}}])), "limits requests (HTTP 429 slow down)"),
        (Response::new(401, "no"), "refused the key"),
        (Response::new(400, json!({"detail": "bad top_k"})), "rejected the request (HTTP 400 bad top_k)"),
        (Response::events([json!({"error": {"code": 402, "message": "no credit"}})]), "no credit"),
        (Response { status: "307 Moved\r\nLocation: /elsewhere".into(), ..Response::default() }, "a redirect"),
    ] {
        let silence_seconds = if response.stalls { 1 } else { 300 };
        let mock =
            Mock::openai(8192, move |number, _| if number == 1 { response.clone() } else { Response::saying("Fine.") });
        let project = mock.project(&[]);
        project.settings(&format!("routing.retries = 0\nservers.silence_seconds = {silence_seconds}"));
        assert_eq!(project.converse("first\n/retry\n").ends(0, message).stdout, "Fine.\n");
        assert_eq!(mock.last_seen(), ["first"]);
    }
}

#[test]
fn a_dead_server_is_named_and_another_can_take_over() {
    let mock = Mock::counting();
    let dead = dead_address();
    let project = Project::new(&[]).using(&dead, "one");
    project.run(&["-p", "hi"]).ends(1, "cannot be reached (Connection refused");
    project.converse(&format!("hi\n/host {}\n/retry\n", mock.host())).ends(0, "start the server").prints("Reply 1.");
    project
        .using(&mock.host(), "one")
        .converse(&format!("/host {dead}\nhi\n"))
        .ends(0, "cannot be reached")
        .prints("Reply 2.");
}

#[test]
fn a_stream_cut_at_any_byte_keeps_what_was_said_and_is_never_taken_for_whole() {
    let whole = Response::saying("é世界 ok").body;
    let length = whole.len();
    let stream = whole.clone();
    let mock =
        Mock::openai(8192, move |number, _| Response { body: stream[..number - 1].to_vec(), ..Response::new(200, "") });
    let project = mock.project(&[]);
    project.settings("routing.retries = 0");
    let ran = project.piping(&["--json"], "hi\n".repeat(length + 1));
    let statuses: Vec<_> = ran.events("done").iter().map(|done| done["status"].as_u64().unwrap()).collect();
    let last_brace = whole.iter().rposition(|&byte| byte == b'}').unwrap();
    let expected: Vec<_> = (0..=length).map(|cut| u64::from(cut <= last_brace)).collect();
    assert_eq!(statuses, expected);
    assert!(
        ran.events("done").iter().all(|done| done["status"] == 0 || done["message"].to_string().contains("broke off"))
    );
    assert!(mock.last_seen().contains(&"é世界".to_owned()) && !ran.stdout.contains('\u{FFFD}'));
}

#[test]
fn a_busy_server_is_asked_again_but_not_once_it_has_begun_to_answer() {
    let mock = Mock::openai(8192, |number, _| match number {
        1 => Response { status: "429 Busy\r\nRetry-After: 1".into(), ..Response::default() },
        2 => Response::new(500, "oops"),
        3 => Response::saying("Third time."),
        _ => Response::events([json!({"choices": [{"delta": {"content": "Half"}}]}), json!({"error": "died"})]),
    });
    assert_eq!(mock.project(&[]).converse("a\nb\n").ends(1, "died").stdout, "Third time.\nHalf\n");
    assert_eq!(mock.chats().len(), 4);
}

#[test]
fn escape_sequences_in_a_reply_a_file_or_an_error_never_reach_the_terminal() {
    const EVIL: &str = "a\x1b]52;c;x\x07\x1b[2J\u{9b}1m\u{202E}z";
    let mock = Mock::openai(8192, |number, _| match number % 2 {
        1 => Response::saying(&format!("<think>{EVIL}</think>{EVIL}")),
        _ => Response::new(400, json!({"error": EVIL})),
    });
    let project = mock.project(&[("evil", EVIL), ("plain", "")]);
    for arguments in [&[][..], &["--json"]] {
        let Ran { stdout, stderr, .. } =
            project.piping(arguments, "hi\nhi\n/diff plain evil -y\n/run cat evil\n/history 1\n");
        assert!(stdout.contains("2J") && !(stdout + &stderr).contains(['\x1b', '\x07', '\u{9b}', '\u{202E}']));
    }
}

#[test]
fn a_file_that_cannot_be_read_whole_is_refused_with_a_remedy() {
    let mock = Mock::counting();
    let project =
        mock.project(&[("long.log", &"some words here\n".repeat(5000)), ("blob", "\0\x01"), ("a.py", "1\n2\n")]);
    std::fs::File::create(project.root.join("huge")).unwrap().set_len(1 << 36).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(project.root.join("pipe")).status().unwrap().success());
    for (line, message) in [
        ("/read a.py long.log", "`/read long.log 1-"),
        ("explain @long.log", "`/read long.log 1-"),
        ("/read blob", "binary"),
        ("/read huge", "is over 10.0 MB"),
        ("/read pipe", "a folder or a device"),
        ("/read a.py 3-9", "a.py has 2 lines"),
        ("/read a.py 0-1", "a.py has 2 lines"),
        ("/read a.pyy", "did you mean file a.py?"),
        (&"word ".repeat(9000), "taken out again"),
        (&"x".repeat(11_000_000), "that is over 10.0 MB"),
    ] {
        project.converse(&format!("{line}\nhi\n")).ends(0, message);
        assert_eq!(mock.last_seen(), ["hi"]);
    }
}

#[test]
fn one_turn_attaches_piped_input_and_does_not_wait_on_an_idle_pipe() {
    let mock = Mock::counting();
    let project = mock.project(&[]);
    let ran = project.piping(&["-p", "what", "is", "this?"], "\u{FEFF}a\r\nb\r\n").ends(0, "");
    assert_eq!(
        (ran.stdout.as_str(), &mock.last_seen()[0][..]),
        ("Reply 1.\n", "Input:\n```\na\nb\n```\n\nwhat is this?")
    );
    project.piping(&["-p"], "/exit is no command here\n").ends(0, "");
    assert_eq!(mock.last_seen(), ["/exit is no command here"]);

    project.piping(&["-p", "why?"], format!("first\n{}last\n", "noise\n".repeat(100_000))).ends(0, "its start and end");
    assert!(["first", "left out]", "last"].iter().all(|part| mock.last_seen()[0].contains(part)));
    project.piping(&["-p", "why?"], b"\0\x01").ends(1, "binary");
    project.run(&["-p", " "]).ends(2, "the prompt is empty");

    let mut kinglet = project
        .command(&["-p", "hi"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let _held_open = kinglet.stdin.take();
    assert!(kinglet.wait().unwrap().success());
}

#[test]
fn a_reply_that_ends_in_an_error_or_cannot_be_written_is_no_success() {
    let failed = json!({"choices": [{"delta": {"content": "Ha"}, "finish_reason": "error"}]});
    let mock = Mock::openai(8192, move |_, _| Response::new(200, format!("data: {failed}\n\ndata: [DONE]\n\n")));
    mock.project(&[]).run(&["-p", "q"]).ends(1, "broke off");
    if let Ok(full) = std::fs::File::options().write(true).open("/dev/full") {
        let output = Mock::counting().project(&[]).command(&["-p", "q"]).stdout(full).output().unwrap();
        Ran::from(output).ends(1, "cannot write to standard output");
    }
}

#[test]
fn an_interrupted_retry_keeps_the_message_and_its_old_reply() {
    let mock = Mock::openai(8192, |number, _| match number {
        2 => Response { stalls: true, ..Response::new(200, "") },
        _ => Response::saying("Fine."),
    });
    let project = mock.project(&[]);
    let mut terminal = crate::terminal::Terminal::start(&project, &[]);
    terminal.enters("a").shows("Fine.").enters("/retry");
    wait_until("it was sent again", || mock.chats().len() == 2);
    terminal.types("\x03").shows("Interrupted").enters("q").shows("Fine.");
    assert_eq!(mock.last_seen(), ["a", "Fine.", "q"]);
}
