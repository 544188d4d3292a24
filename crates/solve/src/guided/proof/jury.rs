//! Proves the body of a stub by the tests that fail because of it, and by agreement.
//!
//! A few tests let many wrong bodies through. Wrong bodies are seldom wrong in the same way, so one is trusted only if
//! another that was sampled independently gives the same results on inputs near those of the tests.

use kinglet_lang::Probe;
use kinglet_runner::{Failure, TestId};
use std::collections::BTreeMap;

use super::{Evidence, Finding, Proof};
use crate::draft::Draft;
use crate::error::RequestResult;
use crate::guided::place::Place;
use crate::guided::tools::Tools;
use crate::operation::Sandbox;
use crate::trials::Detail;

/// A body that is sampled this many times is trusted, although no different one agrees with it.
const CONVINCING_REPEATS: usize = 3;

/// A body that passes the tests.
struct Juror {
    fingerprint: u64,
    /// The digest of its outcome for each input on which it did not crash.
    outcomes: BTreeMap<String, String>,
}

pub struct Jury {
    stub: Place,
    failing_tests: Vec<TestId>,
    jurors: Vec<Juror>,
}

impl Jury {
    /// Finds the tests that fail inside `stub`, or with its name in their output. Returns `None` if there are none.
    pub fn of(stub: &Place, draft: &Draft, tools: &mut Tools) -> RequestResult<Option<Self>> {
        let region = &stub.region;
        let is_due_to_stub = |failure: &Failure| {
            failure.frames.iter().any(|frame| frame.path == region.path && region.lines.contains(&frame.line))
                || failure.detail.contains(&region.name)
        };
        let failures = tools.trials().existing_failures(draft, &region.path)?.into_iter();
        let failing_tests: Vec<_> = failures.filter(is_due_to_stub).map(|failure| failure.id).collect();
        Ok((!failing_tests.is_empty()).then(|| Self { stub: stub.clone(), failing_tests, jurors: Vec::new() }))
    }

    fn hear(&self, candidate: &Draft, tools: &mut Tools) -> RequestResult<Juror> {
        let source = candidate.source(&self.stub.region.path)?;
        let syntax = source.syntax();
        let definition = source.definitions.iter().find(|definition| definition.name == self.stub.region.name);
        let function = definition.and_then(|definition| syntax.anatomy(&definition.span).functions.into_iter().next());
        let probes: Vec<_> = function.into_iter().map(|function| Probe::Calls { function, nearby: true }).collect();
        let calls = tools.trials().observe(candidate, &source, &probes)?.into_iter().filter_map(|seen| seen.call);
        let outcomes = calls.filter(|call| !call.crashed).map(|call| (call.input, call.outcome)).collect();
        Ok(Juror { fingerprint: syntax.fingerprint(), outcomes })
    }
}

impl Juror {
    fn agrees_with(&self, other: &Self) -> bool {
        self.outcomes.iter().all(|(input, outcome)| other.outcomes.get(input).is_none_or(|theirs| theirs == outcome))
    }
}

impl Proof for Jury {
    fn has_examples(&self) -> bool {
        true
    }

    fn examine(&mut self, candidate: &Draft, tools: &mut Tools) -> RequestResult<Finding> {
        let tests = &self.failing_tests;
        let report = tools.trials().run(candidate, &self.stub.region.path, |_| tests.clone(), Detail::Brief)?;
        if let Some(failing) = tests.iter().find(|test| report.as_ref().is_none_or(|report| !report.passes(test))) {
            return Ok(Finding::Refuted(format!("failed {failing}")));
        }
        let juror = self.hear(candidate, tools)?;
        let (repeats, others): (Vec<_>, Vec<_>) =
            self.jurors.iter().partition(|other| other.fingerprint == juror.fingerprint);
        // In a language whose calls cannot be watched, the tests are all that there is.
        let is_trusted = juror.outcomes.is_empty()
            || repeats.len() + 1 >= CONVINCING_REPEATS
            || others.iter().any(|other| other.agrees_with(&juror));
        self.jurors.push(juror);
        Ok(if is_trusted {
            let failed = kinglet_base::wording::list(tests);
            Finding::Proven(Evidence {
                lines: vec![format!("These failed, and pass with this change: {failed}")],
                witness: None,
            })
        } else {
            Finding::Unproven(
                "its few tests pass, but no other attempt gave the same results on similar inputs".to_owned(),
            )
        })
    }
}
