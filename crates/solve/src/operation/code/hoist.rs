//! Moves a value that a function builds on every call, such as a table or a regular expression, to module level.

use kinglet_index::name_parts;
use kinglet_lang::{Family, Mention, MentionRole, Span, line_start};
use lazy_regex::{Lazy, Regex, lazy_regex, regex_captures, regex_is_match};

use super::constant::{CONSTANT, asks_to_take_out, constant_name, declarations};
use super::layout::{cut_lines, definition_span, edited, encloses, gap, indent_at, reindented, top_level_start};
use super::scopes::{Scopes, final_name, open_bracket};
use super::wording::{clear_winner, named_functions, prefer};
use crate::draft::Draft;
use crate::edit::Edit;
use crate::edit::names::contains_word;
use crate::error::{RequestResult, decline};
use crate::operation::{Done, Sandbox, Step};
use crate::request::{Cue, shared_terms};

/// The calls that give the same value whenever they are made.
const PURE_CALLS: &str =
    "compile frozenset set dict tuple list maketrans RegExp Set Map freeze split join escape range";
/// The calls that do not keep or change their arguments.
const READING_CALLS: &str = "len sorted list set tuple dict enumerate zip any all min max sum isinstance join keys values \
    entries translate replace replaceAll match matchAll split search sub findall fullmatch startswith endswith";

static MODULE_LEVEL: Cue = Cue::new(
    "hoist, module level, module-level, module scope, top level, top-level, top of the, file scope, global, out of, \
     outside, nivel de módulo, niveau du module, modulebene, уровень модуля, 模块级, モジュールレベル",
);
static ANOTHER_KIND: Cue = Cue::new("import, imports, helper, nested function, inner function, loop");
pub static REGEX: Cue = Cue::new("regex*, regular expression*, re.compile");
static TABLE: Cue = Cue::new("dict*, table, map, mapping, lookup, list, array, set, tuple, object");
pub static REGEX_CODE: Lazy<Regex> = lazy_regex!(r"(?:^|[(\s!])/[^/\s*].*/|\bre\.\w+\(|RegExp\(");
/// Matches what follows a name and changes its value.
static MUTATION: Lazy<Regex> = lazy_regex!(
    r"^(?:(?:\[[^\n]*\]|\.\w+)+ ?(?:[-+*/|&]?=[^=]|\+\+|--)|(?:\[[^\n]*\])*\.(?:append|extend|insert|add|update|pop|popitem|remove|discard|clear|sort|reverse|setdefault|push|shift|unshift|splice|set|delete|fill)\()"
);

/// A value that is the same on every call.
struct Invariant {
    value: Span,
    /// The variable that holds it, and the statement that assigns that.
    variable: Option<(String, Span)>,
}

pub fn hoist(step: &Step, draft: &mut Draft, _: &mut dyn Sandbox) -> RequestResult<Option<Done>> {
    let order = step.order;
    if !asks_to_take_out(order) || !(order.says(&MODULE_LEVEL) || order.says(&CONSTANT)) || order.says(&ANOTHER_KIND) {
        return Ok(None);
    }
    let mut functions = named_functions(step.whole, draft)?;
    if functions.is_empty() {
        functions.extend(step.subject.cloned());
    }
    let mut found = Vec::new();
    for function in &functions {
        let file = Scopes::new(draft.source(&function.path)?);
        let body = definition_span(&file.source, function);
        let is_supported = matches!(file.source.language.family(), Family::Python | Family::JavaScript);
        let top = top_level_start(&file.source, body.end.saturating_sub(1)).filter(|_| is_supported);
        let invariant = top.and_then(|top| invariant_meant(step, &file, &body, top));
        found.extend(top.zip(invariant).map(|(top, invariant)| (function, file, body, top, invariant)));
    }
    // Of several functions with one name, only one may have such a value.
    let [(function, file, body, top, invariant)] = &found[..] else { return Ok(None) };
    if functions.iter().any(|other| other.name != function.name) {
        return Ok(None);
    }
    let source = &file.source;
    let own_name = invariant.variable.as_ref().map(|(name, _)| name_parts(name).join("_").to_uppercase());
    let Some(name) = constant_name(order, draft)?.or(own_name) else { return Ok(None) };

    let value = file.text(&invariant.value);
    let mut edits = Vec::new();
    match &invariant.variable {
        Some((variable, statement)) => {
            let uses: Vec<_> = file
                .variables_in(&(statement.end..body.end))
                .filter(|used| file.text(&used.span) == variable)
                .collect();
            if uses.iter().any(|used| may_change(file, used, value)) {
                return decline(format!(
                    "{} changes {variable} or hands it on, so its calls cannot share one; copy it there first",
                    function.name
                ));
            }
            edits.push(cut_lines(&source.text, statement));
            edits.extend(uses.iter().map(|used| Edit::new(used.span.clone(), &name)));
        }
        None => edits.extend(
            values_in(file, body)
                .into_iter()
                .filter(|other| file.text(other) == value)
                .map(|span| Edit::new(span, &name)),
        ),
    }
    if file.mentions_of(&name).next().is_some() && invariant.variable.as_ref().is_none_or(|(own, _)| *own != name) {
        return decline(format!("{} already uses the name {name}; choose another", source.path));
    }
    let value = reindented(value, indent_at(&source.text, invariant.value.start), "");
    edits.push(Edit::insert(*top, format!("{}{}", declarations(file, &name, &value).concat(), gap(source))));
    draft.write(source.path.clone(), edited(&source.text, &edits));
    Ok(Some(Done {
        summary: format!("Moved a value from {} to module level as {name}", function.name),
        ..Done::default()
    }))
}

/// Chooses among the values in `body` that could be computed at `top`, by the request's words.
fn invariant_meant(step: &Step, file: &Scopes, body: &Span, top: usize) -> Option<Invariant> {
    let whole = step.whole;
    let mut invariants: Vec<_> = file
        .anatomy
        .statements
        .iter()
        .filter(|statement| encloses(body, statement))
        .filter_map(|statement| assignment(file, statement))
        .collect();
    let is_named = |invariant: &Invariant| {
        invariant.variable.as_ref().is_some_and(|(name, _)| name.len() > 2 && whole.has_word(name))
    };
    for value in values_in(file, body) {
        if !invariants.iter().any(|known| {
            encloses(&known.value, &value) && (known.value == value || is_invariant(file, &known.value, top))
                || file.text(&known.value) == file.text(&value)
        }) {
            invariants.push(Invariant { value, variable: None });
        }
    }
    let is_regex = |invariant: &Invariant| REGEX_CODE.is_match(file.text(&invariant.value));
    let is_table = |invariant: &Invariant| {
        regex_is_match!(
            r"^(?:[\[{(]|(?:new )?(?i:frozenset|set|map|dict|object\.freeze|str\.maketrans)\()",
            file.text(&invariant.value)
        )
    };
    invariants.retain(|invariant| {
        let is_described = (whole.says(&REGEX) && is_regex(invariant)) || (whole.says(&TABLE) && is_table(invariant));
        (is_described || is_named(invariant)) && is_invariant(file, &invariant.value, top)
    });
    prefer(&mut invariants, |invariant| !regex_is_match!(r"^(?:\[\]|\{\}|[\w ]+\(\))$", file.text(&invariant.value)));
    prefer(&mut invariants, is_named);
    clear_winner(invariants, 1, |invariant| {
        let start = line_start(&file.source.text, invariant.value.start);
        let comment_start = line_start(&file.source.text, start.saturating_sub(1));
        let start = if file.anatomy.is_prose(start.saturating_sub(2)) { comment_start } else { start };
        shared_terms(&whole.terms, file.text(&(start..invariant.value.end))).len()
    })
}

/// Reads `statement` as the only assignment of a variable.
fn assignment(file: &Scopes, statement: &Span) -> Option<Invariant> {
    let code = file.text(statement).trim_end_matches(';');
    let (heading, name) = regex_captures!(r"^(?:(?:const|let|var) )?(\w+)(?:: [^=\n]+)? ?= ?", code)?;
    let value = statement.start + heading.len()..statement.start + code.len();
    let function = file.functions_around(statement).next()?;
    let first = file.variables_in(&function.span).find(|mention| file.text(&mention.span) == name)?;
    let has_own_line =
        file.source.text[line_start(&file.source.text, statement.start)..statement.start].trim().is_empty();
    (statement.contains(&first.span.start) && has_own_line && file.anatomy.results.contains(&value))
        .then(|| Invariant { value, variable: Some((name.to_owned(), statement.clone())) })
}

/// Finds the regular expressions in `body`, and the tables that are only looked into.
fn values_in(file: &Scopes, body: &Span) -> Vec<Span> {
    let text = &file.source.text;
    let literals = file.anatomy.strings.iter().filter(|string| {
        file.text(string).starts_with('/')
            && !is_stateful(file.text(string), text[string.end..].trim_start_matches(')'))
    });
    let compiled =
        file.anatomy.calls.iter().filter(|call| file.text(&call.callee) == "re.compile").map(|call| &call.span);
    let is_searched = |items: &&Vec<Span>| items.len() > 1 && text[..items[0].start].ends_with(" in (");
    let tuples = file.anatomy.lists.iter().filter(is_searched);
    let tables = file.anatomy.tables.iter().chain(tuples).filter_map(|items| {
        let start = open_bracket(text, items.first()?.start)?;
        let last = items.last()?.end;
        let end =
            text.len() - text[last..].trim_start_matches([',', ' ', '\n', '\t']).strip_prefix([')', ']', '}'])?.len();
        (text[..start].ends_with(" in ") || regex_is_match!(r"^(?:\[|\.(?:get|includes|indexOf)\()", &text[end..]))
            .then_some(start..end)
    });
    literals.chain(compiled).cloned().chain(tables).filter(|value| encloses(body, value)).collect()
}

/// Whether `value` could be computed once, at the offset `top`, with the same result.
fn is_invariant(file: &Scopes, value: &Span, top: usize) -> bool {
    let is_known_early = |mention: &Mention| {
        let name = file.text(&mention.span);
        let is_bound_inside =
            file.variables_in(value).any(|own| own.role == MentionRole::Binding && file.text(&own.span) == name);
        let is_bound_later = file.mentions_of(name).any(|other| {
            other.span.start >= top
                && matches!(other.role, MentionRole::Binding | MentionRole::Imported)
                && !other.is_member
        });
        is_bound_inside || (file.binder(mention).is_none() && !is_bound_later && !["this", "arguments"].contains(&name))
    };
    let mut calls = file.anatomy.calls.iter().filter(|call| encloses(value, &call.span));
    let mut strings = file.anatomy.strings.iter().filter(|string| encloses(value, string));
    file.variables_in(value).all(is_known_early)
        && calls.all(|call| contains_word(PURE_CALLS, final_name(file.text(&call.callee))))
        && strings.all(|string| !file.text(string).contains('\n'))
}

/// Whether a JavaScript regular expression remembers its last match when `after` follows it.
fn is_stateful(value: &str, after: &str) -> bool {
    regex_is_match!(r"^/.*/\w*[gy]\w*$", value) && regex_is_match!(r"^\.(?:test|exec|lastIndex)", after)
}

/// Whether `used` changes its variable, whose value is `value`, or lets other code do so.
fn may_change(file: &Scopes, used: &Mention, value: &str) -> bool {
    let text = &file.source.text;
    let before = &text[..used.span.start];
    let after = &text[used.span.end..];
    let is_mutable = value.starts_with(['[', '{']) || regex_is_match!(r"^(?:new (?:Set|Map)|set|dict|list)\(", value);
    let callee = open_bracket(text, used.span.start).map_or("", |opening| final_name(&text[..opening]));
    let is_read = after.starts_with(['.', '['])
        || before.ends_with(" in ")
        || before.ends_with(" of ")
        || contains_word(READING_CALLS, callee);
    file.is_assignment(used)
        || MUTATION.is_match(after)
        || before.ends_with("del ")
        || before.ends_with("delete ")
        || is_stateful(value, after)
        || (is_mutable && !is_read)
}
