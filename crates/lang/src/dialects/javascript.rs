//! JavaScript and TypeScript: their imports, and probes that work under any test runner or transpiler.

use serde_json::json;
use std::path::Path;
use std::sync::LazyLock;

use super::text::{imported_names, split_at_first_string, string_literal};
use super::{Dialect, Import, Probe};
use crate::language::with_optional_grammar;
use crate::{Family, Function, Insertions, Language, Syntax, Templates, line_end, words};

const LANGUAGES: &[Language] = &[
    Language::with_grammar("javascript", &["js", "jsx", "mjs", "cjs"], Family::JavaScript, || {
        tree_sitter_javascript::LANGUAGE.into()
    }),
    with_optional_grammar!(
        "typescript",
        &["ts", "mts", "cts"],
        Family::JavaScript,
        tree_sitter_typescript::LANGUAGE_TYPESCRIPT
    ),
    with_optional_grammar!("tsx", &["tsx"], Family::JavaScript, tree_sitter_typescript::LANGUAGE_TSX),
];

/// The code that the probes call, which is appended to each probed file.
const RUNTIME: &str = include_str!("probes.js");

pub struct JavaScript;

impl Dialect for JavaScript {
    fn languages(&self) -> &'static [Language] {
        LANGUAGES
    }

    fn imports(&self, statement: &str) -> Option<Vec<Import>> {
        let (before_module, module) = split_at_first_string(statement)?;
        let clause = before_module.split('=').next()?.trim_end().trim_end_matches("from");
        let clause = clause.strip_prefix("import").or(clause.strip_prefix("export")).unwrap_or(clause);
        let (before_braces, rest) = clause.split_once('{').unwrap_or((clause, ""));
        let inside_braces = rest.split('}').next()?;

        let mut imports = Vec::new();
        for (_, local) in imported_names(before_braces) {
            imports.push(Import::new(module, "", local));
        }
        for (name, local) in imported_names(inside_braces) {
            let name = if name == "default" { "" } else { name };
            imports.push(Import::new(module, name, local));
        }
        Some(imports)
    }

    fn templates(&self) -> &'static Templates {
        static TEMPLATES: LazyLock<Templates> = LazyLock::new(|| Templates::parse(include_str!("javascript.toml")));
        &TEMPLATES
    }

    fn runs_code_on_load(&self) -> bool {
        true
    }

    fn has_probes(&self) -> bool {
        true
    }

    fn instrument(&self, syntax: &Syntax, probes: &[(usize, Probe)], log: &Path) -> Option<Insertions> {
        let text = syntax.text;
        let mut insertions = Insertions::default();
        insertions.add(after_shebang(text), "// @ts-nocheck\n");
        for (number, probe) in probes {
            match probe {
                Probe::Reach(statements) => insertions.add(statements.start, format!(";kinglet$().reach({number});")),
                Probe::Record { statement, values, predicates } => {
                    let expressions = json!([values, predicates]);
                    let call = format!(";kinglet$().record({number}, {expressions}, (kinglet$$) => eval(kinglet$$));");
                    insertions.add(statement.start, call);
                }
                Probe::Calls { function, nearby } => watch_calls(&mut insertions, text, *number, function, *nearby),
            }
        }
        // Function declarations are hoisted, so probes that run while the file loads can call this one even though it
        // is appended at the end.
        let log = string_literal(&log.to_string_lossy());
        let runtime = format!("\nfunction kinglet$() {{\n{RUNTIME}\nreturn kinglet$.made ||= makeProbes({log});\n}}\n");
        insertions.add(text.len(), runtime);
        Some(insertions)
    }
}

/// The first offset at which a line can be added, since a `#!` line has to stay first.
fn after_shebang(text: &str) -> usize {
    if text.starts_with("#!") { (line_end(text, 0) + 1).min(text.len()) } else { 0 }
}

/// Moves the body into an arrow function, which the runtime can call again with other arguments.
fn watch_calls(insertions: &mut Insertions, text: &str, number: usize, function: &Function, nearby: bool) {
    let heading = &text[function.span.start..function.parameters.start];
    let body = &text[function.body.clone()];
    let is_plain = words(heading).all(|word| !["async", "*", "constructor"].contains(&word.text));
    if !is_plain || !body.starts_with('{') {
        return;
    }
    let names: Vec<_> = function.parameter_names.iter().map(|name| &text[name.clone()]).collect();
    let names = names.join(", ");
    // The receiver cannot be copied, so extra calls of a method could mutate the object that the test is using.
    let is_method = words(body).any(|word| word.text == "this");
    let receiver = if is_method { "this" } else { "null" };
    let nearby = nearby && !is_method;
    let opening = format!("{{ return kinglet$().calls({number}, {nearby}, {receiver}, [{names}], ({names}) => ");
    insertions.add(function.body.start, opening);
    insertions.add(function.body.end, ") }");
}
