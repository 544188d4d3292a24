//! Puts a file into the knowledge base, and keeps it up to date there.

use kinglet_base::wording::list;
use kinglet_base::{Error, Result, Status};
use kinglet_knowledge::documents::{Format, MAX_DOCUMENT_BYTES};
use kinglet_knowledge::{KnowledgeBase, KnowledgeSource};
use kinglet_session::Env;
use kinglet_session::files::{read_bytes, require_may_access};
use kinglet_workspace::{Authority, is_key_file};
use std::path::Path;

use super::reader;

/// The file's size and time of change, which tell whether it must be read again.
fn stamp(file: &Path) -> Option<String> {
    let metadata = file.metadata().ok()?;
    let modified = jiff::Timestamp::try_from(metadata.modified().ok()?).ok()?;
    Some(format!("{} {modified}", metadata.len()))
}

/// Adds a document to the knowledge base. One that has not changed is not read again.
pub fn learn(env: &Env, authority: Authority, base: &KnowledgeBase, file: &Path) -> Result<KnowledgeSource> {
    require_may_access(env, authority, file)?;
    if !file.exists() {
        return Err(Error::bad_usage(format!("there is no {}; check the path", file.display())));
    }
    let real = file.canonicalize().unwrap_or(file.to_owned());
    let name = env.workspace.relative(file).map_or_else(|| real.display().to_string(), |path| path.to_string());
    let may_hold_keys = is_key_file(file) || is_key_file(&real);
    let Some(format) = Format::of(file).filter(|_| !may_hold_keys) else {
        return Err(Error::bad_usage(format!(
            "{name} is no document, or may hold keys; give a .pdf, .docx, .md, .txt, .rst or .html file"
        )));
    };
    let stamp = stamp(file).unwrap_or_default();
    if let Some(known) = base.source(&name)?.filter(|known| known.stamp == stamp) {
        return Ok(known);
    }

    let bytes = read_bytes(env, authority, file, &name, MAX_DOCUMENT_BYTES, "split it")?;
    env.user.waiting(format!("Reading {name}"));
    let document = reader(env, authority)?.document(&name, format, &bytes, &env.user.cancel)?;
    if !document.blank_pages.is_empty() {
        env.user.warn(format!("no text could be read on these pages of {name}: {}", list(&document.blank_pages)));
    }
    Ok(base.put_document(&name, &stamp, &document.sections)?)
}

/// Re-reads the project's documents that have changed. A deleted document keeps its stored version.
pub(super) fn refresh(env: &Env, authority: Authority, base: &KnowledgeBase) -> Result<()> {
    for source in base.sources()?.into_iter().filter(|source| !source.is_page) {
        let file = env.workspace.root().join(&source.name);
        // If the document has been replaced by a symlink, do not follow it to some other file.
        let is_itself = env.workspace.relative(&file).is_some_and(|path| path.as_str() == source.name);
        let has_changed = is_itself && stamp(&file).is_some_and(|stamp| stamp != source.stamp);
        if !has_changed {
            continue;
        }
        match learn(env, authority, base, &file) {
            Ok(_) => {}
            Err(error) if error.status == Status::Interrupted => return Err(error),
            Err(error) => env.user.warn(format!("using an earlier version: {}", error.message)),
        }
    }
    Ok(())
}
