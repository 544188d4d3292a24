//! A script as a source of steps.

use super::{Action, Script, progress};
use crate::Status;
use crate::automation::expand::Values;
use crate::automation::steps::{self, Ending, Step, Steps};
use crate::automation::{Named, Outcome, processors, variables};
use crate::chat::Chat;
use crate::commands::{self, is_command};
use crate::session::Manner;
use crate::stop::Stop;
use crate::wording::count;

const MOST_STEPS_WITH_GATES: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Running {
    StepByStep,
    Unattended,
    /// Unattended, and a step that fails gives only a warning.
    AsHook,
}

struct Run<'s> {
    script: &'s mut Script,
    running: Running,
    at: usize,
    taken: usize,
    jumps: usize,
}

/// Does the lines that are not done.
pub fn run(chat: &mut Chat, mut script: Script, mut parameters: Named, running: Running) -> Outcome {
    script.check(chat)?;
    let (earlier_variables, earlier) = progress::values(&chat.session, &script);
    let is_same_work = parameters.iter().all(|(name, value)| earlier.get(name).is_none_or(|old| old == value));
    let is_resumed =
        is_same_work && script.lines.iter().any(|it| it.is_done) && !script.lines.iter().all(|it| it.is_done);
    // A new conversation has not seen what the earlier steps read.
    let is_lost = |text: &str| !chat.has_messages() && matches!(commands::name_in(text), Some("read" | "readln"));
    script.lines.iter_mut().for_each(|line| line.is_done &= is_resumed && !is_lost(&line.text));
    parameters.extend(earlier.into_iter().filter(|_| is_resumed));
    for (name, value) in earlier_variables.into_iter().filter(|_| is_resumed) {
        if !chat.session.settings.vars.contains_key(&name) {
            variables::set(&mut chat.session, &name, &value)?;
        }
    }
    for (name, line) in script.needs() {
        if !parameters.contains_key(name) && Values::of(chat).variable(name).is_none() {
            let missing = || script.file.fault(line, format!("{{{{{name}}}}} has no value; give {name}=VALUE"));
            parameters.insert(name.to_owned(), variables::ask(&chat.session, name, missing)?);
        }
    }
    let (name, is_unattended) = (script.file.to_string(), running != Running::StepByStep);
    let manner = Manner { is_scripted: true, is_unattended, applies: is_unattended, ..Manner::default() };
    let mut run = Run { script: &mut script, running, at: 0, taken: 0, jumps: 0 };
    chat.within(&name, parameters, |chat| chat.in_manner(manner, |chat| steps::run(chat, &mut run)))?;
    let taken = count(run.taken, "step");
    match running {
        Running::AsHook => return Ok(String::new()),
        _ if is_resumed => script.reset(&chat.session)?,
        _ => progress::forget(&chat.session, &script),
    }
    Ok(format!("Finished {name} in {taken}."))
}

impl Run<'_> {
    /// A program that fails is often the very thing that the next line asks the model about.
    fn expects(&self, stop: &Stop) -> bool {
        let [line, next] = [self.at, self.at + 1].map(|index| self.script.lines.get(index).map(|line| &line.text));
        stop.status == Status::NotAchieved
            && line.is_some_and(|line| line.starts_with('/') && commands::name_in(line) == Some("run"))
            && next.is_some_and(|next| !is_command(next))
    }
}

impl Steps for Run<'_> {
    fn next(&mut self, chat: &mut Chat) -> Result<Option<Step>, Stop> {
        while let Some(line) = self.script.lines.get(self.at) {
            self.at = match &line.action {
                _ if line.is_done && self.jumps == 0 => self.at + 1,
                Action::Input => {
                    let label = format!("[{}/{}]", self.at + 1, self.script.lines.len());
                    let needs_approval = self.running == Running::StepByStep;
                    return Ok(Some(Step { text: line.text.clone(), label, needs_approval }));
                }
                Action::Gate { call, label } => match processors::objection(chat, call)? {
                    None => self.at + 1,
                    Some(_) if self.taken + self.jumps >= MOST_STEPS_WITH_GATES => {
                        let why = format!("the gate still fails after {MOST_STEPS_WITH_GATES} steps; loosen it");
                        return Err(Stop { status: Status::NotAchieved, ..self.script.file.fault(line.number, why) });
                    }
                    Some(why) => {
                        chat.session.user.note(format!("{why}; going on at :{label}."));
                        self.jumps += 1;
                        self.script.label(label).unwrap_or(self.at + 1)
                    }
                },
            };
        }
        Ok(None)
    }

    fn ended(&mut self, chat: &mut Chat, ending: Ending) -> Result<(), Stop> {
        let (file, number) = (&self.script.file, self.script.lines[self.at].number);
        match ending {
            Ending::Done => self.taken += 1,
            Ending::Skipped(None) => {}
            Ending::Skipped(feedback @ Some(_)) => {
                chat.session.feedback = feedback;
                return Err(Stop::not_achieved(format!("stopped before line {number} of {file}")));
            }
            Ending::Failed(stop) if self.running == Running::AsHook || self.expects(&stop) => {
                chat.session.user.warn(file.fault(number, stop.message).message);
                self.taken += 1;
            }
            Ending::Failed(stop) => {
                let resume = "`/script apply`, or `kinglet run --resume`, goes on from there";
                return Err(Stop { status: stop.status, ..file.fault(number, format!("{}. {resume}", stop.message)) });
            }
        }
        self.at += 1;
        let done = self.at + self.script.lines[self.at..].iter().take_while(|line| line.is_done).count();
        match self.running {
            Running::AsHook => Ok(()),
            _ => progress::record(&chat.session, self.script, done, &chat.automation.bound),
        }
    }
}
