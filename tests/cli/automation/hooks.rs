use serde_json::Value;

use super::*;

#[test]
fn a_command_or_a_script_runs_around_a_command() {
    let log = (".1bcoder/scripts/log.txt", "/run false\n/run echo {{file}} {{range}} >> log\n");
    let (_mock, project) = saying(&[("a b.txt", "1\n2\n"), log], &[]);
    let script = "/hook before edit /bkup {{file}}\n/hook after /edit log.txt\n/edit \"a b.txt\" 2 two\n/hooks\n/hook clear edit\n/edit \"a b.txt\" 1 one";
    trusting(&project, script).ends(0, "Removed 2 hooks").prints("before /edit");
    assert_eq!(
        ["a b.txt", "a b.txt.bkup", "log"].map(|name| project.read(name)),
        ["one\ntwo\n", "1\n2\n", "a b.txt 2\n"]
    );
}

#[test]
fn a_guard_blocks_also_when_it_is_missing_crashes_or_hangs() {
    let (_mock, project) = saying(&[], &[]);
    let script = "/hook before run sql_readonly_guard.py\n/run echo select\n/run touch a # DELETE FROM t\n!touch b # update t set x";
    project.converse(script).ends(1, "a hook stopped /run: that has SQL which writes").prints("select");
    assert!(project.files().is_empty());
    project.settings("automation.seconds = 2\nhooks.before_run = 'guard.py'");
    project.changes_nothing(&["-p", "/run touch a"], 2, "there is no processor guard.py");
    for (code, fault) in [
        ("import os; print('BLOCK:', os.environ['BCODER_EVENT'], input())", "before_run touch a"),
        ("1 / 0", "ZeroDivisionError"),
        ("import time; time.sleep(99)", "did not end"),
    ] {
        project.write("../config/kinglet/proc/guard.py", code);
        project.changes_nothing(&["-p", "/run touch a"], 1, fault);
    }
}

#[test]
fn a_hook_cannot_start_itself() {
    let (_mock, project) = saying(&[BUGGY, ("../config/kinglet/scripts/again.txt", "/tree\n!touch a\n")], &[]);
    project.changes_nothing(
        &["-p", "/hook before run again.txt"],
        2,
        "again.txt, line 2: /run would start this hook again",
    );
    project
        .converse("/hook before tree /read calc.py\n/hook before read /tree\n/tree")
        .ends(0, "the hook before /tree starts itself");
    project.settings("hooks.sometimes = 'x'");
    project.changes_nothing(&["-p", "hi"], 2, "hooks: sometimes is none of");
}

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
    assert!(mock.told().ends_with("\ntidied") && project.files().len() == 1 && project.read("../stopped") == "Stop\n");
    let payload: Value = project.read("../payload").parse().unwrap();
    let facts =
        ["/event", "/tool", "/args/path", "/args/old_string"].map(|at| payload.pointer(at).unwrap().as_str().unwrap());
    assert_eq!(facts, ["PostToolUse", "edit_file", "calc.py", "a - b"]);
}
