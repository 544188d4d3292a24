//! Proposes edits for a list or set that is created empty and then only read, which suggests a missing insertion.

use kinglet_lang::{Span, fill};
use lazy_regex::{regex, regex_captures};

use super::{Candidate, CandidateSet, EnumeratorInput};
use crate::edit::names::is_built_in;
use crate::site::Site;

/// The weight of adding a value that nothing else uses.
const UNUSED_VALUE_WEIGHT: f32 = 10.0;
const USUAL_TOTAL_WEIGHT: f32 = 4.0;

/// Lists edits that add one of a later statement's variables to such a collection, right after that statement.
pub(super) fn collections(site: &Site, _: &EnumeratorInput) -> Vec<Candidate> {
    let mut candidates = CandidateSet::new(site);
    let statements = &site.anatomy.statements;
    for (index, creation) in statements.iter().enumerate() {
        let Some((name, template)) = unfilled_collection(site, creation) else { continue };
        for statement in statements[index + 1..].iter().filter(|statement| site.opens_line(statement.start)) {
            for value in values_in(site, statement).into_iter().filter(|value| *value != name) {
                let uses = site.anatomy.variables.iter().filter(|span| site.code(span) == value).count();
                let added = fill(template, "", &[("x", name), ("value", value)]) + site.terminator();
                let weight = if uses == 1 { UNUSED_VALUE_WEIGHT } else { 1.0 };
                candidates.add(weight, site.with_rest_of_line(statement), site.followed_by(statement, &added));
            }
        }
    }
    candidates.normalise(1.0, USUAL_TOTAL_WEIGHT)
}

/// If the statement creates an empty collection that is never added to, returns its name and the template for adding an
/// element.
fn unfilled_collection<'s>(site: &'s Site, statement: &Span) -> Option<(&'s str, &'static str)> {
    let (_, name, value) =
        regex_captures!(r"^(?:let mut |let |const |var )?(\w+)(?::[^=\n]+)? = (.+?);?$", site.code(statement))?;
    let (_, template) = site.templates().collections.iter().find(|(empty, _)| empty == value)?;
    let mut later_uses =
        site.anatomy.variables.iter().filter(|span| span.start >= statement.end && site.code(span) == name);
    let fills = regex!(r"\A(?:\.(?:push|append|add|insert|extend|update|unshift)\w*\(| [+|]?= |\[.*\] = )");
    let is_filled = later_uses.any(|span| fills.is_match(site.text_after(span)));
    if is_filled { None } else { Some((name, template.as_str())) }
}

/// Returns the variables of a statement, or none if it holds other statements.
fn values_in<'s>(site: &'s Site, statement: &Span) -> Vec<&'s str> {
    if site.anatomy.statements.iter().any(|other| other != statement && statement.contains(&other.start)) {
        return Vec::new();
    }
    let values = site.anatomy.variables.iter().filter(|span| statement.contains(&span.start) && !site.is_called(span));
    values.map(|span| site.code(span)).filter(|name| !is_built_in(site.source.language, name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::propose::results_of;

    #[test]
    fn only_a_collection_that_nothing_fills_gets_a_value() {
        let text = "def f(rows):\n    seen = set()\n    kept = []\n    for row in rows:\n        if row not in seen:\n            \
            kept.append(row)\n    return kept\n";
        let results = results_of(collections, "a.py", text, "");
        assert!(results.contains(&text.replace("append(row)", "append(row)\n            seen.add(row)")));
        assert!(results.iter().all(|result| result.matches("kept.append").count() == 1));
    }
}
