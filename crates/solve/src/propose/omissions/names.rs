//! Proposes replacements for a wrong member, constant, variable or call.

use kinglet_index::name_parts;
use kinglet_lang::Span;
use std::collections::BTreeSet;

use super::{MAX_OF_A_KIND, SiteScope, variables_in};
use crate::propose::CandidateSet;
use crate::propose::phrases::{Tally, heaviest, last_name};

/// The weight of a name that has nothing in common with the one that it replaces.
const UNRELATED_WEIGHT: f32 = 0.2;
/// Adds to the weight of a name that shares a word with the one that it replaces.
const SHARED_WORD_BONUS: f32 = 1.0;
/// Adds at most this much to the weight of a name that is spelt much like the one that it replaces.
const SPELLING_BONUS: f32 = 3.0;
/// Adds to the weight of another field of the same object.
const SAME_OBJECT_BONUS: f32 = 1.0;
/// Multiplies the weight of a function that has the same parameters as the one that it replaces.
const SAME_SIGNATURE_BOOST: f32 = 10.0;
/// Multiplies the weight of a function that has another number of parameters, or would stand in for a value.
const MISFIT_FACTOR: f32 = 0.1;
/// The weight of an unused variable in place of an expression.
const UNUSED_VARIABLE_WEIGHT: f32 = 2.0;
/// The weight of adding `()` to a method that is named but not called. It is high because that is seldom intended.
const UNCALLED_METHOD_WEIGHT: f32 = 10.0;
/// How many of the project's calls are tried in place of an expression.
const MAX_CALLS: usize = 2 * MAX_OF_A_KIND;

impl<'s> SiteScope<'s> {
    /// Replaces each name with another member of the same object or class, or with another of the file's own names.
    /// It also puts unused variables to use, and calls methods that are only named.
    pub(super) fn other_names(&self) -> CandidateSet<'s> {
        let site = self.site;
        let mut candidates = CandidateSet::new(site);
        for member in &site.anatomy.members {
            self.replace_name(&mut candidates, member, self.fellow_members(member));
        }
        for variable in site.anatomy.variables.iter().filter(|span| span.start >= site.body_start()) {
            self.replace_name(&mut candidates, variable, self.fellow_globals(site.code(variable)));
        }
        self.use_unused_variables(&mut candidates);
        self.call_uncalled_methods(&mut candidates);
        candidates
    }

    /// Puts each of the likeliest of `others` in place of the name at `span`.
    fn replace_name(&self, candidates: &mut CandidateSet, span: &Span, others: BTreeSet<&str>) {
        let name = self.site.code(span);
        let weighed = others.into_iter().filter(|other| *other != name).map(|other| {
            let bonus = if self.is_field_beside(span, other) { SAME_OBJECT_BONUS } else { 0.0 };
            (other.to_owned(), (likeness(name, other) + bonus) * self.signature_fit(span, other))
        });
        for (other, weight) in heaviest(weighed, MAX_OF_A_KIND) {
            candidates.add(weight, span.clone(), other);
        }
    }

    /// Puts each unused variable in place of each expression that comes after it.
    fn use_unused_variables(&self, candidates: &mut CandidateSet) {
        for (name, uses) in self.variables.iter().filter(|(name, _)| self.is_unused(name)) {
            for span in self.expressions().into_iter().filter(|span| span.start >= uses[0].end) {
                candidates.add(UNUSED_VARIABLE_WEIGHT, span, *name);
            }
        }
    }

    /// Adds `()` to each mention of a method that takes no arguments and is not called.
    fn call_uncalled_methods(&self, candidates: &mut CandidateSet) {
        let site = self.site;
        for member in site.anatomy.members.iter().filter(|member| !site.is_called(member)) {
            if let Some(parameters) = self.phrases.parameters.get(site.code(member))
                && parameters.iter().all(|name| name == "self")
            {
                candidates.add(UNCALLED_METHOD_WEIGHT, member.clone(), format!("{}()", site.code(member)));
            }
        }
    }

    /// Replaces each compound expression with a call that the project makes elsewhere with one of its variables.
    pub(super) fn other_calls(&self) -> CandidateSet<'s> {
        let site = self.site;
        let mut calls = self.fitting(&self.phrases.calls, MAX_CALLS);
        calls.retain(|(call, _)| !site.own_code().contains(call.as_str()));
        let mut candidates = CandidateSet::new(site);
        for span in self.expressions().into_iter().filter(|span| site.anatomy.compounds.contains(span)) {
            let mut locals = variable_names(site.code(&span));
            locals.retain(|name| !self.is_global(name));
            for (call, weight) in &calls {
                if variable_names(call).iter().any(|name| locals.contains(name)) {
                    candidates.add(*weight, span.clone(), call);
                }
            }
        }
        candidates
    }

    /// Whether `span` is a field, and the project reads `other` from a variable of the same name.
    fn is_field_beside(&self, span: &Span, other: &str) -> bool {
        let Some(object) = self.site.text()[..span.start].strip_suffix('.').map(last_name) else { return false };
        let has_other = self.phrases.members.get(object).is_some_and(|members| members.contains_key(other));
        has_other && !self.site.is_called(span) && !["self", "this"].contains(&object)
    }

    /// Weighs how well `other` could stand for the name at `span`, by the parameters of the two.
    fn signature_fit(&self, span: &Span, other: &str) -> f32 {
        let signature = |name: &str| self.phrases.parameters.get(name);
        match (signature(self.site.code(span)), signature(other)) {
            (Some(own), Some(theirs)) if own == theirs && own.iter().any(|name| name != "self") => SAME_SIGNATURE_BOOST,
            (Some(own), Some(theirs)) if own.len() != theirs.len() => MISFIT_FACTOR,
            (None, Some(_)) if !self.site.is_called(span) && !self.is_field_beside(span, other) => MISFIT_FACTOR,
            _ => 1.0,
        }
    }

    /// Returns the members that the project uses in the same way on objects of the same name, and a method's siblings.
    fn fellow_members(&self, member: &Span) -> BTreeSet<&'s str> {
        let object = last_name(self.site.text()[..member.start].trim_end_matches('.'));
        let is_called = self.site.is_called(member);
        let used = self.phrases.members.get(object).into_iter().flat_map(Tally::keys);
        let used = used.filter(|other| other.ends_with('(') == is_called).map(|other| other.trim_end_matches('('));
        let siblings = self.phrases.siblings.get(self.site.code(member)).into_iter().flatten();
        used.chain(siblings.map(String::as_str)).collect()
    }

    /// If `name` is one of the file's globals, returns those of its kind. Letter case tells constants, classes and
    /// functions apart.
    fn fellow_globals(&self, name: &str) -> BTreeSet<&'s str> {
        if !self.phrases.globals.contains(name) {
            return BTreeSet::new();
        }
        let case = |name: &str| (name.starts_with(char::is_uppercase), name.contains(char::is_lowercase));
        self.phrases.globals.iter().map(String::as_str).filter(|other| case(other) == case(name)).collect()
    }
}

/// Weighs how easily one name is taken for another, by the words that they share and by their spelling.
fn likeness(name: &str, other: &str) -> f32 {
    let parts = name_parts(name);
    let shares_a_word = name_parts(other).iter().any(|part| parts.contains(part));
    let word_bonus = if shares_a_word { SHARED_WORD_BONUS } else { 0.0 };
    let similarity = similar::TextDiff::from_chars(name, other).ratio();
    UNRELATED_WEIGHT + word_bonus + SPELLING_BONUS * similarity.powi(3)
}

fn variable_names(code: &str) -> Vec<&str> {
    variables_in(code).into_iter().map(|span| &code[span]).collect()
}
