//! Which lines the failing tests run, and how far those are peculiar to them.

use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::TestId;
use kinglet_workspace::ProjectPath;

const LARGEST_REPORT: u64 = 64 << 20;

/// For each line that a failing test runs, from 0 to 1: 1 if every failing test runs it and nothing else does.
#[derive(Debug, Clone, Default)]
pub struct Coverage(pub BTreeMap<ProjectPath, BTreeMap<usize, f32>>);

/// How often each line ran.
pub(crate) type Counts = BTreeMap<ProjectPath, BTreeMap<usize, f32>>;

impl Coverage {
    /// Each line of `report` is a test's id and the lines that it ran, by file. The measure is Ochiai's.
    pub(crate) fn of_pytest(report: &str, folder: &ProjectPath, failing: &[TestId]) -> Self {
        let tests =
            report.lines().filter_map(|line| serde_json::from_str::<(String, BTreeMap<String, Vec<usize>>)>(line).ok());
        let (mut by_failing, mut by_all, mut seen, mut failures) = (Counts::new(), Counts::new(), BTreeSet::new(), 0.0);
        for (id, files) in tests.filter(|(id, _)| seen.insert(id.clone())) {
            let fails = failing.iter().any(|test| test.covers(&TestId(id.clone())));
            failures += f32::from(fails);
            for (path, lines) in files.iter().filter_map(|(file, lines)| Some((folder.join(file)?, lines))) {
                for counts in [Some(&mut by_all), fails.then_some(&mut by_failing)].into_iter().flatten() {
                    let counts = counts.entry(path.clone()).or_default();
                    lines.iter().for_each(|line| *counts.entry(*line).or_default() += 1.0);
                }
            }
        }
        Self::weighed(by_failing, &by_all, |failing, all| failing / (failures * all).sqrt())
    }

    /// V8 counts for a whole process, so this compares a run of the failing tests with one of all.
    pub(crate) fn of_runs(by_failing: Counts, by_all: &Counts) -> Self {
        Self::weighed(by_failing, by_all, |failing, all| (failing / all).sqrt())
    }

    fn weighed(mut by_failing: Counts, by_all: &Counts, measure: impl Fn(f32, f32) -> f32) -> Self {
        for (path, lines) in &mut by_failing {
            lines.retain(|_, count| *count > 0.0);
            for (line, count) in lines {
                let all = by_all.get(path).and_then(|lines| lines.get(line)).map_or(*count, |all| all.max(*count));
                *count = measure(*count, all);
            }
        }
        Self(by_failing)
    }
}

/// What Node wrote to `reports` about the files under `root`. It counts in UTF-16, and gives inner ranges after outer ones.
pub(crate) fn v8_counts(reports: &Path, root: &Path) -> Counts {
    let files = reports
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|it| it.metadata().is_ok_and(|it| it.is_file() && it.len() < LARGEST_REPORT));
    let (mut counts, prefix) = (Counts::new(), format!("file://{}/", root.display()));
    for report in files.filter_map(|file| serde_json::from_slice::<Value>(&std::fs::read(file.path()).ok()?).ok()) {
        for script in report["result"].as_array().into_iter().flatten() {
            let url = script["url"].as_str().unwrap_or_default().replace("%20", " ");
            let path = url.strip_prefix(&prefix).filter(|it| !it.contains("node_modules/")).and_then(ProjectPath::new);
            let Some((Ok(text), path)) = path.map(|path| (std::fs::read_to_string(path.under(root)), path)) else {
                continue;
            };
            let starts = Vec::from_iter(text.split('\n').scan(0, |offset, line| {
                let start = *offset + line.len() - line.trim_start().len();
                *offset += line.encode_utf16().count() + 1;
                Some(start as u64)
            }));
            let mut ran = vec![0.0; starts.len()];
            let functions = script["functions"].as_array().into_iter().flatten();
            for range in functions.filter_map(|function| function["ranges"].as_array()).flatten() {
                let [first, end] = ["startOffset", "endOffset"]
                    .map(|key| starts.partition_point(|start| Some(*start) < range[key].as_u64()));
                ran.get_mut(first..end).unwrap_or_default().fill(range["count"].as_f64().unwrap_or(0.0) as f32);
            }
            let lines = counts.entry(path).or_default();
            (1..).zip(ran).for_each(|(line, count)| *lines.entry(line).or_default() += count);
        }
    }
    counts
}
