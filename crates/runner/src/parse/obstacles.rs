//! Tells a test that cannot start from one that found a fault.

use crate::{Frame, Obstacle, TestId};
use kinglet_workspace::Ending;
use lazy_regex::regex;

pub fn find(id: &TestId, detail: &str, frames: &[Frame], ending: Ending) -> Option<Obstacle> {
    let line = |pattern: &regex::Regex| {
        let line = detail.lines().find(|line| pattern.is_match(line))?;
        Some(line.trim_start_matches("E ").trim().chars().take(300).collect::<String>())
    };
    let unreachable = regex!(
        r"(?i)connection refused|ECONNREFUSED|network is unreachable|ENETUNREACH|EAI_AGAIN|failure in name resolution|could not resolve host|couldn't resolve host|could not connect to server|connection to server .* failed|can't connect to .*server"
    );
    let missing = regex!(
        r"ModuleNotFoundError: |: No module named |Cannot find (?:module|package) |fixture '.*' not found|No space left on device"
    );
    let unbuildable = regex!(
        r"^error(?:\[E\d+\])?: (?:[^t]|t[^e])|^\S+:\d+(?::\d+)?: (?:fatal )?error: |^\S+\.go:\d+:\d+: |COMPILATION ERROR|error TS\d+|^\W*(?:E +)?(?:SyntaxError|IndentationError|TabError|ImportError): |: (?:command )?not found$|is not recognized as an|No rule to make target|^ERROR: |: error: unrecognized arguments"
    );
    let is_test = id.name().is_some() && !detail.contains("Failed to import test module");
    let cannot_execute = matches!(ending, Ending::Exited(126 | 127 | 9009)).then(|| line(regex!(r"\S")));
    let unfetched = line(regex!(r"^error: failed to (?:download|get `)"));
    // pytest itself refused the file, before any of the project's code ran.
    let refused = line(regex!(r"^E  ")).filter(|_| !is_test && frames.is_empty());
    unfetched.map(Obstacle::Setup).or(line(unreachable).map(Obstacle::Network)).or_else(|| {
        let unloadable =
            || line(unbuildable).filter(|line| !line.contains("JSON")).or(cannot_execute.flatten()).or(refused);
        line(missing).or_else(|| if is_test { None } else { unloadable() }).map(Obstacle::Setup)
    })
}
