//! Chooses which of several models takes a request, within their budgets.
//!
//! The entry point is [`Attempts`]. The caller makes one for each request, asks [`Attempts::next`] which [`Route`] (a
//! model on a host) to try and when, and reports each failure to [`Attempts::failed`]. The [`Ledger`] tracks how much
//! of each route's budget has been used.
//!
//! Nothing here sends a request, sleeps or reads the clock. The caller passes the time in, so that any schedule can be
//! tested without waiting.

mod attempts;
mod gemini;
mod ledger;
mod purpose;
mod route;

pub use attempts::{Attempts, NextAttempt};
pub(crate) use gemini::gemini_version;
pub use gemini::{gemini_route, gemini_routes};
pub use ledger::{Ledger, Limit, Throttle};
pub use purpose::Purpose;
pub use route::{Route, Tier};
