//! Reads which checkers a project runs through pre-commit, and with which options.

use kinglet_base::quote;
use lazy_regex::regex;
use yaml_rust2::{Yaml, YamlLoader};

use crate::folder::ProjectFolder;

const SETTINGS: &str = ".pre-commit-config.yaml";
/// Nested aliases can make a small file expand to fill the memory, so a file with more than this is not read.
const MAX_ALIASES: usize = 20;
/// What mypy's hook passes unless it is given other options.
const MYPY_DEFAULTS: &str = " --ignore-missing-imports --scripts-are-modules";

pub fn has_hook(folder: &ProjectFolder, tool: &str) -> bool {
    hook(folder, tool).is_some()
}

/// Whether the hook for `tool` is given no files, so that its options or the tool's settings say what to check.
pub fn names_own_targets(folder: &ProjectFolder, tool: &str) -> bool {
    // A hook with an entry may name its targets there, and Kinglet does not run that.
    hook(folder, tool)
        .is_some_and(|hook| hook["pass_filenames"].as_bool() == Some(false) && hook["entry"].is_badvalue())
}

/// The options of the hook for `tool`, quoted for the shell, each with a space before it. Those that make it change
/// files are left out.
pub fn options(folder: &ProjectFolder, tool: &str) -> String {
    let Some(hook) = hook(folder, tool) else { return String::new() };
    let Some(arguments) = hook["args"].as_vec() else {
        return if tool == "mypy" && hook["entry"].is_badvalue() { MYPY_DEFAULTS.to_owned() } else { String::new() };
    };
    let as_text = |argument: &Yaml| argument.as_str().map(str::to_owned).or(argument.as_i64().map(|n| n.to_string()));
    let reading = arguments.iter().filter_map(as_text).filter(|argument| !argument.contains("-fix"));
    reading.map(|argument| format!(" {}", quote(&argument))).collect()
}

fn hook(folder: &ProjectFolder, tool: &str) -> Option<Yaml> {
    let text = folder.text(SETTINGS);
    if regex!(r"[\s\[,]\*\w").find_iter(&text).count() > MAX_ALIASES {
        return None;
    }
    let settings = YamlLoader::load_from_str(&text).ok()?.into_iter().next()?;
    let mut hooks = settings["repos"].as_vec()?.iter().filter_map(|repository| repository["hooks"].as_vec()).flatten();
    hooks.find(|hook| hook["id"].as_str().is_some_and(|id| id.trim_end_matches("-check") == tool)).cloned()
}
