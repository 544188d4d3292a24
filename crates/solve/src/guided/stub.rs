//! Writes the body of a function that has only a signature and a description.

use kinglet_base::indentation;
use kinglet_index::Region;
use kinglet_lang::{DefinitionKind, Span, line_end, line_offset};
use kinglet_runner::{Failure, TestId};
use std::collections::HashSet;

use super::place::Place;
use super::prompting::{Blank, rank_samples};
use super::{Guide, GuideResult, ProposedChange, Request};
use crate::edit::{Edit, Patch};
use crate::listing::last_lines;
use crate::placeholders::{missing_body, says_unimplemented};

/// The model is shown about this much code above the stub, and as much below it.
const CONTEXT_BYTES: usize = 1200;
const BODY_TOKENS: usize = 260;
/// If there are tests to check the body, the first round samples only one.
const FIRST_SAMPLES_WITH_TESTS: usize = 1;
/// Without tests, the first round samples several bodies, so that agreement between them can guide the ranking.
const FIRST_SAMPLES_WITHOUT_TESTS: usize = 4;
/// The model writes this many bodies in each later round.
const SAMPLES: usize = 16;
const MAX_ROUNDS: u32 = 30;

impl Place {
    /// Whether the place is a function without a body, and one that `request` names.
    pub(super) fn is_stub_for(&self, request: &Request) -> bool {
        (self.is_named || request.has_word(&self.region.name)) && self.missing_body().is_some()
    }

    /// Returns the span from the end of the signature and docstring to the end of the place, if it is a stub.
    fn missing_body(&self) -> Option<Span> {
        if self.region.kind != DefinitionKind::Function {
            return None;
        }
        let function = line_offset(&self.source.text, self.region.heading)..self.span.end;
        missing_body(&self.source.syntax(), function)
    }
}

/// What the search for a stub's body keeps from round to round.
struct StubSearch<'p> {
    stub: &'p Place,
    /// The span of the function in its file, from its heading on, which a candidate replaces.
    function: Span,
    blank: Blank<'p>,
    /// The tests that fail because of the stub, and that a body must make pass.
    failing_tests: Vec<TestId>,
    /// The candidates that have been tried.
    seen: HashSet<String>,
}

impl StubSearch<'_> {
    fn sample_count(&self, round: u32) -> usize {
        if round > 0 {
            SAMPLES
        } else if self.failing_tests.is_empty() {
            FIRST_SAMPLES_WITHOUT_TESTS
        } else {
            FIRST_SAMPLES_WITH_TESTS
        }
    }

    /// Whether `code` is the function with a body, at its old indentation, rather than one more stub.
    fn is_real_function(&self, code: &str) -> bool {
        let opening = self.blank.opening.as_str();
        code.len() > opening.len()
            && !says_unimplemented(&code[code.floor_char_boundary(opening.len())..])
            && indentation(code) == indentation(opening)
    }
}

impl Guide<'_, '_> {
    /// Samples bodies for `stub` until one makes its tests pass and breaks no others.
    pub(super) fn fill_stub(&mut self, stub: &Place) -> GuideResult<ProposedChange> {
        let text = &stub.source.text;
        let body = stub.missing_body().unwrap_or(stub.span.clone());
        let heading = line_offset(text, stub.region.heading);
        self.report_decided(format!("Writing the body of {}", stub.region));

        let context_end = line_end(text, (body.end + CONTEXT_BYTES).min(text.len()));
        let blank = Blank {
            task: self.request.brief.clone(),
            language: stub.source.language.name,
            context: last_lines(&text[..heading], CONTEXT_BYTES).to_owned(),
            opening: text[heading.min(body.start)..body.start].to_owned(),
            below: Some(&text[body.end..context_end]),
            is_prose: false,
            is_definition: true,
            max_tokens: BODY_TOKENS,
        };
        let failing_tests = self.tests_failing_in(stub)?;
        let mut search = StubSearch { stub, function: heading..body.end, blank, failing_tests, seen: HashSet::new() };
        let offer = self.run_rounds(MAX_ROUNDS, |guide, round| guide.stub_round(&mut search, round))?;
        offer.ok_or_else(|| self.all_rejected(&stub.region))
    }

    fn stub_round(&mut self, search: &mut StubSearch, round: u32) -> GuideResult<Option<ProposedChange>> {
        self.report_doing(format!("Writing candidates ({} so far)", search.seen.len()));
        let stub = search.stub;
        let path = &stub.region.path;
        let samples = self.fill_blank(&search.blank, search.sample_count(round), round)?;
        for code in rank_samples(samples, |_| 0.0) {
            if !search.is_real_function(&code) || !search.seen.insert(code.clone()) {
                continue;
            }
            let text = Edit::new(search.function.clone(), code).apply(&stub.source.text).unwrap_or_default();
            let Some(text) = self.check_statically(path, text)? else { continue };
            let patch = Patch::from([(path.clone(), text)]);
            if let Some(offer) = self.verify_passing(&search.failing_tests, &patch)? {
                return Ok(Some(offer));
            }
        }
        Ok(None)
    }

    /// Returns the tests that fail now, either inside `stub` or with its name in their output.
    fn tests_failing_in(&mut self, stub: &Place) -> GuideResult<Vec<TestId>> {
        let Region { path, lines, name, .. } = &stub.region;
        // Tests are selected by the files that a change touches, so make a dummy change that adds a blank line.
        let touch = Patch::from([(path.clone(), format!("{}\n", stub.source.text))]);
        let changes = self.files.changes(&touch).unwrap_or_default();
        let is_due_to_stub = |failure: &Failure| {
            failure.frames.iter().any(|frame| frame.path == *path && lines.contains(&frame.line))
                || failure.detail.contains(name)
        };
        let failures = self.resources.trials.existing_failures(&changes, self.resources.cancel)?;
        Ok(failures.into_iter().filter(is_due_to_stub).map(|failure| failure.id).collect())
    }

    /// Verifies `patch`, and also requires that it makes `tests` pass.
    fn verify_passing(&mut self, tests: &[TestId], patch: &Patch) -> GuideResult<Option<ProposedChange>> {
        if let Some(runs) = self.quick_test(patch)? {
            let still_failing = tests.iter().find(|test| !runs.after.passes(test));
            if let Some(why) = runs.breakage().or(still_failing.map(|test| format!("failed {test}"))) {
                self.resources.trials.reject(why);
                return Ok(None);
            }
        }
        self.confirm(patch)
    }
}
