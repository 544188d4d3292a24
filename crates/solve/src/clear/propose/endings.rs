//! Writes out the return that a function makes by running off its end.

use kinglet_lang::{Family, line_end, line_start};
use lazy_regex::regex_is_match;

use crate::clear::candidate::{Candidate, Spot};
use crate::edit::Edit;
use crate::operation::outermost;

pub fn final_return(spot: &Spot) -> Vec<Candidate> {
    let runs_off = regex_is_match!(
        r"^Expected to return a value at the end|^Not all code paths return|^Missing return statement$|^missing explicit return",
        &spot.finding.message
    );
    Vec::from_iter(runs_off.then(|| after_last_statement(spot)).flatten().map(Candidate::exact))
}

fn after_last_statement(spot: &Spot) -> Option<Edit> {
    // The finding is at the function's name, which may stand before the function as that of a variable.
    let mut functions = spot.anatomy.functions.iter();
    let function = functions.find(|function| {
        spot.offset < function.body.start && line_start(spot.text(), function.span.start) <= spot.offset
    })?;
    let last = outermost(&spot.anatomy.statements, &function.body).pop()?;
    let end = line_end(spot.text(), last.end);
    let statement = match spot.family() {
        Family::Python => "return None".to_owned(),
        _ if end < function.body.end => format!("return undefined{}", spot.terminator()),
        _ => return None,
    };
    Some(Edit::insert(end, format!("\n{}{statement}", spot.indentation_at(last.start))))
}
