//! What Kinglet asks of git.

use kinglet_workspace::platform::{free_memory, quote};
use kinglet_workspace::{ChangeSet, Ending, FileChange, Limits, ProjectPath, RunPermit};
use std::time::Duration;

use crate::chat::secrets::is_key_file;
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::tail;

const LARGEST_NEW_FILE: u64 = 1 << 20;

pub struct Git<'s, 'a> {
    pub session: &'s Session<'a>,
    pub permit: RunPermit,
}

/// What a commit should take, and what it should not.
#[derive(Default)]
pub struct Selection {
    pub taken: Vec<String>,
    pub left: Vec<String>,
    /// The user has staged `taken` themselves.
    pub is_staged: bool,
}

pub fn line(arguments: &[&str]) -> String {
    format!("git {}", Vec::from_iter(arguments.iter().copied().map(quote)).join(" "))
}

impl<'s, 'a> Git<'s, 'a> {
    pub fn for_user(session: &'s Session<'a>) -> Result<Self, Stop> {
        let git = Self { session, permit: session.gate.run_for_user() };
        git.run(&["rev-parse", "--git-dir"])
            .map_err(|_| Stop::not_achieved("this is not a git repository, or git is not installed"))?;
        Ok(git)
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String, Stop> {
        let Session { workspace, settings, user, .. } = self.session;
        let time = Duration::from_secs(settings.shell.seconds);
        let options = [
            "--no-pager",
            "--no-optional-locks",
            "-c",
            "color.ui=never",
            "-c",
            "core.quotepath=off",
            "-c",
            "core.safecrlf=false",
        ];
        let limits = Limits { time, silence: time, memory_bytes: free_memory() };
        let outcome = workspace.shell(workspace.root(), self.permit.clone()).run(
            &line(&[&options, arguments].concat()),
            limits,
            &user.cancel,
        )?;
        match outcome.ending {
            Ending::Exited(0) => Ok(outcome.output),
            Ending::Exited(_) => {
                Err(Stop::not_achieved(format!("git {} failed: {}", arguments[0], tail(&outcome.output))))
            }
            _ => Err(Stop::not_achieved(format!("git {} did not end; run it in your own shell", arguments[0]))),
        }
    }

    fn names(&self, arguments: &[&str]) -> Result<Vec<String>, Stop> {
        Ok(self.run(arguments)?.lines().map(str::to_owned).collect())
    }

    fn untracked(&self, paths: &[&str]) -> Result<Vec<String>, Stop> {
        self.names(&[&["ls-files", "--others", "--exclude-standard", "--"], paths].concat())
    }

    pub fn staged_diff(&self, paths: &[&str]) -> Result<String, Stop> {
        self.diff(&["--relative", "--cached"], paths)
    }

    /// A diff for a model to read, and so without the files that the user keeps from models.
    pub fn diff(&self, options: &[&str], paths: &[&str]) -> Result<String, Stop> {
        let private = self.session.workspace.private_paths()?;
        let excluded: Vec<_> = private.iter().map(|path| format!(":(exclude,literal){path}")).collect();
        let excluded: Vec<_> = excluded.iter().map(String::as_str).collect();
        self.run(&[&["diff", "--no-ext-diff"], options, &["--"], paths, &excluded].concat())
    }

    /// The changed lines alone, against HEAD.
    pub fn uncommitted_lines(&self) -> Result<String, Stop> {
        self.run(&["diff", "--no-ext-diff", "--no-textconv", "--relative", "--no-prefix", "--unified=0", "HEAD"])
    }

    /// Against HEAD, with new files.
    pub fn working_diff(&self, paths: &[&str]) -> Result<String, Stop> {
        let tracked = match self.run(&["rev-parse", "--verify", "HEAD"]) {
            Ok(_) => self.diff(&["--relative", "HEAD"], paths)?,
            Err(_) => self.staged_diff(paths)?,
        };
        let workspace = self.session.workspace;
        let new = self.untracked(paths)?.into_iter().filter(|name| !is_private(name)).filter_map(|name| {
            let path =
                ProjectPath::new(name).filter(|path| workspace.is_private(path).is_ok_and(|is_private| !is_private))?;
            path.under(workspace.root()).metadata().ok().filter(|file| file.len() <= LARGEST_NEW_FILE)?;
            Some(FileChange {
                after: Some(workspace.read(&path).ok()??).filter(|bytes| !bytes.contains(&0)),
                before: None,
                path,
            })
        });
        Ok(tracked + &String::from_utf8_lossy(&ChangeSet(new.filter(|it| it.after.is_some()).collect()).patch()))
    }

    /// What is staged, if anything is. Else changes to tracked files, and the new files that Kinglet made.
    pub fn selection(&self) -> Result<Selection, Stop> {
        let staged = self.names(&["diff", "--name-only", "--cached"])?;
        if !staged.is_empty() {
            return Ok(Selection { taken: staged, is_staged: true, ..Selection::default() });
        }
        let created = self.session.workspace.created()?;
        let (new, mut left): (Vec<_>, Vec<_>) =
            self.untracked(&[])?.into_iter().partition(|name| created.iter().any(|path| path.as_str() == name));
        let changed = self.names(&["diff", "--name-only", "--relative"])?.into_iter().chain(new);
        let (private, taken): (Vec<_>, Vec<_>) = changed.partition(|name| is_private(name));
        left.splice(..0, private);
        Ok(Selection { taken, left, is_staged: false })
    }

    pub fn commit(&self, selection: &Selection, message: &str) -> Result<String, Stop> {
        let paths = selection.pathspecs();
        let with_paths =
            |arguments: &[&str]| self.run(&[arguments, &Vec::from_iter(paths.iter().map(String::as_str))].concat());
        if !selection.is_staged {
            with_paths(&["add", "--"])?;
        }
        let committed = self.run(&["commit", "--quiet", "--message", message]);
        if committed.is_err() && !selection.is_staged {
            let _ = with_paths(&["reset", "--quiet", "--"]);
        }
        committed
            .and_then(|_| self.run(&["log", "-1", "--format=%h %s"]))
            .map(|line| format!("Committed {}", line.trim()))
    }
}

impl Selection {
    /// A name such as `[id].js` must not act as a pattern.
    pub fn pathspecs(&self) -> Vec<String> {
        self.taken.iter().map(|name| format!(":(literal){name}")).collect()
    }
}

pub fn is_private(name: &str) -> bool {
    is_key_file(name.as_ref()) || name.ends_with(".bak") || name.contains(".bkup")
}
