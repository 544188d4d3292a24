//! The instruction files, such as `AGENTS.md`, and the project's notes. Both are appended to the system prompt.

mod files;
mod skills;

pub use files::InstructionFile;
pub use skills::Skill;

use kinglet_base::{ProjectPath, estimate_tokens};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::conversation::Entry;
use crate::env::Env;
use crate::fitting::fitting_lines;
use crate::memory::{self, Note};
use crate::user::User;

/// The instruction files may take up to `window / WINDOW_DIVISOR` tokens of the context window.
const WINDOW_DIVISOR: usize = 4;
/// The words with which a folder's note begins, and by which it is known in a conversation.
const NOTE_OPENING: &str = "For the files in ";

/// What the user and the project have to say to every model.
#[derive(Clone, Default)]
pub struct Instructions {
    /// The files that always apply, the most general first.
    pub files: Vec<InstructionFile>,
    /// The project's skills, of which only the descriptions have been read.
    pub skills: Vec<Skill>,
    /// The files of each other folder that work has gone to.
    of_folders: BTreeMap<ProjectPath, Vec<InstructionFile>>,
    notes: Vec<Note>,
    /// Copies share these, so that nested work does not warn again.
    has_warned: Rc<Cell<bool>>,
    has_warned_of_folders: Rc<Cell<bool>>,
}

impl Instructions {
    /// Reads the user's own file, then those of each folder from the project's down to the current one.
    pub fn read(env: &Env) -> Self {
        let mut files = Vec::new();
        files::add_own(env, &mut files);
        let current = env.workspace.relative(&env.directory).unwrap_or_default();
        for folder in outermost_first(&current) {
            files::add_from_folder(env, &folder, &mut files);
        }
        Self { files, skills: skills::find(env), notes: memory::latest(env), ..Self::default() }
    }

    /// Returns what the folders above `file` have to say besides, each as a note for the conversation. The system
    /// prompt cannot take them, since changing it would throw a model's cache away.
    pub fn notes_for(&mut self, env: &Env, file: &ProjectPath) -> Vec<String> {
        let mut notes = Vec::new();
        for folder in outermost_first(file).into_iter().filter(|folder| folder != file) {
            let found = self.of_folders.entry(folder.clone()).or_insert_with(|| {
                let mut all = self.files.clone();
                files::add_from_folder(env, &folder, &mut all);
                all.split_off(self.files.len())
            });
            for InstructionFile { name, text } in found {
                notes.push(format!("{NOTE_OPENING}{folder}/, follow these instructions, from {name}:\n{text}"));
            }
        }
        notes
    }

    /// Returns as much of `note` as fits beside the folders' notes in `entries`, or nothing if it is one of them.
    pub fn part_to_add(&self, user: &User, note: &str, entries: &[Entry], window: usize) -> String {
        let given = entries.iter().map(|entry| entry.text.as_str()).filter(|text| text.starts_with(NOTE_OPENING));
        if given.clone().any(|text| text.lines().next() == note.lines().next()) {
            return String::new();
        }
        let share = window / WINDOW_DIVISOR;
        let part = first_lines(note, share.saturating_sub(given.map(estimate_tokens).sum()));
        if part.len() < note.len() && !self.has_warned_of_folders.replace(true) {
            user.warn(format!(
                "only the first {share} tokens of the subfolders' instructions are sent; \
                 shorten them, or widen the window with /ctx N"
            ));
        }
        part
    }

    /// Lists the skills for a model that can read files, as far as they fit.
    pub fn skills_for_prompt(&self, window: usize) -> String {
        if self.skills.is_empty() {
            return String::new();
        }
        let lines: String =
            self.skills.iter().map(|skill| format!("\n- {}: {}", skill.path, skill.description)).collect();
        fitting_part(
            &format!("\n\nIf a request is for one of these, read that file first and follow it:{lines}"),
            window,
        )
    }

    /// Returns a system prompt: `first`, then the instructions and notes that fit. The result does not change for a
    /// given `window`, so a server's prompt cache stays valid.
    pub fn after(&self, first: &str, window: usize) -> String {
        let whole = self.whole_text();
        format!("{first}{}{}", fitting_part(&whole, window), memory::for_prompt(&self.notes, window))
    }

    /// Warns, once, if the files do not fit in their share of the window.
    pub fn warn_if_cut(&self, user: &User, window: usize) {
        let whole = self.whole_text();
        if fitting_part(&whole, window).len() < whole.len() && !self.has_warned.replace(true) {
            let tokens = estimate_tokens(&whole);
            let room = window / WINDOW_DIVISOR;
            user.warn(format!(
                "the instruction files have about {tokens} tokens, and only the first {room} are sent; \
                 shorten them (/agents lists them), or widen the window with /ctx N"
            ));
        }
    }

    fn whole_text(&self) -> String {
        let introduced = self.files.iter().map(|InstructionFile { name, text }| {
            let name = name.rsplit(['/', '\\']).next().unwrap_or(name);
            format!("\n\nFollow these instructions, from {name}:\n{text}")
        });
        introduced.collect()
    }
}

fn fitting_part(text: &str, window: usize) -> String {
    first_lines(text, window / WINDOW_DIVISOR)
}

fn first_lines(text: &str, tokens: usize) -> String {
    let lines = text.split_inclusive('\n');
    lines.clone().take(fitting_lines(lines, tokens)).collect()
}

fn outermost_first(path: &ProjectPath) -> Vec<ProjectPath> {
    let mut ancestors: Vec<_> = path.ancestors().collect();
    ancestors.reverse();
    ancestors
}
