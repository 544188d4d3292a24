//! Compares sequences of lines or words.
//!
//! Callers share this one function because each use of `similar` with other types compiles all of its algorithms again.

use similar::{Algorithm, DiffOp};
use std::time::{Duration, Instant};

/// How long a comparison may search for the smallest difference.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// Divides both sides into equal and changed runs. After a timeout, the changed runs are wider than they need be.
pub fn differences(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + DIFF_TIMEOUT))
}
