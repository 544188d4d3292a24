//! Holds the code to the layout in `docs/architecture.md`: which crates may use which, no circles inside one, and
//! who may write to the disk.
#![allow(clippy::unwrap_used, reason = "a helper that cannot do its job should fail its test")]

use lazy_regex::{regex, regex_replace_all};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What each crate or module uses directly.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// The code that may write to the disk by itself, each with the reason.
const DIRECT_WRITERS: [(&str, &str); 7] = [
    ("crates/workspace/src", "it implements the permits and `StatePath`"),
    ("crates/engine/src", "it keeps the model store, and may not import `workspace`"),
    ("crates/tui/src/editor.rs", "it gives the user's editor a temporary file"),
    ("crates/knowledge/src/documents/reader.rs", "it exchanges temporary files with a child"),
    ("crates/runner/src/observe.rs", "it clears a trial's temporary files"),
    ("crates/runner/src/runners/pytest.rs", "it clears a trial's temporary files"),
    ("crates/lang/src/dialects/rust.rs", "it holds the text of a probe"),
];

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Reads the manual's table of crates, whose last column names what each may import.
fn allowed_imports() -> Graph {
    let page = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let rows = regex!(r"(?m)^\| `([a-z]+)` \|.*\|([a-z, ]*)\|\r?$").captures_iter(&page);
    let names = |cell: &str| regex!(r"[a-z]+").find_iter(cell).map(|name| name.as_str().to_owned()).collect();
    rows.map(|row| (row[1].to_owned(), names(&row[2]))).collect()
}

/// Asks Cargo which of Kinglet's crates each one depends on, leaving out its tests.
fn actual_imports() -> Graph {
    let arguments = ["metadata", "--format-version=1", "--no-deps", "--offline"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(repository()).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let short_name = |package: &Value| Some(package["name"].as_str()?.strip_prefix("kinglet-")?.to_owned());
    let mut graph = Graph::new();
    for package in metadata["packages"].as_array().unwrap() {
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        let imports = dependencies.filter(|dependency| dependency["kind"].is_null()).filter_map(short_name);
        if let Some(name) = short_name(package).filter(|name| name != "fuzz") {
            graph.insert(name, imports.collect());
        }
    }
    graph
}

/// Returns all that `start` uses, directly or not. It has `start` itself only if that is in a circle.
fn reachable(graph: &Graph, start: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let mut waiting = vec![start];
    while let Some(name) = waiting.pop() {
        for next in graph.get(name).into_iter().flatten() {
            if found.insert(next.clone()) {
                waiting.push(next);
            }
        }
    }
    found
}

/// Returns the code of a file, or of all the Rust files in a folder, without comments and tests.
fn code_in(path: &Path) -> String {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|entry| code_in(&entry.unwrap().path())).collect();
    }
    let is_for_tests = path.ends_with("tests.rs") || path.ends_with("testing.rs");
    if path.extension().is_none_or(|extension| extension != "rs") || is_for_tests {
        return String::new();
    }
    let text = fs::read_to_string(path).unwrap();
    let before_tests = regex!(r"#\[cfg\(.*test.*\)\]\s*(#\[.*\]\s*)*mod tests \{").split(&text).next().unwrap();
    regex_replace_all!(r"(?m)^\s*//.*", before_tests, "").into_owned()
}

/// Lists the files at or under `path` whose code writes to the disk by itself.
fn direct_writers(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| direct_writers(&entry.unwrap().path())).collect();
    }
    let write = regex!(
        r"(?x) \bfs::(write|copy|rename|remove_\w+|create_dir\w*|hard_link|set_permissions)\b
        | \bFile::(create\w*|options)\b | \b(OpenOptions|DirBuilder|create_private_folder)\b"
    );
    if write.is_match(&code_in(path)) { vec![path.to_owned()] } else { Vec::new() }
}

/// Returns the names that `code` takes from the root of its crate: modules, and items that the root exports.
fn names_from_root(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for path in regex!(r"\bcrate::(?:\{([^;]*)\};|(\w+))").captures_iter(code) {
        let items = path.get(1).or(path.get(2)).unwrap().as_str();
        names.extend(regex!(r"(?:^|,)\s*(\w+)").captures_iter(items).map(|item| item.get(1).unwrap().as_str()));
    }
    names
}

/// Works out which top-level modules of the crate in `source` use which.
fn module_imports(source: &Path) -> Graph {
    let root = code_in(&source.join("lib.rs"));
    let modules: Vec<_> = regex!(r"\bmod (\w+);").captures_iter(&root).map(|line| line[1].to_owned()).collect();
    let mut homes: BTreeMap<_, _> = modules.iter().map(|module| (module.clone(), module.clone())).collect();
    for export in regex!(r"\buse (\w+)::([^;]+);").captures_iter(&root) {
        for item in regex!(r"\w+").find_iter(&export[2]) {
            homes.entry(item.as_str().to_owned()).or_insert(export[1].to_owned());
        }
    }
    let mut graph = Graph::new();
    for module in modules {
        let places = [source.join(&module), source.join(format!("{module}.rs"))];
        let code: String = places.iter().filter(|place| place.exists()).map(|place| code_in(place)).collect();
        let used = names_from_root(&code).into_iter().filter_map(|name| homes.get(name));
        let others = used.filter(|other| **other != module).cloned().collect();
        graph.insert(module, others);
    }
    graph
}

#[test]
fn each_crate_imports_only_what_the_manual_allows() {
    let allowed = allowed_imports();
    let actual = actual_imports();
    assert!(allowed.keys().eq(actual.keys()), "docs/architecture.md must have one row for each crate");
    for (name, imports) in &actual {
        let mut permitted = reachable(&allowed, name);
        permitted.insert("base".to_owned());
        let forbidden: Vec<_> = imports.difference(&permitted).collect();
        assert!(forbidden.is_empty(), "{name} may not import {forbidden:?}");
    }
}

#[test]
fn no_top_level_modules_import_each_other_in_a_circle() {
    for name in actual_imports().keys() {
        let graph = module_imports(&repository().join("crates").join(name).join("src"));
        let circle: Vec<_> = graph.keys().filter(|module| reachable(&graph, module).contains(*module)).collect();
        assert!(!graph.is_empty() && circle.is_empty(), "these modules of {name} form a circle: {circle:?}");
    }
}

#[test]
fn only_the_workspace_writes_to_the_disk() {
    let mut writers = direct_writers(&repository().join("src"));
    for name in actual_imports().keys() {
        writers.extend(direct_writers(&repository().join("crates").join(name).join("src")));
    }
    for (place, reason) in DIRECT_WRITERS {
        let count = writers.len();
        writers.retain(|file| !file.starts_with(repository().join(place)));
        assert!(writers.len() < count, "{place} no longer writes, but is listed because {reason}");
    }
    assert!(writers.is_empty(), "these files must write through a `StatePath` or a permit: {writers:?}");
}
