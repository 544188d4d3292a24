//! Turns Python's `%` formatting into an f-string.

use lazy_regex::{regex, regex_captures};

use crate::clear::candidate::{Candidate, Spot};
use crate::edit::Edit;
use crate::operation::List;

/// One value after `%` may be a tuple, or have a `__format__` of its own, so the tests have to run the result.
pub fn f_string(spot: &Spot) -> Vec<Candidate> {
    let is_about_percent = spot.has_code(&["UP031", "C0209", "S001"]);
    Vec::from_iter(is_about_percent.then(|| as_f_string(spot)).flatten().map(Candidate::tested))
}

fn as_f_string(spot: &Spot) -> Option<Edit> {
    let (left, right) = spot.anatomy.operands.iter().rfind(|(left, _)| left.start == spot.offset)?;
    let (_, quote, template) = regex_captures!(r#"^(["'])([^"'\n]*|[^"\n]*)["']$"#, spot.code(left))?;
    let tuple = List::of_values(&spot.source.syntax(), right.start).filter(|list| list.span == *right);
    let spans = tuple.map_or(vec![right.clone()], |tuple| tuple.items);
    let mut values = spans.iter().map(|span| spot.code(span));
    let mut fields = String::new();
    for piece in regex!(r"%[^a-zA-Z%]*[a-zA-Z%]|[^%]+").find_iter(template) {
        match piece.as_str().strip_prefix('%') {
            Some("%") => fields.push('%'),
            Some(conversion) => {
                fields += &field(
                    values.next().filter(|value| !value.contains([':', '\\', '\n', '{', '#']))?,
                    conversion,
                    quote,
                )?
            }
            None => fields += &piece.as_str().replace('{', "{{").replace('}', "}}"),
        }
    }
    values.next().is_none().then(|| Edit::new(left.start..right.end, format!("f{quote}{fields}{quote}")))
}

/// Writes the field that formats `value` as `%` and `conversion` did.
fn field(value: &str, conversion: &str, quote: &str) -> Option<String> {
    let (_, options, kind) =
        regex_captures!(r"^(0?\d*(?:\.\d+)?)(\w)$", conversion).filter(|_| !value.contains(quote))?;
    let specification = if options.is_empty() { String::new() } else { format!(":{options}{kind}") };
    Some(match kind {
        "s" if options.is_empty() => format!("{{{value}}}"),
        "r" if options.is_empty() => format!("{{{value}!r}}"),
        // `%d` takes any number and drops its fraction, whereas `:d` takes only an integer.
        "d" if value.starts_with("len(") => format!("{{{value}{specification}}}"),
        "d" => format!("{{int({value}){specification}}}"),
        "f" | "e" | "g" | "x" | "X" | "o" => format!("{{{value}:{options}{kind}}}"),
        _ => return None,
    })
}
