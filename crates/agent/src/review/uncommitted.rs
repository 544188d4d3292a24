//! Gets uncommitted changes from git, with the whole text of their files.

use kinglet_base::{ProjectPath, Result};
use kinglet_session::Env;
use kinglet_session::git::Git;
use kinglet_solve::review::Diff;

use super::Scope;

/// Changes that are not yet committed.
pub(super) struct Uncommitted {
    /// The diff as git writes it.
    pub text: String,
    pub diff: Diff,
    /// The files that differ on disk from what the diff makes of them, since only a part of their change is staged.
    pub partly_staged: Vec<ProjectPath>,
}

impl Uncommitted {
    pub fn read(env: &Env, git: &Git, scope: Scope) -> Result<Self> {
        let text = if scope.is_staged { git.staged_diff(scope.paths)? } else { git.working_diff(scope.paths)? };
        let unstaged = if scope.is_staged { git.run(&["diff", "--name-only", "--relative"])? } else { String::new() };
        let is_partly_staged = |path: &ProjectPath| unstaged.lines().any(|name| name == path.as_str());
        let diff = Diff::parse(&text).with_contents(|path: &ProjectPath| {
            if is_partly_staged(path) {
                let in_index = format!(":./{path}");
                git.run(&["show", in_index.as_str()]).ok().map(String::into_bytes)
            } else {
                env.workspace.read(path).ok().flatten()
            }
        });
        let partly_staged = diff.paths().filter(|&path| is_partly_staged(path)).cloned().collect();
        Ok(Self { text, diff, partly_staged })
    }
}
