//! A program's output in bounded memory: its beginning, its end, and a note of what fell between.

use std::collections::VecDeque;

/// How much of the output's beginning is kept.
const HEAD_BYTES: usize = 1 << 20;
/// How much of the output's end is kept.
const TAIL_BYTES: usize = 1 << 20;

/// Collects a program's output, keeping only its first and last mebibyte.
#[derive(Default)]
pub struct BoundedOutput {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// How many bytes the program has printed, including those that were not kept.
    pub total_bytes: u64,
}

impl BoundedOutput {
    /// Appends bytes, and forgets what no longer fits from the middle.
    pub fn push(&mut self, bytes: &[u8]) {
        self.total_bytes += bytes.len() as u64;
        let room_in_head = HEAD_BYTES - self.head.len();
        let (head, tail) = bytes.split_at(bytes.len().min(room_in_head));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
    }

    /// Returns the last `count` bytes, or all if there are fewer.
    pub fn last(&self, count: usize) -> Vec<u8> {
        let mut last: Vec<_> = self.head.iter().chain(&self.tail).rev().take(count).copied().collect();
        last.reverse();
        last
    }

    /// Returns the output with `\n` ending each line, no escape sequences, and a note where bytes were left out.
    pub fn into_text(mut self) -> String {
        let omitted = self.total_bytes - (self.head.len() + self.tail.len()) as u64;
        if omitted > 0 {
            self.head.extend(format!("\n[{omitted} bytes omitted]\n").bytes());
        }
        self.head.extend(self.tail);
        // The stripper drops tabs along with the other control characters, so it is given the text between them.
        let text = String::from_utf8_lossy(&self.head);
        let parts: Vec<String> = text.split('\t').map(without_escapes).collect();
        parts.join("\t")
    }
}

/// Removes escape sequences, and every control character but `\n`.
fn without_escapes(text: &str) -> String {
    if text.contains(|character: char| character.is_control() && character != '\n') {
        strip_ansi_escapes::strip_str(text)
    } else {
        text.to_owned()
    }
}
