//! The project's source files, as they were when the repair began.

use kinglet_lang::{Definition, Language, Syntax};
use kinglet_runner::Failure;
use kinglet_workspace::{ChangeSet, FileChange, ProjectPath, Text, Workspace, WorkspaceError};
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use crate::patch::Patch;

pub const LARGEST_SOURCE: u64 = 1 << 20;
/// A file with a longer line is minified or generated.
const LONGEST_LINE: usize = 5000;
const MOST_SOURCE_BYTES: u64 = 64 << 20;
const NOT_CODE: &str = "md txt rst json toml yaml yml lock ini cfg csv tsv xml html css svg snap log";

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

    pub fn is_test(&self, definition: &Definition) -> bool {
        definition.is_test || self.path.is_test()
    }

    pub fn mentions<'a>(&'a self, definition: &'a Definition) -> impl Iterator<Item = (&'a str, usize)> {
        definition.mentions.iter().map(|span| (&self.text[span.clone()], span.start))
    }
}

pub struct Project {
    files: BTreeMap<ProjectPath, (Text, Rc<Source>)>,
    /// Every name that the project's code uses.
    pub names: HashSet<String>,
}

impl Project {
    /// Reads the code in known languages, and in any other that the tests are written in.
    pub fn read(workspace: &Workspace, folder: &ProjectPath, failures: &[Failure]) -> Result<Self, WorkspaceError> {
        let mut paths = workspace.files()?;
        let framed = failures.iter().flat_map(|failure| &failure.frames).map(|frame| &frame.path);
        let tested: HashSet<_> =
            paths.iter().filter(|path| path.is_test()).chain(framed).map(ProjectPath::extension).collect();
        paths.retain(|path| {
            let extension = path.extension();
            let is_tested =
                tested.contains(&extension) && !extension.is_empty() && !NOT_CODE.split(' ').any(|e| e == extension);
            Language::of(&extension).is_some() || is_tested
        });
        paths.sort_by_key(|path| path.within(folder).is_none());

        let (mut files, mut names, mut total) = (BTreeMap::new(), HashSet::new(), 0);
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
                let source = Source::new(path.clone(), text.view().to_owned());
                names.extend(
                    source.definitions.iter().flat_map(|d| source.mentions(d)).map(|(name, _)| name.to_owned()),
                );
                files.insert(path, (text, Rc::new(source)));
            }
        }
        Ok(Self { files, names })
    }

    pub fn original(&self, path: &ProjectPath) -> &str {
        self.files.get(path).map_or("", |(text, _)| text.view())
    }

    pub fn sources(&self, patch: &Patch) -> Vec<Rc<Source>> {
        let patched = |path: &ProjectPath| Some(Rc::new(Source::new(path.clone(), patch.get(path)?.clone())));
        self.files.iter().map(|(path, (_, source))| patched(path).unwrap_or_else(|| source.clone())).collect()
    }

    /// `None` for a patch that cannot be written in a file's own encoding.
    pub fn changes(&self, patch: &Patch) -> Option<ChangeSet> {
        let changes = patch.iter().map(|(path, edited)| {
            let (text, _) = self.files.get(path)?;
            Some(FileChange {
                path: path.clone(),
                before: Some(text.bytes().to_vec()),
                after: Some(text.edited(edited)?),
            })
        });
        let changes: Vec<_> = changes.collect::<Option<_>>()?;
        Some(ChangeSet(changes.into_iter().filter(|change| change.before != change.after).collect()))
    }
}
