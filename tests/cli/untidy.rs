//! An untidy reply, from the server's bytes to the user's file. The other kinds are tested in the `app` crate.

use serde_json::json;

use crate::mock::*;

#[test]
fn a_call_that_is_not_json_lands_and_every_other_byte_survives() {
    let arguments = "{'path': 'm.py', 'edits': '[{\"oldText\": \"3: scale = 3\", \"newText\": \"3: scale = 4\"}]',}";
    let (mock, project) = Mock::agent(&[], [call("edit", json!(arguments))]);
    project.write("m.py", b"\xEF\xBB\xBF# caf\xE9\r\ndef area(r):\r\n\tscale = 3\r\n\treturn scale * r\r\n");
    project.run(&["-y", "-p", "In m.py the scale is 4."]);
    let expected = b"\xEF\xBB\xBF# caf\xE9\r\ndef area(r):\r\n\tscale = 4\r\n\treturn scale * r\r\n";
    assert_eq!(std::fs::read(project.root.join("m.py")).unwrap(), expected, "{}", mock.told());
}
