//! Proposes mutations that undo common mistakes: a wrong operator, number or name, two swapped items, or surplus code.

use kinglet_base::indentation;
use kinglet_lang::{Span, Word, WordKind, line_end, line_start, words};
use std::collections::BTreeSet;

use super::{Candidate, CandidateSet, EnumeratorInput};
use crate::locate::misspelt_fields;
use crate::site::Site;

const USUAL_TOTAL_WEIGHT: f32 = 10.0;
/// How many other names or literals are tried in place of one.
const MAX_ALTERNATIVES: usize = 16;
/// The weight for one place is divided among its alternatives as if there were at least this many.
const MIN_ALTERNATIVES: usize = 3;
/// How many of the variables that were assigned last are tried in place of a field.
const MAX_RECENT_VARIABLES: usize = 2;
/// A string of this many bytes or more is taken to be a message, and is not exchanged with other literals.
const MAX_KEY_BYTES: usize = 24;
/// Groups of words that are often confused, each listed under the weight of replacing one member with another.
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
const ORDERED_OPERATORS: [&str; 10] = ["-", "/", "//", "%", "**", "+", "in", "??", "||", "or"];
/// Operators that test their left side. Their right side alone would switch the test off, or on for good.
const TESTING_OPERATORS: [&str; 5] = ["in", "not in", "is", "is not", "instanceof"];

/// The weight of each kind of mutation, by how often the slip that it undoes is made.
mod weight {
    /// Multiplies the weight of replacing `=`. It is low because most assignments could not use another operator.
    pub const ASSIGNMENT_FACTOR: f32 = 0.25;

    pub const ADJACENT_NUMBER: f32 = 1.0;
    pub const ZERO_OR_ONE: f32 = 0.2;
    pub const NEGATED_NUMBER: f32 = 0.5;
    /// A round number is usually a unit or a scale, so it is about as likely to be off by a factor of ten as by one.
    pub const RESCALED_ROUND_NUMBER: f32 = 0.8;
    pub const RESCALED_NUMBER: f32 = 0.05;
    pub const OFF_BY_ONE: f32 = 0.2;

    pub const DROPPED_NOT: f32 = 1.0;
    pub const DROPPED_SIGN: f32 = 0.6;
    pub const IS_NOT: f32 = 0.6;
    pub const NOT_IN: f32 = 0.3;
    pub const NEGATED_CONDITION: f32 = 0.5;

    pub const OTHER_NAME: f32 = 1.2;
    pub const OTHER_CALLEE_OR_SELF: f32 = 0.2;
    pub const OTHER_LITERAL: f32 = 0.8;
    pub const RESPELT_FIELD: f32 = 8.0;
    pub const VARIABLE_FOR_FIELD: f32 = 0.3;

    pub const DROPPED_RIGHT_OPERAND: f32 = 1.0;
    pub const DROPPED_LEFT_OPERAND: f32 = 0.5;
    pub const DROPPED_ARGUMENT: f32 = 0.3;
    pub const DROPPED_CALL: f32 = 0.4;
    pub const DROPPED_STATEMENT: f32 = 1.0;
    pub const DROPPED_TWO_STATEMENTS: f32 = 0.3;

    pub const SWAPPED_OPERANDS: f32 = 0.5;
    pub const SWAPPED_ARGUMENTS: f32 = 0.8;
    pub const SWAPPED_RESULTS: f32 = 0.15;
    pub const SWAPPED_STATEMENTS: f32 = 0.2;
    pub const REINDENTED_STATEMENT: f32 = 0.2;
}

/// Collects the mutations of one site.
struct Mutator<'s> {
    site: &'s Site,
    candidates: CandidateSet<'s>,
}

/// Lists every mutation of the site.
pub(super) fn mutations(site: &Site, input: &EnumeratorInput) -> Vec<Candidate> {
    let mut mutator = Mutator { site, candidates: CandidateSet::new(site) };
    let code_words = code_words(site);
    for word in &code_words {
        mutator.replace_confused_word(word);
        mutator.change_number(word);
        mutator.toggle_negation(word);
    }
    mutator.replace_names(&site.anatomy.variables);
    mutator.replace_names(&site.anatomy.members);
    mutator.replace_literals(&code_words);
    mutator.respell_fields();
    mutator.replace_fields();
    mutator.drop_or_swap_operands();
    mutator.negate_conditions();
    mutator.drop_or_swap_arguments();
    mutator.swap_results();
    mutator.drop_calls();
    mutator.shift_values_by_one();
    for statement in site.line_statements() {
        mutator.drop_or_swap_statement(statement);
        mutator.reindent(statement);
    }
    mutator.candidates.favour_familiar(&input.phrases(site)).normalise(1.0, USUAL_TOTAL_WEIGHT)
}

/// Returns the site's words, with their spans in the file, leaving out comments and the symbols of its signature.
fn code_words(site: &Site) -> Vec<Word<'_>> {
    let start = site.span.start;
    let all = words(site.own_code()).map(|word| Word { span: start + word.span.start..start + word.span.end, ..word });
    let is_annotation = |word: &Word| word.span.start < site.body_start() && word.kind == WordKind::Symbol;
    all.filter(|word| !site.anatomy.is_prose(word.span.start) && !is_annotation(word)).collect()
}

impl Mutator<'_> {
    fn swap(&mut self, weight: f32, first: &Span, second: &Span) {
        let between = first.end..second.start;
        let swapped = [self.site.code(second), self.site.code(&between), self.site.code(first)].concat();
        self.candidates.add(weight, first.start..second.end, swapped);
    }

    /// Replaces a word with each that it is confused with.
    fn replace_confused_word(&mut self, word: &Word) {
        let factor = if word.text == "=" { weight::ASSIGNMENT_FACTOR } else { 1.0 };
        let is_python = self.site.source.language.is_python();
        for (group_weight, groups) in CONFUSIONS {
            let others = groups.iter().filter(|group| group.contains(&word.text)).flat_map(|group| group.iter());
            // In most other languages, Python's floor division would make a comment of the rest of the line.
            for other in others.filter(|&&other| is_python || other != "//") {
                self.candidates.add(group_weight * factor, word.span.clone(), *other);
            }
        }
    }

    fn change_number(&mut self, word: &Word) {
        let Ok(number) = word.text.parse::<i32>().map(i64::from) else { return };
        let is_round = number > 0 && number % 10 == 0;
        let rescaled = if is_round { weight::RESCALED_ROUND_NUMBER } else { weight::RESCALED_NUMBER };
        let alternatives = [
            (weight::ADJACENT_NUMBER, number + 1),
            (weight::ADJACENT_NUMBER, number - 1),
            (weight::ZERO_OR_ONE, 0),
            (weight::ZERO_OR_ONE, 1),
            (weight::NEGATED_NUMBER, -number),
            (rescaled, number * 10),
            (rescaled, number / 10),
        ];
        for (weight, other) in alternatives {
            self.candidates.add(weight, word.span.clone(), other.to_string());
        }
    }

    fn toggle_negation(&mut self, word: &Word) {
        let span = word.span.clone();
        match word.text {
            "not" if self.site.text_after(&span).starts_with(' ') => {
                self.candidates.add(weight::DROPPED_NOT, span.start..span.end + 1, "");
            }
            "!" | "-" => self.candidates.add(weight::DROPPED_SIGN, span, ""),
            "is" => self.candidates.add(weight::IS_NOT, span, "is not"),
            "in" => self.candidates.add(weight::NOT_IN, span, "not in"),
            _ => {}
        }
    }

    /// Replaces each of `names` in the site's body with the others of them.
    fn replace_names(&mut self, names: &[Span]) {
        let site = self.site;
        for span in names.iter().filter(|span| span.start >= site.body_start()) {
            let others = nearest_other_names(site, span, names);
            let is_seldom_wrong = site.is_called(span) || site.code(span) == "self";
            let total = if is_seldom_wrong { weight::OTHER_CALLEE_OR_SELF } else { weight::OTHER_NAME };
            for other in &others {
                self.candidates.add(share_of(total, others.len()), span.clone(), *other);
            }
        }
    }

    /// Replaces each number or short string with each other one in the site, including those in comments.
    fn replace_literals(&mut self, code_words: &[Word]) {
        let site = self.site;
        let literals: Vec<_> = words(site.own_code()).filter(is_short_literal).collect();
        for word in code_words.iter().filter(|word| is_short_literal(word)) {
            let of_its_kind = literals.iter().filter(|literal| literal.kind == word.kind);
            let others: BTreeSet<_> = of_its_kind.map(|literal| literal.text).collect();
            if others.len() > MAX_ALTERNATIVES {
                continue;
            }
            for other in &others {
                self.candidates.add(share_of(weight::OTHER_LITERAL, others.len()), word.span.clone(), *other);
            }
        }
    }

    fn respell_fields(&mut self) {
        let site = self.site;
        for (span, meant) in misspelt_fields(site.text()) {
            if site.anatomy.members.contains(&span) {
                self.candidates.add(weight::RESPELT_FIELD, span, meant);
            }
        }
    }

    /// Replaces `object.field` with a variable that was just worked out, or with the object itself.
    fn replace_fields(&mut self) {
        let site = self.site;
        let variables = &site.anatomy.variables;
        for field in site.anatomy.members.iter().filter(|member| !site.text_after(member).starts_with(['(', '.'])) {
            let Some(object) = variables.iter().find(|variable| variable.end + 1 == field.start) else { continue };
            let is_assigned_earlier =
                |span: &&Span| span.end < object.start && site.text_after(span).starts_with(" = ");
            let recent = variables.iter().rev().filter(is_assigned_earlier).take(MAX_RECENT_VARIABLES);
            let others: BTreeSet<_> = recent.chain([object]).map(|span| site.code(span)).collect();
            for other in others {
                self.candidates.add(weight::VARIABLE_FOR_FIELD, object.start..field.end, other);
            }
        }
    }

    fn drop_or_swap_operands(&mut self) {
        let site = self.site;
        for (left, right) in &site.anatomy.operands {
            let operator = site.code(&(left.end..right.start)).trim();
            if !operator.contains(['=', '<', '>']) {
                self.candidates.add(weight::DROPPED_RIGHT_OPERAND, left.end..right.end, "");
                if !TESTING_OPERATORS.contains(&operator) {
                    self.candidates.add(weight::DROPPED_LEFT_OPERAND, left.start..right.start, "");
                }
            }
            if ORDERED_OPERATORS.contains(&operator) {
                self.swap(weight::SWAPPED_OPERANDS, left, right);
            }
        }
    }

    fn negate_conditions(&mut self) {
        let site = self.site;
        for condition in &site.anatomy.conditions {
            let negated = site.templates().negate(site.code(condition));
            self.candidates.add(weight::NEGATED_CONDITION, condition.clone(), negated);
        }
    }

    /// Swaps each two neighbours in a list of arguments or a tuple, and drops the second.
    fn drop_or_swap_arguments(&mut self) {
        let site = self.site;
        for pair in site.anatomy.lists.iter().flat_map(|items| items.windows(2)) {
            self.swap(weight::SWAPPED_ARGUMENTS, &pair[0], &pair[1]);
            self.candidates.add(weight::DROPPED_ARGUMENT, pair[0].end..pair[1].end, "");
        }
    }

    /// Swaps each value that is assigned or returned with the next, as when two branches are the wrong way round.
    fn swap_results(&mut self) {
        let site = self.site;
        for pair in site.anatomy.results.windows(2).filter(|pair| pair[0].end < pair[1].start) {
            self.swap(weight::SWAPPED_RESULTS, &pair[0], &pair[1]);
        }
    }

    /// Replaces each call whose value is used with its receiver, and with its only argument.
    fn drop_calls(&mut self) {
        let site = self.site;
        for call in site.anatomy.calls.iter().filter(|call| !is_whole_statement(site, &call.span)) {
            if let Some(receiver) = &call.receiver {
                self.candidates.add(weight::DROPPED_CALL, call.span.clone(), site.code(receiver));
            }
            if let [argument] = &call.arguments[..] {
                self.candidates.add(weight::DROPPED_CALL, call.span.clone(), site.code(argument));
            }
        }
    }

    fn shift_values_by_one(&mut self) {
        let site = self.site;
        for value in &site.anatomy.values {
            let code = site.code(value);
            let is_literal = code.starts_with(|first: char| first.is_ascii_digit() || "\"'`[{".contains(first));
            if !is_literal {
                self.candidates.add(weight::OFF_BY_ONE, value.clone(), format!("{code} + 1"));
                self.candidates.add(weight::OFF_BY_ONE, value.clone(), format!("{code} - 1"));
            }
        }
    }

    /// Drops a statement, alone and with the next one in its block, and swaps the two.
    fn drop_or_swap_statement(&mut self, statement: &Span) {
        let site = self.site;
        let text = site.text();
        let start = line_start(text, statement.start);
        let end = line_end(text, statement.end);
        let past_line = |offset: usize| (line_end(text, offset) + 1).min(text.len());
        self.candidates.add(weight::DROPPED_STATEMENT, start..past_line(end), "");
        if let Some(next) = site.anatomy.statements.iter().find(|next| next.start > end)
            && text[end..next.start].trim().is_empty()
            && site.indent_at(next.start) == site.indent_at(statement.start)
        {
            self.swap(weight::SWAPPED_STATEMENTS, statement, next);
            self.candidates.add(weight::DROPPED_TWO_STATEMENTS, start..past_line(next.end), "");
        }
    }

    /// Moves a statement one block further out or further in, where indentation decides that.
    fn reindent(&mut self, statement: &Span) {
        let site = self.site;
        if !site.source.language.is_python() {
            return;
        }
        let span = line_start(site.text(), statement.start)..line_end(site.text(), statement.end);
        let step = site.indent_step();
        let lines = || site.code(&span).split_inclusive('\n');
        let further_out: String = lines().map(|line| line.strip_prefix(step).unwrap_or(line)).collect();
        if !reads_its_loops_own_variable(site, statement) {
            self.candidates.add(weight::REINDENTED_STATEMENT, span.clone(), further_out);
        }

        let above = site.text()[..span.start].trim_end().lines().next_back().unwrap_or_default();
        if indentation(above).len() > site.indent_at(span.start).len() {
            let further_in: String = lines().flat_map(|line| [step, line]).collect();
            self.candidates.add(weight::REINDENTED_STATEMENT, span.clone(), further_in);
        }
    }
}

/// Whether `statement` ends a loop's body and uses a variable that the loop introduces.
///
/// After the loop it would see only the last round's value, and the work of every other round would be lost.
fn reads_its_loops_own_variable(site: &Site, statement: &Span) -> bool {
    let variables = &site.anatomy.variables;
    let is_its_body =
        |body: &&Span| body.contains(&statement.start) && site.indent_at(body.start) == site.indent_at(statement.start);
    let Some(body) = site.anatomy.loops.iter().find(is_its_body) else { return false };
    let header = line_start(site.text(), site.text()[..body.start].trim_end().len());
    let is_introduced_by_the_loop = |name: &str| {
        let first_use = variables.iter().find(|span| site.code(span) == name);
        first_use.is_some_and(|span| (header..statement.start).contains(&span.start) && !site.is_called(span))
    };
    variables
        .iter()
        .filter(|span| statement.contains(&span.start))
        .any(|span| is_introduced_by_the_loop(site.code(span)))
}

/// Returns the different names among `names` that could stand at `span`, nearest first.
fn nearest_other_names<'s>(site: &'s Site, span: &Span, names: &[Span]) -> Vec<&'s str> {
    let mut nearest: Vec<_> = names.iter().filter(|other| site.is_called(other) == site.is_called(span)).collect();
    nearest.sort_by_key(|other| other.start.abs_diff(span.start));
    let mut seen = BTreeSet::from([site.code(span), "self", "this"]);
    let others = nearest.into_iter().map(|other| site.code(other)).filter(|name| seen.insert(*name));
    others.take(MAX_ALTERNATIVES).collect()
}

/// Divides the weight for one place among its alternatives.
fn share_of(total: f32, alternatives: usize) -> f32 {
    total / alternatives.max(MIN_ALTERNATIVES) as f32
}

fn is_short_literal(word: &Word) -> bool {
    word.kind == WordKind::Number || (word.kind == WordKind::Quoted && word.text.len() < MAX_KEY_BYTES)
}

/// Whether a statement is nothing but the code at `span` and perhaps a semicolon.
fn is_whole_statement(site: &Site, span: &Span) -> bool {
    site.anatomy.statements.iter().any(|statement| statement.start == span.start && statement.end <= span.end + 1)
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

    #[test]
    fn a_test_of_membership_keeps_what_it_tests() {
        let results = results_of(mutations, "a.py", "def f(a):\n    return a in KNOWN\n", "");
        assert!(!results.is_empty() && !results.iter().any(|result| result.contains("return KNOWN\n")));
    }

    #[test]
    fn an_operator_never_becomes_a_comment() {
        let divides = |file, code| results_of(mutations, file, code, "").iter().any(|result| result.contains("//"));
        assert!(divides("a.py", "def f(a, b):\n    return a / b\n"));
        assert!(!divides("a.js", "function f(a, b) {\n  return a / b\n}\n"));
    }

    #[test]
    fn a_statement_is_not_moved_away_from_its_loops_variable() {
        let code = "def f(items):\n    out = []\n    for item in items:\n        g(item)\n        out.append(item)\n    return out\n";
        let results = results_of(mutations, "a.py", code, "");
        assert!(!results.is_empty() && !results.contains(&code.replace("        out.", "    out.")));
    }
}
