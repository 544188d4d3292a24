//! Whether a change leaves the project no worse: it parses, and no check or test newly fails.
//!
//! Invariant: what failed before the change is never held against it, and what could not be run is said.

use kinglet_lang::{Language, Syntax};
use kinglet_model::Cancel;
use kinglet_runner::{Report, Run, TestId, Tester};
use kinglet_workspace::{ChangeSet, FileChange, ProjectPath, Workspace, WorkspaceError};
use std::collections::BTreeSet;
use std::time::Duration;
use yaml_rust2::YamlLoader;

use crate::listing::last_lines;

const DETAIL_BYTES: usize = 900;
const MOST_NEW_LINES: usize = 12;

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Verdict {
    pub regressions: Vec<Regression>,
    /// What ran, and is no worse.
    pub checked: Vec<String>,
    /// What did not run, and why.
    pub unverified: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Regression {
    /// A file, a check or a test.
    pub subject: String,
    pub detail: String,
}

/// The line of each syntax error; `None` for a kind of file that cannot be checked.
fn error_lines(path: &ProjectPath, text: &str) -> Option<Vec<usize>> {
    match path.extension().as_str() {
        "json" => Some(Vec::from_iter(serde_json::from_str::<serde_json::Value>(text).err().map(|error| error.line()))),
        "toml" => {
            let start = text.parse::<toml::Table>().err().map(|error| error.span().map_or(0, |span| span.start));
            Some(Vec::from_iter(start.map(|start| kinglet_lang::line_number(text, start.min(text.len())))))
        }
        "yaml" | "yml" => {
            Some(Vec::from_iter(YamlLoader::load_from_str(text).err().map(|error| error.marker().line())))
        }
        extension => Language::of(extension)
            .filter(Language::has_grammar)
            .map(|language| Syntax::parse(language, text).error_lines()),
    }
}

/// No check or test is run for such a file.
pub fn is_prose(path: &ProjectPath) -> bool {
    ["md", "rst", "adoc", "bak", "log"].contains(&path.extension().as_str())
}

pub fn syntax_error(change: &FileChange) -> Option<Regression> {
    let [before, after] = change.views();
    let errors = error_lines(&change.path, &after).filter(|errors| !errors.is_empty() && change.after.is_some())?;
    let old = if change.before.is_some() { error_lines(&change.path, &before)?.len() } else { 0 };
    let first_changed = before.lines().zip(after.lines()).take_while(|(old, new)| old == new).count() + 1;
    let line = errors.iter().min_by_key(|line| line.abs_diff(first_changed)).filter(|_| errors.len() > old)?;
    let text = after.lines().nth(line.saturating_sub(1)).unwrap_or_default().trim();
    let detail = format!("syntax error near line {line}: {}", &text[..text.floor_char_boundary(120)]);
    Some(Regression { subject: change.path.to_string(), detail })
}

/// Two states of the project, each as its difference from the files on disk.
pub struct Comparison<'c> {
    pub before: &'c ChangeSet,
    pub after: &'c ChangeSet,
    /// The test files to run; none for the whole suite.
    pub tests: &'c [ProjectPath],
    pub time: Duration,
}

impl Verdict {
    pub fn add_syntax(&mut self, changes: &ChangeSet) {
        self.regressions.extend(changes.0.iter().filter_map(syntax_error));
        if changes.paths().any(|path| error_lines(path, "").is_some()) {
            self.checked.push("syntax".to_owned());
        }
    }

    pub fn add_checks(
        &mut self,
        tester: &mut Tester,
        comparison: &Comparison,
        cancel: &Cancel,
    ) -> Result<(), WorkspaceError> {
        let failing = tester.failing_checks(comparison.after, comparison.before, cancel)?;
        let passing = tester.checks().into_iter().filter(|check| failing.iter().all(|(failed, ..)| failed != check));
        self.checked.extend(passing.map(|check| format!("`{check}`")));
        for (check, after, before) in failing {
            // An edit moves the lines below it.
            let bare = |line: &str| line.replace(|c: char| c.is_ascii_digit(), "").trim().to_owned();
            let (subject, mut known) = (format!("`{check}`"), Vec::from_iter(before.output.lines().map(bare)));
            let grew = before.ending != after.ending || after.output.lines().count() > known.len();
            let is_new =
                |line: &&str| known.iter().position(|old| *old == bare(line)).map(|at| known.swap_remove(at)).is_none();
            let detail = Vec::from_iter(after.output.lines().filter(is_new).take(MOST_NEW_LINES)).join("\n");
            match grew {
                true => {
                    self.regressions.push(Regression { subject, detail: last_lines(&detail, DETAIL_BYTES).to_owned() })
                }
                false => self.unverified.push(format!("{subject}, which fails without the change too")),
            }
        }
        Ok(())
    }

    pub fn add_tests(
        &mut self,
        tester: &mut Tester,
        comparison: &Comparison,
        cancel: &Cancel,
    ) -> Result<(), WorkspaceError> {
        let command = format!("`{}`", tester.command());
        let mut run = |state: &ChangeSet, other: &ChangeSet| -> Result<Report, WorkspaceError> {
            let is_absent = |path: &ProjectPath| {
                state.0.iter().any(|it| it.path == *path && it.after.is_none())
                    || other.0.iter().any(|it| it.path == *path && it.before.is_none())
            };
            let tests = test_ids(tester, comparison.tests.iter().filter(|path| !is_absent(path)));
            tester.run(state, Run { tests: &tests, time: Some(comparison.time), quick: false }, cancel)
        };
        let after = run(comparison.after, comparison.before)?;
        if after.finished() && after.found_no_tests() {
            self.unverified.push(format!("behaviour, since {command} finds no tests"));
            return Ok(());
        }
        let before = if after.finished() && after.failures.is_empty() {
            after.clone()
        } else {
            run(comparison.before, comparison.after)?
        };
        let new = after.failures.iter().filter(|failure| {
            before.passes(&failure.id)
                || before.found_no_tests()
                || (before.failures.is_empty() && before.finished())
                || (failure.id.name().is_none() && before.passed > after.passed)
        });
        let new = Vec::from_iter(new.map(|failure| Regression {
            subject: failure.id.to_string(),
            detail: last_lines(&failure.detail, DETAIL_BYTES).to_owned(),
        }));
        match (before.finished(), after.finished()) {
            (true, false) => self
                .regressions
                .push(Regression { subject: command, detail: "it no longer comes to an end".to_owned() }),
            (false, _) => {
                self.unverified.push(format!("{command}, which does not end within {} s", comparison.time.as_secs()))
            }
            _ if !new.is_empty() => self.regressions.extend(new),
            _ if after.failures.is_empty() => {
                self.checked.push(after.passed.map_or(command.clone(), |passed| format!("{command} ({passed} passed)")))
            }
            _ if after.passed > Some(0) => {
                self.checked.push(format!("{command} ({} failing as before)", after.failures.len()))
            }
            _ => self.unverified.push(format!("{command}, which fails without the change too")),
        }
        Ok(())
    }
}

/// Those of `files` that are in the tester's folder, as it names them.
pub(crate) fn test_ids<'p>(tester: &Tester, files: impl IntoIterator<Item = &'p ProjectPath>) -> Vec<TestId> {
    files.into_iter().filter_map(|path| Some(TestId(path.within(tester.folder())?.to_string()))).collect()
}

/// The test files that name a changed file, or one that does, and so on. Empty if that cannot tell.
pub fn affected_tests(workspace: &Workspace, changes: &ChangeSet) -> Result<Vec<ProjectPath>, WorkspaceError> {
    const MOST_FILES: usize = 5000;
    let is_code = |path: &ProjectPath| Language::of(&path.extension()).is_some();
    let files = Vec::from_iter(workspace.files()?.into_iter().filter(is_code));
    if files.len() > MOST_FILES
        || !changes.paths().all(is_code)
        || changes.paths().any(|path| path.is_test() && !holds_tests(path))
    {
        return Ok(Vec::new());
    }
    let text = |path: &ProjectPath| {
        String::from_utf8_lossy(&workspace.read(path).ok().flatten().unwrap_or_default()).into_owned()
    };
    let small =
        files.into_iter().filter(|path| path.under(workspace.root()).metadata().is_ok_and(|file| file.len() < 1 << 20));
    let mut others = Vec::from_iter(small.map(|path| (text(&path), path)));
    let (mut reached, mut frontier) = (BTreeSet::new(), Vec::from_iter(changes.paths().cloned()));
    while let Some(path) = frontier.pop() {
        let mut names = path.as_str().rsplit('/').map(|part| part.split('.').next().unwrap_or(part));
        let name = names.find(|name| !["__init__", "index"].contains(name)).unwrap_or_default();
        frontier.extend(others.extract_if(.., |(text, _)| text.contains(name)).map(|(_, path)| path));
        reached.insert(path);
    }
    Ok(reached.into_iter().filter(holds_tests).collect())
}

/// Not a helper or a fixture.
fn holds_tests(path: &ProjectPath) -> bool {
    ProjectPath::new(path.file_name()).is_some_and(|name| name.is_test()) && !path.file_name().starts_with("conftest")
}
