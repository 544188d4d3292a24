//! Changes that are no fix, but show where one is needed: a condition forced, or a statement skipped.
//!
//! Where one makes the failing test pass, the search looks harder, and the user is told if nothing better turns up.

use kinglet_lang::{Span, line_number};

use super::{Candidate, Candidates, Material, Purpose};
use crate::edit::Edit;
use crate::site::Site;

/// As much of some code as a message quotes.
const LONGEST_QUOTE: usize = 60;

pub(super) fn experiments(site: &Site, _: &Material) -> Vec<Candidate> {
    let mut found = Candidates::at(site);
    let [truth, falsehood] = &site.templates().truths;
    for condition in &site.anatomy.conditions {
        // A loop that is forced on never ends.
        let is_loop = site.text()[..condition.start].trim_end_matches([' ', '(']).ends_with("while");
        for (constant, outcome) in [(falsehood, "false"), (truth, "true")].into_iter().take(if is_loop { 1 } else { 2 })
        {
            let purpose = Purpose::Experiment(format!("{} is taken to be {outcome}", quote(site, condition)));
            found.add_for(purpose, 1.0, Edit::new(condition.clone(), constant));
        }
    }
    let nothing = if site.source.language.is_python() { "pass" } else { "" };
    for statement in site.anatomy.statements.iter().filter(|statement| !site.code(statement).contains('\n')) {
        let purpose = Purpose::Experiment(format!("{} is skipped", quote(site, statement)));
        found.add_for(purpose, 0.3, Edit::new(statement.clone(), nothing));
    }
    found.sharing(1.0, 2.0)
}

/// What an edit does, as it would follow "the test passes if".
pub fn describe(site: &Site, edit: &Edit) -> String {
    if edit.span.is_empty() {
        format!("{} is added on line {}", opening(&edit.text), line_number(site.text(), edit.span.start))
    } else if edit.text.trim().is_empty() {
        format!("{} is left out", quote(site, &edit.span))
    } else {
        format!("{} becomes {}", quote(site, &edit.span), opening(&edit.text))
    }
}

fn quote(site: &Site, span: &Span) -> String {
    format!("{} on line {}", opening(site.code(span)), line_number(site.text(), span.start))
}

fn opening(code: &str) -> String {
    let code = code.trim();
    let first_line = code.lines().next().unwrap_or_default();
    let shown = &first_line[..first_line.floor_char_boundary(LONGEST_QUOTE)];
    let rest = if shown.len() < code.len() { "..." } else { "" };
    format!("`{shown}{rest}`")
}
