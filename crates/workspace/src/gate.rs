//! The one gate for authority. A permit can be made nowhere else.
//!
//! Each method takes `ask`, which it calls only when the user has not already granted the action.

use std::path::PathBuf;

use crate::ChangeSet;
use crate::platform::Sandbox;

pub(crate) const PROTECTED_FOLDERS: [&str; 3] = [".git", ".kinglet", ".1bcoder"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    User,
    Model,
}

/// What the user has granted in advance.
#[derive(Debug, Clone, Copy, Default)]
pub struct Gate {
    pub edits: bool,
    pub network: bool,
    pub unconfined: bool,
    /// A model may change nothing, whatever else is granted.
    pub read_only: bool,
}

pub struct WritePermit {
    pub(crate) changes: ChangeSet,
}

impl WritePermit {
    pub fn changes(&self) -> &ChangeSet {
        &self.changes
    }

    /// To write both or neither.
    pub fn and(mut self, other: Self) -> Self {
        self.changes.0.extend(other.changes.0);
        self
    }
}

pub struct InPlacePermit(());

pub struct OutsidePermit(());

#[derive(Debug, Clone)]
pub struct RunPermit {
    pub(crate) sandbox: Option<Sandbox>,
    pub(crate) network: bool,
    pub(crate) origin: Origin,
    /// Its sandbox keeps it from writing to the project.
    pub(crate) read_only: bool,
    /// What its sandbox shows of the home folder, besides the project and toolchains.
    pub(crate) readable: Vec<PathBuf>,
}

impl RunPermit {
    fn unconfined(origin: Origin) -> Self {
        Self { sandbox: None, network: true, origin, read_only: false, readable: Vec::new() }
    }

    /// The same, for programs that must leave the project as it is.
    pub fn without_writing(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// The same, with the places that the user has opened to the sandbox.
    pub fn with_readable(self, readable: Vec<PathBuf>) -> Self {
        Self { readable, ..self }
    }

    pub fn is_confined(&self) -> bool {
        self.sandbox.is_some()
    }

    pub fn has_network(&self) -> bool {
        self.network
    }

    /// Whether a database on this machine is out of the programs' reach.
    pub fn hides_local_services(&self) -> bool {
        !self.network && self.sandbox.as_ref().is_some_and(Sandbox::hides_local_services)
    }
}

impl ChangeSet {
    /// Whether it touches settings or hooks.
    pub fn is_protected(&self) -> bool {
        self.paths()
            .flat_map(|path| path.as_str().split('/'))
            .any(|part| PROTECTED_FOLDERS.contains(&part.to_lowercase().as_str()))
    }
}

impl Gate {
    pub fn write(&self, origin: Origin, changes: ChangeSet, ask: impl FnOnce() -> bool) -> Option<WritePermit> {
        let protected = changes.is_protected();
        let granted = origin == Origin::User || (!self.read_only && ((self.edits && !protected) || ask()));
        granted.then_some(WritePermit { changes })
    }

    pub fn try_in_place(&self, ask: impl FnOnce() -> bool) -> Option<InPlacePermit> {
        (!self.read_only && (self.edits || ask())).then_some(InPlacePermit(()))
    }

    /// Runs in `sandbox`; asks only if there is none.
    pub fn run(&self, sandbox: Option<Sandbox>, ask: impl FnOnce() -> bool) -> Option<RunPermit> {
        match sandbox.filter(|_| !self.unconfined) {
            sandbox @ Some(_) => Some(RunPermit {
                sandbox,
                network: self.network,
                origin: Origin::Model,
                read_only: self.read_only,
                readable: Vec::new(),
            }),
            None => (self.unconfined || ask()).then_some(RunPermit::unconfined(Origin::Model)),
        }
    }

    /// What the user types runs as it would in their own shell.
    pub fn run_for_user(&self) -> RunPermit {
        RunPermit::unconfined(Origin::User)
    }

    /// For a model's command that needs the user's own rights, such as `git push`.
    pub fn run_unconfined(&self, ask: impl FnOnce() -> bool) -> Option<RunPermit> {
        (!self.read_only && ask()).then_some(RunPermit::unconfined(Origin::Model))
    }

    /// For a server that the user has configured. It has their rights, but not their keys.
    pub fn run_service(&self) -> RunPermit {
        RunPermit::unconfined(Origin::Model)
    }

    /// For an action outside Kinglet's own reach, such as a server's tool.
    pub fn act_outside(&self, origin: Origin, only_reads: bool, ask: impl FnOnce() -> bool) -> Option<OutsidePermit> {
        (origin == Origin::User || ((only_reads || !self.read_only) && ask())).then_some(OutsidePermit(()))
    }

    pub fn with_network(&self, permit: &RunPermit, ask: impl FnOnce() -> bool) -> Option<RunPermit> {
        (self.network || ask()).then(|| RunPermit { network: true, ..permit.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{FileChange, ProjectPath};

    #[test]
    fn approving_edits_approves_nothing_else() {
        let gate = Gate { edits: true, ..Gate::default() };
        let write = |path: &str| {
            let path = ProjectPath::new(path).unwrap();
            let changes = ChangeSet(vec![FileChange { path, before: None, after: Some(Vec::new()) }]);
            gate.write(Origin::Model, changes, || false).is_some()
        };
        assert_eq!(["a.py", ".git/hooks/x", "a/.Kinglet/config.toml"].map(write), [true, false, false]);
        assert!(gate.run(None, || false).is_none());
        let permit = gate.run(None, || true).unwrap();
        assert!(gate.with_network(&permit, || false).is_none());
    }
}
