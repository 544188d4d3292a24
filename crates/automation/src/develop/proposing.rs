//! Has the model propose the files of a build, and keeps those that make sense.

use kinglet_base::{FileChange, ProjectPath, Result};
use kinglet_lang::Language;
use kinglet_workspace::Workspace;
use serde_json::{Value, json};

use super::designer::Designer;
use super::examples::{self, Example};
use super::file_plan::{MAX_FILES, PLAN_FILE, checked_path, command_of, test_path};
use super::files::FORMAT_VERSION;
use super::{grounds, phases};
use crate::jobs::SideQuestion;
use crate::jobs::schema::{line_of, lines_of, list_schema, object_schema, text_schema};

/// The most files, besides tests, that a small model is asked for.
const MAX_SMALL_PROPOSED: usize = 2;
/// The most files, besides tests, that a larger model is asked for.
const MAX_PROPOSED: usize = 40;
/// The most phases that the model may name for one file.
const MAX_PHASES_PER_FILE: usize = 4;
/// The most characters in a file's purpose.
const MAX_PURPOSE_CHARS: usize = 160;
/// The phases that every file is assumed to implement when the model is small. A small model names them unreliably, and
/// a file with a phase missing would not be updated when that phase's decision changes.
const SMALL_MODEL_PHASES: [&str; 5] = ["requirements", "architecture", "data_model", "api", "app_flow"];

struct ProposedFile {
    path: ProjectPath,
    purpose: Option<String>,
    implements: Vec<String>,
    examples: Vec<Example>,
}

/// Asks which files are needed to implement the design, and returns the change that saves them as the plan.
pub fn propose_files(designer: &mut Designer) -> Result<FileChange> {
    let stated = stated_examples(designer)?;
    let command = stated.first().and_then(Example::command);
    let question = question_for(designer, command.as_deref())?;
    let workspace = designer.files.env.workspace;
    let is_small = designer.tuning.is_small;
    let mut files = designer.parsed(&question, |reply| read_files(workspace, reply, is_small))?;
    if let Some(program) = program_with_examples(designer, &files, stated)? {
        files = arranged_around(program, files, is_small);
    } else if !files.iter().any(|file| file.path.is_test()) {
        // A build without tests cannot be verified.
        files.extend(files.iter().find_map(ProposedFile::test));
    }
    let entries: Vec<Value> = files.iter().map(ProposedFile::entry).collect();
    let plan = json!({"idea": designer.design.idea, "files": entries, "version": FORMAT_VERSION});
    designer.files.json_change(PLAN_FILE, &plan)
}

/// Returns the examples in the idea, or else those in the decisions, which the model may have written.
fn stated_examples(designer: &Designer) -> Result<Vec<Example>> {
    if !examples::may_be_shell_lines(&designer.design.idea) {
        return Ok(Vec::new());
    }
    let mut stated = examples::stated_in(&designer.design.idea);
    if stated.is_empty() {
        let decisions = designer.design.decisions(designer.files)?;
        stated.extend(decisions.iter().flat_map(|(_, text)| examples::stated_in(text)).filter(Example::is_plain));
    }
    let command = stated.first().and_then(Example::command);
    stated.retain(|example| example.command() == command);
    Ok(stated)
}

/// Returns the main file of a command-line program in Python, with the `stated` examples or else the model's.
fn program_with_examples(
    designer: &mut Designer,
    files: &[ProposedFile],
    stated: Vec<Example>,
) -> Result<Option<ProposedFile>> {
    let Some((last, command)) = files.iter().rev().find_map(|file| Some((file, command_of(&file.path)?))) else {
        return Ok(None);
    };
    let examples = if stated.is_empty() { examples::suggested(designer, command)? } else { stated };
    let Some(command) = examples.first().and_then(Example::command) else { return Ok(None) };
    let named = files.iter().find(|file| command_of(&file.path) == Some(&command));
    let path = named.map(|file| file.path.clone()).or_else(|| ProjectPath::new(format!("{command}.py")));
    let purpose = Some(format!("The command `{command}`."));
    Ok(path.map(|path| ProposedFile { path, purpose, implements: named.unwrap_or(last).implements.clone(), examples }))
}

/// Puts `program` after the files that it may import, and before the tests. A small model writes it as one file, which
/// can be tried as a whole.
fn arranged_around(program: ProposedFile, mut files: Vec<ProposedFile>, is_small: bool) -> Vec<ProposedFile> {
    let own_tests = test_path(&program.path);
    files.retain(|file| !is_small && file.path != program.path && Some(&file.path) != own_tests.as_ref());
    files.push(program);
    files.sort_by_key(|file| file.path.is_test());
    files
}

fn question_for(designer: &Designer, command: Option<&str>) -> Result<SideQuestion> {
    let window = designer.tuning.window;
    let most = designer.tuning.sized(MAX_SMALL_PROPOSED, MAX_PROPOSED);
    let decisions = designer.design.decisions(designer.files)?;
    let ids: Vec<&str> = decisions.iter().map(|(phase, _)| phase.id.as_str()).collect();

    let file = object_schema([
        ("path", json!({"type": "string", "pattern": "^[A-Za-z0-9_./-]{1,80}$"})),
        ("purpose", text_schema(MAX_PURPOSE_CHARS)),
        ("implements", list_schema(json!({"type": "string", "enum": ids}), 1, MAX_PHASES_PER_FILE)),
    ]);
    let schema =
        object_schema([("files", list_schema(file.clone(), 1, most)), ("tests", list_schema(file, 1, most / 2))]);

    let background = designer.background_without(None)?;
    let code = grounds::existing_code(designer.files.env, window, false);
    let request = format!(include_str!("../../prompts/develop/files.txt"), most = most);
    let main_file =
        command.map_or(String::new(), |command| format!("Name the main file after the command `{command}`.\n"));
    let text = format!("{background}{code}\n{request}{main_file}\"implements\" takes these words: {}.", ids.join(", "));
    let mut question = designer.question("Planning the files", &text).shaped(schema);
    question.request.max_tokens = window / 4;
    Ok(question)
}

/// The usable files in `reply`, each once, provided that there are any.
fn read_files(workspace: &Workspace, reply: &Value, is_small: bool) -> Option<Vec<ProposedFile>> {
    let entries = ["files", "tests"].into_iter().filter_map(|group| reply[group].as_array()).flatten();
    let mut files: Vec<ProposedFile> = Vec::new();
    for file in entries.take(MAX_FILES).filter_map(|entry| ProposedFile::read(workspace, entry, is_small)) {
        if files.iter().all(|known| known.path != file.path) {
            files.push(file);
        }
    }
    (!files.is_empty()).then_some(files)
}

impl ProposedFile {
    fn read(workspace: &Workspace, entry: &Value, is_small: bool) -> Option<Self> {
        let path = checked_path(workspace, entry["path"].as_str()?.trim_start_matches('/')).ok()?;
        let is_test_data = path.is_test() && !Language::of_file(&path).has_grammar();
        if is_test_data || !is_file_name(path.file_name()) {
            return None;
        }
        let implements = if is_small { assumed_phases(&path) } else { named_phases(entry) };
        Some(Self { path, purpose: line_of(&entry["purpose"]), implements, examples: Vec::new() })
    }

    /// A file of tests beside this one, if its language has a usual name for that.
    fn test(&self) -> Option<Self> {
        Some(Self {
            path: test_path(&self.path)?,
            purpose: Some(format!("Tests of {}.", self.path)),
            implements: self.implements.clone(),
            examples: Vec::new(),
        })
    }

    fn entry(&self) -> Value {
        let mut entry =
            json!({"path": self.path, "purpose": self.purpose, "implements": self.implements, "status": "pending"});
        if !self.examples.is_empty() {
            entry["examples"] = json!(self.examples);
        }
        entry
    }
}

fn named_phases(entry: &Value) -> Vec<String> {
    let mut ids = lines_of(&entry["implements"]);
    ids.retain(|id| phases::all().iter().any(|phase| phase.id == *id));
    ids
}

fn assumed_phases(path: &ProjectPath) -> Vec<String> {
    let mut ids: Vec<String> = SMALL_MODEL_PHASES.map(str::to_owned).into();
    if path.is_test() {
        ids.push("testing".to_owned());
    }
    ids
}

/// Whether `name` looks like a file name. Models also list folders and plain words.
fn is_file_name(name: &str) -> bool {
    name.contains('.') || name.ends_with("file") || name == "LICENSE"
}
