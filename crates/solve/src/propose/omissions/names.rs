//! One thing taken for another: a member, a constant, a variable or a whole call.

use kinglet_index::name_parts;
use kinglet_lang::Span;
use std::collections::BTreeSet;

use super::{MOST_OF_A_KIND, Scope, variables_in};
use crate::propose::Candidates;
use crate::propose::phrases::{Tally, heaviest, last_name};

/// Multiplies the weight of a function that takes just what the one it replaces does, and of one that does not fit there.
const SAME_SIGNATURE_BOOST: f32 = 10.0;
const MISFIT: f32 = 0.1;
/// Adds to the weight of another field of the same record.
const SAME_OBJECT: f32 = 1.0;
/// The weight of calling a method that is only named. It is seldom right as it stands.
const UNCALLED: f32 = 10.0;

/// Higher for names that share a word, or look alike.
fn likeness(name: &str, other: &str) -> f32 {
    let parts = name_parts(name);
    let is_related = name_parts(other).iter().any(|part| parts.contains(part));
    let looks = similar::TextDiff::from_chars(name, other).ratio();
    0.2 + f32::from(is_related) + 3.0 * looks.powi(3)
}

impl<'s> Scope<'s> {
    /// Another member of the same object or class, another of the file's own names, or a variable that is unused.
    pub(super) fn other_names(&self) -> Candidates<'s> {
        let site = self.site;
        let mut found = Candidates::at(site);
        let in_body = site.anatomy.variables.iter().filter(|span| span.start >= site.body_start());
        let members = site.anatomy.members.iter().map(|span| (span, self.fellow_members(span)));
        for (span, others) in members.chain(in_body.map(|span| (span, self.fellow_globals(site.code(span))))) {
            let weigh = |other: &str| {
                let kinship = likeness(site.code(span), other)
                    + if self.is_field_beside(span, other) { SAME_OBJECT } else { 0.0 };
                kinship * self.signature_fit(span, other)
            };
            let others = others.into_iter().filter(|other| *other != site.code(span));
            for (other, weight) in heaviest(others.map(|other| (other.to_owned(), weigh(other))), MOST_OF_A_KIND) {
                found.add(weight, span.clone(), other);
            }
        }
        for (name, uses) in self.variables.iter().filter(|(name, _)| self.is_unused(name)) {
            for span in self.expressions().into_iter().filter(|span| span.start >= site.body_start().max(uses[0].end)) {
                found.add(2.0, span, *name);
            }
        }
        for member in &site.anatomy.members {
            let takes_nothing = |parameters: &Vec<String>| parameters.iter().all(|name| name == "self");
            if self.phrases.parameters.get(site.code(member)).is_some_and(takes_nothing)
                && !site.text()[member.end..].starts_with('(')
            {
                found.add(UNCALLED, member.clone(), format!("{}()", site.code(member)));
            }
        }
        found
    }

    /// In place of a value, a call that the project makes elsewhere with the same variable.
    pub(super) fn other_calls(&self) -> Candidates<'s> {
        let site = self.site;
        let calls = self.fitting(&self.phrases.calls, 2 * MOST_OF_A_KIND);
        let mut found = Candidates::at(site);
        for span in self.expressions().into_iter().filter(|span| site.anatomy.compounds.contains(span)) {
            let code = site.code(&span);
            let own: Vec<_> =
                variables_in(code).into_iter().map(|name| &code[name]).filter(|name| !self.is_global(name)).collect();
            let is_about_it = |call: &str| variables_in(call).into_iter().any(|name| own.contains(&&call[name]));
            for (call, weight) in calls.iter().filter(|(call, _)| is_about_it(call) && !site.own_code().contains(call))
            {
                found.add(*weight, span.clone(), call);
            }
        }
        found
    }

    /// Whether `span` is a field, and the project reads `other` from a variable of the same name.
    fn is_field_beside(&self, span: &Span, other: &str) -> bool {
        let text = self.site.text();
        let Some(object) = text[..span.start].strip_suffix('.').map(last_name) else { return false };
        let has_it = self.phrases.members.get(object).is_some_and(|members| members.contains_key(other));
        has_it && !text[span.end..].starts_with('(') && !["self", "this"].contains(&object)
    }

    /// How well `other` could stand for the name at `span`, by the parameters of the two.
    fn signature_fit(&self, span: &Span, other: &str) -> f32 {
        let signature = |name: &str| self.phrases.parameters.get(name);
        let is_called = self.site.text()[span.end..].starts_with('(');
        match (signature(self.site.code(span)), signature(other)) {
            (Some(own), Some(theirs)) if own == theirs && own.iter().any(|name| name != "self") => SAME_SIGNATURE_BOOST,
            (Some(own), Some(theirs)) if own.len() != theirs.len() => MISFIT,
            (None, Some(_)) if !is_called && !self.is_field_beside(span, other) => MISFIT,
            _ => 1.0,
        }
    }

    fn fellow_members(&self, member: &Span) -> BTreeSet<&'s str> {
        let text = self.site.text();
        let object = last_name(text[..member.start].trim_end_matches('.'));
        let is_called = text[member.end..].starts_with('(');
        let used = self.phrases.members.get(object).into_iter().flat_map(Tally::keys);
        let used = used.filter(|other| other.ends_with('(') == is_called).map(|other| other.trim_end_matches('('));
        let siblings = self.phrases.siblings.get(self.site.code(member)).into_iter().flatten();
        used.chain(siblings.map(String::as_str)).collect()
    }

    /// Constants, classes and functions are told apart by their letter case.
    fn fellow_globals(&self, name: &str) -> BTreeSet<&'s str> {
        let case = |name: &str| (name.starts_with(char::is_uppercase), name.contains(char::is_lowercase));
        let globals = self.phrases.globals.iter().filter(|_| self.phrases.globals.contains(name));
        globals.map(String::as_str).filter(|other| case(other) == case(name)).collect()
    }
}
