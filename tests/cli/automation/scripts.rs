//! Scripts, with parameters from the command line and with approval at a terminal.

use super::*;
use crate::terminal::Terminal;

#[test]
fn a_script_runs_with_parameters_from_each_place() {
    let script = "# Mends a file\n[v] /read {{file}} {{range}}\n\nwhat is wrong? {{hint}}\n/edit {{file}} code\n";
    let (mock, project) = saying(&[BUGGY], &[&format!("```\n{MENDED}```"), "```\nx = 1\n```", "```\nx = 1\n```"]);
    project.write(".1bcoder/scripts/Mend.txt", from_windows(script));
    project.settings("mode = 'agent'");
    project.changes_nothing(&["run", "mend", "file=calc.py"], 2, "Mend.txt, line 2: {{range}} has no value");
    project.run(&["run", "mend", "file=calc.py", "range=1-2", "hint=the sign"]).ends(0, "Finished");
    assert!(mock.told().contains("a - b") && mock.told().ends_with("what is wrong? the sign"));
    assert!(mock.chats()[0]["tools"].is_null());
    assert_eq!(project.read("calc.py"), MENDED);
    assert_eq!(project.read(".1bcoder/scripts/Mend.txt"), from_windows(script));
    project
        .run(&["--scriptapply", "Mend.txt", "--param", "file=calc.py", "--param", "range=1", "--param", "hint=a"])
        .ends(0, "");
    project
        .converse("/var set hint=lost\n/script open 1\n/script reapply file=calc.py --param range=1 hint=\"two words\"")
        .ends(0, "");
    assert!(mock.told().ends_with("two words") && project.read("calc.py") == "x = 1\n");
}

#[test]
fn each_step_is_approved_skipped_or_edited_at_a_terminal() {
    let (_mock, project) = saying(&[("s.txt", "/run touch {{name}}\n/run touch b\n/run touch c\n")], &[]);
    let mut terminal = Terminal::sized(&project, &[], 80, 24);
    terminal
        .sees("Ready")
        .types("/script apply s.txt\r")
        .sees("name =")
        .types("a\r")
        .sees("[1/3]")
        .sees("[a]lways")
        .types("y");
    terminal
        .sees("[2/3]")
        .sees("[a]lways")
        .types("n")
        .sees("[3/3]")
        .sees("[a]lways")
        .types("e")
        .sees("Step:")
        .types("d\r")
        .sees("Finished");
    assert_eq!(["a", "b", "c", "cd"].map(|name| project.root.join(name).exists()), [true, false, false, true]);
}
