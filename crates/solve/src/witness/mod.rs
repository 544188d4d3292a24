//! Witnesses: calls that do not do what a request asks before a change, and do after it.
//!
//! A witness is written as a test in the project's own style, and is run by the project's own runner in the trial
//! copy. So it has the project's fixtures, and the user can keep it.

mod calls;
pub mod cases;
mod framework;
mod slot;

pub use calls::PreparedCall;
pub use framework::{SAW, has_assertion, test_body, test_name};
pub use slot::{Neighbour, TestSlot};

use kinglet_base::ProjectPath;
use kinglet_lang::{Family, Language, line_number};
use kinglet_runner::{Failure, Report, TestId};
use lazy_regex::regex;

use crate::draft::Draft;
use crate::edit::Patch;
use crate::error::RequestResult;
use crate::trials::{Detail, Trials};

/// A test of what a request asks for.
#[derive(Clone)]
pub struct Witness {
    pub slot: TestSlot,
    /// The whole test, indented for its slot.
    pub code: String,
    /// What the test shows if it passes, such as "`size("1k")` gives 1024". A test by the model has none.
    pub claim: Option<String>,
    /// The class of error with which the test must fail beforehand, if all that it checks is that the error is gone.
    pub former_error: Option<String>,
}

/// What came of running a witness.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Testimony {
    Passes,
    Fails(Failure),
    /// It uses a name that does not exist, or the tests cannot be run.
    CannotRun,
}

impl Witness {
    pub fn new(slot: &TestSlot, code: String, claim: Option<String>) -> Self {
        Self { slot: slot.clone(), code, claim, former_error: None }
    }

    /// Returns `draft` with the test and its imports, or `None` if the test uses a name that does not exist.
    pub fn added_to<'d>(&self, draft: &Draft<'d>) -> RequestResult<Option<Draft<'d>>> {
        let path = &self.slot.path;
        let text = draft.with_imports(path, self.slot.file_with(draft, &[&self.code])?)?;
        Ok(text.map(|text| draft.with(Patch::from([(path.clone(), text)]))))
    }

    /// Runs the test on `draft`.
    pub fn run(&self, draft: &Draft, trials: &mut Trials, detail: Detail) -> RequestResult<Testimony> {
        let Some(draft) = self.added_to(draft)? else { return Ok(Testimony::CannotRun) };
        let path = &self.slot.path;
        let Some(report) = trials.run(&draft, path, |file| self.selection(file), detail)? else {
            return Ok(Testimony::CannotRun);
        };
        let text = &draft.source(path)?.text;
        let first_line = line_number(text, text.find(self.code.trim()).unwrap_or(0));
        let testimony = self.read(report, first_line);
        tracing::debug!(code = self.code, outcome = testimony.summary(), "witness");
        Ok(testimony)
    }

    /// Selects the test, or as little else as its runner can. `file` is its file, as the runner knows it.
    fn selection(&self, file: &ProjectPath) -> Vec<TestId> {
        let name = test_name(&self.code).unwrap_or_default();
        let id = match Language::of_file(file).family() {
            Family::Python => match self.slot.beside().and_then(|neighbour| neighbour.class.as_ref()) {
                Some(class) => format!("{file}::{class}::{name}"),
                None => format!("{file}::{name}"),
            },
            Family::Rust | Family::Go => name.to_owned(),
            _ => file.to_string(),
        };
        vec![TestId(id)]
    }

    fn read(&self, report: Report, first_line: usize) -> Testimony {
        let name = test_name(&self.code).unwrap_or_default();
        let lines = first_line..first_line + self.code.lines().count();
        let is_own = |failure: &Failure| {
            failure.id.name().is_none()
                || failure.id.0.contains(name)
                || failure.frames.iter().any(|frame| frame.path == self.slot.path && lines.contains(&frame.line))
        };
        if !report.finished() || report.found_no_tests() {
            return Testimony::CannotRun;
        }
        match report.failures.into_iter().find(is_own) {
            Some(failure) if failure.obstacle.is_some() => Testimony::CannotRun,
            Some(failure) => Testimony::Fails(failure),
            None => Testimony::Passes,
        }
    }
}

impl Testimony {
    /// Says in one line how the test went.
    pub fn summary(&self) -> &str {
        match self {
            Self::Passes => "it passed",
            Self::CannotRun => "it did not exist",
            Self::Fails(failure) => {
                let cause =
                    regex!(r"(?m)^E +(\S.*)|^\W*((?:\w+\.)*\w*(?:Error|Exception)\b.*)|^\s*((?:actual|left): .*)");
                let line = cause.captures(&failure.detail).and_then(|found| found.iter().skip(1).flatten().next());
                line.map_or("it failed", |line| line.as_str())
            }
        }
    }
}
