//! Which models to use, from as little as the user has said.
//!
//! Invariant: a hosted model is chosen only if the user named it or its host, or picks it.

use kinglet_model::routing::{Route, gemini_routes};
use kinglet_model::server::{self, Access, Offer};
use kinglet_model::{Address, Api, Fault, Host, ModelError, Reach};
use kinglet_workspace::platform::{free_memory, quote};
use std::path::Path;
use std::time::Duration;

use crate::models::{self, Download};
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::list;

const DISCOVERY_SILENCE: Duration = Duration::from_secs(2);
const START_TIME: Duration = Duration::from_secs(60);

/// Never empty. Without `may_ask`, whatever needs the user is an error.
pub fn routes(session: &Session, may_ask: bool) -> Result<Vec<Route>, Stop> {
    let settings = &session.settings;
    let chooser = Chooser { session, may_ask };
    match (&settings.host, settings.model.as_deref()) {
        (None, None) if !settings.routes.is_empty() => Ok(settings.routes.clone()),
        (None, None) => chooser.anywhere(),
        (None, Some(name)) => chooser.on(&chooser.host_of(name)?, Some(name)),
        (Some(host), name) => chooser.on(host, name),
    }
}

/// The servers that answer on their usual ports, with their models.
pub fn discover(session: &Session) -> Vec<(Host, Vec<Offer>)> {
    let (settings, cancel) = (&session.settings, &session.user.cancel);
    std::thread::scope(|scope| {
        let probes =
            settings.usual_servers().into_iter().filter(|host| host.reach() < Reach::Hosted).filter_map(|host| {
                let Host::Server(address) = &host else { return None };
                let access = Access { silence: DISCOVERY_SILENCE, ..settings.access(address) };
                Some(scope.spawn(move || Some((host, server::list(&access, cancel).ok()?))))
            });
        Vec::from_iter(probes).into_iter().filter_map(|probe| probe.join().ok()?).collect()
    })
}

/// What `host` can run now.
pub fn offers(session: &Session, host: &Host) -> Result<Vec<Offer>, Stop> {
    let Host::Server(address) = host else {
        let installed = session.store()?.list().into_iter().filter(|listing| listing.installed && !listing.embeds);
        return Ok(installed.map(|listing| Offer { name: listing.name, ..Offer::default() }).collect());
    };
    require_key(session, host)?;
    let list = || server::list(&session.settings.access(address), &session.user.cancel);
    Ok(starting_lm_studio(session, address, list)?)
}

fn require_key(session: &Session, host: &Host) -> Result<(), Stop> {
    match host.api() == Some(Api::Gemini) && !session.settings.keys.has_gemini() {
        true => Err(Stop::bad_usage("Gemini needs a key; set GEMINI_API_KEY, or `/config set keys.gemini KEY`")),
        false => Ok(()),
    }
}

/// If `ask` finds nothing listening where LM Studio belongs, starts that and asks again.
pub fn starting_lm_studio<T>(
    session: &Session,
    address: &Address,
    ask: impl Fn() -> Result<T, ModelError>,
) -> Result<T, ModelError> {
    let Session { workspace, user, gate, settings, .. } = session;
    let is_its_place = matches!(&settings.servers.lmstudio, Some(Host::Server(its)) if its.port() == address.port())
        && Host::Server(address.clone()).reach() == Reach::ThisMachine;
    match ask() {
        Err(error @ ModelError::Server { fault: Fault::Unreachable(_), .. }) if is_its_place => {
            let name = format!("lms{}", std::env::consts::EXE_SUFFIX);
            let path = std::env::var_os("PATH").unwrap_or_default();
            let folders = std::env::split_paths(&path).chain([workspace.places.home.join(".lmstudio/bin")]);
            let lms = folders.map(|folder| folder.join(&name)).find(|lms| lms.is_absolute() && lms.is_file());
            let line =
                format!("{} server start --port {}", quote(&lms.ok_or(error)?.to_string_lossy()), address.port());
            user.waiting("Starting LM Studio's server");
            let launched =
                workspace.shell(workspace.root(), gate.run_for_user()).launch(&line, START_TIME, &user.cancel);
            launched.map_err(|error| ModelError::Unavailable(error.to_string()))?;
            ask()
        }
        answer => answer,
    }
}

/// One that is loaded, else one that fits, and rather one for code.
fn likeliest(offers: &[Offer]) -> Option<&Offer> {
    let free = free_memory();
    let rank =
        |offer: &&Offer| (!offer.is_loaded, offer.file_bytes > Some(free), !offer.name.to_lowercase().contains("code"));
    offers.iter().filter(|offer| !offer.is_relayed).min_by_key(rank)
}

struct Chooser<'s, 'a> {
    session: &'s Session<'a>,
    may_ask: bool,
}

impl Chooser<'_, '_> {
    fn gemini(&self) -> Result<Host, Stop> {
        Address::gemini().map(Host::Server).map_err(Stop::bad_usage)
    }

    fn anywhere(&self) -> Result<Vec<Route>, Stop> {
        let Session { settings, user, store, .. } = self.session;
        if let Some(route) = discover(self.session)
            .iter()
            .find_map(|(host, offers)| Some(Route::new(host.clone(), &likeliest(offers)?.name)))
        {
            return Ok(vec![route]);
        }
        let has_own = store.is_some_and(|store| models::best_installed(&store.list()).is_some());
        if has_own || !settings.keys.has_gemini() || !self.may_ask {
            return self.on(&Host::Local, None);
        }
        let options = ["Download a model that runs on this machine", "Gemini, with your key: prompts go to Google"];
        match user.choose_in_person("There is no model yet. Which do you want?", options.map(str::to_owned).into()) {
            Ok(0) => self.on(&Host::Local, None),
            Ok(_) => self.on(&self.gemini()?, None),
            Err(_) => {
                Err(Stop::needed_approval("there is no model yet; run `kinglet models pull`, or pass --host gemini"))
            }
        }
    }

    fn host_of(&self, name: &str) -> Result<Host, Stop> {
        let Session { settings, store, .. } = self.session;
        if let Some(route) = settings.routes.iter().find(|route| route.model == name) {
            return Ok(route.host.clone());
        }
        let is_listed = store.is_some_and(|store| store.list().iter().any(|it| it.name.eq_ignore_ascii_case(name)));
        if is_listed || Path::new(name).is_file() {
            return Ok(Host::Local);
        }
        let has_it = |offers: &[Offer]| offers.iter().any(|offer| offer.is_named(name));
        match discover(self.session).into_iter().find(|(_, offers)| has_it(offers)) {
            Some((host, _)) => Ok(host),
            None if name.starts_with("gemini-") => self.gemini(),
            None => Ok(Host::Local),
        }
    }

    fn on(&self, host: &Host, name: Option<&str>) -> Result<Vec<Route>, Stop> {
        let (session, settings) = (self.session, &self.session.settings);
        let (is_gemini, is_free) = (host.api() == Some(Api::Gemini), !settings.routing.gemini_paid);
        require_key(session, host)?;
        let name = match (host, name) {
            (Host::Local, _) => {
                models::obtain(session, name, if self.may_ask { Download::Ask } else { Download::Refused })?
            }
            (_, Some(name)) => name.to_owned(),
            (_, None) => {
                let offers = offers(session, host)?;
                let tiered = gemini_routes(host, &Vec::from_iter(offers.iter().map(|it| it.name.as_str())), is_free);
                if is_gemini && !tiered.is_empty() {
                    return Ok(tiered);
                }
                self.one_of(host, &offers)?
            }
        };
        Ok(vec![settings.route(host, &name)])
    }

    /// A hosted model's price is not for Kinglet to guess.
    fn one_of(&self, host: &Host, offers: &[Offer]) -> Result<String, Stop> {
        let names: Vec<_> = offers.iter().map(|offer| offer.name.clone()).collect();
        let chosen = match likeliest(offers) {
            Some(offer) if host.reach() < Reach::Hosted || offers.len() == 1 => Some(&offer.name),
            _ if names.is_empty() => {
                return Err(Stop::not_achieved(format!(
                    "{host} lists no model; load one there, or name it with --model"
                )));
            }
            _ if self.may_ask => {
                self.session.user.choose("Which model?", names.clone()).ok().map(|index| &names[index])
            }
            _ => None,
        };
        chosen.cloned().ok_or_else(|| Stop::bad_usage(format!("name a model of {host} with --model: {}", list(&names))))
    }
}
