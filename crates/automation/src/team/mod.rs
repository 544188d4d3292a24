//! Teams: groups of workers that each run a script in a separate Kinglet process.

mod definition;
mod running;
mod worker;

pub use definition::{Member, parse};
pub use running::run;
