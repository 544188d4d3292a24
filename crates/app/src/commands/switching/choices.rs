//! The models that `/model` can choose from, by name or from a list.

use kinglet_base::wording::size;
use kinglet_base::{Error, Result};
use kinglet_model::Host;
use kinglet_model::routing::Route;
use kinglet_model::server::ListedModel;
use kinglet_protocol::Answer;
use kinglet_session::models::{offers, quota};
use kinglet_session::{Env, Models};
use kinglet_workspace::Authority;

use crate::commands::correction::corrected;
use crate::commands::table::usage;

struct ModelChoice {
    route: Route,
    /// The host's listing of the model. For a route from the settings, this is an empty default.
    offer: ListedModel,
}

impl ModelChoice {
    fn is_named(&self, name: &str) -> bool {
        self.route.model == name || self.offer.is_named(name)
    }

    fn notes(&self, is_in_use: bool, budget: String) -> String {
        let mut notes = Vec::new();
        if let Some(bytes) = self.offer.file_bytes {
            notes.push(size(bytes));
        }
        for (applies, note) in
            [(is_in_use, "in use"), (self.offer.is_loaded, "loaded"), (self.offer.is_relayed, "hosted")]
        {
            if applies {
                notes.push(note.to_owned());
            }
        }
        if !budget.is_empty() {
            notes.push(budget);
        }
        notes.join(", ")
    }
}

/// Returns the configured routes, then whatever else the current host has.
fn all(env: &Env, models: &mut Models) -> Result<Vec<ModelChoice>> {
    // Called only for its side effect of choosing a route, if one can be found.
    models.window(env);
    let settings = env.settings();
    let in_use = models.current().map(|(route, _)| route.host.clone());
    let host = settings.host.clone().or(in_use).unwrap_or(Host::Local);
    let mut choices: Vec<_> = settings
        .routes
        .iter()
        .map(|route| ModelChoice { route: route.clone(), offer: ListedModel::default() })
        .collect();
    let offered = match offers(env, &host) {
        Err(error) if choices.is_empty() => return Err(error),
        offered => offered.unwrap_or_default(),
    };
    for offer in offered {
        let route = settings.route(&host, &offer.name);
        if choices.iter().all(|choice| choice.route != route) {
            choices.push(ModelChoice { route, offer });
        }
    }
    Ok(choices)
}

/// Finds the route to the model that `name` names, or was meant to name.
pub fn named(env: &Env, authority: Authority, models: &mut Models, name: &str) -> Result<Route> {
    let choices = all(env, models)?;
    let find = |name: &str| choices.iter().find(|choice| choice.is_named(name)).map(|choice| choice.route.clone());
    if let Some(route) = find(name) {
        return Ok(route);
    }
    let listed_host = choices.last().map(|choice| choice.route.host.clone());
    let host = listed_host.or_else(|| env.settings().host.clone()).unwrap_or(Host::Local);
    // An unlisted name may still be valid: the embedded engine accepts any file or repository, and some servers do not
    // list their models.
    if host == Host::Local || choices.is_empty() {
        return Ok(Route::new(host, name));
    }
    let names = choices.iter().map(|choice| choice.route.model.as_str());
    let meant = corrected(&env.user, authority, "model ", name, names, "/model lists them")?;
    find(meant).ok_or_else(|| usage("model"))
}

/// Lets the user pick a model. With nobody to ask, only lists them.
pub fn pick(env: &Env, models: &mut Models) -> Result<Option<Route>> {
    let mut choices = all(env, models)?;
    if choices.is_empty() {
        return Err(Error::not_achieved(
            "there are no models here; `kinglet models pull` fetches one, and /host chooses a server",
        ));
    }
    let current = models.current().map(|(route, _)| route.clone());
    let rows = models.with_ledger(env, |ledger, _| {
        let mut rows = Vec::new();
        for choice in &choices {
            let route = &choice.route;
            let notes = choice.notes(current.as_ref() == Some(route), quota(ledger, route));
            rows.push([route.model.clone(), route.host.to_string(), notes]);
        }
        rows
    });
    let options = rows.iter().map(|[name, _, notes]| format!("{name}  {notes}")).collect();
    match env.user.choose_in_person("Which model?", options) {
        Ok(index) => return Ok(Some(choices.swap_remove(index).route)),
        Err(Answer::Nobody) => env.user.table(["MODEL", "HOST", "NOTES"], rows),
        Err(_) => {}
    }
    Ok(None)
}
