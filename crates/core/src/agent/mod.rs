//! Agent mode: the model steers, through tools, until it answers.
//!
//! Invariant: every turn ends, and says why if it ends early. All that it writes is one step of undo.

mod briefing;
mod ending;
mod fallout;
mod meaning;

pub use briefing::briefing;
pub use fallout::judge_turn;

use kinglet_model::ModelInfo;
use kinglet_model::routing::Purpose;
use kinglet_workspace::{ChangeSet, fingerprint};
use serde_json::Value;
use std::collections::BTreeMap;

use crate::chat::attach::shortened;
use crate::chat::turn::{Asking, Showing};
use crate::chat::{Chat, secrets};
use crate::conversation::{Conversation, Entry, Kind, ids, key_files};
use crate::settings::Mode;
use crate::stop::Stop;
use crate::tools::{self, Failure, Outcome};
use crate::undo::new_turn;
use crate::wording::opening;
use crate::{Event, commands, guided};
use meaning::{Meaning, Step};

/// A step's results together get this share of the window, as a divisor.
const RESULT_SHARE: usize = 3;
const MOST_RESULT_TOKENS: usize = 12_000;
const MOST_REPEATS: usize = 3;
const MOST_FAILED_STEPS: usize = 5;
const MOST_UNUSABLE_STEPS: usize = 2;
/// A small model seldom says that it has finished; it goes on looking around.
const MOST_IDLE_STEPS: usize = 2;
const MOST_DELEGATED_STEPS: usize = 10;

pub struct Agent<'c, 'a> {
    pub chat: &'c mut Chat<'a>,
    /// Tokens for the result of the call in hand.
    pub room: usize,
    /// That result may hold secrets.
    pub is_secret: bool,
    /// Commands that nobody was there to approve.
    pub unapproved: Vec<String>,
    /// Other things that the user did not allow, each with why.
    pub refused: Vec<String>,
    pub has_run_unlisted: bool,
    pub has_used_git: bool,
    pub request: String,
    /// They follow the results of the step in hand, since a result cannot hold one.
    images: Vec<Entry>,
    pub is_delegated: bool,
    has_failed_edit: bool,
    /// Steps in a row with no call that could be read.
    unusable_steps: usize,
    /// Steps since the last one that changed a file.
    idle_steps: usize,
    /// For the next reply only.
    schema: Option<Value>,
    /// How often each call gave each result, with the project in each state.
    repeats: BTreeMap<String, usize>,
    /// With the state that it left the project in, since a command may take it back.
    last_edit: Option<(String, String)>,
    ending: ending::Ending,
}

pub fn turn(chat: &mut Chat, purpose: Purpose) -> Result<String, Stop> {
    let (workspace, mut agent) = (chat.session.workspace, Agent::new(chat, false));
    let step_of_undo = workspace.begin_turn(new_turn(), &opening(&agent.request, 60));
    let ended = agent.run(purpose, agent.chat.session.settings.agent.max_turns);
    let result = agent.conclude(ended);
    let is_hopeless = agent.is_hopeless()?;
    drop(step_of_undo);
    if is_hopeless && !chat.session.user.cancel.is_cancelled() {
        chat.session.user.note("The model's calls cannot be read, so Kinglet steers from here on (guided mode).");
        chat.unusable_models.extend(chat.providers.current().map(|(route, _)| route.model.clone()));
        chat.session.auto_mode = Mode::Guided;
        let failed = chat.conversation.entries().iter().rev().take_while(|entry| entry.kind != Kind::Prompt);
        chat.remove(ids(failed));
        return guided::turn(chat, purpose);
    }
    result
}

/// Runs `prompt` in a conversation of its own, and returns the answer.
pub fn delegate(parent: &mut Agent, prompt: &str, may_write: bool) -> Outcome {
    if parent.is_delegated {
        return Err(Failure::Advice("a helper has no helpers; do it yourself".to_owned()));
    }
    let chat = &mut *parent.chat;
    let (outer, was_read_only) =
        (std::mem::replace(&mut chat.conversation, Conversation::passing()), chat.session.gate.read_only);
    chat.session.gate.read_only |= !may_write;
    chat.add(Entry::new(Kind::Prompt, prompt));
    let mut helper = Agent::new(chat, true);
    let ended = helper.run(Purpose::Fast, MOST_DELEGATED_STEPS);
    parent.unapproved.append(&mut helper.unapproved);
    parent.refused.append(&mut helper.refused);
    chat.session.gate.read_only = was_read_only;
    let inner = std::mem::replace(&mut chat.conversation, outer);
    parent.is_secret |= !key_files(inner.entries()).is_empty() || !key_files(chat.conversation.entries()).is_empty();
    ended?;
    Ok(inner.entries().last().map_or(String::new(), |answer| answer.text.clone()))
}

/// Has a helper that only reads answer `question`.
pub fn look_into(chat: &mut Chat, question: &str) -> Result<String, Stop> {
    delegate(&mut Agent::new(chat, false), question, false).map_err(|failure| match failure {
        Failure::Advice(text) => Stop::not_achieved(text),
        Failure::EndsTurn(stop) => stop,
    })
}

/// A named agent's `/run`, which is the tool `bash` under another name.
pub fn run_command(chat: &mut Chat, line: &str) -> Result<String, Stop> {
    let (mut agent, bash) = (Agent::new(chat, true), tools::find("bash").ok_or_else(Stop::interrupted)?);
    let outcome = bash.call(&mut agent, &tools::Arguments([("command".to_owned(), line.into())].into_iter().collect()));
    let (text, has_failed) = match outcome {
        Err(Failure::EndsTurn(stop)) => return Err(stop),
        Err(Failure::Advice(text)) if !agent.unapproved.is_empty() => return Err(Stop::needed_approval(text)),
        Err(Failure::Advice(text)) => (text, true),
        Ok(text) => (text, false),
    };
    let key_files = Vec::from_iter(agent.is_secret.then(|| format!("The output of `{}`", opening(line, 80))));
    chat.session.user.output(&text);
    chat.add(Entry { key_files, ..Entry::new(Kind::Attachment, text) });
    if has_failed { Err(Stop::not_achieved("the command failed")) } else { Ok(String::new()) }
}

impl<'c, 'a> Agent<'c, 'a> {
    fn new(chat: &'c mut Chat<'a>, is_delegated: bool) -> Self {
        let request = chat.conversation.entries().iter().rfind(|entry| entry.kind == Kind::Prompt);
        Self {
            request: request.map_or(String::new(), |request| request.text.clone()),
            chat,
            is_delegated,
            room: 0,
            is_secret: false,
            unapproved: Vec::new(),
            refused: Vec::new(),
            images: Vec::new(),
            has_run_unlisted: false,
            has_used_git: false,
            has_failed_edit: false,
            unusable_steps: 0,
            idle_steps: 0,
            schema: None,
            repeats: BTreeMap::new(),
            last_edit: None,
            ending: ending::Ending::default(),
        }
    }

    fn run(&mut self, purpose: Purpose, most_steps: usize) -> Result<(), Stop> {
        let (showing, mut failed_steps) = (if self.is_delegated { Showing::Nothing } else { Showing::Prose }, 0);
        for step in 0..most_steps {
            // Planning apart, only the first request is worth the smart tier's small budget.
            let purpose = if step == 0 || self.chat.session.gate.read_only { purpose } else { Purpose::Fast };
            let mut heard =
                self.chat.hear(&Asking { purpose, showing, schema: self.schema.take(), may_be_empty: step > 0 })?;
            let Meaning { steps, prose, has_examples } = meaning::meaning(self.chat, &mut heard, &self.request);
            if let Some(rest) =
                heard.reply.text.get(heard.shown..prose).filter(|rest| !rest.trim().is_empty() && !self.is_delegated)
            {
                self.chat.session.user.show(Event::Text(rest.to_owned()));
            }
            let answer = heard.reply.text.clone();
            let has_finished = if steps.is_empty() {
                self.chat.keep_answer(heard)?;
                true
            } else {
                self.chat.keep(heard);
                let is_usable =
                    steps.iter().any(|step| step.arguments.is_ok() && meaning::is_tool(self.chat, &step.name));
                self.unusable_steps = if is_usable { 0 } else { self.unusable_steps + 1 };
                let before = self.changes()?;
                let (succeeded, has_finished) = self.take(steps)?;
                self.images.drain(..).for_each(|entry| self.chat.add(entry));
                failed_steps = if succeeded { 0 } else { failed_steps + 1 };
                has_finished || self.is_wandering(&before)?
            };
            if self.is_hopeless()? {
                return Ok(());
            } else if failed_steps >= MOST_FAILED_STEPS {
                return Err(Stop::not_achieved(format!(
                    "stopped, as the model's last {failed_steps} steps all failed; say more exactly what to change, or use a larger model"
                )));
            } else if !self.is_steered() && has_finished && !self.goes_on(&answer, has_examples)? {
                return Ok(());
            }
        }
        Err(Stop::not_achieved(format!(
            "stopped at the limit of {most_steps} steps (the setting agent.max_turns); say \"go on\" for more"
        )))
    }

    /// What a tool says about an image, which is sent too if the model sees.
    pub fn with_images(&mut self, entry: Entry) -> String {
        if entry.images.is_empty() {
            return entry.text;
        }
        self.images.push(entry);
        "The image follows.".to_owned()
    }

    /// Whether `auto` should give the turn to guided mode.
    fn is_hopeless(&self) -> Result<bool, Stop> {
        let may_drop = self.chat.session.settings.mode == Mode::Auto && !self.is_delegated;
        Ok(may_drop && self.unusable_steps >= MOST_UNUSABLE_STEPS && self.changes()?.0.is_empty())
    }

    /// `before` is what the turn had changed before its last step.
    fn is_wandering(&mut self, before: &ChangeSet) -> Result<bool, Stop> {
        self.idle_steps = if before.0.is_empty() || self.changes()? != *before { 0 } else { self.idle_steps + 1 };
        let is_small = self.chat.providers.current().and_then(|(_, info)| info).is_some_and(ModelInfo::is_small);
        Ok(is_small && self.idle_steps >= MOST_IDLE_STEPS)
    }

    /// Adds what the user has typed meanwhile. Commands wait for the end of the turn.
    fn is_steered(&mut self) -> bool {
        let mut is_steered = false;
        while let Some(line) = (!self.is_delegated).then(|| self.chat.session.user.frontend.typed()).flatten() {
            match line.trim() {
                "" => {}
                command if commands::is_command(command) => self.chat.queued.push_back(command.to_owned()),
                message => {
                    self.chat.session.user.note("The model gets your message now.");
                    self.chat.add(Entry::new(Kind::Prompt, message));
                    (self.request, is_steered) = (format!("{}\n{message}", self.request), true);
                }
            }
        }
        is_steered
    }

    /// Whether any of `steps` succeeded, and whether the model has nothing left but to repeat its last edit.
    fn take(&mut self, steps: Vec<Step>) -> Result<(bool, bool), Stop> {
        let fit = self.chat.providers.known_fit(&self.chat.session);
        self.room = (fit.window / RESULT_SHARE).min(MOST_RESULT_TOKENS) / steps.len();
        let (mut succeeded, mut is_echo, mut is_stuck) = (false, true, false);
        for Step { name, arguments, call } in steps {
            let borrowed =
                self.chat.mcp.find(&name).filter(|it| it.name == name || tools::find(&name).is_none()).cloned();
            let tool = tools::find(&name).filter(|_| borrowed.is_none());
            let (name, subject) = match (tool, &borrowed, &arguments) {
                (Some(tool), _, arguments) => {
                    (tool.name.to_owned(), arguments.as_ref().map_or(String::new(), |it| tool.subject(it)))
                }
                (_, Some(tool), Ok(arguments)) => {
                    (tool.name.clone(), opening(&Value::from(arguments.0.clone()).to_string(), 200))
                }
                _ => (opening(&name, 40), String::new()),
            };
            let (signature, is_edit) =
                (format!("{name} {arguments:?}"), ["edit", "write", "patch"].contains(&name.as_str()));
            let repeats_edit = match &self.last_edit {
                Some((last, state)) if *last == signature => *state == fingerprint(&self.changes()?.patch()),
                _ => false,
            };
            self.chat.session.user.show(Event::Tool { name: name.clone(), subject: subject.clone() });
            self.is_secret = false;
            let outcome = match (tool, arguments) {
                _ if self.chat.session.user.cancel.is_cancelled() => Err(Failure::EndsTurn(Stop::interrupted())),
                _ if repeats_edit => Ok("That change is made already.".to_owned()),
                (_, Err(fault)) => {
                    self.schema = Some(meaning::schema(&Vec::from_iter(tools::advertised(fit).map(|tool| tool.name))));
                    Err(Failure::Advice(meaning::advice(fault).to_owned()))
                }
                (None, Ok(arguments)) if let Some(tool) = &borrowed => tools::call_borrowed(self, tool, &arguments),
                (None, _) => Err(tools::unknown(&name, fit)),
                (Some(tool), Ok(arguments)) => tool.call(self, &arguments),
            };
            (succeeded, is_echo) = (succeeded || outcome.is_ok(), is_echo && repeats_edit);
            self.has_failed_edit |= is_edit && outcome.is_err() && !self.chat.session.gate.read_only;
            let (is_error, (text, stop)) = (
                outcome.is_err(),
                match outcome {
                    Ok(text) => (text, None),
                    Err(Failure::Advice(text)) => (format!("Error: {text}"), None),
                    Err(Failure::EndsTurn(_)) if self.chat.session.user.cancel.is_cancelled() => {
                        ("Interrupted by the user.".to_owned(), Some(Stop::interrupted()))
                    }
                    Err(Failure::EndsTurn(stop)) => {
                        ("The user did not allow this, or it could not be done.".to_owned(), Some(stop))
                    }
                },
            );
            let state = fingerprint(&self.changes()?.patch());
            if is_edit && !is_error {
                self.last_edit = Some((signature.clone(), state.clone()));
            }
            let times = *self
                .repeats
                .entry(fingerprint(format!("{signature}{text}{state}").as_bytes()))
                .and_modify(|times| *times += 1)
                .or_insert(1);
            is_stuck |= times >= MOST_REPEATS && !repeats_edit;
            let mut text = shortened(&text, self.room.max(60)).0;
            if times > 1 && !repeats_edit {
                text += "\nYou did this before, with the same result. Do something else, or answer.";
            }
            let label = format!("{name} {}", opening(&subject, 60)).trim_end().to_owned();
            let key_files =
                Vec::from_iter((self.is_secret || secrets::are_in(&text)).then(|| format!("The result of `{label}`")));
            if stop.is_none() {
                self.chat.session.user.show(Event::ToolResult { name, is_error, text: text.clone() });
            }
            self.chat.add(Entry { label, key_files, calls: Vec::from_iter(call), ..Entry::new(Kind::Result, text) });
            stop.map_or(Ok(()), Err)?;
        }
        if is_stuck {
            return Err(Stop::not_achieved(
                "stopped, as the model keeps making the same call; say more exactly what to do, or use a larger model",
            ));
        }
        Ok((succeeded, is_echo))
    }
}
