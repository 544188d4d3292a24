//! The state that one turn borrows.
//!
//! Invariant: nested work gets a narrower context by reborrowing, so nothing has to be restored afterwards.

use kinglet_session::conversation::Entry;
use kinglet_session::settings::Mode;
use kinglet_session::{Env, Handling, Models, Thread};
use kinglet_workspace::Authority;

use crate::toolbox::Toolbox;

/// Everything that a turn may touch. Code that runs neither a turn nor a tool takes only the parts that it uses.
pub struct TurnContext<'t, 'a> {
    /// The project, the settings and the user.
    pub env: &'t mut Env<'a>,
    /// On whose behalf, and how freely, the turn runs.
    pub authority: Authority,
    /// Whether a message is handled as usual, only answered, or carried out as a task.
    pub handling: Handling,
    /// The only way to reach a model.
    pub models: &'t mut Models,
    /// The conversation that the turn adds to.
    pub thread: &'t mut Thread,
    /// The tools and their state.
    pub tools: &'t mut Toolbox,
}

impl<'a> TurnContext<'_, 'a> {
    /// Reborrows this context unchanged, for code that takes one by value.
    pub fn reborrow(&mut self) -> TurnContext<'_, 'a> {
        TurnContext {
            env: self.env,
            authority: self.authority,
            handling: self.handling,
            models: self.models,
            thread: self.thread,
            tools: self.tools,
        }
    }

    /// Reborrows this context with a different authority.
    pub fn with_authority(&mut self, authority: Authority) -> TurnContext<'_, 'a> {
        TurnContext { authority, ..self.reborrow() }
    }

    /// Reborrows this context with a different way of handling messages.
    pub fn with_handling(&mut self, handling: Handling) -> TurnContext<'_, 'a> {
        TurnContext { handling, ..self.reborrow() }
    }

    /// Reborrows this context for work that has a conversation of its own.
    pub fn in_thread<'n>(&'n mut self, thread: &'n mut Thread) -> TurnContext<'n, 'a> {
        TurnContext { thread, ..self.reborrow() }
    }

    /// The mode in force, which is never `Auto`.
    pub fn mode(&self) -> Mode {
        self.models.mode(self.env, self.authority, self.handling)
    }

    /// Whether the model may change nothing, as when planning or in a subagent that only reads.
    pub fn is_read_only(&self) -> bool {
        self.env.is_read_only(self.authority)
    }

    /// Appends `entry` to the conversation.
    pub fn add(&mut self, entry: Entry) {
        self.thread.add(self.env, entry);
    }

    /// Takes the entries with these ids out of the conversation.
    pub fn remove(&mut self, ids: Vec<u32>) {
        self.thread.remove(self.env, ids);
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        self.thread.conversation.entries()
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.env.user.cancel.is_cancelled()
    }
}
