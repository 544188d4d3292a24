//! Distinguishes failures caused by the environment or by a load error from tests that ran and found a bug.

use kinglet_workspace::ExitReason;
use lazy_regex::regex;
use regex::Regex;

use crate::{Frame, Obstacle, TestId};

/// The most characters of a line of output that an [`Obstacle`] quotes.
const MAX_QUOTE_CHARS: usize = 300;
/// The exit statuses with which a shell reports that it could not execute or find a program. Windows uses 9009.
const CANNOT_EXECUTE: [i32; 3] = [126, 127, 9009];

/// What kept the test `id` from running properly, judged by its part of the output and by how the command ended.
pub fn find(id: &TestId, detail: &str, frames: &[Frame], ending: ExitReason) -> Option<Obstacle> {
    // Checked first, because a failed download also prints a network error but is a setup problem.
    if let Some(line) = unfetched_dependency(detail) {
        return Some(Obstacle::Setup(line));
    }
    if let Some(line) = unreachable_service(detail) {
        return Some(Obstacle::Network(line));
    }
    if let Some(line) = missing_requirement(detail) {
        return Some(Obstacle::Setup(line));
    }
    let has_started = id.name().is_some() && !detail.contains("Failed to import test module");
    if has_started { None } else { load_error(detail, frames, ending).map(Obstacle::Setup) }
}

fn unfetched_dependency(detail: &str) -> Option<String> {
    quote_line(detail, regex!(r"^error: failed to (?:download|get `)"))
}

fn unreachable_service(detail: &str) -> Option<String> {
    let unreachable = regex!(
        r"(?i)connection refused|ECONNREFUSED|network is unreachable|ENETUNREACH|EAI_AGAIN|failure in name resolution|could not resolve host|couldn't resolve host|could not connect to server|connection to server .* failed|can't connect to .*server"
    );
    quote_line(detail, unreachable)
}

fn missing_requirement(detail: &str) -> Option<String> {
    let missing = regex!(
        r"ModuleNotFoundError: |: No module named |Cannot find (?:module|package) |fixture '.*' not found|No space left on device"
    );
    quote_line(detail, missing)
}

/// The line that says why a whole file or command could not be built, loaded or executed.
fn load_error(detail: &str, frames: &[Frame], ending: ExitReason) -> Option<String> {
    let unbuildable = regex!(
        r"^error(?:\[E\d+\])?: (?:[^t]|t[^e])|^\S+:\d+(?::\d+)?: (?:fatal )?error: |^\S+\.go:\d+:\d+: |COMPILATION ERROR|error TS\d+|^\W*(?:E +)?(?:SyntaxError|IndentationError|TabError|ImportError): |: (?:command )?not found$|is not recognized as an|No rule to make target|^ERROR: |: error: unrecognized arguments"
    );
    // JavaScript also throws a `SyntaxError` for bad JSON, from code that is already running.
    if let Some(line) = quote_line(detail, unbuildable)
        && !line.contains("JSON")
    {
        return Some(line);
    }
    let cannot_execute = matches!(ending, ExitReason::Exited(status) if CANNOT_EXECUTE.contains(&status));
    if cannot_execute && let Some(line) = quote_line(detail, regex!(r"\S")) {
        return Some(line);
    }
    // Without frames, pytest itself refused the file, before any of the project's code ran.
    if frames.is_empty() { quote_line(detail, regex!(r"^E  ")) } else { None }
}

/// The first line of `detail` that matches `pattern`, shortened and without pytest's mark for an error.
fn quote_line(detail: &str, pattern: &Regex) -> Option<String> {
    let line = detail.lines().find(|line| pattern.is_match(line))?;
    Some(line.trim_start_matches("E ").trim().chars().take(MAX_QUOTE_CHARS).collect())
}
