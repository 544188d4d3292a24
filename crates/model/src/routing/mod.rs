//! Chooses which of several models takes a request, within their budgets.
//!
//! Nothing here sends a request, sleeps or reads the clock. The caller passes the time in, so that any schedule can be
//! tested at once.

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
