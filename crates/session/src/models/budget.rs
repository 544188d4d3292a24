//! Stores the ledger, which counts requests against each route's budgets, and describes budgets in messages. All of a
//! user's Kinglet processes share the ledger's file.

use jiff::Timestamp;
use kinglet_base::wording::time;
use kinglet_model::routing::{Ledger, Limit, Purpose, Route, Throttle};
use kinglet_workspace::{Places, Store, StoreError};
use std::fs::File;

use super::Models;
use crate::env::Env;

const FORMAT_VERSION: u32 = 1;
/// The user is warned when the requests left for the day fall to `budget / LOW_BUDGET_DIVISOR`.
const LOW_BUDGET_DIVISOR: usize = 5;

impl Models {
    /// Runs `work` on the ledger and the routes while holding the ledger's file lock, and saves any change.
    ///
    /// If the file cannot be used, `work` runs on the ledger in memory, so only the counts of other runs are lost.
    pub fn with_ledger<T>(&mut self, env: &Env, work: impl FnOnce(&mut Ledger, &[Route]) -> T) -> T {
        if !self.routes.iter().any(Route::is_metered) {
            return work(&mut self.ledger, &self.routes);
        }
        let places = &env.workspace.places;
        let _lock = lock_ledger(places);
        let store = Store::<Ledger>::new(places.data_path("budgets.json"), FORMAT_VERSION);
        let file = store.path().display();
        let mut on_disk = None;
        match store.load() {
            Ok(Some(ledger)) => {
                on_disk = serde_json::to_vec(&ledger).ok();
                self.ledger = ledger;
            }
            Err(StoreError::Later) => {
                self.warn_once(env, format!("{file} is from a later Kinglet, so budgets start anew; upgrade"));
                return work(&mut self.ledger, &self.routes);
            }
            Err(StoreError::Damaged) if store.path().metadata().is_ok_and(|metadata| metadata.len() > 0) => {
                self.warn_once(env, format!("{file} is damaged, so budgets start anew"));
            }
            Ok(None) | Err(StoreError::Damaged | StoreError::Unreadable(_)) => {}
        }
        let result = work(&mut self.ledger, &self.routes);
        if serde_json::to_vec(&self.ledger).ok() != on_disk
            && let Err(error) = store.save(&self.ledger)
        {
            self.warn_once(env, format!("budgets will not survive a restart: {error}"));
        }
        result
    }

    /// Counts a request against its route's budgets, and warns when the day's is running low.
    pub(super) fn spend(&mut self, env: &Env, route: &Route, purpose: Purpose) {
        if !route.is_metered() {
            return;
        }
        let (_, used_today) = self.with_ledger(env, |ledger, _| {
            ledger.record(route, purpose == Purpose::Side, Timestamp::now());
            ledger.used(route, Timestamp::now())
        });
        let Some(most) = route.per_day.map(|most| most.get() as usize) else { return };
        let left = most.saturating_sub(used_today);
        if left == most / LOW_BUDGET_DIVISOR || left <= 1 {
            env.user.warn(format!("{} has {left} of its {most} requests a day left", route.model));
        }
    }

    fn warn_once(&mut self, env: &Env, warning: String) {
        if self.warned.insert(warning.clone()) {
            env.user.warn(warning);
        }
    }
}

/// Waits for the ledger's lock, which is held until the file is dropped. If locking fails, the caller goes on unlocked.
fn lock_ledger(places: &Places) -> Option<File> {
    let file = places.data_path("budgets.lock").open_for_appending().ok()?;
    file.lock().ok()?;
    Some(file)
}

/// Says what `route` has used of its budgets, or nothing if it has none.
pub fn quota(ledger: &mut Ledger, route: &Route) -> String {
    let now = Timestamp::now();
    let (minute, day) = ledger.used(route, now);
    let parts = [
        route.per_minute.map(|most| format!("{minute} of {most} a minute")),
        route.per_day.map(|most| format!("{day} of {most} a day")),
        ledger.block(route, None, now).filter(|block| block.limit != Limit::Rate).map(explain),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// Says why a route cannot be asked, in words that follow "it is".
pub(super) fn explain(Throttle { until, limit }: Throttle) -> String {
    match limit {
        Limit::Rate => format!("rate-limited until {}", time(until)),
        Limit::Day => format!("spent for the day; it resets at {}", time(until)),
        Limit::SideCalls => format!("at its cap on summaries and samples (routing.side_calls) until {}", time(until)),
        Limit::NoQuota => "not in this key's quota".to_owned(),
    }
}
