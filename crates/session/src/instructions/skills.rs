//! Skills: instructions for one kind of job, which a model is given only when that job comes up.

use kinglet_base::ProjectPath;
use kinglet_base::wording::excerpt;
use lazy_regex::regex_captures;

use super::files::read_in_project;
use crate::env::Env;

const FOLDER: &str = ".agents/skills";
const FILE: &str = "SKILL.md";
/// Every request carries each skill's description, so it is cut to this many bytes.
const MAX_DESCRIPTION_BYTES: usize = 300;

/// One of the project's skills.
#[derive(Clone)]
pub struct Skill {
    /// The name of its folder.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// The file with its instructions.
    pub path: ProjectPath,
}

/// Lists the project's skills by name.
pub fn find(env: &Env) -> Vec<Skill> {
    let Ok(folders) = env.workspace.root().join(FOLDER).read_dir() else { return Vec::new() };
    let mut names: Vec<_> = folders.flatten().filter_map(|folder| folder.file_name().into_string().ok()).collect();
    names.sort();
    names.into_iter().filter_map(|name| read(env, name)).collect()
}

fn read(env: &Env, name: String) -> Option<Skill> {
    let mut files = env.workspace.root().join(FOLDER).join(&name).read_dir().ok()?.flatten();
    let entry = files.find(|entry| entry.file_name().eq_ignore_ascii_case(FILE))?;
    let file = read_in_project(env, &entry.path())?;
    let description = description_in(&file.text).unwrap_or_else(|| name.clone());
    Some(Skill { name, description, path: ProjectPath::new(file.name)? })
}

/// Reads the description in the front matter of a skill's file. People write colons in it that YAML would refuse.
fn description_in(text: &str) -> Option<String> {
    let (front_matter, _) = text.strip_prefix("---")?.split_once("\n---")?;
    let (_, value) = regex_captures!(r"(?mi)^description: *(?:[>|][+-]?)?(.*(?:\n[ \t]+.*)*)", front_matter)?;
    Some(excerpt(value.trim().trim_matches(['"', '\'']), MAX_DESCRIPTION_BYTES))
}
