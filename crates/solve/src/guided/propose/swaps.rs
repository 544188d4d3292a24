//! Proposes to replace a string in the code, when a request says that a call gives that string and should give another.

use kinglet_lang::{Language, WordKind, words};

use super::Proposer;
use crate::draft::Draft;
use crate::edit::{Edit, Patch};
use crate::error::RequestResult;
use crate::guided::tools::Tools;
use crate::operation::ValueChange;
use crate::request::{Expectation, Request};

/// At most this many occurrences of the string are tried.
const MAX_CANDIDATES: usize = 4;

pub struct Swaps(Vec<ValueChange>);

impl Swaps {
    pub fn new(request: &Request, subject: &str) -> Self {
        let unquoted = |literal: &str| literal.trim_matches(['"', '\'']).to_owned();
        let changes = request.examples(subject, false).into_iter().filter_map(|example| {
            let Expectation::Value(new) = &example.expectation else { return None };
            Some(ValueChange { old: unquoted(&example.present?), new: unquoted(new) })
        });
        Self(changes.filter(|change| !change.old.is_empty()).collect())
    }

    /// Returns each result that the request wants replaced.
    pub fn replaced(&self) -> &[ValueChange] {
        &self.0
    }
}

impl Proposer for Swaps {
    fn propose(&mut self, draft: &Draft, _: &mut Tools) -> RequestResult<Option<Vec<Patch>>> {
        let Some(ValueChange { old, new }) = self.0.pop() else { return Ok(None) };
        let mut patches = Vec::new();
        for path in
            draft.containing(&old).into_iter().filter(|path| !path.is_test() && Language::of_file(path).has_grammar())
        {
            let source = draft.source(&path)?;
            let strings =
                words(&source.text).filter(|word| word.kind == WordKind::Quoted && !source.is_in_test(word.span.start));
            let insides = strings.map(|string| string.span.start + 1..string.span.end - 1);
            let edits =
                insides.filter(|inside| source.text[inside.clone()] == old).map(|inside| Edit::new(inside, &new));
            patches.extend(edits.filter_map(|edit| Some(Patch::from([(path.clone(), edit.apply(&source.text)?)]))));
        }
        patches.truncate(MAX_CANDIDATES);
        Ok(Some(patches))
    }
}
