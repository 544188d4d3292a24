//! Starts the worker process.

use kinglet_model::ModelError;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

/// The first command-line argument that makes the binary call [`serve`](crate::serve).
pub const WORKER_ARGUMENT: &str = "__engine";

/// Says how to start the worker process. The platform's functions are handed in, since they live above this crate.
#[derive(Clone)]
pub struct WorkerLauncher {
    /// The path of a binary that calls [`serve`](crate::serve) when it is given [`WORKER_ARGUMENT`].
    pub program: PathBuf,
    /// Returns how many bytes of memory are free now.
    pub free_memory: fn() -> u64,
    /// Keeps the terminal's Ctrl+C from reaching the process that a command starts.
    pub detach: fn(&mut Command),
}

impl WorkerLauncher {
    /// Starts a worker with pipes for its standard input, output and error.
    pub(crate) fn spawn(&self) -> Result<Child, ModelError> {
        let mut command = Command::new(&self.program);
        command.arg(WORKER_ARGUMENT);
        // Every token sweeps all the weights, so with small pages much of the time goes on finding them.
        if std::env::var_os("GLIBC_TUNABLES").is_none() {
            command.env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        (self.detach)(&mut command);
        command.spawn().map_err(ModelError::io(&self.program))
    }
}
