//! Teams: workers that each run a script in a Kinglet of their own.

mod definition;
mod running;
mod worker;

pub use definition::{Member, parse};
pub use running::run;
