//! The models on this machine, which are kept under `HF_HOME`: listing, installing, removing and loading them.

mod catalogue;
mod convert;
mod download;
mod hub;
mod hub_settings;
mod model_folder;
mod source;

pub use hub_settings::HubSettings;

use kinglet_base::Cancel;
use kinglet_model::{Embedder, Listing, LoadOptions, Loading, ModelError, ModelStore, PullProgress, Throughput};
use std::path::PathBuf;

use crate::client::EngineClient;
use crate::launcher::WorkerLauncher;
use crate::wire::WorkerSettings;
use crate::{sizing, split, throughput};
use download::DownloadPlan;
use hub::Repository;
use model_folder::ModelFolder;
use source::ModelSource;

/// The [`ModelStore`] whose models are files on this machine, and run in the embedded engine.
pub struct LocalStore {
    /// Says where models are downloaded from, and where they are kept.
    pub hub: HubSettings,
    /// Starts the process in which a loaded model runs.
    pub launcher: WorkerLauncher,
}

/// The GGUF file of a model that is ready to load.
struct InstalledFile {
    path: PathBuf,
    bytes: u64,
}

impl LocalStore {
    /// Returns the GGUF file that the model `name` is loaded from, or an error if it is not installed.
    pub fn path(&self, name: &str) -> Result<PathBuf, ModelError> {
        let source = ModelSource::parse(name)?;
        match self.installed_file(&source) {
            Some(file) => Ok(file.path),
            None => Err(ModelError::NotInstalled { name: source.name() }),
        }
    }

    fn root(&self) -> PathBuf {
        self.hub.home.join("kinglet")
    }

    fn folder(&self, source: &ModelSource) -> ModelFolder {
        ModelFolder::new(self.root().join(source.folder_name()))
    }

    /// Lists the store's folders, each with the name that its model was installed under. That name outlives the folder
    /// that the model was imported from.
    fn installed_folders(&self) -> Vec<(String, ModelFolder)> {
        let root = self.root();
        let mut installed = Vec::new();
        for folder_name in source::file_names(&root).unwrap_or_default() {
            let folder = ModelFolder::new(root.join(folder_name));
            if let Some(manifest) = folder.manifest() {
                installed.push((manifest.name, folder));
            }
        }
        installed
    }

    /// Finds the folder to delete for the model `name`, and refuses a file of the user's own.
    fn folder_to_remove(&self, name: &str) -> Result<ModelFolder, ModelError> {
        let installed = self.installed_folders().into_iter().find(|(installed_name, _)| installed_name == name);
        if let Some((_, folder)) = installed {
            return Ok(folder);
        }
        let source = ModelSource::parse(name)?;
        if let ModelSource::File(path) = &source {
            let what = format!("{} is your own file, not one of Kinglet's", path.display());
            return Err(ModelError::unsupported(what, "delete it yourself if you mean to"));
        }
        Ok(self.folder(&source))
    }

    fn installed_file(&self, source: &ModelSource) -> Option<InstalledFile> {
        let path = match source {
            ModelSource::File(path) => path.clone(),
            ModelSource::Folder(_) | ModelSource::Hub { .. } => self.folder(source).model_file(),
        };
        let bytes = split::total_bytes(&path).ok()?;
        Some(InstalledFile { path, bytes })
    }

    /// Describes a model that is installed or in the catalogue. Returns `None` for any other, whose size only its
    /// repository or folder can tell.
    fn known_listing(&self, source: &ModelSource) -> Option<Listing> {
        let installed_bytes = self.installed_file(source).map(|file| file.bytes);
        if let Some(entry) = source.catalogue_entry() {
            let expected_bytes = entry.installed_bytes.unwrap_or(entry.download_bytes);
            return Some(self.listing(source, entry.download_bytes, installed_bytes.unwrap_or(expected_bytes)));
        }
        let download_bytes = self.folder(source).manifest().map_or(0, |manifest| manifest.download_bytes);
        Some(self.listing(source, download_bytes, installed_bytes?))
    }

    fn listing(&self, source: &ModelSource, download_bytes: u64, file_bytes: u64) -> Listing {
        let entry = source.catalogue_entry();
        let memory_bytes = sizing::memory_need(file_bytes);
        let embeds = match entry {
            Some(entry) => entry.embeds,
            None => self.folder(source).manifest().is_some_and(|manifest| manifest.embeds),
        };
        Listing {
            name: source.name(),
            licence: entry.map(|entry| entry.licence.clone()),
            download_bytes,
            file_bytes,
            memory_bytes,
            installed: self.installed_file(source).is_some(),
            fits: memory_bytes <= (self.launcher.free_memory)(),
            embeds,
        }
    }

    /// Makes the settings that load the model `name` for chat.
    fn worker_settings(&self, name: &str, options: &LoadOptions) -> Result<WorkerSettings, ModelError> {
        Ok(WorkerSettings {
            name: ModelSource::parse(name)?.name(),
            path: self.path(name)?,
            window: options.window,
            threads: threads(options),
            free_memory: (self.launcher.free_memory)(),
            unload_after: options.unload_after,
            prompt_cache: options.prompt_cache.clone(),
            embeds: false,
        })
    }
}

/// Returns the number of threads that the engine computes with.
fn threads(options: &LoadOptions) -> usize {
    options.threads.unwrap_or_else(cores)
}

/// Counts the cores that can each take a thread. Spinning threads that share a core slow each other, and only
/// `num_cpus::get` knows of quotas.
fn cores() -> usize {
    num_cpus::get_physical().min(num_cpus::get())
}

impl ModelStore for LocalStore {
    fn list(&self) -> Vec<Listing> {
        let mut listings: Vec<Listing> = catalogue::entries()
            .iter()
            .filter_map(|entry| self.known_listing(&ModelSource::from_catalogue(entry)))
            .collect();
        listings.sort_by_key(|listing| (listing.embeds, !listing.fits));
        for (name, _) in self.installed_folders() {
            // A name that no longer parses is the path of an imported folder that has since gone.
            let source = ModelSource::parse(&name).unwrap_or_else(|_| ModelSource::Folder(name.into()));
            // A repository may have joined the catalogue, under a shorter name, since it was installed.
            let is_listed = listings.iter().any(|listing| listing.name == source.name());
            if !is_listed && let Some(listing) = self.known_listing(&source) {
                listings.push(listing);
            }
        }
        listings
    }

    fn describe(&self, name: &str, cancel: &Cancel) -> Result<Listing, ModelError> {
        let source = ModelSource::parse(name)?;
        if let Some(listing) = self.known_listing(&source) {
            return Ok(listing);
        }
        match &source {
            ModelSource::Hub { repository, .. } => {
                let repository = Repository::open(&self.hub, repository, cancel)?;
                let plan = DownloadPlan::choose(&repository, &source)?;
                Ok(self.listing(&source, plan.download_bytes(), plan.installed_bytes()))
            }
            ModelSource::File(path) | ModelSource::Folder(path) => {
                let files = convert::importable_files(path)?;
                Ok(self.listing(&source, 0, convert::converted_size(&files)))
            }
        }
    }

    fn pull(&self, name: &str, cancel: &Cancel, on_progress: &mut dyn FnMut(PullProgress)) -> Result<(), ModelError> {
        let source = ModelSource::parse(name)?;
        if self.installed_file(&source).is_some() {
            return Ok(());
        }
        let folder = self.folder(&source);
        match &source {
            ModelSource::Hub { repository, .. } => {
                let repository = Repository::open(&self.hub, repository, cancel)?;
                let plan = DownloadPlan::choose(&repository, &source)?;
                let _lock = folder.lock(name)?;
                let gguf = plan.run(&repository, &folder, cancel, on_progress)?;
                folder.install(&gguf, source.name(), plan.download_bytes())
            }
            ModelSource::File(path) | ModelSource::Folder(path) => {
                let files = convert::importable_files(path)?;
                let needed_bytes = convert::converted_size(&files);
                let _lock = folder.lock(name)?;
                folder.require_space(needed_bytes)?;
                let gguf = convert::to_gguf(&files, &folder, cancel, on_progress)?;
                folder.install(&[gguf], source.name(), 0)
            }
        }
    }

    fn remove(&self, name: &str) -> Result<u64, ModelError> {
        self.folder_to_remove(name)?.remove(name)
    }

    fn start_loading(&self, name: &str, options: &LoadOptions) -> Result<Loading, ModelError> {
        EngineClient::start(self.launcher.clone(), self.worker_settings(name, options)?)
    }

    fn embedder(&self, name: &str, options: &LoadOptions) -> Result<Box<dyn Embedder>, ModelError> {
        let settings = WorkerSettings { embeds: true, ..self.worker_settings(name, options)? };
        Ok(Box::new(EngineClient::lazy(self.launcher.clone(), settings)))
    }

    fn rated_throughput(&self, options: &LoadOptions) -> Option<Throughput> {
        throughput::rated(threads(options).min(cores()))
    }

    fn measure_throughput(&self, options: &LoadOptions) -> Option<Throughput> {
        throughput::measured(threads(options).min(cores()))
    }
}
