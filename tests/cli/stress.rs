//! Kills, rivals, a tree that cannot be written, and a very long conversation.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::mock::*;
use crate::support::*;

const FILES: [&str; 3] = ["a.txt", "b.txt", "deep/c.txt"];

/// Returns a fixed sequence of shares of `whole`, which the golden ratio spreads evenly.
fn moments(whole: Duration, count: u32) -> impl Iterator<Item = Duration> {
    (1..=count).map(move |number| whole.mul_f64((f64::from(number) * 0.618_034).fract()))
}

/// Starts Kinglet with `lines` as its whole input, and does not wait for it.
fn start(project: &Project, arguments: &[&str], lines: &str) -> Child {
    let mut child =
        project.command(arguments).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
    child
}

fn kill_after(moment: Duration, mut child: Child) {
    std::thread::sleep(moment);
    child.kill().unwrap();
    child.wait().unwrap();
}

/// Returns the text of a long file that begins with `word`.
fn version(word: &str) -> String {
    format!("{word}\n{}", "filler\n".repeat(3000))
}

/// Starts a model that answers a prompt of `OLD NEW` by changing all of [`FILES`] in one step.
fn renamer() -> (Mock, Project) {
    let mock = Mock::openai(1_000_000, |_, chat: &Value| {
        let last = chat["messages"].as_array().unwrap().last().unwrap();
        let mut words = last["content"].as_str().unwrap().split_whitespace().rev();
        let new = words.next().unwrap();
        let old = words.next().unwrap_or_default();
        let blocks = FILES.map(|file| format!("{file}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"));
        let text = if new.starts_with("word") { blocks.concat() } else { "Done.".to_owned() };
        Response::events([json!({"choices": [{"delta": {"content": text}, "finish_reason": "stop"}]})])
    });
    let project = mock.project(&[]);
    project.settings("mode = 'agent'\nagent.critic = false\nagent.verify = false\nworkspace.auto_scan = false");
    for file in FILES {
        project.write(file, version("word0"));
    }
    (mock, project)
}

#[test]
fn killed_while_editing_and_saving_every_file_is_whole_and_the_conversation_resumes() {
    let (mock, project) = renamer();
    let lines = |old: &str, new: &str| format!("{old} {new}\n/memory add {new}\n/config set vars.last {new}\n");
    let started = Instant::now();
    assert!(start(&project, &["--yes"], &lines("word0", "word1")).wait().unwrap().success());
    let mut current = "word1".to_owned();
    let mut outcomes = [0, 0];
    for (number, moment) in (2..).zip(moments(started.elapsed().mul_f32(1.3), 180)) {
        let new = format!("word{number}");
        kill_after(moment, start(&project, &["--yes", "-c"], &lines(&current, &new)));
        assert!(
            FILES.iter().all(|file| [version(&current), version(&new)].contains(&project.read(file))),
            "at {moment:?}"
        );
        let ran = project.piping(&["-c"], "/memory\n/clear").ends(0, "");
        assert!(!ran.stderr.contains("memory was damaged") && !ran.stderr.contains("ignoring"), "{ran:?}");
        let is_changed = project.read(FILES[0]) == version(&new);
        outcomes[usize::from(is_changed)] += 1;
        current = if is_changed { new } else { current };
        assert!(
            FILES.iter().all(|file| project.read(file) == version(&current)) && project.files().len() == 3,
            "at {moment:?}"
        );
    }
    assert!(outcomes.iter().all(|&count| count > 0), "{outcomes:?}");
    project.piping(&["-c"], "still there?\n/history 1").ends(0, "").prints("word0 word1");
    assert!(mock.told().ends_with("still there?"));
}

#[test]
fn killed_while_repairing_in_place_the_file_is_as_it_was_or_mended() {
    let project = Project::new(&[BUGGY, TEST]);
    // With so quick a test, more of the kills come while a file is being written.
    let python = in_target("test-tools/venv/bin/python");
    let test = format!("'{}' -B -c 'import test_calc; test_calc.test_add()'", python.display());
    let fix = ["fix", "--yes", "--no-model", "--in-place", "--test", &test];
    let started = Instant::now();
    project.run(&fix).ends(0, "Fixed");
    for moment in moments(started.elapsed(), 20) {
        project.write(BUGGY.0, BUGGY.1);
        kill_after(moment, start(&project, &fix, ""));
        wait_until("the journal is free", || {
            project.converse("/undo").stderr.lines().all(|line| !line.contains("another Kinglet"))
        });
        assert!(
            [BUGGY.1, MENDED].contains(&&*project.read(BUGGY.0)) && project.read(TEST.0) == TEST.1,
            "at {moment:?}"
        );
    }
}

#[test]
fn two_kinglets_in_one_project_lose_nothing() {
    let mock = Mock::counting();
    let project = mock.project(&[]);
    let lines = |name| {
        let round = |number| {
            format!(
                "{name} says {number}\n/save {name}{number}.txt\n\
                 /memory add {name} {number}\n/config set vars.{name}{number} x\n"
            )
        };
        (0..15).map(round).collect::<String>()
    };
    for mut child in ["left", "right"].map(|name| start(&project, &["--yes"], &lines(name))) {
        assert!(child.wait().unwrap().success());
    }
    let shown = project.converse("/memory\n/history").stdout;
    assert_eq!(
        (shown.matches("left ").count(), shown.matches("right ").count(), project.files().len()),
        (16, 16, 30),
        "{shown}"
    );
    assert_eq!(project.read(SETTINGS).matches("= \"x\"").count(), 30);
    project.converse(&"/undo\n".repeat(30)).ends(0, "Undid");
    assert!(project.files().is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_only_tree_is_read_and_a_change_is_refused_with_the_cause() {
    let (_mock, project) = renamer();
    let before = project.files();
    let mut command = std::process::Command::new("unshare");
    command.args([
        "-rm",
        "sh",
        "-c",
        r#"mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && cd "$0" && exec "$@""#,
    ]);
    command
        .arg(&project.root)
        .args([KINGLET, "--yes", "-p", "word0 word1"])
        .envs(project.prepared_environment())
        .stdin(Stdio::null());
    Ran::from(command.output().unwrap()).ends(1, "ead-only").prints("+word1");
    assert_eq!(project.files(), before);
    project.run(&["--yes", "-p", "word0 word1"]).ends(0, "Changed");
}

/// Returns the resident memory of a process that no file backs.
#[cfg(target_os = "linux")]
fn anonymous_kilobytes(process: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let figure = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    figure.trim_end_matches("kB").trim().parse().unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn memory_stays_flat_through_a_thousand_turns() {
    let reply = |number: usize| (0..150).map(|word| format!("w{} ", word * number % 997)).collect::<String>();
    let mock = Mock::openai(2048, move |number, _| {
        Response::events([
            json!({"choices": [{"delta": {"content": reply(number % 900 + 1)}, "finish_reason": "stop"}]}),
        ])
    });
    let project = mock.project(&[]);
    let mut child = project.command(&["--json"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut events = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut kilobytes_after = |turns: usize| {
        for turn in 0..turns {
            writeln!(input, "question {turn}").unwrap();
            let done = events.by_ref().map(Result::unwrap).find(|line| line.contains("\"done\"")).unwrap();
            assert!(done.contains("\"status\":0"));
        }
        anonymous_kilobytes(child.id())
    };
    let early = kilobytes_after(200);
    let late = kilobytes_after(800);
    assert!(late < early + 500, "{early} kB, then {late} kB");
    drop(input);
    child.wait().unwrap();
    project.piping(&["-c"], "more").ends(0, "");
}
