//! The [`Interpreter`], which gives a running line access to the current turn, the session's state and the slash
//! commands.
//!
//! Invariant: a script or an agent runs in a child [`Interpreter`] that borrows from its caller's. The caller's fields
//! are never swapped out and restored, so the child's parameters, tools and authority cannot outlive it, even on an
//! error.

use kinglet_agent::TurnContext;
use kinglet_base::{Error, Result};
use kinglet_session::library::LibraryFile;
use kinglet_session::settings::Mode;
use kinglet_session::{Handling, Thread, User};
use kinglet_workspace::Authority;

use crate::aliases::Aliases;
use crate::develop_state::DevelopState;
use crate::expand::{Named, Values};
use crate::lookup::CommandLookup;
use crate::loop_state::LoopState;

/// Limits how many scripts, hooks and agents may run inside each other.
const DEEPEST_NESTING: usize = 12;

/// Callbacks into higher-level code, such as the slash commands. That code runs lines itself and so depends on the
/// interpreter, which calls it only through this trait.
pub trait Dispatch: CommandLookup {
    /// Runs `line`, which is a `/command` or a `!shell command`, between its hooks.
    fn run(&self, interpreter: &mut Interpreter, line: &str) -> Result<String>;

    /// Offers to make a plan of the last message. Returns `None` if the message is to be done as one task.
    fn offer_plan(&self, interpreter: &mut Interpreter) -> Option<Result<String>>;

    /// Hands a message to the discussion that Developer Mode has open.
    fn hear_discussion(&self, interpreter: &mut Interpreter, message: &str) -> Result<String>;

    /// Runs the processors and hooks that follow a model's reply, and acts on the requests in it.
    fn after_reply(&self, interpreter: &mut Interpreter, reply: &str);
}

/// The state that lasts until Kinglet exits. Variables, hooks and the processors that see every reply are stored in the
/// settings instead.
#[derive(Default)]
pub struct InterpreterState {
    /// The last message or arguments that the user typed, which `~` stands for.
    pub last_input: Option<String>,
    /// The `key=value` lines that the last processor printed.
    pub extracted: Named,
    /// The script that `/script` acts on when it is given no name.
    pub open_script: Option<LibraryFile>,
    /// The typed commands that a script could repeat.
    pub history: Vec<String>,
    /// Whether the user has asked to leave.
    pub has_ended: bool,
    /// How far Developer Mode has got.
    pub developing: DevelopState,
    /// The loop that is running, if there is one.
    pub(crate) active_loop: Option<LoopState>,
    aliases: Aliases,
    /// Feedback from an error that was shown as a warning instead of being returned. See [`Self::take_feedback`].
    kept_feedback: Option<String>,
}

impl InterpreterState {
    /// Starts with the user's aliases, and nothing else.
    pub fn new(aliases: Aliases) -> Self {
        Self { aliases, ..Self::default() }
    }

    /// Returns the user's latest feedback during the work that gave `result`. *Feedback* is text that the user types in
    /// answer to an approval question, instead of yes or no.
    ///
    /// The feedback in `result`'s error is preferred to any that [`Self::keep_feedback`] saved earlier.
    pub fn take_feedback<T>(&mut self, result: &Result<T>) -> Option<String> {
        let kept = self.take_kept_feedback();
        result.as_ref().err().and_then(|error| error.feedback.clone()).or(kept)
    }

    /// Returns the feedback that [`Self::keep_feedback`] saved, and clears it.
    pub(crate) fn take_kept_feedback(&mut self) -> Option<String> {
        self.kept_feedback.take()
    }

    /// Saves the feedback of an error that is not passed on, for [`Self::take_feedback`].
    pub fn keep_feedback(&mut self, feedback: Option<String>) {
        if feedback.is_some() {
            self.kept_feedback = feedback;
        }
    }
}

/// The state that applies only inside the running scripts, hooks and agents.
#[derive(Default)]
struct NestedScope<'i> {
    /// The parameters of the running scripts, hooks and agents, which shadow variables.
    parameters: Named,
    /// The names of what is running, outermost first.
    running: Vec<String>,
    /// The commands that the running agent's model may use.
    agent_tools: &'i [String],
    /// The running agent's aliases, which take the place of the user's.
    agent_aliases: Option<&'i mut Aliases>,
}

impl NestedScope<'_> {
    fn reborrow(&mut self) -> NestedScope<'_> {
        NestedScope {
            parameters: self.parameters.clone(),
            running: self.running.clone(),
            agent_tools: self.agent_tools,
            agent_aliases: self.agent_aliases.as_deref_mut(),
        }
    }
}

/// Borrows everything that is needed to run a line, be it a message or a command.
pub struct Interpreter<'i, 'a> {
    /// The context of a model's turn, including the authority that the current line runs with.
    pub turn: TurnContext<'i, 'a>,
    /// What lasts from one input to the next.
    pub state: &'i mut InterpreterState,
    /// The slash commands.
    pub commands: &'i dyn Dispatch,
    scope: NestedScope<'i>,
}

impl<'i, 'a> Interpreter<'i, 'a> {
    /// Makes the outermost interpreter, in which no script or agent is running.
    pub fn new(turn: TurnContext<'i, 'a>, state: &'i mut InterpreterState, commands: &'i dyn Dispatch) -> Self {
        Self { turn, state, commands, scope: NestedScope::default() }
    }

    fn reborrow(&mut self) -> Interpreter<'_, 'a> {
        Interpreter {
            turn: self.turn.reborrow(),
            state: self.state,
            commands: self.commands,
            scope: self.scope.reborrow(),
        }
    }

    /// Returns a child interpreter whose lines run with `authority`.
    pub fn with_authority(&mut self, authority: Authority) -> Interpreter<'_, 'a> {
        let mut nested = self.reborrow();
        nested.turn.authority = authority;
        nested
    }

    /// Returns a child interpreter that treats messages as `handling` says.
    pub fn with_handling(&mut self, handling: Handling) -> Interpreter<'_, 'a> {
        let mut nested = self.reborrow();
        nested.turn.handling = handling;
        nested
    }

    /// Returns a child interpreter that works in another conversation.
    pub fn in_thread<'n>(&'n mut self, thread: &'n mut Thread) -> Interpreter<'n, 'a> {
        let mut nested = self.reborrow();
        nested.turn.thread = thread;
        nested
    }

    /// Returns a child interpreter in which a model may use the commands that `tools` name.
    pub(crate) fn with_agent_tools<'n>(&'n mut self, tools: &'n [String]) -> Interpreter<'n, 'a> {
        let mut nested = self.reborrow();
        nested.scope.agent_tools = tools;
        nested
    }

    /// Returns a child interpreter that has a named agent's tools and aliases.
    pub(crate) fn for_agent<'n>(&'n mut self, tools: &'n [String], aliases: &'n mut Aliases) -> Interpreter<'n, 'a> {
        let mut nested = self.with_agent_tools(tools);
        nested.scope.agent_aliases = Some(aliases);
        nested
    }

    /// Returns a child interpreter for running `name` with `parameters`. Fails if `name` is running already, or if the
    /// nesting is too deep.
    pub fn within(&mut self, name: &str, parameters: Named) -> Result<Interpreter<'_, 'a>> {
        let running = &self.scope.running;
        if running.iter().any(|outer| outer == name) {
            let chain = running.join(" → ");
            return Err(Error::bad_usage(format!("{name} starts itself ({chain} → {name}); take that step out")));
        }
        if running.len() >= DEEPEST_NESTING {
            return Err(Error::bad_usage(format!("{name} is more than {DEEPEST_NESTING} scripts deep; join some")));
        }
        let mut nested = self.reborrow();
        nested.scope.running.push(name.to_owned());
        nested.scope.parameters.extend(parameters);
        Ok(nested)
    }

    /// Tells whether the current line runs outside any script, hook or agent.
    pub fn is_outermost(&self) -> bool {
        self.scope.running.is_empty()
    }

    /// Returns the values for the current line's placeholders. A model's line gets neither `$` nor `~`.
    pub fn values(&self) -> Values<'_> {
        let values = Values::of_variables(vec![&self.scope.parameters, &self.turn.env.settings().vars]);
        if self.turn.authority.is_model() {
            values
        } else {
            values.with_last(self.user().last_output(), self.state.last_input.as_deref())
        }
    }

    /// Returns the parameters of the running scripts, hooks and agents.
    pub(crate) fn parameters(&self) -> &Named {
        &self.scope.parameters
    }

    /// Returns the tools of the running agent, which are none if no agent runs.
    pub(crate) fn agent_tools(&self) -> &[String] {
        self.scope.agent_tools
    }

    /// Returns the aliases in force: those of the running agent, or else the user's.
    pub fn aliases(&self) -> &Aliases {
        self.scope.agent_aliases.as_deref().unwrap_or(&self.state.aliases)
    }

    /// Returns the aliases in force, for changing them. A change to an agent's aliases ends with the agent.
    pub fn aliases_mut(&mut self) -> &mut Aliases {
        self.scope.agent_aliases.as_deref_mut().unwrap_or(&mut self.state.aliases)
    }

    /// Replaces the aliases at the start of `line` with what they stand for.
    pub(crate) fn expand_aliases(&self, line: &str) -> Result<String> {
        self.aliases().expand(self.commands, line).map_err(Error::bad_usage)
    }

    /// Returns the [`User`], for showing messages and asking questions.
    pub fn user(&self) -> &User<'a> {
        &self.turn.env.user
    }

    /// Returns the mode in which a message would be answered now, which is never `Auto`.
    pub fn mode(&self) -> Mode {
        self.turn.mode()
    }

    /// Returns the model's last reply, or an empty text if there is none.
    pub(crate) fn last_reply_or_empty(&self) -> String {
        self.turn.thread.last_reply().unwrap_or_default().to_owned()
    }

    /// Shows an error as a warning, for work that goes on in spite of it. The user's feedback in it is not lost.
    pub fn report(&mut self, error: Error) {
        self.user().warn(error.message);
        self.state.keep_feedback(error.feedback);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_feedback_is_taken_once() {
        for (case, kept, in_error, expected) in [
            ("none", None, None, None),
            ("only reported on the way", Some("earlier"), None, Some("earlier")),
            ("in the error", None, Some("later"), Some("later")),
            ("both", Some("earlier"), Some("later"), Some("later")),
        ] {
            let mut state = InterpreterState::default();
            state.keep_feedback(kept.map(str::to_owned));
            state.keep_feedback(None);
            let failure: Result<()> = Err(Error::not_achieved("no").with_feedback(in_error.map(str::to_owned)));
            assert_eq!(state.take_feedback(&failure).as_deref(), expected, "{case}");
            assert_eq!(state.take_feedback(&Ok(())), None, "{case}");
        }
    }
}
