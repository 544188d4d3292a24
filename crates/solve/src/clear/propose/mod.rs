//! Proposes edits for a finding: the checker's own, then the program's templates, then the model's.
//!
//! A template that replaces text by a pattern is a row in `data/findings.toml`. One that needs the syntax tree or the
//! project is a function that is named in `TEMPLATES`.

mod annotations;
mod arms;
mod endings;
mod formatting;
mod locals;
mod methods;
mod model;
mod names;
mod narrowing;
mod python;
mod results;
mod rules;
mod signatures;
mod slots;
mod suggestions;
mod values;
mod wrapping;

pub use model::ModelSource;

use super::candidate::{Candidate, Origin, Spot};
use super::proof::Judge;
use crate::error::RequestResult;
use crate::search::Deadline;
use model::Writer;
use signatures::RecordedHints;

/// Gives the candidates of one kind, best first. There are none for a finding of another kind.
type Template = fn(&Spot) -> Vec<Candidate>;

/// The sources of the program's candidates, in the order in which they are tried.
const TEMPLATES: &[Template] = &[
    names::follow_users_edit,
    suggestions::safe,
    rules::by_pattern,
    names::import,
    slots::fill,
    results::take_new_result,
    results::hoist_call,
    arms::by_analogy,
    python::chain_exception,
    python::convert_result,
    python::merge_ifs,
    endings::final_return,
    formatting::f_string,
    locals::rename,
    locals::copy_parameter,
    wrapping::wrap_line,
    annotations::from_peers,
    narrowing::narrow,
    annotations::widen,
    suggestions::unsure,
    suggestions::incomplete,
    names::respell,
    values::convert,
    annotations::declare_what_is_there,
];

pub fn by_template(spot: &Spot) -> Vec<Candidate> {
    TEMPLATES.iter().flat_map(|template| template(spot)).collect()
}

pub struct Proposers<'p> {
    writer: Writer<'p>,
    hints: RecordedHints,
    /// How far the work has come, for the user to see while the model writes.
    pub progress: String,
}

impl<'p> Proposers<'p> {
    pub fn new(model: &'p mut dyn ModelSource, is_secret: fn(&str) -> bool, deadline: Deadline) -> Self {
        Self {
            writer: Writer::new(model, is_secret, deadline),
            hints: RecordedHints::default(),
            progress: String::new(),
        }
    }

    pub fn by_program(&mut self, spot: &Spot, judge: &mut Judge) -> RequestResult<Vec<Candidate>> {
        let mut candidates = by_template(spot);
        candidates.extend(self.hints.candidate(spot, judge)?);
        Ok(candidates)
    }

    /// Whether the program has an edit for the finding without running anything.
    pub fn has_template(spot: &Spot) -> bool {
        signatures::is_missing(spot) || !by_template(spot).is_empty()
    }

    /// Returns the model's candidates. If it cannot be asked, `obstacle` is given the reason.
    pub fn by_model(
        &mut self,
        spot: &Spot,
        judge: &mut Judge,
        obstacle: &mut Option<String>,
    ) -> RequestResult<Vec<Candidate>> {
        if rules::needs_a_person(spot) {
            obstacle.get_or_insert_with(|| "it takes a decision of yours".to_owned());
            return Ok(Vec::new());
        }
        let recorded = self.hints.of_function(spot, judge)?;
        let announce = || {
            judge.tell(format!(
                "{}; asking the model about {}:{}",
                self.progress, spot.finding.path, spot.finding.start.line
            ))
        };
        let mut asking = self.writer.about(spot, &announce);
        let candidates = match recorded {
            Some(recorded) => signatures::by_model(spot, &recorded, &mut asking),
            None => annotations::by_model(spot, &mut asking)
                .or_else(|| arms::by_model(spot, &mut asking))
                .or_else(|| methods::by_model(spot, &mut asking))
                .or_else(|| slots::by_model(spot, &mut asking))
                .unwrap_or_else(|| model::rewrite(spot, &mut asking)),
        };
        if let Some(reason) = asking.obstacle {
            *obstacle = Some(reason.to_owned());
        }
        Ok(candidates.into_iter().map(|candidate| candidate.by(Origin::Model)).collect())
    }
}
