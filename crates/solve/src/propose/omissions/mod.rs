//! What a programmer left out, or took for something else, supplied from the project's own code.

mod arguments;
mod conversions;
mod names;
mod statements;

use kinglet_lang::{Span, WordKind, words};
use lazy_regex::regex;
use std::collections::BTreeMap;

use super::phrases::{PhraseIndex, Tally, heaviest};
use super::{Candidate, Candidates, Material};
use crate::edit::names::is_built_in;
use crate::site::Site;

const MOST_OF_A_KIND: usize = 12;
/// Multiplies the weight of a phrase with a name that is bound and never used, which is likely what was forgotten.
const UNUSED_BOOST: f32 = 8.0;
/// The same for a phrase with one of the site's own variables.
const LOCAL_BOOST: f32 = 1.5;

/// The names that a site has, and so the phrases of the project that would make sense in it.
pub(super) struct Scope<'s> {
    site: &'s Site,
    phrases: &'s PhraseIndex,
    /// The site's variables, each with its uses.
    variables: BTreeMap<&'s str, Vec<&'s Span>>,
}

pub(super) fn omissions(site: &Site, material: &Material) -> Vec<Candidate> {
    let phrases = material.phrases();
    let scope = Scope::new(site, &phrases);
    let called_for = conversions::called_for(material.evidence.symptom());
    let kinds = [
        (0.25, scope.other_names()),
        (0.05, scope.other_calls()),
        (if called_for.is_empty() { 0.25 } else { 1.0 }, scope.conversions(&called_for)),
        (0.2, scope.arguments()),
        (0.1, scope.conditions()),
        (0.2, scope.statements()),
        (0.1, scope.counterparts()),
        (0.05, scope.twins()),
    ];
    kinds.into_iter().flat_map(|(share, found)| found.favouring(&phrases).sharing(share, 10.0)).collect()
}

impl<'s> Scope<'s> {
    pub(super) fn new(site: &'s Site, phrases: &'s PhraseIndex) -> Self {
        let mut variables: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for span in &site.anatomy.variables {
            variables.entry(site.code(span)).or_default().push(span);
        }
        Self { site, phrases, variables }
    }

    fn is_global(&self, name: &str) -> bool {
        is_built_in(self.site.source.language, name) || self.phrases.globals.contains(name)
    }

    fn is_unused(&self, name: &str) -> bool {
        let is_bound = |span: &Span| {
            let rest = &self.site.text()[span.end..];
            !rest.starts_with('(') && (span.start < self.site.body_start() || rest.starts_with(" = "))
        };
        !self.is_global(name)
            && self.variables.get(name).is_some_and(|uses| matches!(uses[..], [only] if is_bound(only)))
    }

    /// How well `phrase` suits the site; `None` if it names what is not in scope there.
    fn fit(&self, phrase: &str) -> Option<f32> {
        variables_in(phrase).into_iter().map(|span| &phrase[span]).try_fold(1.0, |fit, name| match name {
            "self" | "this" => self.has_own_members(phrase).then_some(fit),
            _ if self.is_unused(name) => Some(fit * UNUSED_BOOST),
            _ if self.is_global(name) => Some(fit),
            _ => self.variables.contains_key(name).then_some(fit * LOCAL_BOOST),
        })
    }

    /// Whether the site is a method, in a file that has each member that `phrase` uses of its object.
    fn has_own_members(&self, phrase: &str) -> bool {
        let object = regex!(r"\b(?:self|this)(?:\.(\w+))?");
        let mut members = object.captures_iter(phrase).filter_map(|found| found.get(1));
        let is_method = self.site.definition.owner.is_some() || object.is_match(self.site.own_code());
        is_method && members.all(|member| self.site.text().contains(member.as_str()))
    }

    /// The phrases of `tally` that suit the site best.
    pub(super) fn fitting(&self, tally: &Tally, most: usize) -> Vec<(String, f32)> {
        heaviest(
            tally.iter().filter_map(|(phrase, uses)| Some((phrase.clone(), self.fit(phrase)? * uses.sqrt()))),
            most,
        )
    }

    /// The one-line expressions that could be converted, or be something else.
    fn expressions(&self) -> Vec<Span> {
        let anatomy = &self.site.anatomy;
        let operands = anatomy.operands.iter().flat_map(|(left, right)| [left, right]);
        let receivers = anatomy.calls.iter().filter_map(|call| call.receiver.as_ref());
        let mut all: Vec<_> =
            anatomy.results.iter().chain(&anatomy.values).chain(operands).chain(receivers).cloned().collect();
        let is_keyword_argument = |code: &str| words(code).nth(1).is_some_and(|word| word.text == "=");
        let is_closure = |code: &str| regex!(r"^(?:\||lambda\b)|=>").is_match(code);
        all.retain(|span| span.start >= self.site.body_start() && !is_closure(self.site.code(span)));
        all.retain(|span| !self.site.code(span).contains('\n') && !is_keyword_argument(self.site.code(span)));
        all.sort_by_key(|span| (span.start, span.end));
        all.dedup();
        all
    }

    /// A condition from elsewhere, beside one of the site's or in its place.
    fn conditions(&self) -> Candidates<'s> {
        let site = self.site;
        let others = self.fitting(&self.phrases.conditions, MOST_OF_A_KIND);
        let mut found = Candidates::at(site);
        for span in &site.anatomy.conditions {
            let code = site.code(span);
            for (other, weight) in others.iter().filter(|(other, _)| !code.contains(other)) {
                for joint in [&site.templates().and, &site.templates().or] {
                    found.add(*weight, span.clone(), format!("{code} {joint} {other}"));
                }
                found.add(weight / 2.0, span.clone(), other);
            }
        }
        found
    }
}

/// The names in a phrase that are neither members nor keywords of a call.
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
