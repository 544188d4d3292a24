//! Edits that change only a type annotation.

use kinglet_lang::{Family, Span, WordKind, line_start, words};
use lazy_regex::{regex, regex_captures, regex_find, regex_is_match};
use regex::Regex;

use super::model::{Asking, Question};
use crate::clear::candidate::{Basis, Candidate, Spot};
use crate::edit::Edit;
use crate::edit::names::{contains_word, is_built_in, standard_module};
use crate::operation::Style;

const MAX_TYPE_TOKENS: usize = 20;
/// Of the annotations that could be widened or copied, this many of the nearest are tried.
const MAX_TRIED: usize = 3;

/// The place for a type that is missing.
struct Gap {
    offset: usize,
    /// What is written before the type, and what after it.
    around: [&'static str; 2],
    /// The name whose type it is, if it is a whole annotation.
    name: Option<Span>,
}

impl Gap {
    fn at(spot: &Spot) -> Option<Self> {
        let word = regex_find!(r"^(?:\.\.\.)?[\w$.]+\??", &spot.text()[spot.offset..])?;
        let end = spot.offset + word.len();
        match spot.finding.code.as_str() {
            "var-annotated" | "TS7005" | "TS7006" | "TS7008" | "TS7019" | "TS7034" => {
                Some(Self { offset: end, around: [": ", ""], name: Some(spot.offset..end) })
            }
            "type-arg" | "reportMissingTypeArgument" => {
                Some(Self { offset: end_of_bare_type(spot)?, around: ["[", "]"], name: None })
            }
            _ => None,
        }
    }

    fn filled(&self, spot: &Spot, written: &str) -> Candidate {
        let [before, after] = self.around;
        let annotation = Edit::insert(self.offset, format!("{before}{written}{after}"));
        // The one parameter of an arrow function needs brackets before it can have a type.
        let edit = match self.name.as_ref().filter(|_| spot.text()[self.offset..].trim_start().starts_with("=>")) {
            Some(name) => Edit::new(name.clone(), format!("({}{})", spot.code(name), annotation.text)),
            None => annotation,
        };
        annotating(spot, vec![edit])
    }
}

/// Makes the candidate for `edits` that change only annotations.
///
/// Python evaluates an annotation that is not a local variable's, and a decorator or a dataclass may act on it.
pub fn annotating(spot: &Spot, edits: Vec<Edit>) -> Candidate {
    let is_local = |edit: &Edit| spot.anatomy.functions.iter().any(|function| function.body.contains(&edit.span.start));
    let is_standard =
        |name: &str| is_built_in(spot.source.language, name) || standard_module(Family::Python, name).is_some();
    let may_fail = |edit: &Edit| {
        let mut new_names = words(&edit.text)
            .filter(|word| word.kind == WordKind::Name && !contains_word(spot.code(&edit.span), word.text));
        !Style::of(&spot.source).is_postponed && !new_names.all(|name| is_standard(name.text))
    };
    let heading = &spot.text()[spot.source.syntax().with_decorators(&spot.definition()).start..spot.line().end];
    let is_decorated = regex!(r"(?m)^ *@([\w.]+)")
        .captures_iter(heading)
        .any(|found| !regex_is_match!(r"method$|property$", &found[1]));
    let is_field = spot.function().is_none() && !spot.indentation_at(spot.offset).is_empty();
    let has_effect = |edit: &Edit| !is_local(edit) && (is_decorated || is_field || may_fail(edit));
    let basis =
        if spot.family() == Family::Python && edits.iter().any(has_effect) { Basis::Tested } else { Basis::Exact };
    Candidate::new(basis, edits)
}

/// Where the generic class ends that the finding says has no arguments.
fn end_of_bare_type(spot: &Spot) -> Option<usize> {
    let (_, class) = regex_captures!(r#""(?:\w+\.)*(\w+)""#, &spot.finding.message)?;
    let bare = Regex::new(&format!(r"(?i)\b({class})(?:[^\w\[(]|$)")).ok()?;
    Some(spot.offset + bare.captures(&spot.text()[spot.offset..spot.line().end])?.get(1)?.end())
}

/// Returns the type or the value with which `text` opens, up to whatever follows it in a declaration.
pub fn type_at_start(text: &str) -> &str {
    let text = text.trim_start_matches(' ');
    let mut depth = 0_usize;
    for token in regex!(r#""[^"\n]*"|'[^'\n]*'|[-=]>|::| \{|\S|\n"#).find_iter(text) {
        match token.as_str() {
            "\n" | "#" => return text[..token.start()].trim_end(),
            "," | ";" | ":" | "=" | " {" | ")" | "]" | "}" | ">" if depth == 0 => {
                return text[..token.start()].trim_end();
            }
            "(" | "[" | "{" | " {" | "<" => depth += 1,
            ")" | "]" | "}" | ">" => depth -= 1,
            _ => {}
        }
    }
    text.trim_end()
}

/// The types that the file gives to other variables called `name`, nearest first.
pub fn types_of_namesakes<'s>(spot: &'s Spot, name: &str) -> Vec<&'s str> {
    let Ok(declaration) = Regex::new(&format!(r"[(,\s]{}\??: ", regex::escape(name))) else { return Vec::new() };
    let is_parameter = |end: &usize| spot.anatomy.functions.iter().any(|function| function.parameters.contains(end));
    let mut ends: Vec<_> = declaration.find_iter(spot.text()).map(|found| found.end()).filter(is_parameter).collect();
    ends.sort_by_key(|end| end.abs_diff(spot.offset));
    ends.into_iter().take(MAX_TRIED).map(|end| type_at_start(&spot.text()[end..])).collect()
}

/// Gives a variable the type that others of its name have.
pub fn from_peers(spot: &Spot) -> Vec<Candidate> {
    let Some(gap) = Gap::at(spot) else { return Vec::new() };
    let peers = gap.name.as_ref().map_or(Vec::new(), |name| types_of_namesakes(spot, spot.code(name)));
    peers.into_iter().map(|written| gap.filled(spot, written)).collect()
}

/// Has the model write the missing type. Returns `None` if the finding is not about one.
pub fn by_model(spot: &Spot, asking: &mut Asking) -> Option<Vec<Candidate>> {
    let gap = Gap::at(spot)?;
    let line = spot.text()[line_start(spot.text(), gap.offset)..gap.offset].trim_start();
    let opening = format!("{line}{}", gap.around[0].trim_end());
    let written = asking.complete(&Question {
        code: spot.lines_of(&spot.definition()),
        opening,
        stop: "\n",
        max_tokens: MAX_TYPE_TOKENS,
    });
    let read = |rest: &String| match gap.name {
        Some(_) => Some(type_at_start(rest).to_owned()),
        None => crate::request::closing_bracket(&format!("[{rest}"), 0).map(|closing| rest[..closing - 1].to_owned()),
    };
    let types = written.iter().filter_map(read).filter(|written| !written.is_empty());
    Some(types.map(|written| gap.filled(spot, &written)).collect())
}

/// Lets a declared type allow the missing value that the code really gives it. The checker then says whether all who
/// read it are ready for that.
pub fn widen(spot: &Spot) -> Vec<Candidate> {
    let Some(nothing) = unexpected_nothing(spot) else { return Vec::new() };
    let widened = |span: Span| {
        let old = spot.code(&span);
        let new = match spot.family() {
            Family::Python => Style::of(&spot.source).optional(old),
            _ if old.contains("=>") => format!("({old}) | {nothing}"),
            _ => format!("{old} | {nothing}"),
        };
        annotating(spot, vec![Edit::new(span, new)])
    };
    let explanation = spot.explanation().to_lowercase();
    let is_expected_type = |span: &Span| {
        let written = regex!(r"\w+\.|[\x22']").replace_all(spot.code(span), "").to_lowercase();
        explanation.contains(&written) || spot.has_code(&["TS2564"])
    };
    annotations_in_play(spot).into_iter().filter(is_expected_type).take(MAX_TRIED).map(widened).collect()
}

/// The word for the missing value that the finding says a type does not allow.
fn unexpected_nothing(spot: &Spot) -> Option<&'static str> {
    let explanation = spot.explanation();
    let is_mismatch = regex!(
        r"^Incompatible (?:default|types in assignment|return value)|^Argument .* incompatible type|not assignable|has no initializer"
    );
    if !is_mismatch.is_match(&explanation) {
        return None;
    }
    match spot.family() {
        Family::Python => regex!(r"\bNone\b|Optional\[").is_match(&spot.finding.message).then_some("None"),
        _ if spot.has_code(&["TS2564"]) => Some("undefined"),
        _ => ["undefined", "null"].into_iter().find(|nothing| explanation.contains(&format!("ype '{nothing}' is not"))),
    }
}

/// The annotations of the names in the finding's line, and for a `return` that of its function, nearest first.
fn annotations_in_play(spot: &Spot) -> Vec<Span> {
    let line = spot.code(&spot.line());
    let span_after = |start: usize| start..start + type_at_start(&spot.text()[start..]).len();
    let declarations = regex!(r"([\w$]+)\??: ").captures_iter(spot.text());
    let named = declarations.filter(|found| contains_word(line, &found[1])).map(|found| found.get_match().end());
    let mut spans: Vec<_> = named.filter(|&start| !spot.anatomy.is_prose(start)).map(span_after).collect();
    spans.sort_by_key(|span| span.start.abs_diff(spot.offset).min(span.end.abs_diff(spot.offset)));
    let result = annotation_of_result(spot).filter(|_| line.trim_start().starts_with("return"));
    result.into_iter().chain(spans).filter(|span| !span.is_empty()).collect()
}

/// Declares the types that mypy has found a variable or a result really to have.
pub fn declare_what_is_there(spot: &Spot) -> Vec<Candidate> {
    declare_variable(spot).into_iter().chain(declare_result(spot)).collect()
}

/// Annotates a variable that is given values of two types, where it is first assigned.
fn declare_variable(spot: &Spot) -> Option<Candidate> {
    let (_, assigned, declared) =
        regex_captures!(r#"expression has type "([^"]+)", variable has type "([^"]+)""#, &spot.finding.message)?;
    let (_, target) = regex_captures!(r"^\s*([\w.]+) = ", spot.code(&spot.line()))?;
    let start = if target.contains('.') || spot.function().is_none() { 0 } else { spot.definition().start };
    let first = Regex::new(&format!(r"(?m)^ *({}) = ", regex::escape(target))).ok()?.captures_at(spot.text(), start)?;
    let mut types: Vec<_> = declared.split(" | ").chain(assigned.split(" | ")).map(str::to_owned).collect();
    types.dedup();
    let hint = Style::of(&spot.source).union(&types);
    Some(annotating(spot, vec![Edit::insert(first.get(1)?.end(), format!(": {hint}"))]))
}

/// Only passing tests can show that the value is right and the annotation wrong, rather than the other way round.
fn declare_result(spot: &Spot) -> Option<Candidate> {
    let (_, returned) = regex_captures!(r#"^Incompatible return value type \(got "([^"]+)""#, &spot.finding.message)?;
    Some(Candidate::tested(Edit::new(annotation_of_result(spot)?, returned)))
}

fn annotation_of_result(spot: &Spot) -> Option<Span> {
    let end_of_parameters = spot.function()?.parameters.end;
    let start = end_of_parameters + regex_find!(r"^\s*(?:->|:) *", &spot.text()[end_of_parameters..])?.len();
    Some(start..start + type_at_start(&spot.text()[start..]).len())
}
