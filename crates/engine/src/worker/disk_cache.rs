//! Keeps the KV cache of fixed prompts on disk, since loading one is far quicker than reading the prompt again.
//!
//! Invariant: a file is loaded only if its name gives its length, because llama.cpp aborts on one that is cut short.

use kinglet_base::Cancel;
use kinglet_model::{ChatEvent, Lane, Message, ModelError, ModelInfo, Role, ToolDeclaration};
use llama_cpp_2::token::LlamaToken;
use std::cmp::Reverse;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::cache::{KvCache, NO_LOGITS, Sequence};
use super::prompt::Prompter;
use crate::sizing::CacheType;
use crate::wire::WorkerSettings;

/// Once the files take more than this, the least recently used are deleted.
const MAX_TOTAL_BYTES: u64 = 600_000_000;

/// What a prompt is made from.
#[derive(Default)]
pub struct PromptParts<'a> {
    pub messages: &'a [Message],
    pub tools: &'a [ToolDeclaration],
}

/// A folder of saved KV caches, as one model uses it.
pub struct DiskCache {
    /// This is `None` if no folder was given, or if the model cannot branch.
    folder: Option<PathBuf>,
    /// A hasher that has taken in all that a saved cache depends on besides its tokens.
    model_hasher: DefaultHasher,
}

impl DiskCache {
    pub fn new(settings: &WorkerSettings, info: &ModelInfo, cache_type: CacheType) -> Self {
        let modified = settings.path.metadata().and_then(|metadata| metadata.modified()).ok();
        let mut model_hasher = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), &settings.path, modified, info.file_bytes, cache_type).hash(&mut model_hasher);
        let folder = if info.can_branch { settings.prompt_cache.clone() } else { None };
        Self { folder, model_hasher }
    }

    /// Makes a lane hold the fixed start of a prompt, if it has one. That is loaded from disk, or read and saved.
    pub fn prepare_fixed_prompt(
        &self,
        cache: &mut KvCache,
        prompter: &Prompter,
        PromptParts { messages, tools }: PromptParts,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<(), ModelError> {
        let Some(folder) = &self.folder else { return Ok(()) };
        let Some(last_fixed) = messages.iter().rposition(|message| message.is_fixed) else { return Ok(()) };
        // The opening of the user's next turn is fixed too.
        let mut fixed_messages = messages[..=last_fixed].to_vec();
        fixed_messages.push(Message::new(Role::User, ""));
        let tokens = prompter.unfinished_tokens(&fixed_messages, tools)?;
        if cache.holds(&tokens) {
            return Ok(());
        }

        let key = self.key(&tokens);
        let lane = cache.open(Lane::Side, &tokens, tokens.len());
        if let Some(path) = find(folder, key)
            && cache.load(lane, &path, &tokens)?
        {
            let _ = mark_as_used(&path);
            return Ok(());
        }
        let total = tokens.len();
        cache.read(lane, &tokens, NO_LOGITS, cancel, |_, batch| {
            on_event(ChatEvent::Reading { done: batch.end, total })
        })?;
        save(cache, lane, folder, key);
        evict_oldest(folder);
        Ok(())
    }

    fn key(&self, tokens: &[LlamaToken]) -> u64 {
        let mut hasher = self.model_hasher.clone();
        for token in tokens {
            token.0.hash(&mut hasher);
        }
        hasher.finish()
    }
}

struct CacheFile {
    path: PathBuf,
    metadata: fs::Metadata,
}

fn files_in(folder: &Path) -> Vec<CacheFile> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };
    entries
        .flatten()
        .filter_map(|entry| Some(CacheFile { path: entry.path(), metadata: entry.metadata().ok()? }))
        .collect()
}

fn cache_path(folder: &Path, key: u64, length: u64) -> PathBuf {
    folder.join(format!("{key:016x}-{length}"))
}

/// Finds the file for `key`, if there is one that is whole.
fn find(folder: &Path, key: u64) -> Option<PathBuf> {
    let file = files_in(folder).into_iter().find(|file| file.path == cache_path(folder, key, file.metadata.len()))?;
    Some(file.path)
}

/// Puts a file last in line for eviction.
fn mark_as_used(path: &Path) -> io::Result<()> {
    // Windows sets a time only on a file that is open for writing.
    File::options().write(true).open(path)?.set_modified(SystemTime::now())
}

/// Saves what `lane` holds under `key`, or leaves no file if that fails.
fn save(cache: &KvCache, lane: Sequence, folder: &Path, key: u64) {
    let temporary = folder.join(std::process::id().to_string());
    let publish = || -> io::Result<()> {
        let length = temporary.metadata()?.len();
        fs::rename(&temporary, cache_path(folder, key, length))
    };
    let is_saved = fs::create_dir_all(folder).is_ok() && cache.save(lane, &temporary) && publish().is_ok();
    if !is_saved {
        let _ = fs::remove_file(&temporary);
    }
}

fn evict_oldest(folder: &Path) {
    let mut files = files_in(folder);
    files.sort_by_key(|file| Reverse(file.metadata.modified().ok()));
    let mut total_bytes = 0;
    for file in files {
        total_bytes += file.metadata.len();
        if total_bytes > MAX_TOTAL_BYTES {
            let _ = fs::remove_file(file.path);
        }
    }
}
