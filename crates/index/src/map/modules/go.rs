//! Resolves Go's imports, each of which means all of the files in a folder.

use kinglet_base::ProjectPath;

use crate::map::Map;

impl Map {
    /// Finds the files of the package `import_path`. Its folder is the longest ending of that path that exists beside
    /// the nearest `go.mod`, or in the project's own folder if there is none.
    pub(super) fn go_package_files(&self, from: &ProjectPath, import_path: &str) -> Vec<ProjectPath> {
        if !import_path.contains('/') {
            return Vec::new();
        }
        let manifest = self.nearest_file_above(from, &["go.mod"]);
        let own_module = manifest.as_ref().and_then(|manifest| self.go_module_name(manifest));
        if own_module.is_some_and(|own| !import_path.starts_with(&own)) {
            return Vec::new();
        }
        let module_folder = manifest.map(|manifest| manifest.folder()).unwrap_or_default();
        import_path
            .match_indices('/')
            .filter_map(|(slash, _)| ProjectPath::new(&import_path[slash + 1..]))
            .filter_map(|ending| module_folder.join(ending.as_str()))
            .map(|folder| self.go_files_in(&folder))
            .find(|files| !files.is_empty())
            .unwrap_or_default()
    }

    fn go_module_name(&self, manifest: &ProjectPath) -> Option<String> {
        let text = self.read_manifest(manifest);
        text.lines().find_map(|line| line.strip_prefix("module ")).map(|name| name.trim().to_owned())
    }

    fn go_files_in(&self, folder: &ProjectPath) -> Vec<ProjectPath> {
        // The files are sorted, so those below a folder are next to each other.
        let start = self.files.partition_point(|path| path.as_str() < folder.as_str());
        let below = self.files[start..].iter().take_while(|path| path.as_str().starts_with(folder.as_str()));
        below.filter(|path| path.extension() == "go" && path.folder() == *folder).cloned().collect()
    }
}
