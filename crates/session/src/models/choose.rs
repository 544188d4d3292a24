//! Chooses which models to use, filling in the host or the model if the user has not set them.
//!
//! Invariant: a hosted model is chosen only if the user named it or its host, or picks it.

use kinglet_base::wording::list;
use kinglet_base::{Error, Result};
use kinglet_model::routing::{Route, gemini_routes};
use kinglet_model::server::ListedModel;
use kinglet_model::{Address, Api, Host, Locality};
use kinglet_workspace::platform::free_memory;
use std::path::Path;

use super::install::{self, DownloadConsent};
use super::servers::{discover, offers, require_key};
use crate::env::Env;

/// Chooses the routes, of which there is at least one. Without `may_ask`, whatever needs the user is an error.
pub(super) fn routes(env: &Env, may_ask: bool) -> Result<Vec<Route>> {
    let settings = env.settings();
    let chooser = RouteChooser { env, may_ask };
    match (&settings.host, settings.model.as_deref()) {
        (None, None) if !settings.routes.is_empty() => Ok(settings.routes.clone()),
        (None, None) => chooser.anywhere(),
        (None, Some(name)) => chooser.on(&host_of(env, name)?, Some(name)),
        (Some(host), name) => chooser.on(host, name),
    }
}

struct RouteChooser<'s, 'a> {
    env: &'s Env<'a>,
    may_ask: bool,
}

impl RouteChooser<'_, '_> {
    /// Chooses for a user who has named nothing: a running server, else the embedded engine or Gemini.
    fn anywhere(&self) -> Result<Vec<Route>> {
        let env = self.env;
        for (host, offers) in discover(env) {
            if let Some(offer) = likeliest(&offers) {
                return Ok(vec![Route::new(host, &offer.name)]);
            }
        }
        let has_own = env.store.is_some_and(|store| install::best_installed(&store.list()).is_some());
        if has_own || !env.settings().keys.has_gemini() || !self.may_ask {
            return self.on(&Host::Local, None);
        }
        let options = ["Download a model that runs on this machine", "Gemini, with your key: prompts go to Google"];
        let question = "There is no model yet. Which do you want?";
        match env.user.choose_in_person(question, options.map(str::to_owned).into()) {
            Ok(0) => self.on(&Host::Local, None),
            Ok(_) => self.on(&gemini()?, None),
            Err(_) => {
                Err(Error::needed_approval("there is no model yet; run `kinglet models pull`, or pass --host gemini"))
            }
        }
    }

    /// Chooses on one host. Without a name, Gemini gets a route for each tier.
    fn on(&self, host: &Host, name: Option<&str>) -> Result<Vec<Route>> {
        let env = self.env;
        let settings = env.settings();
        require_key(env, host)?;
        let name = match (host, name) {
            (Host::Local, _) => {
                let consent = if self.may_ask { DownloadConsent::Ask } else { DownloadConsent::Refused };
                install::obtain(env, name, consent)?
            }
            (_, Some(name)) => name.to_owned(),
            (_, None) => {
                let offers = offers(env, host)?;
                let names: Vec<_> = offers.iter().map(|offer| offer.name.as_str()).collect();
                let tiered = gemini_routes(host, &names, !settings.routing.gemini_paid);
                if host.api() == Some(Api::Gemini) && !tiered.is_empty() {
                    return Ok(tiered);
                }
                self.one_of(host, &offers)?
            }
        };
        Ok(vec![settings.route(host, &name)])
    }

    /// Picks one of a server's models. If a hosted service has several, the user must pick, since their prices are
    /// unknown.
    fn one_of(&self, host: &Host, offers: &[ListedModel]) -> Result<String> {
        if let Some(offer) = likeliest(offers)
            && (host.reach() < Locality::Hosted || offers.len() == 1)
        {
            return Ok(offer.name.clone());
        }
        if offers.is_empty() {
            return Err(Error::not_achieved(format!("{host} lists no model; load one there, or name it with --model")));
        }
        let names: Vec<_> = offers.iter().map(|offer| offer.name.clone()).collect();
        if self.may_ask
            && let Ok(index) = self.env.user.choose("Which model?", names.clone())
        {
            return Ok(names[index].clone());
        }
        Err(Error::bad_usage(format!("name a model of {host} with --model: {}", list(&names))))
    }
}

/// Finds the host of a model that the user has named without one.
fn host_of(env: &Env, name: &str) -> Result<Host> {
    if let Some(route) = env.settings().routes.iter().find(|route| route.model == name) {
        return Ok(route.host.clone());
    }
    let is_listed =
        env.store.is_some_and(|store| store.list().iter().any(|listing| listing.name.eq_ignore_ascii_case(name)));
    if is_listed || Path::new(name).is_file() {
        return Ok(Host::Local);
    }
    match discover(env).into_iter().find(|(_, offers)| offers.iter().any(|offer| offer.is_named(name))) {
        Some((host, _)) => Ok(host),
        None if name.starts_with("gemini-") => gemini(),
        None => Ok(Host::Local),
    }
}

fn gemini() -> Result<Host> {
    Address::gemini().map(Host::Server).map_err(Error::bad_usage)
}

/// Prefers a model that is loaded, then one that fits in memory, then one for code. Never picks a relayed model, which
/// the server forwards to a hosted service.
fn likeliest(offers: &[ListedModel]) -> Option<&ListedModel> {
    let free = free_memory();
    offers.iter().filter(|offer| !offer.is_relayed).min_by_key(|offer| {
        let is_too_large = offer.file_bytes > Some(free);
        let is_for_code = offer.name.to_lowercase().contains("code");
        (!offer.is_loaded, is_too_large, !is_for_code)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_likeliest_model_is_loaded_or_else_fits_and_is_for_code() {
        let offer = |name: &str| ListedModel { name: name.to_owned(), ..ListedModel::default() };
        for (other, expected) in [
            (offer("coder"), "coder"),
            (ListedModel { is_loaded: true, ..offer("loaded") }, "loaded"),
            (ListedModel { file_bytes: Some(u64::MAX), ..offer("huge-coder") }, "plain"),
            (ListedModel { is_loaded: true, is_relayed: true, ..offer("cloud-coder") }, "plain"),
        ] {
            assert_eq!(likeliest(&[offer("plain"), other]).unwrap().name, expected);
        }
    }
}
