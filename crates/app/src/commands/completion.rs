//! What a front end offers while the user types: commands, their meanings, and the words that could come next.

use std::path::Path;

use kinglet_protocol::CommandSummary;
use kinglet_session::settings::SETTINGS;
use kinglet_session::words::first_word;

use super::row::{Filling, SlashCommand, Takes};
use super::table;

/// Describes a command for a palette.
pub fn summary(command: &SlashCommand) -> CommandSummary {
    let forms = || command.forms.iter().map(|(arguments, _)| *arguments);
    CommandSummary {
        name: command.name,
        meaning: command.gist(),
        arguments: forms().find(|arguments| !arguments.is_empty()),
        needs_arguments: !forms().any(|arguments| arguments.is_empty() || arguments.starts_with('[')),
        needs_terminal: command.needs_terminal,
    }
}

/// Returns the meaning of a `/command`, or of a setting's key.
pub fn meaning(word: &str) -> Option<&'static str> {
    match word.strip_prefix('/') {
        Some(name) => table::find(name).map(|spelling| spelling.command.gist()),
        None => SETTINGS.iter().find(|setting| setting.key == word).map(|setting| setting.help),
    }
}

/// Completes the last word of `line`, which ends at the cursor. Returns the word's byte offset and the candidates.
pub fn complete(directory: &Path, line: &str) -> (usize, Vec<String>) {
    let word = line.rsplit(char::is_whitespace).next().unwrap_or(line);
    let start = line.len() - word.len();
    let (name, earlier_arguments) = first_word(&line[..start]);
    let mut options = if let Some(path) = word.strip_prefix('@') {
        paths(directory, path).iter().map(|path| format!("@{path}")).collect()
    } else if start == 0 && word.starts_with('/') {
        table::suggested_names().map(|name| format!("/{name}")).collect()
    } else if let Some(spelling) = name.strip_prefix('/').and_then(table::find) {
        arguments(directory, spelling.command, earlier_arguments, word)
    } else if line.starts_with('!') {
        paths(directory, word)
    } else {
        Vec::new()
    };
    options.retain(|option| option.starts_with(word) && !option.contains(char::is_control));
    options.sort();
    (start, options)
}

/// Returns candidates for the `word` that follows the `earlier` arguments of a command.
fn arguments(directory: &Path, command: &SlashCommand, earlier: &str, word: &str) -> Vec<String> {
    // A command that parses its own arguments gives `set`, `load` and so on its own meaning (`/var set` takes a
    // variable, not a setting), so nothing is offered after its keyword.
    let is_plain = command.filling != Filling::ByHandler;
    match (command.takes, earlier) {
        (Takes::CommandName, "") => table::suggested_names().map(str::to_owned).collect(),
        (Takes::Keyword(keywords) | Takes::Text(keywords), "") => {
            keywords.iter().map(|&keyword| keyword.to_owned()).collect()
        }
        (Takes::Keyword(_), "set" | "get" | "del") if is_plain => {
            SETTINGS.iter().map(|setting| setting.key.to_owned()).collect()
        }
        (Takes::Keyword(_), "load" | "save") if is_plain => paths(directory, word),
        (Takes::Paths, _) => paths(directory, word),
        _ => Vec::new(),
    }
}

/// Lists the folder named by `typed` up to its last slash. Hidden files are left out until part of a name is typed.
fn paths(directory: &Path, typed: &str) -> Vec<String> {
    let (folder, partial) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let Ok(entries) = directory.join(folder).read_dir() else { return Vec::new() };
    let mut paths = Vec::new();
    for entry in entries.flatten() {
        let Ok(name) = entry.file_name().into_string() else { continue };
        if !name.starts_with('.') || !partial.is_empty() {
            let slash = if entry.path().is_dir() { "/" } else { "" };
            paths.push(format!("{folder}{name}{slash}"));
        }
    }
    paths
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
            ("/var set fix", 9, ""),
            ("/read Cargo.toml sr", 17, "src/"),
            ("!ls sr", 4, "src/"),
            ("что в @src/li", 10, "@src/lib.rs"),
            ("plain sr", 6, ""),
        ] {
            let (at, options) = complete(Path::new(env!("CARGO_MANIFEST_DIR")), line);
            assert_eq!((at, options.join(" ").as_str()), (start, expected), "{line}");
        }
    }
}
