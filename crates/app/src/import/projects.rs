//! Imports what 1bcoder, aicoder and verysmolcode keep for each project: conversations, memory and plans.

use kinglet_automation::plan;
use kinglet_base::Result;
use kinglet_base::wording::count;
use kinglet_session::conversation::{Entry, log};
use kinglet_session::memory::{self, Note};
use kinglet_session::{Env, Setup, Strictness};
use kinglet_workspace::{Authority, Workspace};
use md5::{Digest, Md5};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::conversations;
use super::report::ImportReport;
use super::sources::{ToolFolders, items, list_folder, read_json, read_text, string};

/// aicoder tells projects of the same name apart by this many digits of a hash of their paths.
const AICODER_HASH_DIGITS: usize = 8;

/// A conversation that another tool saved.
struct ForeignConversation {
    file: PathBuf,
    entries: Vec<Entry>,
}

/// All that the tools have stored about one project.
#[derive(Default)]
struct ForeignProject {
    conversations_by_tool: BTreeMap<&'static str, Vec<ForeignConversation>>,
    /// The folder with aicoder's notes and plan.
    aicoder_folder: Option<PathBuf>,
}

impl ForeignProject {
    fn conversations_of(&mut self, tool: &'static str) -> &mut Vec<ForeignConversation> {
        self.conversations_by_tool.entry(tool).or_default()
    }
}

/// Looks through the tools' folders for the projects that they have worked on.
struct ProjectFinder<'f, 'a> {
    env: &'f Env<'a>,
    authority: Authority,
    report: &'f mut ImportReport,
    projects: BTreeMap<PathBuf, ForeignProject>,
}

impl<'f> ProjectFinder<'f, '_> {
    fn find_all(mut self, folders: &ToolFolders) -> BTreeMap<PathBuf, ForeignProject> {
        for folder in list_folder(&folders.aicoder.join("memory")).into_iter().filter(|folder| folder.is_dir()) {
            self.add_aicoder(folder);
        }
        self.add_verysmolcode(&folders.verysmolcode);
        // 1bcoder keeps no list of projects, so look for its files in the current project and in every project that the
        // other tools know.
        let mut known: BTreeSet<PathBuf> = self.projects.keys().cloned().collect();
        known.extend(self.current_folders().map(Path::to_owned));
        for project in known {
            self.add_onebcoder(&project);
        }
        self.projects
    }

    fn current_folders(&self) -> [&'f Path; 2] {
        [self.env.directory.as_path(), self.env.workspace.root()]
    }

    fn project(&mut self, folder: &Path) -> &mut ForeignProject {
        self.projects.entry(folder.to_owned()).or_default()
    }

    /// Reads the JSON files under `sessions` in `folder`.
    fn read_sessions(&mut self, folder: &Path) -> Vec<(PathBuf, Value)> {
        let mut sessions = Vec::new();
        for file in list_folder(&folder.join("sessions")) {
            if file.extension().is_none_or(|extension| extension != "json") {
                continue;
            }
            let saved = self.report.or_default(read_json(self.env, self.authority, &file));
            if !saved.is_null() {
                sessions.push((file, saved));
            }
        }
        sessions
    }

    /// Adds the data that aicoder keeps in `folder`. The folder's name holds only a hash of the project's path, so the
    /// project is identified by matching the current one, or else by the path recorded in a session.
    fn add_aicoder(&mut self, folder: PathBuf) {
        let sessions = self.read_sessions(&folder);
        let current = self.current_folders().into_iter().find(|current| folder.ends_with(aicoder_name(current)));
        let named = sessions.iter().find_map(|(_, saved)| saved["workspace"].as_str().map(Path::new));
        let Some(root) = current.or(named) else {
            self.report.add("aicoder", folder.display(), "left; import again in its project");
            return;
        };
        let project = self.project(root);
        project.aicoder_folder = Some(folder);
        let found = project.conversations_of("aicoder");
        for (file, saved) in &sessions {
            found.push(ForeignConversation { file: file.clone(), entries: conversations::of_aicoder(saved) });
        }
    }

    fn add_verysmolcode(&mut self, folder: &Path) {
        for (file, saved) in self.read_sessions(folder) {
            let conversation = ForeignConversation { file, entries: conversations::of_verysmolcode(&saved) };
            self.project(Path::new(string(&saved["cwd"]))).conversations_of("verysmolcode").push(conversation);
        }
    }

    fn add_onebcoder(&mut self, root: &Path) {
        for file in list_folder(&root.join(".1bcoder/ctx")) {
            if !file.is_file() || file.is_symlink() {
                continue;
            }
            let text = self.report.or_default(read_text(self.env, self.authority, &file)).unwrap_or_default();
            let conversation = ForeignConversation { file, entries: conversations::of_onebcoder(&text) };
            self.project(root).conversations_of("1bcoder").push(conversation);
        }
    }
}

/// Returns the name of the folder that aicoder keeps for `project`.
fn aicoder_name(project: &Path) -> String {
    let hash = format!("{:x}", Md5::digest(project.as_os_str().as_encoded_bytes()));
    format!("{}_{}", project.file_name().unwrap_or_default().display(), &hash[..AICODER_HASH_DIGITS])
}

/// Imports into every project that the tools know of, and not only the one that the user is in.
pub fn import(
    current: &Env,
    authority: Authority,
    setup: &Setup,
    folders: &ToolFolders,
    report: &mut ImportReport,
) -> Result<()> {
    let finder = ProjectFinder { env: current, authority, report, projects: BTreeMap::new() };
    for (directory, project) in finder.find_all(folders) {
        let Ok(workspace) = Workspace::enclosing(&directory, current.workspace.places.clone()) else {
            report.add("", directory.display(), "left, since that folder is gone");
            continue;
        };
        let flags = setup.flags.clone();
        let setup = Setup { workspace: &workspace, directory, store: None, frontend: setup.frontend, flags };
        let env = Env::start(&setup, authority, Strictness::Warns, &current.user.cancel)?;
        for (tool, conversations) in project.conversations_by_tool {
            import_conversations(&env, tool, conversations, report);
        }
        if let Some(folder) = project.aicoder_folder {
            import_notes(&env, authority, &folder.join("project_memory.json"), report);
            let is_current = workspace.root() == current.workspace.root();
            let imported = import_plan(&env, authority, &folder.join("plan.json"), is_current);
            if let Some(outcome) = report.or_default(imported) {
                report.add("aicoder", format!("the plan in {}", env.directory.display()), outcome);
            }
        }
    }
    Ok(())
}

fn import_conversations(env: &Env, tool: &str, mut conversations: Vec<ForeignConversation>, report: &mut ImportReport) {
    conversations.retain(|conversation| !conversation.entries.is_empty());
    let found = count(conversations.len(), "conversation");
    let mut new = 0;
    for ForeignConversation { file, entries } in conversations {
        if report.or_default(log::adopt(env.workspace, &env.user, &file, entries)) {
            new += 1;
        }
    }
    report.add(tool, format!("{found} in {}", env.directory.display()), format!("in /history; {new} new"));
}

fn import_notes(env: &Env, authority: Authority, file: &Path, report: &mut ImportReport) {
    let notes = report.or_default(read_json(env, authority, file));
    let mut added = 0;
    for note in items(&notes) {
        if report.or_default(import_note(env, note).map(|()| true)) {
            added += 1;
        }
    }
    if added > 0 {
        report.add("aicoder", format!("{} on {}", count(added, "note"), env.directory.display()), "in /memory");
    }
}

/// Adds one of aicoder's notes to the project's memory, as several if it is too long for one.
fn import_note(env: &Env, given: &Value) -> Result<()> {
    let characters: Vec<char> = string(&given["text"]).trim().chars().collect();
    for part in characters.chunks(memory::MAX_NOTE_LENGTH) {
        let text: String = part.iter().collect();
        let mut note = Note::new(&text, string(&given["category"]))?;
        if let Some(created) = given["created_at"].as_str() {
            note.created = created.to_owned();
        }
        memory::add(env, note)?;
    }
    Ok(())
}

/// Imports an unfinished plan, and returns the outcome for the report. Importing a plan writes a file into the project,
/// so this is done only for the project that the user is in.
fn import_plan(env: &Env, authority: Authority, file: &Path, is_current: bool) -> Result<Option<&'static str>> {
    let given = read_json(env, authority, file)?;
    let tasks: Vec<(String, bool)> =
        items(&given["tasks"]).iter().map(|task| (task_line(task), task["status"] == "done")).collect();
    if tasks.iter().all(|(_, is_done)| *is_done) {
        return Ok(None);
    }
    if env.workspace.root().join(plan::FILE).exists() {
        return Ok(Some("left, since plan.txt exists"));
    }
    if !is_current {
        return Ok(Some("left; import again in that project"));
    }
    plan::create(env, authority, string(&given["goal"]), &tasks)?;
    Ok(Some("in plan.txt; /resume goes on with it"))
}

/// Puts a task's title and description on one line.
fn task_line(task: &Value) -> String {
    let text = format!("{}: {}", string(&task["title"]), string(&task["description"]));
    let words: Vec<&str> = text.split_whitespace().collect();
    words.join(" ").trim_end_matches(':').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_project_is_named_as_aicoder_names_it() {
        assert_eq!(aicoder_name("/srv/shop".as_ref()), "shop_35fcd764");
    }

    #[test]
    fn a_task_takes_one_line() {
        assert_eq!(task_line(&json!({"title": "Add", "description": "a\n  cart"})), "Add: a cart");
        assert_eq!(task_line(&json!({"title": "Add"})), "Add");
    }
}
