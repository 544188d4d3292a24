//! Extracts a function from code that is repeated, or that the step quotes or gives by its line numbers.

use kinglet_index::{Region, looks_like_code};
use kinglet_lang::Family;

use super::exceptions::is_generated;
use super::helper::{Signature, with_function};
use super::hoist::REGEX;
use super::scopes::{Scopes, final_name};
use super::selection::{copies_meant, likeness, quoted_code};
use super::wording::{clear_winner, counted, is_code, named_files, named_functions, names_within, order_verb};
use crate::draft::Draft;
use crate::error::RequestResult;
use crate::operation::{Done, Sandbox, Step};
use crate::request::{Cue, Request, closing_bracket, is_identifier};

/// If the request names no place, duplicates are looked for only in a project with at most this many files of code.
const MAX_SEARCHED_FILES: usize = 40;

static EXTRACT: Cue = Cue::new(
    "extract, pull, factor, refactor, move, put, split, break, lift, hoist, dedupe, deduplicate, de-duplicate, consolidate, \
     turn, make, replace, extra*, factoris*, вынес*, 提取, 抽出",
);
static FUNCTION: Cue =
    Cue::new("method, function, helper, func, función, função, fonction, funktion, функци*, 函数, 関数");
static METHOD: Cue = Cue::new("method");
static ANOTHER_KIND: Cue = Cue::new("property, static, staticmethod, classmethod, decorator, class");

pub fn extract(step: &Step, draft: &mut Draft, _: &mut dyn Sandbox) -> RequestResult<Option<Done>> {
    if order_verb(step.order, &EXTRACT).is_none() || step.order.says(&ANOTHER_KIND) {
        return Ok(None);
    }
    let Some(signature) = signature(step.order, draft)? else { return Ok(None) };
    let functions = named_functions(step.whole, draft)?;
    let files = files_to_search(step, draft, &functions)?;
    let mut candidates = Vec::new();
    for file in &files {
        let own: Vec<_> = functions.iter().filter(|function| function.path == file.source.path).cloned().collect();
        let found = copies_meant(step.whole, file, &own, &signature);
        candidates.extend(found.into_iter().map(|copies| (file, copies)));
    }
    // Among many candidates, one shared word could be chance.
    let margin = if step.whole.says(&REGEX) || !functions.is_empty() { 1 } else { 2 };
    let Some((file, copies)) = clear_winner(candidates, margin, |(file, copies)| likeness(step.whole, file, copies))
    else {
        return Ok(None);
    };
    // The only code that is repeated need not be the code that the request describes.
    let is_pointed_at = margin == 1 || copies.fragments.len() == 1 || quoted_code(step.whole, &signature).is_some();
    if !is_pointed_at && likeness(step.whole, file, &copies) == 0 {
        return Ok(None);
    }
    let Some(text) = with_function(file, &copies, &signature) else { return Ok(None) };
    let path = file.source.path.clone();
    let summary = format!("Extracted {} from {} in {path}", signature.name, counted(copies.fragments.len(), "place"));
    draft.write(path, text);
    Ok(Some(Done { summary, ..Done::default() }))
}

/// Reads the new function's name, which is the last name in the order that the project does not have.
fn signature(order: &Request, draft: &Draft) -> RequestResult<Option<Signature>> {
    for token in names_within(order, &(0..order.brief.len())).iter().rev() {
        let before = order.prose[..token.span.start].trim_end_matches(['`', ' ']);
        let is_introduced = ["called", "named"].contains(&final_name(before));
        let is_function = token.is_called || (order.says(&FUNCTION) && (is_code(order, token) || is_introduced));
        let is_constant = looks_like_code(token.text) && !token.text.contains(char::is_lowercase);
        let is_used = || {
            draft.containing(&format!("{}(", token.text)).iter().any(|path| {
                draft.source(path).is_ok_and(|source| {
                    source.language.has_grammar()
                        && !path.is_test()
                        && crate::edit::names::contains_word(&source.text, token.text)
                })
            })
        };
        if !is_function || is_constant || !is_identifier(token.text) || is_used() {
            continue;
        }
        let list =
            closing_bracket(&order.brief, token.span.end).map(|closing| &order.brief[token.span.end + 1..closing]);
        let list = list.filter(|list| token.is_called && !list.trim().is_empty());
        let own = list.map(|list| list.split(',').map(str::trim).filter(|parameter| *parameter != "self"));
        let parameters = own.map(|own| own.map(str::to_owned).collect());
        let is_method = order.says(&METHOD) || list.is_some_and(|list| list.starts_with("self"));
        return Ok(Some(Signature { name: token.text.to_owned(), parameters, is_method }));
    }
    Ok(None)
}

fn files_to_search(step: &Step, draft: &Draft, functions: &[Region]) -> RequestResult<Vec<Scopes>> {
    let mut paths = named_files(step.whole, draft);
    paths.extend(functions.iter().map(|function| function.path.clone()));
    paths.sort();
    paths.dedup();
    let is_supported = |path: &kinglet_base::ProjectPath| {
        matches!(kinglet_lang::Language::of_file(path).family(), Family::Python | Family::JavaScript)
    };
    if paths.is_empty() {
        paths.extend(draft.map.files().iter().filter(|path| !path.is_test()).cloned());
    } else {
        // The copies and the new function must all be in one file.
        let files = named_files(step.whole, draft);
        paths.retain(|path| {
            let is_here = |name: &str| functions.iter().any(|other| other.path == *path && other.name == name);
            files.iter().all(|file| file == path) && functions.iter().all(|function| is_here(&function.name))
        });
    }
    paths.retain(is_supported);
    let mut files = Vec::new();
    for path in paths.iter().filter(|_| paths.len() <= MAX_SEARCHED_FILES) {
        let source = draft.source(path)?;
        if !is_generated(&source) {
            files.push(Scopes::new(source));
        }
    }
    Ok(files)
}
