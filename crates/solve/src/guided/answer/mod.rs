//! Answers questions from evidence: the map, what came of running the code, or a few of its lines.
//!
//! Invariant: every name and number in an answer occurs in the evidence or in the question. A sentence that has any
//! other is not shown.

mod evidence;
mod experiment;
mod failures;
mod pointer;
mod quotation;
mod sentences;
mod speech;
mod uses;

pub use experiment::try_call;
pub use uses::uses;

use super::locate::is_convincing;
use super::place::Place;
use super::tools::Tools;
use crate::draft::Draft;
use crate::error::{RequestResult, decline};
use crate::request::{Cue, Request};
use evidence::Evidence;
use sentences::Interview;
use speech::Speech;

/// Asks for an account of some code, rather than for one fact about it.
static DESCRIPTION: Cue = Cue::new(
    "explain, describe, walk me through, summar*, overview, purpose, point of, do?, for?, work?, works?, explica*, \
     explique*, erklär*, объясни*, qué hace, o que faz, que fait, was macht, что делает, 解释, 説明",
);

/// A part of an answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AnswerPart {
    /// The lines of code that the answer rests on, each after its file and number.
    Lines(String),
    /// The next words of the answer.
    Words(String),
}

/// Answers `request` from the best of `places`.
pub fn answer(
    request: &Request,
    places: &[Place],
    project: &Draft,
    tools: &mut Tools,
    on_part: &mut dyn FnMut(AnswerPart),
) -> RequestResult<()> {
    let Some(best) = places.first() else {
        return decline("nothing in the project matches those words; try the words that its code would use");
    };
    let evidence = Evidence::gather(request, places, project, tools)?;
    on_part(AnswerPart::Lines(evidence.best_lines(&request.terms)));

    let exact = match failures::list(request, best, project)? {
        None => pointer::point(request, places, project, tools)?,
        listed => listed,
    };
    if let Some(exact) = exact {
        on_part(AnswerPart::Words(exact));
        return Ok(());
    }
    let mut speech = Speech::new(on_part);
    let outcomes = experiment::run(request, places, project, tools)?;
    if !outcomes.is_empty() {
        speech.say(&outcomes.join("\n"));
    } else if is_convincing(request, places) && !pointer::is_wanted(request) {
        tools.doing("Answering");
        let interview = Interview::new(request, &evidence, &mut speech);
        if wants_account_of(request, best) {
            interview.describe(&best.region.name, tools)?;
        } else {
            interview.find_facts(tools)?;
        }
    }
    if speech.said().is_empty() {
        return decline("could not answer that from the code; the lines above are the likeliest place to look");
    }
    speech.show(format!("\n{}", evidence.references(speech.said())));
    Ok(())
}

fn wants_account_of(request: &Request, place: &Place) -> bool {
    (place.is_function() || place.is_named) && DESCRIPTION.is_in(&format!("{}?", request.prose))
}
