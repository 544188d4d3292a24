//! Scripts: their faults, their gates, and going on after a stop.

use crate::harness::*;

#[test]
fn a_failed_step_stops_the_run_which_goes_on_from_there() {
    let script = "/run echo one >> log\n/run echo kept -> said\n/run test -e ready\n/run echo {{said}} >> log\n";
    let project = Project::saying(&[("s.txt", script)], &[]);
    project.launch().script("s.txt", &[]).ends(NotAchieved, "s.txt, line 3: exit status 1");
    project.converse("/script open s.txt").prints("  2 [v] /run echo kept -> said\n  3 /run test");
    project.write("ready", "");
    project.launch().resume_script("s.txt", &[]).ends(Done, "in 2 steps");
    assert_eq!(project.read("log"), "one\nkept\n");

    project.write("s.txt", "[v] /run echo skipped >> log\n/run echo last >> log\n");
    project.converse("/script apply -y s.txt").ends(Done, "in 1 step");
    assert_eq!(project.read("log"), "one\nkept\nlast\n");
    assert_eq!(project.read("s.txt"), "/run echo skipped >> log\n/run echo last >> log\n");
}

#[test]
fn a_script_whose_every_step_is_marked_as_done_is_not_run_again() {
    let project = Project::saying(&[("s.txt", "[v] /run echo one >> log\n[v] /run echo two >> log\n")], &[]);
    project.launch().resume_script("s.txt", &[]).ends(Done, "is marked as done").changes_nothing();
    project.launch().script("s.txt", &[]).ends(Done, "in 2 steps");
    assert_eq!(project.read("log"), "one\ntwo\n");
}

#[test]
fn a_program_may_fail_if_the_next_line_asks_about_it() {
    let project = Project::saying(&[("s.txt", "/run {{run}}\nwhy?\n")], &[]);
    project.launch().script("s.txt", &["run=ls absent; touch a"]).ends(Done, "line 1: exit status 2").changes_nothing();
    let told = project.model.told();
    assert!(told.contains("absent;") && told.ends_with("why?"), "{told}");
}

#[test]
fn a_faulty_script_is_refused_before_it_starts() {
    let project = Project::saying(&[], &[]);
    for (line, fault) in [
        ("/raed a", "s.txt, line 2: there is no /raed"),
        ("GATE: md > :NOWHERE", "line 2: there is no line :NOWHERE"),
        ("GATE: what", "line 2: write a gate as"),
    ] {
        project.write("s.txt", format!("/run touch a\n{line}\n"));
        project.launch().script("s.txt", &[]).ends(BadUsage, fault).changes_nothing();
    }
    project.write("s.txt", b"\xff\xfe/\0");
    project.launch().script("s.txt", &[]).ends(BadUsage, "s.txt is binary or UTF-16").changes_nothing();
    project.launch().script("team-sumarize", &[]).ends(BadUsage, "did you mean team-summarize?").changes_nothing();
    project.write("s.txt", "/script apply -y s.txt\n");
    project.launch().trust().script("s.txt", &[]).ends(BadUsage, "s.txt starts itself").changes_nothing();
    project.prompt("/script apply s.txt").ends(NeededApproval, "add -y").changes_nothing();
}

#[test]
fn a_gate_sends_a_script_back_until_the_reply_will_do() {
    let gate =
        ("../config/kinglet/proc/has.py", "import sys\nif sys.argv[1] not in sys.stdin.read(): print('FAIL: not yet')");
    let script = ("s.txt", ":AGAIN\nguess\nGATE: has('blue') > :AGAIN\n");
    let project = Project::saying(&[gate, script], &["red", "green", "blue"]);
    project.launch().script("s.txt", &[]).ends(Done, "not yet; going on at :AGAIN");
    assert_eq!(project.model.requests().len(), 3);
}

#[test]
fn a_script_is_made_from_history_and_changed_by_commands() {
    let project = Project::saying(&[BUGGY], &[]);
    let lines = "/read calc.py\n/status\nwhy?\n/read absent.c\n/run true\n\
        /script create ctx mine\n/script add /run echo {{x}} $\n/script list";
    project.converse(lines).ends(Done, "with 2 steps").prints("mine.txt (open)").prints("team-summarize");
    assert_eq!(project.read(".kinglet/scripts/mine.txt"), "/read calc.py\n/run true\n/run echo {{x}} $\n");
    project.converse("/script create mine").ends(BadUsage, "exists already");
    project
        .converse("/script open mine\n/var extract\n/script reset\n/script clear\n/script refresh")
        .ends(Done, "Not yet set: x")
        .says("has 0 steps");
}

#[test]
fn a_resumed_script_has_its_values_and_files_unless_it_gets_others() {
    let script = "/read {{file}}\n/run echo >> log\n/run test -e ready\n/tree\nsum it up\n/save {{out}}\n";
    let project = Project::saying(&[("s.txt", script), ("a", "first"), ("b", "second")], &[]);
    project.launch().script("s.txt", &["file=a", "out=my notes"]).ends(NotAchieved, "line 3");
    project.launch().resume_script("s.txt", &["file=b", "out=my notes"]).ends(NotAchieved, "line 3");
    project.write("ready", "");
    project.launch().resume_script("s.txt", &[]).ends(Done, "");
    assert!(project.model.told().contains("second"));
    assert_eq!(project.read("log"), "\n\n");
    assert_eq!(project.read("my notes"), "Done.\n");
}

#[test]
fn a_search_that_finds_nothing_does_not_stop_a_script() {
    let script = ("look.txt", "/find zebra --ext py\n/map find zebra\nwhere is it?\n");
    let project = Project::saying(&[BUGGY, script], &[]);
    project.launch().script("look.txt", &[]).ends(Done, "nothing matches");
    let told = project.model.told();
    assert_eq!(told.matches("Nothing matches.").count(), 2, "{told}");
    project.prompt("/find giraffe").ends(NotAchieved, "nothing matches");
}
