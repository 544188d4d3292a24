//! The front end for Telegram. "The phone" is the Telegram chat that the user has paired with Kinglet's bot.
//!
//! [`Relay`] wraps a local front end, and forwards its output and questions to the phone.
//!
//! Invariant: the backend never waits for the network. Only a question waits for the phone.

mod connection;
mod inbox;
mod outbox;
pub mod plain;
mod relay;
mod shared;

pub use relay::Relay;
pub use shared::LocalHandle;
