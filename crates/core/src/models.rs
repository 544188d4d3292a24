//! `kinglet models`, and getting hold of a model when a command needs one.

use kinglet_model::{Listing, Model, ModelError, PullProgress, PullStage};

use crate::session::Session;
use crate::settings::Settings;
use crate::stop::Stop;
use crate::wording::size;
use crate::{Answer, Event, Progress};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Download {
    Approved,
    Ask,
}

pub fn list(session: &Session) -> Result<String, Stop> {
    let listings = session.store()?.list();
    let rows = listings.iter().map(|listing| {
        let state = match (listing.installed, listing.fits) {
            (true, true) => "installed",
            (true, false) => "installed, too large for the free memory",
            (false, true) => "",
            (false, false) => "too large for the free memory",
        };
        let download = if listing.download_bytes > 0 { size(listing.download_bytes) } else { String::new() };
        let licence = listing.licence.clone().unwrap_or_default();
        vec![listing.name.clone(), download, size(listing.memory_bytes), licence, state.to_owned()]
    });
    let heading = ["MODEL", "DOWNLOAD", "MEMORY", "LICENCE", "STATE"].map(str::to_owned).to_vec();
    session.user.show(Event::Table([heading].into_iter().chain(rows).collect()));
    Ok(match (session.settings()?.model, best_installed(&listings)) {
        (Some(name), _) => format!("Kinglet is set to use {name}."),
        (None, Some(best)) => format!("Kinglet uses {}, the best installed; --model chooses another.", best.name),
        (None, None) => "`kinglet models pull` fetches the best that fits, or the one that you name.".to_owned(),
    })
}

/// Without a name, makes sure that there is a model: the configured one, or the best that fits.
pub fn pull(session: &Session, name: Option<&str>) -> Result<String, Stop> {
    let name = match name {
        Some(name) => Some(name.to_owned()),
        None => session.settings()?.model,
    };
    Ok(format!("{} is installed.", obtain(session, name.as_deref(), Download::Approved)?))
}

pub fn remove(session: &Session, name: &str) -> Result<String, Stop> {
    Ok(format!("Removed {name}, which frees {}.", size(session.store()?.remove(name)?)))
}

pub fn load(session: &Session, settings: &Settings) -> Result<Box<dyn Model>, Stop> {
    let name = obtain(session, settings.model.as_deref(), Download::Ask)?;
    session.user.waiting(format!("Loading {name}"));
    Ok(session.store()?.load(&name, &settings.load_options(), session.user.cancel)?)
}

fn best_installed(listings: &[Listing]) -> Option<&Listing> {
    listings.iter().find(|listing| listing.installed && listing.fits)
}

/// Returns the name of an installed model. When the hub refuses one from the catalogue, the next
/// is offered; only a user who named none gets it unasked.
fn obtain(session: &Session, name: Option<&str>, mut download: Download) -> Result<String, Stop> {
    let (store, user) = (session.store()?, session.user);
    let listings = store.list();
    let smallest = || listings.iter().min_by_key(|listing| listing.memory_bytes);
    let best = best_installed(&listings).or(listings.first().filter(|first| first.fits)).or_else(smallest);
    let mut wanted = match (name, best) {
        (None, Some(best)) => best.clone(),
        _ => store.describe(name.unwrap_or_default(), user.cancel)?,
    };
    let is_wanted = |listing: &&Listing| listing.name == wanted.name && listing.licence.is_some();
    let others: Vec<_> = listings.iter().skip_while(|listing| !is_wanted(listing)).skip(1).collect();
    let mut others = others.into_iter().filter(|listing| listing.fits && listing.licence.is_some());
    while !wanted.installed {
        approve(session, &wanted, download)?;
        let pulled = store.pull(&wanted.name, user.cancel, &mut |PullProgress { stage, done_bytes, total_bytes }| {
            let verb = match stage {
                PullStage::Downloading => "Downloading",
                PullStage::Checking => "Checking",
                PullStage::Converting => "Converting",
            };
            let label = format!("{verb} {}", wanted.name);
            user.show(Event::Progress(Progress::Bytes { label, done: done_bytes, total: total_bytes }));
        });
        match (pulled, others.next()) {
            (Ok(()), _) => break,
            (Err(ModelError::Refused { status, .. }), Some(next)) => {
                user.warn(format!("the hub refused {} (HTTP {status}); the next best is {}", wanted.name, next.name));
                wanted = next.clone();
                if name.is_some() && !next.installed {
                    download = Download::Ask;
                } else if name.is_some() {
                    return Err(Stop::not_achieved(format!(
                        "choose {0}, which is installed, with --model {0}",
                        next.name
                    )));
                }
            }
            (Err(error), _) => return Err(error.into()),
        }
    }
    Ok(wanted.name)
}

fn approve(session: &Session, listing: &Listing, download: Download) -> Result<(), Stop> {
    let (user, name, memory) = (session.user, &listing.name, size(listing.memory_bytes));
    if listing.download_bytes == 0 {
        user.note(format!("{name} needs about {memory} of memory, and is converted once."));
        return Ok(());
    }
    user.note(format!("{name}: a download of {}, and about {memory} of memory to run.", size(listing.download_bytes)));
    if !listing.fits {
        user.warn(format!("less than {memory} is free now; close other programs before you use it"));
    }
    if download == Download::Approved || user.confirm("Download it?", listing.fits) == Answer::Yes {
        return Ok(());
    }
    Err(Stop::needed_approval(format!("a download needs your approval; run `kinglet models pull {name}`")))
}
