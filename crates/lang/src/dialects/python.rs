//! Python: its imports and probes. Each probed file embeds the probes' runtime as a string.

use serde_json::json;
use std::path::Path;
use std::sync::LazyLock;

use super::text::{imported_names, string_literal};
use super::{Dialect, Import, Probe};
use crate::syntax::is_prose;
use crate::{Family, Insertions, Language, Syntax, Templates, line_start};

const LANGUAGES: &[Language] =
    &[Language::with_grammar("python", &["py"], Family::Python, || tree_sitter_python::LANGUAGE.into())];

/// The code that the probes call.
const RUNTIME: &str = include_str!("probes.py");

pub struct Python;

impl Dialect for Python {
    fn languages(&self) -> &'static [Language] {
        LANGUAGES
    }

    fn imports(&self, statement: &str) -> Option<Vec<Import>> {
        let imports = match statement.strip_prefix("from").and_then(|rest| rest.split_once(" import")) {
            Some((module, names)) => names_from_module(module.trim(), names),
            None => whole_modules(statement.trim_start_matches("import")),
        };
        Some(imports)
    }

    fn trailing_comment_marker(&self) -> &'static str {
        "#"
    }

    fn templates(&self) -> &'static Templates {
        static TEMPLATES: LazyLock<Templates> = LazyLock::new(|| Templates::parse(include_str!("python.toml")));
        &TEMPLATES
    }

    fn runs_code_on_load(&self) -> bool {
        true
    }

    fn has_probes(&self) -> bool {
        true
    }

    fn instrument(&self, syntax: &Syntax, probes: &[(usize, Probe)], log: &Path) -> Option<Insertions> {
        let mut insertions = Insertions::default();
        let log = string_literal(&log.to_string_lossy());
        let runtime = format!("__kinglet__ = {{'LOG': {log}}}; exec({}, __kinglet__)\n", string_literal(RUNTIME));
        insertions.add(start_of_code(syntax)?, runtime);
        for (number, probe) in probes {
            let Some((offset, line)) = probe_line(syntax.text, *number, probe) else { continue };
            // A statement that shares its line, as in `if a: b`, has no room for another before it.
            let indent = &syntax.text[line_start(syntax.text, offset)..offset];
            if indent.trim().is_empty() {
                insertions.add(offset, format!("{line}\n{indent}"));
            }
        }
        Some(insertions)
    }
}

/// Reads the list in `import a.b as c, d`.
fn whole_modules(list: &str) -> Vec<Import> {
    imported_names(list).map(|(module, local)| Import::new(&module.replace('.', "/"), "", local)).collect()
}

/// Reads the module and the list in `from ..a.b import c, d as e`.
fn names_from_module(dotted_module: &str, list: &str) -> Vec<Import> {
    let path = dotted_module.trim_start_matches('.');
    let leading_dots = dotted_module.len() - path.len();
    let start = if leading_dots == 0 { String::new() } else { format!("./{}", "../".repeat(leading_dots - 1)) };
    let module = start + &path.replace('.', "/");
    imported_names(list).map(|(name, local)| Import::new(&module, name.trim_matches('*'), local)).collect()
}

/// The offset before which a probe goes, and its line of Python. Only a plain `def` can have its calls watched.
fn probe_line(text: &str, number: usize, probe: &Probe) -> Option<(usize, String)> {
    match probe {
        Probe::Reach(statements) => Some((statements.start, format!("__kinglet__['reach']({number})"))),
        Probe::Record { statement, values, predicates } => {
            let expressions = string_literal(&json!([values, predicates]).to_string());
            Some((statement.start, format!("__kinglet__['record']({number}, {expressions})")))
        }
        Probe::Calls { function, nearby } if text[function.span.start..].starts_with("def ") => {
            Some((function.span.start, format!("@__kinglet__['calls']({number}, {})", u8::from(*nearby))))
        }
        Probe::Calls { .. } => None,
    }
}

/// The start of the first statement after the docstring and the `__future__` imports, which have to open the file.
fn start_of_code(syntax: &Syntax) -> Option<usize> {
    let mut statements = syntax.top_level().into_iter();
    let first = statements.find(|&node| !is_prose(node) && node.kind() != "future_import_statement")?;
    Some(line_start(syntax.text, first.start_byte()))
}
