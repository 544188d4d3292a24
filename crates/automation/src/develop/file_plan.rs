//! The files of a build: `build_plan.json`, which the user may edit, and `build_manifest.json`, which says what phases
//! each built file follows.

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, FileChange, ProjectPath, Result};
use kinglet_workspace::{Workspace, is_key_file};
use serde_json::{Value, json};

use super::examples::{self, Example};
use super::files::DesignFiles;
use crate::jobs::schema::{line_of, lines_of};

/// Where the plan is in the project.
pub const PLAN_FILE: &str = "docs/dev/build_plan.json";
const MANIFEST_FILE: &str = "docs/dev/build_manifest.json";
/// The most files that a plan may have.
pub const MAX_FILES: usize = 300;
/// The phases that a file is assumed to implement if the plan names none.
const USUAL_PHASES: [&str; 2] = ["requirements", "architecture"];
/// The folders that a build never writes into, at any depth.
const RESERVED_FOLDERS: [&str; 3] = [".git", ".kinglet", ".1bcoder"];
/// How much of a faulty path an error repeats.
const MAX_QUOTED_PATH_LEN: usize = 100;

/// One file that a build makes.
#[derive(Clone)]
pub struct PlannedFile {
    /// Where it goes.
    pub path: ProjectPath,
    /// What it is to hold, in a sentence.
    pub purpose: String,
    /// The ids of the phases whose decisions it follows.
    pub implements: Vec<String>,
    /// The runs that it must get right, if it is a command-line program.
    pub examples: Vec<Example>,
    /// Whether it has been built, and still exists.
    pub is_done: bool,
}

/// The files that a build makes, in order.
pub struct FilePlan {
    /// The whole document, so that fields that Kinglet does not know are kept.
    json: Value,
    /// The files, each of which has been checked to be one that a build may write.
    pub files: Vec<PlannedFile>,
}

/// Checks that a build may write to `written`, a path as a plan spells it. The error is a phrase to put after the path,
/// such as "is a folder".
pub fn checked_path(workspace: &Workspace, written: &str) -> Result<ProjectPath, &'static str> {
    let confined = workspace.confine(&written.trim().replace('\\', "/"));
    let path = confined.filter(|_| !written.contains(char::is_control)).ok_or("is outside the project")?;
    let is_reserved = |part: &str| RESERVED_FOLDERS.contains(&part.to_lowercase().as_str());
    if written.ends_with('/') || path.under(workspace.root()).is_dir() {
        Err("is a folder")
    } else if path.as_str().starts_with("docs/dev/") || path.as_str().split('/').any(is_reserved) {
        Err("belongs to git, to Kinglet or to the design")
    } else if is_key_file(path.as_path()) {
        Err("would hold keys")
    } else {
        Ok(path)
    }
}

impl PlannedFile {
    /// Reads one entry of a plan. The error says what is wrong with it.
    fn read(workspace: &Workspace, entry: &Value) -> Result<Self, String> {
        let written = entry["path"].as_str().ok_or("it has no \"path\"")?;
        let path = checked_path(workspace, written)
            .map_err(|why| format!("{} {why}", excerpt(written, MAX_QUOTED_PATH_LEN)))?;
        let is_done = entry["status"].as_str().is_some_and(|status| status.eq_ignore_ascii_case("done"))
            && path.under(workspace.root()).exists();
        let mut implements = lines_of(&entry["implements"]);
        if implements.is_empty() {
            implements = USUAL_PHASES.map(str::to_owned).into();
        }
        let examples: Option<Vec<Example>> = serde_json::from_value(entry["examples"].clone())
            .map_err(|_| "its \"examples\" need to be a list, in which each has the texts \"run\" and \"prints\"")?;
        if examples.is_some() && command_of(&path).is_none() {
            return Err("only a Python file with a name of one word can have \"examples\"".to_owned());
        }
        let purpose = line_of(&entry["purpose"]).unwrap_or_default();
        Ok(Self { path, purpose, implements, examples: examples.unwrap_or_default(), is_done })
    }
}

/// Returns the name by which examples call the program at `path`, if it can be run in that way.
pub fn command_of(path: &ProjectPath) -> Option<&str> {
    path.file_name().strip_suffix(".py").filter(|stem| examples::is_command(stem) && !path.is_test())
}

/// Returns the usual place for the tests of `source`, which is beside it.
pub fn test_path(source: &ProjectPath) -> Option<ProjectPath> {
    let name = match source.file_name().rsplit_once('.')? {
        (stem, "py") => format!("test_{}.py", stem.replace('-', "_")),
        (stem, "go") => format!("{stem}_test.go"),
        (stem, extension @ ("js" | "ts")) => format!("{stem}.test.{extension}"),
        _ => return None,
    };
    source.ancestors().nth(1)?.join(&name)
}

impl FilePlan {
    /// Reads the project's plan, if it has one. One faulty entry fails all of it.
    pub fn read(design_files: DesignFiles) -> Result<Option<Self>> {
        let Some(json) = design_files.read_json(PLAN_FILE)? else { return Ok(None) };
        let Some(entries) = json["files"].as_array().filter(|entries| (1..=MAX_FILES).contains(&entries.len())) else {
            return Err(Error::bad_usage(format!(
                "{PLAN_FILE} needs a list of 1 to {MAX_FILES} \"files\"; correct or delete it"
            )));
        };
        let mut files: Vec<PlannedFile> = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let fault = |why: String| {
                Error::bad_usage(format!("{PLAN_FILE}, file {}: {why}; correct it. Nothing was built", index + 1))
            };
            let file = PlannedFile::read(design_files.env.workspace, entry).map_err(fault)?;
            if files.iter().any(|earlier| earlier.path == file.path) {
                return Err(fault(format!("{} is listed twice", file.path)));
            }
            files.push(file);
        }
        Ok(Some(Self { json, files }))
    }

    /// How many of the files are built.
    pub fn count_built(&self) -> usize {
        self.files.iter().filter(|file| file.is_done).count()
    }

    /// The changes to the plan and the manifest that mark the file at `path` as built. There are none if the plan no
    /// longer lists it.
    pub fn mark_built(mut self, design_files: DesignFiles, path: &ProjectPath) -> Result<Vec<FileChange>> {
        let Some(index) = self.files.iter().position(|file| file.path == *path) else { return Ok(Vec::new()) };
        let mut manifest = design_files.read_json(MANIFEST_FILE)?.unwrap_or(json!({}));
        manifest[path.as_str()] = json!(self.files[index].implements);
        self.json["files"][index]["status"] = "done".into();
        Ok(vec![design_files.json_change(PLAN_FILE, &self.json)?, design_files.json_change(MANIFEST_FILE, &manifest)?])
    }
}

/// The files that the manifest names for the phase with the id `phase`, and that exist.
pub fn files_following(design_files: DesignFiles, phase: &str) -> Result<Vec<ProjectPath>> {
    let workspace = design_files.env.workspace;
    let Some(Value::Object(manifest)) = design_files.read_json(MANIFEST_FILE)? else { return Ok(Vec::new()) };
    let mut paths = Vec::new();
    for (written, phases) in &manifest {
        if !lines_of(phases).iter().any(|id| id == phase) {
            continue;
        }
        let path = checked_path(workspace, written).map_err(|why| {
            Error::bad_usage(format!("{MANIFEST_FILE}: {} {why}; correct it", excerpt(written, MAX_QUOTED_PATH_LEN)))
        })?;
        if path.under(workspace.root()).exists() {
            paths.push(path);
        }
    }
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_goes_beside_its_source_under_the_usual_name() {
        for (source, expected) in [
            ("notes.py", Some("test_notes.py")),
            ("word-count.py", Some("test_word_count.py")),
            ("cmd/main.go", Some("cmd/main_test.go")),
            ("src/app.ts", Some("src/app.test.ts")),
            ("README.md", None),
        ] {
            let test = test_path(&ProjectPath::new(source).unwrap());
            assert_eq!(test.as_ref().map(ProjectPath::as_str), expected, "{source}");
        }
    }
}
