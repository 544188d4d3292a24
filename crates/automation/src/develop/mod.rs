//! Developer Mode: turns an idea into a written design, and then builds code from that design.
//!
//! The design has fourteen *phases*, such as requirements and architecture. In each, the model plays a *role*, such as
//! Product Manager, and writes a draft for the user to discuss. The accepted draft is the phase's *decision*.
//!
//! Each command opens a `Studio`. Code that only queries the model is given a `Designer` instead, and code that only
//! reads or changes files is given `DesignFiles`.

mod acceptance;
mod amending;
mod building;
mod code;
mod contradictions;
mod deciding;
pub mod decision;
mod design;
mod designer;
mod discussion;
mod drafting;
mod examples;
mod file_plan;
mod files;
mod filling;
mod following;
mod grounds;
mod kept_drafts;
mod phases;
mod proposing;
mod proving;
mod repairing;
mod resolving;
mod studio;
mod writing;

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result};
use kinglet_session::Env;
use kinglet_workspace::Authority;

use crate::interpreter::Interpreter;
use crate::jobs::require_writing;
use design::Design;
use file_plan::FilePlan;
use files::DesignFiles;
use studio::Studio;

/// The most bytes that an idea may have.
const MAX_IDEA_BYTES: usize = 2000;
/// How much of another design's idea an error repeats.
const MAX_QUOTED_IDEA_LEN: usize = 80;

/// Starts a design from `idea`. If `idea` is empty or equals that of the existing design, resumes that design instead.
/// If `is_fast` is set, the model decides each phase without the user.
pub fn start(interpreter: &mut Interpreter, idea: &str, is_fast: bool) -> Result<String> {
    require_writing(interpreter.turn.env, interpreter.turn.authority)?;
    let existing = Design::find(DesignFiles::of(interpreter))?;
    if idea.len() > MAX_IDEA_BYTES {
        return Err(Error::bad_usage(format!(
            "an idea has at most {MAX_IDEA_BYTES} bytes; `/knowledge learn FILE` takes the rest"
        )));
    }
    match existing {
        Some(design) if !idea.is_empty() && design.idea != idea => {
            let other_idea = excerpt(&design.idea, MAX_QUOTED_IDEA_LEN);
            return Err(Error::bad_usage(format!(
                "docs/dev holds the design of \"{other_idea}\"; /dev goes on with it, or move that folder away"
            )));
        }
        None if !idea.is_empty() => {
            interpreter.turn.models.connect(interpreter.turn.env)?;
            Design::create(DesignFiles::of(interpreter), idea)?;
        }
        _ => {}
    }
    discussion::close(interpreter);
    interpreter.state.developing.is_offline = false;
    if is_fast {
        deciding::decide_all(interpreter)?;
    }
    discussion::open_next(&mut Studio::open(interpreter)?, 0)
}

/// Handles a message that the user sends while a phase is under discussion.
pub fn hear(interpreter: &mut Interpreter, message: &str) -> Result<String> {
    let Some(open) = interpreter.state.developing.discussion.clone() else { return Ok(String::new()) };
    let error = match Studio::open(interpreter) {
        Ok(mut studio) => return discussion::hear(&mut studio, open, message),
        Err(error) => error,
    };
    discussion::close(interpreter);
    Err(Error { message: format!("{}. The design is paused; /dev goes on", error.message), ..error })
}

/// Opens the phase with the given number or name, in order to change its decision.
pub fn revisit(interpreter: &mut Interpreter, name: &str) -> Result<String> {
    let phase = phases::named(name)?;
    discussion::open(&mut Studio::open(interpreter)?, phase)
}

/// Finds decisions that contradict each other, and has the user settle them.
pub fn resolve(interpreter: &mut Interpreter) -> Result<String> {
    resolving::resolve(&mut Studio::open(interpreter)?)
}

/// Turns the design into code, or goes on with a build that was cut short.
pub fn build(interpreter: &mut Interpreter) -> Result<String> {
    discussion::close(interpreter);
    building::build(&mut Studio::open(interpreter)?)
}

/// Shows the state of each phase, and returns a message that says how many files are built.
pub fn status(env: &Env, authority: Authority) -> Result<String> {
    let files = DesignFiles { env, authority };
    let design = Design::open(files)?;
    let mut rows = Vec::new();
    for (index, phase) in phases::all().iter().enumerate() {
        let state = design.state_of(files, phase)?;
        let file = design.file_of(files, phase);
        rows.push([(index + 1).to_string(), phase.id.clone(), state.shown().to_owned(), file.to_owned()]);
    }
    env.user.output(&design.idea);
    env.user.table(["#", "PHASE", "STATE", "FILE"], rows);
    let Some(plan) = FilePlan::read(files)? else { return Ok("Nothing is built yet.".to_owned()) };
    Ok(format!("{} of {} files are built.", plan.count_built(), plan.files.len()))
}
