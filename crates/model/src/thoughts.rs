//! Separates the `<think>` block with which some models open a reply, however the stream is cut.

use crate::ChatEvent;

const OPENING: &str = "<think>";
const CLOSING: &str = "</think>";

#[derive(Default)]
enum Place {
    #[default]
    Start,
    Thought,
    AfterThought,
    Answer,
}

#[derive(Default)]
pub struct ThoughtSplitter {
    place: Place,
    /// What may yet turn out to be part of a tag.
    held: String,
}

impl ThoughtSplitter {
    pub fn push(&mut self, text: &str) -> Vec<ChatEvent> {
        self.held += text;
        let mut events = Vec::new();
        loop {
            let start = self.held.trim_start();
            (self.place, self.held) = match self.place {
                Place::Start if start.starts_with(OPENING) => (Place::Thought, start[OPENING.len()..].to_owned()),
                Place::Start if OPENING.starts_with(start) => return events,
                Place::Start => (Place::Answer, std::mem::take(&mut self.held)),
                Place::Thought => match self.held.split_once(CLOSING) {
                    Some((thought, rest)) => {
                        events.push(ChatEvent::Thinking(thought.to_owned()));
                        (Place::AfterThought, rest.to_owned())
                    }
                    None => {
                        let tag = self.held.rfind('<').filter(|&at| CLOSING.starts_with(&self.held[at..]));
                        let sure = self.held.drain(..tag.unwrap_or(self.held.len()));
                        events.push(ChatEvent::Thinking(sure.collect()));
                        return events;
                    }
                },
                Place::AfterThought if start.is_empty() => return events,
                Place::AfterThought => (Place::Answer, start.to_owned()),
                Place::Answer => {
                    events.push(ChatEvent::Text(std::mem::take(&mut self.held)));
                    return events;
                }
            };
        }
    }

    pub fn finish(self) -> Option<ChatEvent> {
        match self.place {
            _ if self.held.trim().is_empty() => None,
            Place::Thought => Some(ChatEvent::Thinking(self.held)),
            _ => Some(ChatEvent::Text(self.held)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_cut_of_a_reply_splits_alike() {
        for (reply, thought, answer) in [
            ("\n<think>a < é</think>\n\nYes", "a < é", "Yes"),
            ("  indented", "", "  indented"),
            ("The <think> tag</think>", "", "The <think> tag</think>"),
            ("<think>cut off </thi", "cut off </thi", ""),
            ("<thin", "", "<thin"),
        ] {
            for size in 1..=reply.len() {
                let (mut splitter, characters) = (ThoughtSplitter::default(), Vec::from_iter(reply.chars()));
                let mut events: Vec<_> =
                    characters.chunks(size).flat_map(|chunk| splitter.push(&String::from_iter(chunk))).collect();
                events.extend(splitter.finish());
                let mut split = (String::new(), String::new());
                for event in events {
                    match event {
                        ChatEvent::Thinking(text) => split.0 += &text,
                        ChatEvent::Text(text) => split.1 += &text,
                        ChatEvent::Reading { .. } => {}
                    }
                }
                assert_eq!(split, (thought.to_owned(), answer.to_owned()), "{reply:?} in pieces of {size}");
            }
        }
    }
}
