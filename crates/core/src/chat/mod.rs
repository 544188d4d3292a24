//! A conversation in progress, and what happens to each thing that the user types into it.

pub mod attach;
pub mod compact;
mod hosting;
mod instructions;
mod prompt;
pub mod secrets;
mod standing;
pub mod turn;

use kinglet_model::Cancel;
use kinglet_model::routing::Purpose;
use kinglet_workspace::WorkspaceError;
use std::collections::VecDeque;

use crate::automation::Automation;
use crate::automation::aliases::Aliases;
use crate::automation::line::{self, Voice};
use crate::automation::script::Running;
use crate::conversation::{self, Conversation, Entry, Kind};
use crate::providers::{Fit, Providers};
use crate::session::{Manner, Session, Strictness};
use crate::settings::Mode;
use crate::stop::Stop;
use crate::wording::size;
use crate::{Status, Surroundings, agent, commands, guided, knowledge};
pub use hosting::MODES;
pub use instructions::Instructions;
pub use standing::described;

/// Of one message, or of piped input.
pub const LARGEST_INPUT: usize = 10_000_000;
const INTERRUPTED: &str = "Interrupted.";

#[derive(Debug, Clone, Copy)]
pub struct Opening {
    /// Go on with the project's latest conversation.
    pub continues: bool,
    /// There will be one input, so damaged settings cannot be mended on the way.
    pub is_one_turn: bool,
}

pub struct Chat<'a> {
    pub(crate) session: Session<'a>,
    pub(crate) providers: Providers,
    pub(crate) conversation: Conversation,
    pub(crate) instructions: Instructions,
    /// Set by `/fast` and `/smart`, for one message.
    pub(crate) next_purpose: Option<Purpose>,
    pub(crate) has_ended: bool,
    pub(crate) seen: crate::tools::Seen,
    /// Models whose calls could not be read, which `auto` guides from then on.
    pub(crate) unusable_models: Vec<String>,
    /// Commands that were typed during a turn.
    pub(crate) queued: VecDeque<String>,
    pub(crate) automation: Automation,
    pub(crate) knowledge: knowledge::Knowledge,
    pub(crate) mcp: crate::mcp::Servers,
    pub(crate) developing: crate::jobs::develop::Developing,
}

impl<'a> Chat<'a> {
    /// A failure has been shown.
    pub fn open(surroundings: &Surroundings<'a>, opening: Opening, cancel: &Cancel) -> Result<Self, Status> {
        let strictness = if opening.is_one_turn { Strictness::Stops } else { Strictness::Warns };
        let session = crate::start(surroundings, strictness, true, cancel)?;
        let (workspace, user) = (session.workspace, &session.user);
        let mut conversation = Conversation::new(workspace);
        if opening.continues {
            match conversation::log::saved(workspace)
                .first()
                .map(|last| Conversation::resume(workspace, &last.id, user))
            {
                Some(Ok(resumed)) => conversation = resumed,
                Some(Err(stop)) => user.warn(format!("starting a new conversation: {}", stop.message)),
                None => user.note("This project has no earlier conversation, so this is a new one."),
            }
        }
        let (instructions, providers) = (Instructions::read(&session), Providers::default());
        let automation = Automation { aliases: Aliases::read(&session, |_| true), ..Automation::default() };
        Ok(Self {
            automation,
            session,
            providers,
            conversation,
            instructions,
            next_purpose: None,
            has_ended: false,
            seen: Default::default(),
            unusable_models: Vec::new(),
            queued: VecDeque::new(),
            knowledge: Default::default(),
            mcp: Default::default(),
            developing: Default::default(),
        })
    }

    /// A message, `/command` or `!shell command`. Ends with an [`crate::Event::Done`].
    pub fn input(&mut self, text: &str, cancel: &Cancel) -> Status {
        self.finish(cancel, |chat| chat.dispatch(text))
    }

    /// The same, with what was piped to Kinglet attached first.
    pub fn input_with(&mut self, text: &str, piped: Vec<u8>, cancel: &Cancel) -> Status {
        self.finish(cancel, |chat| {
            let piped = attach::piped_text(piped)?;
            if text.trim().is_empty() {
                let key_files = Vec::from_iter(secrets::are_in(&piped).then(|| "Input".to_owned()));
                return chat.ask(Entry { key_files, ..Entry::new(Kind::Prompt, piped.trim()) }, Vec::new());
            } else if !piped.trim().is_empty() {
                let entry = attach::output(chat, "Input", &piped, text);
                chat.add(entry);
            }
            chat.perform(text, Voice::Prompt)
        })
    }

    /// Runs a script with nobody to ask. Each of `parameters` is `key=value`.
    pub fn run_script(&mut self, name: &str, parameters: &[String], resumes: bool, cancel: &Cancel) -> Status {
        // Its conversation is not one that the user will want to go on with.
        if !self.has_messages() {
            self.conversation = Conversation::passing();
        }
        self.finish(cancel, |chat| {
            let parameters = parameters.iter().map(|word| {
                let fault = || Stop::bad_usage(format!("`{word}` is no parameter; write it as KEY=VALUE"));
                crate::automation::variables::parameter(word).ok_or_else(fault)
            });
            commands::scripts::start(
                chat,
                Some(name),
                parameters.collect::<Result<_, _>>()?,
                !resumes,
                Running::Unattended,
            )
        })
    }

    /// Connects, and says to what. For a front end with someone at it.
    pub fn greet(&mut self, cancel: &Cancel) -> Status {
        self.finish(cancel, |chat| {
            chat.session
                .user
                .note(format!("Kinglet {}. /help lists commands; Ctrl+D leaves.", env!("CARGO_PKG_VERSION")));
            commands::recap(chat);
            chat.connected()
        })
    }

    /// Does `work`, and then whatever the user typed meanwhile.
    fn finish(&mut self, cancel: &Cancel, work: impl FnOnce(&mut Self) -> Result<String, Stop>) -> Status {
        self.session.user.cancel = cancel.clone();
        let mut result = work(self);
        loop {
            while let Some(feedback) = self.session.feedback.take() {
                // It may have come from the phone, which names only the project's files.
                let manner = Manner { is_remote: crate::Phone::of(&self.session).is_some(), ..self.session.manner };
                result = self.in_manner(manner, |chat| chat.say(&feedback));
            }
            self.note_changes();
            self.knowledge.shown.clear();
            self.providers.forget_overflows();
            self.providers.follow(&self.session.settings);
            self.show_standing();
            let status = self.session.user.done(result, INTERRUPTED);
            if cancel.is_cancelled() {
                self.queued.clear();
            }
            let Some(command) = self.queued.pop_front() else { return status };
            result = self.dispatch(&command);
        }
    }

    pub(crate) fn dispatch(&mut self, text: &str) -> Result<String, Stop> {
        self.perform(text, Voice::Typed)
    }

    fn perform(&mut self, text: &str, voice: Voice) -> Result<String, Stop> {
        if text.len() > LARGEST_INPUT {
            return Err(Stop::bad_usage(format!("that is over {}; send a part of it", size(LARGEST_INPUT as u64))));
        }
        let text = text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n");
        match text.trim() {
            "" => Ok(String::new()),
            line => line::perform(self, line, voice),
        }
    }

    pub(crate) fn say(&mut self, message: &str) -> Result<String, Stop> {
        let files = attach::mentioned(self, message)?;
        self.ask(Entry::new(Kind::Prompt, message), files)
    }

    pub(crate) fn ask(&mut self, prompt: Entry, files: Vec<Entry>) -> Result<String, Stop> {
        if prompt.text.is_empty() {
            return Err(Stop::bad_usage("the prompt is empty; give one after -p, or pipe it in"));
        }
        let purpose = Purpose::of(&prompt.text);
        guided::choose_mode(self)?;
        if self.session.mode() != Mode::Chat
            && let Err(error @ WorkspaceError::PrivacyFile { .. }) = self.session.workspace.files()
        {
            return Err(error.into());
        }
        let files = match self.session.mode() {
            Mode::Agent => agent::briefing(self, &prompt.text, files),
            Mode::Guided => [knowledge::grounding::of_named_documents(self, &prompt.text)?, files].concat(),
            Mode::Chat | Mode::Auto => files,
        };
        files.into_iter().chain([prompt]).for_each(|entry| self.add(entry));
        let result = self.reply(purpose);
        if self.session.user.cancel.is_cancelled() {
            self.remove(conversation::ids(self.conversation.unanswered().last().filter(|it| it.kind == Kind::Prompt)));
        }
        result
    }

    pub(crate) fn add(&mut self, entry: Entry) {
        if entry.kind == Kind::Reply {
            self.automation.last_output = Some(self.session.user.keys.hide(entry.spoken().trim()));
        }
        self.note_changes();
        self.conversation.add(&self.session.user, entry);
    }

    fn note_changes(&mut self) {
        self.conversation.note_changes(&self.session.user, self.session.changes.take());
    }

    pub(crate) fn remove(&mut self, ids: Vec<u32>) {
        self.conversation.remove(&self.session.user, ids);
    }

    /// The length of a request with `entries`.
    pub(crate) fn tokens(&self, entries: &[Entry], fit: Fit) -> usize {
        let Self { session, conversation, instructions, mcp, .. } = self;
        prompt::Prompter { session, conversation, instructions, mcp }.request(entries, fit).1
    }

    /// The conversation's length, and the window.
    pub(crate) fn fill(&mut self) -> (usize, usize) {
        let fit = self.providers.fit(&self.session);
        (self.tokens(self.conversation.entries(), fit), fit.window)
    }

    /// Connects, and names the model.
    pub(crate) fn connected(&mut self) -> Result<String, Stop> {
        let info = self.providers.connect(&self.session)?.info().clone();
        guided::choose_mode(self)?;
        let place = match self.providers.routes(&self.session)? {
            [only] => only.to_string(),
            routes => format!("{} models, first {}", routes.len(), info.name),
        };
        let runner = info.runner.split(", ").next().unwrap_or_default();
        Ok(format!("Using {place} ({runner}), with a window of {} tokens.", info.window))
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub fn has_messages(&self) -> bool {
        !self.conversation.entries().is_empty()
    }

    /// For what a front end stores, such as its history of inputs.
    pub fn without_keys(&self, text: &str) -> String {
        self.session.user.keys.hide(text)
    }
}
