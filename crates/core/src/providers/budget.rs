//! The ledger on disk, which every Kinglet of this user shares, and how budgets are put into words.

use jiff::Timestamp;
use kinglet_model::routing::{Block, Ledger, Limit, Route};
use kinglet_workspace::platform::create_private_folder;
use kinglet_workspace::write_own_file;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};

use super::Providers;
use crate::session::Session;
use crate::wording::time;

const FORMAT_VERSION: u32 = 1;

/// `budgets.json`
#[derive(Serialize, Deserialize)]
struct Stored<L> {
    version: u32,
    #[serde(flatten)]
    ledger: L,
}

impl Providers {
    /// A file that cannot be used costs only the memory of earlier runs.
    pub fn with_ledger<T>(&mut self, session: &Session, work: impl FnOnce(&mut Ledger, &[Route]) -> T) -> T {
        if !self.routes.iter().any(Route::is_metered) {
            return work(&mut self.ledger, &self.routes);
        }
        let folder = &session.workspace.places.data;
        let file = folder.join("budgets.json");
        let lock = create_private_folder(folder).and_then(|()| File::create(folder.join("budgets.lock")));
        let _ = lock.as_ref().map(File::lock);
        let before = fs::read(&file).unwrap_or_default();
        let version = serde_json::from_slice::<serde_json::Value>(&before).ok().and_then(|it| it["version"].as_u64());
        if version > Some(FORMAT_VERSION.into()) {
            self.warn_once(
                session,
                format!("{} is from a later Kinglet, so budgets start anew; upgrade", file.display()),
            );
            return work(&mut self.ledger, &self.routes);
        }
        match serde_json::from_slice::<Stored<Ledger>>(&before) {
            Ok(stored) => self.ledger = stored.ledger,
            Err(_) if before.is_empty() => {}
            Err(_) => self.warn_once(session, format!("{} is damaged, so budgets start anew", file.display())),
        }
        let result = work(&mut self.ledger, &self.routes);
        let after = serde_json::to_vec(&Stored { version: FORMAT_VERSION, ledger: &self.ledger }).unwrap_or_default();
        if after != before
            && let Err(error) = write_own_file(&file, &after)
        {
            self.warn_once(session, format!("budgets will not survive a restart: {error}"));
        }
        result
    }

    fn warn_once(&mut self, session: &Session, warning: String) {
        if self.agreed.insert(warning.clone()) {
            session.user.warn(warning);
        }
    }
}

/// What `route` has used of its budgets; empty if it has none.
pub fn quota(ledger: &mut Ledger, route: &Route) -> String {
    let now = Timestamp::now();
    let (minute, day) = ledger.used(route, now);
    let parts = [
        route.per_minute.map(|most| format!("{minute} of {most} a minute")),
        route.per_day.map(|most| format!("{day} of {most} a day")),
        ledger.block(route, None, now).filter(|block| block.limit != Limit::Rate).map(explain),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

pub fn explain(Block { until, limit }: Block) -> String {
    match limit {
        Limit::Rate => format!("rate-limited until {}", time(until)),
        Limit::Day => format!("spent for the day; it resets at {}", time(until)),
        Limit::SideCalls => format!("at its cap on summaries and samples (routing.side_calls) until {}", time(until)),
        Limit::NoQuota => "not in this key's quota".to_owned(),
    }
}
