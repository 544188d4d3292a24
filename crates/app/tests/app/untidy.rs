//! Untidy replies, from the model to the user's files. The syntaxes are tested beside their reader.

use kinglet_model::Reply;
use serde_json::json;

use crate::harness::*;

const BEFORE: &[u8] =
    b"\xEF\xBB\xBF# caf\xE9\r\ndef area(r):\r\n\tscale = 3\r\n\treturn scale * r\r\n\r\ndef other():\r\n\treturn 3";
/// The offset of the scale's digit in [`BEFORE`].
const SCALE_OFFSET: usize = 34;

/// Returns the file as `reply` leaves it, and what the model was last told.
fn outcome(reply: Reply) -> (Vec<u8>, String) {
    let project = Project::agent(&[], [reply]);
    project.write("m.py", BEFORE);
    std::os::unix::fs::symlink("..", project.root.join("up")).unwrap();
    project.launch().yes().prompt("In m.py the scale is 4.");
    assert!(!project.has("../x"));
    (std::fs::read(project.root.join("m.py")).unwrap(), project.model.told())
}

#[test]
fn a_sloppy_edit_lands_and_every_other_byte_survives() {
    let mut expected = BEFORE.to_vec();
    expected[SCALE_OFFSET] = b'4';
    let not_json = "{'path': 'm.py', 'edits': '[{\"oldText\": \"3: scale = 3\", \"newText\": \"3: scale = 4\"}]',}";
    let patch = "*** Begin Patch\n*** Update File: m.py\n-\tscale = 3\n+\tscale = 4\n*** End Patch";
    let whole_file = "# caf\u{FFFD}\ndef area(r):\n\tscale = 4\n\treturn scale * r\n\ndef other():\n\treturn 3\n";
    let replies = [
        call("EditFile", json!({"filePath": "./m.py", "oldString": "    scale = 3", "newString": "    scale = 4"})),
        call("edit", json!(not_json)),
        call("apply_patch", json!({"input": patch})),
        saying("<<<<<<< SEARCH\n  scale = 3\n=======\n  scale = 4\n>>>>>>> REPLACE"),
        saying("```diff\n--- a/m.py\n+++ b/m.py\n@@ -9 +9 @@\n def area(r):\n-    scale = 3\n+    scale = 4\n```"),
        saying(&format!("m.py\n```python\n{whole_file}```")),
    ];
    for (case, reply) in replies.into_iter().enumerate() {
        let (bytes, told) = outcome(reply);
        assert_eq!(bytes.trim_ascii_end(), expected, "{case}: {told}");
    }
}

#[test]
fn an_unsure_edit_changes_nothing_and_the_model_is_told_what_to_do() {
    let abridged = "def area(r):\n\tscale = 4\n\t# ... the rest is unchanged\n";
    for (reply, advice) in [
        (editing("m.py", "3", "4"), "add a neighbouring line"),
        (editing("m.py", "scale = 30", "scale = 4"), "closest lines are:\n\tscale = 3"),
        (editing("src/m.py", "a", "b"), "did you mean m.py?"),
        (call("edit", json!({"path": "m.py", "old_text": "scale = 3"})), "new_text is missing"),
        (call("write", json!("{\"path\": \"m.py\", \"content\": \"def ar")), "cut off"),
        (call("write", json!({"path": "m.py", "content": ""})), "would drop"),
        (call("write", json!({"path": "m.py", "content": abridged})), "would be lost"),
        (call("write", json!({"path": "up/x", "content": "x"})), "outside the project"),
        (saying("m.py\n```python\ndef area(r):\n\tscale = 4\n```"), "the scale is 4"),
    ] {
        let (bytes, told) = outcome(reply);
        assert!(bytes == BEFORE && told.contains(advice), "{advice}: {told}");
    }
}
