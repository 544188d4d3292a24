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

type BenchResult<T = ()> = Result<T, Box<dyn Error>>;

/// A path and a range of its lines, counted from 1.
type Region = (String, RangeInclusive<usize>);

/// How many of the best regions count.
const TOP_REGIONS: usize = 3;

fn main() -> BenchResult {
    let Some(file) = std::env::args().skip(1).find(|word| word != "--bench") else { return Ok(()) };
    let mut tasks = 0;
    let mut every = 0;
    let mut any = 0;
    for line in fs::read_to_string(file)?.lines() {
        let task: Value = line.parse()?;
        let hunks = changed_regions(&task);
        if hunks.is_empty() {
            continue;
        }
        let top = locate(&task)?;
        let found = hunks.iter().filter(|hunk| top.iter().any(|region| overlap(hunk, region))).count();
        tasks += 1;
        every += usize::from(found == hunks.len());
        any += usize::from(found > 0);
        if found < hunks.len() {
            println!("{}: wanted {hunks:?}, got {top:?}", task["id"]);
        }
    }
    println!("of {tasks} tasks, the top three regions hold every changed place in {every}, and at least one in {any}");
    Ok(())
}

fn overlap(left: &Region, right: &Region) -> bool {
    let (left_path, left_lines) = left;
    let (right_path, right_lines) = right;
    left_path == right_path && right_lines.start() <= left_lines.end() && left_lines.start() <= right_lines.end()
}

/// Returns the lines of the task's existing files that its reference solution changes.
fn changed_regions(task: &Value) -> Vec<Region> {
    let mut regions = Vec::new();
    for (path, new) in task["reference"].as_object().into_iter().flatten() {
        let (Some(old), Some(new)) = (task["files"][path].as_str(), new.as_str()) else { continue };
        let diff = TextDiff::from_lines(old, new);
        for operation in diff.ops().iter().filter(|operation| operation.tag() != DiffTag::Equal) {
            let range = operation.old_range();
            let lines = if range.is_empty() { around_insertion(old, range.start) } else { range.start + 1..=range.end };
            regions.push((path.clone(), lines));
        }
    }
    regions
}

/// Returns the range between the lines of code on either side of an insertion after line `after`.
fn around_insertion(text: &str, after: usize) -> RangeInclusive<usize> {
    let code_lines: Vec<usize> =
        (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).map(|(number, _)| number).collect();
    let next = code_lines.partition_point(|&number| number <= after);
    let first = code_lines.get(next.saturating_sub(1)).copied().unwrap_or(1);
    let last = code_lines.get(next).copied().unwrap_or(usize::MAX);
    first..=last
}

/// Writes the task's project to a temporary folder, and asks Kinglet for its best regions.
fn locate(task: &Value) -> BenchResult<Vec<Region>> {
    let scratch = tempfile::tempdir()?;
    for (path, text) in task["files"].as_object().into_iter().flatten() {
        let file = scratch.path().join("project").join(path);
        fs::create_dir_all(file.parent().ok_or("no folder")?)?;
        fs::write(file, text.as_str().unwrap_or_default())?;
    }
    let suspects = top_regions(scratch.path(), &["suspects"])?;
    if !suspects.is_empty() {
        return Ok(suspects);
    }
    top_regions(scratch.path(), &["locate", task["prompt"].as_str().unwrap_or_default()])
}

/// Runs `kinglet map` with `words`, and returns the first regions of the table that it prints.
fn top_regions(scratch: &Path, words: &[&str]) -> BenchResult<Vec<Region>> {
    let mut kinglet = Command::new(env!("CARGO_BIN_EXE_kinglet"));
    kinglet.args(["--json", "--workspace"]).arg(scratch.join("project")).arg("map").args(words);
    kinglet.envs(["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"].map(|name| (name, scratch.join("home"))));
    let output = kinglet.output()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let events: Vec<Value> = printed.lines().filter_map(|line| line.parse().ok()).collect();
    let rows = events.iter().filter_map(|event| event["rows"].as_array()).flatten();
    Ok(rows.filter_map(|row| parse_region(row[0].as_str()?)).take(TOP_REGIONS).collect())
}

/// Parses `PATH:FIRST-LAST`.
fn parse_region(text: &str) -> Option<Region> {
    let (path, lines) = text.rsplit_once(':')?;
    let (first, last) = lines.split_once('-')?;
    Some((path.to_owned(), first.parse().ok()?..=last.parse().ok()?))
}
