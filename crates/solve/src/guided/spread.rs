//! Carries a change on to the other places that the request asks for.

use kinglet_index::nicknames;
use kinglet_workspace::ProjectPath;
use std::collections::HashSet;

use super::change::{Extent, Ranked};
use super::places::{Place, shared_terms};
use super::{Guide, Guided};
use crate::edit::names::word_starts;
use crate::edit::{Edit, Patch};

const MOST_OTHERS: usize = 6;
/// A shorter one turns up everywhere.
const PECULIAR_VALUE: usize = 4;

fn title(place: &Place) -> String {
    format!(
        "{} {}",
        place.region.path.as_str().rsplit_once('.').map_or(place.region.path.as_str(), |it| it.0),
        nicknames(&place.region.path)
    )
}

impl Guide<'_, '_> {
    /// Adds to `patch`, which holds `first`. Returns what it could not do.
    pub(super) fn spread(&mut self, first: &Ranked, places: &[Place], patch: &mut Patch) -> Guided<Vec<String>> {
        let (value, mut caveats) = (self.replaced_value(first), Vec::new());
        for place in
            self.other_places(first, places, value.as_ref().map(|[old, _]| old.as_str()))?.iter().take(MOST_OTHERS)
        {
            let code = match &value {
                Some([old, new]) if word_starts(place.code(), old).count() == 1 => word_starts(place.code(), old)
                    .next()
                    .and_then(|at| Edit::new(at..at + old.len(), new).apply(place.code())),
                _ => {
                    self.decided(format!("Looking at {}", place.region));
                    let mut work = self.rewriting(&place.clone().chosen());
                    self.draft_more(&mut work)?;
                    self.ranked(&work, Extent::Any, &mut HashSet::new())?.into_iter().next().map(|best| best.code)
                }
            };
            let path = &place.region.path;
            let text = patch.get(path).unwrap_or(&place.source.text);
            let text =
                code.filter(|_| text.matches(place.code()).count() == 1).map(|code| text.replace(place.code(), &code));
            match text.map(|text| self.sound(path, text)).transpose()?.flatten() {
                Some(text) => drop(patch.insert(path.clone(), text)),
                None => caveats.push(format!("{} may need the change too", place.region)),
            }
        }
        if let Some([old, _]) = value.filter(|[old, _]| old.len() >= PECULIAR_VALUE) {
            let holders = self.files.mentioning(self.means.map.files(), &old);
            let left = Vec::from_iter(
                holders.iter().filter(|path| !patch.contains_key(path)).map(ProjectPath::as_str).take(MOST_OTHERS),
            );
            caveats.extend((!left.is_empty()).then(|| format!("{old} is still in {}", left.join(", "))));
        }
        Ok(caveats)
    }

    fn other_places(&self, first: &Ranked, places: &[Place], old_value: Option<&str>) -> Guided<Vec<Place>> {
        let (own, mut others) = (&first.place, Vec::<Place>::new());
        let files = self.means.map.files_in_text(&self.request.brief);
        // The request names other files, by their names or by what people call them.
        let mut explained = format!("{} {}", title(own), own.code());
        for place in places.iter().filter(|place| place.region.path != own.region.path && !place.region.is_test) {
            let holds_value = old_value.is_some_and(|old| word_starts(place.code(), old).next().is_some());
            let is_called = shared_terms(&self.request.terms, &title(place))
                .iter()
                .any(|term| shared_terms(&[(*term).clone()], &explained).is_empty());
            let is_listed = files.contains(&&place.region.path) && files.contains(&&own.region.path);
            if ((is_called && holds_value) || is_listed)
                && others.iter().all(|other| other.region.path != place.region.path)
            {
                explained += &format!(" {}", title(place));
                others.push(place.clone());
            }
        }
        // It names something that the change does away with, and the named file has more of.
        let is_gone = |mark: &&str| {
            !mark.starts_with(char::is_numeric)
                && word_starts(own.code(), mark).next().is_some()
                && word_starts(&first.code, mark).next().is_none()
        };
        let gone = Vec::from_iter(self.request.marks().into_iter().filter(is_gone));
        for region in
            self.means.map.regions_in(&own.region.path)?.into_iter().filter(|_| files.contains(&&own.region.path))
        {
            let place = self.place(region)?;
            if place.region != own.region
                && place.region.is_symbol()
                && gone.iter().any(|mark| word_starts(place.code(), mark).next().is_some())
            {
                others.push(place);
            }
        }
        Ok(others)
    }
}
