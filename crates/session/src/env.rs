//! What every command works with: the project, the settings and the user.
//!
//! Invariant: the effective settings always match the layers, because every change to the layers resolves them again.
//!
//! An [`Env`] does not record on whose behalf a command runs. That is an [`Authority`], which is passed separately.

use kinglet_base::{Cancel, Error, Result, wording};
use kinglet_model::{Host, ModelStore};
use kinglet_protocol::Frontend;
use kinglet_workspace::platform::Sandbox;
use kinglet_workspace::{Authority, Gate, Places, RunPermit, StatePath, Workspace, WorkspaceError};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::PathBuf;

use crate::conversation::log::RecordedChange;
use crate::redaction;
use crate::settings::file::{self, ParsedSettings};
use crate::settings::{Flags, Layers, Permission, SettingKey, SettingSource, Settings, lookup};
use crate::user::User;

/// The inputs from the binary that an [`Env`] is built from.
pub struct Setup<'a> {
    /// The project that Kinglet works on.
    pub workspace: &'a Workspace,
    /// The working directory, against which the paths that the user types are resolved.
    pub directory: PathBuf,
    /// The models on this machine. A build without the embedded engine has no store.
    pub store: Option<&'a dyn ModelStore>,
    /// The front end, which shows events and asks questions.
    pub frontend: &'a dyn Frontend,
    /// The command-line flags.
    pub flags: Flags,
}

/// How an invalid settings file is handled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    /// The command ends with an error.
    Stops,
    /// The invalid settings are ignored, with a warning.
    Warns,
}

/// The project, the settings and the user. Only code that may change a setting borrows it mutably.
pub struct Env<'a> {
    /// The project that Kinglet works on.
    pub workspace: &'a Workspace,
    /// The working directory, against which the paths that the user types are resolved.
    pub directory: PathBuf,
    /// The person at the front end.
    pub user: User<'a>,
    /// Whether `--yes` has approved edits in advance.
    pub approves: bool,
    /// Whether `--trust` accepts the project's own files without a question.
    pub trusts: bool,
    /// Whether planning is on, so that a model may change nothing.
    pub is_planning: bool,
    /// Whether a discussion is open in Developer Mode, which designs a project phase by phase before building it.
    pub is_discussing: bool,
    layers: Layers,
    settings: Settings,
    /// The host that the user, not a project, gave at the start.
    own_host: Option<Host>,
    pub(crate) strictness: Strictness,
    pub(crate) store: Option<&'a dyn ModelStore>,
    /// Permits starting the user's own model server when it is down, even for a request that the user did not make.
    pub(crate) server_permit: RunPermit,
    /// Fingerprints of the contents that files have had on disk. They distinguish an editor buffer that is merely stale
    /// from one with unsaved edits.
    pub(crate) saved_versions: RefCell<BTreeSet<String>>,
    /// The file changes that have not yet been written to the conversation's log.
    pub(crate) unnoted_changes: RefCell<Vec<RecordedChange>>,
}

impl<'a> Env<'a> {
    /// Rolls back whatever an interrupted Kinglet left half done, and reads the user's settings, but not the project's.
    pub fn start(setup: &Setup<'a>, authority: Authority, strictness: Strictness, cancel: &Cancel) -> Result<Self> {
        let user = User::new(setup.frontend, cancel);
        let server_permit = Gate::default().run_for_user(authority.for_trusted_setup())?;
        let mut env = Self {
            directory: setup.directory.clone(),
            approves: setup.flags.yes,
            trusts: setup.flags.trust,
            strictness,
            store: setup.store,
            ..Self::new(setup.workspace, user, setup.flags.layers()?, server_permit)?
        };
        env.recover()?;
        redaction::learn_secrets(env.workspace);
        env.read_own_settings()?;
        env.own_host = env.settings.host.clone();
        env.resolve_settings()?;
        Ok(env)
    }

    /// Makes an `Env` whose working directory is the project's root, with no flags and no model store.
    fn new(workspace: &'a Workspace, user: User<'a>, layers: Layers, server_permit: RunPermit) -> Result<Self> {
        Ok(Self {
            workspace,
            directory: workspace.root().to_owned(),
            user,
            approves: false,
            trusts: false,
            is_planning: false,
            is_discussing: false,
            settings: Settings::resolve(&layers, None)?,
            layers,
            own_host: None,
            strictness: Strictness::Stops,
            store: None,
            server_permit,
            saved_versions: RefCell::default(),
            unnoted_changes: RefCell::default(),
        })
    }

    fn recover(&self) -> Result<()> {
        let recovery = self.workspace.recover()?;
        if !recovery.restored.is_empty() {
            self.user.warn(format!("an earlier run was interrupted; restored {}", wording::list(&recovery.restored)));
        }
        for (path, copy) in recovery.kept {
            let copy = copy.display();
            self.user
                .warn(format!("{path} was edited after an interrupted run and is left alone; its original is {copy}"));
        }
        Ok(())
    }

    /// Whether this build has the embedded engine.
    pub fn has_engine(&self) -> bool {
        self.store.is_some()
    }

    pub(crate) fn require_store(&self) -> Result<&'a dyn ModelStore> {
        let missing =
            "this build has no embedded engine; give a server with --host, or build with the default features";
        self.store.ok_or_else(|| Error::bad_usage(missing))
    }

    /// Copies what another thread needs in order to have the same project and settings.
    pub(crate) fn portable(&self) -> PortableEnv {
        PortableEnv {
            root: self.workspace.root().to_owned(),
            places: self.workspace.places.clone(),
            layers: self.layers.clone(),
            own_host: self.own_host.clone(),
            server_permit: self.server_permit.clone(),
        }
    }
}

/// What the user has granted.
impl Env<'_> {
    /// Returns the [`Gate`], which issues permits to write and run, as set by the settings, `--yes` and planning.
    pub fn gate(&self) -> Gate {
        Gate {
            edits: self.approves || self.settings.files.confirmation != Permission::Ask,
            network: self.settings.sandbox.network,
            unconfined: !self.settings.sandbox.enabled,
            read_only: self.is_planning || self.user.wants_planning(),
        }
    }

    /// Whether a model may change nothing, because of planning or because `authority` only reads.
    pub fn is_read_only(&self, authority: Authority) -> bool {
        self.gate().is_read_only(authority)
    }

    /// Whether a model's edits are applied without a question.
    pub fn allows_edits(&self, authority: Authority) -> bool {
        self.gate().allows_edits(authority)
    }

    /// Returns a permit to run a model's programs in the best available sandbox. `ask` is called only if no sandbox is
    /// available.
    pub fn confined(&self, authority: Authority, ask: impl FnOnce() -> bool) -> Option<RunPermit> {
        let permit = self.gate().run(authority, Sandbox::available().next(), ask)?;
        let home = &self.workspace.places.home;
        let readable = self.settings.sandbox.readable.iter().map(|place| home.join(place.trim_start_matches("~/")));
        Some(permit.with_readable(readable.collect()))
    }
}

/// The settings.
impl Env<'_> {
    /// Returns the settings in force.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Returns the settings of each source, before merging.
    pub fn layers(&self) -> &Layers {
        &self.layers
    }

    /// Returns a setting's value as it would be typed, or an empty string if it is unset.
    pub fn shown(&self, name: &str) -> String {
        let merged = self.layers.merged(|_| true);
        lookup(&merged, &SettingKey::known(name).path).map_or(String::new(), |value| value.to_string().replace('"', ""))
    }

    /// Whether `host` is the one that the user, not a project, gave at the start.
    pub fn is_own_host(&self, host: &str) -> bool {
        self.own_host.is_some() && host.parse().ok() == self.own_host
    }

    /// Sets a value until Kinglet exits. Fails for a remote user, who is on Telegram.
    pub fn set(&mut self, authority: Authority, key: &SettingKey, value: impl Into<toml::Value>) -> Result<()> {
        authority.refuse_remote("settings change")?;
        self.set_typed(key, value.into())
    }

    /// Sets a value until Kinglet exits, without checking who started the current work.
    pub(crate) fn set_typed(&mut self, key: &SettingKey, value: toml::Value) -> Result<()> {
        self.layers.set(SettingSource::Typed, key, value).map_err(Error::bad_usage)?;
        self.resolve_settings()
    }

    /// Removes a value from every layer. A value from a settings file returns when that file is read again.
    pub fn forget(&mut self, path: &[String]) -> Result<()> {
        self.edit_layers(|layers| {
            while let Some(source) = layers.source(path) {
                layers.unset(source, path);
            }
        })
    }

    /// Applies `change` to the layers, and resolves the settings again.
    pub fn edit_layers(&mut self, change: impl FnOnce(&mut Layers)) -> Result<()> {
        change(&mut self.layers);
        self.resolve_settings()
    }

    fn resolve_settings(&mut self) -> Result<()> {
        self.settings = Settings::resolve(&self.layers, self.own_host.as_ref())?;
        self.user.set_keys(self.settings.keys.clone());
        Ok(())
    }

    /// Returns the path of the user's own settings file, which need not exist.
    pub fn own_settings_file(&self) -> StatePath {
        self.workspace.places.config_path("config.toml")
    }

    /// Reads the user's own settings file. A missing one is empty.
    pub(crate) fn own_settings_bytes(&self) -> Result<Vec<u8>> {
        let path = self.own_settings_file();
        match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            read => read.map_err(|error| Error::bad_usage(WorkspaceError::io(&path)(error))),
        }
    }

    /// Reads the user's own settings file again, and puts it into force.
    pub fn read_own_settings(&mut self) -> Result<()> {
        let name = self.own_settings_file().display().to_string();
        let text = self.own_settings_bytes().and_then(|bytes| file::text_of(&name, bytes));
        self.apply_file(SettingSource::User, &name, text.map(|text| text.view().to_owned()))
    }

    /// Replaces a layer with the settings in `text`. A file that could not be read counts as a damaged one.
    pub(crate) fn apply_file(&mut self, source: SettingSource, name: &str, text: Result<String>) -> Result<()> {
        let ParsedSettings { table, problems } = match text {
            Ok(text) => file::parse(name, &text, source == SettingSource::User),
            Err(error) => ParsedSettings::unusable(error),
        };
        for problem in problems {
            match self.strictness {
                Strictness::Stops => return Err(Error::bad_usage(problem)),
                Strictness::Warns => self.user.warn(format!("ignoring {problem}")),
            }
        }
        self.edit_layers(|layers| layers.set_file(source, table))
    }
}

/// The project and the settings of an [`Env`], in a form that other threads can share.
pub(crate) struct PortableEnv {
    root: PathBuf,
    places: Places,
    layers: Layers,
    own_host: Option<Host>,
    server_permit: RunPermit,
}

impl PortableEnv {
    /// Runs `work` in a new [`Env`] that is set to use `model` on `host`.
    pub(crate) fn with_model<T>(
        &self,
        host: &Host,
        model: &str,
        user: User,
        store: Option<&dyn ModelStore>,
        work: impl FnOnce(&Env) -> Result<T>,
    ) -> Result<T> {
        let workspace = Workspace::open(&self.root, self.places.clone())?;
        let mut env = Env {
            own_host: self.own_host.clone(),
            store,
            ..Env::new(&workspace, user, self.layers.clone(), self.server_permit.clone())?
        };
        env.set_typed(&SettingKey::known("host"), host.to_string().into())?;
        env.set_typed(&SettingKey::known("model"), model.into())?;
        work(&env)
    }
}
