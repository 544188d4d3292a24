//! Proves a change of behaviour by its witnesses.
//!
//! A witness that the request dictates must pass. Without one, the model writes tests from the request alone, having
//! seen no candidate. A small model gets most of them wrong, so a candidate has to pass only one that failed before.

use kinglet_base::ProjectPath;
use kinglet_base::wording::excerpt;
use kinglet_lang::DefinitionKind;
use kinglet_runner::Failure;

use super::{Evidence, Finding, Proof};
use crate::draft::Draft;
use crate::edit::names::contains_word;
use crate::error::RequestResult;
use crate::guided::arguments::{CallBlank, write_calls};
use crate::guided::place::Place;
use crate::guided::propose::{test_blank, up_to_first_assertion};
use crate::guided::task::Assignment;
use crate::guided::tools::Tools;
use crate::guided::wanted::{self, NewFunction};
use crate::listing::indented;
use crate::request::{Cue, Example, Request};
use crate::signature::Signature;
use crate::trials::Detail;
use crate::witness::{TestSlot, Testimony, Witness, cases, has_assertion, test_body};

/// The model writes this many tests.
const SAMPLES: usize = 4;
/// At most this many witnesses are taken from the request.
const MAX_DICTATED: usize = 6;
/// The tests of at most this many of a function's callers are looked at, if it has none of its own.
const MAX_CALLERS: usize = 4;
const MAX_SUMMARY_BYTES: usize = 160;

static EVERYTHING: Cue = Cue::new("anything, everything, any other, all other, whatever");

/// The function that a request is about, which may not exist yet.
pub struct Subject {
    pub home: ProjectPath,
    name: String,
    signature: Option<Signature>,
    is_new: bool,
    /// Other names whose tests show how to reach it.
    related: Vec<String>,
}

impl Subject {
    pub fn existing(place: &Place, draft: &Draft) -> RequestResult<Self> {
        let callers = draft.map.links_to(&place.region)?.into_iter().map(|link| link.from);
        let callers = callers.filter(|caller| caller.kind == DefinitionKind::Function && !caller.is_test);
        let mut related = vec![place.region.owner.clone()];
        related.extend(callers.take(MAX_CALLERS).map(|caller| caller.name));
        Ok(Self {
            home: place.region.path.clone(),
            name: place.region.name.clone(),
            signature: place.signature(),
            is_new: false,
            related,
        })
    }

    /// Describes a function that is to be added after `peer`.
    pub fn beside(peer: &Place, function: &NewFunction, draft: &Draft) -> RequestResult<Self> {
        let peer = Self::existing(peer, draft)?;
        let related = [vec![peer.name], peer.related].concat();
        Ok(Self { related, ..Self::in_new_file(&peer.home, function) })
    }

    pub fn in_new_file(path: &ProjectPath, function: &NewFunction) -> Self {
        let name = function.name.clone();
        Self { home: path.clone(), name, signature: None, is_new: true, related: Vec::new() }
    }

    /// Returns its own name, and then those whose tests show how to reach it.
    pub fn names(&self) -> Vec<&str> {
        let own = (!self.is_new).then_some(&self.name);
        own.into_iter().chain(&self.related).map(String::as_str).filter(|name| !name.is_empty()).collect()
    }
}

/// A witness, and how it went before the change.
struct Heard {
    witness: Witness,
    before: Testimony,
}

impl Heard {
    fn is_failing(&self) -> bool {
        self.before != Testimony::Passes
    }

    fn evidence(&self) -> String {
        let before = excerpt(self.before.summary(), MAX_SUMMARY_BYTES);
        match &self.witness.claim {
            Some(claim) => format!("{claim} with this change. Before: {before}"),
            None => {
                let code = indented(&self.witness.code, "");
                format!(
                    "The model wrote this test from your words. It passes with this change. Before: {before}\n{code}"
                )
            }
        }
    }
}

/// The witnesses of one request.
#[derive(Default)]
pub struct Witnesses {
    /// Those that the request dictates. If there are any, one of them fails before the change.
    dictated: Vec<Heard>,
    /// The model's, all of which fail before the change.
    suggested: Vec<Heard>,
    /// Whether the request speaks of a whole class of inputs, and the witnesses show only that one no longer crashes.
    is_too_narrow: bool,
}

impl Witnesses {
    /// Finds the witnesses for an assignment, and runs them on `draft`.
    pub fn gather(assignment: &Assignment, subject: &Subject, draft: &Draft, tools: &mut Tools) -> RequestResult<Self> {
        tools.doing("Trying the code as it is");
        let mut dictated = Vec::new();
        for witness in dictated_by(assignment.request, subject, draft)?.into_iter().take(MAX_DICTATED) {
            dictated.extend(hear(witness, subject, draft, tools)?);
        }
        if dictated.iter().any(Heard::is_failing) {
            let only_crashes = dictated.iter().all(|heard| heard.witness.former_error.is_some());
            return Ok(Self {
                is_too_narrow: only_crashes && assignment.request.says(&EVERYTHING),
                dictated,
                ..Self::default()
            });
        }
        let mut suggested = Vec::new();
        for witness in suggested_for(assignment, subject, draft, tools)? {
            let Some(heard) = hear(witness, subject, draft, tools)?.filter(Heard::is_failing) else { continue };
            // The model makes up inputs that the project rightly refuses.
            if !matches!(&heard.before, Testimony::Fails(failure) if is_deliberate(failure, draft)?) {
                suggested.push(heard);
            }
        }
        Ok(Self { suggested, ..Self::default() })
    }

    /// Returns the witnesses that the request dictates, and that fail before the change.
    pub fn dictated(&self) -> Vec<Witness> {
        self.dictated.iter().filter(|heard| heard.is_failing()).map(|heard| heard.witness.clone()).collect()
    }

    /// Returns the innermost function of the project in which a dictated witness fails.
    pub fn failing_place(&self, draft: &Draft) -> RequestResult<Option<Place>> {
        let frames = self.dictated.iter().filter_map(|heard| match &heard.before {
            Testimony::Fails(failure) => failure.frames.first(),
            _ => None,
        });
        for frame in frames {
            let regions = draft.regions_in(&frame.path)?.into_iter();
            if let Some(region) =
                regions.filter(|region| !region.is_test).find(|region| region.lines.contains(&frame.line))
            {
                return Place::at(region, draft).map(Some);
            }
        }
        Ok(None)
    }
}

impl Proof for Witnesses {
    fn is_possible(&self) -> bool {
        !self.is_too_narrow && (!self.dictated.is_empty() || !self.suggested.is_empty())
    }

    fn examine(&mut self, candidate: &Draft, tools: &mut Tools) -> RequestResult<Finding> {
        let mut passes = |heard: &Heard| -> RequestResult<bool> {
            Ok(heard.witness.run(candidate, tools.trials(), Detail::Brief)? == Testimony::Passes)
        };
        let mut turned = Vec::new();
        for heard in &self.dictated {
            if !passes(heard)? {
                return Ok(Finding::Refuted(format!(
                    "did not bring about that {}",
                    heard.witness.claim.clone().unwrap_or_default()
                )));
            }
            turned.extend(Some(heard).filter(|heard| heard.is_failing()));
        }
        for heard in &self.suggested {
            if passes(heard)? {
                turned.push(heard);
            }
        }
        tracing::debug!(turned = turned.len(), suggested = self.suggested.len(), "examined a candidate");
        let Some(first) = turned.first() else {
            return Ok(Finding::Unproven("no call was found that fails without it and works with it".to_owned()));
        };
        if self.is_too_narrow {
            return Ok(Finding::Unproven("it ends the error for one input, and you asked about more".to_owned()));
        }
        let shown = if self.dictated.is_empty() { &turned[..1] } else { &turned[..] };
        let lines = shown.iter().map(|heard| heard.evidence()).collect();
        Ok(Finding::Proven(Evidence { lines, witness: Some(Box::new(first.witness.clone())) }))
    }
}

/// Runs `witness` before the change. Returns `None` if it cannot run, or fails for a reason of its own.
fn hear(witness: Witness, subject: &Subject, draft: &Draft, tools: &mut Tools) -> RequestResult<Option<Heard>> {
    if subject.is_new && !subject.name.is_empty() && contains_word(&witness.code, &subject.name) {
        return Ok(Some(Heard { witness, before: Testimony::CannotRun }));
    }
    let before = witness.run(draft, tools.trials(), Detail::Full)?;
    let is_sound = match (&before, &witness.former_error) {
        (Testimony::CannotRun, _) => false,
        (Testimony::Fails(failure), Some(class)) => failure.detail.contains(class) && !is_deliberate(failure, draft)?,
        _ => true,
    };
    Ok(is_sound.then_some(Heard { witness, before }))
}

/// Whether the project raises the error on purpose. To merely end such an error is to skip a check, which proves nothing.
fn is_deliberate(failure: &Failure, draft: &Draft) -> RequestResult<bool> {
    let Some(frame) = failure.frames.first().filter(|frame| !frame.path.is_test()) else { return Ok(false) };
    let source = draft.source(&frame.path)?;
    let line = source.text.lines().nth(frame.line.saturating_sub(1)).unwrap_or_default();
    Ok(["raise", "throw", "panic"].iter().any(|keyword| contains_word(line, keyword)))
}

/// Writes the witnesses for the request's examples, and for the edges of its conditions.
fn dictated_by(request: &Request, subject: &Subject, draft: &Draft) -> RequestResult<Vec<Witness>> {
    let rule = request.rule();
    let mut witnesses = Vec::new();
    for example in request.examples(&subject.name, subject.is_new) {
        let name = example.call.name();
        let names = if subject.is_new && name == subject.name { subject.names() } else { vec![name] };
        if let Some(slot) = TestSlot::find(draft, &subject.home, &names, request, None)? {
            witnesses.extend(cases::of_example(&example, rule.as_ref(), &slot));
        }
    }
    if let Some((rule, signature)) = rule.zip(subject.signature.as_ref())
        && let Some(parameter) = cases::parameter_meant(request, signature)
        && let Some(slot) = TestSlot::find(draft, &subject.home, &subject.names(), request, None)?
    {
        witnesses.extend(cases::of_rule(&rule, signature, parameter, &slot));
    }
    witnesses.dedup_by(|a, b| a.code == b.code);
    Ok(witnesses)
}

/// Has the model suggest witnesses. It writes only their arguments if the request says what should come of them.
fn suggested_for(
    assignment: &Assignment,
    subject: &Subject,
    draft: &Draft,
    tools: &mut Tools,
) -> RequestResult<Vec<Witness>> {
    let slot = TestSlot::find(draft, &subject.home, &subject.names(), assignment.request, None)?;
    let Some(slot) = slot.filter(|slot| tools.trials().tester(&slot.path).is_some()) else { return Ok(Vec::new()) };
    tools.doing("Writing a test of the request");
    let witnesses = suggested_calls(assignment.request, subject, &slot, tools)?;
    if witnesses.is_empty() { suggested_tests(assignment, subject, &slot, tools) } else { Ok(witnesses) }
}

fn suggested_calls(
    request: &Request,
    subject: &Subject,
    slot: &TestSlot,
    tools: &mut Tools,
) -> RequestResult<Vec<Witness>> {
    let Some(((expectation, _), signature)) =
        request.expectation_in(0..request.brief.len(), false).zip(subject.signature.as_ref())
    else {
        return Ok(Vec::new());
    };
    let Some(usual) = cases::usual_call(signature, slot) else { return Ok(Vec::new()) };
    let blank = CallBlank { example: &usual.call, heading: &signature.heading, case: &request.brief, slot };
    let examples = write_calls(&blank, SAMPLES, tools)?.into_iter();
    let examples = examples.map(|call| Example { call, expectation: expectation.clone(), present: None });
    Ok(examples.filter_map(|example| cases::of_example(&example, None, slot)).collect())
}

fn suggested_tests(
    assignment: &Assignment,
    subject: &Subject,
    slot: &TestSlot,
    tools: &mut Tools,
) -> RequestResult<Vec<Witness>> {
    let heading = subject.signature.as_ref().map_or("", |signature| &signature.heading);
    let task = format!(include_str!("../../../prompts/witness.txt"), heading = heading);
    let blank = test_blank(task.trim(), &subject.name, slot, tools).under_comment(&assignment.wording());
    let is_called_by_name = subject.is_new && !subject.name.starts_with("__");
    let added =
        wanted::new_flag_or_route(assignment.request).unwrap_or(if is_called_by_name { &subject.name } else { "" });
    let mut witnesses: Vec<Witness> = Vec::new();
    for sample in tools.fill(&blank, SAMPLES, 0)? {
        let code = up_to_first_assertion(&sample, slot).unwrap_or(sample);
        let is_new = witnesses.iter().all(|known| test_body(&known.code) != test_body(&code));
        if is_new && has_assertion(&code) && test_body(&code).contains(added) {
            witnesses.push(Witness::new(slot, code, None));
        }
    }
    Ok(witnesses)
}
