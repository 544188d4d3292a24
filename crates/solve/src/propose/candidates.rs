//! Edits to try, and how the weights that a proposer gives them become chances.
//!
//! A weight only compares an edit with others of its kind, and an ordinary edit has a weight of about 1.

use kinglet_lang::Span;

use super::phrases::PhraseIndex;
use super::repeats;
use crate::edit::Edit;
use crate::site::Site;

/// Multiplies an edit's chance for each run of three words in it that the project already has.
const FAMILIAR_BOOST: f32 = 1.8;
/// How many such runs count for one edit.
const MAX_FAMILIAR: usize = 4;
/// How many bytes on each side of an edit are used as context, which is usually enough for two words.
const CONTEXT_BYTES: usize = 20;
/// Keeps two pieces of code apart, so that no run of words spans both.
const SEPARATOR: &str = " \0 ";
/// An edit's suspicion is measured over only this many bytes at its start. A long span nearly always contains some
/// token that surprises the model.
const JUDGED_BYTES: usize = 12;

/// An edit to try.
#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub edit: Edit,
    /// A rough chance that this is the fix, given that the fault is in its site.
    pub chance: f32,
    pub purpose: EditPurpose,
}

impl Candidate {
    /// Makes a candidate that may be the fix, though nothing in the failure calls for it.
    pub fn guess(edit: Edit, chance: f32) -> Self {
        Self { edit, chance, purpose: EditPurpose::Guess }
    }
}

/// Why an edit is tried.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum EditPurpose {
    /// It may be the fix.
    Guess,
    /// The failure itself suggests it, or it repeats an edit that has helped. It can therefore count as progress even
    /// if the test still fails at the same line.
    Answer,
    /// It is meant only to locate the fault, and is never offered as a fix. The text describes the edit, worded to
    /// follow "the test passes if".
    Experiment(String),
}

impl EditPurpose {
    /// Whether the edit is meant only to locate the fault.
    pub fn is_experiment(&self) -> bool {
        matches!(self, Self::Experiment(_))
    }
}

/// Edits of one kind, weighed against each other and by how suspect their places are.
pub struct CandidateSet<'s> {
    pub site: &'s Site,
    candidates: Vec<Candidate>,
}

impl<'s> CandidateSet<'s> {
    pub fn new(site: &'s Site) -> Self {
        Self { site, candidates: Vec::new() }
    }

    /// Adds the guess that `text` belongs at `span`.
    pub fn add(&mut self, weight: f32, span: Span, text: impl Into<String>) {
        self.add_edit(EditPurpose::Guess, weight, Edit::new(span, text));
    }

    /// Adds an edit, unless it changes nothing or is where the failing tests do not go.
    pub fn add_edit(&mut self, purpose: EditPurpose, weight: f32, edit: Edit) {
        let Span { start, end } = edit.span;
        let chance = weight * self.site.suspicion(&(start..end.clamp(start + 1, start + JUDGED_BYTES)));
        if chance > 0.0 && self.site.code(&edit.span) != edit.text {
            self.candidates.push(Candidate { edit, chance, purpose });
        }
    }

    /// Raises the edits that read like the rest of the project.
    pub fn favour_familiar(mut self, phrases: &PhraseIndex) -> Self {
        for candidate in &mut self.candidates {
            let familiarity = familiarity(self.site.text(), &candidate.edit, phrases);
            candidate.chance *= FAMILIAR_BOOST.powi(familiarity.min(MAX_FAMILIAR) as i32);
        }
        self
    }

    /// Adds candidates that combine similar edits, and then divides the chance `share` among all candidates by weight.
    ///
    /// The total weight is taken to be at least `usual_total`, so that a few weak edits do not get a high chance merely
    /// because there are no others.
    pub fn normalise(self, share: f32, usual_total: f32) -> Vec<Candidate> {
        let Self { site, mut candidates } = self;
        let combined = repeats::combine_alike(site, &candidates);
        candidates.extend(combined);
        let total = candidates.iter().map(|candidate| candidate.chance).sum::<f32>().max(usual_total);
        for candidate in &mut candidates {
            candidate.chance *= share / total;
        }
        candidates
    }
}

/// Counts the runs of three words that `edit` makes in `text` and that the project already has.
fn familiarity(text: &str, edit: &Edit, phrases: &PhraseIndex) -> usize {
    let start = text.ceil_char_boundary(edit.span.start.saturating_sub(CONTEXT_BYTES));
    let end = text.floor_char_boundary(edit.span.end + CONTEXT_BYTES);
    let edited = [&text[start..edit.span.start], &edit.text, &text[edit.span.end..end]].concat();
    // Text copied from the project is always familiar, so count only the runs that join it to the surrounding code.
    let old = &text[edit.span.clone()];
    let added = if old.is_empty() { edit.text.clone() } else { edit.text.replace(old, SEPARATOR) };
    let discounted = format!("{}{SEPARATOR}{added}", &text[start..end]);
    phrases.familiarity(&discounted, &edited)
}
