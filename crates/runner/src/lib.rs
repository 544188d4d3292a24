//! Finds a project's tests, runs them in a trial tree, and reads what they and any probes report.

mod detect;
mod homes;
mod junit;
mod narrow;
mod observe;
mod packages;
mod parse;
mod python;
mod regression;
mod report;
mod scripts;
mod station;
mod tester;
mod warm;

pub use detect::{Commands, Suite};
pub use observe::{Call, Observation, Trace};
pub use parse::{Locator, report};
pub use report::{Failure, Frame, Obstacle, Report, Status, TestId};
pub use tester::{Run, TestLimits, Tester};
