//! Adds and removes import statements, in the style that the file already has.

use kinglet_base::ProjectPath;
use kinglet_lang::{Family, Language, Span, Syntax, line_end, line_start};
use std::rc::Rc;

use super::names::{contains_word, is_standard_module, standard_module, word_starts};
use crate::project::SourceFile;

/// A shebang, a package clause or the like is looked for in this many lines at the top of a file.
const MAX_HEADING_LINES: usize = 40;
/// Lines that start with one of these must stay above the imports.
const HEADING_PREFIXES: [&str; 4] = ["#!", "//!", "'use strict'", "\"use strict\""];
const DOCSTRING_QUOTES: &str = "\"\"\"";

/// Returns the statement that imports `name` into `importer`, from the project or else from the standard library.
/// `edited` is the importer's text after the edit that uses the name.
pub fn import_of(name: &str, importer: &SourceFile, edited: &str, sources: &[Rc<SourceFile>]) -> Option<String> {
    let others = sources.iter().filter(|home| home.path != importer.path && !home.path.is_test());
    let from_project =
        others.filter(|home| defines(home, name)).find_map(|home| import_from(home, name, importer, None));
    from_project.or_else(|| standard_import(importer.language, edited, name))
}

/// Whether `name` is a top-level definition of `source`, or the owner of one of its members.
fn defines(source: &SourceFile, name: &str) -> bool {
    source.definitions.iter().any(|definition| definition.owner.as_ref().unwrap_or(&definition.name) == name)
}

/// Returns the statement with which `text` gets `name` from the standard library, if that has it.
pub fn standard_import(language: Language, text: &str, name: &str) -> Option<String> {
    let module = standard_module(language.family(), name)?;
    // A variable may share a module's name, so import the module only if the text has `name.`.
    if module.is_empty() && !text.contains(&format!("{name}.")) {
        return None;
    }
    Some(match language.family() {
        Family::Python if module.is_empty() => format!("import {name}"),
        Family::Python => format!("from {module} import {name}"),
        Family::JavaScript if uses_es_modules(text) => format!("import {name} from 'node:{name}';"),
        Family::JavaScript => format!("const {name} = require('node:{name}');"),
        Family::Go => format!("import \"{name}\""),
        _ => format!("use {module}::{name};"),
    })
}

fn uses_es_modules(text: &str) -> bool {
    text.lines().any(|line| line.starts_with("import ") || line.starts_with("export "))
}

/// Returns the statement with which `importer` gets `name` from `home`.
/// `package` is the name of the crate that `home` is in.
pub fn import_from(home: &SourceFile, name: &str, importer: &SourceFile, package: Option<&str>) -> Option<String> {
    if importer.language.family() != home.language.family() {
        return None;
    }
    match importer.language.family() {
        Family::Python => Some(python_import(home, name, importer)),
        Family::JavaScript => javascript_import(home, name, importer),
        Family::Rust => rust_import(home, name, importer, package),
        _ => None,
    }
}

/// The import is relative if the two files share a folder and the importer already has relative imports.
fn python_import(home: &SourceFile, name: &str, importer: &SourceFile) -> String {
    if folders(&home.path) == folders(&importer.path) && importer.text.contains("\nfrom .") {
        format!("from .{} import {name}", own_module(&home.path).unwrap_or_default())
    } else {
        format!("from {} import {name}", module_path(&home.path).join("."))
    }
}

/// Returns `None` if `home` does not export `name`.
fn javascript_import(home: &SourceFile, name: &str, importer: &SourceFile) -> Option<String> {
    let is_in_exports = home.text.split_once("module.exports").is_some_and(|(_, rest)| rest.contains(name));
    let exports_it = |line: &str| line.contains("export") && contains_word(line, name);
    if !is_in_exports && !home.text.lines().any(exports_it) {
        return None;
    }
    let folder = relative_folder(&importer.path, &home.path);
    let file = home.path.file_name();
    let stem = file_stem(&home.path);
    Some(if !uses_es_modules(&home.text) {
        format!("const {{ {name} }} = require('{folder}/{stem}');")
    } else if file.ends_with("js") {
        format!("import {{ {name} }} from '{folder}/{file}';")
    } else {
        format!("import {{ {name} }} from '{folder}/{stem}';")
    })
}

/// Returns `None` if `importer` is outside the crate of `home`, and that crate's name is not known.
fn rust_import(home: &SourceFile, name: &str, importer: &SourceFile, package: Option<&str>) -> Option<String> {
    let home_folders = folders(&home.path);
    let is_same_crate = folders(&importer.path).starts_with(&home_folders[..source_root_depth(&home_folders)]);
    let mut path = vec![if is_same_crate { "crate" } else { package? }];
    path.extend(module_path(&home.path));
    path.push(name);
    Some(format!("use {};", path.join("::")))
}

/// Returns the folders that lead to a file, outermost first.
fn folders(path: &ProjectPath) -> Vec<&str> {
    let mut parts: Vec<_> = path.as_str().split('/').collect();
    parts.pop();
    parts
}

fn file_stem(path: &ProjectPath) -> &str {
    let file = path.file_name();
    file.rsplit_once('.').map_or(file, |(stem, _)| stem)
}

/// Counts the folders up to and including the last `src`, which are no part of a module's path.
fn source_root_depth(folders: &[&str]) -> usize {
    folders.iter().rposition(|folder| *folder == "src").map_or(0, |index| index + 1)
}

/// Returns the name of a file's module, or `None` for a file that stands for its folder.
fn own_module(path: &ProjectPath) -> Option<&str> {
    let stem = file_stem(path);
    let stands_for_folder = ["__init__", "lib", "main", "mod"].contains(&stem) && path.file_name() != "main.py";
    if stands_for_folder { None } else { Some(stem) }
}

/// Returns the parts of the path by which Python or Rust names a file's module.
fn module_path(path: &ProjectPath) -> Vec<&str> {
    let folders = folders(path);
    let mut parts = folders[source_root_depth(&folders)..].to_vec();
    if let Some(module) = own_module(path) {
        parts.push(module);
    }
    parts
}

/// Returns the relative path from the folder of one file to that of another, such as `.` or `../lib`.
fn relative_folder(from: &ProjectPath, to: &ProjectPath) -> String {
    let from = folders(from);
    let to = folders(to);
    let shared = to.iter().zip(&from).take_while(|(a, b)| a == b).count();
    let mut parts = if shared == from.len() { vec!["."] } else { vec![".."; from.len() - shared] };
    parts.extend_from_slice(&to[shared..]);
    parts.join("/")
}

/// Adds `line` after the file's first imports, or adds its name to a line that imports from the same module.
pub fn with_import(language: Language, text: &str, line: &str) -> String {
    let imports = top_level_imports(language, text);
    if let Some(merged) = imports.iter().find_map(|existing| merge_import(text, existing, line)) {
        return merged;
    }
    if language.family() != Family::Go {
        // Imports of the standard library come first, then those of other libraries, and then the project's own.
        let rank = |import: &str| (!is_standard_python_import(import), is_local_import(import));
        let may_precede = |existing: &&Span| rank(&text[(*existing).clone()]) <= rank(line);
        if let Some(last) = imports.iter().rfind(may_precede) {
            return inserted(text, last.end, &format!("\n{line}"));
        }
        if let Some(first) = imports.first() {
            return inserted(text, first.start, &format!("{line}\n\n"));
        }
    }
    match after_heading(language, text) {
        0 if language.is_python() => format!("{line}\n\n\n{text}"),
        0 => format!("{line}\n\n{text}"),
        heading_end => inserted(text, heading_end, &format!("\n\n{line}")),
    }
}

/// Returns the whole lines of each import that is not indented.
fn top_level_imports(language: Language, text: &str) -> Vec<Span> {
    let imports = Syntax::parse(language, text).imports();
    let lines = imports.iter().map(|(span, _)| line_start(text, span.start)..line_end(text, span.end));
    lines.filter(|lines| !text[lines.start..].starts_with(' ')).collect()
}

/// Adds the name that `line` imports to the import at `existing`, if both are from the same module.
fn merge_import(text: &str, existing: &Span, line: &str) -> Option<String> {
    let old = &text[existing.clone()];
    // Python: `from module import name`.
    if let Some((module, name)) = line.split_once(" import ")
        && old.starts_with(&format!("{module} import "))
        && !old.contains(['(', '#', '*', '\\'])
    {
        return Some(inserted(text, existing.end, &format!(", {name}")));
    }
    // JavaScript: `import { name } from 'module'` or `const { name } = require('module')`.
    let (names, module) = line.split_once(" } ")?;
    let old_names = old.strip_suffix(module)?.strip_suffix(" } ")?;
    let name = names.rsplit(' ').next().unwrap_or_default();
    Some(inserted(text, existing.start + old_names.len(), &format!(", {name}")))
}

fn is_standard_python_import(line: &str) -> bool {
    let module = lazy_regex::regex_captures!(r"^(?:from|import) (\w+)[\w.]*(?: import | as |$)", line);
    module.is_some_and(|(_, module)| is_standard_module(Family::Python, module))
}

fn is_local_import(line: &str) -> bool {
    line.starts_with("from .") || line.contains("'.") || line.starts_with("use crate")
}

fn inserted(text: &str, offset: usize, new: &str) -> String {
    [&text[..offset], new, &text[offset..]].concat()
}

/// Returns the end of what must open a file, such as its docstring or its package clause, or zero if there is none.
pub fn after_heading(language: Language, text: &str) -> usize {
    if language.is_python()
        && let Some(rest) = text.strip_prefix(DOCSTRING_QUOTES)
        && let Some(length) = rest.find(DOCSTRING_QUOTES)
    {
        return line_end(text, length + DOCSTRING_QUOTES.len());
    }
    let line_ends = text.match_indices('\n').map(|(end, _)| end).take(MAX_HEADING_LINES);
    line_ends.filter(|&end| is_heading(&text[line_start(text, end)..end])).last().unwrap_or(0)
}

fn is_heading(line: &str) -> bool {
    let is_package_clause = line.starts_with("package ") && !line.contains('=');
    is_package_clause || HEADING_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
}

/// Removes each line that imports one name, if the change from `old` to `new` has taken away that name's last use.
pub fn without_unused_imports(language: Language, old: &str, mut new: String) -> String {
    let statements = Syntax::parse(language, &new).imports();
    // Going backwards keeps the earlier spans valid.
    for (span, imports) in statements.into_iter().rev() {
        let line = line_start(&new, span.start)..(line_end(&new, span.end) + 1).min(new.len());
        let [import] = &imports[..] else { continue };
        // The uses of `*` and `_` cannot be counted, and an import that shares its line cannot be removed with the
        // line.
        if ["*", "_"].contains(&import.local.as_str()) || !is_alone(&new, &span) {
            continue;
        }
        let uses_in = |text: &str| word_starts(text, &import.local).count();
        let uses_in_import = uses_in(&new[line.clone()]);
        if uses_in_import > 0 && uses_in(&new) == uses_in_import && uses_in(old) > uses_in_import {
            new.replace_range(line, "");
        }
    }
    new
}

/// Whether the import at `span` shares its lines with no other code, and is not part of a longer declaration.
fn is_alone(text: &str, span: &Span) -> bool {
    let rest = &text[span.end..line_end(text, span.end)];
    let after = match text[line_start(text, span.start)..span.start].trim() {
        "" => rest.trim(),
        "const" | "let" | "var" | "import" => rest.trim_start_matches(';').trim(),
        _ => return false,
    };
    after.is_empty() || after.starts_with('#') || after.starts_with("//")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_goes_beside_its_like() {
        for (extension, text, line, expected) in [
            ("py", "import os\n\nfrom .a import b\n", "import re", "import os\nimport re\n\nfrom .a import b\n"),
            ("py", "from .a import b\n", "from .a import c", "from .a import b, c\n"),
            ("py", "\"\"\"A.\"\"\"\n\nX = 1\n", "import re", "\"\"\"A.\"\"\"\n\nimport re\n\nX = 1\n"),
            (
                "js",
                "const { a } = require('./a');\n",
                "const { b } = require('./a');",
                "const { a, b } = require('./a');\n",
            ),
            ("py", "X = re.I\npackage = 1\n", "import re", "import re\n\n\nX = re.I\npackage = 1\n"),
            ("go", "package a\n\nfunc f() {}\n", "import \"os\"", "package a\n\nimport \"os\"\n\nfunc f() {}\n"),
        ] {
            assert_eq!(with_import(Language::of(extension).unwrap(), text, line), expected);
        }
    }

    #[test]
    fn an_unused_import_goes_and_takes_nothing_with_it() {
        for (extension, imports, last_use, goes) in [
            ("py", "import re  # why\n", "re.I\n", true),
            ("js", "const fs = require('fs');\n", "fs.a;\n", true),
            ("py", "from a import *\n", "b * c\n", false),
            ("py", "import os; import re\n", "re.I\n", false),
            ("js", "const os = require('os'),\n  fs = require('fs');\n", "fs.a;\n", false),
        ] {
            let old = format!("{imports}{last_use}");
            let new = without_unused_imports(Language::of(extension).unwrap(), &old, imports.to_owned());
            assert_eq!(new, if goes { "" } else { imports }, "{old}");
        }
    }
}
