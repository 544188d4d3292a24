//! What a tool works with, and what it reports to the turn besides its result.

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Status};
use kinglet_protocol::{Answer, Event};
use kinglet_session::conversation::{Entry, EntryKind};

use super::error::{ToolError, ToolOutput, advice};
use crate::context::TurnContext;
use crate::hooks::ToolUse;

/// The turn's closing message quotes at most this many bytes of a command or a URL.
const MAX_QUOTATION_BYTES: usize = 80;

/// Runs a subagent on a prompt, and lets it write if the flag is set. The agent loop supplies this function.
pub type Delegate = fn(&mut ToolContext, &str, bool) -> ToolOutput;

pub struct ToolContext<'t, 'a> {
    pub turn: TurnContext<'t, 'a>,
    /// The user's last prompt, with whatever they have added to it during the turn.
    pub request: String,
    /// Whether the tools are called by a subagent or a named agent.
    pub is_delegated: bool,
    pub delegate: Delegate,
    /// The token budget for the current call's result.
    pub room: usize,
    /// A tool sets this if the current call's result may hold secrets.
    pub is_secret: bool,
    /// Images to add after the current step's results, since a tool result cannot hold an image.
    pub images: Vec<Entry>,
    pub activity: ToolActivity,
}

/// What the tools have done, or could not do, that bears on how the turn ends.
#[derive(Default)]
pub struct ToolActivity {
    /// The commands that nobody was there to approve.
    pub unapproved: Vec<String>,
    /// The other things that the user did not allow, each with the reason.
    pub refused: Vec<String>,
    /// Whether a command ran that is not on the list of harmless ones, so that undo may not cover all that it did.
    pub has_run_unlisted: bool,
    pub has_used_git: bool,
}

impl<'t, 'a> ToolContext<'t, 'a> {
    pub fn new(turn: TurnContext<'t, 'a>, is_delegated: bool, delegate: Delegate) -> Self {
        let prompt = turn.entries().iter().rfind(|entry| entry.kind == EntryKind::Prompt);
        Self {
            request: prompt.map_or(String::new(), |prompt| prompt.text.clone()),
            turn,
            is_delegated,
            delegate,
            room: 0,
            is_secret: false,
            images: Vec::new(),
            activity: ToolActivity::default(),
        }
    }

    /// Runs `tool` unless a hook forbids one of `uses`, and adds to its result what the hooks say afterwards.
    pub fn between_hooks(&mut self, uses: &[ToolUse], tool: impl FnOnce(&mut Self) -> ToolOutput) -> ToolOutput {
        for tool_use in uses {
            tool_use.before(self.turn.env, self.turn.authority)?;
        }
        let mut output = tool(self);
        if let Ok(text) | Err(ToolError::Advice(text)) = &mut output {
            let after = |tool_use: &ToolUse| tool_use.after(self.turn.env, self.turn.authority, text);
            let added: String = uses.iter().map(after).collect();
            *text += &added;
        }
        output
    }

    /// Asks the user whether `line` may run. `warning` ends the question.
    pub fn approve_command(&mut self, line: &str, warning: &str) -> Result<(), ToolError> {
        let user = &self.turn.env.user;
        user.show(Event::Excerpt(line.to_owned()));
        match user.confirm(format!("Run this{warning}?"), false) {
            Answer::Yes => Ok(()),
            Answer::Nobody => {
                self.activity.unapproved.push(format!("`{}`", excerpt(line, MAX_QUOTATION_BYTES)));
                advice("that needs the user's approval, and nobody is there; go on without it")
            }
            _ => Err(ToolError::EndsTurn(Error::not_achieved("not run; say what you want instead"))),
        }
    }

    /// If `result` failed for lack of approval, records `subject` for the turn's closing message, and advises the model
    /// to go on without it.
    pub fn unless_refused<T>(&mut self, result: Result<T, Error>, subject: &str) -> Result<T, ToolError> {
        match result {
            Err(error) if error.status == Status::NeededApproval => {
                self.activity.refused.push(format!("`{}`: {}", excerpt(subject, MAX_QUOTATION_BYTES), error.message));
                advice("the user has not allowed that; go on without it")
            }
            result => Ok(result?),
        }
    }

    /// Returns a tool's result text for the images in `entry`. If the entry holds the images themselves rather than a
    /// description, it is queued to follow the result.
    pub fn with_images(&mut self, entry: Entry) -> String {
        if entry.images.is_empty() {
            return entry.text;
        }
        self.images.push(entry);
        "The image follows.".to_owned()
    }
}
