//! An overview of the project, from its README, its manifest and its map. No model writes it, since a small model would
//! make things up.

use kinglet_agent::map;
use kinglet_base::wording::excerpt;
use kinglet_base::{ProjectPath, Result, Text};
use kinglet_runner::Suite;
use kinglet_session::Env;
use lazy_regex::regex_replace_all;

/// Limits the outline. As `AGENTS.md`, the overview is read in every new conversation, which is slow on a CPU.
const LAYOUT_TOKENS: usize = 200;
/// A line of fewer words is a heading or a badge rather than a description.
const MIN_DESCRIPTION_WORDS: usize = 3;
const MAX_DESCRIPTION_BYTES: usize = 400;

/// Says in Markdown what the project is, how to test the package in `folder`, and what is where.
pub fn overview(env: &Env, folder: &ProjectPath) -> Result<String> {
    let name = env.workspace.root().file_name().unwrap_or_default().to_string_lossy();
    let mut text = format!("# {name}\n");
    if let Some(description) = description(env) {
        text += &format!("\n{description}\n");
    }
    if let Some(suite) = Suite::find(env.workspace, folder, &env.settings().folders) {
        text += "\n## Commands\n\n";
        text.extend(suite.commands_to_read().map(|command| format!("- `{command}`\n")));
    }
    let layout = map::with(env, |map| map.overview(LAYOUT_TOKENS))?;
    if !layout.is_empty() {
        text += "\n## Layout\n\n";
        text.extend(layout.lines().map(|line| format!("- {line}\n")));
    }
    Ok(text)
}

/// Returns what the project's authors say that it is, in a manifest or else in the README.
fn description(env: &Env) -> Option<String> {
    let read = |name: &str| {
        let path =
            ProjectPath::new(name).filter(|path| env.workspace.is_private(path).is_ok_and(|is_private| !is_private))?;
        Some(Text::new(env.workspace.read(&path).ok()??)?.view().to_owned())
    };
    let in_toml = |name: &str, table: &str| {
        Some(read(name)?.parse::<toml::Table>().ok()?.get(table)?.get("description")?.as_str()?.to_owned())
    };
    let in_json = || Some(read("package.json")?.parse::<serde_json::Value>().ok()?["description"].as_str()?.to_owned());
    let in_readme = || first_paragraph(&["README.md", "README.rst", "README"].into_iter().find_map(read)?);
    let in_manifest =
        in_toml("pyproject.toml", "project").or_else(|| in_toml("Cargo.toml", "package")).or_else(in_json);
    let description = in_manifest.filter(|description| !description.is_empty()).or_else(in_readme)?;
    Some(excerpt(&description, MAX_DESCRIPTION_BYTES))
}

/// Finds the first paragraph of prose, after any headings and badges. A link gives only its text.
fn first_paragraph(readme: &str) -> Option<String> {
    let is_prose = |line: &&str| line.starts_with(|first: char| first.is_alphanumeric() || "`*_".contains(first));
    let is_underlined = |paragraph: &&str| paragraph.contains("\n==") || paragraph.contains("\n--");
    let mut paragraphs = readme.split("\n\n").filter(|paragraph| !is_underlined(paragraph));
    paragraphs.find_map(|paragraph| {
        let paragraph = regex_replace_all!(r"(?m)(^|[^!\[])\[([^!\]]+)\]\([^)]*\)", paragraph, "$1$2");
        let lines = paragraph.lines().skip_while(|line| line.starts_with('#')).take_while(is_prose);
        let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
        (words.len() >= MIN_DESCRIPTION_WORDS).then(|| words.join(" "))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_paragraph_is_whole_and_has_no_badge_or_address() {
        let readme = "# Tool\n\n[![Build status](a.svg)](b)\n\nIt follows the\n[12 rules](http://c) closely.\n\nMore.";
        assert_eq!(first_paragraph(readme).unwrap(), "It follows the 12 rules closely.");
    }
}
