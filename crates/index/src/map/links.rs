//! What each reference means. It is worked out when asked, so that a change to one file never
//! leaves another's links stale.

use kinglet_workspace::ProjectPath;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::scan::{Reference, Row};
use super::{Map, MapError};
use crate::{Region, search_terms};
use kinglet_lang::{Family, Import, Kind, Language, Usage};

const MOST_REEXPORTS: usize = 4;
/// A name with more definitions than this says nothing on its own.
const MOST_NAMESAKES: usize = 3;
/// The standard libraries have these, so one called on a value of unknown type is seldom the project's.
const COMMON_METHODS: &str = "add append apply call catch clear clone close collect contains copy count default delete encode decode end \
    extend filter find first fmt format from get has index insert into items iter join keys last len length load log map match max min \
    name new next open parse pop push put read remove replace run send set size slice sort split start strip test then toString \
    type update value values write";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    pub from: Region,
    pub to: Region,
    pub usage: Usage,
}

pub struct File {
    pub rows: Vec<Row>,
    /// Each with the files that its module is.
    imports: Vec<(Import, Vec<ProjectPath>)>,
    symbols: HashMap<String, Vec<usize>>,
    family: Family,
}

/// What has been read from the store so far.
#[derive(Default)]
pub struct Known {
    files: RefCell<HashMap<ProjectPath, Rc<File>>>,
    symbols: RefCell<HashMap<String, Rc<[Region]>>>,
}

type Found = Result<Vec<Region>, MapError>;

impl File {
    fn defined(&self, name: &str, is_wanted: impl Fn(&Region) -> bool) -> Vec<Region> {
        let named = self.symbols.get(name).into_iter().flatten().map(|&index| &self.rows[index].region);
        named.filter(|it| is_wanted(it)).cloned().collect()
    }

    fn import(&self, local: &str) -> Option<&(Import, Vec<ProjectPath>)> {
        self.imports.iter().find(|(import, _)| import.local == local)
    }
}

impl Map {
    pub(crate) fn file(&self, path: &ProjectPath) -> Result<Rc<File>, MapError> {
        if let Some(file) = self.known.files.borrow().get(path) {
            return Ok(file.clone());
        }
        let (rows, mut symbols) = (self.store.rows_in(path)?, HashMap::<_, Vec<_>>::new());
        for (index, row) in rows.iter().enumerate().filter(|(_, row)| row.region.is_symbol()) {
            symbols.entry(row.region.name.clone()).or_default().push(index);
        }
        let imports = self.store.imports(path)?.into_iter().map(|import| {
            let files = self.module_files(path, &import.module);
            (import, files)
        });
        let file =
            Rc::new(File { rows, symbols, imports: imports.collect(), family: Language::of_file(path).family() });
        self.known.files.borrow_mut().insert(path.clone(), file.clone());
        Ok(file)
    }

    fn namesakes(&self, name: &str) -> Result<Rc<[Region]>, MapError> {
        if let Some(found) = self.known.symbols.borrow().get(name) {
            return Ok(found.clone());
        }
        let found = Rc::from_iter(self.store.named(name)?.into_iter().filter(|it| it.is_symbol() && it.name == name));
        self.known.symbols.borrow_mut().insert(name.to_owned(), Rc::clone(&found));
        Ok(found)
    }

    /// What `region` refers to.
    pub fn links_from(&self, region: &Region) -> Result<Vec<Link>, MapError> {
        let (file, mut links) = (self.file(&region.path)?, Vec::new());
        let row = file.rows.get(file.rows.partition_point(|row| row.region.heading < region.heading));
        for reference in row.iter().flat_map(|row| row.references()) {
            let targets = self.resolve(&file, region, reference)?.into_iter().filter(|to| to != region);
            links.extend(targets.map(|to| Link { from: region.clone(), to, usage: reference.usage }));
        }
        Ok(links)
    }

    /// What refers to `symbol`, under its own name or one that an import gives it.
    pub fn links_to(&self, symbol: &Region) -> Result<Vec<Link>, MapError> {
        let mut rows = self.rows_mentioning(&symbol.name)?;
        let mut names = vec![symbol.name.clone()];
        for path in self.store.files_importing(&symbol.name)? {
            for Import { name, local, .. } in self.store.imports(&path)? {
                if name == symbol.name && !names.contains(&local) {
                    rows.extend(self.rows_mentioning(&local)?);
                    names.push(local);
                }
            }
        }
        let mut links = Vec::new();
        for row in rows.iter().filter(|row| row.region != *symbol) {
            for reference in row.references().filter(|it| names.iter().any(|name| name == it.name)) {
                let link = Link { from: row.region.clone(), to: symbol.clone(), usage: reference.usage };
                if !links.contains(&link)
                    && self.resolve(&*self.file(&row.region.path)?, &row.region, reference)?.contains(symbol)
                {
                    links.push(link);
                }
            }
        }
        links.sort_by_key(|link| (link.from.is_test, link.from.path.clone(), link.from.heading));
        Ok(links)
    }

    /// What still refers to `removed`, a definition that its file no longer has.
    pub fn left_referring_to(&self, removed: &Region) -> Found {
        let (mut found, stem) = (Vec::new(), removed.path.file_name().split('.').next().unwrap_or_default());
        for row in self.rows_mentioning(&removed.name)? {
            let file = self.file(&row.region.path)?;
            let imports_it = file.imports.iter().any(|(import, files)| {
                files.contains(&removed.path)
                    || import.name == stem
                    || import.module.rsplit('/').next().is_some_and(|it| it.split('.').next() == Some(stem))
            });
            let is_in_reach = imports_it
                || row.region.path == removed.path
                || !matches!(file.family, Family::Python | Family::JavaScript | Family::Rust);
            let may_mean_it = |it: &Reference| match it.receiver {
                _ if removed.owner.is_empty() => {
                    is_in_reach
                        && it
                            .receiver
                            .is_none_or(|receiver| receiver.ends_with(stem) || file.import(receiver).is_some())
                }
                Some(_) => !is_common(it.name) || is_in_reach,
                None => {
                    row.region.owner == removed.owner && !matches!(file.family, Family::Python | Family::JavaScript)
                }
            };
            for reference in row.references().filter(|it| it.name == removed.name).filter(may_mean_it) {
                let is_imported_elsewhere = file
                    .import(reference.name)
                    .is_some_and(|(import, files)| !files.contains(&removed.path) && !import.module.contains(stem));
                if !is_imported_elsewhere
                    && self.resolve(&file, &row.region, reference)?.is_empty()
                    && found.last() != Some(&row.region)
                {
                    found.push(row.region.clone());
                }
            }
        }
        Ok(found)
    }

    fn rows_mentioning(&self, name: &str) -> Result<Vec<Row>, MapError> {
        Ok(self.store.rows_mentioning(name, &text_query(name))?)
    }

    fn resolve(&self, file: &File, from: &Region, Reference { receiver, name, usage }: Reference) -> Found {
        let Some(receiver) = receiver else { return self.bare(file, from, name) };
        if ["self", "this", "Self", "cls"].contains(&receiver) {
            let own = file.defined(name, |it| it.owner == from.owner);
            if !own.is_empty() {
                return Ok(own);
            }
        } else if let Some(found) = self.through_module(file, from, receiver, name)? {
            return Ok(found);
        } else if !receiver.is_empty() {
            let types = self.resolve(
                file,
                from,
                receiver.rsplit_once('.').map_or(
                    Reference { receiver: None, name: receiver, usage },
                    |(receiver, name)| Reference { receiver: Some(receiver), name, usage },
                ),
            )?;
            if let Some(owner) = types.iter().find(|it| it.kind == Kind::Type) {
                let members = Vec::from_iter(self.namesakes(name)?.iter().filter(|it| it.owner == owner.name).cloned());
                let is_beside = members.iter().any(|it| it.path == owner.path);
                return Ok(members.into_iter().filter(|it| !is_beside || it.path == owner.path).collect());
            }
        }
        self.method(file, from, name)
    }

    /// `None` if `receiver` is no module, or does not lead through one.
    fn through_module(
        &self,
        file: &File,
        from: &Region,
        receiver: &str,
        name: &str,
    ) -> Result<Option<Vec<Region>>, MapError> {
        let rest_after =
            |local: &str| receiver.strip_prefix(local).filter(|rest| rest.is_empty() || rest.starts_with('.'));
        let imported =
            file.imports.iter().find_map(|(import, files)| Some((import, files, rest_after(&import.local)?)));
        let module = match imported {
            Some((import, ..)) if !import.name.is_empty() => {
                format!("{}/{}", import.module.trim_end_matches('/'), import.name)
            }
            Some((import, ..)) => import.module.clone(),
            None if file.family == Family::Rust && !receiver.is_empty() => String::new(),
            None => return Ok(None),
        };
        let module = module + &imported.map_or(receiver, |(.., rest)| rest).replace('.', "/");
        let files = if module.starts_with('/') || module.starts_with("self/") {
            Vec::new()
        } else {
            self.module_files(&from.path, &module)
        };
        let found = self.exported(&files, name, 0)?;
        let is_foreign = files.is_empty() && imported.is_some_and(|(_, files, _)| files.is_empty());
        Ok((is_foreign || !found.is_empty()).then_some(found))
    }

    fn bare(&self, file: &File, from: &Region, name: &str) -> Found {
        let sees_members = !matches!(file.family, Family::Python | Family::JavaScript);
        let own = file.defined(name, |it| it.owner.is_empty() || (sees_members && it.owner == from.owner));
        if !own.is_empty() {
            return Ok(own);
        } else if let Some(found) = self.imported(file, name, 0)? {
            return Ok(found);
        }
        let is_seen = |it: &&Region| match (file.family, Language::of_file(&it.path).family()) {
            (Family::Go | Family::Java, family) => {
                family == file.family && it.owner.is_empty() && it.path.folder() == from.path.folder()
            }
            (Family::C, family) => family == Family::C,
            // Scripts on a page share their names.
            (Family::JavaScript, Family::JavaScript) => {
                file.imports.is_empty() && it.owner.is_empty() && it.kind != Kind::Value && !is_common(name)
            }
            (Family::Other, family) => {
                let is_same_kind = it.path.extension() == from.path.extension()
                    && !["json", "yml", "yaml", "toml"].contains(&&*it.path.extension());
                name.len() > 3 && (is_same_kind || (family != Family::Other && crate::looks_like_code(name)))
            }
            _ => false,
        };
        if matches!(file.family, Family::Python | Family::Rust) {
            return Ok(Vec::new());
        }
        Ok(few(self.namesakes(name)?.iter().filter(is_seen)))
    }

    /// `None` if no import brings `name` in.
    fn imported(&self, file: &File, name: &str, depth: usize) -> Result<Option<Vec<Region>>, MapError> {
        if let Some((import, files)) = file.import(name) {
            return self.exported(files, if import.name.is_empty() { name } else { &import.name }, depth).map(Some);
        }
        for (_, files) in file.imports.iter().filter(|(import, _)| import.local == "*") {
            let found = self.exported(files, name, depth)?;
            if !found.is_empty() {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn exported(&self, files: &[ProjectPath], name: &str, depth: usize) -> Found {
        for path in files.iter().filter(|_| depth < MOST_REEXPORTS) {
            let file = self.file(path)?;
            let mut found = file.defined(name, |it| it.owner.is_empty() || file.family == Family::Java);
            if found.is_empty() && !matches!(file.family, Family::Go | Family::Java | Family::C) {
                found = self.imported(&file, name, depth + 1)?.unwrap_or_default();
            }
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }

    /// For a receiver of unknown type: those in this file and its imports, else a rare name anywhere.
    fn method(&self, file: &File, from: &Region, name: &str) -> Found {
        let namesakes = self.namesakes(name)?;
        let methods = namesakes.iter().filter(|it| !it.owner.is_empty() && (from.is_test || !it.is_test));
        let is_near =
            |it: &&Region| it.path == from.path || file.imports.iter().any(|(_, files)| files.contains(&it.path));
        let near = few(methods.clone().filter(is_near));
        if near.is_empty() && !is_common(name) && namesakes.len() <= MOST_NAMESAKES * 2 {
            return Ok(few(methods.filter(|it| Language::of_file(&it.path).family() == file.family)));
        }
        Ok(near)
    }
}

fn few<'r>(regions: impl Iterator<Item = &'r Region>) -> Vec<Region> {
    let found = Vec::from_iter(regions.take(MOST_NAMESAKES + 1));
    found.iter().filter(|_| found.len() <= MOST_NAMESAKES).copied().cloned().collect()
}

fn is_common(name: &str) -> bool {
    COMMON_METHODS.split(' ').any(|common| common == name)
}

/// Matches any text that holds `name`; empty if its parts are too common to be stored.
fn text_query(name: &str) -> String {
    let parts =
        search_terms(name).into_iter().filter(|part| part.is_ascii() && !["self", "def"].contains(&part.as_str()));
    Vec::from_iter(parts.map(|part| format!("text:\"{part}\""))).join(" AND ")
}
