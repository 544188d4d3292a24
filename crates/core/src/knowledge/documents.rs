//! Puts a file into the knowledge base, and keeps it up to date there.

use kinglet_knowledge::documents::{Format, LARGEST_DOCUMENT};
use kinglet_knowledge::{Base, Source};
use std::path::Path;

use super::reader;
use crate::Status;
use crate::chat::attach::{read_bytes, require_inside};
use crate::chat::secrets::is_key_file;
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::list;

fn stamp(file: &Path) -> Option<String> {
    let facts = file.metadata().ok()?;
    Some(format!("{} {}", facts.len(), jiff::Timestamp::try_from(facts.modified().ok()?).ok()?))
}

/// A file that has not changed is not read again.
pub fn learn(session: &Session, base: &Base, file: &Path) -> Result<Source, Stop> {
    require_inside(session, file)?;
    if !file.exists() {
        return Err(Stop::bad_usage(format!("there is no {}; check the path", file.display())));
    }
    let real = file.canonicalize().unwrap_or(file.to_owned());
    let name = session.workspace.relative(file).map_or_else(|| real.display().to_string(), |path| path.to_string());
    let Some(format) = Format::of(file).filter(|_| !is_key_file(file) && !is_key_file(&real)) else {
        return Err(Stop::bad_usage(format!(
            "{name} is no document, or may hold keys; give a .pdf, .docx, .md, .txt, .rst or .html file"
        )));
    };
    let stamp = stamp(file).unwrap_or_default();
    if let Some(known) = base.source(&name)?.filter(|known| known.stamp == stamp) {
        return Ok(known);
    }
    let bytes = read_bytes(session, file, &name, LARGEST_DOCUMENT, "split it")?;
    session.user.waiting(format!("Reading {name}"));
    let document = reader(session).document(&name, format, &bytes, &session.user.cancel)?;
    if !document.blank_pages.is_empty() {
        session.user.warn(format!("no text could be read on these pages of {name}: {}", list(&document.blank_pages)));
    }
    Ok(base.put_document(&name, &stamp, &document.sections)?)
}

/// Reads again the project's own documents that have changed. One that is gone stays as it was.
pub fn refresh(session: &Session, base: &Base) -> Result<(), Stop> {
    for source in base.sources()?.into_iter().filter(|source| !source.is_page) {
        let file = session.workspace.root().join(&source.name);
        // A link that has come in its place must not bring in another file.
        let is_itself = session.workspace.relative(&file).is_some_and(|path| path.as_str() == source.name);
        match (is_itself && stamp(&file).is_some_and(|stamp| stamp != source.stamp))
            .then(|| learn(session, base, &file))
        {
            Some(Err(stop)) if stop.status == Status::Interrupted => return Err(stop),
            Some(Err(stop)) => session.user.warn(format!("using an earlier version: {}", stop.message)),
            _ => {}
        }
    }
    Ok(())
}
