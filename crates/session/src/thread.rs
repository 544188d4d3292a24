//! The context that a model has been given in one line of work. This is unrelated to operating system threads.

use kinglet_base::{Error, ProjectPath, Result};
use std::collections::BTreeMap;

use crate::conversation::{Conversation, Entry, EntryKind};
use crate::env::Env;
use crate::instructions::Instructions;

/// The fingerprint of each file as the model last saw it.
pub type Seen = BTreeMap<ProjectPath, String>;

/// A conversation, with what goes into each of its requests. Nested work has a thread of its own.
pub struct Thread {
    /// The prompts, replies, attachments and results so far.
    pub conversation: Conversation,
    /// The files that the model has read, used to detect an edit that is based on a stale version.
    pub seen: Seen,
    /// The instruction files and notes that are appended to the system prompt.
    pub instructions: Instructions,
}

impl Thread {
    /// Begins a thread in which the model has seen no file.
    pub fn new(conversation: Conversation, instructions: Instructions) -> Self {
        Self { conversation, seen: Seen::new(), instructions }
    }

    /// Begins a thread for nested work, with the same instructions. Its model has seen no file.
    pub fn nested(&self, conversation: Conversation) -> Self {
        Self::new(conversation, self.instructions.clone())
    }

    /// Logs any pending file changes, then appends `entry`. A reply also becomes the last output, which `$` refers to.
    ///
    /// A prompt that is added after the work that it asked for must bring the journal's step from before that work.
    pub fn add(&mut self, env: &Env, mut entry: Entry) {
        if entry.kind == EntryKind::Prompt {
            entry.journal_step.get_or_insert_with(|| env.workspace.latest_step());
        }
        if entry.kind == EntryKind::Reply {
            env.user.set_last_output(env.user.hide_keys(entry.spoken().trim()));
        }
        self.note_changes(env);
        self.conversation.add(&env.user, entry);
    }

    /// Adds the instructions of the folders in which the model has seen a file, unless the conversation has them.
    pub fn add_folder_instructions(&mut self, env: &Env, window: usize) {
        for file in self.seen.keys() {
            for note in self.instructions.notes_for(env, file) {
                let part = self.instructions.part_to_add(&env.user, &note, self.conversation.entries(), window);
                if !part.is_empty() {
                    self.conversation.add(&env.user, Entry::note(part));
                }
            }
        }
    }

    /// Takes entries out of later requests.
    pub fn remove(&mut self, env: &Env, ids: Vec<u32>) {
        self.conversation.remove(&env.user, ids);
    }

    /// Logs the changes to files that a model has made since they were last noted.
    pub fn note_changes(&mut self, env: &Env) {
        self.conversation.note_changes(&env.user, env.unnoted_changes.take());
    }

    /// Returns the last reply, without its thinking.
    pub fn last_reply(&self) -> Result<&str> {
        let reply = self.conversation.entries().iter().rfind(|entry| entry.kind == EntryKind::Reply);
        reply.map(Entry::spoken).ok_or_else(|| Error::not_achieved("there is no reply yet; send a message first"))
    }
}
