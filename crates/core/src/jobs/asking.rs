//! One question to a model, outside the conversation.

use kinglet_model::routing::Purpose;
use kinglet_model::{ChatEvent, ChatRequest, Lane, Message, Reply, Role, estimate_request, reading};
use serde_json::{Map, Value, json};

use crate::chat::secrets;
use crate::providers::{Call, Providers};
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::opening;
use crate::{Event, Progress};

const TRIES: u32 = 2;
const RETRY_TEMPERATURE: f32 = 0.6;

#[derive(Clone)]
pub struct Question {
    /// What the user is told meanwhile.
    pub doing: String,
    pub request: ChatRequest,
}

pub fn text_schema(longest: usize) -> Value {
    json!({"type": "string", "minLength": 1, "maxLength": longest})
}

pub fn list_schema(item: Value, least: usize, most: usize) -> Value {
    json!({"type": "array", "items": item, "minItems": least, "maxItems": most})
}

pub fn object_schema<'n>(members: impl IntoIterator<Item = (&'n str, Value)>) -> Value {
    let members = Map::from_iter(members.into_iter().map(|(name, schema)| (name.to_owned(), schema)));
    json!({"type": "object", "properties": members, "required": Vec::from_iter(members.keys()), "additionalProperties": false})
}

/// A server may not enforce a schema, and none shows it to the model.
fn shape(schema: &Value) -> Value {
    match (schema["properties"].as_object(), schema["type"].as_str()) {
        (Some(members), _) => Value::Object(members.iter().map(|(name, it)| (name.clone(), shape(it))).collect()),
        (_, Some("array")) => json!([shape(&schema["items"])]),
        (_, Some("integer")) => 1.into(),
        (_, Some("boolean")) => false.into(),
        _ => "".into(),
    }
}

/// On one line, and not blank.
pub fn line_of(value: &Value) -> Option<String> {
    Some(Vec::from_iter(value.as_str()?.split_whitespace()).join(" "))
        .filter(|line| line.contains(char::is_alphanumeric))
}

/// Each once.
pub fn lines_of(value: &Value) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for line in value.as_array().into_iter().flatten().filter_map(line_of) {
        lines.extend(lines.iter().all(|known| !known.eq_ignore_ascii_case(&line)).then_some(line));
    }
    lines
}

impl Question {
    pub fn new(doing: impl Into<String>, messages: Vec<Message>, max_tokens: usize) -> Self {
        Self {
            doing: doing.into(),
            request: ChatRequest { max_tokens, lane: Lane::Side, ..ChatRequest::new(messages) },
        }
    }

    /// A prompt with examples shows the shape in those.
    pub fn shaped(mut self, schema: Value) -> Self {
        let has_examples = self.request.messages.iter().any(|message| message.is_fixed);
        if let Some(last) = self.request.messages.last_mut().filter(|_| !has_examples) {
            last.content += &format!("\nReply in JSON: {}", shape(&schema));
        }
        self.request.schema = Some(schema);
        self
    }

    /// The same conversation, after `answer`.
    pub fn followed(&self, doing: impl Into<String>, answer: &str, next: &str) -> Self {
        let more = [Message::new(Role::Assistant, answer), Message::new(Role::User, next.trim_end())];
        Self::new(doing, [&self.request.messages[..], &more].concat(), self.request.max_tokens)
    }

    pub fn ask(&self, session: &Session, providers: &mut Providers) -> Result<Reply, Stop> {
        let (user, mut request) = (&session.user, self.request.clone());
        request.messages.iter_mut().for_each(|message| message.content = user.keys.hide(&message.content));
        let has_secrets = request.messages.iter().any(|message| secrets::are_in(&message.content));
        let (key_files, build) = (Vec::from_iter(has_secrets.then(|| "The prompt".to_owned())), |_| {
            (request.clone(), estimate_request(&request))
        });
        let call =
            Call { purpose: Purpose::Fast, build: &build, key_files: &key_files, unmasked: "", cancel: &user.cancel };
        let mut is_writing = false;
        user.waiting(&self.doing);
        let sent = providers.send(session, &call, &mut |event| match event {
            ChatEvent::Reading { done, total } => user.show(Event::Progress(Progress::Reading { done, total })),
            _ if std::mem::replace(&mut is_writing, true) => {}
            _ => user.waiting(&self.doing),
        });
        Ok(sent?.reply)
    }

    /// `None` from `read` has the question asked again. The inner error is the last reply that could not be read.
    pub fn try_parsed<T>(
        &self,
        session: &Session,
        providers: &mut Providers,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Result<T, String>, Stop> {
        let (mut question, mut reply) = (self.clone(), String::new());
        for _ in 0..TRIES {
            reply = question.ask(session, providers)?.text;
            if let Some(parsed) = reply.find('{').and_then(|start| read(&reading::value(&reply[start..])?)) {
                return Ok(Ok(parsed));
            }
            (question.request.temperature, question.request.seed) = (RETRY_TEMPERATURE, question.request.seed + 100);
        }
        Ok(Err(reply))
    }

    pub fn parsed<T>(
        &self,
        session: &Session,
        providers: &mut Providers,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<T, Stop> {
        self.try_parsed(session, providers, read)?.map_err(|reply| {
            let reply = opening(&reply, 80);
            Stop::not_achieved(format!(
                "the model's reply could not be read (\"{reply}\"); try again, or use a larger model"
            ))
        })
    }
}
