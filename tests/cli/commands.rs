//! The command table, and the schema of `--json`.

use serde_json::json;

use crate::mock::*;

#[test]
fn no_command_panics_whatever_its_arguments() {
    let mock = Mock::counting();
    let project = mock.project(&[("a", "text")]);
    let help = project.converse("/help all").stdout;
    let names = Vec::from_iter(help.lines().filter_map(|line| line.strip_prefix("  /")?.split(' ').next()));
    assert!(names.len() > 25, "{help}");
    let arguments =
        ["", "é", "\"", "a 99999999999999999999", "set", "set . .", "save .", "clear -1", "a 2-1", "del keys.", "\0"];
    let names = names.iter().map(|name| if *name == "loop" { "loop --max 1" } else { name });
    let names = Vec::from_iter(names.filter(|name| *name != "exit"));
    let script = names.iter().flat_map(|name| arguments.map(|it| format!("/{name} {it}\n")));
    let ran = project.piping(&["--json"], String::from_iter(script));
    assert_eq!(ran.events("done").len(), names.len() * arguments.len(), "{}", ran.stderr);
}

#[test]
fn a_slip_is_never_run_or_sent_unasked() {
    let mock = Mock::counting();
    let project = mock.project(&[]);
    for (line, message) in [
        ("/hlep", "did you mean /help?"),
        ("/ctx comp", "did you mean /ctx compact?"),
        ("/bkup resore a", "did you mean /bkup restore?"),
        ("/zzzz", "/help lists the commands"),
        ("/read", "usage: /read FILE..."),
        ("/new now", "takes no arguments"),
    ] {
        project.converse(line).ends(2, message);
    }
    project.converse("/HELP context\n/q\nhi").ends(0, "").prints("/ctx savepoint");
    project
        .converse("/doc MCP\n/doc PROC raw\n/help keys")
        .ends(0, "")
        .prints("# Documents")
        .prints("# Automation")
        .prints("Ctrl+R");
    assert!(mock.chats().is_empty());
}

#[test]
fn help_starts_small_and_the_manual_is_built_in() {
    let mock = Mock::counting();
    let project = mock.project(&[]);
    let help = project.converse("/help").prints("Saving").prints("/bkup").stdout;
    assert_eq!(help.lines().filter(|line| line.starts_with("  /")).count(), 12);
    project.converse("/doc\n/doc FIX").prints("stored-files").prints("# Repair\n");
    project.converse("/doc fxi").ends(2, "did you mean /doc fix?");
    project.converse("/copy").ends(1, "no reply yet");
    project.converse("hi\n/copy\n/bug").prints("Reply 1.\nReply 1.\n").prints("one [8K]");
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
        (expected["version"], expected["type"]) = (1.into(), kind.into());
        assert_eq!(ran.events(kind)[0], expected);
    }
    assert_eq!((ran.status, &ran.events("done")[4]["status"]), (Some(2), &json!(2)));
}

#[test]
fn every_command_in_the_three_tools_manuals_resolves() {
    let onebcoder = "advance agent alias ask bkup clear config ctx diff doc edit exit explain fill find fix format help hook host init insert \
        map mcp model parallel param patch plan proc prompt read readln role run save script short small team think thinking tree var";
    let aicoder = "bug clear compact context dev develop diff doctor exit export help history hooks init knowledge mcp memory model \
        permissions plan resume review status tools vision";
    let verysmolcode = "agents clear compact config copy diff fast help loop loop-cancel loop-stop mcp mcp-add mcp-rm model new plan quit \
        resume retry save search smart status telegram telegram-off telegram-test todo tokens undo version h q f s u r d t n cp";
    let mock = Mock::counting();
    for name in std::collections::BTreeSet::from_iter(
        [onebcoder, aicoder, verysmolcode].iter().flat_map(|names| names.split_whitespace()),
    ) {
        let ran = mock.project(&[]).converse(&format!("/{name}"));
        assert!(matches!(ran.status, Some(0..=3)) && !ran.stderr.contains("there is no /"), "{name}: {ran:?}");
    }
}

#[test]
fn the_man_page_and_completions_have_the_commands_and_their_options() {
    let project = crate::support::Project::new(&[]);
    project.run(&["man"]).ends(0, "").prints(".SH \"kinglet import\"").prints(r"in\-place");
    for shell in ["bash", "zsh", "fish"] {
        project.run(&["completions", shell]).ends(0, "").prints("in-place");
    }
    project.run(&["completions", "none"]).ends(2, "possible values");
}
