//! Adds a function, method or route after its best peer: a similar existing definition, which the model is shown as an
//! example of the style.

use kinglet_base::indentation;
use kinglet_index::Region;
use kinglet_lang::{Family, line_offset};
use std::collections::HashSet;

use super::comments::without_comments;
use super::place::Place;
use super::prompting::{Blank, rank_samples};
use super::request::{Request, is_identifier};
use super::terms::shared_terms;
use super::{Extent, Guide, GuideResult, ProposedChange};
use crate::edit::names::word_starts;
use crate::edit::{Edit, Patch};

const DEFINITION_TOKENS: usize = 200;
/// The model writes this many definitions in each round.
const SAMPLES: usize = 8;
const MAX_ROUNDS: u32 = 6;
/// At most this many definitions are tested in each round.
const MAX_VERIFIED: usize = 4;
/// The penalty per line, in nats. No test covers the new code, so shorter definitions are safer.
const LINE_PENALTY: f32 = 0.15;
/// The penalty per unused parameter, in nats. An unused parameter suggests that the body ignores part of the request.
const UNUSED_PARAMETER_PENALTY: f32 = 1.5;

/// What the search for a new definition keeps from round to round.
struct DefinitionSearch<'p> {
    /// The name that the request gives the definition, if any.
    name: Option<&'p str>,
    /// The definition that the new one goes after.
    peer: &'p Place,
    blank: Blank<'p>,
    /// The candidates that have been tried.
    seen: HashSet<String>,
}

impl Guide<'_, '_> {
    /// Adds a definition, called `name` if that is given. With no peer to follow, the request is treated as any other
    /// change.
    pub(super) fn add_definition(&mut self, name: Option<&str>, places: &[Place]) -> GuideResult<ProposedChange> {
        let peers = self.find_peers(name, places)?;
        let Some(peer) = peers.first() else { return self.change(places, Extent::Any) };
        self.report_decided(format!("Adding {} after {}", name.unwrap_or("it"), peer.region));

        let gap = gap_after(peer);
        let mut shown = self.class_context(peer)?;
        shown.extend(peers.iter().rev().map(|peer| peer.code().to_owned()));
        let blank = Blank {
            task: self.request.brief.clone(),
            language: peer.source.language.name,
            context: shown.join(gap) + gap,
            opening: opening_like(peer, name),
            below: None,
            is_prose: false,
            is_definition: true,
            max_tokens: DEFINITION_TOKENS,
        };
        let mut search = DefinitionSearch { name, peer, blank, seen: HashSet::new() };
        let offer = self.run_rounds(MAX_ROUNDS, |guide, round| guide.definition_round(&mut search, round))?;
        offer.ok_or_else(|| self.all_rejected(&peer.region.path))
    }

    fn definition_round(&mut self, search: &mut DefinitionSearch, round: u32) -> GuideResult<Option<ProposedChange>> {
        self.report_doing("Writing candidates");
        let peer = search.peer;
        let path = &peer.region.path;
        let samples = self.fill_blank(&search.blank, SAMPLES, round)?;
        let candidates = rank_samples(samples, |code| definition_bonus(&self.request, code));
        let mut verified = 0;
        for code in candidates {
            if verified == MAX_VERIFIED {
                break;
            }
            let insertion = Edit::insert(peer.span.end, format!("{}{code}", gap_after(peer)));
            let text = insertion.apply(&peer.source.text).unwrap_or_default();
            let new_names = newly_defined_names(peer, &text);
            if !self.is_requested_definition(search.name, &new_names, &code) || !search.seen.insert(code) {
                continue;
            }
            let text = with_commonjs_export(text, &peer.region, &new_names[0]);
            let Some(text) = self.check_statically(path, text)? else { continue };
            verified += 1;
            if let Some(offer) = self.verify(&Patch::from([(path.clone(), text)]))? {
                return Ok(Some(offer));
            }
        }
        Ok(None)
    }

    /// Whether `code`, which defines `new_names`, defines just `name`. Without a name, it must define something that
    /// has to do with the request.
    fn is_requested_definition(&self, name: Option<&str>, new_names: &[String], code: &str) -> bool {
        if let Some(name) = name {
            return matches!(new_names, [only] if only == name);
        }
        let is_named_for_request = new_names.iter().any(|name| !shared_terms(&self.request.terms, name).is_empty());
        !new_names.is_empty() && (is_named_for_request || self.request.code_tokens_gained("", code) > 0.0)
    }
}

/// Returns the blank lines that go between `peer` and the next definition.
fn gap_after(peer: &Place) -> &'static str {
    if peer.region.owner.is_empty() { peer.top_level_gap() } else { "\n\n" }
}

/// Scores a sampled definition, in nats: its coverage of the request, minus penalties for length and unused parameters.
fn definition_bonus(request: &Request, code: &str) -> f32 {
    let bare = without_comments(code);
    request.coverage(code)
        - bare.lines().count() as f32 * LINE_PENALTY
        - count_unused_parameters(&bare) as f32 * UNUSED_PARAMETER_PENALTY
}

fn count_unused_parameters(code: &str) -> usize {
    let signature = code.lines().next().unwrap_or_default();
    let Some((_, after_bracket)) = signature.split_once('(') else { return 0 };
    let parameters = after_bracket.split(')').next().unwrap_or_default().split(',');
    let names = parameters.map(|parameter| parameter.split([':', '=']).next().unwrap_or_default().trim());
    names.filter(|name| is_identifier(name) && *name != "self" && word_starts(code, name).count() == 1).count()
}

/// Returns the start of the new definition, for the model to continue: the keywords of `peer`, followed by `name`.
fn opening_like(peer: &Place, name: Option<&str>) -> String {
    if peer.is_route() {
        return peer.code().split(['(', '.']).next().unwrap_or_default().to_owned();
    }
    let text = &peer.source.text;
    let heading = text[line_offset(text, peer.region.heading)..].lines().next().unwrap_or_default();
    // These languages put the return type before the name. The new function's type may differ, so it is not copied.
    let begins_with_type = matches!(peer.source.language.family(), Family::C | Family::Java);
    match word_starts(heading, &peer.region.name).next() {
        Some(name_start) if !begins_with_type => {
            let keywords = heading[..name_start].replace("async ", "");
            format!("{keywords}{}", name.unwrap_or_default()).trim_end().to_owned()
        }
        _ => indentation(heading).to_owned(),
    }
}

/// Returns the names that `text` defines and the peer's file did not. A second definition of an old name is not new.
fn newly_defined_names(peer: &Place, text: &str) -> Vec<String> {
    let old_regions = kinglet_index::regions(&peer.region.path, &peer.source.text);
    let is_old = |region: &Region| old_regions.iter().any(|old| old.owner == region.owner && old.name == region.name);
    let regions = kinglet_index::regions(&peer.region.path, text).into_iter();
    regions.filter(|region| !region.name.is_empty() && !is_old(region)).map(|region| region.name).collect()
}

/// Adds `name` to the file's `module.exports`, if that list has the peer.
fn with_commonjs_export(mut text: String, peer: &Region, name: &str) -> String {
    if peer.owner.is_empty()
        && let Some(offset) = end_of_commonjs_export(&text, &peer.name)
    {
        text.insert_str(offset, &format!(", {name}"));
    }
    text
}

fn end_of_commonjs_export(text: &str, name: &str) -> Option<usize> {
    let list_start = text.find("module.exports = {")?;
    let name_start = word_starts(&text[list_start..], name).next()?;
    Some(list_start + name_start + name.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_that_the_body_ignores_is_counted() {
        for (result, unused) in [("len(self.loans)", 1), ("self.loans.count(member)", 0)] {
            let code = format!("def f(self, member: str):\n  return {result}");
            assert_eq!(count_unused_parameters(&code), unused, "{result}");
        }
    }
}
