//! Reads a request's examples: calls or inputs, each with what should come of it.

use kinglet_lang::Span;
use lazy_regex::{regex, regex_captures};

use super::expectation::{Expectation, is_literal};
use super::{Cue, Request, closing_bracket, quotations_in};

pub(crate) static NO_ARGUMENTS: Cue = Cue::new("no arg*, without arg*, without an arg*, without any arg*, no param*");

/// A call as a request writes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    /// What is called, with any receiver, such as `cart.total`.
    pub callee: String,
    pub arguments: Vec<String>,
}

/// A call, and what it should do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Example {
    pub call: Call,
    pub expectation: Expectation,
    /// The value that the request says the call gives now.
    pub present: Option<String>,
}

impl Call {
    /// Returns the name of the function, without its receiver.
    pub fn name(&self) -> &str {
        self.callee.rsplit(['.', ':', ' ']).next().unwrap_or_default()
    }

    /// Whether it has arguments, or is a method of a string, and all of them are written out in full.
    pub fn has_literal_arguments(&self) -> bool {
        self.has_input() && self.arguments.iter().all(|argument| is_literal(argument))
    }

    fn has_input(&self) -> bool {
        !self.arguments.is_empty() || self.callee.starts_with('"')
    }

    pub fn code(&self) -> String {
        format!("{}({})", self.callee, self.arguments.join(", "))
    }
}

impl Request {
    /// Returns the outermost calls in the brief, each with its span.
    pub(crate) fn calls(&self) -> Vec<(Call, Span)> {
        let openings = regex!(r#"(?:"[^"\n]*"\.)?[A-Za-z_]\w*(?:(?:\.|::)[A-Za-z_]\w*)*\("#).find_iter(&self.brief);
        let mut calls: Vec<(Call, Span)> = Vec::new();
        for opening in openings {
            let is_nested = calls.last().is_some_and(|(_, outer)| outer.contains(&opening.start()));
            if let Some((arguments, end)) = arguments_at(&self.brief, opening.end() - 1).filter(|_| !is_nested) {
                // A call that is chained to the last one, or added to it, makes one expression with it.
                let is_joint = |between: &str| matches!(between, "." | " + " | " - " | " * ");
                let receiver =
                    calls.pop_if(|(_, last)| self.brief.get(last.end..opening.start()).is_some_and(is_joint));
                let start = receiver.map_or(opening.start(), |(_, span)| span.start);
                calls.push((Call { callee: self.brief[start..opening.end() - 1].to_owned(), arguments }, start..end));
            }
        }
        calls
    }

    /// Returns the calls in the code that a traceback prints, outermost frame first.
    pub(crate) fn traceback_calls(&self) -> Vec<Call> {
        let lines = regex!(r#"(?m)^ +File ".*\n {4}(.*)"#).captures_iter(&self.text);
        lines.flat_map(|line| Self::new(&line[1]).calls()).map(|(call, _)| call).collect()
    }

    /// Returns each call with what the request expects of it. A bare input is taken as one for the function `subject`.
    pub(crate) fn examples(&self, subject: &str, is_description: bool) -> Vec<Example> {
        let mut calls = self.calls();
        // Empty brackets usually just show that a name is a function's.
        calls.retain(|(call, _)| call.has_input() || self.says(&NO_ARGUMENTS));
        calls.retain(|(call, _)| !call.name().ends_with("Error"));
        calls.extend(self.bare_inputs(subject, &calls));
        calls.sort_by_key(|(_, span)| span.start);

        let ends = calls.iter().skip(1).map(|(_, next)| next.start).chain([self.brief.len()]);
        let segments = calls.iter().zip(ends).map(|((call, span), end)| (call.clone(), span.end..end.max(span.end)));
        let traced = self.traceback_calls().into_iter().map(|call| (call, 0..self.brief.len()));
        traced.chain(segments).filter_map(|(call, segment)| self.example(call, segment, is_description)).collect()
    }

    /// Pairs `call` with the expectation in `segment` of the brief, or else with the end of a reported error.
    fn example(&self, call: Call, segment: Span, is_description: bool) -> Option<Example> {
        let stated = self.expectation_in(segment.clone(), is_description);
        let before_wish = segment.start..stated.as_ref().map_or(segment.end, |(_, span)| span.start);
        let present = self.present_value(before_wish).filter(|_| !is_description);
        let expectation = match stated {
            Some((expectation, _)) => expectation,
            None => match (&present, self.unquoted_wish(segment)) {
                (Some(present), Some(word)) if present.starts_with(['"', '\'']) => {
                    Expectation::Value(format!("{word:?}"))
                }
                _ => Expectation::StopsRaising(self.reported_error()?.to_owned()),
            },
        };
        Some(Example { call, expectation, present })
    }

    fn present_value(&self, span: Span) -> Option<String> {
        let report = regex!(r"^`? (?:\w+ )?(?:returns|gives|is|prints|yields|comes out as)(?: me)? ");
        let found = report.find(self.brief.get(span.clone())?)?;
        Some(self.literal_at(span.start + found.end())?.0)
    }

    /// Reads a wanted word that has no quotation marks, as in "make it geese".
    fn unquoted_wish(&self, span: Span) -> Option<&str> {
        let (_, word) =
            regex_captures!(r"(?:make it|should be|should give|should return) ([\w-]+)[.!]?\s*$", &self.brief[span])?;
        Some(word)
    }

    /// Finds the literals outside `calls` that are followed straight away by what they should give.
    fn bare_inputs(&self, subject: &str, calls: &[(Call, Span)]) -> Vec<(Call, Span)> {
        let leads_to_result =
            regex!(r"^ ?(?:->|=>|→|(?:should|must) (?:give|become|come out|return|be)|becomes|gives)");
        let starts = regex!(r#"(?:^|[ (])(["'\[\d-])"#).captures_iter(&self.brief).filter_map(|start| start.get(1));
        let mut inputs = Vec::new();
        for start in starts.map(|start| start.start()) {
            let is_inside = |span: &Span| span.contains(&start);
            let is_taken = calls.iter().any(|(_, span)| is_inside(span))
                || quotations_in(&self.brief).any(|span| is_inside(&span));
            if let Some((literal, length)) = self.literal_at(start).filter(|_| !is_taken)
                && leads_to_result.is_match(&self.brief[start + length..])
            {
                inputs.push((Call { callee: subject.to_owned(), arguments: vec![literal] }, start..start + length));
            }
        }
        inputs
    }
}

/// Splits the arguments in the brackets that open at `opening`, and returns them with the offset after the brackets.
fn arguments_at(text: &str, opening: usize) -> Option<(Vec<String>, usize)> {
    let strings = regex!(r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#);
    let code = &text[opening..];
    let bare = strings.replace_all(code, |string: &regex::Captures| "_".repeat(string[0].len()));
    let closing = closing_bracket(&bare, 0)?;
    let mut arguments = Vec::new();
    let mut start = 1;
    let mut offset = 1;
    while offset <= closing {
        if offset == closing || bare.as_bytes()[offset] == b',' {
            arguments.push(code[start..offset].trim().to_owned());
            start = offset + 1;
        }
        offset = closing_bracket(&bare, offset).unwrap_or(offset) + 1;
    }
    arguments.retain(|argument| !argument.is_empty());
    Some((arguments, opening + closing + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn examples_pair_each_call_or_input_with_its_outcome() {
        let traceback = "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n    \
                         x = load('', [1, 2])\nKeyError: 1\nplease fix";
        for (text, expected) in [
            (
                "span('1w, 2d') gives 1, should be 9. span('') should give 0",
                "span('1w, 2d') Value(\"9\"); span('') Value(\"0\")",
            ),
            ("'a_b' -> 'AB', 2.5 should come out as '2'", "f('a_b') Value(\"'AB'\"); f(2.5) Value(\"'2'\")"),
            ("plural('ox') returns 'oxes', make it oxen", "plural('ox') Value(\"\\\"oxen\\\"\")"),
            (traceback, "load('', [1, 2]) StopsRaising(\"KeyError\")"),
            ("total() should be 0 for a new cart", ""),
            ("\"a b\".slug() should be 'a-b'", "\"a b\".slug() Value(\"'a-b'\")"),
            ("day(1) + span('1w') should be 8", "day(1) + span('1w') Value(\"8\")"),
            ("I like parse(1)", ""),
        ] {
            let examples = Request::new(text).examples("f", false).into_iter();
            let shown: Vec<_> =
                examples.map(|found| format!("{} {:?}", found.call.code(), found.expectation)).collect();
            assert_eq!(shown.join("; "), expected, "{text}");
        }
    }
}
