//! Hands text to the user's own editor.

use kinglet_base::{Text, quote, shell_command};
use std::io;
use std::path::Path;

/// The first of these that is set names the editor.
const EDITOR_VARIABLES: [&str; 2] = ["VISUAL", "EDITOR"];
const DEFAULT_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

/// Opens `text` in the user's editor, waits for that to exit, and returns what was saved.
///
/// The editor sees a temporary copy with the same extension as `file_name`. An error gives the cause and the remedy.
pub fn edit(file_name: &str, text: &str) -> Result<String, String> {
    let editor = editor_command();
    edit_copy(&editor, file_name, text)
        .map_err(|error| format!("nothing was taken from `{editor}` ({error}); EDITOR names the editor to use"))
}

fn editor_command() -> String {
    let mut values = EDITOR_VARIABLES.into_iter().filter_map(|variable| std::env::var(variable).ok());
    values.find(|value| !value.trim().is_empty()).unwrap_or_else(|| DEFAULT_EDITOR.to_owned())
}

fn edit_copy(editor: &str, file_name: &str, text: &str) -> io::Result<String> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join(Path::new(file_name).file_name().unwrap_or("text".as_ref()));
    std::fs::write(&file, text)?;
    let status = shell_command(&format!("{editor} {}", quote(&file.to_string_lossy()))).status()?;
    if !status.success() {
        return Err(io::Error::other(status.to_string()));
    }
    let edited = Text::exact(std::fs::read(file)?).map_err(|_| io::Error::other("it did not save UTF-8"))?;
    Ok(edited.view().to_owned())
}
