//! Tells an order from the remark that people put after it, as in "set LIMIT to 5, we hit it in production".

use lazy_regex::{regex, regex_is_match};

use crate::request::{Cue, FINITE_VERB, Request};

static BECAUSE: Cue = Cue::new("because, since, now that, as it's, porque, parce que, weil, потому что, 因为");
/// A clause that opens with one of these is a statement, or asks that something be left alone.
static SUBJECT: Cue = Cue::new(
    "it, it's, its too, we, we're, we've, i, i'm, i'll, they, they're, that's, this is, there's, people, users, nobody, \
     nothing, no one, no need, thanks, thx, leave, keep, don't touch, don't change, do not touch, do not change",
);
/// A clause that opens with one of these narrows the order.
static NARROWING: Cue = Cue::new(
    "if, when, whenever, unless, except, while, until, where, which, for, in, on, at, with, provided, as long as, or, not",
);
/// A clause that has one of these may ask for something itself.
static DEMAND: Cue =
    Cue::new("only, should, must, needs to, need to, has to, have to, want, as well, also, same, instead");
static UNCHANGED: Cue = Cue::new("stay, stays, leave, keep, don't touch, don't change");

/// Returns the offset in the brief at which the order ends, and a reason or a reassurance begins.
pub fn reason_start(order: &Request) -> usize {
    let prose = &order.prose;
    let because = BECAUSE.find(prose).map(|cue| cue.start).filter(|&start| start > 0);
    let joint = regex!(r"(?:,| -+| —|:) (?:and |but )?| (?:and|but) | \(").find_iter(prose).find(|joint| {
        let rest = &prose[joint.end()..];
        let is_joined = regex_is_match!(r"and|but", joint.as_str());
        is_remark(rest) && (!is_joined || UNCHANGED.is_in(first_clause(rest)))
    });
    because.into_iter().chain(joint.map(|joint| joint.start())).min().unwrap_or(prose.len())
}

fn first_clause(text: &str) -> &str {
    regex!(r", | and | but |\. ").split(text).next().unwrap_or(text)
}

fn is_remark(text: &str) -> bool {
    let is_statement = SUBJECT.opens(text) || FINITE_VERB.is_in(first_clause(text));
    let asks_too = DEMAND.is_in(text) || regex_is_match!(r"\btoo\W*$", text);
    is_statement && !asks_too && !NARROWING.opens(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remark_is_cut_off_and_a_further_demand_is_not() {
        for (rest, is_remark) in [
            (", we hit it in production", true),
            (" (the old one has a bug)", true),
            (" - 3 is too few", true),
            (" and the timeout stays", true),
            (" but leave the tests alone", true),
            (", the timeout to 10", false),
            (", but only for uploads", false),
            (", if the user is an admin", false),
            (", it should apply to each host", false),
            (" and uploads get 10", false),
            (", the timeout is wrong too", false),
        ] {
            let order = Request::new(&format!("set LIMIT to 5{rest}"));
            assert_eq!(order.brief[..reason_start(&order)].trim() == "set LIMIT to 5", is_remark, "{rest}");
        }
    }
}
