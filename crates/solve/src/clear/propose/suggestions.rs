//! The edits that the checker itself proposes.

use kinglet_runner::{Applicability, Suggestion};
use lazy_regex::regex_is_match;

use super::rules;
use crate::clear::candidate::{Basis, Candidate, Origin, Spot, offset_of};
use crate::edit::Edit;

pub fn safe(spot: &Spot) -> Vec<Candidate> {
    candidates(spot, Applicability::Safe, Basis::Exact, Origin::SafeFix)
}

pub fn unsure(spot: &Spot) -> Vec<Candidate> {
    candidates(spot, Applicability::Unsure, rules::basis_of_suggestion(spot), Origin::Suggestion)
}

/// Clippy marks some whole suggestions as incomplete. One that really has a blank does not pass the screen, or compile.
pub fn incomplete(spot: &Spot) -> Vec<Candidate> {
    let mut candidates = candidates(spot, Applicability::Incomplete, Basis::Tested, Origin::Suggestion);
    candidates.retain(|candidate| !candidate.edits.iter().any(|edit| regex_is_match!(r"/\*|\.\.|todo!", &edit.text)));
    candidates
}

fn candidates(spot: &Spot, applicability: Applicability, basis: Basis, origin: Origin) -> Vec<Candidate> {
    let suggestions = spot.finding.suggestions.iter().filter(|suggestion| suggestion.applicability == applicability);
    let candidate = |edits: Vec<Edit>| {
        let basis = if basis == Basis::Exact && may_break_others(spot, &edits) { Basis::Tested } else { basis };
        Candidate::new(basis, edits).by(origin)
    };
    suggestions.map(|suggestion| candidate(edits_of(spot, suggestion))).collect()
}

/// While the code does not build, an error that an edit to a declaration causes elsewhere looks like an old one.
fn may_break_others(spot: &Spot, edits: &[Edit]) -> bool {
    let is_in_body =
        |edit: &Edit| spot.anatomy.functions.iter().any(|function| function.body.contains(&edit.span.start));
    spot.finding.stops_build && !edits.iter().all(is_in_body)
}

pub fn edits_of(spot: &Spot, suggestion: &Suggestion) -> Vec<Edit> {
    let edits = suggestion.replacements.iter().map(|replacement| {
        let start = offset_of(spot.text(), replacement.start);
        Edit::new(start..offset_of(spot.text(), replacement.end).max(start), &replacement.text)
    });
    edits.collect()
}
