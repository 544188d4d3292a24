//! Removes a definition that nothing uses, with its exports, its imports and what only it imported.

use kinglet_index::Region;
use kinglet_lang::{DefinitionKind, MentionRole, Span, line_number};
use lazy_regex::regex;
use std::rc::Rc;

use super::exceptions::{Exceptions, excepting_clauses};
use super::exports::single_exports;
use super::layout::{cut_lines, definition_span, edited};
use super::name_lists::{name_lists, without_name, without_orphaned_imports};
use super::references::{References, Verdict};
use super::scopes::Scopes;
use super::target::Target;
use super::wording::{PLACE, definitions_named, is_code, named_files, names_within, objects, order_verb, prefer};
use crate::draft::Draft;
use crate::edit::names::contains_word;
use crate::error::{RequestResult, decline};
use crate::operation::reason::reason_start;
use crate::operation::{Done, Sandbox, Step};
use crate::project::SourceFile;
use crate::request::Cue;

/// A refusal names at most this many of the places that still use the definition.
const MAX_LISTED_USERS: usize = 5;

static DELETE: Cue = Cue::new(
    "delete, remove, drop, get rid of, kill, nuke, rip out, take out, ditch, elimin*, borra*, remov*, apag*, supprim*, \
     lösch*, entfern*, удал*, 删除, 删掉, 削除",
);
/// What ends the list of things to delete.
static END_OF_OBJECT: Cue = Cue::new(
    "and its, and their, and the test*, and all, and any, and everything, and update, and clean, and fix, along with, \
     together with, with its, including, plus, since, because, as, but, it's, it is, they're, nobody, nothing, no one, \
     we, which, that's, (, ;, —, - ",
);
static FURTHER_OBJECT: Cue = Cue::new("along with, together with, plus");
static WITH_TESTS: Cue = Cue::new("test, tests, prueba*, teste*, тест*, 测试, テスト");
static NOT_A_DEFINITION: Cue = Cue::new("parameter*, param, argument*, arg, kwarg");
static FILE: Cue = Cue::new("the, module, file, class, package, project, codebase, repo, library, code, api, public");

pub fn delete(step: &Step, draft: &mut Draft, _: &mut dyn Sandbox) -> RequestResult<Option<Done>> {
    let exceptions = Exceptions::of(step.whole, draft);
    let Some(doomed) = doomed_definitions(step, draft, &exceptions)? else { return Ok(None) };
    let mut targets = Vec::new();
    for symbol in &doomed {
        if let Some(reason) = exceptions.reason_to_spare(&*draft.source(&symbol.path)?) {
            return decline(format!("{symbol} is in a file {reason}; name that file if it is to be changed"));
        }
        targets.push(Target::of_symbol(symbol, &draft.symbols(&symbol.name)?));
    }
    // All definitions go first, as they may use each other.
    for symbol in &doomed {
        cut_definition(draft, symbol)?;
    }
    let mut caveats = Vec::new();
    for (symbol, target) in doomed.iter().zip(&targets) {
        let removal = Removal { symbol, target, exceptions: &exceptions, with_tests: step.whole.says(&WITH_TESTS) };
        caveats.extend(removal.clean_up(draft)?);
    }
    let names: Vec<_> = doomed.iter().map(|symbol| format!("{} from {}", symbol.full_name(), symbol.path)).collect();
    Ok(Some(Done { summary: format!("Removed {}", names.join(", ")), caveats, ..Done::default() }))
}

/// Reads the definitions to delete. Returns `None` unless the object of the verb is nothing but their names.
fn doomed_definitions(step: &Step, draft: &Draft, exceptions: &Exceptions) -> RequestResult<Option<Vec<Region>>> {
    let order = step.order;
    let Some(verb) = order_verb(order, &DELETE) else { return Ok(None) };
    let is_verb_last = names_within(order, &(verb.end..order.brief.len())).is_empty();
    let start = if is_verb_last { 0 } else { verb.end };
    let mut ends: Vec<_> = END_OF_OBJECT.find_all(&order.prose).map(|end| end.start).collect();
    ends.retain(|&end| !order.prose[end..].starts_with(['(', '-']) || order.prose[..end].ends_with(' '));
    ends.extend(excepting_clauses(order).iter().map(|clause| clause.start).chain([verb.start]));
    let end = ends.into_iter().filter(|&end| end > start).min().unwrap_or(order.brief.len());
    let place = PLACE.find(&order.prose[start..end]).map_or(end..end, |place| start + place.start..start + place.end);
    let mut names = objects(step, draft, &(start..place.start))?;
    if let Some(further) = FURTHER_OBJECT.find(&order.prose).filter(|further| further.start == end) {
        let tokens = names_within(order, &(further.end..reason_start(order)));
        names.extend(tokens.iter().filter(|token| is_code(order, token)).map(|token| token.text.to_owned()));
    }
    if names.is_empty() || NOT_A_DEFINITION.is_in(&order.prose[start..end]) {
        return Ok(None);
    }

    for name in &names {
        if definitions_named(draft, name)?.is_empty() {
            return Ok(None);
        }
    }

    let files = named_files(order, draft);
    let clause_end = order.prose[place.end..end].find(',').map_or(end, |comma| place.end + comma);
    let mut places = names_within(order, &(place.end..clause_end));
    places.retain(|token| is_code(order, token) || !FILE.is_in(token.text));
    let mut doomed = Vec::new();
    for name in &names {
        let mut symbols = definitions_named(draft, name)?;
        // "Remove f from g" is about a use of f, unless g is the file or the class that defines it.
        symbols.retain(|symbol| {
            places.iter().all(|place| place.text == symbol.owner || contains_word(symbol.path.as_str(), place.text))
        });
        prefer(&mut symbols, |symbol| !exceptions.has_name(&symbol.owner));
        prefer(&mut symbols, |symbol| files.contains(&symbol.path) || order.has_word(&symbol.owner));
        prefer(&mut symbols, |symbol| !symbol.is_test);
        symbols.dedup_by(|a, b| a.path == b.path && a.owner == b.owner);
        match &symbols[..] {
            [] => return Ok(None),
            [symbol] => doomed.push(symbol.clone()),
            [first, second, ..] => {
                return decline(format!("{first} and {second} both have that name; say which file or class"));
            }
        }
    }
    Ok(Some(doomed))
}

/// Removes the definition with its overloads.
fn cut_definition(draft: &mut Draft, symbol: &Region) -> RequestResult<()> {
    let old = draft.source(&symbol.path)?;
    let mut regions = draft.regions_in(&symbol.path)?;
    regions.retain(|region| region.is_symbol() && region.name == symbol.name && region.owner == symbol.owner);
    let spans: Vec<_> = regions.iter().map(|region| definition_span(&old, region)).collect();
    let text = without_orphaned_imports(&old, without_spans(&old.text, spans));
    if SourceFile::new(old.path.clone(), text.clone()).syntax().errors() > old.syntax().errors() {
        return decline(format!("{symbol} is all that its block holds; ask to remove the whole of that"));
    }
    draft.write(symbol.path.clone(), text);
    Ok(())
}

/// Removes the lines of `spans`, which must be in order.
pub fn without_spans(text: &str, mut spans: Vec<Span>) -> String {
    spans.dedup();
    let cut = |text: String, span: &Span| edited(&text, &[cut_lines(&text, &(span.start..span.end.min(text.len())))]);
    spans.iter().rev().fold(text.to_owned(), cut)
}

/// Removes the directives by which Sphinx documents `name`, since they fail without it.
fn without_directives(text: &str, name: &str) -> String {
    let directives = regex!(r"(?m)^\.\. auto(?:function|class|exception|data):: (?:[\w.]+\.)?(\w+)(?:\n +:.*)*$");
    let own = directives.captures_iter(text).filter(|groups| groups[1] == *name);
    without_spans(text, own.map(|groups| groups.get_match().range()).collect())
}

/// The removal of what refers to a definition that has been cut out.
struct Removal<'r> {
    symbol: &'r Region,
    target: &'r Target,
    exceptions: &'r Exceptions,
    with_tests: bool,
}

impl Removal<'_> {
    /// Removes the imports, exports and tests of the definition, and returns the caveats. Fails if code still uses it.
    fn clean_up(&self, draft: &mut Draft) -> RequestResult<Vec<String>> {
        let name = &self.symbol.name;
        let mut caveats = Vec::new();
        let mut users = Vec::new();
        let mut patch = Vec::new();
        for path in draft.containing(name) {
            let mut source = draft.source(&path)?;
            let reason = self.exceptions.reason_to_spare(&source);
            if source.language.has_grammar() && reason.is_none() {
                let text = self.without_tests(draft, source.clone());
                let file = Scopes::new(Rc::new(SourceFile::new(path.clone(), text)));
                users.extend(
                    self.uses(draft, &file)
                        .iter()
                        .map(|used| format!("{path}:{}", line_number(&file.source.text, used.start))),
                );
                source = Rc::new(self.without_listings(draft, &file));
                patch.push(source.clone());
            } else if reason.is_none() && !self.target.has_rivals() {
                source = Rc::new(SourceFile::new(path.clone(), without_directives(&source.text, name)));
                patch.push(source.clone());
            }
            if contains_word(&source.text, name) && kinglet_index::looks_like_code(name) {
                caveats.push(format!(
                    "{name} is still mentioned in {path}{}",
                    reason.map_or(String::new(), |why| format!(", {why}"))
                ));
            }
        }
        users.dedup();
        users.truncate(MAX_LISTED_USERS);
        if !users.is_empty() {
            return decline(format!(
                "{name} is still used at {}; change those first, or ask to remove its tests too",
                users.join(", ")
            ));
        }
        for source in patch {
            if source.text != draft.source(&source.path)?.text {
                draft.write(source.path.clone(), source.text.clone());
            }
        }
        Ok(caveats)
    }

    /// Finds the references in `file` that are not merely imports or exports.
    fn uses(&self, draft: &Draft, file: &Scopes) -> Vec<Span> {
        let name = &self.symbol.name;
        let references = References::new(draft, self.target, name, file);
        let lists = name_lists(&file.source);
        let mut listings: Vec<_> =
            lists.iter().filter_map(|list| list.entry(&file.source.text, name).cloned()).collect();
        listings.extend(single_exports(&file.source.text, name));
        let mut imports = lists.iter().flat_map(|list| &list.imports);
        let alias = imports.find(|import| import.name == *name && import.local != *name && references.reaches(import));
        let direct = file.mentions_of(name).filter(|mention| references.judge(mention) != Verdict::No);
        let uses = direct.chain(alias.into_iter().flat_map(|import| file.mentions_of(&import.local)));
        let spans = uses.filter(|mention| mention.role != MentionRole::Imported).map(|mention| mention.span.clone());
        spans.filter(|span| !listings.iter().any(|listing| listing.contains(&span.start))).collect()
    }

    /// Returns the text of `source` without the tests that are named after the definition and use it, if they are to go.
    fn without_tests(&self, draft: &Draft, source: Rc<SourceFile>) -> String {
        let file = Scopes::new(source.clone());
        let squeezed = |name: &str| name.to_lowercase().replace(['_', ' '], "");
        let mut spans = Vec::new();
        for used in self.uses(draft, &file).iter().filter(|_| self.with_tests) {
            let Some(test) = file.definition_at(used.start).filter(|test| source.is_test(test)) else { continue };
            let title = format!("{} {}", test.owner.as_deref().unwrap_or_default(), test.name);
            let is_dedicated = squeezed(&title).contains(&squeezed(&self.symbol.name))
                || !self.uses_other_code(draft, &file, &test.span);
            let is_test =
                test.is_test || test.kind == DefinitionKind::Other || test.name.to_lowercase().starts_with("test");
            let heading = line_number(&source.text, test.span.start);
            let regions = kinglet_index::regions(&source.path, &source.text);
            let region = regions.iter().find(|region| region.heading == heading).filter(|_| is_dedicated && is_test);
            spans.extend(region.map(|region| definition_span(&source, region)));
        }
        without_orphaned_imports(&source, without_spans(&source.text, spans))
    }

    /// Whether `span` calls any other function of the project, outside its tests.
    fn uses_other_code(&self, draft: &Draft, file: &Scopes, span: &Span) -> bool {
        let mut mentions = file.mentions.iter().filter(|mention| span.contains(&mention.span.start));
        mentions.any(|mention| {
            let symbols = draft.symbols(file.text(&mention.span)).unwrap_or_default();
            symbols.iter().any(|symbol| symbol.kind == DefinitionKind::Function && !symbol.is_test)
        })
    }

    /// Returns the file without its imports and exports of the definition.
    fn without_listings(&self, draft: &Draft, file: &Scopes) -> SourceFile {
        let name = &self.symbol.name;
        let source = &file.source;
        let references = References::new(draft, self.target, name, file);
        let imports_it = |list: &super::name_lists::NameList| {
            list.imports.iter().any(|import| import.name == *name && references.reaches(import))
        };
        let is_provider = self.symbol.owner.is_empty()
            && (source.path == self.symbol.path
                || !self.target.has_rivals()
                || name_lists(source).iter().any(imports_it));
        let exports = if is_provider { single_exports(&source.text, name) } else { Vec::new() };
        let source = SourceFile::new(source.path.clone(), without_spans(&source.text, exports));
        without_name(&source, name, |list| imports_it(list) || (is_provider && list.imports.is_empty()))
    }
}
