//! One request's way through the routes: fall back, wait, back off, or give up.

use jiff::{SignedDuration, Timestamp};

use super::{Block, Ledger, Limit, Purpose, Route};
use crate::{Fault, ModelError, Reach, Until};

/// A better model that is free this soon is worth waiting for.
const SHORT_WAIT: SignedDuration = SignedDuration::from_secs(15);
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(5);

#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    /// Ask this route, but not before that time.
    Ask(usize, Timestamp),
    /// Every route that has not failed is over a budget; this one is free first.
    Spent(usize, Block),
    Failed,
}

struct Chance {
    route: usize,
    failures: u32,
    not_before: Timestamp,
}

pub struct Attempts {
    chances: Vec<Chance>,
    side_cap: Option<u32>,
    /// How often a busy route is asked again.
    retries: u32,
}

impl Attempts {
    pub fn new(routes: &[Route], purpose: Purpose, side_calls: u32, retries: u32) -> Self {
        let chance = |route| Chance { route, failures: 0, not_before: Timestamp::UNIX_EPOCH };
        let chances = purpose.order(routes).into_iter().map(chance).collect();
        Self { chances, side_cap: (purpose == Purpose::Side).then_some(side_calls), retries }
    }

    pub fn next(&self, routes: &[Route], ledger: &mut Ledger, now: Timestamp) -> Next {
        let (mut waiting, mut spent) = (Vec::new(), Vec::new());
        for chance in &self.chances {
            let block = ledger.block(&routes[chance.route], self.side_cap, now);
            let ready = block.map_or(now, |block| block.until).max(chance.not_before);
            let wait = ready.duration_since(now);
            match block {
                Some(block) if block.limit != Limit::Rate || wait > LONGEST_WAIT => spent.push((block, chance.route)),
                _ if chance.failures == 0 && wait <= SHORT_WAIT => return Next::Ask(chance.route, ready),
                _ => waiting.push((ready, chance.route)),
            }
        }
        let soonest = spent.into_iter().min_by_key(|(block, _)| (block.limit == Limit::NoQuota, block.until));
        match (waiting.into_iter().min_by_key(|(ready, _)| *ready), soonest) {
            (Some((ready, route)), _) => Next::Ask(route, ready),
            (None, Some((block, route))) => Next::Spent(route, block),
            (None, None) => Next::Failed,
        }
    }

    pub fn rule_out(&mut self, route: usize) {
        self.chances.retain(|chance| chance.route != route);
    }

    /// `route` failed before it had said anything.
    pub fn failed(&mut self, routes: &[Route], route: usize, error: &ModelError, now: Timestamp) {
        let fault = if let ModelError::Server { fault, .. } = error { Some(fault) } else { None };
        let (retries, first_wait) = match fault {
            // The ledger keeps these out, and knows until when.
            Some(Fault::Limited { until: Until::Tomorrow | Until::Never, .. }) => (1, 0),
            Some(Fault::Limited { until: Until::After(_), .. }) => (self.retries.max(1), 0),
            Some(Fault::Limited { .. }) => (self.retries, 2),
            Some(Fault::Failed(_)) => (self.retries.min(2), 1),
            Some(Fault::CutOff) => (self.retries.min(1), 0),
            Some(Fault::Unreachable(_)) if routes[route].host.reach() > Reach::ThisMachine => (self.retries.min(1), 2),
            _ => (0, 0),
        };
        if matches!(fault, Some(Fault::Unauthorised(_) | Fault::Unreachable(_))) {
            self.chances.retain(|other| other.route == route || routes[other.route].host != routes[route].host);
        }
        match self.chances.iter_mut().find(|chance| chance.route == route) {
            Some(chance) if chance.failures < retries => {
                chance.not_before = now + SignedDuration::from_secs(first_wait << chance.failures.min(5));
                chance.failures += 1;
            }
            _ => self.rule_out(route),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Host;
    use crate::routing::Tier;
    use std::time::Duration;

    /// Each route that is asked, with the second at which, when every one fails with `fault`.
    fn schedule(tiers: &[Tier], purpose: Purpose, fault: Fault) -> (Vec<(usize, i64)>, Next) {
        let route = |(index, &tier)| Route { tier, ..Route::new(Host::Local, format!("{index}")) };
        let routes: Vec<_> = tiers.iter().enumerate().map(route).collect();
        let (mut attempts, mut ledger) = (Attempts::new(&routes, purpose, 10, 3), Ledger::default());
        let (mut asked, mut now) = (Vec::new(), Timestamp::UNIX_EPOCH);
        loop {
            match attempts.next(&routes, &mut ledger, now) {
                Next::Ask(route, at) => {
                    now = at;
                    asked.push((route, at.as_second()));
                    if let Fault::Limited { until, .. } = fault {
                        ledger.refuse(&routes[route], until, now);
                    }
                    attempts.failed(
                        &routes,
                        route,
                        &ModelError::Server { host: String::new(), fault: fault.clone() },
                        now,
                    );
                }
                end => return (asked, end),
            }
        }
    }

    fn limited(until: Until) -> Fault {
        Fault::Limited { message: String::new(), until }
    }

    #[test]
    fn every_model_is_tried_before_any_wait_and_the_waits_double() {
        let (asked, end) = schedule(&[Tier::Fast, Tier::Smart], Purpose::Smart, limited(Until::Unknown));
        assert_eq!(asked, [(1, 0), (0, 0), (1, 2), (0, 2), (1, 6), (0, 6), (1, 14), (0, 14)]);
        assert_eq!(end, Next::Failed);
    }

    #[test]
    fn a_servers_own_delay_is_kept_unless_it_is_long() {
        let after = |seconds| limited(Until::After(Duration::from_secs(seconds)));
        assert_eq!(schedule(&[Tier::Fast], Purpose::Fast, after(29)).0[..2], [(0, 0), (0, 30)]);
        for fault in [after(3600), after(u64::MAX), limited(Until::Tomorrow), limited(Until::Never)] {
            let (asked, end) = schedule(&[Tier::Fast], Purpose::Fast, fault);
            assert!(asked == [(0, 0)] && matches!(end, Next::Spent(0, _)), "{asked:?} {end:?}");
        }
    }

    #[test]
    fn side_work_stays_cheap_and_a_refused_key_is_not_tried_again() {
        let tiers = [Tier::Smart, Tier::Lite, Tier::Fast, Tier::Lite];
        assert_eq!(schedule(&tiers, Purpose::Side, Fault::Rejected(String::new())).0, [(1, 0), (3, 0)]);
        assert_eq!(schedule(&tiers, Purpose::Fast, Fault::Unauthorised(String::new())).0, [(2, 0)]);
    }
}
