//! What the tests have taught about edits that the checkers accept.

use std::collections::{HashMap, HashSet};

use super::candidate::{Assumption, Basis, Candidate};
use super::ledger::{EditKey, Finding, Step};

#[derive(Default)]
pub struct Restrictions {
    /// The edits that break something, each with a reason for the user.
    pub banned: HashMap<EditKey, String>,
    /// The rules whose edits have broken something so often that no more are tried, each with such a reason.
    pub banned_codes: HashMap<String, String>,
    /// The edits that are only guesses, since no test vouches for them.
    pub unproven: HashSet<EditKey>,
    /// The values with which tests fail.
    pub avoided: Vec<Assumption>,
}

impl Restrictions {
    /// Whether `step` would not be taken in the same way again.
    pub fn touches(&self, step: &Step) -> bool {
        self.banned.contains_key(&step.key)
            || self.unproven.contains(&step.key)
            || self.banned_codes.contains_key(&step.finding.code)
    }

    /// Returns `candidate` with the basis that it has now, unless it has been ruled out.
    pub fn apply(
        &self,
        finding: &mut Finding,
        key: &EditKey,
        mut candidate: Candidate,
        has_tests: bool,
    ) -> Option<Candidate> {
        if finding.rejected.contains(key) {
            return None;
        }
        let is_avoided = candidate.assumptions.iter().any(|assumption| self.avoided.contains(assumption));
        let reason = self.banned.get(key).cloned().or(is_avoided.then(|| "tests fail with each value".to_owned()));
        if let Some(reason) = reason {
            finding.reject(key.clone(), reason);
            return None;
        }
        if (candidate.basis != Basis::Exact && !has_tests) || self.unproven.contains(key) {
            candidate.basis = Basis::Guess;
        }
        Some(candidate)
    }
}
