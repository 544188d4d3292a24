//! Works out which checkers the user means, and runs them on the project as it is.

use kinglet_base::wording::{count, list, tail};
use kinglet_base::{ChangeSet, Error, Result};
use kinglet_protocol::Event;
use kinglet_runner::{CheckRun, Checker, CheckerKind, Diagnostic, Tester};
use kinglet_session::Env;
use std::time::Duration;

use crate::fix::first_run::keeps_tests_from_running;

/// Counting findings is only a courtesy, so a checker that takes longer than this is not waited for.
const COUNTING_TIMEOUT: Duration = Duration::from_secs(10);

/// The checkers whose findings are to be cleared.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Checks {
    /// All that the project is set up for.
    Configured,
    /// Those of them that look for one kind of fault.
    OfKind(CheckerKind),
    /// Those of these names, whether or not the project is set up for them.
    Named(Vec<&'static str>),
    /// These commands.
    Commands(Vec<String>),
    /// Whichever has printed this output, for the findings in it.
    Piped(String),
    /// The compiler, for what keeps the tests from building.
    Build,
}

/// The commands that report the findings, each with its run.
pub struct Selected {
    pub runs: Vec<(String, CheckRun)>,
    /// The findings that were piped in, if only those are meant.
    piped: Option<Vec<Diagnostic>>,
    is_for_build: bool,
}

impl Selected {
    pub fn is_meant(&self, finding: &Diagnostic) -> bool {
        match &self.piped {
            Some(piped) => piped.iter().any(|piped| is_same(piped, finding)),
            None => !self.is_for_build || keeps_tests_from_running(finding),
        }
    }
}

/// A checker words a finding differently in each of its formats, and leaves the code out of some.
fn is_same(piped: &Diagnostic, found: &Diagnostic) -> bool {
    piped.path == found.path
        && piped.start.line == found.start.line
        && (piped.code.is_empty() || piped.code == found.code)
}

pub fn run_checks(env: &Env, tester: &mut Tester, checks: &Checks) -> Result<Selected> {
    let configured = tester.suite().checks.clone();
    let commands = match checks {
        Checks::Piped(output) => return reproduce(env, tester, output),
        Checks::Configured => configured,
        Checks::OfKind(kind) => {
            // The checkers of Rust and Go report both kinds.
            let is_of_kind =
                |check: &&String| Checker::started_by(check).map_or(CheckerKind::Lint, |checker| checker.kind) == *kind;
            let of_kind: Vec<_> = configured.iter().filter(is_of_kind).cloned().collect();
            if of_kind.is_empty() { configured } else { of_kind }
        }
        Checks::Named(names) => Checker::all()
            .filter(|checker| names.contains(&checker.name))
            .map(|checker| tester.check_with(checker))
            .collect(),
        Checks::Commands(commands) => commands.clone(),
        Checks::Build => vec![tester.build_check()],
    };
    if commands.is_empty() {
        return Err(Error::not_achieved(
            "found no linter or type checker that this folder is set up for; name a package's folder, \
             or give the command, as in `kinglet fix --check 'ruff check .'`",
        ));
    }
    let mut runs = Vec::new();
    for command in commands {
        runs.push((command.clone(), run_unchanged(env, tester, &command, None)?));
    }
    Ok(Selected { runs: only_conclusive(env, runs)?, piped: None, is_for_build: *checks == Checks::Build })
}

fn run_unchanged(env: &Env, tester: &mut Tester, check: &str, timeout: Option<Duration>) -> Result<CheckRun> {
    env.user.waiting("Running the project's checks");
    Ok(tester.check(check, &ChangeSet::default(), timeout, &env.user.cancel)?)
}

/// Sets aside the checkers that fail without naming a place. It is an error if that leaves nothing to mend.
fn only_conclusive(env: &Env, runs: Vec<(String, CheckRun)>) -> Result<Vec<(String, CheckRun)>> {
    let (conclusive, failed): (Vec<_>, Vec<_>) = runs.into_iter().partition(|(_, run)| run.is_conclusive());
    for (_, run) in &failed {
        env.user.show(Event::Excerpt(tail(&run.outcome.output)));
    }
    let commands = list(failed.iter().map(|(_, run)| format!("`{}`", run.command)));
    if failed.is_empty() {
        Ok(conclusive)
    } else if conclusive.iter().all(|(_, run)| run.diagnostics.is_empty()) {
        Err(Error::not_achieved(format!(
            "{commands} fails without naming a line of the project; install or set it up, or give another command with --check"
        )))
    } else {
        env.user.warn(format!("set aside, as it fails without naming a line: {commands}"));
        Ok(conclusive)
    }
}

/// Finds commands that report what is in `output`, since an edit can be judged only by running the checker again.
fn reproduce(env: &Env, tester: &mut Tester, output: &str) -> Result<Selected> {
    let piped = tester.diagnostics_in(&output.replace("\r\n", "\n"));
    if piped.is_empty() {
        return Err(Error::not_achieved(
            "the input names no line of the project; pipe in what a checker prints, with `2>&1` if need be",
        ));
    }
    let mut missing: Vec<_> = piped.iter().collect();
    let mut runs = Vec::new();
    for command in tester.checks_reporting(&piped).into_iter().chain(tester.suite().checks.clone()) {
        if missing.is_empty() {
            break;
        }
        let run = run_unchanged(env, tester, &command, None)?;
        let missing_before = missing.len();
        missing.retain(|piped| !run.diagnostics.iter().any(|found| is_same(piped, found)));
        if missing.len() < missing_before {
            runs.push((command, run));
        }
    }
    let remedy = "give the command that printed them, as in `kinglet fix --check 'make lint'`";
    if runs.is_empty() {
        return Err(Error::not_achieved(format!("no checker that Kinglet can run reports those findings; {remedy}")));
    }
    if !missing.is_empty() {
        env.user.warn(format!("{} could not be reproduced; {remedy}", count(missing.len(), "finding")));
    }
    Ok(Selected { runs, piped: Some(piped), is_for_build: false })
}

/// Returns a sentence, with a space before it, on how many findings the project's checkers have. It is empty for none.
pub fn count_findings(env: &Env, tester: &mut Tester) -> Result<String> {
    let mut counts = Vec::new();
    for check in tester.suite().checks.clone() {
        let run = run_unchanged(env, tester, &check, Some(COUNTING_TIMEOUT))?;
        if !run.diagnostics.is_empty() {
            counts.push(format!("`{}` has {}", run.command, count(run.diagnostics.len(), "finding")));
        }
    }
    Ok(if counts.is_empty() {
        String::new()
    } else {
        format!(" {}; try `kinglet fix --checks`.", counts.join(", and "))
    })
}
