//! Updates the code after a decision has changed. The build manifest says which files implement each phase.

use kinglet_base::wording::list;
use kinglet_base::{Error, ProjectPath, Result};
use kinglet_session::fitting::shortened;
use kinglet_session::undo;

use super::decision::statements;
use super::file_plan::{FilePlan, files_following};
use super::studio::Studio;
use super::{code, proving};
use crate::jobs::do_task;

/// Updates the code to match the design. If any file changed, tests the files that are built.
pub fn carry_changes(studio: &mut Studio) -> Result<String> {
    let changed = follow_decisions(studio)?;
    if changed.is_empty() {
        return Ok(String::new());
    }
    let mut built = FilePlan::read(studio.files())?.map(|plan| plan.files).unwrap_or_default();
    built.retain(|file| file.is_done);
    studio.user().note(format!("Carried that into {}.", list(&changed)));
    proving::prove(studio, &built)
}

/// Updates the code for each decision that has changed since the code was built, including decisions that the user
/// edited by hand. Returns the files that changed.
pub fn follow_decisions(studio: &mut Studio) -> Result<Vec<ProjectPath>> {
    let workspace = studio.interpreter.turn.env.workspace;
    let mut changed = Vec::new();
    let mut has_unsaved_record = false;
    for (phase, decision) in studio.design.decisions(studio.files())? {
        let built = studio.design.built(phase);
        if built == Some(decision.as_str()) {
            continue;
        }
        let difference = built.and_then(|built| describe_difference(built, &decision));
        let _undo_step = workspace.begin_turn(undo::new_turn(), &phase.title);
        let mut has_files = false;
        if let Some(difference) = difference {
            let paths = files_following(studio.files(), &phase.id)?;
            has_files = !paths.is_empty();
            update_files(studio, paths, &difference, &mut changed)?;
        }
        studio.design.set_built(phase, &decision);
        // Save now if files were updated. Otherwise, if a later phase failed, the next run would apply this change
        // again.
        if has_files {
            studio.save_design(Vec::new(), &phase.title)?;
        }
        has_unsaved_record = !has_files;
    }
    if has_unsaved_record {
        studio.save_design(Vec::new(), "the design's record")?;
    }
    Ok(changed)
}

/// Describes for a prompt how a decision has changed. Returns `None` if both versions have the same statements.
fn describe_difference(old: &str, new: &str) -> Option<String> {
    let dropped = statements_only_in(old, new);
    let added = statements_only_in(new, old);
    (dropped != added).then(|| format!("The design has changed. No longer true:\n{dropped}True now:\n{added}"))
}

/// The statements of `one` that `other` lacks.
fn statements_only_in(one: &str, other: &str) -> String {
    let shared = statements(other);
    statements(one).into_iter().filter(|line| !shared.contains(line)).map(|line| format!("{line}\n")).collect()
}

/// Has the model apply `difference` to each of `paths`, and adds the files that change to `changed`.
fn update_files(
    studio: &mut Studio,
    paths: Vec<ProjectPath>,
    difference: &str,
    changed: &mut Vec<ProjectPath>,
) -> Result<()> {
    let (difference, _) = shortened(difference, studio.tuning.window / 6);
    for path in paths {
        let has_changed = update_file(studio, &path, &difference).map_err(|error| {
            let message = format!(
                "the decision is saved, but {path} does not follow it: {}. `/dev build` tries again",
                error.message
            );
            Error { message, ..error }
        })?;
        if !has_changed {
            studio.user().note(format!("The model sees nothing to change in {path}."));
        } else if !changed.contains(&path) {
            changed.push(path);
        }
    }
    Ok(())
}

/// Has the model rewrite the file, or edit it if a rewrite would not fit in one reply. Returns whether the file
/// changed.
fn update_file(studio: &mut Studio, path: &ProjectPath, difference: &str) -> Result<bool> {
    let old = studio.files().text_or_empty(path.as_str())?;
    let request = format!(
        "{}\n\n{difference}\nWrite {path} again so that it follows that. Keep the rest as it is.",
        code::quoted(path, &old)
    );
    let question = studio.designer().code_request(format!("Updating {path}"), request);
    if code::tokens_to_rewrite(&old) > question.request.max_tokens {
        do_task(studio.interpreter, &format!("Update {path}. {difference}"), "(Change nothing else.)")?;
        return Ok(studio.files().read(path.as_str())?.is_some_and(|now| now.view() != old));
    }

    let turn = &mut studio.interpreter.turn;
    let new = code::ask(turn.env, turn.models, &question, path, "")?
        .filter(|new| code::can_replace(path, &old, new))
        .ok_or_else(|| Error::not_achieved("the model's new version was broken or cut short"))?;
    if new.trim() == old.trim() {
        return Ok(false);
    }
    let changes = code::rewritten(studio.files(), path, &new)?;
    studio.offer(changes, path)?;
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_statement_counts_though_another_begins_with_it() {
        assert_eq!(statements_only_in("- Log in\n- Log in by SSO", "- Log in by SSO"), "- Log in\n");
    }

    #[test]
    fn another_order_is_no_difference() {
        assert_eq!(describe_difference("- Log in\n- Log out", "- Log out\n\n- Log in"), None);
    }
}
