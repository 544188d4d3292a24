//! Separates the thought with which some models open a reply, however the stream is cut.

use std::mem;

use crate::ChatEvent;

/// The tokens that a reply gets on top of its own length if its model cannot be kept from thinking.
pub const THINKING_ALLOWANCE: usize = 2048;
/// The opening and closing tags between which models think.
const TAGS: [(&str, &str); 5] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
];

/// Closes the thought that a chat template has opened at the end of `prompt`. Returns whether there was one.
pub(crate) fn close_open_thought(prompt: &mut String) -> bool {
    let Some((_, closing)) = TAGS.into_iter().find(|(opening, _)| prompt.trim_end().ends_with(opening)) else {
        return false;
    };
    prompt.truncate(prompt.trim_end().len());
    *prompt += &format!("\n\n{closing}\n\n");
    true
}

/// Returns the answer of a reply that begins inside a thought, because its chat template wrote the opening tag.
///
/// Returns `None` for any other reply, even if it speaks of the closing tag or has it in code.
pub fn answer_after_unopened_thought(reply: &str) -> Option<&str> {
    TAGS.into_iter().find_map(|(opening, closing)| {
        let mut splits = reply.match_indices(closing).map(|(at, _)| (&reply[..at], &reply[at + closing.len()..]));
        let (thought, answer) = splits.find(|(before, after)| is_end_of_thought(before, after))?;
        (!thought.contains(opening)).then(|| answer.trim_start())
    })
}

/// Judges a closing tag by the text around it.
fn is_end_of_thought(before: &str, after: &str) -> bool {
    let fences = before.lines().filter(|line| ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence)));
    let line = before.rsplit('\n').next().unwrap_or_default();
    let is_in_code = fences.count() % 2 == 1 || line.matches('`').count() % 2 == 1;
    let ends_line = after.lines().next().unwrap_or_default().trim().is_empty();
    // A sentence that speaks of the tag has a space or a quotation mark beside it.
    let follows_thought = line.is_empty() || line.ends_with(['.', '!', '?', '。']);
    let is_glued_to_word = line.ends_with(char::is_alphanumeric);
    let leads_into_answer = after.starts_with(|first: char| !first.is_whitespace() && !"\"',.)".contains(first));
    !is_in_code && ((follows_thought && (ends_line || leads_into_answer)) || (is_glued_to_word && ends_line))
}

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
    /// The tag that will end the thought, once one has been opened.
    closing_tag: &'static str,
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
        // A reply begins with a closing tag if the template opened a thought, and the model had none.
        let opened = TAGS.into_iter().find_map(|(opening, closing)| {
            let is_closed = start.strip_prefix(closing).is_some_and(|rest| rest.starts_with('\n'));
            let thought = start.strip_prefix(opening).or(is_closed.then_some(start))?;
            Some((thought, closing))
        });
        if let Some((thought, closing)) = opened {
            self.pending = thought.to_owned();
            self.closing_tag = closing;
            self.part = ReplyPart::Thought;
        } else if !TAGS.iter().any(|(opening, closing)| opening.starts_with(start) || closing.starts_with(start)) {
            self.part = ReplyPart::Answer;
        }
    }

    /// Removes and returns the pending text that is certain to belong to the thought.
    fn take_thought(&mut self) -> String {
        if let Some((thought, rest)) = self.pending.split_once(self.closing_tag) {
            let thought = thought.to_owned();
            self.pending = rest.to_owned();
            self.part = ReplyPart::AfterThought;
            return thought;
        }
        let partial_tag =
            self.pending.rfind(['<', '[']).filter(|&at| self.closing_tag.starts_with(&self.pending[at..]));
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
    fn a_closing_tag_alone_ends_a_thought_unless_it_is_only_mentioned() {
        for (reply, answer) in [
            ("Let me see.\n</think>\n\nFix the sum", Some("Fix the sum")),
            ("Let me see.</think>Fix the sum", Some("Fix the sum")),
            ("so a fix</think>\r\nFix the sum", Some("Fix the sum")),
            ("Try\n```\nx\n```\nor `</think>`\n</think>\nUse </think> here", Some("Use </think> here")),
            ("Hm\n</thinking>\nYes", Some("Yes")),
            ("Strip the </think> tag", None),
            ("Strip a stray </think>\n\nIt leaked.", None),
            ("Tags:\n</think> ends a thought", None),
            ("text.split(\"</think>\")", None),
            ("reply = \"Hm.</think>\"", None),
            ("Like `Hm.</think>Yes`", None),
            ("Like this:\n```\nHm\n</think>\n```\nSee?", None),
            ("Like this:\n\n    </think>\n", None),
            ("Like this:\n<think>\nHm\n</think>\nYes", None),
        ] {
            assert_eq!(answer_after_unopened_thought(reply), answer, "{reply:?}");
        }
    }

    #[test]
    fn any_cut_of_a_reply_splits_alike() {
        for (reply, thought, answer) in [
            ("\n<think>a < é</think>\n\nYes", "a < é", "Yes"),
            ("  indented", "", "  indented"),
            ("The <think> tag</think>", "", "The <think> tag</think>"),
            ("<think>cut off </thi", "cut off </thi", ""),
            ("<thin", "", "<thin"),
            ("<thinking>a</think>b</thinking>\nYes", "a</think>b", "Yes"),
            ("[THINK]a[0][/THINK]Yes", "a[0]", "Yes"),
            ("\n</think>\n\nYes", "", "Yes"),
            ("</think> ends it", "", "</think> ends it"),
            ("[1, 2]", "", "[1, 2]"),
        ] {
            let expected = (thought.to_owned(), answer.to_owned());
            for size in 1..=reply.len() {
                assert_eq!(split(reply, size), expected, "{reply:?} in pieces of {size}");
            }
        }
    }
}
