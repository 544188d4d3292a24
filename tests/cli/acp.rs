//! `kinglet acp`, driven by the protocol's Python SDK, and by hand where that would not misbehave.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::mock::*;
use crate::support::*;

/// Everything that the Python client received from Kinglet, in order.
struct Seen(Vec<Value>);

impl Seen {
    /// Has the client play `script` against Kinglet.
    fn by(project: &Project, script: Value) -> Self {
        let mut client = Command::new(in_target("test-tools/venv/bin/python"));
        client.arg(in_tests("peers/acp_client.py")).args([KINGLET, &script.to_string()]);
        client.current_dir(&project.root).envs(project.prepared_environment());
        let ran = Ran::from(client.output().unwrap()).ends(0, "");
        assert_eq!(ran.stderr, "");
        Self(serde_json::from_str(&ran.stdout).unwrap())
    }

    /// Returns the updates of one kind.
    fn of(&self, kind: &str) -> Vec<&Value> {
        self.0.iter().filter(|update| update["sessionUpdate"] == kind).collect()
    }

    /// Returns the string at a JSON pointer in each update of one kind.
    fn field(&self, kind: &str, pointer: &str) -> Vec<&str> {
        self.of(kind).into_iter().filter_map(|update| update.pointer(pointer)?.as_str()).collect()
    }

    /// Returns the text of all the agent's messages.
    fn said(&self) -> String {
        self.field("agent_message_chunk", "/content/text").concat()
    }

    /// Returns the last status of each tool call of one kind.
    fn outcomes(&self, kind: &str) -> Vec<&str> {
        let calls = self.of("tool_call").into_iter().filter(|call| call["kind"] == kind);
        calls.filter_map(|call| self.last_status(&call["toolCallId"])).collect()
    }

    fn last_status(&self, call_id: &Value) -> Option<&str> {
        let updates = self.0.iter().filter(|update| update["toolCallId"] == *call_id);
        updates.rev().find_map(|update| update["status"].as_str())
    }
}

/// An editor that sends its requests without waiting for earlier ones. Dropping it disconnects.
struct HastyEditor {
    agent: Child,
    output: Lines<BufReader<ChildStdout>>,
    session: Value,
}

impl HastyEditor {
    /// Starts Kinglet, and a new session in `project`.
    fn open(project: &Project) -> Self {
        let mut command = project.command(&["--no-verify", "acp"]);
        let mut agent = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(agent.stdout.take().unwrap()).lines();
        let mut editor = Self { agent, output, session: Value::Null };
        editor.exchange("initialize", json!({"protocolVersion": 1}));
        let mut opened = editor.exchange("session/new", json!({"cwd": project.root, "mcpServers": []}));
        editor.session = opened["result"]["sessionId"].take();
        editor
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.agent.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    /// Returns the next message that is not an update.
    fn receive(&mut self) -> Value {
        let mut messages = self.output.by_ref().map(|line| line.unwrap().parse::<Value>().unwrap());
        messages.find(|message| message["method"] != "session/update").unwrap()
    }

    /// Sends a request whose id is its method, and returns the next message that is not an update.
    fn exchange(&mut self, method: &str, mut params: Value) -> Value {
        if !self.session.is_null() {
            params["sessionId"] = self.session.clone();
        }
        self.send(json!({"id": method, "method": method, "params": params}));
        self.receive()
    }

    fn say(&mut self, text: &str) -> Value {
        self.exchange("session/prompt", json!({"prompt": [{"type": "text", "text": text}]}))
    }
}

impl Drop for HastyEditor {
    fn drop(&mut self) {
        drop(self.agent.stdin.take());
        let _ = self.agent.wait();
    }
}

#[test]
fn a_mode_is_accepted_during_a_turn_and_planning_stops_its_further_changes() {
    let edit = |old, new| editing("calc.py", old, new);
    let replies = [edit("a - b", "a + b"), edit("a + b", "a * b"), Response::saying("Planned."), edit("a + b", "b")];
    let (mock, project) = Mock::agent(&[BUGGY], replies);
    let mut editor = HastyEditor::open(&project);
    let question = editor.say("mend it");
    assert_eq!(question["method"], "session/request_permission");
    assert!(editor.exchange("session/set_mode", json!({"modeId": "nonsense"}))["error"].is_object());
    assert!(editor.exchange("session/set_mode", json!({"modeId": "plan"}))["result"].is_object());

    let always = json!({"outcome": {"outcome": "selected", "optionId": "1"}});
    editor.send(json!({"id": question["id"], "result": always}));
    assert_eq!(editor.receive()["result"]["stopReason"], "end_turn");
    assert_eq!(editor.say("go on")["result"]["stopReason"], "end_turn");
    assert_eq!(project.read("calc.py"), MENDED, "{}", mock.told());
}

#[test]
fn a_session_that_is_loaded_during_its_turn_goes_on_in_the_same_log() {
    let (_mock, project) = Mock::agent(&[BUGGY], [editing("calc.py", "a - b", "a * b")]);
    let mut editor = HastyEditor::open(&project);
    assert_eq!(editor.say("mend it")["method"], "session/request_permission");
    let mut message = editor.exchange("session/load", json!({"cwd": project.root, "mcpServers": []}));
    while message["id"] != "session/load" {
        message = editor.receive();
    }
    assert_eq!(editor.say("and then")["result"]["stopReason"], "end_turn");
    let id = editor.session.clone();
    drop(editor);
    let seen = Seen::by(&project, json!({"load": id, "steps": []}));
    assert_eq!(seen.field("user_message_chunk", "/content/text"), ["mend it", "and then"]);
}

#[test]
fn an_edit_is_refused_approved_and_undone_and_the_conversation_loads_again() {
    let edit = |new| editing("calc.py", "a - b", new);
    let todo = call("todo_update", json!({"action": "add", "text": "Mend it"}));
    let (mock, project) =
        Mock::agent(&[BUGGY], [edit("a * b"), todo, edit("a + b"), Response::saying("<think>Hm.</think>Mended.")]);
    let steps = json!([{"say": "mend it", "answer": "reject_once"}, {"say": "add them", "answer": "allow_once"}]);
    let seen = Seen::by(&project, json!({"steps": steps}));
    assert_eq!(project.read("calc.py"), MENDED);
    let diff = json!({"type": "diff", "path": project.root.join("calc.py"), "oldText": BUGGY.1, "newText": MENDED});
    assert_eq!(seen.of("permission")[1]["content"], json!([diff]));
    assert_eq!(seen.of("permission")[1]["kinds"], json!(["allow_once", "allow_always", "reject_once"]));
    assert_eq!(seen.outcomes("edit"), ["failed", "completed"]);
    assert_eq!(seen.field("plan", "/entries/0/content"), ["Mend it"]);
    assert_eq!(seen.field("agent_thought_chunk", "/content/text").concat(), "Hm.");
    assert!(
        seen.said().contains("Mended.") && seen.of("available_commands_update")[0].to_string().contains("\"undo\"")
    );

    let id = seen.field("opened", "/sessionId")[0];
    let seen = Seen::by(&project, json!({"load": id, "steps": [{"say": "/undo"}, {"say": "and now?"}]}));
    assert_eq!(seen.field("user_message_chunk", "/content/text"), ["mend it", "add them"]);
    assert_eq!((project.read("calc.py").as_str(), seen.outcomes("edit")), (BUGGY.1, vec!["completed"]));
    assert!(mock.last_seen().concat().contains("add them"));
}

#[test]
fn a_reply_a_question_and_a_command_are_cancelled_and_the_next_prompt_works() {
    let stalled =
        Response { stalls: true, ..Response::events([json!({"choices": [{"delta": {"content": "Well then, I "}}]})]) };
    let (_mock, project) = Mock::agent(&[BUGGY], [stalled, editing("calc.py", "a - b", "a * b"), running("sleep 600")]);
    let steps = json!([
        {"say": "one", "cancel_at": "Well then"}, {"say": "two"}, {"say": "/permissions shell allow"},
        {"say": "three", "cancel_at": "sleep 600"}, {"say": "four"},
    ]);
    let seen = Seen::by(&project, json!({"steps": steps}));
    assert_eq!(seen.field("ended", "/stopReason"), ["cancelled", "cancelled", "end_turn", "cancelled", "end_turn"]);
    assert_eq!(project.read("calc.py"), BUGGY.1);
}

#[test]
fn modes_mentions_and_the_editors_servers_reach_the_model() {
    let replies = [
        editing("calc.py", "a - b", "a * b"),
        Response::saying("Planned."),
        call("mcp_my_peer_variable", json!({"name": "GIVEN"})),
    ];
    let (mock, project) = Mock::agent(&[BUGGY, ("a b.txt", "one\ntwo\nthree\n")], replies);
    let link = format!("file://{}#L2:2", project.root.join("a b.txt").display()).replace(' ', "%20");
    let mentions = json!([
        {"type": "resource_link", "name": "a b.txt", "uri": link},
        {"type": "resource", "resource": {"uri": "zed://selection", "text": "a selection"}},
    ]);
    let python = in_target("test-tools/venv/bin/python");
    let peer = in_tests("peers/mcp_server.py");
    let server = json!({"name": "my peer", "command": python, "args": [peer], "env": [{"name": "GIVEN", "value": "by the editor"}]});
    let steps = json!([
        {"mode": "plan"}, {"say": "see", "with": mentions}, {"mode": "nonsense"}, {"say": "/plan"}, {"say": "ask it", "answer": "allow_always"},
    ]);
    let seen = Seen::by(&project, json!({"servers": [server], "steps": steps}));
    let first = contents(&mock.chats()[0]).concat();
    assert!(first.contains("a b.txt, lines 2-2:\n```\ntwo\n```") && first.contains("a selection"), "{first}");
    assert_eq!(seen.field("current_mode_update", "/currentModeId").last(), Some(&"agent"));
    assert!(seen.field("error", "/message")[0].contains("must be one of") && mock.told().contains("by the editor"));
    assert_eq!(project.read("calc.py"), BUGGY.1);
}

#[test]
fn unsaved_changes_are_read_kept_and_never_overwritten() {
    let unsaved = format!("# mine\n\n\n{}", BUGGY.1);
    let script = |saves, steps: Value| json!({"buffers": {"calc.py": unsaved}, "saves": saves, "steps": steps});
    let edit = || editing("calc.py", "a - b", "a + b");
    let mend = json!({"say": "mend it", "answer": "allow_once"});
    let read = || call("read", json!({"path": "calc.py"}));
    let (mock, project) = Mock::agent(&[BUGGY, TEST], [edit(), read(), edit(), read()]);
    assert!(Seen::by(&project, script(false, json!([mend]))).said().contains("has unsaved changes"));
    assert_eq!(project.read("calc.py"), BUGGY.1);

    // This editor never notices the write, so its buffer is stale for the second read.
    Seen::by(&project, script(true, json!([mend])));
    assert!([project.read("calc.py"), mock.told()].iter().all(|text| *text == unsaved.replace("a - b", "a + b")));
    assert!(Seen::by(&project, script(true, json!([{"say": "/undo"}]))).said().contains("has unsaved changes"));
    project.run(&["undo"]).ends(0, "Undid");
    assert_eq!(project.read("calc.py"), unsaved);

    project.write("calc.py", BUGGY.1);
    let seen = Seen::by(&project, script(true, json!([{"say": "/repair", "answer": "allow_once"}])));
    assert_eq!(project.read("calc.py"), unsaved.replace("a - b", "a + b"), "{}", seen.said());
}

#[test]
fn malformed_lines_cost_only_themselves_and_an_editor_may_vanish() {
    let (_mock, project) = Mock::agent(&[BUGGY], [editing("calc.py", "a - b", "a * b")]);
    let mut agent = project.command(&["acp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = agent.stdin.take().unwrap();
    let mut output = BufReader::new(agent.stdout.take().unwrap()).lines();
    let request = |method: &str, params: Value| {
        json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string().into_bytes()
    };
    let mut exchange = |line: Vec<u8>| {
        input.write_all(&[line, b"\r\n".into()].concat()).unwrap();
        output
            .by_ref()
            .map(|line| line.unwrap().parse::<Value>().unwrap())
            .find(|message| message["method"] != "session/update")
            .unwrap()
    };
    assert_eq!(exchange(request("initialize", json!({"protocolVersion": 1})))["result"]["protocolVersion"], 1);
    for (line, code) in [
        (b"{not json".to_vec(), -32700),
        (b"\xff\xfe".to_vec(), -32700),
        (vec![b'['; 33_000_000], -32700),
        (request("no/such", json!({})), -32601),
        (request("session/new", json!({"cwd": 3})), -32602),
        (request("session/new", json!({"cwd": "/no/such/folder", "mcpServers": []})), -32602),
        (request("session/load", json!({"sessionId": "../x", "cwd": project.root, "mcpServers": []})), -32602),
        (request("session/prompt", json!({"sessionId": "none", "prompt": []})), -32602),
    ] {
        assert_eq!(exchange(line)["error"]["code"], code);
    }
    let id =
        exchange(request("session/new", json!({"cwd": project.root, "mcpServers": []})))["result"]["sessionId"].take();
    let asked =
        exchange(request("session/prompt", json!({"sessionId": id, "prompt": [{"type": "text", "text": "mend it"}]})));
    assert_eq!(asked["method"], "session/request_permission");
    drop((input, output));
    agent.wait().unwrap();
    assert_eq!(project.read("calc.py"), BUGGY.1);
    project.converse("/history 1").prints("mend it");
}
