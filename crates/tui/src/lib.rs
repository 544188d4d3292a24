//! The full-screen front end, and the rendering that the plain one shares.
//!
//! Invariants: it only draws the backend's events and passes on what the user types. All text goes through
//! [`render::printable`] before it is shown. No timer triggers a redraw while Kinglet waits for the user.

mod activity;
pub mod clipboard;
mod completion;
mod dialog;
pub mod editor;
mod input;
mod menu;
mod message;
mod popup;
pub mod render;
mod screen;
mod selection;
mod setup;
mod state;
pub mod status;
mod terminal;
mod transcript;
#[cfg(unix)]
mod unix;
mod view;
mod viewport;

pub use message::NextInput;
pub use screen::{FullScreen, ScreenHandle};
pub use setup::{FileLister, ScreenSetup};
#[cfg(unix)]
pub use terminal::restore_at_signals;
