//! `KINGLET_LOG=debug` prints each step of a repair to standard error.

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::{self, time::Uptime};
use tracing_subscriber::prelude::*;

/// Starts to log if `KINGLET_LOG` names a level. Only the search is traced, since what libraries trace may hold keys.
pub fn start() {
    let Ok(setting) = std::env::var("KINGLET_LOG") else { return };
    let Ok(level) = setting.parse::<LevelFilter>() else { return };
    let lines = fmt::layer().with_writer(std::io::stderr).with_timer(Uptime::default()).with_target(false);
    let only_the_search = Targets::new().with_target("kinglet_solve", level);
    tracing_subscriber::registry().with(lines).with(only_the_search).init();
}
