//! Lets the user choose which failing tests to fix. Tests that fail for the same cause are offered as one choice.

use kinglet_base::{Error, Result};
use kinglet_protocol::{Answer, Ask};
use kinglet_runner::TestId;
use kinglet_session::Env;

/// Returns the tests of the causes that the user picks, or all if there is one cause or nobody to ask.
pub fn pick(env: &Env, causes: Vec<Vec<TestId>>) -> Result<Vec<TestId>> {
    if causes.len() == 1 || env.approves {
        return Ok(causes.concat());
    }
    let question = "Which failing tests should be fixed?".to_owned();
    let options = causes.iter().map(|tests| label(tests)).collect();
    let picked = match env.user.ask(Ask::Pick { question, options }) {
        Answer::Yes | Answer::All | Answer::Nobody => causes.concat(),
        Answer::Picked(picked) => picked.iter().filter_map(|&index| causes.get(index)).flatten().cloned().collect(),
        Answer::Typed(_) | Answer::No | Answer::Edit | Answer::Hunks => Vec::new(),
    };
    if picked.is_empty() { Err(Error::not_achieved("no test was picked, so nothing was changed")) } else { Ok(picked) }
}

fn label(tests: &[TestId]) -> String {
    match tests {
        [] => String::new(),
        [only] => only.to_string(),
        [first, rest @ ..] => format!("{first}, and {} more with the same cause", rest.len()),
    }
}
