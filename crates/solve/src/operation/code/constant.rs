//! Gives a literal a name, by declaring a constant and using that in its place.

use kinglet_index::Region;
use kinglet_lang::{DefinitionKind, Family, Span, WordKind, line_end, line_start, words};
use lazy_regex::{Lazy, Regex, lazy_regex, regex_is_match};

use super::exceptions::Exceptions;
use super::layout::{declaration_keyword, definition_span, edited, gap, indent_at, terminator, top_level_start};
use super::scopes::Scopes;
use super::wording::{clear_winner, named_files, named_functions, names_within, order_verb};
use crate::draft::Draft;
use crate::edit::{Edit, Patch};
use crate::error::{RequestResult, decline};
use crate::operation::{Done, Sandbox, Step};
use crate::request::{Cue, Request, is_identifier, shared_terms};

/// A Rust constant needs a type, so these are tried in turn until the project builds.
const RUST_INTEGER_TYPES: [&str; 7] = ["u32", "usize", "u64", "i32", "i64", "u16", "u8"];
/// A shorter value than this may mean something else in another function.
const MIN_DISTINCTIVE_VALUE_BYTES: usize = 3;

static TAKE_OUT: Cue = Cue::new(
    "pull, extract, hoist, lift, move, factor, turn, make, put, promote, name, give, replace, use, introduce, define, \
     precompile, compile, extra*, mueve, mova, déplace*, verschieb*, вынес*, 提取, 抽出",
);
pub static CONSTANT: Cue = Cue::new("constant, const, constante, konstante, констант*, 常量, 定数");
static MAGIC: Cue = Cue::new("magic, hardcoded, hard-coded, literal, a name, pull, extract, hoist");
static SHOULD_BE: Cue = Cue::new("should be a, should be in a, deserves a");
static EVERYWHERE: Cue = Cue::new("everywhere, throughout, all over, wherever");
static NUMBER: Lazy<Regex> = lazy_regex!(r"(?-u:\b)(?:0x[0-9a-fA-F]+|[0-9][0-9_]*(?:\.[0-9]+)*)(?-u:\b)");
static NAMED: Cue = Cue::new("called, named, as, call it, name it");

pub fn name_literal(step: &Step, draft: &mut Draft, sandbox: &mut dyn Sandbox) -> RequestResult<Option<Done>> {
    let order = step.order;
    if !asks_to_take_out(order) || !(order.says(&CONSTANT) || step.whole.says(&MAGIC)) {
        return Ok(None);
    }
    let Some(name) = constant_name(order, draft)? else { return Ok(None) };
    let Some(value) = only_value(order, &name).or_else(|| only_value(step.whole, &name)) else { return Ok(None) };
    let Some((file, literals)) = literals_meant(step, draft, value)? else { return Ok(None) };
    let source = &file.source;
    let declarations = declarations(&file, &name, file.text(&literals[0]));
    let Some((offset, before, after)) =
        declaration_place(&file, literals[0].start).filter(|_| !declarations.is_empty())
    else {
        return Ok(None);
    };
    for declaration in &declarations {
        let mut edits = vec![Edit::insert(offset, format!("{before}{declaration}{after}"))];
        edits.extend(literals.iter().map(|literal| Edit::new(literal.clone(), &name)));
        let text = edited(&source.text, &edits);
        if declarations.len() == 1 || sandbox.holds(draft, &Patch::from([(source.path.clone(), text.clone())]))? {
            draft.write(source.path.clone(), text);
            return Ok(Some(Done {
                summary: format!("Named {value} as {name} in {}", source.path),
                ..Done::default()
            }));
        }
    }
    decline(format!(
        "no one type for {name} fits every use of {value} in {}; name the function that you mean",
        source.path
    ))
}

pub fn asks_to_take_out(order: &Request) -> bool {
    order_verb(order, &TAKE_OUT).is_some() || order.says(&SHOULD_BE)
}

/// Finds the one new name that `order` gives: in capitals, or after a word such as "called".
pub fn constant_name(order: &Request, draft: &Draft) -> RequestResult<Option<String>> {
    let mut names = Vec::new();
    for token in names_within(order, &(0..order.brief.len())) {
        let is_capitals = regex_is_match!(r"^_*[A-Z][A-Z0-9_]+$", token.text);
        let introduction =
            NAMED.find_all(&order.prose).any(|cue| (1..=2).contains(&token.span.start.saturating_sub(cue.end)));
        let is_introduced = introduction && (is_capitals || kinglet_index::looks_like_code(token.text));
        if (is_capitals || is_introduced) && is_identifier(token.text) && draft.symbols(token.text)?.is_empty() {
            names.push((token.text, usize::from(is_introduced) * 2 + usize::from(token.text.contains('_'))));
        }
    }
    names.dedup_by_key(|(name, _)| *name);
    Ok(clear_winner(names, 1, |(_, certainty)| *certainty).map(|(name, _)| name.to_owned()))
}

/// Returns the one number or quotation in `request`. With two, the step may also change the value.
fn only_value<'r>(request: &'r Request, name: &str) -> Option<&'r str> {
    let is_place = |span: &Span| {
        let before = &request.prose[..span.start];
        before.ends_with("line ") || before.ends_with([':', '-']) || before.ends_with("lines ")
    };
    let is_code_name = |text: &&str| {
        request.brief.contains(&format!("`{text}`")) && regex_is_match!(r"^[A-Za-z_][\w./]*(?:\(\))?$", text)
    };
    let mut values: Vec<_> = NUMBER
        .find_iter(&request.prose)
        .map(|number| number.range())
        .filter(|span| !is_place(span))
        .map(|span| &request.brief[span])
        .collect();
    values.extend(request.quoted().into_iter().filter(|text| *text != name && !is_code_name(text)));
    values.dedup();
    if let [value] = values[..] { Some(value.trim_matches(['"', '\''])) } else { None }
}

/// Finds the file that the request means, and the literals in it that stand for `value`.
fn literals_meant(step: &Step, draft: &Draft, value: &str) -> RequestResult<Option<(Scopes, Vec<Span>)>> {
    let exceptions = Exceptions::of(step.whole, draft);
    let files = named_files(step.whole, draft);
    let mut functions = named_functions(step.whole, draft)?;
    let spared: Vec<Region> = functions.extract_if(.., |function| exceptions.has_name(&function.name)).collect();
    let mut found = Vec::new();
    for path in draft.containing(value) {
        let source = draft.source(&path)?;
        let is_meant = if files.is_empty() { !path.is_test() } else { files.contains(&path) };
        if !is_meant || !source.language.has_grammar() || exceptions.reason_to_spare(&source).is_some() {
            continue;
        }
        let is_in = |regions: &[Region], literal: &Span| {
            regions
                .iter()
                .any(|region| region.path == path && definition_span(&source, region).contains(&literal.start))
        };
        let file = Scopes::new(source.clone());
        let mut literals = literals_in(&file, value);
        literals.retain(|literal| !is_in(&spared, literal));
        literals.retain(|literal| functions.is_empty() || step.whole.says(&EVERYWHERE) || is_in(&functions, literal));
        let (Some(first), Some(last)) = (literals.first(), literals.last()) else { continue };
        let is_scattered = file.definition_at(first.start) != file.definition_at(last.start);
        if is_scattered
            && functions.is_empty()
            && value.len() < MIN_DISTINCTIVE_VALUE_BYTES
            && !step.whole.says(&EVERYWHERE)
        {
            return Ok(None);
        }
        found.push((file, literals));
    }
    if found.len() > 1 && (files.len() > 1 || functions.len() > 1 || step.whole.says(&EVERYWHERE)) {
        return Ok(None);
    }
    Ok(clear_winner(found, 2, |(file, literals)| {
        let around = file.definition_at(literals[0].start).map_or("", |definition| file.text(&definition.span));
        shared_terms(&step.whole.terms, around).len()
    }))
}

/// Finds the literals that stand for `value` and could be a name instead, in order.
fn literals_in(file: &Scopes, value: &str) -> Vec<Span> {
    let text = &file.source.text;
    let strings = &file.anatomy.strings;
    let numbers = words(text).filter(|word| word.kind == WordKind::Number && word.text == value).map(|word| word.span);
    let mut literals: Vec<_> =
        numbers.filter(|number| !strings.iter().any(|string| string.contains(&number.start))).collect();
    if literals.is_empty() {
        let is_value =
            |code: &str| code.strip_prefix(['"', '\'']).and_then(|rest| rest.strip_suffix(['"', '\''])) == Some(value);
        literals.extend(strings.iter().filter(|string| is_value(file.text(string))).cloned());
    }
    literals.retain(|literal| {
        let before = &text[line_start(text, literal.start)..literal.start];
        // A name means something else in a Python pattern and as a JavaScript key.
        let is_pattern = file.source.language.is_python()
            && (before.trim_start().starts_with("case ") || before.contains("Literal["));
        let is_key = file.source.language.family() == Family::JavaScript
            && text[literal.end..].starts_with(':')
            && !before.contains("case ");
        let is_named = file.definition_at(literal.start).is_some_and(|definition| {
            definition.kind == DefinitionKind::Value
                && before.ends_with("= ")
                && text[literal.end..].starts_with(['\n', ';'])
        });
        !(is_pattern
            || is_key
            || is_named
            || before.ends_with('.')
            || file.anatomy.is_prose(literal.start)
            || file.source.is_in_test(literal.start))
    });
    literals
}

/// Returns the ways to declare the constant, likeliest first. There are none in a language that is not supported.
pub fn declarations(file: &Scopes, name: &str, value: &str) -> Vec<String> {
    let source = &file.source;
    let rust_types: &[&str] = match value {
        _ if value.starts_with('"') => &["&str"],
        _ if value.contains('.') => &["f64", "f32"],
        _ => &RUST_INTEGER_TYPES,
    };
    match source.language.family() {
        Family::Python => vec![format!("{name} = {value}")],
        Family::JavaScript => {
            vec![format!("{} {name} = {value}{}", declaration_keyword(&source.text), terminator(source))]
        }
        Family::Go => vec![format!("const {name} = {value}")],
        Family::C => vec![format!("#define {name} {value}")],
        Family::Rust => rust_types.iter().map(|rust_type| format!("const {name}: {rust_type} = {value};")).collect(),
        Family::Java | Family::Other => Vec::new(),
    }
}

/// Returns where to declare a constant, and the spacing before and after it: below the constants with which the file
/// opens, or else above its first definition.
fn declaration_place(file: &Scopes, first_use: usize) -> Option<(usize, &'static str, &'static str)> {
    let text = &file.source.text;
    let is_code = |definition: &&kinglet_lang::Definition| {
        matches!(definition.kind, DefinitionKind::Function | DefinitionKind::Type)
            || definition.span.contains(&first_use)
    };
    let first_code = file.outline.iter().find(is_code)?.span.start;
    let last_constant = file.outline.iter().rfind(|definition| {
        let is_top_level = indent_at(text, definition.span.start).is_empty();
        definition.span.end < first_code && is_top_level && regex_is_match!(r"^_?[A-Z][A-Z0-9_]+$", &definition.name)
    });
    match last_constant {
        Some(constant) => Some((line_end(text, constant.span.end), "\n", "")),
        None => Some((top_level_start(&file.source, first_code)?, "", gap(&file.source))),
    }
}
