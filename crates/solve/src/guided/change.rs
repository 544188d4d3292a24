//! Changes existing code: gathers candidates for the likeliest places, ranks them, and verifies the best.

use std::collections::HashSet;

use super::place::Place;
use super::ranking::{Extent, MAX_VERIFIED, MIN_MERIT, RankedEdit};
use super::rewrite::RewriteState;
use super::{Guide, GuideResult, ProposedChange};
use crate::edit::Patch;

/// At most this many places compete for one change.
const MAX_PLACES: usize = 3;
/// A place with less than this share of the best place's score gets no candidates.
const MIN_WEIGHT: f32 = 0.5;
/// After a candidate fails verification, those with over this many nats less merit are not tried. They might pass the
/// tests, but probably do not do what was requested.
const FALLBACK_MARGIN: f32 = 1.5;

/// One round of the search.
struct ScheduledRound {
    /// The index of the place that gets more drafts.
    place: usize,
    /// The merit that a candidate needs in order to be verified after this round, and so to end the search.
    least_merit: f32,
}

/// Later rounds move on to less likely places and accept candidates with less merit.
const SCHEDULE: [ScheduledRound; 7] = [
    ScheduledRound { place: 0, least_merit: 0.5 },
    ScheduledRound { place: 0, least_merit: 0.2 },
    ScheduledRound { place: 1, least_merit: 0.0 },
    ScheduledRound { place: 1, least_merit: -0.4 },
    ScheduledRound { place: 2, least_merit: -0.4 },
    ScheduledRound { place: 0, least_merit: MIN_MERIT },
    ScheduledRound { place: 0, least_merit: MIN_MERIT },
];

/// What the search for one change keeps from round to round.
struct ChangeSearch<'p> {
    /// All the places that the request may be about, best first.
    places: &'p [Place],
    extent: Extent,
    /// The drafts for each place that competes.
    rewrites: Vec<RewriteState>,
    /// The code of the candidates that are known to be no good.
    rejected: HashSet<String>,
    /// The highest merit of a candidate that failed verification.
    best_failed_merit: f32,
}

impl Guide<'_, '_> {
    /// Finds a verified edit to one of `places`, which come best first, that does what the request asks.
    pub fn change(&mut self, places: &[Place], extent: Extent) -> GuideResult<ProposedChange> {
        let competing = places.iter().filter(|place| competes_with(place, &places[0])).take(MAX_PLACES);
        let rewrites = competing.map(|place| RewriteState::new(place.clone(), &self.request)).collect();
        let mut search =
            ChangeSearch { places, extent, rewrites, rejected: HashSet::new(), best_failed_merit: f32::MIN };

        let mut offer = self.run_rounds(SCHEDULE.len() as u32, |guide, round| {
            guide.change_round(&mut search, &SCHEDULE[round as usize])
        })?;
        if offer.is_none() {
            // A one-line edit is to lines that the user specified, so accept the best candidate whatever its merit.
            let least_merit = if extent == Extent::OneLine { f32::MIN } else { MIN_MERIT };
            offer = self.verify_best_edits(&mut search, least_merit)?;
        }
        offer.ok_or_else(|| {
            let regions: Vec<_> = search.rewrites.iter().map(|rewrite| rewrite.place.region.to_string()).collect();
            self.all_rejected(regions.join(" or "))
        })
    }

    fn change_round(
        &mut self,
        search: &mut ChangeSearch,
        round: &ScheduledRound,
    ) -> GuideResult<Option<ProposedChange>> {
        if let Some(rewrite) = search.rewrites.get_mut(round.place) {
            if rewrite.rounds == 0 {
                self.report_decided(format!("Looking at {}", rewrite.place.region));
            }
            self.draft_more(rewrite)?;
            if search.extent == Extent::Any
                && let Some(new_name) = self.drafted_new_name(rewrite)
            {
                return self.rename(&rewrite.place.region.name, &new_name, search.places).map(Some);
            }
        }
        self.verify_best_edits(search, round.least_merit)
    }

    /// Verifies the best few candidates, from all places, whose merit is at least `least_merit`. Returns the first to
    /// pass.
    fn verify_best_edits(
        &mut self,
        search: &mut ChangeSearch,
        least_merit: f32,
    ) -> GuideResult<Option<ProposedChange>> {
        let mut candidates = Vec::new();
        for rewrite in &search.rewrites {
            candidates.extend(self.best_edits(rewrite, search.extent, &mut search.rejected)?);
        }
        candidates.sort_by(|a, b| b.merit.total_cmp(&a.merit));
        for candidate in candidates.into_iter().take(MAX_VERIFIED) {
            if candidate.merit >= least_merit.max(search.best_failed_merit - FALLBACK_MARGIN) {
                if let Some(offer) = self.verify_edit(&candidate, search.places, search.extent)? {
                    return Ok(Some(offer));
                }
                search.best_failed_merit = search.best_failed_merit.max(candidate.merit);
                search.rejected.insert(candidate.code);
            }
        }
        Ok(None)
    }

    /// Verifies `edit`, together with the other places and the tests that must change with it.
    fn verify_edit(
        &mut self,
        edit: &RankedEdit,
        places: &[Place],
        extent: Extent,
    ) -> GuideResult<Option<ProposedChange>> {
        let mut patch = Patch::from([(edit.place.region.path.clone(), edit.file_text.clone())]);
        let value_change = self.request.value_change(edit.place.code(), &edit.code);
        let caveats = match extent {
            Extent::Any => self.spread(edit, value_change.as_ref(), places, &mut patch)?,
            Extent::OneLine => Vec::new(),
        };
        let offer = match &value_change {
            Some(value_change) => self.verify_updating_tests(&patch, value_change)?,
            None => self.verify(&patch)?,
        };
        Ok(offer.map(|offer| ProposedChange { caveats, ..offer }))
    }
}

/// Whether `place` is likely enough, and enough like the best place, to get candidates of its own.
fn competes_with(place: &Place, best: &Place) -> bool {
    place.weight >= MIN_WEIGHT && place.region.is_test == best.region.is_test && (place.is_named || !best.is_named)
}
