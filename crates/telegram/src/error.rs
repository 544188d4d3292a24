//! The ways in which a request to the Bot API can fail.

use std::time::Duration;

use crate::limits::{MAX_DOWNLOAD_BYTES, MEGABYTE};

/// A failed request to the Bot API. Its message is fit to show to the user, and never holds the token.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BotError {
    /// The token is malformed, or belongs to no bot.
    #[error("Telegram does not know that token; copy it again from @BotFather, and use `/telegram setup`")]
    BadToken,
    /// Another program is receiving this bot's updates, as Telegram's description says.
    #[error("another program takes this bot's messages ({0}); stop it, or make a second bot")]
    Conflict(String),
    /// The bot has hit a rate limit, and should wait this long before it tries again.
    #[error("Telegram asks for a pause of {} s", .0.as_secs())]
    Busy(Duration),
    /// The network or the server failed for the reason given, so a later attempt may succeed.
    #[error("Telegram cannot be reached ({0})")]
    Unreachable(String),
    /// Telegram rejected the request for the reason given.
    #[error("Telegram refused that ({0})")]
    Refused(String),
    /// A file or a response is larger than a bot may download.
    #[error(
        "that file is over {} MB, which is more than Telegram gives a bot; send a part of it",
        MAX_DOWNLOAD_BYTES / MEGABYTE
    )]
    TooLarge,
    /// The wait for Telegram was cancelled.
    #[error("interrupted")]
    Cancelled,
}

impl From<BotError> for kinglet_base::Error {
    fn from(error: BotError) -> Self {
        if error == BotError::Cancelled { Self::interrupted() } else { Self::not_achieved(error) }
    }
}
