//! A project in a temporary folder, beside the home and the own folders of a user who has never run Kinglet.

use kinglet_model::Reply;
use kinglet_workspace::{Places, Workspace};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

use super::launch::{Launch, Outcome};
use super::model::{ScriptedModel, saying};

/// The user's settings file, as seen from the project.
pub const SETTINGS: &str = "../config/kinglet/config.toml";
/// These settings keep a test from finding this machine's servers, and from searching the web.
const OFFLINE: &str =
    "servers.ollama = ''\nservers.lmstudio = ''\nservers.llama = ''\nsearch.duckduckgo = 'not an address'\n";

/// A project with its model. Beside its root are `home`, `config`, `data` and `cache`.
pub struct Project {
    pub root: PathBuf,
    pub model: ScriptedModel,
    _folder: TempDir,
}

impl Project {
    /// Makes a project in chat mode. Each of `files` is a path from the root, and a text.
    pub fn new(files: &[(&str, &str)], model: ScriptedModel) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("my project");
        let project = Self { root, model, _folder: folder };
        fs::create_dir(&project.root).unwrap();
        fs::create_dir(project.beside("home")).unwrap();
        project.settings("");
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    /// Makes a project whose model says `Reply 1.`, `Reply 2.` and so on.
    pub fn counting(files: &[(&str, &str)]) -> Self {
        Self::new(files, ScriptedModel::counting())
    }

    /// Makes a project whose model says `replies` in order, and then `Done.`
    pub fn saying(files: &[(&str, &str)], replies: &[&str]) -> Self {
        Self::new(files, ScriptedModel::queued(replies.iter().copied().map(saying)))
    }

    /// Makes a project in agent mode with no critic, whose model gives `replies` in order and then says `Done.`
    pub fn agent(files: &[(&str, &str)], replies: impl IntoIterator<Item = Reply>) -> Self {
        let project = Self::new(files, ScriptedModel::queued(replies).strict());
        project.settings("mode = 'agent'\nagent.critic = false");
        project
    }

    /// Replaces the user's settings. The mode is `chat` unless `text` begins with another.
    pub fn settings(&self, text: &str) {
        let mode = if text.starts_with("mode =") { "" } else { "mode = 'chat'\n" };
        self.write(SETTINGS, format!("{mode}{OFFLINE}{text}"));
    }

    /// Prepares one run of Kinglet.
    pub fn launch(&self) -> Launch<'_> {
        Launch::new(self)
    }

    /// Does [`Launch::prompt`] with no flags.
    pub fn prompt(&self, text: &str) -> Outcome {
        self.launch().prompt(text)
    }

    /// Does [`Launch::converse`] with no flags.
    pub fn converse(&self, lines: &str) -> Outcome {
        self.launch().converse(lines)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let file = self.root.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    pub fn has(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    /// Returns every file of the project, with its content.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files_in(&self.root)
    }

    /// Returns all that Kinglet has stored, other than settings.
    pub fn stored(&self) -> String {
        files_in(&self.beside("data")).values().map(|bytes| String::from_utf8_lossy(bytes)).collect()
    }

    /// Lists the stored files whose names end with `ending`.
    pub fn stored_files(&self, ending: &str) -> Vec<PathBuf> {
        files_in(&self.beside("data")).into_keys().filter(|file| file.to_string_lossy().ends_with(ending)).collect()
    }

    pub(super) fn open_workspace(&self) -> Workspace {
        let places = Places {
            home: self.beside("home"),
            config: self.beside("config/kinglet"),
            data: self.beside("data/kinglet"),
            cache: self.beside("cache/kinglet"),
            secrets: Vec::new(),
        };
        Workspace::open(&self.root, places).unwrap()
    }

    fn beside(&self, name: &str) -> PathBuf {
        self.root.parent().unwrap().join(name)
    }
}

/// Reads every file under `folder`, without following links to folders.
fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if let Ok(bytes) = fs::read(&path) {
            files.insert(path, bytes);
        } else if !path.is_symlink() {
            files.extend(files_in(&path));
        }
    }
    files
}
