//! Reads from a step which definitions are to move, and to which file.

use kinglet_base::ProjectPath;
use kinglet_index::Region;
use kinglet_lang::{Family, Language};
use lazy_regex::regex_is_match;

use super::exports::single_exports;
use super::modules::stem;
use super::wording::{PLACE, definitions_named, named_files, names_within, objects, order_verb, prefer};
use crate::draft::Draft;
use crate::error::RequestResult;
use crate::operation::Step;
use crate::request::{Cue, is_identifier};

static MOVE: Cue = Cue::new(
    "move, relocate, split, extract, pull, put, mueve, mover, mova, déplace*, verschieb*, перенес*, перемест*",
);
static TO: Cue = Cue::new("to, into, over to, out to, out into, vers, nach, para, в");
static TO_OR_FROM: Cue = Cue::new("in, a, dans");
static MODULE: Cue = Cue::new("a, the, its, their, own, new, separate, existing, module, file, called, named");

/// Reads the definitions to move, which must share a file, and the file to which they go.
pub fn read_move(step: &Step, draft: &Draft) -> RequestResult<Option<(Vec<Region>, ProjectPath)>> {
    let order = step.order;
    let Some(verb) = order_verb(order, &MOVE) else { return Ok(None) };
    let after_verb = |cue: &Cue| cue.find_all(&order.prose).find(|found| found.start > verb.end + 1);
    let Some(to) = after_verb(&TO).or_else(|| after_verb(&TO_OR_FROM)) else { return Ok(None) };
    let end = PLACE.find(&order.prose[verb.end..to.start]).map_or(to.start, |place| verb.end + place.start);
    let files = named_files(&crate::request::Request::new(&order.brief[..to.start]), draft);
    let mut symbols = Vec::new();
    for name in objects(step, draft, &(verb.end..end))? {
        let mut found = definitions_named(draft, &name)?;
        found.retain(|symbol| symbol.owner.is_empty() && !is_export(draft, symbol));
        prefer(&mut found, |symbol| files.contains(&symbol.path));
        if found.is_empty() {
            return Ok(None);
        }
        symbols.extend(found);
    }
    let Some(home) = symbols.first().map(|symbol| symbol.path.clone()) else { return Ok(None) };
    let family = Language::of_file(&home).family();
    let is_movable =
        symbols.iter().all(|symbol| symbol.path == home) && matches!(family, Family::Python | Family::JavaScript);
    let destination = destination(step, draft, to.end, &home);
    Ok(destination
        .filter(|path| is_movable && *path != home && Language::of_file(path).family() == family)
        .map(|path| (symbols, path)))
}

/// Reads the file or the module that the order names after `start`. A new one goes beside `home`.
fn destination(step: &Step, draft: &Draft, start: usize, home: &ProjectPath) -> Option<ProjectPath> {
    let tokens = names_within(step.order, &(start..step.order.brief.len()));
    let word = tokens.iter().find(|token| token.text.contains(['.', '/']) || !MODULE.is_in(token.text))?.text;
    let has_extension = ProjectPath::new(word).is_some_and(|path| Language::of_file(&path).has_grammar());
    let file = if has_extension { word.to_owned() } else { format!("{}.{}", word.replace('.', "/"), home.extension()) };
    let mut existing = draft.map.files_named(&file);
    prefer(&mut existing, |path| path.folder() == home.folder());
    if let [path] = existing[..] {
        return Some(path.clone());
    }
    let says_module = regex_is_match!(r"\b(?:module|file)\b", &step.order.prose[start..])
        && regex_is_match!(r"\b(?:new|own|separate)\b", &step.order.prose[start..]);
    let path = ProjectPath::new(&file).filter(|_| existing.is_empty() && (has_extension || says_module))?;
    let is_beside_home = home.folder().as_str().ends_with(path.folder().as_str());
    let path = if is_beside_home { home.folder().join(path.file_name())? } else { path };
    (home.extension() != "py" || is_identifier(stem(&path))).then_some(path)
}

/// Whether `symbol` is a statement such as `exports.name = name`, which the map takes for a definition.
fn is_export(draft: &Draft, symbol: &Region) -> bool {
    draft.source(&symbol.path).is_ok_and(|source| {
        let heading = source.text.lines().nth(symbol.heading - 1).unwrap_or_default();
        !single_exports(heading, &symbol.name).is_empty()
    })
}
