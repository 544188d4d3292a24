//! Streams a reply, turning masks back into secrets and separating the model's thinking from its text.

use kinglet_base::Cancel;
use kinglet_model::{ChatEvent, ChatRequest, Model, ModelError, Reply, ThoughtSplitter};
use std::cell::RefCell;

use crate::masks::Masks;

/// The outcome of one request to a model.
pub(super) struct Streamed {
    /// The reply, whose text is without any thinking.
    pub(super) result: Result<Reply, ModelError>,
    /// Whether any text or thinking was passed on, even if the reply then failed.
    pub(super) is_shown: bool,
}

/// Sends `request`, and passes each piece of the reply to `on_event`.
pub(super) fn chat(
    model: &mut dyn Model,
    request: &ChatRequest,
    masks: &RefCell<Masks>,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(ChatEvent),
) -> Streamed {
    let mut sink = ReplySink { on_event, text: String::new(), is_shown: false };
    let mut splitter = ThoughtSplitter::default();
    // Thinking can only come at the start of a reply, and a prefilled reply is already past its start.
    let may_think_aloud = request.prefill.is_empty();
    let result = chat_unmasked(model, request, masks, cancel, &mut |event| match event {
        ChatEvent::Text(piece) if may_think_aloud => sink.pass_all(splitter.push(&piece)),
        other => sink.pass(other),
    });
    sink.pass_all(splitter.finish());
    let ReplySink { text, is_shown, .. } = sink;
    Streamed { result: result.map(|reply| Reply { text, ..reply }), is_shown }
}

/// Passes events on, and keeps the text.
struct ReplySink<'e> {
    on_event: &'e mut dyn FnMut(ChatEvent),
    text: String,
    is_shown: bool,
}

impl ReplySink<'_> {
    fn pass(&mut self, event: ChatEvent) {
        match &event {
            ChatEvent::Text(piece) | ChatEvent::Thinking(piece) if piece.is_empty() => return,
            ChatEvent::Text(piece) => self.text += piece,
            _ => {}
        }
        self.is_shown |= !matches!(event, ChatEvent::Reading { .. });
        (self.on_event)(event);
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
