//! Running real commands: their limits, their output, and that nothing outlives them.

use kinglet_base::quote;
use kinglet_workspace::{ExitReason, Limits, WorkspaceError};
use std::time::Duration;

use crate::support::*;

/// Long enough for a process to act, and short enough for a test to wait out.
const BRIEF: Duration = Duration::from_millis(300);

#[test]
fn each_limit_ends_a_run_by_its_own_name() {
    let project = Project::new(&[]);
    let tree = project.copy();
    let shell = tree.shell(&path(""), permit());
    let memory_hog = "python3 -c 'import time; x = b\"x\" * (300 << 20); time.sleep(100)'";
    for (line, limits, ending) in [
        ("exit 7", ROOMY, ExitReason::Exited(7)),
        ("cat", ROOMY, ExitReason::Exited(0)),
        ("while :; do echo; sleep 0.05; done", Limits { time: BRIEF, ..ROOMY }, ExitReason::TimedOut),
        ("while :; do :; done", Limits { time: BRIEF, ..ROOMY }, ExitReason::TimedOut),
        ("while :; do /bin/sh -c :; done", Limits { time: BRIEF, ..ROOMY }, ExitReason::TimedOut),
        ("sleep 100", Limits { silence: BRIEF, ..ROOMY }, ExitReason::Silent),
        (memory_hog, Limits { memory_bytes: 100 << 20, ..ROOMY }, ExitReason::OutOfMemory),
        ("yes", ROOMY, ExitReason::TooMuchOutput),
    ] {
        assert_eq!(shell.run(line, limits, &Cancel::new()).unwrap().ending, ending, "{line}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn time_spent_waiting_for_a_processor_does_not_count_against_the_limit() {
    let project = Project::new(&[]);
    let tree = project.copy();
    let shell = tree.shell(&path(""), permit());
    let _rivals: Vec<_> = (0..5).map(|_| shell.start(&busy_for(100.0), std::process::Stdio::null()).unwrap()).collect();
    let limits = Limits { time: Duration::from_millis(600), ..ROOMY };
    let outcome = shell.run(&busy_for(0.12), limits, &Cancel::new()).unwrap();
    assert_eq!(outcome.ending, ExitReason::Exited(0), "{outcome:?}");
}

/// Returns a command that works for `seconds` on the first processor. It does so in a thread, as many test runners do.
#[cfg(target_os = "linux")]
fn busy_for(seconds: f32) -> String {
    let script = format!(
        "import os, threading, time
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
def work():
    while time.thread_time() < {seconds}: pass
threading.Thread(target=work).start()"
    );
    format!("python3 -c {}", quote(&script))
}

#[test]
fn long_output_keeps_both_ends_and_says_what_is_missing() {
    let project = Project::new(&[]);
    let tree = project.copy();
    let line = r"printf '\033[31mfirst\377\r\n'; seq 1000000; echo last >&2";
    let output = run(&tree.shell(&path(""), permit()), line).output;
    assert!(output.starts_with("first\u{FFFD}\n1\n"));
    assert!(output.ends_with("1000000\nlast\n"));
    assert!(output.contains(" bytes omitted]"));
    assert!(output.len() < 3 << 20);
}

#[test]
fn nothing_that_a_run_started_outlives_it() {
    let project = Project::new(&[]);
    let tree = project.copy();
    let shell = tree.shell(&path(""), permit());
    let heartbeat = "(while :; do echo >> pulse; sleep 0.02; done) & until [ -s pulse ]; do sleep 0.01; done";
    let pulse = tree.root().join("pulse");
    for (rest, is_cancelled) in [("exit", false), ("sleep 100", true)] {
        let cancel = Cancel::new();
        let result = std::thread::scope(|scope| {
            if is_cancelled {
                scope.spawn(|| {
                    while !pulse.exists() {
                        std::thread::sleep(BRIEF);
                    }
                    cancel.cancel();
                });
            }
            shell.run(&format!("{heartbeat}; {rest}"), ROOMY, &cancel)
        });
        assert_eq!(matches!(result, Err(WorkspaceError::Cancelled)), is_cancelled);
        std::thread::sleep(BRIEF);
        std::fs::remove_file(&pulse).unwrap();
        std::thread::sleep(BRIEF);
        assert!(!pulse.exists(), "{rest}");
    }
}

#[test]
fn quoted_text_stays_text() {
    let project = Project::new(&[]);
    let tree = project.copy();
    let text = "a b'c\"$(echo x) `echo y` *;\\ é";
    let shell = tree.shell(&path(""), permit());
    let line = format!("printf %s {}", quote(text));
    assert_eq!(run(&shell, &line).output, text);
}
