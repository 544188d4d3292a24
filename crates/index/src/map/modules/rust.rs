//! Resolves Rust's module paths, supposing that each module is in the file where Cargo's conventions put it.

use kinglet_base::ProjectPath;

use crate::map::Map;

/// A file with one of these names is the module of its folder.
const FOLDER_MODULES: [&str; 3] = ["mod.rs", "lib.rs", "main.rs"];
const CRATE_ROOTS: [&str; 2] = ["lib.rs", "main.rs"];

impl Map {
    /// Finds the file of a module whose path starts with `crate`, `self`, `super`, a module nearby or one of the
    /// project's own crates.
    pub(super) fn rust_file(&self, from: &ProjectPath, module: &str) -> Option<ProjectPath> {
        let own_folder = submodule_folder(from)?;
        let (first, rest) = module.split_once('/').unwrap_or((module, ""));
        let start = match first {
            "crate" => self.nearest_file_above(from, &CRATE_ROOTS)?.folder(),
            "self" => own_folder,
            "super" => own_folder.folder(),
            name => {
                let child = own_folder.join(name);
                let sibling = from.folder().join(name);
                let other_crate = self.package_folder(name).and_then(|folder| folder.join("src"));
                [child, sibling, other_crate]
                    .into_iter()
                    .flatten()
                    .find(|folder| self.rust_module_file(folder).is_some())?
            }
        };
        let parts: Vec<_> = rest.split('/').map(|part| if part == "super" { ".." } else { part }).collect();
        self.rust_module_file(&start.join(&parts.join("/"))?)
    }

    /// Finds the file of the module whose submodules would be in `folder`.
    fn rust_module_file(&self, folder: &ProjectPath) -> Option<ProjectPath> {
        self.first_existing(folder, FOLDER_MODULES)
            .or_else(|| ProjectPath::new(format!("{folder}.rs")).filter(|path| self.has_file(path)))
    }
}

/// Returns the folder in which the submodules of `file` would be.
fn submodule_folder(file: &ProjectPath) -> Option<ProjectPath> {
    if FOLDER_MODULES.contains(&file.file_name()) {
        Some(file.folder())
    } else {
        ProjectPath::new(file.as_str().trim_end_matches(".rs"))
    }
}
