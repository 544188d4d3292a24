//! Judges changes. A candidate is screened without running anything, and then by as few and as cheap
//! runs as will reject it.
//!
//! Invariant: only [`Verifier::confirm`], which runs the user's own command on the whole suite, can make
//! the [`Verified`] that lets a change be called a fix. A run with probes verifies nothing.

mod affected;
mod behaviour;
mod checks;
mod comparison;
mod harness;
mod reach;
mod screen;
mod suites;
mod syntax;
mod tampering;
mod variants;
mod verdict;
mod verifier;

pub use affected::is_prose;
pub(crate) use affected::{affected_tests, test_ids};
pub(crate) use behaviour::{Drift, Observer};
pub(crate) use harness::Harness;
pub(crate) use screen::{Screen, discards_work, only_removes};
pub use suites::{Suites, TestSetup};
pub use syntax::syntax_error;
pub use verdict::{Change, Regression, Verdict};
pub use verifier::Verified;
pub(crate) use verifier::{Attempt, Judgement, Verifier};
