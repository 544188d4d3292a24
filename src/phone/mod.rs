//! The front end for Telegram. It stands in front of a local one, and passes on to the phone what that is shown.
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
