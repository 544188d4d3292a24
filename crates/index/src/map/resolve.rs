//! Works out which definitions a reference means, from scopes and imports alone.
//!
//! There is no type inference, so some answers are guesses. A guess that fits many definitions yields none.

use kinglet_base::ProjectPath;
use kinglet_lang::{DefinitionKind, Family, Language};

use super::cache::{MappedFile, ResolvedImport};
use super::references::Reference;
use super::{Map, MapError};
use crate::{Region, looks_like_code};

/// A name is followed through at most this many modules that export it again.
const MAX_REEXPORT_DEPTH: usize = 4;
/// A name with more definitions than this says nothing on its own.
const MAX_NAMESAKES: usize = 3;
/// A method is looked for beyond a file's imports only if the project defines its name at most this many times.
const MAX_RARE_NAMESAKES: usize = MAX_NAMESAKES * 2;
/// In a file of no known family, a shorter name than this is not linked to another file.
const MIN_DISTINCTIVE_LENGTH: usize = 4;
/// These receivers stand for the class or type that the code is in.
const SELF_RECEIVERS: [&str; 4] = ["self", "this", "Self", "cls"];
/// The standard libraries have these, so one called on a value of unknown type is seldom the project's.
const COMMON_METHODS: &[&str] = &[
    "add", "append", "apply", "call", "catch", "clear", "clone", "close", "collect", "contains", "copy", "count",
    "default", "delete", "encode", "decode", "end", "extend", "filter", "find", "first", "fmt", "format", "from",
    "get", "has", "index", "insert", "into", "items", "iter", "join", "keys", "last", "len", "length", "load", "log",
    "map", "match", "max", "min", "name", "new", "next", "open", "parse", "pop", "push", "put", "read", "remove",
    "replace", "run", "send", "set", "size", "slice", "sort", "split", "start", "strip", "test", "then", "toString",
    "type", "update", "value", "values", "write",
];

impl Map {
    /// Finds the definitions that `reference`, in the region `from` of `file`, may mean.
    pub(super) fn resolve(
        &self,
        file: &MappedFile,
        from: &Region,
        reference: Reference,
    ) -> Result<Vec<Region>, MapError> {
        let name = reference.name;
        let Some(receiver) = reference.receiver else { return self.resolve_bare_name(file, from, name) };
        if SELF_RECEIVERS.contains(&receiver) {
            let own_members = file.definitions(name, |region| region.owner == from.owner);
            if !own_members.is_empty() {
                return Ok(own_members);
            }
        } else if let Some(exported) = self.resolve_through_module(file, from, receiver, name)? {
            return Ok(exported);
        } else if !receiver.is_empty() {
            let receivers = self.resolve(file, from, Reference::from_chain(reference.usage, receiver))?;
            if let Some(owner) = receivers.iter().find(|region| region.kind == DefinitionKind::Type) {
                return self.members_of(owner, name);
            }
        }
        self.guess_method(file, from, name)
    }

    /// Resolves a name without a receiver: in the file itself, then in its imports, and then wherever the language
    /// lets a file see without importing.
    fn resolve_bare_name(&self, file: &MappedFile, from: &Region, name: &str) -> Result<Vec<Region>, MapError> {
        let is_in_scope =
            |region: &Region| region.owner.is_empty() || (file.has_implicit_self() && region.owner == from.owner);
        let own = file.definitions(name, is_in_scope);
        if !own.is_empty() {
            return Ok(own);
        }
        if let Some(imported) = self.resolve_imported(file, name, 0)? {
            return Ok(imported);
        }
        if matches!(file.family, Family::Python | Family::Rust) {
            return Ok(Vec::new());
        }
        let namesakes = self.namesakes(name)?;
        Ok(unless_ambiguous(namesakes.iter().filter(|symbol| is_visible_without_import(symbol, file, from))))
    }

    /// Resolves `name` in the module that `receiver` stands for. Returns `None` if `receiver` is no module or does not
    /// lead through one, and no regions if it is a module from outside the project.
    fn resolve_through_module(
        &self,
        file: &MappedFile,
        from: &Region,
        receiver: &str,
        name: &str,
    ) -> Result<Option<Vec<Region>>, MapError> {
        let imported = import_leading(file, receiver);
        let module = match imported {
            Some((import, rest)) => imported_path(import) + &rest.replace('.', "/"),
            // Rust can spell out a module's path without importing it.
            None if file.family == Family::Rust && !receiver.is_empty() => receiver.replace('.', "/"),
            None => return Ok(None),
        };
        let starts_with_value = module.starts_with('/') || module.starts_with("self/");
        let files = if starts_with_value { Vec::new() } else { self.module_files(&from.path, &module) };
        let exported = self.resolve_exported(&files, name, 0)?;
        let is_external = files.is_empty() && imported.is_some_and(|(import, _)| import.files.is_empty());
        Ok((is_external || !exported.is_empty()).then_some(exported))
    }

    /// Resolves `name` through the imports of `file`, or returns `None` if no import brings it in.
    fn resolve_imported(&self, file: &MappedFile, name: &str, depth: usize) -> Result<Option<Vec<Region>>, MapError> {
        if let Some(import) = file.import_of(name) {
            let original_name = if import.name.is_empty() { name } else { import.name.as_str() };
            return self.resolve_exported(&import.files, original_name, depth).map(Some);
        }
        for wildcard in file.imports.iter().filter(|import| import.local == "*") {
            let exported = self.resolve_exported(&wildcard.files, name, depth)?;
            if !exported.is_empty() {
                return Ok(Some(exported));
            }
        }
        Ok(None)
    }

    /// Resolves `name` in the first of a module's `files` that defines it or exports it again. `depth` counts the
    /// re-exports that have been followed so far.
    fn resolve_exported(&self, files: &[ProjectPath], name: &str, depth: usize) -> Result<Vec<Region>, MapError> {
        if depth >= MAX_REEXPORT_DEPTH {
            return Ok(Vec::new());
        }
        for path in files {
            let file = self.file(path)?;
            let mut exported = file.definitions(name, |region| region.owner.is_empty() || file.family == Family::Java);
            let can_reexport = !matches!(file.family, Family::Go | Family::Java | Family::C);
            if exported.is_empty() && can_reexport {
                exported = self.resolve_imported(&file, name, depth + 1)?.unwrap_or_default();
            }
            if !exported.is_empty() {
                return Ok(exported);
            }
        }
        Ok(Vec::new())
    }

    /// Finds the members of the type `owner` that have this `name`, preferring those in the type's own file.
    fn members_of(&self, owner: &Region, name: &str) -> Result<Vec<Region>, MapError> {
        let namesakes = self.namesakes(name)?;
        let mut members: Vec<Region> = namesakes.iter().filter(|symbol| symbol.owner == owner.name).cloned().collect();
        super::prefer(&mut members, |member| member.path == owner.path);
        Ok(members)
    }

    /// Guesses at a method on a receiver of unknown type: one in this file or its imports, or else one with a rare name
    /// anywhere.
    fn guess_method(&self, file: &MappedFile, from: &Region, name: &str) -> Result<Vec<Region>, MapError> {
        let namesakes = self.namesakes(name)?;
        let methods = namesakes.iter().filter(|symbol| !symbol.owner.is_empty() && (from.is_test || !symbol.is_test));
        let nearby = unless_ambiguous(
            methods.clone().filter(|method| method.path == from.path || file.imports_file(&method.path)),
        );
        let is_rare = !is_common_method(name) && namesakes.len() <= MAX_RARE_NAMESAKES;
        if nearby.is_empty() && is_rare {
            return Ok(unless_ambiguous(methods.filter(|method| family_of(method) == file.family)));
        }
        Ok(nearby)
    }
}

/// Tells whether the standard libraries have a method with this `name`.
pub(super) fn is_common_method(name: &str) -> bool {
    COMMON_METHODS.contains(&name)
}

/// Finds the import whose local name `receiver` begins with, and returns it with the rest of `receiver`.
fn import_leading<'f, 'r>(file: &'f MappedFile, receiver: &'r str) -> Option<(&'f ResolvedImport, &'r str)> {
    file.imports.iter().find_map(|import| {
        let rest = receiver.strip_prefix(import.local.as_str())?;
        (rest.is_empty() || rest.starts_with('.')).then_some((import, rest))
    })
}

/// Returns the module path of what `import` brings in, supposing that it is a module.
fn imported_path(import: &ResolvedImport) -> String {
    if import.name.is_empty() {
        import.module.clone()
    } else {
        format!("{}/{}", import.module.trim_end_matches('/'), import.name)
    }
}

/// Tells whether the region `from` of `file` can name `symbol` although nothing imports it.
fn is_visible_without_import(symbol: &Region, file: &MappedFile, from: &Region) -> bool {
    let symbol_family = family_of(symbol);
    let is_same_family = symbol_family == file.family;
    let is_top_level = symbol.owner.is_empty();
    match file.family {
        // The files in a folder are one package.
        Family::Go | Family::Java => is_same_family && is_top_level && symbol.path.folder() == from.path.folder(),
        Family::C => is_same_family,
        // Scripts on a page share their names.
        Family::JavaScript => {
            is_same_family
                && file.imports.is_empty()
                && is_top_level
                && symbol.kind != DefinitionKind::Value
                && !is_common_method(&symbol.name)
        }
        Family::Other => {
            let extension = symbol.path.extension();
            let is_data = matches!(extension.as_str(), "json" | "yml" | "yaml" | "toml");
            let is_same_format = extension == from.path.extension() && !is_data;
            let names_code = symbol_family != Family::Other && looks_like_code(&symbol.name);
            symbol.name.len() >= MIN_DISTINCTIVE_LENGTH && (is_same_format || names_code)
        }
        Family::Python | Family::Rust => false,
    }
}

fn family_of(region: &Region) -> Family {
    Language::of_file(&region.path).family()
}

/// Returns the `candidates`, or none if there are too many for a guess to mean anything.
fn unless_ambiguous<'r>(candidates: impl Iterator<Item = &'r Region>) -> Vec<Region> {
    let candidates: Vec<&Region> = candidates.take(MAX_NAMESAKES + 1).collect();
    if candidates.len() > MAX_NAMESAKES {
        return Vec::new();
    }
    candidates.into_iter().cloned().collect()
}
