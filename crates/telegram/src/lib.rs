//! A blocking client for Telegram's Bot API.
//!
//! Invariants: the bot's token is part of each URL, so no error holds a URL. Text is never parsed as markup, so nothing
//! that a model writes needs escaping.

mod bot;
mod error;
mod limits;
mod pieces;
mod update;

pub use bot::{Bot, Button};
pub use error::BotError;
pub use limits::MAX_UPLOAD_BYTES;
pub use pieces::{MessagePart, Post, posts};
pub use update::{Attachment, Update, UpdateKind};
