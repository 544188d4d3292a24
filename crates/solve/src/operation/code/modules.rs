//! Relates the modules that imports name to the project's files, and writes imports in a file's own style.

use kinglet_base::ProjectPath;
use kinglet_lang::{Family, Import, line_end, line_start};
use lazy_regex::{regex, regex_is_match};

use super::layout::{declaration_keyword, terminator};
use super::name_lists::NameList;
use crate::draft::Draft;
use crate::project::SourceFile;

/// The files that stand for their folder.
const INDEX_STEMS: [&str; 4] = ["__init__", "index", "mod", "lib"];
const SCRIPT_EXTENSIONS: [&str; 6] = [".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx"];

pub fn stem(path: &ProjectPath) -> &str {
    path.file_name().split('.').next().unwrap_or_default()
}

pub fn is_index(path: &ProjectPath) -> bool {
    INDEX_STEMS.contains(&stem(path))
}

/// Returns the path by which imports know a file: without its extension, or its folder's if it stands for that.
pub fn module_path(path: &ProjectPath) -> ProjectPath {
    let folder = path.folder();
    if is_index(path) { folder } else { folder.join(stem(path)).unwrap_or(folder) }
}

/// Whether `module`, as the file at `importer` names it, is the file at `path`.
pub fn leads_to(importer: &ProjectPath, module: &str, path: &ProjectPath) -> bool {
    let module = SCRIPT_EXTENSIONS.iter().find_map(|extension| module.strip_suffix(extension)).unwrap_or(module);
    let target = module_path(path);
    if module.starts_with('.') {
        let joined = importer.folder().join(module);
        return joined.is_some_and(|joined| joined == target || Some(joined) == path.folder().join(stem(path)));
    }
    let Some(root) = target.as_str().strip_suffix(module) else { return false };
    // Otherwise `import json` would be taken for the project's `shop/json.py`.
    ["", "src/", "lib/"].contains(&root) || root.ends_with("/src/") || (root.ends_with('/') && module.contains('/'))
}

/// Whether `import` brings in the file at `path`, or something from it.
pub fn is_from(importer: &ProjectPath, import: &Import, path: &ProjectPath) -> bool {
    leads_to(importer, &import.module, path) || leads_to(importer, &format!("{}/{}", import.module, import.name), path)
}

/// Whether `import` takes something from the project itself, and not from a library.
pub fn is_internal(draft: &Draft, importer: &ProjectPath, import: &Import) -> bool {
    import.module.starts_with('.')
        || import.module.starts_with("@/")
        || draft.map.files().iter().any(|path| leads_to(importer, &import.module, path))
}

/// Returns the relative name by which the file at `importer` imports the file at `path`, without an extension.
pub fn relative_module(family: Family, importer: &ProjectPath, path: &ProjectPath) -> String {
    let folder = importer.folder();
    let target =
        if family == Family::Python { module_path(path) } else { path.folder().join(stem(path)).unwrap_or_default() };
    let from: Vec<_> = folder.as_str().split_terminator('/').collect();
    let to: Vec<_> = target.as_str().split_terminator('/').collect();
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let ups = from.len() - shared;
    match family {
        Family::Python => format!("{}{}", ".".repeat(ups + 1), to[shared..].join(".")),
        _ if ups == 0 => format!("./{}", to[shared..].join("/")),
        _ => format!("{}{}", "../".repeat(ups), to[shared..].join("/")),
    }
}

/// Returns the absolute name of the Python module at `path`.
fn absolute_module(path: &ProjectPath) -> String {
    let module = module_path(path);
    module.as_str().rsplit("src/").next().unwrap_or_default().replace('/', ".")
}

pub fn uses_es_modules(text: &str) -> bool {
    regex_is_match!(r"(?m)^(?:import|export) ", text)
}

/// Returns the name by which the file at `importer` imports the file at `path`, as `style` would write it.
pub fn module_name(style: &SourceFile, importer: &ProjectPath, path: &ProjectPath, is_relative: bool) -> String {
    let family = style.language.family();
    if family == Family::Python {
        return if is_relative { relative_module(family, importer, path) } else { absolute_module(path) };
    }
    let has_extensions = regex_is_match!(r#"['"]\.\.?/[^'"]*\.[mc]?js['"]"#, &style.text);
    // Node needs the extension in an ES module, and TypeScript names its files as they are once compiled.
    let needs_extension = has_extensions || (uses_es_modules(&style.text) && path.extension().ends_with("js"));
    let extension = if needs_extension { format!(".{}", path.extension().replace("ts", "js")) } else { String::new() };
    format!("{}{extension}", relative_module(family, importer, path))
}

/// Writes the statement with which the file at `importer` takes `name` from the file at `path`, as `style` would.
pub fn new_import(style: &SourceFile, importer: &ProjectPath, path: &ProjectPath, name: &str) -> String {
    let module = module_name(style, importer, path, regex_is_match!(r"(?m)^from \.", &style.text));
    let quote = if style.text.matches('"').count() > style.text.matches('\'').count() { '"' } else { '\'' };
    let end = terminator(style);
    if style.language.is_python() {
        format!("from {module} import {name}")
    } else if uses_es_modules(&style.text) {
        format!("import {{ {name} }} from {quote}{module}{quote}{end}")
    } else if declaration_keyword(&style.text) == "var" {
        format!("var {name} = require({quote}{module}{quote}).{name}{end}")
    } else {
        format!("const {{ {name} }} = require({quote}{module}{quote}){end}")
    }
}

/// Rewrites the statement of `list` so that it has only `import`, and takes that from `module` if one is given.
pub fn import_line(source: &SourceFile, list: &NameList, import: &Import, module: Option<&str>) -> Option<String> {
    let text = &source.text;
    let statement = text[line_start(text, list.statement.start)..line_end(text, list.statement.end)].trim();
    let entry = list.entry(text, &import.local).map(|entry| &text[entry.clone()]);
    if source.language.is_python() {
        return Some(match statement.strip_prefix("from ") {
            Some(rest) => format!("from {} import {}", module.or(rest.split(' ').next())?, entry?),
            None if list.imports.len() == 1 => statement.to_owned(),
            None => format!("import {}", entry?),
        });
    }
    let line = match entry {
        _ if list.imports.len() == 1 => statement.to_owned(),
        Some(entry) if list.entries.len() == list.imports.len() => {
            format!("{}{{ {entry} }}{}", statement.split_once('{')?.0, statement.rsplit_once('}')?.1)
        }
        _ => return None,
    };
    let Some(module) = module else { return Some(line) };
    let quoted = regex!(r#"['"][^'"]*['"]"#).find(&line)?;
    Some(format!("{}{module}{}", &line[..=quoted.start()], &line[quoted.end() - 1..]))
}
