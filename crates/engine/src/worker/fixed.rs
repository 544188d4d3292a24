//! Keeps the cache of fixed prompts on disk, since loading one is far quicker than reading it again.

use kinglet_model::{Cancel, Lane, Message, ModelError, ModelInfo, Role};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::cache::Cache;
use super::prompt::Prompter;
use crate::wire::Load;

const MOST_BYTES: u64 = 600_000_000;

pub struct Shelf {
    folder: Option<PathBuf>,
    /// Has taken in all that a cache depends on besides its tokens.
    hasher: DefaultHasher,
}

impl Shelf {
    pub fn new(load: &Load, info: &ModelInfo) -> Self {
        let (mut hasher, modified) = (DefaultHasher::new(), load.path.metadata().and_then(|file| file.modified()).ok());
        (env!("CARGO_PKG_VERSION"), &load.path, modified, info.file_bytes).hash(&mut hasher);
        Self { folder: load.prompt_cache.clone().filter(|_| info.can_branch), hasher }
    }

    /// Makes a lane hold the fixed start of `messages`, if they have one.
    pub fn bring(
        &self,
        cache: &mut Cache,
        prompter: &Prompter,
        messages: &[Message],
        cancel: &Cancel,
    ) -> Result<(), ModelError> {
        let (Some(folder), Some(last)) = (&self.folder, messages.iter().rposition(|message| message.is_fixed)) else {
            return Ok(());
        };
        let tokens = prompter.unfinished(&[&messages[..=last], &[Message::new(Role::User, "")]].concat())?;
        if cache.holds(&tokens) {
            return Ok(());
        }
        let mut hasher = self.hasher.clone();
        tokens.iter().for_each(|token| token.0.hash(&mut hasher));
        let (key, lane) = (hasher.finish(), cache.open(Lane::Side, &tokens, tokens.len()));
        // llama.cpp aborts on a file that is cut short, so the name gives the length.
        let place = |file: &fs::Metadata| folder.join(format!("{key:016x}-{}", file.len()));
        if let Some((_, file)) = files_in(folder).find(|(file, path)| *path == place(file))
            && cache.load(lane, &file, &tokens)?
        {
            // Windows sets a time only on a file that is open for writing.
            let opened = fs::File::options().write(true).open(&file);
            let _ = opened.and_then(|file| file.set_modified(std::time::SystemTime::now()));
            return Ok(());
        }
        cache.read(lane, &tokens, usize::MAX, cancel, |_, _| {})?;
        let unfinished = folder.join(std::process::id().to_string());
        if fs::create_dir_all(folder).is_err()
            || !cache.save(lane, &unfinished)
            || unfinished.metadata().and_then(|file| fs::rename(&unfinished, place(&file))).is_err()
        {
            let _ = fs::remove_file(unfinished);
        }
        drop_oldest(folder);
        Ok(())
    }
}

fn files_in(folder: &Path) -> impl Iterator<Item = (fs::Metadata, PathBuf)> {
    folder.read_dir().into_iter().flatten().flatten().filter_map(|entry| Some((entry.metadata().ok()?, entry.path())))
}

fn drop_oldest(folder: &Path) {
    let (mut files, mut total) = (Vec::from_iter(files_in(folder)), 0);
    files.sort_by_key(|(file, _)| std::cmp::Reverse(file.modified().ok()));
    for (file, path) in files {
        total += file.len();
        if total > MOST_BYTES {
            let _ = fs::remove_file(path);
        }
    }
}
