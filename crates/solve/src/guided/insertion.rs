//! Candidates that add one statement to a function.
//!
//! Asked to rewrite code, a small model copies it. Given the request as a comment inside the code, it writes the
//! statement that the comment describes. The program then moves that to where it belongs.

use kinglet_lang::{Kind, Span, Syntax, WordKind, line_end, line_start, words};
use kinglet_model::{ChatRequest, Message, Role, Sample, Sampling};
use kinglet_workspace::edit::indentation;

use super::asking::side_request;
use super::places::Place;
use super::remarks::is_remark;
use super::rewrite::Draft;
use super::{Guide, Guided};
use crate::edit::names::word_starts;
use crate::listing::FENCE;

const SAMPLES: usize = 4;
const STATEMENT_TOKENS: usize = 56;
const TEMPERATURE: f32 = 0.6;
/// In nats.
const CHECK_OR_PEER: f32 = -1.0;
const OTHER: f32 = -1.8;
const SURENESS: f32 = 2.0;

/// The outermost statements of a function, as whole lines of its `code`.
struct Body<'c> {
    code: &'c str,
    statements: Vec<Span>,
}

fn is_exit(statement: &str) -> bool {
    ["return", "raise", "throw"].iter().any(|word| word_starts(statement, word).next().is_some())
}

fn is_check(statement: &str) -> bool {
    statement.trim_start().starts_with("if ") && is_exit(statement)
}

fn looks_for_absence(statement: &str) -> bool {
    let condition = statement.lines().next().unwrap_or_default();
    ["None", "null", "undefined", "nil", "if not ", "if (!", "isinstance", "typeof"]
        .iter()
        .any(|it| condition.contains(it))
}

/// What a statement assigns to.
fn targets(statement: &str) -> Vec<&str> {
    let assigned = statement.lines().filter_map(|line| line.split_once(" = ").or(line.split_once(" := ")));
    let names = assigned.filter(|(left, _)| !left.contains('.')).flat_map(|(left, _)| words(left));
    let names = names.filter(|word| word.kind == WordKind::Name).map(|word| word.text);
    names.filter(|name| !["let", "const", "var", "mut"].contains(name)).collect()
}

impl<'c> Body<'c> {
    fn of(place: &'c Place) -> Option<Self> {
        let (text, start) = (&place.source.text, place.span.start);
        let all = Syntax::parse(place.source.language, text).anatomy(&place.span).statements;
        let depth =
            |span: &Span| Some(&text[line_start(text, span.start)..span.start]).filter(|it| it.trim().is_empty());
        let outer = all.iter().filter_map(depth).find(|depth| depth.len() > indentation(place.code()).len())?;
        let lines =
            |span: &Span| line_start(text, span.start) - start..line_end(text, span.end).min(place.span.end) - start;
        let statements = all.iter().filter(|span| depth(span) == Some(outer)).map(lines).collect();
        (place.region.kind == Kind::Function).then_some(Self { code: place.code(), statements })
    }

    fn text(&self, index: usize) -> &'c str {
        &self.code[self.statements[index].clone()]
    }

    /// Before the statement that gives the result, if there is one.
    fn last_gap(&self, is_rust: bool) -> usize {
        let last = self.text(self.statements.len() - 1);
        let is_result = last.trim_start().starts_with("return") || (is_rust && !last.ends_with(';'));
        self.statements.len() - usize::from(is_result)
    }

    /// The end of the line above the gap before statement number `gap`.
    fn offset(&self, gap: usize) -> usize {
        match gap.checked_sub(1) {
            Some(before) => self.statements[before].end,
            None => self.statements[0].start.saturating_sub(1),
        }
    }

    /// The gap for a statement that was written at `written`, and whether it has a reason to be there.
    fn home(&self, statement: &str, written: usize) -> (usize, bool) {
        if is_check(statement) {
            // Before anything is done, but after what it reads has been worked out.
            let heading = &self.code[..self.statements[0].start];
            let is_needed = |name: &&str| {
                let is_given = word_starts(heading, name).next().is_some();
                word_starts(statement, name).next().is_some() && !(is_given && looks_for_absence(statement))
            };
            let ready = (0..written).rfind(|&it| targets(self.text(it)).iter().any(is_needed)).map_or(0, |it| it + 1);
            let others = (ready..written).take_while(|&it| is_check(self.text(it)) && !looks_for_absence(statement));
            return (ready + others.count(), true);
        }
        let opening = |text: &str| text.split_once(['(', '"', '\'']).map(|(start, _)| start.to_owned());
        let is_peer = |&it: &usize| opening(statement).is_some() && opening(self.text(it)) == opening(statement);
        (0..written).rfind(is_peer).map_or((written, false), |peer| (peer + 1, true))
    }
}

impl Guide<'_, '_> {
    pub(super) fn insertions(&mut self, place: &Place, seed: u32) -> Guided<Vec<Draft>> {
        let (language, mut drafts) = (place.source.language, Vec::new());
        let Some(body) = Body::of(place).filter(|_| language.has_grammar()) else { return Ok(drafts) };
        let (code, indent, brief) = (place.code(), indentation(body.text(0)), self.request.brief.replace('\n', " "));
        let mut gaps = vec![body.last_gap(language.name == "rust"), 0];
        gaps.dedup();
        for gap in gaps {
            // The last space belongs to the statement's first token.
            let (comment, open) =
                (if language.is_python() { "#" } else { "//" }, &indent[..indent.len().saturating_sub(1)]);
            let prefill =
                format!("{FENCE}{}\n{}\n{indent}{comment} {brief}\n{open}", language.name, &code[..body.offset(gap)]);
            let request = ChatRequest {
                prefill,
                stop: vec![FENCE.to_owned()],
                temperature: TEMPERATURE,
                seed,
                ..side_request(vec![Message::new(Role::User, &brief)], STATEMENT_TOKENS)
            };
            let Some(scorer) = self.means.model.scorer() else { break };
            let sampling =
                Sampling { request, count: SAMPLES, depth: Some(indent.len()), time: None, banned: Vec::new() };
            for Sample { text, logprob } in scorer.sample(&sampling, self.means.cancel)? {
                let own = text.lines().enumerate().take_while(|(index, line)| *index == 0 || line.starts_with(indent));
                let statement = format!("{indent}{}", Vec::from_iter(own.map(|it| it.1)).join("\n").trim_start());
                let is_unread = |name: &&str| word_starts(code, name).next().is_none();
                let is_idle = !statement.contains('\n') && targets(&statement).iter().any(is_unread);

                if text.trim().is_empty() || is_remark(&statement) || is_idle {
                    continue;
                }
                let (home, has_reason) = body.home(&statement, gap);
                let (above, below) = code.split_at(body.offset(home));
                let prior = logprob * SURENESS + if has_reason { CHECK_OR_PEER } else { OTHER };
                drafts.push(Draft { code: format!("{above}\n{statement}{below}"), prior });
            }
        }
        Ok(drafts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_comes_before_the_work_and_a_call_beside_its_like() {
        let code = "def f(a, b):\n a = a.strip()\n if b < 0: raise E\n log.add(a)\n c = g(a)\n save(c)\n return c";
        let statements = code.match_indices('\n').map(|(at, _)| at + 1..line_end(code, at + 1)).collect();
        let body = Body { code, statements };
        for (statement, gap) in [
            (" if a is None: return 0", 0),
            (" if len(a) > 9: raise E", 2),
            (" if c == 0: raise E", 4),
            (" log.add(b)", 3),
            (" print(c)", 5),
        ] {
            assert_eq!(body.home(statement, body.last_gap(false)).0, gap, "{statement}");
        }
    }
}
