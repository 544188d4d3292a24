//! Reads the logs written during a test run by probes (inserted logging code) and by the pytest line tracer.
//!
//! The tests can write to a log too, so its size is capped on reading and malformed lines are skipped.

use kinglet_base::ProjectPath;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::TestId;

/// No more bytes than this are read from a log.
const MAX_LOG_BYTES: u64 = 64 << 20;

/// One report of one probe. Each kind of probe fills in its own fields.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Observation {
    /// The number that the probe was given.
    pub probe: usize,
    /// How many times the probe was reached since its previous report.
    pub count: u32,
    /// Each recorded value, formatted by its own language, or `None` if it could not be evaluated.
    pub values: Vec<Option<String>>,
    /// One character for each predicate: `1`, `0`, or `-` if it could not be evaluated.
    pub truths: String,
    /// The call that was seen, if the probe watches a function.
    pub call: Option<ObservedCall>,
}

/// One call of a watched function. Inputs and outcomes are digests, which are only good for comparing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct ObservedCall {
    /// The digest of what the function was called with.
    pub input: String,
    /// The digest of the result together with the arguments afterwards, or the class of the exception.
    pub outcome: String,
    /// Whether the call ended in an error that the project's code did not raise deliberately.
    pub crashed: bool,
    /// If a probe generated this input by varying one from a test, the digest of that original input.
    pub near: Option<String>,
}

/// The project's lines that one test ran.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Trace {
    /// The test that was traced.
    pub test: TestId,
    /// By file and line, the step at which the line last ran. Later steps have greater numbers.
    pub lines: BTreeMap<ProjectPath, BTreeMap<usize, u64>>,
}

/// A line of the tracer's log: a test's id, and by file and line the step at which the line last ran.
type LoggedTrace = (String, BTreeMap<String, BTreeMap<usize, u64>>);

/// Reads and removes the log of the probes.
pub(crate) fn take_observations(log: &Path) -> Vec<Observation> {
    take_lines(log)
}

/// Reads and removes the tracer's log. Paths in the log are relative to `folder`, where the tests ran.
pub(crate) fn take_traces(log: &Path, folder: &ProjectPath) -> Vec<Trace> {
    let mut traces = Vec::new();
    for (id, files) in take_lines::<LoggedTrace>(log) {
        let lines = files.into_iter().filter_map(|(file, lines)| Some((folder.join(&file)?, lines))).collect();
        traces.push(Trace { test: TestId(id), lines });
    }
    traces
}

/// Reads a log of JSON lines and removes it, so that the next run starts a new one.
fn take_lines<T: DeserializeOwned>(log: &Path) -> Vec<T> {
    let is_regular_file = log.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
    if !is_regular_file {
        return Vec::new();
    }
    let Ok(file) = File::open(log) else { return Vec::new() };
    let lines = BufReader::new(file.take(MAX_LOG_BYTES)).split(b'\n').map_while(Result::ok);
    let parsed = lines.filter_map(|line| serde_json::from_slice(&line).ok()).collect();
    let _ = fs::remove_file(log);
    parsed
}
