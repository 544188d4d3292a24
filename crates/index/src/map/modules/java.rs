//! Resolves Java's imports, each of which means a class, a member of one or a whole package.

use kinglet_base::ProjectPath;

use crate::map::Map;

impl Map {
    /// Finds the file of the class `module`, or else of the class that `module` is a member of.
    pub(super) fn java_class_file(&self, from: &ProjectPath, module: &str) -> Option<ProjectPath> {
        let owner = module.rsplit_once('/').map_or(module, |(owner, _)| owner);
        [module, owner].into_iter().find_map(|class| self.nearest_file_ending_in(from, &format!("{class}.java")))
    }

    /// Finds the files in every folder whose path ends in `package`.
    pub(super) fn java_package_files(&self, package: &str) -> Vec<ProjectPath> {
        self.files
            .iter()
            .filter(|path| path.as_str().contains(package))
            .filter(|path| path.as_path().parent().is_some_and(|folder| folder.ends_with(package)))
            .cloned()
            .collect()
    }
}
