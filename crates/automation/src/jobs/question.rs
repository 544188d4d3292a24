//! One question to a model, outside the conversation.

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result};
use kinglet_model::routing::Purpose;
use kinglet_model::{ChatEvent, ChatRequest, Lane, Message, Reply, Role, estimate_request, reading};
use kinglet_protocol::{Event, Progress};
use kinglet_session::models::ModelCall;
use kinglet_session::{Env, Models, secrets};
use serde_json::Value;

use super::schema::example_of;

/// How many times a question is asked before its reply counts as unreadable.
const TRIES: u32 = 2;
const RETRY_TEMPERATURE: f32 = 0.6;
/// Is added to the seed for each new try.
const RETRY_SEED_STEP: u32 = 100;
/// How much of an unreadable reply an error repeats.
const MAX_QUOTED_REPLY_LEN: usize = 80;

/// A request outside the conversation. It uses [`Lane::Side`], so that it does not disturb the server's cache of the
/// conversation.
#[derive(Clone)]
pub struct SideQuestion {
    /// What the user is told while they wait.
    activity: String,
    /// What is sent to the model.
    pub request: ChatRequest,
}

impl SideQuestion {
    /// `activity` is what the user is told while they wait for the reply.
    pub fn new(activity: impl Into<String>, messages: Vec<Message>, max_tokens: usize) -> Self {
        let request = ChatRequest { max_tokens, lane: Lane::Side, ..ChatRequest::new(messages) };
        Self { activity: activity.into(), request }
    }

    /// Requires a JSON reply that follows `schema`. A blank example is appended to the prompt, unless the prompt
    /// already has few-shot examples, which are marked `is_fixed`.
    pub fn shaped(mut self, schema: Value) -> Self {
        let has_examples = self.request.messages.iter().any(|message| message.is_fixed);
        if !has_examples && let Some(last) = self.request.messages.last_mut() {
            last.content += &format!("\nReply in JSON: {}", example_of(&schema));
        }
        self.request.schema = Some(schema);
        self
    }

    /// Returns a follow-up question: this question's messages, then the model's `answer`, then `next`.
    pub fn followed(&self, activity: impl Into<String>, answer: &str, next: &str) -> Self {
        let mut messages = self.request.messages.clone();
        messages.push(Message::new(Role::Assistant, answer));
        messages.push(Message::new(Role::User, next.trim_end()));
        Self::new(activity, messages, self.request.max_tokens)
    }

    /// Sends the question once, with the user's API keys masked.
    pub fn ask(&self, env: &Env, models: &mut Models) -> Result<Reply> {
        let user = &env.user;
        let mut request = self.request.clone();
        for message in &mut request.messages {
            message.content = user.hide_keys(&message.content);
        }
        let has_secrets = request.messages.iter().any(|message| secrets::are_in(&message.content));
        let key_files = if has_secrets { vec!["The prompt".to_owned()] } else { Vec::new() };
        let build = |_| (request.clone(), estimate_request(&request));
        let call = ModelCall {
            purpose: Purpose::Fast,
            build: &build,
            key_files: &key_files,
            unmasked: "",
            cancel: &user.cancel,
        };

        let mut is_writing = false;
        user.waiting(&self.activity);
        let sent = models.send(env, &call, &mut |event| {
            if let ChatEvent::Reading { done, total } = event {
                user.show(Event::Progress(Progress::Reading { done, total }));
            } else if !is_writing {
                is_writing = true;
                user.waiting(&self.activity);
            }
        })?;
        Ok(sent.reply)
    }

    /// Asks the question, and parses the JSON in the reply with `read`. Retries once if that gives `None`, and then
    /// fails.
    pub fn parsed<T>(&self, env: &Env, models: &mut Models, read: impl Fn(&Value) -> Option<T>) -> Result<T> {
        self.ask_until_read(env, models, read)?.map_err(|reply| {
            let reply = excerpt(&reply, MAX_QUOTED_REPLY_LEN);
            Error::not_achieved(format!(
                "the model's reply could not be read (\"{reply}\"); try again, or use a larger model"
            ))
        })
    }

    /// Like [`Self::parsed`], but returns `None` if no reply can be parsed. This suits optional steps.
    pub fn try_parsed<T>(
        &self,
        env: &Env,
        models: &mut Models,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        Ok(self.ask_until_read(env, models, read)?.ok())
    }

    /// The inner error is the last reply that could not be read.
    fn ask_until_read<T>(
        &self,
        env: &Env,
        models: &mut Models,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Result<T, String>> {
        let mut question = self.clone();
        let mut reply = String::new();
        for _ in 0..TRIES {
            reply = question.ask(env, models)?.text;
            if let Some(parsed) = json_in(&reply).and_then(|json| read(&json)) {
                return Ok(Ok(parsed));
            }
            question.request.temperature = RETRY_TEMPERATURE;
            question.request.seed += RETRY_SEED_STEP;
        }
        Ok(Err(reply))
    }
}

/// The object that begins at the first brace of `reply`.
fn json_in(reply: &str) -> Option<Value> {
    reading::value(&reply[reply.find('{')?..])
}
