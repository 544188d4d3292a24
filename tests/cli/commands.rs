//! Every command run by the binary, the schema of `--json`, the man page and completions.

use serde_json::json;
use std::collections::BTreeSet;

use crate::mock::*;
use crate::support::Project;

#[test]
fn no_command_panics_whatever_its_arguments() {
    let mock = Mock::counting();
    let project = mock.project(&[("a", "text")]);
    let help = project.converse("/help all").stdout;
    let names: Vec<&str> = help.lines().filter_map(|line| line.strip_prefix("  /")?.split(' ').next()).collect();
    assert!(names.len() > 25, "{help}");
    let arguments =
        ["", "é", "\"", "a 99999999999999999999", "set", "set . .", "save .", "clear -1", "a 2-1", "del keys.", "\0"];
    let commands: Vec<&str> = names
        .into_iter()
        .filter(|&name| name != "exit")
        .map(|name| if name == "loop" { "loop --max 1" } else { name })
        .collect();
    let script: String =
        commands.iter().flat_map(|command| arguments.map(|argument| format!("/{command} {argument}\n"))).collect();
    let ran = project.piping(&["--json"], script);
    assert_eq!(ran.events("done").len(), commands.len() * arguments.len(), "{}", ran.stderr);
}

/// Scripts rely on these. Fields may be added, and none changed.
#[test]
fn json_events_keep_their_shape() {
    let mock = Mock::openai(8192, |_, _| Response::saying("<think>Hm</think>Yes"));
    let project = mock.project(&[("a", "1\n"), ("b", "2\n"), ("AGENTS.md", "Go")]);
    let ran = project.piping(&["--json"], "hi\n!echo x\n/diff a b\n/agents\n/nonsense\n");
    assert_eq!(ran.stderr, "");
    for (kind, mut expected) in [
        ("thinking", json!({"text": "Hm"})),
        ("text", json!({"text": "Y"})),
        (
            "reply",
            json!({"model": "one", "finish": "stop", "tokens": {"input": 0, "cached": 0, "output": kinglet_base::estimate_tokens("<think>Hm</think>Yes")}}),
        ),
        ("output", json!({"text": "x\n"})),
        ("diff", json!({"text": "--- a/a\n+++ b/b\n@@ -1 +1 @@\n-1\n+2\n"})),
        ("unanswered", json!({"question": "Show it to the model?", "options": []})),
        ("table", json!({"rows": [["INSTRUCTIONS", "TOKENS"], ["AGENTS.md", "1"]]})),
        ("progress", json!({"text": format!("Connecting to {}", mock.host())})),
        ("done", json!({"status": 0, "message": ""})),
    ] {
        expected["version"] = 1.into();
        expected["type"] = kind.into();
        assert_eq!(ran.events(kind)[0], expected);
    }
    assert_eq!(ran.status, Some(2));
    assert_eq!(ran.events("done")[4]["status"], 2);
}

/// The commands that 1bcoder's manual lists.
#[rustfmt::skip]
const ONEBCODER_COMMANDS: &[&str] = &[
    "advance", "agent", "alias", "ask", "bkup", "clear", "config", "ctx", "diff", "doc", "edit", "exit", "explain",
    "fill", "find", "fix", "format", "help", "hook", "host", "init", "insert", "map", "mcp", "model", "parallel",
    "param", "patch", "plan", "proc", "prompt", "read", "readln", "role", "run", "save", "script", "short", "small",
    "team", "think", "thinking", "tree", "var",
];
/// The commands that aicoder's manual lists.
#[rustfmt::skip]
const AICODER_COMMANDS: &[&str] = &[
    "bug", "clear", "compact", "context", "dev", "develop", "diff", "doctor", "exit", "export", "help", "history",
    "hooks", "init", "knowledge", "mcp", "memory", "model", "permissions", "plan", "resume", "review", "status",
    "tools", "vision",
];
/// The commands that verysmolcode's manual lists.
#[rustfmt::skip]
const VERYSMOLCODE_COMMANDS: &[&str] = &[
    "agents", "clear", "compact", "config", "copy", "diff", "fast", "help", "loop", "loop-cancel", "loop-stop", "mcp",
    "mcp-add", "mcp-rm", "model", "new", "plan", "quit", "resume", "retry", "save", "search", "smart", "status",
    "telegram", "telegram-off", "telegram-test", "todo", "tokens", "undo", "version", "h", "q", "f", "s", "u", "r", "d",
    "t", "n", "cp",
];

#[test]
fn every_command_in_the_three_tools_manuals_resolves() {
    let mock = Mock::counting();
    let names: BTreeSet<&str> =
        [ONEBCODER_COMMANDS, AICODER_COMMANDS, VERYSMOLCODE_COMMANDS].concat().into_iter().collect();
    for name in names {
        let ran = mock.project(&[]).converse(&format!("/{name}"));
        assert!(matches!(ran.status, Some(0..=3)) && !ran.stderr.contains("there is no /"), "{name}: {ran:?}");
    }
}

#[test]
fn the_man_page_and_completions_have_the_commands_and_their_options() {
    let project = Project::new(&[]);
    project.run(&["man"]).ends(0, "").prints(".SH \"kinglet import\"").prints(r"in\-place");
    for shell in ["bash", "zsh", "fish"] {
        project.run(&["completions", shell]).ends(0, "").prints("in-place");
    }
    project.run(&["completions", "none"]).ends(2, "possible values");
}
