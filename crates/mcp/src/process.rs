//! A server that runs as a child process, and the end of its log, which explains why it stopped.

use kinglet_workspace::{Service, Shell};
use std::io::Read;
use std::process::{ChildStderr, ChildStdin, ChildStdout};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crate::definition::ServerDefinition;
use crate::error::McpError;

/// This much of the end of a server's standard error is kept.
const LOG_TAIL_BYTES: usize = 400;
const READ_BUFFER_BYTES: usize = 4096;
/// A server that has been stopped gets this long to close its standard error.
const LOG_TIMEOUT: Duration = Duration::from_millis(500);

/// A running server, which is stopped when this is dropped.
pub struct ServerProcess {
    service: Service,
    /// Receives the end of the server's standard error, once that has closed.
    log_tail: Receiver<String>,
}

impl ServerProcess {
    pub fn start(definition: &ServerDefinition, shell: &Shell) -> Result<Self, McpError> {
        let mut service =
            shell.serve(&definition.line(), &definition.env).map_err(|error| McpError::failed_to_start(&error))?;
        let (sender, log_tail) = mpsc::channel();
        if let Some(stderr) = service.child.stderr.take() {
            std::thread::spawn(move || {
                let _ = sender.send(read_tail(stderr));
            });
        }
        Ok(Self { service, log_tail })
    }

    /// Hands over the server's standard output and input, which can be done only once.
    pub fn take_pipes(&mut self) -> Option<(ChildStdout, ChildStdin)> {
        let child = &mut self.service.child;
        child.stdout.take().zip(child.stdin.take())
    }

    /// Stops the server, and returns the end of its log if it wrote one.
    pub fn stop_and_read_log(self) -> Option<String> {
        drop(self.service);
        self.log_tail.recv_timeout(LOG_TIMEOUT).ok().filter(|tail| !tail.is_empty())
    }
}

/// Reads `stderr` until it closes, and returns its last words on one line.
fn read_tail(mut stderr: ChildStderr) -> String {
    let mut tail: Vec<u8> = Vec::new();
    let mut buffer = [0; READ_BUFFER_BYTES];
    while let Ok(count @ 1..) = stderr.read(&mut buffer) {
        tail.extend_from_slice(&buffer[..count]);
        let excess = tail.len().saturating_sub(LOG_TAIL_BYTES);
        tail.drain(..excess);
    }
    let text = String::from_utf8_lossy(&tail);
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ")
}
