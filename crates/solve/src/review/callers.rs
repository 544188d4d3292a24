//! Finds the calls that suited a function's old parameters and do not suit its new ones.

use kinglet_base::wording::list;
use kinglet_base::{ChangeSet, FileChange, ProjectPath};
use kinglet_index::{Map, MapError, Region, regions};
use kinglet_lang::{DefinitionKind, Language, Syntax, line_number, line_offset, line_span};

use super::claims::whole_words;
use super::signature::Signature;

/// The callers of this many functions are looked up.
const MAX_FUNCTIONS: usize = 20;
/// A method with one of these names is called by the name of its class.
const CONSTRUCTORS: [&str; 2] = ["__init__", "constructor"];

/// A function whose parameters have changed.
struct ChangedFunction {
    function: Region,
    old: Signature,
    new: Signature,
}

/// Returns a sentence for each function that `changes` gave other parameters while some call stayed as it was. `map`
/// and `read` show the project with the changes.
pub fn stale_calls(
    changes: &ChangeSet,
    map: &Map,
    read: impl Fn(&ProjectPath) -> Option<String>,
) -> Result<Vec<String>, MapError> {
    let mut sentences = Vec::new();
    for changed in changes.0.iter().flat_map(changed_functions).take(MAX_FUNCTIONS) {
        let Some(callee) = changed.callee(map)? else { continue };
        let mut places = Vec::new();
        for link in map.links_to(&callee)? {
            let text = read(&link.from.path).unwrap_or_default();
            let lines = changed.stale_lines(&callee.name, &link.from, &text);
            places.extend(lines.into_iter().map(|line| (link.from.path.clone(), line)));
        }
        places.sort();
        places.dedup();
        if !places.is_empty() {
            sentences.push(format!(
                "{} in {} takes other arguments now, but is still called the old way at {}",
                changed.function.full_name(),
                changed.function.path,
                list(places.iter().map(|(path, line)| format!("{path}:{line}")))
            ));
        }
    }
    Ok(sentences)
}

fn changed_functions(change: &FileChange) -> Vec<ChangedFunction> {
    let [mut before, after] = change.views().map(|text| signatures(&change.path, &text));
    let mut changed = Vec::new();
    for (function, new) in after {
        let Some(index) = before.iter().position(|(old, _)| old.full_name() == function.full_name()) else { continue };
        let (_, old) = before.remove(index);
        if old != new {
            changed.push(ChangedFunction { function, old, new });
        }
    }
    changed
}

/// Reads the signature of each function in a file, except for overloaded ones.
fn signatures(path: &ProjectPath, text: &str) -> Vec<(Region, Signature)> {
    let syntax = Syntax::parse(Language::of_file(path), text);
    let anatomy = syntax.anatomy(&(0..text.len()));
    let mut functions = regions(path, text);
    functions.retain(|region| region.kind == DefinitionKind::Function);
    let is_unique = |region: &&Region| {
        functions.iter().filter(|other| other.name == region.name && other.owner == region.owner).count() == 1
    };
    let read = |region: &Region| {
        let own = line_offset(text, region.heading)..line_span(text, &region.lines).end;
        let function = anatomy.functions.iter().find(|function| own.contains(&function.span.start))?;
        Some((region.clone(), Signature::of(&syntax, &anatomy, function)))
    };
    functions.iter().filter(is_unique).filter_map(read).collect()
}

impl ChangedFunction {
    /// Finds the definition that callers name, which for a constructor is its class.
    fn callee(&self, map: &Map) -> Result<Option<Region>, MapError> {
        let function = &self.function;
        let name = if CONSTRUCTORS.contains(&function.name.as_str()) { &function.owner } else { &function.full_name() };
        Ok(map.regions_in(&function.path)?.into_iter().find(|region| region.is_symbol() && region.full_name() == *name))
    }

    /// Returns the lines of `caller` on which `name` is called in the old way. `text` is the caller's whole file.
    fn stale_lines(&self, name: &str, caller: &Region, text: &str) -> Vec<usize> {
        let syntax = Syntax::parse(Language::of_file(&caller.path), text);
        let mut calls = syntax.anatomy(&line_span(text, &caller.lines)).calls;
        calls.retain(|call| whole_words(&text[call.callee.clone()]).last() == Some(name));
        // A call that did not suit the old parameters either is of something else, or has been misread.
        calls.retain(|call| self.old.accepts(&syntax, call) == Some(true));
        calls.retain(|call| self.new.accepts(&syntax, call) == Some(false));
        calls.iter().map(|call| line_number(text, call.span.start)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::diff_of;
    use kinglet_base::Cancel;
    use kinglet_index::MapOptions;
    use kinglet_workspace::{Places, Workspace};
    use std::fs;

    #[test]
    fn callers_of_a_constructor_and_a_method_are_found_in_other_files() {
        let before =
            "class Loan:\n    def __init__(self, book):\n        pass\n\n    def renew(self, days):\n        pass\n";
        let after = before.replace("book", "book, member").replace(", days", "");
        let desk = "from loans import Loan\n\ndef lend():\n    Loan(1, 2)\n    loan = Loan(1)\n    loan.renew(7)\n";
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("project");
        fs::create_dir(&root).unwrap();
        fs::write(root.join("loans.py"), &after).unwrap();
        fs::write(root.join("desk.py"), desk).unwrap();
        let workspace = Workspace::open(&root, Places::inside(folder.path())).unwrap();
        let cancel = Cancel::new();
        let options =
            MapOptions { ignored_folders: &[], ignored_extensions: &[], cancel: &cancel, on_progress: &|_, _| {} };
        let map = Map::open(&workspace, &options).unwrap();
        let changes = diff_of(&[("loans.py", before, &after)]).changes();
        assert_eq!(
            stale_calls(&changes, &map, |path| fs::read_to_string(path.under(&root)).ok()).unwrap(),
            [
                "Loan.__init__ in loans.py takes other arguments now, but is still called the old way at desk.py:5",
                "Loan.renew in loans.py takes other arguments now, but is still called the old way at desk.py:6"
            ]
        );
    }

    #[test]
    fn a_call_is_stale_if_only_the_old_parameters_suit_it() {
        for (extension, old, new, arguments, is_stale) in [
            ("py", "a", "a, b", "1", true),
            ("py", "a", "a, b", "1, 2", false),
            ("py", "a", "a, b=', '", "1", false),
            ("py", "a", "a: dict[str, int],  # one, two\n", "1", false),
            ("py", "a", "a, b", "*both", false),
            ("py", "a, b", "a", "1, 2", true),
            ("py", "a, b", "a, *rest", "1, 2", false),
            ("py", "a, b", "a, *, b", "1, 2", true),
            ("py", "a, b", "a, c", "1, b=2", true),
            ("py", "a, b", "a, c", "1, é == 2", false),
            ("py", "a, b", "a, **more", "1, b=2", false),
            ("ts", "a: T", "a: T, b?: U", "1", false),
            ("ts", "a: T", "a: Map<T, U>, b: () => T", "1", true),
            ("ts", "a: T", "{a, b}: Map<T, U>", "1", false),
            ("rs", "a: &'a str", "a: &'a str, b: &'a str", "x", true),
            ("rs", "a: u8", "b: Vec<(u8, u8)>", "x", false),
            ("go", "a int", "a, b int", "1", true),
            ("go", "a int", "a int, b ...int", "1", false),
        ] {
            let source = |parameters: &str| match extension {
                "py" => format!("def f({parameters}):\n    pass\n\ndef g():\n    f({arguments})\n"),
                "ts" => format!("function f({parameters}) {{}}\nfunction g() {{ f({arguments}) }}\n"),
                "rs" => format!("fn f({parameters}) {{}}\nfn g() {{ f({arguments}); }}\n"),
                _ => format!("package p\nfunc f({parameters}) {{}}\nfunc g() {{ f({arguments}) }}\n"),
            };
            let text = source(new);
            let change = &diff_of(&[(&format!("a.{extension}"), &source(old), &text)]).changes().0[0];
            let caller = regions(&change.path, &text).pop().unwrap();
            let found = changed_functions(change).iter().any(|f| !f.stale_lines("f", &caller, &text).is_empty());
            assert_eq!(found, is_stale, "{text}");
        }
    }
}
