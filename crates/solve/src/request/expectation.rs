//! Reads what a request says that a call should do: give a value, raise an error, or stop raising one.

use kinglet_lang::Span;
use lazy_regex::{regex, regex_captures, regex_find};

use super::{Cue, Request, closing_bracket, quotations_in};

/// At most this many words may stand between a wish and the value that it is for.
const MAX_WORDS_BEFORE_VALUE: usize = 5;

/// Comes before the value that is wanted. "Returns" is missing, since it reports what happens now.
static WANTS_VALUE: Cue = Cue::new(
    "should, must, ought to, supposed to, expect*, i want, i'd want, needs to, make it, return, to be, ->, =>, →, ==, \
     debería*, deveria, devrait, soll*, должн*, должен, 应该",
);
/// Comes before the value that a function gives, when a request describes one that is yet to be written.
static GIVES_VALUE: Cue = Cue::new("returns, gives, becomes, yields, is, comes out as");
/// Shows that the next value is not the wanted one, but an input or the present result.
static OTHER_VALUE: Cue = Cue::new(
    "not, shouldn't, never, instead, rather, than, for, when, if, on, with, of, in, at, by, from, given, raise, throw",
);
static WANTS_ERROR: Cue = Cue::new(
    "raise, throw, fail with, should be a, should be an, should give a, should give an, should get a, lanzar, lance, \
     lever, werfen, бросать, выбрасывать, 抛出",
);
static NEGATION: Cue = Cue::new("not, don't, doesn't, shouldn't, never, no longer, stop, does, did, to just");

/// What a call should do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Expectation {
    /// It gives this value, written as code.
    Value(String),
    /// It raises an error of this class, with this message if one is dictated.
    Raises { class: String, message: Option<String> },
    /// It no longer raises an error of this class.
    StopsRaising(String),
}

impl Request {
    /// Reads the first expectation in `span` of the brief, and where it is. `is_description` says that the request
    /// describes new code, and so cannot be reporting what happens now.
    pub(crate) fn expectation_in(&self, span: Span, is_description: bool) -> Option<(Expectation, Span)> {
        let mut cues: Vec<_> = WANTS_VALUE.find_all(&self.prose[span.clone()]).collect();
        if is_description {
            cues.extend(GIVES_VALUE.find_all(&self.prose[span.clone()]));
            cues.sort_by_key(|cue| cue.start);
        }
        let value = cues.into_iter().find_map(|cue| self.value_after(span.start + cue.end));
        let value = value.map(|(value, span)| (Expectation::Value(value), span));
        value.into_iter().chain(self.wanted_error(span)).min_by_key(|(_, span)| span.start)
    }

    /// Reads the error that the request wants raised in `span` of the brief.
    pub(crate) fn wanted_error(&self, span: Span) -> Option<(Expectation, Span)> {
        WANTS_ERROR.find_all(&self.prose[span.clone()]).find_map(|cue| {
            let before = &self.prose[..span.start + cue.start];
            let is_negated = before.split_whitespace().rev().take(2).any(|word| NEGATION.is_in(word));
            let rest = &self.brief[span.start + cue.end..];
            let (whole, class) =
                regex_captures!(r"^ (?:an? )?(?:[a-z]+ )?`?((?:\w+\.)*[A-Z][a-z]+[A-Z]\w*|Error)", rest)?;
            let end = span.start + cue.end + whole.len();
            let error = Expectation::Raises { class: class.to_owned(), message: self.message_after(end) };
            (!is_negated).then_some((error, span.start + cue.start..end))
        })
    }

    /// Returns the class of the error that the request complains of, if it does.
    pub(crate) fn reported_error(&self) -> Option<&str> {
        let wanted = self.wanted_error(0..self.brief.len());
        let is_wanted =
            |class: &str| matches!(&wanted, Some((Expectation::Raises { class: wanted, .. }, _)) if wanted == class);
        let classes = regex!(r"\b[A-Z]\w*(?:Error|Exception)\b").find_iter(&self.brief).map(|class| class.as_str());
        let is_kept = regex!(r"(?i)\b(?:keep|still|stay|message)").is_match(&self.prose);
        classes.filter(|class| !is_wanted(class)).last().filter(|_| !is_kept)
    }

    /// Returns the sentence in quotation marks that soon follows `offset`.
    fn message_after(&self, offset: usize) -> Option<String> {
        let quotation = quotations_in(&self.brief).find(|quotation| quotation.start >= offset)?;
        let is_near = self.prose[offset..quotation.start].split_whitespace().count() <= MAX_WORDS_BEFORE_VALUE;
        let message = &self.brief[quotation];
        (is_near && message.contains(' ')).then(|| message.to_owned())
    }

    /// Reads the value that follows `offset` after a few plain words.
    fn value_after(&self, mut offset: usize) -> Option<(String, Span)> {
        for _ in 0..=MAX_WORDS_BEFORE_VALUE {
            offset += regex_find!(r"^[ :]*", &self.brief[offset..])?.len();
            if let Some((value, length)) = self.literal_at(offset).or_else(|| value_in_words(&self.brief[offset..])) {
                return Some((value, offset..offset + length));
            }
            let word = regex_find!(r"^[\p{L}']+", &self.brief[offset..]).filter(|word| !OTHER_VALUE.is_in(word))?;
            offset += word.len();
        }
        None
    }

    /// Reads the literal that begins at `offset` of the brief, and returns it as code, with its length there.
    pub(crate) fn literal_at(&self, offset: usize) -> Option<(String, usize)> {
        let rest = self.brief.get(offset..)?;
        if let Some((whole, code)) = regex_captures!(r"^`([^`\n]+)`", rest) {
            return is_literal(code).then(|| (code.to_owned(), whole.len()));
        }
        let length = if rest.starts_with(['[', '{', '(']) {
            closing_bracket(&self.prose, offset).map(|closing| closing + 1 - offset)?
        } else {
            regex_find!(
                r#"^(?:"[^"\n]*"|'[^'\n]*'|-?\d+(?:\.\d+)?\b|(?:[Tt]rue|[Ff]alse|None|null|undefined)\b)"#,
                rest
            )?
            .len()
        };
        is_literal(&rest[..length]).then(|| (rest[..length].to_owned(), length))
    }
}

/// Reads a value that is spelled out at the start of `text`, and returns it as code, with its length there.
fn value_in_words(text: &str) -> Option<(String, usize)> {
    let spellings =
        [("empty string", "\"\""), ("blank", "\"\""), ("empty list", "[]"), ("empty array", "[]"), ("zero", "0")];
    let (words, value) = spellings.into_iter().find(|(words, _)| text.starts_with(words))?;
    Some((value.to_owned(), words.len()))
}

/// Whether `code` is a value that is written out in full, and so needs no variable.
pub fn is_literal(code: &str) -> bool {
    let values = regex!(
        r#"[a-z]?"(?:[^"\\]|\\.)*"|[a-z]?'(?:[^'\\]|\\.)*'|\b\d[\w.]*|\b(?:[Tt]rue|[Ff]alse|None|null|undefined)\b"#
    );
    let labels = regex!(r"\w+\s*[=:]");
    let without_values = values.replace_all(code, "");
    let rest = labels.replace_all(&without_values, "");
    !code.trim().is_empty() && !rest.contains(char::is_alphabetic) && !rest.contains("..")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wanted_outcome_is_told_from_the_present_one_and_from_inputs() {
        let value = |code: &str| Some(Expectation::Value(code.to_owned()));
        let raises = |message: Option<&str>| {
            Some(Expectation::Raises { class: "ValueError".to_owned(), message: message.map(str::to_owned) })
        };
        for (text, expected) in [
            ("it returns 'a'. I'm sure that should be 'b'", value("'b'")),
            ("make it return [1, 'x'] for None", value("[1, 'x']")),
            ("should just give an empty list", value("[]")),
            ("it should not be 4", None),
            ("should work for 4", None),
            ("it raises ValueError", None),
            ("it shouldn't raise ValueError", None),
            ("should raise a ValueError", raises(None)),
            ("raise ValueError(\"too few\") then", raises(Some("too few"))),
        ] {
            let request = Request::new(text);
            assert_eq!(request.expectation_in(0..text.len(), false).map(|(found, _)| found), expected, "{text}");
        }
    }

    #[test]
    fn a_literal_has_no_variable_in_it() {
        for (code, expected) in [("['a', {b: -1.5}]", true), ("deep=True", true), ("header", false), ("[a]", false)] {
            assert_eq!(is_literal(code), expected, "{code}");
        }
    }
}
