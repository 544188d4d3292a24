//! Makes a [`Proposer`] of a plain function that lists edits without running anything or asking the model.

use std::rc::Rc;

use super::phrases::{PhraseCache, PhraseIndex};
use super::{Candidate, Estimate, LastEdit, Proposer, ProposerContext, ProposerError};
use crate::evidence::{Clues, FaultEvidence};
use crate::site::Site;

/// A line of code has about this many names.
const NAMES_PER_LINE: f32 = 3.0;
/// The candidates of any kind are expected to take this many runs, however short the site is.
const MIN_RUNS: f32 = 2.0;

/// Lists all edits of one kind. The chances that it gives add up to at most 1.
pub type ListEdits = fn(&Site, &EnumeratorInput) -> Vec<Candidate>;

/// What a function that lists edits works from, besides the site.
pub struct EnumeratorInput<'i> {
    pub evidence: &'i FaultEvidence,
    pub clues: &'i Clues,
    pub last_edit: Option<&'i LastEdit>,
    pub phrase_cache: &'i PhraseCache,
}

impl EnumeratorInput<'_> {
    /// Gathers the phrases around `site` on demand. That takes long in a large project, and most kinds need none.
    pub fn phrases(&self, site: &Site) -> Rc<PhraseIndex> {
        self.phrase_cache.of(&site.source, &self.evidence.sources)
    }
}

/// A kind of edit that can be listed in full.
pub struct EnumeratedKind {
    /// Names the kind in the log.
    pub name: &'static str,
    /// The share of all faults that this kind is taken to fix.
    pub share: f32,
    /// How many likely edits of this kind a line of code has.
    pub edits_per_line: f32,
    pub list: ListEdits,
}

impl EnumeratedKind {
    /// Makes a proposer that lists the edits, and does so again whenever more is known about its site.
    pub fn proposer(self) -> Box<dyn Proposer> {
        Box::new(Enumerator { kind: self, listed_revision: None })
    }
}

struct Enumerator {
    kind: EnumeratedKind,
    /// The site's revision when the edits were last listed.
    listed_revision: Option<usize>,
}

impl Proposer for Enumerator {
    fn name(&self) -> &'static str {
        self.kind.name
    }

    fn estimate(&self, site: &Site, _: &FaultEvidence) -> Option<Estimate> {
        if self.listed_revision == Some(site.revision()) {
            return None;
        }
        let runs = MIN_RUNS + self.kind.edits_per_line * site.names_run as f32 / NAMES_PER_LINE;
        Some(Estimate { chance: self.kind.share, model_seconds: 0.0, runs })
    }

    fn propose(&mut self, site: &mut Site, context: &mut ProposerContext) -> Result<Vec<Candidate>, ProposerError> {
        self.listed_revision = Some(site.revision());
        let input = EnumeratorInput {
            evidence: context.evidence,
            clues: context.clues,
            last_edit: context.last_edit,
            phrase_cache: context.phrases,
        };
        let mut candidates = (self.kind.list)(site, &input);
        for candidate in &mut candidates {
            candidate.chance *= self.kind.share;
        }
        Ok(candidates)
    }
}
