//! What each model has been asked lately, and what its server has said about limits.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use super::Route;
use crate::{Api, Until};

const MINUTE: i64 = 60;
const DAY: i64 = 24 * 60 * 60;
/// Spelled out, since a machine may have no database of time zones.
const US_PACIFIC: &str = "PST8PDT,M3.2.0,M11.1.0";
/// Side work may take one request in this many of a day's budget.
const SIDE_SHARE: u32 = 4;

/// Times are seconds since 1970.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// Hosts whose terms the user has been told of.
    pub warned: BTreeSet<String>,
    models: BTreeMap<String, Account>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Account {
    requests: Vec<i64>,
    side_requests: Vec<i64>,
    refused: Option<(i64, Limit)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Rate,
    SideCalls,
    Day,
    NoQuota,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Block {
    pub until: Timestamp,
    pub limit: Limit,
}

/// When a request made `at` stops counting. Gemini's day ends at midnight in California; others slide.
fn end_of_day(route: &Route, at: i64) -> i64 {
    let midnight = || {
        let there = Timestamp::from_second(at).ok()?.to_zoned_datetime(TimeZone::posix(US_PACIFIC).ok()?);
        Some(there.tomorrow().ok()?.start_of_day().ok()?.timestamp().as_second())
    };
    (route.host.api() == Some(Api::Gemini)).then(midnight).flatten().unwrap_or(at.saturating_add(DAY))
}

impl Ledger {
    /// Also forgets what no longer counts.
    fn account(&mut self, route: &Route, now: Timestamp) -> &mut Account {
        let account = self.models.entry(route.to_string()).or_default();
        for times in [&mut account.requests, &mut account.side_requests] {
            times.sort_unstable();
            times.drain(..times.partition_point(|&at| end_of_day(route, at) <= now.as_second()));
        }
        account
    }

    /// Requests in the last minute, and in the day.
    pub fn used(&mut self, route: &Route, now: Timestamp) -> (usize, usize) {
        let requests = &self.account(route, now).requests;
        (requests.iter().filter(|&&at| at > now.as_second() - MINUTE).count(), requests.len())
    }

    /// What keeps `route` from being asked now. `side_cap` is given for side work.
    pub fn block(&mut self, route: &Route, side_cap: Option<u32>, now: Timestamp) -> Option<Block> {
        let account = self.account(route, now);
        // The request whose expiry brings the count under `most`.
        let oldest = |times: &[i64], most: Option<u32>| match most? {
            0 => Some(now.as_second()),
            most => times.iter().rev().nth(most as usize - 1).copied(),
        };
        let [per_minute, per_day] = [route.per_minute, route.per_day].map(|most| most.map(NonZeroU32::get));
        let side_cap = side_cap.filter(|_| route.is_metered());
        let side_cap = side_cap.map(|cap| per_day.map_or(cap, |most| cap.min(most / SIDE_SHARE)));
        let blocks = [
            oldest(&account.requests, per_minute).map(|at| (at.saturating_add(MINUTE), Limit::Rate)),
            oldest(&account.requests, per_day).map(|at| (end_of_day(route, at), Limit::Day)),
            oldest(&account.side_requests, side_cap).map(|at| (end_of_day(route, at), Limit::SideCalls)),
            account.refused,
        ];
        let blocks = blocks.into_iter().flatten();
        let blocks =
            blocks.filter_map(|(until, limit)| Some(Block { until: Timestamp::from_second(until).ok()?, limit }));
        blocks.filter(|block| block.until > now).max()
    }

    pub fn record(&mut self, route: &Route, is_side: bool, now: Timestamp) {
        let account = self.account(route, now);
        account.requests.push(now.as_second());
        account.side_requests.extend(is_side.then_some(now.as_second()));
    }

    /// The request last recorded was turned away, and so does not count.
    pub fn refuse(&mut self, route: &Route, until: Until, now: Timestamp) {
        let (tomorrow, account) = (end_of_day(route, now.as_second()), self.account(route, now));
        let turned_away = account.requests.pop();
        account.side_requests.pop_if(|at| Some(*at) == turned_away);
        account.refused = match until {
            Until::Unknown => None,
            Until::After(wait) => {
                let wait = SignedDuration::try_from(wait).unwrap_or(SignedDuration::MAX).as_secs().min(DAY);
                Some((now.as_second() + wait + 1, Limit::Rate))
            }
            Until::Tomorrow => Some((tomorrow, Limit::Day)),
            Until::Never => Some((tomorrow, Limit::NoQuota)),
        };
    }

    /// Forgets that a server refused `route`, for a user who has since paid or changed their key.
    pub fn forgive(&mut self, route: &Route, now: Timestamp) {
        self.account(route, now).refused = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
            assert_eq!(ledger.block(&route, None, at(asked)), Some(Block { until: at(reset), limit: Limit::Day }));
            assert_eq!(ledger.block(&route, None, at(reset)), None);
        }
    }

    #[test]
    fn a_minute_slides_and_side_work_gets_a_quarter_of_the_day() {
        let [per_minute, per_day] = [2, 8].map(NonZeroU32::new);
        let (route, mut ledger) =
            (Route { per_minute, per_day, ..Route::new(crate::Host::Local, "m") }, Ledger::default());
        ledger.record(&route, true, at("2026-01-01T00:00:00Z"));
        ledger.record(&route, true, at("2026-01-01T00:00:30Z"));
        let (free, limit) = (at("2026-01-01T00:01:00Z"), Limit::Rate);
        assert_eq!(ledger.block(&route, None, at("2026-01-01T00:00:40Z")), Some(Block { until: free, limit }));
        assert_eq!(ledger.block(&route, None, free), None);
        assert_eq!(ledger.block(&route, Some(40), free).map(|block| block.limit), Some(Limit::SideCalls));
    }
}
