//! The discussion of a phase's draft. While one is open, the user's messages go to the model in that phase's role,
//! instead of to the normal conversation.
//!
//! Invariant: only [`set`] changes which discussion is open, so that the badge in the status line always agrees.

use kinglet_base::wording::list;
use kinglet_base::{Error, Result};
use kinglet_protocol::Event;

use super::design::{Decision, PhaseState};
use super::phases::{self, Phase};
use super::studio::Studio;
use super::{amending, deciding, drafting, following, kept_drafts};
use crate::develop_state::Discussion;
use crate::interpreter::Interpreter;

/// The most bytes that one message to a role may have.
const MAX_MESSAGE_BYTES: usize = 2000;
const HOW_TO_ANSWER: &str = "Say what to change, or: done, skip, revise (start again), pause.";

fn set(interpreter: &mut Interpreter, discussion: Option<Discussion>) {
    interpreter.turn.env.is_discussing = discussion.is_some();
    interpreter.state.developing.discussion = discussion;
}

/// Ends the discussion, so that the user's messages go to the normal conversation again. The draft stays on disk.
pub fn close(interpreter: &mut Interpreter) {
    set(interpreter, None);
}

/// Opens the first phase from `index` on that is neither decided nor skipped. The review is done without the user.
pub fn open_next(studio: &mut Studio, index: usize) -> Result<String> {
    close(studio.interpreter);
    for phase in &phases::all()[index..] {
        if studio.design.state_of(studio.files(), phase)?.is_settled() {
            continue;
        }
        if !phase.is_review() {
            return open(studio, phase);
        }
        studio.user().note(heading(phase));
        deciding::decide_alone(studio, phase)?;
    }
    Ok(closing_message(studio))
}

fn heading(phase: &Phase) -> String {
    format!("[{}/{}] {} ({})", phase.index() + 1, phases::all().len(), phase.title, phase.role)
}

/// What the user is told when no phase is left to open.
fn closing_message(studio: &Studio) -> String {
    let is_undecided =
        |phase: &&Phase| studio.design.state_of(studio.files(), phase).is_ok_and(|state| state != PhaseState::Done);
    let skipped = list(phases::all().iter().filter(is_undecided).map(|phase| &phase.id));
    let without =
        if skipped.is_empty() { skipped } else { format!(", without {skipped}; `/dev revisit PHASE` opens one") };
    format!("The design is in docs/dev{without}. Edit it as you like; `/dev build` turns it into code.")
}

/// Opens a discussion of `phase`. It starts from the saved draft, or else the existing decision, or else a new draft.
pub fn open(studio: &mut Studio, phase: &'static Phase) -> Result<String> {
    studio.user().note(heading(phase));
    let decided = studio.design.decided(studio.files(), phase)?;
    let original = decided.as_ref().map(|decision| decision.text.clone());
    let is_new = original.is_none();
    let Decision { text, transcript } = match kept_drafts::load(studio.files(), &studio.design, phase)?.or(decided) {
        Some(known) => known,
        None => Decision { text: drafting::draft(studio, phase)?, transcript: String::new() },
    };
    let message = show(studio, phase, &Discussion { phase: phase.id.clone(), draft: text, transcript, original })?;
    if is_new {
        mark(studio, phase, PhaseState::InProgress)?;
    }
    Ok(message)
}

fn mark(studio: &mut Studio, phase: &Phase, state: PhaseState) -> Result<()> {
    studio.design.mark(phase, state);
    studio.save_design(Vec::new(), &phase.title)
}

/// Makes `discussion` the open one, and stores it.
fn keep(studio: &mut Studio, phase: &Phase, discussion: &Discussion) -> Result<()> {
    set(studio.interpreter, Some(discussion.clone()));
    kept_drafts::save(studio.interpreter.turn.env, phase, discussion)
}

/// Saves `discussion`, shows its draft, and returns a hint that lists the possible answers.
fn show(studio: &mut Studio, phase: &Phase, discussion: &Discussion) -> Result<String> {
    keep(studio, phase, discussion)?;
    studio.user().show(Event::Document(discussion.draft.clone()));
    Ok(HOW_TO_ANSWER.to_owned())
}

/// Acts on the user's `message`, which is either a keyword, such as `done` or `skip`, or a request to change the draft.
pub fn hear(studio: &mut Studio, discussion: Discussion, message: &str) -> Result<String> {
    let phase = phases::named(&discussion.phase)?;
    let is_revisit = discussion.original.is_some();
    match message.trim_end_matches(['.', '!']).to_lowercase().as_str() {
        "pause" | "p" => Ok(pause(studio.interpreter, phase, is_revisit)),
        "skip" | "s" => skip(studio, phase, is_revisit),
        "revise" | "r" => start_again(studio, phase, discussion),
        "done" | "d" => accept(studio, phase, discussion),
        _ => amend(studio, phase, discussion, message),
    }
}

fn pause(interpreter: &mut Interpreter, phase: &Phase, is_revisit: bool) -> String {
    close(interpreter);
    if is_revisit {
        format!("Paused; `/dev revisit {}` goes on.", phase.id)
    } else {
        "Paused; /dev goes on.".to_owned()
    }
}

fn skip(studio: &mut Studio, phase: &Phase, is_revisit: bool) -> Result<String> {
    kept_drafts::forget(studio.interpreter.turn.env, phase);
    close(studio.interpreter);
    if is_revisit {
        return Ok(format!("{} stays as it was.", phase.title));
    }
    mark(studio, phase, PhaseState::Skipped)?;
    open_next(studio, phase.index() + 1)
}

fn start_again(studio: &mut Studio, phase: &Phase, mut discussion: Discussion) -> Result<String> {
    discussion.draft = drafting::draft(studio, phase)?;
    discussion.transcript += "\n\n(Started again.)";
    show(studio, phase, &discussion)
}

/// Makes the draft the decision. If the phase was being revisited, the code is then updated to match. Otherwise the
/// next phase opens.
fn accept(studio: &mut Studio, phase: &'static Phase, discussion: Discussion) -> Result<String> {
    let Discussion { draft, transcript, original, .. } = discussion;
    let current = studio.design.decided_text(studio.files(), phase)?;
    close(studio.interpreter);
    if current != original {
        studio.user().warn(format!("{} was edited meanwhile, so that stands instead of the draft", phase.file));
    } else if current.as_deref() != Some(draft.trim()) {
        deciding::settle(studio, phase, &Decision { text: draft, transcript })?;
    }
    if original.is_some() { following::carry_changes(studio) } else { open_next(studio, phase.index() + 1) }
}

fn amend(studio: &mut Studio, phase: &Phase, mut discussion: Discussion, message: &str) -> Result<String> {
    if message.len() > MAX_MESSAGE_BYTES {
        return Err(Error::bad_usage(format!(
            "that is over {MAX_MESSAGE_BYTES} bytes; say it in parts, or type done and edit {}",
            phase.file
        )));
    }
    // What the user has said is stored first, since the model may fail.
    discussion.transcript += &format!("\n\n**You:** {message}");
    keep(studio, phase, &discussion)?;
    let amendment = amending::amend(&mut studio.designer(), phase, &discussion.draft, message)?;
    discussion.draft = amendment.draft;
    discussion.transcript += &format!("\n\n**{}:** {}", phase.role, amendment.answer);
    studio.user().show(Event::Document(format!("{}\n", amendment.answer)));
    show(studio, phase, &discussion)
}
