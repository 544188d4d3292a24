//! What every command works with: the project, the settings and the user.

use kinglet_model::{Cancel, Host, ModelStore};
use kinglet_workspace::platform::Sandbox;
use kinglet_workspace::{Gate, Origin, Places, RunPermit, Workspace, WorkspaceError};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::automation::legacy;
use crate::automation::profiles::Worker;
use crate::conversation::log::Change;
use crate::settings::layers::{Layers, Source, lookup};
use crate::settings::table::Key;
use crate::settings::{Flags, Mode, PROJECT_FILE, Permission, Settings, file};
use crate::stop::Stop;
use crate::user::User;
use crate::{Frontend, Status, trust, wording};

/// What a front end hands to core.
pub struct Surroundings<'a> {
    pub workspace: &'a Workspace,
    /// Where the user is, which the paths that they type start from.
    pub directory: PathBuf,
    /// A build without the embedded engine has none.
    pub store: Option<&'a dyn ModelStore>,
    pub frontend: &'a dyn Frontend,
    pub flags: Flags,
}

/// What a damaged settings file does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    Stops,
    Warns,
}

/// On whose behalf, and how freely, the line in hand runs.
#[derive(Clone, Copy, Default)]
pub struct Manner {
    pub origin: Origin,
    /// A message gets a plain reply, unless the user has chosen a mode since Kinglet started.
    pub is_scripted: bool,
    /// It gets one in any case.
    pub only_talks: bool,
    /// A message is a task, which Kinglet or the model carries out even in chat mode.
    pub is_task: bool,
    /// What a command shows goes to the model unasked.
    pub is_unattended: bool,
    /// Edits are applied unasked.
    pub applies: bool,
    /// The user has seen the model's line and agreed to it.
    pub is_approved: bool,
    /// It came from the phone.
    pub is_remote: bool,
}

/// What another thread needs in order to have a session like this one.
pub struct Portable {
    root: PathBuf,
    places: Places,
    layers: Layers,
    own_host: Option<Host>,
}

impl Portable {
    /// Does `work` in a session whose model is the worker's.
    pub fn with<T>(
        &self,
        worker: &Worker,
        frontend: &dyn Frontend,
        store: Option<&dyn ModelStore>,
        cancel: &Cancel,
        work: impl FnOnce(&Session) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let (workspace, directory) = (&Workspace::open(&self.root, self.places.clone())?, self.root.clone());
        let surroundings = Surroundings { workspace, directory, store, frontend, flags: Flags::default() };
        let mut session = Session::bare(&surroundings, self.layers.clone(), Strictness::Stops, cancel)?;
        session.own_host = self.own_host.clone();
        session.set(&Key::known("host"), worker.host.to_string())?;
        session.set(&Key::known("model"), worker.model.as_str())?;
        work(&session)
    }
}

pub struct Session<'a> {
    pub workspace: &'a Workspace,
    pub directory: PathBuf,
    pub user: User<'a>,
    pub gate: Gate,
    /// `--yes`
    pub approves: bool,
    /// `--trust`
    pub trusts: bool,
    pub manner: Manner,
    pub layers: Layers,
    pub settings: Settings,
    pub store: Option<&'a dyn ModelStore>,
    /// What `auto` means for the model in use.
    pub auto_mode: Mode,
    /// What the user asked for in place of a change, which is the next message.
    pub feedback: Option<String>,
    /// Fingerprints of what files have held, to tell an editor's stale text from its unsaved text.
    pub saved_versions: RefCell<BTreeSet<String>>,
    /// Those that the conversation has yet to note.
    pub changes: RefCell<Vec<Change>>,
    strictness: Strictness,
    /// The host that the user, not a project, gave at the start.
    own_host: Option<Host>,
}

impl<'a> Session<'a> {
    /// Rolls back whatever an interrupted Kinglet left half done. The project's settings are not yet read.
    pub fn start(surroundings: &Surroundings<'a>, strictness: Strictness, cancel: &Cancel) -> Result<Self, Stop> {
        let mut session = Self::bare(surroundings, given(&surroundings.flags)?, strictness, cancel)?;
        let Self { workspace, user, .. } = &session;
        let recovery = workspace.recover()?;
        if !recovery.restored.is_empty() {
            user.warn(format!("an earlier run was interrupted; restored {}", wording::list(&recovery.restored)));
        }
        for (path, copy) in recovery.kept {
            let copy = copy.display();
            user.warn(format!("{path} was edited after an interrupted run and is left alone; its original is {copy}"));
        }
        session.read_own_settings()?;
        session.own_host = session.settings.host.clone();
        session.settle()?;
        Ok(session)
    }

    fn bare(
        surroundings: &Surroundings<'a>,
        layers: Layers,
        strictness: Strictness,
        cancel: &Cancel,
    ) -> Result<Self, Stop> {
        let Surroundings { workspace, store, frontend, ref flags, ref directory } = *surroundings;
        Ok(Self {
            workspace,
            directory: directory.clone(),
            user: User::new(frontend, cancel),
            gate: Gate::default(),
            approves: flags.yes,
            trusts: flags.trust,
            manner: Manner::default(),
            settings: Settings::resolve(&layers, None)?,
            layers,
            store,
            strictness,
            own_host: None,
            feedback: None,
            saved_versions: RefCell::default(),
            changes: RefCell::default(),
            auto_mode: Mode::Agent,
        })
    }

    pub fn portable(&self) -> Portable {
        let (root, places) = (self.workspace.root().to_owned(), self.workspace.places.clone());
        Portable { root, places, layers: self.layers.clone(), own_host: self.own_host.clone() }
    }

    pub fn is_own_host(&self, host: &str) -> bool {
        self.own_host.is_some() && host.parse().ok() == self.own_host
    }

    /// Never `Auto`.
    pub fn mode(&self) -> Mode {
        let is_chosen = || self.layers.source(&["mode".to_owned()]) >= Some(Source::Flag);
        match self.settings.mode {
            Mode::Chat | Mode::Auto if self.manner.is_task => self.auto_mode,
            _ if self.manner.only_talks || (self.manner.is_scripted && !is_chosen()) => Mode::Chat,
            Mode::Auto => self.auto_mode,
            mode => mode,
        }
    }

    /// For what a named agent may not do, even with the command among its tools.
    pub fn require_user(&self, what: &str) -> Result<(), Stop> {
        match self.manner.origin {
            Origin::User => Ok(()),
            Origin::Model => Err(Stop::needed_approval(format!("only the user may {what}"))),
        }
    }

    /// Whether the line in hand may name any file on this machine.
    pub fn is_at_hand(&self) -> bool {
        self.manner.origin == Origin::User && !self.manner.is_remote
    }

    pub fn refuse_remote(&self, what: &str) -> Result<(), Stop> {
        match self.manner.is_remote {
            true => Err(Stop::needed_approval(format!("{what} only at the computer, not from Telegram"))),
            false => Ok(()),
        }
    }

    /// A permit for a model's programs, in the best sandbox there is. `ask` is called only if there is none.
    pub fn confined(&self, ask: impl FnOnce() -> bool) -> Option<RunPermit> {
        let home = &self.workspace.places.home;
        let readable = self.settings.sandbox.readable.iter().map(|place| home.join(place.trim_start_matches("~/")));
        Some(self.gate.run(Sandbox::available().next(), ask)?.with_readable(readable.collect()))
    }

    pub fn own_settings_file(&self) -> PathBuf {
        self.workspace.places.config.join("config.toml")
    }

    /// Empty if there is no file.
    pub fn own_settings_bytes(&self) -> Result<Vec<u8>, Stop> {
        match std::fs::read(self.own_settings_file()) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Vec::new()),
            read => read.map_err(|error| Stop::bad_usage(WorkspaceError::io(&self.own_settings_file())(error))),
        }
    }

    pub fn read_own_settings(&mut self) -> Result<(), Stop> {
        let name = self.own_settings_file().display().to_string();
        let text = self.own_settings_bytes().and_then(|bytes| file::text_of(&name, bytes));
        self.take_file(Source::User, &name, text.map(|text| text.view().to_owned()))
    }

    /// Asks, unless they are trusted already or `trust_now` is set.
    pub fn read_project_settings(&mut self, trust_now: bool) -> Result<(), Stop> {
        let text = trust::project_settings(self, trust_now);
        self.take_file(Source::Project, PROJECT_FILE, text.map(Option::unwrap_or_default))
    }

    /// The same for 1bcoder's file, which the project's own overrides.
    pub fn read_legacy_settings(&mut self) -> Result<(), Stop> {
        let table = match legacy::settings(self) {
            Err(stop) if self.strictness == Strictness::Stops && stop.status == Status::BadUsage => return Err(stop),
            table => table.inspect_err(|stop| self.user.warn(format!("ignoring {}", stop.message))).unwrap_or_default(),
        };
        self.layers.set_file(Source::Legacy, table);
        self.settle()
    }

    /// Drops a value, wherever it came from, until its file is read again.
    pub fn forget(&mut self, path: &[String]) -> Result<(), Stop> {
        while let Some(source) = self.layers.source(path) {
            self.layers.unset(source, path);
        }
        self.settle()
    }

    fn take_file(&mut self, source: Source, name: &str, text: Result<String, Stop>) -> Result<(), Stop> {
        let parsed = match text {
            Ok(text) => file::parse(name, &text, source == Source::User),
            Err(stop) => file::Parsed { problems: vec![stop.message], ..file::Parsed::default() },
        };
        for problem in parsed.problems {
            match self.strictness {
                Strictness::Stops => return Err(Stop::bad_usage(problem)),
                Strictness::Warns => self.user.warn(format!("ignoring {problem}")),
            }
        }
        self.layers.set_file(source, parsed.table);
        self.settle()
    }

    /// Sets a value until Kinglet ends.
    pub fn set(&mut self, key: &Key, value: impl Into<toml::Value>) -> Result<(), Stop> {
        self.refuse_remote("settings change")?;
        self.layers.set(Source::Typed, key, value.into()).map_err(Stop::bad_usage)?;
        self.settle()
    }

    /// Puts a change to the layers into force.
    pub fn settle(&mut self) -> Result<(), Stop> {
        self.settings = Settings::resolve(&self.layers, self.own_host.as_ref())?;
        self.user.keys = self.settings.keys.clone();
        self.gate = Gate {
            edits: self.approves || self.manner.applies || self.settings.files.confirmation != Permission::Ask,
            network: self.settings.sandbox.network,
            unconfined: !self.settings.sandbox.enabled,
            ..self.gate
        };
        Ok(())
    }

    /// A setting's value as it would be typed.
    pub fn shown(&self, name: &str) -> String {
        let merged = self.layers.merged(|_| true);
        lookup(&merged, &Key::known(name).path).map_or(String::new(), |value| value.to_string().replace('"', ""))
    }

    pub fn store(&self) -> Result<&'a dyn ModelStore, Stop> {
        let missing =
            "this build has no embedded engine; give a server with --host, or build with the default features";
        self.store.ok_or_else(|| Stop::bad_usage(missing))
    }
}

/// The layers that the environment and the flags make.
fn given(flags: &Flags) -> Result<Layers, Stop> {
    let text = |text: Option<String>| text.filter(|text| !text.trim().is_empty()).map(toml::Value::from);
    let word = |word: &Option<String>| text(word.as_deref().map(str::to_lowercase));
    let values = [
        (Source::Environment, "KINGLET_HOST", "host", text(std::env::var("KINGLET_HOST").ok())),
        (Source::Environment, "KINGLET_MODEL", "model", text(std::env::var("KINGLET_MODEL").ok())),
        (Source::Flag, "--host", "host", text(flags.host.clone())),
        (Source::Flag, "--model", "model", text(flags.model.clone())),
        (Source::Flag, "--mode", "mode", word(&flags.mode)),
        (Source::Flag, "--shell-mode", "shell.confirmation", word(&flags.shell_mode)),
        (Source::Flag, "--no-verify", "agent.verify", flags.no_verify.then_some(false.into())),
        (Source::Flag, "--no-sandbox", "sandbox.enabled", flags.no_sandbox.then_some(false.into())),
        (Source::Flag, "--allow-network", "sandbox.network", flags.allow_network.then_some(true.into())),
    ];
    let mut layers = Layers::default();
    for (source, name, key, value) in values {
        let set = value.map_or(Ok(()), |value| layers.set(source, &Key::known(key), value));
        set.map_err(|fault| Stop::bad_usage(format!("{name} sets {fault}")))?;
    }
    Ok(layers)
}
