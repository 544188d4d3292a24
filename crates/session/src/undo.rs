//! Undo and redo, with the questions that keep them from losing the user's own edits.

use kinglet_base::wording::list;
use kinglet_base::{Error, ProjectPath, Result, random};
use kinglet_protocol::{Answer, Event};
use kinglet_workspace::{Authority, Direction, Reversal};

use crate::env::Env;
use crate::unsaved;

/// Turn ids are stored as JSON, so they are kept small enough for readers that parse numbers as 64-bit floats.
const TURN_BITS: u32 = 52;

/// The forms of a verb such as "undo" that messages need.
struct VerbForms {
    infinitive: &'static str,
    imperative: &'static str,
    past: &'static str,
    participle: &'static str,
}

impl VerbForms {
    const REWIND: Self = Self { infinitive: "rewind", imperative: "Rewind", past: "Rewound", participle: "rewound" };

    fn of(direction: Direction) -> Self {
        match direction {
            Direction::Undo => Self { infinitive: "undo", imperative: "Undo", past: "Undid", participle: "undone" },
            Direction::Redo => Self { infinitive: "redo", imperative: "Redo", past: "Redid", participle: "redone" },
        }
    }
}

/// Undoes the last step, or redoes the last undone one, and returns a message for the user.
pub fn run(env: &Env, authority: Authority, direction: Direction) -> Result<String> {
    let Env { workspace, user, .. } = env;
    let verb = VerbForms::of(direction);
    let Some(reversal) = workspace.next_reversal(direction)? else {
        let root = workspace.root().display();
        return Err(Error::not_achieved(format!("there is nothing to {} in {root}", verb.infinitive)));
    };
    unsaved::require_none(env, &reversal.changes)?;
    user.show(Event::Patch(reversal.changes.clone()));
    confirm_loss_of_later_edits(env, &reversal, &verb)?;
    confirm_uncertain_files(env, &reversal, &verb)?;
    workspace.reverse(&reversal, env.gate().take_back(authority, &reversal))?;
    user.show(Event::Applied);
    Ok(if reversal.changes.0.is_empty() {
        format!("{} `{}`, whose files were already that way.", verb.past, reversal.label)
    } else {
        format!("{} `{}` in {}.", verb.past, reversal.label, list(reversal.changes.paths()))
    })
}

/// Takes back all that Kinglet has written after the journal's `step`, and returns the files that this changes. It
/// asks first, since other conversations may have written some of it.
pub fn back_to(env: &Env, authority: Authority, step: u64) -> Result<Vec<ProjectPath>> {
    let Env { workspace, user, .. } = env;
    let Some(reversal) = workspace.reversal_since(step, "/rewind")? else {
        return Err(Error::not_achieved("the journal no longer reaches back so far; pick a later message"));
    };
    let paths: Vec<_> = reversal.changes.paths().cloned().collect();
    if paths.is_empty() {
        return Ok(paths);
    }
    unsaved::require_none(env, &reversal.changes)?;
    user.show(Event::Patch(reversal.changes.clone()));
    let question = format!("Put {} back like this?", list(&paths));
    match if env.approves { Answer::Yes } else { user.confirm(question, false) } {
        Answer::Yes => {}
        Answer::Nobody => return Err(Error::needed_approval("nothing was rewound; read the diff, and add --yes")),
        _ => return Err(Error::not_achieved("nothing was rewound")),
    }
    confirm_loss_of_later_edits(env, &reversal, &VerbForms::REWIND)?;
    confirm_uncertain_files(env, &reversal, &VerbForms::REWIND)?;
    workspace.reverse(&reversal, env.gate().take_back(authority, &reversal))?;
    user.show(Event::Applied);
    Ok(paths)
}

/// Asks before discarding edits that the user made after the step. `--yes` does not skip this question, since those
/// edits are the user's own.
fn confirm_loss_of_later_edits(env: &Env, reversal: &Reversal, verb: &VerbForms) -> Result<()> {
    let VerbForms { infinitive, imperative, participle, .. } = verb;
    let edited = list(&reversal.edited_since);
    let question = format!("You have edited {edited} since. {imperative} anyway, and lose those edits?");
    if reversal.edited_since.is_empty() || env.user.agrees(question, false) {
        return Ok(());
    }
    Err(Error::needed_approval(format!(
        "nothing was {participle}, because that would also lose your later edits to {edited}; \
         {infinitive} in a terminal to confirm, or take what you need from the diff"
    )))
}

/// Asks before reverting files that changed while a model's command ran, since the user may have changed them.
fn confirm_uncertain_files(env: &Env, reversal: &Reversal, verb: &VerbForms) -> Result<()> {
    let VerbForms { infinitive, imperative, participle, .. } = verb;
    let uncertain = list(&reversal.uncertain);
    let doubt = format!("{uncertain} changed while a command of the model's ran, perhaps by your own hand");
    if reversal.uncertain.is_empty() || env.approves || env.user.agrees(format!("{doubt}. {imperative} anyway?"), false)
    {
        return Ok(());
    }
    Err(Error::needed_approval(format!(
        "nothing was {participle}, because {doubt}; read the diff, and pass --yes to {infinitive} it"
    )))
}

/// Returns a random id for a turn. All of a turn's changes form one undo step.
pub fn new_turn() -> u64 {
    random() >> (u64::BITS - TURN_BITS)
}
