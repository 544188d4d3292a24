//! Mistyped commands, help and the manual.

use crate::harness::*;

#[test]
fn a_slip_is_never_run_or_sent_unasked() {
    let project = Project::counting(&[]);
    for (line, message) in [
        ("/hlep", "did you mean /help?"),
        ("/ctx comp", "did you mean /ctx compact?"),
        ("/bkup resore a", "did you mean /bkup restore?"),
        ("/zzzz", "/help lists the commands"),
        ("/read", "usage: /read FILE..."),
        ("/new now", "takes no arguments"),
    ] {
        project.converse(line).ends(BadUsage, message);
    }
    project.converse("/HELP context\n/q\nhi").ends(Done, "").prints("/ctx savepoint");
    project
        .converse("/doc MCP\n/doc PROC raw\n/help keys")
        .ends(Done, "")
        .prints("# Integrations")
        .prints("# Automation")
        .prints("Ctrl+R");
    assert!(project.model.requests().is_empty());
}

#[test]
fn help_starts_small_and_the_manual_is_built_in() {
    let project = Project::counting(&[]);
    let help = project.converse("/help").prints("Saving").prints("/bkup").stdout;
    assert_eq!(help.lines().filter(|line| line.starts_with("  /")).count(), 12);
    project.converse("/doc\n/doc FIX").prints("stored-files").prints("# Repair\n");
    project.converse("/doc fxi").ends(BadUsage, "did you mean /doc fix?");
    project.converse("/copy").ends(NotAchieved, "no reply yet");
    project.converse("hi\n/copy\n/bug").prints("Reply 1.\nReply 1.\n").prints("one [8K]");
}
