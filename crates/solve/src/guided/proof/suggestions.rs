//! Has the model suggest witnesses for a request that gives no example.

use kinglet_lang::{WordKind, words};

use super::Subject;
use crate::draft::Draft;
use crate::error::RequestResult;
use crate::guided::arguments::{CallBlank, write_calls};
use crate::guided::propose::{test_blank, up_to_first_assertion};
use crate::guided::task::Assignment;
use crate::guided::tools::Tools;
use crate::guided::wanted;
use crate::request::{Example, Request};
use crate::witness::{Neighbour, TestSlot, Witness, cases, has_assertion, test_body};

/// The model writes this many tests.
const SAMPLES: usize = 4;
/// Only a test's first assertion is kept, so the model stops at one. Go's are inside an `if`, which must be finished.
const ASSERTIONS: [&str; 6] = ["  assert", "\tassert", "self.assert", " expect(", "raises(", "t.deepEqual("];

/// Has the model write tests of `subject` from the request alone. It writes only their arguments if the request says
/// what should come of them.
pub fn suggest(
    assignment: &Assignment,
    subject: &Subject,
    draft: &Draft,
    tools: &mut Tools,
) -> RequestResult<Vec<Witness>> {
    let slot = TestSlot::find(draft, &subject.home, &subject.names(), assignment.request, None)?;
    let Some(slot) = slot.filter(|slot| tools.trials().tester(&slot.path).is_some()) else { return Ok(Vec::new()) };
    tools.doing("Writing a test of the request");
    let witnesses = calls(assignment.request, subject, &slot, tools)?;
    if witnesses.is_empty() { tests(assignment, subject, &slot, tools) } else { Ok(witnesses) }
}

fn calls(request: &Request, subject: &Subject, slot: &TestSlot, tools: &mut Tools) -> RequestResult<Vec<Witness>> {
    let Some((expectation, _)) = request.expectation_in(0..request.brief.len(), false) else { return Ok(Vec::new()) };
    let Some(signature) = &subject.signature else { return Ok(Vec::new()) };
    let Some(usual) = cases::usual_call(signature, slot) else { return Ok(Vec::new()) };
    let blank = CallBlank { example: &usual.call, heading: &signature.heading, case: &request.brief, slot };
    let examples = write_calls(&blank, SAMPLES, tools)?.into_iter();
    let examples = examples.map(|call| Example { call, expectation: expectation.clone(), present: None });
    Ok(examples.filter_map(|example| cases::of_example(&example, None, slot)).collect())
}

/// Returns those of the model's tests that differ, assert something, and use what the request adds.
fn tests(
    assignment: &Assignment,
    subject: &Subject,
    slot: &TestSlot,
    tools: &mut Tools,
) -> RequestResult<Vec<Witness>> {
    let heading = subject.signature.as_ref().map_or("", |signature| &signature.heading);
    let task = format!(include_str!("../../../prompts/witness.txt"), heading = heading);
    let mut blank = test_blank(task.trim(), &subject.name, slot, tools).under_comment(&assignment.wording());
    blank.last_words = ASSERTIONS.map(str::to_owned).to_vec();
    let is_called_by_name = subject.is_new && !subject.name.starts_with("__");
    let added =
        wanted::new_flag_or_route(assignment.request).unwrap_or(if is_called_by_name { &subject.name } else { "" });
    let example = slot.neighbour.as_ref().map_or(String::new(), Neighbour::without_prose);
    let mut witnesses: Vec<Witness> = Vec::new();
    for sample in tools.fill(&blank, SAMPLES, 0)? {
        let sample = slot.with_known_fixtures(&sample);
        let shortened = up_to_first_assertion(&sample, slot);
        let code = shortened.filter(|test| test_body(test).contains(added)).unwrap_or(sample);
        let body = test_body(&code);
        let is_new = witnesses.iter().all(|known| test_body(&known.code) != body);
        if is_new && has_assertion(body) && body.contains(added) && !only_renames(body, test_body(&example)) {
            witnesses.push(Witness::new(slot, code, None));
        }
    }
    Ok(witnesses)
}

/// Whether the body of a test is that of `example` with other names. It then shows only that new code is like the old.
fn only_renames(body: &str, example: &str) -> bool {
    let values = |code| -> Vec<_> {
        let literals = words(code).filter(|word| matches!(word.kind, WordKind::Quoted | WordKind::Number));
        literals.map(|word| word.text).collect()
    };
    let own = values(body);
    !own.is_empty() && values(example).starts_with(&own)
}
