//! Ways of coming up with an edit to a site.
//!
//! Each is a [`Proposer`], and [`proposers`] lists them. The search asks each what it expects of its next
//! step, and takes the step with the best chance for each second.

mod actions;
mod blanks;
mod collections;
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

pub use experiments::describe;
pub use forks::gain;
pub use hints::{hints, names_its_fix};
pub use phrases::PhraseCache;

use kinglet_lang::Span;
use kinglet_model::{Cancel, Model, ModelError, Scorer};
use kinglet_runner::TestId;
use kinglet_workspace::WorkspaceError;
use std::rc::Rc;

use crate::edit::{Edit, Patch};
use crate::evidence::{Clues, Evidence};
use crate::project::Source;
use crate::site::Site;
use crate::verify::Verifier;
use phrases::PhraseIndex;

/// Multiplies an edit's chance for each run of three words in it that the project already has.
const FAMILIAR_BOOST: f32 = 1.8;
const MOST_FAMILIAR: usize = 4;
/// Enough of the code on each side of an edit to hold two words.
const CONTEXT_BYTES: usize = 20;
/// Keeps two pieces of code apart, so that no run of words spans both.
const GAP: &str = " \0 ";
/// A line of code has about this many names.
const NAMES_A_LINE: f32 = 3.0;
/// A statement is judged by this many bytes at its start; in a long one, something is always a surprise.
const TELLING_BYTES: usize = 12;

/// One way of proposing edits to one site. It may take several steps, and keep what it learns between them.
pub trait Proposer {
    /// Names it in the log.
    fn name(&self) -> &'static str;

    /// What it expects of its next step; `None` if it has nothing more to offer for now.
    fn estimate(&self, site: &Site, evidence: &Evidence) -> Option<Estimate>;

    /// Takes that step.
    fn propose(&mut self, site: &mut Site, context: &mut Context) -> Result<Vec<Candidate>, Interruption>;
}

/// A new set of all proposers, for one site. The numbers are the share of faults that a kind is
/// taken to mend, and how many likely edits it has for a line of code.
pub fn proposers() -> Vec<Box<dyn Proposer>> {
    vec![
        Enumerator::boxed("reversals", 0.3, 0.0, reversals::reversals),
        Enumerator::boxed("repeats", 0.5, 0.0, repeats::repeats),
        Enumerator::boxed("errors", 0.3, 0.0, errors::answers),
        Enumerator::boxed("collections", 0.5, 0.0, collections::fillings),
        Enumerator::boxed("literals", 0.7, 0.2, literals::literals),
        Enumerator::boxed("idioms", 0.1, 0.5, idioms::idioms),
        Enumerator::boxed("mutations", 0.3, 3.0, mutations::mutations),
        Enumerator::boxed("omissions", 0.25, 8.0, omissions::omissions),
        Enumerator::boxed("experiments", 0.1, 0.5, experiments::experiments),
        Box::new(guards::Guards::default()),
        Box::new(forks::Forks::default()),
        Box::new(blanks::Blanks::default()),
        Box::new(rewrites::Rewrites::default()),
    ]
}

/// What a step is expected to bring, and to cost.
#[derive(Debug, Clone, Copy)]
pub struct Estimate {
    /// That it yields the fix, given that the fault is in its site.
    pub chance: f32,
    /// The model's time on a small CPU; 0 for a step that needs no model.
    pub model_seconds: f32,
    /// The runs of the tests that it takes, or that its candidates will.
    pub runs: f32,
}

/// An edit to try.
#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub edit: Edit,
    /// A rough chance that this is the fix, given that the fault is in its site.
    pub chance: f32,
    pub purpose: Purpose,
}

/// Why an edit is tried.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Purpose {
    /// It may be the fix.
    Guess,
    /// The failure itself calls for it, or it repeats an edit that has helped. So it is progress even if the test then fails in another way.
    Answer,
    /// It is never offered. It holds what is done, as it would follow "the test passes if".
    Experiment(String),
}

/// Why a proposer could not finish its step.
#[derive(Debug, thiserror::Error)]
pub enum Interruption {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
}

/// What a proposer may read and use.
pub struct Context<'c, 'a, 'w> {
    pub evidence: &'c Evidence,
    pub clues: &'c Clues,
    /// The edits that the site's code already has.
    pub base: &'c Patch,
    /// The last of them, as the code before and after it.
    pub last_change: Option<&'c (String, String)>,
    pub phrases: &'c PhraseCache,
    pub verifier: &'c mut Verifier<'a, 'w>,
    pub model: Option<&'c mut dyn Model>,
    pub cancel: &'c Cancel,
}

impl Context<'_, '_, '_> {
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

/// What a proposer that runs nothing works from.
struct Material<'m> {
    evidence: &'m Evidence,
    clues: &'m Clues,
    last_change: Option<&'m (String, String)>,
    home: &'m Source,
    cache: &'m PhraseCache,
}

impl Material<'_> {
    /// They take long to gather in a large project, and most proposers need none.
    fn phrases(&self) -> Rc<PhraseIndex> {
        self.cache.of(self.home, &self.evidence.sources)
    }
}

/// Lists all edits of one kind, and does so again when more is known about the site.
struct Enumerator {
    name: &'static str,
    share: f32,
    edits_a_line: f32,
    /// The chances that it gives add up to at most 1.
    list: fn(&Site, &Material) -> Vec<Candidate>,
    listed_at: Option<usize>,
}

impl Enumerator {
    fn boxed(
        name: &'static str,
        share: f32,
        edits_a_line: f32,
        list: fn(&Site, &Material) -> Vec<Candidate>,
    ) -> Box<dyn Proposer> {
        Box::new(Self { name, share, edits_a_line, list, listed_at: None })
    }
}

impl Proposer for Enumerator {
    fn name(&self) -> &'static str {
        self.name
    }

    fn estimate(&self, site: &Site, _: &Evidence) -> Option<Estimate> {
        let runs = 2.0 + self.edits_a_line * site.names_run as f32 / NAMES_A_LINE;
        (self.listed_at != Some(site.revision())).then_some(Estimate { chance: self.share, model_seconds: 0.0, runs })
    }

    fn propose(&mut self, site: &mut Site, context: &mut Context) -> Result<Vec<Candidate>, Interruption> {
        self.listed_at = Some(site.revision());
        let Context { evidence, clues, last_change, phrases, .. } = *context;
        let found = (self.list)(site, &Material { evidence, clues, last_change, home: &site.source, cache: phrases });
        Ok(found
            .into_iter()
            .map(|candidate| Candidate { chance: candidate.chance * self.share, ..candidate })
            .collect())
    }
}

/// Edits of one kind, weighed against each other and by how suspect their places are.
struct Candidates<'s> {
    site: &'s Site,
    found: Vec<Candidate>,
}

impl<'s> Candidates<'s> {
    fn at(site: &'s Site) -> Self {
        Self { site, found: Vec::new() }
    }

    fn add(&mut self, weight: f32, span: Span, text: impl Into<String>) {
        self.add_for(Purpose::Guess, weight, Edit::new(span, text));
    }

    fn add_for(&mut self, purpose: Purpose, weight: f32, edit: Edit) {
        let Span { start, end } = edit.span;
        let chance = weight * self.site.suspicion(&(start..end.clamp(start + 1, start + TELLING_BYTES)));
        if chance > 0.0 && self.site.code(&edit.span) != edit.text {
            self.found.push(Candidate { edit, chance, purpose });
        }
    }

    /// Favours the edits that read like the rest of the project.
    fn favouring(mut self, phrases: &PhraseIndex) -> Self {
        let text = self.site.text();
        for Candidate { edit, chance, .. } in &mut self.found {
            let start = text.ceil_char_boundary(edit.span.start.saturating_sub(CONTEXT_BYTES));
            let around = start..text.floor_char_boundary(edit.span.end + CONTEXT_BYTES);
            let edited = [&text[around.start..edit.span.start], &edit.text, &text[edit.span.end..around.end]].concat();
            // What is borrowed whole is familiar in itself. Only how it joins the code around it counts.
            let old = &text[edit.span.clone()];
            let added = if old.is_empty() { edit.text.clone() } else { edit.text.replace(old, GAP) };
            let familiarity = phrases.familiarity(&format!("{}{GAP}{added}", &text[around]), &edited);
            *chance *= FAMILIAR_BOOST.powi(familiarity.min(MOST_FAMILIAR) as i32);
        }
        self
    }

    /// Divides `share` among the edits, and among those that make several like ones at once. Their weights
    /// are taken to add up to at least `usual_total`, so that weak edits do not become strong for want of others.
    fn sharing(mut self, share: f32, usual_total: f32) -> Vec<Candidate> {
        self.found.extend(repeats::together(self.site, &self.found));
        let total = self.found.iter().map(|candidate| candidate.chance).sum::<f32>().max(usual_total);
        for candidate in &mut self.found {
            candidate.chance *= share / total;
        }
        self.found
    }
}

/// The file's text with each edit that `list` offers for its first definition, given how a test fails.
#[cfg(test)]
fn results_of(list: fn(&Site, &Material) -> Vec<Candidate>, file: &str, text: &str, detail: &str) -> Vec<String> {
    let site = Site::of_first_definition(file, text);
    let id = TestId::whole_command();
    let failure = kinglet_runner::Failure { id, detail: detail.to_owned(), frames: Vec::new(), obstacle: None };
    let evidence = Evidence::new(vec![site.source.clone()], &[failure], Default::default());
    let cache = &PhraseCache::default();
    let found = list(
        &site,
        &Material { evidence: &evidence, clues: &Clues::default(), last_change: None, home: &site.source, cache },
    );
    found.iter().filter_map(|candidate| candidate.edit.apply(text)).collect()
}
