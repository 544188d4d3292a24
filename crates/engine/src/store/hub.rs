//! A Hugging Face client, which lists a repository, and downloads its files with resumption and checksums.

use kinglet_base::Cancel;
use kinglet_base::http::{Runtime, client_builder, root_cause};
use kinglet_model::{ModelError, PullStage};
use reqwest::{RequestBuilder, Response, StatusCode};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::hub_settings::HubSettings;
use super::source::is_safe_name;

/// A connection counts as broken when nothing has come through it for this long.
const READ_TIMEOUT: Duration = Duration::from_secs(120);
/// A download is given up after this many attempts in a row that bring no new bytes.
const MAX_STALLED_ATTEMPTS: u32 = 3;
/// Each attempt that brings no new bytes adds this much to the pause before the next.
const RETRY_DELAY: Duration = Duration::from_millis(300);
const CHECKSUM_BUFFER_BYTES: usize = 1 << 20;
/// These statuses mean that the repository is missing or closed to this user, so trying again is useless.
const REFUSALS: [StatusCode; 5] = [
    StatusCode::UNAUTHORIZED,
    StatusCode::FORBIDDEN,
    StatusCode::NOT_FOUND,
    StatusCode::GONE,
    StatusCode::UNAVAILABLE_FOR_LEGAL_REASONS,
];

/// A file in a repository, as the hub lists it.
#[derive(Clone, Deserialize)]
pub struct RemoteFile {
    pub path: String,
    #[serde(default)]
    pub size: u64,
    lfs: Option<LargeFile>,
}

/// What the hub adds about a file that is kept in Git LFS.
#[derive(Clone, Deserialize)]
struct LargeFile {
    oid: String,
}

impl RemoteFile {
    /// Returns the file's checksum, which the hub gives for large files only.
    pub fn sha256(&self) -> Option<&str> {
        self.lfs.as_ref().map(|file| file.oid.as_str()).filter(|oid| is_safe_name(oid))
    }

    /// Returns how many bytes of the file have been downloaded to `folder` so far.
    pub fn downloaded_bytes(&self, folder: &Path) -> u64 {
        self.path_in(folder).metadata().map_or(0, |metadata| metadata.len())
    }

    /// Names the local copy by its content, so that a download never resumes from a file that the hub has since
    /// replaced.
    fn path_in(&self, folder: &Path) -> PathBuf {
        folder.join(self.sha256().unwrap_or(&self.path))
    }
}

/// A client for one repository on the hub.
pub struct Repository<'a> {
    settings: &'a HubSettings,
    name: &'a str,
    cancel: &'a Cancel,
    client: reqwest::Client,
    runtime: Runtime,
}

impl<'a> Repository<'a> {
    /// Prepares a client for the repository `name`, without sending anything yet.
    pub fn open(settings: &'a HubSettings, name: &'a str, cancel: &'a Cancel) -> Result<Self, ModelError> {
        // Redirects are safe to follow, as reqwest drops the token when one leads to another host.
        let builder = client_builder().read_timeout(READ_TIMEOUT);
        let client = builder.build().map_err(|error| hub_unreachable(settings, &error))?;
        let runtime = Runtime::new().map_err(|error| hub_unreachable(settings, &error))?;
        Ok(Self { settings, name, cancel, client, runtime })
    }

    /// Lists the files at the top of the main branch whose names are safe to use.
    pub fn files(&self) -> Result<Vec<RemoteFile>, ModelError> {
        let response = self.send(self.get(&format!("api/models/{}/tree/main", self.name)))?;
        let files: Vec<RemoteFile> = self.wait(response.json())?;
        Ok(files.into_iter().filter(|file| is_safe_name(&file.path)).collect())
    }

    /// Returns the path to which another tool has already downloaded `file`, if one has.
    pub fn shared_copy(&self, file: &RemoteFile) -> Option<PathBuf> {
        let folder = format!("models--{}", self.name.replace('/', "--"));
        let blob = self.settings.shared_cache.join(folder).join("blobs").join(file.sha256()?);
        let is_whole = blob.metadata().ok()?.len() == file.size;
        is_whole.then_some(blob)
    }

    /// Puts a checked copy of `file` in `folder`, and returns its path.
    pub fn fetch(
        &self,
        file: &RemoteFile,
        folder: &Path,
        on_progress: &mut dyn FnMut(PullStage, u64),
    ) -> Result<PathBuf, ModelError> {
        let target = file.path_in(folder);
        let can_resume = file.sha256().is_some() && file.downloaded_bytes(folder) <= file.size;
        if !can_resume {
            let _ = fs::remove_file(&target);
        }
        if let Some(blob) = self.shared_copy(file) {
            link_or_copy(&blob, &target).map_err(ModelError::io(&target))?;
        }
        self.download_with_retries(file, folder, on_progress)?;
        if !self.is_intact(file, &target, on_progress)? {
            fs::remove_file(&target).map_err(ModelError::io(&target))?;
            return Err(ModelError::Checksum { file: file.path.clone() });
        }
        Ok(target)
    }

    /// Downloads what `folder` lacks of `file`, and resumes whenever the connection breaks.
    fn download_with_retries(
        &self,
        file: &RemoteFile,
        folder: &Path,
        on_progress: &mut dyn FnMut(PullStage, u64),
    ) -> Result<(), ModelError> {
        let target = file.path_in(folder);
        let mut stalled_attempts = 0;
        while !target.exists() || file.downloaded_bytes(folder) < file.size {
            let offset = file.downloaded_bytes(folder);
            let error = match self.download_from(offset, file, &target, on_progress) {
                Ok(()) => continue,
                Err(error @ ModelError::Unreachable { .. }) => error,
                Err(error) => return Err(error),
            };
            let made_progress = file.downloaded_bytes(folder) > offset;
            stalled_attempts = if made_progress { 0 } else { stalled_attempts + 1 };
            if stalled_attempts == MAX_STALLED_ATTEMPTS {
                return Err(error);
            }
            std::thread::sleep(RETRY_DELAY * stalled_attempts);
        }
        Ok(())
    }

    /// Makes one attempt to append the bytes of `file` from `offset` on to `target`.
    fn download_from(
        &self,
        offset: u64,
        file: &RemoteFile,
        target: &Path,
        on_progress: &mut dyn FnMut(PullStage, u64),
    ) -> Result<(), ModelError> {
        let mut request = self.get(&format!("{}/resolve/main/{}", self.name, file.path));
        if offset > 0 {
            request = request.header("Range", format!("bytes={offset}-"));
        }
        let mut response = self.send(request)?;

        let io_error = ModelError::io(target);
        let mut done_bytes = offset;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            // The whole file is coming, so what was there is thrown away.
            File::create(target).map_err(&io_error)?;
            done_bytes = 0;
        }
        let mut output = File::options().create(true).append(true).open(target).map_err(&io_error)?;
        while done_bytes <= file.size
            && let Some(chunk) = self.wait(response.chunk())?
        {
            output.write_all(&chunk).map_err(&io_error)?;
            done_bytes += chunk.len() as u64;
            on_progress(PullStage::Downloading, done_bytes);
        }
        if done_bytes < file.size {
            return Err(hub_unreachable(self.settings, &io::Error::other("the connection closed early")));
        }
        output.sync_all().map_err(&io_error)
    }

    /// Returns whether the copy at `path` has the size of `file`, and its checksum if the hub gave one.
    fn is_intact(
        &self,
        file: &RemoteFile,
        path: &Path,
        on_progress: &mut dyn FnMut(PullStage, u64),
    ) -> Result<bool, ModelError> {
        let mut input = File::open(path).map_err(ModelError::io(path))?;
        let mut hasher = Sha256::new();
        let mut done_bytes = 0;
        let mut buffer = vec![0; CHECKSUM_BUFFER_BYTES];
        loop {
            let count = input.read(&mut buffer).map_err(ModelError::io(path))?;
            if count == 0 {
                break;
            }
            ModelError::check(self.cancel)?;
            hasher.update(&buffer[..count]);
            done_bytes += count as u64;
            on_progress(PullStage::Checking, done_bytes);
        }
        let checksum = hex::encode(hasher.finalize());
        Ok(done_bytes == file.size && file.sha256().is_none_or(|expected| expected == checksum))
    }

    /// Builds a request for `path` under the endpoint, with the user's token if there is one.
    fn get(&self, path: &str) -> RequestBuilder {
        let request = self.client.get(format!("{}/{path}", self.settings.endpoint));
        match &self.settings.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    /// Sends a request, and turns a failing status into an error.
    fn send(&self, request: RequestBuilder) -> Result<Response, ModelError> {
        let response = self.wait(async { request.send().await })?;
        let status = response.status();
        if REFUSALS.contains(&status) {
            return Err(ModelError::Refused { name: self.name.to_owned(), status: status.as_u16() });
        }
        response.error_for_status().map_err(|error| self.request_failed(error))
    }

    /// Blocks until `work` ends or is cancelled.
    fn wait<T>(&self, work: impl Future<Output = reqwest::Result<T>>) -> Result<T, ModelError> {
        self.runtime.wait(self.cancel, work)?.map_err(|error| self.request_failed(error))
    }

    fn request_failed(&self, error: reqwest::Error) -> ModelError {
        hub_unreachable(self.settings, &error.without_url())
    }
}

/// Replaces `target` with a hard link to `source`, or with a copy where no link can be made.
fn link_or_copy(source: &Path, target: &Path) -> io::Result<()> {
    let _ = fs::remove_file(target);
    if fs::hard_link(source, target).is_err() {
        fs::copy(source, target)?;
    }
    Ok(())
}

fn hub_unreachable(settings: &HubSettings, error: &dyn std::error::Error) -> ModelError {
    ModelError::Unreachable { host: settings.endpoint.clone(), cause: root_cause(error) }
}
