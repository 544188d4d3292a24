//! Writes tests for a function. The model writes only the tests, not the rest of the file, and only passing tests are
//! kept.

use kinglet_base::ProjectPath;
use kinglet_lang::DefinitionKind;
use std::collections::HashSet;

use super::place::Place;
use super::prompting::{Blank, rank_samples};
use super::test_file::TestFile;
use super::{Guide, GuideResult, ProposedChange, nothing_to_offer};
use crate::edit::Patch;
use crate::edit::names::contains_word;
use crate::listing::last_lines;

/// The model writes this many tests in each round.
const SAMPLES: usize = 10;
const TEST_TOKENS: usize = 140;
/// The size limit for the excerpt of the test file, and for each constant, that the model is shown.
const CONTEXT_BYTES: usize = 900;
const MAX_ROUNDS: u32 = 6;
/// One request adds at most this many tests.
const MAX_TESTS: usize = 3;
/// The model is shown at most this many of the constants and tables that the function uses.
const MAX_SHOWN_VALUES: usize = 2;
/// Code with one of these asserts something, in some test framework.
const ASSERTION_MARKERS: [&str; 5] = ["assert", "expect(", "raises(", "t.Error", "t.Fatal"];

/// What the search for new tests keeps from round to round.
struct TestSearch<'p> {
    /// The name of the function under test.
    function: &'p str,
    file: TestFile,
    blank: Blank<'p>,
    /// The bodies of the tests that have been tried.
    seen_bodies: HashSet<String>,
}

impl TestSearch<'_> {
    /// Whether `test` is worth running: it mentions the function and has an assertion, its name is not already in the
    /// file or in `kept`, and its body is new. If so, the body is recorded as tried.
    fn admit(&mut self, test: &str, kept: &[String]) -> bool {
        let checks_function = contains_word(test, self.function) && has_assertion(test);
        let heading = test.lines().find(|line| !line.contains("#[")).unwrap_or_default();
        let is_name_taken = self.file.text_with(kept).contains(heading);
        let body = test.split_once('\n').map_or("", |(_, body)| body);
        checks_function && !is_name_taken && self.seen_bodies.insert(body.to_owned())
    }
}

impl Guide<'_, '_> {
    /// Adds a few passing tests for the best function among `places`, to `file` or to the one where they belong.
    pub(super) fn new_tests(&mut self, file: Option<&ProjectPath>, places: &[Place]) -> GuideResult<ProposedChange> {
        let functions =
            places.iter().filter(|place| place.region.kind == DefinitionKind::Function && !place.region.is_test);
        let Some(subject) = functions.min_by_key(|place| !place.is_named) else {
            return nothing_to_offer("no function in the project matches those words; name the one to test");
        };
        let path = file.cloned().unwrap_or_else(|| self.test_path_for(&subject.region));
        let file = self.prepare_test_file(&path, subject)?;
        self.report_decided(format!("Writing tests for {} in {path}", subject.region));

        let blank = self.test_blank(subject, &file)?;
        let mut search = TestSearch { function: &subject.region.name, file, blank, seen_bodies: HashSet::new() };
        let offer = self.run_rounds(MAX_ROUNDS, |guide, round| guide.new_tests_round(&mut search, round))?;
        offer.ok_or_else(|| self.all_rejected(&path))
    }

    fn test_blank(&self, subject: &Place, file: &TestFile) -> GuideResult<Blank<'static>> {
        let mut shown = self.values_used_by(subject)?;
        shown.push(subject.code().to_owned());
        let language = subject.source.language.name;
        let task = format!(
            include_str!("../../prompts/new_tests.txt"),
            language = language,
            code = shown.join("\n\n"),
            request = self.request.brief,
            name = subject.region.name
        );
        Ok(Blank {
            task,
            language,
            context: format!("{}{}", last_lines(file.above.trim_end(), CONTEXT_BYTES), file.gap),
            opening: file.test_opening.clone(),
            below: None,
            is_prose: false,
            is_definition: true,
            max_tokens: TEST_TOKENS,
        })
    }

    /// Returns the code of the first few values that `function` uses, as far as they are short and not secret.
    fn values_used_by(&self, function: &Place) -> GuideResult<Vec<String>> {
        let used = self.resources.map.links_from(&function.region)?.into_iter().map(|link| link.to);
        let mut values = Vec::new();
        for region in used.filter(|region| region.kind == DefinitionKind::Value).take(MAX_SHOWN_VALUES) {
            let value = self.place_at(region)?;
            if value.code().len() < CONTEXT_BYTES && !self.is_secret(value.code()) {
                values.push(value.code().to_owned());
            }
        }
        Ok(values)
    }

    /// Samples tests and adds them to the file one at a time, dropping any that fail, then verifies the result.
    fn new_tests_round(&mut self, search: &mut TestSearch, round: u32) -> GuideResult<Option<ProposedChange>> {
        self.report_doing("Writing candidates");
        let samples = rank_samples(self.fill_blank(&search.blank, SAMPLES, round)?, |_| 0.0);
        let mut kept = Vec::new();
        let mut passing_patch = None;
        for test in samples.iter().flat_map(|sample| whole_and_shortened(sample)) {
            if kept.len() == MAX_TESTS {
                break;
            }
            if !search.admit(&test, &kept) {
                continue;
            }
            kept.push(test);
            if let Some(patch) = self.patch_if_passing(&search.file.path, search.file.text_with(&kept))? {
                passing_patch = Some(patch);
            } else {
                kept.pop();
            }
        }
        match passing_patch {
            Some(patch) => self.confirm(&patch),
            None => Ok(None),
        }
    }

    /// Returns the patch that gives the test file `text`, if its new tests run and pass.
    fn patch_if_passing(&mut self, path: &ProjectPath, text: String) -> GuideResult<Option<Patch>> {
        let Some(text) = self.check_statically(path, text)? else { return Ok(None) };
        let patch = Patch::from([(path.clone(), text)]);
        let Some(runs) = self.quick_test(&patch)? else {
            return nothing_to_offer(
                "the project's tests cannot be run, so a new one could not be tried; `kinglet fix` says why",
            );
        };
        if runs.breakage().is_some() {
            self.resources.trials.reject("failed on the code as it is");
            return Ok(None);
        }
        let may_have_run = runs.after.passed.is_none() || runs.after.passed > runs.before.passed;
        if !may_have_run || runs.after.found_no_tests() {
            self.resources.trials.reject("was not run by the project's test command");
            return Ok(None);
        }
        Ok(Some(patch))
    }
}

fn has_assertion(code: &str) -> bool {
    ASSERTION_MARKERS.iter().any(|marker| code.contains(marker))
}

/// Returns `test`, and then `test` with its first assertion only, since a small model seldom gets them all right.
fn whole_and_shortened(test: &str) -> Vec<String> {
    match up_to_first_assertion(test) {
        Some(shortened) if shortened != test => vec![test.to_owned(), shortened],
        _ => vec![test.to_owned()],
    }
}

/// Cuts `test` off after its first assertion that fits on a line, and keeps its closing brace.
fn up_to_first_assertion(test: &str) -> Option<String> {
    let lines: Vec<_> = test.lines().collect();
    let assertion = lines.iter().position(|line| has_assertion(line) && !line.ends_with([':', '{', '(']))?;
    let mut kept = lines[..=assertion].to_vec();
    if let Some(&last) = lines.last()
        && last.trim_start().starts_with('}')
    {
        kept.push(last);
    }
    Some(kept.join("\n"))
}
