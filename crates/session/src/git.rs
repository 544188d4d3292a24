//! Runs the git commands that Kinglet needs for diffs and commits.

use kinglet_base::wording::tail;
use kinglet_base::{ChangeSet, Error, FileChange, ProjectPath, Result, quote};
use kinglet_workspace::platform::free_memory;
use kinglet_workspace::{Authority, ExitReason, Limits, RunPermit, is_key_file};
use std::time::Duration;

use crate::env::Env;

/// A larger file that git does not track yet is left out of a diff.
const MAX_NEW_FILE_BYTES: u64 = 1 << 20;

/// These options stop the user's configuration from changing git's output, and stop git from taking locks to read.
const PLAIN_OUTPUT: [&str; 10] = [
    "--no-pager",
    "--no-optional-locks",
    "-c",
    "color.ui=never",
    "-c",
    "core.quotepath=off",
    "-c",
    "core.safecrlf=false",
    "-c",
    "log.showSignature=false",
];

/// Runs git in the project's root, with the rights of one permit.
pub struct Git<'s, 'a> {
    env: &'s Env<'a>,
    permit: RunPermit,
}

/// The files to include in a commit, and those to leave out.
#[derive(Default)]
pub struct CommitSelection {
    /// The files to commit.
    pub taken: Vec<String>,
    /// The files with changes that are left out: all that are not staged if any are, and otherwise those that are
    /// private (see [`is_private`]), or new and not Kinglet's.
    pub left: Vec<String>,
    /// Whether the user has staged `taken` themselves.
    pub is_staged: bool,
}

impl CommitSelection {
    /// Returns the files to commit as git's pathspecs. A name such as `[id].js` must not act as a pattern.
    pub fn pathspecs(&self) -> Vec<String> {
        self.taken.iter().map(|name| format!(":(literal){name}")).collect()
    }
}

/// Returns the shell's command line for git with these arguments.
pub fn line(arguments: &[&str]) -> String {
    let quoted: Vec<_> = arguments.iter().copied().map(quote).collect();
    format!("git {}", quoted.join(" "))
}

/// Whether a file must stay out of commits and diffs: a backup, or a key file such as `.env`.
pub fn is_private(name: &str) -> bool {
    is_key_file(name.as_ref()) || name.ends_with(".bak") || name.contains(".bkup")
}

impl<'s, 'a> Git<'s, 'a> {
    /// Runs git as `permit` allows, which may be in a sandbox.
    pub fn new(env: &'s Env<'a>, permit: RunPermit) -> Self {
        Self { env, permit }
    }

    /// Runs Kinglet's own git command lines with the user's rights. It fails outside a repository.
    pub fn for_user(env: &'s Env<'a>, authority: Authority) -> Result<Self> {
        let git = Self::new(env, env.gate().run_for_user(authority.for_trusted_setup())?);
        git.run(&["rev-parse", "--git-dir"])
            .map_err(|_| Error::not_achieved("this is not a git repository, or git is not installed"))?;
        Ok(git)
    }

    /// Runs the subcommand that `arguments` begin with, and returns what it prints if it succeeds.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        let Env { workspace, user, .. } = self.env;
        let time = Duration::from_secs(self.env.settings().shell.seconds);
        let limits = Limits { time, silence: time, memory_bytes: free_memory() };
        let command = line(&[&PLAIN_OUTPUT, arguments].concat());
        let outcome = workspace.shell(workspace.root(), self.permit.clone()).run(&command, limits, &user.cancel)?;
        let subcommand = arguments[0];
        match outcome.ending {
            ExitReason::Exited(0) => Ok(outcome.output),
            ExitReason::Exited(_) => {
                Err(Error::not_achieved(format!("git {subcommand} failed: {}", tail(&outcome.output))))
            }
            _ => Err(Error::not_achieved(format!("git {subcommand} did not end; run it in your own shell"))),
        }
    }

    fn run_on(&self, arguments: &[&str], pathspecs: &[String]) -> Result<String> {
        let all: Vec<_> = arguments.iter().copied().chain(pathspecs.iter().map(String::as_str)).collect();
        self.run(&all)
    }

    fn names(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(arguments)?.lines().map(str::to_owned).collect())
    }

    fn untracked(&self, paths: &[&str]) -> Result<Vec<String>> {
        self.names(&[&["ls-files", "--others", "--exclude-standard", "--"], paths].concat())
    }

    /// Returns a diff for a model to read. It excludes the files listed in `.kingletignore`.
    pub fn diff(&self, options: &[&str], paths: &[&str]) -> Result<String> {
        let private = self.env.workspace.private_paths()?;
        let excluded: Vec<_> = private.iter().map(|path| format!(":(exclude,literal){path}")).collect();
        // The user's configuration may give the files' names other prefixes, or none.
        self.run_on(
            &[&["diff", "--no-ext-diff", "--src-prefix=a/", "--dst-prefix=b/"], options, &["--"], paths].concat(),
            &excluded,
        )
    }

    /// Returns the diff of what is staged under `paths`, or anywhere if there are none.
    pub fn staged_diff(&self, paths: &[&str]) -> Result<String> {
        self.diff(&["--relative", "--cached"], paths)
    }

    /// Returns a diff against HEAD with the changed lines alone.
    pub fn uncommitted_lines(&self) -> Result<String> {
        self.run(&["diff", "--no-ext-diff", "--no-textconv", "--relative", "--no-prefix", "--unified=0", "HEAD"])
    }

    /// Returns the diff against HEAD, with the files that git does not track yet.
    pub fn working_diff(&self, paths: &[&str]) -> Result<String> {
        let has_commit = self.run(&["rev-parse", "--verify", "HEAD"]).is_ok();
        let tracked = if has_commit { self.diff(&["--relative", "HEAD"], paths)? } else { self.staged_diff(paths)? };
        let new_files = ChangeSet(self.untracked(paths)?.iter().filter_map(|name| self.as_new_file(name)).collect());
        Ok(tracked + &String::from_utf8_lossy(&new_files.patch()))
    }

    /// Returns the change that would create an untracked file, unless that is private, large or binary.
    fn as_new_file(&self, name: &str) -> Option<FileChange> {
        let workspace = self.env.workspace;
        let path = ProjectPath::new(name)?;
        if is_private(name) || workspace.is_private(&path).ok()? {
            return None;
        }
        if path.under(workspace.root()).metadata().ok()?.len() > MAX_NEW_FILE_BYTES {
            return None;
        }
        let bytes = workspace.read(&path).ok()?.filter(|bytes| !bytes.contains(&0))?;
        Some(FileChange { path, before: None, after: Some(bytes) })
    }

    /// Selects the staged files. If there are none, selects the changed tracked files and the new ones that Kinglet
    /// made.
    pub fn selection(&self) -> Result<CommitSelection> {
        let staged = self.names(&["diff", "--name-only", "--cached"])?;
        if !staged.is_empty() {
            let left = [self.names(&["diff", "--name-only", "--relative"])?, self.untracked(&[])?].concat();
            return Ok(CommitSelection { taken: staged, left, is_staged: true });
        }
        let created = self.env.workspace.created()?;
        let (own_new, others_new): (Vec<_>, Vec<_>) =
            self.untracked(&[])?.into_iter().partition(|name| created.iter().any(|path| path.as_str() == name));
        let changed = self.names(&["diff", "--name-only", "--relative"])?.into_iter().chain(own_new);
        let (private, taken): (Vec<_>, Vec<_>) = changed.partition(|name| is_private(name));
        Ok(CommitSelection { taken, left: [private, others_new].concat(), is_staged: false })
    }

    /// Returns the diff of a selection, less the files in `.kingletignore`.
    pub fn diff_of(&self, selection: &CommitSelection) -> Result<String> {
        if selection.is_staged {
            return self.staged_diff(&[]);
        }
        let pathspecs = selection.pathspecs();
        self.working_diff(&pathspecs.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Commits a selection, and returns a message for the user. On failure, the files that this staged are unstaged.
    pub fn commit(&self, selection: &CommitSelection, message: &str) -> Result<String> {
        let pathspecs = selection.pathspecs();
        if !selection.is_staged {
            self.run_on(&["add", "--"], &pathspecs)?;
        }
        if let Err(error) = self.run(&["commit", "--quiet", "--message", message]) {
            if !selection.is_staged {
                let _ = self.run_on(&["reset", "--quiet", "--"], &pathspecs);
            }
            return Err(error);
        }
        Ok(format!("Committed {}", self.run(&["log", "-1", "--format=%h %s"])?.trim()))
    }
}
