//! Makes a top-level definition public, in the ways in which its neighbours are.

use kinglet_base::ProjectPath;
use kinglet_index::Region;
use kinglet_lang::{Span, line_end, line_offset, line_start};
use lazy_regex::{Lazy, Regex, lazy_regex, regex_find};

use super::exceptions::is_generated;
use super::layout::edited;
use super::modules::{is_index, leads_to, relative_module};
use super::name_lists::{NameList, name_lists};
use super::wording::{PLACE, definitions_named, last_part, objects, order_verb};
use crate::draft::Draft;
use crate::edit::Edit;
use crate::edit::imports::with_import;
use crate::edit::names::{contains_word, word_starts};
use crate::error::RequestResult;
use crate::operation::{Done, Sandbox, Step};
use crate::project::SourceFile;
use crate::request::Cue;

static EXPORT: Cue = Cue::new("export, re-export, reexport, expose, exporta*, exporte*, exportier*, экспортир*, 导出");
static MAKE: Cue = Cue::new("make");
static IMPORTABLE: Cue = Cue::new("importable, available from, available at, accessible from");
static END_OF_OBJECT: Cue =
    Cue::new("importable, available, accessible, as, at, so, via, through, to, like, desde, depuis");
/// What shows that the step is about the package's interface, and not about exporting data.
static INTERFACE: Cue =
    Cue::new("package, top level, top-level, root, index, __init__, __all__, import*, public, crate, module, api");
/// Matches a line that exports one name under that same name or another.
static SINGLE_EXPORT: Lazy<Regex> =
    lazy_regex!(r#"(?m)^(?:module\.)?exports\.(\w+) = (?:require\([^()]*\)\.|\w+\.)?(\w+);?$"#);

pub fn export(step: &Step, draft: &mut Draft, _: &mut dyn Sandbox) -> RequestResult<Option<Done>> {
    let order = step.order;
    let make = order_verb(order, &MAKE).filter(|_| order.says(&IMPORTABLE));
    let Some(verb) = order_verb(order, &EXPORT).or(make) else { return Ok(None) };
    let rest = &order.prose[verb.end..];
    let length = [PLACE.find(rest), END_OF_OBJECT.find(rest)].into_iter().flatten().map(|end| end.start).min();
    let mut symbols = Vec::new();
    for name in objects(step, draft, &(verb.end..verb.end + length.unwrap_or(rest.len())))? {
        match &definitions_named(draft, &name)?[..] {
            [symbol] if symbol.owner.is_empty() => symbols.push(symbol.clone()),
            _ => return Ok(None),
        }
    }
    let alias = regex_find!(r"\bas `?[\w.]+", &order.brief).map(|alias| last_part(alias.trim_end_matches('.')));
    let keeps_name = alias.is_none_or(|alias| alias == "as well" || symbols.iter().any(|symbol| symbol.name == alias));
    if symbols.is_empty() || !keeps_name || (length.is_some() && alias.is_none() && !INTERFACE.is_in(&order.brief)) {
        return Ok(None);
    }

    let before = draft.patch();
    for symbol in &symbols {
        if let Some(peer) = most_public_peer(draft, symbol)? {
            export_like_peer(draft, &symbol.path, &symbol.name, &peer)?;
        }
        import_into_package(draft, symbol)?;
    }
    let names: Vec<_> = symbols.iter().map(|symbol| symbol.name.as_str()).collect();
    let summary = format!("Exported {}", names.join(", "));
    Ok((draft.patch() != before).then(|| Done { summary, ..Done::default() }))
}

/// Makes `name`, a top-level definition in the file at `home`, as public as `peer` in the same file is.
pub fn export_like_peer(draft: &mut Draft, home: &ProjectPath, name: &str, peer: &str) -> RequestResult<()> {
    for (path, text) in exports_like(draft, home, name, peer)? {
        draft.write(path, text);
    }
    Ok(())
}

fn exports_like(
    draft: &Draft,
    home: &ProjectPath,
    name: &str,
    peer: &str,
) -> RequestResult<Vec<(ProjectPath, String)>> {
    let mut changed = Vec::new();
    for path in draft.containing(peer) {
        let source = draft.source(&path)?;
        let is_home = path == *home;
        let is_interface = is_index(&path) && !path.is_test() && home.within(&path.folder()).is_some();
        if !(is_home || is_interface) || is_generated(&source) {
            continue;
        }
        let text = &source.text;
        let lists = name_lists(&source);
        let exports_peer = lists.iter().any(|list| list.imports.is_empty() && list.entry(text, peer).is_some());
        let is_exported = exports_peer || !single_exports(text, peer).is_empty();
        let passes_on = |list: &&NameList| {
            let code = &text[list.statement.clone()];
            list.imports.is_empty()
                || is_exported
                || source.language.is_python()
                || code.starts_with("export")
                || code.starts_with("pub ")
        };
        let lists = lists.iter().filter(passes_on).filter(|list| !is_home || list.imports.is_empty());
        let mut edits: Vec<_> = lists.filter_map(|list| list_edit(text, list, name, peer)).collect();
        if single_exports(text, name).is_empty() {
            edits.extend(single_exports(text, peer).iter().map(|line| repeated_line(text, line, name, peer)));
        }
        if is_home {
            edits.extend(visibility_edit(&source, name, peer));
        }
        if !edits.is_empty() {
            changed.push((path, edited(text, &edits)));
        }
    }
    Ok(changed)
}

/// Adds `name` to `list` if that has `peer`, written in the same way.
fn list_edit(text: &str, list: &NameList, name: &str, peer: &str) -> Option<Edit> {
    if list.entry(text, name).is_some() {
        return None;
    }
    if let Some(entry) = list.entry(text, peer) {
        let written = &text[entry.clone()];
        let is_aliased = written.contains(" as ") && word_starts(written, peer).count() == 1;
        return Some(list.with(
            text,
            &if is_aliased { name.to_owned() } else { with_name(written, peer, name) },
            entry,
        ));
    }
    let line = line_start(text, list.statement.start)..line_end(text, list.statement.end);
    let repeated = repeated_line(text, &line, name, peer);
    (list.imports.iter().any(|import| import.name == peer) && !text.contains(repeated.text.trim())).then_some(repeated)
}

/// Repeats `line` below itself, with `name` for `peer`.
fn repeated_line(text: &str, line: &Span, name: &str, peer: &str) -> Edit {
    Edit::insert(line.end, format!("\n{}", with_name(&text[line.clone()], peer, name)))
}

/// Puts `name` in place of `peer` in `code`, except where that is part of a module's path.
fn with_name(code: &str, peer: &str, name: &str) -> String {
    let starts = word_starts(code, peer)
        .filter(|&start| !code[..start].ends_with('/') && !code[start + peer.len()..].starts_with("::"));
    let edits: Vec<_> = starts.map(|start| Edit::new(start..start + peer.len(), name)).collect();
    edited(code, &edits)
}

/// Gives the definition of `name` the `export` or `pub` that `peer` has.
fn visibility_edit(source: &SourceFile, name: &str, peer: &str) -> Option<Edit> {
    let regions = kinglet_index::regions(&source.path, &source.text);
    let start_of = |name: &str| {
        let region = regions.iter().find(|region| region.name == name && region.owner.is_empty())?;
        Some(line_offset(&source.text, region.heading))
    };
    let keyword_at = |start: usize| regex_find!(r"^(?:export (?:default )?|pub(?:\(\w+\))? )", &source.text[start..]);
    let keyword = keyword_at(start_of(peer)?).filter(|keyword| !keyword.contains("default"))?;
    let start = start_of(name)?;
    keyword_at(start).is_none().then(|| Edit::insert(start, keyword))
}

/// Finds the lines such as `exports.name = name;`.
pub fn single_exports(text: &str, name: &str) -> Vec<Span> {
    let lines = SINGLE_EXPORT.captures_iter(text).filter(|line| &line[1] == name && &line[2] == name);
    lines.filter_map(|line| Some(line.get(0)?.range())).collect()
}

/// Finds the neighbour of `symbol` that is exported in the most files.
fn most_public_peer(draft: &Draft, symbol: &Region) -> RequestResult<Option<String>> {
    let mut ranked = Vec::new();
    for peer in draft.regions_in(&symbol.path)? {
        if peer.is_symbol() && peer.owner.is_empty() && peer.name != symbol.name {
            let files = exports_like(draft, &symbol.path, &symbol.name, &peer.name)?.len();
            ranked.push((files, std::cmp::Reverse(peer.heading.abs_diff(symbol.heading)), peer.name));
        }
    }
    Ok(ranked.into_iter().max().map(|(_, _, name)| name))
}

/// Imports a Python definition into its package's `__init__.py`, if that does not have it yet.
fn import_into_package(draft: &mut Draft, symbol: &Region) -> RequestResult<()> {
    let packages = symbol.path.folder().ancestors().filter_map(|folder| folder.join("__init__.py")).collect::<Vec<_>>();
    let Some(path) = packages.into_iter().rfind(|path| draft.map.files().contains(path)) else { return Ok(()) };
    let source = draft.source(&path)?;
    let lists = name_lists(&source);
    let has_all_names = lists
        .iter()
        .flat_map(|list| &list.imports)
        .any(|import| import.local == "*" && leads_to(&path, &import.module, &symbol.path));
    if path == symbol.path || has_all_names || contains_word(&source.text, &symbol.name) {
        return Ok(());
    }
    let all = lists.iter().find(|list| list.imports.is_empty());
    let listing = all.and_then(|list| {
        let last = list.entries.last()?;
        let quote = source.text[last.clone()].chars().next()?;
        Some(list.with(&source.text, &format!("{quote}{}{quote}", symbol.name), last))
    });
    let module = relative_module(source.language.family(), &path, &symbol.path);
    let text = with_import(
        source.language,
        &edited(&source.text, listing.as_slice()),
        &format!("from {module} import {}", symbol.name),
    );
    draft.write(path, format!("{}\n", text.trim_end()));
    Ok(())
}
