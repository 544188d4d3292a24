//! Runs the parsers in a child process, where a panic, a loop or a bomb costs one document.

use kinglet_model::Cancel;
use kinglet_workspace::platform::{free_memory, quote};
use kinglet_workspace::{Ending, Limits, Shell, WorkspaceError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use super::{Document, Format, parse};
use crate::web::{Found, duckduckgo_results};
use crate::{KnowledgeError, Known};

/// The first argument that makes the binary call [`serve`].
pub const ARGUMENT: &str = "__read";
pub const LARGEST_DOCUMENT: u64 = 100_000_000;
const TIME: Duration = Duration::from_secs(120);
const MOST_MEMORY: u64 = 1_000_000_000;

#[derive(Serialize, Deserialize)]
enum Job {
    Document(Format),
    Results,
}

pub struct Reader {
    /// A binary that calls [`serve`] when given [`ARGUMENT`].
    pub program: PathBuf,
    pub shell: Shell,
}

impl Reader {
    pub fn document(&self, name: &str, format: Format, bytes: &[u8], cancel: &Cancel) -> Known<Document> {
        self.run(name, &Job::Document(format), bytes, cancel)
    }

    pub(crate) fn results(&self, name: &str, page: &[u8], cancel: &Cancel) -> Known<Vec<Found>> {
        self.run(name, &Job::Results, page, cancel)
    }

    fn run<T: DeserializeOwned>(&self, name: &str, job: &Job, bytes: &[u8], cancel: &Cancel) -> Known<T> {
        let folder = tempfile::tempdir().map_err(WorkspaceError::io(&std::env::temp_dir()))?;
        let at = |file| folder.path().join(file);
        let write = || fs::write(at("job"), serde_json::to_vec(job)?).and_then(|()| fs::write(at("input"), bytes));
        write().map_err(WorkspaceError::io(folder.path()))?;
        let [program, folder] = [&self.program, folder.path()].map(|path| quote(&path.to_string_lossy()));
        let limits = Limits { time: TIME, silence: TIME, memory_bytes: MOST_MEMORY.min(free_memory() / 2) };
        let ending = self.shell.run(&format!("{program} {ARGUMENT} {folder}"), limits, cancel)?.ending;
        let output = fs::read(at("output")).ok().and_then(|output| serde_json::from_slice(&output).ok());
        let output: Result<T, String> = output.unwrap_or_else(|| {
            Err(match ending {
                Ending::TimedOut | Ending::Silent => format!("was not read in {} s; split it", TIME.as_secs()),
                Ending::OutOfMemory => "needs too much memory to read; split it".to_owned(),
                _ => "is damaged, or nested too deeply to read; get a new copy of it".to_owned(),
            })
        });
        output.map_err(|why| KnowledgeError::Unreadable(name.to_owned(), why))
    }
}

/// Does the job that [`Reader`] has left in `folder`.
pub fn serve(folder: &Path) -> ExitCode {
    let work = || {
        let (job, input) = (fs::read(folder.join("job"))?, fs::read(folder.join("input"))?);
        let output = match serde_json::from_slice(&job)? {
            Job::Document(format) => serde_json::to_vec(&parse(format, input)),
            Job::Results => serde_json::to_vec(&duckduckgo_results(&String::from_utf8_lossy(&input))),
        };
        fs::write(folder.join("output"), output?)
    };
    if work().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
