use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn each_built_in_processor_does_its_job_with_no_python() {
    let (_mock, mut project) = saying(&[BUGGY], &[]);
    project.environment.insert("PATH", "/nowhere".into());
    for (call, text, printed, said) in [
        ("extract-files", "see calc.py, not https://a.example/x.py or ../b.py", "calc.py\n", "Read calc.py"),
        ("extract-code", "```sh\nACTION: /run x\n```", "ACTION: /run x\n", ""),
        ("extract-list", "Do:\n1. **a**\n\n2. b\nthen\n- c", "a, b\n", ""),
        (r#"regexp-extract "\bclass (\w+)" -g 1 -i -u"#, "class A, CLASS B, class A", "A\nB\n", ""),
        ("grounding-check", "`add` calls made_up and alsoMadeUp", "1 of 3", "unknown: alsoMadeUp, made_up"),
        ("collect-files", "a.py and b.rs", "", "Added 2 names"),
        ("md", "# Title", "# Title", ""),
        ("rude_words ua", "от сука", "", "profanity"),
        ("secret_check client=acme", "ACME uses Google", "", "names google, acme"),
        ("sql_readonly_guard", "drop  table a", "", "SQL which writes"),
    ] {
        project.write("reply.txt", text);
        project.run(&["-y", "-p", &format!("/proc run {call} -f reply.txt")]).ends(0, said).prints(printed);
    }
    assert_eq!(project.read(".kinglet/collected-files.txt"), "a.py\nb.rs\n");
    project.write("../home/.1bcoder/proc/md.py", "import rich");
    project.run(&["-p", "/proc run md -f reply.txt"]).ends(0, "the built-in md takes its place").prints("drop");
    project.changes_nothing(&["-p", "/proc run regexp-extract zebra -f reply.txt"], 1, "no match");
}

#[test]
fn values_and_actions_come_from_the_last_reply() {
    let (_mock, project) = saying(&[], &["Put this in shop.py:\n```py\nclass Cart: pass\n```"]);
    let script = "write it\n/proc run regexp-extract \"class (\\w+)\" -g 1\n/var set name first\n/proc run extract-code -> code\n/var get";
    project.piping(&["--yes"], script).prints("code = class Cart: pass").prints("name = Cart");
    assert_eq!(project.read("shop.py").trim_end(), "class Cart: pass");
}

#[test]
fn the_users_own_processors_run_once_or_after_each_reply() {
    let program = "#!/bin/sh\necho \"ALERT: $1 $BCODER_CTX_MAX $(cat)\"; echo 'ACTION: /run touch ignored' >&2\necho 'to=a b'; echo 'ACTION: /run touch {{to}}'\n";
    let (mock, project) = saying(&[(".1bcoder/proc/note", program)], &["One", "Two"]);
    std::fs::set_permissions(project.root.join(".1bcoder/proc/note"), PermissionsExt::from_mode(0o755)).unwrap();
    project.converse("/proc on note").ends(3, "is not trusted");
    let ran = trusting(&project, "/proc on note \"x y\"\nhi\n/proc list\n/proc off\nhi\n/proc run note once");
    let ran =
        ran.ends(0, "x y 8192 One").ends(0, "once 8192 Two").ends(0, "Its action was not run").prints("note (on)");
    assert!(!ran.stderr.contains("x y 8192 Two") && project.files().len() == 1);
    project.piping(&["-y"], "hi\n/proc run note\n/proc new count\n/proc run count").prints("words=1");
    assert!(project.root.join("a b").exists());

    project.converse(&format!("/ctx 512\n/proc on ctx_cut 10\n{}\nshort\nlast", "word ".repeat(150))).ends(0, "% full");
    assert!(mock.last_seen().len() <= 5);
}

#[test]
fn a_processor_that_hangs_floods_or_fails_is_stopped_and_named() {
    let (_mock, project) = saying(&[BUGGY], &[]);
    project.settings("automation.seconds = 3");
    for (code, fault) in [
        ("import time; time.sleep(99)", "bad.py did not end in 3 s"),
        ("while True: print('x' * 999999)", "and was stopped"),
        ("print('ACTION: /run touch a')\n1 / 0", "line 2"),
    ] {
        project.write("../config/kinglet/proc/bad.py", code);
        project.changes_nothing(&["-y", "-p", "/proc run bad -f calc.py"], 1, fault);
    }
}

#[test]
fn a_processor_lends_no_authority_to_the_reply_or_to_its_neighbours() {
    let (_mock, project) =
        saying(&[(".kinglet/proc/echo.py", "import sys; print(sys.stdin.read())")], &["ACTION: /run touch a"; 2]);
    project.piping(&["--trust", "--yes"], "hi\n/proc run echo\n/proc on echo\n/ask it").ends(0, "");
    assert_eq!(project.files().len(), 1);
    project.write(".kinglet/proc/sys.py", "open('b', 'w')");
    project.changes_nothing(&["-p", "/proc on echo"], 3, "sys.py is not trusted");
}
