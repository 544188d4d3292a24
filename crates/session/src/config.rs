//! Applies the project's settings file once it is trusted, and edits the project's or the user's settings file.

use kinglet_base::{Error, Result, Status, Text};
use kinglet_workspace::Authority;
use toml::{Table, Value};

use crate::env::{Env, Strictness};
use crate::settings::{PROJECT_FILE, SettingSource, file};
use crate::writing::write_in_project;
use crate::{legacy, trust};

/// One of the two files that Kinglet stores settings in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SettingsFile {
    /// The user's own, which holds for every project.
    Own,
    /// The project's, which counts only while it is trusted.
    Project,
}

impl SettingsFile {
    /// Returns its path as a message gives it.
    pub fn name(self, env: &Env) -> String {
        match self {
            Self::Own => env.own_settings_file().display().to_string(),
            Self::Project => PROJECT_FILE.to_owned(),
        }
    }

    /// Reads it, trusted or not. A missing file is empty.
    pub fn text(self, env: &Env) -> Result<Text> {
        let bytes = match self {
            Self::Own => env.own_settings_bytes()?,
            Self::Project => trust::project_file(env.workspace)?.map_or(Vec::new(), |text| text.bytes().to_vec()),
        };
        file::text_of(&self.name(env), bytes)
    }

    /// Reads the file, and fails if it is untrusted. Editing a file also trusts it, which must not extend to content
    /// that someone else put there.
    pub fn trusted_text(self, env: &Env) -> Result<String> {
        let text = self.text(env)?.view().to_owned();
        if self == Self::Own || text.is_empty() || trust::covers(env.workspace, &trust::project_path(), text.as_bytes())
        {
            Ok(text)
        } else {
            Err(Error::needed_approval(format!("{PROJECT_FILE} is not trusted; read it (/config show), then /trust")))
        }
    }
}

/// Sets each path in a file to its value, or removes it if it has none, and puts the file into force again.
pub fn edit(
    env: &mut Env,
    authority: Authority,
    target: SettingsFile,
    edits: &[(Vec<String>, Option<Value>)],
) -> Result<()> {
    authority.refuse_remote("settings change")?;
    match target {
        SettingsFile::Own => {
            let _lock = env.workspace.places.lock_own_files()?;
            env.own_settings_file().write_private(&edited_bytes(env, target, edits)?)?;
            env.read_own_settings()
        }
        SettingsFile::Project => {
            write_in_project(env, authority, trust::project_path(), edited_bytes(env, target, edits)?, "config")?;
            read_project_settings(env, true)
        }
    }
}

/// Returns the file's bytes with `edits` applied, keeping its comments, line endings and BOM.
fn edited_bytes(env: &Env, target: SettingsFile, edits: &[(Vec<String>, Option<Value>)]) -> Result<Vec<u8>> {
    let edited = file::edited(&target.name(env), &target.trusted_text(env)?, edits)?;
    Ok(target.text(env)?.edited(&edited).unwrap_or_else(|| edited.into()))
}

/// Puts the project's settings into force. It asks first, unless they are trusted already or `trust_now` is set.
pub fn read_project_settings(env: &mut Env, trust_now: bool) -> Result<()> {
    let text = trust::project_settings(env, trust_now).map(Option::unwrap_or_default);
    env.apply_file(SettingSource::Project, PROJECT_FILE, text)
}

/// Puts the project's `config.yml` into force, if it is trusted. The project's own settings override it.
pub fn read_legacy_settings(env: &mut Env) -> Result<()> {
    let table = match legacy::settings(env) {
        Ok(table) => table,
        Err(error) if env.strictness == Strictness::Stops && error.status == Status::BadUsage => return Err(error),
        Err(error) => {
            env.user.warn(format!("ignoring settings: {}", error.message));
            Table::new()
        }
    };
    env.edit_layers(|layers| layers.set_file(SettingSource::Legacy, table))
}
