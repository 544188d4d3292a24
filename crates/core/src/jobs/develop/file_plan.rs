//! `build_plan.json`, which the user may edit, and `build_manifest.json`.

use kinglet_lang::Language;
use kinglet_workspace::{FileChange, ProjectPath, is_key_file};
use serde_json::{Value, json};

use super::design::{json_change, read_json};
use super::phases;
use super::studio::Studio;
use crate::jobs::asking::{line_of, lines_of, list_schema, object_schema, text_schema};
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::opening;

pub const FILE: &str = "docs/dev/build_plan.json";
const MANIFEST: &str = "docs/dev/build_manifest.json";
const MOST_FILES: usize = 300;
/// What a file follows if the plan does not say.
const USUAL_PHASES: [&str; 2] = ["requirements", "architecture"];

#[derive(Clone)]
pub struct Planned {
    pub path: ProjectPath,
    pub purpose: String,
    pub implements: Vec<String>,
    pub is_done: bool,
}

pub struct FilePlan {
    json: Value,
    pub files: Vec<Planned>,
}

/// The error reads on from the path.
fn place(session: &Session, written: &str) -> Result<ProjectPath, &'static str> {
    let path =
        session.workspace.confine(&written.trim().replace('\\', "/")).filter(|_| !written.contains(char::is_control));
    let path = path.ok_or("is outside the project")?;
    let is_reserved = |part: &str| [".git", ".kinglet", ".1bcoder"].contains(&part.to_lowercase().as_str());
    match path.as_str() {
        _ if written.ends_with('/') || path.under(session.workspace.root()).is_dir() => Err("is a folder"),
        name if name.starts_with("docs/dev/") || name.split('/').any(is_reserved) => {
            Err("belongs to git, to Kinglet or to the design")
        }
        _ if is_key_file(path.as_path()) => Err("would hold keys"),
        _ => Ok(path),
    }
}

/// A model may list a folder, or a mere word.
fn is_file_name(name: &str) -> bool {
    name.contains('.') || name.ends_with("file") || name == "LICENSE"
}

/// A build without a test cannot be judged.
fn with_tests(mut files: Vec<Value>) -> Vec<Value> {
    let path = |file: &Value| ProjectPath::new(file["path"].as_str()?);
    let test = files.iter().find_map(|file| {
        let (source, mut test) = (path(file)?, file.clone());
        let name = match source.file_name().rsplit_once('.')? {
            (stem, "py") => format!("test_{stem}.py"),
            (stem, "go") => format!("{stem}_test.go"),
            (stem, extension @ ("js" | "ts")) => format!("{stem}.test.{extension}"),
            _ => return None,
        };
        (test["path"], test["purpose"]) =
            (json!(source.ancestors().nth(1)?.join(&name)?), format!("Tests of {source}.").into());
        Some(test)
    });
    files.extend(test.filter(|_| !files.iter().filter_map(path).any(|path| path.is_test())));
    files
}

impl FilePlan {
    pub fn read(session: &Session) -> Result<Option<Self>, Stop> {
        let Some(json) = read_json(session, FILE)? else { return Ok(None) };
        let entries = json["files"].as_array().filter(|files| (1..=MOST_FILES).contains(&files.len()));
        let entries = entries.ok_or_else(|| {
            Stop::bad_usage(format!("{FILE} needs a list of 1 to {MOST_FILES} \"files\"; correct or delete it"))
        })?;
        let mut files: Vec<Planned> = Vec::new();
        for (number, entry) in (1..).zip(entries) {
            let fault = |why: String| {
                Stop::bad_usage(format!("{FILE}, file {}: {why}; correct it. Nothing was built", number as usize))
            };
            let written = entry["path"].as_str().ok_or_else(|| fault("it has no \"path\"".to_owned()))?;
            let path = place(session, written).map_err(|why| fault(format!("{} {why}", opening(written, 100))))?;
            if files.iter().any(|file| file.path == path) {
                return Err(fault(format!("{path} is listed twice")));
            }
            let is_done = entry["status"].as_str().is_some_and(|it| it.eq_ignore_ascii_case("done"))
                && path.under(session.workspace.root()).exists();
            let implements = Some(lines_of(&entry["implements"]))
                .filter(|ids| !ids.is_empty())
                .unwrap_or(USUAL_PHASES.map(str::to_owned).into());
            files.push(Planned { path, purpose: line_of(&entry["purpose"]).unwrap_or_default(), implements, is_done });
        }
        Ok(Some(Self { json, files }))
    }

    /// The plan and the manifest, once the file at `index` is built.
    pub fn finished(mut self, session: &Session, index: usize) -> Result<Vec<FileChange>, Stop> {
        let (mut manifest, file) = (read_json(session, MANIFEST)?.unwrap_or(json!({})), &self.files[index]);
        (self.json["files"][index]["status"], manifest[file.path.as_str()]) = ("done".into(), json!(file.implements));
        Ok(vec![json_change(session, FILE, &self.json)?, json_change(session, MANIFEST, &manifest)?])
    }
}

/// The files that the manifest names for a phase, and that exist.
pub fn files_following(session: &Session, phase: &str) -> Result<Vec<ProjectPath>, Stop> {
    let (manifest, mut files) = (read_json(session, MANIFEST)?.unwrap_or_default(), Vec::new());
    for (written, _) in
        manifest.as_object().into_iter().flatten().filter(|(_, ids)| lines_of(ids).iter().any(|id| id == phase))
    {
        let path = place(session, written)
            .map_err(|why| Stop::bad_usage(format!("{MANIFEST}: {} {why}; correct it", opening(written, 100))))?;
        files.extend(path.under(session.workspace.root()).exists().then_some(path));
    }
    Ok(files)
}

impl Studio<'_, '_> {
    pub fn propose_files(&mut self) -> Result<(), Stop> {
        let (most, decided) = (self.sized(2, 40), self.design.decisions(&self.chat.session)?);
        let ids = Vec::from_iter(decided.iter().map(|(phase, _)| phase.id.as_str()));
        let implements = list_schema(json!({"type": "string", "enum": ids}), 1, 4);
        let path = json!({"type": "string", "pattern": "^[A-Za-z0-9_./-]{1,80}$"});
        let file = object_schema([("path", path), ("purpose", text_schema(160)), ("implements", implements)]);
        let schema =
            object_schema([("files", list_schema(file.clone(), 1, most)), ("tests", list_schema(file, 1, most / 2))]);
        let asked = format!(include_str!("../../../prompts/develop/files.txt"), most = most);
        let asked = format!(
            "{}{}\n{asked}\"implements\" takes these words: {}.",
            self.background_for(None)?,
            self.existing_code(false),
            ids.join(", ")
        );
        let mut question = self.question("Planning the files", &asked).shaped(schema);
        question.request.max_tokens = self.window / 4;
        let session = &self.chat.session;
        let files = question.parsed(session, &mut self.chat.providers, |reply| {
            let mut files: Vec<Value> = Vec::new();
            for entry in ["files", "tests"].into_iter().filter_map(|group| reply[group].as_array()).flatten().take(MOST_FILES) {
                let Some(path) = entry["path"].as_str().and_then(|path| place(session, path.trim_start_matches('/')).ok()) else { continue };
                let mut implements = lines_of(&entry["implements"]);
                implements.retain(|id| phases::all().iter().any(|phase| phase.id == *id));
                // A small model's word on this is worth little, and a file that is left out would not follow a change.
                if self.model.is_small() {
                    implements = ["requirements", "architecture", "data_model", "api", "app_flow"].map(str::to_owned).into();
                    implements.extend(path.is_test().then(|| "testing".to_owned()));
                }
                let is_data = path.is_test() && !Language::of_file(&path).has_grammar();
                let is_new = files.iter().all(|known| known["path"] != path.as_str()) && is_file_name(path.file_name()) && !is_data;
                files.extend(is_new.then(|| json!({"path": path, "purpose": line_of(&entry["purpose"]), "implements": implements, "status": "pending"})));
            }
            Some(files).filter(|files| !files.is_empty())
        })?;
        let files = with_tests(files);
        let plan = json_change(session, FILE, &json!({"idea": self.design.idea, "files": files, "version": 1}))?;
        self.design.save(session, vec![plan], "file plan")
    }
}
