//! What the prose of a reply says about the calls in it, and about work done.

use super::pattern;

/// A reply that explains at this length, and more than it calls, is an explanation.
const LONG_PROSE: usize = 700;

/// Whether calls that stand between `before` and `after`, with no marker of their own, are only shown.
pub fn is_example(request: &str, before: &str, after: &str, call_bytes: usize) -> bool {
    let shows = pattern!(
        r"(?i)\b(?:for (?:example|instance)|an example|example (?:of|call|usage)|example:|(?:would|could|might) (?:look|be|send|use|call)|looks? like|suppos(?:e|ing)|illustrat|hypothetical|you (?:could|would|might))|например|例如|por ejemplo|par exemple|zum beispiel"
    );
    let disowns = pattern!(
        r"(?i)\b(?:(?:not|n't|never) (?:yet |been )?(?:run|applied|executed)|(?:have|did)(?: not|n't) (?:change|modif|run|appl)|(?:only|just) an? (?:example|illustration)|changed nothing|shall I|should I (?:apply|go|proceed)|want me to (?:apply|go|proceed|make))"
    );
    let forbids = pattern!(
        r"(?i)\b(?:(?:do not|don't|without) (?:chang|modify|edit|touch|apply|runn?)\w* (?:anything|any files?|the files?|it\b)|(?:only|just) explain)"
    );
    let prose = before.len() + after.len();
    let answers_a_question =
        request.trim_end().ends_with(['?', '？']) && [before, after].iter().all(|it| it.trim().len() > 60);
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(200))..];
    shows.is_match(near)
        || disowns.is_match(before)
        || disowns.is_match(after)
        || (forbids.is_match(request) && prose > 20)
        || answers_a_question
        || (prose > LONG_PROSE && prose > call_bytes && !after.trim().is_empty())
}

/// Whether a reply says that it has changed files.
pub fn claims_changes(reply: &str) -> bool {
    let claim = pattern!(
        r"(?i)\b(?:I(?:'ve| have)?|ha(?:s|ve) (?:now )?been)(?: now| just| also| successfully)? (?:updated|changed|modified|edited|created|added|removed|deleted|fixed|renamed|replaced|written|saved|implemented)\b(?: (nothing|no\b))?"
    );
    claim.captures_iter(reply).any(|found| found.get(1).is_none())
}

/// Whether a request plainly tells the model to change something. False says nothing.
pub fn asks_for_change(request: &str) -> bool {
    let orders = pattern!(
        r"(?i)(?:\A|[,.:] |\b(?:please|and|then) |\.\w+ )(?:add|change|set|make|create|write|rename|remove|delete|replace|fix|update|implement|move|raise|lower|increase)\b"
    );
    orders.is_match(request)
        && !request.trim_end().ends_with(['?', '？'])
        && !pattern!(r"(?i)\b(?:do not|don't|explain|example|show me|summar|describ)").is_match(request)
}

/// Where a reply began to say the same thing over and over, if it has.
pub fn loop_start(text: &str) -> Option<usize> {
    const LEAST_BYTES: usize = 800;
    const LEAST_REPEATS: usize = 5;
    const LONGEST_PERIOD: usize = 600;
    let bytes = text.as_bytes();
    (1..=LONGEST_PERIOD.min(bytes.len() / LEAST_REPEATS)).find_map(|period| {
        let same = bytes.iter().rev().zip(bytes.iter().rev().skip(period)).take_while(|(a, b)| a == b).count();
        (same + period >= LEAST_BYTES.max(period * LEAST_REPEATS)).then(|| text.floor_char_boundary(bytes.len() - same))
    })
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

    #[test]
    fn a_loop_is_cut_after_its_first_round() {
        let text = format!("Intro. {}", "Я повторяю это. ".repeat(40));
        assert!(text[..loop_start(&text).unwrap()].starts_with("Intro. Я повторяю это"));
        assert!(loop_start(&text).unwrap() < 40);
        assert_eq!(loop_start(&String::from_iter((0..500).map(|n| format!("line {n}\n")))), None);
    }
}
