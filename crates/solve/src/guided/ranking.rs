//! Turns a place's drafts into candidates: tidies them, merges duplicates, ranks them and drops the flawed ones.

use kinglet_base::indentation;
use kinglet_lang::{DefinitionKind, Language, Syntax};
use std::collections::HashSet;

use super::comments::restore_trailing_comments;
use super::draft::CodeDraft;
use super::place::Place;
use super::request::Request;
use super::rewrite::RewriteState;
use super::{Guide, GuideResult};
use crate::edit::{Edit, hunks};

/// At most this many candidates are tested after each round.
pub const MAX_VERIFIED: usize = 3;
/// Making no change is better than making one with less merit than this, in nats.
pub const MIN_MERIT: f32 = -0.8;
/// Multiplies the logarithm of a place's weight, to give the nats that it adds to each of its candidates.
const PLACE_WEIGHT_SCALE: f32 = 3.0;

/// How much of a place a change may touch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Any lines may change, and the change may go on to other places that the request names.
    Any,
    /// Exactly one line is replaced, and keeps its indentation.
    OneLine,
}

/// A candidate for one place, with its merit.
pub struct RankedEdit {
    /// The place that it changes.
    pub place: Place,
    /// The new code of the place.
    pub code: String,
    /// The new text of the whole file, with the imports that the code needs.
    pub file_text: String,
    /// How good it seems, in nats, going by its prior, its fit to the request and its place.
    pub merit: f32,
}

impl RankedEdit {
    fn new(place: &Place, code: String, merit: f32) -> Self {
        let file_text = Edit::new(place.span.clone(), &code).apply(&place.source.text).unwrap_or_default();
        Self { place: place.clone(), code, file_text, merit }
    }

    /// Returns the reason to reject the edit without checking it, if there is one. `old_definitions` are the names of
    /// the file's functions and types before the edit.
    fn flaw(&self, extent: Extent, old_definitions: &[String]) -> Option<&'static str> {
        let language = self.place.source.language;
        // An unnamed region, such as a range of lines from the user, may gain or rename definitions. Without a grammar,
        // definitions cannot be compared reliably.
        let may_define = self.place.region.name.is_empty() || !language.has_grammar();
        if is_pointless(self.place.code(), &self.code) {
            Some("repeated a line or could never run")
        } else if self.merit < MIN_MERIT && extent == Extent::Any {
            Some("did not bear on the request")
        } else if !may_define && defined_names(language, &self.file_text) != old_definitions {
            Some("added or renamed a definition")
        } else {
            None
        }
    }
}

impl Guide<'_, '_> {
    /// Returns a place's best candidates that pass the static checks, best first. Code in `rejected` is skipped, and
    /// newly rejected code is added to it.
    pub(super) fn best_edits(
        &mut self,
        rewrite: &RewriteState,
        extent: Extent,
        rejected: &mut HashSet<String>,
    ) -> GuideResult<Vec<RankedEdit>> {
        let place = &rewrite.place;
        let drafts = distinct_drafts(&self.request, rewrite, extent);
        let old_definitions = defined_names(place.source.language, &place.source.text);
        let mut best = Vec::new();
        for (merit, code) in by_merit(&self.request, place, drafts) {
            if best.len() == MAX_VERIFIED {
                break;
            }
            if rejected.contains(&code) {
                continue;
            }
            let edit = RankedEdit::new(place, code, merit);
            if let Some(flaw) = edit.flaw(extent, &old_definitions) {
                self.resources.trials.reject(flaw);
                rejected.insert(edit.code);
            } else if let Some(file_text) = self.check_statically(&place.region.path, edit.file_text.clone())? {
                best.push(RankedEdit { file_text, ..edit });
            } else {
                rejected.insert(edit.code);
            }
        }
        Ok(best)
    }
}

/// Tidies the drafts, and merges those that come out the same by adding up their probabilities.
fn distinct_drafts(request: &Request, rewrite: &RewriteState, extent: Extent) -> Vec<CodeDraft> {
    let mut distinct: Vec<CodeDraft> = Vec::new();
    for draft in &rewrite.drafts {
        let Some(code) = tidy(request, &rewrite.place, &draft.code, extent) else { continue };
        match distinct.iter_mut().find(|known| known.code == code) {
            Some(known) => known.prior = (known.prior.exp() + draft.prior.exp()).ln(),
            None => distinct.push(CodeDraft { code, prior: draft.prior }),
        }
    }
    distinct
}

/// Mends a model's usual slips in `draft`. Returns `None` if it goes beyond `extent`, or changes only white space.
fn tidy(request: &Request, place: &Place, draft: &str, extent: Extent) -> Option<String> {
    let old = place.code();
    let mut code = match extent {
        Extent::OneLine => as_one_line_edit(old, draft)?,
        Extent::Any if place.region.path.extension() == "json" => mend_json_commas(old, draft),
        Extent::Any => draft.to_owned(),
    };
    if !request.is_about_comments() {
        code = restore_trailing_comments(place.source.language, old, &code);
    }
    let changes_words = code.split_whitespace().ne(old.split_whitespace());
    changes_words.then_some(code)
}

/// Returns the merit and the code of each draft, best first.
fn by_merit(request: &Request, place: &Place, drafts: Vec<CodeDraft>) -> Vec<(f32, String)> {
    let place_merit = place.weight.ln() * PLACE_WEIGHT_SCALE;
    let merit = |draft: &CodeDraft| draft.prior + request.fit(place, &draft.code) + place_merit;
    let mut ranked: Vec<_> = drafts.into_iter().map(|draft| (merit(&draft), draft.code)).collect();
    ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    ranked
}

/// Returns the names of the functions and the types in `text`, in order.
fn defined_names(language: Language, text: &str) -> Vec<String> {
    let outline = Syntax::parse(language, text).outline().into_iter();
    let definitions =
        outline.filter(|definition| matches!(definition.kind, DefinitionKind::Function | DefinitionKind::Type));
    definitions.map(|definition| definition.name).collect()
}

/// Returns `new` if it replaces just one line of `old`, and gives that line its old indentation.
fn as_one_line_edit(old: &str, new: &str) -> Option<String> {
    let edits = hunks(&format!("{old}\n"), &format!("{new}\n"));
    let [hunk] = &edits[..] else { return None };
    let span = hunk.span.start..hunk.span.end.checked_sub(1)?;
    let old_line = old.get(span.clone())?;
    let new_line = hunk.text.trim();
    if old_line.contains('\n') || new_line.contains('\n') || new_line.is_empty() {
        return None;
    }
    Edit::new(span, format!("{}{new_line}", indentation(old_line))).apply(old)
}

/// Puts a comma between the JSON items of `new` and none after the last. Models often get this wrong when adding a
/// line.
fn mend_json_commas(old: &str, new: &str) -> String {
    let lines: Vec<_> = new.lines().collect();
    let mut mended = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let bare = line.trim_end().trim_end_matches(',');
        let ends_item = !bare.is_empty() && !bare.ends_with(['{', '[', ':']);
        let needs_comma = match lines.get(index + 1) {
            Some(next) => ends_item && !next.trim_start().starts_with(['}', ']']),
            None => old.ends_with(','),
        };
        mended.push(if needs_comma { format!("{bare},") } else { bare.to_owned() });
    }
    mended.join("\n")
}

/// Whether `new` only duplicates lines of `old`, or adds unreachable code.
fn is_pointless(old: &str, new: &str) -> bool {
    let is_old_line = |line: &str| old.lines().any(|old_line| old_line.trim() == line.trim());
    let is_repeat = |hunk: &Edit| hunk.span.is_empty() && hunk.text.lines().all(is_old_line);
    count_unreachable_lines(new) > count_unreachable_lines(old)
        || hunks(&format!("{old}\n"), &format!("{new}\n")).iter().all(is_repeat)
}

fn count_unreachable_lines(code: &str) -> usize {
    let lines: Vec<_> = code.lines().filter(|line| !line.trim().is_empty()).collect();
    lines.windows(2).filter(|pair| is_unreachable(pair[0], pair[1])).count()
}

/// Whether `line` is a statement in the same block as a `previous` line that leaves the function.
fn is_unreachable(previous: &str, line: &str) -> bool {
    let leaves = ["return ", "raise ", "throw "].iter().any(|keyword| previous.trim_start().starts_with(keyword));
    let closes_bracket = line.trim_start().starts_with(['}', ')', ']']);
    leaves && indentation(previous) == indentation(line) && !closes_bracket
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_one_line_fix_keeps_its_indentation_and_touches_no_other_line() {
        let old = "if a:\n    b = 1\n    c = 2";
        assert_eq!(as_one_line_edit(old, "if a:\nb = 3\n    c = 2").unwrap(), "if a:\n    b = 3\n    c = 2");
        for new in ["if a:\n    b = 3\n    c = 4", "if a:\n    c = 2", "if a:\n    b = 1\n    d()\n    c = 2"] {
            assert_eq!(as_one_line_edit(old, new), None, "{new}");
        }
    }
}
