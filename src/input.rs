//! Standard input when it is not a terminal. It is read on a thread, since Ctrl+C does not end a read.

use kinglet_base::{Cancel, MAX_INPUT_BYTES};
use kinglet_protocol::{Event, Frontend, Progress};
use std::io::{self, BufRead, IsTerminal, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

const CANCEL_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// This is long enough for a program at the other end of a pipe to start.
const FIRST_BYTE_TIMEOUT: Duration = Duration::from_secs(1);
/// If reading takes longer than this, the user is told what Kinglet is waiting for.
const PROGRESS_DELAY: Duration = Duration::from_secs(1);
/// This is one byte more than the backend takes, so that it can refuse an input that is too large.
const MAX_READ_BYTES: u64 = MAX_INPUT_BYTES as u64 + 1;

/// Returns everything that is piped in.
///
/// Kinglet may inherit a pipe that is never written to or closed. So unless `is_expected` is set, the input counts as
/// empty if nothing arrives within [`FIRST_BYTE_TIMEOUT`].
pub fn read_piped(is_expected: bool, frontend: &dyn Frontend, cancel: &Cancel) -> Vec<u8> {
    if io::stdin().is_terminal() {
        return Vec::new();
    }
    let (start_sender, start) = mpsc::channel();
    let (contents_sender, contents) = mpsc::channel();
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        let _ = start_sender.send(input.fill_buf().is_ok());
        let mut bytes = Vec::new();
        let _ = input.take(MAX_READ_BYTES).read_to_end(&mut bytes);
        let _ = contents_sender.send(bytes);
    });
    if !is_expected && receive(&start, FIRST_BYTE_TIMEOUT, cancel).is_none() {
        let note = "Nothing came on standard input. To wait for it, put `-` last.";
        frontend.show(Event::Note(note.to_owned()));
        return Vec::new();
    }
    if let Some(bytes) = receive(&contents, PROGRESS_DELAY, cancel) {
        return bytes;
    }
    frontend.show(Event::Progress(Progress::Waiting("Reading standard input".to_owned())));
    receive(&contents, Duration::MAX, cancel).unwrap_or_default()
}

/// Yields each line with its line break, until the input ends or `cancel` fires.
pub fn lines(cancel: &Cancel) -> impl Iterator<Item = Vec<u8>> {
    let (sender, lines) = mpsc::sync_channel(0);
    std::thread::spawn(move || send_lines(&sender));
    std::iter::from_fn(move || receive(&lines, Duration::MAX, cancel))
}

/// Sends each line of standard input. Of a line that is too long, the start is sent and the rest skipped.
fn send_lines(sender: &SyncSender<Vec<u8>>) {
    let mut input = io::stdin().lock();
    let mut line = Vec::new();
    while let Ok(1..) = input.by_ref().take(MAX_READ_BYTES).read_until(b'\n', &mut line) {
        let is_whole = line.ends_with(b"\n");
        if sender.send(std::mem::take(&mut line)).is_err() {
            return;
        }
        if !is_whole && input.skip_until(b'\n').is_err() {
            return;
        }
    }
}

/// Waits for a value. Returns `None` if the sender has gone, on cancellation, or when `timeout` has passed.
fn receive<T>(receiver: &Receiver<T>, timeout: Duration, cancel: &Cancel) -> Option<T> {
    let started_at = Instant::now();
    while !cancel.is_cancelled() && started_at.elapsed() < timeout {
        match receiver.recv_timeout(CANCEL_POLL_INTERVAL) {
            Ok(value) => return Some(value),
            Err(RecvTimeoutError::Disconnected) => return None,
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
    None
}
