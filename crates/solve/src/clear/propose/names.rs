//! Edits for a name that does not exist: it was renamed, is not imported, or is misspelt.

use kinglet_lang::{WordKind, words};
use lazy_regex::regex;

use crate::clear::candidate::{Basis, Candidate, Spot};
use crate::edit::Edit;
use crate::edit::names::{contains_word, word_starts};

/// Does to a name that is gone what the user has done to it elsewhere.
pub fn follow_users_edit(spot: &Spot) -> Vec<Candidate> {
    let message = &spot.finding.message;
    if !says_name_is_missing(message) {
        return Vec::new();
    }
    let is_about_it = |(old, _): &(&str, &str)| {
        words(old).next().is_some_and(|first| first.kind == WordKind::Name && contains_word(message, first.text))
    };
    let mut edits: Vec<_> = spot.unfinished.edits().chain(spot.unfinished.renames()).filter(is_about_it).collect();
    edits.sort_by_key(|(old, new)| !spot.unfinished.only_renames(old, new));
    edits.dedup();
    let candidate = |(old, new): (&str, &str)| {
        let basis = if spot.unfinished.only_renames(old, new) { Basis::Exact } else { Basis::Tested };
        Some(Candidate::new(basis, [replace_name(spot, old, new)?]))
    };
    edits.into_iter().filter_map(candidate).collect()
}

fn says_name_is_missing(message: &str) -> bool {
    regex!(
        r"(?i)undefined|undeclared|unknown|unresolved|unexpected keyword|not (?:defined|declared|exist|have|a member)|cannot find|\bno (?:\w+ ){0,5}(?:attribute|field|member|method|variant|item)|implicit declaration"
    )
    .is_match(message)
}

/// Replaces the first `old` from the place of the finding on, or else the first on its line.
fn replace_name(spot: &Spot, old: &str, new: &str) -> Option<Edit> {
    let line = spot.line();
    let end = spot.extent().map_or(line.end, |extent| extent.end.max(line.end));
    let starts: Vec<_> = word_starts(spot.code(&(line.start..end)), old).map(|start| line.start + start).collect();
    let start = *starts.iter().find(|&&start| start >= spot.offset).or(starts.first())?;
    Some(Edit::new(start..start + old.len(), new))
}

/// Imports a name that one file of the project, or the standard library, defines.
pub fn import(spot: &Spot) -> Vec<Candidate> {
    let missing = regex!(
        r#"(?i)(?:undefined name|undefined:|undeclared name:|cannot find (?:name|type|function|value|struct[^`]*)|undeclared type) ['"`]?(\w+)|['"](\w+)['"] is not defined"#
    );
    let Some(found) = missing.captures(&spot.finding.message) else { return Vec::new() };
    let (_, [name]) = found.extract();
    let import = spot.draft.import_for(name, &spot.source).ok().flatten();
    Vec::from_iter(import.map(|line| Candidate { import: Some(line), ..Candidate::new(Basis::Exact, []) }))
}

/// Takes the name that the checker's message suggests.
pub fn respell(spot: &Spot) -> Vec<Candidate> {
    let explanation = spot.explanation();
    let suggested = regex!(r#"(?i)(?:did you mean(?: to write)?|maybe) ['"‘](\w+)"#).captures(&explanation);
    let Some(suggested) = suggested else { return Vec::new() };
    let quoted = regex!(r#"['"‘](\w+)['"’]"#).captures_iter(&spot.finding.message);
    let others = quoted.filter(|name| name[1] != suggested[1]);
    others.filter_map(|name| replace_name(spot, &name[1], &suggested[1])).map(Candidate::tested).collect()
}
