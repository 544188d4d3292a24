//! Limits the search for rivals: other passing patches that may be better than the one that is already trusted.

use std::time::Duration;

use super::fix::Fix;
use super::lead::Lead;
use crate::propose::Estimate;

/// At places less likely than the patch's own, rivals are sought down to this fraction of its chance.
const UNLIKELIER_PLACE_FLOOR: f32 = 1.0 / 4.0;
/// At the patch's own place and at likelier ones, rivals are sought down to this fraction of its chance.
const LIKELIER_PLACE_FLOOR: f32 = 1.0 / 10.0;
/// If the patch only removes code, rivals are sought anywhere down to this fraction of its chance.
const REMOVAL_FLOOR: f32 = 1.0 / 20.0;
/// How long to search for rivals to a patch whose merit is at least [`ORDINARY_MERIT`].
const RIVAL_TIME: Duration = Duration::from_secs(3);
const ORDINARY_MERIT: f32 = -6.0;
/// The share of that time for which rivals are sought at the patch's own place.
const OWN_PLACE_TIME_SHARE: f32 = 0.5;
/// Multiplies the time for each nat by which a patch falls short of [`ORDINARY_MERIT`].
const WARINESS_PER_NAT: f32 = 1.7;

/// Whether a step at `lead` is worth taking, given that `fix` is trusted and the search for rivals has taken `spent`.
pub fn is_worth_a_step(fix: &Fix, leads: &[Lead], lead: usize, estimate: Estimate, spent: Duration) -> bool {
    let chance_per_run = estimate.chance / estimate.runs;
    spent < time_allowed(fix, lead) && !estimate.needs_model() && chance_per_run > least_chance(fix, leads, lead)
}

fn time_allowed(fix: &Fix, lead: usize) -> Duration {
    let share = if lead == fix.lead && !fix.only_removes { OWN_PLACE_TIME_SHARE } else { 1.0 };
    RIVAL_TIME.mul_f32(share * wariness(fix))
}

/// Returns the chance that each run of a step at `lead` must exceed.
fn least_chance(fix: &Fix, leads: &[Lead], lead: usize) -> f32 {
    let fraction = if fix.only_removes {
        REMOVAL_FLOOR
    } else if leads[lead].site.chance >= leads[fix.lead].site.chance {
        LIKELIER_PLACE_FLOOR
    } else {
        UNLIKELIER_PLACE_FLOOR
    };
    fix.merit.exp() * fraction / wariness(fix).sqrt()
}

/// Returns a factor, at least 1, that extends the search for rivals. It grows as merit falls, because an unlikely patch
/// is more likely to have passed by accident.
fn wariness(fix: &Fix) -> f32 {
    WARINESS_PER_NAT.powf((ORDINARY_MERIT - fix.merit).max(0.0))
}
