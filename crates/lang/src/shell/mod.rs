//! Splits a shell line into its commands, so that callers can check which programs it would run.

#[cfg(feature = "grammars")]
mod parsed;
#[cfg(any(test, not(feature = "grammars")))]
mod single;

#[cfg(feature = "grammars")]
pub use parsed::plain_commands;
#[cfg(not(feature = "grammars"))]
pub use single::plain_commands;
