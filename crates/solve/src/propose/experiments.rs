//! Proposes experiments: edits that force a condition or skip a statement, in order to locate the fault and not fix it.
//!
//! If one makes the failing test pass, the search gives that place priority, and reports it if no fix is found.

use kinglet_lang::{Span, line_number};

use super::{Candidate, CandidateSet, EditPurpose, EnumeratorInput};
use crate::edit::Edit;
use crate::site::Site;

/// How many bytes of some code a message quotes.
const MAX_QUOTE_BYTES: usize = 60;
const FORCED_CONDITION_WEIGHT: f32 = 1.0;
const SKIPPED_STATEMENT_WEIGHT: f32 = 0.3;
const USUAL_TOTAL_WEIGHT: f32 = 2.0;

/// Lists experiments that force each condition either way, and that skip each one-line statement.
pub(super) fn experiments(site: &Site, _: &EnumeratorInput) -> Vec<Candidate> {
    let mut candidates = CandidateSet::new(site);
    let [truth, falsehood] = &site.templates().truths;
    for condition in &site.anatomy.conditions {
        let mut force = |constant: &str, outcome: &str| {
            let purpose = EditPurpose::Experiment(format!("{} is taken to be {outcome}", quote_at(site, condition)));
            candidates.add_edit(purpose, FORCED_CONDITION_WEIGHT, Edit::new(condition.clone(), constant));
        };
        force(falsehood, "false");
        // Forcing a loop's condition to true would make the loop infinite.
        let is_loop = site.text()[..condition.start].trim_end_matches([' ', '(']).ends_with("while");
        if !is_loop {
            force(truth, "true");
        }
    }
    let nothing = if site.source.language.is_python() { "pass" } else { "" };
    for statement in site.anatomy.statements.iter().filter(|statement| !site.code(statement).contains('\n')) {
        let purpose = EditPurpose::Experiment(format!("{} is skipped", quote_at(site, statement)));
        candidates.add_edit(purpose, SKIPPED_STATEMENT_WEIGHT, Edit::new(statement.clone(), nothing));
    }
    candidates.normalise(1.0, USUAL_TOTAL_WEIGHT)
}

/// Says what an edit does, worded to follow "the test passes if".
pub fn describe(site: &Site, edit: &Edit) -> String {
    if edit.span.is_empty() {
        format!("{} is added on line {}", quote(&edit.text), line_number(site.text(), edit.span.start))
    } else if edit.text.trim().is_empty() {
        format!("{} is left out", quote_at(site, &edit.span))
    } else {
        format!("{} becomes {}", quote_at(site, &edit.span), quote(&edit.text))
    }
}

/// Quotes the code at `span`, and says which line it is on.
fn quote_at(site: &Site, span: &Span) -> String {
    format!("{} on line {}", quote(site.code(span)), line_number(site.text(), span.start))
}

/// Quotes the start of some code.
fn quote(code: &str) -> String {
    let code = code.trim();
    let first_line = code.lines().next().unwrap_or_default();
    let shown = &first_line[..first_line.floor_char_boundary(MAX_QUOTE_BYTES)];
    let rest = if shown.len() < code.len() { "..." } else { "" };
    format!("`{shown}{rest}`")
}
