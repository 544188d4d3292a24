//! Resolves Python's imports, without knowing which folders are on `sys.path`.

use kinglet_base::ProjectPath;

use crate::map::Map;

impl Map {
    /// Finds the file of a module or a package. An absolute import may start from any folder that is not itself a
    /// package, and the one nearest to `from` wins.
    pub(super) fn python_file(&self, from: &ProjectPath, module: &str) -> Option<ProjectPath> {
        let names = [format!("{module}.py"), format!("{module}/__init__.py")];
        if module.starts_with('.') {
            return self.first_existing(&from.folder(), names);
        }
        names.iter().find_map(|name| {
            self.files_ending_in(from, name).into_iter().find(|path| self.is_importable_as(path, name))
        })
    }

    /// Tells whether `name`, an ending of `path`, starts outside any package. `import json` does not mean a `json.py`
    /// inside some package.
    fn is_importable_as(&self, path: &ProjectPath, name: &str) -> bool {
        let import_root = path.ancestors().nth(name.split('/').count()).unwrap_or_default();
        import_root.as_str().is_empty() || self.first_existing(&import_root, ["__init__.py"]).is_none()
    }
}
