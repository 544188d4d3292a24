//! Runs a series of steps. Scripts, hooks, named agents, loops, plans and builds each implement [`Steps`] and share
//! this runner, so they all show, approve and interrupt a step in the same way.

use kinglet_agent::status;
use kinglet_base::{Error, Result};
use kinglet_protocol::{Answer, Ask, Extra};
use kinglet_session::User;

use crate::interpreter::Interpreter;
use crate::line::{self, Voice};

const STEP_ANSWERS: [Extra; 3] = [Extra::Always, Extra::Edit, Extra::Feedback];

/// The next step that a [`Steps`] source wants to run.
pub struct NextStep {
    /// The line or the task, which the user may edit before it is taken.
    pub text: String,
    /// What is shown before the text, such as `[2/5]`.
    pub label: String,
    /// Whether the user is asked first, unless they have approved all steps.
    pub needs_approval: bool,
}

/// Says what became of a step.
pub enum StepEnd {
    /// It was taken, and succeeded.
    Done,
    /// It was taken, and failed with this error.
    Failed(Error),
    /// The user declined it, and perhaps said what they want instead.
    Skipped(Option<String>),
}

/// Says whether the user was asked about a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Approval {
    /// The user has read this very step and agreed.
    Given,
    /// The step needed no approval, or the user had approved all steps in advance.
    NotAsked,
}

/// A source of steps for [`run`].
pub trait Steps {
    /// Returns the step to take next, or `None` once there are no more.
    fn next(&mut self, interpreter: &mut Interpreter) -> Result<Option<NextStep>>;

    /// Runs a step, and returns the message to show when it ends. By default, `text` is run as a line of a script.
    fn take(&mut self, interpreter: &mut Interpreter, text: &str, _: Approval) -> Result<String> {
        line::perform(interpreter, text, Voice::Scripted)
    }

    /// Is called with the outcome of each step. Returning an error ends the run.
    fn ended(&mut self, interpreter: &mut Interpreter, end: StepEnd) -> Result<()>;
}

/// Takes steps until there are no more, the source gives up, or the user interrupts or leaves.
pub fn run(interpreter: &mut Interpreter, steps: &mut dyn Steps) -> Result<()> {
    let mut approves_all = false;
    while let Some(step) = steps.next(interpreter)? {
        let user = interpreter.user();
        user.note(format!("{} {}", step.label, step.text));
        let asks = step.needs_approval && !approves_all;
        let answer = if asks { user.approve("Do this step?", &STEP_ANSWERS) } else { Answer::Yes };
        approves_all |= answer == Answer::All;
        require_not_cancelled(user)?;

        let approval = if asks { Approval::Given } else { Approval::NotAsked };
        let end = match answer {
            Answer::Nobody => return Err(Error::needed_approval("nobody is there to approve each step; add -y")),
            Answer::No | Answer::Hunks | Answer::Picked(_) => StepEnd::Skipped(None),
            Answer::Typed(feedback) => StepEnd::Skipped(Some(feedback)),
            Answer::Yes | Answer::All => take(interpreter, steps, &step.text, approval)?,
            Answer::Edit => match edited(user, step.text) {
                Some(text) => take(interpreter, steps, &text, approval)?,
                None => StepEnd::Skipped(None),
            },
        };
        steps.ended(interpreter, end)?;

        // The step may have changed the model or the mode.
        interpreter.turn.models.follow(interpreter.turn.env.settings());
        status::show(&interpreter.turn);
        if interpreter.state.has_ended {
            break;
        }
    }
    Ok(())
}

/// Takes one step. This fails only if the user interrupts, since the source decides what a failed step means.
fn take(interpreter: &mut Interpreter, steps: &mut dyn Steps, text: &str, approval: Approval) -> Result<StepEnd> {
    let result = steps.take(interpreter, text, approval);
    require_not_cancelled(interpreter.user())?;
    match result {
        Ok(message) => {
            if !message.is_empty() {
                interpreter.user().note(message);
            }
            Ok(StepEnd::Done)
        }
        Err(error) => Ok(StepEnd::Failed(error)),
    }
}

/// Lets the user edit the text of a step. Returns `None` if they give up.
fn edited(user: &User, text: String) -> Option<String> {
    match user.ask(Ask::Line { question: "Step:".to_owned(), initial: text }) {
        Answer::Typed(edited) if !edited.trim().is_empty() => Some(edited.trim().to_owned()),
        _ => None,
    }
}

/// Fails if the user has interrupted the current work.
pub(crate) fn require_not_cancelled(user: &User) -> Result<()> {
    if user.cancel.is_cancelled() { Err(Error::interrupted()) } else { Ok(()) }
}
