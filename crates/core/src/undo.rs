use kinglet_workspace::Origin;

use crate::session::Session;
use crate::stop::Stop;
use crate::{Event, wording};

pub fn run(session: &Session) -> Result<String, Stop> {
    let Session { workspace, user, gate, .. } = session;
    let Some(undo) = workspace.next_undo()? else {
        return Err(Stop::not_achieved(format!("there is nothing to undo in {}", workspace.root().display())));
    };
    user.show(Event::Patch(undo.changes.patch()));
    let edited = wording::list(&undo.edited_since);
    // `--yes` does not cover this: the edits are the user's own.
    let keeps_edits = !undo.edited_since.is_empty()
        && !user.agrees(format!("You have edited {edited} since. Undo anyway, and lose those edits?"), false);
    let permit = gate.write(Origin::User, undo.changes.clone(), || false).filter(|_| !keeps_edits);
    let permit = permit.ok_or_else(|| {
        Stop::needed_approval(format!(
            "nothing was undone, because that would also lose your later edits to {edited}; \
             run `kinglet undo` in a terminal to confirm, or take what you need from the diff"
        ))
    })?;
    workspace.undo(&undo, permit)?;
    Ok(match undo.changes.0.len() {
        0 => format!("Undid `{}`, whose files were already as before it.", undo.label),
        _ => format!("Undid `{}` in {}.", undo.label, wording::list(undo.changes.paths())),
    })
}
