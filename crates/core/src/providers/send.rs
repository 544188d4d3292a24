//! Sends one request: counts it, keeps it within budgets, and falls back or waits when a model fails.
//!
//! Invariant: once any of a reply has been shown, the request is not sent again.

use jiff::Timestamp;
use kinglet_model::routing::{Attempts, Next, Purpose, Route};
use kinglet_model::{
    Api, Cancel, ChatEvent, ChatRequest, Fault, Lane, Model, ModelError, Reply, Thinking, ThoughtSplitter,
    estimate_request,
};
use std::cell::RefCell;
use std::time::Duration;

use super::{Fit, Providers, budget};
use crate::masks::Masks;
use crate::session::Session;
use crate::stop::Stop;

/// A request must leave this share of the window for its reply.
const REPLY_SHARE: usize = 4;
const POLL: Duration = Duration::from_millis(20);

pub struct Call<'c> {
    pub purpose: Purpose,
    /// The request for the model that is to get it, and an estimate of its length.
    pub build: &'c dyn Fn(Fit) -> (ChatRequest, usize),
    /// Files in it that may hold secrets.
    pub key_files: &'c [String],
    /// The text of those files, if it is to go unmasked once the user has agreed to send them.
    pub unmasked: &'c str,
    pub cancel: &'c Cancel,
}

pub struct Sent {
    /// Its text is without any thinking.
    pub reply: Reply,
    pub route: Route,
    /// The prompt's length as [`estimate_request`] has it.
    pub estimate: usize,
}

pub enum Unsent {
    Overflow {
        tokens: usize,
        window: usize,
    },
    /// The user does not want this file sent.
    Withheld(String),
    Stopped(Stop),
}

impl From<Unsent> for Stop {
    fn from(unsent: Unsent) -> Self {
        match unsent {
            Unsent::Overflow { tokens, window } => ModelError::Overflow { tokens, window }.into(),
            Unsent::Withheld(file) => Self::not_achieved(format!("{file} was not sent")),
            Unsent::Stopped(stop) => stop,
        }
    }
}

enum Failure {
    /// Another try, or another route, may do.
    Before(ModelError),
    Declined,
    Final(Unsent),
}

fn stopped(stop: impl Into<Stop>) -> Unsent {
    Unsent::Stopped(stop.into())
}

impl Providers {
    pub fn send(
        &mut self,
        session: &Session,
        call: &Call,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<Sent, Unsent> {
        let (routes, routing) = (self.routes(session).map_err(stopped)?.to_vec(), &session.settings.routing);
        let has_gemini = routes.iter().any(|route| route.host.api() == Some(Api::Gemini));
        let retries = routing.retries.unwrap_or(if has_gemini { 6 } else { 3 });
        let mut attempts = Attempts::new(&routes, call.purpose, routing.side_calls, retries);
        self.too_narrow.iter().for_each(|&index| attempts.rule_out(index));
        let mut failed: Option<(usize, ModelError)> = None;
        loop {
            let (index, at) =
                match self.with_ledger(session, |ledger, _| attempts.next(&routes, ledger, Timestamp::now())) {
                    Next::Ask(index, at) => (index, at),
                    Next::Spent(index, block) if failed.as_ref().is_none_or(|(_, error)| limit_of(error).is_some()) => {
                        let others = if routes.len() > 1 { "no model is left: " } else { "" };
                        let why =
                            format!("{others}{} is {}. /model chooses another", routes[index], budget::explain(block));
                        return Err(stopped(Stop::not_achieved(why)));
                    }
                    _ => {
                        return Err(stopped(
                            failed.map_or(Stop::needed_approval("no model may be asked"), |it| it.1.into()),
                        ));
                    }
                };
            let wait = Duration::try_from(at.duration_since(Timestamp::now())).unwrap_or_default();
            let cause = failed.as_ref().map_or("A budget is used up for the minute".to_owned(), |it| brief(&it.1));
            if wait > POLL {
                session.user.waiting(format!(
                    "{cause}; asking {} in {:.0} s",
                    routes[index].model,
                    wait.as_secs_f32().ceil()
                ));
            } else if failed.as_ref().is_some_and(|(other, _)| *other != index) {
                session.user.note(format!("{cause}; asking {} instead.", routes[index]));
            }
            while Timestamp::now() < at && !call.cancel.is_cancelled() {
                std::thread::sleep(POLL);
            }
            ModelError::check(call.cancel).map_err(stopped)?;
            match self.attempt(session, index, call, on_event) {
                Ok(sent) => return Ok(sent),
                Err(Failure::Final(unsent)) => {
                    self.overflowed = matches!(unsent, Unsent::Overflow { .. }).then_some(index);
                    return Err(unsent);
                }
                Err(Failure::Declined) => attempts.rule_out(index),
                Err(Failure::Before(error)) => {
                    ModelError::check(call.cancel).map_err(stopped)?;
                    if let Some(until) = limit_of(&error) {
                        self.with_ledger(session, |ledger, _| ledger.refuse(&routes[index], until, Timestamp::now()));
                    }
                    attempts.failed(&routes, index, &error, Timestamp::now());
                    failed = Some((index, error));
                }
            }
        }
    }

    /// Passes over the route that has just overflowed, until [`Self::forget_overflows`]. False if it was the last.
    pub fn try_wider(&mut self) -> bool {
        self.too_narrow.extend(self.overflowed.take());
        self.too_narrow.len() < self.routes.len()
    }

    pub fn forget_overflows(&mut self) {
        self.too_narrow.clear();
    }

    fn attempt(
        &mut self,
        session: &Session,
        index: usize,
        call: &Call,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<Sent, Failure> {
        self.open(session, index, call.cancel).map_err(Failure::Before)?;
        if !self.may_stand_in(session, index, call.purpose) {
            return Err(Failure::Declined);
        }
        // Before counting, for which a server is sent the prompt too.
        self.clear_key_files(session, index, call.key_files).map_err(Failure::Final)?;
        let (route, window) = (self.routes[index].clone(), self.usable_window(session, index).unwrap_or(0));
        let (mut request, mut tokens) = (call.build)(self.fit_of(session, index));
        self.mask(session, index, &mut request, call.unmasked);
        let is_blank = request.lane == Lane::Side && call.purpose != Purpose::Side;
        request.thinking = self.thinking(session, &route, if is_blank { Purpose::Side } else { call.purpose });
        let model = self.open(session, index, call.cancel).map_err(Failure::Before)?;
        // Far from the limit, an estimate is as good.
        if tokens > window / 3 {
            tokens = model.count(&request, call.cancel).unwrap_or(tokens);
        }
        if tokens + request.max_tokens.min(window / REPLY_SHARE) > window {
            return Err(Failure::Final(Unsent::Overflow { tokens, window }));
        }
        // Some servers reject a request whose reply might not fit, and the count may be a little low.
        let room = model.info().window.saturating_sub(tokens + tokens / 8);
        request.max_tokens = request.max_tokens.min(room.max(window / REPLY_SHARE / 2));

        self.warn_of_free_tier(session, &route);
        self.spend(session, &route, call.purpose);
        if call.purpose != Purpose::Side {
            self.last = Some(index);
        }
        if call.purpose != Purpose::Side && !is_blank {
            session.user.waiting(format!("Waiting for {}", route.model));
        }
        let model = self.open(session, index, call.cancel).map_err(Failure::Before)?;
        let (mut text, mut is_shown, mut splitter) = (String::new(), false, ThoughtSplitter::default());
        let mut pass_on = |event: ChatEvent| {
            match &event {
                ChatEvent::Text(piece) | ChatEvent::Thinking(piece) if piece.is_empty() => return,
                ChatEvent::Text(piece) => text += piece,
                _ => {}
            }
            is_shown |= !matches!(event, ChatEvent::Reading { .. });
            on_event(event);
        };
        let mut on_revealed = |event: ChatEvent| match event {
            // After a prefill, a reply does not begin.
            ChatEvent::Text(piece) if request.prefill.is_empty() => {
                splitter.push(&piece).into_iter().for_each(&mut pass_on)
            }
            other => pass_on(other),
        };
        let result = chat_unmasked(model, &request, &session.user.masks, call.cancel, &mut on_revealed);
        splitter.finish().into_iter().for_each(&mut pass_on);
        match result {
            Err(ModelError::Server { fault: Fault::Rejected(why) | Fault::Failed(why), .. })
                if !request.tools.is_empty()
                    && !is_shown
                    && ["tool", "function"].iter().any(|it| why.to_lowercase().contains(it)) =>
            {
                self.calls_as_text.insert(index);
                self.attempt(session, index, call, on_event)
            }
            Ok(reply) => {
                self.count(&route, &reply, tokens);
                // A server drops a call that it cannot parse, and only the count of tokens shows it.
                let has_vanished =
                    !is_shown && reply.calls.is_empty() && reply.usage.reply_tokens > reply.usage.thinking_tokens + 5;
                self.calls_as_text.extend((has_vanished && !request.tools.is_empty()).then_some(index));
                Ok(Sent { reply: Reply { text, ..reply }, route, estimate: estimate_request(&request) })
            }
            Err(ModelError::Overflow { tokens: counted, window: real }) if !is_shown => {
                self.real_windows.extend((1..window).contains(&real).then_some((index, real)));
                let window = if real > 0 { real.min(window) } else { window.min(tokens) };
                Err(Failure::Final(Unsent::Overflow { tokens: counted.max(tokens), window }))
            }
            Err(error) if is_shown => Err(Failure::Final(stopped(error))),
            Err(error) => Err(Failure::Before(error)),
        }
    }

    fn thinking(&self, session: &Session, route: &Route, purpose: Purpose) -> Thinking {
        let think = &session.settings.think;
        let is_tiered = self.routes.len() > 1 || route.host.api() == Some(Api::Gemini);
        match (think.enabled, think.budget.get(&route.tier).copied().unwrap_or(0)) {
            _ if purpose == Purpose::Side => Thinking::Off,
            (None, _) if !is_tiered => Thinking::Unspecified,
            (Some(false), _) | (_, 0) => Thinking::Off,
            (_, tokens) => Thinking::Budget(tokens),
        }
    }

    fn spend(&mut self, session: &Session, route: &Route, purpose: Purpose) {
        if !route.is_metered() {
            return;
        }
        let (_, today) = self.with_ledger(session, |ledger, _| {
            ledger.record(route, purpose == Purpose::Side, Timestamp::now());
            ledger.used(route, Timestamp::now())
        });
        if let Some(most) = route.per_day.map(|most| most.get() as usize)
            && let left = most.saturating_sub(today)
            && (left == most / 5 || left <= 1)
        {
            session.user.warn(format!("{} has {left} of its {most} requests a day left", route.model));
        }
    }

    fn count(&mut self, route: &Route, reply: &Reply, estimate: usize) {
        let ((requests, total), usage) = (self.spent.entry(route.to_string()).or_default(), &reply.usage);
        *requests += 1;
        total.prompt_tokens += if usage.prompt_tokens > 0 { usage.prompt_tokens } else { estimate };
        total.cached_tokens += usage.cached_tokens;
        total.reply_tokens += usage.reply_tokens;
        total.thinking_tokens += usage.thinking_tokens;
        self.tokens_a_second = usage.tokens_a_second().or(self.tokens_a_second);
    }
}

/// The reply, with the secrets in place of any masks that the model has copied.
fn chat_unmasked(
    model: &mut dyn Model,
    request: &ChatRequest,
    masks: &RefCell<Masks>,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(ChatEvent),
) -> Result<Reply, ModelError> {
    let mut streamed = String::new();
    let result = model.chat(request, cancel, &mut |event| match event {
        ChatEvent::Text(piece) => {
            streamed += &piece;
            let revealed = masks.borrow_mut().reveal_whole(&mut streamed);
            on_event(ChatEvent::Text(revealed));
        }
        other => on_event(other),
    });
    on_event(ChatEvent::Text(streamed));
    let mut reply = result?;
    for call in &mut reply.calls {
        call.arguments = masks.borrow_mut().reveal_in_json(&call.arguments);
    }
    Ok(reply)
}

fn limit_of(error: &ModelError) -> Option<kinglet_model::Until> {
    if let ModelError::Server { fault: Fault::Limited { until, .. }, .. } = error { Some(*until) } else { None }
}

/// The cause, without the details and the remedy.
fn brief(error: &ModelError) -> String {
    error.to_string().split(['(', ';']).next().unwrap_or_default().trim().to_owned()
}
