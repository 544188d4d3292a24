//! What a front end needs that is more than a line of text: an editor's, or a phone's.

use kinglet_knowledge::documents::Format;
use kinglet_knowledge::images::{is_image, prepared};
use kinglet_mcp::Definition;
use kinglet_model::Cancel;
use kinglet_workspace::{Text, is_key_file, write_private_file};
use std::path::Path;

use super::{Chat, attach};
use crate::automation::line::Voice;
use crate::conversation::log::{self, Record};
use crate::conversation::{Conversation, Entry, Kind};
use crate::knowledge::vision;
use crate::session::Manner;
use crate::settings::random;
use crate::settings::table::Key;
use crate::stop::Stop;
use crate::wording::opening;
use crate::{Material, Said, Sender, Status, commands};

pub const PLANNING: &str = "plan";
/// Each with its meaning.
pub const MODES: [(&str, &str); 5] = [
    ("auto", "Guided for a small model, agent for a large one"),
    ("guided", "Kinglet finds the place, and the model fills it in"),
    ("agent", "The model steers, with tools"),
    ("chat", "The model only talks"),
    (PLANNING, "The model reads, and changes nothing"),
];
const UNCAPTIONED: &str = "What is in this?";

impl Chat<'_> {
    /// Of the conversation.
    pub fn id(&self) -> &str {
        &self.conversation.log.id
    }

    /// Goes on with an earlier conversation, and returns all that was said in it.
    pub fn load(&mut self, id: &str) -> Result<Vec<Said>, String> {
        let saved = log::saved(self.session.workspace).into_iter().find(|saved| saved.id == id);
        let saved =
            saved.ok_or_else(|| format!("this project has no conversation {}; start a new one", opening(id, 40)))?;
        let mut said = Vec::new();
        let replayed = saved.replay(|record| match record {
            Record::Add(Entry { kind: Kind::Prompt, text, .. }) => said.push(Said::ByUser(text)),
            Record::Add(entry) if entry.kind == Kind::Reply => said.push(Said::ByModel(entry.spoken().to_owned())),
            _ => {}
        });
        let resumed = replayed.and_then(|_| Conversation::resume(self.session.workspace, id, &self.session.user));
        self.conversation = resumed.map_err(|stop| stop.message)?;
        Ok(said)
    }

    /// Until Kinglet ends. It starts when it is first needed.
    pub fn add_mcp_server(&mut self, name: &str, server: Definition) -> Result<(), String> {
        let name = name.replace(|it: char| !it.is_alphanumeric() && it != '-', "_");
        let value = toml::Value::try_from(server).map_err(|error| error.to_string())?;
        let key = Key::find(&format!("mcp.servers.{name}")).ok_or("an MCP server needs a name")?;
        self.session.set(&key, value).map_err(|stop| stop.message)
    }

    /// To one of [`MODES`].
    pub fn set_mode(&mut self, mode: &str) -> Result<(), String> {
        if mode != PLANNING {
            self.session.set(&Key::known("mode"), mode).map_err(|stop| stop.message)?;
        }
        commands::set_planning(self, mode == PLANNING);
        Ok(())
    }

    /// As [`Self::input`] does.
    pub fn input_from(&mut self, sender: Sender, text: &str, materials: Vec<Material>, cancel: &Cancel) -> Status {
        let text = if text.trim().is_empty() && !materials.is_empty() { UNCAPTIONED } else { text };
        self.finish(cancel, |chat| {
            let entries = materials.into_iter().map(|it| chat.entries_of(it, text)).collect::<Result<Vec<_>, _>>()?;
            entries.into_iter().flatten().for_each(|entry| chat.add(entry));
            let (is_remote, manner) = (sender == Sender::Remote, chat.session.manner);
            let voice = if is_remote { Voice::Remote } else { Voice::Typed };
            chat.in_manner(Manner { is_remote, ..manner }, |chat| chat.perform(text, voice))
        })
    }

    fn entries_of(&mut self, material: Material, message: &str) -> Result<Vec<Entry>, Stop> {
        match material {
            Material::File { path, .. } if path.is_dir() => Ok(Vec::new()),
            Material::File { path, lines } => {
                let name = path.strip_prefix(&self.session.directory).unwrap_or(&path).display().to_string();
                attach::named(self, vec![(name, lines)], message)
            }
            Material::Text { name, text } => {
                let mut entry = attach::output(self, &opening(&name, 200), &text, message);
                entry.key_files.extend(is_key_file(Path::new(&name)).then(|| entry.label.clone()));
                Ok(vec![entry])
            }
            Material::Bytes { name, bytes } => {
                let name = harmless(&name);
                if is_image(Path::new(&name)) {
                    Ok(vec![vision::of_images(self, &name, vec![prepared(&name, &bytes)?], message)?])
                } else if Format::of(Path::new(&name)).is_some_and(|format| !format.is_text()) {
                    self.passages_of(&name, &bytes, message)
                } else {
                    let text = Text::exact(bytes).map_err(|cause| attach::unreadable(&name, cause))?.view().to_owned();
                    self.entries_of(Material::Text { name, text }, message)
                }
            }
        }
    }

    /// A document is read from a file, by another process.
    fn passages_of(&mut self, name: &str, bytes: &[u8], message: &str) -> Result<Vec<Entry>, Stop> {
        let folder = self.session.workspace.cache_folder()?.join(format!("sent-{:x}", random()));
        write_private_file(&folder.join(name), bytes)?;
        let directory = std::mem::replace(&mut self.session.directory, folder.clone());
        let entries = attach::named(self, vec![(name.to_owned(), None)], message);
        self.session.directory = directory;
        let _ = std::fs::remove_dir_all(folder);
        entries
    }
}

/// A name from elsewhere, as one short part of a path.
fn harmless(name: &str) -> String {
    let last = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let name = last.replace(|it: char| !it.is_alphanumeric() && !".-".contains(it), "_");
    let name = &name[name.ceil_char_boundary(name.len().saturating_sub(80))..];
    if name.trim_matches('.').is_empty() { "file".to_owned() } else { name.to_owned() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_leads_nowhere() {
        let names = ["../../.bashrc", r"C:\a\b c.pdf", "..", "", "a\0\n`x`.txt"].map(super::harmless);
        assert_eq!(names, [".bashrc", "b_c.pdf", "file", "file", "a___x_.txt"]);
    }
}
