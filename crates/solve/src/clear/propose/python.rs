//! Templates for Python that need to know the statements around a finding.

use kinglet_lang::Span;
use lazy_regex::{regex, regex_captures, regex_is_match};

use crate::clear::candidate::{Basis, Candidate, Spot};
use crate::edit::Edit;

/// Makes a `raise` in a handler name the exception that it replaces.
pub fn chain_exception(spot: &Spot) -> Vec<Candidate> {
    if spot.has_code(&["B904"]) { Vec::from_iter(chained(spot)) } else { Vec::new() }
}

fn chained(spot: &Spot) -> Option<Candidate> {
    let raise = spot.statement()?;
    let depth = spot.indentation_at(raise.start).len();
    let handlers = regex!(r"(?ms)^( *)except\b([^:]*?)(?: as (\w+))? *:").captures_iter(&spot.text()[..raise.start]);
    let encloses = |handler: &regex::Captures| {
        let mut below = spot.text()[handler.get_match().end()..raise.start].lines().skip(1);
        let is_inside = |line: &str| line.trim().is_empty() || kinglet_base::indentation(line).len() > handler[1].len();
        handler[1].len() < depth && below.all(is_inside)
    };
    let handler = handlers.filter(encloses).last()?;
    if let Some(name) = handler.get(3) {
        return Some(Candidate::exact(Edit::insert(raise.end, format!(" from {}", name.as_str()))));
    }
    let caught = handler.get(2).filter(|caught| !caught.is_empty())?;
    let name = spot.unused_name(&["err", "error", "exc"])?;
    let edits = [Edit::insert(caught.end(), format!(" as {name}")), Edit::insert(raise.end, format!(" from {name}"))];
    Some(Candidate::new(Basis::Exact, edits))
}

/// Converts a returned value of unknown type to the plain type that the function declares. For other types that would
/// take a cast, or an annotation that is one in effect.
pub fn convert_result(spot: &Spot) -> Vec<Candidate> {
    let declared = regex_captures!(
        r#"^Returning Any from function declared to return "(bool|int|float|str)"$"#,
        &spot.finding.message
    );
    let statement = spot.statement().filter(|statement| spot.code(statement).starts_with("return "));
    let converted = declared.zip(statement).map(|((_, class), statement)| {
        let value = statement.start + "return ".len()..statement.end;
        Edit::new(value.clone(), format!("{class}({})", spot.code(&value)))
    });
    Vec::from_iter(converted.map(Candidate::tested))
}

/// Joins an `if` with the one that is all of its body. Ruff does not, if the line gets too long or has a comment below.
pub fn merge_ifs(spot: &Spot) -> Vec<Candidate> {
    let statement = spot.statement().filter(|_| spot.has_code(&["SIM102"]));
    Vec::from_iter(statement.and_then(|statement| merged(spot, &statement)).map(Candidate::exact))
}

fn merged(spot: &Spot, statement: &Span) -> Option<Edit> {
    let code = spot.text().get(spot.offset..statement.end).filter(|code| !regex_is_match!(r#""""|'''|\\\n"#, code))?;
    let (_, keyword, outer, comments, inner_indent, inner, body) =
        regex_captures!(r"^((?:el)?if) ([^#\n]+):\n((?: *#.*\n)*)( +)if ([^#\n]+):\n((?s).+)$", code)?;
    let step = inner_indent.strip_prefix(spot.indentation_at(spot.offset))?;
    let is_all_inside =
        body.lines().all(|line| line.trim().is_empty() || line.starts_with(&format!("{inner_indent} ")));
    let operand = |condition: &str| match regex_is_match!(r"\b(?:or|if|lambda)\b|:=", condition) {
        true => format!("({condition})"),
        false => condition.to_owned(),
    };
    let body: String = body.split_inclusive('\n').map(|line| line.strip_prefix(step).unwrap_or(line)).collect();
    let text = format!("{keyword} {} and {}:\n{comments}{body}", operand(outer), operand(inner));
    is_all_inside.then(|| Edit::new(spot.offset..statement.end, text))
}
