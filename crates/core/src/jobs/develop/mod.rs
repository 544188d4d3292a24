//! Developer Mode: a design in fourteen phases, each with a role, and then a build from it.

mod building;
mod consistency;
pub mod decision;
mod design;
mod discussion;
mod drafting;
mod file_plan;
mod following;
mod grounds;
mod phases;
mod proving;
mod studio;
mod writing;

use super::{Pace, require_writing};
use crate::automation::Outcome;
use crate::automation::steps::{self, Approval, Ending, Step, Steps};
use crate::chat::{Chat, Instructions};
use crate::stop::Stop;
use crate::wording::{list, opening};
use crate::{Event, Status};
use design::Design;
use file_plan::FilePlan;
use phases::Phase;
use studio::Studio;

const LONGEST_IDEA: usize = 2000;

/// What lasts until Kinglet ends.
#[derive(Default)]
pub struct Developing {
    discussion: Option<discussion::Discussion>,
    /// Research has failed or been refused, and is not tried again.
    is_offline: bool,
}

impl Developing {
    pub fn is_discussing(&self) -> bool {
        self.discussion.is_some()
    }
}

fn studio<'c, 'a>(chat: &'c mut Chat<'a>) -> Result<Studio<'c, 'a>, Stop> {
    require_writing(&chat.session)?;
    let design = Design::open(&chat.session)?;
    Studio::open(chat, design)
}

/// Without an `idea`, or with the same one, goes on with the design that there is.
pub fn start(chat: &mut Chat, idea: &str, is_fast: bool) -> Outcome {
    require_writing(&chat.session)?;
    match Design::find(&chat.session)? {
        _ if idea.len() > LONGEST_IDEA => {
            return Err(Stop::bad_usage(format!(
                "an idea has at most {LONGEST_IDEA} bytes; `/knowledge learn FILE` takes the rest"
            )));
        }
        Some(design) if !idea.is_empty() && design.idea != idea => {
            let old = opening(&design.idea, 80);
            return Err(Stop::bad_usage(format!(
                "docs/dev holds the design of \"{old}\"; /dev goes on with it, or move that folder away"
            )));
        }
        None if !idea.is_empty() => {
            chat.providers.connect(&chat.session)?;
            Design::create(&chat.session, idea)?;
        }
        _ => {}
    }
    chat.developing = Developing::default();
    if is_fast {
        steps::run(chat, &mut Deciding { pace: Pace::new(), at: 0 })?;
    }
    studio(chat)?.discuss_from(0)
}

/// A message, while a phase is open.
pub fn hear(chat: &mut Chat, message: &str) -> Outcome {
    let Some(discussion) = chat.developing.discussion.clone() else { return Ok(String::new()) };
    match studio(chat) {
        Ok(mut studio) => studio.hear(discussion, message),
        Err(stop) => {
            chat.developing.discussion = None;
            Err(Stop { message: format!("{}. The design is paused; /dev goes on", stop.message), ..stop })
        }
    }
}

pub fn revisit(chat: &mut Chat, name: &str) -> Outcome {
    let phase = phases::named(name)?;
    studio(chat)?.discuss(phase)
}

pub fn resolve(chat: &mut Chat) -> Outcome {
    studio(chat)?.resolve()
}

pub fn build(chat: &mut Chat) -> Outcome {
    chat.developing.discussion = None;
    studio(chat)?.build()
}

pub fn status(chat: &mut Chat) -> Outcome {
    let (session, design, mut rows) = (&chat.session, Design::open(&chat.session)?, Vec::new());
    for (number, phase) in (1..).zip(phases::all()) {
        let (status, file) = (design.status(session, phase)?, design.file_of(session, phase));
        rows.push([format!("{}", number as usize), phase.id.clone(), status.to_owned(), file.to_owned()]);
    }
    session.user.output(&design.idea);
    session.user.table(["#", "PHASE", "STATE", "FILE"], rows);
    Ok(match FilePlan::read(session)? {
        Some(plan) => format!(
            "{} of {} files are built.",
            plan.files.iter().filter(|file| file.is_done).count(),
            plan.files.len()
        ),
        None => "Nothing is built yet.".to_owned(),
    })
}

impl Studio<'_, '_> {
    /// Without the user.
    fn decide(&mut self, phase: &'static Phase) -> Result<(), Stop> {
        let (mut draft, transcript) = match discussion::kept_draft(self, phase)? {
            Some(kept) => kept,
            None => (self.draft(phase)?, format!("Decided by the {} alone.", phase.role)),
        };
        if phase.is_review() {
            draft += "\n`/dev revisit PHASE` changes a decision, and `/dev resolve` looks for contradictions.\n";
        }
        self.chat.session.user.show(Event::Document(draft.clone()));
        self.capture(phase, &draft, &transcript)
    }

    fn capture(&mut self, phase: &'static Phase, decision: &str, transcript: &str) -> Result<(), Stop> {
        let file = self.design.capture(&self.chat.session, phase, decision, transcript)?;
        discussion::forget(&self.chat.session, phase);
        self.chat.session.user.note(format!("Saved {file}."));
        if phase.is_conventions() {
            self.chat.instructions = Instructions::read(&self.chat.session);
        }
        match (self.levers.compares && !phase.is_review()).then(|| self.compare(phase)) {
            Some(Err(stop)) if stop.status == Status::Interrupted => return Err(stop),
            Some(Err(stop)) => {
                self.chat.session.user.warn(format!("not compared with the other decisions: {}", stop.message))
            }
            _ => {}
        }
        Ok(())
    }

    fn design_is_done(&self) -> Outcome {
        let is_skipped =
            |phase: &&Phase| self.design.status(&self.chat.session, phase).is_ok_and(|status| status != "done");
        let skipped = list(phases::all().iter().filter(is_skipped).map(|phase| &phase.id));
        let skipped =
            if skipped.is_empty() { skipped } else { format!(", without {skipped}, which /dev offers again") };
        Ok(format!("The design is in docs/dev{skipped}. Edit it as you like; `/dev build` turns it into code."))
    }
}

/// `--fast`
struct Deciding {
    pace: Pace,
    at: usize,
}

impl Steps for Deciding {
    fn next(&mut self, chat: &mut Chat) -> Result<Option<Step>, Stop> {
        let design = Design::open(&chat.session)?;
        while let Some(phase) = phases::all().get(self.at) {
            if design.decided(&chat.session, phase)?.is_none() {
                let (text, label) =
                    (format!("{} ({})", phase.title, phase.role), self.pace.label(self.at, phases::all().len()));
                return Ok(Some(Step { text, label, needs_approval: false }));
            }
            self.at += 1;
        }
        Ok(None)
    }

    fn take(&mut self, chat: &mut Chat, _: &str, _: Approval) -> Outcome {
        studio(chat)?.decide(&phases::all()[self.at]).map(|()| String::new())
    }

    fn ended(&mut self, _: &mut Chat, ending: Ending) -> Result<(), Stop> {
        self.at += 1;
        match ending {
            Ending::Failed(stop) => {
                Err(Stop { message: format!("{}. `/develop --fast` goes on from this phase", stop.message), ..stop })
            }
            Ending::Done | Ending::Skipped(_) => Ok(()),
        }
    }
}
