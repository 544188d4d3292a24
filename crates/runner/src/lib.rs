//! Finding a project's tests, running them, and reading the result.

mod coverage;
mod detect;
mod narrow;
mod parse;
mod report;
mod scripts;
mod station;
mod tester;
mod warm;

pub use coverage::Coverage;
pub use detect::{Commands, Suite};
pub use parse::{Locator, report};
pub use report::{Failure, Frame, Obstacle, Report, TestId};
pub use tester::{Run, TestLimits, Tester};
