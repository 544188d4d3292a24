//! The slips that programmers make, undone without a model.

use kinglet_lang::{Span, Word, WordKind, line_end, line_start, words};
use kinglet_workspace::edit::indentation;
use std::collections::BTreeSet;

use super::stock::Stock;
use super::{Candidate, Candidates};
use crate::misspelling::misspelt_fields;
use crate::site::Site;

/// The share of faults that some mutation is taken to mend.
const MUTATION: f32 = 0.4;
const MOST_OTHER_NAMES: usize = 16;
/// Words that get written for one another, by how often.
const CONFUSIONS: [(f32, &str); 4] = [
    (1.5, "< <=, > >=, == !=, === !==, + -, += -=, ++ --, and or, && ||, .. ..=, min max, True False, true false"),
    (0.8, "< >, <= >=, * /, / //, *= /=, any all, some every, floor ceil, break continue, upper lower, << >>, & | ^"),
    (
        0.8,
        "toUpperCase toLowerCase, startswith endswith, startsWith endsWith, first last, keys values, append extend, || ??",
    ),
    (0.25, "< <= > >= == !=, < <= > >= ===, + - * / % //, += -= *= /= =, * **, floor round ceil, strip lstrip rstrip"),
];

struct Mutations<'a> {
    site: &'a Site,
    found: Candidates<'a>,
}

pub fn mutations(site: &Site, stock: &Stock) -> Vec<Candidate> {
    let mut mutations = Mutations { site, found: Candidates::at(site) };
    mutations.words();
    mutations.names(&site.anatomy.variables);
    mutations.names(&site.anatomy.members);
    mutations.literals();
    mutations.fields();
    mutations.expressions();
    mutations.statements();
    mutations.found.sharing(MUTATION, stock)
}

impl<'a> Mutations<'a> {
    fn code(&self, span: &Span) -> &'a str {
        &self.site.text()[span.clone()]
    }

    fn add(&mut self, weight: f32, span: Span, text: impl Into<String>) {
        self.found.add(weight, span, text);
    }

    fn swap(&mut self, weight: f32, first: &Span, second: &Span) {
        let swapped = [second, &(first.end..second.start), first].map(|span| self.code(span)).concat();
        self.add(weight, first.start..second.end, swapped);
    }

    fn words(&mut self) {
        let site = self.site;
        for word in words(&site.passage.text) {
            let span = site.span.start + word.span.start..site.span.start + word.span.end;
            if site.anatomy.is_prose(span.start) {
                continue;
            }
            for (weight, groups) in CONFUSIONS {
                for group in groups.split(", ").filter(|group| group.split(' ').any(|w| w == word.text)) {
                    // Most `=` could be nothing else.
                    let weight = if word.text == "=" { weight / 4.0 } else { weight };
                    group
                        .split(' ')
                        .filter(|other| *other != word.text)
                        .for_each(|other| self.add(weight, span.clone(), other));
                }
            }
            match (word.kind, word.text) {
                (WordKind::Number, number) => {
                    let Ok(number) = number.parse::<i32>().map(i64::from) else { continue };
                    // A round number is a unit or a scale, which is wrong by a zero as often as by one.
                    let scale = if number > 0 && number % 10 == 0 { 0.8 } else { 0.05 };
                    let near = [(1.0, number + 1), (1.0, number - 1), (0.2, 0), (0.2, 1), (0.2, -number)];
                    for (weight, other) in near.into_iter().chain([(scale, number * 10), (scale, number / 10)]) {
                        self.add(weight, span.clone(), other.to_string());
                    }
                }
                (_, "not") if site.text()[span.end..].starts_with(' ') => self.add(1.0, span.start..span.end + 1, ""),
                (_, "!" | "-") => self.add(0.6, span, ""),
                (_, "is") => self.add(0.6, span, "is not"),
                (_, "in") => self.add(0.3, span, "not in"),
                _ => {}
            }
        }
    }

    /// One name for another of its kind that the site uses.
    fn names(&mut self, spans: &[Span]) {
        let text = self.site.text();
        let is_called = |span: &Span| text[span.end..].starts_with('(');
        let body = self.site.anatomy.statements.first().map_or(0, |first| first.start);
        for span in spans.iter().filter(|span| span.start >= body) {
            let mut nearest: Vec<_> = spans.iter().filter(|other| is_called(other) == is_called(span)).collect();
            nearest.sort_by_key(|other| other.start.abs_diff(span.start));
            let mut seen = BTreeSet::from([self.code(span), "self", "this"]);
            let others: Vec<_> = nearest
                .into_iter()
                .map(|other| self.code(other))
                .filter(|name| seen.insert(name))
                .take(MOST_OTHER_NAMES)
                .collect();
            let weight = if is_called(span) || self.code(span) == "self" { 0.2 } else { 1.2 };
            others.iter().for_each(|other| self.add(weight / others.len().max(3) as f32, span.clone(), *other));
        }
    }

    /// One number or short string for another that the site has, if only in a comment.
    fn literals(&mut self) {
        let site = self.site;
        let is_short =
            |word: &Word| word.kind == WordKind::Number || (word.kind == WordKind::Quoted && word.text.len() < 24);
        let literals = Vec::from_iter(words(&site.passage.text).filter(is_short));
        for word in &literals {
            let span = site.span.start + word.span.start..site.span.start + word.span.end;
            let others = BTreeSet::from_iter(literals.iter().filter(|it| it.kind == word.kind).map(|it| it.text));
            if !site.anatomy.is_prose(span.start) && others.len() <= MOST_OTHER_NAMES {
                others.iter().for_each(|other| self.add(0.8 / others.len().max(3) as f32, span.clone(), *other));
            }
        }
    }

    /// A field for its right spelling, for a variable that was just worked out, or for the object that has it.
    fn fields(&mut self) {
        let (text, anatomy) = (self.site.text(), &self.site.anatomy);
        for (span, meant) in misspelt_fields(text).into_iter().filter(|(span, _)| anatomy.members.contains(span)) {
            self.add(8.0, span, meant);
        }
        for member in anatomy.members.iter().filter(|member| !text[member.end..].starts_with(['(', '.'])) {
            let Some(object) = anatomy.variables.iter().find(|it| it.end + 1 == member.start) else { continue };
            let is_assigned = |it: &&Span| it.end < object.start && text[it.end..].starts_with(" = ");
            let recent = anatomy.variables.iter().rev().filter(is_assigned).take(2);
            for other in recent.chain([object]).map(|other| self.code(other)).collect::<BTreeSet<_>>() {
                self.add(0.3, object.start..member.end, other);
            }
        }
    }

    fn expressions(&mut self) {
        let anatomy = &self.site.anatomy;
        for (left, right) in &anatomy.operands {
            let operator = self.code(&(left.end..right.start)).trim();
            if !operator.contains(['=', '<', '>']) {
                self.add(1.0, left.end..right.end, "");
                self.add(0.5, left.start..right.start, "");
            }
            if ["-", "/", "//", "%", "**", "+", "in", "??"].contains(&operator) {
                self.swap(0.5, left, right);
            }
        }
        for condition in &anatomy.conditions {
            let code = self.code(condition);
            let negated = match self.site.source.language.is_python() {
                true => format!("not {code}"),
                false if code.contains(' ') => format!("!({code})"),
                false => format!("!{code}"),
            };
            self.add(0.5, condition.clone(), negated);
        }
        for pair in anatomy.lists.iter().flat_map(|items| items.windows(2)) {
            self.swap(0.8, &pair[0], &pair[1]);
            self.add(0.3, pair[0].end..pair[1].end, "");
        }
        // The results of two branches, or of two assignments, the wrong way round.
        for pair in anatomy.results.windows(2).filter(|pair| pair[0].end < pair[1].start) {
            self.swap(0.15, &pair[0], &pair[1]);
        }
        for (call, part) in anatomy
            .calls
            .iter()
            .filter(|(call, _)| anatomy.statements.iter().all(|it| it.start != call.start || it.end > call.end + 1))
        {
            self.add(0.4, call.clone(), self.code(part));
        }
        for value in &anatomy.values {
            let code = self.code(value);
            if !code.starts_with(|c: char| c.is_ascii_digit() || "\"'`[{".contains(c)) {
                self.add(0.2, value.clone(), format!("{code} + 1"));
                self.add(0.2, value.clone(), format!("{code} - 1"));
            }
        }
    }

    fn statements(&mut self) {
        let (text, statements) = (self.site.text(), &self.site.anatomy.statements);
        for statement in statements {
            let (start, end) = (line_start(text, statement.start), line_end(text, statement.end));
            if !text[start..statement.start].trim().is_empty() {
                continue;
            }
            self.add(1.0, start..(end + 1).min(text.len()), "");
            let next = statements.iter().find(|next| next.start > end && text[end..next.start].trim().is_empty());
            let depth = indentation(&text[start..]);
            if let Some(next) = next.filter(|next| indentation(&text[line_start(text, next.start)..]) == depth) {
                self.swap(0.2, statement, next);
                self.add(0.3, start..(line_end(text, next.end) + 1).min(text.len()), "");
            }
            let step = if depth.contains('\t') { "\t" } else { "    " };
            if self.site.source.language.is_python() {
                let lines = || text[start..end].split_inclusive('\n');
                self.add(
                    0.2,
                    start..end,
                    lines().map(|line| line.strip_prefix(step).unwrap_or(line)).collect::<String>(),
                );
                if text[..start]
                    .trim_end()
                    .lines()
                    .next_back()
                    .is_some_and(|above| indentation(above).len() > depth.len())
                {
                    self.add(0.2, start..end, lines().map(|line| format!("{step}{line}")).collect::<String>());
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_slips_are_one_mutation_from_the_fix() {
        for (file, broken, from, to) in [
            ("a.py", "def f(a, b):\n    return a < b\n", "<", "<="),
            ("a.py", "def f(a, b):\n    return g(b, a)\n", "g(b, a)", "g(a, b)"),
            ("a.py", "def f(é):\n    é.sort()\n    return é\n", "    é.sort()\n", ""),
            ("a.py", "def f(a):\n    for x in a:\n        g(x)\n        return 1\n", "        return", "    return"),
            ("a.py", "def f(a):\n    return a * 1000\n", "1000", "100"),
            ("a.py", "def f(a):\n    part = g(a)\n    return a.size\n", "a.size", "part"),
            ("a.js", "function f(a) {\n  if (a.ok) return 1\n}\n", "a.ok", "!a.ok"),
            ("a.ts", "const f = (a: string) => a.trim().length\n", ".trim()", ""),
            ("a.rs", "fn f(n: u8) -> u8 {\n    (1..n).sum()\n}\n", "..", "..="),
            ("a.go", "package p\nfunc f(a []int) int {\n\treturn a[len(a)]\n}\n", "len(a)", "len(a) - 1"),
            ("A.java", "class A { int f(int low, int high) {\n  return low;\n} }\n", "return low", "return high"),
            ("a.c", "int f(int a) {\n  return a * 2 + 1;\n}\n", " + 1", ""),
            ("a.py", "def f(a):\n    return a[0] and a[1] and a[2]\n", "and", "or"),
            ("a.rb", "def f(a)\n  a - 1\nend\n", "-", "+"),
        ] {
            let site = Site::of_first_definition(file, broken);
            let found = mutations(&site, &Stock::default());
            let results: Vec<_> = found.iter().filter_map(|found| found.edit.apply(broken)).collect();
            assert!(results.contains(&broken.replace(from, to)), "{file}: {from}");
        }
    }
}
