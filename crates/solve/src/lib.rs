//! Repair and guided mode: locate the code to change, propose small edits, and let the tests decide.
//!
//! A repair gathers `evidence` about the failing tests, ranks the suspect definitions in `locate`, and runs one
//! `search`, in which the modules of `propose` offer candidate edits and `verify` tests them. The failing tests that a
//! repair sets out to fix are called the chosen tests. Guided mode, in `guided`, starts from a user's request, and
//! `clear` from what a checker reports.
//!
//! Nothing here prompts the user or changes their files. A search returns a proposed patch, or what it learned about
//! the fault.

pub mod clear;
mod draft;
mod edit;
mod error;
mod evidence;
pub mod guided;
mod listing;
mod locate;
mod operation;
mod placeholders;
mod project;
mod prompting;
mod propose;
mod raises;
mod reading;
mod repair;
mod request;
pub mod review;
mod search;
mod signature;
mod site;
mod trials;
pub mod verify;
mod witness;

pub use error::RepairError;
pub use evidence::{Clues, RecentChange};
pub use listing::{code_in, indented};
pub use placeholders::{Placeholder, placeholders};
pub use propose::names_its_fix;
pub use repair::{Proposal, Repair, RepairOutcome, SuspectPlace};
pub use search::{Doubt, RepairProgress};
