//! A program's output in bounded memory: its beginning, its end, and a note of what fell between.

use std::collections::VecDeque;

const HEAD_BYTES: usize = 1 << 20;
const TAIL_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct BoundedOutput {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    pub total_bytes: u64,
}

impl BoundedOutput {
    pub fn push(&mut self, bytes: &[u8]) {
        self.total_bytes += bytes.len() as u64;
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
    }

    /// The last `count` bytes, or all if there are fewer.
    pub fn last(&self, count: usize) -> Vec<u8> {
        let mut last: Vec<_> = self.head.iter().chain(&self.tail).rev().take(count).copied().collect();
        last.reverse();
        last
    }

    /// With `\n` ending each line, and no escape sequences.
    pub fn into_text(mut self) -> String {
        let omitted = self.total_bytes - (self.head.len() + self.tail.len()) as u64;
        if omitted > 0 {
            self.head.extend(format!("\n[{omitted} bytes omitted]\n").bytes());
        }
        self.head.extend(self.tail);
        // The stripper drops tabs along with the other control characters.
        let text = String::from_utf8_lossy(&self.head);
        let plain = |part: &str| {
            if part.contains(|c: char| c.is_control() && c != '\n') {
                strip_ansi_escapes::strip_str(part)
            } else {
                part.to_owned()
            }
        };
        Vec::from_iter(text.split('\t').map(plain)).join("\t")
    }
}
