//! What `data/findings.toml` says about each rule of a checker, and the templates that it holds.

use regex::{Captures, Regex};
use serde::Deserialize;
use std::sync::LazyLock;

use crate::clear::candidate::{Basis, Candidate, Spot};
use crate::edit::Edit;

/// Stands at the place of the finding in the text that a pattern is matched against.
const MARK: char = '‸';

static RULES: LazyLock<Rules> =
    LazyLock::new(|| toml::from_str(include_str!("../../../data/findings.toml")).expect("a test reads this file"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rules {
    exact_suggestions: Codes,
    doubtful_suggestions: Codes,
    for_a_person: Codes,
    template: Vec<Template>,
}

/// Codes with spaces between them. One that ends in `*` stands for all that go on with a digit.
#[derive(Default, Deserialize)]
struct Codes(String);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Template {
    /// The rules that it is for. If there are none, the message alone decides.
    #[serde(default)]
    codes: Codes,
    /// A pattern that the finding's message or its notes must match. Its groups are `{1}` and `{2}` in the other two.
    #[serde(default)]
    message: String,
    find: String,
    /// Two groups of `find` that must have the same text.
    same: Option<[usize; 2]>,
    /// Whether it may edit inside a string.
    #[serde(default)]
    in_strings: bool,
    replace: String,
    basis: Basis,
}

impl Codes {
    fn has(&self, code: &str) -> bool {
        self.0.split_whitespace().any(|entry| match entry.strip_suffix('*') {
            Some(start) => {
                code.strip_prefix(start).is_some_and(|rest| rest.starts_with(|next: char| next.is_ascii_digit()))
            }
            None => entry == code,
        })
    }
}

/// How far the fix may be trusted that a checker offers for this finding without vouching for it.
pub fn basis_of_suggestion(spot: &Spot) -> Basis {
    if RULES.exact_suggestions.has(&spot.finding.code) {
        Basis::Exact
    } else if RULES.doubtful_suggestions.has(&spot.finding.code) {
        Basis::Guess
    } else {
        Basis::Tested
    }
}

/// Whether the finding is of a kind that no small edit clears rightly, so that the model need not be asked.
pub fn needs_a_person(spot: &Spot) -> bool {
    RULES.for_a_person.has(&spot.finding.code)
}

pub fn by_pattern(spot: &Spot) -> Vec<Candidate> {
    let is_for_rule = |template: &&Template| template.codes.0.is_empty() || template.codes.has(&spot.finding.code);
    RULES.template.iter().filter(is_for_rule).filter_map(|template| template.candidate(spot)).collect()
}

impl Template {
    fn candidate(&self, spot: &Spot) -> Option<Candidate> {
        let explanation = spot.explanation();
        let named = Regex::new(&self.message).ok()?.captures(&explanation)?;
        let find = Regex::new(&format!("(?m){}", with_groups(&self.find, &named, regex::escape))).ok()?;
        let (before, after) = spot.text().split_at(spot.offset);
        let marked = format!("{before}{MARK}{after}");
        let found = find.captures_iter(&marked).find(|found| found.get_match().range().contains(&spot.offset))?;
        let text_of = |group: usize| found.get(group).map(|group| group.as_str());
        if self.same.is_some_and(|[one, other]| text_of(one) != text_of(other))
            || (spot.is_in_string() && !self.in_strings)
        {
            return None;
        }
        let mut replacement = String::new();
        found.expand(&with_groups(&self.replace, &named, |text| text.replace('$', "$$")), &mut replacement);
        let span = found.get_match().start()..found.get_match().end() - MARK.len_utf8();
        Some(Candidate::new(self.basis, [Edit::new(span, replacement.replacen(MARK, "", 1))]))
    }
}

/// Puts the message's groups in place of `{1}` and `{2}`. In `${1}`, the number is that of a group of the code.
fn with_groups(pattern: &str, named: &Captures, escape: fn(&str) -> String) -> String {
    let filled = lazy_regex::regex!(r"\$?\{([12])\}").replace_all(pattern, |blank: &Captures| {
        let group = blank[1].parse().ok().and_then(|number| named.get(number));
        group.filter(|_| !blank[0].starts_with('$')).map_or(blank[0].to_owned(), |group| escape(group.as_str()))
    });
    filled.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_template_has_valid_patterns_and_marks_the_finding() {
        for Template { message, find, .. } in &RULES.template {
            Regex::new(message).unwrap();
            Regex::new(&find.replace("{1}", "a").replace("{2}", "a")).unwrap();
            assert!(find.contains(MARK), "{find}");
        }
    }
}
