//! The time limits of repair and guided mode, whose defaults grow for a slow model.
//!
//! Invariant: a limit that the user has set is never changed, and nothing is measured just to choose one.

use kinglet_model::Locality;
use std::time::Duration;

use super::Models;
use crate::env::Env;
use crate::settings::{SettingSource, Settings, path_of};

/// The default limits suit a model that writes at least this many tokens a second, as a 1.7B does on two cores.
const USUAL_WRITING_SPEED: f64 = 10.0;
/// A default limit grows to at most this multiple of itself.
const MAX_MULTIPLE: u32 = 4;

/// Work that goes on until it succeeds or its time is up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TimedWork {
    /// The search of `kinglet fix`.
    #[default]
    Repair,
    /// One request in guided mode.
    Guided,
}

impl TimedWork {
    /// Returns the limit as the settings give it, whatever the model.
    pub fn configured_time(self, settings: &Settings) -> Duration {
        Duration::from_secs(match self {
            Self::Repair => settings.fix.seconds,
            Self::Guided => settings.guided.seconds,
        })
    }

    fn setting(self) -> &'static str {
        match self {
            Self::Repair => "fix.seconds",
            Self::Guided => "guided.seconds",
        }
    }
}

impl Models {
    /// Returns the time that `work` may take with the model of the route `index`.
    pub(super) fn time_limit(&self, env: &Env, index: usize, work: TimedWork) -> Duration {
        let configured = work.configured_time(env.settings());
        if env.layers().source(&path_of(work.setting())) > Some(SettingSource::Default) {
            return configured;
        }
        configured * self.writing_speed(env, index).map_or(1, multiple_for)
    }

    fn writing_speed(&self, env: &Env, index: usize) -> Option<f64> {
        let observed = self.tokens_per_second.filter(|_| self.last == Some(index));
        let rated = self.rated_writing_speed(env, index);
        if self.is_local(index) {
            // Drafting makes some of the engine's replies look several times faster than the model is.
            observed.into_iter().chain(rated).reduce(f64::min)
        } else {
            // A server may have a GPU, which only its replies show.
            observed.or(rated)
        }
    }

    /// Predicts the speed of a model that runs on this machine from its size, which is known before it has loaded.
    fn rated_writing_speed(&self, env: &Env, index: usize) -> Option<f64> {
        let store = env.store?;
        let route = &self.routes[index];
        let file_bytes = if self.is_local(index) {
            store.describe(&route.model, &env.user.cancel).ok()?.file_bytes
        } else {
            self.info(index)
                .filter(|info| route.host.reach() == Locality::ThisMachine && !info.is_relayed)?
                .file_bytes?
        };
        Some(store.rated_throughput(&env.settings().load_options())?.speed_of(file_bytes).writing)
    }
}

/// Returns the multiple of a default limit that a model gets. It is whole, so that small changes of speed do not show.
fn multiple_for(writing_speed: f64) -> u32 {
    ((USUAL_WRITING_SPEED / writing_speed).ceil() as u32).clamp(1, MAX_MULTIPLE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slower_model_gets_more_time_up_to_the_cap() {
        for (speed, expected) in [(f64::INFINITY, 1), (80.0, 1), (10.0, 1), (8.5, 2), (4.0, 3), (1.0, 4), (0.0, 4)] {
            assert_eq!(multiple_for(speed), expected, "{speed}");
        }
    }
}
