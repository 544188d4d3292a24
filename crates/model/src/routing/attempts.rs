//! Decides, for one request, which route to try next and whether to wait, retry or give up.

use jiff::{SignedDuration, Timestamp};

use super::{Ledger, Limit, Purpose, Route, Throttle};
use crate::{Locality, ModelError, RetryAfter, ServerError};

/// If a preferred route becomes available within this time, the request waits for it rather than falling back.
const SHORT_WAIT: SignedDuration = SignedDuration::from_secs(15);
/// A route that is rate-limited for longer than this is treated as out of budget, and is not waited for.
const MAX_WAIT: SignedDuration = SignedDuration::from_mins(5);
/// The wait before a retry doubles with each failure, up to this many times.
const MAX_DOUBLINGS: u32 = 5;

/// What to do next with a request. A route is given by its index.
#[derive(Debug, PartialEq, Eq)]
pub enum NextAttempt {
    /// Ask this route, but not before that time.
    Ask(usize, Timestamp),
    /// Every remaining route is out of budget. This is the one that becomes available first.
    Spent(usize, Throttle),
    /// Every route has failed or been ruled out.
    Failed,
}

/// A route that may still take the request.
struct CandidateRoute {
    index: usize,
    failures: u32,
    not_before: Timestamp,
}

/// How a route is tried again after one kind of failure.
struct RetryPolicy {
    max_retries: u32,
    first_wait_seconds: i64,
}

/// The routes that are left for one request, and how each has fared so far.
pub struct Attempts {
    /// The routes that have not been ruled out, best first.
    candidates: Vec<CandidateRoute>,
    /// The daily cap on side work, if this request is side work.
    side_cap: Option<u32>,
    /// How often a busy route is asked again.
    retries: u32,
}

impl Attempts {
    /// Starts with every route that suits `purpose`.
    ///
    /// `side_calls` is the daily cap on side work, and `retries` is how often a busy route is asked again.
    pub fn new(routes: &[Route], purpose: Purpose, side_calls: u32, retries: u32) -> Self {
        let candidates = purpose
            .order(routes)
            .into_iter()
            .map(|index| CandidateRoute { index, failures: 0, not_before: Timestamp::UNIX_EPOCH })
            .collect();
        let side_cap = (purpose == Purpose::Side).then_some(side_calls);
        Self { candidates, side_cap, retries }
    }

    /// Chooses the best route that has not failed and is available within `SHORT_WAIT`, or else the one ready first.
    pub fn next(&self, routes: &[Route], ledger: &mut Ledger, now: Timestamp) -> NextAttempt {
        let mut waiting = Vec::new();
        let mut spent = Vec::new();
        for candidate in &self.candidates {
            let block = ledger.block(&routes[candidate.index], self.side_cap, now);
            let ready_at = block.map_or(now, |block| block.until).max(candidate.not_before);
            let wait = ready_at.duration_since(now);
            if let Some(block) = block
                && (block.limit != Limit::Rate || wait > MAX_WAIT)
            {
                spent.push((candidate.index, block));
            } else if candidate.failures == 0 && wait <= SHORT_WAIT {
                return NextAttempt::Ask(candidate.index, ready_at);
            } else {
                waiting.push((candidate.index, ready_at));
            }
        }
        if let Some((route, ready_at)) = waiting.into_iter().min_by_key(|(_, ready_at)| *ready_at) {
            return NextAttempt::Ask(route, ready_at);
        }
        // A route without any quota comes last, since waiting will not free it.
        match spent.into_iter().min_by_key(|(_, block)| (block.limit == Limit::NoQuota, block.until)) {
            Some((route, block)) => NextAttempt::Spent(route, block),
            None => NextAttempt::Failed,
        }
    }

    /// Keeps `route` from being chosen again for this request.
    pub fn rule_out(&mut self, route: usize) {
        self.candidates.retain(|candidate| candidate.index != route);
    }

    /// Records that `route` failed before producing any output, and either schedules a retry or rules the route out.
    pub fn failed(&mut self, routes: &[Route], route: usize, error: &ModelError, now: Timestamp) {
        let ModelError::Server { fault, .. } = error else {
            self.rule_out(route);
            return;
        };
        if matches!(fault, ServerError::Unauthorised(_) | ServerError::Unreachable(_)) {
            // The other models on the same host would fail in the same way.
            self.candidates.retain(|other| other.index == route || routes[other.index].host != routes[route].host);
        }
        let policy = self.retry_policy(fault, &routes[route]);
        match self.candidates.iter_mut().find(|candidate| candidate.index == route) {
            Some(candidate) if candidate.failures < policy.max_retries => {
                let wait_seconds = policy.first_wait_seconds << candidate.failures.min(MAX_DOUBLINGS);
                candidate.not_before = now + SignedDuration::from_secs(wait_seconds);
                candidate.failures += 1;
            }
            _ => self.rule_out(route),
        }
    }

    fn retry_policy(&self, fault: &ServerError, route: &Route) -> RetryPolicy {
        match fault {
            // The ledger already blocks this route. Allowing one retry keeps it among the candidates, so that `next`
            // can report it as `Spent`, with the time at which it is available again.
            ServerError::Limited { until: RetryAfter::Tomorrow | RetryAfter::Never, .. } => {
                RetryPolicy { max_retries: 1, first_wait_seconds: 0 }
            }
            ServerError::Limited { until: RetryAfter::After(_), .. } => {
                RetryPolicy { max_retries: self.retries.max(1), first_wait_seconds: 0 }
            }
            ServerError::Limited { until: RetryAfter::Unknown, .. } => {
                RetryPolicy { max_retries: self.retries, first_wait_seconds: 2 }
            }
            ServerError::Failed(_) => RetryPolicy { max_retries: self.retries.min(2), first_wait_seconds: 1 },
            ServerError::CutOff => RetryPolicy { max_retries: self.retries.min(1), first_wait_seconds: 0 },
            ServerError::Unreachable(_) if route.host.reach() > Locality::ThisMachine => {
                RetryPolicy { max_retries: self.retries.min(1), first_wait_seconds: 2 }
            }
            _ => RetryPolicy { max_retries: 0, first_wait_seconds: 0 },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Host;
    use crate::routing::Tier;
    use std::time::Duration;

    const SIDE_CALLS: u32 = 10;
    const RETRIES: u32 = 3;

    /// What becomes of a request when every route fails in the same way.
    struct Schedule {
        /// Each route that is asked, with the second at which it is.
        asked: Vec<(usize, i64)>,
        end: NextAttempt,
    }

    fn schedule(tiers: &[Tier], purpose: Purpose, fault: ServerError) -> Schedule {
        let routes: Vec<Route> = tiers
            .iter()
            .enumerate()
            .map(|(index, &tier)| Route { tier, ..Route::new(Host::Local, index.to_string()) })
            .collect();
        let error = ModelError::Server { host: String::new(), fault: fault.clone() };
        let mut attempts = Attempts::new(&routes, purpose, SIDE_CALLS, RETRIES);
        let mut ledger = Ledger::default();
        let mut asked = Vec::new();
        let mut now = Timestamp::UNIX_EPOCH;
        loop {
            match attempts.next(&routes, &mut ledger, now) {
                NextAttempt::Ask(route, at) => {
                    now = at;
                    asked.push((route, at.as_second()));
                    if let ServerError::Limited { until, .. } = fault {
                        ledger.refuse(&routes[route], until, now);
                    }
                    attempts.failed(&routes, route, &error, now);
                }
                end => return Schedule { asked, end },
            }
        }
    }

    fn limited(until: RetryAfter) -> ServerError {
        ServerError::Limited { message: String::new(), until }
    }

    #[test]
    fn every_model_is_tried_before_any_wait_and_the_waits_double() {
        let Schedule { asked, end } =
            schedule(&[Tier::Fast, Tier::Smart], Purpose::Smart, limited(RetryAfter::Unknown));
        assert_eq!(asked, [(1, 0), (0, 0), (1, 2), (0, 2), (1, 6), (0, 6), (1, 14), (0, 14)]);
        assert_eq!(end, NextAttempt::Failed);
    }

    #[test]
    fn a_servers_own_delay_is_kept_unless_it_is_long() {
        let after = |seconds| limited(RetryAfter::After(Duration::from_secs(seconds)));
        assert_eq!(schedule(&[Tier::Fast], Purpose::Fast, after(29)).asked[..2], [(0, 0), (0, 30)]);
        for fault in [after(3600), after(u64::MAX), limited(RetryAfter::Tomorrow), limited(RetryAfter::Never)] {
            let Schedule { asked, end } = schedule(&[Tier::Fast], Purpose::Fast, fault);
            assert_eq!(asked, [(0, 0)]);
            assert!(matches!(end, NextAttempt::Spent(0, _)), "{end:?}");
        }
    }

    #[test]
    fn side_work_stays_cheap_and_a_refused_key_is_not_tried_again() {
        let tiers = [Tier::Smart, Tier::Lite, Tier::Fast, Tier::Lite];
        assert_eq!(schedule(&tiers, Purpose::Side, ServerError::Rejected(String::new())).asked, [(1, 0), (3, 0)]);
        assert_eq!(schedule(&tiers, Purpose::Fast, ServerError::Unauthorised(String::new())).asked, [(2, 0)]);
    }
}
