//! Operations on values: settings, rows of tables and entries of lists, in configuration and in code.

mod changelog;
mod dependencies;
mod document;
mod entries;
mod ignored;
mod keys;
mod list;
mod lookup;
mod release;
mod rows;
mod runtime;
mod runtime_edits;
mod scan;
mod scripts;
mod supported;
#[cfg(test)]
mod tests;
mod text;
mod tools;
mod value;
mod wording;

use super::code::{Exceptions, is_generated};
use super::reason::reason_start;
use super::{Done, Operation, Sandbox, Step};
use crate::draft::Draft;
use crate::error::RequestResult;
use crate::request::Request;
use document::{Change, Document};
use wording::stems;

/// The operations in the order in which they are offered a step.
pub const OPERATIONS: &[Operation] = &[change_settings];

/// Works out the change that a step asks for, or returns `None` if the step is not of its kind.
type Planner = fn(&Step, &Draft) -> Option<Change>;

/// Those for well-known keys come before those that search for a setting by its words.
const PLANNERS: [Planner; 14] = [
    changelog::add_changelog_entry,
    ignored::change_ignored,
    scripts::change_script,
    release::set_version,
    runtime::change_runtime,
    dependencies::change_dependency,
    tools::bump_action,
    value::set_value,
    tools::add_line_length,
    text::replace_text,
    rows::change_rows,
    rows::add_exclusion,
    keys::add_key,
    keys::remove_key,
];

fn change_settings(step: &Step, draft: &mut Draft, _: &mut dyn Sandbox) -> RequestResult<Option<Done>> {
    let change = PLANNERS.iter().find_map(|plan| plan(step, draft));
    // The words of the order itself are accounted for, even if one is "ignore" or "keep".
    let others = step.whole.brief.replacen(&step.order.brief[..reason_start(step.order)], "", 1);
    let exceptions = Exceptions::of(&Request::new(&others), draft);
    let named = draft.map.files_in_text(&step.order.brief);
    let is_foreign = |edited: &Document| is_generated(&edited.source) && !named.contains(&edited.path());
    let is_allowed = |change: &Change| {
        !change.documents.iter().any(|edited| is_foreign(edited) || touches(edited, &exceptions, draft))
    };
    Ok(change.filter(is_allowed).map(|change| change.write(draft)))
}

/// Whether the request excepts the file, or a word in the keys of what has changed in it.
fn touches(edited: &Document, exceptions: &Exceptions, draft: &Draft) -> bool {
    let Some(old) = Document::open(draft, edited.path()) else { return false };
    let excepted = stems(exceptions.text());
    let is_changed = |entry: &&entries::Entry| {
        !old.entries.iter().any(|other| other.keys == entry.keys && old.literal(other) == edited.literal(entry))
    };
    let keys = edited.entries.iter().filter(is_changed).flat_map(|entry| stems(&entry.keys.join(" ")));
    let file = edited.path().file_name().split('.').next().unwrap_or_default();
    let names = stems(&format!("{file} {}", kinglet_index::nicknames(edited.path())));
    exceptions.has_file(edited.path()) || keys.chain(names).any(|stem| excepted.contains(&stem))
}
