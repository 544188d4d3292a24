//! Finds every suite that a change could break: those of the changed packages, and of the packages that depend on them.

use kinglet_base::ProjectPath;
use kinglet_workspace::{Workspace, WorkspaceError, is_manifest};
use lazy_regex::regex;
use std::collections::{BTreeMap, BTreeSet};

use crate::{Suite, SuiteCommands};

/// A file of more bytes than this is taken for data, and is not searched.
const MAX_SEARCHED_BYTES: u64 = 1 << 20;
/// Folder and module names that are too common to identify a package.
const COMMON_NAMES: [&str; 9] = ["src", "lib", "test", "tests", "docs", "examples", "setup", "conftest", "__init__"];

/// A folder with a manifest, and its files, excluding those of nested packages.
struct Package {
    folder: ProjectPath,
    files: Vec<ProjectPath>,
}

impl Suite {
    /// Returns the suites nearest to the `changed` files, followed by the suites of dependent packages.
    pub fn affected_by(
        workspace: &Workspace,
        changed: &[&ProjectPath],
        settings: &BTreeMap<ProjectPath, SuiteCommands>,
    ) -> Result<Vec<Self>, WorkspaceError> {
        let dependents = dependent_files(workspace, changed, packages(workspace.files()?, settings));
        let mut suites: Vec<Self> = Vec::new();
        for file in changed.iter().copied().chain(&dependents) {
            let Some(nearest) = Self::find(workspace, file, settings) else { continue };
            let is_configured = settings.get(&nearest.folder).is_some_and(|commands| commands.test.is_some());
            let siblings = if is_configured { Vec::new() } else { nearest.siblings(workspace) };
            for suite in std::iter::once(nearest).chain(siblings) {
                if !suites.iter().any(|known| known.folder == suite.folder && known.test == suite.test) {
                    suites.push(suite);
                }
            }
        }
        Ok(suites)
    }
}

/// Returns one file from each package that depends, directly or transitively, on a package with `changed` files.
///
/// Imports are not resolved. A package counts as a dependent if its code or manifest mentions one of the other
/// package's names.
fn dependent_files(workspace: &Workspace, changed: &[&ProjectPath], mut unreached: Vec<Package>) -> Vec<ProjectPath> {
    let changed_folders: Vec<_> = changed.iter().filter_map(|path| package_folder(path, &unreached)).collect();
    let mut reached: Vec<_> = unreached.extract_if(.., |package| changed_folders.contains(&package.folder)).collect();
    let mut dependents = Vec::new();
    while !unreached.is_empty()
        && let Some(used) = reached.pop()
    {
        let mut names = used.names(workspace);
        names.extend(changed.iter().filter_map(|path| used.top_of_path(path)));
        let users = unreached.extract_if(.., |package| {
            let Some(file) = package.first_mention(workspace, &names) else { return false };
            dependents.push(file.clone());
            true
        });
        reached.extend(users);
    }
    dependents
}

/// Divides `files` into packages. A nested package comes after the packages that contain it.
fn packages(files: Vec<ProjectPath>, settings: &BTreeMap<ProjectPath, SuiteCommands>) -> Vec<Package> {
    // A manifest inside a test folder belongs to a fixture, not to a real package.
    let manifests = files.iter().filter(|file| is_manifest(file.file_name()) && !file.folder().is_test());
    let folders = manifests.map(ProjectPath::folder).chain(settings.keys().cloned()).chain([ProjectPath::default()]);
    let mut members: BTreeMap<_, Vec<_>> = folders.map(|folder| (folder, Vec::new())).collect();
    for file in files {
        let folder = file.ancestors().find(|folder| members.contains_key(folder)).unwrap_or_default();
        members.entry(folder).or_default().push(file);
    }
    members.into_iter().map(|(folder, files)| Package { folder, files }).collect()
}

/// The folder of the innermost package that holds `path`.
fn package_folder(path: &ProjectPath, packages: &[Package]) -> Option<ProjectPath> {
    let innermost = packages.iter().rfind(|package| path.within(&package.folder).is_some())?;
    Some(innermost.folder.clone())
}

impl Package {
    /// The names by which other code may refer to the package: its folder's name, the name in its manifest, and its
    /// top-level Python modules. Dashes become underscores, since the same name may be spelled either way.
    fn names(&self, workspace: &Workspace) -> BTreeSet<String> {
        let mut names = vec![self.folder.file_name().to_owned()];
        for file in &self.files {
            if is_manifest(file.file_name())
                && let Some(name) = declared_name(&searchable_text(workspace, file))
            {
                names.push(name);
            }
            if let Some(module) = self.top_python_module(file) {
                names.push(module);
            }
        }
        names.iter().filter(|name| is_distinctive(name)).map(|name| name.replace('-', "_")).collect()
    }

    /// The top-level module through which `file` is imported, or `None` if it is a test or is not Python.
    fn top_python_module(&self, file: &ProjectPath) -> Option<String> {
        let inside = file.within(&self.folder)?;
        if inside.extension() != "py" || inside.is_test() {
            return None;
        }
        let top = inside.as_str().split('/').find(|part| !COMMON_NAMES.contains(part))?;
        Some(top.trim_end_matches(".py").to_owned())
    }

    /// The first component of `file`'s path within this package, without an extension. Other packages may import the
    /// file by path, as in `../shared/money.js`, without naming the package.
    fn top_of_path(&self, file: &ProjectPath) -> Option<String> {
        let inside = file.within(&self.folder)?;
        let top = inside.as_str().split(['/', '.']).next()?.replace('-', "_");
        is_distinctive(&top).then_some(top)
    }

    /// The first of the package's files that contains one of `names` as a whole word. Source files are searched before
    /// manifests, because the returned file's language decides which of the package's test commands is chosen.
    fn first_mention(&self, workspace: &Workspace, names: &BTreeSet<String>) -> Option<&ProjectPath> {
        let code = self.files.iter().filter(|file| is_code(file));
        let manifests = self.files.iter().filter(|file| is_manifest(file.file_name()));
        code.chain(manifests).find(|file| {
            let text = searchable_text(workspace, file).replace('-', "_");
            names.iter().any(|name| has_word(&text, name))
        })
    }
}

/// The name that the text of a manifest gives to its package.
fn declared_name(manifest: &str) -> Option<String> {
    let declaration =
        regex!(r#"(?m)(?:^\s*"?name"?\s*[:=]\s*|[{,]\s*"name":\s*|^module\s+|<artifactId>)["']?([-@/.\w]+)"#);
    declaration.captures(manifest).map(|found| found[1].to_owned())
}

/// Whether `name` could tell one package from the others.
fn is_distinctive(name: &str) -> bool {
    !name.is_empty() && !COMMON_NAMES.contains(&name)
}

fn is_code(file: &ProjectPath) -> bool {
    regex!(r"^(?:py|[cm]?[jt]sx?|rs|go|java|kt|c|h|cc|[ch]pp)$").is_match(&file.extension())
}

/// The text of `file`, or nothing if it is too large or cannot be read.
fn searchable_text(workspace: &Workspace, file: &ProjectPath) -> String {
    let is_small = file.under(workspace.root()).metadata().is_ok_and(|metadata| metadata.len() <= MAX_SEARCHED_BYTES);
    if is_small && let Ok(Some(bytes)) = workspace.read(file) {
        String::from_utf8_lossy(&bytes).into_owned()
    } else {
        String::new()
    }
}

/// Whether `word` occurs in `text` other than as part of a longer name.
fn has_word(text: &str, word: &str) -> bool {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    text.match_indices(word).any(|(start, _)| {
        let end = start + word.len();
        !text[..start].ends_with(is_in_name) && !text[end..].starts_with(is_in_name)
    })
}
