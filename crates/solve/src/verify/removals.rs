//! Recognises edits that remove code. They often pass only because no test covers the removed code.

use kinglet_lang::{DefinitionKind, Span};
use lazy_regex::regex;

use crate::edit::names::{contains_word, is_built_in};
use crate::edit::{Edit, changed_words};
use crate::evidence::FaultEvidence;
use crate::project::Project;
use crate::site::Site;

/// Removing up to this many words, as in `+ 1` or `.lower()`, corrects an expression and does not drop it.
const MAX_STRAY_WORDS: usize = 4;

/// Whether `edit` takes a statement or a condition out of the site, and puts nothing in.
pub fn only_removes(site: &Site, edit: &Edit) -> bool {
    let new = site.edited(edit);
    let (removed, added) = changed_words(site.own_code(), &new);
    added.is_empty() && removed.len() > MAX_STRAY_WORDS
}

/// Whether `edit` takes away the last use of a variable, parameter or function, whose work is then done for nothing.
pub fn discards_work(site: &Site, edit: &Edit, evidence: &FaultEvidence, project: &Project) -> bool {
    let names = site.anatomy.variables.iter().chain(&site.anatomy.members);
    let replaced: Vec<_> = names.filter(|span| overlaps(edit, span)).map(|span| site.code(span)).collect();
    replaced.iter().any(|&name| {
        if is_built_in(site.source.language, name) || contains_word(&edit.text, name) {
            return false;
        }
        let lost_uses = replaced.iter().filter(|other| **other == name).count();
        let has_only_its_definition = project.mentions_of(name) == 1 + lost_uses;
        leaves_dead_store(site, edit, name) || (has_only_its_definition && is_function(evidence, name))
    })
}

fn is_function(evidence: &FaultEvidence, name: &str) -> bool {
    let mut definitions = evidence.sources.iter().flat_map(|source| &source.definitions);
    definitions.any(|definition| definition.kind == DefinitionKind::Function && definition.name == name)
}

/// Whether, without the uses that `edit` takes away, the variable `name` gets a value that nothing then reads.
fn leaves_dead_store(site: &Site, edit: &Edit, name: &str) -> bool {
    let variables = site.anatomy.variables.iter();
    let kept: Vec<_> = variables.filter(|span| site.code(span) == name && !overlaps(edit, span)).collect();
    let Some(last_store) = kept.iter().rfind(|span| is_store(site, span) && span.start < edit.span.start) else {
        return false;
    };
    let store_end = site.anatomy.statement_at(last_store.start).map_or(last_store.end, |statement| statement.end);
    if kept.iter().any(|other| other.start >= store_end) {
        return false;
    }
    // The next time round a loop, an earlier line may read it.
    let is_read_in = |body: &Span| kept.iter().any(|other| body.contains(&other.start) && !is_store(site, other));
    let is_read_by_loop = site.anatomy.loops.iter().any(|body| body.contains(&last_store.start) && is_read_in(body));
    name != site.definition.name && !is_read_by_loop
}

/// Whether the variable at `span` is a parameter, or the target of an assignment.
fn is_store(site: &Site, span: &Span) -> bool {
    span.start < site.body_start() || regex!(r"^(?:, \w+)* = ").is_match(site.text_after(span))
}

fn overlaps(edit: &Edit, span: &Span) -> bool {
    span.start < edit.span.end && edit.span.start < span.end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_is_dead_if_nothing_reads_it_afterwards() {
        for (body, name, expected) in [
            ("day = 1\n    if a:\n        day = g(day)\n    return h(a, [day])", "day", true),
            ("return g([a])", "a", true),
            ("day = 1\n    g(day)\n    return h([day])", "day", false),
            ("for b in a:\n        g(day)\n        day = b\n    return [day]", "day", false),
        ] {
            let site = Site::of_first_definition("a.py", &format!("def f(a):\n    {body}\n"));
            let last_use = site.text().find('[').unwrap()..site.text().find(']').unwrap();
            assert_eq!(leaves_dead_store(&site, &Edit::new(last_use, "["), name), expected, "{body}");
        }
    }
}
