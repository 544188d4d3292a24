//! Keeps the old name of something that is renamed, as an alias of the new one.

use kinglet_lang::{DefinitionKind, Family};

use super::exports::export_like_peer;
use super::layout::{declaration_keyword, definition_span, edited, gap, indent_at, terminator};
use super::modules::is_index;
use super::target::Target;
use crate::draft::Draft;
use crate::edit::Edit;
use crate::edit::names::contains_word;
use crate::error::RequestResult;
use crate::request::{Cue, Request};

static ALIAS: Cue = Cue::new(
    "alias, keep the old, keeping the old, old name working, old name around, old name should, backward*, back-compat*, \
     compatib*, still work*, keep working, keeps working, shim",
);
static NO_ALIAS: Cue = Cue::new(
    "no alias, without an alias, without alias, no need, don't keep, do not keep, don't need, don't bother, don't care, \
     no backward*, no compat*, no shim, don't leave, don't add, not keep",
);
pub static WARNING: Cue = Cue::new("warn*, DeprecationWarning");

pub fn wants_old_name(request: &Request) -> bool {
    request.says(&ALIAS) && !request.says(&NO_ALIAS)
}

/// Whether a second name for the target can be declared in one line.
pub fn can_have_alias(draft: &Draft, target: &Target, name: &str) -> bool {
    let symbols = draft.symbols(name).unwrap_or_default();
    let family_of = |path| kinglet_lang::Language::of_file(path).family();
    match target {
        Target::Global { home, .. } => matches!(family_of(home), Family::Python | Family::JavaScript),
        Target::Member { owners, .. } => symbols.iter().any(|symbol| {
            owners.contains(&symbol.owner)
                && symbol.kind == DefinitionKind::Function
                && family_of(&symbol.path) == Family::Python
        }),
        Target::Local { .. } => false,
    }
}

/// Declares `old` as a second name for the target, which is now called `new`, and exports it likewise.
pub fn add_alias(draft: &mut Draft, target: &Target, old: &str, new: &str) -> RequestResult<()> {
    let mut symbols = draft.symbols(new)?;
    symbols.retain(|symbol| match target {
        Target::Global { home, .. } => symbol.path == *home && symbol.owner.is_empty(),
        Target::Member { owners, .. } => owners.contains(&symbol.owner),
        Target::Local { .. } => false,
    });
    // An alias goes after the last overload, and later definitions come first so that line numbers stay right.
    symbols.reverse();
    symbols.dedup_by(|a, b| a.path == b.path && a.owner == b.owner);
    for symbol in symbols {
        let source = draft.source(&symbol.path)?;
        let span = definition_span(&source, &symbol);
        let indent = indent_at(&source.text, span.start);
        let gap = if indent.is_empty() { gap(&source) } else { "\n\n" };
        let keyword =
            if source.language.is_python() { String::new() } else { format!("{} ", declaration_keyword(&source.text)) };
        let alias = format!("{gap}{indent}{keyword}{old} = {new}{}", terminator(&source));
        draft.write(symbol.path.clone(), edited(&source.text, &[Edit::insert(span.end, alias)]));
        if symbol.owner.is_empty() {
            export_like_peer(draft, &symbol.path, old, new)?;
        }
    }
    Ok(())
}

/// Restores each package index that had `old` in `before`, and no longer offers it.
pub fn keep_exports(draft: &mut Draft, before: &Draft, old: &str) -> RequestResult<()> {
    for path in before.containing(old).into_iter().filter(is_index) {
        let text = &before.source(&path)?.text;
        if contains_word(text, old) && !contains_word(&draft.source(&path)?.text, old) {
            draft.write(path, text.clone());
        }
    }
    Ok(())
}
