//! Decides whether a patch that passes is the fix, or whether to look further, and ranks those that pass.

use kinglet_model::Cancel;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::{Passing, Search};
use crate::agenda::{Step, Trial};
use crate::deadline::Deadline;
use crate::patch::changed_words;
use crate::site::Site;
use crate::{RepairError, guard, merit};

/// The first patch to pass is often not the best, so its site gets this much more testing.
const RIVAL_TIME: Duration = Duration::from_millis(1200);
const MENDING_TIME: Duration = Duration::from_secs(3);
const JOINTS: [&str; 4] = ["and", "or", "&&", "||"];
const RIVAL_TRIALS: usize = 80;
const RIVALS_WEIGHED: usize = 4;
/// About how often a wrong edit passes. One that was likelier than this beforehand needs no second opinion.
const ACCIDENT: f32 = 0.0005;
/// A patch this many times likelier than any other that passes has no real rival.
const CLEAR_LEAD: f32 = 4.0;
/// A site with this much of the chance leaves little room for a fault elsewhere.
const ONLY_SUSPECT: f32 = 0.7;
/// In nats: what the model may hold against an edit that is still believed.
const TOLERATED_LOSS: f32 = 2.0;

pub struct Fix {
    trial: Trial,
    passing: Passing,
    /// That it would be the fix, before it was tested.
    chance: f32,
    size: f32,
    /// The words that it takes out, and those that it puts in.
    words: [BTreeSet<String>; 2],
    /// Another that passes makes only a part of its changes.
    has_spare_changes: bool,
    only_removes: bool,
    orphans_a_variable: bool,
    /// How much likelier the model finds the code with it, once it has been asked.
    gain: Option<f32>,
}

impl Fix {
    pub fn new(site: &Site, trial: Trial, chance: f32, passing: Passing) -> Self {
        let (size, only_removes) =
            (merit::size(site, &trial.edit), guard::only_removes(&site.passage.text, &site.edited(&trial.edit)));
        let edited = site.edited(&trial.edit);
        let (removed, added) = changed_words(&site.passage.text, &edited);
        Self {
            words: [removed, added].map(|words| words.into_iter().map(str::to_owned).collect()),
            has_spare_changes: false,
            orphans_a_variable: guard::orphans_a_variable(site, &trial.edit),
            trial,
            passing,
            chance,
            size,
            only_removes,
            gain: None,
        }
    }

    fn is_part_of(&self, other: &Self) -> bool {
        let is_within = self.words.iter().zip(&other.words).all(|(own, theirs)| own.is_subset(theirs));
        let replaces = self.words.iter().all(|words| !words.is_empty());
        self.trial.site == other.trial.site && replaces && is_within && self.words != other.words
    }

    /// Whether it joins a condition in another way, where `other` drops a part of it.
    fn spares_what_is_dropped_by(&self, other: &Self) -> bool {
        let is_joint = |words: &BTreeSet<String>| words.len() == 1 && JOINTS.iter().any(|it| words.contains(*it));
        let (own, theirs) = (&self.trial.edit.span, &other.trial.edit.span);
        let overlaps = self.trial.site == other.trial.site && own.start < theirs.end && theirs.start < own.end;
        other.only_removes && overlaps && self.words.iter().all(is_joint) && self.words[0].is_subset(&other.words[0])
    }

    fn merit(&self) -> f32 {
        self.chance.ln() - self.size + self.gain.unwrap_or(0.0)
    }
}

impl Search<'_, '_, '_> {
    /// To be asked when a patch has passed.
    pub(super) fn is_convinced(&mut self, deadline: &Deadline) -> Result<bool, RepairError> {
        let Some(lead) = self.fixes.last().map(|fix| fix.trial.site) else { return Ok(false) };
        self.try_to_mend_what_is_removed(deadline)?;
        let (started, enough, is_here) = (Instant::now(), self.leads[lead].tried + RIVAL_TRIALS, |site| site == lead);
        while started.elapsed() < RIVAL_TIME
            && self.leads[lead].tried < enough
            && !self.is_unguarded(lead)
            && let Some(trial) = self.agenda.next_trial_at(is_here)
        {
            self.try_edits(trial, is_here, deadline)?;
        }
        self.rank_fixes();
        if self.is_unguarded(lead) {
            self.agenda.demote(lead);
            return Ok(false);
        }
        let [best, others @ ..] = &self.fixes[..] else { return Ok(false) };
        let is_clear =
            others.iter().all(|other| other.passing.may_hide_the_fault || other.chance * CLEAR_LEAD < best.chance);
        if is_clear && best.chance > ACCIDENT && !self.could_hide_another(best) && !best.passing.may_hide_the_fault {
            return Ok(true);
        }
        for index in 0..self.fixes.iter().take(RIVALS_WEIGHED).filter(|fix| !fix.passing.may_hide_the_fault).count() {
            self.take(self.fixes[index].trial.site, Step::Score, None, deadline)?;
            self.weigh(index, &deadline.cancel);
        }
        self.rank_fixes();
        let best = &self.fixes[0];
        Ok(!self.could_hide_another(best)
            && !best.passing.may_hide_the_fault
            && best.gain.is_none_or(|gain| gain > -TOLERATED_LOSS))
    }

    /// That the tests pass without some code shows where the fault is, not that the code should go.
    fn try_to_mend_what_is_removed(&mut self, deadline: &Deadline) -> Result<(), RepairError> {
        let Some(Fix { trial, .. }) = self.fixes.last().filter(|_| self.fixes.iter().all(|fix| fix.only_removes))
        else {
            return Ok(());
        };
        let (lead, span, started) = (trial.site, trial.edit.span.clone(), Instant::now());
        while started.elapsed() < MENDING_TIME
            && self.fixes.iter().all(|fix| fix.only_removes)
            && let Some(trial) = self.agenda.next_trial_touching(lead, &span)
        {
            self.try_edits(trial, |_| false, deadline)?;
        }
        Ok(())
    }

    fn could_hide_another(&self, fix: &Fix) -> bool {
        fix.only_removes && self.leads[fix.trial.site].site.chance < ONLY_SUSPECT
    }

    /// Whether the tests pass with some of the site's work thrown away, so that any edit which switches it off would pass.
    fn is_unguarded(&self, lead: usize) -> bool {
        self.fixes.iter().any(|fix| fix.trial.site == lead && fix.orphans_a_variable && self.could_hide_another(fix))
    }

    pub(super) fn has_a_fair_fix(&self) -> bool {
        self.fixes.first().is_some_and(|best| !best.passing.may_hide_the_fault)
    }

    fn weigh(&mut self, index: usize, cancel: &Cancel) {
        let fix = &mut self.fixes[index];
        let site = &self.leads[fix.trial.site].site;
        let model = self.model.as_mut().filter(|_| fix.gain.is_none() && !site.scores.is_empty());
        if let Some(scorer) = model.and_then(|model| model.scorer()) {
            fix.gain = merit::gain(scorer, site, &fix.trial.edit, cancel).ok();
        }
    }

    /// Those that the model has weighed come before the rest, and those that may hide the fault last.
    fn rank_fixes(&mut self) {
        for index in 0..self.fixes.len() {
            self.fixes[index].passing.may_hide_the_fault = self.is_unguarded(self.fixes[index].trial.site);
            self.fixes[index].has_spare_changes = self.fixes.iter().any(|other| {
                other.is_part_of(&self.fixes[index]) || other.spares_what_is_dropped_by(&self.fixes[index])
            });
        }
        self.fixes.sort_by(|a, b| b.merit().total_cmp(&a.merit()));
        self.fixes.sort_by_key(|fix| {
            (fix.passing.may_hide_the_fault, fix.orphans_a_variable, fix.has_spare_changes, fix.gain.is_none())
        });
    }

    /// The patches that make every chosen test pass, best first.
    pub fn take_fixes(&mut self) -> Vec<Passing> {
        self.rank_fixes();
        self.fixes.drain(..).map(|fix| fix.passing).collect()
    }
}
