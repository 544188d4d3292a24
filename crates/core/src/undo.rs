use kinglet_workspace::{Direction, Origin};

use crate::session::Session;
use crate::stop::Stop;
use crate::{Event, wording};

pub fn run(session: &Session, direction: Direction) -> Result<String, Stop> {
    let Session { workspace, user, gate, .. } = session;
    let [verb, imperative, past, participle] = match direction {
        Direction::Undo => ["undo", "Undo", "Undid", "undone"],
        Direction::Redo => ["redo", "Redo", "Redid", "redone"],
    };
    let Some(reversal) = workspace.next_reversal(direction)? else {
        return Err(Stop::not_achieved(format!("there is nothing to {verb} in {}", workspace.root().display())));
    };
    crate::unsaved::require_none(session, &reversal.changes)?;
    user.show(Event::Patch(reversal.changes.clone()));
    let edited = wording::list(&reversal.edited_since);
    // `--yes` does not cover this: the edits are the user's own.
    let keeps_edits = !reversal.edited_since.is_empty()
        && !user.agrees(format!("You have edited {edited} since. {imperative} anyway, and lose those edits?"), false);
    let uncertain = wording::list(&reversal.uncertain);
    let doubt = format!("{uncertain} changed while a command of the model's ran, perhaps by your own hand");
    if !keeps_edits
        && !reversal.uncertain.is_empty()
        && !session.approves
        && !user.agrees(format!("{doubt}. {imperative} anyway?"), false)
    {
        return Err(Stop::needed_approval(format!(
            "nothing was {participle}, because {doubt}; read the diff, and pass --yes to {verb} it"
        )));
    }
    let permit = gate.write(Origin::User, reversal.changes.clone(), || false).filter(|_| !keeps_edits);
    let permit = permit.ok_or_else(|| {
        Stop::needed_approval(format!(
            "nothing was {participle}, because that would also lose your later edits to {edited}; \
             {verb} in a terminal to confirm, or take what you need from the diff"
        ))
    })?;
    workspace.reverse(&reversal, permit)?;
    user.show(Event::Applied);
    Ok(match reversal.changes.0.len() {
        0 => format!("{past} `{}`, whose files were already that way.", reversal.label),
        _ => format!("{past} `{}` in {}.", reversal.label, wording::list(reversal.changes.paths())),
    })
}

/// A number for a step of undo, small enough for any reader of JSON to keep exactly.
pub fn new_turn() -> u64 {
    crate::settings::random() >> 12
}
