//! The result of a command that looks for something, which the model may be given afterwards.

use kinglet_base::{Error, Result};
use kinglet_session::Env;
use kinglet_workspace::Authority;

/// What a command has shown to the user.
#[derive(Default)]
pub struct Shown {
    /// The part that is worth giving to the model.
    pub text: String,
    /// The message with which the command ends.
    pub message: String,
    /// Whether the user has already said that the model should get the text.
    pub is_wanted: bool,
}

impl Shown {
    /// Shows `text` to the user, and keeps it for the model.
    pub fn new(env: &Env, text: String) -> Self {
        env.user.output(&text);
        Self { text, ..Self::default() }
    }

    /// Reports that nothing was found. This is normally an error. In a script it is only a note, so that the script
    /// continues and the model is told that nothing matches.
    pub fn nothing(env: &Env, authority: Authority, why: &str) -> Result<Self> {
        if !authority.is_scripted() {
            return Err(Error::not_achieved(why));
        }
        env.user.note(why);
        Ok(Self { text: "Nothing matches.".to_owned(), ..Self::default() })
    }

    /// Ends with `message`, and has nothing for the model.
    pub(super) fn saying(message: String) -> Self {
        Self { message, ..Self::default() }
    }
}
