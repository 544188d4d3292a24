//! What the prose of a request or a reply says about changes: whether they are asked for, only shown, or claimed.

use lazy_regex::regex;

/// A reply with more bytes of prose than this, and more of prose than of calls, is an explanation.
const LONG_PROSE_BYTES: usize = 700;
/// Prose of no more than this many bytes is too short to explain anything.
const TRIVIAL_PROSE_BYTES: usize = 20;
/// Calls with more than this many bytes of prose on each side are part of the answer to a question.
const SURROUNDING_PROSE_BYTES: usize = 60;
/// Words that introduce an example count only within this many bytes before it.
const INTRODUCTION_BYTES: usize = 200;

/// Whether calls that stand between `before` and `after`, with no marker of their own, are only shown.
pub fn is_example(request: &str, before: &str, after: &str, call_bytes: usize) -> bool {
    let prose_bytes = before.len() + after.len();
    let is_surrounded = before.trim().len() > SURROUNDING_PROSE_BYTES && after.trim().len() > SURROUNDING_PROSE_BYTES;
    let is_explanation = prose_bytes > LONG_PROSE_BYTES && prose_bytes > call_bytes && !after.trim().is_empty();
    introduces_example(before)
        || says_nothing_was_done(before)
        || says_nothing_was_done(after)
        || (forbids_changes(request) && prose_bytes > TRIVIAL_PROSE_BYTES)
        || (is_question(request) && is_surrounded)
        || is_explanation
}

/// Whether `prose` ends with words such as "for instance".
fn introduces_example(prose: &str) -> bool {
    let introduction = regex!(
        r"(?i)\b(?:for (?:example|instance)|an example|example (?:of|call|usage)|example:|(?:would|could|might) (?:look|be|send|use|call)|looks? like|suppos(?:e|ing)|illustrat|hypothetical|you (?:could|would|might))|например|例如|por ejemplo|par exemple|zum beispiel"
    );
    let start = prose.ceil_char_boundary(prose.len().saturating_sub(INTRODUCTION_BYTES));
    introduction.is_match(&prose[start..])
}

/// Whether `prose` says that the calls have not been made, or asks whether they should be.
fn says_nothing_was_done(prose: &str) -> bool {
    let disclaimer = regex!(
        r"(?i)\b(?:(?:not|n't|never) (?:yet |been )?(?:run|applied|executed)|(?:have|did)(?: not|n't) (?:change|modif|run|appl)|(?:only|just) an? (?:example|illustration)|changed nothing|shall I|should I (?:apply|go|proceed)|want me to (?:apply|go|proceed|make))"
    );
    disclaimer.is_match(prose)
}

fn forbids_changes(request: &str) -> bool {
    let prohibition = regex!(
        r"(?i)\b(?:(?:do not|don't|without) (?:chang|modify|edit|touch|apply|runn?)\w* (?:anything|any files?|the files?|it\b)|(?:only|just) explain)"
    );
    prohibition.is_match(request)
}

fn is_question(request: &str) -> bool {
    request.trim_end().ends_with(['?', '？'])
}

/// Whether a reply says that it has changed files.
pub fn claims_changes(reply: &str) -> bool {
    // The group captures a denial, as in "I have changed nothing".
    let claim = regex!(
        r"(?i)\b(?:I(?:'ve| have)?|ha(?:s|ve) (?:now )?been)(?: now| just| also| successfully)? (?:updated|changed|modified|edited|created|added|removed|deleted|fixed|renamed|replaced|written|saved|implemented)\b(?: (nothing|no\b))?"
    );
    claim.captures_iter(reply).any(|captures| captures.get(1).is_none())
}

/// Whether a request plainly tells the model to change something. One that does not may still want a change.
pub fn asks_for_change(request: &str) -> bool {
    let imperative = regex!(
        r"(?i)(?:\A|[,.:] |\b(?:please|and|then) |\.\w+ )(?:add|change|set|make|create|write|rename|remove|delete|replace|fix|update|implement|move|raise|lower|increase)\b"
    );
    let wants_only_words = regex!(r"(?i)\b(?:do not|don't|explain|example|show me|summar|describ)");
    imperative.is_match(request) && !is_question(request) && !wants_only_words.is_match(request)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_are_told_from_advice_and_denials() {
        for (reply, expected) in [
            ("I've updated a.py.", true),
            ("The constant has been changed.", true),
            ("I have changed nothing yet.", false),
            ("It is created in main().", false),
        ] {
            assert_eq!(claims_changes(reply), expected, "{reply}");
        }
    }
}
