//! The folders of the library, one for each kind of file, and how a name finds a file in one.

use kinglet_base::wording::{excerpt, nearest};
use kinglet_base::{Error, Result};

use super::built_in;
use super::file::LibraryFile;
use super::search::{every, files_in};
use crate::env::Env;
use crate::files::locate;

const DEEPEST_FOLDER: usize = 4;
/// An error quotes this many bytes of a name that is unknown.
const QUOTED_NAME_BYTES: usize = 80;
/// A new file gets this extension in a folder that takes any.
const PROGRAM_EXTENSION: &str = "py";

/// The files of the library that are in no folder.
const SINGLE_FILES: [&str; 5] = ["config.yml", "agent.txt", "aliases.txt", "profiles.txt", "prompts.txt"];

/// The folder for one kind of file, taken across all the places where the library is.
#[derive(Clone, Copy)]
pub struct LibraryFolder {
    /// The folder's name in each place.
    pub folder: &'static str,
    /// What messages call one of its files.
    noun: &'static str,
    /// The extensions that its files may have, or none for any. The first is that of a new file.
    extensions: &'static [&'static str],
    list_command: &'static str,
}

/// The scripts, which are lists of lines to run.
pub const SCRIPTS: LibraryFolder =
    LibraryFolder { folder: "scripts", noun: "script", extensions: &["txt"], list_command: "/script list" };

/// The definitions of named agents.
pub const AGENTS: LibraryFolder =
    LibraryFolder { folder: "agents", noun: "agent", extensions: &["txt"], list_command: "/agents" };

/// The teams, whose members run scripts at the same time.
pub const TEAMS: LibraryFolder =
    LibraryFolder { folder: "teams", noun: "team", extensions: &["yaml", "yml"], list_command: "/team list" };

/// The prompts that the user has saved.
pub const PROMPTS: LibraryFolder =
    LibraryFolder { folder: "prompts", noun: "prompt", extensions: &["txt"], list_command: "/prompt list" };

/// The processors, which are programs that read a reply.
pub const PROCESSORS: LibraryFolder =
    LibraryFolder { folder: "proc", noun: "processor", extensions: &[], list_command: "/proc list" };

impl LibraryFolder {
    /// Lists its files by name, without the extension. Of several with the same name, only the nearest is listed.
    pub fn list(self, env: &Env) -> Vec<(String, LibraryFile)> {
        let mut listed: Vec<(String, LibraryFile)> = Vec::new();
        for (file_name, file) in files_in(env, self.folder, DEEPEST_FOLDER) {
            let name = stem(&file_name);
            if self.takes(&file_name) && listed.iter().all(|(known, _)| !known.eq_ignore_ascii_case(name)) {
                listed.push((name.to_owned(), file));
            }
        }
        listed
    }

    /// Lists all of its files, including those shadowed by a nearer file of the same name.
    pub fn all(self, env: &Env) -> Vec<LibraryFile> {
        files_in(env, self.folder, DEEPEST_FOLDER).into_iter().map(|(_, file)| file).collect()
    }

    /// Returns the nearest file called `name`, which may be in any case and may have its extension.
    pub fn get(self, env: &Env, name: &str) -> Option<LibraryFile> {
        let name = name.replace('\\', "/");
        let listed = self.list(env);
        let called = |name: &str| listed.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let found = called(&name).or_else(|| called(stem(&name)).filter(|_| self.takes(&name)));
        found.map(|(_, file)| file.clone())
    }

    /// Returns the built-in file called `name`, even if another hides it.
    pub fn built_in(self, name: &str) -> Option<LibraryFile> {
        let path = self.file_name(name);
        built_in::paths().find(|known| *known == path).map(LibraryFile::BuiltIn)
    }

    /// Finds `name` in this folder, or else takes it as a path. The error says what may have been meant.
    pub fn find(self, env: &Env, name: &str) -> Result<LibraryFile> {
        if let Some(file) = self.get(env, name) {
            return Ok(file);
        }
        let path = locate(env, name);
        if path.is_file() {
            return Ok(LibraryFile::at(env, &path));
        }
        let listed = self.list(env);
        let remedy = match nearest(stem(name), listed.iter().map(|(name, _)| name.as_str())) {
            Some(meant) => format!("did you mean {meant}?"),
            None => format!("{} shows them", self.list_command),
        };
        Err(Error::bad_usage(format!("there is no {} {}; {remedy}", self.noun, excerpt(name, QUOTED_NAME_BYTES))))
    }

    /// Returns the path that a new file called `name` gets, beginning with this folder.
    pub fn file_name(self, name: &str) -> String {
        let has_extension = stem(name) != name && self.takes(name);
        if has_extension {
            format!("{}/{name}", self.folder)
        } else {
            format!("{}/{name}.{}", self.folder, self.extensions.first().unwrap_or(&PROGRAM_EXTENSION))
        }
    }

    fn takes(self, file_name: &str) -> bool {
        let file_name = file_name.to_lowercase();
        self.extensions.is_empty()
            || self.extensions.iter().any(|extension| file_name.ends_with(&format!(".{extension}")))
    }
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').filter(|(_, extension)| !extension.contains('/')).map_or(name, |(stem, _)| stem)
}

/// Lists all of the project's files that `/trust` is about, besides its settings.
pub fn of_project(env: &Env) -> Vec<LibraryFile> {
    let single = SINGLE_FILES.into_iter().flat_map(|name| every(env, name));
    let in_folders = [SCRIPTS, AGENTS, TEAMS, PROMPTS, PROCESSORS].into_iter().flat_map(|folder| folder.all(env));
    single.chain(in_folders).filter(LibraryFile::is_in_project).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_file_gets_an_extension_unless_it_has_one_that_will_do() {
        for (folder, name, expected) in [
            (SCRIPTS, "build", "scripts/build.txt"),
            (SCRIPTS, "v1.2", "scripts/v1.2.txt"),
            (TEAMS, "a.YML", "teams/a.YML"),
            (PROCESSORS, "check.sh", "proc/check.sh"),
            (PROCESSORS, "v1.0/check", "proc/v1.0/check.py"),
        ] {
            assert_eq!(folder.file_name(name), expected);
        }
    }
}
