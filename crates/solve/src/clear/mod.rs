//! Clears what compilers, type checkers and linters report.
//!
//! `rounds` makes edits until the checkers have nothing more to accept, and `proof` has the tests judge the result. An
//! edit that they reject or do not run is restricted, and the rounds are played again. Checkers are asked once for a
//! whole batch of edits, since their time is most of the wait.
//!
//! Invariant: no edit silences a finding, brings up a new one or makes a test fail. An edit that may change what the
//! code does is a guess, unless passing tests run it.

mod batch;
mod blame;
mod candidate;
mod ledger;
mod lines;
mod proof;
mod propose;
mod restrictions;
mod rounds;
mod screen;
#[cfg(test)]
mod tests;
mod unfinished;

pub use candidate::Origin;
pub use propose::ModelSource;

use kinglet_base::{Cancel, ChangeSet};
use kinglet_index::Map;
use kinglet_runner::{CheckRun, Diagnostic, Report, Tester};
use kinglet_workspace::Workspace;
use std::time::Duration;

use crate::RecentChange;
use crate::draft::Draft;
use crate::error::RequestResult;
use crate::search::Deadline;
use crate::trials::changes_of;
use batch::BatchRules;
use ledger::Ledger;
use proof::Judge;
use propose::Proposers;
use restrictions::Restrictions;
use rounds::Rounds;
use unfinished::UnfinishedChange;

/// The findings to clear.
pub struct ClearGoal<'g> {
    /// The commands that report them, each with its run on the unchanged project.
    pub checks: Vec<(String, CheckRun)>,
    /// Tells the findings that are meant from those that may stay.
    pub is_wanted: &'g dyn Fn(&Diagnostic) -> bool,
    /// The user's uncommitted work, which may be what the findings are about.
    pub recent: Vec<RecentChange>,
}

/// What findings are cleared with.
pub struct ClearResources<'r, 'w> {
    /// Runs the checks and the tests.
    pub tester: &'r mut Tester<'w>,
    /// Gives the model, which is first asked for when the program has run out of edits.
    pub model: &'r mut dyn ModelSource,
    /// Tells whether a text must be kept from the model.
    pub is_secret: fn(&str) -> bool,
    /// For how long the model may be asked.
    pub time: Duration,
    /// Stops the work when the user interrupts.
    pub cancel: &'r Cancel,
    /// Receives a description of each long step as it begins.
    pub on_step: &'r dyn Fn(String),
}

/// A change, and the findings that it clears.
#[derive(Debug, Clone, Default)]
pub struct ClearedFindings {
    /// The change to the project as it is now.
    pub changes: ChangeSet,
    /// The findings that are gone with it, as they were first reported, each with the origin of its fix.
    pub cleared: Vec<(Diagnostic, Origin)>,
    /// The wanted findings that are still there with it.
    pub left: Vec<LeftFinding>,
    /// The run of the whole suite with the change, if it builds and there are tests.
    pub tests: Option<Report>,
}

/// A finding for which no edit held up.
#[derive(Debug, Clone)]
pub struct LeftFinding {
    /// The finding as it was first reported.
    pub reported: Diagnostic,
    /// Its line once the change is made.
    pub line: usize,
    /// Why it is left, worded for the user.
    pub reason: String,
}

/// What came of clearing findings.
#[derive(Debug, Clone)]
pub struct ClearOutcome {
    /// The edits that are known to keep what the code does, or that passing tests run.
    pub sure: ClearedFindings,
    /// Those together with the edits that only satisfy the checkers, if there are any such.
    pub with_guesses: Option<ClearedFindings>,
    /// What could not be run, worded for the user.
    pub unverified: Vec<String>,
}

/// Clears as many of the goal's findings as it can, and changes none of the user's files.
pub fn clear(
    workspace: &Workspace,
    map: &Map,
    goal: ClearGoal,
    resources: ClearResources,
) -> RequestResult<ClearOutcome> {
    let ClearResources { tester, model, is_secret, time, cancel, on_step } = resources;
    let project = Draft::new(workspace, map);
    let unfinished = UnfinishedChange::read(&project, &goal.recent);
    let reported = goal.checks.iter().flat_map(|(_, run)| run.diagnostics.clone());
    let start = Ledger::new(project, reported, goal.is_wanted);
    let mut judge = Judge::new(tester, goal.checks, cancel, on_step)?;
    let proposers = Proposers::new(model, is_secret, Deadline::new(cancel, time));
    let rules = BatchRules { unfinished: &unfinished, is_wanted: goal.is_wanted };
    let mut rounds = Rounds { start, checkpoint: None, proposers, rules, restrictions: Restrictions::default() };

    let played = proof::play_until_proven(&mut rounds, &mut judge)?;
    let with_guesses = played.before_guesses.as_ref().map(|_| summary(&played.end, &played.end, &judge)).transpose()?;
    let sure = summary(played.sure(), &played.end, &judge)?;
    Ok(ClearOutcome { sure, with_guesses, unverified: judge.unverified })
}

/// Sums up `ledger`. The reasons for what it leaves are those of `end`, which has tried more.
fn summary(ledger: &Ledger, end: &Ledger, judge: &Judge) -> RequestResult<ClearedFindings> {
    let changes = changes_of(&ledger.draft)?;
    let left = ledger.wanted().map(|finding| {
        let later = end.findings.iter().find(|other| other.reported == finding.reported);
        let reason = later.map_or("there is only a guess", |later| later.reason()).to_owned();
        LeftFinding { reported: finding.reported.clone(), line: finding.current.start.line, reason }
    });
    let tests = judge.known_report(&changes).cloned();
    Ok(ClearedFindings { left: left.collect(), cleared: ledger.cleared.clone(), tests, changes })
}
