//! Extracts a literal into a named constant, without using the model.

use kinglet_lang::{Anatomy, Family, Syntax, Word, WordKind, line_end, words};

use super::place::Place;
use super::values::unquoted;
use super::{Extent, Guide, GuideResult, ProposedChange};
use crate::edit::imports::after_heading;
use crate::edit::names::contains_word;
use crate::edit::{Edit, Patch};

/// A Rust constant needs a type, so these are tried in turn until the project builds.
const RUST_INTEGER_TYPES: [&str; 7] = ["u32", "usize", "u64", "i32", "i64", "u16", "u8"];
/// A value shorter than this may mean something else in another function, so it is replaced only within the matched
/// place, not throughout the file.
const MIN_DISTINCTIVE_VALUE_BYTES: usize = 3;

impl Guide<'_, '_> {
    /// Declares the constant `name` and uses it for `value`, in the file of the best place that has that value. If the
    /// program cannot do that by itself, the request is treated as any other change.
    pub(super) fn extract_constant(
        &mut self,
        name: &str,
        value: &str,
        places: &[Place],
    ) -> GuideResult<ProposedChange> {
        let Some(place) = places.iter().find(|place| place.is_code() && contains_word(place.code(), value)) else {
            return self.change(places, Extent::Any);
        };
        let path = &place.region.path;
        let text = &place.source.text;
        let syntax = place.source.syntax();
        let anatomy = syntax.anatomy(&(0..text.len()));
        let literals = literals_to_replace(place, &anatomy, value);
        let Some(first) = literals.first() else { return self.change(places, Extent::Any) };
        let Some(declarations) = possible_declarations(place.source.language.family(), name, first) else {
            return self.change(places, Extent::Any);
        };

        self.report_decided(format!("Naming {} in {path}", first.text));
        let offset = declaration_offset(&syntax, &anatomy, first.span.start);
        let mut replaced = text.clone();
        for literal in literals.iter().rev() {
            replaced.replace_range(literal.span.clone(), name);
        }
        for declaration in declarations {
            let declaration = if offset == 0 { format!("{declaration}\n\n") } else { format!("\n\n{declaration}") };
            let declared = Edit::insert(offset, declaration).apply(&replaced).unwrap_or_default();
            if let Some(offer) = self.verify(&Patch::from([(path.clone(), declared)]))? {
                return Ok(offer);
            }
        }
        Err(self.all_rejected(path))
    }
}

/// Returns the literals in the place's file that stand for `value`, outside comments and in order.
fn literals_to_replace<'p>(place: &'p Place, anatomy: &Anatomy, value: &str) -> Vec<Word<'p>> {
    let is_distinctive = value.len() >= MIN_DISTINCTIVE_VALUE_BYTES;
    words(&place.source.text)
        .filter(|word| unquoted(word.text) == value && !anatomy.is_prose(word.span.start))
        .filter(|word| is_distinctive || place.span.contains(&word.span.start))
        .collect()
}

/// Returns the ways to declare the constant, likeliest first, or `None` if the language is not supported.
fn possible_declarations(family: Family, name: &str, literal: &Word) -> Option<Vec<String>> {
    let value = literal.text;
    Some(match family {
        Family::Python => vec![format!("{name} = {value}")],
        Family::JavaScript => vec![format!("const {name} = {value};")],
        Family::Go => vec![format!("const {name} = {value}")],
        Family::C => vec![format!("#define {name} {value}")],
        Family::Rust => {
            rust_types(literal).iter().map(|rust_type| format!("const {name}: {rust_type} = {value};")).collect()
        }
        Family::Java | Family::Other => return None,
    })
}

fn rust_types(literal: &Word) -> &'static [&'static str] {
    if literal.kind == WordKind::Quoted {
        &["&str"]
    } else if literal.text.contains('.') {
        &["f64", "f32"]
    } else {
        &RUST_INTEGER_TYPES
    }
}

/// Returns the offset for the declaration: after the last top-level import before `first_use`, or else after the file's
/// header.
fn declaration_offset(syntax: &Syntax, anatomy: &Anatomy, first_use: usize) -> usize {
    let text = syntax.text;
    let is_in_statement = |offset: usize| anatomy.statements.iter().any(|statement| statement.contains(&offset));
    let import_ends = syntax.imports().into_iter().map(|(span, _)| line_end(text, span.end));
    let last_import_end = import_ends.filter(|&end| end < first_use && !is_in_statement(end - 1)).max();
    last_import_end.unwrap_or_else(|| after_heading(syntax.language, &text[..first_use]))
}
