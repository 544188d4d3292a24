//! `kinglet fix`: run the tests, search for a change that makes the failing ones pass, offer it.

mod causes;
mod findings;
mod first_run;
mod offer;
pub mod setup;
mod targets;

use kinglet_index::Region;
use kinglet_model::routing::Purpose;
use kinglet_model::{Host, Model, ModelError};
use kinglet_runner::{Failure, Report, Tester};
use kinglet_solve::{Clues, Outcome, RecentChange, Repair};
use kinglet_workspace::ProjectPath;
use std::num::NonZeroU32;
use std::time::Duration;

use crate::automation::profiles;
use crate::git::Git;
use crate::providers::{Pool, Providers, SideModel};
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::{count, list, tail};
use crate::{Event, Progress, map};
use first_run::Start;
use targets::Targets;

const MOST_HITS: usize = 40;

#[derive(Debug, Clone, Default)]
pub struct FixRequest {
    /// Tests to fix, and source files or folders to look in.
    pub targets: Vec<String>,
    pub test: Option<String>,
    pub seconds: Option<NonZeroU32>,
    pub in_place: bool,
    pub no_model: bool,
    /// Its models write the samples.
    pub profile: Option<String>,
}

pub fn run(session: &Session, providers: &mut Providers, request: &FixRequest) -> Result<String, Stop> {
    let (user, settings) = (&session.user, &session.settings);
    // Before a suite that may take ten minutes.
    if let (Some(Host::Local), Some(name)) = (&settings.host, &settings.model)
        && !request.no_model
        && let Err(unknown @ ModelError::Unknown { .. }) = session.store()?.describe(name, &user.cancel)
    {
        return Err(unknown.into());
    }
    let workers = request.profile.as_ref().map(|name| profiles::workers(session, name)).transpose()?;
    let targets = Targets::resolve(session, request)?;
    let time = settings.search_time(request.seconds);
    let limits = settings.test_limits(time);
    let mut tester = setup::tester(session, targets.suite.clone(), limits, request.in_place)?;
    let (chosen, before) = match first_run::start(session, &mut tester, &targets)? {
        Start::Green(message) => return Ok(message),
        Start::Failing { chosen, whole_suite } => (chosen, whole_suite),
    };

    let needs_own_model = !request.no_model && (workers.is_none() || settings.host == Some(Host::Local));
    let model = needs_own_model.then(|| SideModel::open_soon(session, providers, Purpose::Side)).transpose()?;
    let may_pick = targets.tests.is_empty();
    let command = tester.command();
    let mut repair = prepare(session, &mut tester, chosen, before, targets.focus)?;
    if !repair.flaky().is_empty() {
        user.warn(format!("set aside as flaky: {}", list(repair.flaky())));
    }
    let chosen = if may_pick { causes::pick(session, repair.causes())? } else { repair.causes().concat() };
    repair.keep_only(&chosen, &user.cancel)?;
    user.note(match &chosen[..] {
        [only] if only.is_whole_command() => format!("`{command}` fails."),
        _ => format!("Fixing {}: {}", count(chosen.len(), "failing test"), list(&chosen)),
    });
    if model.as_ref().is_some_and(|model| !model.is_local()) {
        user.note("A server cannot show where its model is surprised; with --host local, repair finds more.");
    }
    let mut model = match workers {
        Some(workers) => Some(Box::new(Pool::new(session, workers, model)) as Box<dyn Model>),
        None => model.map(|model| Box::new(model) as Box<dyn Model>),
    };
    let model = model.as_mut().map(|model| &mut **model as &mut dyn Model);
    let mut outcome = repair.search(model, time, &user.cancel, &mut |progress| match progress {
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
        None => {
            user.note(findings::describe(&outcome.places));
            Err(nothing_found(&outcome, time, request))
        }
    }
}

/// Each with its chance of holding the fault; none if the tests pass.
pub fn suspects(session: &Session, request: &FixRequest) -> Result<Vec<(Region, f32)>, Stop> {
    let targets = Targets::resolve(session, request)?;
    let limits = session.settings.test_limits(session.settings.search_time(None));
    let mut tester = setup::tester(session, targets.suite.clone(), limits, false)?;
    Ok(match first_run::start(session, &mut tester, &targets)? {
        Start::Green(_) => Vec::new(),
        Start::Failing { chosen, whole_suite } => {
            prepare(session, &mut tester, chosen, whole_suite, targets.focus)?.suspects()
        }
    })
}

fn prepare<'t, 'w>(
    session: &Session,
    tester: &'t mut Tester<'w>,
    chosen: Vec<Failure>,
    before: Option<Report>,
    focus: Vec<ProjectPath>,
) -> Result<Repair<'t, 'w>, Stop> {
    let said = chosen
        .iter()
        .take(3)
        .map(|failure| format!("{} {}\n", failure.id.name().unwrap_or_default(), tail(&failure.detail)));
    let text = &String::from_iter(said);
    let hits =
        map::if_possible(session, |map| map.locate(kinglet_index::Clues { text, ..Default::default() }, MOST_HITS));
    let recent =
        RecentChange::parse(&Git { session, permit: tester.permit().clone() }.uncommitted_lines().unwrap_or_default());
    session.user.waiting("Watching the tests run");
    Ok(Repair::prepare(session.workspace, tester, chosen, before, Clues { focus, hits, recent }, &session.user.cancel)?)
}

fn nothing_found(outcome: &Outcome, time: Duration, request: &FixRequest) -> Stop {
    Stop::not_achieved(format!(
        "no fix found, and your files are as they were. Tried {}. \
         Name the file that you suspect (`kinglet fix PATH`), allow more time (--seconds {}), or {}",
        count(outcome.tried, "candidate"),
        time.as_secs() * 3,
        if request.no_model { "leave out --no-model" } else { "use a larger model" },
    ))
}
