//! Comparing lines or words. Each use of `similar` with other types would compile all of its algorithms again.

use similar::{Algorithm, DiffOp};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(1);

/// Equal and changed runs that cover both sides. If that takes long, the changed ones are wider than they need be.
pub fn differences(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + PATIENCE))
}
