//! Records the recent requests to each model, and the rate limits that its server has reported.
//!
//! The ledger is stored on disk, so the names of its fields are a stored format. Its times are seconds since 1970.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use super::Route;
use crate::{Api, RetryAfter};

const SECONDS_PER_MINUTE: i64 = 60;
const SECONDS_PER_DAY: i64 = 24 * 60 * 60;
/// California's time zone is spelled out as a POSIX rule, since a machine may have no database of time zones.
const US_PACIFIC: &str = "PST8PDT,M3.2.0,M11.1.0";
/// Side work, such as summaries, may use at most `per_day / SIDE_SHARE_DIVISOR` of a route's daily requests.
const SIDE_SHARE_DIVISOR: u32 = 4;

/// The recent requests and refusals of every route, from which it follows whether a budget is spent.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// The hosts whose terms the user has been told of.
    pub warned: BTreeSet<String>,
    /// The account of each route, under the route's displayed name.
    models: BTreeMap<String, Account>,
}

/// The history of one route.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Account {
    /// The time of each request that still counts against the day's budget.
    requests: Vec<i64>,
    /// The times of those requests that were side work.
    side_requests: Vec<i64>,
    /// The time at which the server's last refusal lapses, and the limit that it was for.
    refused: Option<(i64, Limit)>,
}

/// The kind of budget that a route has run out of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// The minute's budget is spent, or the server has asked for a pause.
    Rate,
    /// The day's allowance for side work is spent.
    SideCalls,
    /// The day's budget is spent.
    Day,
    /// The API key has no quota for this model at all.
    NoQuota,
}

/// Why a route cannot be asked, and until when. Throttles are ordered by `until`, so the greatest lasts longest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Throttle {
    /// The time at which the route may be asked again.
    pub until: Timestamp,
    /// The budget that has run out.
    pub limit: Limit,
}

impl Ledger {
    /// Returns how many requests `route` has been sent in the last minute, and how many in the current day.
    pub fn used(&mut self, route: &Route, now: Timestamp) -> (usize, usize) {
        let requests = &self.current_account(route, now).requests;
        let minute_ago = now.as_second() - SECONDS_PER_MINUTE;
        let in_last_minute = requests.iter().filter(|&&at| at > minute_ago).count();
        (in_last_minute, requests.len())
    }

    /// Returns the longest-lasting throttle on `route`, or `None` if the route may be asked now.
    ///
    /// `side_cap` is given only for side work, and is the most such requests allowed in a day.
    pub fn block(&mut self, route: &Route, side_cap: Option<u32>, now: Timestamp) -> Option<Throttle> {
        let account = self.current_account(route, now);
        let per_minute = route.per_minute.map(NonZeroU32::get);
        let per_day = route.per_day.map(NonZeroU32::get);

        let mut expiries = Vec::new();
        if let Some(at) = limiting_request(&account.requests, per_minute, now) {
            expiries.push((at.saturating_add(SECONDS_PER_MINUTE), Limit::Rate));
        }
        if let Some(at) = limiting_request(&account.requests, per_day, now) {
            expiries.push((end_of_day(route, at), Limit::Day));
        }
        if let Some(at) = limiting_request(&account.side_requests, side_budget(route, side_cap), now) {
            expiries.push((end_of_day(route, at), Limit::SideCalls));
        }
        if let Some(refusal) = account.refused {
            expiries.push(refusal);
        }

        expiries
            .into_iter()
            .filter_map(|(second, limit)| Some(Throttle { until: Timestamp::from_second(second).ok()?, limit }))
            .filter(|block| block.until > now)
            .max()
    }

    /// Counts one request against the budgets of `route`.
    pub fn record(&mut self, route: &Route, is_side: bool, now: Timestamp) {
        let account = self.current_account(route, now);
        account.requests.push(now.as_second());
        if is_side {
            account.side_requests.push(now.as_second());
        }
    }

    /// Records that the server refused the latest request, and when to ask again. The request is no longer counted.
    pub fn refuse(&mut self, route: &Route, until: RetryAfter, now: Timestamp) {
        let tomorrow = end_of_day(route, now.as_second());
        let account = self.current_account(route, now);
        let turned_away = account.requests.pop();
        account.side_requests.pop_if(|at| Some(*at) == turned_away);
        account.refused = match until {
            RetryAfter::Unknown => None,
            RetryAfter::After(delay) => {
                let delay = SignedDuration::try_from(delay).unwrap_or(SignedDuration::MAX);
                let whole_seconds = delay.as_secs().min(SECONDS_PER_DAY);
                // One more second makes up for the fractions that were dropped.
                Some((now.as_second() + whole_seconds + 1, Limit::Rate))
            }
            RetryAfter::Tomorrow => Some((tomorrow, Limit::Day)),
            RetryAfter::Never => Some((tomorrow, Limit::NoQuota)),
        };
    }

    /// Forgets that a server refused `route`, for a user who has since paid or changed their key.
    pub fn forgive(&mut self, route: &Route, now: Timestamp) {
        self.current_account(route, now).refused = None;
    }

    /// Returns the account of `route`, with its times in order and without the requests that no longer count.
    fn current_account(&mut self, route: &Route, now: Timestamp) -> &mut Account {
        let account = self.models.entry(route.to_string()).or_default();
        for times in [&mut account.requests, &mut account.side_requests] {
            times.sort_unstable();
            let expired = times.partition_point(|&at| end_of_day(route, at) <= now.as_second());
            times.drain(..expired);
        }
        account
    }
}

/// Returns the time of the request that has to expire for the count to fall under `budget`, if it is not under it.
fn limiting_request(times: &[i64], budget: Option<u32>, now: Timestamp) -> Option<i64> {
    match budget? {
        // A budget of zero allows no request, so it is treated as if it had been used up just now.
        0 => Some(now.as_second()),
        budget => times.iter().rev().nth(budget as usize - 1).copied(),
    }
}

/// Returns how many requests of a day side work may take. Only a metered route limits them.
fn side_budget(route: &Route, side_cap: Option<u32>) -> Option<u32> {
    if !route.is_metered() {
        return None;
    }
    let cap = side_cap?;
    match route.per_day {
        Some(per_day) => Some(cap.min(per_day.get() / SIDE_SHARE_DIVISOR)),
        None => Some(cap),
    }
}

/// Returns when a request made `at` stops counting against the daily budget. Gemini resets its quotas at midnight in
/// California. Other hosts get a sliding window of 24 hours.
fn end_of_day(route: &Route, at: i64) -> i64 {
    if route.host.api() == Some(Api::Gemini)
        && let Some(midnight) = next_midnight_in_california(at)
    {
        return midnight;
    }
    at.saturating_add(SECONDS_PER_DAY)
}

fn next_midnight_in_california(at: i64) -> Option<i64> {
    let zone = TimeZone::posix(US_PACIFIC).ok()?;
    let local_time = Timestamp::from_second(at).ok()?.to_zoned_datetime(zone);
    let midnight = local_time.tomorrow().ok()?.start_of_day().ok()?;
    Some(midnight.timestamp().as_second())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Host;

    fn at(time: &str) -> Timestamp {
        time.parse().unwrap()
    }

    #[test]
    fn geminis_day_ends_at_midnight_in_california_and_others_slide() {
        for (host, asked, reset) in [
            ("gemini", "2026-01-10T07:59:00Z", "2026-01-10T08:00:00Z"),
            ("gemini", "2026-07-10T07:30:00Z", "2026-07-11T07:00:00Z"),
            ("gemini", "2026-03-08T09:00:00Z", "2026-03-09T07:00:00Z"),
            ("openai://example.com", "2026-07-10T07:30:00Z", "2026-07-11T07:30:00Z"),
        ] {
            let route = Route { per_day: NonZeroU32::new(1), ..Route::new(host.parse().unwrap(), "m") };
            let mut ledger = Ledger::default();
            ledger.record(&route, false, at(asked));
            assert_eq!(ledger.block(&route, None, at(asked)), Some(Throttle { until: at(reset), limit: Limit::Day }));
            assert_eq!(ledger.block(&route, None, at(reset)), None);
        }
    }

    #[test]
    fn a_minute_slides_and_side_work_gets_a_quarter_of_the_day() {
        let route =
            Route { per_minute: NonZeroU32::new(2), per_day: NonZeroU32::new(8), ..Route::new(Host::Local, "m") };
        let mut ledger = Ledger::default();
        ledger.record(&route, true, at("2026-01-01T00:00:00Z"));
        ledger.record(&route, true, at("2026-01-01T00:00:30Z"));
        let free = at("2026-01-01T00:01:00Z");
        let rate_limited = Throttle { until: free, limit: Limit::Rate };
        assert_eq!(ledger.block(&route, None, at("2026-01-01T00:00:40Z")), Some(rate_limited));
        assert_eq!(ledger.block(&route, None, free), None);
        assert_eq!(ledger.block(&route, Some(40), free).map(|block| block.limit), Some(Limit::SideCalls));
    }
}
