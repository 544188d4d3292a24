//! Processors on a machine with no Python, and those that have to be stopped.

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
