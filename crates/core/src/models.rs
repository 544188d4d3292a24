//! `kinglet models`, and getting hold of a model for the embedded engine.

use kinglet_model::{Host, Listing, ModelError, PullProgress, PullStage};

use crate::session::Session;
use crate::stop::Stop;
use crate::wording::size;
use crate::{Answer, Event, Progress};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Download {
    Approved,
    Ask,
    Refused,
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
        let state = Vec::from_iter(
            [if listing.embeds { "for /knowledge" } else { "" }, state].into_iter().filter(|it| !it.is_empty()),
        );
        let download = if listing.download_bytes > 0 { size(listing.download_bytes) } else { String::new() };
        let licence = listing.licence.clone().unwrap_or_default();
        [listing.name.clone(), download, size(listing.memory_bytes), licence, state.join(", ")]
    });
    session.user.table(["MODEL", "DOWNLOAD", "MEMORY", "LICENCE", "STATE"], rows);
    Ok(match (configured(session), best_installed(&listings)) {
        (Some(name), _) => format!("Kinglet is set to use {name}."),
        (None, Some(best)) => format!("Kinglet uses {}, the best installed; --model chooses another.", best.name),
        (None, None) => "`kinglet models pull` fetches the best that fits, or the one that you name.".to_owned(),
    })
}

/// Without a name, makes sure that there is a model: the configured one, or the best that fits.
pub fn pull(session: &Session, name: Option<&str>) -> Result<String, Stop> {
    Ok(format!("{} is installed.", obtain(session, name.or(configured(session)), Download::Approved)?))
}

/// The configured model, unless it is a server's.
fn configured<'a>(session: &'a Session) -> Option<&'a str> {
    session.settings.model.as_deref().filter(|_| matches!(session.settings.host, None | Some(Host::Local)))
}

pub fn remove(session: &Session, name: &str) -> Result<String, Stop> {
    Ok(format!("Removed {name}, which frees {}.", size(session.store()?.remove(name)?)))
}

pub fn best_installed(listings: &[Listing]) -> Option<&Listing> {
    listings.iter().find(|listing| listing.installed && listing.fits && !listing.embeds)
}

/// Returns the name of an installed model. When the hub refuses one from the catalogue, the next
/// is offered; only a user who named none gets it unasked.
pub fn obtain(session: &Session, name: Option<&str>, mut download: Download) -> Result<String, Stop> {
    let (store, user) = (session.store()?, &session.user);
    let mut listings = store.list();
    let embeds = listings.iter().any(|it| it.embeds && name.is_some_and(|name| name.eq_ignore_ascii_case(&it.name)));
    listings.retain(|listing| listing.embeds == embeds);
    let smallest = || listings.iter().min_by_key(|listing| listing.memory_bytes);
    let best = best_installed(&listings).or(listings.first().filter(|first| first.fits)).or_else(smallest);
    let mut wanted = match (name, best) {
        (None, Some(best)) => best.clone(),
        _ => store.describe(name.unwrap_or_default(), &user.cancel)?,
    };
    let is_wanted = |listing: &&Listing| listing.name == wanted.name && listing.licence.is_some();
    let others: Vec<_> = listings.iter().skip_while(|listing| !is_wanted(listing)).skip(1).collect();
    let mut others = others.into_iter().filter(|listing| listing.fits && listing.licence.is_some());
    while !wanted.installed {
        approve(session, &wanted, download)?;
        let pulled = store.pull(&wanted.name, &user.cancel, &mut |PullProgress { stage, done_bytes, total_bytes }| {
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
    let (user, name, memory) = (&session.user, &listing.name, size(listing.memory_bytes));
    let refused = Stop::needed_approval(format!("a download needs your approval; run `kinglet models pull {name}`"));
    if download == Download::Refused {
        return Err(refused);
    } else if listing.download_bytes == 0 {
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
    Err(refused)
}
