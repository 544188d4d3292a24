//! What happens when the model thinks that it has finished.
//!
//! Invariant: a turn succeeds only if nothing newly fails, and says what went unverified.

use kinglet_model::reading::claims_changes;
use kinglet_model::routing::Purpose;
use kinglet_solve::verify::Verdict;
use kinglet_workspace::{ChangeSet, SNAPSHOT_LIMITS};

use super::{Agent, fallout, meaning};
use crate::conversation::{Entry, Kind};
use crate::stop::Stop;
use crate::wording::list;
use crate::{review, verify};

const MOST_CORRECTIONS: usize = 2;
/// A smaller model's opinion of a diff is worth less than the time that it takes.
const LEAST_CRITIC_BYTES: u64 = 3_000_000_000;

#[derive(Default)]
pub struct Ending {
    /// With the changes that it is about.
    verdict: Option<(ChangeSet, Verdict)>,
    corrections: usize,
    has_nudged: bool,
    has_reviewed: bool,
}

impl Agent<'_, '_> {
    pub(super) fn changes(&self) -> Result<ChangeSet, Stop> {
        let mut changes = self.chat.session.workspace.turn_changes()?;
        changes.0.retain(|change| change.path.extension() != "bak");
        Ok(changes)
    }

    fn tell(&mut self, text: String) {
        self.chat.add(Entry { label: "check".to_owned(), ..Entry::new(Kind::Result, text) });
    }

    fn verdict(&mut self, changes: &ChangeSet) -> Result<Verdict, Stop> {
        let verdict = match self.ending.verdict.take() {
            Some((verified, verdict)) if verified == *changes => verdict,
            _ => verify::applied(&self.chat.session, changes, &self.request)?,
        };
        Ok(self.ending.verdict.insert((changes.clone(), verdict)).1.clone())
    }

    /// Whether `answer` says or shows a change that no tool has made.
    fn is_empty_talk(&self, answer: &str) -> bool {
        let entries = self.chat.conversation.entries();
        let may_recall = entries.iter().any(|entry| entry.kind == Kind::Result && entry.text.starts_with("Changed "))
            && !self.has_failed_edit;
        let is_about_work =
            !self.request.trim_end().ends_with(['?', '？']) && !self.chat.session.gate.read_only && !self.has_used_git;
        is_about_work && claims_changes(answer) && !(may_recall && self.ending.has_nudged)
    }

    /// True if the model has been given more to do.
    pub(super) fn goes_on(&mut self, answer: &str, has_examples: bool) -> Result<bool, Stop> {
        let changes = self.changes()?;
        if changes.0.is_empty() || self.is_delegated {
            let claims = changes.0.is_empty() && self.is_empty_talk(answer);
            let only_shows = changes.0.is_empty() && !has_examples && answer.contains("```") && self.wants_change();
            if (claims || only_shows) && !std::mem::replace(&mut self.ending.has_nudged, true) {
                self.chat.session.user.note("No file was changed; asking the model to make the change.");
                self.tell(
                    "No file has changed, because you used no tool. Make the change now, with edit or write."
                        .to_owned(),
                );
                self.schema = self.wants_change().then(|| meaning::schema(&["edit", "write", "read", "grep"]));
                return Ok(true);
            } else if claims || (changes.0.is_empty() && self.has_failed_edit && !answer.trim_end().ends_with('?')) {
                return Err(Stop::not_achieved(
                    "no file was changed, whatever the model says; name the file and the change, or use a larger model",
                ));
            }
            return Ok(false);
        }
        let verdict = self.verdict(&changes)?;
        if !verdict.regressions.is_empty() {
            self.ending.corrections += 1;
            if self.ending.corrections <= MOST_CORRECTIONS {
                self.chat
                    .session
                    .user
                    .note(format!("Newly failing: {}. Telling the model.", verify::subjects(&verdict)));
                self.tell(format!(
                    "This fails since your change, and did not before. Correct it.\n{}",
                    verify::details(&verdict)
                ));
            }
            return Ok(self.ending.corrections <= MOST_CORRECTIONS);
        }
        self.criticises(&changes)
    }

    fn wants_change(&self) -> bool {
        !self.chat.session.gate.read_only && kinglet_model::reading::asks_for_change(&self.request)
    }

    fn criticises(&mut self, changes: &ChangeSet) -> Result<bool, Stop> {
        let bytes = self.chat.providers.current().and_then(|(_, info)| info?.file_bytes);
        let agent = &self.chat.session.settings.agent;
        if !agent.critic.unwrap_or(agent.verify && bytes.is_none_or(|bytes| bytes >= LEAST_CRITIC_BYTES))
            || std::mem::replace(&mut self.ending.has_reviewed, true)
        {
            return Ok(false);
        }
        match review::findings(
            self.chat,
            Purpose::Side,
            &String::from_utf8_lossy(&changes.patch()),
            Some(&self.request),
        ) {
            Ok(findings) if findings.is_empty() => Ok(false),
            Ok(findings) => {
                self.tell(format!(
                    "A reviewer found this. Correct what is right in it, then answer.\n{}",
                    findings.join("\n")
                ));
                Ok(true)
            }
            Err(_) if self.chat.session.user.cancel.is_cancelled() => Err(Stop::interrupted()),
            Err(stop) => {
                self.chat.session.user.note(format!("Not reviewed: {}.", stop.message));
                Ok(false)
            }
        }
    }

    /// The turn's last word, however its loop `ended`.
    pub(super) fn conclude(&mut self, ended: Result<(), Stop>) -> Result<String, Stop> {
        let changes = self.changes()?;
        let (user, files, unapproved) = (&self.chat.session.user, list(changes.paths()), list(&self.unapproved));
        let needs_approval = format!("{unapproved} needed your approval; run it yourself, or pass --shell-mode allow");
        if let (Some(refusal), Ok(()), true) = (self.refused.first(), &ended, changes.0.is_empty()) {
            return Err(Stop::needed_approval(refusal));
        }
        self.refused.iter().for_each(|refusal| user.warn(refusal));
        if changes.0.is_empty() {
            return if unapproved.is_empty() || ended.is_err() {
                ended.map(|()| String::new())
            } else {
                Err(Stop::needed_approval(needs_approval))
            };
        } else if user.cancel.is_cancelled() {
            user.warn(format!("the changes to {files} are not verified; /undo takes them back"));
            return Err(Stop::interrupted());
        } else if !unapproved.is_empty() {
            user.warn(needs_approval);
        }
        crate::map::dangling(&self.chat.session, &changes).into_iter().for_each(|sentence| user.warn(sentence));
        let verdict = self.verdict(&changes)?;
        let limits = if self.has_run_unlisted { format!(", in {SNAPSHOT_LIMITS}") } else { String::new() };
        let summary = format!("Changed {files}; /undo takes that back{limits}.{}", verify::summary(&verdict));
        if !verdict.regressions.is_empty() {
            let failing = fallout::settle(&self.chat.session, &changes, &verdict)?;
            if ended.is_err() {
                self.chat.session.user.warn(&failing.message);
            }
            return ended.and(Err(failing));
        } else if ended.is_err() {
            self.chat.session.user.note(&summary);
        }
        ended.map(|()| summary)
    }
}
