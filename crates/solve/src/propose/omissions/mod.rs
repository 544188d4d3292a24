//! Proposes code that was left out or mixed up, using phrases (short snippets) taken from the project itself.
//!
//! [`SiteScope`] decides which phrases make sense at a site. Each submodule adds the methods that list one kind of
//! edit.

mod arguments;
mod conditions;
mod conversions;
mod names;
mod statements;

use kinglet_lang::{Span, WordKind, words};
use lazy_regex::regex;
use std::collections::BTreeMap;

use super::phrases::{PhraseIndex, Tally, heaviest};
use super::{Candidate, EnumeratorInput};
use crate::edit::names::is_built_in;
use crate::site::Site;

/// How many phrases of one kind are tried at one place.
const MAX_OF_A_KIND: usize = 12;
/// Multiplies the weight of a phrase with a name that is bound and never used, which is likely what was forgotten.
const UNUSED_BOOST: f32 = 8.0;
/// Multiplies the weight of a phrase for each of the site's own variables in it.
const LOCAL_BOOST: f32 = 1.5;
const USUAL_TOTAL_WEIGHT: f32 = 10.0;

/// The share of the chance that each kind of omission gets.
mod share {
    pub const OTHER_NAMES: f32 = 0.25;
    pub const OTHER_CALLS: f32 = 0.05;
    pub const CONVERSIONS: f32 = 0.25;
    /// Conversions get this share instead when the failure points to one.
    pub const CALLED_FOR_CONVERSIONS: f32 = 1.0;
    pub const ARGUMENTS: f32 = 0.2;
    pub const CONDITIONS: f32 = 0.1;
    pub const STATEMENTS: f32 = 0.2;
    pub const COUNTERPARTS: f32 = 0.1;
    pub const FULLER_STATEMENTS: f32 = 0.05;
}

/// The names that a site has, and so the phrases of the project that would make sense in it.
pub(super) struct SiteScope<'s> {
    site: &'s Site,
    phrases: &'s PhraseIndex,
    /// The site's variables, each with its uses in order.
    variables: BTreeMap<&'s str, Vec<&'s Span>>,
}

/// Lists the edits of every kind of omission.
pub(super) fn omissions(site: &Site, input: &EnumeratorInput) -> Vec<Candidate> {
    let phrases = input.phrases(site);
    let scope = SiteScope::new(site, &phrases);
    let called_for = conversions::called_for(input.evidence.symptom());
    let conversions_share = if called_for.is_empty() { share::CONVERSIONS } else { share::CALLED_FOR_CONVERSIONS };
    let kinds = [
        (share::OTHER_NAMES, scope.other_names()),
        (share::OTHER_CALLS, scope.other_calls()),
        (conversions_share, scope.conversions(&called_for)),
        (share::ARGUMENTS, scope.arguments()),
        (share::CONDITIONS, scope.conditions()),
        (share::STATEMENTS, scope.statements()),
        (share::COUNTERPARTS, scope.counterparts()),
        (share::FULLER_STATEMENTS, scope.fuller_statements()),
    ];
    let mut candidates = Vec::new();
    for (share, kind) in kinds {
        candidates.extend(kind.favour_familiar(&phrases).normalise(share, USUAL_TOTAL_WEIGHT));
    }
    candidates
}

impl<'s> SiteScope<'s> {
    pub(super) fn new(site: &'s Site, phrases: &'s PhraseIndex) -> Self {
        let mut variables: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for span in &site.anatomy.variables {
            variables.entry(site.code(span)).or_default().push(span);
        }
        Self { site, phrases, variables }
    }

    /// Whether `name` is built in, or is defined or imported at the top of the site's file.
    fn is_global(&self, name: &str) -> bool {
        is_built_in(self.site.source.language, name) || self.phrases.globals.contains(name)
    }

    /// Whether `name` is a parameter, or an assigned variable, that the site never mentions again.
    fn is_unused(&self, name: &str) -> bool {
        let site = self.site;
        let Some([only]) = self.variables.get(name).map(Vec::as_slice) else { return false };
        let is_bound = only.start < site.body_start() || site.text_after(only).starts_with(" = ");
        is_bound && !site.is_called(only) && !self.is_global(name)
    }

    /// Weighs how well `phrase` suits the site, or returns `None` if it names what is not in scope there.
    fn fit(&self, phrase: &str) -> Option<f32> {
        let mut fit: f32 = 1.0;
        for span in variables_in(phrase) {
            fit *= match &phrase[span] {
                "self" | "this" if self.has_own_members(phrase) => 1.0,
                "self" | "this" => return None,
                name if self.is_unused(name) => UNUSED_BOOST,
                name if self.is_global(name) => 1.0,
                name if self.variables.contains_key(name) => LOCAL_BOOST,
                _ => return None,
            };
        }
        Some(fit)
    }

    /// Whether the site is a method, and its file mentions every member of `self` or `this` that `phrase` uses.
    fn has_own_members(&self, phrase: &str) -> bool {
        let object = regex!(r"\b(?:self|this)(?:\.(\w+))?");
        let mut members = object.captures_iter(phrase).filter_map(|found| found.get(1));
        let is_method = self.site.definition.owner.is_some() || object.is_match(self.site.own_code());
        is_method && members.all(|member| self.site.text().contains(member.as_str()))
    }

    /// Returns the `most` phrases of `tally` that suit the site best, with their weights.
    pub(super) fn fitting(&self, tally: &Tally, most: usize) -> Vec<(String, f32)> {
        let weighed = tally.iter().filter_map(|(phrase, uses)| Some((phrase.clone(), self.fit(phrase)? * uses.sqrt())));
        heaviest(weighed, most)
    }

    /// Returns the expressions in the site's body that could be converted, or be something else, in order.
    fn expressions(&self) -> Vec<Span> {
        let site = self.site;
        let anatomy = &site.anatomy;
        let operands = anatomy.operands.iter().flat_map(|(left, right)| [left, right]);
        let receivers = anatomy.calls.iter().filter_map(|call| call.receiver.as_ref());
        let mut spans: Vec<_> =
            anatomy.results.iter().chain(&anatomy.values).chain(operands).chain(receivers).cloned().collect();
        spans.retain(|span| span.start >= site.body_start() && is_plain_expression(site.code(span)));
        spans.sort_by_key(|span| (span.start, span.end));
        spans.dedup();
        spans
    }
}

/// Whether `code` is on one line, and is neither a closure nor a keyword argument.
fn is_plain_expression(code: &str) -> bool {
    let is_closure = regex!(r"^(?:\||lambda\b)|=>").is_match(code);
    let is_keyword_argument = words(code).nth(1).is_some_and(|word| word.text == "=");
    !code.contains('\n') && !is_closure && !is_keyword_argument
}

/// Returns the names in a phrase that are neither members nor keywords of a call.
fn variables_in(phrase: &str) -> Vec<Span> {
    let is_variable = |span: &Span| !phrase[..span.start].ends_with('.') && !phrase[span.end..].starts_with('=');
    words(phrase).filter(|word| word.kind == WordKind::Name).map(|word| word.span).filter(is_variable).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::propose::results_of;

    #[test]
    fn what_is_missing_is_borrowed_from_the_file() {
        const REST: &str = "\nclass Shelf:\n    def put(self, item, count=1):\n        self.check(item)\n        \
            if item.is_open:\n            self.items.add(tidy(item))\n    def put_all(self): pass\ndef tidy(x): pass\n";
        for (broken, from, to) in [
            ("def f(self, item):\n    self.put_all(item)\n", "put_all(item", "put(item"),
            ("def f(self, item, count):\n    self.put(item)\n", "put(item)", "put(item, count=count)"),
            ("def f(self, item):\n    g(item)\n", "g(item)", "self.check(item)\n    g(item)"),
            ("def f(self, item):\n    g(item)\n", "g(item)", "g(item)\n    self.check(item)"),
            ("def f(item):\n    return item\n", "return item", "return tidy(item)"),
            ("def f(item):\n    if item.n:\n        g()\n", "item.n", "item.n and item.is_open"),
            ("def f(a, b):\n    gap = a - b\n    g(gap)\n", "a - b", "abs(a - b)"),
            ("def f(self, row):\n    self.put(row.item)\n", "row.item)", "row.item, row.count)"),
            ("def f(self):\n    return g(self.put_all)\n", "put_all)", "put_all())"),
            ("def f(self, box):\n    g(box)\n", "g(box)", "self.check(box)\n    g(box)"),
            ("def f(a, b):\n    g(b.n)\n    a.n -= 1\n", "a.n -= 1", "a.n -= 1\n    b.n -= 1"),
            ("def f(a):\n    g(a, a)\n", "g(a, a)", "a = a.strip()\n    g(a, a)"),
            ("def f(a):\n    b = g(a)\n    return b\n", "g(a)", "g(a)\n    b.sort()"),
            ("def f(item):\n    return item.n > 1\n", "item.n", "tidy(item)"),
            ("def f(a, b):\n    return g(x=a, y=b)\n", "x=a, y=b", "x=int(a), y=int(b)"),
        ] {
            let text = format!("{broken}{REST}");
            assert!(results_of(omissions, "a.py", &text, "").contains(&text.replacen(from, to, 1)), "{to}");
        }
    }
}
