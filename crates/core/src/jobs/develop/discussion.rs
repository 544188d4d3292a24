//! A phase that is being talked over. While it is open, the user's messages go to its role.

use kinglet_workspace::write_own_file;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

use super::phases::{self, Phase};
use super::studio::Studio;
use crate::Event;
use crate::automation::Outcome;
use crate::session::Session;
use crate::stop::Stop;

const FORMAT_VERSION: u32 = 1;
const LONGEST_MESSAGE: usize = 2000;
const HOW: &str = "Say what to change, or: done, skip, revise (start again), pause.";

/// `drafts/PHASE.json`
#[derive(Clone, Serialize, Deserialize)]
pub struct Discussion {
    version: u32,
    phase: String,
    draft: String,
    transcript: String,
    /// The decision that it began from, if the phase is being revisited.
    original: Option<String>,
}

fn file(session: &Session, phase: &Phase) -> PathBuf {
    session.workspace.places.project_data(session.workspace.root()).join(format!("drafts/{}.json", phase.id))
}

/// What the user has said in a phase that was left open, and the draft that came of it.
pub fn kept_draft(studio: &Studio, phase: &Phase) -> Result<Option<(String, String)>, Stop> {
    let (session, now) =
        (&studio.chat.session, studio.design.decided(&studio.chat.session, phase)?.map(|(decision, _)| decision));
    let kept =
        std::fs::read(file(session, phase)).ok().and_then(|bytes| serde_json::from_slice::<Discussion>(&bytes).ok());
    let is_open = now.is_some() || studio.design.status(session, phase)? == "in progress";
    // A hand edit since then wins.
    Ok(kept
        .filter(|it| it.version == FORMAT_VERSION && it.original == now && is_open)
        .map(|it| (it.draft, it.transcript)))
}

pub fn forget(session: &Session, phase: &Phase) {
    let _ = std::fs::remove_file(file(session, phase));
}

impl Studio<'_, '_> {
    /// Opens the first phase from `index` on that is not decided.
    pub fn discuss_from(&mut self, index: usize) -> Outcome {
        self.chat.developing.discussion = None;
        for phase in &phases::all()[index..] {
            match self.design.decided(&self.chat.session, phase)? {
                Some(_) => {}
                None if phase.is_review() => {
                    self.chat.session.user.note(self.heading(phase));
                    self.decide(phase)?;
                }
                None => return self.discuss(phase),
            }
        }
        self.design_is_done()
    }

    fn heading(&self, phase: &Phase) -> String {
        format!("[{}/{}] {} ({})", phase.index() + 1, phases::all().len(), phase.title, phase.role)
    }

    pub fn discuss(&mut self, phase: &'static Phase) -> Outcome {
        self.chat.session.user.note(self.heading(phase));
        let decided = self.design.decided(&self.chat.session, phase)?;
        let (draft, transcript) = match kept_draft(self, phase)?.or(decided.clone()) {
            Some(kept) => kept,
            None => (self.draft(phase)?, String::new()),
        };
        let original = decided.map(|(decision, _)| decision);
        let is_new = original.is_none();
        let shown = self.show(
            phase,
            Discussion { version: FORMAT_VERSION, phase: phase.id.clone(), draft, transcript, original },
        )?;
        if is_new {
            self.design.mark(phase, "in_progress");
            self.design.save(&self.chat.session, Vec::new(), &phase.title)?;
        }
        Ok(shown)
    }

    fn keep(&mut self, phase: &Phase, discussion: Discussion) -> Result<(), Stop> {
        let json =
            self.chat.session.user.keys.hide(serde_json::to_string_pretty(&discussion).map_err(Stop::not_achieved)?);
        self.chat.developing.discussion = Some(discussion);
        Ok(write_own_file(&file(&self.chat.session, phase), json.as_bytes())?)
    }

    fn show(&mut self, phase: &Phase, discussion: Discussion) -> Outcome {
        let draft = discussion.draft.clone();
        self.keep(phase, discussion)?;
        self.chat.session.user.show(Event::Document(draft));
        Ok(HOW.to_owned())
    }

    pub fn hear(&mut self, mut discussion: Discussion, message: &str) -> Outcome {
        let (phase, is_revisit) = (phases::named(&discussion.phase)?, discussion.original.is_some());
        match message.trim_end_matches(['.', '!']).to_lowercase().as_str() {
            "pause" | "p" => {
                self.chat.developing.discussion = None;
                Ok(if is_revisit {
                    format!("Paused; `/dev revisit {}` goes on.", phase.id)
                } else {
                    "Paused; /dev goes on.".to_owned()
                })
            }
            "skip" | "s" => {
                forget(&self.chat.session, phase);
                self.chat.developing.discussion = None;
                if is_revisit {
                    return Ok(format!("{} stays as it was.", phase.title));
                }
                self.design.mark(phase, "skipped");
                self.design.save(&self.chat.session, Vec::new(), &phase.title)?;
                self.discuss_from(phase.index() + 1)
            }
            "revise" | "r" => {
                discussion.draft = self.draft(phase)?;
                discussion.transcript += "\n\n(Started again.)";
                self.show(phase, discussion)
            }
            "done" | "d" => {
                let now = self.design.decided(&self.chat.session, phase)?.map(|(decision, _)| decision);
                self.chat.developing.discussion = None;
                if now != discussion.original {
                    self.chat
                        .session
                        .user
                        .warn(format!("{} was edited meanwhile, so that stands instead of the draft", phase.file));
                } else if now.as_deref() != Some(discussion.draft.trim()) {
                    self.capture(phase, &discussion.draft, &discussion.transcript)?;
                }
                if is_revisit { self.carry_changes() } else { self.discuss_from(phase.index() + 1) }
            }
            _ if message.len() > LONGEST_MESSAGE => Err(Stop::bad_usage(format!(
                "that is over {LONGEST_MESSAGE} bytes; say it in parts, or type done and edit {}",
                phase.file
            ))),
            _ => {
                discussion.transcript += &format!("\n\n**You:** {message}");
                self.keep(phase, discussion.clone())?;
                let answer;
                (discussion.draft, answer) = self.amended(phase, &discussion.draft, message)?;
                discussion.transcript += &format!("\n\n**{}:** {answer}", phase.role);
                self.chat.session.user.show(Event::Document(format!("{answer}\n")));
                self.show(phase, discussion)
            }
        }
    }
}
