//! On whose behalf, and how freely, a line runs.
//!
//! Invariant: an [`Authority`] is made where the user's input enters Kinglet, and is passed down by value from there.
//! A model's work gets a narrowed copy, and only [`Authority::for_trusted_setup`] makes that the user's again.

use kinglet_base::{Error, Result};

/// Who asked for an action, which decides whether it needs the user's consent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The user asked for the action directly, and so has consented.
    User,
    /// A model proposed the action, so it must be granted or agreed to.
    Model,
}

/// The rights of the line in hand. The [`Gate`](crate::Gate) makes no permit without one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Authority {
    origin: Origin,
    is_remote: bool,
    is_read_only: bool,
    is_scripted: bool,
    is_unattended: bool,
    grants_edits: bool,
    is_step_approved: bool,
}

impl Authority {
    /// Returns the rights of the user at the computer. Clippy allows this only where input enters Kinglet.
    pub fn of_user() -> Self {
        Self {
            origin: Origin::User,
            is_remote: false,
            is_read_only: false,
            is_scripted: false,
            is_unattended: false,
            grants_edits: false,
            is_step_approved: false,
        }
    }

    /// Narrows it for a line from the phone, which may change no permission, setting or trust.
    pub fn remote(self) -> Self {
        Self { is_remote: true, ..self }
    }

    /// Narrows it for what a model wrote, which the user has not yet seen.
    pub fn for_model(self) -> Self {
        Self { origin: Origin::Model, is_step_approved: false, ..self }
    }

    /// Narrows it so that a model may change nothing, whatever is granted.
    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    /// Marks the line as coming from a script.
    pub fn scripted(self) -> Self {
        Self { is_scripted: true, ..self }
    }

    /// Takes that mark off, for a task of a plan or a build, which runs the same way whoever started the job.
    pub fn unscripted(self) -> Self {
        Self { is_scripted: false, ..self }
    }

    /// Sets whether the user has left the work to run, so that what a command shows goes to the model unasked.
    pub fn with_unattended(self, is_unattended: bool) -> Self {
        Self { is_unattended, ..self }
    }

    /// Sets whether the user has agreed in advance to the edits of this work, as with a script's `-y`.
    pub fn with_edits_granted(self, grants_edits: bool) -> Self {
        Self { grants_edits, ..self }
    }

    /// Sets whether the user has read this very line of a model's and agreed to it.
    pub fn with_step_approved(self, is_step_approved: bool) -> Self {
        Self { is_step_approved, ..self }
    }

    /// Widens it to the user's own, for what no model can choose: a hook, script, processor or server that the user
    /// has set up and trusts, or one of Kinglet's own fixed command lines and files.
    pub fn for_trusted_setup(self) -> Self {
        Self { origin: Origin::User, is_remote: false, ..self }
    }

    /// Whether a model wrote the line.
    pub fn is_model(self) -> bool {
        self.origin == Origin::Model
    }

    /// Whether the work was asked for from the phone.
    pub fn is_remote(self) -> bool {
        self.is_remote
    }

    /// Whether the user wrote the line at the computer, so that it may name any file on this machine.
    pub fn is_at_hand(self) -> bool {
        !self.is_model() && !self.is_remote
    }

    /// Whether the line comes from a script, and was not typed just now.
    pub fn is_scripted(self) -> bool {
        self.is_scripted
    }

    /// Whether what a command shows goes to the model unasked.
    pub fn is_unattended(self) -> bool {
        self.is_unattended
    }

    /// Whether this work's edits are applied unasked, whatever the settings say.
    pub fn grants_edits(self) -> bool {
        self.grants_edits
    }

    /// Whether the user has read this line of a model's and agreed to it.
    pub fn is_step_approved(self) -> bool {
        self.is_step_approved
    }

    pub(crate) fn is_read_only(self) -> bool {
        self.is_read_only
    }

    /// Fails for a model's line. `what` follows "only the user may".
    pub fn require_user(self, what: &str) -> Result<()> {
        if self.is_model() {
            return Err(Error::needed_approval(format!("only the user may {what}")));
        }
        Ok(())
    }

    /// Fails for a line from the phone. `what` comes before "only at the computer".
    pub fn refuse_remote(self, what: &str) -> Result<()> {
        if self.is_remote {
            return Err(Error::needed_approval(format!("{what} only at the computer, not from Telegram")));
        }
        Ok(())
    }
}
