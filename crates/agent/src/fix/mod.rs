//! `kinglet fix`: searches for a change that makes failing tests pass, or that clears what checkers report, and offers it.

mod causes;
mod clearing;
mod delivery;
mod first_run;
mod formats;
mod offer;
mod suspects;
mod targets;
mod watch;

pub use clearing::Checks;
pub use formats::ReportFormat;
pub use watch::watch;

use kinglet_base::wording::{count, list, tail};
use kinglet_base::{Error, ProjectPath, Result};
use kinglet_index::{LocateQuery, Region};
use kinglet_model::routing::Purpose;
use kinglet_model::{Host, Model};
use kinglet_protocol::{Event, Progress};
use kinglet_runner::{Checker, Failure, Tester};
use kinglet_session::git::Git;
use kinglet_session::models::{SideModel, TimedWork, WorkerPool, require_known};
use kinglet_session::profiles::{self, Worker};
use kinglet_session::{Env, Models};
use kinglet_solve::{Clues, RecentChange, Repair, RepairOutcome, RepairProgress};
use kinglet_workspace::Authority;
use std::num::NonZeroU32;
use std::time::Duration;

use crate::{map, testing};
use delivery::Delivery;
use first_run::{FailingTests, StartingPoint};
use targets::Targets;

/// The map is asked for this many regions that the failures' words point to.
const MAX_HITS: usize = 40;
/// The words of this many failures are looked up in the map.
const MAX_FAILURES_LOOKED_UP: usize = 3;

/// What the user wants repaired, and by which means.
#[derive(Debug, Clone, Default)]
pub struct FixRequest {
    /// The tests to fix, and the source files or folders to look in.
    pub targets: Vec<String>,
    /// The command that runs the tests, in place of the one that Kinglet would find.
    pub test: Option<String>,
    /// How long the search may take, in place of the setting.
    pub seconds: Option<NonZeroU32>,
    /// The work that the search is part of, whose time limit applies unless `seconds` is given.
    pub part_of: TimedWork,
    /// Whether candidates are tried in the user's own files, and not in a copy.
    pub in_place: bool,
    /// Whether the search does without a model.
    pub no_model: bool,
    /// The profile whose models write the candidate fixes.
    pub profile: Option<String>,
    /// The checkers whose findings are to be cleared, in place of making tests pass.
    pub checks: Option<Checks>,
    /// The report that goes to standard output, in place of the patch.
    pub format: Option<ReportFormat>,
    /// Whether this is one of the runs of [`watch`].
    pub watch: bool,
}

impl FixRequest {
    fn given_time(&self) -> Option<Duration> {
        self.seconds.map(|seconds| Duration::from_secs(seconds.get().into()))
    }
}

/// Carries out `request`, and returns a sentence that says what was done.
pub fn run(env: &Env, authority: Authority, models: &mut Models, request: &FixRequest) -> Result<String> {
    let mut delivery = Delivery { env, authority, request, report: Default::default() };
    let test = request.test.as_deref();
    let result = match (&request.checks, test) {
        (Some(checks), _) => clear_findings(&mut delivery, models, checks, test),
        (None, Some(check)) if Checker::started_by(check).is_some() => {
            clear_findings(&mut delivery, models, &Checks::Commands(vec![check.to_owned()]), None)
        }
        (None, _) => repair_tests(&mut delivery, models),
    };
    if let Some(format) = request.format {
        env.user.output(delivery.report.render(format));
    }
    result
}

fn clear_findings(delivery: &mut Delivery, models: &mut Models, checks: &Checks, test: Option<&str>) -> Result<String> {
    let Delivery { env, authority, request, .. } = *delivery;
    let (mut suite, paths) = targets::for_checks(env, &request.targets, test)?;
    if let Checks::Commands(commands) = checks {
        suite.add_checks(commands);
    }
    let limits = env.settings().test_limits(request.part_of.configured_time(env.settings()));
    let tester = testing::tester(env, authority, suite, limits)?;
    clearing::run(delivery, models, tester, checks, &paths)
}

fn repair_tests(delivery: &mut Delivery, models: &mut Models) -> Result<String> {
    let Delivery { env, authority, request, .. } = *delivery;
    let settings = env.settings();
    // Report a mistyped model name now, rather than after a test run that may take ten minutes.
    if let (Some(Host::Local), Some(name)) = (&settings.host, &settings.model)
        && !request.no_model
    {
        require_known(env, name)?;
    }
    let workers = request.profile.as_ref().map(|name| profiles::workers(env, name)).transpose()?;
    let targets = Targets::resolve(env, &request.targets, request.test.as_deref())?;
    let given_time = request.given_time();
    let usual_time = given_time.unwrap_or(request.part_of.configured_time(settings));
    let open_tester = if request.in_place { testing::tester_in_place } else { testing::tester };
    let mut tester = open_tester(env, authority, targets.suite.clone(), settings.test_limits(usual_time))?;
    let failing = match first_run::start(env, &mut tester, &targets)? {
        StartingPoint::Green(message) if request.watch || request.in_place => return Ok(message),
        StartingPoint::Green(message) => return Ok(message + &clearing::count_findings(env, &mut tester)?),
        StartingPoint::Unbuilt => {
            env.user.note("The code does not build.");
            return clearing::run(delivery, models, tester, &Checks::Build, &targets.focus);
        }
        StartingPoint::Failing(failing) => failing,
    };

    let needs_own_model = !request.no_model && (workers.is_none() || settings.host == Some(Host::Local));
    let own_model = if needs_own_model { Some(SideModel::open_soon(env, models, Purpose::Side)?) } else { None };
    let command = tester.command();
    let mut repair = prepare(env, &mut tester, failing, targets.focus)?;
    choose_tests(env, &mut repair, targets.tests.is_empty() && !request.watch, &command)?;
    let time = match &own_model {
        Some(model) if given_time.is_none() => model.time_limit(request.part_of),
        _ => usual_time,
    };
    if time > usual_time {
        env.user.note(format!("The model is slow on this machine, so the search may take {} s.", time.as_secs()));
    }
    let mut outcome = search(env, repair, own_model, workers, time)?;
    match outcome.proposal.take() {
        Some(proposal) => offer::offer(delivery, tester, proposal, outcome.tried),
        None => {
            env.user.note(suspects::describe(&outcome.places));
            Err(nothing_found(&outcome, time, request))
        }
    }
}

/// Runs the tests, and returns each suspect region with its chance of holding the fault. There are none if they pass.
pub fn suspects(env: &Env, authority: Authority, request: &FixRequest) -> Result<Vec<(Region, f32)>> {
    let targets = Targets::resolve(env, &request.targets, request.test.as_deref())?;
    let limits = env.settings().test_limits(request.part_of.configured_time(env.settings()));
    let mut tester = testing::tester(env, authority, targets.suite.clone(), limits)?;
    Ok(match first_run::start(env, &mut tester, &targets)? {
        StartingPoint::Green(_) => Vec::new(),
        StartingPoint::Unbuilt => return Err(Error::not_achieved("the code does not build; try `kinglet fix`")),
        StartingPoint::Failing(failing) => prepare(env, &mut tester, failing, targets.focus)?.suspects(),
    })
}

/// Gathers clues from the project map and from git, and traces the failing tests as they run.
fn prepare<'t, 'w>(
    env: &Env,
    tester: &'t mut Tester<'w>,
    failing: FailingTests,
    focus: Vec<ProjectPath>,
) -> Result<Repair<'t, 'w>> {
    let FailingTests { chosen, whole_suite } = failing;
    let words = |failure: &Failure| format!("{} {}\n", failure.id.name().unwrap_or_default(), tail(&failure.detail));
    let text: String = chosen.iter().take(MAX_FAILURES_LOOKED_UP).map(words).collect();
    let hits = map::if_possible(env, |map| map.locate(LocateQuery { text: &text, ..Default::default() }, MAX_HITS));
    let uncommitted = Git::new(env, tester.permit().clone()).uncommitted_lines().unwrap_or_default();
    let clues = Clues { focus, hits, recent: RecentChange::parse(&uncommitted) };
    env.user.waiting("Watching the tests run");
    Ok(Repair::prepare(env.workspace, tester, chosen, whole_suite, clues, &env.user.cancel)?)
}

/// Narrows the repair to the tests that the user picks, if `may_pick`, and says which they are.
fn choose_tests(env: &Env, repair: &mut Repair, may_pick: bool, command: &str) -> Result<()> {
    if !repair.flaky().is_empty() {
        env.user.warn(format!("set aside as flaky: {}", list(repair.flaky())));
    }
    let chosen = if may_pick { causes::pick(env, repair.causes())? } else { repair.causes().concat() };
    repair.keep_only(&chosen, &env.user.cancel)?;
    env.user.note(match &chosen[..] {
        [only] if only.is_whole_command() => format!("`{command}` fails."),
        _ => format!("Fixing {}: {}", count(chosen.len(), "failing test"), list(&chosen)),
    });
    Ok(())
}

fn search<'s, 'a>(
    env: &'s Env<'a>,
    repair: Repair,
    own_model: Option<SideModel<'s, 'a>>,
    workers: Option<Vec<Worker>>,
    time: Duration,
) -> Result<RepairOutcome> {
    if own_model.as_ref().is_some_and(|model| !model.is_local()) {
        env.user.note("Most servers cannot score code, so repair usually finds more with --host local.");
    }
    let mut model = match workers {
        Some(workers) => Some(Box::new(WorkerPool::new(env, workers, own_model)) as Box<dyn Model>),
        None => own_model.map(|model| Box::new(model) as Box<dyn Model>),
    };
    let model = model.as_mut().map(|model| &mut **model as &mut dyn Model);
    let outcome = repair.search(model, time, &env.user.cancel, &mut |progress| match progress {
        RepairProgress::Searching { suspect, tried, left } => {
            env.user.show(Event::Progress(Progress::Searching { suspect, tried, left }));
        }
        RepairProgress::Confirming => env.user.waiting("Running the whole suite on a patch"),
    })?;
    if let Some(failure) = &outcome.model_failure {
        env.user.warn(format!("the search went on without the model: {failure}"));
    }
    Ok(outcome)
}

fn nothing_found(outcome: &RepairOutcome, time: Duration, request: &FixRequest) -> Error {
    Error::not_achieved(format!(
        "no fix found, and your files are as they were. Tried {}. \
         Name the file that you suspect (`kinglet fix PATH`), allow more time (--seconds {}), or {}",
        count(outcome.tried, "candidate"),
        time.as_secs() * 3,
        if request.no_model { "leave out --no-model" } else { "use a larger model" },
    ))
}
