//! Proposes a missing statement, or a longer form of a statement that is found elsewhere in the project.

use kinglet_lang::{Span, WordKind, words};
use lazy_regex::regex;
use std::collections::BTreeSet;

use super::{SiteScope, variables_in};
use crate::edit::Edit;
use crate::propose::CandidateSet;
use crate::propose::phrases::Tally;
use crate::site::Site;

/// How many of the project's statements are tried at each place.
const MAX_STATEMENTS: usize = 32;
/// Statements that end a function, which do not fit into the middle of another.
const EXITS: [&str; 3] = ["return", "raise", "throw"];
/// Multiplies the weight of a statement that the site already has, or that initialises a field.
const SELDOM_MISSING_FACTOR: f32 = 0.05;
/// Multiplies the weight of a statement in which one variable has to be renamed.
const RENAMED_FACTOR: f32 = 0.05;
/// The weight of a bare `break`, `continue` or `return`.
const JUMP_WEIGHT: f32 = 0.5;
/// The weight of a fuller form of a statement.
const FULLER_WEIGHT: f32 = 5.0;
/// A fuller form is less than this many times as long as the statement.
const MAX_GROWTH: usize = 2;
/// The weight of doing to another object what a statement does to one.
const COUNTERPART_WEIGHT: f32 = 4.0;
/// The weight of doing the opposite to another object, with `+=` for `-=` or the reverse.
const OPPOSITE_COUNTERPART_WEIGHT: f32 = 2.0;

impl<'s> SiteScope<'s> {
    /// Replaces a statement with one from elsewhere that has all its words and more, as a corrected sibling would.
    pub(super) fn fuller_statements(&self) -> CandidateSet<'s> {
        let site = self.site;
        let mut candidates = CandidateSet::new(site);
        for statement in site.anatomy.statements.iter().filter(|statement| !site.code(statement).contains('\n')) {
            let own_words: Vec<_> = words(site.code(statement)).map(|word| word.text).collect();
            let first_word = own_words.first().copied().unwrap_or_default();
            let from_first_word = self.phrases.statements.range(first_word.to_owned()..).map(|(other, _)| other);
            for other in from_first_word.take_while(|other| other.starts_with(first_word)) {
                let is_fuller = has_in_order(other, &own_words) && other.len() < MAX_GROWTH * statement.len();
                if is_fuller && self.fit(other).is_some() {
                    let indented = other.replace('\n', &format!("\n{}", site.indent_at(statement.start)));
                    candidates.add(FULLER_WEIGHT, statement.clone(), indented);
                }
            }
        }
        candidates
    }

    /// Repeats a statement for another object that has the same field, as when a transfer updates only one account.
    pub(super) fn counterparts(&self) -> CandidateSet<'s> {
        let site = self.site;
        let mut candidates = CandidateSet::new(site);
        for statement in site.line_statements() {
            for copy in self.for_other_objects(site.code(statement)) {
                for (added, weight) in [(opposite(&copy), OPPOSITE_COUNTERPART_WEIGHT), (copy, COUNTERPART_WEIGHT)] {
                    if !site.own_code().contains(added.as_str()) {
                        candidates.add(weight, site.with_rest_of_line(statement), site.followed_by(statement, &added));
                    }
                }
            }
        }
        candidates
    }

    /// Copies a one-line statement that begins with `object.field` or `object[`, for each other variable used so.
    fn for_other_objects(&self, statement: &str) -> Vec<String> {
        let Some(target) = regex!(r"^(\w+)(\.\w+|\[)[^\n]*$").captures(statement) else { return Vec::new() };
        let (_, [object, access]) = target.extract();
        let is_used_alike = |uses: &[&Span]| uses.iter().any(|span| self.site.text_after(span).starts_with(access));
        let others = self.variables.iter().filter(|(name, uses)| **name != object && is_used_alike(uses));
        others.filter_map(|(other, _)| renamed(statement, object, other)).collect()
    }

    /// Puts a statement from elsewhere before each of the site's, and after each that ends a block.
    pub(super) fn statements(&self) -> CandidateSet<'s> {
        let site = self.site;
        let mut donors = self.fitting(&self.donors(), MAX_STATEMENTS);
        donors
            .extend(["break", "continue", "return"].map(|jump| (format!("{jump}{}", site.terminator()), JUMP_WEIGHT)));
        let mut candidates = CandidateSet::new(site);
        for statement in site.line_statements() {
            let indent = site.indent_at(statement.start);
            let has_room_after = ends_its_block(site, statement) && !is_exit(site.code(statement));
            let is_in_loop = site.is_in_loop(statement.start);
            for (donor, weight) in donors.iter().filter(|(donor, _)| is_in_loop || !needs_a_loop(donor)) {
                let donor = donor.replace('\n', &format!("\n{indent}"));
                candidates.add(*weight, statement.start..statement.start, format!("{donor}\n{indent}"));
                if has_room_after {
                    candidates.add(*weight, site.with_rest_of_line(statement), site.followed_by(statement, &donor));
                }
            }
        }
        candidates
    }

    /// Weighs the project's statements that could be copied into the site, as they are or with a variable renamed.
    fn donors(&self) -> Tally {
        let mut donors = Tally::new();
        for (statement, uses) in &self.phrases.statements {
            if is_exit(statement) || statement.starts_with("def ") || statement.starts_with("pass") {
                continue;
            }
            let is_present = self.site.own_code().contains(statement.lines().next().unwrap_or_default());
            let is_setting_up = regex!(r"^(?:self|this)\.\w+ = (?:\[\]|\{\}|new |set\(\))").is_match(statement);
            let factor = if is_present || is_setting_up { SELDOM_MISSING_FACTOR } else { 1.0 };
            donors.insert(statement.clone(), uses * factor);
            for adapted in self.adapted(statement) {
                donors.entry(adapted).or_insert(uses * RENAMED_FACTOR);
            }
        }
        donors
    }

    /// If `statement` is a call with exactly one variable that is not in scope at the site, returns a copy for each of
    /// the site's variables substituted for it.
    fn adapted(&self, statement: &str) -> Vec<String> {
        let is_call = regex!(r"^(?:self\.|this\.)?\w+(?:\.\w+)?\(.*\);?$").is_match(statement);
        // Skip calls with a string argument, since a message or label would describe the function it was copied from.
        if !is_call || words(statement).any(|word| word.kind == WordKind::Quoted) {
            return Vec::new();
        }
        let names = variables_in(statement).into_iter().map(|span| &statement[span]);
        let mut lacking: BTreeSet<_> = names.filter(|name| self.fit(name).is_none()).collect();
        let Some(old) = lacking.pop_first() else { return Vec::new() };
        if !lacking.is_empty() {
            return Vec::new();
        }
        let own = self.variables.iter().filter(|(name, uses)| !self.is_global(name) && !self.site.is_called(uses[0]));
        own.filter_map(|(new, _)| renamed(statement, old, new)).collect()
    }
}

/// Returns `phrase` with `new` for each use of the variable `old`, or `None` if it has no such use.
fn renamed(phrase: &str, old: &str, new: &str) -> Option<String> {
    let uses = variables_in(phrase).into_iter().filter(|span| phrase[span.clone()] == *old);
    let edits: Vec<_> = uses.map(|span| Edit::new(span, new)).collect();
    Edit::joined(phrase, &edits)?.apply(phrase)
}

/// Whether `code` has all of `wanted` among its words, in that order.
fn has_in_order(code: &str, wanted: &[&str]) -> bool {
    let mut remaining = words(code);
    wanted.iter().all(|wanted| remaining.any(|word| word.text == *wanted))
}

/// Turns `-=` into `+=`, or else the reverse.
fn opposite(statement: &str) -> String {
    if statement.contains(" -= ") { statement.replace(" -= ", " += ") } else { statement.replace(" += ", " -= ") }
}

/// Whether the next line of code is indented less than `statement`.
fn ends_its_block(site: &Site, statement: &Span) -> bool {
    let following = site.text_after(&site.with_rest_of_line(statement)).trim_start_matches('\n');
    !following.starts_with(site.indent_at(statement.start))
}

fn is_exit(statement: &str) -> bool {
    EXITS.iter().any(|exit| statement.starts_with(exit))
}

fn needs_a_loop(statement: &str) -> bool {
    regex!(r"\b(?:break|continue)\b").is_match(statement)
}
