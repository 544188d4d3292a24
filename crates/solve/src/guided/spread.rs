//! Extends a change to the other places that the request covers.

use kinglet_base::ProjectPath;
use kinglet_index::nicknames;
use std::collections::HashSet;

use super::place::Place;
use super::ranking::{Extent, RankedEdit};
use super::rewrite::RewriteState;
use super::terms::shared_terms;
use super::values::ValueChange;
use super::{Guide, GuideResult};
use crate::edit::names::{contains_word, word_starts};
use crate::edit::{Edit, Patch};

/// A change is carried on to at most this many other places.
const MAX_OTHER_PLACES: usize = 6;
/// The user is told of at most this many files that still have the old value.
const MAX_LISTED_FILES: usize = 6;
/// A value shorter than this matches too often by chance, so its remaining occurrences are not reported.
const MIN_DISTINCTIVE_VALUE_BYTES: usize = 4;

impl Guide<'_, '_> {
    /// Adds the other places to `patch`, which holds `first`. Returns caveats for what it could not do.
    ///
    /// `value_change` is given if all that `first` does is to replace one value.
    pub(super) fn spread(
        &mut self,
        first: &RankedEdit,
        value_change: Option<&ValueChange>,
        places: &[Place],
        patch: &mut Patch,
    ) -> GuideResult<Vec<String>> {
        let mut others = self.places_in_other_files(&first.place, value_change, places);
        others.extend(self.places_with_removed_tokens(first)?);

        let mut caveats = Vec::new();
        for place in others.iter().take(MAX_OTHER_PLACES) {
            match self.change_too(place, value_change, patch)? {
                Some(text) => {
                    patch.insert(place.region.path.clone(), text);
                }
                None => caveats.push(format!("{} may need the change too", place.region)),
            }
        }
        if let Some(caveat) = value_change.and_then(|change| self.leftover_caveat(&change.old, patch)) {
            caveats.push(caveat);
        }
        Ok(caveats)
    }

    /// Returns the text of the place's file with `patch` and with the change made in `place` too, if it can be made.
    fn change_too(
        &mut self,
        place: &Place,
        value_change: Option<&ValueChange>,
        patch: &Patch,
    ) -> GuideResult<Option<String>> {
        let old_code = place.code();
        let new_code = match value_change {
            Some(change) if word_starts(old_code, &change.old).count() == 1 => replace_first(old_code, change),
            _ => self.best_first_draft(place)?,
        };
        let Some(new_code) = new_code else { return Ok(None) };

        // The patch may have moved the place, so it is found by its text.
        let path = &place.region.path;
        let text = patch.get(path).unwrap_or(&place.source.text);
        if text.matches(old_code).count() != 1 {
            return Ok(None);
        }
        self.check_statically(path, text.replace(old_code, &new_code))
    }

    /// Gives `place` one round of drafting, and returns the code of its best candidate.
    fn best_first_draft(&mut self, place: &Place) -> GuideResult<Option<String>> {
        self.report_decided(format!("Looking at {}", place.region));
        let mut rewrite = RewriteState::new(place.clone().chosen(), &self.request);
        self.draft_more(&mut rewrite)?;
        let edits = self.best_edits(&rewrite, Extent::Any, &mut HashSet::new())?;
        Ok(edits.into_iter().next().map(|best| best.code))
    }

    /// Says which files outside `patch` still have `old_value`, if any do.
    fn leftover_caveat(&self, old_value: &str, patch: &Patch) -> Option<String> {
        if old_value.len() < MIN_DISTINCTIVE_VALUE_BYTES {
            return None;
        }
        let holders = self.files.containing(self.resources.map.files(), old_value);
        let unchanged = holders.iter().filter(|path| !patch.contains_key(path));
        let listed: Vec<_> = unchanged.map(ProjectPath::as_str).take(MAX_LISTED_FILES).collect();
        (!listed.is_empty()).then(|| format!("{old_value} is still in {}", listed.join(", ")))
    }

    /// Picks one of `places` in each other file that the request refers to, by its path or by a nickname.
    fn places_in_other_files(&self, own: &Place, value_change: Option<&ValueChange>, places: &[Place]) -> Vec<Place> {
        let named_files = self.resources.map.files_in_text(&self.request.brief);
        let is_in_named_file = |place: &Place| named_files.contains(&&place.region.path);
        // A term that already matches a chosen place is not evidence that the request means another file.
        let mut accounted_for = format!("{} {}", file_names(own), own.code());
        let mut others: Vec<Place> = Vec::new();
        for place in places.iter().filter(|place| place.region.path != own.region.path && !place.region.is_test) {
            let names = file_names(place);
            let accounted_terms = shared_terms(&self.request.terms, &accounted_for);
            let is_alluded_to =
                shared_terms(&self.request.terms, &names).iter().any(|term| !accounted_terms.contains(term));
            let has_old_value = value_change.is_some_and(|change| contains_word(place.code(), &change.old));
            let is_meant = (is_alluded_to && has_old_value) || (is_in_named_file(place) && is_in_named_file(own));
            if is_meant && others.iter().all(|other| other.region.path != place.region.path) {
                accounted_for += &format!(" {names}");
                others.push(place.clone());
            }
        }
        others
    }

    /// Finds the other symbols in the file of `first` that contain a code token of the request which `first` removed.
    /// Returns none unless the request names that file.
    fn places_with_removed_tokens(&self, first: &RankedEdit) -> GuideResult<Vec<Place>> {
        let own = &first.place;
        let regions = self.resources.map.regions_in(&own.region.path)?;
        if !self.resources.map.files_in_text(&self.request.brief).contains(&&own.region.path) {
            return Ok(Vec::new());
        }
        let mut removed = self.request.code_tokens();
        removed.retain(|token| {
            !token.starts_with(char::is_numeric)
                && contains_word(own.code(), token)
                && !contains_word(&first.code, token)
        });
        let mut others = Vec::new();
        for region in regions {
            let place = self.place_at(region)?;
            let has_removed_token = removed.iter().any(|token| contains_word(place.code(), token));
            if place.region != own.region
                && place.region.is_symbol()
                && has_removed_token
                && !self.is_secret(place.code())
            {
                others.push(place);
            }
        }
        Ok(others)
    }
}

/// Returns the words by which a request may mean the file of `place`: its path without the extension, and what people
/// call such a file.
fn file_names(place: &Place) -> String {
    let path = place.region.path.as_str();
    let without_extension = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    format!("{without_extension} {}", nicknames(&place.region.path))
}

fn replace_first(code: &str, change: &ValueChange) -> Option<String> {
    let start = word_starts(code, &change.old).next()?;
    Edit::new(start..start + change.old.len(), &change.new).apply(code)
}
