//! Tells the user what a search has learned when it has found no fix.

use kinglet_base::wording::{excerpt, list};
use kinglet_solve::SuspectPlace;

const MAX_VALUES: usize = 5;
const MAX_VALUE_BYTES: usize = 60;
/// A test that any error satisfies passes in many ways, and a list of them all tells nothing.
const MAX_FINDINGS: usize = 3;

/// Names the likeliest place with its values, the experiments that made the test pass, and the other places.
pub fn describe(places: &[SuspectPlace]) -> String {
    let Some((likeliest, others)) = places.split_first() else { return "No place stood out.".to_owned() };
    let mut lines = vec![format!("The fault is likeliest in {}.", likeliest.name)];
    if let Some((line, values)) = &likeliest.values {
        lines.push(format!("When the failing test last reached line {line}:"));
        let shown = values.iter().take(MAX_VALUES);
        lines.extend(shown.map(|(name, value)| format!("  {name} = {}", excerpt(value, MAX_VALUE_BYTES))));
    }
    let findings = places.iter().flat_map(|place| place.findings.iter().map(|finding| (&place.name, finding)));
    for (place, finding) in findings.take(MAX_FINDINGS) {
        lines.push(format!("In {place}, a failing test passes if {finding}."));
    }
    if places.iter().any(|place| !place.findings.is_empty()) {
        lines.push("That is no fix: it breaks other tests, or switches code off.".to_owned());
    }
    if !others.is_empty() {
        lines.push(format!("Also suspect: {}.", list(others.iter().map(|place| &place.name))));
    }
    lines.join("\n")
}
