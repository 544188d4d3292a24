//! The agent's loop, tools and verification.

use serde_json::json;

use crate::mock::*;
use crate::support::*;
use crate::terminal::Terminal;

const GOOD: (&str, &str) = (BUGGY.0, MENDED);

#[test]
fn a_turn_reads_edits_and_verifies_with_a_prompt_that_starts_small_and_only_grows() {
    let replies = [
        call("grep", json!({"pattern": "add("})),
        call("read_file", json!({"file_path": "calc.py"})),
        editing("calc.py", "a - b", "a + b"),
    ];
    let (mock, project) = Mock::agent(&[BUGGY, TEST], replies);
    project
        .run(&["-y", "-p", "adding is wrong"])
        .ends(0, "Checked: syntax; `python -m pytest -q` (1 passed)")
        .prints("+    return a + b");
    assert_eq!(project.read("calc.py"), MENDED);
    let chats = mock.chats();
    assert!(mock.last_seen()[2].starts_with("calc.py:1: def add(a, b):\ntest_calc.py:"), "{:?}", mock.last_seen());
    for (earlier, later) in chats.iter().zip(&chats[1..]) {
        assert!(
            later["messages"].as_array().unwrap().starts_with(earlier["messages"].as_array().unwrap())
                && later["tools"] == earlier["tools"]
        );
    }
    let tokenizer = crate::engine::reference_tokenizer();
    let tokens = tokenizer.encode(format!("{}{}", chats[0]["messages"], chats[0]["tools"]), false).unwrap().len();
    assert!(tokens < 700, "{tokens}");
}

#[test]
fn only_new_failures_go_back_to_the_model() {
    let old = ("test_old.py", "import calc\n\ndef test_old():\n    assert False\n");
    let (mock, project) = Mock::agent(
        &[GOOD, TEST, old],
        [editing("calc.py", "a + b", "a * b"), Response::saying("Ready."), editing("calc.py", "a * b", "b + a")],
    );
    project.run(&["-y", "-p", "go"]).ends(0, "1 failing as before");
    let feedback = contents(&mock.chats()[2]).pop().unwrap();
    assert!(
        feedback.contains("test_add") && feedback.contains("assert 6 == 5") && !feedback.contains("test_old"),
        "{feedback}"
    );

    let (_, project) = Mock::agent(&[GOOD, TEST], [editing("calc.py", "a + b", "a * b")]);
    project.run(&["-y", "-p", "go"]).ends(1, "newly failing with this change: test_calc.py::test_add");
    let (_, project) = Mock::agent(&[GOOD, TEST], [editing("calc.py", "a + b", "a * b")]);
    project.run(&["-y", "--no-verify", "-p", "go"]).ends(0, "Not verified: syntax, checks and tests");
}

#[test]
fn broken_syntax_imports_and_checks_are_new_failures_too() {
    for (new, settings, expected) in [
        ("(a + b", "", "syntax error near line"),
        ("a + b\nimport absent", "", "absent"),
        ("a + b  # TODO", "folders.'.'.checks = ['! grep -n -e TODO -e def calc.py']", "2:    return a + b  # TODO"),
    ] {
        let (mock, project) = Mock::agent(&[GOOD, TEST], [editing("calc.py", "a + b", new)]);
        project.settings(&format!("mode = 'agent'\n{settings}"));
        project.run(&["-y", "-p", "go"]).ends(1, "newly failing");
        assert!(mock.told().contains(expected) && !mock.told().contains("1:def"), "{}", mock.told());
    }
}

#[test]
fn the_critic_earns_one_fix() {
    let finding = || Response::saying(r#"{"findings": [{"file": "a.txt", "problem": "It should be 3."}]}"#);
    let replies = [
        editing("a.txt", "1", "2"),
        Response::saying("Ready."),
        finding(),
        editing("a.txt", "2", "3"),
        Response::saying("Now."),
        finding(),
    ];
    let (mock, project) = Mock::agent(&[("a.txt", "1\n")], replies);
    project.settings("mode = 'agent'");
    assert!(!project.run(&["-y", "-p", "go"]).ends(0, "no tests were found").stderr.contains("should be"));
    assert_eq!((project.read("a.txt").as_str(), mock.chats().len()), ("3\n", 5));
}

#[test]
fn a_repeated_edit_is_made_again_only_if_a_command_took_it_back() {
    for command in ["cat a.txt", "echo 1 > a.txt"] {
        let edit = || editing("a.txt", "1", "1\n2");
        let (_, project) = Mock::agent(&[("a.txt", "1\n")], [edit(), running(command), edit()]);
        project.run(&["-y", "-p", "go"]).ends(0, "no tests were found");
        assert_eq!(project.read("a.txt"), "1\n2\n", "{command}");
    }
}

#[test]
fn loops_and_empty_claims_end_the_turn_with_the_reason() {
    let many = |each: &dyn Fn(usize) -> Response| Vec::from_iter((0..30).map(each));
    for (replies, reason, requests) in [
        (many(&|_| call("ls", json!({}))), "keeps making the same call", 3),
        (many(&|step| call("grep", json!({"pattern": step}))), "limit of 25 steps", 25),
        (many(&|step| call("fly", json!({"to": step}))), "steps all failed", 5),
        (many(&|_| Response::saying("I have updated a.txt.")), "no file was changed", 2),
        (many(&|_| Response::saying(&"Let me look at that. ".repeat(500))), "repeat itself", 1),
    ] {
        let (mock, project) = Mock::agent(&[("a.txt", "1\n")], replies);
        project.changes_nothing(&["-y", "-p", "go"], 1, reason);
        assert_eq!(mock.chats().len(), requests, "{reason}");
    }
}

#[test]
fn whatever_a_command_or_a_file_does_the_model_gets_a_bounded_answer() {
    for (reply, expected) in [
        (running("yes"), "printed without end"),
        (running("read line; echo got $line"), "got"),
        (running("sleep 1000 & echo started"), "background was stopped"),
        (call("bash", json!({"command": "sleep 1000", "timeout": 1})), "Stopped after 5 s"),
        (call("read", json!({"path": "huge"})), "too much to open"),
        (call("read", json!({"path": "wide"})), "more on this line"),
        (call("read", json!({"path": "long", "offset": "7"})), "For more, read with offset"),
        (call("read", json!({"path": "src/lng"})), "the project has huge"),
        (call("find", json!({"pattern": "wi*"})), "wide"),
        (call("kinglet_help", json!({"topic": "undo"})), "Take back"),
    ] {
        let (mock, project) = Mock::agent(
            &[("huge", &"x".repeat(50_000_000)), ("wide", &"x".repeat(900_000)), ("long", &"a line\n".repeat(9000))],
            [reply],
        );
        project.run(&["--shell-mode", "allow", "-p", "go"]).ends(0, "");
        assert!(mock.told().contains(expected) && mock.told().len() < 20_000, "{expected}: {:.300}", mock.told());
    }
}

#[test]
fn a_file_that_changed_since_it_was_read_is_not_overwritten() {
    let replies = [
        call("read", json!({"path": "a"})),
        running("echo mine >> a"),
        call("write", json!({"path": "a", "content": "2\n"})),
    ];
    let (mock, project) = Mock::agent(&[("a", "1\n")], replies);
    project.run(&["-y", "--shell-mode", "allow", "-p", "go"]);
    assert!(mock.told().contains("read it again") && project.read("a") == "1\nmine\n");
}

#[test]
fn an_interrupted_tool_leaves_a_sound_history_and_can_be_undone() {
    let commands = [json!({"command": "echo 2 > a; sleep 1000"}), json!({"command": "touch never"})];
    let (mock, project) = Mock::agent(&[("a", "1\n")], [calling("bash", &commands)]);
    let mut terminal = Terminal::start(&project, &["--shell-mode", "allow"]);
    terminal.enters("go");
    wait_until("the command ran", || project.read("a") == "2\n");
    terminal.types("\x03").shows("Interrupted").enters("/undo").shows("Undid").enters("and now?").shows("Done.");
    assert!(project.files().len() == 1 && project.read("a") == "1\n" && mock.last_seen()[3].contains("did not finish"));
}

#[test]
fn a_message_typed_during_a_turn_steers_it_and_a_command_waits() {
    let (mock, project) = Mock::agent(&[], [running("touch began; until [ -e go ]; do sleep 0.05; done")]);
    let mut terminal = Terminal::start(&project, &["--shell-mode", "allow", "--no-verify"]);
    terminal.enters("start");
    wait_until("the command ran", || project.root.join("began").exists());
    terminal.types("/version\nuse tabs\n").shows("use tabs");
    project.write("go", "");
    terminal.shows("Done.").shows("kinglet 0.");
    assert_eq!((mock.told().as_str(), mock.chats().len()), ("use tabs", 2));
}

#[test]
fn a_long_turn_is_compacted_and_keeps_its_request() {
    let mut step = 0;
    let mock = Mock::openai(2048, move |_, chat| {
        step += usize::from(chat["tools"].is_array());
        if chat["tools"].is_array() && step < 8 {
            call("read", json!({"path": "long", "offset": step}))
        } else {
            Response::saying("Fine.")
        }
    });
    let project = mock.project(&[("long", &"a line\n".repeat(900))]);
    project.run(&["--mode", "agent", "-p", "the whole request"]).ends(0, "Compacted");
    assert!(mock.last_seen()[0].starts_with("the whole request"), "{:?}", mock.last_seen());
}

#[test]
fn a_server_that_rejects_or_loses_native_calls_gets_them_as_text() {
    let lost = Response::events([
        json!({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": {"completion_tokens": 40}}),
    ]);
    for refusal in [Response::new(400, json!({"error": "this model does not support tools"})), lost] {
        let mock = Mock::openai(8192, move |number, chat| match number {
            _ if chat["tools"].is_array() => refusal.clone(),
            2 => Response::saying("Looking.\n<tool_call>{\"name\": \"ls\", \"arguments\": {}}</tool_call>\nIt has b."),
            _ => Response::saying("It has a."),
        });
        assert_eq!(
            mock.project(&[("a", "")]).run(&["--mode", "agent", "-p", "what is here?"]).ends(0, "→ ls").stdout,
            "Looking.\nIt has a.\n"
        );
        assert!(contents(&mock.chats()[1])[0].contains("edit(path, old_text, new_text)"));
        assert!(
            mock.last_seen()[1].ends_with("</tool_call>") && mock.told() == "<tool_response>\nls:\na\n</tool_response>"
        );
    }
}

#[test]
fn a_helper_has_its_own_context_cannot_write_and_has_no_helpers() {
    let task = || call("task", json!({"prompt": "count the files"}));
    let (mock, project) =
        Mock::agent(&[("a", "1\n")], [task(), editing("a", "1", "2"), task(), Response::saying("One file.")]);
    assert_eq!(project.changes_nothing(&["-y", "-p", "delegate this"], 0, "").stdout, "Done.\n");
    let inner = contents(&mock.chats()[3]);
    assert!(
        inner[1] == "count the files" && inner[3].contains("only read") && inner[5].contains("no helpers"),
        "{inner:?}"
    );
    assert!(mock.last_seen()[0].contains("task(prompt") && mock.last_seen()[1..] == ["", "One file."]);
}

#[test]
fn the_model_can_run_tests_and_have_them_repaired() {
    let mut replies = [call("run_tests", json!({})), call("repair", json!({}))].into_iter();
    let mock = Mock::openai(8192, move |_, chat| {
        chat["tools"].is_array().then(|| replies.next()).flatten().unwrap_or(Response::saying("Done."))
    });
    let project = mock.project(&[BUGGY, TEST]);
    let ran = project.run(&["--json", "--mode", "agent", "-y", "-p", "go"]);
    assert_eq!(ran.events("tool")[0], json!({"version": 1, "type": "tool", "name": "run_tests", "subject": ""}));
    assert!(
        ran.events("tool_result")[0]["text"].as_str().unwrap().contains("1 failed")
            && ran.events("tool_result")[1]["error"] == false
    );
    assert_eq!((ran.status, project.read("calc.py").as_str()), (Some(0), MENDED));
}
