//! Proposes bodies for a function that has only a signature and a description.

use kinglet_base::indentation;
use kinglet_lang::{Span, line_end};

use super::{Proposer, replacing};
use crate::draft::Draft;
use crate::edit::Patch;
use crate::error::RequestResult;
use crate::guided::place::Place;
use crate::guided::tools::Tools;
use crate::listing::last_lines;
use crate::placeholders::{missing_body, says_unimplemented};
use crate::prompting::Blank;
use crate::request::Request;

/// The model is shown about this much code above the stub, and as much below it.
const CONTEXT_BYTES: usize = 1200;
const BODY_TOKENS: usize = 200;
/// The model writes this many bodies in each turn. Most stubs need only the first.
const SAMPLES_BY_TURN: [usize; 6] = [6, 12, 16, 16, 16, 16];

pub struct Bodies {
    stub: Place,
    /// The span of the function in its file, from its heading on, which a candidate replaces.
    function: Span,
    blank: Blank,
    turn: usize,
}

impl Bodies {
    /// Returns `None` unless `place` is a function without a body, and one that `request` names.
    pub fn of(place: &Place, request: &Request) -> Option<Self> {
        if !place.is_function() || !(place.is_named || request.has_word(&place.region.name)) {
            return None;
        }
        let text = &place.source.text;
        let heading = place.heading();
        let body = missing_body(&place.source.syntax(), heading..place.span.end)?;
        let context_end = line_end(text, (body.end + CONTEXT_BYTES).min(text.len()));
        let blank = Blank {
            task: request.brief.clone(),
            language: place.language_name(),
            context: last_lines(&text[..heading], CONTEXT_BYTES).to_owned(),
            opening: text[heading.min(body.start)..body.start].to_owned(),
            below: Some(text[body.end..context_end].to_owned()),
            is_prose: false,
            is_definition: true,
            last_words: Vec::new(),
            max_tokens: BODY_TOKENS,
        };
        Some(Self { stub: place.clone(), function: heading..body.end, blank, turn: 0 })
    }

    /// Whether `code` is the function with a body, at its old indentation, rather than one more stub.
    fn is_real_function(&self, code: &str) -> bool {
        let opening = self.blank.opening.as_str();
        code.len() > opening.len()
            && !says_unimplemented(&code[code.floor_char_boundary(opening.len())..])
            && indentation(code) == indentation(opening)
    }
}

impl Proposer for Bodies {
    fn propose(&mut self, _: &Draft, tools: &mut Tools) -> RequestResult<Option<Vec<Patch>>> {
        let Some(&count) = SAMPLES_BY_TURN.get(self.turn) else { return Ok(None) };
        tools.doing("Writing candidates");
        let mut functions = tools.fill(&self.blank, count, self.turn as u32)?;
        self.turn += 1;
        functions.retain(|code| self.is_real_function(code));
        Ok(Some(functions.iter().map(|code| replacing(&self.stub, self.function.clone(), code)).collect()))
    }
}
