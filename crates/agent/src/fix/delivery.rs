//! Shows a patch, gets it approved and writes it, and remembers what a report for CI has to say.
//!
//! Invariant: no advance approval covers a patch that is in doubt, not even `--yes`.

use kinglet_base::{ChangeSet, Error, Result};
use kinglet_protocol::{Answer, Event};
use kinglet_runner::Suite;
use kinglet_session::{Env, editing};
use kinglet_solve::verify::Change;
use kinglet_workspace::{Authority, Gate, WorkspaceError};

use super::FixRequest;
use super::formats::CiReport;
use crate::verify::{self, Testing};

pub struct Delivery<'d, 'a> {
    pub env: &'d Env<'a>,
    pub authority: Authority,
    pub request: &'d FixRequest,
    pub report: CiReport,
}

/// How the user is asked about a patch.
pub struct Approval {
    pub question: &'static str,
    /// Whether the patch is whole and not in doubt.
    pub is_sound: bool,
    /// What is said if there is nobody to ask.
    pub unanswered: Error,
}

/// What is said in place of the checks' results, which do not hold for a patch that the user has altered.
pub const APPLIED_REVISED: &str = "Applied your version, which has not been tested. `kinglet undo` takes it back.";

/// Which version of a patch was written.
#[derive(PartialEq, Eq)]
pub enum Applied {
    AsShown,
    Revised,
}

impl Approval {
    pub fn of_sound_patch() -> Self {
        let unanswered = Error::needed_approval("not applied; add --yes, or give the diff to `git apply`");
        Self { question: "Apply this change?", is_sound: true, unanswered }
    }
}

impl Delivery<'_, '_> {
    /// Shows `changes`. Where standard output is for a report, they go to standard error.
    pub fn show(&mut self, changes: &ChangeSet) {
        if self.request.format.is_some() {
            self.show_aside(changes);
        } else {
            self.env.user.show(Event::Patch(changes.clone()));
        }
    }

    /// Shows `changes` where they cannot be taken for a part of the result.
    pub fn show_aside(&self, changes: &ChangeSet) {
        self.env.user.show(Event::Excerpt(String::from_utf8_lossy(&changes.patch()).into_owned()));
    }

    /// Fails if `changes` break a suite other than `suite`. In a project of several packages, the tests of other
    /// packages may use the changed code too.
    pub fn refuse_if_others_break(&self, suite: &Suite, changes: &ChangeSet) -> Result<()> {
        let env = self.env;
        let change = Change { files: changes, is_applied: false, request: "" };
        let verdict = verify::with_suites(env, self.authority, Testing::On, |mut suites| {
            suites.judge_except(Some(suite), &change, &env.user.cancel)
        })?;
        if verdict.regressions.is_empty() {
            if !verdict.unverified.is_empty() && env.settings().agent.verify {
                env.user.warn(format!("not verified: {}", verdict.unverified.join("; ")));
            }
            return Ok(());
        }
        env.user.show(Event::Excerpt(verify::details(&verdict)));
        Err(Error::not_achieved(format!(
            "not applied, since this newly fails with it: {}; to search with those tests too, give a command that runs all with --test",
            verify::subjects(&verdict)
        )))
    }

    /// Writes `changes` if they are approved. While watching, only an answer can do that, since the user is editing too.
    pub fn apply(&self, changes: ChangeSet, approval: Approval) -> Result<Applied> {
        let env = self.env;
        let may_be_unasked = approval.is_sound && !self.request.watch;
        let gate = Gate { edits: env.gate().edits && may_be_unasked, ..env.gate() };
        let authority = self.authority.for_model().with_edits_granted(self.authority.grants_edits() && may_be_unasked);
        let mut answer = Answer::Yes;
        let permit = gate.write(authority, changes.clone(), || {
            answer = env.user.approve(approval.question, editing::ways_to_revise(&changes));
            answer == Answer::Yes
        });
        match permit {
            _ if env.user.cancel.is_cancelled() => Err(WorkspaceError::Cancelled.into()),
            Some(permit) => editing::write(env, permit, "fix").map(|()| Applied::AsShown),
            None if matches!(answer, Answer::Edit | Answer::Hunks) => {
                let revised = editing::revised_by_user(&env.user, changes.clone(), &answer)?;
                let is_revised = revised != changes;
                self.show_aside(&revised);
                let applied = self.apply(revised, approval)?;
                Ok(if is_revised { Applied::Revised } else { applied })
            }
            None if answer != Answer::Nobody => Err(Error::not_achieved("not applied; your files are as they were")),
            None if self.request.watch => Err(Error::not_achieved("not applied; give the diff to `git apply`")),
            None => Err(approval.unanswered),
        }
    }
}
