//! Hooks before and after the user's commands.

use crate::harness::*;

#[test]
fn a_command_or_a_script_runs_around_a_command() {
    let log = (".1bcoder/scripts/log.txt", "/run false\n/run echo {{file}} {{range}} >> log\n");
    let project = Project::saying(&[("a b.txt", "1\n2\n"), log], &[]);
    let lines = "/hook before edit /bkup {{file}}\n/hook after /edit log.txt\n/edit \"a b.txt\" 2 two\n\
        /hooks\n/hook clear edit\n/edit \"a b.txt\" 1 one";
    project.launch().trust().converse(lines).ends(Done, "Removed 2 hooks").prints("before /edit");
    let written = ["a b.txt", "a b.txt.bkup", "log"].map(|name| project.read(name));
    assert_eq!(written, ["one\ntwo\n", "1\n2\n", "a b.txt 2\n"]);
}

#[test]
fn a_guard_blocks_also_when_it_is_missing_crashes_or_hangs() {
    let project = Project::saying(&[], &[]);
    let lines = "/hook before run sql_readonly_guard.py\n/run echo select\n\
        /run touch a # DELETE FROM t\n!touch b # update t set x";
    project.converse(lines).ends(NotAchieved, "a hook stopped /run: that has SQL which writes").prints("select");
    assert!(project.files().is_empty());

    project.settings("automation.seconds = 2\nhooks.before_run = 'guard.py'");
    project.prompt("/run touch a").ends(BadUsage, "there is no processor guard.py").changes_nothing();
    for (code, fault) in [
        ("import os; print('BLOCK:', os.environ['BCODER_EVENT'], input())", "before_run touch a"),
        ("1 / 0", "ZeroDivisionError"),
        ("import time; time.sleep(99)", "did not end"),
    ] {
        project.write("../config/kinglet/proc/guard.py", code);
        project.prompt("/run touch a").ends(NotAchieved, fault).changes_nothing();
    }
}

#[test]
fn a_hook_cannot_start_itself() {
    let project = Project::saying(&[BUGGY, ("../config/kinglet/scripts/again.txt", "/tree\n!touch a\n")], &[]);
    project
        .prompt("/hook before run again.txt")
        .ends(BadUsage, "again.txt, line 2: /run would start this hook again")
        .changes_nothing();
    project
        .converse("/hook before tree /read calc.py\n/hook before read /tree\n/tree")
        .ends(Done, "the hook before /tree starts itself");
    project.settings("hooks.sometimes = 'x'");
    project.prompt("hi").ends(BadUsage, "hooks: sometimes is none of").changes_nothing();
}
