//! Which commands `smart` runs unasked.

use kinglet_lang::plain_commands;
use kinglet_workspace::Workspace;
use std::collections::BTreeMap;
use std::sync::LazyLock;

static ALLOWED: LazyLock<BTreeMap<String, Vec<String>>> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/allowed.toml")).expect("the table of commands is valid"));

/// Whether each command in `line` is on the list, and names nothing outside the project.
pub fn is_allowed(workspace: &Workspace, line: &str) -> bool {
    let is_inside = |word: &String| {
        let value = word
            .strip_prefix('-')
            .map_or(word.as_str(), |option| option.trim_start_matches(|c: char| c.is_alphanumeric() || c == '-'));
        let climbs = value.split(['/', '=']).any(|part| {
            part == ".." || (part.starts_with('.') && part.contains(['*', '?', '[']) && value.contains('/'))
        });
        !climbs && workspace.confine(value.trim_start_matches('=')).is_some()
    };
    plain_commands(line).is_some_and(|commands| {
        commands.iter().all(|words| {
            let words = Vec::from_iter(
                words.iter().map(|word| if word == "python3" { "python".to_owned() } else { word.clone() }),
            );
            let goes_away = words[0] == "cd" && words.get(1).is_none_or(|folder| folder.starts_with('-'));
            let listed =
                ALLOWED.iter().find(|(start, _)| words.iter().take(start.split(' ').count()).eq(start.split(' ')));
            listed.is_some_and(|(_, forbidden)| {
                !goes_away
                    && words[1..]
                        .iter()
                        .all(|word| is_inside(word) && !forbidden.iter().any(|option| gives(word, option)))
            })
        })
    })
}

/// Short options run together, and long ones may be cut short or carry a value.
fn gives(word: &str, option: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    match option.strip_prefix('-') {
        Some(letter) if letter.len() == 1 => word.starts_with('-') && !word.starts_with("--") && word.contains(letter),
        _ => {
            name == option
                || (name.len() > 2 && name.starts_with("--") && (option.starts_with(name) || name[1..] == *option))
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
        for line in [
            "ls -la src",
            "cd src && python3 -m pytest -q 2>&1 | tail -5",
            "grep -rn 'a b' . ; git diff HEAD~1",
            "find . -name '*.py'",
        ] {
            assert!(is_allowed(&workspace, line), "{line}");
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
            assert!(!is_allowed(&workspace, line), "{line}");
        }
    }
}
