//! A turn in guided mode, in which Kinglet chooses the steps rather than the model. `kinglet_solve` finds the answer or
//! the change. This module asks the user, shows the result and applies it.

mod follow_up;
mod message;
mod response;

use kinglet_base::wording::{excerpt, list};
use kinglet_base::{Error, Finish, ProjectPath, Result, Usage};
use kinglet_model::Model;
use kinglet_model::routing::Purpose;
use kinglet_protocol::Event;
use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_session::models::{SideModel, TimedWork};
use kinglet_session::{Env, Handling, Models, editing, secrets};
use kinglet_solve::guided::{
    CandidateTester, Guide, GuideError, GuideProgress, GuideResources, Intent, ProposedChange, Request,
};
use kinglet_workspace::Authority;
use serde_json::json;

use crate::chat::answer_plainly;
use crate::context::TurnContext;
use crate::fix::{self, FixRequest};
use crate::hooks::ToolUse;
use crate::verify::{self, Testing};
use crate::{grounding, map};
use message::GuidedMessage;
use response::{Responder, Response};

/// A step of undo is labelled with this many bytes of its request.
const MAX_LABEL_BYTES: usize = 60;

/// Responds to the conversation's last prompt. Under [`Handling::Task`], it is treated as a request for a change,
/// however it is worded.
pub fn turn(turn: &mut TurnContext, purpose: Purpose) -> Result<String> {
    if turn.handling == Handling::Task {
        respond(turn, purpose, as_task)
    } else {
        respond(turn, purpose, |intent| intent)
    }
}

/// Adds `question` to the conversation and answers it. It is taken for a question, however it is worded.
pub fn answer(turn: &mut TurnContext, question: &str) -> Result<String> {
    turn.add(Entry::new(EntryKind::Prompt, question));
    respond(turn, Purpose::Fast, as_question)
}

fn as_task(intent: Intent) -> Intent {
    if matches!(intent, Intent::Talk | Intent::Question | Intent::Uses(_)) { Intent::Change } else { intent }
}

fn as_question(intent: Intent) -> Intent {
    if matches!(intent, Intent::Uses(_)) { intent } else { Intent::Question }
}

fn respond(turn: &mut TurnContext, purpose: Purpose, taken_as: fn(Intent) -> Intent) -> Result<String> {
    let (message, request) = GuidedMessage::last_of(turn.entries(), &turn.tools.knowledge);
    if message.asks_about_document() || message.holds_keys || turn.env.workspace.files().is_err() {
        return answer_plainly(turn, purpose);
    }
    let mut responder =
        Responder { env: turn.env, authority: turn.authority, knowledge: &mut turn.tools.knowledge, message: &message };
    let response = with_guide(turn.env, turn.authority, turn.models, purpose, request, Testing::On, |guide| {
        let intent = taken_as(guide.intent()?);
        responder.respond(guide, intent)
    });
    match response {
        Ok(Response::Talk) => answer_plainly(turn, purpose),
        Ok(Response::FromPassages(passages)) => {
            grounding::insert(turn, passages);
            let result = answer_plainly(turn, purpose);
            grounding::cite(turn.env, turn.thread, &mut turn.tools.knowledge);
            result
        }
        Ok(Response::Answer(answer)) => {
            show_answer(turn.env, turn.models, &answer);
            add_reply(turn, answer);
            Ok(String::new())
        }
        Ok(Response::Repair) => {
            let request = FixRequest { part_of: TimedWork::Guided, ..FixRequest::default() };
            let result = fix::run(turn.env, turn.authority, turn.models, &request);
            add_reply(turn, message_of(&result).to_owned());
            result
        }
        Ok(Response::Offer(offer)) => {
            let references = follow_up::references(&offer.changes);
            let result = apply(turn.env, turn.authority, offer, &excerpt(&message.prompt, MAX_LABEL_BYTES));
            add_reply(turn, format!("{}{references}", message_of(&result)));
            result
        }
        Err(error) => {
            add_reply(turn, error.message.clone());
            Err(error)
        }
    }
}

fn show_answer(env: &Env, models: &Models, answer: &str) {
    env.user.show(Event::Text(answer.to_owned()));
    let model = models.current().map_or(String::new(), |(route, _)| route.model.clone());
    env.user.show(Event::Replied { model, finish: Finish::Stop, usage: Usage::default() });
}

fn message_of(result: &Result<String>) -> &str {
    match result {
        Ok(message) => message,
        Err(error) => &error.message,
    }
}

/// Stores Kinglet's own message as the reply, so that the next request can follow on from it.
fn add_reply(turn: &mut TurnContext, text: String) {
    if !turn.is_cancelled() {
        turn.add(Entry::new(EntryKind::Reply, text));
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
    work: impl FnOnce(&mut Guide) -> Result<T, GuideError>,
) -> Result<T> {
    let mut model = SideModel::open(env, models, purpose)?;
    let time = model.time_limit(TimedWork::Guided);
    let map = map::open(env)?;
    let on_step = |step| match step {
        GuideProgress::Doing(what) => env.user.waiting(what),
        GuideProgress::Decided(what) => env.user.note(format!("{what}.")),
    };
    let result = verify::with_suites(env, authority, testing, |suites| {
        let resources = GuideResources {
            map: &map,
            model: &mut model as &mut dyn Model,
            trials: CandidateTester::new(env.workspace, suites),
            is_secret: secrets::are_in,
            time,
            cancel: &env.user.cancel,
            on_step: &on_step,
        };
        work(&mut Guide::new(env.workspace, resources, request))
    });
    result.map_err(|error| match error {
        GuideError::Workspace(error) => error.into(),
        GuideError::Model(error) => error.into(),
        GuideError::Map(error) => {
            kinglet_index::Map::discard(env.workspace);
            error.into()
        }
        GuideError::Nothing(why) => Error::not_achieved(why),
    })
}

/// Says what was checked about `offer`, and applies it if the user agrees. Hooks see it as a use of the edit tool.
pub fn apply(env: &mut Env, authority: Authority, offer: ProposedChange, label: &str) -> Result<String> {
    let ProposedChange { changes, verdict, caveats } = offer;
    let files = list(changes.paths());
    for caveat in caveats {
        env.user.warn(caveat);
    }
    env.user.note(verify::summary(&verdict).trim_start());

    let as_edit =
        |path: &ProjectPath| ToolUse { names: vec!["edit_file", "edit"], arguments: json!({"path": path.as_str()}) };
    let edits: Vec<_> = changes.paths().map(as_edit).collect();
    for edit in &edits {
        edit.before(env, authority)?;
    }
    editing::offer(env, authority, changes, label)?;
    for edit in &edits {
        let said = edit.after(env, authority, "");
        if !said.is_empty() {
            env.user.note(said.trim());
        }
    }
    Ok(format!("Changed {files}; /undo takes that back."))
}
