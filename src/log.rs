//! `KINGLET_LOG=debug` prints what Kinglet does to standard error: each request to a model, each candidate of a repair,
//! each program that it runs and each slash command.
//!
//! Invariant: users paste logs into bug reports, so API keys and other secrets are hidden in every line.

use kinglet_session::conceal_for_log;
use std::io::{self, Write};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::{self, time::Uptime};
use tracing_subscriber::prelude::*;

/// The name of each of Kinglet's crates begins with this.
const OWN_CRATES: &str = "kinglet";

/// Starts logging if `KINGLET_LOG` names a level.
///
/// Only Kinglet's own crates are logged. A library might print an API key in an encoding that would not be redacted.
pub fn start() {
    let Ok(setting) = std::env::var("KINGLET_LOG") else { return };
    let Ok(level) = setting.parse::<LevelFilter>() else { return };
    let lines = fmt::layer().with_writer(|| ConcealingStderr).with_timer(Uptime::default()).with_target(false);
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target(OWN_CRATES, level)).init();
}

/// Standard error, with secrets hidden. The formatter writes each event in one call, so a secret is never split across
/// two writes, where it would be missed.
struct ConcealingStderr;

impl Write for ConcealingStderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let concealed = conceal_for_log(&String::from_utf8_lossy(bytes));
        io::stderr().write_all(concealed.as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
