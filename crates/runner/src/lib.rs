//! Finds a project's tests, runs them in a trial tree, and reads what they and any probes report.
//!
//! What is known about each test runner is in its own file in `runners`, and each linter or type checker is a
//! function in `checkers`.

mod checkers;
mod folder;
mod junit;
mod observe;
mod packages;
mod parse;
mod python;
mod regression;
mod report;
mod runners;
mod scripts;
mod suite;
mod targets;
mod test_id;
mod tester;
mod warm;
mod worker;

pub use observe::{Observation, ObservedCall, Trace};
pub use parse::{FrameLocator, report};
pub use report::{Failure, Frame, Obstacle, Report, TestStatus};
pub use suite::{Suite, SuiteCommands};
pub use test_id::TestId;
pub use tester::{RunOptions, TestLimits, Tester};
