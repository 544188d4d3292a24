//! The one gate for authority. A permit can be made nowhere else.
//!
//! Each permit needs an [`Authority`]. A method calls its `ask` only when the user has not already granted the action.

use kinglet_base::{ChangeSet, Result};
use std::path::{Path, PathBuf};

use crate::authority::{Authority, Origin};
use crate::platform::Sandbox;
use crate::{Reversal, WorkspaceError, atomic, filesystem};

/// What the user has granted in advance. It is the only source of permits.
#[derive(Debug, Clone, Copy, Default)]
pub struct Gate {
    /// Whether a model may change files without asking, except for settings and hooks.
    pub edits: bool,
    /// Whether sandboxed programs may use the network.
    pub network: bool,
    /// Whether programs run without a sandbox, and without asking.
    pub unconfined: bool,
    /// Whether a model may change nothing, whatever else is granted.
    pub read_only: bool,
}

/// Permission to write one particular change set.
pub struct WritePermit {
    pub(crate) changes: ChangeSet,
}

impl WritePermit {
    /// Returns the changes that may be written.
    pub fn changes(&self) -> &ChangeSet {
        &self.changes
    }

    /// Joins two permits, so that both sets of changes are written or neither is.
    pub fn and(mut self, other: Self) -> Self {
        self.changes.0.extend(other.changes.0);
        self
    }
}

/// Permission to try changes in the project itself, instead of in a copy.
pub struct InPlacePermit(());

/// Permission for an action that Kinglet can neither confine nor undo, such as a server's tool.
pub struct OutsidePermit(());

/// Permission to run programs, with the terms on which they run.
#[derive(Debug, Clone)]
pub struct RunPermit {
    /// The sandbox that programs run in. Without one, they have all the user's rights.
    pub(crate) sandbox: Option<Sandbox>,
    pub(crate) network: bool,
    /// Who the programs run for. Only the user's own commands inherit Kinglet's keys.
    pub(crate) origin: Origin,
    /// Whether the sandbox keeps programs from writing to the project.
    pub(crate) read_only: bool,
    /// What the sandbox shows of the home folder, besides the project and toolchains.
    pub(crate) readable: Vec<PathBuf>,
}

impl RunPermit {
    fn unconfined(origin: Origin) -> Self {
        Self { sandbox: None, network: true, origin, read_only: false, readable: Vec::new() }
    }

    /// Narrows the permit so that its sandbox keeps programs from writing to the project.
    pub fn without_writing(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// Sets the places in the home folder that the user has opened to the sandbox for reading.
    pub fn with_readable(self, readable: Vec<PathBuf>) -> Self {
        Self { readable, ..self }
    }

    /// Whether the programs run in a sandbox.
    pub fn is_confined(&self) -> bool {
        self.sandbox.is_some()
    }

    /// Whether the programs may use the network, as they always may outside a sandbox.
    pub fn has_network(&self) -> bool {
        self.network
    }

    /// Whether a database on this machine is out of the programs' reach.
    pub fn hides_local_services(&self) -> bool {
        !self.network && self.sandbox.as_ref().is_some_and(Sandbox::hides_local_services)
    }
}

/// Permission to write one file outside the project, which the user has named. Undo does not cover it.
pub struct OutsideFile(PathBuf);

impl OutsideFile {
    /// Replaces the file atomically. If it is a link, the file that it leads to is replaced.
    pub fn write(self, bytes: &[u8]) -> Result<(), WorkspaceError> {
        atomic::replace(&filesystem::follow_links(&self.0), bytes)
    }

    /// Deletes the file. If it is a link, only the link is deleted.
    pub fn remove(self) -> Result<(), WorkspaceError> {
        std::fs::remove_file(&self.0).map_err(WorkspaceError::io(&self.0))
    }
}

impl Gate {
    /// Whether a model's edits are applied unasked, by the settings or for this work alone.
    pub fn allows_edits(&self, authority: Authority) -> bool {
        self.edits || authority.grants_edits()
    }

    /// Whether a model may change nothing, because planning is on or this work only reads.
    pub fn is_read_only(&self, authority: Authority) -> bool {
        self.read_only || authority.is_read_only()
    }

    /// Permits writing `changes`. A model's change to settings or hooks needs consent even if edits are granted.
    pub fn write(&self, authority: Authority, changes: ChangeSet, ask: impl FnOnce() -> bool) -> Option<WritePermit> {
        let is_granted = self.allows_edits(authority) && !changes.is_protected();
        let is_permitted = !authority.is_model() || (!self.is_read_only(authority) && (is_granted || ask()));
        is_permitted.then_some(WritePermit { changes })
    }

    /// Permits an undo or a redo. It only brings back bytes from the journal, so any authority will do.
    pub fn take_back(&self, _: Authority, reversal: &Reversal) -> WritePermit {
        WritePermit { changes: reversal.changes.clone() }
    }

    /// Permits writing a file outside the project, which only the user at the computer may do.
    pub fn write_outside(&self, authority: Authority, file: &Path) -> Option<OutsideFile> {
        authority.is_at_hand().then(|| OutsideFile(file.to_owned()))
    }

    /// Permits trying changes in the project itself, which counts as editing it.
    pub fn try_in_place(&self, authority: Authority, ask: impl FnOnce() -> bool) -> Option<InPlacePermit> {
        let is_permitted = !self.is_read_only(authority) && (self.allows_edits(authority) || ask());
        is_permitted.then_some(InPlacePermit(()))
    }

    /// Permits running a model's programs in `sandbox`. It asks only if there is none and sandboxing is not turned off.
    pub fn run(&self, authority: Authority, sandbox: Option<Sandbox>, ask: impl FnOnce() -> bool) -> Option<RunPermit> {
        if sandbox.is_some() && !self.unconfined {
            return Some(RunPermit {
                sandbox,
                network: self.network,
                origin: Origin::Model,
                read_only: self.is_read_only(authority),
                readable: Vec::new(),
            });
        }
        let is_permitted = self.unconfined || ask();
        is_permitted.then_some(RunPermit::unconfined(Origin::Model))
    }

    /// Permits a command of the user's, which runs as it would in their own shell.
    pub fn run_for_user(&self, authority: Authority) -> Result<RunPermit> {
        authority.require_user("run a program outside the sandbox")?;
        Ok(RunPermit::unconfined(Origin::User))
    }

    /// Permits a model's command that needs the user's own rights, such as `git push`. It is never granted in advance.
    pub fn run_unconfined(&self, authority: Authority, ask: impl FnOnce() -> bool) -> Option<RunPermit> {
        let is_permitted = !self.is_read_only(authority) && ask();
        is_permitted.then_some(RunPermit::unconfined(Origin::Model))
    }

    /// Permits a server that the user has configured. It has their rights, but not their keys.
    pub fn run_service(&self, authority: Authority) -> Result<RunPermit> {
        authority.require_user("start a server")?;
        Ok(RunPermit::unconfined(Origin::Model))
    }

    /// Permits an action outside Kinglet's own reach, such as a server's tool.
    ///
    /// In read-only mode, a model's action is refused unless it `only_reads`.
    pub fn act_outside(
        &self,
        authority: Authority,
        only_reads: bool,
        ask: impl FnOnce() -> bool,
    ) -> Option<OutsidePermit> {
        let may_ask = only_reads || !self.is_read_only(authority);
        let is_permitted = !authority.is_model() || (may_ask && ask());
        is_permitted.then_some(OutsidePermit(()))
    }

    /// Returns a copy of `permit` that also allows the network.
    pub fn with_network(&self, permit: &RunPermit, ask: impl FnOnce() -> bool) -> Option<RunPermit> {
        let is_permitted = self.network || ask();
        is_permitted.then(|| RunPermit { network: true, ..permit.clone() })
    }
}

#[cfg(test)]
#[allow(clippy::disallowed_methods, reason = "a test stands in for the user")]
mod tests {
    use super::*;
    use kinglet_base::{FileChange, ProjectPath};

    fn may_write(gate: Gate, authority: Authority, path: &str) -> bool {
        let path = ProjectPath::new(path).unwrap();
        let changes = ChangeSet(vec![FileChange { path, before: None, after: Some(Vec::new()) }]);
        gate.write(authority, changes, || false).is_some()
    }

    #[test]
    fn approving_edits_approves_nothing_else() {
        let gate = Gate { edits: true, ..Gate::default() };
        let model = Authority::of_user().for_model();
        for (path, expected) in [("a.py", true), (".git/hooks/x", false), ("a/.Kinglet/config.toml", false)] {
            assert_eq!(may_write(gate, model, path), expected, "{path}");
        }
        assert!(gate.run(model, None, || false).is_none());
        let permit = gate.run(model, None, || true).unwrap();
        assert!(gate.with_network(&permit, || false).is_none());
    }

    #[test]
    fn a_write_depends_on_who_asks() {
        let user = Authority::of_user();
        let granted = user.for_model().with_edits_granted(true);
        for (case, authority, expected) in [
            ("the user", user, true),
            ("a model", user.for_model(), false),
            ("a model with edits granted", granted, true),
            ("a model that only reads", granted.read_only(), false),
            ("a hook that a model set off", user.for_model().for_trusted_setup(), true),
        ] {
            assert_eq!(may_write(Gate::default(), authority, "a.py"), expected, "{case}");
        }
    }

    #[test]
    fn only_the_user_leaves_the_sandbox_or_the_project() {
        let gate = Gate { edits: true, network: true, ..Gate::default() };
        let user = Authority::of_user();
        assert!(gate.run_for_user(user).is_ok() && gate.write_outside(user, Path::new("/a")).is_some());
        assert!(gate.run_for_user(user.for_model()).is_err() && gate.run_service(user.for_model()).is_err());
        for authority in [user.for_model(), user.remote()] {
            assert!(gate.write_outside(authority, Path::new("/a")).is_none());
        }
    }
}
