//! Judges changes. A candidate is screened without running anything, and then by as few and as cheap
//! runs as will reject it.
//!
//! Invariant: only [`Verifier::confirm`], which runs the user's own command on the whole suite, can make
//! the [`Verified`] that lets a change be called a fix. A run with probes verifies nothing.

mod behaviour;
mod comparison;
mod harness;
mod screen;
mod variants;
mod verifier;

pub(crate) use behaviour::{Drift, Observer};
pub(crate) use comparison::test_ids;
pub use comparison::{Comparison, Regression, Verdict, affected_tests, is_prose, syntax_error};
pub(crate) use harness::Harness;
pub(crate) use screen::{Screen, discards_work, only_removes};
pub use verifier::Verified;
pub(crate) use verifier::{Attempt, Judgement, Verifier};
