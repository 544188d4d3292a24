//! A statement that was left out, or that a sibling has in a fuller form.

use kinglet_lang::{Span, WordKind, line_end, line_start, words};
use lazy_regex::regex;
use std::collections::BTreeSet;

use super::{Scope, variables_in};
use crate::edit::Edit;
use crate::propose::Candidates;
use crate::propose::phrases::Tally;

const MOST_STATEMENTS: usize = 32;
/// Statements that end a function, which do not fit into the middle of another.
const EXITS: [&str; 3] = ["return", "raise", "throw"];
/// What a statement counts for if the site has it already, or if it sets an object up.
const SELDOM_MISSING: f32 = 0.05;
/// The same if one of its variables has to be renamed.
const RENAMED: f32 = 0.05;

/// `phrase` with `new` for each use of the variable `old`.
fn renamed(phrase: &str, old: &str, new: &str) -> Option<String> {
    let uses = variables_in(phrase).into_iter().filter(|span| phrase[span.clone()] == *old);
    let edits: Vec<_> = uses.map(|span| Edit::new(span, new)).collect();
    Edit::joined(phrase, &edits)?.apply(phrase)
}

impl<'s> Scope<'s> {
    /// In place of a statement, one from elsewhere that has all its words and more, as a sibling that was mended would.
    pub(super) fn twins(&self) -> Candidates<'s> {
        let site = self.site;
        let mut found = Candidates::at(site);
        for statement in site.anatomy.statements.iter().filter(|statement| !site.code(statement).contains('\n')) {
            let own: Vec<_> = words(site.code(statement)).map(|word| word.text).collect();
            let opening = own.first().copied().unwrap_or_default();
            let from_opening = self.phrases.statements.range(opening.to_owned()..).map(|(other, _)| other);
            for other in from_opening.take_while(|other| other.starts_with(opening)) {
                let mut theirs = words(other).map(|word| word.text);
                let has_all = own.iter().all(|word| theirs.any(|their| their == *word));
                if has_all && other.len() < 2 * statement.len() && self.fit(other).is_some() {
                    let indented = other.replace('\n', &format!("\n{}", site.indent_at(statement.start)));
                    found.add(5.0, statement.clone(), indented);
                }
            }
        }
        found
    }

    /// What a statement does to one object, done to another that has the same field, as both sides of a transfer need.
    pub(super) fn counterparts(&self) -> Candidates<'s> {
        let site = self.site;
        let mut found = Candidates::at(site);
        for statement in site.anatomy.statements.iter().filter(|statement| site.opens_line(statement.start)) {
            let code = site.code(statement);
            let Some(target) = regex!(r"^(\w+)(\.\w+|\[)[^\n]*$").captures(code) else { continue };
            let is_used_alike =
                |uses: &[&Span]| uses.iter().any(|span| site.text()[span.end..].starts_with(&target[2]));
            let others = self.variables.iter().filter(|(name, uses)| **name != &target[1] && is_used_alike(uses));
            for copy in others.filter_map(|(other, _)| renamed(code, &target[1], other)) {
                let opposite =
                    if copy.contains(" -= ") { copy.replace(" -= ", " += ") } else { copy.replace(" += ", " -= ") };
                for (added, weight) in
                    [(opposite, 2.0), (copy, 4.0)].into_iter().filter(|(added, _)| !site.own_code().contains(added))
                {
                    found.add(weight, self.lines_of(statement), self.followed_by(statement, &added));
                }
            }
        }
        found
    }

    /// A statement from elsewhere, before or after each of the site's.
    pub(super) fn statements(&self) -> Candidates<'s> {
        let site = self.site;
        let mut donors = self.fitting(&self.donors(), MOST_STATEMENTS);
        donors.extend(["break", "continue", "return"].map(|jump| (format!("{jump}{}", site.terminator()), 0.5)));
        let mut found = Candidates::at(site);
        for statement in site.anatomy.statements.iter().filter(|statement| site.opens_line(statement.start)) {
            let indent = site.indent_at(statement.start);
            let lines = self.lines_of(statement);
            let is_last = !site.text()[lines.end..].trim_start_matches('\n').starts_with(indent);
            let has_room_after = is_last && !EXITS.iter().any(|exit| site.code(statement).starts_with(exit));
            let is_in_loop = site.anatomy.loops.iter().any(|body| body.contains(&statement.start));
            let can_stand_here = |donor: &str| is_in_loop || !regex!(r"\b(?:break|continue)\b").is_match(donor);
            for (donor, weight) in donors.iter().filter(|(donor, _)| can_stand_here(donor)) {
                let donor = donor.replace('\n', &format!("\n{indent}"));
                found.add(*weight, statement.start..statement.start, format!("{donor}\n{indent}"));
                if has_room_after {
                    found.add(*weight, lines.clone(), self.followed_by(statement, &donor));
                }
            }
        }
        found
    }

    fn donors(&self) -> Tally {
        let is_movable =
            |statement: &str| !EXITS.iter().chain(&["def ", "pass"]).any(|word| statement.starts_with(word));
        let mut donors = Tally::new();
        for (statement, uses) in self.phrases.statements.iter().filter(|(statement, _)| is_movable(statement)) {
            let is_present = self.site.own_code().contains(statement.lines().next().unwrap_or_default());
            let is_setting_up = regex!(r"^(?:self|this)\.\w+ = (?:\[\]|\{\}|new |set\(\))").is_match(statement);
            donors.insert(statement.clone(), if is_present || is_setting_up { uses * SELDOM_MISSING } else { *uses });
            for adapted in self.adapted(statement) {
                donors.entry(adapted).or_insert(uses * RENAMED);
            }
        }
        donors
    }

    /// A call that needs one variable which the site lacks, with each of the site's own for it.
    fn adapted(&self, statement: &str) -> Vec<String> {
        // Its message or label would be about the other function's work.
        if !regex!(r"^(?:self\.|this\.)?\w+(?:\.\w+)?\(.*\);?$").is_match(statement)
            || words(statement).any(|word| word.kind == WordKind::Quoted)
        {
            return Vec::new();
        }
        let names = variables_in(statement).into_iter().map(|span| &statement[span]);
        let lacking: BTreeSet<_> = names.filter(|name| self.fit(name).is_none()).collect();
        let Some(old) = lacking.first().filter(|_| lacking.len() == 1) else { return Vec::new() };
        let is_value = |uses: &[&Span]| !self.site.text()[uses[0].end..].starts_with('(');
        let own = self.variables.iter().filter(|(name, uses)| !self.is_global(name) && is_value(uses));
        own.filter_map(|(new, _)| renamed(statement, old, new)).collect()
    }

    /// A statement with any comment that ends its last line.
    fn lines_of(&self, statement: &Span) -> Span {
        statement.start..line_end(self.site.text(), line_start(self.site.text(), statement.end))
    }

    fn followed_by(&self, statement: &Span, added: &str) -> String {
        format!("{}\n{}{added}", self.site.code(&self.lines_of(statement)), self.site.indent_at(statement.start))
    }
}
