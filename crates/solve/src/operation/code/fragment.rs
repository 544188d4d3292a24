//! Describes an expression or a run of statements by what a function made of it would take and return.

use kinglet_lang::{Mention, MentionRole, Span, WordKind, line_start, words};
use lazy_regex::regex;

use super::layout::encloses;
use super::scopes::Scopes;

/// Code with one of these words means something else in a function of its own.
const BOUND_TO_PLACE: [&str; 10] =
    ["yield", "await", "break", "continue", "super", "arguments", "nonlocal", "global", "del", ":="];

/// A piece of a function that could be a function of its own.
#[derive(Clone)]
pub struct Fragment {
    pub span: Span,
    pub ending: Ending,
    /// The code without its spacing and comments, and with a mark for each hole.
    pub shape: String,
    /// The sub-expressions that may differ between copies.
    pub holes: Vec<Hole>,
    /// The variables that the fragment both takes and assigns.
    pub updated: Vec<String>,
    /// The variables that it assigns and that later code reads.
    pub outputs: Vec<String>,
}

/// How a fragment gives its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Expression,
    Return,
    FallThrough,
}

/// What may differ between copies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variation {
    /// Locals, together with the members and indexes that follow them.
    Chains,
    ChainsAndLiterals,
    /// Only the locals themselves.
    Names,
}

/// A literal, or a local with the members and indexes that follow it.
#[derive(Clone)]
pub struct Hole {
    pub span: Span,
    /// The local by itself, unless an index needs other locals.
    pub root: Option<Span>,
    pub is_literal: bool,
}

impl Fragment {
    /// Returns `None` if the code cannot be moved out of its function.
    pub fn new(file: &Scopes, span: Span, ending: Ending, variation: Variation) -> Option<Self> {
        let function = file.functions_around(&span).next()?;
        let is_local = |mention: &&Mention| file.text(&mention.span) == "this" || file.binder(mention).is_some();
        let locals: Vec<_> = file.variables_in(&span).filter(is_local).collect();
        let mut assigned: Vec<_> =
            locals.iter().filter(|local| file.is_assignment(local)).map(|local| file.text(&local.span)).collect();
        assigned.sort_unstable();
        assigned.dedup();
        let inputs: Vec<_> =
            locals.iter().copied().filter(|local| !assigned.contains(&file.text(&local.span))).collect();
        let (shape, holes) = shape_of(file, &span, &inputs, ending, variation)?;

        let loop_start = file
            .anatomy
            .loops
            .iter()
            .find(|body| encloses(body, &span) && encloses(&function.body, body))
            .map(|_| function.body.start);
        let named = |name: &str, span: Span| {
            file.variables_in(&span).filter(|mention| file.text(&mention.span) == name).collect::<Vec<_>>()
        };
        let mut fragment = Self { span: span.clone(), ending, shape, holes, updated: Vec::new(), outputs: Vec::new() };
        for name in assigned {
            let own = named(name, span.clone());
            let binder = file.binder(own[0])?;
            if encloses(&span, &binder.span)
                || is_loop_variable(file, &span, &named(name, binder.span.clone()))
                || (ending == Ending::Expression && own.iter().any(|own| own.role == MentionRole::Binding))
            {
                continue;
            }
            let is_earlier = !named(name, binder.span.start..span.start).is_empty();
            let is_overwritten = is_overwritten(file, &span, &own);
            let is_read_later =
                !named(name, span.end..binder.span.end).is_empty() || (loop_start.is_some() && is_earlier);
            if ending == Ending::Expression || binder != function || (is_read_later && !is_earlier && !is_overwritten) {
                return None;
            }
            // In JavaScript, a variable that is declared elsewhere has to be a parameter to exist at all.
            let is_declared = own[0].role == MentionRole::Binding;
            if is_earlier && !(is_overwritten && is_declared) {
                fragment.updated.push(name.to_owned());
            }
            if is_read_later && ending == Ending::FallThrough {
                fragment.outputs.push(name.to_owned());
            }
        }
        Some(fragment)
    }
}

/// Whether all of a variable's `mentions` are in loops that bind it, none of which reaches across an end of `span`.
fn is_loop_variable(file: &Scopes, span: &Span, mentions: &[&Mention]) -> bool {
    let text = &file.source.text;
    let loop_of = |mention: &&Mention| {
        let start = mention.span.start;
        let heading =
            regex!(r"\bfor \(?(?:var |let |const )?(?:\w+, )*$").find(&text[line_start(text, start)..start])?;
        file.anatomy.statement_at(start - heading.len())
    };
    let loops: Vec<_> = mentions.iter().filter_map(loop_of).collect();
    mentions.iter().all(|mention| {
        let is_inside = span.contains(&mention.span.start);
        loops.iter().any(|one| one.contains(&mention.span.start) && (!is_inside || encloses(span, one)))
    })
}

/// Whether the first of a variable's `mentions` in `span` always assigns it, without reading it.
fn is_overwritten(file: &Scopes, span: &Span, mentions: &[&Mention]) -> bool {
    let text = &file.source.text;
    let Some(statement) = file.anatomy.statement_at(mentions[0].span.start) else { return false };
    let is_unconditional = super::layout::indent_at(text, statement.start)
        == super::layout::indent_at(text, span.start)
        && !file.text(statement).starts_with("for ");
    let is_unconditional = is_unconditional || is_set_by_both_branches(file, span, mentions);
    let reads_itself = mentions.get(1).is_some_and(|second| statement.contains(&second.span.start));
    is_unconditional && !reads_itself && mentions[0].role == MentionRole::Binding
}

/// Whether `span` is a Python `if` with an `else` and nothing more, each of which only assigns the variable.
fn is_set_by_both_branches(file: &Scopes, span: &Span, mentions: &[&Mention]) -> bool {
    let branches = regex!(r"^if .*\n\s+\w+ = .*\n\s+else:\n\s+\w+ = .*$");
    let are_bindings = mentions.iter().all(|mention| file.is_assignment(mention));
    branches.is_match(file.text(span)) && mentions.len() == 2 && are_bindings
}

fn shape_of(
    file: &Scopes,
    span: &Span,
    inputs: &[&Mention],
    ending: Ending,
    variation: Variation,
) -> Option<(String, Vec<Hole>)> {
    let varies_literals = variation == Variation::ChainsAndLiterals;
    let mut shape = String::new();
    let mut holes: Vec<Hole> = Vec::new();
    let mut covered = span.start;
    for word in words(file.text(span)) {
        let own = span.start + word.span.start..span.start + word.span.end;
        if own.start < covered || file.anatomy.is_prose(own.start) {
            continue;
        }
        if let Some(string) = file.anatomy.strings.iter().find(|string| string.start == own.start) {
            let code = file.text(string);
            let inner: Vec<_> = inputs.iter().filter(|input| string.contains(&input.span.start)).collect();
            if code.contains('\n') {
                return None;
            } else if varies_literals && code.starts_with(['"', '\'']) {
                holes.push(Hole { span: string.clone(), root: None, is_literal: true });
                shape.push('§');
            } else {
                holes.extend(inner.iter().map(|input| Hole {
                    span: input.span.clone(),
                    root: Some(input.span.clone()),
                    is_literal: false,
                }));
                shape.push_str(code);
            }
            covered = string.end;
        } else if inputs.iter().any(|input| input.span == own) {
            let chain =
                own.start..if variation == Variation::Names { own.end } else { chain_end(file, own.end, span.end) };
            let is_plain = file.variables_in(&chain).count() == 1;
            covered = chain.end;
            holes.push(Hole { span: chain, root: is_plain.then_some(own), is_literal: false });
            shape.push('§');
        } else if varies_literals && word.kind == WordKind::Number {
            holes.push(Hole { span: own, root: None, is_literal: true });
            shape.push('§');
        } else if BOUND_TO_PLACE.contains(&word.text) || (word.text == "return" && ending != Ending::Return) {
            return None;
        } else {
            shape.push_str(word.text);
        }
        shape.push(' ');
    }
    Some((shape, holes))
}

/// Returns the end of the members and indexes that follow `end`, short of a method that is called and of a place that is
/// assigned.
fn chain_end(file: &Scopes, end: usize, limit: usize) -> usize {
    let text = &file.source.text[..limit];
    let mut ends = vec![end];
    let mut next = end;
    loop {
        let member = lazy_regex::regex_find!(r"^\.\w+", &text[next..]).map(|member| next + member.len());
        let index = text[next..].starts_with('[').then(|| crate::request::closing_bracket(text, next)).flatten();
        let Some(further) = member.or(index.map(|closing| closing + 1)) else { break };
        next = further;
        ends.push(next);
    }
    let is_target = lazy_regex::regex_is_match!(r"^(?:\(| ?[-+*/|&]?=[^=]|\+\+|--)", &file.source.text[next..]);
    if is_target && ends.len() > 1 { ends[ends.len() - 2] } else { next }
}
