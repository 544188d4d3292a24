//! A Hugging Face client: lists a repository, and downloads a file with resume and checksum.

use kinglet_model::server::{Runtime, client_builder, root_cause};
use kinglet_model::{Cancel, ModelError, PullStage};
use reqwest::{RequestBuilder, Response, StatusCode};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::source::is_plain;

const SILENCE_TIMEOUT: Duration = Duration::from_secs(120);
/// Attempts in a row that bring no new bytes.
const ATTEMPTS: u32 = 3;

pub struct HubSettings {
    pub endpoint: String,
    pub token: Option<String>,
    /// `HF_HOME`. Kinglet keeps its models in a folder of its own there.
    pub home: PathBuf,
    /// Other tools' downloads, which are used but never changed.
    pub shared_cache: PathBuf,
}

impl HubSettings {
    pub fn from_environment() -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let home = variable("HF_HOME").map(PathBuf::from).unwrap_or_else(|| {
            let cache = variable("XDG_CACHE_HOME").map(PathBuf::from);
            let cache = cache.unwrap_or_else(|| etcetera::home_dir().unwrap_or_default().join(".cache"));
            cache.join("huggingface")
        });
        let token = variable("HF_TOKEN").or_else(|| fs::read_to_string(home.join("token")).ok());
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
        Self {
            endpoint: endpoint.trim().trim_end_matches('/').to_owned(),
            token: token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()),
            shared_cache: variable("HF_HUB_CACHE").map_or_else(|| home.join("hub"), PathBuf::from),
            home,
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct RemoteFile {
    pub path: String,
    #[serde(default)]
    pub size: u64,
    lfs: Option<LargeFile>,
}

#[derive(Clone, Deserialize)]
struct LargeFile {
    oid: String,
}

impl RemoteFile {
    /// The hub gives one for large files only.
    pub fn sha256(&self) -> Option<&str> {
        self.lfs.as_ref().map(|file| file.oid.as_str()).filter(|oid| is_plain(oid))
    }

    /// Bytes that an earlier attempt left in `folder`.
    pub fn bytes_in(&self, folder: &Path) -> u64 {
        self.place_in(folder).metadata().map_or(0, |metadata| metadata.len())
    }

    /// Named by content, so a download never resumes from a file that the hub has since replaced.
    fn place_in(&self, folder: &Path) -> PathBuf {
        folder.join(self.sha256().unwrap_or(&self.path))
    }
}

pub struct Repository<'a> {
    settings: &'a HubSettings,
    name: &'a str,
    cancel: &'a Cancel,
    client: reqwest::Client,
    runtime: Runtime,
}

impl<'a> Repository<'a> {
    pub fn open(settings: &'a HubSettings, name: &'a str, cancel: &'a Cancel) -> Result<Self, ModelError> {
        // reqwest drops the token when a redirect leads to another host.
        let client = client_builder().read_timeout(SILENCE_TIMEOUT).build();
        let client = client.map_err(|error| unreachable(settings, &error))?;
        let runtime = Runtime::new().map_err(|error| unreachable(settings, &error))?;
        Ok(Self { settings, name, cancel, client, runtime })
    }

    pub fn files(&self) -> Result<Vec<RemoteFile>, ModelError> {
        let response = self.send(self.get(&format!("api/models/{}/tree/main", self.name)))?;
        let files: Vec<RemoteFile> = self.wait(response.json())?;
        Ok(files.into_iter().filter(|file| is_plain(&file.path)).collect())
    }

    /// Where another tool has already downloaded `file`.
    pub fn shared_copy(&self, file: &RemoteFile) -> Option<PathBuf> {
        let folder = format!("models--{}", self.name.replace('/', "--"));
        let blob = self.settings.shared_cache.join(folder).join("blobs").join(file.sha256()?);
        (blob.metadata().ok()?.len() == file.size).then_some(blob)
    }

    /// Returns a checked copy of `file` in `folder`.
    pub fn fetch(
        &self,
        file: &RemoteFile,
        folder: &Path,
        on_progress: &mut dyn FnMut(PullStage, u64),
    ) -> Result<PathBuf, ModelError> {
        let target = file.place_in(folder);
        if file.sha256().is_none() || file.bytes_in(folder) > file.size {
            let _ = fs::remove_file(&target);
        }
        if let Some(blob) = self.shared_copy(file) {
            let _ = fs::remove_file(&target);
            let linked = fs::hard_link(&blob, &target).or_else(|_| fs::copy(&blob, &target).map(drop));
            linked.map_err(ModelError::io(&target))?;
        }
        let mut failures = 0;
        while !target.exists() || file.bytes_in(folder) < file.size {
            let before = file.bytes_in(folder);
            match self.append(file, &target, before, on_progress) {
                Err(error @ ModelError::Unreachable { .. }) => {
                    failures = if file.bytes_in(folder) > before { 0 } else { failures + 1 };
                    if failures == ATTEMPTS {
                        return Err(error);
                    }
                    std::thread::sleep(Duration::from_millis(300) * failures);
                }
                other => other?,
            }
        }
        if !self.is_intact(file, &target, on_progress)? {
            fs::remove_file(&target).map_err(ModelError::io(&target))?;
            return Err(ModelError::Checksum { file: file.path.clone() });
        }
        Ok(target)
    }

    fn append(
        &self,
        file: &RemoteFile,
        target: &Path,
        mut done: u64,
        on_progress: &mut dyn FnMut(PullStage, u64),
    ) -> Result<(), ModelError> {
        let mut request = self.get(&format!("{}/resolve/main/{}", self.name, file.path));
        if done > 0 {
            request = request.header("Range", format!("bytes={done}-"));
        }
        let mut response = self.send(request)?;
        let io = ModelError::io(target);
        if response.status() != StatusCode::PARTIAL_CONTENT {
            File::create(target).map_err(&io)?;
            done = 0;
        }
        let mut output = File::options().create(true).append(true).open(target).map_err(&io)?;
        while done <= file.size
            && let Some(bytes) = self.wait(response.chunk())?
        {
            output.write_all(&bytes).map_err(&io)?;
            done += bytes.len() as u64;
            on_progress(PullStage::Downloading, done);
        }
        if done < file.size {
            let early = std::io::Error::other("the connection closed early");
            return Err(unreachable(self.settings, &early));
        }
        output.sync_all().map_err(&io)
    }

    fn is_intact(
        &self,
        file: &RemoteFile,
        path: &Path,
        on_progress: &mut dyn FnMut(PullStage, u64),
    ) -> Result<bool, ModelError> {
        let mut input = File::open(path).map_err(ModelError::io(path))?;
        let (mut hash, mut done, mut buffer) = (Sha256::new(), 0, vec![0; 1 << 20]);
        while let count @ 1.. = input.read(&mut buffer).map_err(ModelError::io(path))? {
            ModelError::check(self.cancel)?;
            hash.update(&buffer[..count]);
            done += count as u64;
            on_progress(PullStage::Checking, done);
        }
        Ok(done == file.size && file.sha256().is_none_or(|sum| sum == hex::encode(hash.finalize())))
    }

    fn get(&self, path: &str) -> RequestBuilder {
        let request = self.client.get(format!("{}/{path}", self.settings.endpoint));
        match &self.settings.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    fn send(&self, request: RequestBuilder) -> Result<Response, ModelError> {
        let response = self.wait(async { request.send().await })?;
        match response.status().as_u16() {
            status @ (401 | 403 | 404 | 410 | 451) => Err(ModelError::Refused { name: self.name.to_owned(), status }),
            _ => response.error_for_status().map_err(|e| unreachable(self.settings, &e.without_url())),
        }
    }

    fn wait<T>(&self, work: impl Future<Output = reqwest::Result<T>>) -> Result<T, ModelError> {
        self.runtime.wait(self.cancel, work)?.map_err(|e| unreachable(self.settings, &e.without_url()))
    }
}

fn unreachable(settings: &HubSettings, error: &dyn std::error::Error) -> ModelError {
    ModelError::Unreachable { host: settings.endpoint.clone(), cause: root_cause(error) }
}
