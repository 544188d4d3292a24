//! One file of the library: reading it, trusting it and writing it.

use kinglet_base::wording::size;
use kinglet_base::{Error, ProjectPath, Result, Text};
use kinglet_workspace::{Authority, WorkspaceError};
use std::fmt;
use std::path::{Path, PathBuf};

use super::{LEGACY_FOLDER, built_in};
use crate::env::Env;
use crate::trust;
use crate::writing::{write_in_project, write_outside};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// A script, an agent or the like, which need not exist yet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LibraryFile {
    /// One of the project's, which counts only while it is trusted.
    Project(ProjectPath),
    /// One of the user's own, outside the project.
    Own(PathBuf),
    /// One that comes with Kinglet, by its path among those.
    BuiltIn(&'static str),
}

impl fmt::Display for LibraryFile {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Project(path) => write!(formatter, "{path}"),
            Self::Own(path) => write!(formatter, "{}", path.display()),
            Self::BuiltIn(name) => write!(formatter, "built-in {name}"),
        }
    }
}

impl LibraryFile {
    /// Returns the file at a full path. It is a project file if the path is in the project, before or after following
    /// links.
    pub fn at(env: &Env, path: &Path) -> Self {
        let inside = path.strip_prefix(env.workspace.root()).ok().and_then(ProjectPath::new);
        inside.or_else(|| env.workspace.relative(path)).map_or_else(|| Self::Own(path.to_owned()), Self::Project)
    }

    pub(crate) fn is_in_project(&self) -> bool {
        matches!(self, Self::Project(_))
    }

    /// Returns its full path. A built-in file has none.
    pub fn path(&self, env: &Env) -> Option<PathBuf> {
        match self {
            Self::Project(path) => Some(path.under(env.workspace.root())),
            Self::Own(path) => Some(path.clone()),
            Self::BuiltIn(_) => None,
        }
    }

    /// Whether the file is in `~/.1bcoder`, and so may be a stock file that 1bcoder installed there.
    pub fn may_be_stock(&self, env: &Env) -> bool {
        matches!(self, Self::Own(path) if path.starts_with(env.workspace.places.home.join(LEGACY_FOLDER)))
    }

    /// Whether it is there to be read, as a built-in file always is.
    pub fn exists(&self, env: &Env) -> bool {
        self.path(env).is_none_or(|path| path.is_file())
    }

    /// Reads its text, trusted or not. A missing file is empty.
    pub fn text(&self, env: &Env) -> Result<String> {
        Ok(self.exact_text(env)?.view().to_owned())
    }

    /// Reads its text if it is trusted, asking the user first if necessary.
    pub fn trusted_text(&self, env: &Env) -> Result<String> {
        self.require_trust(env)?;
        self.text(env)
    }

    /// Reads the content that is hashed for trust: the decoded text, or the raw bytes of a binary program.
    pub fn content(&self, env: &Env) -> Result<Vec<u8>> {
        let bytes = self.bytes(env)?;
        Ok(Text::new(bytes.clone()).map_or(bytes, |text| text.view().into()))
    }

    /// Fails for a file of the project that the user has not trusted and will not trust now.
    pub fn require_trust(&self, env: &Env) -> Result<()> {
        let Self::Project(path) = self else { return Ok(()) };
        let content = self.content(env)?;
        if content.is_empty() || trust::ask_about(env, path, &content)? {
            return Ok(());
        }
        Err(Error::needed_approval(format!("{path} is not trusted; --trust or /trust accepts it as it is")))
    }

    fn exact_text(&self, env: &Env) -> Result<Text> {
        Text::exact(self.bytes(env)?).map_err(|cause| Error::bad_usage(format!("{self} {cause}; save it as UTF-8")))
    }

    fn bytes(&self, env: &Env) -> Result<Vec<u8>> {
        if self.path(env).and_then(|path| path.metadata().ok()).is_some_and(|file| file.len() > MAX_FILE_BYTES) {
            return Err(Error::bad_usage(format!("{self} is over {}; shorten or remove it", size(MAX_FILE_BYTES))));
        }
        if !self.exists(env) {
            return Ok(Vec::new());
        }
        Ok(match self {
            Self::Project(path) => env.workspace.read(path)?.unwrap_or_default(),
            Self::Own(path) => std::fs::read(path).map_err(WorkspaceError::io(path))?,
            Self::BuiltIn(path) => built_in::text(path).into(),
        })
    }

    /// Replaces the file's content with `text`, which must come from the user, because a trusted or new file is trusted
    /// afterwards. Line endings are kept.
    pub fn write(&self, env: &Env, authority: Authority, text: &str) -> Result<()> {
        let old = self.exact_text(env)?;
        let bytes = old.edited(text).unwrap_or_else(|| text.into());
        match self {
            Self::BuiltIn(_) => Err(Error::bad_usage(format!("{self} cannot be changed; make a file of that name"))),
            Self::Own(path) => write_outside(env, authority, path, &bytes),
            Self::Project(path) => {
                let was_trusted = old.view().is_empty() || trust::covers(env.workspace, path, old.view().as_bytes());
                write_in_project(env, authority, path.clone(), bytes, path.file_name())?;
                trust::grant(env.workspace, was_trusted.then(|| (path.clone(), text.into())))
            }
        }
    }

    /// Writes it, unless it exists already.
    pub fn create(&self, env: &Env, authority: Authority, text: &str) -> Result<()> {
        if self.exists(env) {
            return Err(Error::bad_usage(format!("{self} exists already; choose another name")));
        }
        self.write(env, authority, text)
    }

    /// Puts `line` in place of the last line that `is_old`, or else at the end.
    pub fn put_line(&self, env: &Env, authority: Authority, line: &str, is_old: impl Fn(&str) -> bool) -> Result<()> {
        let text = self.text(env)?;
        let mut lines: Vec<_> = text.lines().collect();
        match lines.iter().rposition(|old| is_old(old)) {
            Some(index) => lines[index] = line,
            None => lines.push(line),
        }
        self.write(env, authority, &format!("{}\n", lines.join("\n")))
    }

    /// Returns the error for a mistake in one of its lines.
    pub fn fault(&self, line: usize, what: impl fmt::Display) -> Error {
        Error::bad_usage(format!("{self}, line {line}: {what}"))
    }
}

/// Returns the lines of a file's text with their numbers, less blank lines and comments.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let numbered = (1..).zip(text.lines().map(str::trim_end));
    numbered.filter(|(_, line)| !line.is_empty() && !line.trim_start().starts_with('#'))
}
