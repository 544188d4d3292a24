//! Separates the `<think>` block with which some models open a reply, however the stream is cut.

use std::mem;

use crate::ChatEvent;

const OPENING_TAG: &str = "<think>";
const CLOSING_TAG: &str = "</think>";

/// The part of the reply that the stream has reached. The parts only ever follow each other in this order.
#[derive(Default, PartialEq, Eq)]
enum ReplyPart {
    /// Too little has come to tell whether the reply opens with a thought.
    #[default]
    Undecided,
    Thought,
    /// The thought has closed, and only whitespace has followed it.
    AfterThought,
    Answer,
}

/// Sorts the pieces of a streamed reply into its opening thought and its answer.
#[derive(Default)]
pub struct ThoughtSplitter {
    part: ReplyPart,
    /// Text that is held back because it may yet turn out to be part of a tag.
    pending: String,
}

impl ThoughtSplitter {
    /// Takes the next piece of the reply, and returns events for as much as can be sorted so far.
    pub fn push(&mut self, text: &str) -> Vec<ChatEvent> {
        self.pending += text;
        let mut events = Vec::new();
        // One piece may pass through several parts, so each step can lead into the next.
        if self.part == ReplyPart::Undecided {
            self.look_for_opening_tag();
        }
        if self.part == ReplyPart::Thought {
            events.push(ChatEvent::Thinking(self.take_thought()));
        }
        if self.part == ReplyPart::AfterThought {
            self.look_for_answer();
        }
        if self.part == ReplyPart::Answer {
            events.push(ChatEvent::Text(mem::take(&mut self.pending)));
        }
        events
    }

    /// Ends the reply, and returns the text that was still held back, unless it is blank.
    pub fn finish(self) -> Option<ChatEvent> {
        if self.pending.trim().is_empty() {
            None
        } else if self.part == ReplyPart::Thought {
            Some(ChatEvent::Thinking(self.pending))
        } else {
            Some(ChatEvent::Text(self.pending))
        }
    }

    fn look_for_opening_tag(&mut self) {
        let start = self.pending.trim_start();
        if let Some(thought) = start.strip_prefix(OPENING_TAG) {
            self.pending = thought.to_owned();
            self.part = ReplyPart::Thought;
        } else if !OPENING_TAG.starts_with(start) {
            self.part = ReplyPart::Answer;
        }
    }

    /// Removes and returns the pending text that is certain to belong to the thought.
    fn take_thought(&mut self) -> String {
        if let Some((thought, rest)) = self.pending.split_once(CLOSING_TAG) {
            let thought = thought.to_owned();
            self.pending = rest.to_owned();
            self.part = ReplyPart::AfterThought;
            return thought;
        }
        let partial_tag = self.pending.rfind('<').filter(|&at| CLOSING_TAG.starts_with(&self.pending[at..]));
        let end = partial_tag.unwrap_or(self.pending.len());
        self.pending.drain(..end).collect()
    }

    fn look_for_answer(&mut self) {
        let answer = self.pending.trim_start();
        if !answer.is_empty() {
            self.pending = answer.to_owned();
            self.part = ReplyPart::Answer;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Streams `reply` in pieces of `piece_size` characters, and returns its thought and its answer.
    fn split(reply: &str, piece_size: usize) -> (String, String) {
        let characters: Vec<char> = reply.chars().collect();
        let mut splitter = ThoughtSplitter::default();
        let mut events = Vec::new();
        for chunk in characters.chunks(piece_size) {
            let piece: String = chunk.iter().collect();
            events.extend(splitter.push(&piece));
        }
        events.extend(splitter.finish());

        let mut thought = String::new();
        let mut answer = String::new();
        for event in events {
            match event {
                ChatEvent::Thinking(text) => thought += &text,
                ChatEvent::Text(text) => answer += &text,
                ChatEvent::Reading { .. } => {}
            }
        }
        (thought, answer)
    }

    #[test]
    fn any_cut_of_a_reply_splits_alike() {
        for (reply, thought, answer) in [
            ("\n<think>a < é</think>\n\nYes", "a < é", "Yes"),
            ("  indented", "", "  indented"),
            ("The <think> tag</think>", "", "The <think> tag</think>"),
            ("<think>cut off </thi", "cut off </thi", ""),
            ("<thin", "", "<thin"),
        ] {
            let expected = (thought.to_owned(), answer.to_owned());
            for size in 1..=reply.len() {
                assert_eq!(split(reply, size), expected, "{reply:?} in pieces of {size}");
            }
        }
    }
}
