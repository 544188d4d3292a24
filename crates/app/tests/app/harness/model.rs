//! A model that says what a test has scripted, and records what it was asked. It is its own store.

use kinglet_base::{Cancel, estimate_tokens};
use kinglet_model::{
    ChatEvent, ChatRequest, Listing, LoadOptions, Loading, Model, ModelError, ModelInfo, ModelStore, PullProgress,
    Reply, Role, ToolCall,
};
use serde_json::{Value, json};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

/// The name of the model that Kinglet is started with. The store has a model of any other name too.
pub const MODEL_NAME: &str = "one";
/// The window of a model whose test does not care.
pub const WINDOW: usize = 8192;
/// Kinglet asks a store for this window when the user has set none.
const UNSET_WINDOW: usize = 4096;
/// A reply streams in pieces of this many characters, so that tags and words are cut.
const PIECE_LENGTH: usize = 3;

/// Makes a reply that has only text.
pub fn saying(text: &str) -> Reply {
    Reply { text: text.to_owned(), ..Reply::default() }
}

/// Makes a reply that has a native call for each of `arguments`. A string is sent as it is, valid JSON or not.
pub fn calling(name: &str, arguments: &[Value]) -> Reply {
    let calls = arguments.iter().map(|arguments| ToolCall {
        id: String::new(),
        name: name.to_owned(),
        arguments: arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned),
    });
    Reply { calls: calls.collect(), ..Reply::default() }
}

/// Makes a reply that has one native call.
pub fn call(name: &str, arguments: Value) -> Reply {
    calling(name, &[arguments])
}

/// Makes a reply that calls the `edit` tool.
pub fn editing(path: &str, old: &str, new: &str) -> Reply {
    call("edit", json!({"path": path, "old_text": old, "new_text": new}))
}

/// Makes a reply that calls the `bash` tool.
pub fn running(command: &str) -> Reply {
    call("bash", json!({"command": command}))
}

/// One request that a model was sent.
#[derive(Debug, Clone)]
pub struct Request {
    /// The name of the model that got it.
    pub model: String,
    pub chat: ChatRequest,
}

impl Request {
    /// Returns the text of each message, beginning with the system prompt if there is one.
    pub fn contents(&self) -> Vec<String> {
        self.chat.messages.iter().map(|message| message.content.clone()).collect()
    }

    /// Returns the text of the last message.
    pub fn last_message(&self) -> String {
        self.contents().pop().unwrap()
    }

    /// Whether the reply must be a JSON object with this key.
    pub fn wants(&self, key: &str) -> bool {
        self.chat.schema.as_ref().is_some_and(|schema| schema["properties"][key].is_object())
    }

    /// Whether the strictest servers would accept it: roles alternate, and each call is valid and has its result.
    fn is_sound(&self) -> bool {
        let mut awaited: VecDeque<&str> = VecDeque::new();
        let mut previous = None;
        for message in &self.chat.messages {
            if message.role == Role::Tool {
                let answered = message.calls.first().map(|call| call.id.as_str());
                if answered.is_none() || awaited.pop_front() != answered {
                    return false;
                }
            } else {
                let repeats_role = previous == Some(message.role);
                let skips_reply = previous == Some(Role::Tool) && message.role == Role::User;
                let has_invalid_call = message.calls.iter().any(|call| call.arguments.parse::<Value>().is_err());
                if !awaited.is_empty() || repeats_role || skips_reply || has_invalid_call {
                    return false;
                }
                awaited.extend(message.calls.iter().map(|call| call.id.as_str()));
            }
            previous = Some(message.role);
        }
        awaited.is_empty()
    }
}

type Script = dyn FnMut(&Request) -> Reply;

/// A model with native calls that can neither score nor prefill, like one behind a server.
///
/// Its clones share the script and the record of requests, so both outlast a run of Kinglet.
#[derive(Clone)]
pub struct ScriptedModel {
    info: ModelInfo,
    script: Rc<RefCell<Script>>,
    requests: Rc<RefCell<Vec<Request>>>,
}

impl ScriptedModel {
    /// Makes a model that has `script` write each reply.
    pub fn new(window: usize, script: impl FnMut(&Request) -> Reply + 'static) -> Self {
        let info = ModelInfo { window, calls_tools: true, runner: "a script".to_owned(), ..ModelInfo::default() };
        Self { info, script: Rc::new(RefCell::new(script)), requests: Rc::default() }
    }

    /// Makes a model that says `Reply 1.`, `Reply 2.` and so on.
    pub fn counting() -> Self {
        let mut number = 0;
        Self::new(WINDOW, move |_| {
            number += 1;
            saying(&format!("Reply {number}."))
        })
    }

    /// Makes a model that gives `replies` in order, and then says `Done.`
    pub fn queued(replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut replies: VecDeque<Reply> = replies.into_iter().collect();
        Self::new(WINDOW, move |_| replies.pop_front().unwrap_or_else(|| saying("Done.")))
    }

    /// Makes the model fail its test if it is sent a history that a strict server would reject.
    pub fn strict(self) -> Self {
        let script = self.script;
        Self::new(self.info.window, move |request| {
            assert!(request.is_sound(), "an unsound history: {:#?}", request.chat.messages);
            (*script.borrow_mut())(request)
        })
    }

    /// Returns every request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.borrow().clone()
    }

    pub fn last_request(&self) -> Request {
        self.requests.borrow().last().unwrap().clone()
    }

    /// Returns the last request's messages after the system prompt.
    pub fn last_seen(&self) -> Vec<String> {
        self.last_request().contents().split_off(1)
    }

    /// Returns the last message of the last request.
    pub fn told(&self) -> String {
        self.last_request().last_message()
    }
}

impl Model for ScriptedModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn chat(
        &mut self,
        chat: &ChatRequest,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<Reply, ModelError> {
        let request = Request { model: self.info.name.clone(), chat: chat.clone() };
        let mut reply = (*self.script.borrow_mut())(&request);
        self.requests.borrow_mut().push(request);

        let characters: Vec<char> = reply.text.chars().collect();
        for piece in characters.chunks(PIECE_LENGTH) {
            ModelError::check(cancel)?;
            on_event(ChatEvent::Text(piece.iter().collect()));
        }
        for (index, call) in reply.calls.iter_mut().enumerate() {
            call.id = format!("call-{}-{index}", chat.messages.len());
        }
        reply.usage.reply_tokens = estimate_tokens(&reply.text);
        Ok(reply)
    }
}

impl ModelStore for ScriptedModel {
    fn list(&self) -> Vec<Listing> {
        vec![installed(MODEL_NAME)]
    }

    fn describe(&self, name: &str, _: &Cancel) -> Result<Listing, ModelError> {
        Ok(installed(name))
    }

    fn pull(&self, _: &str, _: &Cancel, _: &mut dyn FnMut(PullProgress)) -> Result<(), ModelError> {
        Ok(())
    }

    fn remove(&self, _: &str) -> Result<u64, ModelError> {
        Ok(0)
    }

    fn start_loading(&self, name: &str, options: &LoadOptions) -> Result<Loading, ModelError> {
        let mut model = self.clone();
        model.info.name = name.to_owned();
        if options.window != UNSET_WINDOW {
            model.info.window = model.info.window.min(options.window);
        }
        Ok(Box::new(|_| Ok(Box::new(model))))
    }
}

fn installed(name: &str) -> Listing {
    Listing { name: name.to_owned(), installed: true, fits: true, ..Listing::default() }
}
