//! Generates candidate edits for a site, which is one suspect definition.
//!
//! Each strategy is a [`Proposer`], and [`proposers`] lists them. The search asks each for an [`Estimate`] of its next
//! step, and takes the step with the best chance of a fix per second.

mod actions;
mod blanks;
mod candidates;
mod collections;
mod enumerator;
mod errors;
mod experiments;
mod forks;
mod guards;
mod hints;
mod idioms;
mod literals;
mod mutations;
mod omissions;
mod phrases;
mod predicates;
mod prompt;
mod repeats;
mod reversals;
mod rewrites;

pub use candidates::{Candidate, EditPurpose};
pub use experiments::describe;
pub use forks::gain;
pub use hints::{hints, names_its_fix};
pub use phrases::PhraseCache;

use kinglet_base::Cancel;
use kinglet_model::{Model, ModelError, Scorer};
use kinglet_runner::TestId;
use kinglet_workspace::WorkspaceError;
use std::rc::Rc;

use crate::edit::Patch;
use crate::evidence::{Clues, FaultEvidence};
use crate::site::Site;
use crate::verify::Verifier;
use candidates::CandidateSet;
use enumerator::{EnumeratedKind, EnumeratorInput};
use phrases::PhraseIndex;

/// A strategy for proposing edits to one site. It may take several steps, and keep state between them.
pub trait Proposer {
    /// Names the proposer in the log.
    fn name(&self) -> &'static str;

    /// Says what the next step is expected to bring and to cost, or `None` if there is nothing more to offer for now.
    fn estimate(&self, site: &Site, evidence: &FaultEvidence) -> Option<Estimate>;

    /// Takes the next step, and returns the candidates that it yields.
    fn propose(&mut self, site: &mut Site, context: &mut ProposerContext) -> Result<Vec<Candidate>, ProposerError>;
}

/// Makes a new set of all proposers, for one site.
pub fn proposers() -> Vec<Box<dyn Proposer>> {
    vec![
        EnumeratedKind { name: "reversals", share: 0.3, edits_per_line: 0.0, list: reversals::reversals }.proposer(),
        EnumeratedKind { name: "repeats", share: 0.5, edits_per_line: 0.0, list: repeats::repeats }.proposer(),
        EnumeratedKind { name: "errors", share: 0.3, edits_per_line: 0.0, list: errors::errors }.proposer(),
        EnumeratedKind { name: "collections", share: 0.5, edits_per_line: 0.0, list: collections::collections }
            .proposer(),
        EnumeratedKind { name: "literals", share: 0.7, edits_per_line: 0.2, list: literals::literals }.proposer(),
        EnumeratedKind { name: "idioms", share: 0.1, edits_per_line: 0.5, list: idioms::idioms }.proposer(),
        EnumeratedKind { name: "mutations", share: 0.3, edits_per_line: 3.0, list: mutations::mutations }.proposer(),
        EnumeratedKind { name: "omissions", share: 0.25, edits_per_line: 8.0, list: omissions::omissions }.proposer(),
        EnumeratedKind { name: "experiments", share: 0.1, edits_per_line: 0.5, list: experiments::experiments }
            .proposer(),
        Box::new(guards::Guards::default()),
        Box::new(forks::Forks::default()),
        Box::new(blanks::Blanks::default()),
        Box::new(rewrites::Rewrites::default()),
    ]
}

/// What a step is expected to bring, and to cost.
#[derive(Debug, Clone, Copy)]
pub struct Estimate {
    /// The chance that the step yields the fix, given that the fault is in its site.
    pub chance: f32,
    /// The time that the model needs on a small CPU, which is 0 for a step without the model.
    pub model_seconds: f32,
    /// How many runs of the tests the step takes, or its candidates will.
    pub runs: f32,
}

impl Estimate {
    /// Whether the step asks the model.
    pub fn needs_model(self) -> bool {
        self.model_seconds > 0.0
    }
}

/// Why a proposer could not finish its step.
#[derive(Debug, thiserror::Error)]
pub enum ProposerError {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
}

/// The latest edit that helped, as the code of its site before and after it.
pub struct LastEdit {
    pub before: String,
    pub after: String,
}

/// What a proposer may read and use.
pub struct ProposerContext<'c, 'a, 'w> {
    pub evidence: &'c FaultEvidence,
    pub clues: &'c Clues,
    /// The edits that the site's code already has.
    pub base: &'c Patch,
    /// The last of the edits in `base`, if there are any.
    pub last_edit: Option<&'c LastEdit>,
    pub phrases: &'c PhraseCache,
    pub verifier: &'c mut Verifier<'a, 'w>,
    pub model: Option<&'c mut dyn Model>,
    pub cancel: &'c Cancel,
}

impl ProposerContext<'_, '_, '_> {
    fn phrases(&self, site: &Site) -> Rc<PhraseIndex> {
        self.phrases.of(&site.source, &self.evidence.sources)
    }

    fn scorer(&mut self) -> Option<&mut dyn Scorer> {
        self.model.as_mut()?.scorer()
    }

    fn failing_test(&self) -> TestId {
        self.evidence.symptom().failure.id.clone()
    }
}

/// Returns the file's text with each edit that `list` offers for its first definition, given how a test fails.
#[cfg(test)]
fn results_of(list: enumerator::ListEdits, file: &str, text: &str, detail: &str) -> Vec<String> {
    let site = Site::of_first_definition(file, text);
    let id = TestId::whole_command();
    let failure = kinglet_runner::Failure { id, detail: detail.to_owned(), frames: Vec::new(), obstacle: None };
    let evidence = FaultEvidence::new(vec![site.source.clone()], &[failure], Default::default());
    let clues = Clues::default();
    let phrase_cache = PhraseCache::default();
    let input = EnumeratorInput { evidence: &evidence, clues: &clues, last_edit: None, phrase_cache: &phrase_cache };
    list(&site, &input).iter().filter_map(|candidate| candidate.edit.apply(text)).collect()
}
