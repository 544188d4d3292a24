//! How often the lines that need changing are in the top three regions: `cargo bench --bench locate -- TASKS.jsonl`.
//!
//! Each line is a task: `files` and the changed `reference` files, both texts by path, and a `prompt`. A task that only
//! adds files is left out. If the project's tests fail, they are the clue; otherwise the prompt is.

use serde_json::Value;
use similar::{DiffTag, TextDiff};
use std::error::Error;
use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::Command;

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<()> {
    let Some(file) = std::env::args().skip(1).find(|word| word != "--bench") else { return Ok(()) };
    let (mut tasks, mut every, mut any) = (0, 0, 0);
    for line in fs::read_to_string(file)?.lines() {
        let (task, scratch) = (line.parse::<Value>()?, tempfile::tempdir()?);
        let hunks = hunks(&task);
        if hunks.is_empty() {
            continue;
        }
        for (path, text) in task["files"].as_object().into_iter().flatten() {
            let file = scratch.path().join("project").join(path);
            fs::create_dir_all(file.parent().ok_or("no folder")?)?;
            fs::write(file, text.as_str().unwrap_or_default())?;
        }
        let mut top = ranked(scratch.path(), &["suspects"])?;
        if top.is_empty() {
            top = ranked(scratch.path(), &["locate", task["prompt"].as_str().unwrap_or_default()])?;
        }
        let is_found = |(path, lines): &&(String, RangeInclusive<usize>)| {
            top.iter()
                .any(|(file, region)| file == path && region.start() <= lines.end() && lines.start() <= region.end())
        };
        let found = hunks.iter().filter(is_found).count();
        (tasks, every, any) = (tasks + 1, every + usize::from(found == hunks.len()), any + usize::from(found > 0));
        if found < hunks.len() {
            println!("{}: wanted {hunks:?}, got {top:?}", task["id"]);
        }
    }
    println!("of {tasks} tasks, the top three regions hold every changed place in {every}, and at least one in {any}");
    Ok(())
}

/// An insertion is at the lines of code on either side of it.
fn hunks(task: &Value) -> Vec<(String, RangeInclusive<usize>)> {
    let mut hunks = Vec::new();
    for (path, new) in task["reference"].as_object().into_iter().flatten() {
        let (Some(old), Some(new)) = (task["files"][path].as_str(), new.as_str()) else { continue };
        let filled = Vec::from_iter(
            (1..).zip(old.lines()).filter(|(_, line)| !line.trim().is_empty()).map(|(number, _)| number),
        );
        for operation in TextDiff::from_lines(old, new).ops().iter().filter(|it| it.tag() != DiffTag::Equal) {
            let (range, next) =
                (operation.old_range(), filled.partition_point(|&number| number <= operation.old_range().start));
            let around = filled.get(next.saturating_sub(1)).copied().unwrap_or(1)
                ..=filled.get(next).copied().unwrap_or(usize::MAX);
            hunks.push((path.clone(), if range.is_empty() { around } else { range.start + 1..=range.end }));
        }
    }
    hunks
}

fn ranked(scratch: &Path, words: &[&str]) -> Outcome<Vec<(String, RangeInclusive<usize>)>> {
    let mut kinglet = Command::new(env!("CARGO_BIN_EXE_kinglet"));
    kinglet.args(["--json", "--workspace"]).arg(scratch.join("project")).arg("map").args(words);
    let output = kinglet
        .envs(["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"].map(|name| (name, scratch.join("home"))))
        .output()?;
    let events =
        Vec::from_iter(String::from_utf8_lossy(&output.stdout).lines().filter_map(|line| line.parse::<Value>().ok()));
    let rows = events.iter().filter_map(|event| event["rows"].as_array()).flatten();
    let places = rows.filter_map(|row| {
        let (path, lines) = row[0].as_str()?.rsplit_once(':')?;
        let (first, last) = lines.split_once('-')?;
        Some((path.to_owned(), first.parse().ok()?..=last.parse().ok()?))
    });
    Ok(places.take(3).collect())
}
