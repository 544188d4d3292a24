//! A conversation in progress, and what happens to each thing that a front end submits to it.
//!
//! Invariants: [`App`] owns all the state, and lower layers borrow it for one input at a time. Every input starts with
//! the user's own [`Authority`] (who is asking, and so what is permitted), which is narrowed for a model or a remote
//! sender. Every input ends with an `Event::Done`.
#![allow(clippy::disallowed_methods, reason = "this is where the user's input enters Kinglet")]

use kinglet_agent::{Phone, Toolbox, TurnContext, attach, status, tools};
use kinglet_automation::aliases::Aliases;
use kinglet_automation::line::{self, Voice};
use kinglet_automation::{Interpreter, InterpreterState, Named, messages, variables};
use kinglet_base::wording::excerpt;
use kinglet_base::{Cancel, Error, Result, Status};
use kinglet_mcp::ServerDefinition;
use kinglet_protocol::{Backend, Event, Material, McpServer, Op, PLANNING, PastMessage, Sender, StatusSnapshot};
use kinglet_session::conversation::log::{self, LogRecord, SavedConversation};
use kinglet_session::conversation::{Conversation, Entry, EntryKind};
use kinglet_session::settings::SettingKey;
use kinglet_session::{Env, Handling, Instructions, Models, Setup, Strictness, Thread, files, secrets};
use kinglet_workspace::Authority;

use crate::commands::{self, Commands};
use crate::materials;
use crate::startup::{self, SettingsToRead};

const INTERRUPTED: &str = "Interrupted.";
/// This stands in for the message when only files or images were sent.
const DEFAULT_CAPTION: &str = "What is in this?";
/// The label under which piped input is shown to the model and the user.
const PIPED_LABEL: &str = "Input";
/// An error message quotes at most this many bytes of a conversation's id.
const MAX_QUOTED_ID: usize = 40;

/// Says which conversation a run starts with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// It starts a new one.
    New,
    /// It goes on with the project's latest.
    Latest,
    /// The user picks one of the project's.
    Picked,
}

/// Says how a conversation starts.
#[derive(Debug, Clone, Copy)]
pub struct Opening {
    /// Which conversation it is.
    pub start: Start,
    /// Whether there will be only one input. Damaged settings are then an error instead of a warning, since the user
    /// has no chance to repair them during the run.
    pub is_one_turn: bool,
}

/// A conversation with all that it needs, which a front end drives through [`Backend`].
pub struct App<'a> {
    env: Env<'a>,
    models: Models,
    thread: Thread,
    tools: Toolbox,
    state: InterpreterState,
    start: Start,
}

impl<'a> App<'a> {
    /// Reads the settings, and starts or resumes a conversation. An error is shown to the user here, so only its status
    /// is returned.
    pub fn open(setup: &Setup<'a>, opening: Opening, cancel: &Cancel) -> Result<Self, Status> {
        let strictness = if opening.is_one_turn { Strictness::Stops } else { Strictness::Warns };
        let env = startup::start(setup, Authority::of_user(), strictness, SettingsToRead::OwnAndProject, cancel)?;
        let resumed = if opening.start == Start::Latest { resume_latest(&env) } else { None };
        let conversation = resumed.unwrap_or_else(|| Conversation::new(env.workspace));
        let thread = Thread::new(conversation, Instructions::read(&env));
        let state = InterpreterState::new(Aliases::read(&env, &Commands, |_| true));
        let tools = tools::toolbox(commands::help_on);
        Ok(Self { env, models: Models::default(), thread, tools, state, start: opening.start })
    }

    /// Returns the paired phone if Telegram is on. Any input can turn Telegram on or off, so ask again after each one.
    pub fn phone(&self) -> Option<Phone> {
        Phone::of(&self.env)
    }

    /// Returns an [`Interpreter`] that borrows the app's state to run one input.
    fn interpreter(&mut self, authority: Authority) -> Interpreter<'_, 'a> {
        let turn = TurnContext {
            env: &mut self.env,
            authority,
            handling: Handling::Usual,
            models: &mut self.models,
            thread: &mut self.thread,
            tools: &mut self.tools,
        };
        Interpreter::new(turn, &mut self.state, &Commands)
    }

    fn perform(&mut self, op: Op) -> Result<String> {
        match op {
            Op::Greet => self.greet(),
            Op::Line(text) => self.run_typed_line(&text),
            Op::Input { sender, text, materials } => self.run_input(sender, &text, materials),
            Op::Prompt { text, piped } => self.run_prompt(&text, piped),
            Op::Script { name, parameters, resumes } => self.run_script(&name, &parameters, resumes),
        }
    }

    /// Shows the welcome and a recap of any resumed conversation, then connects to the model and returns a message that
    /// names it.
    fn greet(&mut self) -> Result<String> {
        let version = env!("CARGO_PKG_VERSION");
        self.env.user.note(format!("Kinglet {version}. /help lists commands; Ctrl+D leaves."));
        commands::recap(&self.env.user, &self.thread.conversation);
        if self.start == Start::Picked
            && let Err(error) = commands::resume(&self.env, &mut self.thread.conversation, "")
        {
            self.env.user.warn(error.message);
        }
        commands::connect(&self.env, &mut self.models, Handling::Usual)
    }

    /// Runs a message, a `/command` or a `!shell command`.
    fn run_typed_line(&mut self, text: &str) -> Result<String> {
        self.run_line(Authority::of_user(), text, Voice::Typed, false)
    }

    /// Runs a line from an editor or a phone, after attaching what came with it.
    fn run_input(&mut self, sender: Sender, text: &str, materials: Vec<Material>) -> Result<String> {
        let text = if text.trim().is_empty() && !materials.is_empty() { DEFAULT_CAPTION } else { text };
        let user = Authority::of_user();
        // Attachments are read with the user's own authority. A document sent from a phone is read from Kinglet's
        // cache, which is outside the project and so closed to a remote authority.
        let has_materials = !materials.is_empty();
        materials::attach_all(&mut self.interpreter(user).turn, materials, text)?;
        match sender {
            Sender::AtHand => self.run_line(user, text, Voice::Typed, has_materials),
            Sender::Remote => self.run_line(user.remote(), text, Voice::Remote, has_materials),
        }
    }

    /// Runs the prompt given with `-p`, with any piped input attached. If `text` is blank, the piped input is the
    /// prompt.
    fn run_prompt(&mut self, text: &str, piped: Vec<u8>) -> Result<String> {
        let piped = files::piped_text(piped)?;
        let mut interpreter = self.interpreter(Authority::of_user());
        if text.trim().is_empty() {
            return messages::ask(&mut interpreter, piped_prompt(&piped), Vec::new());
        }
        let has_materials = !piped.trim().is_empty();
        if has_materials {
            let entry = attach::output(&mut interpreter.turn, PIPED_LABEL, &piped, text);
            interpreter.turn.add(entry);
        }
        self.run_line(Authority::of_user(), text, Voice::Prompt, has_materials)
    }

    /// Runs the user's own line. One that `has_materials` is about those, even if it reads like an everyday phrase.
    fn run_line(&mut self, authority: Authority, text: &str, voice: Voice, has_materials: bool) -> Result<String> {
        // An editor or a phone goes on after `/exit`, which would otherwise stop every later script and loop.
        self.state.has_ended = false;
        let mut interpreter = self.interpreter(authority);
        if !has_materials && let Some(message) = commands::act_on_phrase(&mut interpreter, text)? {
            return Ok(message);
        }
        line::input(&mut interpreter, text, voice)
    }

    /// Runs a script unattended. Each of `words` is a parameter, written as `key=value`.
    fn run_script(&mut self, name: &str, words: &[String], resumes: bool) -> Result<String> {
        // A script's own conversation is not saved, since the user will not want to resume it.
        if !self.has_messages() {
            self.thread.conversation = Conversation::ephemeral();
        }
        let parameters = script_parameters(words)?;
        commands::start_script(&mut self.interpreter(Authority::of_user()), name, parameters, resumes)
    }

    /// If the user answered a request for approval by typing feedback, sends that feedback as the next message. Repeats
    /// until a turn ends without feedback.
    fn follow_feedback(&mut self, mut result: Result<String>) -> Result<String> {
        while let Some(feedback) = self.state.take_feedback(&result) {
            // While Telegram is on, the feedback may have come from the phone, so it gets the remote authority, which
            // can name only the project's files.
            let user = Authority::of_user();
            let authority = if self.phone().is_some() { user.remote() } else { user };
            result = messages::send(&mut self.interpreter(authority), &feedback);
        }
        result
    }

    /// Tidies up after an input, and tells the user how it ended.
    fn finish(&mut self, result: Result<String>) -> Status {
        let result = self.follow_feedback(result);
        self.thread.note_changes(&self.env);
        self.tools.knowledge.shown.clear();
        self.models.forget_overflows();
        self.models.follow(self.env.settings());
        self.env.user.show(Event::Status(self.status()));
        self.env.user.done(result, INTERRUPTED)
    }
}

impl Backend for App<'_> {
    fn submit(&mut self, op: Op, cancel: &Cancel) -> Status {
        self.env.user.cancel = cancel.clone();
        let mut result = self.perform(op);
        loop {
            let status = self.finish(result);
            if cancel.is_cancelled() {
                self.env.user.clear_queue();
            }
            // A command that was typed during the turn runs after it.
            let Some(command) = self.env.user.next_queued() else { return status };
            result = self.run_typed_line(&command);
        }
    }

    fn status(&self) -> StatusSnapshot {
        status::snapshot(&self.env, Authority::of_user(), Handling::Usual, &self.models, &self.thread, &self.tools)
    }

    fn has_ended(&self) -> bool {
        self.state.has_ended
    }

    fn has_messages(&self) -> bool {
        !self.thread.conversation.entries().is_empty()
    }

    fn without_keys(&self, text: &str) -> String {
        self.env.user.hide_keys(text)
    }

    fn conversation_id(&self) -> &str {
        self.thread.conversation.id()
    }

    fn load(&mut self, id: &str) -> Result<Vec<PastMessage>> {
        let Some(saved) = log::saved(self.env.workspace).into_iter().find(|saved| saved.id == id) else {
            let id = excerpt(id, MAX_QUOTED_ID);
            return Err(Error::bad_usage(format!("this project has no conversation {id}; start a new one")));
        };
        let messages = past_messages(&saved)?;
        self.thread.conversation = Conversation::resume(self.env.workspace, id, &self.env.user)?;
        Ok(messages)
    }

    fn set_mode(&mut self, mode: &str) -> Result<()> {
        if mode != PLANNING {
            self.env.set(Authority::of_user(), &SettingKey::known("mode"), mode)?;
        }
        commands::set_planning(&mut self.env, &mut self.thread, mode == PLANNING);
        Ok(())
    }

    fn add_mcp_server(&mut self, server: McpServer) -> Result<()> {
        let McpServer { name, command, args, env, url, headers } = server;
        let definition = ServerDefinition { command, args, env, url, headers, allow: Vec::new() };
        let value = toml::Value::try_from(definition).map_err(Error::bad_usage)?;
        let name = name.replace(|character: char| !character.is_alphanumeric() && character != '-', "_");
        let key = SettingKey::find(&format!("mcp.servers.{name}"))
            .ok_or_else(|| Error::bad_usage("an MCP server needs a name"))?;
        self.env.set(Authority::of_user(), &key, value)
    }
}

/// Resumes the project's latest conversation, or tells the user why there will be a new one.
fn resume_latest(env: &Env) -> Option<Conversation> {
    let saved = log::saved(env.workspace);
    let Some(latest) = saved.first() else {
        env.user.note("This project has no earlier conversation, so this is a new one.");
        return None;
    };
    Conversation::resume(env.workspace, &latest.id, &env.user)
        .inspect_err(|error| env.user.warn(format!("starting a new conversation: {}", error.message)))
        .ok()
}

/// Lists every message of the user and the model in a saved conversation, including those that a summary later
/// replaced.
fn past_messages(saved: &SavedConversation) -> Result<Vec<PastMessage>> {
    let mut messages = Vec::new();
    saved.replay(|record| {
        if let LogRecord::Add(entry) = record {
            messages.extend(entry.as_past_message());
        }
    })?;
    Ok(messages)
}

/// Makes a prompt from piped input. Input that holds a secret is marked, so that Kinglet asks before sending it to
/// another machine.
fn piped_prompt(piped: &str) -> Entry {
    let mut prompt = Entry::new(EntryKind::Prompt, piped.trim());
    if secrets::are_in(piped) {
        prompt.key_files.push(PIPED_LABEL.to_owned());
    }
    prompt
}

fn script_parameters(words: &[String]) -> Result<Named> {
    let parse = |word: &String| {
        variables::parameter(word)
            .ok_or_else(|| Error::bad_usage(format!("`{word}` is no parameter; write it as KEY=VALUE")))
    };
    words.iter().map(parse).collect()
}
