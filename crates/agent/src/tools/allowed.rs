//! Decides which commands may run without approval when `shell.confirmation` is `smart`.

use kinglet_lang::plain_commands;
use kinglet_workspace::Workspace;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::LazyLock;

static ALLOWED: LazyLock<AllowedCommands> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/allowed.toml")).expect("the table of commands is valid"));

/// Maps the leading words of an allowed command to the options that it must not have.
type ForbiddenOptions = BTreeMap<String, Vec<String>>;

#[derive(Deserialize)]
struct AllowedCommands {
    reads: ForbiddenOptions,
    builds: ForbiddenOptions,
}

/// What an allowed command does. A line with several commands has the greatest of their effects.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CommandEffect {
    /// It only reads the project.
    Reads,
    /// It builds, checks or tests, and so runs code that can do anything.
    Builds,
}

/// Returns the effect of `line`, or `None` if any command in it is not allowed or names a path outside the project.
pub fn effect_of(workspace: &Workspace, line: &str) -> Option<CommandEffect> {
    let kinds = plain_commands(line)?.into_iter().map(|words| effect_of_command(workspace, words));
    kinds.collect::<Option<Vec<_>>>()?.into_iter().max()
}

fn effect_of_command(workspace: &Workspace, mut words: Vec<String>) -> Option<CommandEffect> {
    if words.first()? == "python3" {
        words[0] = "python".to_owned();
    }
    let goes_away = words[0] == "cd" && words.get(1).is_none_or(|folder| folder.starts_with('-'));
    let tables = [(CommandEffect::Reads, &ALLOWED.reads), (CommandEffect::Builds, &ALLOWED.builds)];
    let (kind, forbidden) =
        tables.into_iter().find_map(|(kind, table)| Some((kind, forbidden_options(table, &words)?)))?;
    let is_harmless =
        |word: &String| is_inside(workspace, word) && !forbidden.iter().any(|option| sets_option(word, option));
    (!goes_away && words[1..].iter().all(is_harmless)).then_some(kind)
}

fn forbidden_options<'t>(table: &'t ForbiddenOptions, words: &[String]) -> Option<&'t Vec<String>> {
    let begins = |start: &str| words.iter().take(start.split(' ').count()).eq(start.split(' '));
    table.iter().find(|(start, _)| begins(start)).map(|(_, options)| options)
}

/// Whether `word`, or the value that it gives an option, can only be a path in the project.
fn is_inside(workspace: &Workspace, word: &str) -> bool {
    let value = word
        .strip_prefix('-')
        .map_or(word, |option| option.trim_start_matches(|c: char| c.is_alphanumeric() || c == '-'));
    let may_mean_parent = |part: &str| part.starts_with('.') && part.contains(['*', '?', '[']) && value.contains('/');
    let climbs = value.split(['/', '=']).any(|part| part == ".." || may_mean_parent(part));
    !climbs && workspace.confine(value.trim_start_matches('=')).is_some()
}

/// Whether `word` sets `option`. Short options may be combined (`-uo`), and long ones abbreviated or given a `=value`.
fn sets_option(word: &str, option: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    match option.strip_prefix('-') {
        Some(letter) if letter.len() == 1 => word.starts_with('-') && !word.starts_with("--") && word.contains(letter),
        _ => {
            let is_long = name.len() > 2 && name.starts_with("--");
            name == option || (is_long && (option.starts_with(name) || name[1..] == *option))
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use kinglet_workspace::Places;

    #[test]
    fn only_what_reads_or_tests_inside_the_project_is_allowed() {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::open(folder.path(), Places::inside(&folder.path().join("home"))).unwrap();
        std::os::unix::fs::symlink("/", folder.path().join("away")).unwrap();
        for (line, kind) in [
            ("ls -la src", CommandEffect::Reads),
            ("cd src && python3 -m pytest -q 2>&1 | tail -5", CommandEffect::Builds),
            ("grep -rn 'a b' . ; git diff HEAD~1", CommandEffect::Reads),
            ("find . -name '*.py'", CommandEffect::Reads),
        ] {
            assert_eq!(effect_of(&workspace, line), Some(kind), "{line}");
        }
        for line in [
            "rm a",
            "ls\nrm a",
            "/bin/ls",
            "./ls",
            "ls | sh",
            "git push",
            "git -c a=b status",
            "python a.py",
            "find . -delete",
            "sort -uo a a",
            "sort --out=a a",
            "cat /etc/hosts",
            "cat ~/a",
            "cat ../a",
            "cat away/etc/hosts",
            "grep -f/etc/hosts a",
            "cat .*/a",
            "cd; cat a",
            "echo a > b",
        ] {
            assert_eq!(effect_of(&workspace, line), None, "{line}");
        }
    }
}
