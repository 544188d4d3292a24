//! A language's well-known traps: truthiness where a test for nothing was meant, a missing default, a
//! regular expression that is one sign off. The rewrites themselves are data in `kinglet-lang`.

use kinglet_lang::{Pattern, Rewrite, Span};

use super::{Candidate, Candidates, Material};
use crate::site::Site;

/// A longer expression is rewritten by its parts.
const LONGEST_EXPRESSION: usize = 200;

pub(super) fn idioms(site: &Site, _: &Material) -> Vec<Candidate> {
    let anatomy = &site.anatomy;
    let templates = site.templates();
    let mut found = Candidates::at(site);
    rewrite_each(&mut found, anatomy.conditions.iter().chain(&anatomy.clauses), &templates.conditions);
    rewrite_each(&mut found, anatomy.compounds.iter().chain(&anatomy.statements), &templates.expressions);
    for span in anatomy.strings.iter().filter(|span| is_pattern(site, span)) {
        rewrite_parts(&mut found, span, &templates.patterns);
    }
    found.sharing(1.0, 8.0)
}

fn rewrite_each<'s>(found: &mut Candidates, spans: impl Iterator<Item = &'s Span>, rewrites: &[Rewrite]) {
    let site = found.site;
    for span in spans.filter(|span| span.len() <= LONGEST_EXPRESSION) {
        for rewrite in rewrites {
            if let Some(code) = rewrite.apply(site.code(span)) {
                found.add(rewrite.0, span.clone(), code);
            }
        }
    }
}

/// Whether a string is a regular expression, by its form or by what it is given to.
pub(super) fn is_pattern(site: &Site, string: &Span) -> bool {
    let before = site.text()[..string.start].trim_end();
    site.code(string).starts_with(['r', '/']) || ["compile(", "RegExp("].iter().any(|call| before.ends_with(call))
}

fn rewrite_parts(found: &mut Candidates, span: &Span, rewrites: &[Rewrite]) {
    for Rewrite(weight, Pattern(pattern), replacement) in rewrites {
        for part in pattern.captures_iter(found.site.code(span)) {
            let mut text = String::new();
            part.expand(replacement, &mut text);
            let range = part.get_match().range();
            found.add(*weight, span.start + range.start..span.start + range.end, text);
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
