//! Reads and edits a file's lists of names: those that it imports, and those that it exports.

use kinglet_lang::{Import, MentionRole, Span, Syntax, WordKind, line_end, line_start, words};
use lazy_regex::{Lazy, Regex, lazy_regex, regex_find, regex_is_match};

use super::layout::{cut_lines, edited, indent_at};
use crate::edit::Edit;
use crate::project::SourceFile;

/// Matches a list of exports up to its opening bracket.
static EXPORTS: Lazy<Regex> =
    lazy_regex!(r"(?m)^(?:__all__\b[^=\n]*=\s*[\[(]|module\.exports\s*=\s*\{|export\s*(?:type\s*)?\{)");

/// An import statement, or a list of exports such as `__all__`.
pub struct NameList {
    pub statement: Span,
    /// Each name with its alias or its value. An import of one thing without brackets may have none.
    pub entries: Vec<Span>,
    /// What the statement imports, which is nothing for a list of the file's own exports.
    pub imports: Vec<Import>,
}

/// Finds the lists in `source`, imports first.
pub fn name_lists(source: &SourceFile) -> Vec<NameList> {
    let text = &source.text;
    let mut lists = Vec::new();
    for (statement, imports) in source.syntax().imports() {
        let code = &text[statement.clone()];
        let opening = if source.language.is_python() {
            regex_find!(r"^(?s:.*?)\bimport\b\s*\(?", code)
        } else {
            regex_find!(r"^[^{]*\{", code)
        };
        let entries = opening.map(|opening| entries(text, statement.start + opening.len()..statement.end).0);
        lists.push(NameList { statement, entries: entries.unwrap_or_default(), imports });
    }
    for opening in EXPORTS.find_iter(text) {
        if !lists.iter().any(|list| list.statement.contains(&opening.start())) {
            let (entries, end) = entries(text, opening.end()..text.len());
            lists.push(NameList { statement: opening.start()..end, entries, imports: Vec::new() });
        }
    }
    lists
}

/// Splits `span` at its commas, up to the bracket that closes the list. Also returns where the list ends.
fn entries(text: &str, span: Span) -> (Vec<Span>, usize) {
    let mut entries: Vec<Span> = Vec::new();
    let mut depth = 0;
    let mut comment_end = 0;
    let mut is_new_entry = true;
    for word in words(&text[span.clone()]) {
        let start = span.start + word.span.start;
        let end = span.start + word.span.end;
        match word.text {
            _ if start < comment_end => {}
            "#" | "//" => comment_end = line_end(text, start),
            "\\" => {}
            ")" | "]" | "}" if depth == 0 => return (entries, end),
            "," if depth == 0 => is_new_entry = true,
            _ => {
                depth += i32::from(matches!(word.text, "(" | "[" | "{"));
                depth -= i32::from(matches!(word.text, ")" | "]" | "}"));
                match entries.last_mut() {
                    Some(entry) if !is_new_entry => entry.end = end,
                    _ => entries.push(start..end),
                }
                is_new_entry = false;
            }
        }
    }
    (entries, span.end)
}

impl NameList {
    /// Finds the entry that is `name`, perhaps quoted, with an alias or as a key.
    pub fn entry(&self, text: &str, name: &str) -> Option<&Span> {
        self.entries.iter().find(|entry| {
            let parts: Vec<_> =
                words(&text[(*entry).clone()]).map(|word| word.text.trim_matches(['"', '\''])).collect();
            matches!(parts[..], [only] if only == name)
                || matches!(parts[..], [first, "as" | ":", last] if first == name || last == name)
                || matches!(parts[..], ["type", only] if only == name)
        })
    }

    /// Takes `name` out of the list, and removes an import that has nothing else.
    pub fn without(&self, text: &str, name: &str) -> Option<Edit> {
        if let [only] = &self.imports[..] {
            let before = &text[line_start(text, self.statement.start)..self.statement.start];
            let after = &text[self.statement.end..line_end(text, self.statement.end)];
            let is_alone = regex_is_match!(r"^\s*(?:const|let|var)?\s*$", before)
                && regex_is_match!(r"^;?\s*(?:#.*|//.*)?$", after);
            return (is_alone && (only.name == name || only.local == name)).then(|| cut_lines(text, &self.statement));
        }
        let entry = self.entry(text, name)?;
        let before = &text[line_start(text, entry.start)..entry.start];
        let after = &text[entry.end..line_end(text, entry.end)];
        let span = if before.trim().is_empty() && regex_is_match!(r"^,?\s*(?:#.*|//.*)?$", after) {
            entry.start - before.len()..(entry.end + after.len() + 1).min(text.len())
        } else if let Some(comma) = regex_find!(r"^, *", after).filter(|comma| comma.len() < after.len()) {
            entry.start..entry.end + comma.len()
        } else {
            let comma = regex_find!(r", *$", before).unwrap_or_default();
            entry.start - comma.len()..entry.end
        };
        Some(Edit::new(span, ""))
    }

    /// Adds `new` in its place if the list is sorted, and otherwise after the entry `peer`.
    pub fn with(&self, text: &str, new: &str, peer: &Span) -> Edit {
        let orders: [fn(&str) -> String; 2] = [str::to_owned, str::to_lowercase];
        let key_of = |order: fn(&str) -> String, entry: &Span| order(&text[entry.clone()]);
        let order = orders.into_iter().find(|&order| self.entries.is_sorted_by_key(|entry| key_of(order, entry)));
        let next = order.and_then(|order| self.entries.iter().find(|entry| key_of(order, entry) > order(new)));
        let anchor = next.or(order.and(self.entries.last())).unwrap_or(peer);
        let indent = indent_at(text, anchor.start);
        let rest = &text[anchor.end..line_end(text, anchor.end)];
        let has_own_line = line_start(text, anchor.start) + indent.len() == anchor.start
            && regex_is_match!(r"^,?\s*(?:#.*|//.*)?$", rest);
        let separator = if has_own_line { format!(",\n{indent}") } else { ", ".to_owned() };
        if next.is_some() {
            Edit::insert(anchor.start, format!("{new}{separator}"))
        } else if has_own_line && rest.starts_with(',') {
            Edit::insert(anchor.end + rest.len(), format!("\n{indent}{new},"))
        } else {
            Edit::insert(anchor.end, format!("{separator}{new}"))
        }
    }
}

/// Takes `name` out of each list in `source` that `is_meant` accepts.
pub fn without_name(source: &SourceFile, name: &str, is_meant: impl Fn(&NameList) -> bool) -> SourceFile {
    let lists = name_lists(source).into_iter().filter(is_meant);
    let edits: Vec<_> = lists.filter_map(|list| list.without(&source.text, name)).collect();
    SourceFile::new(source.path.clone(), edited(&source.text, &edits))
}

/// Returns `text`, a new text for `old`, without the imports whose last use it has lost.
pub fn without_orphaned_imports(old: &SourceFile, text: String) -> String {
    let used_before = used_names(&old.syntax());
    let mut source = SourceFile::new(old.path.clone(), text);
    let used_now = used_names(&source.syntax());
    let imports: Vec<_> = name_lists(&source).into_iter().flat_map(|list| list.imports).collect();
    for import in imports {
        // What a package's `__init__.py` takes from its modules is its interface.
        let is_interface = old.path.file_name() == "__init__.py" && import.module.starts_with('.');
        if used_before.contains(&import.local) && !used_now.contains(&import.local) && !is_interface {
            source = without_name(&source, &import.local, |list| {
                let code = &source.text[list.statement.clone()];
                list.imports.contains(&import) && !code.starts_with("export") && !code.starts_with("pub")
            });
        }
    }
    source.text
}

/// Returns the names that code uses outside its imports, and in strings such as annotations and `__all__`.
fn used_names(syntax: &Syntax) -> Vec<String> {
    let mentions = syntax.mentions().into_iter();
    let uses = mentions.filter(|mention| mention.role != MentionRole::Imported && !mention.is_member);
    let mut names: Vec<_> = uses.map(|mention| syntax.text[mention.span].to_owned()).collect();
    if syntax.language.is_python() {
        let strings = words(syntax.text).filter(|word| word.kind == WordKind::Quoted && !word.text.contains(' '));
        let parts = strings.flat_map(|string| string.text.split(|c: char| c != '_' && !c.is_alphanumeric()));
        names.extend(parts.map(str::to_owned));
    }
    names
}
