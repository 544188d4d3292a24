//! A value that is used without being brought into the right form.

use kinglet_lang::{WordKind, fill, line_end, words};
use lazy_regex::regex_captures;
use std::collections::BTreeSet;

use super::{MOST_OF_A_KIND, Scope};
use crate::evidence::Symptom;
use crate::propose::Candidates;
use crate::propose::phrases::{by_rank, heaviest, last_name};

/// Multiplies the weight of a conversion that would turn what came into what was expected.
const CALLED_FOR_BOOST: f32 = 20.0;

/// Takes one kind of difference out of a value, such as that of letter case.
type Blur = fn(&str) -> String;

/// Parts of the names of the conversions that the failure points to.
pub fn called_for(symptom: &Symptom) -> Vec<&'static str> {
    let is_padded =
        |text: &str| text.len() > 3 && (text[1..].starts_with(' ') || text[..text.len() - 1].ends_with(' '));
    if let Some([left, right]) = symptom.compared.as_ref().filter(|[left, right]| left != right) {
        let differences: [(Blur, &[&str]); 6] = [
            (|text| text.replace(['"', '\''], ""), &["number", "int", "float", "str"]),
            (str::to_lowercase, &["lower", "upper"]),
            (|text| text.split_whitespace().collect(), &["strip", "trim"]),
            (|text| text.replace('-', ""), &["abs"]),
            (|text| sorted_words(text).concat(), &["sort", "rev", "::-1"]),
            (|text| sorted_words(text).into_iter().collect::<BTreeSet<_>>().into_iter().collect(), &["dedup", "set"]),
        ];
        if let Some((_, names)) = differences.into_iter().find(|(blur, _)| blur(left) == blur(right)) {
            return names.to_vec();
        }
    }
    let has_padded_input = words(&symptom.statement).any(|word| word.kind == WordKind::Quoted && is_padded(word.text));
    if has_padded_input { vec!["strip", "trim"] } else { Vec::new() }
}

fn sorted_words(text: &str) -> Vec<&str> {
    let mut all: Vec<_> = words(text).filter(|word| word.kind != WordKind::Symbol).map(|word| word.text).collect();
    all.sort_unstable();
    all
}

/// The project's own conversions and the language's usual ones, with their weights.
fn weighed(mut own: Vec<(String, f32)>, usual: &[String], called_for: &[&str]) -> Vec<(String, f32)> {
    own.extend(by_rank(usual).map(|(phrase, weight)| (phrase, 2.0 * weight)));
    for (phrase, weight) in &mut own {
        if called_for.iter().any(|part| phrase.to_lowercase().contains(part)) {
            *weight *= CALLED_FOR_BOOST;
        }
    }
    own
}

impl<'s> Scope<'s> {
    /// A call around a value, or a method or field after it.
    pub(super) fn conversions(&self, called_for: &[&str]) -> Candidates<'s> {
        let site = self.site;
        let templates = site.templates();
        let wrappers = weighed(self.fitting(&self.phrases.wrappers, MOST_OF_A_KIND), &templates.functions, called_for);
        let suffixes =
            weighed(self.fitting(&self.phrases.suffixes, MOST_OF_A_KIND / 2), &templates.methods, called_for);
        let mut found = Candidates::at(site);
        for span in self.expressions() {
            let code = site.code(&span);
            if words(code).all(|word| word.kind != WordKind::Name) || self.is_global(code) {
                continue;
            }
            let place = if site.anatomy.results.contains(&span) { 2.0 } else { 1.0 };
            for (wrapper, weight) in wrappers.iter().filter(|(wrapper, _)| !code.starts_with(&format!("{wrapper}("))) {
                found.add(place * weight, span.clone(), format!("{wrapper}({code})"));
            }
            for (suffix, weight) in suffixes.iter().chain(&self.fields_of(code)).filter(|(it, _)| !code.ends_with(it)) {
                found.add(place * weight / 2.0, span.clone(), format!("{code}{suffix}"));
            }
            if code.ends_with(')') && site.own_code().contains("async ") {
                found.add(place * 8.0, span.clone(), format!("await {code}"));
            }
        }
        self.at_entry(&mut found, &weighed(Vec::new(), &templates.methods, called_for));
        self.in_place(&mut found, &weighed(Vec::new(), &templates.mutators, called_for));
        found
    }

    /// A parameter that is used several times is converted once, at the start.
    fn at_entry(&self, found: &mut Candidates, suffixes: &[(String, f32)]) {
        let site = self.site;
        let start = site.body_start();
        let parameters = site.anatomy.functions.iter().take(1).flat_map(|function| &function.parameter_names);
        let is_used_often =
            |name: &&str| !self.is_global(name) && self.variables.get(name).is_some_and(|uses| uses.len() > 2);
        for name in parameters.map(|span| site.code(span)).filter(is_used_often).filter(|_| site.opens_line(start)) {
            for (suffix, weight) in suffixes {
                let statement =
                    fill(&site.templates().rebinding, "", &[("x", name), ("value", &format!("{name}{suffix}"))]);
                found.add(
                    2.0 * weight,
                    start..start,
                    format!("{statement}{}\n{}", site.terminator(), site.indent_at(start)),
                );
            }
        }
    }

    /// A list is put in order, or the like, after the statement that makes or changes it.
    fn in_place(&self, found: &mut Candidates, mutators: &[(String, f32)]) {
        let site = self.site;
        for statement in site.anatomy.statements.iter().filter(|statement| site.opens_line(statement.start)) {
            let subject = regex_captures!(
                r"^(?:let mut |let |const |var )?(\w+)(?:\.\w+\(|(?::[^=\n]+)? = )",
                site.code(statement)
            );
            let Some((_, name)) = subject.filter(|(_, name)| !self.is_global(name)) else { continue };
            let lines = statement.start..line_end(site.text(), statement.end);
            for (mutator, weight) in mutators {
                let added = format!("\n{}{name}{mutator}{}", site.indent_at(statement.start), site.terminator());
                found.add(weight / 2.0, lines.clone(), format!("{}{added}", site.code(&lines)));
            }
        }
    }

    /// The fields that the project reads from things of this name.
    fn fields_of(&self, code: &str) -> Vec<(String, f32)> {
        let members = self.phrases.members.get(last_name(code)).filter(|_| code.ends_with(char::is_alphanumeric));
        let fields = members.into_iter().flatten().filter(|(member, _)| !member.ends_with('('));
        heaviest(fields.map(|(field, uses)| (format!(".{field}"), uses.sqrt())), MOST_OF_A_KIND / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::Evidence;
    use kinglet_runner::{Failure, TestId};

    #[test]
    fn the_difference_between_two_values_names_the_conversion() {
        for (left, right, expected) in [
            ("'8080'", "8080", Some("number")),
            ("'Oak'", "'oak'", Some("lower")),
            ("-3", "3", Some("abs")),
            ("[2, 1]", "[1, 2]", Some("sort")),
            ("['a', 'a', 'b']", "['a', 'b']", Some("dedup")),
            ("4", "5", None),
        ] {
            let detail = format!("left: {left}\nright: {right}");
            let failure = Failure { id: TestId::whole_command(), detail, frames: Vec::new(), obstacle: None };
            let evidence = Evidence::new(Vec::new(), &[failure], Default::default());
            assert_eq!(called_for(evidence.symptom()).first().copied(), expected, "{left}");
        }
    }
}
