//! Ways of coming up with an edit to a site.

pub mod forks;
pub mod hints;
pub mod mutations;
pub mod omissions;
pub mod recent;
pub mod rewrites;
pub mod stock;

use kinglet_lang::{Span, line_end, line_start, words};
use std::collections::BTreeMap;

use crate::patch::Edit;
use crate::site::Site;
use stock::Stock;

/// What each run of three words that the project already has does for an edit's chance.
const FAMILIAR: f32 = 1.8;
const MOST_FAMILIAR: usize = 4;
/// The chance that a slip was copied to the like places near it, beside that of its being made once.
const COPIED: f32 = 0.3;
const COPIED_WITHIN_BYTES: usize = 240;

#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub edit: Edit,
    /// A rough chance that this is the fix, given that the fault is in its site.
    pub chance: f32,
}

/// Edits of one kind, weighed against each other.
struct Candidates<'a> {
    site: &'a Site,
    found: Vec<Candidate>,
}

impl<'a> Candidates<'a> {
    fn at(site: &'a Site) -> Self {
        Self { site, found: Vec::new() }
    }

    fn add(&mut self, weight: f32, span: Span, text: impl Into<String>) {
        // A statement is judged by how it begins; in a long one, something is always a surprise.
        let telling = span.start..(span.start + 1).max(span.end.min(span.start + 12));
        self.found.push(Candidate { chance: weight * self.site.suspicion(&telling), edit: Edit::new(span, text) });
    }

    /// Divides `share` of the site's chance among them, favouring what reads like the rest of the project.
    fn sharing(mut self, share: f32, stock: &Stock) -> Vec<Candidate> {
        let text = self.site.text();
        for Candidate { edit: Edit { span, text: new }, chance } in &mut self.found {
            let (start, end) = (line_start(text, span.start), line_end(text, span.end));
            let known =
                stock.familiarity(&text[start..end], &[&text[start..span.start], new, &text[span.end..end]].concat());
            *chance *= FAMILIAR.powi(known.min(MOST_FAMILIAR) as i32);
        }
        self.found.extend(repeated(text, &self.found));
        let total: f32 = self.found.iter().map(|candidate| candidate.chance).sum();
        self.found.iter_mut().for_each(|candidate| candidate.chance *= share / total);
        self.found
    }
}

/// For edits that do the same between the same two words, one that does all of them.
fn repeated(text: &str, found: &[Candidate]) -> Vec<Candidate> {
    let mut alike: BTreeMap<_, Vec<&Candidate>> = BTreeMap::new();
    for candidate in found.iter().filter(|it| !it.edit.span.is_empty()) {
        let Edit { span, text: new } = &candidate.edit;
        let old = &text[span.clone()];
        let before = words(&text[line_start(text, span.start)..span.start]).last().map(|word| word.text);
        let after = words(&text[span.end..line_end(text, span.end)]).next().map(|word| word.text);
        let change = new.split_once(old).map_or((old, new.as_str(), true), |(left, right)| (left, right, false));
        alike.entry((before, change, after)).or_default().push(candidate);
    }
    let joined = alike.into_values().filter_map(|mut group| {
        group.sort_by_key(|it| it.edit.span.start);
        group.dedup_by(|later, earlier| later.edit.span.start < earlier.edit.span.end);
        let [first, .., last] = group[..] else { return None };
        let (span, mut new, mut done) =
            (first.edit.span.start..last.edit.span.end, String::new(), first.edit.span.start);
        for Candidate { edit, .. } in &group {
            new.extend([&text[done..edit.span.start], &edit.text]);
            done = edit.span.end;
        }
        (span.len() <= COPIED_WITHIN_BYTES)
            .then(|| Candidate { edit: Edit::new(span, new), chance: first.chance * COPIED })
    });
    joined.collect()
}
