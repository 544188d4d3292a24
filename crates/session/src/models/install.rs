//! `kinglet models`, and getting hold of a model for the embedded engine.

use kinglet_base::wording::size;
use kinglet_base::{Error, Result};
use kinglet_model::{Host, Listing, ModelError, ModelStore, PullProgress, PullStage};
use kinglet_protocol::{Event, Progress};

use crate::env::Env;
use crate::user::User;

/// Whether a model that is not installed may be downloaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DownloadConsent {
    Given,
    Ask,
    Refused,
}

/// Shows a table of the installed models and the catalogue, and returns which model is used.
pub fn list(env: &Env) -> Result<String> {
    let listings = env.require_store()?.list();
    env.user.table(["MODEL", "DOWNLOAD", "MEMORY", "LICENCE", "STATE"], listings.iter().map(row_of));
    Ok(match (configured(env), best_installed(&listings)) {
        (Some(name), _) => format!("Kinglet is set to use {name}."),
        (None, Some(best)) => format!("Kinglet uses {}, the best installed; --model chooses another.", best.name),
        (None, None) => "`kinglet models pull` fetches the best that fits, or the one that you name.".to_owned(),
    })
}

fn row_of(listing: &Listing) -> [String; 5] {
    let states = [
        (listing.embeds, "for /knowledge"),
        (listing.installed, "installed"),
        (!listing.fits, "too large for the free memory"),
    ];
    let states: Vec<_> = states.into_iter().filter_map(|(holds, state)| holds.then_some(state)).collect();
    let download = if listing.download_bytes > 0 { size(listing.download_bytes) } else { String::new() };
    let licence = listing.licence.clone().unwrap_or_default();
    [listing.name.clone(), download, size(listing.memory_bytes), licence, states.join(", ")]
}

/// Installs a model. Without a name, it makes sure that there is one: the configured one, or the best that fits.
pub fn pull(env: &Env, name: Option<&str>) -> Result<String> {
    let installed = obtain(env, name.or(configured(env)), DownloadConsent::Given)?;
    Ok(format!("{installed} is installed."))
}

/// Deletes an installed model, and returns what to tell the user.
pub fn remove(env: &Env, name: &str) -> Result<String> {
    let freed = env.require_store()?.remove(name)?;
    Ok(format!("Removed {name}, which frees {}.", size(freed)))
}

/// Fails if the embedded engine cannot possibly get a model called `name`, without loading or downloading it.
pub fn require_known(env: &Env, name: &str) -> Result<()> {
    match env.require_store()?.describe(name, &env.user.cancel) {
        Err(unknown @ ModelError::Unknown { .. }) => Err(unknown.into()),
        _ => Ok(()),
    }
}

/// Returns the configured model, unless it is a server's.
fn configured<'e>(env: &'e Env) -> Option<&'e str> {
    let settings = env.settings();
    settings.model.as_deref().filter(|_| matches!(settings.host, None | Some(Host::Local)))
}

pub(super) fn best_installed(listings: &[Listing]) -> Option<&Listing> {
    listings.iter().find(|listing| listing.installed && listing.fits && !listing.embeds)
}

/// Returns the name of an installed model, downloading one if necessary.
///
/// If the model hub refuses a download from the catalogue, the next best model is tried. A user who named a model is
/// always asked before that substitute is downloaded.
pub(super) fn obtain(env: &Env, name: Option<&str>, mut consent: DownloadConsent) -> Result<String> {
    let store = env.require_store()?;
    let user = &env.user;
    let listings = listings_for_same_job(store, name);
    let mut wanted = match (name, default_choice(&listings)) {
        (None, Some(best)) => best.clone(),
        _ => store.describe(name.unwrap_or_default(), &user.cancel)?,
    };
    let mut fallbacks = fallbacks_after(&listings, &wanted.name).into_iter();
    while !wanted.installed {
        approve_download(user, &wanted, consent)?;
        let Err(error) = download(store, user, &wanted.name) else { break };
        let (ModelError::Refused { status, .. }, Some(next)) = (&error, fallbacks.next()) else {
            return Err(error.into());
        };
        user.warn(format!("the hub refused {} (HTTP {status}); the next best is {}", wanted.name, next.name));
        if name.is_some() {
            if next.installed {
                let next = &next.name;
                return Err(Error::not_achieved(format!("choose {next}, which is installed, with --model {next}")));
            }
            consent = DownloadConsent::Ask;
        }
        wanted = next.clone();
    }
    Ok(wanted.name)
}

/// Lists the embedding models if `name` is one of those, and else the models that chat.
fn listings_for_same_job(store: &dyn ModelStore, name: Option<&str>) -> Vec<Listing> {
    let mut listings = store.list();
    let is_named = |listing: &Listing| name.is_some_and(|name| name.eq_ignore_ascii_case(&listing.name));
    let embeds = listings.iter().any(|listing| listing.embeds && is_named(listing));
    listings.retain(|listing| listing.embeds == embeds);
    listings
}

/// Picks the best that is installed, else the best of all if it fits, else the smallest.
fn default_choice(listings: &[Listing]) -> Option<&Listing> {
    best_installed(listings)
        .or(listings.first().filter(|first| first.fits))
        .or_else(|| listings.iter().min_by_key(|listing| listing.memory_bytes))
}

/// Returns the catalogue's models that come after `name` and fit in memory. A listing is from the catalogue if it has a
/// licence.
fn fallbacks_after<'l>(listings: &'l [Listing], name: &str) -> Vec<&'l Listing> {
    let catalogue = listings.iter().filter(|listing| listing.licence.is_some());
    catalogue.skip_while(|listing| listing.name != name).skip(1).filter(|listing| listing.fits).collect()
}

fn approve_download(user: &User, listing: &Listing, consent: DownloadConsent) -> Result<()> {
    let name = &listing.name;
    let memory = size(listing.memory_bytes);
    let refused = Error::needed_approval(format!("a download needs your approval; run `kinglet models pull {name}`"));
    if consent == DownloadConsent::Refused {
        return Err(refused);
    }
    if listing.download_bytes == 0 {
        user.note(format!("{name} needs about {memory} of memory, and is converted once."));
        return Ok(());
    }
    user.note(format!("{name}: a download of {}, and about {memory} of memory to run.", size(listing.download_bytes)));
    if !listing.fits {
        user.warn(format!("less than {memory} is free now; close other programs before you use it"));
    }
    if consent == DownloadConsent::Given || user.agrees("Download it?", listing.fits) { Ok(()) } else { Err(refused) }
}

fn download(store: &dyn ModelStore, user: &User, name: &str) -> Result<(), ModelError> {
    store.pull(name, &user.cancel, &mut |PullProgress { stage, done_bytes, total_bytes }| {
        let verb = match stage {
            PullStage::Downloading => "Downloading",
            PullStage::Checking => "Checking",
            PullStage::Converting => "Converting",
        };
        let label = format!("{verb} {name}");
        user.show(Event::Progress(Progress::Bytes { label, done: done_bytes, total: total_bytes }));
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_later_models_of_the_catalogue_that_fit_stand_in() {
        let listed = |name: &str| Listing {
            name: name.to_owned(),
            licence: Some("MIT".to_owned()),
            fits: true,
            ..Listing::default()
        };
        let listings = [
            listed("best"),
            Listing { fits: false, ..listed("large") },
            Listing { licence: None, ..listed("own") },
            listed("small"),
        ];
        for (refused, expected) in [("best", &["small"][..]), ("own", &[]), ("small", &[])] {
            let names: Vec<_> = fallbacks_after(&listings, refused).iter().map(|next| next.name.as_str()).collect();
            assert_eq!(names, expected, "{refused}");
        }
    }
}
