//! Sends one request: counts it, keeps it within budgets, and falls back or waits when a model fails.
//!
//! Invariant: once any of a reply has been shown, the request is not sent again. Side work, which the user does not see
//! being written, is sent once more if thinking crowded out its answer.

use jiff::Timestamp;
use kinglet_base::{Cancel, Error};
use kinglet_model::routing::{Attempts, NextAttempt, Purpose, Route};
use kinglet_model::server::THINKING_SWITCH;
use kinglet_model::{
    Api, ChatEvent, ChatRequest, Lane, Model, ModelError, Reply, RetryAfter, ServerError, Thinking, estimate_request,
};
use std::time::Duration;
use tracing::debug;

use super::stream::{self, Streamed};
use super::thinking::SideReply;
use super::{Fit, Models, budget};
use crate::env::Env;

const USUAL_RETRIES: u32 = 3;
const GEMINI_RETRIES: u32 = 6;
/// How often a wait checks whether the user has interrupted it.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// A prompt must leave `window / REPLY_DIVISOR` tokens for the reply, or the request's `max_tokens` if that is less.
const REPLY_DIVISOR: usize = 4;
/// A prompt estimated at over `window / EXACT_COUNT_DIVISOR` tokens is counted exactly. Below that, the estimate will
/// do.
const EXACT_COUNT_DIVISOR: usize = 3;
/// A prompt's token count may be too low, so `count / COUNT_MARGIN_DIVISOR` is added as a margin.
const COUNT_MARGIN_DIVISOR: usize = 8;
/// If a reply looks empty but used more tokens than this, the server is assumed to have dropped a tool call.
const EMPTY_REPLY_TOKENS: usize = 5;

/// A request that is to go to whichever route can take it.
pub struct ModelCall<'c> {
    /// What it is for, which decides the order of the routes.
    pub purpose: Purpose,
    /// Builds the request for the chosen model's capabilities, and estimates its length in tokens.
    pub build: &'c dyn Fn(Fit) -> (ChatRequest, usize),
    /// The files in it that may hold secrets.
    pub key_files: &'c [String],
    /// The text of those files, if it is to go unmasked once the user has agreed to send them.
    pub unmasked: &'c str,
    /// Stops the request, and any wait for it.
    pub cancel: &'c Cancel,
}

/// Puts a request to the model of a route, once the request has been masked and allowed.
pub(super) type Exchange<'e> = dyn FnMut(&mut dyn Model, &Route, &ChatRequest) -> Streamed + 'e;

/// A request that has been answered.
pub struct Sent {
    /// The reply, whose text is without any thinking.
    pub reply: Reply,
    /// The route that answered.
    pub route: Route,
    /// The prompt's length as [`estimate_request`] has it.
    pub estimate: usize,
}

/// Why a request got no whole reply.
pub enum SendError {
    /// The prompt leaves no room for a reply. A shorter one may do.
    Overflow {
        /// The prompt's length.
        tokens: usize,
        /// The window that it did not fit.
        window: usize,
    },
    /// The user does not want this file sent. A request without it may do.
    Withheld(String),
    /// No change to the request would help.
    Stopped(Error),
}

impl From<SendError> for Error {
    fn from(error: SendError) -> Self {
        match error {
            SendError::Overflow { tokens, window } => ModelError::Overflow { tokens, window }.into(),
            SendError::Withheld(file) => Self::not_achieved(format!("{file} was not sent")),
            SendError::Stopped(error) => error,
        }
    }
}

fn stopped(error: impl Into<Error>) -> SendError {
    SendError::Stopped(error.into())
}

/// Why one attempt on one route got no whole reply.
enum AttemptError {
    /// Nothing has been shown, so another try or another route may do.
    Retryable(ModelError),
    /// The user does not want this route asked.
    Declined,
    Final(SendError),
}

/// The last attempt that failed with a retryable error.
struct FailedAttempt {
    index: usize,
    error: ModelError,
}

/// A request that has been built and masked for one route.
struct PreparedRequest {
    request: ChatRequest,
    tokens: usize,
    window: usize,
    /// Whether the request is outside the main conversation, such as a summary or a fill-in request of guided mode.
    is_side_work: bool,
}

impl Models {
    /// Sends a request to the first route that can take it, and passes the reply to `on_event` as it arrives.
    pub fn send(
        &mut self,
        env: &Env,
        call: &ModelCall,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<Sent, SendError> {
        let masks = &env.user.masks;
        self.send_by(env, call, None, &mut |model, _, request| {
            stream::chat(model, request, masks, call.cancel, on_event)
        })
    }

    /// Does as [`Self::send`], with any kind of `exchange`. If `only` is given, no other route is asked.
    pub(super) fn send_by(
        &mut self,
        env: &Env,
        call: &ModelCall,
        only: Option<usize>,
        exchange: &mut Exchange,
    ) -> Result<Sent, SendError> {
        let routes = self.routes(env).map_err(stopped)?.to_vec();
        let mut attempts = self.plan_attempts(env, call.purpose);
        for other in (0..routes.len()).filter(|&index| only.is_some_and(|only| only != index)) {
            attempts.rule_out(other);
        }
        let mut failed = None;
        loop {
            let next = self.with_ledger(env, |ledger, _| attempts.next(&routes, ledger, Timestamp::now()));
            let NextAttempt::Ask(index, time) = next else {
                return Err(stopped(why_none_is_left(&routes, next, failed)));
            };
            announce_attempt(env, &routes, index, time, failed.as_ref());
            wait_until(time, call.cancel).map_err(stopped)?;
            match self.attempt(env, index, call, exchange) {
                Ok(sent) => return Ok(sent),
                Err(AttemptError::Final(error)) => {
                    self.overflowed = matches!(error, SendError::Overflow { .. }).then_some(index);
                    return Err(error);
                }
                Err(AttemptError::Declined) => attempts.rule_out(index),
                Err(AttemptError::Retryable(error)) => {
                    ModelError::check(call.cancel).map_err(stopped)?;
                    if let Some(until) = limited_until(&error) {
                        self.with_ledger(env, |ledger, _| ledger.refuse(&routes[index], until, Timestamp::now()));
                    }
                    attempts.failed(&routes, index, &error, Timestamp::now());
                    failed = Some(FailedAttempt { index, error });
                }
            }
        }
    }

    /// Skips the route that has just overflowed, until [`Self::forget_overflows`]. Returns whether any route is left.
    pub fn try_wider(&mut self) -> bool {
        if let Some(index) = self.overflowed.take() {
            self.too_narrow.insert(index);
        }
        self.too_narrow.len() < self.routes.len()
    }

    /// Lets the routes that [`Self::try_wider`] passed over be asked again.
    pub fn forget_overflows(&mut self) {
        self.too_narrow.clear();
    }

    fn plan_attempts(&self, env: &Env, purpose: Purpose) -> Attempts {
        let routing = &env.settings().routing;
        let has_gemini = self.routes.iter().any(|route| route.host.api() == Some(Api::Gemini));
        let retries = routing.retries.unwrap_or(if has_gemini { GEMINI_RETRIES } else { USUAL_RETRIES });
        let mut attempts = Attempts::new(&self.routes, purpose, routing.side_calls, retries);
        for &index in &self.too_narrow {
            attempts.rule_out(index);
        }
        attempts
    }

    fn attempt(
        &mut self,
        env: &Env,
        index: usize,
        call: &ModelCall,
        exchange: &mut Exchange,
    ) -> Result<Sent, AttemptError> {
        self.open(env, index, call.cancel).map_err(AttemptError::Retryable)?;
        if !self.may_stand_in(env, index, call.purpose) {
            return Err(AttemptError::Declined);
        }
        // Consent must come before `prepare`, which may send the prompt to the server to count its tokens.
        self.approve_key_files(env, index, call.key_files).map_err(AttemptError::Final)?;
        let prepared = self.prepare(env, index, call)?;

        let route = self.routes[index].clone();
        self.warn_of_free_tier(env, &route);
        self.spend(env, &route, call.purpose);
        if call.purpose != Purpose::Side {
            self.last = Some(index);
        }
        if !prepared.is_side_work {
            env.user.waiting(format!("Waiting for {}", route.model));
        }
        let model = self.open(env, index, call.cancel).map_err(AttemptError::Retryable)?;
        trace_request(&route, call.purpose, &prepared);
        let may_hide_thought = !model.info().can_prefill;
        let Streamed { result, is_shown, has_thought } = exchange(model, &route, &prepared.request);
        trace_result(&route, &result);

        let has_tools = !prepared.request.tools.is_empty();
        match result {
            Ok(reply) => {
                self.count(&route, &reply, prepared.tokens);
                let side = SideReply { request: &prepared.request, reply: &reply, has_thought, may_hide_thought };
                if prepared.is_side_work && self.habits.learn(index, &side) {
                    return self.attempt(env, index, call, exchange);
                }
                if has_tools && !is_shown && has_lost_call(&reply) {
                    self.calls_as_text.insert(index);
                }
                Ok(Sent { reply, route, estimate: estimate_request(&prepared.request) })
            }
            Err(error) if is_shown => Err(AttemptError::Final(stopped(error))),
            Err(error) if has_tools && blames_tools(&error) => {
                self.calls_as_text.insert(index);
                self.attempt(env, index, call, exchange)
            }
            Err(ModelError::Server { fault: ServerError::Rejected(_), .. })
                if prepared.request.params.contains_key(THINKING_SWITCH) && self.habits.refuse_switch.insert(index) =>
            {
                self.attempt_without_switch(env, index, call, exchange)
            }
            Err(ModelError::Overflow { tokens, window }) => {
                Err(AttemptError::Final(self.learn_from_overflow(index, &prepared, tokens, window)))
            }
            Err(error) => Err(AttemptError::Retryable(error)),
        }
    }

    /// Finds out whether it was the switch for thinking that a server rejected, since few say so.
    fn attempt_without_switch(
        &mut self,
        env: &Env,
        index: usize,
        call: &ModelCall,
        exchange: &mut Exchange,
    ) -> Result<Sent, AttemptError> {
        let result = self.attempt(env, index, call, exchange);
        if result.is_err() {
            self.habits.refuse_switch.remove(&index);
        } else if env.settings().think.enabled.is_some() {
            let host = &self.routes[index].host;
            env.user.warn(format!("{host} rejects {THINKING_SWITCH}, so it is left out; set thinking on the server"));
        }
        result
    }

    /// Builds and masks the request for one route, and makes sure that it leaves room for a reply.
    fn prepare(&mut self, env: &Env, index: usize, call: &ModelCall) -> Result<PreparedRequest, AttemptError> {
        let window = self.usable_window(env, index).unwrap_or(0);
        let (mut request, mut tokens) = (call.build)(self.fit_of(env, index));
        crate::redaction::learn_request(&request);
        self.mask(env, index, &mut request, call.unmasked);
        let is_side_work = call.purpose == Purpose::Side || request.lane == Lane::Side;
        let answer_tokens = request.max_tokens;
        self.set_thinking(env, index, &mut request, is_side_work);

        let model = self.open(env, index, call.cancel).map_err(AttemptError::Retryable)?;
        if tokens > window / EXACT_COUNT_DIVISOR {
            tokens = model.count(&request, call.cancel).unwrap_or(tokens);
        }
        let reply_share = window / REPLY_DIVISOR;
        if tokens + answer_tokens.min(reply_share) > window {
            return Err(AttemptError::Final(SendError::Overflow { tokens, window }));
        }
        // Some servers reject a request if the prompt plus `max_tokens` exceeds the window, so cap `max_tokens`.
        let room = model.info().window.saturating_sub(tokens + tokens / COUNT_MARGIN_DIVISOR);
        request.max_tokens = request.max_tokens.min(room.max(reply_share / 2));
        Ok(PreparedRequest { request, tokens, window, is_side_work })
    }

    /// Says in `request` how much to think, and makes room for a thought that cannot be prevented.
    fn set_thinking(&self, env: &Env, index: usize, request: &mut ChatRequest, is_side_work: bool) {
        request.thinking = if is_side_work { Thinking::Off } else { self.thinking(env, index) };
        let allowance = if is_side_work { self.habits.allowance(index, request) } else { 0 };
        request.max_tokens += allowance;

        let wants_switch = env.settings().think.enabled.is_some() || allowance > 0;
        let may_take_switch = matches!(self.routes[index].host.api(), Some(Api::OpenAi | Api::Ollama));
        if wants_switch && may_take_switch && !self.habits.refuse_switch.contains(&index) {
            request.params.insert(THINKING_SWITCH.to_owned(), (request.thinking != Thinking::Off).into());
        }
    }

    fn thinking(&self, env: &Env, index: usize) -> Thinking {
        let think = &env.settings().think;
        let route = &self.routes[index];
        let is_tiered = self.routes.len() > 1 || route.host.api() == Some(Api::Gemini);
        match (think.enabled, think.budget.get(&route.tier).copied().unwrap_or(0)) {
            (None, _) if !is_tiered => Thinking::Unspecified,
            (Some(false), _) | (_, 0) => Thinking::Off,
            (_, tokens) => Thinking::Budget(tokens),
        }
    }

    /// Handles a server's report that a prompt of `counted` tokens overflows `real_window`, and remembers that window
    /// if it is smaller than expected. Either number is 0 if the server did not give it.
    fn learn_from_overflow(
        &mut self,
        index: usize,
        prepared: &PreparedRequest,
        counted: usize,
        real_window: usize,
    ) -> SendError {
        if (1..prepared.window).contains(&real_window) {
            self.real_windows.insert(index, real_window);
        }
        let limit = if real_window > 0 { real_window } else { prepared.tokens };
        SendError::Overflow { tokens: counted.max(prepared.tokens), window: prepared.window.min(limit) }
    }

    /// Adds a reply to the route's usage. `estimate` is used if the server did not count the prompt's tokens.
    fn count(&mut self, route: &Route, reply: &Reply, estimate: usize) {
        let usage = &reply.usage;
        let spent = self.spent.entry(route.to_string()).or_default();
        spent.requests += 1;
        spent.usage.prompt_tokens += if usage.prompt_tokens > 0 { usage.prompt_tokens } else { estimate };
        spent.usage.cached_tokens += usage.cached_tokens;
        spent.usage.reply_tokens += usage.reply_tokens;
        spent.usage.thinking_tokens += usage.thinking_tokens;
        self.tokens_per_second = usage.tokens_per_second().or(self.tokens_per_second);
    }
}

/// Explains why no route is left to ask. If the last failure was not a rate or quota limit, it is reported in
/// preference to a spent budget, as it is more informative.
fn why_none_is_left(routes: &[Route], next: NextAttempt, failed: Option<FailedAttempt>) -> Error {
    let has_only_met_limits = failed.as_ref().is_none_or(|failed| limited_until(&failed.error).is_some());
    match (next, failed) {
        (NextAttempt::Spent(index, block), _) if has_only_met_limits => {
            let others = if routes.len() > 1 { "no model is left: " } else { "" };
            let state = budget::explain(block);
            Error::not_achieved(format!("{others}{} is {state}. /model chooses another", routes[index]))
        }
        (_, Some(failed)) => failed.error.into(),
        (_, None) => Error::needed_approval("no model may be asked"),
    }
}

/// Tells the user of a wait, or of a change of route.
fn announce_attempt(env: &Env, routes: &[Route], index: usize, time: Timestamp, failed: Option<&FailedAttempt>) {
    let route = &routes[index];
    let wait = Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default();
    let cause = failed.map_or("A budget is used up for the minute".to_owned(), |failed| bare_cause(&failed.error));
    if wait > POLL_INTERVAL {
        env.user.waiting(format!("{cause}; asking {} in {:.0} s", route.model, wait.as_secs_f32().ceil()));
    } else if failed.is_some_and(|failed| failed.index != index) {
        env.user.note(format!("{cause}; asking {route} instead."));
    }
}

fn wait_until(time: Timestamp, cancel: &Cancel) -> Result<(), ModelError> {
    while Timestamp::now() < time && !cancel.is_cancelled() {
        std::thread::sleep(POLL_INTERVAL);
    }
    ModelError::check(cancel)
}

/// Returns when to retry, if the error is a server's rate or quota limit.
fn limited_until(error: &ModelError) -> Option<RetryAfter> {
    if let ModelError::Server { fault: ServerError::Limited { until, .. }, .. } = error { Some(*until) } else { None }
}

/// Returns an error's message without the details and the remedy.
fn bare_cause(error: &ModelError) -> String {
    error.to_string().split(['(', ';']).next().unwrap_or_default().trim().to_owned()
}

/// Whether a server's refusal speaks of the request's tools.
fn blames_tools(error: &ModelError) -> bool {
    let ModelError::Server { fault: ServerError::Rejected(reason) | ServerError::Failed(reason), .. } = error else {
        return false;
    };
    let reason = reason.to_lowercase();
    reason.contains("tool") || reason.contains("function")
}

/// Whether a reply with no visible text lost a tool call. A server may silently drop a call that it cannot parse, and
/// then the only sign is the token count.
fn has_lost_call(silent_reply: &Reply) -> bool {
    let usage = &silent_reply.usage;
    silent_reply.calls.is_empty() && usage.reply_tokens > usage.thinking_tokens + EMPTY_REPLY_TOKENS
}

/// Logs only the last message, since each request repeats the one before.
fn trace_request(route: &Route, purpose: Purpose, PreparedRequest { request, tokens, window, .. }: &PreparedRequest) {
    debug!(
        "request to {route} ({purpose:?}): {} messages, {} tools, {tokens} of {window} tokens, ending with:\n{}",
        request.messages.len(),
        request.tools.len(),
        request.messages.last().map_or("", |message| &message.content),
    );
}

fn trace_result(route: &Route, result: &Result<Reply, ModelError>) {
    match result {
        Ok(Reply { text, calls, finish, usage, .. }) => {
            debug!("reply from {route} ({finish:?}): {} tokens:\n{text}", usage.reply_tokens);
            for call in calls {
                debug!("call from {route}: {} {}", call.name, call.arguments);
            }
        }
        Err(error) => debug!("no reply from {route}: {error}"),
    }
}
