//! The one gate for authority. A permit can be made nowhere else.
//!
//! Each method takes `ask`, which it calls only when the user has not already granted the action.

use std::path::PathBuf;

use crate::ChangeSet;
use crate::platform::Sandbox;

/// The folders that hold settings or hooks. A model needs the user's consent for each change to them.
pub(crate) const PROTECTED_FOLDERS: [&str; 3] = [".git", ".kinglet", ".1bcoder"];

/// Who asked for an action, which decides whether it needs the user's consent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Origin {
    /// The user asked for the action directly, and so has consented.
    #[default]
    User,
    /// A model proposed the action, so it must be granted or agreed to.
    Model,
}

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

impl ChangeSet {
    /// Whether any of the changes is to settings or hooks, such as those in `.git`.
    pub fn is_protected(&self) -> bool {
        self.paths()
            .flat_map(|path| path.as_str().split('/'))
            .any(|part| PROTECTED_FOLDERS.contains(&part.to_lowercase().as_str()))
    }
}

impl Gate {
    /// Permits writing `changes`. A model's change to settings or hooks needs consent even if edits are granted.
    pub fn write(&self, origin: Origin, changes: ChangeSet, ask: impl FnOnce() -> bool) -> Option<WritePermit> {
        let granted = match origin {
            Origin::User => true,
            Origin::Model if self.read_only => false,
            Origin::Model => (self.edits && !changes.is_protected()) || ask(),
        };
        granted.then_some(WritePermit { changes })
    }

    /// Permits trying changes in the project itself, which counts as editing it.
    pub fn try_in_place(&self, ask: impl FnOnce() -> bool) -> Option<InPlacePermit> {
        let granted = !self.read_only && (self.edits || ask());
        granted.then_some(InPlacePermit(()))
    }

    /// Permits running a model's programs in `sandbox`. It asks only if there is none and sandboxing is not turned off.
    pub fn run(&self, sandbox: Option<Sandbox>, ask: impl FnOnce() -> bool) -> Option<RunPermit> {
        if sandbox.is_some() && !self.unconfined {
            return Some(RunPermit {
                sandbox,
                network: self.network,
                origin: Origin::Model,
                read_only: self.read_only,
                readable: Vec::new(),
            });
        }
        let granted = self.unconfined || ask();
        granted.then_some(RunPermit::unconfined(Origin::Model))
    }

    /// Permits a command that the user typed, which runs as it would in their own shell.
    pub fn run_for_user(&self) -> RunPermit {
        RunPermit::unconfined(Origin::User)
    }

    /// Permits a model's command that needs the user's own rights, such as `git push`. It is never granted in advance.
    pub fn run_unconfined(&self, ask: impl FnOnce() -> bool) -> Option<RunPermit> {
        let granted = !self.read_only && ask();
        granted.then_some(RunPermit::unconfined(Origin::Model))
    }

    /// Permits a server that the user has configured. It has their rights, but not their keys.
    pub fn run_service(&self) -> RunPermit {
        RunPermit::unconfined(Origin::Model)
    }

    /// Permits an action outside Kinglet's own reach, such as a server's tool.
    ///
    /// In read-only mode, a model's action is refused unless it `only_reads`.
    pub fn act_outside(&self, origin: Origin, only_reads: bool, ask: impl FnOnce() -> bool) -> Option<OutsidePermit> {
        let granted = match origin {
            Origin::User => true,
            Origin::Model if self.read_only && !only_reads => false,
            Origin::Model => ask(),
        };
        granted.then_some(OutsidePermit(()))
    }

    /// Returns a copy of `permit` that also allows the network.
    pub fn with_network(&self, permit: &RunPermit, ask: impl FnOnce() -> bool) -> Option<RunPermit> {
        let granted = self.network || ask();
        granted.then(|| RunPermit { network: true, ..permit.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{FileChange, ProjectPath};

    #[test]
    fn approving_edits_approves_nothing_else() {
        let gate = Gate { edits: true, ..Gate::default() };
        let may_write = |path: &str| {
            let path = ProjectPath::new(path).unwrap();
            let changes = ChangeSet(vec![FileChange { path, before: None, after: Some(Vec::new()) }]);
            gate.write(Origin::Model, changes, || false).is_some()
        };
        for (path, expected) in [("a.py", true), (".git/hooks/x", false), ("a/.Kinglet/config.toml", false)] {
            assert_eq!(may_write(path), expected, "{path}");
        }
        assert!(gate.run(None, || false).is_none());
        let permit = gate.run(None, || true).unwrap();
        assert!(gate.with_network(&permit, || false).is_none());
    }
}
