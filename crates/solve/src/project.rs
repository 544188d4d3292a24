//! The project's source files, as they were when a repair began.

use kinglet_lang::{Definition, Language, Syntax};
use kinglet_runner::Failure;
use kinglet_workspace::{ChangeSet, FileChange, ProjectPath, Text, Workspace, WorkspaceError};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use crate::edit::Patch;

/// A larger file is data, or is generated.
pub const LARGEST_SOURCE: u64 = 1 << 20;
/// A file with a longer line is minified or generated.
const LONGEST_LINE: usize = 5000;
const MOST_SOURCE_BYTES: u64 = 64 << 20;
/// Tests read files with these extensions, but are not written in them.
const NOT_CODE: [&str; 19] = [
    "", "md", "txt", "rst", "json", "toml", "yaml", "yml", "lock", "ini", "cfg", "csv", "tsv", "xml", "html", "css",
    "svg", "snap", "log",
];

/// A file of code, cut into its definitions.
pub struct Source {
    pub path: ProjectPath,
    pub language: Language,
    pub text: String,
    pub definitions: Vec<Definition>,
}

impl Source {
    pub fn new(path: ProjectPath, text: String) -> Self {
        let language = Language::of_file(&path);
        let definitions = Syntax::parse(language, &text).definitions();
        Self { path, language, text, definitions }
    }

    /// Parses the text again, which takes some milliseconds for a large file.
    pub fn syntax(&self) -> Syntax<'_> {
        Syntax::parse(self.language, &self.text)
    }

    /// Whether one of the file's definitions belongs to the tests, which are never edited.
    pub fn is_test(&self, definition: &Definition) -> bool {
        definition.is_test || self.path.is_test()
    }

    /// Marks the tests in a file whose name does not give it away, if it has one of the failing ones.
    fn with_tests(mut self, failing: &HashSet<String>) -> Self {
        let failed = self.definitions.iter().filter(|definition| failing.contains(&definition.name));
        let owners: Vec<_> = failed.map(|test| test.owner.clone()).collect();
        for definition in self.definitions.iter_mut().filter(|_| !owners.is_empty()) {
            let is_fixture = definition.owner.is_some() && owners.contains(&definition.owner);
            definition.is_test |= is_fixture || definition.name.starts_with("test");
        }
        self
    }

    /// Tells a definition from its namesakes, such as a getter from its setter, also after an edit to the file.
    pub fn identity<'d>(&'d self, definition: &'d Definition) -> (&'d ProjectPath, &'d str, Option<&'d str>, usize) {
        let earlier = self.definitions.iter().filter(|other| other.span.start < definition.span.start);
        let ordinal = earlier.filter(|other| other.name == definition.name && other.owner == definition.owner).count();
        (&self.path, &definition.name, definition.owner.as_deref(), ordinal)
    }

    /// Each name that a definition uses, with its offset.
    pub fn mentions<'a>(&'a self, definition: &'a Definition) -> impl Iterator<Item = (&'a str, usize)> {
        definition.mentions.iter().map(|span| (&self.text[span.clone()], span.start))
    }
}

/// The sources, each with the exact bytes that it was read from.
pub struct Project {
    files: BTreeMap<ProjectPath, (Text, Rc<Source>)>,
    /// How often the code has each name, its definition included.
    mentions: HashMap<String, usize>,
    /// The names of the failing tests' functions.
    failing: HashSet<String>,
}

impl Project {
    /// Reads the code in known languages, and in any other that the tests are written in. What is in
    /// `folder` must fit the limit, and the rest is read as far as it does.
    pub fn read(workspace: &Workspace, folder: &ProjectPath, failures: &[Failure]) -> Result<Self, WorkspaceError> {
        let mut paths = code_files(workspace.files()?, failures);
        paths.sort_by_key(|path| path.within(folder).is_none());
        let mut project = Self { files: BTreeMap::new(), mentions: HashMap::new(), failing: function_names(failures) };
        let mut total = 0;
        for path in paths {
            let size = path.under(workspace.root()).metadata().map_or(u64::MAX, |file| file.len());
            if size > LARGEST_SOURCE {
                continue;
            }
            total += size;
            if total > MOST_SOURCE_BYTES && path.within(folder).is_some() {
                return Err(WorkspaceError::TooLarge("64 MiB of source code".to_owned()));
            } else if total > MOST_SOURCE_BYTES {
                break;
            }
            let text = workspace.read(&path).ok().flatten().and_then(Text::new);
            if let Some(text) = text.filter(|text| text.view().lines().all(|line| line.len() <= LONGEST_LINE)) {
                project.add(path, text);
            }
        }
        Ok(project)
    }

    fn add(&mut self, path: ProjectPath, text: Text) {
        let source = Source::new(path.clone(), text.view().to_owned()).with_tests(&self.failing);
        for (name, _) in source.definitions.iter().flat_map(|definition| source.mentions(definition)) {
            *self.mentions.entry(name.to_owned()).or_default() += 1;
        }
        self.files.insert(path, (text, Rc::new(source)));
    }

    /// How often the code has `name`, its definition included.
    pub fn mentions_of(&self, name: &str) -> usize {
        self.mentions.get(name).copied().unwrap_or(0)
    }

    /// A file's text before any patch; empty for a file that was not read.
    pub fn original(&self, path: &ProjectPath) -> &str {
        self.files.get(path).map_or("", |(text, _)| text.view())
    }

    /// All sources as they would be with `patch`.
    pub fn sources(&self, patch: &Patch) -> Vec<Rc<Source>> {
        let patched = |path: &ProjectPath| {
            Some(Rc::new(Source::new(path.clone(), patch.get(path)?.clone()).with_tests(&self.failing)))
        };
        self.files.iter().map(|(path, (_, source))| patched(path).unwrap_or_else(|| source.clone())).collect()
    }

    /// The patch in each file's own encoding and line endings; `None` if it cannot be written so.
    pub fn changes(&self, patch: &Patch) -> Option<ChangeSet> {
        let mut changes = Vec::new();
        for (path, edited) in patch {
            let (text, _) = self.files.get(path)?;
            let after = text.edited(edited)?;
            if after != text.bytes() {
                changes.push(FileChange {
                    path: path.clone(),
                    before: Some(text.bytes().to_vec()),
                    after: Some(after),
                });
            }
        }
        Some(ChangeSet(changes))
    }
}

/// Only those that a runner would take for tests by their names, since a doctest is named after the code itself.
fn function_names(failures: &[Failure]) -> HashSet<String> {
    let names = failures.iter().filter_map(|failure| failure.id.name()?.rsplit('.').next());
    names.filter(|name| name.starts_with("test") && *name != "test").map(str::to_owned).collect()
}

fn code_files(mut paths: Vec<ProjectPath>, failures: &[Failure]) -> Vec<ProjectPath> {
    let in_tracebacks = failures.iter().flat_map(|failure| &failure.frames).map(|frame| &frame.path);
    let tests = paths.iter().filter(|path| path.is_test()).chain(in_tracebacks);
    let mut tested: HashSet<_> = tests.map(ProjectPath::extension).collect();
    tested.retain(|extension| !NOT_CODE.contains(&extension.as_str()));
    paths.retain(|path| Language::of(&path.extension()).is_some() || tested.contains(&path.extension()));
    paths
}
