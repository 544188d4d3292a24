//! Moves top-level definitions to another file, with the imports that they need, and updates their importers.

use kinglet_base::ProjectPath;
use kinglet_lang::{Import, MentionRole, Span, line_end, line_start};
use lazy_regex::regex_find;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::delete::without_spans;
use super::destination::read_move;
use super::exceptions::Exceptions;
use super::exports::single_exports;
use super::layout::{declaration_keyword, definition_span, edited, gap, terminator};
use super::modules::{import_line, is_index, leads_to, module_name, new_import, uses_es_modules};
use super::name_lists::{NameList, name_lists, without_name, without_orphaned_imports};
use super::references::{References, Verdict};
use super::scopes::Scopes;
use super::target::Target;
use crate::draft::Draft;
use crate::edit::Edit;
use crate::edit::imports::with_import;
use crate::edit::names::contains_word;
use crate::error::{RequestResult, decline};
use crate::operation::{Done, Sandbox, Step};
use crate::project::SourceFile;
use crate::request::Cue;

static KEEP: Cue = Cue::new("keep*, still, re-export*, reexport*, backward*, compat*, importable");
static NOT_KEEP: Cue =
    Cue::new("don't keep, do not keep, no need, no re-export*, don't re-export, without, no backward*");

pub fn relocate(step: &Step, draft: &mut Draft, _: &mut dyn Sandbox) -> RequestResult<Option<Done>> {
    let Some((symbols, destination)) = read_move(step, draft)? else { return Ok(None) };
    let home = Scopes::new(draft.source(&symbols[0].path)?);
    let mut spans: Vec<_> = symbols.iter().map(|symbol| definition_span(&home.source, symbol)).collect();
    spans.sort_by_key(|span| span.start);
    let names: BTreeSet<_> = symbols.iter().map(|symbol| symbol.name.clone()).collect();
    let relocation = Relocation { home, destination, spans, names };

    let mut is_kept = step.whole.says(&KEEP) && !step.whole.says(&NOT_KEEP) || is_index(&symbols[0].path);
    is_kept |= relocation.update_importers(draft, &Exceptions::of(step.whole, draft))?;
    let old = relocation.old_file(is_kept);
    let new = relocation.new_file(draft)?;
    let imports_from = |source: &SourceFile, path: &ProjectPath| {
        name_lists(source)
            .iter()
            .flat_map(|list| &list.imports)
            .any(|import| leads_to(&source.path, &import.module, path))
    };
    let names = kinglet_base::wording::list(&relocation.names);
    if imports_from(&old, &new.path) && imports_from(&new, &old.path) {
        return decline(format!(
            "{} and {} would import each other; move what {names} needs along with it",
            old.path, new.path
        ));
    }
    let summary = format!("Moved {names} from {} to {}", old.path, new.path);
    draft.write(old.path, old.text);
    draft.write(new.path, new.text);
    Ok(Some(Done { summary, ..Done::default() }))
}

struct Relocation {
    home: Scopes,
    destination: ProjectPath,
    /// The definitions that move, in order.
    spans: Vec<Span>,
    names: BTreeSet<String>,
}

impl Relocation {
    /// Points the imports of the moved names at their new file. Returns whether some code still reaches them through
    /// the old one.
    fn update_importers(&self, draft: &mut Draft, exceptions: &Exceptions) -> RequestResult<bool> {
        let home = &self.home.source.path;
        let target = Target::Global { home: home.clone(), rivals: Vec::new() };
        let mut needs_old_place = false;
        for name in &self.names {
            for path in draft.containing(name).into_iter().filter(|path| path != home) {
                let source = draft.source(&path)?;
                let file = Scopes::new(source.clone());
                let references = References::new(draft, &target, name, &file);
                needs_old_place |= file
                    .mentions_of(name)
                    .any(|mention| mention.is_member && references.judge(mention) == Verdict::Yes);
                let mut edits = Vec::new();
                for list in name_lists(&source) {
                    for import in list.imports.iter().filter(|import| leads_to(&path, &import.module, home)) {
                        let is_meant = import.name == *name;
                        let edit = self
                            .redirected(&source, &list, import)
                            .filter(|_| is_meant && exceptions.reason_to_spare(&source).is_none());
                        needs_old_place |= import.local == "*" || (is_meant && edit.is_none());
                        edits.extend(edit);
                    }
                }
                if !edits.is_empty() {
                    draft.write(path, edited(&source.text, &edits));
                }
            }
        }
        Ok(needs_old_place)
    }

    /// Returns the edit by which `import`, one of `list`, comes from the destination instead.
    fn redirected(&self, source: &SourceFile, list: &NameList, import: &Import) -> Option<Edit> {
        let text = &source.text;
        let removal = list.without(text, &import.name)?;
        if source.path == self.destination {
            return (import.local == import.name).then_some(removal);
        }
        let lines = line_start(text, list.statement.start)..line_end(text, list.statement.end);
        let module = module_name(source, &source.path, &self.destination, import.module.starts_with('.'));
        let line = import_line(source, list, import, Some(&module))?;
        let line = format!("{}{line}", super::layout::indent_at(text, lines.start));
        if list.imports.len() == 1 {
            return Some(Edit::new(lines, line));
        }
        Edit::joined(text, &[removal, Edit::insert(lines.end, format!("\n{line}"))])
    }

    /// Returns the old file without the definitions. It imports those that it still uses, or all if `is_kept`.
    fn old_file(&self, is_kept: bool) -> SourceFile {
        let old = &self.home.source;
        let text = without_orphaned_imports(old, without_spans(&old.text, self.spans.clone()));
        let mut source = SourceFile::new(old.path.clone(), text);
        for name in &self.names {
            if !is_kept {
                source = without_name(&source, name, |list| list.imports.is_empty());
                source =
                    SourceFile::new(old.path.clone(), without_spans(&source.text, single_exports(&source.text, name)));
            }
            let file = Scopes::new(Rc::new(SourceFile::new(old.path.clone(), source.text.clone())));
            let is_used = file.mentions_of(name).any(|mention| !mention.is_member && file.binder(mention).is_none());
            let line = new_import(old, &old.path, &self.destination, name);
            let mut text = source.text;
            if is_used || (is_kept && old.language.is_python()) {
                text = with_import(old.language, &text, &line);
            }
            if is_kept && self.spans.iter().any(|span| has_export_keyword(self.home.text(span), name)) {
                text = format!("{}\n{}\n", text.trim_end(), line.replacen("import", "export", 1));
            }
            source = SourceFile::new(old.path.clone(), format!("{}\n", text.trim()));
        }
        source
    }

    /// Returns the destination with the definitions, their imports and their exports.
    fn new_file(&self, draft: &Draft) -> RequestResult<SourceFile> {
        let home = &self.home.source;
        let existing = Scopes::new(draft.source(&self.destination)?);
        let is_bound = |name: &str| {
            existing.mentions_of(name).any(|mention| {
                matches!(mention.role, MentionRole::Binding | MentionRole::Imported)
                    && existing.binder(mention).is_none()
            })
        };
        if let Some(name) = self.names.iter().find(|name| is_bound(name)) {
            return decline(format!("{} already uses the name {name}; rename one of them first", self.destination));
        }
        let mut text = self.with_definitions(&existing.source);
        let uses = self.spans.iter().flat_map(|span| self.home.variables_in(span));
        let free =
            uses.filter(|mention| self.home.binder(mention).is_none()).map(|mention| self.home.text(&mention.span));
        let mut needed: BTreeSet<_> = free.filter(|name| !self.names.contains(*name) && !is_bound(name)).collect();
        for list in
            name_lists(home).iter().filter(|list| !self.spans.iter().any(|span| span.contains(&list.statement.start)))
        {
            for import in &list.imports {
                let is_future = import.module == "__future__" && existing.source.text.is_empty();
                if is_future || needed.remove(import.local.as_str()) {
                    let Some(line) = self.carried_import(list, import) else {
                        return decline(format!(
                            "the import of {} cannot be copied to {}; add it there first",
                            import.local, self.destination
                        ));
                    };
                    text = with_import(home.language, &text, &line);
                }
            }
        }
        for definition in self.home.outline.iter().filter(|definition| definition.owner.is_none()) {
            let name = definition.name.as_str();
            if !needed.remove(name) {
                continue;
            }
            if !home.language.is_python() && !is_exported(home, name) {
                return decline(format!(
                    "{name} is private to {}, and would be needed in both files; move it too",
                    home.path
                ));
            }
            text = with_import(home.language, &text, &new_import(home, &self.destination, &home.path, name));
        }
        Ok(SourceFile::new(self.destination.clone(), text))
    }

    /// Returns the statement with which the destination gets what the old file has from `import`.
    fn carried_import(&self, list: &NameList, import: &Import) -> Option<String> {
        let home = &self.home.source;
        let is_conditional = !super::layout::indent_at(&home.text, list.statement.start).is_empty();
        let would_miss = import.module.starts_with('.') && home.path.folder() != self.destination.folder();
        import_line(home, list, import, None).filter(|_| !is_conditional && !would_miss)
    }

    /// Returns the text of `destination` with the definitions at its end, exported as the old file would do it.
    fn with_definitions(&self, destination: &SourceFile) -> String {
        let home = &self.home.source;
        let is_module = uses_es_modules(&home.text) && !home.language.is_python();
        let definitions = self.spans.iter().map(|span| {
            let code = self.home.text(span);
            let heading = regex_find!(r"^(?:\s*(?://|/\*|\*|@).*\n)*", code).map_or(0, str::len);
            let keyword = if is_module && !code[heading..].starts_with("export ") { "export " } else { "" };
            format!("{}{keyword}{}", &code[..heading], &code[heading..])
        });
        let code = definitions.collect::<Vec<_>>().join(gap(home));
        let text = &destination.text;
        let exports = name_lists(destination).into_iter().find(|list| list.imports.is_empty() && !is_module);
        let closing =
            ["\nmodule.exports", "\nif __name__"].iter().find_map(|line| text.find(line)).unwrap_or(text.len());
        let mut parts = vec![text[..closing].trim(), &code, text[closing..].trim()];
        let names: Vec<_> = self.names.iter().cloned().collect();
        let end = terminator(home);
        let is_old_style = !home.language.is_python() && declaration_keyword(&home.text) == "var";
        let entries = names.iter().map(|name| if is_old_style { format!("{name}: {name}") } else { name.clone() });
        let entries = entries.collect::<Vec<_>>().join(", ");
        let statement = if text.contains("exports") {
            names.iter().map(|name| format!("module.exports.{name} = {name}{end}")).collect::<Vec<_>>().join("\n")
        } else {
            format!("module.exports = {{ {entries} }}{end}")
        };
        let list = exports.filter(|list| !home.language.is_python() && list.statement.start >= closing);
        let last = list.as_ref().and_then(|list| Some((list, list.entries.last()?)));
        let listed = last.map(|(list, last)| edited(text, &[list.with(text, &entries, last)]));
        match &listed {
            Some(listed) => parts[2] = listed[closing..].trim(),
            None if !is_module && !home.language.is_python() => parts.push(&statement),
            None => {}
        }
        parts.retain(|part| !part.is_empty());
        format!("{}\n", parts.join(gap(home)))
    }
}

fn has_export_keyword(code: &str, name: &str) -> bool {
    code.lines().any(|line| line.starts_with("export ") && contains_word(line, name))
}

fn is_exported(source: &SourceFile, name: &str) -> bool {
    let is_listed = name_lists(source).iter().any(|list| list.entry(&source.text, name).is_some());
    is_listed || has_export_keyword(&source.text, name) || !single_exports(&source.text, name).is_empty()
}
