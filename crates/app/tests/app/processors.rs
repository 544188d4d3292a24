//! Processors, which read a reply and may give values and actions.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::harness::*;

#[test]
fn values_and_actions_come_from_the_last_reply() {
    let project = Project::saying(&[], &["Put this in shop.py:\n```py\nclass Cart: pass\n```"]);
    let lines = "write it\n/proc run regexp-extract \"class (\\w+)\" -g 1\n/var set name first\n\
        /proc run extract-code -> code\n/var get";
    project.launch().yes().converse(lines).prints("code = class Cart: pass").prints("name = Cart");
    assert_eq!(project.read("shop.py").trim_end(), "class Cart: pass");
}

#[test]
fn the_users_own_processors_run_once_or_after_each_reply() {
    let file = ".1bcoder/proc/note";
    let program = "#!/bin/sh\n\
        echo \"ALERT: $1 $BCODER_CTX_MAX $(cat)\"; echo 'ACTION: /run touch ignored' >&2\n\
        echo 'to=a b'; echo 'ACTION: /run touch {{to}}'\n";
    let project = Project::saying(&[(file, program)], &["One", "Two"]);
    fs::set_permissions(project.root.join(file), Permissions::from_mode(0o755)).unwrap();
    project.converse("/proc on note").ends(NeededApproval, "is not trusted");

    let outcome = project
        .launch()
        .trust()
        .converse("/proc on note \"x y\"\nhi\n/proc list\n/proc off\nhi\n/proc run note once")
        .ends(Done, "x y 8192 One")
        .says("once 8192 Two")
        .says("Its action was not run")
        .prints("note (on)");
    assert!(!outcome.stderr.contains("x y 8192 Two"));
    assert_eq!(project.files().len(), 1);
    project.launch().yes().converse("hi\n/proc run note\n/proc new count\n/proc run count").prints("words=1");
    assert!(project.has("a b"));

    let lines = format!("/ctx 512\n/proc on ctx_cut 10\n{}\nshort\nlast", "word ".repeat(150));
    project.converse(&lines).ends(Done, "% full");
    assert!(project.model.last_seen().len() <= 5);
}

#[test]
fn a_processor_lends_no_authority_to_the_reply_or_to_its_neighbours() {
    let echo = (".kinglet/proc/echo.py", "import sys; print(sys.stdin.read())");
    let project = Project::saying(&[echo], &["ACTION: /run touch a"; 2]);
    project.launch().trust().yes().converse("hi\n/proc run echo\n/proc on echo\n/ask it").ends(Done, "");
    assert_eq!(project.files().len(), 1);
    project.write(".kinglet/proc/sys.py", "open('b', 'w')");
    project.prompt("/proc on echo").ends(NeededApproval, "sys.py is not trusted").changes_nothing();
}
