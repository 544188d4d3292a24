//! Kills, rivals, a tree that cannot be written, and a very long conversation.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::mock::*;
use crate::support::*;

const FILES: [&str; 3] = ["a.txt", "b.txt", "deep/c.txt"];

/// A fixed sequence of shares of `whole`, spread evenly.
fn moments(whole: Duration, count: u32) -> impl Iterator<Item = Duration> {
    (1..=count).map(move |number| whole.mul_f64((f64::from(number) * 0.618_034).fract()))
}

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

fn version(word: &str) -> String {
    format!("{word}\n{}", "filler\n".repeat(3000))
}

/// Answers a prompt of `OLD NEW` by changing all of [`FILES`] in one step.
fn renamer() -> (Mock, Project) {
    let mock = Mock::openai(1_000_000, |_, chat: &Value| {
        let last = chat["messages"].as_array().unwrap().last().unwrap();
        let mut words = last["content"].as_str().unwrap().split_whitespace().rev();
        let (new, old) = (words.next().unwrap(), words.next().unwrap_or_default());
        let blocks = FILES.map(|file| format!("{file}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"));
        let text = if new.starts_with("word") { blocks.concat() } else { "Done.".to_owned() };
        Response::events([json!({"choices": [{"delta": {"content": text}, "finish_reason": "stop"}]})])
    });
    let project = mock.project(&[]);
    project.settings("mode = 'agent'\nagent.critic = false\nagent.verify = false\nworkspace.auto_scan = false");
    FILES.iter().for_each(|file| project.write(file, version("word0")));
    (mock, project)
}

#[test]
fn killed_while_editing_and_saving_every_file_is_whole_and_the_conversation_resumes() {
    let (mock, project) = renamer();
    let lines = |old: &str, new: &str| format!("{old} {new}\n/memory add {new}\n/config set vars.last {new}\n");
    let started = Instant::now();
    assert!(start(&project, &["--yes"], &lines("word0", "word1")).wait().unwrap().success());
    let (mut current, mut outcomes) = ("word1".to_owned(), [0, 0]);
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
    let (project, fix) = (Project::new(&[BUGGY, TEST]), ["fix", "--yes", "--no-model", "--in-place"]);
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
        String::from_iter((0..15).map(|it| {
            format!("{name} says {it}\n/save {name}{it}.txt\n/memory add {name} {it}\n/config set vars.{name}{it} x\n")
        }))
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
    let (before, mut command) = (project.files(), std::process::Command::new("unshare"));
    command.args([
        "-rm",
        "sh",
        "-c",
        r#"mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && cd "$0" && exec "$@""#,
    ]);
    command
        .arg(&project.root)
        .args([KINGLET, "--yes", "-p", "word0 word1"])
        .envs(&project.environment)
        .stdin(Stdio::null());
    Ran::from(command.output().unwrap()).ends(1, "ead-only").prints("+word1");
    assert_eq!(project.files(), before);
    project.run(&["--yes", "-p", "word0 word1"]).ends(0, "Changed");
}

#[cfg(target_os = "linux")]
#[test]
fn memory_stays_flat_through_a_thousand_turns() {
    let reply = |number: usize| String::from_iter((0..150).map(|word| format!("w{} ", word * number % 997)));
    let mock = Mock::openai(2048, move |number, _| {
        Response::events([
            json!({"choices": [{"delta": {"content": reply(number % 900 + 1)}, "finish_reason": "stop"}]}),
        ])
    });
    let project = mock.project(&[]);
    let mut child = project.command(&["--json"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut events) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut kilobytes_after = |turns: usize| {
        for turn in 0..turns {
            writeln!(input, "question {turn}").unwrap();
            assert!(
                events
                    .by_ref()
                    .map(Result::unwrap)
                    .find(|line| line.contains("\"done\""))
                    .unwrap()
                    .contains("\"status\":0")
            );
        }
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        status
            .lines()
            .find_map(|line| line.strip_prefix("RssAnon:")?.trim_end_matches("kB").trim().parse::<u64>().ok())
            .unwrap()
    };
    let (early, late) = (kilobytes_after(200), kilobytes_after(800));
    assert!(late < early + 500, "{early} kB, then {late} kB");
    drop(input);
    child.wait().unwrap();
    project.piping(&["-c"], "more").ends(0, "");
}
