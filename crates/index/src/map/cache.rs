//! Keeps in memory the files and symbols that have been read from the store, since resolving references asks for the
//! same ones again and again.

use kinglet_base::ProjectPath;
use kinglet_lang::{Family, Import, Language};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::scan::RegionRow;
use super::{Map, MapError};
use crate::Region;

/// What has been read from the store so far. It never goes stale, because an open map does not change.
#[derive(Default)]
pub struct StoreCache {
    files: RefCell<HashMap<ProjectPath, Rc<MappedFile>>>,
    symbols_by_name: RefCell<HashMap<String, Rc<[Region]>>>,
}

/// One file's regions and imports, ready for resolving names.
pub struct MappedFile {
    /// The file's regions, in order.
    pub rows: Vec<RegionRow>,
    pub imports: Vec<ResolvedImport>,
    pub family: Family,
    /// The indices in `rows` of the symbols with each name.
    symbol_indices: HashMap<String, Vec<usize>>,
}

/// An [`Import`], with the project's files that its module stands for.
pub struct ResolvedImport {
    pub module: String,
    /// The name in the module, which is empty if the module itself is imported.
    pub name: String,
    /// What the importing file calls it, which is `*` for all of the module's names.
    pub local: String,
    /// The module's files, of which there are none if it is from outside the project.
    pub files: Vec<ProjectPath>,
}

impl MappedFile {
    /// Returns the file's own symbols that have this `name` and that `is_wanted` accepts.
    pub fn definitions(&self, name: &str, is_wanted: impl Fn(&Region) -> bool) -> Vec<Region> {
        let Some(indices) = self.symbol_indices.get(name) else { return Vec::new() };
        indices.iter().map(|&index| &self.rows[index].region).filter(|region| is_wanted(region)).cloned().collect()
    }

    /// Finds the first import that gives the file the name `local`.
    pub fn import_of(&self, local: &str) -> Option<&ResolvedImport> {
        self.imports.iter().find(|import| import.local == local)
    }

    /// Tells whether one of the file's imports stands for the file at `path`.
    pub fn imports_file(&self, path: &ProjectPath) -> bool {
        self.imports.iter().any(|import| import.files.contains(path))
    }

    /// Tells whether, in the file's language, a method can name the other members of its class without `self`.
    pub fn has_implicit_self(&self) -> bool {
        !matches!(self.family, Family::Python | Family::JavaScript)
    }
}

impl Map {
    /// Returns the regions and imports of the file at `path`. A file that is not mapped has neither.
    pub(crate) fn file(&self, path: &ProjectPath) -> Result<Rc<MappedFile>, MapError> {
        if let Some(file) = self.store_cache.files.borrow().get(path) {
            return Ok(Rc::clone(file));
        }
        let file = Rc::new(self.load_file(path)?);
        self.store_cache.files.borrow_mut().insert(path.clone(), Rc::clone(&file));
        Ok(file)
    }

    /// Returns every symbol in the project that has exactly this `name`.
    pub(super) fn namesakes(&self, name: &str) -> Result<Rc<[Region]>, MapError> {
        if let Some(symbols) = self.store_cache.symbols_by_name.borrow().get(name) {
            return Ok(Rc::clone(symbols));
        }
        let regions = self.store.regions_named(name)?;
        let symbols: Rc<[Region]> =
            regions.into_iter().filter(|region| region.is_symbol() && region.name == name).collect();
        self.store_cache.symbols_by_name.borrow_mut().insert(name.to_owned(), Rc::clone(&symbols));
        Ok(symbols)
    }

    fn load_file(&self, path: &ProjectPath) -> Result<MappedFile, MapError> {
        let rows = self.store.rows_in(path)?;
        let mut symbol_indices: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, row) in rows.iter().enumerate().filter(|(_, row)| row.region.is_symbol()) {
            symbol_indices.entry(row.region.name.clone()).or_default().push(index);
        }
        let mut imports = Vec::new();
        for Import { module, name, local } in self.store.imports(path)? {
            let files = self.module_files(path, &module);
            imports.push(ResolvedImport { module, name, local, files });
        }
        Ok(MappedFile { rows, imports, family: Language::of_file(path).family(), symbol_indices })
    }
}
