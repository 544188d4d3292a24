//! A condition that lacks a clause, or should be another that the project has.

use super::{MAX_OF_A_KIND, SiteScope};
use crate::propose::CandidateSet;

/// Multiplies the weight of a condition that takes the place of the site's own, and is not joined to it.
const REPLACEMENT_FACTOR: f32 = 0.5;

impl<'s> SiteScope<'s> {
    /// Puts a condition from elsewhere beside each of the site's, and in its place.
    pub(super) fn conditions(&self) -> CandidateSet<'s> {
        let site = self.site;
        let others = self.fitting(&self.phrases.conditions, MAX_OF_A_KIND);
        let mut candidates = CandidateSet::new(site);
        for span in &site.anatomy.conditions {
            let code = site.code(span);
            for (other, weight) in others.iter().filter(|(other, _)| !code.contains(other)) {
                for operator in [&site.templates().and, &site.templates().or] {
                    candidates.add(*weight, span.clone(), format!("{code} {operator} {other}"));
                }
                candidates.add(weight * REPLACEMENT_FACTOR, span.clone(), other);
            }
        }
        candidates
    }
}
