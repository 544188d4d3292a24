//! Standard input when it is not a terminal. It is read on a thread, since Ctrl+C does not end a read.

use kinglet_core::{Event, Frontend, LARGEST_INPUT, Progress};
use kinglet_model::Cancel;
use std::io::{self, BufRead, IsTerminal, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(20);
/// Long enough for a program at the other end of a pipe to start.
const FIRST_BYTE: Duration = Duration::from_secs(1);
/// One byte more than core takes, so that it can refuse.
const MOST_READ: u64 = LARGEST_INPUT as u64 + 1;

/// `None` at the end, on cancellation, or when `wait` has passed.
fn receive<T>(receiver: &Receiver<T>, wait: Duration, cancel: &Cancel) -> Option<T> {
    let started = Instant::now();
    while !cancel.is_cancelled() && started.elapsed() < wait {
        match receiver.recv_timeout(POLL) {
            Err(RecvTimeoutError::Timeout) => {}
            received => return received.ok(),
        }
    }
    None
}

/// Everything piped in. Unless `is_awaited`, an input that stays open and silent counts as empty.
pub fn piped(is_awaited: bool, frontend: &dyn Frontend, cancel: &Cancel) -> Vec<u8> {
    if io::stdin().is_terminal() {
        return Vec::new();
    }
    let ((began, has_begun), (finished, whole)) = (mpsc::channel(), mpsc::channel());
    std::thread::spawn(move || {
        let (mut input, mut bytes) = (io::stdin().lock(), Vec::new());
        let _ = began.send(input.fill_buf().is_ok());
        let _ = input.take(MOST_READ).read_to_end(&mut bytes);
        let _ = finished.send(bytes);
    });
    if !is_awaited && receive(&has_begun, FIRST_BYTE, cancel).is_none() {
        frontend
            .show(Event::Note("Nothing came on standard input. To wait for it, put `-` after the prompt.".to_owned()));
        return Vec::new();
    }
    receive(&whole, FIRST_BYTE, cancel).unwrap_or_else(|| {
        frontend.show(Event::Progress(Progress::Waiting("Reading standard input".to_owned())));
        receive(&whole, Duration::MAX, cancel).unwrap_or_default()
    })
}

/// Each line with its line break.
pub fn lines(cancel: &Cancel) -> impl Iterator<Item = Vec<u8>> {
    let (sender, lines) = mpsc::sync_channel(0);
    std::thread::spawn(move || {
        let (mut input, mut line) = (io::stdin().lock(), Vec::new());
        while let Ok(1..) = input.by_ref().take(MOST_READ).read_until(b'\n', &mut line) {
            let is_whole = line.ends_with(b"\n");
            if sender.send(line.clone()).is_err() || (!is_whole && input.skip_until(b'\n').is_err()) {
                break;
            }
            line.clear();
        }
    });
    std::iter::from_fn(move || receive(&lines, Duration::MAX, cancel))
}
