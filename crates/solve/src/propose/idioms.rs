//! Proposes fixes for a language's common pitfalls: a truthiness test where a null check was meant, a missing default,
//! or a regular expression that is off by one character. The rewrite rules are data in `kinglet-lang`.

use kinglet_lang::{Pattern, Rewrite, Span};

use super::{Candidate, CandidateSet, EnumeratorInput};
use crate::site::Site;

/// An expression with more bytes than this is rewritten only by its parts.
const MAX_EXPRESSION_BYTES: usize = 200;
const USUAL_TOTAL_WEIGHT: f32 = 8.0;

/// Lists every rewrite of the site's language that matches a condition, an expression or a part of a pattern.
pub(super) fn idioms(site: &Site, _: &EnumeratorInput) -> Vec<Candidate> {
    let anatomy = &site.anatomy;
    let templates = site.templates();
    let mut candidates = CandidateSet::new(site);
    rewrite_each(&mut candidates, anatomy.conditions.iter().chain(&anatomy.clauses), &templates.conditions);
    rewrite_each(&mut candidates, anatomy.compounds.iter().chain(&anatomy.statements), &templates.expressions);
    for span in anatomy.strings.iter().filter(|span| is_pattern(site, span)) {
        rewrite_parts(&mut candidates, span, &templates.patterns);
    }
    candidates.normalise(1.0, USUAL_TOTAL_WEIGHT)
}

/// Applies each rewrite to the whole of each span.
fn rewrite_each<'s>(candidates: &mut CandidateSet, spans: impl Iterator<Item = &'s Span>, rewrites: &[Rewrite]) {
    let site = candidates.site;
    for span in spans.filter(|span| span.len() <= MAX_EXPRESSION_BYTES) {
        for rewrite in rewrites {
            let Rewrite(weight, ..) = rewrite;
            if let Some(code) = rewrite.apply(site.code(span)) {
                candidates.add(*weight, span.clone(), code);
            }
        }
    }
}

/// Whether a string is a regular expression, by its form or by what it is given to.
pub(super) fn is_pattern(site: &Site, string: &Span) -> bool {
    let before = site.text()[..string.start].trim_end();
    site.code(string).starts_with(['r', '/']) || ["compile(", "RegExp("].iter().any(|call| before.ends_with(call))
}

/// Applies each rewrite to each part of `span` that it matches, one part at a time.
fn rewrite_parts(candidates: &mut CandidateSet, span: &Span, rewrites: &[Rewrite]) {
    let site = candidates.site;
    for Rewrite(weight, Pattern(pattern), replacement) in rewrites {
        for part in pattern.captures_iter(site.code(span)) {
            let mut text = String::new();
            part.expand(replacement, &mut text);
            let range = part.get_match().range();
            candidates.add(*weight, span.start + range.start..span.start + range.end, text);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::propose::results_of;

    #[test]
    fn well_known_traps_are_rewritten() {
        for (file, body, from, to) in [
            ("a.py", "if a.seen.get(b):\n        g()", "a.seen.get(b)", "b in a.seen"),
            ("a.py", "return [x for x in a if b and not x]", "not x", "x is None"),
            ("a.py", "return a or 5", "a or 5", "5 if a is None else a"),
            ("a.py", "return next(g(a, b))", "b))", "b), None)"),
            ("a.py", "return a.split(',')", "','", "',', 1"),
            ("a.py", "return re.match(r'^\\w+$', a)", "$", "\\Z"),
            ("a.js", "if (!a.limit) return b", "!a.limit", "a.limit === undefined"),
            ("a.ts", "return a.replace(/-/, b)", "/-/", "/-/g"),
        ] {
            let text = match file {
                "a.py" => format!("def f(a, b):\n    {body}\n"),
                _ => format!("function f(a, b) {{\n  {body}\n}}\n"),
            };
            assert!(results_of(idioms, file, &text, "").contains(&text.replace(from, to)), "{to}");
        }
    }
}
