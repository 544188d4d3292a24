//! A turn in guided mode, in which Kinglet chooses the steps rather than the model. `kinglet_solve` finds the answer or
//! the change. This module asks the user, shows the result and applies it.

mod follow_up;
mod message;
mod offer;
mod response;

pub use offer::apply;

use kinglet_base::wording::excerpt;
use kinglet_base::{Finish, Result, Usage};
use kinglet_model::Model;
use kinglet_model::routing::Purpose;
use kinglet_protocol::Event;
use kinglet_session::conversation::{Entry, EntryKind, Subject};
use kinglet_session::models::{SideModel, TimedWork};
use kinglet_session::{Env, Handling, Models, secrets};
use kinglet_solve::guided::{
    Guide, GuideProgress, GuideResources, ProposedChange, Request, RequestError, RequestKind, Trials,
};
use kinglet_workspace::Authority;

use crate::chat::answer_plainly;
use crate::context::TurnContext;
use crate::fix::{self, FixRequest};
use crate::verify::{self, Testing};
use crate::{grounding, map, review};
use message::GuidedMessage;
use response::{Responder, Response};

/// A step of undo is labelled with this many bytes of its request.
const MAX_LABEL_BYTES: usize = 60;

/// Responds to the conversation's last prompt. Under [`Handling::Task`], it is treated as a request for a change,
/// however it is worded.
pub fn turn(turn: &mut TurnContext, purpose: Purpose) -> Result<String> {
    if turn.handling == Handling::Task {
        respond(turn, purpose, |guide| {
            Ok(if guide.kind()? == RequestKind::Repair { RequestKind::Repair } else { RequestKind::Edit })
        })
    } else {
        respond(turn, purpose, |guide| guide.kind())
    }
}

/// Adds `question` to the conversation and answers it. It is taken for a question, however it is worded.
pub fn answer(turn: &mut TurnContext, question: &str) -> Result<String> {
    turn.add(Entry::new(EntryKind::Prompt, question));
    respond(turn, Purpose::Fast, |_| Ok(RequestKind::Question))
}

fn respond(
    turn: &mut TurnContext,
    purpose: Purpose,
    kind_of: fn(&mut Guide) -> Result<RequestKind, RequestError>,
) -> Result<String> {
    let (message, request) = GuidedMessage::last_of(turn.entries(), &turn.tools.knowledge);
    if message.asks_about_document() || message.holds_keys || turn.env.workspace.files().is_err() {
        return answer_plainly(turn, purpose);
    }
    if message.checks.is_some() && !turn.is_read_only() {
        let targets = message.paths(&turn.env.directory);
        let request = FixRequest { targets, checks: message.checks, ..FixRequest::default() };
        let result = fix::run(turn.env, turn.authority, turn.models, &request);
        return conclude(turn, result, None);
    }
    let earlier = follow_up::earlier(turn.entries());
    let mut responder =
        Responder { env: turn.env, authority: turn.authority, knowledge: &mut turn.tools.knowledge, message: &message };
    let response = with_guide(turn.env, turn.authority, turn.models, purpose, request, Testing::On, |guide| {
        guide.follow(earlier);
        let kind = kind_of(guide)?;
        responder.respond(guide, kind)
    });
    match response {
        Ok(Response::Talk) => answer_plainly(turn, purpose),
        Ok(Response::FromPassages(passages)) => {
            grounding::insert(turn, passages);
            let result = answer_plainly(turn, purpose);
            grounding::cite(turn.env, turn.thread, &mut turn.tools.knowledge);
            result
        }
        Ok(Response::Answered(answer, subject)) => {
            let model = turn.models.current().map_or(String::new(), |(route, _)| route.model.clone());
            turn.env.user.show(Event::Replied { model, finish: Finish::Stop, usage: Usage::default() });
            add_reply(turn, &answer, subject);
            Ok(String::new())
        }
        Ok(Response::Review) => {
            let result = review::review_uncommitted(turn.env, turn.authority, turn.models);
            conclude(turn, result, None)
        }
        Ok(Response::Repair) => {
            let request = FixRequest { part_of: TimedWork::Guided, ..FixRequest::default() };
            let result = fix::run(turn.env, turn.authority, turn.models, &request);
            conclude(turn, result, None)
        }
        Ok(Response::Offer(offer)) => offer_change(turn, *offer, &message.prompt),
        // An empty subject lets the next message add to this request.
        Err(error) => conclude(turn, Err(error), Some(Subject::default())),
    }
}

fn offer_change(turn: &mut TurnContext, offer: ProposedChange, prompt: &str) -> Result<String> {
    let subject = follow_up::subject_of(&offer);
    let result = apply(turn.env, turn.authority, offer, &excerpt(prompt, MAX_LABEL_BYTES));
    let subject = if result.is_ok() { Subject { lines: subject.lines, ..Subject::default() } } else { subject };
    conclude(turn, result, Some(subject))
}

/// Stores Kinglet's own closing message as the reply, and passes `result` on.
fn conclude(turn: &mut TurnContext, result: Result<String>, subject: Option<Subject>) -> Result<String> {
    add_reply(turn, result.as_ref().unwrap_or_else(|error| &error.message), subject);
    result
}

fn add_reply(turn: &mut TurnContext, text: &str, subject: Option<Subject>) {
    if !turn.is_cancelled() {
        turn.add(Entry { subject, ..Entry::new(EntryKind::Reply, text) });
    }
}

/// Calls `work` with a [`Guide`] for `request`, set up with the model, the project map and the test suites.
pub fn with_guide<T>(
    env: &Env,
    authority: Authority,
    models: &mut Models,
    purpose: Purpose,
    request: Request,
    testing: Testing,
    work: impl FnOnce(&mut Guide) -> Result<T, RequestError>,
) -> Result<T> {
    let mut model = SideModel::open_soon(env, models, purpose)?;
    let time = model.time_limit(TimedWork::Guided);
    let map = map::open(env)?;
    let on_step = |step| match step {
        GuideProgress::Doing(what) => env.user.waiting(what),
        GuideProgress::Decided(what) => env.user.note(format!("{what}.")),
    };
    let result = verify::with_suites(env, authority, testing, |suites| {
        let resources = GuideResources {
            model: &mut model as &mut dyn Model,
            trials: Trials::new(suites, &env.user.cancel),
            is_secret: secrets::are_in,
            time,
            cancel: &env.user.cancel,
            on_step: &on_step,
        };
        work(&mut Guide::new(env.workspace, &map, resources, request))
    });
    if matches!(result, Err(RequestError::Map(_))) {
        kinglet_index::Map::discard(env.workspace);
    }
    Ok(result?)
}
