//! Streams a reply, turning masks back into secrets and separating the model's thinking from its text.

use kinglet_base::Cancel;
use kinglet_model::{ChatEvent, ChatRequest, Model, ModelError, Reply, ThoughtSplitter, answer_after_unopened_thought};
use std::cell::RefCell;

use crate::masks::Masks;

/// The outcome of one request to a model.
pub(super) struct Streamed {
    /// The reply, whose text is without any thinking.
    pub(super) result: Result<Reply, ModelError>,
    /// Whether any text or thinking was passed on, even if the reply then failed.
    pub(super) is_shown: bool,
    /// Whether the model thought before it answered.
    pub(super) has_thought: bool,
}

impl Streamed {
    /// Makes the outcome of a request that shows nothing while it runs.
    pub(super) fn silent(result: Result<Reply, ModelError>) -> Self {
        Self { result, is_shown: false, has_thought: false }
    }
}

/// Sends `request`, and passes each piece of the reply to `on_event`.
///
/// A thought without an opening tag is known for one only at its end. It is passed on as text, but is not in the result.
pub(super) fn chat(
    model: &mut dyn Model,
    request: &ChatRequest,
    masks: &RefCell<Masks>,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(ChatEvent),
) -> Streamed {
    let mut sink = ReplySink { on_event, text: String::new(), is_shown: false, has_thought: false };
    let mut splitter = ThoughtSplitter::default();
    // Thinking can only come at the start of a reply, and a prefilled reply is already past its start.
    let may_think_aloud = request.prefill.is_empty();
    let result = chat_unmasked(model, request, masks, cancel, &mut |event| match event {
        ChatEvent::Text(piece) if may_think_aloud => sink.pass_all(splitter.push(&piece)),
        other => sink.pass(other),
    });
    sink.pass_all(splitter.finish());
    if may_think_aloud {
        sink.drop_unopened_thought();
    }
    let ReplySink { text, is_shown, has_thought, .. } = sink;
    Streamed { result: result.map(|reply| with_text(reply, text)), is_shown, has_thought }
}

/// Replaces a reply's text. Its tokens are places in the old text, so they go if the new one differs.
fn with_text(mut reply: Reply, text: String) -> Reply {
    if text != reply.text {
        reply.tokens.clear();
    }
    Reply { text, ..reply }
}

/// Passes events on, and keeps the text.
struct ReplySink<'e> {
    on_event: &'e mut dyn FnMut(ChatEvent),
    text: String,
    is_shown: bool,
    has_thought: bool,
}

impl ReplySink<'_> {
    fn pass(&mut self, event: ChatEvent) {
        match &event {
            ChatEvent::Text(piece) | ChatEvent::Thinking(piece) if piece.is_empty() => return,
            ChatEvent::Text(piece) => self.text += piece,
            ChatEvent::Thinking(piece) => self.has_thought |= !piece.trim().is_empty(),
            ChatEvent::Reading { .. } => {}
        }
        self.is_shown |= !matches!(event, ChatEvent::Reading { .. });
        (self.on_event)(event);
    }

    /// Keeps only the answer, if the text began inside a thought. A reply has only one thought.
    fn drop_unopened_thought(&mut self) {
        if !self.has_thought
            && let Some(answer) = answer_after_unopened_thought(&self.text)
        {
            self.text = answer.to_owned();
            self.has_thought = true;
        }
    }

    fn pass_all(&mut self, events: impl IntoIterator<Item = ChatEvent>) {
        for event in events {
            self.pass(event);
        }
    }
}

/// Gets the reply, with the secrets in place of any masks that the model has copied into its text or its calls.
fn chat_unmasked(
    model: &mut dyn Model,
    request: &ChatRequest,
    masks: &RefCell<Masks>,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(ChatEvent),
) -> Result<Reply, ModelError> {
    let mut held_back = String::new();
    let result = model.chat(request, cancel, &mut |event| match event {
        ChatEvent::Text(piece) => {
            held_back += &piece;
            let revealed = masks.borrow_mut().reveal_whole(&mut held_back);
            on_event(ChatEvent::Text(revealed));
        }
        other => on_event(other),
    });
    on_event(ChatEvent::Text(held_back));
    let mut reply = result?;
    for call in &mut reply.calls {
        call.arguments = masks.borrow_mut().reveal_in_json(&call.arguments);
    }
    Ok(reply)
}
