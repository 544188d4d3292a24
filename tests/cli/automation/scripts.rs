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
    assert!(
        mock.told().contains("a - b")
            && mock.told().ends_with("what is wrong? the sign")
            && mock.chats()[0]["tools"].is_null()
    );
    assert_eq!(
        (project.read("calc.py"), project.read(".1bcoder/scripts/Mend.txt")),
        (MENDED.to_owned(), from_windows(script))
    );
    project
        .run(&["--scriptapply", "Mend.txt", "--param", "file=calc.py", "--param", "range=1", "--param", "hint=a"])
        .ends(0, "");
    project
        .converse("/var set hint=lost\n/script open 1\n/script reapply file=calc.py --param range=1 hint=\"two words\"")
        .ends(0, "");
    assert!(mock.told().ends_with("two words") && project.read("calc.py") == "x = 1\n");
}

#[test]
fn a_failed_step_stops_the_run_which_goes_on_from_there() {
    let script = "/run echo one >> log\n/run echo kept -> said\n/run test -e ready\n/run echo {{said}} >> log\n";
    let (_mock, project) = saying(&[("s.txt", script)], &[]);
    project.run(&["run", "s.txt"]).ends(1, "s.txt, line 3: exit status 1");
    project.converse("/script open s.txt").prints("  2 [v] /run echo kept -> said\n  3 /run test");
    project.write("ready", "");
    project.run(&["run", "--resume", "s.txt"]).ends(0, "in 2 steps");
    assert_eq!(project.read("log"), "one\nkept\n");
    project.write("s.txt", "[v] /run echo skipped >> log\n/run echo last >> log\n");
    project.converse("/script apply -y s.txt").ends(0, "in 1 step");
    assert_eq!(
        [project.read("log"), project.read("s.txt")],
        ["one\nkept\nlast\n", "/run echo skipped >> log\n/run echo last >> log\n"]
    );
}

#[test]
fn a_program_may_fail_if_the_next_line_asks_about_it() {
    let (mock, project) = saying(&[("s.txt", "/run {{run}}\nwhy?\n")], &[]);
    project.changes_nothing(&["run", "s.txt", "run=ls absent; touch a"], 0, "line 1: exit status 2");
    assert!(mock.told().contains("absent;") && mock.told().ends_with("why?"));
}

#[test]
fn a_faulty_script_is_refused_before_it_starts() {
    let (_mock, project) = saying(&[], &[]);
    for (line, fault) in [
        ("/raed a", "s.txt, line 2: there is no /raed"),
        ("GATE: md > :NOWHERE", "line 2: there is no line :NOWHERE"),
        ("GATE: what", "line 2: write a gate as"),
    ] {
        project.write("s.txt", format!("/run touch a\n{line}\n"));
        project.changes_nothing(&["run", "s.txt"], 2, fault);
    }
    project.write("s.txt", b"\xff\xfe/\0");
    project.changes_nothing(&["run", "s.txt"], 2, "s.txt is binary or UTF-16");
    project.changes_nothing(&["run", "team-sumarize"], 2, "did you mean team-summarize?");
    project.write("s.txt", "/script apply -y s.txt\n");
    project.changes_nothing(&["run", "--trust", "s.txt"], 2, "s.txt starts itself");
    project.changes_nothing(&["-p", "/script apply s.txt"], 3, "add -y");
}

#[test]
fn a_gate_sends_a_script_back_until_the_reply_will_do() {
    let gate =
        ("../config/kinglet/proc/has.py", "import sys\nif sys.argv[1] not in sys.stdin.read(): print('FAIL: not yet')");
    let (mock, project) =
        saying(&[gate, ("s.txt", ":AGAIN\nguess\nGATE: has('blue') > :AGAIN\n")], &["red", "green", "blue"]);
    project.run(&["run", "s.txt"]).ends(0, "not yet; going on at :AGAIN");
    assert_eq!(mock.chats().len(), 3);
}

#[test]
fn a_script_is_made_from_history_and_changed_by_commands() {
    let (_mock, project) = saying(&[BUGGY], &[]);
    let typed = "/read calc.py\n/status\nwhy?\n/read absent.c\n/run true\n/script create ctx mine\n/script add /run echo {{x}} $\n/script list";
    project.converse(typed).ends(0, "with 2 steps").prints("mine.txt (open)").prints("team-summarize");
    assert_eq!(project.read(".kinglet/scripts/mine.txt"), "/read calc.py\n/run true\n/run echo {{x}} $\n");
    project.converse("/script create mine").ends(2, "exists already");
    project
        .converse("/script open mine\n/var extract\n/script reset\n/script clear\n/script refresh")
        .ends(0, "Not yet set: x")
        .ends(0, "has 0 steps");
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

#[test]
fn a_resumed_script_has_its_values_and_files_unless_it_gets_others() {
    let script = "/read {{file}}\n/run echo >> log\n/run test -e ready\n/tree\nsum it up\n/save {{out}}\n";
    let (mock, project) = saying(&[("s.txt", script), ("a", "first"), ("b", "second")], &[]);
    project.run(&["run", "s.txt", "file=a", "out=my notes"]).ends(1, "line 3");
    project.run(&["run", "--resume", "s.txt", "file=b", "out=my notes"]).ends(1, "line 3");
    project.write("ready", "");
    project.run(&["run", "--resume", "s.txt"]).ends(0, "");
    assert!(mock.told().contains("second") && project.read("log") == "\n\n" && project.read("my notes") == "Done.\n");
}

#[test]
fn a_search_that_finds_nothing_does_not_stop_a_script() {
    let (mock, project) = saying(&[BUGGY, ("look.txt", "/find zebra --ext py\n/map find zebra\nwhere is it?\n")], &[]);
    project.run(&["run", "look.txt"]).ends(0, "nothing matches");
    assert_eq!(mock.told().matches("Nothing matches.").count(), 2, "{}", mock.told());
    project.run(&["-p", "/find giraffe"]).ends(1, "nothing matches");
}
