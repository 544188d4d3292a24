//! Judges changes. A candidate is screened without running anything, and then by as few and as cheap
//! runs as will reject it.
//!
//! Invariant: only [`Verifier::confirm`], which runs the user's own command on the whole suite, can make
//! the [`Verified`] that lets a change be called a fix. A run with probes verifies nothing.

mod affected;
mod attempt;
mod behaviour;
mod cheats;
mod checks;
mod comparison;
mod harness;
mod reach;
mod removals;
mod screen;
mod suites;
mod syntax;
mod tampering;
mod variants;
mod verdict;
mod verifier;

pub use affected::is_prose;
pub(crate) use affected::{affected_tests, test_ids};
pub(crate) use attempt::Attempt;
pub(crate) use behaviour::{Drift, Observer};
pub use checks::judge_checks;
pub(crate) use harness::Harness;
pub(crate) use reach::ChangeCoverage;
pub(crate) use removals::{discards_work, only_removes};
pub(crate) use screen::{CandidateScreen, RunMode};
pub use suites::{Suites, TestSetup};
pub use syntax::syntax_error;
pub use verdict::{Change, Regression, Verdict};
pub use verifier::Verified;
pub(crate) use verifier::{Judgement, Verifier};
