//! `kinglet models`, and getting hold of a model for the embedded engine.

use kinglet_base::wording::size;
use kinglet_base::{Error, Result};
use kinglet_model::{Host, Listing, ModelError, ModelStore, PullProgress, PullStage, Throughput};
use kinglet_protocol::{Event, Progress};
use std::cell::LazyCell;

use crate::env::Env;
use crate::user::User;

/// A model is too slow to be offered if a small edit would take it longer than this.
const MAX_EDIT_SECONDS: f64 = 30.0;
/// A model whose file is no larger than this is offered however slow the machine is, since smaller ones solve far less.
const MIN_USEFUL_FILE_BYTES: u64 = 1_200_000_000;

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
    let throughput = measure(env);
    let rows = listings.iter().map(|listing| row_of(listing, throughput));
    env.user.table(["MODEL", "DOWNLOAD", "MEMORY", "TOKENS/S", "LICENCE", "STATE"], rows);
    Ok(match (configured(env), best_installed(&listings), best_to_offer(&listings, throughput)) {
        (Some(name), _, _) => format!("Kinglet is set to use {name}."),
        (None, Some(best), _) => format!("Kinglet uses {}, the best installed; --model chooses another.", best.name),
        (None, None, Some(best)) => {
            format!("`kinglet models pull` fetches {}, the best for this machine, or the one that you name.", best.name)
        }
        (None, None, None) => "`kinglet models pull NAME` fetches a model.".to_owned(),
    })
}

fn measure(env: &Env) -> Option<Throughput> {
    env.store?.measure_throughput(&env.settings().load_options())
}

fn row_of(listing: &Listing, throughput: Option<Throughput>) -> [String; 6] {
    let states = [
        (listing.embeds, "for /knowledge"),
        (listing.installed, "installed"),
        (!listing.fits, "too large for the free memory"),
        (listing.fits && is_slow(listing, throughput), "slow on this machine"),
    ];
    let states: Vec<_> = states.into_iter().filter_map(|(holds, state)| holds.then_some(state)).collect();
    let download = if listing.download_bytes > 0 { size(listing.download_bytes) } else { String::new() };
    let licence = listing.licence.clone().unwrap_or_default();
    let speed = match throughput {
        Some(throughput) if !listing.embeds => {
            format!("{:.0}", throughput.speed_of(listing.file_bytes).writing.max(1.0))
        }
        _ => String::new(),
    };
    [listing.name.clone(), download, size(listing.memory_bytes), speed, licence, states.join(", ")]
}

fn is_slow(listing: &Listing, throughput: Option<Throughput>) -> bool {
    let takes_too_long =
        |throughput: Throughput| throughput.speed_of(listing.file_bytes).edit_seconds() > MAX_EDIT_SECONDS;
    listing.file_bytes > MIN_USEFUL_FILE_BYTES && throughput.is_some_and(takes_too_long)
}

/// Installs a model. Without a name, it makes sure that there is one: the configured one, or the best for this
/// machine.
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

/// Picks the model to use. Speed plays no part, so that the choice is instant and a busy machine does not change it.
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
    let throughput = LazyCell::new(|| measure(env));
    let default_choice = || best_installed(&listings).or_else(|| best_to_offer(&listings, *throughput));
    let mut wanted = match name.is_none().then(default_choice).flatten() {
        Some(best) => best.clone(),
        None => store.describe(name.unwrap_or_default(), &user.cancel)?,
    };
    let mut fallbacks = fallbacks_after(&listings, &wanted).into_iter();
    while !wanted.installed {
        approve_download(user, &wanted, *throughput, consent)?;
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

/// Picks the best chat model that fits in memory and is quick enough, else the smallest.
fn best_to_offer(listings: &[Listing], throughput: Option<Throughput>) -> Option<&Listing> {
    let chat_models = || listings.iter().filter(|listing| !listing.embeds);
    chat_models()
        .find(|listing| listing.fits && !is_slow(listing, throughput))
        .or_else(|| chat_models().min_by_key(|listing| listing.memory_bytes))
}

/// Returns the catalogue's models that come after `wanted` and fit in memory. Those that are larger, and so slower, are
/// put last. A listing is from the catalogue if it has a licence.
fn fallbacks_after<'l>(listings: &'l [Listing], wanted: &Listing) -> Vec<&'l Listing> {
    let catalogue = listings.iter().filter(|listing| listing.licence.is_some());
    let later = catalogue.skip_while(|listing| listing.name != wanted.name).skip(1);
    let mut fallbacks: Vec<_> = later.filter(|listing| listing.fits).collect();
    fallbacks.sort_by_key(|listing| listing.file_bytes > wanted.file_bytes);
    fallbacks
}

fn approve_download(
    user: &User,
    listing: &Listing,
    throughput: Option<Throughput>,
    consent: DownloadConsent,
) -> Result<()> {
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
    if let Some(throughput) = throughput.filter(|_| is_slow(listing, throughput)) {
        let seconds = throughput.speed_of(listing.file_bytes).edit_seconds();
        user.warn(format!("a small edit will take it about {seconds:.0} s here; `kinglet models` shows quicker ones"));
    }
    if consent == DownloadConsent::Given || user.agrees("Download it?", false) { Ok(()) } else { Err(refused) }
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

    fn listed(name: &str, megabytes: u64) -> Listing {
        let bytes = megabytes * 1_000_000;
        let licence = Some("MIT".to_owned());
        Listing {
            name: name.to_owned(),
            licence,
            file_bytes: bytes,
            memory_bytes: bytes,
            fits: true,
            ..Listing::default()
        }
    }

    #[test]
    fn the_offer_is_the_best_model_that_fits_and_is_quick_enough() {
        let machine = |reading: f64, writing: f64| Some(Throughput { reading: reading * 1e9, writing: writing * 1e9 });
        for (what, throughput, free_megabytes, expected) in [
            ("two cores", machine(46.0, 12.4), 16_000, "1.5b"),
            ("two cores with fast memory", machine(46.0, 15.3), 16_000, "1.5b"),
            ("a very slow or busy machine", machine(20.0, 2.0), 16_000, "1.5b"),
            ("four cores", machine(92.0, 20.0), 16_000, "4b"),
            ("eight cores", machine(184.0, 35.0), 16_000, "7b"),
            ("eight cores with slow memory", machine(184.0, 15.0), 16_000, "4b"),
            ("eight cores with little memory", machine(184.0, 35.0), 1000, "0.5b"),
            ("a GPU", None, 16_000, "7b"),
            ("no room for any", None, 100, "0.5b"),
        ] {
            let sizes = [("7b", 4683), ("4b", 2497), ("3b", 2244), ("1.5b", 1117), ("0.5b", 491)];
            let models = sizes.map(|(name, size)| Listing { fits: size <= free_megabytes, ..listed(name, size) });
            let listings = [&models[..], &[Listing { embeds: true, ..listed("embedder", 26) }]].concat();
            assert_eq!(best_to_offer(&listings, throughput).unwrap().name, expected, "{what}");
        }
    }

    #[test]
    fn later_models_of_the_catalogue_that_fit_stand_in_and_slower_ones_come_last() {
        let listings = [
            listed("best", 1000),
            Listing { fits: false, ..listed("large", 9000) },
            Listing { licence: None, ..listed("own", 500) },
            listed("slower", 2000),
            listed("small", 500),
        ];
        for (refused, expected) in [(0, &["small", "slower"][..]), (2, &[]), (4, &[])] {
            let fallbacks = fallbacks_after(&listings, &listings[refused]);
            let names: Vec<_> = fallbacks.iter().map(|next| next.name.as_str()).collect();
            assert_eq!(names, expected, "{refused}");
        }
    }
}
