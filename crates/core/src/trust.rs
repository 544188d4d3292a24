//! A project's settings name commands to run, so they do nothing until the user trusts them.
//!
//! Invariant: trust is in a file's content. Any edit to the file withdraws it.

use kinglet_workspace::{ProjectPath, fingerprint, write_own_file};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

use crate::session::Session;
use crate::settings::{self, PROJECT_FILE};
use crate::stop::Stop;
use crate::{Event, wording};

const FORMAT_VERSION: u32 = 1;
const LARGEST_FILE: u64 = 64 << 10;

/// `trust.json`
#[derive(Serialize, Deserialize)]
struct Trusted {
    version: u32,
    /// The SHA-256 of each trusted file, by its path in the project.
    files: BTreeMap<String, String>,
}

/// The text of the project's settings, if it has any and they are trusted.
pub fn project_settings(session: &Session, trust_now: bool) -> Result<Option<String>, Stop> {
    let Session { workspace, user, .. } = session;
    let path = ProjectPath::new(PROJECT_FILE).unwrap_or_default();
    let Ok(file) = path.under(workspace.root()).metadata() else { return Ok(None) };
    if !file.is_file() || file.len() > LARGEST_FILE {
        let most = wording::size(LARGEST_FILE);
        return Err(Stop::bad_usage(format!("{path} is not a file of at most {most}; correct or remove it")));
    }
    let text = settings::text_of(PROJECT_FILE, workspace.read(&path)?.unwrap_or_default())?;
    let record = workspace.places.project_data(workspace.root()).join("trust.json");
    // A record that cannot be read trusts nothing, and the user is asked again.
    let trusted = std::fs::read(&record).ok().and_then(|bytes| serde_json::from_slice::<Trusted>(&bytes).ok());
    let mut files = trusted.filter(|trusted| trusted.version == FORMAT_VERSION).map_or_else(BTreeMap::new, |t| t.files);
    let content = fingerprint(text.as_bytes());
    if files.get(PROJECT_FILE) == Some(&content) {
        return Ok(Some(text));
    }
    if !trust_now {
        user.note(format!("This project has settings of its own, in {path}:"));
        user.show(Event::Excerpt(text.trim_end().to_owned()));
        if !user.agrees("Trust them?", false) {
            user.warn(format!("{path} is not trusted, so it is ignored; --trust accepts it as it is now"));
            return Ok(None);
        }
    }
    files.insert(PROJECT_FILE.to_owned(), content);
    let json = serde_json::to_vec_pretty(&Trusted { version: FORMAT_VERSION, files }).map_err(Stop::not_achieved)?;
    write_own_file(&record, &json)?;
    Ok(Some(text))
}
