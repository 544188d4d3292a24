//! The instruction files and the notes in memory, which end the system prompt.

use kinglet_model::estimate_tokens;
use kinglet_workspace::{ProjectPath, Text};
use std::cell::Cell;
use std::path::Path;

use super::attach::fitting_lines;
use super::secrets::is_key_file;
use crate::knowledge::memory;
use crate::session::Session;
use crate::user::User;

const NAMES: [&str; 5] = ["AGENTS.md", "CLAUDE.md", "AICODER.md", ".aicoder.md", ".aicoderrules"];
const LARGEST_FILE: u64 = 1 << 20;
/// The share of the window that they may take, as a divisor.
const SHARE: usize = 4;

#[derive(Default)]
pub struct Instructions {
    /// Each file's name and text, the most general first.
    pub files: Vec<(String, String)>,
    notes: Vec<memory::Note>,
    has_warned: Cell<bool>,
}

impl Instructions {
    /// The user's own, then those of each folder from the project's down to the current one.
    pub fn read(session: &Session) -> Self {
        let Session { workspace, user, directory, .. } = session;
        let own = workspace.places.config.join(NAMES[0]);
        let mut found = vec![(own.display().to_string(), own)];
        for folder in Vec::from_iter(workspace.relative(directory).unwrap_or_default().ancestors()).into_iter().rev() {
            let listing = std::fs::read_dir(folder.under(workspace.root())).into_iter().flatten().flatten();
            let present = Vec::from_iter(listing.filter_map(|file| file.file_name().into_string().ok()));
            let named = NAMES.iter().flat_map(|name| present.iter().filter(|it| it.eq_ignore_ascii_case(name)));
            for path in named.filter_map(|name| folder.join(name)) {
                // A project must not be able to have any file of the user's sent to a model.
                let is_its_own =
                    |real: &ProjectPath| !is_key_file(real.as_path()) && !real.as_str().starts_with(".git/");
                match workspace.relative(&path.under(workspace.root())).filter(is_its_own) {
                    Some(real) => found.push((path.to_string(), real.under(workspace.root()))),
                    None => user.warn(format!("ignoring {path}, a link to a key file or to one outside the project")),
                }
            }
        }
        let mut files: Vec<(String, String)> = Vec::new();
        for (name, path) in found.into_iter().filter(|(_, path)| path.is_file()) {
            match text_of(&path) {
                Ok(text) if text.is_empty() || files.iter().any(|(_, same)| *same == text) => {}
                Ok(text) => files.push((name, user.keys.hide(text))),
                Err(cause) => {
                    user.warn(format!("ignoring {name}, which {cause}; save it as UTF-8 text of at most 1 MiB"))
                }
            }
        }
        Self { files, notes: memory::latest(session), ..Self::default() }
    }

    fn whole(&self) -> String {
        String::from_iter(self.files.iter().map(|(name, text)| {
            format!("\n\nFollow these instructions, from {}:\n{text}", name.rsplit(['/', '\\']).next().unwrap_or(name))
        }))
    }

    /// The same for the same window, so that the model's cache holds.
    pub fn after(&self, first: &str, window: usize) -> String {
        let whole = self.whole();
        let fitting = whole.split_inclusive('\n').take(fitting_lines(whole.split_inclusive('\n'), window / SHARE));
        format!("{first}{}{}", String::from_iter(fitting), memory::for_prompt(&self.notes, window))
    }

    pub fn warn_if_cut(&self, user: &User, window: usize) {
        let whole = self.whole();
        let lines = || whole.split_inclusive('\n');
        if fitting_lines(lines(), window / SHARE) < lines().count() && !self.has_warned.replace(true) {
            let (tokens, room) = (estimate_tokens(&whole), window / SHARE);
            user.warn(format!(
                "the instruction files have about {tokens} tokens, and only the first {room} are sent; \
                 shorten them (/agents lists them), or widen the window with /ctx N"
            ));
        }
    }
}

/// The error reads on from the file's name.
fn text_of(path: &Path) -> Result<String, String> {
    if path.metadata().is_ok_and(|file| file.len() > LARGEST_FILE) {
        return Err("is too large".to_owned());
    }
    let bytes = std::fs::read(path).map_err(|error| format!("cannot be read ({error})"))?;
    Ok(Text::exact(bytes).map_err(|cause| cause.to_string())?.view().trim().to_owned())
}
