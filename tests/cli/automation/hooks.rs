//! Hooks around the model's tools, in aicoder's form.

use serde_json::Value;

use super::*;

#[test]
fn tools_have_aicoders_hooks() {
    let (mock, project) = Mock::agent(&[BUGGY], [running("touch a"), editing("calc.py", "a - b", "a + b")]);
    project.settings(
        "mode = 'agent'\nagent.critic = false\n\
         hooks.PreToolUse = [{ matcher = 'run_sh', command = 'echo no $AICODER_TOOL_ARGS; exit 1' }]\n\
         hooks.PostToolUse = [{ matcher = 'write_file|edit_file', command = 'cat > ../payload; echo tidied' }]\n\
         hooks.Stop = [{ command = 'echo $AICODER_EVENT > ../stopped' }]",
    );
    project.run(&["-y", "--no-verify", "--shell-mode", "allow", "-p", "mend it"]).ends(0, "");
    assert!(contents(&mock.chats()[1]).pop().unwrap().contains(r#"forbids this: no {"command":"touch a"}"#));
    assert!(mock.told().ends_with("\ntidied"));
    assert_eq!(project.files().len(), 1);
    assert_eq!(project.read("../stopped"), "Stop\n");
    let payload: Value = project.read("../payload").parse().unwrap();
    let facts =
        ["/event", "/tool", "/args/path", "/args/old_string"].map(|at| payload.pointer(at).unwrap().as_str().unwrap());
    assert_eq!(facts, ["PostToolUse", "edit_file", "calc.py", "a - b"]);
}
