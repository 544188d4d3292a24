//! The instruction files, such as `AGENTS.md`, and the project's notes. Both are appended to the system prompt.

use kinglet_base::{ProjectPath, Text, estimate_tokens};
use kinglet_workspace::{Workspace, is_key_file};
use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::env::Env;
use crate::fitting::fitting_lines;
use crate::memory::{self, Note};
use crate::user::User;

const USUAL_NAME: &str = "AGENTS.md";
const NAMES: [&str; 5] = [USUAL_NAME, "CLAUDE.md", "AICODER.md", ".aicoder.md", ".aicoderrules"];
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The instruction files may take up to `window / WINDOW_DIVISOR` tokens of the context window.
const WINDOW_DIVISOR: usize = 4;

/// What the user and the project have to say to every model.
#[derive(Clone, Default)]
pub struct Instructions {
    /// Each file's name and text, the most general first.
    pub files: Vec<(String, String)>,
    notes: Vec<Note>,
    /// Copies share this, so that nested work does not warn again.
    has_warned: Rc<Cell<bool>>,
}

impl Instructions {
    /// Reads the user's own file, then those of each folder from the project's down to the current one.
    pub fn read(env: &Env) -> Self {
        let mut files: Vec<(String, String)> = Vec::new();
        for (name, path) in candidates(env).into_iter().filter(|(_, path)| path.is_file()) {
            match read_text(&path) {
                Ok(text) if text.is_empty() || files.iter().any(|(_, known)| *known == text) => {}
                Ok(text) => files.push((name, env.user.hide_keys(text))),
                Err(cause) => {
                    env.user.warn(format!("ignoring {name}, which {cause}; save it as UTF-8 text of at most 1 MiB"));
                }
            }
        }
        Self { files, notes: memory::latest(env), ..Self::default() }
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
        let introduced = self.files.iter().map(|(path, text)| {
            let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
            format!("\n\nFollow these instructions, from {name}:\n{text}")
        });
        introduced.collect()
    }
}

fn fitting_part(text: &str, window: usize) -> String {
    let lines = text.split_inclusive('\n');
    lines.clone().take(fitting_lines(lines, window / WINDOW_DIVISOR)).collect()
}

/// Returns the name and the real path of each file that may hold instructions.
fn candidates(env: &Env) -> Vec<(String, PathBuf)> {
    let workspace = env.workspace;
    let own = workspace.places.config.join(USUAL_NAME);
    let mut found = vec![(own.display().to_string(), own)];
    let current = workspace.relative(&env.directory).unwrap_or_default();
    let folders: Vec<_> = current.ancestors().collect();
    for path in folders.iter().rev().flat_map(|folder| files_in(workspace, folder)) {
        // The file may be a symlink. Check its target, or a project could have any of the user's files sent to a model.
        let is_harmless = |real: &ProjectPath| !is_key_file(real.as_path()) && !real.as_str().starts_with(".git/");
        match workspace.relative(&path.under(workspace.root())).filter(is_harmless) {
            Some(real) => found.push((path.to_string(), real.under(workspace.root()))),
            None => env.user.warn(format!("ignoring {path}, a link to a key file or to one outside the project")),
        }
    }
    found
}

/// Lists a folder's instruction files, whatever the case of their names.
fn files_in(workspace: &Workspace, folder: &ProjectPath) -> Vec<ProjectPath> {
    let Ok(listing) = std::fs::read_dir(folder.under(workspace.root())) else { return Vec::new() };
    let present: Vec<_> = listing.flatten().filter_map(|file| file.file_name().into_string().ok()).collect();
    let named = NAMES.iter().flat_map(|name| present.iter().filter(|file| file.eq_ignore_ascii_case(name)));
    named.filter_map(|name| folder.join(name)).collect()
}

/// Reads a file as trimmed text. The error is a phrase to follow the file's name, such as "is too large".
fn read_text(path: &Path) -> Result<String, String> {
    if path.metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
        return Err("is too large".to_owned());
    }
    let bytes = std::fs::read(path).map_err(|error| format!("cannot be read ({error})"))?;
    Ok(Text::exact(bytes).map_err(|cause| cause.to_string())?.view().trim().to_owned())
}
