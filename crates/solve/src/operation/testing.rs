//! Lays out a small project for the tests of operations, and shows what a step does to it.

use kinglet_base::Cancel;
use kinglet_index::{Map, MapOptions};
use kinglet_lang::Probe;
use kinglet_runner::Observation;
use kinglet_workspace::{Places, Workspace};
use std::collections::BTreeMap;
use std::fs;

use super::{Done, Sandbox, Step, perform};
use crate::draft::Draft;
use crate::edit::Patch;
use crate::error::RequestResult;
use crate::project::SourceFile;
use crate::request::Request;

/// Stands in for a project in which everything builds, and no test runs.
pub struct NoTests;

impl Sandbox for NoTests {
    fn holds(&mut self, _: &Draft, _: &Patch) -> RequestResult<bool> {
        Ok(true)
    }

    fn observe(&mut self, _: &Draft, _: &SourceFile, _: &[Probe]) -> RequestResult<Vec<Observation>> {
        Ok(Vec::new())
    }
}

/// What came of a step.
pub struct Performed {
    /// What was done, if any operation took the step, or else why it was declined.
    pub result: Result<Option<Done>, String>,
    /// The new text of each changed file.
    pub files: BTreeMap<String, String>,
}

/// Calls `work` with the draft of a project that has `files`, each given as its path and its text.
pub fn with_draft<T>(files: &[(&str, &str)], work: impl FnOnce(&mut Draft) -> T) -> T {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let root = folder.path().join("project");
    for (name, text) in files {
        let file = root.join(name);
        fs::create_dir_all(file.parent().expect("the file is in the project")).expect("the folder is writable");
        fs::write(file, text).expect("the folder is writable");
    }
    let workspace = Workspace::open(&root, Places::inside(folder.path())).expect("the project exists");
    let cancel = Cancel::new();
    let options =
        MapOptions { ignored_folders: &[], ignored_extensions: &[], cancel: &cancel, on_progress: &|_, _| {} };
    let map = Map::open(&workspace, &options).expect("the project can be mapped");
    work(&mut Draft::new(&workspace, &map))
}

/// Performs a request of one step.
pub fn performed(files: &[(&str, &str)], request: &str) -> Performed {
    performed_within(files, request, request)
}

/// Performs the step `order` of the request `whole`.
pub fn performed_within(files: &[(&str, &str)], order: &str, whole: &str) -> Performed {
    with_draft(files, |draft| {
        let step = Step { order: &Request::new(order), whole: &Request::new(whole), subject: None };
        let result = perform(&step, draft, &mut NoTests).map_err(|error| error.to_string());
        let files = draft.patch().into_iter().map(|(path, text)| (path.to_string(), text)).collect();
        Performed { result, files }
    })
}
