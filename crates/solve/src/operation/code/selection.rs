//! Chooses the code that a request to extract a function describes.

use kinglet_index::Region;
use kinglet_lang::{Span, line_end, line_number, line_start, words};
use lazy_regex::{Lazy, Regex, lazy_regex, regex_is_match};

use super::duplicates::{Copies, duplicates, pieces, runs_from};
use super::fragment::{Ending, Fragment, Variation};
use super::helper::Signature;
use super::hoist::{REGEX, REGEX_CODE};
use super::layout::definition_span;
use super::scopes::Scopes;
use crate::request::{Cue, Request, shared_terms};

static REPEATED: Cue = Cue::new(
    "duplic*, dedup*, repeat*, copy-past*, copy past*, copied, copies, twice, same, both, identical, shared, common, times, \
     places, repetid*, dupliqu*, doppelt*, дублир*, повтор*, 重复, 重複",
);

/// Each way of saying how often code is repeated.
static COUNTS: [(Cue, usize); 3] = [
    (Cue::new("twice, two places, two times, 2 places, 2 times"), 2),
    (Cue::new("three places, three times, 3 places, 3 times"), 3),
    (Cue::new("four places, four times, 4 places, 4 times"), 4),
];
static LINES: Lazy<Regex> = lazy_regex!(r"(?:lines? |\w:)(\d+) ?(?:-|–|to|through) ?(\d+)");
static LOOP: Cue = Cue::new("the loop, same loop, that loop, for loop, while loop");

/// Finds the code in `file` that fits all that the request says of it.
pub fn copies_meant(request: &Request, file: &Scopes, functions: &[Region], signature: &Signature) -> Vec<Copies> {
    let bodies: Vec<_> = functions.iter().map(|function| definition_span(&file.source, function)).collect();
    let is_in_scope = |span: &Span| bodies.is_empty() || bodies.iter().any(|body| body.contains(&span.start));
    let names = signature.parameter_names();
    let quotation = quoted_code(request, signature);
    let count = COUNTS
        .iter()
        .find(|(cue, _)| request.says(cue))
        .map_or(1 + usize::from(request.says(&REPEATED)), |(_, count)| *count);
    let mut found = match given_code(request, file, quotation, &is_in_scope) {
        Some(given) => {
            let copies = |variation| copies_of(request, file, &given, variation, &is_in_scope);
            let all = [Variation::Chains, Variation::Names].into_iter().filter_map(copies);
            all.filter_map(|fragments| Copies::new(file, fragments, &names)).collect()
        }
        None if request.says(&REPEATED) && !LINES.is_match(&request.prose) => {
            let mut all = duplicates(file, is_in_scope, &names);
            all.retain(|copies| quotation.is_none_or(|part| file.text(&copies.fragments[0].span).contains(part)));
            all
        }
        None => Vec::new(),
    };
    found.retain(|copies| {
        let code = file.text(&copies.fragments[0].span);
        let has_copy = |body: &Span| copies.fragments.iter().any(|fragment| body.contains(&fragment.span.start));
        let is_error = regex_is_match!(r"^(?:new )?\w*(?:Error|Exception)\(", code);
        !(is_error && regex_is_match!(r"(?i)message|msg", &signature.name))
            && bodies.iter().all(has_copy)
            && (!request.says(&REGEX) || REGEX_CODE.is_match(code))
            && (!request.says(&LOOP) || regex_is_match!(r"(?m)^\s*(?:for|while)\b", code))
            && copies.fragments.len() >= count
    });
    if signature.is_method {
        found = found.into_iter().filter_map(|copies| copies.within_class(file)).collect();
    }
    let fits = |copies: &Copies| signature.parameters.is_none() || names.len() == copies.parameters.len();
    if !found.iter().any(fits) && !signature.is_method {
        found = found.into_iter().filter_map(|copies| copies.nested(file, &names)).collect();
    }
    found.retain(fits);
    // The whole of what is repeated is meant, and not a part of it.
    let mut largest: Vec<Copies> = Vec::new();
    for copies in found {
        if !largest.iter().any(|other| copies.is_part_of(other)) {
            largest.retain(|other| !other.is_part_of(&copies));
            largest.push(copies);
        }
    }
    largest
}

/// Returns the quotation that is neither the new function nor a mere name.
pub fn quoted_code<'r>(request: &'r Request, signature: &Signature) -> Option<&'r str> {
    let is_code = |text: &&str| !text.starts_with(&signature.name) && !regex_is_match!(r"^[\w./]+(?:\(\))?$", text);
    request.quoted().into_iter().find(is_code)
}

/// Finds the whole expression or the statements that the request quotes, or gives by line numbers.
fn given_code(
    request: &Request,
    file: &Scopes,
    quotation: Option<&str>,
    is_in_scope: &dyn Fn(&Span) -> bool,
) -> Option<(Span, Ending)> {
    if let Some(lines) = LINES.captures(&request.prose) {
        let is_on = |offset: usize, line: &str| line_number(&file.source.text, offset).to_string() == line;
        let start = file.anatomy.statements.iter().find(|statement| is_on(statement.start, &lines[1]))?;
        return runs_from(file, start).into_iter().find(|(span, _)| is_on(span.end, &lines[2]));
    }
    let tokens = |code: &str| words(code).map(|word| word.text).collect::<Vec<_>>().join(" ");
    let code = tokens(quotation?);
    pieces(file).into_iter().find(|(span, _)| is_in_scope(span) && tokens(file.text(span)) == code)
}

/// Returns the `given` code, with its copies if the request says that it has any.
fn copies_of(
    request: &Request,
    file: &Scopes,
    given: &(Span, Ending),
    variation: Variation,
    is_in_scope: &dyn Fn(&Span) -> bool,
) -> Option<Vec<Fragment>> {
    let fragment = |(span, ending): (Span, Ending)| Fragment::new(file, span, ending, variation);
    let given = fragment(given.clone())?;
    let is_other = |span: &Span| request.says(&REPEATED) && is_in_scope(span) && *span != given.span;
    let others = pieces(file).into_iter().filter(|(span, _)| is_other(span));
    let mut fragments: Vec<_> = others.filter_map(fragment).filter(|other| other.shape == given.shape).collect();
    fragments.push(given);
    fragments.sort_by_key(|fragment| fragment.span.start);
    fragments.dedup_by(|later, earlier| later.span.start < earlier.span.end);
    Some(fragments)
}

/// Counts the request's words in the copies, the conditions that they are part of, and the comments above them.
pub fn likeness(request: &Request, file: &Scopes, copies: &Copies) -> usize {
    let text = &file.source.text;
    let mut context = String::new();
    for Fragment { span, .. } in &copies.fragments {
        let condition =
            file.anatomy.conditions.iter().find(|condition| condition.contains(&span.start)).unwrap_or(span);
        let start = line_start(text, condition.start);
        let comments = text[..start].lines().rev().take_while(|line| line.trim_start().starts_with(['#', '/', '*']));
        context.extend(comments.chain([&text[start..line_end(text, condition.end.max(span.end))], "\n"]));
    }
    shared_terms(&request.terms, &context).len()
}
