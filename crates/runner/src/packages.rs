//! Finds every suite that a change could break: those of its own packages, and of all that use them.

use kinglet_workspace::{ProjectPath, Workspace, WorkspaceError, is_manifest};
use lazy_regex::regex;
use std::collections::{BTreeMap, BTreeSet};

use crate::{Commands, Suite};

/// A larger file is data.
const LARGEST_SEARCHED: u64 = 1 << 20;
/// Folders and modules that many packages have, and that none imports from another.
const COMMON_NAMES: [&str; 9] = ["src", "lib", "test", "tests", "docs", "examples", "setup", "conftest", "__init__"];

/// A folder with a manifest, and the files that belong to no deeper one.
struct Package {
    folder: ProjectPath,
    files: Vec<ProjectPath>,
}

impl Suite {
    /// The suites nearest to the `changed` files first, then those of the packages that depend on theirs.
    pub fn affected_by(
        workspace: &Workspace,
        changed: &[&ProjectPath],
        settings: &BTreeMap<ProjectPath, Commands>,
    ) -> Result<Vec<Self>, WorkspaceError> {
        let mut others = packages(workspace.files()?, settings);
        let mut starts: Vec<_> = changed.iter().map(|&path| path.clone()).collect();
        let own: Vec<_> = changed.iter().filter_map(|path| home(path, &others)).collect();
        let mut reached: Vec<_> = others.extract_if(.., |package| own.contains(&package.folder)).collect();
        while let Some(used) = reached.pop().filter(|_| !others.is_empty()) {
            let mut names = used.names(workspace);
            // Code may also be reached by its path, as in `../shared/money.js`.
            let paths = changed.iter().filter_map(|path| path.within(&used.folder));
            let tops = paths.filter_map(|path| Some(path.as_str().split(['/', '.']).next()?.replace('-', "_")));
            names.extend(tops.filter(|top| !top.is_empty() && !COMMON_NAMES.contains(&top.as_str())));
            let users = others.extract_if(.., |package| {
                let mention = package.first_mention(workspace, &names);
                starts.extend(mention.cloned());
                mention.is_some()
            });
            reached.extend(users);
        }
        let mut suites: Vec<Self> = Vec::new();
        for suite in starts.iter().filter_map(|start| Self::find(workspace, start, settings)) {
            let is_set = settings.get(&suite.folder).is_some_and(|commands| commands.test.is_some());
            let beside = if is_set { Vec::new() } else { suite.beside(workspace) };
            for suite in [suite].into_iter().chain(beside) {
                if suites.iter().all(|known| (&known.folder, &known.test) != (&suite.folder, &suite.test)) {
                    suites.push(suite);
                }
            }
        }
        Ok(suites)
    }
}

/// Each package comes after those that are around it.
fn packages(files: Vec<ProjectPath>, settings: &BTreeMap<ProjectPath, Commands>) -> Vec<Package> {
    // A Makefile or a manifest among the tests marks a fixture.
    let manifests = files.iter().filter(|file| is_manifest(file.file_name()) && !file.folder().is_test());
    let folders = manifests.map(ProjectPath::folder).chain(settings.keys().cloned()).chain([ProjectPath::default()]);
    let mut members: BTreeMap<_, Vec<_>> = folders.map(|folder| (folder, Vec::new())).collect();
    for file in files {
        let folder = file.ancestors().find(|folder| members.contains_key(folder)).unwrap_or_default();
        members.entry(folder).or_default().push(file);
    }
    members.into_iter().map(|(folder, files)| Package { folder, files }).collect()
}

fn home(path: &ProjectPath, packages: &[Package]) -> Option<ProjectPath> {
    packages.iter().rfind(|package| path.within(&package.folder).is_some()).map(|package| package.folder.clone())
}

impl Package {
    /// What other code may call it: its folder, its name in a manifest, and its top Python modules.
    fn names(&self, workspace: &Workspace) -> BTreeSet<String> {
        let mut names = BTreeSet::from([self.folder.file_name().to_owned()]);
        for file in &self.files {
            if is_manifest(file.file_name()) {
                let declared = regex!(
                    r#"(?m)(?:^\s*"?name"?\s*[:=]\s*|[{,]\s*"name":\s*|^module\s+|<artifactId>)["']?([-@/.\w]+)"#
                );
                names.extend(declared.captures(&text(workspace, file)).map(|found| found[1].to_owned()));
            }
            let inside = file.within(&self.folder).filter(|file| file.extension() == "py").unwrap_or_default();
            let top = inside.as_str().split('/').find(|part| !COMMON_NAMES.contains(part) && !inside.is_test());
            names.extend(top.map(|top| top.trim_end_matches(".py").to_owned()));
        }
        names.retain(|name| !name.is_empty() && !COMMON_NAMES.contains(&name.as_str()));
        names.into_iter().map(|name| name.replace('-', "_")).collect()
    }

    /// Code comes before manifests, since its language chooses among the package's test commands.
    fn first_mention(&self, workspace: &Workspace, names: &BTreeSet<String>) -> Option<&ProjectPath> {
        let is_code = |file: &&ProjectPath| {
            regex!(r"^(?:py|[cm]?[jt]sx?|rs|go|java|kt|c|h|cc|[ch]pp)$").is_match(&file.extension())
        };
        let manifests = self.files.iter().filter(|file| is_manifest(file.file_name()));
        self.files.iter().filter(is_code).chain(manifests).find(|file| {
            let text = text(workspace, file).replace('-', "_");
            names.iter().any(|name| has_word(&text, name))
        })
    }
}

fn text(workspace: &Workspace, file: &ProjectPath) -> String {
    let is_small = file.under(workspace.root()).metadata().is_ok_and(|file| file.len() <= LARGEST_SEARCHED);
    let bytes = is_small.then(|| workspace.read(file).ok()?).flatten();
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

fn has_word(text: &str, word: &str) -> bool {
    let is_part = |character: char| character.is_alphanumeric() || character == '_';
    text.match_indices(word)
        .any(|(at, _)| !text[..at].ends_with(is_part) && !text[at + word.len()..].starts_with(is_part))
}
