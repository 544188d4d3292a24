//! Writes import statements as the file would.

use kinglet_lang::{Family, Language, Span, Syntax, line_end, line_start};
use kinglet_workspace::ProjectPath;
use std::rc::Rc;

use super::names::{NAMES, family_key, word_starts};
use crate::project::Source;

fn uses_modules(text: &str) -> bool {
    text.lines().any(|line| line.starts_with("import ") || line.starts_with("export "))
}

pub fn standard_import(language: Language, text: &str, name: &str) -> Option<String> {
    let modules = NAMES["standard"].get(family_key(language.family()))?.as_table()?;
    let has_it =
        |names: &toml::Value| names.as_str().is_some_and(|names| names.split_whitespace().any(|it| it == name));
    let (module, _) = modules.iter().find(|(_, names)| has_it(names))?;
    // A variable may well have a module's name.
    if module.is_empty() && !text.contains(&format!("{name}.")) {
        return None;
    }
    Some(match language.family() {
        Family::Python if module.is_empty() => format!("import {name}"),
        Family::Python => format!("from {module} import {name}"),
        Family::JavaScript if uses_modules(text) => format!("import {name} from 'node:{name}';"),
        Family::JavaScript => format!("const {name} = require('node:{name}');"),
        Family::Go => format!("import \"{name}\""),
        _ => format!("use {module}::{name};"),
    })
}

/// Adds `line` after the file's first imports, or its name to a line that imports from the same module.
pub fn with_import(language: Language, text: &str, line: &str) -> String {
    let imports = Syntax::parse(language, text).imports();
    let top =
        imports.iter().map(|(span, _)| span).filter(|span| !text[line_start(text, span.start)..].starts_with(' '));
    let lines = Vec::from_iter(top.map(|span| line_start(text, span.start)..line_end(text, span.end)));
    let inserted = |at: usize, new: &str| [&text[..at], new, &text[at..]].concat();
    for span in &lines {
        let old = &text[span.clone()];
        if let Some((module, name)) = line.split_once(" import ")
            && old.starts_with(&format!("{module} import "))
            && !old.contains(['(', '#', '*', '\\'])
        {
            return inserted(span.end, &format!(", {name}"));
        } else if let Some((names, module)) = line.split_once(" } ").filter(|(_, module)| old.ends_with(*module))
            && let Some(end) = old.strip_suffix(module).and_then(|start| start.strip_suffix(" } "))
        {
            return inserted(span.start + end.len(), &format!(", {}", names.rsplit(' ').next().unwrap_or_default()));
        }
    }
    let is_own = |line: &str| line.starts_with("from .") || line.contains("'.") || line.starts_with("use crate");
    let last = lines.iter().rfind(|span| is_own(line) || !is_own(&text[(*span).clone()]));
    match (last.filter(|_| language.family() != Family::Go), lines.first()) {
        (Some(last), _) => inserted(last.end, &format!("\n{line}")),
        (None, Some(first)) if language.family() != Family::Go => inserted(first.start, &format!("{line}\n\n")),
        _ => match after_heading(language, text) {
            0 => format!("{line}\n\n{}{text}", if language.is_python() { "\n" } else { "" }),
            at => inserted(at, &format!("\n\n{line}")),
        },
    }
}

/// The end of what must open a file: its docstring, its package or the like. Zero if there is none.
pub fn after_heading(language: Language, text: &str) -> usize {
    if let Some(end) = text.strip_prefix("\"\"\"").and_then(|rest| rest.find("\"\"\"")).filter(|_| language.is_python())
    {
        return line_end(text, end + 3);
    }
    let opens = |line: &str| {
        ["#!", "//!", "'use strict'", "\"use strict\""].iter().any(|it| line.starts_with(it))
            || (line.starts_with("package ") && !line.contains('='))
    };
    let ends = text.match_indices('\n').map(|(at, _)| at).take(40);
    ends.filter(|&end| opens(&text[line_start(text, end)..end])).last().unwrap_or(0)
}

/// Removes each line that imports one name, if the change has taken away that name's last use.
pub fn without_unused_imports(language: Language, old: &str, mut new: String) -> String {
    for (span, imports) in Syntax::parse(language, &new.clone()).imports().into_iter().rev() {
        let line = line_start(&new, span.start)..(line_end(&new, span.end) + 1).min(new.len());
        let [import] = &imports[..] else { continue };
        // These are not names, so their uses cannot be counted.
        if ["*", "_"].contains(&import.local.as_str()) || !is_alone(&new, &span) {
            continue;
        }
        let count = |text: &str| word_starts(text, &import.local).count();
        let own = count(&new[line.clone()]);
        if own > 0 && count(&new) == own && count(old) > own {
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

fn folders(path: &ProjectPath) -> Vec<&str> {
    let mut parts = Vec::from_iter(path.as_str().split('/'));
    parts.pop();
    parts
}

/// The statement with which `importer` gets at `name`. `package` is the name of the crate that `home` is in.
pub fn import_from(home: &Source, name: &str, importer: &Source, package: Option<&str>) -> Option<String> {
    let (there, here, file) = (folders(&home.path), folders(&importer.path), home.path.file_name());
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let source_root = there.iter().rposition(|folder| *folder == "src").map_or(0, |at| at + 1);
    let own_module = (!["__init__", "lib", "main", "mod"].contains(&stem) || file == "main.py").then_some(stem);
    let module = Vec::from_iter(there[source_root..].iter().copied().chain(own_module));
    match importer.language.family() {
        family if family != home.language.family() => None,
        Family::Python if there == here && importer.text.contains("\nfrom .") => {
            Some(format!("from .{} import {name}", own_module.unwrap_or_default()))
        }
        Family::Python => Some(format!("from {} import {name}", module.join("."))),
        Family::JavaScript => {
            let shared = there.iter().zip(&here).take_while(|(a, b)| a == b).count();
            let up = if shared == here.len() { vec!["."] } else { vec![".."; here.len() - shared] };
            let folder = [&up[..], &there[shared..]].concat().join("/");
            let is_exported = |line: &str| line.contains("export") && word_starts(line, name).next().is_some();
            let listed = home.text.split_once("module.exports").is_some_and(|(_, rest)| rest.contains(name));
            (listed || home.text.lines().any(is_exported)).then(|| match uses_modules(&home.text) {
                true if file.ends_with("js") => format!("import {{ {name} }} from '{folder}/{file}';"),
                true => format!("import {{ {name} }} from '{folder}/{stem}';"),
                false => format!("const {{ {name} }} = require('{folder}/{stem}');"),
            })
        }
        Family::Rust => {
            let is_inside = here.starts_with(&there[..source_root]);
            let root = if is_inside { Some("crate") } else { package };
            root.map(|root| format!("use {};", [&[root], &module[..], &[name]].concat().join("::")))
        }
        _ => None,
    }
}

/// The statement with which `importer` gets at `name`, from the project or else from the standard library.
/// `edited` is its text with the use of that name.
pub fn import_of(name: &str, importer: &Source, edited: &str, sources: &[Rc<Source>]) -> Option<String> {
    let defines = |home: &&Rc<Source>| {
        let mut definitions = home.definitions.iter();
        definitions.any(|it| it.owner.as_ref().unwrap_or(&it.name) == name)
    };
    let mut homes = sources.iter().filter(|home| home.path != importer.path && !home.path.is_test()).filter(defines);
    let own = homes.find_map(|home| import_from(home, name, importer, None));
    own.or_else(|| standard_import(importer.language, edited, name))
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
