//! Reads the files of a design and of its build, and prepares changes to them.

use kinglet_base::{ChangeSet, Error, FileChange, ProjectPath, Result, Text};
use kinglet_session::files::read_text_at;
use kinglet_session::{Env, unsaved};
use kinglet_workspace::{Authority, WritePermit};
use serde_json::Value;

use crate::interpreter::Interpreter;

/// The version that Kinglet writes into the design's JSON files, and the latest that it reads.
pub const FORMAT_VERSION: u64 = 1;

/// Access to the project's files, by paths relative to its root.
#[derive(Clone, Copy)]
pub struct DesignFiles<'f, 'a> {
    /// Holds the project.
    pub env: &'f Env<'a>,
    /// Says on whose behalf the files are read.
    pub authority: Authority,
}

impl<'f, 'a> DesignFiles<'f, 'a> {
    /// Returns access to the files with the authority of the current input line.
    pub fn of(interpreter: &'f Interpreter<'_, 'a>) -> Self {
        Self { env: &*interpreter.turn.env, authority: interpreter.turn.authority }
    }

    /// Returns `None` if the file does not exist.
    pub fn read(self, name: &str) -> Result<Option<Text>> {
        let Some(path) = self.env.workspace.confine(name) else {
            return Err(Error::bad_usage(format!("{name} leads out of the project; replace the link with a file")));
        };
        let file = path.under(self.env.workspace.root());
        if !file.exists() {
            return Ok(None);
        }
        read_text_at(self.env, self.authority, &file, name).map(Some)
    }

    /// The text of a file, which is empty if the file does not exist.
    pub fn text_or_empty(self, name: &str) -> Result<String> {
        Ok(self.read(name)?.map_or(String::new(), |text| text.view().to_owned()))
    }

    /// Reads a file that must hold a JSON object, in a version that this Kinglet knows.
    pub fn read_json(self, name: &str) -> Result<Option<Value>> {
        let Some(text) = self.read(name)? else { return Ok(None) };
        let fault = match serde_json::from_str::<Value>(text.view()) {
            Ok(json) if json["version"].as_u64() > Some(FORMAT_VERSION) => {
                format!("{name} is from a later Kinglet; upgrade to open it")
            }
            Ok(json) if json.is_object() => return Ok(Some(json)),
            Ok(_) => format!("{name} is not a JSON object; correct it"),
            Err(error) => format!("{name} is not valid JSON ({error}); correct it. Nothing was changed"),
        };
        Err(Error::bad_usage(fault))
    }

    /// The change that puts `text` into a file, which keeps its line endings and BOM.
    pub fn change(self, name: &str, text: &str) -> Result<FileChange> {
        let old = self.read(name)?;
        let after = old.as_ref().and_then(|old| old.edited(text)).unwrap_or_else(|| text.into());
        let path = ProjectPath::new(name).unwrap_or_default();
        Ok(FileChange { path, before: old.map(|old| old.bytes().to_vec()), after: Some(after) })
    }

    /// The change that puts `json` into a file, indented.
    pub fn json_change(self, name: &str, json: &Value) -> Result<FileChange> {
        self.change(name, &format!("{json:#}\n"))
    }

    /// Returns a permit to write `changes` without approval. Use it only for the design's own files: the user has asked
    /// for those, and no model chooses their paths.
    pub fn permit(self, mut changes: Vec<FileChange>) -> Result<WritePermit> {
        changes.retain(|change| change.before != change.after);
        let authority = self.authority.for_trusted_setup();
        self.env.gate().write(authority, ChangeSet(changes), || false).ok_or_else(Error::interrupted)
    }

    /// Writes `changes` to the design's own files, as an undo step named `label`. The changes may rest on text that the
    /// user's editor has not saved, so the editor saves that first.
    pub fn write(self, changes: Vec<FileChange>, label: &str) -> Result<()> {
        let permit = self.permit(changes)?;
        unsaved::save_editor_buffers(self.env, permit.changes())?;
        Ok(self.env.workspace.apply(permit, label)?)
    }
}
