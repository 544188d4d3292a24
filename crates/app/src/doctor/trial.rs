//! Sends the doctor's requests, and keeps what their replies show of the model's speed and thinking.

use kinglet_base::{Result, Usage};
use kinglet_model::routing::Purpose;
use kinglet_model::{
    ChatEvent, ChatRequest, Lane, Message, ModelError, ModelInfo, Reply, Role, Speed, estimate_request,
};
use kinglet_session::models::ModelCall;
use kinglet_session::{Env, Models};

/// The time to read fewer tokens than this is mostly the overhead of a request.
const MIN_TIMED_PROMPT_TOKENS: usize = 50;
/// A reply with fewer tokens than this is too short to time.
const MIN_TIMED_REPLY_TOKENS: usize = 8;

/// A model that is being tried.
pub struct Trial<'t, 'a> {
    pub env: &'t Env<'a>,
    pub models: &'t mut Models,
    pub info: ModelInfo,
    /// Whether requests cost something, so that only the most telling are sent.
    pub is_metered: bool,
    /// Whether the model has thought, although every request here asks it not to.
    pub has_thought: bool,
    usages: Vec<Usage>,
}

impl<'t, 'a> Trial<'t, 'a> {
    /// Begins to try the current model, which `info` describes.
    pub fn new(env: &'t Env<'a>, models: &'t mut Models, info: ModelInfo) -> Self {
        let is_metered = info.is_relayed || models.current().is_some_and(|(route, _)| route.is_metered());
        Self { env, models, info, is_metered, has_thought: false, usages: Vec::new() }
    }

    /// Sends a request, and notes its reply's timing and thinking.
    pub fn send(&mut self, request: ChatRequest) -> Result<Reply> {
        let build = |_| (request.clone(), estimate_request(&request));
        let cancel = &self.env.user.cancel;
        let call = ModelCall { purpose: Purpose::Fast, build: &build, key_files: &[], unmasked: "", cancel };
        let mut on_event = |event| {
            self.has_thought |= matches!(event, ChatEvent::Thinking(thought) if !thought.trim().is_empty());
        };
        let reply = self.models.send(self.env, &call, &mut on_event)?.reply;
        self.has_thought |= reply.usage.thinking_tokens > 0;
        self.usages.push(reply.usage.clone());
        Ok(reply)
    }

    /// Fails if the user has interrupted, so that this is not reported as the model's failure.
    pub fn check_cancel(&self) -> Result<()> {
        Ok(ModelError::check(&self.env.user.cancel)?)
    }

    /// Returns the model's speed, if the replies so far are enough to tell.
    pub fn speed(&self) -> Option<Speed> {
        speed_in(&self.usages)
    }
}

/// Makes a request that leaves the conversation's cache alone, and for which thinking is turned off.
pub fn side_request(prompt: &str, max_tokens: usize) -> ChatRequest {
    ChatRequest { max_tokens, lane: Lane::Side, ..ChatRequest::new(vec![Message::new(Role::User, prompt)]) }
}

/// Takes the reading speed from the longest prompt, and the writing speed from the longest reply. The first prompt is
/// left out, since a server may load its model then.
fn speed_in(usages: &[Usage]) -> Option<Speed> {
    let read = |usage: &Usage| usage.prompt_tokens.saturating_sub(usage.cached_tokens);
    let timed_prompts = usages.iter().skip(1).filter(|usage| usage.reading_seconds > 0.0);
    let prompt =
        timed_prompts.max_by_key(|usage| read(usage)).filter(|usage| read(usage) >= MIN_TIMED_PROMPT_TOKENS)?;
    let timed_replies = usages.iter().filter(|usage| usage.tokens_per_second().is_some());
    let reply = timed_replies.max_by_key(|usage| usage.reply_tokens)?;
    let writing = reply.tokens_per_second().filter(|_| reply.reply_tokens >= MIN_TIMED_REPLY_TOKENS)?;
    Some(Speed { reading: read(prompt) as f64 / prompt.reading_seconds, writing })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn speed_comes_from_the_longest_prompt_and_reply_that_were_timed() {
        let usage = |prompt_tokens, reading_seconds, reply_tokens, writing_seconds| Usage {
            prompt_tokens,
            reading_seconds,
            reply_tokens,
            writing_seconds,
            ..Usage::default()
        };
        let loading = usage(900, 60.0, 2, 0.1);
        for (later, expected) in [
            (vec![usage(300, 6.0, 10, 2.0), usage(60, 2.0, 40, 4.0)], Some((50.0, 10.0))),
            (vec![usage(300, 6.0, 10, 2.0), usage(60, 2.0, 40, 0.0)], Some((50.0, 5.0))),
            (vec![Usage { cached_tokens: 100, ..usage(300, 4.0, 10, 2.0) }], Some((50.0, 5.0))),
            (vec![Usage { cached_tokens: 299, ..usage(300, 0.1, 10, 2.0) }], None),
            (vec![usage(300, 6.0, 3, 0.3)], None),
            (vec![Usage::default()], None),
            (vec![], None),
        ] {
            let speed = speed_in(&[vec![loading.clone()], later.clone()].concat());
            assert_eq!(speed.map(|speed| (speed.reading, speed.writing)), expected, "{later:?}");
        }
    }
}
