//! Runs a script as a source of steps, from its start or from where an earlier run stopped.

use kinglet_base::wording::count;
use kinglet_base::{Error, Result, Status};
use kinglet_session::Handling;
use kinglet_session::words::is_command;

use super::{Script, ScriptGate, progress};
use crate::expand::Named;
use crate::interpreter::Interpreter;
use crate::lookup::CommandLookup;
use crate::steps::{self, NextStep, StepEnd, Steps};
use crate::{processors, variables};

/// A gate that still fails after this many steps and jumps ends the script, so that it cannot loop forever.
const MAX_STEPS_WITH_GATES: usize = 1000;

/// Says how closely the user follows a script.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScriptMode {
    /// The user approves each step.
    StepByStep,
    /// Steps are taken, and edits applied, without asking.
    Unattended,
    /// The script runs unattended, its progress is not recorded, and a step that fails gives only a warning.
    AsHook,
}

/// Does the lines of `script` that are not done, after asking for the placeholders that have no value.
pub fn run(
    interpreter: &mut Interpreter,
    mut script: Script,
    mut parameters: Named,
    mode: ScriptMode,
) -> Result<String> {
    script.check(interpreter)?;
    let is_resumed = resume_or_restart(interpreter, &mut script, &mut parameters)?;
    if is_resumed && script.lines.iter().all(|line| line.is_done) {
        let remedy = "`/script reapply`, or `kinglet run` without --resume, starts afresh";
        return Ok(format!("Every step of {} is marked as done, so none was taken; {remedy}.", script.file));
    }
    ask_for_missing(interpreter, &script, &mut parameters)?;
    let taken = take_steps(interpreter, &script, parameters, mode)?;
    if mode == ScriptMode::AsHook {
        return Ok(String::new());
    }
    if is_resumed {
        script.reset(interpreter.turn.env, interpreter.turn.authority)?;
    } else {
        progress::forget(interpreter.turn.env, &script);
    }
    Ok(format!("Finished {} in {}.", script.file, count(taken, "step")))
}

/// Resumes a stopped run by restoring its parameters and variables, unless `parameters` conflicts with that run's.
/// Otherwise marks every line as not done. Returns whether a run was resumed.
fn resume_or_restart(interpreter: &mut Interpreter, script: &mut Script, parameters: &mut Named) -> Result<bool> {
    let earlier = progress::load(interpreter.turn.env, script);
    let is_same_work =
        parameters.iter().all(|(name, value)| earlier.parameters.get(name).is_none_or(|old| old == value));
    let is_begun = script.lines.iter().any(|line| line.is_done);
    if !is_same_work || !is_begun {
        script.unmark();
        return Ok(false);
    }
    // A new conversation lacks the files that the finished steps read, so those steps must run again.
    if interpreter.turn.thread.conversation.entries().is_empty() {
        for line in &mut script.lines {
            line.is_done &= !matches!(interpreter.commands.name_in(&line.text), Some("read" | "readln"));
        }
    }
    parameters.extend(earlier.parameters);
    for (name, value) in earlier.variables {
        if !interpreter.turn.env.settings().vars.contains_key(&name) {
            variables::set(interpreter.turn.env, interpreter.turn.authority, &name, &value)?;
        }
    }
    Ok(true)
}

fn ask_for_missing(interpreter: &Interpreter, script: &Script, parameters: &mut Named) -> Result<()> {
    let values = interpreter.values();
    for (name, line) in script.needs() {
        if !parameters.contains_key(name) && values.variable(name).is_none() {
            let missing = || script.file.fault(line, format!("{{{{{name}}}}} has no value; give {name}=VALUE"));
            parameters.insert(name.to_owned(), variables::ask(interpreter.user(), name, missing)?);
        }
    }
    Ok(())
}

/// Runs the lines with the user's own rights, whoever started the script, and returns how many were taken.
fn take_steps(interpreter: &mut Interpreter, script: &Script, parameters: Named, mode: ScriptMode) -> Result<usize> {
    let is_unattended = mode != ScriptMode::StepByStep;
    let authority = interpreter
        .turn
        .authority
        .for_trusted_setup()
        .scripted()
        .with_unattended(is_unattended)
        .with_edits_granted(is_unattended)
        .with_step_approved(false);
    let mut nested = interpreter.within(&script.file.to_string(), parameters)?;
    let mut source = ScriptSteps { script, mode, index: 0, taken: 0, jumps: 0 };
    steps::run(&mut nested.with_authority(authority).with_handling(Handling::Usual), &mut source)?;
    Ok(source.taken)
}

/// Yields the lines of a script as steps, and follows its gates.
struct ScriptSteps<'s> {
    script: &'s Script,
    mode: ScriptMode,
    /// The index of the current line.
    index: usize,
    taken: usize,
    jumps: usize,
}

impl ScriptSteps<'_> {
    /// Runs the gate on line `number` of the file, and returns the index of the line to continue from.
    fn pass_gate(&mut self, interpreter: &mut Interpreter, gate: &ScriptGate, number: usize) -> Result<usize> {
        let reply = interpreter.last_reply_or_empty();
        let Some(objection) = processors::call(interpreter, &gate.call, &reply)?.objection else {
            return Ok(self.index + 1);
        };
        if self.taken + self.jumps >= MAX_STEPS_WITH_GATES {
            let why = format!("the gate still fails after {MAX_STEPS_WITH_GATES} steps; loosen it");
            return Err(Error { status: Status::NotAchieved, ..self.script.file.fault(number, why) });
        }
        interpreter.user().note(format!("{objection}; going on at :{}.", gate.label));
        self.jumps += 1;
        Ok(self.script.label(&gate.label).unwrap_or(self.index + 1))
    }

    /// Tells whether the script continues after `error`. A hook always does. Any other script does only if a failed
    /// `/run` is followed by a message, which probably asks the model about that failure.
    fn tolerates(&self, commands: &dyn CommandLookup, error: &Error) -> bool {
        let message_follows = self.script.lines.get(self.index + 1).is_some_and(|next| !is_command(&next.text));
        self.mode == ScriptMode::AsHook || (self.is_failed_program(commands, error) && message_follows)
    }

    fn is_failed_program(&self, commands: &dyn CommandLookup, error: &Error) -> bool {
        let line = &self.script.lines[self.index].text;
        error.status == Status::NotAchieved && line.starts_with('/') && commands.name_in(line) == Some("run")
    }
}

impl Steps for ScriptSteps<'_> {
    fn next(&mut self, interpreter: &mut Interpreter) -> Result<Option<NextStep>> {
        let script = self.script;
        while let Some(line) = script.lines.get(self.index) {
            // After a jump, the lines that an earlier run did are taken again.
            if line.is_done && self.jumps == 0 {
                self.index += 1;
            } else if let Some(gate) = &line.gate {
                self.index = self.pass_gate(interpreter, gate, line.number)?;
            } else {
                return Ok(Some(NextStep {
                    text: line.text.clone(),
                    label: format!("[{}/{}]", self.index + 1, script.lines.len()),
                    needs_approval: self.mode == ScriptMode::StepByStep,
                }));
            }
        }
        Ok(None)
    }

    fn ended(&mut self, interpreter: &mut Interpreter, end: StepEnd) -> Result<()> {
        let file = &self.script.file;
        let number = self.script.lines[self.index].number;
        match end {
            StepEnd::Done => self.taken += 1,
            StepEnd::Skipped(None) => {}
            StepEnd::Skipped(feedback) => {
                let error = Error::not_achieved(format!("stopped before line {number} of {file}"));
                return Err(error.with_feedback(feedback));
            }
            StepEnd::Failed(error) if self.tolerates(interpreter.commands, &error) => {
                interpreter.report(Error { message: file.fault(number, &error.message).message, ..error });
                self.taken += 1;
            }
            StepEnd::Failed(error) => {
                let mut remedy = "`/script apply`, or `kinglet run --resume`, goes on from there".to_owned();
                if self.is_failed_program(interpreter.commands, &error) {
                    remedy += ". If the program may fail, end its line with `|| true`";
                }
                let message = file.fault(number, format!("{}. {remedy}", error.message)).message;
                return Err(Error { message, ..error });
            }
        }
        self.index += 1;
        if self.mode == ScriptMode::AsHook {
            return Ok(());
        }
        let done = self.index + self.script.lines[self.index..].iter().take_while(|line| line.is_done).count();
        progress::record(interpreter.turn.env, self.script, done, interpreter.parameters())
    }
}
