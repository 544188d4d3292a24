//! Proposes what repair finds. With its witness among the tests, a request is a repair like any other.

use kinglet_base::ChangeSet;
use kinglet_runner::Failure;
use std::time::Duration;

use super::Proposer;
use crate::draft::Draft;
use crate::edit::Patch;
use crate::error::{RepairError, RequestResult};
use crate::evidence::Clues;
use crate::guided::tools::Tools;
use crate::repair::{Proposal, Repair};
use crate::search::Doubt;
use crate::trials::{Detail, changes_of};
use crate::witness::{Testimony, Witness};

/// Repair gets at most this long. It tries the likeliest edits first, and a later one that passes a single example
/// often does so by chance.
const MAX_TIME: Duration = Duration::from_secs(10);

pub struct Repairs(Option<Witness>);

impl Repairs {
    /// Prepares to make the first of `witnesses` pass.
    pub fn new(witnesses: Vec<Witness>) -> Self {
        Self(witnesses.into_iter().next())
    }
}

impl Proposer for Repairs {
    fn propose(&mut self, draft: &Draft, tools: &mut Tools) -> RequestResult<Option<Vec<Patch>>> {
        let Some(witness) = self.0.take() else { return Ok(None) };
        let repaired = repaired(draft, &witness, tools)?.filter(|(_, doubt)| doubt.is_none());
        Ok(repaired.map(|(patch, _)| vec![patch]))
    }
}

/// Searches for a patch to `draft` that makes `witness` pass, and returns it with any doubt about it.
pub fn repaired(draft: &Draft, witness: &Witness, tools: &mut Tools) -> RequestResult<Option<(Patch, Option<Doubt>)>> {
    tools.doing("Repairing the code until your example works");
    let Testimony::Fails(failure) = witness.run(draft, tools.trials(), Detail::Full)? else { return Ok(None) };
    let Some(tested) = witness.added_to(draft)? else { return Ok(None) };
    let Some(proposal) = search(&tested, witness, failure, tools)? else { return Ok(None) };
    let without_witness = |text: &str| text.replacen(&format!("\n\n{}", witness.code), "", 1);
    let files =
        proposal.verified.changes.0.iter().map(|change| (change.path.clone(), without_witness(&change.views()[1])));
    Ok(Some((files.collect(), proposal.doubt)))
}

fn search(tested: &Draft, witness: &Witness, failure: Failure, tools: &mut Tools) -> RequestResult<Option<Proposal>> {
    let cancel = tools.resources.cancel;
    let time = tools.deadline.left().min(MAX_TIME);
    let Some(tester) = tools.trials().tester(&witness.slot.path) else { return Ok(None) };
    tester.set_base(changes_of(tested)?);
    let outcome = Repair::prepare(tested.workspace, tester, vec![failure], None, Clues::default(), cancel)
        .and_then(|repair| repair.search(None, time, cancel, &mut |_| {}));
    tester.set_base(ChangeSet::default());
    match outcome {
        Ok(outcome) => Ok(outcome.proposal),
        Err(RepairError::Workspace(error)) => Err(error.into()),
        // The other proposers do not depend on what keeps repair from working here.
        Err(_) => Ok(None),
    }
}
