//! The project's source files, as they were when a repair began.

use kinglet_base::{ProjectPath, Text};
use kinglet_lang::{Definition, Language, Syntax};
use kinglet_runner::{Failure, Tester};
use kinglet_workspace::{Workspace, WorkspaceError};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

/// A file with more bytes than this is data, or is generated.
pub const MAX_SOURCE_FILE_BYTES: u64 = 1 << 20;
/// A file with a longer line than this is minified or generated.
const MAX_LINE_BYTES: usize = 5000;
/// A repair reads at most this many bytes of code in all.
const MAX_SOURCE_BYTES: u64 = 64 << 20;
/// Tests read files with these extensions, but are not written in them.
const DATA_EXTENSIONS: [&str; 19] = [
    "", "md", "txt", "rst", "json", "toml", "yaml", "yml", "lock", "ini", "cfg", "csv", "tsv", "xml", "html", "css",
    "svg", "snap", "log",
];

/// A file of code, cut into its definitions.
pub struct SourceFile {
    pub path: ProjectPath,
    pub language: Language,
    pub text: String,
    pub definitions: Vec<Definition>,
}

/// Tells a definition from others of the same name, such as a getter from its setter, even after an edit to the file.
#[derive(PartialEq, Eq)]
pub struct DefinitionId<'d> {
    path: &'d ProjectPath,
    name: &'d str,
    owner: Option<&'d str>,
    /// How many earlier definitions in the file have the same name and owner.
    ordinal: usize,
}

impl SourceFile {
    /// Parses `text` in the language that `path` implies.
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

    /// Whether `offset` lies in a definition that is marked as a test.
    pub fn is_in_test(&self, offset: usize) -> bool {
        self.definitions.iter().any(|definition| definition.is_test && definition.span.contains(&offset))
    }

    /// If the file defines a failing test, marks that test's class and every `test*` definition as test code. This
    /// catches test files whose path does not look like that of a test.
    fn mark_tests(&mut self, failing_names: &HashSet<String>) {
        let failing = self.definitions.iter().filter(|definition| failing_names.contains(&definition.name));
        let owners: Vec<_> = failing.map(|test| test.owner.clone()).collect();
        if owners.is_empty() {
            return;
        }
        for definition in &mut self.definitions {
            let is_fixture = definition.owner.is_some() && owners.contains(&definition.owner);
            definition.is_test |= is_fixture || definition.name.starts_with("test");
        }
    }

    /// Returns what identifies one of the file's definitions across edits.
    pub fn id_of<'d>(&'d self, definition: &'d Definition) -> DefinitionId<'d> {
        let earlier = self.definitions.iter().filter(|other| other.span.start < definition.span.start);
        let ordinal = earlier.filter(|other| other.name == definition.name && other.owner == definition.owner).count();
        DefinitionId { path: &self.path, name: &definition.name, owner: definition.owner.as_deref(), ordinal }
    }

    /// Iterates over the names that a definition uses, each with its offset.
    pub fn mentions<'a>(&'a self, definition: &'a Definition) -> impl Iterator<Item = (&'a str, usize)> {
        definition.mentions.iter().map(|span| (&self.text[span.clone()], span.start))
    }
}

/// The sources of a project, before any patch.
pub struct Project {
    files: BTreeMap<ProjectPath, ProjectFile>,
    /// How often each name occurs in the code, its definition included.
    mentions: HashMap<String, usize>,
    /// The names of the failing tests' functions.
    failing_names: HashSet<String>,
}

/// A source, with the exact bytes that it was read from.
struct ProjectFile {
    text: Text,
    source: Rc<SourceFile>,
}

impl Project {
    /// Reads the files in known languages, and in any other language that the tests are written in.
    ///
    /// The files are as the tester's runs find them, with its base of changes. Those in its folder are read first, and it is an error if they exceed [`MAX_SOURCE_BYTES`]. The other files are
    /// read until that limit is reached.
    pub fn read(workspace: &Workspace, tester: &Tester, failures: &[Failure]) -> Result<Self, WorkspaceError> {
        let folder = tester.folder();
        let base = tester.base();
        let mut paths = code_files(workspace.files()?, failures);
        paths.retain(|path| base.paths().all(|changed| changed != path));
        paths.sort_by_key(|path| path.within(folder).is_none());

        let failing_names = test_function_names(failures);
        let mut project = Self { files: BTreeMap::new(), mentions: HashMap::new(), failing_names };
        for change in &base.0 {
            if let Some(text) = change.after.clone().and_then(Text::new) {
                project.add(change.path.clone(), text);
            }
        }
        let mut total_bytes = 0;
        for path in paths {
            let size = path.under(workspace.root()).metadata().map_or(u64::MAX, |file| file.len());
            if size > MAX_SOURCE_FILE_BYTES {
                continue;
            }
            total_bytes += size;
            if total_bytes > MAX_SOURCE_BYTES {
                if path.within(folder).is_some() {
                    return Err(WorkspaceError::TooLarge("64 MiB of source code".to_owned()));
                }
                break;
            }
            if let Some(text) = read_handwritten(workspace, &path) {
                project.add(path, text);
            }
        }
        Ok(project)
    }

    fn add(&mut self, path: ProjectPath, text: Text) {
        let source = self.parse(path.clone(), text.view().to_owned());
        for (name, _) in source.definitions.iter().flat_map(|definition| source.mentions(definition)) {
            *self.mentions.entry(name.to_owned()).or_default() += 1;
        }
        self.files.insert(path, ProjectFile { text, source: Rc::new(source) });
    }

    /// Parses a version of one of the project's files, and marks the tests in it.
    pub fn parse(&self, path: ProjectPath, text: String) -> SourceFile {
        let mut source = SourceFile::new(path, text);
        source.mark_tests(&self.failing_names);
        source
    }

    /// Iterates over the sources in the order of their paths.
    pub fn sources(&self) -> impl Iterator<Item = &Rc<SourceFile>> {
        self.files.values().map(|file| &file.source)
    }

    /// Counts how often `name` occurs in the code, its definition included.
    pub fn mentions_of(&self, name: &str) -> usize {
        self.mentions.get(name).copied().unwrap_or(0)
    }

    /// Returns a file as it is on disk, with its encoding and line endings, or `None` if it was not read.
    pub fn text(&self, path: &ProjectPath) -> Option<&Text> {
        self.files.get(path).map(|file| &file.text)
    }

    /// Returns a file's text before any patch, which is empty for a file that was not read.
    pub fn original(&self, path: &ProjectPath) -> &str {
        self.text(path).map_or("", |text| text.view())
    }
}

/// Reads a file, unless it is unreadable, is not text, or looks minified.
fn read_handwritten(workspace: &Workspace, path: &ProjectPath) -> Option<Text> {
    let bytes = workspace.read(path).ok().flatten()?;
    Text::new(bytes).filter(|text| text.view().lines().all(|line| line.len() <= MAX_LINE_BYTES))
}

/// Returns the names of the failing tests' functions. Only names that start with `test` count, because a doctest is
/// named after the function that it tests, and that function must not be mistaken for test code.
fn test_function_names(failures: &[Failure]) -> HashSet<String> {
    let names = failures.iter().filter_map(|failure| failure.id.name()?.rsplit('.').next());
    names.filter(|name| name.starts_with("test") && *name != "test").map(str::to_owned).collect()
}

/// Keeps the files in a known language, or with the extension of a test file or of a file in a traceback.
fn code_files(mut paths: Vec<ProjectPath>, failures: &[Failure]) -> Vec<ProjectPath> {
    let in_tracebacks = failures.iter().flat_map(|failure| &failure.frames).map(|frame| &frame.path);
    let tests = paths.iter().filter(|path| path.is_test()).chain(in_tracebacks);
    let mut tested_extensions: HashSet<_> = tests.map(ProjectPath::extension).collect();
    tested_extensions.retain(|extension| !DATA_EXTENSIONS.contains(&extension.as_str()));
    paths.retain(|path| Language::of(&path.extension()).is_some() || tested_extensions.contains(&path.extension()));
    paths
}
