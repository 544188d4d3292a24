//! Reads a model's review, and keeps only the findings that point at something in the diff.

use kinglet_base::wording::excerpt;
use kinglet_model::reading;
use serde_json::Value;
use std::fmt;

use super::claims::{code_names, has_word, whole_words};
use super::diff::{Diff, FileDiff, Line, Sign};

/// A quotation of only part of a line must have this many bytes, or it could match by chance.
const MIN_PARTIAL_QUOTE_BYTES: usize = 10;
/// A problem that is stated in fewer letters says nothing.
const MIN_PROBLEM_LETTERS: usize = 6;
const MAX_PROBLEM_BYTES: usize = 300;

/// A problem that a model sees in a line which the diff adds or removes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// The file and the line's number in it.
    place: String,
    line: String,
    problem: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}\n    {}", self.place, self.problem, self.line)
    }
}

/// Returns the findings in `reply` that `diff` bears out, or `None` if the reply is no review at all. `instructions` is
/// what the model was told, which a small one may only repeat.
pub fn read_findings(reply: &str, diff: &Diff, instructions: &str) -> Option<Vec<Finding>> {
    let review = reading::value(&reply[reply.find('{')?..])?;
    let claims = review["findings"].as_array()?;
    Some(claims.iter().filter_map(|claim| checked(claim, diff, instructions)).collect())
}

fn checked(claim: &Value, diff: &Diff, instructions: &str) -> Option<Finding> {
    let [name, quote, problem] = ["file", "line", "problem"].map(|key| claim[key].as_str().unwrap_or_default().trim());
    let mut named = diff.files.iter().filter(|file| is_named(file, name));
    let (file, line) = named.find_map(|file| Some((file, quoted_line(file, quote)?)))?;
    let visible = file.visible_text();
    let says_something = problem.chars().filter(|c| c.is_alphabetic()).count() >= MIN_PROBLEM_LETTERS;
    let is_echo = repeats(problem, instructions) || repeats(problem, &visible);
    let has_real_names = code_names(problem).iter().all(|name| has_word(&visible, name));
    (says_something && !is_echo && has_real_names).then(|| Finding {
        place: format!("{}:{}", file.path, line.number),
        line: line.shown(),
        problem: excerpt(problem, MAX_PROBLEM_BYTES),
    })
}

/// Whether `name` is the file's path or the end of it, with or without the prefix that a diff gives it.
fn is_named(file: &FileDiff, name: &str) -> bool {
    let path = format!("/{}", file.path);
    let names = [Some(name), name.strip_prefix("a/"), name.strip_prefix("b/")];
    names.into_iter().flatten().any(|name| path.ends_with(&format!("/{name}")))
}

/// Finds the changed line that `quote` begins with. An added line is preferred to a removed one, unless the quotation
/// has a minus sign.
fn quoted_line<'d>(file: &'d FileDiff, quote: &str) -> Option<&'d Line> {
    let quote = without_spaces(quote.trim_matches('`').lines().next()?);
    let unsigned = quote.strip_prefix(['+', '-']).unwrap_or(&quote);
    let likelier = if quote.starts_with('-') { Sign::Removed } else { Sign::Added };
    let is_whole = |line: &Line| [quote.as_str(), unsigned].contains(&without_spaces(&line.text).as_str());
    let is_part =
        |line: &Line| unsigned.len() >= MIN_PARTIAL_QUOTE_BYTES && without_spaces(&line.text).contains(unsigned);
    let matching = file.changed_lines().filter(|line| is_whole(line) || is_part(line));
    matching.min_by_key(|line| (!is_whole(line), line.sign != likelier))
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Whether the words of `text` follow one another in `source` too.
fn repeats(text: &str, source: &str) -> bool {
    let spaced = |text: &str| format!(" {} ", whole_words(text).collect::<Vec<_>>().join(" ").to_lowercase());
    spaced(source).contains(&spaced(text))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::diff_of;
    use serde_json::json;

    const BEFORE: &str = "def late_fee(days):\n    check(days)\n    rate = 2\n    return days * rate\n";
    const AFTER: &str = "def late_fee(days):\n    rate = 2\n    return (days - 1) * rate\n";

    #[test]
    fn a_finding_is_kept_only_if_the_diff_bears_it_out() {
        let diff = diff_of(&[("lib/fees.py", BEFORE, AFTER), ("other.py", "", "max_days = 1\n")]);
        let changed = "return (days - 1) * rate";
        for (file, line, problem, place) in [
            ("lib/fees.py", changed, "late_fee is negative for 0 `days`.", Some("lib/fees.py:3")),
            ("b/lib/fees.py", "+    return (days-1) * rate", "Off by one.", Some("lib/fees.py:3")),
            ("fees.py", "(days - 1) * rate", "少算了一天的费用", Some("lib/fees.py:3")),
            ("fees.py", "-    check(days)", "Nothing calls check() now.", Some("lib/fees.py:2")),
            ("ees.py", changed, "Off by one.", None),
            ("other.py", changed, "Off by one.", None),
            ("fees.py", "rate = 2", "The rate is too high.", None),
            ("fees.py", "days", "Off by one.", None),
            ("fees.py", "", "Off by one.", None),
            ("fees.py", changed, "It ignores max_days.", None),
            ("fees.py", changed, "It should call round().", None),
            ("fees.py", changed, "`total` is never set.", None),
            ("fees.py", changed, "What goes wrong", None),
            ("fees.py", changed, changed, None),
            ("fees.py", changed, "...", None),
            ("...", "...", "...", None),
        ] {
            let reply = format!("Sure: {}", json!({"findings": [{"file": file, "line": line, "problem": problem}]}));
            let findings = read_findings(&reply, &diff, "Say what goes wrong.").unwrap();
            assert_eq!(findings.first().map(|finding| finding.place.as_str()), place, "{reply}");
        }
    }

    #[test]
    fn a_finding_is_shown_with_its_line_and_prose_is_no_review() {
        let diff = diff_of(&[("b", "", "new\n")]);
        let reply = r#"{"findings": ["a typo", {"file": "b", "line": "new", "problem": "Off by one."}]}"#;
        let shown: Vec<_> = read_findings(reply, &diff, "").unwrap().iter().map(Finding::to_string).collect();
        assert_eq!(shown, ["b:1: Off by one.\n    + new"]);
        assert_eq!(read_findings("```json\n{\"findings\": []}\n```", &diff, ""), Some(Vec::new()));
        assert_eq!(read_findings("Looks fine.", &diff, ""), None);
    }
}
