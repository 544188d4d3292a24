//! Turns materials (the files, text and images that an editor or a phone sends with a message) into entries of the
//! conversation.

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

/// An attachment's label keeps at most this many bytes of its name.
const MAX_LABEL_BYTES: usize = 200;
/// A received file name is cut to this many bytes. Its end is kept, since that holds the extension.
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
    let mut entry = attach::output(turn, &excerpt(name, MAX_LABEL_BYTES), text, message);
    if is_key_file(Path::new(name)) {
        entry.key_files.push(entry.label.clone());
    }
    entry
}

/// Reads `bytes` as an image, a document or text, depending on the extension of `name`.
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

/// Documents are parsed by another process, which reads from a file. So `bytes` are written to a temporary folder in
/// the cache, which is removed afterwards.
fn entries_of_document(turn: &mut TurnContext, name: &str, bytes: &[u8], message: &str) -> Result<Vec<Entry>> {
    let folder = turn.env.workspace.cache_path(&format!("sent-{:x}", random()))?;
    folder.child(name).write_private(bytes)?;
    // With the temporary folder as the current directory, labels and citations show only the file's name.
    let directory = std::mem::replace(&mut turn.env.directory, folder.to_path_buf());
    let entries = attach::named(turn, vec![(name.to_owned(), None)], message);
    turn.env.directory = directory;
    let _ = folder.remove();
    entries
}

/// Reduces an untrusted name to a single short path component, so that it cannot lead out of a folder.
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
