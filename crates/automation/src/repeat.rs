//! Runs `/loop`, which sends a prompt again and again.
//!
//! Invariant: at most one loop runs. One that is started during another takes its place.

use std::time::{Duration, Instant};

use kinglet_base::wording::count;
use kinglet_base::{Error, Result, Status};

use crate::interpreter::{Interpreter, InterpreterState};
use crate::line::{self, Voice};
use crate::loop_state::LoopState;
use crate::steps::{self, Approval, NextStep, StepEnd, Steps};

/// The arguments of `/loop` that end the loop.
pub const ENDINGS: [&str; 3] = ["off", "stop", "cancel"];
/// How often a waiting loop looks for typed commands and interruptions.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// A loop without a pause between rounds ends after this many consecutive failures, so that it does not hammer a server
/// that is down.
const MAX_FAILURES_IN_A_ROW: usize = 5;
const NO_LOOP: &str = "No loop is running.";

/// Starts the loop that `[5m] [--max N] PROMPT` describes, and returns when it ends.
pub fn start(interpreter: &mut Interpreter, arguments: &str) -> Result<String> {
    run(interpreter, LoopState::parse(arguments)?)
}

/// Runs the loop `wanted` until it ends. If a loop is already running, replaces it and returns immediately; the outer
/// call then runs the new loop.
pub(crate) fn run(interpreter: &mut Interpreter, wanted: LoopState) -> Result<String> {
    interpreter.user().note(format!("Looping {}. `/loop off` or an interruption ends it.", wanted.description()));
    if interpreter.state.active_loop.replace(wanted).is_some() {
        return Ok(String::new());
    }
    let mut rounds = Rounds::default();
    let result = steps::run(interpreter, &mut rounds);
    interpreter.state.active_loop = None;
    result?;
    let message = format!("The loop has ended, after {}", count(rounds.taken, "round"));
    match rounds.last_failure {
        Some(error) => Err(Error { message: format!("{message}; the last failed"), ..error }),
        None => Ok(format!("{message}.")),
    }
}

/// Says what the loop repeats, and how far it has got.
pub fn status(state: &InterpreterState) -> String {
    match &state.active_loop {
        Some(active) => format!("Looping {}; {} done.", active.description(), active.rounds_done),
        None => NO_LOOP.to_owned(),
    }
}

/// Lets the loop end before its next round, and says so.
pub fn end(state: &mut InterpreterState) -> String {
    // Leave `active_loop` set until `run` returns. If it were cleared here, a new `/loop` could start a second run
    // inside the first.
    match &mut state.active_loop {
        Some(active) => {
            active.most_rounds = Some(0);
            "Ending the loop.".to_owned()
        }
        None => NO_LOOP.to_owned(),
    }
}

/// Yields the rounds of the active loop as steps.
#[derive(Default)]
struct Rounds {
    last_ended: Option<Instant>,
    /// The number of rounds run, including those of loops that were replaced.
    taken: usize,
    failures_in_a_row: usize,
    last_failure: Option<Error>,
}

impl Rounds {
    /// Returns the time until the next round is due. The first round of a loop starts at once.
    fn time_left(&self, active: &LoopState) -> Duration {
        match self.last_ended {
            Some(ended) if active.rounds_done > 0 => active.interval.saturating_sub(ended.elapsed()),
            _ => Duration::ZERO,
        }
    }

    /// Warns of a failed round, or returns the error if going on is pointless.
    fn failed(&mut self, interpreter: &mut Interpreter, error: Error) -> Result<()> {
        self.failures_in_a_row += 1;
        let is_paced = interpreter.state.active_loop.as_ref().is_some_and(|active| !active.interval.is_zero());
        if error.status == Status::BadUsage || (!is_paced && self.failures_in_a_row >= MAX_FAILURES_IN_A_ROW) {
            return Err(Error { message: format!("the loop has ended: {}", error.message), ..error });
        }
        self.last_failure = Some(Error { feedback: None, ..error.clone() });
        interpreter.report(error);
        Ok(())
    }
}

impl Steps for Rounds {
    fn next(&mut self, interpreter: &mut Interpreter) -> Result<Option<NextStep>> {
        let mut is_wait_shown = false;
        loop {
            if run_typed_lines(interpreter) {
                is_wait_shown = false;
            }
            let active = match &interpreter.state.active_loop {
                Some(active) if active.has_rounds_left() && !interpreter.state.has_ended => active,
                _ => return Ok(None),
            };
            steps::require_not_cancelled(interpreter.user())?;
            let round = active.rounds_done + 1;
            let time_left = self.time_left(active);
            if time_left.is_zero() {
                let label = format!("[round {round}]");
                return Ok(Some(NextStep { text: active.prompt.clone(), label, needs_approval: false }));
            }
            if !is_wait_shown {
                interpreter.user().waiting(format!("Round {round} starts in {:.0} s", time_left.as_secs_f32()));
                is_wait_shown = true;
            }
            std::thread::sleep(time_left.min(POLL_INTERVAL));
        }
    }

    fn take(&mut self, interpreter: &mut Interpreter, text: &str, _: Approval) -> Result<String> {
        if interpreter.state.active_loop.as_ref().is_some_and(|active| active.is_the_models) {
            line::say(interpreter, text, Vec::new())
        } else {
            line::perform(interpreter, text, Voice::Scripted)
        }
    }

    fn ended(&mut self, interpreter: &mut Interpreter, end: StepEnd) -> Result<()> {
        self.last_ended = Some(Instant::now());
        self.taken += 1;
        if let Some(active) = &mut interpreter.state.active_loop {
            active.rounds_done += 1;
        }
        if let StepEnd::Failed(error) = end {
            return self.failed(interpreter, error);
        }
        self.failures_in_a_row = 0;
        self.last_failure = None;
        Ok(())
    }
}

/// Runs what the user has typed since the last round began, and tells whether there was anything.
fn run_typed_lines(interpreter: &mut Interpreter) -> bool {
    let mut has_run_any = false;
    while let Some(typed) = interpreter.user().next_queued().or_else(|| interpreter.user().typed()) {
        match line::input(interpreter, &typed, Voice::Typed) {
            Ok(message) if message.is_empty() => {}
            Ok(message) => interpreter.user().note(message),
            Err(error) => interpreter.report(error),
        }
        has_run_any = true;
    }
    has_run_any
}
