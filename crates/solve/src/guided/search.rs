//! The search for a change that does what one step asks.
//!
//! The proposers take turns. Each candidate is screened, held to the postconditions, put to the proof, and only then
//! given the project's whole suite. The first to be proven ends the search, and the first that merely breaks nothing
//! is kept as a guess. Later turns seldom do better than the first, so there are none if nothing could be proven.

use kinglet_base::wording::count;
use kinglet_base::{FileChange, ProjectPath};
use kinglet_model::ModelError;
use std::cmp::Reverse;
use std::collections::{HashSet, VecDeque};

use super::postconditions::{Difference, Postcondition};
use super::proof::{Evidence, Finding, Proof};
use super::propose::Proposer;
use super::tools::Tools;
use super::verification::{Verified, verify};
use crate::draft::Draft;
use crate::edit::Patch;
use crate::error::{RequestError, RequestResult, decline};
use crate::operation::ValueChange;
use crate::request::Request;
use crate::verify::syntax_error;

/// The user is told of at most this many reasons for which candidates were rejected.
const MAX_REPORTED_REASONS: usize = 3;

/// What to search for, and how.
pub struct Task {
    /// Where the change is looked for, as the user is told if none is found.
    pub place: String,
    pub proposers: Vec<Box<dyn Proposer>>,
    pub postconditions: Vec<Postcondition>,
    pub proof: Box<dyn Proof>,
    /// The values that the request replaces. Tests that expect them may be updated.
    pub replaced: Vec<ValueChange>,
}

/// A candidate that breaks nothing.
pub struct Found<'d> {
    pub verified: Verified<'d>,
    /// What shows that it does what was asked, or else why that is only a guess.
    pub proof: Result<Evidence, String>,
}

struct Search<'s, 'd> {
    task: Task,
    request: &'s Request,
    base: &'s Draft<'d>,
    rejected: HashSet<Patch>,
    /// The reason for each rejection, in words that follow "it".
    reasons: Vec<String>,
    guess: Option<Found<'d>>,
}

/// Searches for a change to `base` that does what `task` asks.
pub fn search<'d>(task: Task, request: &Request, base: &Draft<'d>, tools: &mut Tools) -> RequestResult<Found<'d>> {
    let mut search = Search { task, request, base, rejected: HashSet::new(), reasons: Vec::new(), guess: None };
    match search.run(tools) {
        Ok(Some(proven)) => return Ok(proven),
        Ok(None) => {}
        // Time is up, and the user has not cancelled.
        Err(RequestError::Model(ModelError::Cancelled)) if !tools.resources.cancel.is_cancelled() => {}
        Err(error) => return Err(error),
    }
    match search.guess.take() {
        Some(guess) => Ok(guess),
        None => decline(search.failure(tools.deadline.cancel.is_cancelled())),
    }
}

impl<'d> Search<'_, 'd> {
    fn run(&mut self, tools: &mut Tools) -> RequestResult<Option<Found<'d>>> {
        let mut proposers = VecDeque::from(std::mem::take(&mut self.task.proposers));
        while let Some(mut proposer) = proposers.pop_front().filter(|_| !tools.deadline.cancel.is_cancelled()) {
            let Some(patches) = proposer.propose(self.base, tools)? else { continue };
            for patch in patches {
                if let Some(proven) = self.consider(patch, tools)? {
                    return Ok(Some(proven));
                }
                if self.guess.is_some() && !self.task.proof.is_possible() {
                    return Ok(None);
                }
            }
            if self.task.proof.is_possible() {
                proposers.push_back(proposer);
            }
        }
        Ok(None)
    }

    /// Judges one candidate, and returns it if it is proven.
    fn consider(&mut self, patch: Patch, tools: &mut Tools) -> RequestResult<Option<Found<'d>>> {
        if self.rejected.contains(&patch) {
            return Ok(None);
        }
        let draft = match self.screen(&patch)? {
            Ok(draft) => draft,
            Err(reason) => return self.reject(patch, reason),
        };
        tools.doing("Testing a candidate");
        let proof = match self.task.proof.examine(&draft, tools)? {
            Finding::Refuted(reason) => return self.reject(patch, reason),
            Finding::Unproven(_) if self.guess.is_some() => return Ok(None),
            Finding::Unproven(doubt) => Err(doubt),
            Finding::Proven(evidence) => Ok(evidence),
        };
        // Most candidates break a test, which the affected tests alone show sooner.
        if self.task.replaced.is_empty()
            && let Some(breakage) = tools.trials().breakage(&draft)?
        {
            return self.reject(patch, breakage);
        }
        let verified = match verify(draft, &self.task.replaced, self.request, tools)? {
            Ok(verified) => verified,
            Err(reason) => return self.reject(patch, reason),
        };
        let found = Found { verified, proof };
        if found.proof.is_ok() {
            return Ok(Some(found));
        }
        self.guess = Some(found);
        Ok(None)
    }

    /// Returns the draft with `patch` and the imports that it needs, or else why it is not worth running.
    fn screen(&self, patch: &Patch) -> RequestResult<Result<Draft<'d>, String>> {
        let mut draft = self.base.clone();
        let mut shortfalls = Vec::new();
        for (path, text) in patch {
            let old = self.base.source(path)?;
            let before = Some(old.text.clone().into_bytes());
            if syntax_error(&FileChange { path: path.clone(), before, after: Some(text.clone().into_bytes()) })
                .is_some()
            {
                return Ok(Err("did not parse".to_owned()));
            }
            let Some(text) = draft.with(patch_without(patch, path)).with_imports(path, text.clone())? else {
                return Ok(Err("used a name that does not exist".to_owned()));
            };
            draft.write(path.clone(), text);
            let difference = Difference { old: &old, new: &*draft.source(path)? };
            shortfalls.push(self.task.postconditions.iter().find_map(|condition| condition.failure(&difference)));
        }
        // One file has the change that was asked for. Any others only declare or export it.
        let shortfall = shortfalls.into_iter().min().flatten();
        Ok(shortfall.map_or(Ok(draft), Err))
    }

    fn reject(&mut self, patch: Patch, reason: String) -> RequestResult<Option<Found<'d>>> {
        tracing::debug!(reason, "rejected a candidate");
        self.rejected.insert(patch);
        self.reasons.push(reason);
        Ok(None)
    }

    /// Tells the user that nothing was found, and the commonest reasons.
    fn failure(&self, is_out_of_time: bool) -> String {
        let times = |reason: &String| self.reasons.iter().filter(|other| *other == reason).count();
        let mut reasons: Vec<_> = self.reasons.iter().collect();
        reasons.sort_by_key(|reason| (Reverse(times(reason)), *reason));
        reasons.dedup();
        let listed: Vec<_> =
            reasons.iter().take(MAX_REPORTED_REASONS).map(|why| format!("{} {why}", times(why))).collect();
        let what_happened = match self.reasons.len() {
            0 if is_out_of_time => "the model finished no attempt within guided.seconds".to_owned(),
            0 => "the model changed nothing".to_owned(),
            tried => format!("of {}, {}", count(tried, "attempt"), listed.join(", ")),
        };
        let remedy = if self.task.proof.has_examples() {
            "say how the code should do it"
        } else {
            "name the function and give an example of a call with its result"
        };
        format!(
            "could not do that in {} ({what_happened}), so nothing was changed; {remedy}, or use a larger model",
            self.task.place
        )
    }
}

fn patch_without(patch: &Patch, path: &ProjectPath) -> Patch {
    patch.iter().filter(|(other, _)| *other != path).map(|(other, text)| (other.clone(), text.clone())).collect()
}
