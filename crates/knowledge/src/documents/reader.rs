//! Runs the parsers in a child process, where a panic, a loop or a bomb costs one document.
//!
//! The two processes talk through three files in a temporary folder: the job, its input and its output.

use kinglet_base::{Cancel, quote};
use kinglet_workspace::platform::free_memory;
use kinglet_workspace::{ExitReason, Limits, Shell, WorkspaceError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{fs, io};

use super::parse::parse;
use super::{Document, Format};
use crate::search_results::{SearchResult, parse_duckduckgo};
use crate::{KnowledgeError, KnowledgeResult};

/// The first argument that makes the binary call [`serve`].
pub const ARGUMENT: &str = "__read";
/// The size, in bytes, of the largest file that callers should give to a [`Reader`].
pub const MAX_DOCUMENT_BYTES: u64 = 100_000_000;

const TIMEOUT: Duration = Duration::from_secs(120);
/// The child may use this much memory, or half of what is free if that is less.
const MAX_MEMORY_BYTES: u64 = 1_000_000_000;

const JOB_FILE: &str = "job";
const INPUT_FILE: &str = "input";
const OUTPUT_FILE: &str = "output";

/// What the child is to parse its input as.
#[derive(Serialize, Deserialize)]
enum ReaderJob {
    Document(Format),
    /// The input is a page of results from DuckDuckGo.
    Results,
}

/// Parses untrusted files, each in a child process with limits on its time and memory.
pub struct Reader {
    /// A binary that calls [`serve`] when given [`ARGUMENT`].
    pub program: PathBuf,
    /// The shell that starts the child and enforces its limits.
    pub shell: Shell,
}

impl Reader {
    /// Parses `bytes` as a document in this `format`. An error calls the document `name`.
    pub fn document(&self, name: &str, format: Format, bytes: &[u8], cancel: &Cancel) -> KnowledgeResult<Document> {
        self.run(name, &ReaderJob::Document(format), bytes, cancel)
    }

    /// Parses a `page` of results from DuckDuckGo. An error calls the search engine `name`.
    pub(crate) fn duckduckgo_results(
        &self,
        name: &str,
        page: &[u8],
        cancel: &Cancel,
    ) -> KnowledgeResult<Vec<SearchResult>> {
        self.run(name, &ReaderJob::Results, page, cancel)
    }

    fn run<T: DeserializeOwned>(
        &self,
        name: &str,
        job: &ReaderJob,
        input: &[u8],
        cancel: &Cancel,
    ) -> KnowledgeResult<T> {
        let temporary = tempfile::tempdir().map_err(WorkspaceError::io(&std::env::temp_dir()))?;
        let folder = temporary.path();
        write_job(folder, job, input).map_err(WorkspaceError::io(folder))?;
        let command =
            format!("{} {ARGUMENT} {}", quote(&self.program.to_string_lossy()), quote(&folder.to_string_lossy()));
        let limits = Limits { time: TIMEOUT, silence: TIMEOUT, memory_bytes: MAX_MEMORY_BYTES.min(free_memory() / 2) };
        let ending = self.shell.run(&command, limits, cancel)?.ending;
        let output = read_output(folder).unwrap_or_else(|| Err(explain_missing_output(&ending)));
        output.map_err(|reason| KnowledgeError::Unreadable { name: name.to_owned(), reason })
    }
}

fn write_job(folder: &Path, job: &ReaderJob, input: &[u8]) -> io::Result<()> {
    fs::write(folder.join(JOB_FILE), serde_json::to_vec(job)?)?;
    fs::write(folder.join(INPUT_FILE), input)
}

/// Returns the parser's result, or `None` if the child did not live to write one.
fn read_output<T: DeserializeOwned>(folder: &Path) -> Option<Result<T, String>> {
    let json = fs::read(folder.join(OUTPUT_FILE)).ok()?;
    serde_json::from_slice(&json).ok()
}

/// Says why a child with this `ending` left no output, in words that read on from the document's name.
fn explain_missing_output(ending: &ExitReason) -> String {
    match ending {
        ExitReason::TimedOut | ExitReason::Silent => format!("was not read in {} s; split it", TIMEOUT.as_secs()),
        ExitReason::OutOfMemory => "needs too much memory to read; split it".to_owned(),
        _ => "is damaged, or nested too deeply to read; get a new copy of it".to_owned(),
    }
}

/// Does the job that a [`Reader`] has left in `folder`. This is all that the child process does.
pub fn serve(folder: &Path) -> ExitCode {
    match do_job(folder) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}

fn do_job(folder: &Path) -> io::Result<()> {
    let job = fs::read(folder.join(JOB_FILE))?;
    let input = fs::read(folder.join(INPUT_FILE))?;
    let output = match serde_json::from_slice::<ReaderJob>(&job)? {
        ReaderJob::Document(format) => serde_json::to_vec(&parse(format, input))?,
        ReaderJob::Results => serde_json::to_vec(&parse_duckduckgo(&String::from_utf8_lossy(&input)))?,
    };
    fs::write(folder.join(OUTPUT_FILE), output)
}
