//! One model that a request may be sent to, as the settings describe it.

use serde::Deserialize;
use std::fmt;
use std::num::NonZeroU32;

use crate::{Host, Locality};

/// How capable a model is, ordered from the cheapest to the best.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// The cheapest models, which take side work.
    Lite,
    /// The models that take ordinary requests.
    #[default]
    Fast,
    /// The best models, which take hard requests.
    Smart,
}

/// A model on a host, with its tier and its budgets.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Route {
    /// Where the model runs.
    pub host: Host,
    /// The name by which the host knows the model.
    pub model: String,
    /// How capable the model is, which decides the requests that it gets first.
    #[serde(default)]
    pub tier: Tier,
    /// The most requests that may be sent in a minute, if there is such a budget.
    pub per_minute: Option<NonZeroU32>,
    /// The most requests that may be sent in a day, if there is such a budget.
    pub per_day: Option<NonZeroU32>,
}

impl Route {
    /// Makes a route in the default tier, with no budgets.
    pub fn new(host: Host, model: impl Into<String>) -> Self {
        Self { host, model: model.into(), tier: Tier::default(), per_minute: None, per_day: None }
    }

    /// Whether requests cost something, and so are counted across restarts.
    pub fn is_metered(&self) -> bool {
        self.host.reach() == Locality::Hosted || self.per_minute.is_some() || self.per_day.is_some()
    }
}

impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} on {}", self.model, self.host)
    }
}
