//! Finds scripts, agents and the like: in the project, then among the user's own, then built in.
//!
//! Invariant: [`File::trusted_text`] gives a project's file only once the user has trusted that very text.

use kinglet_workspace::{ProjectPath, Text, WorkspaceError, write_own_file};
use std::path::{Path, PathBuf};

use crate::commands::writing::write_in_project;
use crate::session::Session;
use crate::stop::Stop;
use crate::trust;
use crate::wording::{nearest, opening, size};

const OWN_FOLDER: &str = ".kinglet";
pub const LEGACY_FOLDER: &str = ".1bcoder";
const LARGEST_FILE: u64 = 1 << 20;
const DEEPEST_FOLDER: usize = 4;

macro_rules! built_in {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../../data/automation/", $name)))),*] };
}

const BUILT_IN: [(&str, &str); 12] = built_in! {
    "agent.txt" "profiles.txt" "agents/ask.txt" "agents/advance.txt" "agents/planning.txt" "agents/fill.txt"
    "scripts/team-tree-worker.txt" "scripts/team-search-worker.txt" "scripts/team-map-worker.txt"
    "scripts/team-summarize.txt" "scripts/SQLiteSchema.txt" "teams/code-analysis.yaml"
};

#[derive(Clone, Copy)]
pub struct Shelf {
    pub folder: &'static str,
    noun: &'static str,
    /// The first is that of a new file.
    extensions: &'static [&'static str],
    lister: &'static str,
}

pub const SCRIPTS: Shelf = Shelf { folder: "scripts", noun: "script", extensions: &["txt"], lister: "/script list" };
pub const AGENTS: Shelf = Shelf { folder: "agents", noun: "agent", extensions: &["txt"], lister: "/agents" };
pub const TEAMS: Shelf = Shelf { folder: "teams", noun: "team", extensions: &["yaml", "yml"], lister: "/team list" };
pub const PROMPTS: Shelf = Shelf { folder: "prompts", noun: "prompt", extensions: &["txt"], lister: "/prompt list" };
pub const PROCESSORS: Shelf = Shelf { folder: "proc", noun: "processor", extensions: &[], lister: "/proc list" };
const SINGLE_FILES: [&str; 5] = ["config.yml", "agent.txt", "aliases.txt", "profiles.txt", "prompts.txt"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum File {
    Project(ProjectPath),
    Own(PathBuf),
    BuiltIn(&'static str),
}

impl std::fmt::Display for File {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Project(path) => write!(formatter, "{path}"),
            Self::Own(path) => write!(formatter, "{}", path.display()),
            Self::BuiltIn(name) => write!(formatter, "built-in {name}"),
        }
    }
}

impl File {
    pub fn at(session: &Session, path: &Path) -> Self {
        let inside = path.strip_prefix(session.workspace.root()).ok().and_then(ProjectPath::new);
        inside.or_else(|| session.workspace.relative(path)).map_or_else(|| Self::Own(path.to_owned()), Self::Project)
    }

    pub fn path(&self, session: &Session) -> Option<PathBuf> {
        match self {
            Self::Project(path) => Some(path.under(session.workspace.root())),
            Self::Own(path) => Some(path.clone()),
            Self::BuiltIn(_) => None,
        }
    }

    /// In 1bcoder's own folder, which it fills with its stock files.
    pub fn may_be_stock(&self, session: &Session) -> bool {
        matches!(self, Self::Own(path) if path.starts_with(session.workspace.places.home.join(LEGACY_FOLDER)))
    }

    pub fn exists(&self, session: &Session) -> bool {
        self.path(session).is_none_or(|path| path.is_file())
    }

    fn bytes(&self, session: &Session) -> Result<Vec<u8>, Stop> {
        if self.path(session).and_then(|path| path.metadata().ok()).is_some_and(|file| file.len() > LARGEST_FILE) {
            return Err(Stop::bad_usage(format!("{self} is over {}; shorten or remove it", size(LARGEST_FILE))));
        }
        Ok(match self {
            _ if !self.exists(session) => Vec::new(),
            Self::Project(path) => session.workspace.read(path)?.unwrap_or_default(),
            Self::Own(path) => std::fs::read(path).map_err(WorkspaceError::io(path))?,
            Self::BuiltIn(name) => BUILT_IN.iter().find(|it| it.0 == *name).map_or("", |it| it.1).into(),
        })
    }

    /// Empty if there is no file.
    pub fn text(&self, session: &Session) -> Result<String, Stop> {
        Ok(self.exact_text(session)?.view().to_owned())
    }

    fn exact_text(&self, session: &Session) -> Result<Text, Stop> {
        Text::exact(self.bytes(session)?).map_err(|cause| Stop::bad_usage(format!("{self} {cause}; save it as UTF-8")))
    }

    pub fn trusted_text(&self, session: &Session) -> Result<String, Stop> {
        self.require_trust(session).and_then(|()| self.text(session))
    }

    /// What trust is bound to. A program need not be text.
    pub fn content(&self, session: &Session) -> Result<Vec<u8>, Stop> {
        let bytes = self.bytes(session)?;
        Ok(Text::new(bytes.clone()).map_or(bytes, |text| text.view().into()))
    }

    pub fn require_trust(&self, session: &Session) -> Result<(), Stop> {
        let Self::Project(path) = self else { return Ok(()) };
        let content = self.content(session)?;
        match content.is_empty() || trust::asks_about(session, path, &content)? {
            true => Ok(()),
            false => {
                Err(Stop::needed_approval(format!("{path} is not trusted; --trust or /trust accepts it as it is")))
            }
        }
    }

    /// For the user's own words. A trusted file stays trusted, and keeps its line endings.
    pub fn write(&self, session: &Session, text: &str) -> Result<(), Stop> {
        let old = self.exact_text(session)?;
        let bytes = old.edited(text).unwrap_or_else(|| text.into());
        match self {
            Self::BuiltIn(_) => Err(Stop::bad_usage(format!("{self} cannot be changed; make a file of that name"))),
            Self::Own(path) => Ok(write_own_file(&path.canonicalize().unwrap_or(path.clone()), &bytes)?),
            Self::Project(path) => {
                let was_trusted =
                    old.view().is_empty() || trust::covers(session.workspace, path, old.view().as_bytes());
                write_in_project(session, path.clone(), bytes, path.file_name())?;
                trust::grant(session.workspace, was_trusted.then(|| (path.clone(), text.into())))
            }
        }
    }

    pub fn create(&self, session: &Session, text: &str) -> Result<(), Stop> {
        if self.exists(session) {
            return Err(Stop::bad_usage(format!("{self} exists already; choose another name")));
        }
        self.write(session, text)
    }

    /// Puts `line` in place of the line that `is_old`, or at the end.
    pub fn put_line(&self, session: &Session, line: &str, is_old: impl Fn(&str) -> bool) -> Result<(), Stop> {
        let text = self.text(session)?;
        let mut lines = Vec::from_iter(text.lines());
        match lines.iter().rposition(|old| is_old(old)) {
            Some(at) => lines[at] = line,
            None => lines.push(line),
        }
        self.write(session, &format!("{}\n", lines.join("\n")))
    }

    pub fn fault(&self, line: usize, what: impl std::fmt::Display) -> Stop {
        Stop::bad_usage(format!("{self}, line {line}: {what}"))
    }
}

/// With their numbers, without blank lines and comments.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..)
        .zip(text.lines().map(str::trim_end))
        .filter(|(_, line)| !line.is_empty() && !line.trim_start().starts_with('#'))
}

fn project_roots(session: &Session) -> Vec<PathBuf> {
    let mut folders = vec![session.directory.as_path(), session.workspace.root()];
    folders.dedup();
    // In the home folder, `.1bcoder` is the user's own.
    folders.retain(|folder| *folder != session.workspace.places.home);
    folders.into_iter().flat_map(|folder| [OWN_FOLDER, LEGACY_FOLDER].map(|name| folder.join(name))).collect()
}

/// Nearest first.
fn roots(session: &Session) -> Vec<(PathBuf, bool)> {
    let places = &session.workspace.places;
    let own = [places.config.clone(), places.home.join(LEGACY_FOLDER)].map(|root| (root, false));
    project_roots(session).into_iter().map(|root| (root, true)).chain(own).collect()
}

/// Each file under `folder`, with its path from there.
fn files_under(folder: &Path, depth: usize) -> Vec<(String, PathBuf)> {
    let mut found = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let (Ok(name), path) = (entry.file_name().into_string(), entry.path()) else { continue };
        if name.starts_with('.') || name == "__pycache__" {
            continue;
        } else if path.is_file() {
            found.push((name, path));
        } else if depth > 0 && !path.is_symlink() {
            found
                .extend(files_under(&path, depth - 1).into_iter().map(|(rest, path)| (format!("{name}/{rest}"), path)));
        }
    }
    found.sort();
    found
}

/// Nearest first, namesakes included.
fn gathered(session: &Session, folder: &str, depth: usize) -> Vec<(String, File)> {
    let stored = roots(session).into_iter().flat_map(|(root, is_the_projects)| {
        let file = move |path: PathBuf| if is_the_projects { File::at(session, &path) } else { File::Own(path) };
        let files = files_under(&root.join(folder), depth).into_iter().map(move |(name, path)| (name, file(path)));
        files.filter(move |(_, file)| !is_the_projects || matches!(file, File::Project(_)))
    });
    let built_in = BUILT_IN.iter().filter_map(|(path, _)| {
        let (its_folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        (its_folder == folder).then(|| (name.to_owned(), File::BuiltIn(path)))
    });
    stored.chain(built_in).collect()
}

/// Every file called `name` that is not on a shelf, nearest first.
pub fn every(session: &Session, name: &str) -> Vec<File> {
    gathered(session, "", 0).into_iter().filter(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1).collect()
}

/// Where a file of the project is, or else belongs: with 1bcoder's, if the project has those.
pub fn in_project(session: &Session, name: &str) -> Result<File, Stop> {
    let legacy = project_roots(session).into_iter().find(|root| root.ends_with(LEGACY_FOLDER) && root.is_dir());
    let name = ProjectPath::new(name.replace('\\', "/"))
        .ok_or_else(|| Stop::bad_usage(format!("{} is no name for a file; use a plain one", opening(name, 60))))?;
    let holder = project_roots(session).into_iter().find(|root| name.under(root).exists());
    Ok(File::at(session, &name.under(&holder.or(legacy).unwrap_or_else(|| session.workspace.root().join(OWN_FOLDER)))))
}

/// All that `/trust` is about, besides the settings.
pub fn of_project(session: &Session) -> Vec<File> {
    let shelved = [SCRIPTS, AGENTS, TEAMS, PROMPTS, PROCESSORS].into_iter().flat_map(|shelf| shelf.all(session));
    let files = SINGLE_FILES.into_iter().flat_map(|name| every(session, name));
    files.chain(shelved).filter(|file| matches!(file, File::Project(_))).collect()
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').filter(|(_, extension)| !extension.contains('/')).map_or(name, |(stem, _)| stem)
}

impl Shelf {
    /// By name, without the extension. A nearer file hides its namesakes.
    pub fn list(self, session: &Session) -> Vec<(String, File)> {
        let mut listed: Vec<(String, File)> = Vec::new();
        for (name, file) in gathered(session, self.folder, DEEPEST_FOLDER) {
            if self.takes(&name) && listed.iter().all(|(known, _)| !known.eq_ignore_ascii_case(stem(&name))) {
                listed.push((stem(&name).to_owned(), file));
            }
        }
        listed
    }

    /// Hidden namesakes too.
    pub fn all(self, session: &Session) -> Vec<File> {
        gathered(session, self.folder, DEEPEST_FOLDER).into_iter().map(|(_, file)| file).collect()
    }

    fn takes(self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.extensions.is_empty() || self.extensions.iter().any(|it| name.ends_with(&format!(".{it}")))
    }

    pub fn get(self, session: &Session, name: &str) -> Option<File> {
        let (name, listed) = (name.replace('\\', "/"), self.list(session));
        let called = |name: &str| listed.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        called(&name).or_else(|| called(stem(&name)).filter(|_| self.takes(&name))).map(|(_, file)| file.clone())
    }

    pub fn built_in(self, name: &str) -> Option<File> {
        let path = self.file_name(name);
        BUILT_IN.iter().find(|(known, _)| *known == path).map(|(known, _)| File::BuiltIn(known))
    }

    /// On the shelf, or else as a path.
    pub fn find(self, session: &Session, name: &str) -> Result<File, Stop> {
        let path = crate::chat::attach::locate(session, name);
        let found = self.get(session, name).or_else(|| path.is_file().then(|| File::at(session, &path)));
        found.ok_or_else(|| {
            let listed = self.list(session);
            let meant = nearest(stem(name), listed.iter().map(|(name, _)| name.as_str()));
            let remedy = meant.map_or(format!("{} shows them", self.lister), |meant| format!("did you mean {meant}?"));
            Stop::bad_usage(format!("there is no {} {}; {remedy}", self.noun, opening(name, 80)))
        })
    }

    pub fn file_name(self, name: &str) -> String {
        let extension = self.extensions.first().unwrap_or(&"py");
        let has_one = stem(name) != name && self.takes(name);
        format!("{}/{name}{}", self.folder, if has_one { String::new() } else { format!(".{extension}") })
    }
}
