use std::path::Path;

use super::words::first_word;
use super::{TOPICS, Takes, find, spellings};
use crate::settings::table::SETTINGS;

/// A command, as a palette shows it.
pub struct Listed {
    pub name: &'static str,
    pub meaning: &'static str,
    pub needs_arguments: bool,
    /// Of its first form that has any.
    pub arguments: Option<&'static str>,
}

pub fn listed() -> impl Iterator<Item = Listed> {
    TOPICS.iter().flat_map(|(_, commands)| *commands).map(|command| Listed {
        name: command.name,
        meaning: command.gist(),
        arguments: command.forms.iter().map(|(arguments, _)| *arguments).find(|arguments| !arguments.is_empty()),
        needs_arguments: !command.forms.iter().any(|(arguments, _)| arguments.is_empty() || arguments.starts_with('[')),
    })
}

/// Of a `/command` or a setting's key.
pub fn meaning(word: &str) -> Option<&'static str> {
    match word.strip_prefix('/') {
        Some(name) => find(name).map(|(command, _)| command.gist()),
        None => SETTINGS.iter().find(|setting| setting.key == word).map(|setting| setting.help),
    }
}

/// For `line` up to the cursor: where its last word starts, and what that word could be.
pub fn complete(directory: &Path, line: &str) -> (usize, Vec<String>) {
    let word = line.rsplit(char::is_whitespace).next().unwrap_or(line);
    let start = line.len() - word.len();
    let (name, between) = first_word(&line[..start]);
    let commands = |before: &'static str| {
        spellings().filter(|(name, ..)| name.len() > 2).map(move |(name, ..)| format!("{before}{name}"))
    };
    let takes = name.strip_prefix('/').and_then(find).map(|(command, _)| command.takes);
    let options: Vec<String> = match (word.strip_prefix('@'), takes, between) {
        (Some(path), ..) => paths(directory, path).map(|path| format!("@{path}")).collect(),
        _ if start == 0 && word.starts_with('/') => commands("/").collect(),
        (_, Some(Takes::Command), "") => commands("").collect(),
        (
            _,
            Some(
                Takes::Keyword(keywords)
                | Takes::Text(keywords)
                | Takes::Written(keywords)
                | Takes::WrittenText(keywords),
            ),
            "",
        ) => keywords.iter().map(|&it| it.to_owned()).collect(),
        (_, Some(Takes::Keyword(_)), "set" | "get" | "del") => SETTINGS.iter().map(|it| it.key.to_owned()).collect(),
        (_, Some(Takes::Paths | Takes::Shell), _) | (_, Some(Takes::Keyword(_)), "load" | "save") => {
            paths(directory, word).collect()
        }
        _ if line.starts_with('!') => paths(directory, word).collect(),
        _ => Vec::new(),
    };
    let mut options =
        Vec::from_iter(options.into_iter().filter(|it| it.starts_with(word) && !it.contains(char::is_control)));
    options.sort();
    (start, options)
}

/// What is in the folder that `typed` has got to. Hidden files need their dot typed.
fn paths(directory: &Path, typed: &str) -> impl Iterator<Item = String> {
    let (folder, partial) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    directory.join(folder).read_dir().into_iter().flatten().flatten().filter_map(move |entry| {
        let name = entry.file_name().into_string().ok().filter(|name| !name.starts_with('.') || !partial.is_empty())?;
        Some(format!("{folder}{name}{}", if entry.path().is_dir() { "/" } else { "" }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_place_in_a_line_offers_its_own_words() {
        for (line, start, expected) in [
            ("/rea", 0, "/read /readln"),
            ("/ctx c", 5, "clear compact cut"),
            ("/help mod", 6, "mode model"),
            ("/config set fix", 12, "fix.seconds"),
            ("/read Cargo.toml sr", 17, "src/"),
            ("что в @src/li", 10, "@src/lib.rs"),
            ("plain sr", 6, ""),
        ] {
            let (at, options) = complete(Path::new(env!("CARGO_MANIFEST_DIR")), line);
            assert_eq!((at, options.join(" ").as_str()), (start, expected), "{line}");
        }
    }
}
