//! Reads the inputs that a request singles out, such as "zero or less" or "None or a blank string".

use lazy_regex::{Regex, regex};

use super::expectation::Expectation;
use super::{Cue, Request};

static NEGATIVE: Cue = Cue::new("negativ*, négati*, отрицательн*, 负数");
static MISSING: Cue = Cue::new("None, null, undefined, NoneType");
static BLANK: Cue = Cue::new("blank, whitespace-only, only whitespace, all whitespace");
static EMPTY: Cue = Cue::new("empty, vací*, vazi*, vide, leer*, пуст*, 为空");

/// A kind of input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    /// The language's null.
    Missing,
    /// A string with nothing but white space.
    Blank,
    /// A string or a collection with nothing in it.
    Empty,
    /// A number on one side of a bound.
    Number(Bound),
    /// A string or a collection whose length is on one side of a bound.
    Length(Bound),
}

/// A comparison with a whole number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Bound {
    /// One of `<`, `<=`, `>` and `>=`.
    pub operator: &'static str,
    pub limit: i64,
}

impl Bound {
    /// Returns two numbers that meet the bound, the nearest first, and then the nearest that does not.
    pub fn edge(self) -> [i64; 3] {
        let outward = if self.operator.starts_with('<') { -1 } else { 1 };
        let nearest = if self.operator.ends_with('=') { self.limit } else { self.limit + outward };
        [nearest, nearest + outward, nearest - outward]
    }

    /// Whether `code` draws the line where the bound does, whichever side it tests for.
    pub fn is_drawn_in(self, code: &str) -> bool {
        let limit = self.limit;
        let (same, opposite) = match self.operator {
            "<" => ("<", ">="),
            "<=" => ("<=", ">"),
            ">" => (">", "<="),
            _ => (">=", "<"),
        };
        let [inside, _, outside] = self.edge();
        let low = inside.min(outside);
        let high = inside.max(outside);
        let mirrored = |operator: &str| operator.replace('<', "!").replace('>', "<").replace('!', ">");
        let forms = [
            format!(" (?:{same}|{opposite}) {limit}(?:\\.0)?\\b"),
            format!("\\b{limit} (?:{}|{}) ", mirrored(same), mirrored(opposite)),
            format!(" (?:<=|>) {low}\\b| (?:<|>=) {high}\\b"),
        ];
        Regex::new(&forms.join("|")).is_ok_and(|pattern| pattern.is_match(code))
    }
}

/// What should happen for some kinds of input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rule {
    /// The rule applies if any of these holds.
    pub conditions: Vec<Condition>,
    pub expectation: Expectation,
}

impl Request {
    /// Reads the request as one rule, if it has conditions and says what should happen under them.
    pub(crate) fn rule(&self) -> Option<Rule> {
        let end = self.brief.len();
        let ended_error = || Some((Expectation::StopsRaising(self.reported_error()?.to_owned()), end..end));
        let (expectation, span) = self.expectation_in(0..end, false).or_else(ended_error)?;
        let mut prose = self.prose.clone();
        prose.replace_range(span.clone(), &" ".repeat(span.len()));
        // The sentence of the expectation has its conditions, unless an earlier one reports the fault.
        let sentences = self.sentences().into_iter().rev().skip_while(|sentence| sentence.start > span.start);
        let mut conditions = sentences.map(|sentence| conditions_in(&without_results(&prose[sentence])));
        let conditions = conditions.find(|found| !found.is_empty())?;
        Some(Rule { conditions, expectation })
    }

    /// Returns the bounds that the request puts on numbers and lengths.
    pub(crate) fn bounds(&self) -> Vec<Bound> {
        let bounds = conditions_in(&self.prose).into_iter().filter_map(|condition| match condition {
            Condition::Number(bound) | Condition::Length(bound) => Some(bound),
            _ => None,
        });
        bounds.collect()
    }
}

/// Drops what the code is said to give, as in "it returns an empty list", which would otherwise be read as an input.
fn without_results(prose: &str) -> String {
    let result = regex!(
        r"(?ix) (?: \b(?:return(?:s|ed|ing) | yields | produces | prints | results\ in | (?:gives?|gets?|comes?)\ back)
                  | (?:\) | \b(?:it|just|only|now|currently|silently))\ gives )
          (?:\ (?:back|me|as|with|just|an?|the))* \ \w+"
    );
    result.replace_all(prose, "").into_owned()
}

fn conditions_in(prose: &str) -> Vec<Condition> {
    let prose = regex!(r"(?i)\bzero\b").replace_all(prose, "0");
    let kinds = [(&MISSING, Condition::Missing), (&BLANK, Condition::Blank), (&EMPTY, Condition::Empty)];
    let mut conditions: Vec<_> = kinds.into_iter().filter(|(cue, _)| cue.is_in(&prose)).map(|(_, kind)| kind).collect();
    let bounds = bounds_in(&prose);
    if bounds.is_empty() && NEGATIVE.is_in(&prose) {
        conditions.push(Condition::Number(Bound { operator: "<", limit: 0 }));
    }
    conditions.extend(bounds);
    conditions
}

/// Reads both sides of "not between 1 and 9".
fn bounds_of_range(prose: &str) -> Vec<Condition> {
    let range = regex!(
        r"(?i)(?:(?:not|n't) (?:in|within|between)|outside(?: of)?|out of)(?: the)?(?: range)? (\d+)(?:-|\.\.| to | and )(\d+)(?:[^.\d]|\.\D|\.?$)"
    );
    let Some((_, limits)) = range.captures(prose).map(|found| found.extract::<2>()) else { return Vec::new() };
    let sides = ["<", ">"].into_iter().zip(limits);
    let bound = |(operator, limit): (_, &str)| Some(Bound { operator, limit: limit.parse::<i32>().ok()?.into() });
    sides.filter_map(bound).map(Condition::Number).collect()
}

fn bounds_in(prose: &str) -> Vec<Condition> {
    let number: fn(Bound) -> Condition = Condition::Number;
    let length: fn(Bound) -> Condition = Condition::Length;
    let wordings = [
        (regex!(r"(?i)(-?\d+) or (?:less|fewer|below|lower|under|smaller|(?:a )?negative)|<= ?(-?\d+)"), number, "<="),
        (regex!(r"(?i)negative or (0)\b|(?:less than or equal to|at or below) (-?\d+)"), number, "<="),
        (regex!(r"(?i)(-?\d+) or (?:more|above|greater|higher|over|larger)|>= ?(-?\d+)"), number, ">="),
        (regex!(r"(?i)(?:(?:less|fewer|smaller|lower) than|\bis below|\bunder| <) (-?\d+)\b"), number, "<"),
        (
            regex!(r"(?i)(?:(?:more|greater|larger|higher|bigger) than|\babove|\bover|exceeds?| >) (-?\d+)\b"),
            number,
            ">",
        ),
        (regex!(r"(?i)longer than (\d+)"), length, ">"),
        (regex!(r"(?i)shorter than (\d+)"), length, "<"),
    ];
    let mut bounds = bounds_of_range(prose);
    for (wording, measure, operator) in wordings {
        for found in wording.captures_iter(prose) {
            let is_fraction = regex!(r"^\.\d").is_match(&prose[found.get_match().end()..]);
            let limit = found.iter().skip(1).flatten().find_map(|digits| digits.as_str().parse::<i32>().ok());
            bounds.extend(limit.filter(|_| !is_fraction).map(|limit| measure(Bound { operator, limit: limit.into() })));
        }
    }
    bounds
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_has_the_conditions_of_its_own_sentence() {
        let number = |operator, limit| Condition::Number(Bound { operator, limit });
        for (text, expected) in [
            ("a size of zero or less should raise ValueError", vec![number("<=", 0)]),
            ("negative prices should raise ValueError. an empty name is fine", vec![number("<", 0)]),
            ("return None for a blank name", vec![Condition::Blank]),
            ("it crashes on None. it should return 0", vec![Condition::Missing]),
            ("it returns an empty list, but should raise ValueError for a negative n", vec![number("<", 0)]),
            ("it gives None for a blank name, where it should raise ValueError", vec![Condition::Blank]),
            ("it only gives me back None, and should raise ValueError if negative", vec![number("<", 0)]),
            ("raise ValueError if the caller gives an empty name", vec![Condition::Empty]),
            ("throw RangeError if longer than 8", vec![Condition::Length(Bound { operator: ">", limit: 8 })]),
        ] {
            assert_eq!(Request::new(text).rule().map(|rule| rule.conditions), Some(expected), "{text}");
        }
    }

    #[test]
    fn a_bound_is_drawn_only_by_a_comparison_that_splits_the_same_numbers() {
        let bound = Bound { operator: "<=", limit: 0 };
        for (code, expected) in [
            ("if n <= 0:", true),
            ("if n < 1:", true),
            ("if 0 < n:", true),
            ("if n == 0:", false),
            ("if n < 0:", false),
        ] {
            assert_eq!(bound.is_drawn_in(code), expected, "{code}");
        }
    }
}
