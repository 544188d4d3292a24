//! Has the model write the method that a class or an `impl` lacks since its interface has gained one.

use kinglet_lang::{Span, line_start};
use kinglet_runner::Applicability;
use lazy_regex::regex_captures;

use super::model::{Asking, Question};
use crate::clear::candidate::{Candidate, Spot};
use crate::edit::Edit;
use crate::operation::List;

const MAX_BODY_TOKENS: usize = 40;

/// Only a body of one line is taken, since a small model's longer ones are seldom right.
pub fn by_model(spot: &Spot, asking: &mut Asking) -> Option<Vec<Candidate>> {
    let heading = missing_heading(spot)?;
    let members = members(spot)?;
    let indent = spot
        .code(&members)
        .lines()
        .skip(1)
        .find(|line| !line.trim().is_empty())
        .map_or("    ", kinglet_base::indentation);
    let code = spot.code(&(line_start(spot.text(), spot.offset)..members.end)).to_owned();
    let question = Question { code, opening: format!("{heading} {{\n"), stop: "\n}", max_tokens: MAX_BODY_TOKENS };
    let closing = line_start(spot.text(), members.end - 1);
    let bodies = asking.complete(&question).into_iter().filter(|body| body.trim().lines().count() == 1);
    let method = |body: String| format!("\n{indent}{heading} {{\n{indent}{indent}{}\n{indent}}}\n", body.trim());
    Some(bodies.map(|body| Candidate::tested(Edit::insert(closing, method(body)))).collect())
}

/// The signature of the missing method, as rustc suggests it or as the user has declared it.
fn missing_heading(spot: &Spot) -> Option<String> {
    if spot.has_code(&["E0046"]) {
        let suggestion =
            spot.finding.suggestions.iter().find(|found| found.applicability == Applicability::Incomplete)?;
        return Some(suggestion.replacements.first()?.text.split_once(" {")?.0.trim().to_owned());
    }
    let explanation = spot.explanation();
    let (_, name) = regex_captures!(
        r"(?s)(?:incorrectly implements|does not implement).*?(?:Property|member) '?(\w+)",
        &explanation
    )?;
    let mut declarations = spot.unfinished.added_lines().map(|line| line.trim().trim_start_matches("abstract "));
    let declaration = declarations.find(|line| line.starts_with(&format!("{name}(")) && !line.ends_with('{'))?;
    Some(declaration.trim_end_matches([';', ',']).to_owned())
}

/// The body of the class or the `impl` that the finding names, with its braces.
fn members(spot: &Spot) -> Option<Span> {
    let opening = spot.offset + spot.text()[spot.offset..].find('{')?;
    Some(List::of_values(&spot.source.syntax(), opening)?.span).filter(|span| spot.code(span).contains('\n'))
}
