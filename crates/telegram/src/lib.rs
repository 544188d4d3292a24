//! A client for Telegram's Bot API.
//!
//! Invariants: the token is part of each address, so no error holds one. Text is never parsed as markup.

mod bot;
mod pieces;
mod update;

pub use bot::{Bot, BotError, Button, LARGEST_UPLOAD};
pub use pieces::{Piece, Post, posts};
pub use update::{Attachment, Content, Update};
