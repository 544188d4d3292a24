//! Tables of whole replies, and the calls and edits that must be read from them.

use super::*;

fn reading(reply: &str) -> ParsedReply {
    read(reply, "Do it.", false, &|name| ["bash", "read", "write"].contains(&name))
}

const JSON: &str = r#"{"name": "bash", "arguments": {"command": "ls"}}"#;
const BLOCK: &str = "<<<<<<< SEARCH\nx = 1\n=======\nx = 2\n>>>>>>> REPLACE\n";
const DIFF: &str = "--- a/m.py\n+++ b/m.py\n@@ -7,9 +7,3 @@\n-x = 1\n+x = 2\n";

#[test]
fn every_family_of_call_is_read_and_none_when_it_is_cut_short() {
    let mut expected = TextCall { name: "bash".into(), arguments: Map::new() };
    expected.arguments.insert("command".into(), "ls".into());
    for reply in [
        &format!("Looking.\n<tool_call>\n{JSON}"),
        &format!("<|tool_call|>[{JSON}"),
        &format!("```json\n{{\"tool_calls\": [{{\"type\": \"function\", \"function\": {JSON}"),
        r#"{"name": "functions.bash", "arguments": "{\"command\": \"ls\"}"}"#,
        r#"{"tool": "bash", "command": "ls"}"#,
        r#"[TOOL_REQUEST]{'tool_name': 'bash', 'parameters': {'command': 'ls',},}"#,
        "<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>",
        r#"<invoke name="bash"><parameter name="command">ls</parameter></invoke>"#,
        "<tool_call>bash\n<arg_key>command</arg_key>\n<arg_value>ls</arg_value>\n</tool_call>",
        "<bash>\n<command>ls</command>\n</bash>",
        r#"[TOOL_CALLS]bash[CALL_ID]a1[ARGS]{"command": "ls"}"#,
        r#"<|tool_call_begin|>functions.bash:0<|tool_call_argument_begin|>{"command": "ls"}"#,
        r#"<｜tool▁call▁begin｜>bash<｜tool▁sep｜>{"command": "ls"}"#,
        r#"<|channel|>commentary to=functions.bash<|constrain|>json<|message|>{"command": "ls"}"#,
        r#"<|tool_call>call:bash{command:<|"|>ls<|"|>}"#,
        "Thought: look.\nAction: bash\nAction Input: {\"command\": \"ls\"}",
        "```tool_code\nprint(default_api.bash(command='ls')",
        "[bash(command=\"ls\")",
    ] {
        assert_eq!(reading(reply).calls, std::slice::from_ref(&expected), "{reply}");
        for (cut, _) in reply.char_indices() {
            assert_eq!(reading(&reply[..cut]).calls, [], "{}", &reply[..cut]);
        }
    }
}

#[test]
fn edits_in_text_are_read_with_their_file() {
    for reply in [
        format!("m.py\n```python\n{BLOCK}```"),
        format!("**File: `m.py`**\n\n{BLOCK}"),
        format!("In `m.py`, change `x`:\n```\n{BLOCK}```\nThat doubles it."),
        format!("```python m.py\n{BLOCK}```"),
        format!("ACTION: /patch m.py code\n{BLOCK}"),
        format!("```diff\n{DIFF}```"),
        format!("{DIFF}\nDone."),
        "*** Begin Patch\n*** Update File: m.py\n@@ def f():\n-x = 1\n+x = 2\n*** End Patch".to_owned(),
    ] {
        let calls = reading(&reply).calls;
        let edit = calls[0].arguments["edits"].as_array().unwrap().last().unwrap();
        assert_eq!(edit["path"], "m.py", "{reply}");
        assert_eq!(edit["old"], "x = 1\n", "{reply}");
        assert_eq!(edit["new"], "x = 2\n", "{reply}");
    }
}

#[test]
fn what_is_thought_shown_or_unfinished_is_not_done() {
    for reply in [
        format!("<think>\n<tool_call>{JSON}</tool_call>\n</think>Which folder?"),
        format!("<think>Perhaps <tool_call>{JSON}</tool_call>"),
        format!("m.py\n{BLOCK}No.\n</think>\nWhich value?"),
        format!("For instance:\n```json\n{JSON}\n```"),
        format!("A call looks like this:\n```\n<tool_call>{JSON}</tool_call>\n```"),
        format!("I send `{JSON}` to list files."),
        format!("```diff\n{DIFF}```\nShall I apply it?"),
        format!("```diff\n{DIFF}"),
        format!("m.py\n{BLOCK}n.py\n<<<<<<< SEARCH\ny"),
        format!("m.py\n{}", BLOCK.replace("x = 2", "=======\nx = 2")),
        "```python\nf = open('a')\nwrite(path='a', content='b')\n```".to_owned(),
        r#"{"name": "read", "version": "1.0"}"#.to_owned(),
        r#"{"name": "read", "parameters": {"type": "object", "properties": {}}}"#.to_owned(),
    ] {
        assert_eq!(reading(&reply).calls, [], "{reply}");
    }
    assert_eq!(read(DIFF, "", true, &|_| false).fault, Some(Unreadable::CutOff));
}

#[test]
fn markers_inside_a_call_are_text_and_what_follows_an_invented_result_is_ignored() {
    let inner = r#"{"name": "write", "arguments": {"content": "</tool_call></think><think>"}}"#;
    let reply = format!("<tool_call>{inner}</tool_call><tool_response>ok</tool_response><tool_call>{JSON}");
    let ParsedReply { calls, span, .. } = reading(&reply);
    assert_eq!(calls.len(), 1);
    assert_eq!(&reply[span], inner);
}

#[test]
fn native_arguments_are_unwrapped() {
    for text in [
        r#""{\"a\": 1}""#,
        r#"{"name": "f", "arguments": {"a": 1}}"#,
        "```json\n{a: 1}\n```",
        r#"[{"a": 1}]"#,
        r#"{"a": 1}}"#,
    ] {
        assert_eq!(arguments(text).map(Value::Object), Ok(json!({"a": 1})), "{text}");
    }
    assert_eq!(arguments(r#"{"a": 1}{"a": 2}"#), Err(Unreadable::Malformed));
}

#[test]
fn a_document_keeps_its_own_code_blocks() {
    let readme = "# Kiln\n\nRun it:\n\n```\nkiln fire\n```\n\n```sh\nkiln cool\n```\n\nThat is all.";
    for reply in [
        readme.to_owned(),
        format!("```markdown\n{readme}\n```"),
        format!("Here it is:\n\n```\n{readme}\n```\n\nEnjoy!"),
        format!("```md\n{readme}"),
    ] {
        assert_eq!(document_in(&reply), readme, "{reply}");
    }
    let reply = format!("README.md\n```\n{readme}\n```\nkiln.py\n```\nFIRE = 1\n```\n");
    let written: Vec<_> = text_edits(&reply).unwrap().into_iter().map(|edit| edit.new).collect();
    assert_eq!(written, [format!("{readme}\n"), "FIRE = 1\n".to_owned()]);
}
