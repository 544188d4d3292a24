//! A turn in guided mode: `solve` finds the answer or the change, and this asks, shows and applies.

use kinglet_knowledge::Passage;
use kinglet_model::reading::asks_for_change;
use kinglet_model::routing::Purpose;
use kinglet_model::{Finish, Host, Model, Usage};
use kinglet_solve::guided::{Earlier, Guide, GuideError, Intent, Means, Offer, Place, Request, Step, Trials};
use kinglet_workspace::{ChangeSet, ProjectPath, differences};
use serde_json::json;
use similar::DiffTag;
use std::num::NonZeroU32;
use std::time::Duration;

use crate::automation::hooks::ToolUse;
use crate::chat::{Chat, secrets};
use crate::conversation::{Entry, Kind};
use crate::fix::{self, FixRequest};
use crate::jobs::plan;
use crate::knowledge::grounding::{self, Otherwise};
use crate::providers::SideModel;
use crate::session::Session;
use crate::settings::Mode;
use crate::stop::Stop;
use crate::verify::Testing;
use crate::wording::{list, opening};
use crate::{Answer, Event, editing, map, verify};

const MOST_REMEMBERED_LINES: usize = 6;

enum Finding {
    Talk,
    /// An answer that is not in the code.
    Passages(Vec<Passage>),
    Repair,
    Answer(String),
    Offer(Offer),
}

/// Settles what `auto` means for the model in use.
pub fn choose_mode(chat: &mut Chat) -> Result<(), Stop> {
    if chat.session.settings.mode == Mode::Auto || chat.session.manner.is_task {
        chat.providers.routes(&chat.session)?;
        chat.providers.fit(&chat.session);
        let needs_guide = chat.providers.current().is_some_and(|(route, info)| {
            let lacks_tools = |info: &kinglet_model::ModelInfo| !info.calls_tools && route.host != Host::Local;
            chat.unusable_models.contains(&route.model) || info.is_some_and(|info| info.is_small() || lacks_tools(info))
        });
        chat.session.auto_mode = if needs_guide { Mode::Guided } else { Mode::Agent };
    }
    Ok(())
}

pub fn turn(chat: &mut Chat, purpose: Purpose) -> Result<String, Stop> {
    if chat.session.manner.is_task {
        let is_idle = |intent: &Intent| matches!(intent, Intent::Talk | Intent::Question | Intent::Uses(_));
        return turn_for(chat, purpose, &|intent| if is_idle(&intent) { Intent::Change } else { intent });
    }
    match plan::offer(chat) {
        Some(outcome) => outcome,
        None => turn_for(chat, purpose, &|intent| intent),
    }
}

/// Takes `question` for one, however it is worded.
pub fn answer(chat: &mut Chat, question: &str) -> Result<String, Stop> {
    chat.add(Entry::new(Kind::Prompt, question));
    turn_for(chat, Purpose::Fast, &|intent| if matches!(intent, Intent::Uses(_)) { intent } else { Intent::Question })
}

fn turn_for(chat: &mut Chat, purpose: Purpose, taken_as: &dyn Fn(Intent) -> Intent) -> Result<String, Stop> {
    let entries = chat.conversation.entries();
    let last = entries.iter().rposition(|entry| entry.kind == Kind::Prompt).unwrap_or(0);
    let (before, prompt) = (&entries[..last], entries.get(last).map_or(String::new(), |it| it.text.clone()));
    let attached = Vec::from_iter(before.iter().rev().take_while(|it| it.kind == Kind::Attachment && !it.is_note()));
    let is_output =
        |entry: &&&Entry| entry.key_files.is_empty() && (entry.label == "Input" || entry.label.starts_with("Output"));
    let outputs = String::from_iter(attached.iter().filter(is_output).map(|entry| format!("\n{}", entry.text)));
    let (has_attachments, has_history) = (!attached.is_empty(), before.iter().any(|it| it.kind == Kind::Reply));
    let request = Request::new(&format!("{prompt}{outputs}"), earlier(before));
    let has_document = !chat.knowledge.shown.is_empty();
    let asks_about_document = has_document && prompt.contains(['?', '？']) && prompt.contains('@');
    let holds_keys = entries.get(last).is_some_and(|prompt| !prompt.key_files.is_empty());
    if asks_about_document || holds_keys || chat.session.workspace.files().is_err() {
        return chat.answer_plainly(purpose);
    }

    let mut knowledge = std::mem::take(&mut chat.knowledge);
    let finding = with_guide(chat, purpose, request, Testing::On, |guide, session| {
        let intent = taken_as(guide.intent()?);
        let mut places = match &intent {
            Intent::Talk if has_attachments || kinglet_index::search_terms(&prompt).len() < 2 => {
                return Ok(Finding::Talk);
            }
            Intent::Question if has_attachments => return Ok(Finding::Talk),
            Intent::Repair => return Ok(Finding::Repair),
            Intent::Uses(name) => return guide.uses(name).map(Finding::Answer),
            Intent::Talk | Intent::NewFile(_) | Intent::Delete(_) => Vec::new(),
            _ => guide.places(&intent)?,
        };
        let names_code = places.first().is_some_and(|best| best.is_named);
        // `Change` is also what the model calls an order that it does not know, such as to summarise.
        if has_document && intent == Intent::Change && !names_code && !asks_for_change(&prompt) {
            return Ok(Finding::Talk);
        }
        let code = places.first().map_or(String::new(), |best| format!("{} {}", best.region, best.code()));
        let otherwise = match intent {
            _ if names_code || has_document => None,
            Intent::Talk => Some(Otherwise::Talk),
            Intent::Question if places.is_empty() && !has_history => Some(Otherwise::Nothing),
            Intent::Question => Some(Otherwise::Explain(&code)),
            _ => prompt.ends_with(['?', '？']).then_some(Otherwise::Change(&code)),
        };
        let passages = otherwise.map(|otherwise| grounding::for_question(session, &mut knowledge, &prompt, otherwise));
        if let Some(passages) = passages.filter(|passages| !passages.is_empty()) {
            return Ok(Finding::Passages(passages));
        } else if matches!(intent, Intent::Question | Intent::Talk) {
            return if intent == Intent::Talk || (places.is_empty() && has_history) {
                Ok(Finding::Talk)
            } else {
                guide.answer(&places).map(Finding::Answer)
            };
        } else if intent.needs_one_place() {
            places = picked(session, places)?;
        }
        if has_document {
            session.user.warn("a guided change goes by your words, not by the document; give the values, or use /plan");
        }
        guide.work(&intent, &places).map(Finding::Offer)
    });
    chat.knowledge = knowledge;
    let (result, said) = match finding {
        Ok(Finding::Passages(passages)) => {
            grounding::insert(chat, passages);
            let answered = chat.answer_plainly(purpose);
            grounding::cite(chat);
            return answered;
        }
        Ok(Finding::Talk) => return chat.answer_plainly(purpose),
        Ok(Finding::Answer(answer)) => {
            chat.session.user.show(Event::Text(answer.clone()));
            let model = chat.providers.current().map_or(String::new(), |(route, _)| route.model.clone());
            chat.session.user.show(Event::Replied { model, finish: Finish::Stop, usage: Usage::default() });
            (Ok(String::new()), answer)
        }
        Ok(Finding::Repair) => {
            let seconds = u32::try_from(chat.session.settings.guided.seconds).ok().and_then(NonZeroU32::new);
            let result = fix::run(&chat.session, &mut chat.providers, &FixRequest { seconds, ..FixRequest::default() });
            (result.clone(), result.unwrap_or_else(|stop| stop.message))
        }
        Ok(Finding::Offer(offer)) => {
            let places = changed_lines(&offer.changes);
            let result = apply(&mut chat.session, offer, &opening(&prompt, 60));
            (result.clone(), format!("{}{places}", result.unwrap_or_else(|stop| stop.message)))
        }
        Err(stop) => (Err(stop.clone()), stop.message),
    };
    if !chat.session.user.cancel.is_cancelled() {
        chat.add(Entry::new(Kind::Reply, said));
    }
    result
}

pub fn with_guide<T>(
    chat: &mut Chat,
    purpose: Purpose,
    request: Request,
    testing: Testing,
    work: impl FnOnce(&mut Guide, &Session) -> Result<T, GuideError>,
) -> Result<T, Stop> {
    let (session, settings) = (&chat.session, &chat.session.settings);
    let mut model = SideModel::open(session, &mut chat.providers, purpose)?;
    let map = map::open(session)?;
    let on_step = |step| match step {
        Step::Doing(what) => session.user.waiting(what),
        Step::Decided(what) => session.user.note(format!("{what}.")),
    };
    let result = verify::with_suites(session, testing, |suites| {
        let means = Means {
            map: &map,
            model: &mut model as &mut dyn Model,
            trials: Trials::new(session.workspace, suites),
            is_secret: secrets::are_in,
            time: Duration::from_secs(settings.guided.seconds),
            cancel: &session.user.cancel,
            on_step: &on_step,
        };
        work(&mut Guide::new(session.workspace, means, request), session)
    });
    result.map_err(|error| match error {
        GuideError::Workspace(error) => error.into(),
        GuideError::Model(error) => error.into(),
        GuideError::Map(error) => {
            kinglet_index::Map::discard(session.workspace);
            error.into()
        }
        GuideError::Nothing(why) => Stop::not_achieved(why),
    })
}

/// With nobody to ask, the candidates decide.
fn picked(session: &Session, mut places: Vec<Place>) -> Result<Vec<Place>, GuideError> {
    let mut options = Vec::from_iter(Place::rivals(&places).iter().map(|place| place.region.to_string()));
    let rivals = options.len();
    options.push("Not sure; try them".to_owned());
    match (rivals > 0).then(|| session.user.choose("Which place do you mean?", options)) {
        Some(Ok(index)) if index < rivals => Ok(vec![places.swap_remove(index).chosen()]),
        Some(Err(Answer::No)) => Err(GuideError::Nothing("no place was picked, so nothing was changed".to_owned())),
        _ => Ok(places),
    }
}

pub fn apply(session: &mut Session, Offer { changes, verdict, caveats }: Offer, label: &str) -> Result<String, Stop> {
    let files = list(changes.paths());
    caveats.iter().for_each(|caveat| session.user.warn(caveat));
    session.user.note(verify::summary(&verdict).trim_start());
    let as_use =
        |path: &ProjectPath| ToolUse { names: vec!["edit_file", "edit"], arguments: json!({"path": path.as_str()}) };
    let uses = Vec::from_iter(changes.paths().map(as_use));
    uses.iter().try_for_each(|it| it.clear(session))?;
    editing::offer(session, changes, label)?;
    uses.iter()
        .map(|it| it.follow(session, ""))
        .filter(|said| !said.is_empty())
        .for_each(|said| session.user.note(said.trim()));
    Ok(format!("Changed {files}; /undo takes that back."))
}

/// In the form of an answer's references, so that the next request can follow on from either.
fn changed_lines(changes: &ChangeSet) -> String {
    let lines = changes.0.iter().flat_map(|change| {
        let [before, after] = change.views();
        let [before, after] = [&before, &after].map(|text| Vec::from_iter(text.lines()));
        let changed = differences(&before, &after).into_iter().filter(|run| run.tag() != DiffTag::Equal);
        let added = changed.flat_map(|run| run.new_range()).filter(|&line| !after[line].trim().is_empty());
        Vec::from_iter(added.map(|line| format!("\n  {}:{}", change.path, line + 1)))
    });
    lines.take(MOST_REMEMBERED_LINES).collect()
}

fn earlier(entries: &[Entry]) -> Option<Earlier> {
    let reply = entries.iter().rposition(|entry| entry.kind == Kind::Reply)?;
    let prompt = entries[..reply].iter().rfind(|entry| entry.kind == Kind::Prompt)?;
    let lines = entries[reply].text.lines().filter_map(|line| {
        let (path, rest) = line.strip_prefix("  ")?.split_once(':')?;
        Some((ProjectPath::new(path)?, rest.split(' ').next()?.parse().ok()?))
    });
    Some(Earlier { text: opening(&prompt.text, 200), lines: lines.collect() })
}
