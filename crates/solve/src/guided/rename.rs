//! Renames a symbol, a field or a variable without using the model. Unrelated uses of the same name are left alone.

use kinglet_index::{Region, looks_like_code};
use kinglet_lang::DefinitionKind;

use super::draft::CodeDraft;
use super::place::Place;
use super::references::{ReferenceFinder, RenameTarget};
use super::rewrite::RewriteState;
use super::{Guide, GuideResult, ProposedChange, nothing_to_offer};
use crate::edit::Patch;
use crate::edit::names::{contains_word, word_starts};
use crate::project::SourceFile;

/// A draft counts as evidence that the request is a rename only if its prior is above this, in nats.
const MIN_PRIOR: f32 = -2.5;

impl Guide<'_, '_> {
    /// Renames `old` to `new` throughout the project, and refuses if the new name is taken.
    pub(super) fn rename(&mut self, old: &str, new: &str, places: &[Place]) -> GuideResult<ProposedChange> {
        let target = self.rename_target(old, places)?;
        self.report_decided(format!("Renaming {old} to {new}"));
        let mut patch = Patch::new();
        let mut files_with_namesakes = Vec::new();
        for path in self.files.containing(self.resources.map.files(), old) {
            let source = self.files.source(&path)?;
            let finder = self.reference_finder(&target, old, &source)?;
            let references = finder.references();
            if !references.is_empty() && finder.is_taken(new) {
                return nothing_to_offer(format!("{path} already uses the name {new}; choose another"));
            }
            if references.len() < word_starts(&source.text, old).count() && looks_like_code(old) {
                files_with_namesakes.push(path.to_string());
            }
            if !references.is_empty() {
                patch.insert(path, replace_at(&source.text, &references, old, new));
            }
        }

        let mut caveats = Vec::new();
        if !files_with_namesakes.is_empty() {
            let files = files_with_namesakes.join(", ");
            caveats.push(format!("{old} is still in {files}, where it may mean something else"));
        }
        match self.verify(&patch)? {
            Some(offer) => Ok(ProposedChange { caveats, ..offer }),
            None => nothing_to_offer(format!(
                "nothing was changed, as the rename did not hold up ({})",
                self.resources.trials.rejection_summary()
            )),
        }
    }

    /// Detects a rename that was classified as an ordinary change. Returns the new name if the request has just two
    /// names, one of them the place's, and a likely draft does nothing but replace that name with the other.
    pub(super) fn drafted_new_name(&self, rewrite: &RewriteState) -> Option<String> {
        let old = rewrite.place.region.name.as_str();
        let names = self.request.names();
        let new = match names[..] {
            [first, second] if first == old => second,
            [first, second] if second == old => first,
            _ => return None,
        };
        let renamed = rewrite.place.code().replacen(old, new, 1);
        let is_rename = |draft: &CodeDraft| draft.prior > MIN_PRIOR && draft.code == renamed;
        rewrite.drafts.iter().any(is_rename).then(|| new.to_owned())
    }

    /// Decides which thing called `name` the request means.
    fn rename_target(&self, name: &str, places: &[Place]) -> GuideResult<RenameTarget> {
        let mut symbols = self.exact_symbols(name)?;
        let named_files = self.resources.map.files_in_text(&self.request.brief);
        let is_singled_out =
            |symbol: &Region| named_files.contains(&&symbol.path) || self.request.has_word(&symbol.owner);
        if symbols.iter().any(is_singled_out) {
            symbols.retain(is_singled_out);
        }
        match &symbols[..] {
            [] => target_without_symbol(name, places),
            [symbol] => {
                let users = self.resources.map.links_to(symbol)?.into_iter().map(|link| link.from).collect();
                Ok(RenameTarget::Symbol { symbol: symbol.clone(), users })
            }
            [first, second, ..] => {
                nothing_to_offer(format!("{first} and {second} both have that name; say which file or class"))
            }
        }
    }

    fn reference_finder<'f>(
        &self,
        target: &'f RenameTarget,
        name: &'f str,
        source: &'f SourceFile,
    ) -> GuideResult<ReferenceFinder<'f>> {
        let mentions = source.syntax().mentions();
        let regions = self.resources.map.regions_in(&source.path)?;
        let is_unique = self.exact_symbols(name)?.len() == 1 && looks_like_code(name);
        Ok(ReferenceFinder { target, name, source, mentions, regions, is_unique })
    }
}

/// Treats a name that is not in the map as a field or a local variable of the best place that contains it.
fn target_without_symbol(name: &str, places: &[Place]) -> GuideResult<RenameTarget> {
    let Some(place) = places.iter().find(|place| contains_word(place.code(), name)) else {
        return nothing_to_offer(format!("nothing in the project is called {name}; check its spelling"));
    };
    let is_field = place.region.kind == DefinitionKind::Type || place.source.text.contains(&format!(".{name}"));
    Ok(if is_field { RenameTarget::Field } else { RenameTarget::Local(place.region.clone()) })
}

/// Puts `new` in place of the `old` at each of `starts`, which must be in order.
fn replace_at(text: &str, starts: &[usize], old: &str, new: &str) -> String {
    let mut text = text.to_owned();
    for &start in starts.iter().rev() {
        text.replace_range(start..start + old.len(), new);
    }
    text
}
