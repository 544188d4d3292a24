//! Answers "what happens if…" by running a call in the trial copy.

use kinglet_base::wording::excerpt;
use lazy_regex::regex_is_match;

use crate::draft::Draft;
use crate::error::RequestResult;
use crate::guided::arguments::{CallBlank, write_calls};
use crate::guided::place::Place;
use crate::guided::proof::Subject;
use crate::guided::tools::Tools;
use crate::request::{Call, Cue, Request};
use crate::trials::{Detail, Trials};
use crate::witness::{PreparedCall, SAW, TestSlot, Testimony, Witness, has_assertion};

/// The model writes this many calls, since one may miss the case.
const SAMPLES: usize = 3;
const MAX_VALUE_BYTES: usize = 160;

/// Asks about the outcome of a call.
static OUTCOME: Cue = Cue::new(
    "what happens, what would happen, what will happen, what do i get, what would i get, what will i get, do i get back, come back, comes back, \
     what if, panic, crash, raise, throw, qué pasa, o que acontece, que se passe, was passiert, что будет, 会怎",
);
static ODD_ARGUMENT: Cue = Cue::new("none, null, undefined, type, instead of, crash*, raise*, throw*, error*");

/// Runs the call that the question gives, or a few for the case that it describes, and says what came of each.
pub fn run(request: &Request, places: &[Place], project: &Draft, tools: &mut Tools) -> RequestResult<Vec<String>> {
    let given = request.calls().into_iter().map(|(call, _)| call).find(Call::has_literal_arguments);
    let place = places.iter().find(|place| place.is_code() && !place.region.is_test);
    let Some(place) = place.filter(|_| given.is_some() || request.says(&OUTCOME)) else { return Ok(Vec::new()) };
    let subject = Subject::existing(place, project)?;
    let names = given.as_ref().map_or(subject.names(), |call| vec![call.name()]);
    let Some(slot) = TestSlot::find(project, &subject.home, &names, request, None)? else { return Ok(Vec::new()) };
    let calls = match &given {
        Some(call) => vec![call.clone()],
        None => described_calls(request, place, &names, &slot, tools)?,
    };
    let mut outcomes = Vec::new();
    for call in calls {
        tools.doing(format!("Running {}", call.code()));
        let outcome = try_call(&call, &slot, project, tools.trials())?;
        outcomes.extend(outcome.filter(|outcome| given.is_some() || shows_case(&call, outcome, request)));
    }
    Ok(outcomes)
}

/// Whether a call that the model made up is likely to be the case that `request` describes. It is if it has the
/// question's values, or if something unusual comes of it, other than a complaint about the type of an argument.
fn shows_case(call: &Call, outcome: &str, request: &Request) -> bool {
    if regex_is_match!("fails with `(?:Type|Attribute)Error", outcome) {
        return request.says(&ODD_ARGUMENT);
    }
    let flags = request.tokens().map(|token| token.text).filter(|token| token.starts_with('-'));
    let values: Vec<_> = flags.chain(request.numbers()).chain(request.quoted()).collect();
    if values.is_empty() {
        let is_unusual =
            regex_is_match!(r#"fails with|gives `(?:None|null|undefined|Err|''|""|\[\]|\{\}|0`)"#, outcome);
        return is_unusual || regex_is_match!(r#"''|""|\[\]|\{\}|None|null|\b0\b|\(-\d"#, &call.code());
    }
    values.iter().all(|value| call.code().contains(value))
}

/// Runs `call` in a test in `slot`, and says what it gives or raises. Returns `None` if it cannot be made there.
pub fn try_call(call: &Call, slot: &TestSlot, draft: &Draft, trials: &mut Trials) -> RequestResult<Option<String>> {
    let prepared = PreparedCall::new(call, slot);
    let Some(show) = slot.framework.show.filter(|_| prepared.stands_alone(slot)) else { return Ok(None) };
    let statements = [prepared.setup.clone(), vec![show.replace("{call}", &prepared.call.code())]].concat();
    let experiment = Witness::new(slot, slot.test(call.name(), &statements, prepared.has_fixtures), None);
    let testimony = experiment.run(draft, trials, Detail::Full)?;
    let Testimony::Fails(failure) = &testimony else { return Ok(None) };
    let outcome = match failure.detail.split_once(SAW) {
        Some((_, rest)) => format!("gives `{}`", excerpt(rest.lines().next().unwrap_or_default(), MAX_VALUE_BYTES)),
        // An error in the test itself means that the call was made wrongly.
        None if failure.frames.first().is_none_or(|frame| frame.path == slot.path) => return Ok(None),
        None => format!("fails with `{}`", excerpt(testimony.summary(), MAX_VALUE_BYTES)),
    };
    Ok(Some(format!("When run, `{}` {outcome}.", prepared.call.code())))
}

/// Has the model write calls for the case that the question describes.
fn described_calls(
    request: &Request,
    place: &Place,
    names: &[&str],
    slot: &TestSlot,
    tools: &mut Tools,
) -> RequestResult<Vec<Call>> {
    let own = names.iter().find_map(|name| PreparedCall::in_neighbour(name, slot)).map(|prepared| prepared.call);
    let is_callable = place.is_function() && place.region.owner.is_empty() && request.has_word(&place.region.name);
    let direct = is_callable.then(|| Call { callee: place.region.name.clone(), arguments: Vec::new() });
    // The tests may reach a private function only through the one that they call.
    let entry =
        PreparedCall::first_in_neighbour(slot, |call| call.has_literal_arguments() && !has_assertion(&call.code()));
    let Some(example) = own.or(direct).or(entry.map(|prepared| prepared.call)) else { return Ok(Vec::new()) };
    let signature = place.signature().filter(|signature| signature.name == example.name());
    let heading = signature.map_or(String::new(), |signature| signature.heading);
    let blank = CallBlank { example: &example, heading: &heading, case: &request.brief, slot };
    write_calls(&blank, SAMPLES, tools)
}
