//! The models on this machine, kept under `HF_HOME`.

mod catalogue;
mod hub;
mod slot;
mod source;

pub use hub::HubSettings;

use kinglet_model::{Cancel, Embedder, Listing, LoadOptions, Loading, ModelError, ModelStore, PullProgress, PullStage};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::client::Engine;
use crate::wire::Load;
use crate::{import, sizing};
use hub::{RemoteFile, Repository};
use slot::Slot;
use source::Source;

/// How to start the engine's process. The platform's part is handed in, as it lives above this crate.
#[derive(Clone)]
pub struct Launcher {
    /// A binary that calls [`crate::serve`] when given [`crate::WORKER_ARGUMENT`].
    pub program: PathBuf,
    pub free_memory: fn() -> u64,
    /// Keeps the terminal's Ctrl+C from reaching the child.
    pub detach: fn(&mut Command),
}

pub struct LocalStore {
    pub hub: HubSettings,
    pub launcher: Launcher,
}

/// What to download for one model.
enum Download {
    Gguf(RemoteFile),
    Safetensors(Vec<RemoteFile>),
}

impl Download {
    fn choose(repository: &Repository, source: &Source) -> Result<Self, ModelError> {
        let variant = match source {
            Source::Hub { entry: Some(entry), .. } => entry.file.as_deref(),
            Source::Hub { variant, .. } => variant.as_deref(),
            _ => None,
        };
        let files = repository.files()?;
        let gguf = source::choose_gguf(files.iter().map(|file| file.path.as_str()), variant);
        if let Some(file) = files.iter().find(|file| Some(file.path.as_str()) == gguf) {
            return Ok(Self::Gguf(file.clone()));
        }
        let mut inputs: Vec<_> = files.into_iter().filter(|f| import::reads(&f.path)).collect();
        if variant.is_some() || !inputs.iter().any(|file| import::is_weights(&file.path)) {
            let what = format!("{} has no matching single-file GGUF, and no safetensors", source.name());
            return Err(ModelError::unsupported(what, "choose another from `kinglet models`"));
        }
        inputs.sort_by_key(|file| import::is_weights(&file.path));
        Ok(Self::Safetensors(inputs))
    }

    fn files(&self) -> &[RemoteFile] {
        match self {
            Self::Gguf(file) => std::slice::from_ref(file),
            Self::Safetensors(files) => files,
        }
    }

    fn bytes(&self) -> u64 {
        self.files().iter().fold(0, |sum, file| sum.saturating_add(file.size))
    }

    fn installed_bytes(&self) -> u64 {
        match self {
            Self::Gguf(file) => file.size,
            Self::Safetensors(_) => import::estimated_size(self.bytes()),
        }
    }
}

impl LocalStore {
    fn folder(&self) -> PathBuf {
        self.hub.home.join("kinglet")
    }

    fn slot(&self, source: &Source) -> Slot {
        Slot(self.folder().join(source.key()))
    }

    /// The GGUF file that a model is loaded from, once it is installed.
    pub fn path(&self, name: &str) -> Result<PathBuf, ModelError> {
        let source = Source::parse(name)?;
        let installed = self.installed(&source).map(|(path, _)| path);
        installed.ok_or_else(|| ModelError::NotInstalled { name: source.name() })
    }

    fn installed(&self, source: &Source) -> Option<(PathBuf, u64)> {
        let path = match source {
            Source::File(path) => path.clone(),
            _ => self.slot(source).model(),
        };
        let bytes = path.metadata().ok()?.len();
        Some((path, bytes))
    }

    /// `None` for a model whose size only its repository or folder can tell.
    fn known_listing(&self, source: &Source) -> Option<Listing> {
        let installed_bytes = self.installed(source).map(|(_, bytes)| bytes);
        let (download_bytes, file_bytes) = match source {
            Source::Hub { entry: Some(entry), .. } => {
                let expected = entry.installed_bytes.unwrap_or(entry.download_bytes);
                (entry.download_bytes, installed_bytes.unwrap_or(expected))
            }
            _ => (self.slot(source).manifest().map_or(0, |m| m.download_bytes), installed_bytes?),
        };
        Some(self.listing(source, download_bytes, file_bytes))
    }

    fn listing(&self, source: &Source, download_bytes: u64, file_bytes: u64) -> Listing {
        let memory_bytes = sizing::memory_need(file_bytes);
        Listing {
            name: source.name(),
            licence: match source {
                Source::Hub { entry, .. } => entry.map(|entry| entry.licence.clone()),
                _ => None,
            },
            download_bytes,
            memory_bytes,
            installed: self.installed(source).is_some(),
            fits: memory_bytes <= (self.launcher.free_memory)(),
            embeds: match source {
                Source::Hub { entry: Some(entry), .. } => entry.embeds,
                _ => self.slot(source).manifest().is_some_and(|manifest| manifest.embeds),
            },
        }
    }

    fn load(&self, name: &str, options: &LoadOptions) -> Result<Load, ModelError> {
        // Spinning threads that share a core slow each other; `num_cpus::get` knows of quotas.
        let cores = num_cpus::get_physical().min(num_cpus::get());
        Ok(Load {
            name: Source::parse(name)?.name(),
            path: self.path(name)?,
            window: options.window,
            threads: options.threads.unwrap_or(cores),
            free_memory: (self.launcher.free_memory)(),
            unload_after: options.unload_after,
            prompt_cache: options.prompt_cache.clone(),
            embeds: false,
        })
    }

    /// A slot by the name it was installed under, which outlives the folder it was imported from.
    fn installed_slots(&self) -> Vec<(String, Slot)> {
        let names = source::file_names(&self.folder()).unwrap_or_default();
        let slots = names.into_iter().map(|name| Slot(self.folder().join(name)));
        slots.filter_map(|slot| Some((slot.manifest()?.name, slot))).collect()
    }
}

fn download(
    repository: &Repository,
    download: &Download,
    slot: &Slot,
    cancel: &Cancel,
    on_progress: &mut dyn FnMut(PullProgress),
) -> Result<PathBuf, ModelError> {
    let folder = slot.partial();
    let missing = download.files().iter().filter(|file| repository.shared_copy(file).is_none());
    let missing = missing.map(|file| file.size.saturating_sub(file.bytes_in(&folder)));
    let converted = if let Download::Safetensors(_) = download { download.installed_bytes() } else { 0 };
    slot.require_space(missing.fold(converted, u64::saturating_add))?;

    let mut fetch = |file: &RemoteFile| {
        repository.fetch(file, &folder, &mut |stage, done_bytes| {
            if file.sha256().is_some() {
                on_progress(PullProgress { stage, done_bytes, total_bytes: file.size });
            }
        })
    };
    match download {
        Download::Gguf(file) => fetch(file),
        Download::Safetensors(files) => {
            let mut inputs = BTreeMap::new();
            for file in files {
                if import::is_weights(&file.path) {
                    // Before gigabytes are fetched for a model that cannot be imported.
                    import::check(&inputs)?;
                }
                inputs.insert(file.path.clone(), fetch(file)?);
            }
            convert(&inputs, slot, cancel, on_progress)
        }
    }
}

fn convert(
    inputs: &import::Inputs,
    slot: &Slot,
    cancel: &Cancel,
    on_progress: &mut dyn FnMut(PullProgress),
) -> Result<PathBuf, ModelError> {
    let output = slot.partial().join("converted.gguf");
    import::convert(inputs, &output, cancel, &mut |done_bytes, total_bytes| {
        on_progress(PullProgress { stage: PullStage::Converting, done_bytes, total_bytes });
    })?;
    Ok(output)
}

/// A folder's inputs to an import, and the size of the result.
fn folder_inputs(folder: &Path) -> Result<(import::Inputs, u64), ModelError> {
    let names = source::file_names(folder)?.into_iter().filter(|name| import::reads(name));
    let inputs: import::Inputs = names.map(|name| (name.clone(), folder.join(name))).collect();
    let bytes = inputs.values().flat_map(|path| path.metadata()).map(|m| m.len()).sum();
    Ok((inputs, import::estimated_size(bytes)))
}

impl ModelStore for LocalStore {
    fn list(&self) -> Vec<Listing> {
        let catalogue = catalogue::entries().iter().map(Source::catalogued);
        let mut listings: Vec<_> = catalogue.filter_map(|s| self.known_listing(&s)).collect();
        listings.sort_by_key(|listing| (listing.embeds, !listing.fits));
        for (name, _) in self.installed_slots() {
            if listings.iter().all(|listing| listing.name != name) {
                let source = Source::parse(&name).unwrap_or_else(|_| Source::Folder(name.into()));
                listings.extend(self.known_listing(&source));
            }
        }
        listings
    }

    fn describe(&self, name: &str, cancel: &Cancel) -> Result<Listing, ModelError> {
        let source = Source::parse(name)?;
        if let Some(listing) = self.known_listing(&source) {
            return Ok(listing);
        }
        match &source {
            Source::Hub { repository, .. } => {
                let repository = Repository::open(&self.hub, repository, cancel)?;
                let download = Download::choose(&repository, &source)?;
                Ok(self.listing(&source, download.bytes(), download.installed_bytes()))
            }
            Source::File(path) | Source::Folder(path) => Ok(self.listing(&source, 0, folder_inputs(path)?.1)),
        }
    }

    fn pull(&self, name: &str, cancel: &Cancel, on_progress: &mut dyn FnMut(PullProgress)) -> Result<(), ModelError> {
        let source = Source::parse(name)?;
        if self.installed(&source).is_some() {
            return Ok(());
        }
        let slot = self.slot(&source);
        match &source {
            Source::Hub { repository, .. } => {
                let repository = Repository::open(&self.hub, repository, cancel)?;
                let chosen = Download::choose(&repository, &source)?;
                let _lock = slot.lock(name)?;
                let gguf = download(&repository, &chosen, &slot, cancel, on_progress)?;
                slot.install(&gguf, source.name(), chosen.bytes())
            }
            Source::File(path) | Source::Folder(path) => {
                let (inputs, bytes) = folder_inputs(path)?;
                let _lock = slot.lock(name)?;
                slot.require_space(bytes)?;
                slot.install(&convert(&inputs, &slot, cancel, on_progress)?, source.name(), 0)
            }
        }
    }

    fn remove(&self, name: &str) -> Result<u64, ModelError> {
        let slot = match self.installed_slots().into_iter().find(|(installed, _)| installed == name) {
            Some((_, slot)) => slot,
            None => match Source::parse(name)? {
                Source::File(path) => {
                    let what = format!("{} is your own file, not one of Kinglet's", path.display());
                    return Err(ModelError::unsupported(what, "delete it yourself if you mean to"));
                }
                source => self.slot(&source),
            },
        };
        if !slot.0.exists() {
            return Err(ModelError::NotInstalled { name: name.to_owned() });
        }
        drop(slot.lock(name)?);
        let bytes = slot.bytes();
        std::fs::remove_dir_all(&slot.0).map_err(ModelError::io(&slot.0))?;
        Ok(bytes)
    }

    fn start_loading(&self, name: &str, options: &LoadOptions) -> Result<Loading, ModelError> {
        Engine::start(self.launcher.clone(), self.load(name, options)?)
    }

    fn embedder(&self, name: &str, options: &LoadOptions) -> Result<Box<dyn Embedder>, ModelError> {
        Ok(Box::new(Engine::idle(self.launcher.clone(), Load { embeds: true, ..self.load(name, options)? })))
    }
}
