//! Proves a change of behaviour by its witnesses.
//!
//! A witness that the request dictates must pass. Without one, the model writes tests from the request alone, having
//! seen no candidate. A small model gets most of them wrong, so a candidate has to pass only one that failed before.

use kinglet_base::wording::excerpt;
use kinglet_runner::Failure;
use lazy_regex::regex;

use super::suggestions::suggest;
use super::{Evidence, Finding, Proof, Subject};
use crate::draft::Draft;
use crate::edit::names::contains_word;
use crate::error::RequestResult;
use crate::guided::place::Place;
use crate::guided::task::Assignment;
use crate::guided::tools::Tools;
use crate::listing::indented;
use crate::request::{Cue, Request, is_literal};
use crate::trials::{Detail, Trials};
use crate::witness::{TestSlot, Testimony, Witness, cases, has_assertion};

/// At most this many witnesses are taken from the request.
const MAX_DICTATED: usize = 6;
const MAX_SUMMARY_BYTES: usize = 160;

/// Asks for more than the end of one crash: a whole class of inputs, or a certain result.
static MORE_THAN_NO_CRASH: Cue = Cue::new(
    "anything, everything, any other, all other, whatever, i expect*, i'd expect, would expect, was expecting, \
     expected:, expected output, expected result, should give, should return, should produce, should output, \
     should print, should be, should come out, should get, i want, i'd like",
);

/// A witness, and how it went before the change.
struct Heard {
    witness: Witness,
    before: Testimony,
}

impl Heard {
    fn is_failing(&self) -> bool {
        self.before != Testimony::Passes
    }

    fn passes_on(&self, draft: &Draft, trials: &mut Trials) -> RequestResult<bool> {
        Ok(self.witness.run(draft, trials, Detail::Brief)? == Testimony::Passes)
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
    /// Whether the witnesses show only that a call no longer crashes, and the request asks for more.
    is_too_narrow: bool,
    /// The subject, if it is a new function.
    addition: Option<Subject>,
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
                is_too_narrow: only_crashes && assignment.request.says(&MORE_THAN_NO_CRASH),
                dictated,
                ..Self::default()
            });
        }
        let mut suggested = Vec::new();
        for witness in suggest(assignment, subject, draft, tools)? {
            let Some(heard) = hear(witness, subject, draft, tools)?.filter(Heard::is_failing) else { continue };
            if shows_the_fault(&heard.before, assignment.request, draft)? {
                suggested.push(heard);
            }
        }
        let addition = subject.is_new.then(|| subject.clone());
        Ok(Self { suggested, addition, ..Self::default() })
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

    /// Looks for the model's tests that `candidate` passes. Every test of a new function fails before it exists, so
    /// they must also fail if that function is spoiled.
    fn examine_by_suggestions(&self, candidate: &Draft, trials: &mut Trials) -> RequestResult<Finding> {
        let passed = passing(&self.suggested, candidate, trials)?;
        if passed.is_empty() {
            return Ok(Finding::Unproven("no call was found that fails without it and works with it".to_owned()));
        }
        let is_passed = |test: &&Heard| passed.iter().any(|other| other.witness.code == test.witness.code);
        let mut failed = self.suggested.iter().filter(|test| !is_passed(test));
        if failed.any(|test| passed.iter().any(|other| check_same_call(&test.witness.code, &other.witness.code))) {
            return Ok(Finding::Unproven("the model's tests disagree about what it should do".to_owned()));
        }
        let mutants = self.addition.as_ref().map(|addition| addition.mutants_of(candidate)).transpose()?;
        for mutant in mutants.unwrap_or_default() {
            if passing(passed.iter().copied(), &mutant, trials)?.len() == passed.len() {
                return Ok(Finding::Unproven("the model's tests also pass if the new function is spoiled".to_owned()));
            }
        }
        Ok(proven_by(passed.into_iter().take(1)))
    }

    /// Holds `candidate` to the request's own examples.
    fn examine_by_examples(&self, candidate: &Draft, trials: &mut Trials) -> RequestResult<Finding> {
        for heard in &self.dictated {
            if !heard.passes_on(candidate, trials)? {
                let claim = heard.witness.claim.as_deref().unwrap_or_default();
                return Ok(Finding::Refuted(format!("did not bring about that {claim}")));
            }
        }
        if self.is_too_narrow {
            return Ok(Finding::Unproven(
                "it ends the error for one input, and you asked for more than that".to_owned(),
            ));
        }
        Ok(proven_by(self.dictated.iter().filter(|heard| heard.is_failing())))
    }
}

impl Proof for Witnesses {
    fn is_possible(&self) -> bool {
        !self.is_too_narrow && (!self.dictated.is_empty() || !self.suggested.is_empty())
    }

    fn has_examples(&self) -> bool {
        !self.dictated.is_empty()
    }

    fn examine(&mut self, candidate: &Draft, tools: &mut Tools) -> RequestResult<Finding> {
        if self.dictated.is_empty() {
            self.examine_by_suggestions(candidate, tools.trials())
        } else {
            self.examine_by_examples(candidate, tools.trials())
        }
    }
}

/// Whether two tests assert something of one call with literal arguments. If only one passes, they contradict each other.
fn check_same_call(one: &str, other: &str) -> bool {
    let checked_calls = |test: &str| -> Vec<String> {
        let assertions = test.lines().filter(|line| has_assertion(line));
        let calls = assertions.flat_map(|line| regex!(r"\w+\(([^()]+)\)").captures_iter(line));
        calls.filter(|call| is_literal(&call[1]) && !has_assertion(&call[0])).map(|call| call[0].to_owned()).collect()
    };
    let others = checked_calls(other);
    checked_calls(one).iter().any(|call| others.contains(call))
}

/// Returns those of `tests` that pass on `draft`.
fn passing<'h>(
    tests: impl IntoIterator<Item = &'h Heard>,
    draft: &Draft,
    trials: &mut Trials,
) -> RequestResult<Vec<&'h Heard>> {
    let mut passed = Vec::new();
    for test in tests {
        if test.passes_on(draft, trials)? {
            passed.push(test);
        }
    }
    Ok(passed)
}

fn proven_by<'h>(turned: impl IntoIterator<Item = &'h Heard>) -> Finding {
    let turned: Vec<_> = turned.into_iter().collect();
    let witness = turned.first().map(|first| Box::new(first.witness.clone()));
    Finding::Proven(Evidence { lines: turned.iter().map(|heard| heard.evidence()).collect(), witness })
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

/// Whether a test of the model's fails for the reason that `request` gives. The model makes up inputs that the project
/// rightly refuses, or that crash it in another way than the one reported.
fn shows_the_fault(before: &Testimony, request: &Request, draft: &Draft) -> RequestResult<bool> {
    let Testimony::Fails(failure) = before else { return Ok(true) };
    let is_as_reported = request.reported_error().is_none_or(|class| failure.detail.contains(class));
    Ok(is_as_reported && !is_deliberate(failure, draft)?)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_can_contradict_each_other_only_about_one_call() {
        let test = "assert_eq!(is_open(6), true);";
        assert!(check_same_call(test, "assert!(!is_open(6));"));
        assert!(!check_same_call(test, "assert_eq!(is_open(5), false);"));
        assert!(!check_same_call(test, "let open = is_open(6);\nassert!(count(open) == 1);"));
    }
}
