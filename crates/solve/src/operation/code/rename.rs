//! Renames a definition, a member, a parameter or a variable. Unrelated uses of the same name are left alone.

use kinglet_index::looks_like_code;
use kinglet_lang::{Family, Mention, MentionRole, line_end, line_number, line_start};
use lazy_regex::regex_is_match;
use std::collections::BTreeMap;

use super::exceptions::{Exceptions, is_document};
use super::layout::edited;
use super::name_lists::{NameList, name_lists};
use super::new_names::{Renaming, renamings};
use super::old_name::{WARNING, add_alias, can_have_alias, keep_exports, wants_old_name};
use super::references::{References, Verdict};
use super::rename_target::rename_targets;
use super::scopes::{Scopes, is_variable, receiver};
use super::target::Target;
use super::wording::{counted, last_part};
use crate::draft::Draft;
use crate::edit::names::{contains_word, is_built_in, word_starts};
use crate::edit::{Edit, Patch};
use crate::error::{RequestResult, decline};
use crate::operation::{Done, Sandbox, Step};

pub fn rename(step: &Step, draft: &mut Draft, _: &mut dyn Sandbox) -> RequestResult<Option<Done>> {
    let renamings = renamings(step, draft)?;
    let wants_alias = wants_old_name(step.whole);
    if renamings.is_empty() || (wants_alias && step.whole.says(&WARNING)) {
        return Ok(None);
    }
    let mut rounds = Vec::new();
    for renaming @ Renaming { old, .. } in &renamings {
        let targets = rename_targets(step, draft, old, &code_with(draft, last_part(old))?)?;
        if targets.first().is_none_or(|target| wants_alias && !can_have_alias(draft, target, last_part(old))) {
            return Ok(None);
        }
        rounds.extend(targets.iter().map(|_| renaming));
    }

    let exceptions = Exceptions::of(step.whole, draft);
    let mut done = Done::default();
    let mut summaries = Vec::new();
    for Renaming { old, new } in rounds {
        // An earlier renaming may have moved the target.
        let Some(target) = rename_targets(step, draft, old, &code_with(draft, last_part(old))?)?.pop() else {
            return decline(format!("{old} is renamed twice; give it one new name"));
        };
        let old = last_part(old);
        let patch = renamed_files(draft, &target, old, new, &exceptions, &mut done.caveats)?;
        summaries.push(format!("{old} to {new} in {}", counted(patch.len(), "file")));
        let before = draft.clone();
        *draft = draft.with(patch);
        if wants_alias {
            add_alias(draft, &target, old, new)?;
            keep_exports(draft, &before, old)?;
        }
    }
    summaries.dedup();
    done.caveats.dedup();
    let alias_note = if wants_alias { ", and kept the old name as an alias" } else { "" };
    done.summary = format!("Renamed {}{alias_note}", summaries.join(", "));
    Ok(Some(done))
}

/// Parses the files of code that have `name` in them.
fn code_with(draft: &Draft, name: &str) -> RequestResult<Vec<Scopes>> {
    let mut files = Vec::new();
    for path in draft.containing(name) {
        let source = draft.source(&path)?;
        if source.language.has_grammar() && contains_word(&source.text, name) {
            files.push(Scopes::new(source));
        }
    }
    Ok(files)
}

fn renamed_files(
    draft: &Draft,
    target: &Target,
    old: &str,
    new: &str,
    exceptions: &Exceptions,
    caveats: &mut Vec<String>,
) -> RequestResult<Patch> {
    let mut patch = Patch::new();
    let mut remains: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for path in draft.containing(old) {
        let file = Scopes::new(draft.source(&path)?);
        let references = References::new(draft, target, old, &file);
        let is_local = matches!(target, Target::Local { .. });
        let occurrences = word_starts(&file.source.text, old).count();
        if let Some(reason) = exceptions.reason_to_spare(&file.source) {
            if file
                .mentions_of(old)
                .any(|mention| mention.role == MentionRole::Binding && references.judge(mention) == Verdict::Yes)
            {
                return decline(format!("{old} is defined in {path}, {reason}; name that file if it is to be changed"));
            }
            if occurrences > 0 && !is_local {
                remains.entry(reason).or_default().push(path.to_string());
            }
            continue;
        }
        let edits = edits_in(&references, new, exceptions)?;
        let is_other_keyword =
            |mention: &Mention| mention.role == MentionRole::Label && references.judge(mention) == Verdict::No;
        // A parameter may also be given through a subclass, a wrapper or `partial`.
        let may_be_passed = matches!(target, Target::Local { callee: Some(_), .. })
            && file.source.language.is_python()
            && file.mentions_of(old).any(is_other_keyword);
        if may_be_passed || edits.len() < occurrences && looks_like_code(old) && !is_local {
            remains.entry("where it may mean something else").or_default().push(path.to_string());
        }
        if !edits.is_empty() {
            patch.insert(path, edited(&file.source.text, &edits));
        }
    }
    caveats.extend(remains.iter().map(|(reason, paths)| format!("{old} is still in {}, {reason}", paths.join(", "))));
    Ok(patch)
}

fn edits_in(references: &References, new: &str, exceptions: &Exceptions) -> RequestResult<Vec<Edit>> {
    let References { file, name: old, .. } = *references;
    let source = &file.source;
    let is_code = source.language.has_grammar();
    let lists = name_lists(source);
    let mut edits = Vec::new();
    let mut has_reference = false;
    for mention in file.mentions_of(old).filter(|_| is_code) {
        match references.judge(mention) {
            Verdict::Yes => {
                ensure_free(references, mention, new)?;
                edits.push(Edit::new(mention.span.clone(), replacement(references, mention, &lists, new)));
                has_reference = true;
            }
            Verdict::No => {}
            Verdict::Unsure => {
                let place = format!("{}:{}", source.path, line_number(&source.text, mention.span.start));
                return decline(format!(
                    "other things are called {old} too, and the code at {place} does not show which it means; give that variable a type first"
                ));
            }
        }
    }
    let is_global = matches!(references.target, Target::Global { .. });
    for start in word_starts(&source.text, old) {
        let is_export = |list: &NameList| {
            list.imports.is_empty() && list.entry(&source.text, old).is_some_and(|entry| entry.contains(&start))
        };
        let is_meant = if !is_code {
            let is_entry_point = is_global && source.text[..start].ends_with(':') && !references.target.has_rivals();
            is_entry_point || (is_document(&source.path) && is_meant_in_prose(references, start))
        } else if file.anatomy.is_prose(start) {
            !exceptions.has_comments() && is_meant_in_prose(references, start)
        } else {
            let is_placeholder = source.language.family() == Family::Rust
                && source.text[..start].ends_with('{')
                && source.text[start + old.len()..].starts_with(['}', ':'])
                && references.judge(&Mention {
                    span: start..start + old.len(),
                    role: MentionRole::Use,
                    is_member: false,
                }) == Verdict::Yes;
            let is_listed =
                is_global && lists.iter().any(is_export) && (has_reference || !references.target.has_rivals());
            is_listed || is_placeholder || references.is_looked_up(start)
        };
        if is_meant && !edits.iter().any(|edit| edit.span.start == start) {
            edits.push(Edit::new(start..start + old.len(), new));
        }
    }
    Ok(edits)
}

/// Returns what takes the place of `mention`. In `{ name }`, only the key or only the variable changes.
fn replacement(references: &References, mention: &Mention, lists: &[NameList], new: &str) -> String {
    let old = references.name;
    let is_listed = lists.iter().any(|list| list.entries.contains(&mention.span));
    match references.target {
        _ if is_listed || !references.is_shorthand(mention) => new.to_owned(),
        Target::Member { .. } => format!("{new}: {old}"),
        _ => format!("{old}: {new}"),
    }
}

/// Fails if `new` already means something else where `reference` is.
fn ensure_free(references: &References, reference: &Mention, new: &str) -> RequestResult<()> {
    let file = references.file;
    let clashes = |other: &Mention| match references.target {
        Target::Member { owners, .. } => {
            let is_in_owner =
                file.type_at(other.span.start).is_some_and(|name| owners.iter().any(|owner| owner == name));
            let is_own = other.is_member && ["self", "this"].contains(&receiver(&file.source.text, other.span.start));
            is_in_owner && (is_own || (other.role == MentionRole::Binding && file.binder(other).is_none()))
        }
        _ if !is_variable(other) || !is_variable(reference) => false,
        Target::Local { .. } => {
            file.binder(reference).is_some_and(|function| function.span.contains(&other.span.start))
        }
        Target::Global { .. } => match file.binder(other) {
            Some(function) => function.body.contains(&reference.span.start),
            None => {
                other.role != MentionRole::Binding || file.type_at(other.span.start).is_none_or(|owner| owner == new)
            }
        },
    };
    let is_keyword =
        is_built_in(kinglet_lang::Language::OTHER, new) && !matches!(references.target, Target::Member { .. });
    if is_keyword || file.mentions_of(new).any(clashes) {
        return decline(format!("{} already uses the name {new}; choose another", file.source.path));
    }
    Ok(())
}

/// Whether the name at `start` of a comment or a document means the target, and is not an ordinary word.
fn is_meant_in_prose(references: &References, start: usize) -> bool {
    let source = &references.file.source;
    let before = &source.text[line_start(&source.text, start)..start];
    let after = &source.text[start + references.name.len()..line_end(&source.text, start)];
    let is_marked = before.ends_with(['`', '*']) && after.starts_with(['`', '*']);
    let is_distinct = looks_like_code(references.name);
    match references.target {
        Target::Local { home, definition, .. } => {
            let is_documented = regex_is_match!(r"(?::param|:type|@param)[^:]* \[?$", before)
                || (before.trim().is_empty() && regex_is_match!(r"^(?: ?:| \()", after));
            *home == source.path && definition.contains(&start) && (is_distinct || is_marked || is_documented)
        }
        Target::Global { home, .. } if references.target.has_rivals() => *home == source.path && is_distinct,
        _ if references.target.has_rivals() => false,
        Target::Global { home, .. } => {
            let object = receiver(before, before.len());
            let is_foreign = before.ends_with('.') && !home.as_str().split(['/', '.']).any(|part| part == object);
            let is_named = regex_is_match!(r"(?:import |:: )[\w., {]*$", before)
                || (before.ends_with('.') && after.starts_with('`'));
            is_distinct || (!is_foreign && (is_marked || is_named || after.starts_with('(')))
        }
        Target::Member { .. } => is_distinct || is_marked || (before.ends_with('.') && after.starts_with(['(', '`'])),
    }
}
