//! The full-screen front end, and the rendering that the plain one shares.
//!
//! Invariants: it only draws core's events and passes on what the user types. All text goes through
//! [`render::printable`] on its way in. Nothing wakes while Kinglet waits for the user.

mod app;
pub mod clipboard;
mod completion;
mod dialog;
pub mod editor;
mod input;
mod keys;
mod menu;
mod popup;
pub mod render;
mod screen;
mod selection;
pub mod status;
mod terminal;
mod transcript;
mod view;
mod viewport;

pub use screen::{Next, Remote, Screen, Setup};
#[cfg(unix)]
pub use terminal::restore_at_signals;
