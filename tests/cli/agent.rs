//! The agent with real test runs, real commands, a terminal, and a server that mishandles calls.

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
        assert!(later["messages"].as_array().unwrap().starts_with(earlier["messages"].as_array().unwrap()));
        assert_eq!(later["tools"], earlier["tools"]);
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
fn an_interrupted_tool_leaves_a_sound_history_and_can_be_undone() {
    let commands = [json!({"command": "echo 2 > a; sleep 1000"}), json!({"command": "touch never"})];
    let (mock, project) = Mock::agent(&[("a", "1\n")], [calling("bash", &commands)]);
    let mut terminal = Terminal::start(&project, &["--shell-mode", "allow"]);
    terminal.enters("go");
    wait_until("the command ran", || project.read("a") == "2\n");
    terminal.types("\x03").shows("Interrupted").enters("/undo").shows("Undid").enters("and now?").shows("Done.");
    assert_eq!(project.files().len(), 1);
    assert_eq!(project.read("a"), "1\n");
    assert!(mock.last_seen()[3].contains("did not finish"));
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
    assert_eq!(mock.told(), "use tabs");
    assert_eq!(mock.chats().len(), 2);
}

#[test]
fn a_server_that_rejects_or_loses_native_calls_gets_them_as_text() {
    let lost = Response::events([
        json!({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": {"completion_tokens": 40}}),
    ]);
    for refusal in [Response::new(400, json!({"error": "this model does not support tools"})), lost] {
        let mock = Mock::openai(8192, move |number, chat| {
            if chat["tools"].is_array() {
                refusal.clone()
            } else if number == 2 {
                Response::saying("Looking.\n<tool_call>{\"name\": \"ls\", \"arguments\": {}}</tool_call>\nIt has b.")
            } else {
                Response::saying("It has a.")
            }
        });
        let ran = mock.project(&[("a", "")]).run(&["--mode", "agent", "-p", "what is here?"]).ends(0, "→ ls");
        assert_eq!(ran.stdout, "Looking.\nIt has a.\n");
        assert!(contents(&mock.chats()[1])[0].contains("edit(path, old_text, new_text)"));
        assert!(mock.last_seen()[1].ends_with("</tool_call>"));
        assert_eq!(mock.told(), "<tool_response>\nls:\na\n</tool_response>");
    }
}

#[test]
fn the_model_can_run_tests_and_have_them_repaired() {
    let mut replies = [call("run_tests", json!({})), call("repair", json!({}))].into_iter();
    let mock = Mock::openai(8192, move |_, chat| {
        let reply = if chat["tools"].is_array() { replies.next() } else { None };
        reply.unwrap_or_else(|| Response::saying("Done."))
    });
    let project = mock.project(&[BUGGY, TEST]);
    let ran = project.run(&["--json", "--mode", "agent", "-y", "-p", "go"]);
    assert_eq!(ran.events("tool")[0], json!({"version": 1, "type": "tool", "name": "run_tests", "subject": ""}));
    let results = ran.events("tool_result");
    assert!(results[0]["text"].as_str().unwrap().contains("1 failed"));
    assert_eq!(results[1]["error"], false);
    assert_eq!(ran.status, Some(0));
    assert_eq!(project.read("calc.py"), MENDED);
}
