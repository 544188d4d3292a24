//! Untidy replies, from the server's bytes to the user's files. The syntaxes are tested beside their reader.

use serde_json::json;

use crate::mock::*;

const BEFORE: &[u8] =
    b"\xEF\xBB\xBF# caf\xE9\r\ndef area(r):\r\n\tscale = 3\r\n\treturn scale * r\r\n\r\ndef other():\r\n\treturn 3";

fn outcome(reply: Response) -> (Vec<u8>, String) {
    let (mock, project) = Mock::agent(&[], [reply]);
    project.write("m.py", BEFORE);
    std::os::unix::fs::symlink("..", project.root.join("up")).unwrap();
    project.run(&["-y", "-p", "In m.py the scale is 4."]);
    assert!(!project.outside.path().join("x").exists());
    (std::fs::read(project.root.join("m.py")).unwrap(), mock.told())
}

#[test]
fn a_sloppy_edit_lands_and_every_other_byte_survives() {
    let expected = [&BEFORE[..34], b"4", &BEFORE[35..]].concat();
    for (case, reply) in [
        call("EditFile", json!({"filePath": "./m.py", "oldString": "    scale = 3", "newString": "    scale = 4"})),
        call("edit", json!("{'path': 'm.py', 'edits': '[{\"oldText\": \"3: scale = 3\", \"newText\": \"3: scale = 4\"}]',}")),
        call("apply_patch", json!({"input": "*** Begin Patch\n*** Update File: m.py\n-\tscale = 3\n+\tscale = 4\n*** End Patch"})),
        Response::saying("<<<<<<< SEARCH\n  scale = 3\n=======\n  scale = 4\n>>>>>>> REPLACE"),
        Response::saying("```diff\n--- a/m.py\n+++ b/m.py\n@@ -9 +9 @@\n def area(r):\n-    scale = 3\n+    scale = 4\n```"),
        Response::saying("m.py\n```python\n# caf\u{FFFD}\ndef area(r):\n\tscale = 4\n\treturn scale * r\n\ndef other():\n\treturn 3\n```"),
    ]
    .into_iter()
    .enumerate()
    {
        let (bytes, told) = outcome(reply);
        assert_eq!(bytes.trim_ascii_end(), expected, "{case}: {told}");
    }
}

#[test]
fn an_unsure_edit_changes_nothing_and_the_model_is_told_what_to_do() {
    for (reply, advice) in [
        (editing("m.py", "3", "4"), "add a neighbouring line"),
        (editing("m.py", "scale = 30", "scale = 4"), "closest lines are:\n\tscale = 3"),
        (editing("src/m.py", "a", "b"), "did you mean m.py?"),
        (call("edit", json!({"path": "m.py", "old_text": "scale = 3"})), "new_text is missing"),
        (call("write", json!("{\"path\": \"m.py\", \"content\": \"def ar")), "cut off"),
        (call("write", json!({"path": "m.py", "content": ""})), "would drop"),
        (
            call(
                "write",
                json!({"path": "m.py", "content": "def area(r):\n\tscale = 4\n\t# ... the rest is unchanged\n"}),
            ),
            "would be lost",
        ),
        (call("write", json!({"path": "up/x", "content": "x"})), "outside the project"),
        (Response::saying("m.py\n```python\ndef area(r):\n\tscale = 4\n```"), "the scale is 4"),
    ] {
        let (bytes, told) = outcome(reply);
        assert!(bytes == BEFORE && told.contains(advice), "{advice}: {told}");
    }
}
