//! Everything that Kinglet can be asked to do, whichever front end asks.
//!
//! An [`App`] is a conversation, and [`run_standalone`] runs a command that needs none.
//!
//! Invariant: nothing here prints or reads a terminal. It sends events and questions to a
//! [`kinglet_protocol::Frontend`], which shows them and decides nothing.

mod app;
mod commands;
mod doctor;
mod import;
mod map;
mod materials;
mod parsers;
mod standalone;
mod startup;

pub use app::{App, Opening, Start};
pub use commands::Commands;
pub use map::FORMS as MAP_FORMS;
pub use parsers::parse_every_way;
pub use standalone::{StandaloneCommand, run_standalone};
