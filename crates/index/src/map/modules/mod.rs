//! Works out which of the project's files an import means. Each language's rules are in a module of their own, and
//! this one holds the searches for files that they share.

mod go;
mod java;
mod javascript;
mod python;
mod rust;

use kinglet_base::{ProjectPath, Text};
use kinglet_lang::{Family, Language};
use serde_json::Value;
use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::rc::Rc;

use super::Map;
use javascript::PathAlias;

/// A manifest or a configuration file is read only if it is smaller than this.
const MANIFEST_BYTE_LIMIT: u64 = 1 << 20;

/// What has been worked out about the project's layout so far.
#[derive(Default)]
pub struct ModuleCache {
    /// The project's files, by their [`module_stem`].
    files_by_stem: OnceCell<HashMap<String, Vec<ProjectPath>>>,
    /// The folders of the project's Cargo and npm packages, by the names under which they are imported.
    packages: OnceCell<HashMap<String, ProjectPath>>,
    /// The path aliases in each `tsconfig.json` or `jsconfig.json`, by that file's path.
    aliases: RefCell<HashMap<ProjectPath, Rc<[PathAlias]>>>,
}

impl Map {
    /// Finds the files that `module` stands for when the file `from` imports it. A package of Go or Java may have
    /// several, and a module from outside the project has none.
    pub(super) fn module_files(&self, from: &ProjectPath, module: &str) -> Vec<ProjectPath> {
        let single_file = match Language::of_file(from).family() {
            Family::Python => self.python_file(from, module),
            Family::JavaScript => self.javascript_file(from, module),
            Family::Rust => self.rust_file(from, module),
            Family::C => self.included_file(from, module),
            Family::Java => self.java_class_file(from, module),
            Family::Go | Family::Other => None,
        };
        match (from.extension().as_str(), single_file) {
            ("go", _) => self.go_package_files(from, module),
            (_, Some(file)) => vec![file],
            ("java", None) => self.java_package_files(module),
            (_, None) => Vec::new(),
        }
    }

    /// Finds the header that an `#include` means: the one beside `from`, or else the nearest with that path's ending.
    fn included_file(&self, from: &ProjectPath, header: &str) -> Option<ProjectPath> {
        self.first_existing(&from.folder(), [header]).or_else(|| self.nearest_file_ending_in(from, header))
    }

    /// Returns the first of `names`, which are relative to `folder`, that is a file of the project.
    fn first_existing(
        &self,
        folder: &ProjectPath,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Option<ProjectPath> {
        names.into_iter().filter_map(|name| folder.join(name.as_ref())).find(|path| self.has_file(path))
    }

    /// Finds one of `names` in the nearest folder above the file `from` that has any.
    fn nearest_file_above(&self, from: &ProjectPath, names: &[&str]) -> Option<ProjectPath> {
        from.ancestors().skip(1).find_map(|folder| self.first_existing(&folder, names))
    }

    fn nearest_file_ending_in(&self, from: &ProjectPath, ending: &str) -> Option<ProjectPath> {
        self.files_ending_in(from, ending).into_iter().next()
    }

    /// Finds the files whose paths end in the components of `ending`, nearest to `from` first.
    fn files_ending_in(&self, from: &ProjectPath, ending: &str) -> Vec<ProjectPath> {
        let Some(candidates) = self.files_by_stem().get(module_stem(ending)) else { return Vec::new() };
        let mut files: Vec<ProjectPath> =
            candidates.iter().filter(|path| path.as_path().ends_with(ending)).cloned().collect();
        files.sort_by_key(|path| (Reverse(shared_components(path, from)), path.as_str().len()));
        files
    }

    fn files_by_stem(&self) -> &HashMap<String, Vec<ProjectPath>> {
        self.module_cache.files_by_stem.get_or_init(|| {
            let mut by_stem: HashMap<String, Vec<ProjectPath>> = HashMap::new();
            for path in &self.files {
                by_stem.entry(module_stem(path.as_str()).to_owned()).or_default().push(path.clone());
            }
            by_stem
        })
    }

    /// Returns the folder of the project's own Cargo or npm package that is imported as `name`.
    fn package_folder(&self, name: &str) -> Option<&ProjectPath> {
        let packages = self.module_cache.packages.get_or_init(|| {
            self.files.iter().filter_map(|path| Some((self.package_name(path)?, path.folder()))).collect()
        });
        packages.get(name)
    }

    /// If `path` is the manifest of a package, returns the name under which code imports the package.
    fn package_name(&self, path: &ProjectPath) -> Option<String> {
        match path.file_name() {
            "Cargo.toml" => {
                let manifest: toml::Table = self.read_manifest(path).parse().ok()?;
                Some(manifest.get("package")?.get("name")?.as_str()?.replace('-', "_"))
            }
            "package.json" => {
                let manifest: Value = self.read_manifest(path).parse().ok()?;
                Some(manifest["name"].as_str()?.to_owned())
            }
            _ => None,
        }
    }

    /// Returns the text of a manifest or a configuration file. It is empty if the file is huge or cannot be read.
    fn read_manifest(&self, path: &ProjectPath) -> String {
        let file = path.under(&self.root);
        if !file.metadata().is_ok_and(|metadata| metadata.len() < MANIFEST_BYTE_LIMIT) {
            return String::new();
        }
        std::fs::read(file).ok().and_then(Text::new).map(|text| text.view().to_owned()).unwrap_or_default()
    }
}

/// Returns a file's name without its extension, or its folder's name if it is an `__init__.py`, which stands for that.
fn module_stem(path: &str) -> &str {
    let mut stems = path.rsplit('/').map(|component| component.split('.').next().unwrap_or(component));
    stems.find(|stem| *stem != "__init__").unwrap_or_default()
}

/// Counts the leading components that two paths have in common.
fn shared_components(one: &ProjectPath, other: &ProjectPath) -> usize {
    one.as_str().split('/').zip(other.as_str().split('/')).take_while(|(left, right)| left == right).count()
}
