//! Python: its imports, and probes that call a runtime which each probed file carries in a string.

use serde_json::json;
use std::path::Path;
use std::sync::LazyLock;

use super::{Dialect, items, literal};
use crate::probes::{Insertions, Probe};
use crate::syntax::is_prose;
use crate::{Import, Syntax, Templates, line_start};

const RUNTIME: &str = include_str!("probes.py");

pub struct Python;

impl Dialect for Python {
    fn imports(&self, statement: &str) -> Option<Vec<Import>> {
        let Some((from, list)) = statement.strip_prefix("from").and_then(|rest| rest.split_once(" import")) else {
            let modules = items(statement.trim_start_matches("import"));
            return Some(modules.map(|(module, local)| Import::new(&module.replace('.', "/"), "", local)).collect());
        };
        let from = from.trim();
        let path = from.trim_start_matches('.');
        let start = match from.len() - path.len() {
            0 => String::new(),
            dots => format!("./{}", "../".repeat(dots - 1)),
        };
        let module = start + &path.replace('.', "/");
        Some(items(list).map(|(name, local)| Import::new(&module, name.trim_matches('*'), local)).collect())
    }

    fn templates(&self) -> &'static Templates {
        static TEMPLATES: LazyLock<Templates> = LazyLock::new(|| Templates::parse(include_str!("python.toml")));
        &TEMPLATES
    }

    fn lower(&self, syntax: &Syntax, probes: &[(usize, Probe)], log: &Path) -> Option<Insertions> {
        let mut insertions = Insertions::default();
        let log = literal(&log.to_string_lossy());
        let runtime = format!("__kinglet__ = {{'LOG': {log}}}; exec({}, __kinglet__)\n", literal(RUNTIME));
        insertions.add(first_code(syntax)?, runtime);
        for (number, probe) in probes {
            let (offset, line) = match probe {
                Probe::Reach(statements) => (statements.start, format!("__kinglet__['reach']({number})")),
                Probe::Record { statement, values, predicates } => {
                    let expressions = literal(&json!([values, predicates]).to_string());
                    (statement.start, format!("__kinglet__['record']({number}, {expressions})"))
                }
                Probe::Calls { function, nearby } if syntax.text[function.span.start..].starts_with("def ") => {
                    (function.span.start, format!("@__kinglet__['calls']({number}, {})", u8::from(*nearby)))
                }
                Probe::Calls { .. } => continue,
            };
            // A statement that shares its line, as in `if a: b`, has no room for another before it.
            let indent = &syntax.text[line_start(syntax.text, offset)..offset];
            if indent.trim().is_empty() {
                insertions.add(offset, format!("{line}\n{indent}"));
            }
        }
        Some(insertions)
    }
}

/// Where the first statement is that need not open the file.
fn first_code(syntax: &Syntax) -> Option<usize> {
    let mut statements = syntax.top_level().into_iter();
    let first = statements.find(|&node| !is_prose(node) && node.kind() != "future_import_statement")?;
    Some(line_start(syntax.text, first.start_byte()))
}
