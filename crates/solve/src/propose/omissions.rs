//! What a programmer left out, or took for something else, supplied from the project's own code.

use kinglet_index::name_parts;
use kinglet_lang::{Call, Span, WordKind, line_end, line_start, words};
use std::collections::{BTreeMap, BTreeSet};

use super::phrases::{PhraseIndex, Tally, by_rank, heaviest, last_name};
use super::{Candidate, Candidates, Material};
use crate::edit::names::is_built_in;
use crate::site::Site;

const MOST_OF_A_KIND: usize = 12;
const MOST_STATEMENTS: usize = 24;
/// Multiplies the weight of a phrase with a name that is bound and never used, which is likely what was forgotten.
const UNUSED_BOOST: f32 = 8.0;
/// The same for a phrase with one of the site's own variables.
const LOCAL_BOOST: f32 = 1.5;
/// Statements that end a function, which do not fit into the middle of another.
const EXITS: [&str; 3] = ["return", "raise", "throw"];

/// The names that a site has, and so the phrases of the project that would make sense in it.
pub(super) struct Scope<'s> {
    site: &'s Site,
    phrases: &'s PhraseIndex,
    /// The site's variables, each with its uses.
    variables: BTreeMap<&'s str, Vec<&'s Span>>,
}

pub(super) fn omissions(site: &Site, material: &Material) -> Vec<Candidate> {
    let scope = Scope::new(site, material.phrases);
    let kinds = [
        (0.25, scope.other_names()),
        (0.25, scope.conversions()),
        (0.15, scope.arguments()),
        (0.1, scope.conditions()),
        (0.2, scope.statements()),
        (0.05, scope.twins()),
    ];
    kinds.into_iter().flat_map(|(share, found)| found.favouring(material.phrases).sharing(share, 10.0)).collect()
}

/// Higher for names that share a word, or look alike.
fn likeness(name: &str, other: &str) -> f32 {
    let parts = name_parts(name);
    let is_related = name_parts(other).iter().any(|part| parts.contains(part));
    let looks = similar::TextDiff::from_chars(name, other).ratio();
    0.2 + f32::from(is_related) + 3.0 * looks.powi(3)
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
        let is_variable = |span: &Span| !phrase[..span.start].ends_with('.') && !phrase[span.end..].starts_with('=');
        let names = words(phrase).filter(|word| word.kind == WordKind::Name && is_variable(&word.span));
        names.map(|word| word.text).try_fold(1.0, |fit, name| match name {
            _ if self.is_unused(name) => Some(fit * UNUSED_BOOST),
            _ if self.is_global(name) => Some(fit),
            _ => self.variables.contains_key(name).then_some(fit * LOCAL_BOOST),
        })
    }

    /// The phrases of `tally` that suit the site best.
    pub(super) fn fitting(&self, tally: &Tally, most: usize) -> Vec<(String, f32)> {
        heaviest(
            tally.iter().filter_map(|(phrase, uses)| Some((phrase.clone(), self.fit(phrase)? * uses.sqrt()))),
            most,
        )
    }

    /// Another member of the same object or class, another of the file's own names, or a variable that is unused.
    fn other_names(&self) -> Candidates<'s> {
        let site = self.site;
        let mut found = Candidates::at(site);
        let in_body = site.anatomy.variables.iter().filter(|span| span.start >= site.body_start());
        let members = site.anatomy.members.iter().map(|span| (span, self.fellow_members(span)));
        for (span, others) in members.chain(in_body.map(|span| (span, self.fellow_globals(site.code(span))))) {
            let others = others.into_iter().filter(|other| *other != site.code(span));
            let weighed = others.map(|other| (other.to_owned(), likeness(site.code(span), other)));
            for (other, weight) in heaviest(weighed, MOST_OF_A_KIND) {
                found.add(weight, span.clone(), other);
            }
        }
        for (name, uses) in self.variables.iter().filter(|(name, _)| self.is_unused(name)) {
            for span in self.expressions().into_iter().filter(|span| span.start >= site.body_start().max(uses[0].end)) {
                found.add(2.0, span, *name);
            }
        }
        found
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

    /// The one-line expressions that could be converted, or be something else.
    fn expressions(&self) -> Vec<Span> {
        let anatomy = &self.site.anatomy;
        let operands = anatomy.operands.iter().flat_map(|(left, right)| [left, right]);
        let receivers = anatomy.calls.iter().filter_map(|call| call.receiver.as_ref());
        let mut all: Vec<_> =
            anatomy.results.iter().chain(&anatomy.values).chain(operands).chain(receivers).cloned().collect();
        let is_keyword_argument = |code: &str| words(code).nth(1).is_some_and(|word| word.text == "=");
        all.retain(|span| !self.site.code(span).contains('\n') && !is_keyword_argument(self.site.code(span)));
        all.sort_by_key(|span| (span.start, span.end));
        all.dedup();
        all
    }

    /// A call around a value, or a method or field after it.
    fn conversions(&self) -> Candidates<'s> {
        let site = self.site;
        let with_usual = |mut own: Vec<(String, f32)>, usual: &[String]| {
            own.extend(by_rank(usual).map(|(phrase, weight)| (phrase, 2.0 * weight)));
            own
        };
        let wrappers = with_usual(self.fitting(&self.phrases.wrappers, MOST_OF_A_KIND), &site.templates().functions);
        let suffixes = with_usual(self.fitting(&self.phrases.suffixes, MOST_OF_A_KIND / 2), &site.templates().methods);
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
        found
    }

    /// The fields that the project reads from things of this name.
    fn fields_of(&self, code: &str) -> Vec<(String, f32)> {
        let members = self.phrases.members.get(last_name(code)).filter(|_| code.ends_with(char::is_alphanumeric));
        let fields = members.into_iter().flatten().filter(|(member, _)| !member.ends_with('('));
        heaviest(fields.map(|(field, uses)| (format!(".{field}"), uses.sqrt())), MOST_OF_A_KIND / 2)
    }

    /// One more argument: what other calls of the function end with, or a variable that it has a parameter for.
    fn arguments(&self) -> Candidates<'s> {
        let site = self.site;
        let mut found = Candidates::at(site);
        for call in &site.anatomy.calls {
            let elsewhere = self.phrases.last_arguments.get(last_name(site.code(&call.callee)));
            let mut extra = elsewhere.map_or(Vec::new(), |tally| self.fitting(tally, MOST_OF_A_KIND));
            extra.extend(self.variables_for(call));
            extra.retain(|(argument, _)| call.arguments.iter().all(|given| site.code(given) != argument));
            for (argument, weight) in extra {
                match call.arguments.last() {
                    Some(last) => found.add(weight, last.end..last.end, format!(", {argument}")),
                    None if site.code(&call.span).ends_with("()") => {
                        found.add(weight, call.span.end - 1..call.span.end - 1, argument);
                    }
                    None => {}
                }
            }
        }
        found
    }

    fn variables_for(&self, call: &Call) -> Vec<(String, f32)> {
        let site = self.site;
        let declared = self.phrases.parameters.get(last_name(site.code(&call.callee))).into_iter().flatten();
        let declared = declared.filter(|name| !["self", "cls"].contains(&name.as_str()));
        let wanted: Vec<_> = declared.skip(call.arguments.len()).collect();
        let mut arguments = Vec::new();
        for (&variable, uses) in self.variables.iter().filter(|(name, _)| !self.is_global(name)) {
            let is_value = uses[0].start < call.span.start && !site.text()[uses[0].end..].starts_with('(');
            let Some(fit) = self.fit(variable).filter(|_| is_value) else { continue };
            let is_wanted = wanted.iter().any(|name| *name == variable);
            let otherwise = if wanted.is_empty() && !self.is_unused(variable) { 0.05 } else { 0.5 };
            arguments.push((variable.to_owned(), fit * if is_wanted { 4.0 } else { otherwise }));
            if site.source.language.is_python() && (is_wanted || self.is_unused(variable)) {
                arguments.push((format!("{variable}={variable}"), fit * if is_wanted { 5.0 } else { 1.0 }));
            }
        }
        arguments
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

    /// In place of a statement, one from elsewhere that has all its words and more, as a sibling that was mended would.
    fn twins(&self) -> Candidates<'s> {
        let site = self.site;
        let mut found = Candidates::at(site);
        for statement in site.anatomy.statements.iter().filter(|statement| !site.code(statement).contains('\n')) {
            let own: Vec<_> = words(site.code(statement)).map(|word| word.text).collect();
            let opening = own.first().copied().unwrap_or_default();
            let from_opening = self.phrases.statements.range(opening.to_owned()..).map(|(other, _)| other);
            for other in from_opening.take_while(|other| other.starts_with(opening)) {
                let mut theirs = words(other).map(|word| word.text);
                let has_all = own.iter().all(|word| theirs.any(|their| their == *word));
                if has_all && other.len() < 2 * statement.len() && self.fit(other).is_some() {
                    let indented = other.replace('\n', &format!("\n{}", site.indent_at(statement.start)));
                    found.add(5.0, statement.clone(), indented);
                }
            }
        }
        found
    }

    /// A statement from elsewhere, before or after each of the site's.
    fn statements(&self) -> Candidates<'s> {
        let site = self.site;
        let mut tally = self.phrases.statements.clone();
        tally.retain(|statement, _| !EXITS.iter().chain(&["def ", "pass"]).any(|word| statement.starts_with(word)));
        for (statement, uses) in &mut tally {
            if site.own_code().contains(statement.lines().next().unwrap_or_default()) {
                *uses /= 20.0;
            }
        }
        let mut donors = self.fitting(&tally, MOST_STATEMENTS);
        donors.extend(["break", "continue", "return"].map(|jump| (format!("{jump}{}", site.terminator()), 0.5)));
        let mut found = Candidates::at(site);
        for statement in site.anatomy.statements.iter().filter(|statement| site.opens_line(statement.start)) {
            let indent = site.indent_at(statement.start);
            let end = line_end(site.text(), line_start(site.text(), statement.end));
            let is_last = !site.text()[end..].trim_start_matches('\n').starts_with(indent);
            let has_room_after = is_last && !EXITS.iter().any(|exit| site.code(statement).starts_with(exit));
            for (donor, weight) in &donors {
                let donor = donor.replace('\n', &format!("\n{indent}"));
                found.add(*weight, statement.start..statement.start, format!("{donor}\n{indent}"));
                if has_room_after {
                    found.add(
                        *weight,
                        statement.start..end,
                        format!("{}\n{indent}{donor}", site.code(&(statement.start..end))),
                    );
                }
            }
        }
        found
    }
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
            ("def f(a, b):\n    return g(x=a, y=b)\n", "x=a, y=b", "x=int(a), y=int(b)"),
        ] {
            let text = format!("{broken}{REST}");
            assert!(results_of(omissions, "a.py", &text, "").contains(&text.replacen(from, to, 1)), "{to}");
        }
    }
}
