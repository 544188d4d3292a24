//! A request as it goes to a server, with its prefill healed.
//!
//! A prefill may end inside a token: many vocabularies join punctuation to the line break after it, and some join a
//! line break to the indentation after it. No model has seen such a token cut in two. So the prefill is sent without
//! its *tail*, the model writes that again in tokens of its own, and it is taken off the start of the reply.

use kinglet_base::estimate_tokens;
use lazy_regex::regex;
use std::time::Instant;

use crate::{ChatRequest, block_end};

/// A longer tail is a ruled line or the like, which a model would not write again exactly.
const MAX_TAIL_BYTES: usize = 32;
/// How many of the likeliest tokens a server is asked for at each place.
pub const ALTERNATIVES: usize = 10;

/// What a server is asked to write, and how its replies are to be cut.
#[derive(Clone)]
pub struct Order {
    /// The request to send. It has an `infill` only if that is to be used.
    pub request: ChatRequest,
    /// What was taken off the prefill, and so has to begin each reply.
    pub tail: String,
    /// The stop sequences that the server is not told of, since it could find them in the tail.
    own_stops: Vec<String>,
    /// How many replies to write at once.
    pub count: usize,
    /// If given, the log-probability of each token is wanted, with this many of the likeliest.
    pub alternatives: Option<usize>,
    /// The tokens to keep out of the replies, where the server can do that.
    pub banned: Vec<String>,
    /// If given, a reply ends with the definition whose heading is indented by this much.
    pub depth: Option<usize>,
    /// If given, replies are cut off at this time.
    pub deadline: Option<Instant>,
}

impl Order {
    /// Makes the order for one reply to `request`.
    pub fn new(request: &ChatRequest) -> Self {
        Self {
            request: request.clone(),
            tail: String::new(),
            own_stops: Vec::new(),
            count: 1,
            alternatives: request.wants_logprobs.then_some(ALTERNATIVES),
            banned: Vec::new(),
            depth: None,
            deadline: None,
        }
    }

    /// Takes the tail off the text that the model is to continue.
    pub fn healed(mut self) -> Self {
        let request = &mut self.request;
        // The grammar of a schema or of a call would not let the model write the tail.
        if request.schema.is_some() || !request.tools.is_empty() {
            return self;
        }
        let begun = request.infill.as_mut().map_or(&mut request.prefill, |infill| &mut infill.prefix);
        let tail = begun.split_off(tail_start(begun));
        if !tail.is_empty() {
            request.max_tokens += estimate_tokens(&tail);
        }
        self.own_stops = request.stop.extract_if(.., |stop| may_begin_in(&tail, stop)).collect();
        self.banned.retain(|token| !tail.contains(token));
        self.tail = tail;
        self
    }
}

/// Returns the offset of the last punctuation and white space of `begun`, or its length if none is to be taken off.
fn tail_start(begun: &str) -> usize {
    let tail = regex!(r" ?[^\s\p{L}\p{M}\p{N}]*\s*\z").find(begun);
    // Something has to be left, or the model would not be continuing a reply at all.
    let tail = tail.filter(|tail| tail.start() > 0 && tail.len() <= MAX_TAIL_BYTES);
    tail.map_or(begun.len(), |tail| tail.start())
}

/// Whether a match of `stop` could begin inside `tail`.
fn may_begin_in(tail: &str, stop: &str) -> bool {
    tail.contains(stop) || tail.char_indices().any(|(start, _)| stop.starts_with(&tail[start..]))
}

/// The text of one reply as it arrives, which is passed on without the order's tail.
pub struct Continuation<'a> {
    order: &'a Order,
    /// All that the model has written, with the tail, up to any of the order's own stops.
    pub written: String,
    /// How many bytes after the tail have been passed on.
    passed: usize,
    /// Whether the rest of the reply is of no use.
    pub has_ended: bool,
}

impl<'a> Continuation<'a> {
    pub fn new(order: &'a Order) -> Self {
        Self { order, written: String::new(), passed: 0, has_ended: false }
    }

    /// Returns what follows the tail, or `None` if the model has not written the tail.
    pub fn text(&self) -> Option<&str> {
        self.written.strip_prefix(&self.order.tail)
    }

    /// Takes the next piece, and returns as much new text as is certain to belong to the reply.
    pub fn push(&mut self, piece: &str) -> &str {
        if self.has_ended {
            return "";
        }
        self.written += piece;
        let Order { tail, own_stops, depth, .. } = self.order;
        let Some(text) = self.written.strip_prefix(tail) else {
            self.has_ended = !tail.starts_with(&self.written);
            return "";
        };
        let unpassed = &text[self.passed..];
        if let Some(stop) = own_stops.iter().filter_map(|stop| unpassed.find(stop)).min() {
            self.written.truncate(tail.len() + self.passed + stop);
            self.has_ended = true;
            return self.flush();
        }
        self.has_ended = depth.is_some_and(|depth| block_end(text, depth).is_some());
        let mut starts = unpassed.char_indices().map(|(start, _)| start);
        let partial_stop = starts.find(|&start| own_stops.iter().any(|stop| stop.starts_with(&unpassed[start..])));
        self.pass(partial_stop.unwrap_or(unpassed.len()))
    }

    /// Returns the text that was held back because it might have become a stop sequence.
    pub fn flush(&mut self) -> &str {
        self.pass(self.text().unwrap_or_default().len() - self.passed)
    }

    fn pass(&mut self, length: usize) -> &str {
        let start = self.passed;
        self.passed += length;
        &self.text().unwrap_or_default()[start..self.passed]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn healed(prefill: &str, stop: &[&str]) -> Order {
        let stop = stop.iter().map(|stop| stop.to_string()).collect();
        Order::new(&ChatRequest { prefill: prefill.to_owned(), stop, ..ChatRequest::new(Vec::new()) }).healed()
    }

    #[test]
    fn the_tail_is_the_last_punctuation_and_white_space() {
        for (sent, tail) in [
            ("```python\ndef f(x", "):"),
            ("```python", "\n"),
            ("def f(x", "):\n    "),
            ("total", " = "),
            ("f();\n   ", " }\n"),
            ("é", "…"),
            ("    if", ""),
            ("```\n", ""),
            ("title ========================================\n", ""),
        ] {
            let order = healed(&format!("{sent}{tail}"), &[]);
            assert_eq!((order.request.prefill.as_str(), order.tail.as_str()), (sent, tail));
        }
    }

    #[test]
    fn a_server_is_not_told_of_stops_that_it_could_find_in_the_tail() {
        assert_eq!(healed("f():\n", &["\n", "```", "\n\n", ":"]).request.stop, ["```"]);
    }

    #[test]
    fn a_reply_goes_on_exactly_from_the_prefill_however_it_is_cut() {
        for (written, expected) in [
            ("():\n    é\n    b", Some("    é\n    b")),
            ("():\n\n    a\n\nb", Some("\n    a")),
            ("():\n    a\n", Some("    a\n")),
            ("():\n", Some("")),
            ("(x):\n", None),
            ("()", None),
        ] {
            let order = healed("def f():\n", &["\n\n"]);
            let characters: Vec<char> = written.chars().collect();
            for size in 1..=characters.len() {
                let mut continuation = Continuation::new(&order);
                let mut passed = String::new();
                for piece in characters.chunks(size) {
                    passed += continuation.push(&String::from_iter(piece));
                }
                passed += continuation.flush();
                assert_eq!(continuation.text(), expected, "{written:?} in pieces of {size}");
                assert_eq!(passed, expected.unwrap_or_default());
            }
        }
    }
}
