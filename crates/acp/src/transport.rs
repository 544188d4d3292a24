//! Lines on standard input and output. A line that is too long or not UTF-8 costs only itself.

use agent_client_protocol::Lines;
use futures::{Sink, SinkExt, Stream};
use std::io::{self, BufRead, Read, Write};

/// Room for the largest image, in base64.
const LONGEST_LINE: u64 = 32_000_000;

pub fn standard() -> Lines<impl Sink<String, Error = io::Error>, impl Stream<Item = io::Result<String>>> {
    let (mut sender, incoming) = futures::channel::mpsc::channel(1);
    std::thread::spawn(move || {
        let (mut input, mut line) = (io::stdin().lock(), Vec::new());
        while let Ok(1..) = input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line) {
            if line.len() as u64 == LONGEST_LINE {
                let _ = input.skip_until(b'\n');
                line = format!("a line of over {} MB", LONGEST_LINE / 1_000_000).into();
            }
            let text =
                String::from_utf8_lossy(&std::mem::take(&mut line)).trim_start_matches('\u{FEFF}').trim().to_owned();
            if !text.is_empty() && futures::executor::block_on(sender.send(Ok(text))).is_err() {
                break;
            }
        }
    });
    let outgoing = futures::sink::unfold((), async |(), line: String| writeln!(io::stdout(), "{line}"));
    Lines::new(Box::pin(outgoing), incoming)
}
