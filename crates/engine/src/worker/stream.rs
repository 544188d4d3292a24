//! Turns the bytes of tokens into text that is safe to show.
//!
//! Invariant: it never gives out half a character, or the beginning of a stop sequence, as shown text cannot be taken
//! back.

/// Buffers a reply's bytes until it is clear that they belong to its text.
pub struct TextStream {
    stop_sequences: Vec<String>,
    pending: Vec<u8>,
    /// The stop sequence that has come, with the rest of the token in which it ended.
    pub stopped_at: Option<String>,
}

impl TextStream {
    pub fn new(stop_sequences: Vec<String>) -> Self {
        Self { stop_sequences, pending: Vec::new(), stopped_at: None }
    }

    /// Takes a token's bytes, and returns the text that has become safe to show.
    pub fn push(&mut self, bytes: &[u8]) -> String {
        self.pending.extend(bytes);
        if let Some(start) = self.find_stop_sequence() {
            self.stopped_at = Some(String::from_utf8_lossy(&self.pending.split_off(start)).into_owned());
            return self.flush();
        }
        let safe_length = self.safe_length();
        let safe: Vec<u8> = self.pending.drain(..safe_length).collect();
        String::from_utf8_lossy(&safe).into_owned()
    }

    /// Returns all that has been held back.
    pub fn flush(&mut self) -> String {
        let rest = std::mem::take(&mut self.pending);
        String::from_utf8_lossy(&rest).into_owned()
    }

    fn stops(&self) -> impl Iterator<Item = &[u8]> {
        self.stop_sequences.iter().map(String::as_bytes).filter(|stop| !stop.is_empty())
    }

    /// Returns where the first whole stop sequence starts in the pending bytes.
    fn find_stop_sequence(&self) -> Option<usize> {
        (0..self.pending.len()).find(|&start| self.stops().any(|stop| self.pending[start..].starts_with(stop)))
    }

    /// Counts the pending bytes that stand before an unfinished character or the beginning of a stop sequence.
    fn safe_length(&self) -> usize {
        let must_wait = |tail: &[u8]| is_unfinished_character(tail) || self.stops().any(|stop| stop.starts_with(tail));
        let length = self.pending.len();
        (0..length).find(|&start| must_wait(&self.pending[start..])).unwrap_or(length)
    }
}

/// Returns whether `bytes` are the start of one UTF-8 character, which more bytes could complete.
fn is_unfinished_character(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_split_gives_the_same_text() {
        let bytes = "привет\n`` 世界\n```rest".as_bytes();
        for size in 1..bytes.len() {
            let mut stream = TextStream::new(vec!["\n```".to_owned()]);
            let mut text = String::new();
            for piece in bytes.chunks(size) {
                if stream.stopped_at.is_none() {
                    text += &stream.push(piece);
                }
            }
            assert_eq!((text.as_str(), stream.stopped_at.is_some()), ("привет\n`` 世界", true), "{size}");
        }
    }
}
