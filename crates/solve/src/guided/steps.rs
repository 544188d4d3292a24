//! Carries out a request step by step, in one draft.
//!
//! Invariant: no step is dropped. Each is done exactly, or proven, or makes the whole change a guess, or ends the request.

use kinglet_base::{ChangeSet, FileChange};
use kinglet_index::Region;
use kinglet_lang::DefinitionKind;

use super::conversation::{Earlier, subject};
use super::place::Place;
use super::proof::Evidence;
use super::search::{Task, search};
use super::task::{self, Assignment};
use super::tools::Tools;
use super::verification::{Verified, verify};
use super::{locate, wanted};
use crate::draft::Draft;
use crate::error::{RequestResult, decline};
use crate::operation::{self, Step, ValueChange};
use crate::request::Request;
use crate::trials::changes_of;
use crate::verify::Verdict;
use crate::witness::Witness;

/// Narrows a list of likely places, best first, by asking the user.
pub type PickPlace<'p> = &'p dyn Fn(Vec<Place>) -> RequestResult<Vec<Place>>;

/// A change that breaks no check or test, which the user may accept. Nothing has been written yet.
#[derive(Debug)]
pub struct ProposedChange {
    /// The files as they are, and as they would be.
    pub changes: ChangeSet,
    /// What the checks and the tests showed, and what they did not cover.
    pub verdict: Verdict,
    /// What shows that the change does what was asked, as lines for the user.
    pub evidence: Vec<String>,
    /// Why the change is only a guess, if it is.
    pub doubt: Option<String>,
    /// Things that the request may also mean, and that the change does not do.
    pub caveats: Vec<String>,
    /// The further change that adds the witness as a test, once `changes` are applied.
    pub test: Option<FileChange>,
}

impl ProposedChange {
    pub(super) fn of(verified: Verified) -> Self {
        let Verified { changes, verdict, .. } = verified;
        Self { changes, verdict, evidence: Vec::new(), doubt: None, caveats: Vec::new(), test: None }
    }
}

/// A request, as far as it has been carried out.
struct Work<'r, 'd> {
    request: &'r Request,
    draft: Draft<'d>,
    /// The places that the conversation is about, if the request follows on from it.
    subject: Vec<Place>,
    /// What was asked before, if the request follows on from it.
    earlier_request: Option<&'r str>,
    /// The last verification, if the draft has not changed since.
    verified: Option<Verified<'d>>,
    replaced: Vec<ValueChange>,
    evidence: Vec<String>,
    witness: Option<Box<Witness>>,
    doubt: Option<String>,
    caveats: Vec<String>,
}

/// Carries out every step of `request`.
pub fn carry_out(
    request: &Request,
    earlier: Option<&Earlier>,
    project: &Draft,
    tools: &mut Tools,
    pick: PickPlace,
) -> RequestResult<ProposedChange> {
    let mut work = Work::new(request, earlier, project)?;
    if request.is_cut() {
        work.doubt = Some("the request is too long to be read to its end".to_owned());
    }
    let start = work.draft.patch();
    let (test_steps, code_steps): (Vec<_>, Vec<_>) =
        request.steps().into_iter().partition(|step| wanted::tests(step, request));

    let mut open_steps = Vec::new();
    for step in &code_steps {
        if !work.perform(step, tools)? {
            open_steps.push(step.brief.as_str());
        }
    }
    if open_steps.len() == code_steps.len() && !open_steps.is_empty() {
        work.change(request.clone(), tools, pick)?;
    } else if !open_steps.is_empty() {
        work.change(Request::new(&open_steps.join("\n")), tools, pick)?;
    }
    if !test_steps.is_empty() {
        work.add_tests(tools, pick)?;
    }
    if work.draft.patch() == start || changes_of(&work.draft)?.0.is_empty() {
        return decline("it is like that already, so nothing was changed");
    }
    work.conclude(tools)
}

impl<'r, 'd> Work<'r, 'd> {
    /// Starts from the change that was last shown, if the request corrects that, and otherwise from the project.
    fn new(request: &'r Request, earlier: Option<&'r Earlier>, project: &Draft<'d>) -> RequestResult<Self> {
        let resumed = earlier.map(|earlier| earlier.resumed(project)).transpose()?.flatten();
        let subject = match &resumed {
            Some(resumed) => subject(request, earlier, resumed)?,
            None => Vec::new(),
        };
        let earlier = earlier.filter(|_| !subject.is_empty());
        Ok(Self {
            request,
            draft: resumed.filter(|_| earlier.is_some()).unwrap_or_else(|| project.clone()),
            subject,
            earlier_request: earlier.map(|earlier| earlier.request.as_str()),
            verified: None,
            replaced: Vec::new(),
            evidence: Vec::new(),
            witness: None,
            doubt: earlier.filter(|earlier| earlier.was_guess).map(|_| "it builds on the last guess".to_owned()),
            caveats: Vec::new(),
        })
    }

    /// Does `order` as an exact operation, and returns false if it is none.
    fn perform(&mut self, order: &Request, tools: &mut Tools) -> RequestResult<bool> {
        let step = Step { order, whole: self.request, subject: self.subject.first().map(|place| &place.region) };
        let Some(done) = operation::perform(&step, &mut self.draft, tools.trials())? else { return Ok(false) };
        tools.decided(done.summary);
        self.verified = None;
        self.caveats.extend(done.caveats);
        self.replaced.extend(done.replaced);
        if let Some((function, parameter)) = done.unused_parameter {
            let places = self.find_again(&function)?;
            let assignment = Assignment { request: self.request, earlier: self.earlier_request, places: &places };
            let task = task::use_parameter(&assignment, &parameter, &self.draft, tools)?;
            self.search(task, self.request, tools)?;
        }
        Ok(true)
    }

    /// Has the model do `request`, once for each function that it lists.
    fn change(&mut self, mut request: Request, tools: &mut Tools, pick: PickPlace) -> RequestResult<()> {
        let listed = listed_functions(&request, &self.draft)?;
        if listed.len() > 1 {
            for function in listed {
                let places = self.find_again(&function)?;
                self.change_at(&request, &places, tools)?;
            }
            return Ok(());
        }
        let mut places = self.places(&mut request, tools)?;
        if let Some(constructor) = locate::constructor_called(&request, &places, &self.draft)? {
            places.insert(0, constructor);
        }
        // A test or a type may have the request's words, but what the code does is decided elsewhere.
        let is_passive = |place: &Place| place.region.is_test || place.region.kind == DefinitionKind::Type;
        places.sort_by_key(|place| is_passive(place) && !place.is_named);
        if task::is_addition(&request, &places, &self.draft)? {
            return self.change_at(&request, &places, tools);
        }
        if let Some(word) = locate::unknown_subject(&request, &places, &self.draft) {
            return decline(format!("the project does not have the word \"{word}\"; name the file or the function"));
        }
        self.change_at(&request, &pick(places)?, tools)
    }

    fn change_at(&mut self, request: &Request, places: &[Place], tools: &mut Tools) -> RequestResult<()> {
        tools.restart_clock();
        let assignment = Assignment { request, earlier: self.earlier_request, places };
        let task = task::change(&assignment, &self.draft, tools)?;
        self.search(task, request, tools)
    }

    /// Adds the witness of the request's other steps as a test, or else has the model write tests.
    fn add_tests(&mut self, tools: &mut Tools, pick: PickPlace) -> RequestResult<()> {
        if let Some(witness) = self.witness.take()
            && let Some(tested) = witness.added_to(&self.draft)?
        {
            self.draft = tested;
            self.verified = None;
            return Ok(());
        }
        let mut request = self.request.clone();
        let mut places = self.places(&mut request, tools)?;
        places.retain(Place::is_function);
        let places = pick(places)?;
        tools.restart_clock();
        let assignment = Assignment { request: &request, earlier: self.earlier_request, places: &places };
        let task = task::tests(&assignment, &self.draft, tools)?;
        self.search(task, &request, tools)
    }

    fn places(&self, request: &mut Request, tools: &mut Tools) -> RequestResult<Vec<Place>> {
        match self.subject.first().filter(|subject| !tools.is_secret(subject.code())) {
            Some(subject) => self.find_again(&subject.region),
            None => locate::places(request, &self.draft, tools),
        }
    }

    /// Returns the place of `region` in the draft, whose edits may have moved it.
    fn find_again(&self, region: &Region) -> RequestResult<Vec<Place>> {
        let moved = locate::in_draft(region.clone(), &self.draft)?;
        moved.into_iter().map(|region| Place::at(region, &self.draft)).collect()
    }

    fn search(&mut self, mut task: Task, request: &Request, tools: &mut Tools) -> RequestResult<()> {
        // On a slow machine, writing the witnesses may have used up the time.
        tools.restart_clock();
        task.replaced.extend(self.replaced.clone());
        let found = search(task, request, &self.draft, tools)?;
        match found.proof {
            Ok(Evidence { lines, witness }) => {
                self.evidence.extend(lines);
                self.witness = witness;
            }
            Err(doubt) => self.doubt = Some(doubt),
        }
        self.draft = found.verified.draft.clone();
        self.verified = Some(found.verified);
        Ok(())
    }

    fn conclude(mut self, tools: &mut Tools) -> RequestResult<ProposedChange> {
        let verified = match self.verified.take() {
            Some(verified) => verified,
            None => match verify(self.draft.clone(), &self.replaced, self.request, tools)? {
                Ok(verified) => verified,
                Err(reason) => {
                    return decline(format!(
                        "that change {reason}, so nothing was changed; if that is to be expected, pass --no-verify"
                    ));
                }
            },
        };
        let test = self.witness.map(|witness| as_test(&witness, &verified)).transpose()?.flatten();
        Ok(ProposedChange {
            evidence: self.evidence,
            doubt: self.doubt,
            caveats: self.caveats,
            test,
            ..ProposedChange::of(verified)
        })
    }
}

/// Returns the change that adds `witness` to a project which has the `verified` change.
fn as_test(witness: &Witness, verified: &Verified) -> RequestResult<Option<FileChange>> {
    let Some(tested) = witness.added_to(&verified.draft)? else { return Ok(None) };
    let of_test_file = |changes: &ChangeSet| changes.0.iter().find(|change| change.path == witness.slot.path).cloned();
    let test = of_test_file(&changes_of(&tested)?);
    Ok(match of_test_file(&verified.changes) {
        Some(earlier) => test.map(|test| FileChange { before: earlier.after, ..test }),
        None => test,
    })
}

/// Returns the functions that the request lists as its subject, as in "load and save should take a Path".
fn listed_functions(request: &Request, draft: &Draft) -> RequestResult<Vec<Region>> {
    let list = lazy_regex::regex!(r"^ ?(?:both )?(?:`?[\w.]+(?:\(\))?`?(?:, and |, | and ))+`?[\w.]+");
    let Some(list) = list.find(request.without_verb()) else { return Ok(Vec::new()) };
    let mut functions = Vec::new();
    for token in Request::new(list.as_str()).tokens() {
        let mut symbols = draft.symbols(token.text)?.into_iter();
        functions.extend(symbols.find(|symbol| symbol.kind == DefinitionKind::Function && !symbol.is_test));
    }
    Ok(functions)
}
