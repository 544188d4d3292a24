//! Makes a draft the decision of its phase, and decides phases without the user.

use kinglet_base::{Error, Result, Status};
use kinglet_protocol::Event;
use kinglet_session::Instructions;

use super::design::{Decision, Design};
use super::files::DesignFiles;
use super::phases::{self, Phase};
use super::studio::Studio;
use super::{drafting, kept_drafts, resolving};
use crate::interpreter::Interpreter;
use crate::jobs::Pace;
use crate::steps::{self, Approval, NextStep, StepEnd, Steps};

/// Saves `decision`, reloads the project's instructions if it changed them, and warns if it contradicts another
/// decision.
pub fn settle(studio: &mut Studio, phase: &'static Phase, decision: &Decision) -> Result<()> {
    let file = studio.capture(phase, decision)?;
    let turn = &mut studio.interpreter.turn;
    kept_drafts::forget(turn.env, phase);
    turn.env.user.note(format!("Saved {file}."));
    if phase.is_conventions() {
        turn.thread.instructions = Instructions::read(turn.env);
    }
    if studio.tuning.compares
        && !phase.is_review()
        && let Err(error) = resolving::warn_of_contradictions(studio, phase)
    {
        if error.status == Status::Interrupted {
            return Err(error);
        }
        studio.user().warn(format!("not compared with the other decisions: {}", error.message));
    }
    Ok(())
}

/// Decides `phase` without the user. Uses the draft saved from an earlier discussion, or else writes a new one.
pub fn decide_alone(studio: &mut Studio, phase: &'static Phase) -> Result<()> {
    let mut decision = match kept_drafts::load(studio.files(), &studio.design, phase)? {
        Some(kept) => kept,
        None => Decision {
            text: drafting::draft(studio, phase)?,
            transcript: format!("Decided by the {} alone.", phase.role),
        },
    };
    if phase.is_review() {
        decision.text += "\n`/dev revisit PHASE` changes a decision, and `/dev resolve` looks for contradictions.\n";
    }
    studio.user().show(Event::Document(decision.text.clone()));
    settle(studio, phase, &decision)
}

/// Decides every phase that is left without the user, as `--fast` asks.
pub fn decide_all(interpreter: &mut Interpreter) -> Result<()> {
    steps::run(interpreter, &mut UndecidedPhases { pace: Pace::start(), index: 0 })
}

/// The phases that are not decided, as a source of steps.
struct UndecidedPhases {
    pace: Pace,
    /// The index of the current phase.
    index: usize,
}

impl Steps for UndecidedPhases {
    fn next(&mut self, interpreter: &mut Interpreter) -> Result<Option<NextStep>> {
        let files = DesignFiles::of(interpreter);
        let design = Design::open(files)?;
        while let Some(phase) = phases::all().get(self.index) {
            if !design.state_of(files, phase)?.is_settled() {
                let text = format!("{} ({})", phase.title, phase.role);
                let label = self.pace.label(self.index, phases::all().len());
                return Ok(Some(NextStep { text, label, needs_approval: false }));
            }
            self.index += 1;
        }
        Ok(None)
    }

    fn take(&mut self, interpreter: &mut Interpreter, _: &str, _: Approval) -> Result<String> {
        decide_alone(&mut Studio::open(interpreter)?, &phases::all()[self.index])?;
        Ok(String::new())
    }

    fn ended(&mut self, _: &mut Interpreter, end: StepEnd) -> Result<()> {
        self.index += 1;
        match end {
            StepEnd::Failed(error) => {
                Err(Error { message: format!("{}. `/develop --fast` goes on from this phase", error.message), ..error })
            }
            StepEnd::Done | StepEnd::Skipped(_) => Ok(()),
        }
    }
}
