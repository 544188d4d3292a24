//! A list or a set that is made empty and then only read. Whatever was to go into it has been left out.

use kinglet_lang::{Span, fill, line_end};
use lazy_regex::{regex, regex_captures};

use super::{Candidate, Candidates, Material};
use crate::edit::names::is_built_in;
use crate::site::Site;

/// Multiplies the weight of a value that nothing else uses.
const UNUSED_BOOST: f32 = 10.0;

pub(super) fn fillings(site: &Site, _: &Material) -> Vec<Candidate> {
    let mut found = Candidates::at(site);
    let statements = &site.anatomy.statements;
    for (index, made) in statements.iter().enumerate() {
        let Some((name, template)) = empty_collection(site, made) else { continue };
        for statement in statements[index + 1..].iter().filter(|statement| site.opens_line(statement.start)) {
            let lines = statement.start..line_end(site.text(), statement.end);
            for value in values_in(site, statement).into_iter().filter(|value| *value != name) {
                let uses = site.anatomy.variables.iter().filter(|span| site.code(span) == value).count();
                let added = fill(template, "", &[("x", name), ("value", value)]) + site.terminator();
                let text = format!("{}\n{}{added}", site.code(&lines), site.indent_at(statement.start));
                found.add(if uses == 1 { UNUSED_BOOST } else { 1.0 }, lines.clone(), text);
            }
        }
    }
    found.sharing(1.0, 4.0)
}

/// The name that a statement gives to an empty collection which nothing fills, and the template that would.
fn empty_collection<'s>(site: &'s Site, statement: &Span) -> Option<(&'s str, &'static str)> {
    let (_, name, value) =
        regex_captures!(r"^(?:let mut |let |const |var )?(\w+)(?::[^=\n]+)? = (.+?);?$", site.code(statement))?;
    let (_, template) = site.templates().collections.iter().find(|(empty, _)| empty == value)?;
    let mut later_uses =
        site.anatomy.variables.iter().filter(|span| span.start >= statement.end && site.code(span) == name);
    let fills = regex!(r"\A(?:\.(?:push|append|add|insert|extend|update|unshift)\w*\(| [+|]?= |\[.*\] = )");
    (!later_uses.any(|span| fills.is_match(&site.text()[span.end..]))).then_some((name, template))
}

/// The variables of a statement that holds no others.
fn values_in<'s>(site: &'s Site, statement: &Span) -> Vec<&'s str> {
    let holds_others =
        site.anatomy.statements.iter().any(|other| other != statement && statement.contains(&other.start));
    let is_value = |span: &&Span| statement.contains(&span.start) && !site.text()[span.end..].starts_with('(');
    let names = site.anatomy.variables.iter().filter(is_value).map(|span| site.code(span));
    names.filter(|name| !holds_others && !is_built_in(site.source.language, name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::propose::results_of;

    #[test]
    fn only_a_collection_that_nothing_fills_gets_a_value() {
        let text = "def f(rows):\n    seen = set()\n    kept = []\n    for row in rows:\n        if row not in seen:\n            \
            kept.append(row)\n    return kept\n";
        let results = results_of(fillings, "a.py", text, "");
        assert!(results.contains(&text.replace("append(row)", "append(row)\n            seen.add(row)")));
        assert!(results.iter().all(|result| result.matches("kept.append").count() == 1));
    }
}
