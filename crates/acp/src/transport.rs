//! Carries the protocol's messages as lines on standard input and output.
//!
//! A line that is too long or is not UTF-8 does not end the connection, or affect the lines after it.

use agent_client_protocol::Lines;
use futures::channel::mpsc;
use futures::{Sink, SinkExt, Stream};
use std::io::{self, BufRead, Read, Write};

const MEGABYTE: u64 = 1_000_000;
/// This leaves room for the largest image, in base64.
const MAX_LINE_BYTES: u64 = 32 * MEGABYTE;
const BYTE_ORDER_MARK: char = '\u{FEFF}';

/// Starts to read standard input on a thread, and returns the transport for both directions.
pub fn stdio() -> Lines<impl Sink<String, Error = io::Error>, impl Stream<Item = io::Result<String>>> {
    let (sender, incoming) = mpsc::channel(1);
    std::thread::spawn(move || forward_lines(sender));
    let outgoing = futures::sink::unfold((), async |(), line: String| writeln!(io::stdout(), "{line}"));
    Lines::new(Box::pin(outgoing), incoming)
}

/// Sends each line of standard input that is not blank, until either end closes.
fn forward_lines(mut sender: mpsc::Sender<io::Result<String>>) {
    let mut input = io::stdin().lock();
    while let Some(line) = read_line(&mut input) {
        let text = line.trim_start_matches(BYTE_ORDER_MARK).trim();
        if !text.is_empty() && futures::executor::block_on(sender.send(Ok(text.to_owned()))).is_err() {
            break;
        }
    }
}

/// Returns the next line, or `None` at the end or at an error.
///
/// A line that is too long is replaced by a short description. That is not JSON, so it is rejected as a parse error.
fn read_line(input: &mut impl BufRead) -> Option<String> {
    let mut line = Vec::new();
    let length = input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok()?;
    if length == 0 {
        return None;
    }
    if length as u64 == MAX_LINE_BYTES {
        let _ = input.skip_until(b'\n');
        return Some(format!("a line of over {} MB", MAX_LINE_BYTES / MEGABYTE));
    }
    Some(String::from_utf8_lossy(&line).into_owned())
}
