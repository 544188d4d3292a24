//! What guided mode can do with no model, for an agent that steers by itself.

use kinglet_base::ChangeSet;
use kinglet_index::Map;
use kinglet_workspace::Workspace;

use super::answer::try_call;
use crate::draft::Draft;
use crate::error::{RequestResult, decline};
use crate::operation::{self, Step};
use crate::request::Request;
use crate::trials::{Trials, changes_of};
use crate::witness::TestSlot;

/// Carries out `request` by exact operations alone. Returns the changes, which are not tested, and a report of them.
pub fn operate(
    request: &str,
    workspace: &Workspace,
    map: &Map,
    trials: &mut Trials,
) -> RequestResult<(ChangeSet, String)> {
    let whole = Request::new(request);
    let mut draft = Draft::new(workspace, map);
    let mut report = Vec::new();
    for order in whole.steps() {
        let step = Step { order: &order, whole: &whole, subject: None };
        let Some(done) = operation::perform(&step, &mut draft, trials)? else {
            return decline(format!("\"{}\" is no exact operation; edit the file instead", order.brief));
        };
        report.push(done.summary);
        report.extend(done.caveats);
        report.extend(done.unused_parameter.map(|(function, name)| format!("{function} does not use {name} yet")));
    }
    Ok((changes_of(&draft)?, report.join(". ")))
}

/// Runs one call of a function of the project in the trial copy, and says what came of it.
pub fn evaluate(call: &str, workspace: &Workspace, map: &Map, trials: &mut Trials) -> RequestResult<String> {
    let project = Draft::new(workspace, map);
    let request = Request::new(call);
    let Some((call, _)) = request.calls().into_iter().next() else {
        return decline("give one call with literal arguments, such as parse(\"1h\")");
    };
    let Some(function) = project.symbols(call.name())?.into_iter().next() else {
        return decline(format!("the project has no function called {}", call.name()));
    };
    let slot = TestSlot::find(&project, &function.path, &[call.name()], &request, None)?;
    match slot.map(|slot| try_call(&call, &slot, &project, trials)).transpose()?.flatten() {
        Some(seen) => Ok(seen),
        None => decline("that call cannot be made by itself; give it literal arguments, or write a test"),
    }
}
