//! Rust: its `use` trees, probes that say which tests reach a block, and switches between candidates.

use std::path::Path;
use std::sync::LazyLock;
use tree_sitter::Node;

use super::{Dialect, Import, Probe, Switch, VARIANT_VARIABLE};
use crate::language::with_optional_grammar;
use crate::{Family, Insertions, Language, Syntax, Templates, words};

const LANGUAGES: &[Language] = &[with_optional_grammar!("rust", &["rs"], Family::Rust, tree_sitter_rust::LANGUAGE)];

/// A `use` tree is read no further once its braces are nested this deeply.
const DEEPEST_GROUP: usize = 16;
/// Makes the standard library reachable also in a `no_std` crate, and under strict lints.
const STANDARD_LIBRARY: &str = "#[allow(unused_extern_crates)] extern crate std as kinglet_std;";

pub struct Rust;

impl Dialect for Rust {
    fn languages(&self) -> &'static [Language] {
        LANGUAGES
    }

    fn imports(&self, statement: &str) -> Option<Vec<Import>> {
        let mut tree = UseTree { path: Vec::new(), group_starts: vec![0], alias: None, imports: Vec::new() };
        let mut tokens = words(statement).map(|word| word.text).skip_while(|word| *word != "use").skip(1);
        while tree.group_starts.len() < DEEPEST_GROUP
            && let Some(token) = tokens.next()
        {
            match token {
                "::" => {}
                "as" => tree.alias = tokens.next(),
                "{" => tree.group_starts.push(tree.path.len()),
                "," | "}" | ";" => tree.end_item(token),
                name => tree.path.push(name),
            }
        }
        Some(tree.imports)
    }

    fn templates(&self) -> &'static Templates {
        static TEMPLATES: LazyLock<Templates> = LazyLock::new(|| Templates::parse(include_str!("rust.toml")));
        &TEMPLATES
    }

    fn has_probes(&self) -> bool {
        true
    }

    fn instrument(&self, syntax: &Syntax, probes: &[(usize, Probe)], log: &Path) -> Option<Insertions> {
        let mut insertions = Insertions::default();
        for (number, probe) in probes {
            if let Probe::Reach(statements) = probe
                && let Some(module) = path_to_top(syntax, statements.start)
            {
                insertions.add(statements.start, format!("{module}kinglet_reach({number});"));
            }
        }
        insertions.add(syntax.text.len(), reach_function(log));
        Some(insertions)
    }

    fn switch(&self) -> Option<&'static dyn Switch> {
        Some(&Self)
    }
}

impl Switch for Rust {
    fn allows(&self, heading: &str) -> bool {
        // With an `impl Trait` return type, the arms could have different concrete types, which would not compile.
        let is_opaque = heading.rsplit_once("->").is_some_and(|(_, result)| result.contains("impl "));
        !is_const(heading) && !is_opaque
    }

    fn opening(&self) -> String {
        format!(
            "{{ {STANDARD_LIBRARY} \
             static KINGLET_VARIANT: kinglet_std::sync::OnceLock<usize> = kinglet_std::sync::OnceLock::new(); \
             match *KINGLET_VARIANT.get_or_init(|| \
             kinglet_std::env::var({VARIANT_VARIABLE:?}).unwrap_or_default().parse().unwrap_or(usize::MAX)) {{"
        )
    }

    fn arm(&self, variant: Option<usize>) -> String {
        match variant {
            Some(number) => format!("{number} =>"),
            None => "_ =>".to_owned(),
        }
    }
}

/// A `use` statement, as far as it has been read.
struct UseTree<'a> {
    /// The names that lead to the current item.
    path: Vec<&'a str>,
    /// How long `path` was when the statement, and then each group in braces that is still open, began.
    group_starts: Vec<usize>,
    /// The name after the current item's `as`.
    alias: Option<&'a str>,
    imports: Vec<Import>,
}

impl UseTree<'_> {
    /// Records the item that `separator` ends, and goes back to the path of the group that is then open.
    fn end_item(&mut self, separator: &str) {
        if self.path.len() > self.group_start()
            && let Some(import) = import_of(&self.path, self.alias)
        {
            self.imports.push(import);
        }
        if separator == "}" {
            self.group_starts.pop();
        }
        let start = self.group_start();
        self.path.truncate(start);
        self.alias = None;
    }

    fn group_start(&self) -> usize {
        self.group_starts.last().copied().unwrap_or(0)
    }
}

/// The import of the last name in `path`. A final `self` stands for the name before it.
fn import_of(path: &[&str], alias: Option<&str>) -> Option<Import> {
    let (name, module) = path.strip_suffix(&["self"]).unwrap_or(path).split_last()?;
    let local = alias.unwrap_or(name);
    Some(match module {
        [] => Import::new(name, "", local),
        _ => Import::new(&module.join("/"), name.trim_matches('*'), local),
    })
}

/// Whether the function that `heading` opens is a `const fn`.
fn is_const(heading: &str) -> bool {
    words(heading).take_while(|word| word.text != "fn").any(|word| word.text == "const")
}

/// The `super::` prefix that leads from the module at `offset` to the file's top level. Returns `None` in a const
/// context, where a probe cannot be called.
fn path_to_top(syntax: &Syntax, offset: usize) -> Option<String> {
    let enclosing = syntax.enclosing(offset);
    let runs_at_compile_time = |node: &Node| match node.kind() {
        "const_item" | "static_item" | "const_block" => node.start_byte() < offset,
        "function_item" => node.start_byte() < offset && is_const(syntax.source(*node)),
        _ => false,
    };
    if enclosing.iter().any(runs_at_compile_time) {
        return None;
    }
    let depth = enclosing.iter().filter(|node| node.kind() == "mod_item" && node.start_byte() < offset).count();
    Some("super::".repeat(depth))
}

/// The Rust function that the probes call. It logs each probe once per thread. Each test runs on its own thread, so the
/// total is the number of tests that reached the probe.
fn reach_function(log: &Path) -> String {
    format!(
        r#"
#[allow(dead_code, unused_qualifications, unused_results, unused_must_use)]
fn kinglet_reach(probe: usize) {{
    {STANDARD_LIBRARY}
    use self::kinglet_marks::*;
    let is_new = KINGLET_SEEN.try_with(|seen| !seen[probe % seen.len()].replace(true)).unwrap_or(false);
    if is_new {{
        let line = kinglet_std::format!("{{{{\"probe\":{{}},\"count\":1}}}}\n", probe);
        let opened = KINGLET_LOG.get_or_init(|| kinglet_std::fs::OpenOptions::new().append(true).create(true).open({log:?}));
        opened.as_ref().map(|mut file| kinglet_std::io::Write::write_all(&mut file, line.as_bytes()));
    }}
}}
#[allow(unreachable_pub)]
mod kinglet_marks {{
    {STANDARD_LIBRARY}
    use self::kinglet_std::{{cell::Cell, fs::File, io, sync::OnceLock, vec::Vec}};
    pub static KINGLET_LOG: OnceLock<io::Result<File>> = OnceLock::new();
    kinglet_std::thread_local!(pub static KINGLET_SEEN: Vec<Cell<bool>> = kinglet_std::vec![Cell::new(false); 8192]);
}}
"#
    )
}
