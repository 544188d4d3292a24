//! Repair and guided mode: find the place, propose small edits, and let the tests decide.
//!
//! A repair gathers `evidence`, ranks the definitions in `locate`, and runs one `search` in which the
//! modules of `propose` offer candidates and `verify` judges them. Nothing here asks the user or
//! changes their files. A search returns a proposal, or what it learned.

mod edit;
mod error;
mod evidence;
pub mod guided;
mod listing;
mod locate;
mod placeholders;
mod project;
mod propose;
mod reading;
mod repair;
mod search;
mod site;
pub mod verify;

pub use error::RepairError;
pub use evidence::{Clues, RecentChange};
pub use listing::{code_in, indented};
pub use placeholders::{Placeholder, placeholders};
pub use propose::names_its_fix;
pub use repair::{Proposal, Repair, RepairOutcome, SuspectPlace};
pub use search::{Doubt, RepairProgress};
