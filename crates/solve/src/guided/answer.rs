//! Answers questions from the code.
//!
//! Invariant: every `file:line` in an answer comes from the project map. Line numbers that the model writes are
//! removed, because it makes them up.

use kinglet_index::{Region, search_terms};
use kinglet_lang::DefinitionKind;
use lazy_regex::{Lazy, Regex, lazy_regex};
use std::cmp::Reverse;

use super::place::Place;
use super::prompting::{few_shot_messages, side_request};
use super::terms::shared_terms;
use super::{Guide, GuideResult, nothing_to_offer};
use crate::listing::FENCE;

/// The model is shown this much code, which a CPU reads in a few seconds. The best place is shown whatever its size.
const SHOWN_BYTES: usize = 1700;
/// A place with less than this share of the best place's score is not shown to the model.
const MIN_WEIGHT: f32 = 0.4;
const ANSWER_TOKENS: usize = 220;
/// An answer ends with at most this many `file:line` references.
const MAX_REFERENCES: usize = 3;
/// The model is told of at most this many functions that use the place that the question names.
const MAX_CALLERS: usize = 6;

/// Matches a file name with a line number, and captures the end of the name.
static LINE_NUMBER: Lazy<Regex> = lazy_regex!(r"(\w\.[a-z]{1,4}):\d+(?:[-:]\d+)?");

impl Guide<'_, '_> {
    /// Asks the model to answer the request from the best of `places`, and appends references to the supporting lines.
    pub fn answer(&mut self, places: &[Place]) -> GuideResult<String> {
        let Some(best) = places.first() else {
            return nothing_to_offer(
                "nothing in the project matches those words; try the words that its code would use",
            );
        };
        let shown = places_to_show(places);
        let regions: Vec<_> = shown.iter().map(|place| place.region.to_string()).collect();
        self.report_decided(format!("Reading {}", regions.join(", ")));

        // A small model pays most attention to the end of its prompt, so the best place goes last.
        let listings: String = shown.iter().rev().map(|place| listing(place)).collect();
        let callers = self.describe_callers(best)?;
        let question = format!("{listings}{callers}Question: {}", self.request.brief);
        self.report_doing("Answering");
        let messages = few_shot_messages(include_str!("../../prompts/answer.txt"), question);
        let reply = self.ask_model(&side_request(messages, ANSWER_TOKENS))?;

        let answer = LINE_NUMBER.replace_all(reply.text.trim(), "$1");
        Ok(format!("{answer}\n{}", references(&answer, &shown)))
    }

    /// Says which functions use `place`. The text is empty if none does, or if the request does not name the place.
    fn describe_callers(&self, place: &Place) -> GuideResult<String> {
        let users = self.resources.map.links_to(&place.region)?.into_iter().map(|link| link.from);
        let callers = users.filter(|user| user.kind == DefinitionKind::Function && !user.is_test);
        let mut names: Vec<_> = callers.map(|caller| caller.full_name()).collect();
        names.dedup();
        names.truncate(MAX_CALLERS);
        if names.is_empty() || !place.is_named {
            return Ok(String::new());
        }
        Ok(format!("{} is used by {}.\n\n", place.region.name, names.join(", ")))
    }
}

/// Picks the best place, and as many of the other likely ones as fit, apart from tests.
fn places_to_show(places: &[Place]) -> Vec<&Place> {
    let mut shown = Vec::new();
    let mut bytes = 0;
    for place in places.iter().filter(|place| place.weight >= MIN_WEIGHT) {
        let fits = bytes + place.code().len() <= SHOWN_BYTES;
        if shown.is_empty() || (fits && !place.region.is_test) {
            bytes += place.code().len();
            shown.push(place);
        }
    }
    shown
}

fn listing(place: &Place) -> String {
    let title = format!("{}, {}", place.region.path, place.region.full_name());
    let title = title.trim_end_matches([',', ' ']);
    format!("{title}:\n{FENCE}{}\n{}\n{FENCE}\n\n", place.language_name(), place.code())
}

/// Lists `file:line` references for `answer`. The best place is always cited. Another is cited if it shares at least
/// three quarters as many terms with the answer as the place that shares the most.
fn references(answer: &str, shown: &[&Place]) -> String {
    let terms = search_terms(answer);
    let most_shared = shown.iter().map(|place| place.count_terms(&terms)).max().unwrap_or(0);
    let supports_answer = |place: &Place| place.count_terms(&terms) * 4 >= most_shared * 3;
    let cited = shown.iter().enumerate().filter(|(index, place)| *index == 0 || supports_answer(place));
    cited.take(MAX_REFERENCES).map(|(_, place)| format!("\n  {}", at_best_line(place, &terms))).collect()
}

/// Returns the place's region, pointing at the first of its lines that has the most of `terms`.
fn at_best_line(place: &Place, terms: &[String]) -> Region {
    let numbered_lines = (*place.region.lines.start()..).zip(place.code().lines());
    let best = numbered_lines.max_by_key(|(number, line)| (shared_terms(terms, line).len(), Reverse(*number)));
    let heading = best.map_or(place.region.heading, |(number, _)| number);
    Region { heading, ..place.region.clone() }
}
