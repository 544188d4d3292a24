//! The tool that applies the diffs, search-and-replace blocks and listings that a model writes in place of a call.
//!
//! The tool is never declared to a model. The reply parser turns such text into a call of it.

use kinglet_base::ProjectPath;
use kinglet_model::reading::{self, EditKind, TEXT_EDITS, TextEdit};
use kinglet_session::{Env, Seen};
use kinglet_workspace::edit::Replacement;
use kinglet_workspace::{Authority, elision};
use std::collections::BTreeSet;

use super::draft::{FileDraft, apply, draft_of};
use super::paths::text_of;
use super::{Arguments, BuiltInTool, ToolContext, ToolError, ToolOutput, advice};
use crate::declarations::{Offered, ToolSpec};

/// The names under which other agents' tools take the text of a patch.
const TEXT_ARGUMENTS: [&str; 4] = ["patch", "diff", "input", "content"];

pub const TOOLS: &[BuiltInTool] = &[BuiltInTool {
    spec: ToolSpec {
        name: TEXT_EDITS,
        aliases: &["apply_patch", "apply_diff"],
        offered: Offered::Never,
        is_edit: true,
        ..ToolSpec::BASIC
    },
    run: patch,
}];

fn patch(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let turn = &mut context.turn;
    let mut edits = text_edits(arguments)?;
    for edit in edits.iter_mut().filter(|edit| edit.path.is_empty()) {
        edit.path = only_file_with(turn.env, turn.authority, &turn.thread.seen, edit.old.trim())?;
    }
    let replace_in_one_file =
        |a: &TextEdit, b: &TextEdit| a.path == b.path && a.kind == EditKind::Replace && b.kind == EditKind::Replace;
    let mut drafts = Vec::new();
    for group in edits.chunk_by(replace_in_one_file) {
        let first = &group[0];
        let draft = draft_of(turn.env, turn.authority, &mut drafts, &first.path)?;
        match first.kind {
            EditKind::Replace => draft.replace(turn.env, &group.iter().map(as_replacement).collect::<Vec<_>>())?,
            EditKind::Delete => draft.text = None,
            EditKind::Listing if is_whole_file(draft.text.as_deref(), &first.new) => {
                draft.text = Some(first.new.clone())
            }
            EditKind::Listing => {
                return advice(format!("nothing was changed, since that is only a part of {}; use edit", draft.path));
            }
        }
    }
    apply(turn, drafts)
}

fn as_replacement(edit: &TextEdit) -> Replacement {
    Replacement { old: edit.old.clone(), new: edit.new.clone(), everywhere: false, line: edit.line }
}

/// Returns a call's edits, which come as the text of a patch or already parsed. It fails if there are none.
fn text_edits(arguments: &Arguments) -> Result<Vec<TextEdit>, ToolError> {
    let edits = match TEXT_ARGUMENTS.iter().find_map(|name| arguments.text(name)) {
        Some(text) => reading::text_edits(&format!("{text}\n")).ok(),
        None => arguments.0.get("edits").and_then(|edits| serde_json::from_value(edits.clone()).ok()),
    };
    let mut edits: Vec<TextEdit> = edits.unwrap_or_default();
    edits.retain(|edit| edit.kind == EditKind::Delete || !(edit.old.is_empty() && edit.new.is_empty()));
    for edit in edits.iter_mut().filter(|edit| edit.path.is_empty()) {
        edit.path = arguments.word("path").unwrap_or_default();
    }
    if edits.is_empty() { advice("that is no patch; use edit") } else { Ok(edits) }
}

/// Infers the path for an edit that has none. Exactly one of the files that the model has seen must contain `old_text`.
fn only_file_with(env: &Env, authority: Authority, seen: &Seen, old_text: &str) -> Result<String, ToolError> {
    let holds_it = |path: &&ProjectPath| text_of(env, authority, path).is_ok_and(|text| text.view().contains(old_text));
    let holders: Vec<_> = seen.keys().filter(holds_it).collect();
    match holders[..] {
        [only] if !old_text.is_empty() => Ok(only.to_string()),
        _ => advice("nothing was changed, since no file is named; use edit"),
    }
}

/// Whether `listing` is a complete new version of the file whose text is `old`, rather than a quotation or a fragment.
fn is_whole_file(old: Option<&str>, listing: &str) -> bool {
    let Some(old) = old else { return true };
    let filled: Vec<_> = old.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let kept = filled.iter().filter(|line| listing.lines().any(|new| new.trim() == **line)).count();
    let is_quotation = old.contains(listing.trim());
    let loses_little = elision::lines_lost(old, listing) <= filled.len() / 10;
    let is_recognisable = kept * 2 >= filled.len() || filled.len() <= 2;
    !is_quotation && loses_little && is_recognisable
}

pub fn patched_files(arguments: &Arguments) -> BTreeSet<String> {
    text_edits(arguments).unwrap_or_default().into_iter().map(|edit| edit.path).collect()
}

/// Whether a call that was read from a reply's text is meant to be run. Listings that are only excerpts are not.
pub fn is_applicable(env: &Env, authority: Authority, tool: &str, arguments: &Arguments) -> bool {
    let is_excerpt = |edit: &TextEdit| {
        let is_whole = |draft: FileDraft| is_whole_file(draft.text.as_deref(), &edit.new);
        edit.kind == EditKind::Listing && !FileDraft::open(env, authority, &edit.path).is_ok_and(is_whole)
    };
    tool != TEXT_EDITS || text_edits(arguments).is_ok_and(|edits| !edits.iter().all(is_excerpt))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_replaces_a_file_only_if_it_is_all_of_it() {
        let old = "a = 1\nb = 2\nc = 3\nd = 4\n";
        for (case, listing, expected) in [
            ("with a line added", "a = 1\nb = 2\nc = 3\nd = 4\ne = 5\n", true),
            ("a quotation", "b = 2\nc = 3\n", false),
            ("other code", "w()\nx()\ny()\nz()\n", false),
        ] {
            assert_eq!(is_whole_file(Some(old), listing), expected, "{case}");
        }
        assert!(is_whole_file(None, "a = 1\n"));
    }
}
