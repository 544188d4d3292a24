//! Turns what comes with a message from an editor or a phone into entries of the conversation.

use kinglet_agent::{TurnContext, attach, vision};
use kinglet_base::wording::excerpt;
use kinglet_base::{Result, Text, random};
use kinglet_knowledge::documents::Format;
use kinglet_knowledge::images::{is_image, prepared};
use kinglet_protocol::Material;
use kinglet_session::conversation::Entry;
use kinglet_session::files;
use kinglet_workspace::is_key_file;
use std::path::Path;

/// An attachment's label keeps at most this many characters of its name.
const MAX_LABEL_CHARACTERS: usize = 200;
/// A file name from elsewhere keeps at most this many of its last bytes, which hold the extension.
const MAX_FILE_NAME_BYTES: usize = 80;

/// Adds `materials` to the conversation, or none of them if one cannot be read. `message` is what they came with.
pub fn attach_all(turn: &mut TurnContext, materials: Vec<Material>, message: &str) -> Result<()> {
    let mut entries = Vec::new();
    for material in materials {
        entries.extend(entries_of(turn, material, message)?);
    }
    for entry in entries {
        turn.add(entry);
    }
    Ok(())
}

fn entries_of(turn: &mut TurnContext, material: Material, message: &str) -> Result<Vec<Entry>> {
    match material {
        Material::File { path, .. } if path.is_dir() => Ok(Vec::new()),
        Material::File { path, lines } => {
            let name = path.strip_prefix(&turn.env.directory).unwrap_or(&path).display().to_string();
            attach::named(turn, vec![(name, lines)], message)
        }
        Material::Text { name, text } => Ok(vec![entry_of_text(turn, &name, &text, message)]),
        Material::Bytes { name, bytes } => entries_of_bytes(turn, &safe_file_name(&name), bytes, message),
    }
}

fn entry_of_text(turn: &mut TurnContext, name: &str, text: &str, message: &str) -> Entry {
    let mut entry = attach::output(turn, &excerpt(name, MAX_LABEL_CHARACTERS), text, message);
    if is_key_file(Path::new(name)) {
        entry.key_files.push(entry.label.clone());
    }
    entry
}

/// Reads `bytes` as an image, a document or text, as `name` says.
fn entries_of_bytes(turn: &mut TurnContext, name: &str, bytes: Vec<u8>, message: &str) -> Result<Vec<Entry>> {
    if is_image(Path::new(name)) {
        let images = vec![prepared(name, &bytes)?];
        let knowledge = &mut turn.tools.knowledge;
        return Ok(vec![vision::of_images(turn.env, turn.authority, turn.models, knowledge, name, images, message)?]);
    }
    if Format::of(Path::new(name)).is_some_and(|format| !format.is_text()) {
        return entries_of_document(turn, name, &bytes, message);
    }
    let text = Text::exact(bytes).map_err(|cause| files::unreadable(name, cause))?;
    Ok(vec![entry_of_text(turn, name, text.view(), message)])
}

/// A document is read from a file, by another process, so it is kept in the cache for as long as that takes.
fn entries_of_document(turn: &mut TurnContext, name: &str, bytes: &[u8], message: &str) -> Result<Vec<Entry>> {
    let folder = turn.env.workspace.cache_path(&format!("sent-{:x}", random()))?;
    folder.child(name).write_private(bytes)?;
    // From its own folder, the document goes by its bare name in labels and citations.
    let directory = std::mem::replace(&mut turn.env.directory, folder.to_path_buf());
    let entries = attach::named(turn, vec![(name.to_owned(), None)], message);
    turn.env.directory = directory;
    let _ = std::fs::remove_dir_all(&folder);
    entries
}

/// Makes one short part of a path out of a name that came from elsewhere.
fn safe_file_name(name: &str) -> String {
    let last_part = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let plain = last_part.replace(|character: char| !character.is_alphanumeric() && !".-".contains(character), "_");
    let start = plain.ceil_char_boundary(plain.len().saturating_sub(MAX_FILE_NAME_BYTES));
    let short = &plain[start..];
    if short.trim_matches('.').is_empty() { "file".to_owned() } else { short.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_leads_nowhere() {
        for (name, safe) in [
            ("../../.bashrc", ".bashrc"),
            (r"C:\a\b c.pdf", "b_c.pdf"),
            ("..", "file"),
            ("", "file"),
            ("a\0\n`x`.txt", "a___x_.txt"),
        ] {
            assert_eq!(safe_file_name(name), safe);
        }
    }
}
