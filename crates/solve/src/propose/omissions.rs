//! What a programmer left out, or took for something else, supplied from the project's own code.

use kinglet_index::name_parts;
use kinglet_lang::{Family, Span, WordKind, line_end, line_start, words};
use kinglet_workspace::edit::indentation;
use std::collections::{BTreeMap, BTreeSet};

use super::stock::{Stock, Tally, last_name};
use super::{Candidate, Candidates};
use crate::guard::is_common_name;
use crate::site::Site;

const MOST_OF_A_KIND: usize = 12;
const MOST_STATEMENTS: usize = 24;
/// A name that is bound and never used is likely what was forgotten.
const UNUSED: f32 = 8.0;

/// Functions and methods that a language's programmers forget to apply.
fn usual_conversions(family: Family) -> (&'static str, &'static str) {
    match family {
        Family::Python => ("abs sorted len int str list set round sum float", ".lower() .strip() .copy() [::-1]"),
        Family::Script => ("Math.abs Math.floor Math.round Number String", ".length .toLowerCase() .trim() .slice()"),
        Family::Rust => ("", ".trim() .abs() .rev() .to_lowercase()"),
        _ => ("abs", ""),
    }
}

struct Omissions<'a> {
    site: &'a Site,
    stock: &'a Stock,
    /// The site's variables, each with its uses.
    variables: BTreeMap<&'a str, Vec<&'a Span>>,
    body: usize,
}

pub fn omissions(site: &Site, stock: &Stock) -> Vec<Candidate> {
    let mut variables: BTreeMap<_, Vec<_>> = BTreeMap::new();
    site.anatomy.variables.iter().for_each(|span| variables.entry(&site.text()[span.clone()]).or_default().push(span));
    let body = site.anatomy.statements.first().map_or(site.span.start, |first| first.start);
    let omissions = Omissions { site, stock, variables, body };
    // Each with the share of faults that it is taken to mend.
    let kinds = [
        (0.06, omissions.other_names()),
        (0.06, omissions.conversions()),
        (0.04, omissions.arguments()),
        (0.03, omissions.conditions()),
        (0.06, omissions.statements()),
    ];
    kinds.into_iter().flat_map(|(share, found)| found.sharing(share, stock)).collect()
}

fn most_used(phrases: impl Iterator<Item = (String, f32)>, most: usize) -> Vec<(String, f32)> {
    let mut phrases = Vec::from_iter(phrases);
    phrases.sort_by(|a, b| b.1.total_cmp(&a.1));
    phrases.truncate(most);
    phrases
}

/// Higher for names that share a word, or look alike.
fn likeness(name: &str, other: &str) -> f32 {
    let parts = BTreeSet::from_iter(name_parts(name));
    let is_related = name_parts(other).into_iter().any(|part| parts.contains(&part));
    let looks = similar::TextDiff::from_chars(name, other).ratio();
    0.2 + f32::from(is_related) + 3.0 * looks.powi(3)
}

impl<'a> Omissions<'a> {
    fn code(&self, span: &Span) -> &'a str {
        &self.site.text()[span.clone()]
    }

    fn is_unused(&self, name: &str) -> bool {
        let is_bound = |span: &Span| {
            let rest = &self.site.text()[span.end..];
            !rest.starts_with('(') && (span.start < self.body || rest.starts_with(" = "))
        };
        !is_common_name(name)
            && !self.stock.globals.contains(name)
            && self.variables.get(name).is_some_and(|uses| matches!(uses[..], [only] if is_bound(only)))
    }

    /// How well `phrase` suits the site: not at all if it names what is not in scope there.
    fn fit(&self, phrase: &str) -> Option<f32> {
        let is_variable = |span: &Span| !phrase[..span.start].ends_with('.') && !phrase[span.end..].starts_with('=');
        let names = words(phrase).filter(|word| word.kind == WordKind::Name && is_variable(&word.span));
        names.map(|word| word.text).try_fold(1.0, |fit, name| match name {
            _ if self.is_unused(name) => Some(fit * UNUSED),
            _ if is_common_name(name) || self.stock.globals.contains(name) => Some(fit),
            _ => self.variables.contains_key(name).then_some(fit * 1.5),
        })
    }

    fn fitting(&self, tally: &Tally, most: usize) -> Vec<(String, f32)> {
        most_used(
            tally.iter().filter_map(|(phrase, uses)| Some((phrase.clone(), self.fit(phrase)? * uses.sqrt()))),
            most,
        )
    }

    /// Another member of the same object or class, or another of the file's functions and constants.
    fn other_names(&self) -> Candidates<'a> {
        let (text, stock, mut found) = (self.site.text(), self.stock, Candidates::at(self.site));
        let mut offer = |span: &Span, others: BTreeSet<&str>| {
            let name = self.code(span);
            let others = others.into_iter().filter(|other| *other != name);
            for (other, weight) in most_used(others.map(|it| (it.to_owned(), likeness(name, it))), MOST_OF_A_KIND) {
                found.add(weight, span.clone(), other);
            }
        };
        for span in &self.site.anatomy.members {
            let (object, is_called) =
                (last_name(text[..span.start].trim_end_matches('.')), text[span.end..].starts_with('('));
            let used = stock.members.get(object).into_iter().flat_map(Tally::keys);
            let used = used.filter(|it| it.ends_with('(') == is_called).map(|it| it.trim_end_matches('('));
            offer(
                span,
                used.chain(stock.siblings.get(self.code(span)).into_iter().flatten().map(String::as_str)).collect(),
            );
        }
        let kind = |name: &str| (name.starts_with(char::is_uppercase), name.contains(char::is_lowercase));
        for span in self.site.anatomy.variables.iter().filter(|it| it.start >= self.body) {
            if stock.globals.contains(self.code(span)) {
                offer(
                    span,
                    stock.globals.iter().map(String::as_str).filter(|it| kind(it) == kind(self.code(span))).collect(),
                );
            }
        }
        for name in self.variables.keys().filter(|name| self.is_unused(name)) {
            let is_later = |span: &&Span| span.start >= self.body.max(self.variables[name][0].end);
            for span in self.expressions().iter().filter(is_later) {
                found.add(2.0, span.clone(), *name);
            }
        }
        found
    }

    fn expressions(&self) -> Vec<Span> {
        let anatomy = &self.site.anatomy;
        let operands = anatomy.operands.iter().flat_map(|(left, right)| [left, right]);
        let mut all = Vec::from_iter(
            anatomy
                .results
                .iter()
                .chain(&anatomy.values)
                .chain(operands)
                .chain(anatomy.calls.iter().map(|(_, part)| part))
                .cloned(),
        );
        all.retain(|span| !self.code(span).contains('\n'));
        all.sort_by_key(|span| (span.start, span.end));
        all.dedup();
        all
    }

    /// A call around a value, or a method or field after it.
    fn conversions(&self) -> Candidates<'a> {
        let (functions, methods) = usual_conversions(self.site.source.language.family());
        let with_usual =
            |own: Vec<(String, f32)>, usual: &'static str| {
                Vec::from_iter(own.into_iter().chain(
                    usual.split_whitespace().zip(1..).map(|(it, rank)| (it.to_owned(), 2.0 / (rank as f32).sqrt())),
                ))
            };
        let wrappers = with_usual(self.fitting(&self.stock.wrappers, MOST_OF_A_KIND), functions);
        let suffixes = with_usual(self.fitting(&self.stock.suffixes, MOST_OF_A_KIND / 2), methods);
        let mut found = Candidates::at(self.site);
        for span in self.expressions() {
            let code = self.code(&span);
            if words(code).all(|word| word.kind != WordKind::Name) || is_common_name(code) {
                continue;
            }
            let place = if self.site.anatomy.results.contains(&span) { 2.0 } else { 1.0 };
            for (wrapper, weight) in wrappers.iter().filter(|(it, _)| !code.starts_with(&format!("{it}("))) {
                found.add(place * weight, span.clone(), format!("{wrapper}({code})"));
            }
            let fields = self.stock.members.get(last_name(code)).filter(|_| code.ends_with(char::is_alphanumeric));
            let fields = fields.into_iter().flatten().filter(|(it, _)| !it.ends_with('('));
            let fields = most_used(fields.map(|(field, uses)| (format!(".{field}"), uses.sqrt())), MOST_OF_A_KIND / 2);
            for (suffix, weight) in suffixes.iter().chain(&fields).filter(|(it, _)| !code.ends_with(it)) {
                found.add(place * weight / 2.0, span.clone(), format!("{code}{suffix}"));
            }
            if code.ends_with(')') && self.site.passage.text.contains("async ") {
                found.add(place * 8.0, span.clone(), format!("await {code}"));
            }
        }
        found
    }

    fn arguments(&self) -> Candidates<'a> {
        let (text, anatomy, mut found) = (self.site.text(), &self.site.anatomy, Candidates::at(self.site));
        for (callee, brackets) in &anatomy.invocations {
            let (name, given) = (last_name(self.code(callee)), anatomy.arguments(text, brackets));
            let mut extra =
                self.stock.last_arguments.get(name).map_or(Vec::new(), |it| self.fitting(it, MOST_OF_A_KIND));
            let declared = self.stock.parameters.get(name).map_or(&[][..], Vec::as_slice);
            let declared = Vec::from_iter(declared.iter().filter(|it| !["self", "cls"].contains(&it.as_str())));
            let wanted = declared.get(given.len()..).unwrap_or_default();
            for (variable, uses) in self.variables.iter().filter(|(it, _)| !is_common_name(it)) {
                let is_value = uses[0].start < callee.start && !text[uses[0].end..].starts_with('(');
                let Some(fit) = self.fit(variable).filter(|_| is_value) else { continue };
                let is_wanted = wanted.iter().any(|it| it == variable);
                extra.push((
                    (*variable).to_owned(),
                    fit * if is_wanted {
                        4.0
                    } else if wanted.is_empty() {
                        0.05
                    } else {
                        0.5
                    },
                ));
                if is_wanted && self.site.source.language.is_python() {
                    extra.push((format!("{variable}={variable}"), fit * 5.0));
                }
            }
            extra.retain(|(argument, _)| given.iter().all(|it| self.code(it) != argument));
            for (argument, weight) in extra {
                match given.last() {
                    Some(last) => found.add(weight, last.end..last.end, format!(", {argument}")),
                    None => found.add(weight, brackets.start + 1..brackets.start + 1, argument),
                }
            }
        }
        found
    }

    fn conditions(&self) -> Candidates<'a> {
        let joints = if self.site.source.language.is_python() { ["and", "or"] } else { ["&&", "||"] };
        let (others, mut found) = (self.fitting(&self.stock.conditions, MOST_OF_A_KIND), Candidates::at(self.site));
        for span in &self.site.anatomy.conditions {
            let code = self.code(span);
            for (other, weight) in others.iter().filter(|(other, _)| !code.contains(other)) {
                joints.iter().for_each(|joint| found.add(*weight, span.clone(), format!("{code} {joint} {other}")));
                found.add(weight / 2.0, span.clone(), other);
            }
        }
        found
    }

    fn statements(&self) -> Candidates<'a> {
        let (text, mut found) = (self.site.text(), Candidates::at(self.site));
        let is_new = |statement: &str| !self.site.passage.text.contains(statement.lines().next().unwrap_or_default());
        let mut tally = self.stock.statements.clone();
        tally.retain(|statement, _| {
            !["return", "raise", "throw", "def ", "pass"].iter().any(|it| statement.starts_with(it))
        });
        tally.iter_mut().filter(|(statement, _)| !is_new(statement)).for_each(|(_, uses)| *uses /= 20.0);
        let mut donors = self.fitting(&tally, MOST_STATEMENTS);
        let end = if self.site.source.language.is_python() { "" } else { ";" };
        donors.extend(["break", "continue", "return"].map(|jump| (format!("{jump}{end}"), 0.5)));
        let mut gaps = BTreeSet::new();
        for statement in &self.site.anatomy.statements {
            let (start, last) = (line_start(text, statement.start), line_start(text, statement.end));
            let indent = &text[start..statement.start];
            if indent == indentation(&text[start..]) && start > self.site.span.start {
                gaps.insert((start - 1, indent));
                let leaves = ["return", "raise", "throw"].iter().any(|it| self.code(statement).starts_with(it));
                gaps.extend((!leaves).then_some((line_end(text, last), indent)));
            }
        }
        for (at, indent) in gaps {
            for (donor, weight) in &donors {
                let indented = format!("\n{donor}").replace('\n', &format!("\n{indent}"));
                found.add(*weight, at..at, indented);
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_missing_is_borrowed_from_the_file() {
        const REST: &str = "\nclass Shelf:\n    def put(self, item, count=1):\n        self.check(item)\n        \
            if item.is_open:\n            self.items.add(tidy(item))\n    def put_all(self): pass\ndef tidy(x): pass\n";
        for (broken, from, to) in [
            ("def f(self, item):\n    self.put_all(item)\n", "put_all(item", "put(item"),
            ("def f(self, item, count):\n    self.put(item)\n", "put(item)", "put(item, count=count)"),
            ("def f(self, item):\n    g(item)\n", "g(item)", "self.check(item)\n    g(item)"),
            ("def f(item):\n    return item\n", "return item", "return tidy(item)"),
            ("def f(item):\n    if item.n:\n        g()\n", "item.n", "item.n and item.is_open"),
            ("def f(a, b):\n    gap = a - b\n    g(gap)\n", "a - b", "abs(a - b)"),
        ] {
            let text = format!("{broken}{REST}");
            let site = Site::of_first_definition("a.py", &text);
            let found = omissions(&site, &Stock::gather(&site.source, &[]));
            assert!(found.iter().any(|it| it.edit.apply(&text) == Some(text.replacen(from, to, 1))), "{to}");
        }
    }
}
