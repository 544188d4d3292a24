//! Reads a shell line, so that it can be judged by what it runs.

#[cfg(feature = "grammars")]
mod parsed;
#[cfg(any(test, not(feature = "grammars")))]
mod single;

#[cfg(feature = "grammars")]
pub use parsed::plain_commands;
#[cfg(not(feature = "grammars"))]
pub use single::plain_commands;
