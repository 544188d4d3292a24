//! The slips that programmers make, undone: a wrong operator, number or name, two things the wrong way
//! round, or something too much.

use kinglet_lang::{Span, Word, WordKind, line_end, line_start, words};
use kinglet_workspace::edit::indentation;
use std::collections::BTreeSet;

use super::{Candidate, Candidates, Material};
use crate::locate::misspelt_fields;
use crate::site::Site;

const MOST_OTHER_NAMES: usize = 16;
/// A longer string is a message, which is not mistaken for another.
const LONGEST_KEY: usize = 24;
/// Words that get written for one another, by how often.
const CONFUSIONS: [(f32, &[&[&str]]); 3] = [
    (
        1.5,
        &[
            &["<", "<="],
            &[">", ">="],
            &["==", "!="],
            &["===", "!=="],
            &["+", "-"],
            &["+=", "-="],
            &["++", "--"],
            &["and", "or"],
            &["&&", "||"],
            &["..", "..="],
            &["min", "max"],
            &["True", "False"],
            &["true", "false"],
        ],
    ),
    (
        0.8,
        &[
            &["<", ">"],
            &["<=", ">="],
            &["*", "/"],
            &["/", "//"],
            &["*=", "/="],
            &["<<", ">>"],
            &["&", "|", "^"],
            &["||", "??"],
            &["any", "all"],
            &["some", "every"],
            &["floor", "ceil"],
            &["break", "continue"],
            &["upper", "lower"],
            &["toUpperCase", "toLowerCase"],
            &["startswith", "endswith"],
            &["startsWith", "endsWith"],
            &["starts_with", "ends_with"],
            &["first", "last"],
            &["keys", "values"],
            &["append", "extend"],
            &["find", "rfind"],
            &["indexOf", "lastIndexOf"],
            &["copy", "deepcopy"],
            &["match", "fullmatch", "search"],
            &["remove", "discard"],
            &["partition", "rpartition"],
            &["pop", "shift"],
            &["pop", "popleft"],
            &["push", "unshift"],
            &["padStart", "padEnd"],
            &["ljust", "rjust"],
            &["trimStart", "trimEnd"],
            &["trim_start", "trim_end"],
            &["min_by_key", "max_by_key"],
            &["take", "skip"],
            &["is_some", "is_none"],
            &["is_ok", "is_err"],
        ],
    ),
    (
        0.25,
        &[
            &["<", "<=", ">", ">=", "==", "!="],
            &["<", "<=", ">", ">=", "==="],
            &["+", "-", "*", "/", "%", "//"],
            &["+=", "-=", "*=", "/=", "="],
            &["*", "**"],
            &["floor", "round", "ceil"],
            &["strip", "lstrip", "rstrip"],
        ],
    ),
];
/// Operators whose two sides cannot be exchanged without a change of meaning.
const ORDERED: [&str; 10] = ["-", "/", "//", "%", "**", "+", "in", "??", "||", "or"];

struct Mutations<'s> {
    site: &'s Site,
    found: Candidates<'s>,
}

pub(super) fn mutations(site: &Site, material: &Material) -> Vec<Candidate> {
    let mut mutations = Mutations { site, found: Candidates::at(site) };
    let code_words = code_words(site);
    for word in &code_words {
        mutations.confusions(word);
        mutations.numbers(word);
        mutations.negations(word);
    }
    mutations.names(&site.anatomy.variables);
    mutations.names(&site.anatomy.members);
    mutations.literals(&code_words);
    mutations.fields();
    mutations.operations();
    mutations.orders();
    mutations.calls();
    mutations.values();
    for statement in site.anatomy.statements.iter().filter(|statement| site.opens_line(statement.start)) {
        mutations.statement(statement);
        mutations.depth(statement);
    }
    mutations.found.favouring(&material.phrases()).sharing(1.0, 10.0)
}

/// The site's words outside comments, with their spans in the file.
fn code_words(site: &Site) -> Vec<Word<'_>> {
    let start = site.span.start;
    let all = words(site.own_code()).map(|word| Word { span: start + word.span.start..start + word.span.end, ..word });
    let is_annotation = |word: &Word| word.span.start < site.body_start() && word.kind == WordKind::Symbol;
    all.filter(|word| !site.anatomy.is_prose(word.span.start) && !is_annotation(word)).collect()
}

impl Mutations<'_> {
    fn swap(&mut self, weight: f32, first: &Span, second: &Span) {
        let swapped = [second, &(first.end..second.start), first].map(|span| self.site.code(span)).concat();
        self.found.add(weight, first.start..second.end, swapped);
    }

    fn confusions(&mut self, word: &Word) {
        for (weight, groups) in CONFUSIONS {
            // Most `=` could be nothing else.
            let weight = if word.text == "=" { weight / 4.0 } else { weight };
            for other in groups.iter().filter(|group| group.contains(&word.text)).flat_map(|group| group.iter()) {
                self.found.add(weight, word.span.clone(), *other);
            }
        }
    }

    fn numbers(&mut self, word: &Word) {
        let Ok(number) = word.text.parse::<i32>().map(i64::from) else { return };
        // A round number is a unit or a scale, which is wrong by a zero as often as by one.
        let scale = if number > 0 && number % 10 == 0 { 0.8 } else { 0.05 };
        let near = [(1.0, number + 1), (1.0, number - 1), (0.2, 0), (0.2, 1), (0.5, -number)];
        for (weight, other) in near.into_iter().chain([(scale, number * 10), (scale, number / 10)]) {
            self.found.add(weight, word.span.clone(), other.to_string());
        }
    }

    fn negations(&mut self, word: &Word) {
        let span = word.span.clone();
        match word.text {
            "not" if self.site.text()[span.end..].starts_with(' ') => self.found.add(1.0, span.start..span.end + 1, ""),
            "!" | "-" => self.found.add(0.6, span, ""),
            "is" => self.found.add(0.6, span, "is not"),
            "in" => self.found.add(0.3, span, "not in"),
            _ => {}
        }
    }

    /// One name for another of its kind that the site uses.
    fn names(&mut self, spans: &[Span]) {
        let site = self.site;
        let is_called = |span: &Span| site.text()[span.end..].starts_with('(');
        for span in spans.iter().filter(|span| span.start >= site.body_start()) {
            let mut nearest: Vec<_> = spans.iter().filter(|other| is_called(other) == is_called(span)).collect();
            nearest.sort_by_key(|other| other.start.abs_diff(span.start));
            let mut seen = BTreeSet::from([site.code(span), "self", "this"]);
            let others = nearest.into_iter().map(|other| site.code(other)).filter(|name| seen.insert(name));
            let others: Vec<_> = others.take(MOST_OTHER_NAMES).collect();
            let weight = if is_called(span) || site.code(span) == "self" { 0.2 } else { 1.2 };
            for other in &others {
                self.found.add(weight / others.len().max(3) as f32, span.clone(), *other);
            }
        }
    }

    /// One number or short string for another that the site has, if only in a comment.
    fn literals(&mut self, code_words: &[Word]) {
        let is_short = |word: &Word| {
            word.kind == WordKind::Number || (word.kind == WordKind::Quoted && word.text.len() < LONGEST_KEY)
        };
        let all: Vec<_> = words(self.site.own_code()).filter(is_short).collect();
        for word in code_words.iter().filter(|word| is_short(word)) {
            let others: BTreeSet<_> = all.iter().filter(|it| it.kind == word.kind).map(|it| it.text).collect();
            for other in others.iter().filter(|_| others.len() <= MOST_OTHER_NAMES) {
                self.found.add(0.8 / others.len().max(3) as f32, word.span.clone(), *other);
            }
        }
    }

    /// A field for its right spelling, for a variable that was just worked out, or for the object that has it.
    fn fields(&mut self) {
        let Site { anatomy, .. } = self.site;
        let text = self.site.text();
        for (span, meant) in misspelt_fields(text).into_iter().filter(|(span, _)| anatomy.members.contains(span)) {
            self.found.add(8.0, span, meant);
        }
        for member in anatomy.members.iter().filter(|member| !text[member.end..].starts_with(['(', '.'])) {
            let Some(object) = anatomy.variables.iter().find(|it| it.end + 1 == member.start) else { continue };
            let is_assigned = |it: &&Span| it.end < object.start && text[it.end..].starts_with(" = ");
            let recent = anatomy.variables.iter().rev().filter(is_assigned).take(2);
            for other in recent.chain([object]).map(|other| self.site.code(other)).collect::<BTreeSet<_>>() {
                self.found.add(0.3, object.start..member.end, other);
            }
        }
    }

    /// An operand too many, two the wrong way round, or a condition that should be its opposite.
    fn operations(&mut self) {
        let site = self.site;
        for (left, right) in &site.anatomy.operands {
            let operator = site.code(&(left.end..right.start)).trim();
            if !operator.contains(['=', '<', '>']) {
                self.found.add(1.0, left.end..right.end, "");
                self.found.add(0.5, left.start..right.start, "");
            }
            if ORDERED.contains(&operator) {
                self.swap(0.5, left, right);
            }
        }
        for condition in &site.anatomy.conditions {
            self.found.add(0.5, condition.clone(), site.templates().negate(site.code(condition)));
        }
    }

    /// Arguments, or the results of two branches, the wrong way round; or an argument too many.
    fn orders(&mut self) {
        let Site { anatomy, .. } = self.site;
        for pair in anatomy.lists.iter().flat_map(|items| items.windows(2)) {
            self.swap(0.8, &pair[0], &pair[1]);
            self.found.add(0.3, pair[0].end..pair[1].end, "");
        }
        for pair in anatomy.results.windows(2).filter(|pair| pair[0].end < pair[1].start) {
            self.swap(0.15, &pair[0], &pair[1]);
        }
    }

    /// A call too many: its receiver, or its only argument, stands in for it.
    fn calls(&mut self) {
        let site = self.site;
        let is_whole_statement = |call: &Span| {
            site.anatomy
                .statements
                .iter()
                .any(|statement| statement.start == call.start && statement.end <= call.end + 1)
        };
        for call in site.anatomy.calls.iter().filter(|call| !is_whole_statement(&call.span)) {
            let only_argument = call.arguments.first().filter(|_| call.arguments.len() == 1);
            for part in call.receiver.iter().chain(only_argument) {
                self.found.add(0.4, call.span.clone(), site.code(part));
            }
        }
    }

    /// A value that is off by one.
    fn values(&mut self) {
        for value in &self.site.anatomy.values {
            let code = self.site.code(value);
            if !code.starts_with(|c: char| c.is_ascii_digit() || "\"'`[{".contains(c)) {
                self.found.add(0.2, value.clone(), format!("{code} + 1"));
                self.found.add(0.2, value.clone(), format!("{code} - 1"));
            }
        }
    }

    /// A statement too many, with or without the next, or the two in the wrong order.
    fn statement(&mut self, statement: &Span) {
        let site = self.site;
        let text = site.text();
        let start = line_start(text, statement.start);
        let end = line_end(text, statement.end);
        let past_line = |offset: usize| (line_end(text, offset) + 1).min(text.len());
        self.found.add(1.0, start..past_line(end), "");
        let next = site.anatomy.statements.iter().find(|next| next.start > end);
        let is_beside = |next: &&Span| {
            text[end..next.start].trim().is_empty() && site.indent_at(next.start) == site.indent_at(statement.start)
        };
        if let Some(next) = next.filter(is_beside) {
            self.swap(0.2, statement, next);
            self.found.add(0.3, start..past_line(next.end), "");
        }
    }

    /// A statement that belongs one block further out or further in, where indentation decides that.
    fn depth(&mut self, statement: &Span) {
        let site = self.site;
        if !site.source.language.is_python() {
            return;
        }
        let span = line_start(site.text(), statement.start)..line_end(site.text(), statement.end);
        let step = site.indent_step();
        let lines = || site.code(&span).split_inclusive('\n');
        let further_out: String = lines().map(|line| line.strip_prefix(step).unwrap_or(line)).collect();
        self.found.add(0.2, span.clone(), further_out);
        let above = site.text()[..span.start].trim_end().lines().next_back().unwrap_or_default();
        if indentation(above).len() > site.indent_at(span.start).len() {
            self.found.add(0.2, span.clone(), lines().map(|line| format!("{step}{line}")).collect::<String>());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::propose::results_of;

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
            ("a.py", "def f(a):\n    x = a.x\n    y = a.y\n", " = ", " += "),
            (
                "a.py",
                "def f(a):\n    x = max(a, 1)\n    y = min(a, 2)\n",
                "max(a, 1)\n    y = min",
                "min(a, 1)\n    y = max",
            ),
            (
                "a.js",
                "function f(a) {\n  g(1 || a);\n  h(2 || a);\n}\n",
                "1 || a);\n  h(2 || a",
                "a || 1);\n  h(a || 2",
            ),
        ] {
            assert!(results_of(mutations, file, broken, "").contains(&broken.replace(from, to)), "{file}: {from}");
        }
    }
}
