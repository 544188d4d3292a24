//! The models that requests may go to: choosing them, connecting, and keeping count.

mod budget;
mod choose;
mod consent;
mod send;
mod side;
mod together;

pub use budget::quota;
pub use choose::{discover, offers};
pub use send::{Call, Sent, Unsent};
pub use side::SideModel;
pub use together::{Asked, Pool};

use kinglet_model::routing::{Ledger, Purpose, Route};
use kinglet_model::{Cancel, Host, LoadOptions, Loading, Model, ModelError, ModelInfo, Usage, server};
use std::collections::{BTreeMap, BTreeSet};

use crate::session::Session;
use crate::settings::{ENGINE_WINDOW, Keys, Settings};
use crate::stop::Stop;

/// What a request must be shaped for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fit {
    pub window: usize,
    /// The server takes tools apart from the text.
    pub takes_tools: bool,
    pub sees: bool,
}

#[derive(Default)]
pub struct Providers {
    /// Empty until they are needed, since choosing may ask servers and the user.
    routes: Vec<Route>,
    open: BTreeMap<usize, Box<dyn Model>>,
    /// A local route whose model is on its way.
    loading: Option<(usize, Loading)>,
    /// Windows that a server has said are smaller than it claimed.
    real_windows: BTreeMap<usize, usize>,
    /// Routes whose native calls have not worked.
    calls_as_text: BTreeSet<usize>,
    overflowed: Option<usize>,
    /// Routes with no room for the message in hand, however much is compacted.
    too_narrow: BTreeSet<usize>,
    /// The route that answered last.
    last: Option<usize>,
    chosen_by: Option<Choice>,
    opened_with: Option<Connection>,
    /// Stands in for the stored one while no route is metered.
    ledger: Ledger,
    /// The questions that the user has said yes to.
    agreed: BTreeSet<String>,
    /// Requests and tokens, by route.
    pub spent: BTreeMap<String, (usize, Usage)>,
    pub tokens_a_second: Option<f64>,
}

/// The settings that decide the routes.
type Choice = (Option<Host>, Option<String>, Vec<Route>, bool);
/// Those that an open model holds.
type Connection = (Option<usize>, u64, Keys, LoadOptions);

impl Providers {
    /// Drops what changed settings have made stale.
    pub fn follow(&mut self, settings: &Settings) {
        let Settings { host, model, routes, routing, context, servers, keys, .. } = settings;
        let choice = Some((host.clone(), model.clone(), routes.clone(), routing.gemini_paid));
        let connection = Some((context.window, servers.silence_seconds, keys.clone(), settings.load_options()));
        if (&choice, &connection) != (&self.chosen_by, &self.opened_with) {
            self.open.clear();
            self.loading = None;
            self.real_windows.clear();
            self.calls_as_text.clear();
        }
        if choice != self.chosen_by {
            (self.routes, self.last) = (Vec::new(), None);
        }
        (self.chosen_by, self.opened_with) = (choice, connection);
    }

    pub fn routes(&mut self, session: &Session) -> Result<&[Route], Stop> {
        self.choose(session, true)
    }

    pub fn choose(&mut self, session: &Session, may_ask: bool) -> Result<&[Route], Stop> {
        self.follow(&session.settings);
        if self.routes.is_empty() {
            self.routes = choose::routes(session, may_ask)?;
        }
        Ok(&self.routes)
    }

    fn current_index(&self) -> Option<usize> {
        self.last.or(Purpose::Fast.order(&self.routes).first().copied())
    }

    /// The model that answered last or would answer next, with its facts if it is connected.
    pub fn current(&self) -> Option<(&Route, Option<&ModelInfo>)> {
        let index = self.current_index()?;
        Some((&self.routes[index], self.open.get(&index).map(|model| model.info())))
    }

    /// Where a second model is looked for.
    pub fn host(&mut self, session: &Session) -> Result<Host, Stop> {
        match &session.settings.host {
            Some(host) => Ok(host.clone()),
            None => Ok(self.routes(session)?.first().map_or(Host::Local, |route| route.host.clone())),
        }
    }

    pub fn connect(&mut self, session: &Session) -> Result<&mut dyn Model, Stop> {
        self.routes(session)?;
        Ok(self.open(session, self.current_index().unwrap_or(0), &session.user.cancel)?)
    }

    pub fn unload(&mut self, session: &Session) -> Result<(), Stop> {
        self.connect(session)?.unload(&session.user.cancel)?;
        self.current_index().map(|index| self.open.remove(&index));
        Ok(())
    }

    /// The current model's, or a cautious guess if none can be reached without a question.
    pub fn fit(&mut self, session: &Session) -> Fit {
        if let Some(index) = self.choose(session, false).is_ok().then(|| self.current_index()).flatten() {
            let _ = self.open(session, index, &session.user.cancel);
        }
        self.known_fit(session)
    }

    /// The same, without connecting.
    pub fn known_fit(&self, session: &Session) -> Fit {
        self.fit_of(session, self.current_index().unwrap_or(0))
    }

    fn fit_of(&self, session: &Session, index: usize) -> Fit {
        let calls_tools = self.open.get(&index).is_some_and(|model| model.info().calls_tools);
        let window = self.usable_window(session, index).or(session.settings.context.window).unwrap_or(ENGINE_WINDOW);
        // Many servers do not say, so the user's word counts too.
        let sees = self.open.get(&index).map(|model| model.info()).is_some_and(|info| {
            info.sees
                || (session.settings.vision.model.as_ref() == Some(&info.name)
                    && self.routes[index].host != Host::Local)
        });
        Fit { window, takes_tools: calls_tools && !self.calls_as_text.contains(&index), sees }
    }

    pub fn window(&mut self, session: &Session) -> usize {
        self.fit(session).window
    }

    /// Of any route. The embedded engine is not loaded just to find out.
    pub fn widest_window(&mut self, session: &Session) -> usize {
        let current = self.window(session);
        let others = (0..self.routes.len()).filter_map(|index| {
            (self.routes[index].host != Host::Local)
                .then(|| self.open(session, index, &session.user.cancel).ok())??;
            self.usable_window(session, index)
        });
        others.fold(current, usize::max)
    }

    fn usable_window(&self, session: &Session, index: usize) -> Option<usize> {
        let window = self.open.get(&index)?.info().window.min(session.settings.context.compact_tokens);
        Some(window.min(self.real_windows.get(&index).copied().unwrap_or(window)))
    }

    /// Starts to load a local route's model, or hands over the loading that has begun.
    fn load(&mut self, session: &Session, index: usize) -> Result<Loading, ModelError> {
        if let Some((_, loading)) = self.loading.take().filter(|(begun, _)| *begun == index) {
            return Ok(loading);
        }
        // There is seldom memory for two.
        self.open.retain(|&other, _| self.routes[other].host != Host::Local);
        let store = session.store().map_err(|stop| ModelError::Unavailable(stop.message))?;
        let prompt_cache = Some(session.workspace.places.cache.join("prompts"));
        store.start_loading(&self.routes[index].model, &LoadOptions { prompt_cache, ..session.settings.load_options() })
    }

    fn open(&mut self, session: &Session, index: usize, cancel: &Cancel) -> Result<&mut dyn Model, ModelError> {
        let (Route { host, model: name, .. }, settings) = (&self.routes[index], &session.settings);
        let model = match (self.open.remove(&index), host) {
            (Some(model), _) => model,
            (None, Host::Local) => {
                session.user.waiting(format!("Loading {name}"));
                self.load(session, index)?(cancel)?
            }
            (None, Host::Server(address)) => choose::starting_lm_studio(session, address, || {
                session.user.waiting(format!("Connecting to {host}"));
                server::open(&settings.access(address), name, settings.context.window, cancel)
            })?,
        };
        Ok(&mut **self.open.entry(index).or_insert(model))
    }
}
