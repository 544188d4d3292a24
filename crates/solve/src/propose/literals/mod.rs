//! Corrects strings, patterns and tables, using the difference between a test's expected and actual values.

mod strings;
mod tables;

use kinglet_lang::{DefinitionKind, Span};
use lazy_regex::regex;

use super::{Candidate, CandidateSet, EnumeratorInput};
use crate::site::Site;

/// Multiplies the chance when the site is not a table or a constant, since wrong literals are a rarer fault there.
const IN_FUNCTION_FACTOR: f32 = 0.2;
/// Rewriting strings and extending tables each get this part of the chance.
const PART: f32 = 0.5;
const USUAL_REWRITES_WEIGHT: f32 = 2.0;
const USUAL_EXTENSIONS_WEIGHT: f32 = 3.0;

/// Lists edits that rewrite a string to what a test expects, or add what a test mentions to a table or a pattern.
pub(super) fn literals(site: &Site, input: &EnumeratorInput) -> Vec<Candidate> {
    let mut rewrites = CandidateSet::new(site);
    let mut extensions = CandidateSet::new(site);
    for (symptom, symptom_rank) in input.evidence.symptoms.iter().zip(1..) {
        // Either side may be the expected one.
        if let Some([left, right]) = &symptom.compared {
            strings::add_rewrites(&mut rewrites, left, right);
            strings::add_rewrites(&mut rewrites, right, left);
        }
        let keys = tables::likely_keys(symptom);
        for (key, key_rank) in keys.iter().zip(1..) {
            let weight = 1.0 / (symptom_rank * key_rank) as f32;
            tables::add_rows(&mut extensions, weight, key, &keys);
            tables::add_characters(&mut extensions, weight, key);
        }
    }
    let share = if site.definition.kind == DefinitionKind::Value { PART } else { PART * IN_FUNCTION_FACTOR };
    [rewrites.normalise(share, USUAL_REWRITES_WEIGHT), extensions.normalise(share, USUAL_EXTENSIONS_WEIGHT)].concat()
}

/// Returns the span inside a string's quotes, and the quote itself.
fn contents<'s>(site: &'s Site, string: &Span) -> Option<(Span, &'s str)> {
    let code = site.code(string);
    let opening = regex!(r#"^[A-Za-z]*("""|'''|["'`])"#).captures(code)?;
    let quote = opening.get(1)?.as_str();
    let inside = string.start + opening.get_match().end()..string.end.checked_sub(quote.len())?;
    (inside.start <= inside.end && code.ends_with(quote)).then_some((inside, quote))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::propose::results_of;

    #[test]
    fn a_string_or_a_table_gets_what_the_test_misses() {
        let compared = |left: &str, right: &str| format!("E   AssertionError\nE   left: {left}\nE   right: {right}");
        for (code, detail, fixed) in [
            (
                "def f(n):\n    return f'<td>{n} item(s)</td>'\n",
                compared("'<td>2 item(s)</td>'", "'<td class=\"n\">2 things</td>'"),
                "def f(n):\n    return f'<td class=\"n\">{n} things</td>'\n",
            ),
            (
                "UNITS = {\n    'g': 'g',\n    'kg': 'kg',\n}\n",
                "E   KeyError: 'oz'".to_owned(),
                "UNITS = {\n    'g': 'g',\n    'kg': 'kg',\n    'oz': 'oz',\n}\n",
            ),
            ("YES = ('Y', 'ON')\n", "E   ValueError: 'true'".to_owned(), "YES = ('Y', 'ON', 'TRUE')\n"),
            ("FLAGS = 'rwx'\n", "E   ValueError: bad flag 'W'".to_owned(), "FLAGS = 'rwWx'\n"),
            ("NAME = compile(r'[a-z]+')\n", "E   ValueError: 'a-b'".to_owned(), "NAME = compile(r'[\\-a-z]+')\n"),
        ] {
            assert!(results_of(literals, "a.py", code, &detail).contains(&fixed.to_owned()), "{fixed}");
        }
    }
}
