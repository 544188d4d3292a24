//! What every command and every turn works with: the settings, the user, the models and the conversation.
//!
//! [`Env`] holds the project, the settings and the [`User`]. All model requests go through [`Models`], and a [`Thread`]
//! holds the context that a model has been given. Nothing here runs a turn or a command.
//!
//! Invariant: nothing here prints to or reads from a terminal. Events and questions go through [`User`], which redacts
//! API keys.

pub mod config;
pub mod conversation;
pub mod editing;
mod env;
pub mod files;
pub mod fitting;
pub mod git;
mod hunks;
mod instructions;
pub mod legacy;
pub mod library;
mod masks;
pub mod memory;
pub mod models;
pub mod profiles;
pub mod program;
mod redaction;
pub mod secrets;
pub mod settings;
mod thread;
pub mod trust;
pub mod undo;
pub mod unsaved;
mod user;
pub mod words;
pub mod writing;

pub use env::{Env, Setup, Strictness};
pub use instructions::Instructions;
pub use models::{Handling, Models};
pub use redaction::conceal_for_log;
pub use thread::{Seen, Thread};
pub use user::User;
