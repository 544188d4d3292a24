//! Chooses which of several models takes a request, within their budgets.
//!
//! Nothing here sends a request, sleeps or reads the clock.

mod attempts;
mod gemini;
mod ledger;

pub use attempts::{Attempts, Next};
pub use gemini::{free_gemini_limits, gemini_route, gemini_routes, gemini_version};
pub use ledger::{Block, Ledger, Limit};

use serde::Deserialize;
use std::fmt;
use std::num::NonZeroU32;

use crate::{Host, Reach};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// The cheapest.
    Lite,
    #[default]
    Fast,
    Smart,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Route {
    pub host: Host,
    pub model: String,
    #[serde(default)]
    pub tier: Tier,
    /// Requests.
    pub per_minute: Option<NonZeroU32>,
    pub per_day: Option<NonZeroU32>,
}

impl Route {
    pub fn new(host: Host, model: impl Into<String>) -> Self {
        Self { host, model: model.into(), tier: Tier::default(), per_minute: None, per_day: None }
    }

    /// Whether requests cost something, and so are counted across restarts.
    pub fn is_metered(&self) -> bool {
        self.host.reach() == Reach::Hosted || self.per_minute.is_some() || self.per_day.is_some()
    }
}

impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} on {}", self.model, self.host)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Fast,
    Smart,
    /// Work that the user did not ask for in so many words: summaries and samples.
    Side,
}

const HARD_TOPICS: &str = "refactor,architect,design pattern,debug,fix bug,optimi,performance,security,migrat,redesign";
const TASKS: &str = "implement,create,build,analy,explain,review,why";
const BREADTHS: &str = "multiple,across,entire,full,complete,all,complex,system,integration";

impl Purpose {
    /// Length counts in any language; the words only add to it.
    pub fn of(message: &str) -> Self {
        let lower = format!(" {} ", message.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " "));
        let has = |words: &str, end: &str| words.split(',').any(|word| lower.contains(&format!(" {word}{end}")));
        let is_long = message.len() > 300 || message.lines().count() > 5;
        if is_long || has(HARD_TOPICS, "") || (has(TASKS, "") && has(BREADTHS, " ")) { Self::Smart } else { Self::Fast }
    }

    /// Indexes of the routes to try, best first. Side work stays in the cheapest tier there is.
    pub fn order(self, routes: &[Route]) -> Vec<usize> {
        let cheapest = routes.iter().map(|route| route.tier).min().unwrap_or_default();
        let tiers: &[Tier] = match self {
            Self::Smart => &[Tier::Smart, Tier::Fast, Tier::Lite],
            Self::Fast => &[Tier::Fast, Tier::Lite, Tier::Smart],
            Self::Side => &[cheapest],
        };
        tiers.iter().flat_map(|&tier| (0..routes.len()).filter(move |&index| routes[index].tier == tier)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_or_hard_messages_go_to_the_smart_tier() {
        for (message, expected) in [
            ("what is 2 + 2?", Purpose::Fast),
            ("explain this small call", Purpose::Fast),
            ("Explain the entire module", Purpose::Smart),
            ("Refactoring plan?", Purpose::Smart),
            (&"почему ".repeat(30), Purpose::Smart),
        ] {
            assert_eq!(Purpose::of(message), expected, "{message}");
        }
    }
}
