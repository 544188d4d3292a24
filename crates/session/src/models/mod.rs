//! Chooses models, connects to them and tracks their usage.
//!
//! A route is a model on a host, with its tier (lite, fast or smart) and its request budgets. The ledger counts
//! requests against those budgets.
//!
//! Invariant: this is the only way to chat, score or embed. No open model and no server's client leaves this module,
//! so every request is counted, kept within budgets and masked.
#![allow(clippy::disallowed_methods, reason = "this is where models are opened")]

mod budget;
mod choose;
mod consent;
mod embedding;
mod install;
mod mode;
mod parallel;
mod send;
mod servers;
mod side;
mod stream;
mod thinking;
mod time_limits;

pub use budget::quota;
pub use embedding::{embedding_model, open_embedder};
pub use install::{list, pull, remove, require_known};
pub use mode::Handling;
pub use parallel::{ParallelRequest, WorkerPool, with_worker};
pub use send::{ModelCall, SendError, Sent};
pub use servers::{discover, offers, seeing_models};
pub use side::SideModel;
pub use time_limits::TimedWork;

use kinglet_base::{Cancel, Result, Usage};
use kinglet_model::routing::{Ledger, Purpose, Route};
use kinglet_model::{Host, LoadOptions, Loading, Model, ModelError, ModelInfo, server};
use std::collections::{BTreeMap, BTreeSet};

use crate::env::Env;
use crate::settings::{ENGINE_WINDOW, Keys, Settings};

/// The capabilities of a model that a request must be adapted to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fit {
    /// The tokens that the prompt and its reply may take together.
    pub window: usize,
    /// Whether the server supports native tool calls, as opposed to calls written in the text.
    pub takes_tools: bool,
    /// Whether the model takes images.
    pub sees: bool,
}

/// The usage of one route since Kinglet started.
#[derive(Debug, Clone, Default)]
pub struct RouteUsage {
    /// The requests that it has answered.
    pub requests: usize,
    /// The tokens of all those requests and their replies.
    pub usage: Usage,
}

/// The routes that the settings lead to, the models that are open, and what has been learned of each.
///
/// Routes are identified by their index in `routes` throughout.
#[derive(Default)]
pub struct Models {
    /// This is empty until the routes are needed, since choosing them may ask servers and the user.
    routes: Vec<Route>,
    open: BTreeMap<usize, Box<dyn Model>>,
    /// A local route whose model is loading in the background.
    loading: Option<(usize, Loading)>,
    /// The real context windows of routes whose overflow errors showed a smaller window than the server had advertised.
    real_windows: BTreeMap<usize, usize>,
    /// The routes whose native tool calls have failed, and which now use calls written as text.
    calls_as_text: BTreeSet<usize>,
    habits: thinking::ThinkingHabits,
    /// The route whose window the last request overflowed.
    overflowed: Option<usize>,
    /// The routes whose window is too small for the current message, even after compaction.
    too_narrow: BTreeSet<usize>,
    /// The route that answered last.
    last: Option<usize>,
    chosen_by: Option<RouteChoice>,
    opened_with: Option<ConnectionOptions>,
    /// The ledger. It is synchronised with the file on disk only while some route is metered.
    ledger: Ledger,
    /// The questions that the user has said yes to.
    agreed: BTreeSet<String>,
    /// The warnings about the ledger that have been given.
    warned: BTreeSet<String>,
    spent: BTreeMap<String, RouteUsage>,
    tokens_per_second: Option<f64>,
    /// Whether `auto` means guided mode for the model in use, rather than agent mode.
    needs_guiding: bool,
    /// The models whose tool calls could not be parsed. `auto` uses guided mode for them from then on.
    unusable_models: Vec<String>,
    /// The tier that `/fast` or `/smart` has asked for, for one message.
    next_purpose: Option<Purpose>,
}

/// The settings that decide the routes.
#[derive(PartialEq)]
struct RouteChoice {
    host: Option<Host>,
    model: Option<String>,
    routes: Vec<Route>,
    gemini_paid: bool,
}

impl RouteChoice {
    fn of(settings: &Settings) -> Self {
        Self {
            host: settings.host.clone(),
            model: settings.model.clone(),
            routes: settings.routes.clone(),
            gemini_paid: settings.routing.gemini_paid,
        }
    }
}

/// The settings that a model is opened with. Changing any of them closes the open models.
#[derive(PartialEq)]
struct ConnectionOptions {
    window: Option<usize>,
    silence_seconds: u64,
    keys: Keys,
    load_options: LoadOptions,
}

impl ConnectionOptions {
    fn of(settings: &Settings) -> Self {
        Self {
            window: settings.context.window,
            silence_seconds: settings.servers.silence_seconds,
            keys: settings.keys.clone(),
            load_options: settings.load_options(),
        }
    }
}

/// Choosing the routes.
impl Models {
    /// Discards the routes and open models that a change of settings has made stale.
    pub fn follow(&mut self, settings: &Settings) {
        let choice = Some(RouteChoice::of(settings));
        let options = Some(ConnectionOptions::of(settings));
        if choice != self.chosen_by || options != self.opened_with {
            self.open.clear();
            self.loading = None;
            self.real_windows.clear();
            self.calls_as_text.clear();
            self.habits = Default::default();
        }
        if choice != self.chosen_by {
            self.routes.clear();
            self.last = None;
            self.tokens_per_second = None;
        }
        self.chosen_by = choice;
        self.opened_with = options;
    }

    /// Returns the routes, of which there is at least one. Choosing them may ask servers and the user.
    pub fn routes(&mut self, env: &Env) -> Result<&[Route]> {
        self.choose(env, true)
    }

    /// Returns the routes. Without `may_ask`, a choice that needs the user is an error.
    pub fn choose(&mut self, env: &Env, may_ask: bool) -> Result<&[Route]> {
        self.follow(env.settings());
        if self.routes.is_empty() {
            self.routes = choose::routes(env, may_ask)?;
        }
        Ok(&self.routes)
    }

    /// Returns the route that answered last or would answer next, with its [`ModelInfo`] if it is connected.
    pub fn current(&self) -> Option<(&Route, Option<&ModelInfo>)> {
        let index = self.current_index()?;
        Some((&self.routes[index], self.info(index)))
    }

    fn current_index(&self) -> Option<usize> {
        self.last.or(Purpose::Fast.order(&self.routes).first().copied())
    }

    /// Returns the host on which to look for a second model, such as the judge that reviews Developer Mode's drafts.
    pub fn host(&mut self, env: &Env) -> Result<Host> {
        match &env.settings().host {
            Some(host) => Ok(host.clone()),
            None => Ok(self.routes(env)?.first().map_or(Host::Local, |route| route.host.clone())),
        }
    }

    /// Returns what has been spent since Kinglet started, by the name of each route.
    pub fn spent(&self) -> &BTreeMap<String, RouteUsage> {
        &self.spent
    }

    /// Returns the speed of the last reply that was long enough to tell.
    pub fn tokens_per_second(&self) -> Option<f64> {
        self.tokens_per_second
    }
}

/// The context windows and capabilities of models.
impl Models {
    /// Connects to the current model and returns its [`Fit`]. Returns a cautious guess if the connection fails, or if
    /// choosing a model would mean asking the user.
    pub fn fit(&mut self, env: &Env) -> Fit {
        if self.choose(env, false).is_ok()
            && let Some(index) = self.current_index()
        {
            let _ = self.open(env, index, &env.user.cancel);
        }
        self.known_fit(env)
    }

    /// Returns the current model's fit as far as that is known without connecting.
    pub fn known_fit(&self, env: &Env) -> Fit {
        self.fit_of(env, self.current_index().unwrap_or(0))
    }

    /// Returns the window of [`Self::fit`].
    pub fn window(&mut self, env: &Env) -> usize {
        self.fit(env).window
    }

    /// Returns the widest window of any route. The embedded engine is not loaded just to find out.
    pub fn widest_window(&mut self, env: &Env) -> usize {
        let mut widest = self.window(env);
        for index in 0..self.routes.len() {
            if !self.is_local(index) && self.open(env, index, &env.user.cancel).is_ok() {
                widest = widest.max(self.usable_window(env, index).unwrap_or(0));
            }
        }
        widest
    }

    fn fit_of(&self, env: &Env, index: usize) -> Fit {
        let settings = env.settings();
        let window = self.usable_window(env, index).or(settings.context.window).unwrap_or(ENGINE_WINDOW);
        let Some(info) = self.info(index) else { return Fit { window, takes_tools: false, sees: false } };
        // Many servers do not report vision support, so a model named in `vision.model` is assumed to have it.
        let is_said_to_see = settings.vision.model.as_ref() == Some(&info.name) && !self.is_local(index);
        let takes_tools = info.calls_tools && !self.calls_as_text.contains(&index);
        Fit { window, takes_tools, sees: info.sees || is_said_to_see }
    }

    fn usable_window(&self, env: &Env, index: usize) -> Option<usize> {
        let window = self.info(index)?.window.min(env.settings().context.compact_tokens);
        Some(self.real_windows.get(&index).map_or(window, |&real| real.min(window)))
    }
}

/// Connecting.
impl Models {
    /// Connects to the current model, or loads it, and returns its [`ModelInfo`].
    pub fn connect(&mut self, env: &Env) -> Result<ModelInfo> {
        Ok(self.open_current(env)?.info().clone())
    }

    /// Frees the current model's memory, until it is needed again.
    pub fn unload(&mut self, env: &Env) -> Result<()> {
        self.open_current(env)?.unload(&env.user.cancel)?;
        if let Some(index) = self.current_index() {
            self.open.remove(&index);
        }
        Ok(())
    }

    fn info(&self, index: usize) -> Option<&ModelInfo> {
        self.open.get(&index).map(|model| model.info())
    }

    /// Returns what the store can tell of the model, if there is just one, and it is local and not yet loaded.
    fn info_before_loading(&self, env: &Env) -> Option<ModelInfo> {
        let [Route { host: Host::Local, model, .. }] = &self.routes[..] else { return None };
        let store = env.store.filter(|_| self.open.is_empty())?;
        let listing = store.describe(model, &env.user.cancel).ok()?;
        let file_bytes = Some(listing.file_bytes);
        Some(ModelInfo { name: listing.name, file_bytes, can_prefill: true, ..ModelInfo::default() })
    }

    fn is_local(&self, index: usize) -> bool {
        self.routes[index].host == Host::Local
    }

    fn open_current(&mut self, env: &Env) -> Result<&mut dyn Model> {
        self.routes(env)?;
        Ok(self.open(env, self.current_index().unwrap_or(0), &env.user.cancel)?)
    }

    fn open(&mut self, env: &Env, index: usize, cancel: &Cancel) -> Result<&mut dyn Model, ModelError> {
        let model = match self.open.remove(&index) {
            Some(model) => model,
            None => self.open_anew(env, index, cancel)?,
        };
        Ok(&mut **self.open.entry(index).or_insert(model))
    }

    fn open_anew(&mut self, env: &Env, index: usize, cancel: &Cancel) -> Result<Box<dyn Model>, ModelError> {
        let Route { host, model: name, .. } = &self.routes[index];
        let Host::Server(address) = host else {
            env.user.waiting(format!("Loading {name}"));
            let finish_loading = self.start_loading(env, index)?;
            return finish_loading(cancel).inspect(|_| env.user.waiting("Waiting for the model"));
        };
        let settings = env.settings();
        servers::starting_lm_studio(env, address, || {
            env.user.waiting(format!("Connecting to {host}"));
            server::open(&settings.access(address), name, settings.context.window, cancel)
        })
    }

    /// Starts loading a local route's model, or returns the load that is already in progress.
    fn start_loading(&mut self, env: &Env, index: usize) -> Result<Loading, ModelError> {
        if let Some((_, loading)) = self.loading.take().filter(|(begun, _)| *begun == index) {
            return Ok(loading);
        }
        self.close_local_models();
        let store = env.require_store().map_err(|error| ModelError::Unavailable(error.message))?;
        let prompt_cache = Some(env.workspace.places.cache.join("prompts"));
        store.start_loading(&self.routes[index].model, &LoadOptions { prompt_cache, ..env.settings().load_options() })
    }

    /// Makes room for another local model, since there is seldom memory for two.
    fn close_local_models(&mut self) {
        self.open.retain(|&index, _| self.routes[index].host != Host::Local);
    }
}
