//! Hands text to the user's own editor.

use kinglet_workspace::Text;
use kinglet_workspace::platform::{quote, shell_command};
use std::path::Path;

/// The editor sees a copy with the same extension as `name`. An error gives the cause and the remedy.
pub fn edit(name: &str, text: &str) -> Result<String, String> {
    let chosen =
        ["VISUAL", "EDITOR"].into_iter().find_map(|it| std::env::var(it).ok().filter(|it| !it.trim().is_empty()));
    let editor = chosen.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.to_owned());
    let attempt = || -> std::io::Result<String> {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join(Path::new(name).file_name().unwrap_or("text".as_ref()));
        std::fs::write(&file, text)?;
        let status = shell_command(&format!("{editor} {}", quote(&file.to_string_lossy()))).status()?;
        if !status.success() {
            return Err(std::io::Error::other(status.to_string()));
        }
        let edited = Text::exact(std::fs::read(file)?).map_err(|_| std::io::Error::other("it did not save UTF-8"))?;
        Ok(edited.view().to_owned())
    };
    attempt().map_err(|error| format!("nothing was taken from `{editor}` ({error}); EDITOR names the editor to use"))
}
