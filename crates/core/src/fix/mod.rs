//! `kinglet fix`: run the tests, search for a change that makes the failing ones pass, offer it.

mod diagnosis;
mod offer;
pub mod setup;
mod targets;

use kinglet_model::{Host, Model, ModelError};
use kinglet_solve::{Outcome, Repair};
use std::num::NonZeroU32;
use std::time::Duration;

use crate::providers::{Providers, SideModel};
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::{count, list};
use crate::{Event, Progress};
use diagnosis::Diagnosis;
use targets::Targets;

#[derive(Debug, Clone, Default)]
pub struct FixRequest {
    /// Tests to fix, and source files or folders to look in.
    pub targets: Vec<String>,
    pub test: Option<String>,
    pub seconds: Option<NonZeroU32>,
    pub in_place: bool,
}

pub fn run(session: &Session, providers: &mut Providers, request: &FixRequest) -> Result<String, Stop> {
    let (workspace, user, settings) = (session.workspace, &session.user, &session.settings);
    // Before a suite that may take ten minutes.
    if let (Some(Host::Local), Some(name)) = (&settings.host, &settings.model)
        && let Err(unknown @ ModelError::Unknown { .. }) = session.store()?.describe(name, &user.cancel)
    {
        return Err(unknown.into());
    }
    let targets = Targets::resolve(session, request)?;
    let time = settings.search_time(request.seconds);
    let limits = settings.test_limits(time);
    let mut tester = setup::tester(session, targets.suite.clone(), limits, request.in_place)?;
    let (chosen, before) = match diagnosis::diagnose(session, &mut tester, &targets)? {
        Diagnosis::Green(message) => return Ok(message),
        Diagnosis::Failing { chosen, whole_suite } => (chosen, whole_suite),
    };

    user.waiting("Checking that the tests can judge a fix");
    let repair = Repair::prepare(workspace, &mut tester, chosen, before, targets.focus, &user.cancel)?;
    if !repair.flaky().is_empty() {
        user.warn(format!("set aside as flaky: {}", list(repair.flaky())));
    }
    let mut model = SideModel::open(session, providers)?;
    if model.scorer().is_none() {
        user.note("A server cannot show where its model is surprised; with --host local, repair finds more.");
    }
    let mut outcome = repair.search(&mut model, time, &user.cancel, &mut |progress| match progress {
        kinglet_solve::Progress::Searching { suspect, tried, left } => {
            user.show(Event::Progress(Progress::Searching { suspect, tried, left }));
        }
        kinglet_solve::Progress::Confirming => user.waiting("Running the whole suite on a patch"),
    })?;
    if let Some(failure) = &outcome.model_failure {
        user.warn(format!("the search went on without the model: {failure}"));
    }
    match outcome.proposal.take() {
        Some(proposal) => offer::offer(session, tester, proposal, outcome.tried),
        None => Err(nothing_found(&outcome, time)),
    }
}

fn nothing_found(outcome: &Outcome, time: Duration) -> Stop {
    let places = if outcome.suspects.is_empty() { String::new() } else { format!(" in {}", list(&outcome.suspects)) };
    Stop::not_achieved(format!(
        "no fix found, and your files are as they were. Tried {}{places}. \
         Name the file that you suspect (`kinglet fix PATH`), allow more time (--seconds {}), or use a larger model",
        count(outcome.tried, "candidate"),
        time.as_secs() * 3,
    ))
}
