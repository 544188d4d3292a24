//! `kinglet fix --checks`: mends what compilers, type checkers and linters report.

mod offer;
mod selection;

pub use selection::{Checks, count_findings};

use kinglet_base::wording::{count, list};
use kinglet_base::{ProjectPath, Result};
use kinglet_model::routing::Purpose;
use kinglet_model::{Model, ModelError};
use kinglet_runner::{Diagnostic, Tester};
use kinglet_session::git::Git;
use kinglet_session::models::SideModel;
use kinglet_session::{Env, Models, secrets};
use kinglet_solve::RecentChange;
use kinglet_solve::clear::{ClearGoal, ClearResources, ModelSource, clear};
use std::time::Duration;

use super::delivery::Delivery;
use crate::map;

/// Unless the user gives a time, the model has at least this long for each finding.
const TIME_PER_FINDING: Duration = Duration::from_secs(10);

/// More findings than this get no more time.
const MAX_TIMED_FINDINGS: usize = 60;

/// Opens the model when it is first asked for.
struct LazyModel<'s, 'a> {
    env: &'s Env<'a>,
    /// The routes, until the model has been opened. There are none if the user wants no model.
    models: Option<&'s mut Models>,
    opened: Option<SideModel<'s, 'a>>,
}

impl ModelSource for LazyModel<'_, '_> {
    fn has_model(&self) -> bool {
        self.models.is_some() || self.opened.is_some()
    }

    fn model(&mut self) -> Option<&mut dyn Model> {
        match self.models.take().map(|models| SideModel::open(self.env, models, Purpose::Side)) {
            Some(Ok(model)) => self.opened = Some(model),
            Some(Err(error)) => self.env.user.warn(format!("going on without the model: {}", error.message)),
            None => {}
        }
        Some(self.opened.as_mut()?)
    }

    fn failed(&mut self, error: ModelError) {
        self.env.user.warn(format!("going on without the model: {error}"));
    }
}

/// Clears the findings of `checks` that lie in `paths`, or all of them if there are no paths.
pub fn run(
    delivery: &mut Delivery,
    models: &mut Models,
    mut tester: Tester,
    checks: &Checks,
    paths: &[ProjectPath],
) -> Result<String> {
    let Delivery { env, request, .. } = *delivery;
    let selected = selection::run_checks(env, &mut tester, checks)?;
    let is_in_paths =
        |finding: &Diagnostic| paths.is_empty() || paths.iter().any(|path| finding.path.within(path).is_some());
    let is_wanted = |finding: &Diagnostic| selected.is_meant(finding) && is_in_paths(finding);
    let commands = list(selected.runs.iter().map(|(_, run)| format!("`{}`", run.command)));
    let wanted =
        selected.runs.iter().flat_map(|(_, run)| &run.diagnostics).filter(|finding| is_wanted(finding)).count();
    if wanted == 0 {
        let place = if paths.is_empty() { String::new() } else { format!(" in {}", list(paths)) };
        return Ok(format!("No findings{place} from {commands}."));
    }
    env.user.note(format!("Fixing {} from {commands}.", count(wanted, "finding")));

    let uncommitted = Git::new(env, tester.permit().clone()).uncommitted_lines().unwrap_or_default();
    let goal =
        ClearGoal { checks: selected.runs.clone(), is_wanted: &is_wanted, recent: RecentChange::parse(&uncommitted) };
    let usual_time = request.part_of.configured_time(env.settings());
    let resources = ClearResources {
        tester: &mut tester,
        model: &mut LazyModel { env, models: (!request.no_model).then_some(models), opened: None },
        is_secret: secrets::are_in,
        time: request.given_time().unwrap_or(usual_time.max(TIME_PER_FINDING * wanted.min(MAX_TIMED_FINDINGS) as u32)),
        cancel: &env.user.cancel,
        on_step: &|step| env.user.waiting(step),
    };
    let outcome = clear(env.workspace, &map::open(env)?, goal, resources)?;
    offer::offer(delivery, tester, outcome)
}
