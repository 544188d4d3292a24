//! `KINGLET_LOG=debug` prints each step of a repair to standard error.

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::{self, time::Uptime};
use tracing_subscriber::prelude::*;

/// Only the search is traced, since what libraries trace may hold keys.
pub fn start() {
    if let Some(level) = std::env::var("KINGLET_LOG").ok().and_then(|level| level.parse::<LevelFilter>().ok()) {
        let lines = fmt::layer().with_writer(std::io::stderr).with_timer(Uptime::default()).with_target(false);
        tracing_subscriber::registry().with(lines).with(Targets::new().with_target("kinglet_solve", level)).init();
    }
}
