//! Finds a project's tests, runs them, and parses the results.
//!
//! Tests run in a trial tree, which is usually a copy of the project, with a candidate change applied. Probes (logging
//! code inserted by `kinglet-lang`) can record what the code does during a run.
//!
//! Each test runner has its own file in `runners`, and each linter or type checker has an entry in `checkers`.

mod checkers;
mod diagnostics;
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

pub use checkers::{Checker, CheckerKind};
pub use diagnostics::{Applicability, Diagnostic, Position, Replacement, Suggestion, is_checker_output};
pub use observe::{Observation, ObservedCall, Trace};
pub use parse::{FrameLocator, report};
pub use report::{Failure, Frame, Obstacle, Report, TestStatus};
pub use suite::{Suite, SuiteCommands};
pub use test_id::TestId;
pub use tester::{CheckRun, RunOptions, TestLimits, Tester};
