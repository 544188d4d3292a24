//! Proposes changes that add one statement to a function.
//!
//! When asked to rewrite code, a small model tends to copy it unchanged. When given the request as a comment inside the
//! code, it writes the statement that the comment describes. This module then moves that statement to the right
//! position.
//!
//! A *gap* is a position between the statements of a body. Gap `n` comes just before statement `n`.

use kinglet_base::indentation;
use kinglet_lang::{Span, Syntax, WordKind, line_end, line_start, words};
use kinglet_model::{ChatRequest, Message, Role, Sampling};
use lazy_regex::regex;

use super::guards::{Shape, with_body};
use super::{Proposer, replacing};
use crate::draft::Draft;
use crate::edit::Patch;
use crate::edit::names::contains_word;
use crate::error::RequestResult;
use crate::guided::excerpt::{is_comment, without_prose};
use crate::guided::place::Place;
use crate::guided::tools::Tools;
use crate::listing::FENCE;
use crate::prompting::side_request;
use crate::request::Request;

/// The number of statements that are sampled at each gap.
const SAMPLES: usize = 4;
const STATEMENT_TOKENS: usize = 56;
const TEMPERATURE: f32 = 0.6;

/// A condition with one of these asks whether a value is missing or of the wrong type.
const ABSENCE_MARKERS: [&str; 8] = ["None", "null", "undefined", "nil", "if not ", "if (!", "isinstance", "typeof"];

/// The outermost statements of a function, as whole lines of its `code`.
struct FunctionBody<'c> {
    code: &'c str,
    /// The span of each statement in `code`. There is at least one.
    statements: Vec<Span>,
}

impl<'c> FunctionBody<'c> {
    /// Returns `None` unless `place` is a function that can be parsed, with a statement on a line of its own.
    fn of(place: &'c Place) -> Option<Self> {
        let language = place.source.language;
        if !place.is_function() || !language.has_grammar() {
            return None;
        }
        let text = place.source.text.as_str();
        let anatomy = Syntax::parse(language, text).anatomy(&place.span);
        let all: Vec<_> = anatomy.statements.iter().filter(|statement| !anatomy.is_prose(statement.start)).collect();
        let mut indents = all.iter().filter_map(|statement| indent_before(text, statement.start));
        let body_indent = indents.find(|indent| indent.len() > indentation(place.code()).len())?;
        let lines_in_place = |statement: &Span| {
            let start = line_start(text, statement.start);
            let end = line_end(text, statement.end).min(place.span.end);
            start - place.span.start..end - place.span.start
        };
        let outermost = all.into_iter().filter(|statement| indent_before(text, statement.start) == Some(body_indent));
        Some(Self { code: place.code(), statements: outermost.map(lines_in_place).collect() })
    }

    fn statement(&self, index: usize) -> &'c str {
        &self.code[self.statements[index].clone()]
    }

    fn indent(&self) -> &'c str {
        indentation(self.statement(0))
    }

    /// Returns the gap before the statement that gives the result, or else the gap after the last statement.
    fn last_gap(&self, is_rust: bool) -> usize {
        let count = self.statements.len();
        let last = self.statement(count - 1);
        let gives_result = last.trim_start().starts_with("return") || (is_rust && !last.ends_with(';'));
        if gives_result { count - 1 } else { count }
    }

    /// Returns the offset at which the line above `gap` ends.
    fn offset_of(&self, gap: usize) -> usize {
        match gap.checked_sub(1) {
            Some(previous) => self.statements[previous].end,
            None => self.statements[0].start.saturating_sub(1),
        }
    }

    /// Returns the gap where `statement` belongs, which is never after `written_gap`, where the model wrote it. A guard
    /// goes early, and any other statement goes after its last peer. Returns `None` if neither rule applies.
    fn proper_gap(&self, statement: &str, written_gap: usize) -> Option<usize> {
        if is_guard(statement) {
            return Some(self.gap_for_guard(statement, written_gap));
        }
        let opening = opening_of(statement)?;
        let peer = (0..written_gap).rfind(|&index| opening_of(self.statement(index)) == Some(opening))?;
        Some(peer + 1)
    }

    /// Returns the earliest gap after the assignments to the variables that `guard` reads. A check for a missing value
    /// goes before any existing guards there, and other guards go after them.
    fn gap_for_guard(&self, guard: &str, written_gap: usize) -> usize {
        let signature = &self.code[..self.statements[0].start];
        let looks_for_absence = looks_for_absence(guard);
        // A check for a missing parameter must precede every use of it, so it does not wait for a reassignment such as
        // `a = a.strip()`.
        let must_wait_for =
            |name: &str| contains_word(guard, name) && !(looks_for_absence && contains_word(signature, name));
        let last_needed =
            (0..written_gap).rfind(|&index| assigned_names(self.statement(index)).into_iter().any(must_wait_for));
        let earliest = last_needed.map_or(0, |index| index + 1);
        if looks_for_absence {
            return earliest;
        }
        earliest + (earliest..written_gap).take_while(|&index| is_guard(self.statement(index))).count()
    }

    /// Returns the function with the statement that the model wrote in `written_gap`, unless that would do nothing.
    fn with_statement(&self, sample: &str, written_gap: usize) -> Option<String> {
        let statement = indented_statement(sample, self.indent());
        let sets_unused_name = !statement.contains('\n')
            && assigned_names(&statement).into_iter().any(|name| !contains_word(self.code, name));
        if sample.trim().is_empty() || is_comment(&statement) || sets_unused_name {
            return None;
        }
        let gap = self.proper_gap(&statement, written_gap).unwrap_or(written_gap);
        let (above, below) = self.code.split_at(self.offset_of(gap));
        Some(format!("{above}\n{statement}{below}"))
    }
}

/// Has the model write a statement at the end of a function, and then at its start.
pub struct Insertions {
    place: Place,
    request: String,
    shape: Shape,
    /// The gaps that have not been tried yet, the next one last.
    gaps: Vec<usize>,
}

impl Insertions {
    pub fn new(place: &Place, request: &Request) -> Self {
        let shape = Shape::of(request, place);
        let is_rust = place.source.language.name == "rust";
        let mut gaps = FunctionBody::of(place).map_or(Vec::new(), |body| vec![0, body.last_gap(is_rust)]);
        // A guard whose condition is given is about a parameter, and so comes first.
        gaps.truncate(if shape.opening.contains(' ') { 1 } else { 2 });
        gaps.dedup();
        Self { place: place.clone(), request: without_complaints(request), shape, gaps }
    }

    /// Whether the request gives a part of the statement.
    pub fn is_shaped(&self) -> bool {
        !self.shape.opening.is_empty()
    }

    /// Returns the function with the statement that `sample` completes.
    fn function_with(&self, sample: &str, body: &FunctionBody, gap: usize) -> Option<String> {
        let mut statement = format!("{}{sample}", self.shape.opening);
        if let Some(action) = &self.shape.action {
            let head = statement.lines().next().filter(|head| head.ends_with([':', '{']))?;
            let step = body.indent().strip_prefix(indentation(body.code))?;
            statement = with_body(head, action, body.indent(), step, self.place.source.language.family());
        }
        let function = body.with_statement(&statement, gap)?;
        Some(match &self.shape.optional {
            Some((old, new)) => function.replacen(old, new, 1),
            None => function,
        })
    }

    /// Builds the prompt that has the function up to `gap`, and then the request as a comment.
    fn sampling(&self, body: &FunctionBody, gap: usize) -> Sampling {
        let language = self.place.source.language;
        let marker = if language.is_python() { "#" } else { "//" };
        let start = self.place.span.start;
        let above = without_prose(&self.place.source, &(start..start + body.offset_of(gap)));
        let indent = body.indent();
        // Tokenizers attach a space to the following word, so leave the indentation's last space for the model.
        let bare_indent = indent.strip_suffix(' ').unwrap_or(indent).to_owned();
        let opening = if self.is_shaped() { format!("{indent}{}", self.shape.opening) } else { bare_indent };
        let request = ChatRequest {
            prefill: format!("{FENCE}{}\n{above}\n{indent}{marker} {}\n{opening}", language.name, self.request),
            stop: vec![FENCE.to_owned()],
            temperature: TEMPERATURE,
            ..side_request(vec![Message::new(Role::User, &self.request)], STATEMENT_TOKENS)
        };
        Sampling { depth: Some(indent.len()), ..Sampling::new(request, SAMPLES) }
    }
}

impl Proposer for Insertions {
    fn propose(&mut self, _: &Draft, tools: &mut Tools) -> RequestResult<Option<Vec<Patch>>> {
        let gap = self.gaps.pop().filter(|_| tools.resources.model.info().can_prefill);
        let Some((gap, body)) = gap.zip(FunctionBody::of(&self.place)) else { return Ok(None) };
        tools.doing(format!("Writing a statement for {}", self.place.region));
        let mut samples = tools.resources.model.sample(&self.sampling(&body, gap), &tools.deadline.cancel)?;
        samples.sort_by(|a, b| b.logprob.total_cmp(&a.logprob));
        let functions = samples.iter().filter_map(|sample| self.function_with(&sample.text, &body, gap));
        Ok(Some(functions.map(|code| replacing(&self.place, self.place.span.clone(), &code)).collect()))
    }
}

/// Returns the request on one line, without the errors that it reports. A small model would raise them.
fn without_complaints(request: &Request) -> String {
    let complaints = regex!(r"(?m)^[\w.]*(?:Error|Exception): .*| (?:instead of|rather than) (?:\w+ ){0,2}\w+Error\b");
    complaints.replace_all(&request.brief, "").trim().replace('\n', " ")
}

/// Returns the white space before `offset` on its line, or `None` if there is code before it.
fn indent_before(text: &str, offset: usize) -> Option<&str> {
    let before = &text[line_start(text, offset)..offset];
    before.trim().is_empty().then_some(before)
}

/// Indents the first line of `sample`, and keeps the lines after it for as long as they stay inside the body.
fn indented_statement(sample: &str, indent: &str) -> String {
    let own_lines = sample.lines().enumerate().take_while(|(index, line)| *index == 0 || line.starts_with(indent));
    let lines: Vec<_> = own_lines.map(|(_, line)| line).collect();
    format!("{indent}{}", lines.join("\n").trim_start())
}

/// Whether `statement` is an `if` that leaves the function.
fn is_guard(statement: &str) -> bool {
    let leaves = ["return", "raise", "throw"].iter().any(|keyword| contains_word(statement, keyword));
    statement.trim_start().starts_with("if ") && leaves
}

fn looks_for_absence(guard: &str) -> bool {
    let condition = guard.lines().next().unwrap_or_default();
    ABSENCE_MARKERS.iter().any(|marker| condition.contains(marker))
}

/// Returns `statement` up to its first bracket or quotation mark, which is what it has in common with its peers.
fn opening_of(statement: &str) -> Option<&str> {
    statement.split_once(['(', '"', '\'']).map(|(opening, _)| opening)
}

/// Returns the variables that `statement` assigns to.
fn assigned_names(statement: &str) -> Vec<&str> {
    let assignments = statement.lines().filter_map(|line| line.split_once(" = ").or(line.split_once(" := ")));
    let targets = assignments.map(|(target, _)| target).filter(|target| !target.contains('.'));
    let names = targets.flat_map(words).filter(|word| word.kind == WordKind::Name).map(|word| word.text);
    names.filter(|name| !["let", "const", "var", "mut"].contains(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guard_comes_before_the_work_and_a_call_beside_its_peer() {
        let code = "def f(a, b):\n a = a.strip()\n if b < 0: raise E\n log.add(a)\n c = g(a)\n save(c)\n return c";
        let line_starts = code.match_indices('\n').map(|(line_break, _)| line_break + 1);
        let body = FunctionBody { code, statements: line_starts.map(|start| start..line_end(code, start)).collect() };
        let written_gap = body.last_gap(false);
        for (statement, gap) in [
            (" if a is None: return 0", 0),
            (" if len(a) > 9: raise E", 2),
            (" if c == 0: raise E", 4),
            (" log.add(b)", 3),
            (" print(c)", 5),
        ] {
            assert_eq!(body.proper_gap(statement, written_gap).unwrap_or(written_gap), gap, "{statement}");
        }
    }
}
