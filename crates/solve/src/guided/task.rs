//! Sets up the search for each kind of thing that a model may be asked to write: who proposes, and what counts as proof.

use kinglet_base::ProjectPath;
use kinglet_lang::Language;

use super::place::Place;
use super::postconditions::{Postcondition, dictated};
use super::proof::{ByStructure, Jury, Mutants, Proof, Subject, Unprovable, Witnesses, values_to_test};
use super::propose::{
    Bodies, Definitions, Extent, Files, Guards, Insertions, Proposer, Repairs, Rewrites, Swaps, Tests, find_peers,
};
use super::search::Task;
use super::tools::Tools;
use super::wanted::{self, NewFunction};
use crate::draft::Draft;
use crate::error::{RequestResult, decline};
use crate::request::Request;
use crate::witness::TestSlot;

/// A second place gets candidates only if it has at least this share of the best place's score.
const MIN_RIVAL_WEIGHT: f32 = 0.5;
/// The function to test is one of this many best places.
const MAX_TESTED_RANK: usize = 4;

/// One step of a request, and where it is likeliest to belong.
pub struct Assignment<'a> {
    pub request: &'a Request,
    /// What was asked before, if the request follows on from that.
    pub earlier: Option<&'a str>,
    /// The likeliest places, best first.
    pub places: &'a [Place],
}

impl Assignment<'_> {
    /// Returns the request as the model is told it.
    pub fn wording(&self) -> String {
        match self.earlier {
            Some(earlier) => format!("(Done already: {earlier})\n{}", self.request.brief),
            None => self.request.brief.clone(),
        }
    }

    fn best_place(&self) -> RequestResult<&Place> {
        match self.places.first() {
            Some(best) => Ok(best),
            None => decline("nothing in the project matches those words; name the file or the function"),
        }
    }
}

impl Task {
    fn new(place: impl ToString, proposers: Vec<Box<dyn Proposer>>, proof: impl Proof + 'static) -> Self {
        let proof = Box::new(proof);
        Self { place: place.to_string(), proposers, postconditions: Vec::new(), proof, replaced: Vec::new() }
    }

    fn requiring(mut self, postconditions: impl IntoIterator<Item = Postcondition>) -> Self {
        self.postconditions.extend(postconditions);
        self
    }
}

/// Whether the request asks for a new file or function, rather than for a change to one of `places`.
pub fn is_addition(request: &Request, places: &[Place], draft: &Draft) -> RequestResult<bool> {
    Ok(wanted::new_file(request, draft).is_some() || new_function(request, places, draft)?.is_some())
}

/// Sets up the search for whatever the assignment asks for, other than tests.
pub fn change(assignment: &Assignment, draft: &Draft, tools: &mut Tools) -> RequestResult<Task> {
    let request = assignment.request;
    if let Some(path) = wanted::new_file(request, draft) {
        return file(assignment, path, draft, tools);
    }
    let place = assignment.best_place()?;
    if let Some(function) = new_function(request, assignment.places, draft)?
        && let Some(task) = definition(assignment, &function, draft, tools)?
    {
        return Ok(task);
    }
    if let Some(bodies) = Bodies::of(place, request) {
        tools.decided(format!("Writing the body of {}", place.region));
        return stub(assignment, bodies, draft, tools);
    }
    tools.decided(format!("Looking at {}", place.region));
    let rewrites = || -> Vec<Box<dyn Proposer>> { vec![Box::new(Rewrites::of_whole(place, assignment, Extent::Any))] };
    if !place.is_code() {
        let doubt = "no test can show that a change to this file is what you meant";
        Ok(Task::new(&place.region, rewrites(), Unprovable(doubt)).requiring(dictated(request, draft)?))
    } else if wanted::documentation(request) {
        Ok(Task::new(&place.region, rewrites(), ByStructure).requiring([Postcondition::OnlyDocuments]))
    } else {
        behaviour(assignment, draft, tools)
    }
}

/// Sets up the search for a use of the `parameter` that the function of the assignment has just gained.
pub fn use_parameter(
    assignment: &Assignment,
    parameter: &str,
    draft: &Draft,
    tools: &mut Tools,
) -> RequestResult<Task> {
    Ok(behaviour(assignment, draft, tools)?.requiring([Postcondition::Uses(parameter.to_owned())]))
}

/// Sets up the search for new tests of the best function.
pub fn tests(assignment: &Assignment, draft: &Draft, tools: &mut Tools) -> RequestResult<Task> {
    let request = assignment.request;
    let mention = |place: &Place| request.terms.iter().position(|term| is_named_by(place, term));
    let candidates = assignment.places.iter().take(MAX_TESTED_RANK);
    let is_named = |place: &Place| place.is_named || request.has_word(&place.region.owner);
    let Some(function) = candidates.min_by_key(|place| (!is_named(place), mention(place).unwrap_or(usize::MAX))) else {
        return decline("no function in the project matches those words; name the one to test");
    };
    let named_file = draft.map.files_in_text(&request.brief).into_iter().find(|file| file.is_test()).cloned();
    let file = wanted::new_file(request, draft).or(named_file);
    let subject = Subject::existing(function, draft)?;
    let Some(slot) = TestSlot::find(draft, &subject.home, &subject.names(), request, file.as_ref())? else {
        return decline(
            "tests are written for Python, JavaScript, TypeScript, Rust and Go; for others, use /mode agent",
        );
    };
    tools.decided(format!("Writing tests for {} in {}", function.region, slot.path));
    let proposers: Vec<Box<dyn Proposer>> =
        vec![Box::new(Tests::new(function, &subject.names(), slot.clone(), assignment))];
    let task = if is_named(function) || mention(function).is_some() {
        Task::new(&slot.path, proposers, Mutants::of(function, request, draft, tools)?)
    } else {
        Task::new(&slot.path, proposers, Unprovable("the request does not name the function to test"))
    };
    let errors = dictated(request, draft)?.into_iter().filter(|condition| matches!(condition, Postcondition::Has(_)));
    let values = values_to_test(request).into_iter().map(|value| Postcondition::Has(value.to_owned()));
    Ok(task.requiring(errors).requiring(values))
}

/// Whether `term` is some form of the one word that `function` is called, as "flushing" is of `flush`.
fn is_named_by(function: &Place, term: &str) -> bool {
    term.strip_prefix(function.region.name.trim_end_matches('e'))
        .is_some_and(|ending| ["", "e", "s", "es", "ed", "ing"].contains(&ending))
}

/// Sets up the search for an edit to lines that the user has chosen, and will read.
pub fn rewrite(request: &Request, place: &Place, extent: Extent) -> Task {
    let assignment = Assignment { request, earlier: None, places: &[] };
    Task::new(&place.region, vec![Box::new(Rewrites::of_whole(place, &assignment, extent))], ByStructure)
}

fn new_function(request: &Request, places: &[Place], draft: &Draft) -> RequestResult<Option<NewFunction>> {
    let Some(best) = places.iter().find(|place| place.is_code()) else { return Ok(None) };
    if best.is_route() && wanted::new_flag_or_route(request).is_some() {
        return Ok(Some(NewFunction::default()));
    }
    wanted::new_function(request, best.source.language, draft)
}

/// Sets up the search for a change to what existing code does.
fn behaviour(assignment: &Assignment, draft: &Draft, tools: &mut Tools) -> RequestResult<Task> {
    let request = assignment.request;
    let best = assignment.best_place()?;
    let witnesses = Witnesses::gather(assignment, &Subject::existing(best, draft)?, draft, tools)?;
    let traced = witnesses.failing_place(draft)?.filter(|traced| !tools.is_secret(traced.code()));
    let mut places: Vec<_> = traced.iter().chain([best]).collect();
    let is_rival = |place: &&Place| place.weight >= MIN_RIVAL_WEIGHT && place.is_code() && !place.region.is_test;
    places.extend(assignment.places.iter().skip(1).find(is_rival).filter(|_| !best.is_named));
    places.dedup_by(|a, b| a.region == b.region);

    let swaps = Swaps::new(request, &best.region.name);
    let replaced = swaps.replaced().to_vec();
    let mut proposers: Vec<Box<dyn Proposer>> = vec![Box::new(swaps), Box::new(Guards::new(request, best))];
    let insertions = Box::new(Insertions::new(places[0], request));
    let rewrites = Box::new(Rewrites::of_code(places[0], assignment));
    let repairs = Box::new(Repairs::new(witnesses.dictated()));
    // A guard or a new flag is one statement, which is much quicker to write than its whole function.
    if (insertions.is_shaped() && replaced.is_empty()) || wanted::new_flag_or_route(request).is_some() {
        proposers.extend([insertions as Box<dyn Proposer>, rewrites, repairs]);
    } else {
        proposers.extend([rewrites as Box<dyn Proposer>, repairs, insertions]);
    }
    proposers
        .extend(places[1..].iter().map(|place| Box::new(Rewrites::of_code(place, assignment)) as Box<dyn Proposer>));

    let task = Task { replaced, ..Task::new(&places[0].region, proposers, witnesses) };
    Ok(task
        .requiring([Postcondition::ChangesCode, Postcondition::KeepsDefinitions, Postcondition::UsesNewParameters])
        .requiring(dictated(request, draft)?))
}

/// Sets up the search for a new function. Returns `None` if there is no similar one for it to go beside.
fn definition(
    assignment: &Assignment,
    function: &NewFunction,
    draft: &Draft,
    tools: &mut Tools,
) -> RequestResult<Option<Task>> {
    let mut peers = find_peers(assignment, function, draft)?;
    peers.retain(|peer| !tools.is_secret(peer.code()));
    let Some(peer) = peers.first() else { return Ok(None) };
    let name = if function.name.is_empty() { "it" } else { &function.name };
    tools.decided(format!("Adding {name} after {}", peer.region));

    let witnesses = Witnesses::gather(assignment, &Subject::beside(peer, function, draft)?, draft, tools)?;
    let proposer = Definitions::new(assignment, function, &peers, draft, tools)?.with_examples(witnesses.dictated());
    let defines = (!peer.is_route()).then(|| Postcondition::Defines(function.name.clone()));
    let task = Task::new(&peer.region.path, vec![Box::new(proposer)], witnesses);
    Ok(Some(task.requiring(defines).requiring(dictated(assignment.request, draft)?)))
}

fn stub(assignment: &Assignment, bodies: Bodies, draft: &Draft, tools: &mut Tools) -> RequestResult<Task> {
    let place = assignment.best_place()?;
    let proposers: Vec<Box<dyn Proposer>> = vec![Box::new(bodies)];
    Ok(match Jury::of(place, draft, tools)? {
        Some(jury) => Task::new(&place.region, proposers, jury),
        None => {
            let witnesses = Witnesses::gather(assignment, &Subject::existing(place, draft)?, draft, tools)?;
            Task::new(&place.region, proposers, witnesses)
        }
    })
}

fn file(assignment: &Assignment, path: ProjectPath, draft: &Draft, tools: &mut Tools) -> RequestResult<Task> {
    let request = assignment.request;
    tools.decided(format!("Writing {path}"));
    let language = Language::of_file(&path);
    let proposers: Vec<Box<dyn Proposer>> = vec![Box::new(Files::new(request, &path, draft))];
    let task = match wanted::new_function(request, language, draft)? {
        // A new document or configuration file is what was asked for, and no existing behaviour depends on it.
        _ if !language.has_grammar() => Task::new(&path, proposers, ByStructure),
        Some(function) => {
            let subject = Subject::in_new_file(&path, &function);
            Task::new(&path, proposers, Witnesses::gather(assignment, &subject, draft, tools)?)
        }
        None => Task::new(&path, proposers, Unprovable("the request names no function that could be tried")),
    };
    Ok(task.requiring(dictated(request, draft)?))
}
