//! The reasons for which a patch that passes is shown with a warning.

/// A reason not to apply a passing patch without asking the user.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    /// The tests do not need the edited code at all, so any edit that disables it would pass.
    #[error("the tests also pass with this code switched off, so the change may only hide a fault that is elsewhere")]
    Unguarded,
    /// The patch has too little merit to tell it from one that passes by accident.
    #[error("the change is an unlikely one, and may pass only by chance")]
    Unlikely,
    /// The patch does nothing but delete code that raises an error or asserts.
    #[error("it removes a check, which may only be reporting a fault that is elsewhere")]
    RemovesCheck,
    /// The model much prefers the old code, and no passing test's calls could be compared.
    #[error("no passing test shows what this code should do, and the model finds the change unnatural")]
    Objection,
    /// The patch has little merit, and changes most of the outcomes that passing tests get from the function.
    #[error("it changes the outcome for {changed} of the {total} inputs that passing tests give this function")]
    ChangesTooMuch {
        /// How many inputs have another outcome with the patch.
        changed: usize,
        /// How many inputs were compared.
        total: usize,
    },
    /// This many patches pass. The best one edits barely tested code, and is less likely than the others combined.
    #[error("the tests say little about this code: {0} different patches pass, and none is clearly the right one")]
    Ambiguous(usize),
    /// A patch that deletes the edited statement passes too, and has nearly as much merit.
    #[error("deleting this code passes too, and the tests cannot tell whether it should change or go")]
    Deletable,
    /// A patch of about equal merit passes in another definition, which is given as `file:line name`.
    #[error("a change to {0} passes too, and the tests cannot tell which is right")]
    Rival(String),
}
