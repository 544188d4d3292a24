//! However Kinglet is stopped, the user's files are as they were and nothing is left running.

use std::process::Stdio;

use crate::support::*;

/// This test fails at once on the original and on a wrecked file, and never passes.
const HOPELESS: (&str, &str) = ("test_calc.py", "import calc\ndef test_a():\n    assert calc.add(1, 1) is calc\n");

#[test]
fn ctrl_c_or_a_kill_in_the_middle_of_a_search() {
    for (name, status, in_place) in
        [("INT", Some(130), false), ("INT", Some(130), true), ("KILL", None, false), ("KILL", None, true)]
    {
        let project = Project::new(&[BUGGY, HOPELESS]);
        let before = project.files();
        let mut command = project.command(&["fix", "--yes", "--seconds", "600"]);
        if in_place {
            command.arg("--in-place");
        }
        let mut kinglet = command.stderr(Stdio::null()).spawn().unwrap();
        wait_until("the search began", || !children(kinglet.id(), "__engine").is_empty());
        if in_place {
            wait_until("a candidate was in the project", || project.read(BUGGY.0).trim() != BUGGY.1.trim());
        }
        let started = children(kinglet.id(), "");
        signal(kinglet.id(), name);
        assert_eq!(kinglet.wait().unwrap().code(), status);
        wait_until("all that it started ended", || !started.iter().copied().any(is_running));
        assert_eq!(project.files(), before, "{name}, in place: {in_place}");
        project.changes_nothing(&["undo"], 1, "nothing to undo");
    }
}
