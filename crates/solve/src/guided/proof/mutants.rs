//! Proves new tests by breaking the code that they are for. A test that still passes does not check that code.

use kinglet_base::ProjectPath;
use kinglet_lang::{Span, line_number};

use super::{Evidence, Finding, Proof};
use crate::draft::Draft;
use crate::edit::{Edit, Patch};
use crate::error::RequestResult;
use crate::guided::place::Place;
use crate::guided::tools::Tools;
use crate::raises::{Raise, raises_in};
use crate::request::{Cue, Request, shared_terms};

/// At most this many clauses are forced, each both ways.
const MAX_CLAUSES: usize = 3;

static RAISING: Cue = Cue::new("raise*, throw*, panic*, error*, exception*");
/// Introduces the particular case that a test is to show.
static CASE: Cue = Cue::new("that, where, when, if, showing, with, unless, checks, makes sure");

/// The function with one of its conditions forced.
struct Mutant {
    /// Replaces the condition in the function's code.
    edit: Edit,
    /// Says what was done, in words that follow "if".
    description: String,
}

/// The ways of breaking a function, in what a request speaks of, that the existing tests miss.
pub struct Mutants {
    path: ProjectPath,
    survivors: Vec<Mutant>,
    /// The function's code, by which it is found again in a file that has gained tests.
    code: String,
    /// Whether the request describes one case without giving its values, so that only a mutant can show that it is tested.
    needs_mutant: bool,
}

impl Mutants {
    pub fn of(function: &Place, request: &Request, draft: &Draft, tools: &mut Tools) -> RequestResult<Self> {
        tools.doing("Finding what the tests miss");
        let mut mutants = Self {
            path: function.region.path.clone(),
            survivors: Vec::new(),
            code: function.code().to_owned(),
            needs_mutant: request.says(&CASE) && values_to_test(request).is_empty(),
        };
        for mutant in forced_conditions(function, request) {
            if !mutants.is_caught(&mutant, draft, tools)? {
                mutants.survivors.push(mutant);
            }
        }
        Ok(mutants)
    }

    fn is_caught(&self, mutant: &Mutant, draft: &Draft, tools: &mut Tools) -> RequestResult<bool> {
        let broken = mutant.edit.apply(&self.code).unwrap_or_default();
        let text = draft.source(&self.path)?.text.replacen(&self.code, &broken, 1);
        Ok(tools.trials().breakage(&draft.with(Patch::from([(self.path.clone(), text)])))?.is_some())
    }
}

impl Proof for Mutants {
    fn is_possible(&self) -> bool {
        !(self.needs_mutant && self.survivors.is_empty())
    }

    fn examine(&mut self, candidate: &Draft, tools: &mut Tools) -> RequestResult<Finding> {
        if !self.is_possible() {
            return Ok(Finding::Unproven(
                "nothing shows that the new tests are about the case that you describe".to_owned(),
            ));
        }
        let mut lines = Vec::new();
        for mutant in &self.survivors {
            if !self.is_caught(mutant, candidate, tools)? {
                return Ok(Finding::Unproven(format!("the new tests also pass if {}", mutant.description)));
            }
            lines.push(format!("The new tests fail if {}, which no test noticed before.", mutant.description));
        }
        Ok(Finding::Proven(Evidence { lines, witness: None }))
    }
}

/// Returns the strings and the numbers that a request gives, which its tests must have.
pub fn values_to_test(request: &Request) -> Vec<&str> {
    let strings = request.quoted().into_iter().filter(|text| !request.brief.contains(&format!("`{text}`")));
    strings.chain(request.numbers()).collect()
}

/// Forces the condition of `function` that the request is about both ways, clause by clause. It is the one that leads
/// to an error of which the request speaks, or else the one with the most of its words.
fn forced_conditions(function: &Place, request: &Request) -> Vec<Mutant> {
    let text = &function.source.text;
    let anatomy = function.source.syntax().anatomy(&function.span);
    let terms = request.terms_besides(&function.region.name);
    let matches = |condition: &&Span| shared_terms(&terms, &text[(*condition).clone()]).len();
    let mut raises = raises_in(&function.source, &function.span);
    raises.retain(|_| request.says(&RAISING));
    let is_named = |raise: &Raise| raise.class.clone().is_some_and(|class| request.has_word(&text[class]));
    if raises.iter().any(is_named) {
        raises.retain(is_named);
    }
    let guards: Vec<_> = raises.iter().filter_map(|raise| raise.condition.as_ref()).collect();
    let worded = anatomy.conditions.iter().max_by_key(matches).filter(|best| matches(best) > 0);
    let Some(best) = guards.into_iter().max_by_key(matches).or(worded) else { return Vec::new() };
    let clauses: Vec<_> =
        anatomy.clauses.iter().filter(|clause| best.contains(&clause.start) && matches(clause) > 0).collect();
    let meant = if clauses.is_empty() { vec![best] } else { clauses };
    let truths = if function.source.language.is_python() { ["True", "False"] } else { ["true", "false"] };
    let mut mutants = Vec::new();
    for condition in meant.into_iter().take(MAX_CLAUSES) {
        let in_function = condition.start - function.span.start..condition.end - function.span.start;
        let place = format!("`{}` in line {}", &text[condition.clone()], line_number(text, condition.start));
        mutants.extend(truths.map(|truth| Mutant {
            edit: Edit::new(in_function.clone(), format!("({truth})")),
            description: format!("{place} is always {truth}"),
        }));
    }
    mutants
}
