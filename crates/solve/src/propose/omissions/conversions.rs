//! Proposes a missing conversion of a value, such as `.strip()` or `int(..)`.

use kinglet_lang::{WordKind, fill, words};
use lazy_regex::regex_captures;
use std::collections::BTreeSet;

use super::{MAX_OF_A_KIND, SiteScope};
use crate::evidence::Symptom;
use crate::propose::CandidateSet;
use crate::propose::phrases::{by_rank, heaviest, last_name};

/// Multiplies the weight of a conversion that would turn the test's actual value into the expected one.
const CALLED_FOR_BOOST: f32 = 20.0;
/// Multiplies the weight of the language's usual conversions, beside that of the project's own.
const USUAL_CONVERSION_BOOST: f32 = 2.0;
/// Multiplies the weight of converting a value as it is assigned, returned or looped over.
const RESULT_BOOST: f32 = 2.0;
/// Multiplies the weight of converting a parameter once, at the start of its function.
const ENTRY_BOOST: f32 = 2.0;
/// Multiplies the weight of a method or a field after a value, beside that of a call around it.
const SUFFIX_FACTOR: f32 = 0.5;
/// Multiplies the weight of a new statement that changes a list in place.
const IN_PLACE_FACTOR: f32 = 0.5;
/// The weight of awaiting a call in an async function.
const AWAIT_WEIGHT: f32 = 8.0;
/// How many of the project's methods, and how many of its fields, are tried after one value.
const MAX_SUFFIXES: usize = MAX_OF_A_KIND / 2;
/// A parameter is converted at the start if it is mentioned at least this often, its declaration included.
const FREQUENT_USES: usize = 3;

/// Takes one kind of difference out of a value, such as that of letter case.
type Normaliser = fn(&str) -> String;

/// Pairs of a normaliser and fragments of conversion names. If the normaliser makes a test's two compared values equal,
/// conversions whose names contain one of the fragments are favoured.
const DIFFERENCES: [(Normaliser, &[&str]); 6] = [
    (|text| text.replace(['"', '\''], ""), &["number", "int", "float", "str"]),
    (str::to_lowercase, &["lower", "upper"]),
    (|text| text.split_whitespace().collect(), &["strip", "trim"]),
    (|text| text.replace('-', ""), &["abs"]),
    (|text| sorted_words(text).concat(), &["sort", "rev", "::-1"]),
    (distinct_words, &["dedup", "set"]),
];

/// Returns parts of the names of the conversions that the failure points to.
pub fn called_for(symptom: &Symptom) -> Vec<&'static str> {
    if let Some([left, right]) = &symptom.compared
        && left != right
        && let Some((_, names)) = DIFFERENCES.into_iter().find(|(normalise, _)| normalise(left) == normalise(right))
    {
        return names.to_vec();
    }
    let has_padded_input = words(&symptom.statement).any(|word| word.kind == WordKind::Quoted && is_padded(word.text));
    if has_padded_input { vec!["strip", "trim"] } else { Vec::new() }
}

/// Whether a string literal has several characters between its quotes, and a space at either end of them.
fn is_padded(quoted: &str) -> bool {
    quoted.len() > "' '".len() && (quoted[1..].starts_with(' ') || quoted[..quoted.len() - 1].ends_with(' '))
}

fn sorted_words(text: &str) -> Vec<&str> {
    let mut sorted: Vec<_> = words(text).filter(|word| word.kind != WordKind::Symbol).map(|word| word.text).collect();
    sorted.sort_unstable();
    sorted
}

/// Joins the different words of `text`, in sorted order.
fn distinct_words(text: &str) -> String {
    let distinct: BTreeSet<_> = sorted_words(text).into_iter().collect();
    distinct.into_iter().collect()
}

/// Puts the project's `own` conversions and the language's `usual` ones together, and raises those that are called for.
fn weighed(own: Vec<(String, f32)>, usual: &[String], called_for: &[&str]) -> Vec<(String, f32)> {
    let mut conversions = own;
    conversions.extend(by_rank(usual).map(|(phrase, weight)| (phrase, USUAL_CONVERSION_BOOST * weight)));
    for (phrase, weight) in &mut conversions {
        if called_for.iter().any(|part| phrase.to_lowercase().contains(part)) {
            *weight *= CALLED_FOR_BOOST;
        }
    }
    conversions
}

impl<'s> SiteScope<'s> {
    /// Converts values where they are used, parameters where they come in, and lists where they are changed.
    pub(super) fn conversions(&self, called_for: &[&str]) -> CandidateSet<'s> {
        let templates = self.site.templates();
        let wrappers = weighed(self.fitting(&self.phrases.wrappers, MAX_OF_A_KIND), &templates.functions, called_for);
        let suffixes = weighed(self.fitting(&self.phrases.suffixes, MAX_SUFFIXES), &templates.methods, called_for);
        let mut candidates = CandidateSet::new(self.site);
        self.convert_expressions(&mut candidates, &wrappers, &suffixes);
        self.convert_parameters(&mut candidates, &weighed(Vec::new(), &templates.methods, called_for));
        self.convert_in_place(&mut candidates, &weighed(Vec::new(), &templates.mutators, called_for));
        candidates
    }

    /// Puts a call around each expression, a method or a field after it, or `await` before it.
    fn convert_expressions(
        &self,
        candidates: &mut CandidateSet,
        wrappers: &[(String, f32)],
        suffixes: &[(String, f32)],
    ) {
        let site = self.site;
        for span in self.expressions() {
            let code = site.code(&span);
            if words(code).all(|word| word.kind != WordKind::Name) || self.is_global(code) {
                continue;
            }
            let boost = if site.anatomy.results.contains(&span) { RESULT_BOOST } else { 1.0 };
            for (wrapper, weight) in wrappers.iter().filter(|(wrapper, _)| !code.starts_with(&format!("{wrapper}("))) {
                candidates.add(boost * weight, span.clone(), format!("{wrapper}({code})"));
            }
            let fields = self.fields_of(code);
            for (suffix, weight) in suffixes.iter().chain(&fields).filter(|(suffix, _)| !code.ends_with(suffix)) {
                candidates.add(boost * weight * SUFFIX_FACTOR, span.clone(), format!("{code}{suffix}"));
            }
            if code.ends_with(')') && site.own_code().contains("async ") {
                candidates.add(boost * AWAIT_WEIGHT, span.clone(), format!("await {code}"));
            }
        }
    }

    /// Adds a conversion at the start of the function for each parameter that is used several times.
    fn convert_parameters(&self, candidates: &mut CandidateSet, suffixes: &[(String, f32)]) {
        let site = self.site;
        let start = site.body_start();
        if !site.opens_line(start) {
            return;
        }
        for name in site.parameters() {
            let uses = self.variables.get(name).map_or(0, Vec::len);
            if uses < FREQUENT_USES || self.is_global(name) {
                continue;
            }
            for (suffix, weight) in suffixes {
                let value = format!("{name}{suffix}");
                let statement = fill(&site.templates().rebinding, "", &[("x", name), ("value", value.as_str())]);
                let text = format!("{statement}{}\n{}", site.terminator(), site.indent_at(start));
                candidates.add(ENTRY_BOOST * weight, start..start, text);
            }
        }
    }

    /// Sorts a list, or the like, after the statement that makes or changes it.
    fn convert_in_place(&self, candidates: &mut CandidateSet, mutators: &[(String, f32)]) {
        let site = self.site;
        for statement in site.line_statements() {
            let subject = regex_captures!(
                r"^(?:let mut |let |const |var )?(\w+)(?:\.\w+\(|(?::[^=\n]+)? = )",
                site.code(statement)
            );
            let Some((_, name)) = subject.filter(|(_, name)| !self.is_global(name)) else { continue };
            for (mutator, weight) in mutators {
                let added = format!("{name}{mutator}{}", site.terminator());
                let text = site.followed_by(statement, &added);
                candidates.add(weight * IN_PLACE_FACTOR, site.with_rest_of_line(statement), text);
            }
        }
    }

    /// Lists the fields that the project reads from things with the name that `code` ends in, as `.field`.
    fn fields_of(&self, code: &str) -> Vec<(String, f32)> {
        if !code.ends_with(char::is_alphanumeric) {
            return Vec::new();
        }
        let Some(members) = self.phrases.members.get(last_name(code)) else { return Vec::new() };
        let fields = members.iter().filter(|(member, _)| !member.ends_with('('));
        heaviest(fields.map(|(field, uses)| (format!(".{field}"), uses.sqrt())), MAX_SUFFIXES)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::FaultEvidence;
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
            let evidence = FaultEvidence::new(Vec::new(), &[failure], Default::default());
            assert_eq!(called_for(evidence.symptom()).first().copied(), expected, "{left}");
        }
    }
}
