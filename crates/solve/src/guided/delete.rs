//! Removes a definition that nothing uses, with no model.

use kinglet_index::Region;
use kinglet_lang::{DefinitionKind, line_offset};

use super::place::Place;
use super::{Guide, GuideResult, ProposedChange, nothing_to_offer};
use crate::edit::{Edit, Patch};

/// A refusal names at most this many of the places that still use the definition.
const MAX_LISTED_USERS: usize = 5;

impl Guide<'_, '_> {
    /// Removes `symbol` and its export, and refuses if other code still uses it.
    pub(super) fn delete(&mut self, symbol: &Region) -> GuideResult<ProposedChange> {
        self.ensure_unused(symbol)?;
        self.report_decided(format!("Removing {symbol}"));
        let mut text = without_definition(&self.place_at(symbol.clone())?);
        if symbol.owner.is_empty() {
            text = without_commonjs_export(text, &symbol.name);
        }
        let offer = match self.check_statically(&symbol.path, text)? {
            Some(text) => self.verify(&Patch::from([(symbol.path.clone(), text)]))?,
            None => None,
        };
        offer.ok_or_else(|| self.all_rejected(symbol))
    }

    /// Fails if any code uses `symbol`, apart from its own members and its file's list of exports.
    fn ensure_unused(&self, symbol: &Region) -> GuideResult<()> {
        let goes_with_it =
            |user: &Region| user.path == symbol.path && (user.owner == symbol.name || user.name == "exports");
        let users = self.resources.map.links_to(symbol)?.into_iter().map(|link| link.from);
        let remaining = users.filter(|user| !goes_with_it(user) && user.kind != DefinitionKind::Prose);
        let mut listed: Vec<_> = remaining.map(|user| user.to_string()).collect();
        listed.dedup();
        listed.truncate(MAX_LISTED_USERS);
        if listed.is_empty() {
            return Ok(());
        }
        nothing_to_offer(format!("{symbol} is still used in {}; change those first", listed.join(", ")))
    }
}

/// Returns the text of the place's file without the definition that begins there, and without the blank lines above it.
fn without_definition(place: &Place) -> String {
    let text = &place.source.text;
    let heading = line_offset(text, place.region.heading);
    // A region may be only the first piece of a class or of a long function.
    let outline = place.source.syntax().outline();
    let whole = outline.iter().find(|definition| definition.span.start == heading);
    let start = text[..place.span.start].trim_end().len();
    let end = whole.map_or(place.span.end, |definition| definition.span.end);
    Edit::new(start..end, "").apply(text).unwrap_or_default().trim_start_matches('\n').to_owned()
}

/// Takes `name` out of the file's `module.exports`, if it has such a list.
fn without_commonjs_export(text: String, name: &str) -> String {
    let Some(list_start) = text.find("module.exports = {") else { return text };
    let (before, list) = text.split_at(list_start);
    let entry = format!(" {name},");
    let last_entry = format!(", {name} ");
    format!("{before}{}", list.replacen(&entry, "", 1).replacen(&last_entry, " ", 1))
}
