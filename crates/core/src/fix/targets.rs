//! What the words after `kinglet fix` refer to, and which suite that means.

use kinglet_lang::{Language, Syntax};
use kinglet_runner::{Failure, Suite, TestId};
use kinglet_workspace::{ProjectPath, Workspace};
use std::collections::BTreeSet;
use std::path::Path;

use super::FixRequest;
use crate::session::Session;
use crate::settings::{PROJECT_FILE, Settings};
use crate::stop::Stop;
use crate::wording::list;

const LARGEST_TEST_FILE: u64 = 1 << 20;

pub struct Targets {
    pub suite: Suite,
    /// Empty for every test.
    pub tests: Vec<NamedTest>,
    /// Empty for all of the source.
    pub focus: Vec<ProjectPath>,
}

pub struct NamedTest {
    pub id: TestId,
    /// Set when a whole file or folder was named.
    place: Option<ProjectPath>,
}

impl NamedTest {
    /// Cargo and Go do not name a test's file, but its traceback does.
    pub fn includes(&self, failure: &Failure) -> bool {
        let is_traced = |place| failure.frames.iter().any(|frame| frame.path.within(place).is_some());
        let lacks_only_its_class = self.id.file().is_some()
            && (self.id.file(), self.id.name()) == (failure.id.file(), failure.id.name())
            && self.id.0.matches("::").count() == 1;
        self.id.could_mean(&failure.id)
            || lacks_only_its_class
            || (failure.id.file().is_none() && self.place.as_ref().is_some_and(is_traced))
    }

    /// Tells a test that passes from a slip of the keyboard, when the runner lists neither.
    pub fn exists(&self, workspace: &Workspace) -> Result<bool, Stop> {
        let Some(name) = self.id.name().filter(|_| self.place.is_none()) else { return Ok(self.place.is_some()) };
        let name = name.rsplit('.').next().unwrap_or(name);
        let is_small = |path: &ProjectPath| {
            path.under(workspace.root()).metadata().is_ok_and(|file| file.len() <= LARGEST_TEST_FILE)
        };
        Ok(workspace.files()?.iter().filter(|path| is_small(path)).any(|path| {
            let text = String::from_utf8_lossy(&workspace.read(path).ok().flatten().unwrap_or_default()).into_owned();
            let is_module = path.as_str().split(['/', '.']).any(|part| part == name);
            let is_title = ['"', '\'', '`'].iter().any(|quote| text.contains(&format!("({quote}{name}{quote},")));
            let language = Language::of(&path.extension()).filter(|_| is_module || text.contains(name));
            let definitions = language.map_or(Vec::new(), |language| Syntax::parse(language, &text).definitions());
            let mut tests = definitions.iter().filter(|found| found.is_test || path.is_test());
            (is_title && path.is_test())
                || tests.any(|test| is_module || test.name == name || test.owner.as_deref() == Some(name))
        }))
    }
}

/// One word of the command line: an existing path, a name, or both as `path::name`.
struct Target<'a> {
    path: Option<ProjectPath>,
    name: Option<&'a str>,
}

impl Targets {
    pub fn resolve(session: &Session, request: &FixRequest) -> Result<Self, Stop> {
        let Session { workspace, settings, directory, .. } = session;
        let targets = request.targets.iter().map(|word| parse(workspace, directory, word));
        let targets = targets.collect::<Result<Vec<_>, _>>()?;
        let here = workspace.relative(directory).unwrap_or_default();
        let suite = match &request.test {
            Some(test) if test.trim().is_empty() => return Err(Stop::bad_usage("--test is empty; give a command")),
            Some(test) => {
                let checks = here.ancestors().find_map(|folder| settings.folders.get(&folder)?.checks.clone());
                Suite::with_command(workspace, here, test.clone(), checks)
            }
            None => {
                let paths = || targets.iter().filter_map(|target| target.path.as_ref());
                let start = paths().find(|path| path.is_test()).or(paths().next()).unwrap_or(&here);
                Suite::find(workspace, start, &settings.folders).ok_or_else(|| no_suite(workspace, start, settings))?
            }
        };
        let (mut tests, mut focus) = (Vec::new(), Vec::new());
        for Target { path, name } in targets {
            let file = path.as_ref().map(|path| path.within(&suite.folder).unwrap_or_else(|| path.clone()));
            let (id, place) = match (file, name) {
                (Some(file), Some(name)) => (format!("{file}::{name}"), None),
                (None, name) => (name.unwrap_or_default().to_owned(), None),
                (Some(file), None) if file.is_test() => (file.to_string(), path),
                (Some(_), None) => {
                    focus.extend(path);
                    continue;
                }
            };
            tests.push(NamedTest { id: TestId(id), place });
        }
        Ok(Self { suite, tests, focus })
    }
}

fn parse<'a>(workspace: &Workspace, directory: &Path, word: &'a str) -> Result<Target<'a>, Stop> {
    let (file, name) = word.split_once("::").map_or((word, None), |(file, name)| (file, Some(name)));
    let full = directory.join(file);
    // In `tests::adds`, the first part is a Rust module, whatever folders there are.
    if file.is_empty() || !full.exists() || (name.is_some() && full.is_dir()) {
        let is_source_file = TestId(file.rsplit('/').next().unwrap_or(file).to_owned()).file().is_some();
        return match word.trim() {
            "" => Err(Stop::bad_usage("a test's name is empty; leave it out to fix every failing test")),
            _ if is_source_file => Err(Stop::bad_usage(format!("there is no file {file}; check the path"))),
            word => Ok(Target { path: None, name: Some(word) }),
        };
    }
    let path = workspace.relative(&full).ok_or_else(|| {
        let root = workspace.root().display();
        Stop::bad_usage(format!("{file} is outside the project {root}; give its own project with --workspace"))
    })?;
    Ok(Target { path: Some(path), name })
}

fn no_suite(workspace: &Workspace, start: &ProjectPath, settings: &Settings) -> Stop {
    let files = match workspace.files() {
        Ok(files) => files,
        Err(error) => return error.into(),
    };
    let below = files.iter().filter(|file| file.within(start).is_some_and(|rest| rest.ancestors().count() <= 4));
    let folders: BTreeSet<_> = below.map(|file| file.folder()).collect();
    let suites = folders.iter().take(200).filter_map(|folder| Suite::find(workspace, folder, &settings.folders));
    let suites: BTreeSet<_> = suites.map(|suite| suite.folder).collect();
    Stop::not_achieved(if suites.is_empty() {
        format!(
            "found no tests in {}; write one that fails, or give the command with --test or in {PROJECT_FILE}",
            start.under(workspace.root()).display()
        )
    } else {
        format!("this folder has no tests of its own; name one that has (`kinglet fix FOLDER`): {}", list(suites))
    })
}
