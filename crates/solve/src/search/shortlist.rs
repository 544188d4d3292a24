//! Ranks the patches that pass, and says whether the best can be believed.
//!
//! A wrong green is worse than no fix. Tests let many patches pass that only offset a fault, so a patch is
//! also judged by how likely it was beforehand, by how much its passing proves, by what else it changes,
//! and by its rivals. All of that is added up in nats, as its merit.

use kinglet_lang::{Kind, line_start};
use kinglet_model::{Cancel, Scorer};
use kinglet_workspace::WorkspaceError;
use tracing::debug;

use super::lead::Lead;
use crate::edit::names::word_starts;
use crate::edit::{Edit, Patch, changed_words};
use crate::propose::{Candidate, Purpose, gain};
use crate::site::Site;
use crate::verify::{Drift, Observer, Verifier, only_removes};

/// Removing a word costs more than adding one, since what goes may be behaviour that no test covers.
const REMOVED_WORD: f32 = 0.4;
const ADDED_WORD: f32 = 0.2;
/// No edit costs more for what it removes, or for what it adds. Behaviour judges a long one, not its length.
const MOST_FOR_SIZE: f32 = 2.0;
/// A new case can be fitted to any test, so its passing proves less.
const NEW_CASE: f32 = 3.0;
/// Where a helper can be mended, to undo or avoid its work in a caller only offsets the fault.
const WORKAROUND: f32 = 2.0;
/// Two faults in two definitions are far rarer than two wrong edits that each help a little.
const SECOND_FAULT: f32 = 2.5;
/// The words with which code begins a new case.
const CASE_WORDS: [&str; 9] = ["if", "elif", "or", "and", "||", "&&", "?", "except", "catch"];
/// The words with which code refuses its input.
const REFUSAL_WORDS: [&str; 6] = ["raise", "throw", "assert", "panic", "bail", "Err"];
/// Passing proves less for an edit to code that the tests pass without.
const UNTESTED: f32 = 1.5;
/// It proves less still if the edit avoids a crash there, whose cause is usually a bad value from elsewhere.
const AVOIDS_CRASH: f32 = 3.0;
/// What it costs to change the outcome of every input that passing tests give, or of every one near those.
const ALL_SEEN_CHANGED: f32 = 2.0;
const ALL_NEARBY_CHANGED: f32 = 0.5;
/// The same for a new case, which should leave all others alone.
const ALL_NEARBY_CHANGED_BY_A_CASE: f32 = 6.0;
/// What it costs to crash on an input that worked before.
const NEW_CRASH: f32 = 1.5;
/// The most that the model's opinion counts for, as it is surer than it is right.
const STRONGEST_OPINION: f32 = 3.0;
/// A gain that makes for three quarters of that.
const STRONG_GAIN: f32 = 10.0;
/// A patch with less merit than this is about as likely to pass by accident as to be right.
const LEAST_MERIT: f32 = -10.0;
/// It needs this much more for each witness that it lacks: a passing test's call to compare, and then the model's opinion.
const MISSING_WITNESS: f32 = 1.0;
/// A gain below this is an objection. The model seldom finds a right patch much less natural than the fault.
const OBJECTION: f32 = -5.0;
/// How far a patch must lead one in another definition.
const CLEAR_LEAD: f32 = 1.0;
/// The model is asked about two patches that are closer than this, if the better one's calls were compared.
const TIE: f32 = 1.5;
const MOST_WEIGHED: usize = 3;

/// Why a patch that passes should not be applied unasked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    #[error("the tests also pass with this code switched off, so the change may only hide a fault that is elsewhere")]
    Unguarded,
    #[error("the change is an unlikely one, and may pass only by chance")]
    Unlikely,
    #[error("it removes a check, which may only be reporting a fault that is elsewhere")]
    RemovesCheck,
    #[error("no passing test shows what this code should do, and the model finds the change unnatural")]
    Objection,
    #[error("it changes the outcome for {changed} of the {total} inputs that passing tests give this function")]
    ChangesTooMuch { changed: usize, total: usize },
    #[error("the tests say little about this code: {0} different patches pass, and none is clearly the right one")]
    Ambiguous(usize),
    #[error("a change to {0} passes too, and the tests cannot tell which is right")]
    Rival(String),
}

/// A patch with which every chosen test passes.
pub struct Fix {
    pub lead: usize,
    pub patch: Patch,
    pub only_removes: bool,
    /// Only differences between patches mean anything, and how far one is above [`LEAST_MERIT`].
    pub merit: f32,
    edit: Edit,
    /// What it has before it is watched or weighed.
    prior: f32,
    adds_a_case: bool,
    removes_a_check: bool,
    /// `None` until it has been watched.
    drift: Option<Option<Drift>>,
    opinion: Opinion,
}

/// What the model makes of a patch.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Opinion {
    NotAsked,
    /// There is no model, or it cannot score a prompt.
    Unavailable,
    /// How much likelier it finds the code with the patch, in nats.
    Gain(f32),
}

/// The patches that pass, best first once they are ranked.
#[derive(Default)]
pub struct Shortlist(Vec<Fix>);

/// The merit that a candidate has before anything is known of what it does.
pub fn prior(lead: &Lead, candidate: &Candidate) -> f32 {
    let is_second_fault = !lead.is_continuation && candidate.purpose == Purpose::Guess;
    let second_fault = if is_second_fault { SECOND_FAULT } else { 0.0 };
    (candidate.chance * lead.chance).ln() - cost(&lead.site, &candidate.edit) - second_fault
}

/// What an edit's size and kind count against it.
fn cost(site: &Site, edit: &Edit) -> f32 {
    let new = site.edited(edit);
    let (removed, added) = changed_words(site.own_code(), &new);
    // Words that are replaced are not lost.
    let lost = removed.len().saturating_sub(added.len());
    let gained = added.len().saturating_sub(removed.len());
    let size = (lost as f32 * REMOVED_WORD + gained as f32 * ADDED_WORD).min(MOST_FOR_SIZE);
    // A case cannot be written in a few words, so its size says little.
    if adds_a_case(site, edit) { NEW_CASE + size / 4.0 } else { size }
}

fn adds_a_case(site: &Site, edit: &Edit) -> bool {
    let (removed, added) = changed_words(site.code(&edit.span), &edit.text);
    let cases = |words: &[&str]| words.iter().filter(|word| CASE_WORDS.contains(word)).count();
    cases(&added) > cases(&removed)
}

fn removes_a_check(site: &Site, edit: &Edit) -> bool {
    let (removed, _) = changed_words(site.code(&edit.span), &edit.text);
    only_removes(site, edit) && removed.iter().any(|word| REFUSAL_WORDS.contains(word))
}

impl Fix {
    /// `mended` names the definitions in which some patch passes.
    fn appraise(&mut self, lead: &Lead, mended: &[&str]) {
        let drift = self.drift.flatten().map_or(0.0, |drift| {
            let nearby = if self.adds_a_case { ALL_NEARBY_CHANGED_BY_A_CASE } else { ALL_NEARBY_CHANGED };
            let crashes = if drift.new_crashes > 0 { NEW_CRASH } else { 0.0 };
            drift.seen.fraction() * ALL_SEEN_CHANGED + drift.nearby.fraction() * nearby + crashes
        });
        let opinion = match self.opinion {
            // Text that is gone cannot surprise the model, so it favours any removal.
            Opinion::Gain(gain) if self.only_removes && gain > 0.0 => 0.0,
            Opinion::Gain(gain) => (gain / STRONG_GAIN).tanh() * STRONGEST_OPINION,
            Opinion::NotAsked | Opinion::Unavailable => 0.0,
        };
        self.merit = self.prior - self.cost_of_being_untested(lead) - drift + opinion;
        if self.works_around(&lead.site, mended) {
            self.merit -= WORKAROUND;
        }
    }

    /// Whether it was run beside the old code on the calls that passing tests make.
    fn is_compared(&self) -> bool {
        self.drift.flatten().is_some()
    }

    /// What rules it out whatever its merit, so that it is no rival to another patch either.
    fn flaw(&self, lead: &Lead) -> Option<Doubt> {
        let is_objected_to = matches!(self.opinion, Opinion::Gain(gain) if gain < OBJECTION);
        if lead.is_unguarded {
            Some(Doubt::Unguarded)
        } else if self.removes_a_check {
            Some(Doubt::RemovesCheck)
        } else if is_objected_to && !self.is_compared() {
            Some(Doubt::Objection)
        } else {
            None
        }
    }

    /// Whether it edits code that the tests pass without, with nothing compared. Many wrong edits pass there too.
    fn needs_a_witness(&self, lead: &Lead) -> bool {
        !self.is_compared() && self.cost_of_being_untested(lead) > 0.0
    }

    /// The merit from which it is believed.
    fn least_merit(&self) -> f32 {
        match self.opinion {
            _ if self.is_compared() => LEAST_MERIT,
            Opinion::Gain(_) => LEAST_MERIT + MISSING_WITNESS,
            Opinion::NotAsked | Opinion::Unavailable => LEAST_MERIT + 2.0 * MISSING_WITNESS,
        }
    }

    /// How far behind it a patch may be, and still be worth the model's opinion. Where nothing was compared,
    /// a lead only says which slip is the more common, so any that the model could overturn is put to it.
    fn tie(&self) -> f32 {
        if self.is_compared() { TIE } else { STRONGEST_OPINION }
    }

    /// Whether its last edit, or one that it builds on, is to this definition.
    fn edits(&self, site: &Site, leads: &[Lead]) -> bool {
        let mut own = std::iter::successors(Some(self.lead), |&lead| leads[lead].stage.last_lead);
        own.any(|lead| leads[lead].site.is_definition(&site.source, &site.definition))
    }

    /// Edits to the same words are mostly two ways of saying one thing.
    fn touches(&self, other: &Self) -> bool {
        self.lead == other.lead
            && self.edit.span.start <= other.edit.span.end
            && other.edit.span.start <= self.edit.span.end
    }

    /// Whether it only drops or wraps a call of one of those definitions.
    fn works_around(&self, site: &Site, mended: &[&str]) -> bool {
        let old = site.code(&self.edit.span);
        let (removed, added) = changed_words(old, &self.edit.text);
        let is_called = |name: &&str| *name != site.definition.name && word_starts(old, name).next().is_some();
        (removed.is_empty() || added.is_empty()) && mended.iter().any(is_called)
    }

    fn cost_of_being_untested(&self, lead: &Lead) -> f32 {
        let span = &self.edit.span;
        let cuts_the_crash =
            self.only_removes && lead.site.traceback.contains(&line_start(lead.site.text(), span.start));
        let parts: Vec<_> =
            lead.untested.iter().filter(|part| part.start <= span.end && span.start <= part.end).collect();
        if parts.is_empty() && !cuts_the_crash {
            return 0.0;
        }
        // An edit to a statement that is not needed has most likely made it do nothing.
        let is_needless = parts.iter().any(|part| lead.site.anatomy.statements.contains(part));
        let class = &lead.evidence.symptom().class;
        let avoids_crash = class != "AssertionError" && lead.site.templates().programming_errors.contains(class);
        let own = if self.only_removes { 0.0 } else { UNTESTED * if is_needless { 2.0 } else { 1.0 } };
        own + if avoids_crash { AVOIDS_CRASH } else { 0.0 }
    }

    /// What speaks against the patch by itself.
    fn own_doubt(&self, lead: &Lead) -> Option<Doubt> {
        self.flaw(lead).or_else(|| (self.merit < self.least_merit()).then(|| self.reason_for_low_merit()))
    }

    fn reason_for_low_merit(&self) -> Doubt {
        match self.drift.flatten().map(|drift| drift.seen) {
            Some(seen) if seen.fraction() > 0.5 => Doubt::ChangesTooMuch { changed: seen.changed, total: seen.total },
            _ => Doubt::Unlikely,
        }
    }
}

impl Shortlist {
    /// Adds a candidate that passes at the lead with this index.
    pub fn add(&mut self, index: usize, lead: &Lead, candidate: &Candidate, patch: Patch) {
        let edit = &candidate.edit;
        let prior = prior(lead, candidate);
        // The same edits can be reached in another order.
        if self.0.iter().any(|fix| fix.patch == patch) {
            return;
        }
        self.0.push(Fix {
            lead: index,
            patch,
            only_removes: only_removes(&lead.site, edit),
            merit: prior,
            edit: edit.clone(),
            prior,
            adds_a_case: adds_a_case(&lead.site, edit),
            removes_a_check: removes_a_check(&lead.site, edit),
            drift: None,
            opinion: Opinion::NotAsked,
        });
    }

    /// The best patch, if nothing speaks against it.
    pub fn believed(&self, leads: &[Lead]) -> Option<&Fix> {
        self.0.first().filter(|_| self.doubt(leads).is_none())
    }

    /// Takes the best patch, with the doubt about it and the number of others.
    pub fn take_best(&mut self, leads: &[Lead]) -> Option<(Fix, Option<Doubt>, usize)> {
        let doubt = self.doubt(leads);
        let best = (!self.0.is_empty()).then(|| self.0.remove(0))?;
        Some((best, doubt, self.0.len()))
    }

    /// Puts the patches in order by all that is now known. Watching a patch can only lower its merit, so
    /// only one that would come first is watched.
    pub fn rank(&mut self, leads: &mut [Lead], verifier: &mut Verifier, cancel: &Cancel) -> Result<(), WorkspaceError> {
        self.sort(leads);
        while let Some(best) = self.0.first_mut().filter(|best| best.drift.is_none()) {
            best.drift = Some(watch(best, &mut leads[best.lead], verifier, cancel)?);
            self.sort(leads);
        }
        Ok(())
    }

    fn sort(&mut self, leads: &[Lead]) {
        let mended: Vec<_> = self.0.iter().map(|fix| leads[fix.lead].site.definition.name.as_str()).collect();
        for fix in &mut self.0 {
            fix.appraise(&leads[fix.lead], &mended);
        }
        self.0.sort_by(|a, b| b.merit.total_cmp(&a.merit));
        self.0.sort_by_key(|fix| fix.flaw(&leads[fix.lead]).is_some());
    }

    /// Whether the model's opinion could settle which patch is best, or whether that one is right.
    pub fn needs_opinion(&self, leads: &[Lead]) -> bool {
        let [best, others @ ..] = &self.0[..] else { return false };
        // Two new cases that pass alike may differ in everything else.
        let differs = |other: &&Fix| best.adds_a_case || !best.touches(other);
        let is_tie = others.iter().find(differs).is_some_and(|next| next.merit + best.tie() > best.merit);
        let could_clear = best.merit + STRONGEST_OPINION > LEAST_MERIT;
        let is_open = match self.doubt(leads) {
            Some(Doubt::Unguarded | Doubt::RemovesCheck) => false,
            Some(_) => could_clear,
            None => is_tie || best.needs_a_witness(&leads[best.lead]),
        };
        is_open && best.opinion == Opinion::NotAsked
    }

    /// Asks the model about the best few. If it cannot say for all of them, it has said nothing.
    pub fn weigh(&mut self, leads: &[Lead], scorer: Option<&mut dyn Scorer>, cancel: &Cancel) {
        let least = self.0.first().map_or(0.0, |best| best.merit - best.tie().max(2.0 * CLEAR_LEAD));
        let contenders = self.0.iter_mut().take(MOST_WEIGHED).filter(|fix| fix.merit > least);
        let contenders: Vec<_> = contenders.filter(|fix| fix.opinion == Opinion::NotAsked).collect();
        let gains = scorer.and_then(|scorer| {
            let gains = contenders.iter().map(|fix| {
                let Lead { site, evidence, .. } = &leads[fix.lead];
                gain(scorer, site, &fix.edit, evidence.symptom(), cancel).ok()
            });
            gains.collect::<Option<Vec<_>>>()
        });
        // A question that was cut short may be asked again.
        if cancel.is_cancelled() {
            return;
        }
        for (index, fix) in contenders.into_iter().enumerate() {
            fix.opinion = gains.as_ref().map_or(Opinion::Unavailable, |gains| Opinion::Gain(gains[index]));
        }
        self.sort(leads);
    }

    /// Why the best patch should not be applied unasked.
    fn doubt(&self, leads: &[Lead]) -> Option<Doubt> {
        let (best, others) = self.0.split_first()?;
        let is_close = |other: &&Fix| other.merit + CLEAR_LEAD > best.merit && other.flaw(&leads[other.lead]).is_none();
        let mut close = others.iter().filter(is_close).map(|other| &leads[other.lead]);
        let rival = close.find(|lead| !best.edits(&lead.site, leads));
        let lead = &leads[best.lead];
        let odds_against: f32 = others.iter().map(|other| (other.merit - best.merit).exp()).sum();
        let is_ambiguous = best.needs_a_witness(lead) && odds_against > 1.0;
        best.own_doubt(lead)
            .or_else(|| rival.map(|rival| Doubt::Rival(rival.site.name())))
            .or_else(|| is_ambiguous.then_some(Doubt::Ambiguous(self.0.len())))
    }

    /// Writes the ranking to the log.
    pub fn log(&self, leads: &[Lead]) {
        for Fix { merit, prior, opinion, drift, edit, .. } in &self.0 {
            debug!(merit, prior, ?opinion, ?drift, doubt = ?self.doubt(leads), new = edit.text, "ranked");
        }
    }
}

fn watch(
    fix: &Fix,
    lead: &mut Lead,
    verifier: &mut Verifier,
    cancel: &Cancel,
) -> Result<Option<Drift>, WorkspaceError> {
    let Lead { site, stage, observer, .. } = lead;
    // Only the languages for which guards are written can have their calls watched.
    if site.definition.kind != Kind::Function || site.templates().guard.is_none() {
        return Ok(None);
    }
    let observer = match observer {
        Some(observer) => observer,
        None => observer.insert(Observer::new(verifier, &stage.patch, site, cancel)?),
    };
    observer.drift(verifier, site, &fix.patch, cancel)
}
