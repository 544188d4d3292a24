//! What happens when the model thinks that it has finished.
//!
//! Invariant: a turn succeeds only if no check or test newly fails, and its summary says what could not be verified.

use kinglet_base::wording::list;
use kinglet_base::{ChangeSet, Error, Result};
use kinglet_model::reading::{asks_for_change, claims_changes};
use kinglet_model::routing::Purpose;
use kinglet_session::User;
use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_solve::verify::Verdict;
use kinglet_workspace::SNAPSHOT_LIMITS;

use super::{Agent, calls, fallout};
use crate::{map, review, tools, verify};

const MAX_CORRECTIONS: usize = 2;
/// By default, a model with a smaller file does not review its own diff, since its findings are not worth the wait.
const MIN_CRITIC_BYTES: u64 = 3_000_000_000;
/// A model that has only talked about a change must call one of these next.
const TOOLS_AFTER_NUDGE: [&str; 4] = ["edit", "write", "read", "grep"];

/// Tracks the end-of-turn checks made so far, so that none of them can send the model back to work forever.
#[derive(Default)]
pub struct EndingChecks {
    /// The latest verdict, with the changes that it is about.
    verdict: Option<(ChangeSet, Verdict)>,
    corrections: usize,
    has_nudged: bool,
    has_reviewed: bool,
}

impl<'a> Agent<'_, 'a> {
    fn user(&self) -> &User<'a> {
        &self.context.turn.env.user
    }

    fn tell_model(&mut self, text: String) {
        self.context.turn.add(Entry { label: "check".to_owned(), ..Entry::new(EntryKind::Result, text) });
    }

    /// Runs the project's checks and tests on `changes`, or reuses the last verdict if the changes are the same.
    fn verdict(&mut self, changes: &ChangeSet) -> Result<Verdict> {
        let turn = &self.context.turn;
        let verdict = match self.checks.verdict.take() {
            Some((judged, verdict)) if judged == *changes => verdict,
            _ => verify::applied(turn.env, turn.authority, changes, &self.context.request)?,
        };
        self.checks.verdict = Some((changes.clone(), verdict.clone()));
        Ok(verdict)
    }

    /// Checks the work behind the model's last `answer`, and returns true if the model has been given more to do.
    pub(super) fn send_back(&mut self, answer: &str, has_examples: bool) -> Result<bool> {
        let changes = self.changes()?;
        if changes.0.is_empty() {
            return self.send_back_to_edit(answer, has_examples);
        }
        if self.context.is_delegated {
            return Ok(false);
        }
        let verdict = self.verdict(&changes)?;
        if !verdict.regressions.is_empty() {
            return Ok(self.send_back_to_correct(&verdict));
        }
        self.send_back_after_review(&changes)
    }

    /// Handles an answer that changed no file. If the model claims a change, or only shows code when asked for one, it
    /// is nudged once to make the edit. A further false claim, or giving up after a failed edit, fails the turn.
    fn send_back_to_edit(&mut self, answer: &str, has_examples: bool) -> Result<bool> {
        let claims = self.claims_unmade_change(answer);
        let only_shows_code = !has_examples && answer.contains("```") && self.wants_change();
        if (claims || only_shows_code) && !self.checks.has_nudged {
            self.nudge();
            return Ok(true);
        }
        let gave_up_silently = self.history.has_failed_edit && !answer.trim_end().ends_with('?');
        if claims || gave_up_silently {
            return Err(Error::not_achieved(
                "no file was changed, whatever the model says; name the file and the change, or use a larger model",
            ));
        }
        Ok(false)
    }

    fn nudge(&mut self) {
        self.checks.has_nudged = true;
        self.user().note("No file was changed; asking the model to make the change.");
        let nudge = "No file has changed, because you used no tool. Make the change now, with edit or write.";
        self.tell_model(nudge.to_owned());
        let allowed = TOOLS_AFTER_NUDGE.into_iter().filter_map(tools::find).map(|tool| &tool.spec);
        self.next_schema = self.wants_change().then(|| calls::schema(allowed));
    }

    /// Whether `answer` speaks of a change that no tool has made.
    fn claims_unmade_change(&self, answer: &str) -> bool {
        let context = &self.context;
        let is_change = |entry: &Entry| entry.kind == EntryKind::Result && entry.text.starts_with("Changed ");
        // The claim may be about a change in an earlier turn. That is believed if the model repeats it after a nudge.
        let may_mean_earlier_turn = context.turn.entries().iter().any(is_change) && !self.history.has_failed_edit;
        let is_question = context.request.trim_end().ends_with(['?', '？']);
        let is_about_work = !is_question && !context.turn.is_read_only() && !context.activity.has_used_git;
        is_about_work && claims_changes(answer) && !(may_mean_earlier_turn && self.checks.has_nudged)
    }

    fn wants_change(&self) -> bool {
        !self.context.turn.is_read_only() && asks_for_change(&self.context.request)
    }

    fn send_back_to_correct(&mut self, verdict: &Verdict) -> bool {
        self.checks.corrections += 1;
        if self.checks.corrections > MAX_CORRECTIONS {
            return false;
        }
        self.user().note(format!("Newly failing: {}. Telling the model.", verify::subjects(verdict)));
        let details = verify::details(verdict);
        self.tell_model(format!("This fails since your change, and did not before. Correct it.\n{details}"));
        true
    }

    fn wants_review(&self) -> bool {
        let settings = &self.context.turn.env.settings().agent;
        let bytes = self.model_info().and_then(|info| info.file_bytes);
        let is_large_enough = bytes.is_none_or(|bytes| bytes >= MIN_CRITIC_BYTES);
        settings.critic.unwrap_or(settings.verify && is_large_enough)
    }

    /// Has the model review its own diff, once.
    fn send_back_after_review(&mut self, changes: &ChangeSet) -> Result<bool> {
        if !self.wants_review() || self.checks.has_reviewed {
            return Ok(false);
        }
        self.checks.has_reviewed = true;
        let turn = &mut self.context.turn;
        let diff = String::from_utf8_lossy(&changes.patch()).into_owned();
        match review::findings(turn.env, turn.models, Purpose::Side, &diff, Some(&self.context.request)) {
            Ok(findings) if findings.is_empty() => Ok(false),
            Ok(findings) => {
                let findings = findings.join("\n");
                self.tell_model(format!(
                    "A reviewer found this. Correct what is right in it, then answer.\n{findings}"
                ));
                Ok(true)
            }
            Err(_) if self.context.turn.is_cancelled() => Err(Error::interrupted()),
            Err(error) => {
                self.user().note(format!("Not reviewed: {}.", error.message));
                Ok(false)
            }
        }
    }

    /// Returns the turn's closing message or error. `ended` is the result of the agent loop.
    pub(super) fn conclude(&mut self, ended: Result<()>) -> Result<String> {
        let changes = self.changes()?;
        if changes.0.is_empty() {
            self.conclude_unchanged(ended).map(|()| String::new())
        } else {
            self.conclude_changed(&changes, ended)
        }
    }

    /// A turn that changed nothing fails if it lacked the user's approval for something.
    fn conclude_unchanged(&self, ended: Result<()>) -> Result<()> {
        if ended.is_ok()
            && let Some(refusal) = self.context.activity.refused.first()
        {
            return Err(Error::needed_approval(refusal));
        }
        self.warn_about_refusals();
        ended?;
        match self.unapproved_commands() {
            Some(message) => Err(Error::needed_approval(message)),
            None => Ok(()),
        }
    }

    /// Verifies a turn that changed files, even if its loop ended with an error. Such an error takes precedence over a
    /// failed verification, which is then only shown as a warning.
    fn conclude_changed(&mut self, changes: &ChangeSet, ended: Result<()>) -> Result<String> {
        self.warn_about_refusals();
        if self.context.turn.is_cancelled() {
            let files = list(changes.paths());
            self.user().warn(format!("the changes to {files} are not verified; /undo takes them back"));
            return Err(Error::interrupted());
        }
        if let Some(message) = self.unapproved_commands() {
            self.user().warn(message);
        }
        for sentence in map::dangling(self.context.turn.env, changes) {
            self.user().warn(sentence);
        }

        let verdict = self.verdict(changes)?;
        if !verdict.regressions.is_empty() {
            let turn = &self.context.turn;
            let failure = fallout::settle(turn.env, turn.authority, changes, &verdict)?;
            ended.inspect_err(|_| self.user().warn(&failure.message))?;
            return Err(failure);
        }
        let summary = self.summary(changes, &verdict);
        ended.inspect_err(|_| self.user().note(&summary))?;
        Ok(summary)
    }

    fn warn_about_refusals(&self) {
        for refusal in &self.context.activity.refused {
            self.user().warn(refusal);
        }
    }

    /// Names the commands that nobody was there to approve, if there are any.
    fn unapproved_commands(&self) -> Option<String> {
        let commands = &self.context.activity.unapproved;
        if commands.is_empty() {
            return None;
        }
        Some(format!("{} needed your approval; run it yourself, or pass --shell-mode allow", list(commands)))
    }

    fn summary(&self, changes: &ChangeSet, verdict: &Verdict) -> String {
        let limits =
            if self.context.activity.has_run_unlisted { format!(", in {SNAPSHOT_LIMITS}") } else { String::new() };
        format!("Changed {}; /undo takes that back{limits}.{}", list(changes.paths()), verify::summary(verdict))
    }
}
