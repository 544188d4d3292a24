//! Turns token bytes into text that is safe to show: never half a character, and never the
//! beginning of a stop sequence.

pub struct TextStream<'a> {
    stop: &'a [String],
    held: Vec<u8>,
    pub stopped: bool,
}

impl<'a> TextStream<'a> {
    pub fn new(stop: &'a [String]) -> Self {
        Self { stop, held: Vec::new(), stopped: false }
    }

    pub fn push(&mut self, piece: &[u8]) -> String {
        self.held.extend(piece);
        let stops = || self.stop.iter().map(String::as_bytes).filter(|stop| !stop.is_empty());
        let first = |test: &dyn Fn(&[u8]) -> bool| (0..self.held.len()).find(|&i| test(&self.held[i..]));
        if let Some(at) = first(&|rest| stops().any(|stop| rest.starts_with(stop))) {
            self.held.truncate(at);
            self.stopped = true;
            return self.flush();
        }
        let unfinished_character =
            |rest: &[u8]| str::from_utf8(rest).is_err_and(|e| e.valid_up_to() == 0 && e.error_len().is_none());
        let ready = first(&|rest| unfinished_character(rest) || stops().any(|s| s.starts_with(rest)));
        let rest = self.held.split_off(ready.unwrap_or(self.held.len()));
        String::from_utf8_lossy(&std::mem::replace(&mut self.held, rest)).into_owned()
    }

    pub fn flush(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.held)).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_split_gives_the_same_text() {
        let stop = ["\n```".to_owned()];
        let bytes = "привет\n`` 世界\n```rest".as_bytes();
        for size in 1..bytes.len() {
            let mut stream = TextStream::new(&stop);
            let mut text = String::new();
            for piece in bytes.chunks(size) {
                if !stream.stopped {
                    text += &stream.push(piece);
                }
            }
            assert_eq!((text.as_str(), stream.stopped), ("привет\n`` 世界", true), "{size}");
        }
    }
}
