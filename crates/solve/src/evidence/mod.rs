//! What is known about a fault before anything is changed: how the tests fail, what they run, and
//! what the user has worked on.

mod coverage;
mod effect;
mod failing_test;
mod output;
mod recent;
mod symptom;

pub use coverage::{Coverage, LineCounts, LineScore, Spectrum};
pub use effect::{Effect, effect, is_further, is_nearer};
pub use failing_test::failing_test;
pub use recent::RecentChange;
pub use symptom::{Expectation, Symptom};

use kinglet_base::ProjectPath;
use kinglet_index::Hit;
use kinglet_runner::Failure;
use std::rc::Rc;

use crate::project::SourceFile;

/// How many failures are analysed. Further ones seldom add information.
const MAX_SYMPTOMS: usize = 8;

/// What the caller knows about where the fault is.
#[derive(Debug, Default)]
pub struct Clues {
    /// Only code inside one of these is suspected, unless there are none.
    pub focus: Vec<ProjectPath>,
    /// What the project map finds for the failures' words.
    pub hits: Vec<Hit>,
    /// The lines changed since the last commit.
    pub recent: Vec<RecentChange>,
}

/// One state of the project, and how the tests fail in it.
pub struct FaultEvidence {
    pub sources: Vec<Rc<SourceFile>>,
    /// A symptom for each of the first failures. There is always at least one.
    pub symptoms: Vec<Symptom>,
    pub spectrum: Spectrum,
    /// The code of every failing test, used to detect patches that copy values from the tests.
    pub tests: String,
}

impl FaultEvidence {
    /// Reads the symptoms of `failures`, which must not be empty.
    pub fn new(sources: Vec<Rc<SourceFile>>, failures: &[Failure], spectrum: Spectrum) -> Self {
        let symptoms = failures.iter().take(MAX_SYMPTOMS).map(|failure| Symptom::read(failure, &sources)).collect();
        let mut tests: Vec<_> = failures.iter().filter_map(|failure| test_code(failure, &sources)).collect();
        tests.dedup();
        let tests = tests.join("\n");
        Self { sources, symptoms, spectrum, tests }
    }

    /// Returns the failure that a search works on first.
    pub fn symptom(&self) -> &Symptom {
        &self.symptoms[0]
    }
}

/// Returns the code of a failing test with its decorators, which hold the cases of a parametrised test.
fn test_code<'s>(failure: &Failure, sources: &'s [Rc<SourceFile>]) -> Option<&'s str> {
    let test = failing_test(failure, sources)?;
    let earlier = test.source.definitions.iter().take_while(|other| other.span.start < test.definition.span.start);
    let start = earlier.last().map_or(0, |previous| previous.span.end);
    test.source.text.get(start.min(test.definition.span.start)..test.definition.span.end)
}
