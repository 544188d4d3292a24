//! Turns the ids that Gemini lists into routes. No id is fixed here, as they change every few months.

use std::cmp::Reverse;
use std::num::NonZeroU32;

use super::{Route, Tier};
use crate::Host;

/// Older models have quotas of their own, but each costs a failed request once it is retired.
const MOST_PER_TIER: usize = 3;

/// Requests a minute and a day. Google publishes no table; its own refusals correct these.
pub fn free_gemini_limits(tier: Tier) -> (u32, u32) {
    match tier {
        Tier::Smart | Tier::Fast => (5, 20),
        Tier::Lite => (15, 500),
    }
}

pub fn gemini_version(id: &str) -> Option<(u32, u32)> {
    let number = id.strip_prefix("gemini-")?.split('-').next()?;
    let (major, minor) = number.split_once('.').unwrap_or((number, "0"));
    Some((major.parse().ok()?, minor.parse().ok()?))
}

/// `None` for speech, image and other special models, and for dated copies.
fn tier(id: &str) -> Option<Tier> {
    match id.trim_end_matches("-preview").splitn(3, '-').nth(2)? {
        "pro" => Some(Tier::Smart),
        "flash" => Some(Tier::Fast),
        "flash-lite" => Some(Tier::Lite),
        _ => None,
    }
}

/// A model of no known tier gets no budget of Kinglet's, only the server's.
pub fn gemini_route(host: &Host, id: &str, is_free: bool) -> Route {
    let (per_minute, per_day) = tier(id).filter(|_| is_free).map_or((0, 0), free_gemini_limits);
    Route {
        tier: tier(id).unwrap_or_default(),
        per_minute: NonZeroU32::new(per_minute),
        per_day: NonZeroU32::new(per_day),
        ..Route::new(host.clone(), id)
    }
}

/// The newest of each tier, newest first.
pub fn gemini_routes(host: &Host, ids: &[&str], is_free: bool) -> Vec<Route> {
    let mut models: Vec<_> = ids.iter().filter_map(|&id| Some((tier(id)?, Reverse(gemini_version(id)?), id))).collect();
    models.sort();
    models.dedup_by_key(|(tier, version, _)| (*tier, *version));
    let newest = models.chunk_by(|a, b| a.0 == b.0).rev().flat_map(|tier| tier.iter().take(MOST_PER_TIER));
    newest.map(|(_, _, id)| gemini_route(host, id, is_free)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_plain_models_are_chosen() {
        let ids = "gemini-2.5-flash gemini-3.10-flash-preview gemini-3.10-flash gemini-3-flash gemini-3.8-flash \
            gemini-3.8-flash-image gemini-flash-latest gemma-4-31b-it gemini-3.5-flash-lite gemini-3.1-pro-preview";
        let routes = gemini_routes(&Host::Local, &Vec::from_iter(ids.split(' ')), true);
        let names: Vec<_> = routes.iter().map(|route| route.model.trim_start_matches("gemini-")).collect();
        assert_eq!(names, ["3.1-pro-preview", "3.10-flash", "3.8-flash", "3-flash", "3.5-flash-lite"]);
    }
}
