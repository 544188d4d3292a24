//! Lets the user choose among failures that have different causes. Those with one cause are one job.

use kinglet_runner::TestId;

use crate::session::Session;
use crate::stop::Stop;
use crate::{Answer, Ask};

/// The tests of the causes that the user picks, or all if there is one cause or nobody to ask.
pub fn pick(session: &Session, causes: Vec<Vec<TestId>>) -> Result<Vec<TestId>, Stop> {
    if causes.len() == 1 || session.approves {
        return Ok(causes.concat());
    }
    let options = causes.iter().map(|tests| label(tests)).collect();
    let picked =
        match session.user.ask(Ask::Pick { question: "Which failing tests should be fixed?".to_owned(), options }) {
            Answer::Yes | Answer::All | Answer::Nobody => causes.concat(),
            Answer::Picked(picked) => picked.iter().filter_map(|&index| causes.get(index)).flatten().cloned().collect(),
            Answer::Typed(_) | Answer::No | Answer::Edit => Vec::new(),
        };
    if picked.is_empty() { Err(Stop::not_achieved("no test was picked, so nothing was changed")) } else { Ok(picked) }
}

fn label(tests: &[TestId]) -> String {
    match tests {
        [] => String::new(),
        [only] => only.to_string(),
        [first, rest @ ..] => format!("{first}, and {} more with the same cause", rest.len()),
    }
}
