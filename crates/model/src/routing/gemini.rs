//! Turns the ids that Gemini lists into routes. No id is fixed here, as they change every few months.

use std::cmp::Reverse;
use std::num::NonZeroU32;

use super::{Route, Tier};
use crate::Host;

/// How many models of each tier become routes. Older models have quotas of their own, but each costs a failed request
/// once it is retired.
const MAX_ROUTES_PER_TIER: usize = 3;

/// The requests that a key on the free plan may send to one model.
struct FreeQuota {
    per_minute: u32,
    per_day: u32,
}

/// Returns an estimate of the free quota. Google publishes no table, so the server's refusals have the last word.
fn free_quota(tier: Tier) -> FreeQuota {
    match tier {
        Tier::Smart | Tier::Fast => FreeQuota { per_minute: 5, per_day: 20 },
        Tier::Lite => FreeQuota { per_minute: 15, per_day: 500 },
    }
}

/// Reads the major and minor version from an id such as `gemini-2.5-flash`.
pub fn gemini_version(id: &str) -> Option<(u32, u32)> {
    let number = id.strip_prefix("gemini-")?.split('-').next()?;
    let (major, minor) = number.split_once('.').unwrap_or((number, "0"));
    Some((major.parse().ok()?, minor.parse().ok()?))
}

/// Returns `None` for speech, image and other special models, and for dated copies.
fn tier_of(id: &str) -> Option<Tier> {
    let after_version = id.trim_end_matches("-preview").splitn(3, '-').nth(2)?;
    match after_version {
        "pro" => Some(Tier::Smart),
        "flash" => Some(Tier::Fast),
        "flash-lite" => Some(Tier::Lite),
        _ => None,
    }
}

/// Makes the route to one Gemini model, with the free plan's budgets if `is_free` is set.
///
/// Kinglet sets no budget for a model of unknown tier, so only the server's own limits apply.
pub fn gemini_route(host: &Host, id: &str, is_free: bool) -> Route {
    let mut route = Route::new(host.clone(), id);
    let Some(tier) = tier_of(id) else { return route };
    route.tier = tier;
    if is_free {
        let quota = free_quota(tier);
        route.per_minute = NonZeroU32::new(quota.per_minute);
        route.per_day = NonZeroU32::new(quota.per_day);
    }
    route
}

/// Makes routes to the newest few models of each tier, with the best tier first and the newest first within it.
pub fn gemini_routes(host: &Host, ids: &[&str], is_free: bool) -> Vec<Route> {
    let mut routes = Vec::new();
    for tier in [Tier::Smart, Tier::Fast, Tier::Lite] {
        for id in newest_first(ids, tier).into_iter().take(MAX_ROUTES_PER_TIER) {
            routes.push(gemini_route(host, id, is_free));
        }
    }
    routes
}

/// Returns one id for each version in `tier`. A release sorts before its preview, and so is the one that is kept.
fn newest_first<'a>(ids: &[&'a str], tier: Tier) -> Vec<&'a str> {
    let mut models: Vec<&'a str> =
        ids.iter().copied().filter(|id| tier_of(id) == Some(tier) && gemini_version(id).is_some()).collect();
    models.sort_by_key(|&id| (Reverse(gemini_version(id)), id));
    models.dedup_by_key(|id| gemini_version(id));
    models
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_plain_models_are_chosen() {
        let ids = [
            "gemini-2.5-flash",
            "gemini-3.10-flash-preview",
            "gemini-3.10-flash",
            "gemini-3-flash",
            "gemini-3.8-flash",
            "gemini-3.8-flash-image",
            "gemini-flash-latest",
            "gemma-4-31b-it",
            "gemini-3.5-flash-lite",
            "gemini-3.1-pro-preview",
        ];
        let routes = gemini_routes(&Host::Local, &ids, true);
        let names: Vec<_> = routes.iter().map(|route| route.model.trim_start_matches("gemini-")).collect();
        assert_eq!(names, ["3.1-pro-preview", "3.10-flash", "3.8-flash", "3-flash", "3.5-flash-lite"]);
    }
}
