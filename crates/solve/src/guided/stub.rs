//! Writes the body of a function that has only a signature and a description.

use kinglet_index::Region;
use kinglet_lang::{Kind, Span, Syntax, line_end, line_offset};
use kinglet_runner::{Failure, TestId};
use kinglet_workspace::edit::indentation;
use std::collections::HashSet;

use super::asking::{Blank, by_agreement};
use super::places::Place;
use super::{Guide, Guided, Offer, Request};
use crate::edit::{Edit, Patch};
use crate::listing::last_lines;
use crate::placeholders::{PLACEHOLDERS, missing_body};

const CONTEXT_BYTES: usize = 1200;
const BODY_TOKENS: usize = 260;
const SAMPLES: usize = 16;
/// With tests to judge it, the likeliest body is tried alone first. Without, a few must agree.
const FIRST_SAMPLES: [usize; 2] = [1, 4];
const MOST_ROUNDS: u32 = 30;

impl Place {
    /// From the end of the signature and docstring, to the end of the place.
    fn missing_body(&self) -> Option<Span> {
        let (text, language) = (&self.source.text, self.source.language);
        let function = line_offset(text, self.region.heading)..self.span.end;
        (self.region.kind == Kind::Function).then(|| missing_body(&Syntax::parse(language, text), function))?
    }

    pub(super) fn is_stub_for(&self, request: &Request) -> bool {
        (self.is_named || request.has_word(&self.region.name)) && self.missing_body().is_some()
    }
}

impl Guide<'_, '_> {
    pub(super) fn fill_stub(&mut self, place: &Place) -> Guided<Offer> {
        let (text, path) = (&place.source.text, &place.region.path);
        let (body, heading) =
            (place.missing_body().unwrap_or(place.span.clone()), line_offset(text, place.region.heading));
        self.decided(format!("Writing the body of {}", place.region));
        let blank = Blank {
            task: self.request.brief.clone(),
            language: place.source.language.name,
            context: last_lines(&text[..heading], CONTEXT_BYTES).to_owned(),
            opening: text[heading.min(body.start)..body.start].to_owned(),
            below: Some(&text[body.end..line_end(text, (body.end + CONTEXT_BYTES).min(text.len()))]),
            is_prose: false,
            is_definition: true,
            max_tokens: BODY_TOKENS,
        };
        let (mut seen, its_tests) = (HashSet::new(), self.tests_failing_in(place)?);
        let offer = self.rounds(MOST_ROUNDS, |guide, round| {
            guide.doing(format!("Writing candidates ({} so far)", seen.len()));
            let count = if round == 0 { FIRST_SAMPLES[usize::from(its_tests.is_empty())] } else { SAMPLES };
            for code in by_agreement(guide.fill(&blank, count, round)?, |_| 0.0) {
                let is_empty = code.len() <= blank.opening.len()
                    || PLACEHOLDERS
                        .iter()
                        .any(|it| code[code.floor_char_boundary(blank.opening.len())..].to_lowercase().contains(it));
                if is_empty || indentation(&code) != indentation(&blank.opening) || !seen.insert(code.clone()) {
                    continue;
                }
                let filled = Edit::new(heading..body.end, code).apply(text).unwrap_or_default();
                let Some(filled) = guide.sound(path, filled)? else { continue };
                if let Some(offer) = guide.passing(&its_tests, &Patch::from([(path.clone(), filled)]))? {
                    return Ok(Some(offer));
                }
            }
            Ok(None)
        })?;
        offer.map_or_else(|| self.gave_up(&place.region), Ok)
    }

    fn tests_failing_in(&mut self, stub: &Place) -> Guided<Vec<TestId>> {
        let Region { path, lines, name, .. } = &stub.region;
        let touched = self.files.changes(&Patch::from([(path.clone(), format!("{}\n", stub.source.text))]));
        let is_its = |failure: &Failure| {
            failure.frames.iter().any(|frame| frame.path == *path && lines.contains(&frame.line))
                || failure.detail.contains(name)
        };
        let failures = self.means.trials.old_failures(&touched.unwrap_or_default(), self.means.cancel)?;
        Ok(failures.into_iter().filter(is_its).map(|failure| failure.id).collect())
    }

    fn passing(&mut self, tests: &[TestId], patch: &Patch) -> Guided<Option<Offer>> {
        if let Some(screening) = self.screened(patch)? {
            let unmet = tests.iter().find(|test| !screening.after.passes(test));
            if let Some(why) = screening.broken().or(unmet.map(|test| format!("failed {test}"))) {
                return Ok(self.means.trials.reject(why));
            }
        }
        self.confirmed(patch)
    }
}
