//! Passes images to the model: directly if it supports vision, and otherwise as a description by a second model.

use kinglet_base::wording::{excerpt, list};
use kinglet_base::{Error, Result};
use kinglet_knowledge::images::{MAX_IMAGE_BYTES, prepared};
use kinglet_model::routing::Purpose;
use kinglet_model::{Host, Image, Message, Role, estimate_request};
use kinglet_protocol::{Answer, Event};
use kinglet_session::config::{self, SettingsFile};
use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_session::files::{locate, read_bytes};
use kinglet_session::models::{ModelCall, seeing_models, with_worker};
use kinglet_session::profiles::Worker;
use kinglet_session::settings::SettingKey;
use kinglet_session::{Env, Models};
use kinglet_workspace::Authority;

use crate::entries::attachment;
use crate::knowledge::Knowledge;

const MAX_IMAGES: usize = 8;
const DESCRIPTION_TOKENS: usize = 500;
const MAX_QUESTION_BYTES: usize = 1000;

/// Makes one entry of the image files `names`. `question` tells a second model what to look for.
pub fn of_files(
    env: &mut Env,
    authority: Authority,
    models: &mut Models,
    knowledge: &mut Knowledge,
    names: &[String],
    question: &str,
) -> Result<Entry> {
    if names.len() > MAX_IMAGES {
        return Err(Error::bad_usage(format!("that is over {MAX_IMAGES} images; send them in several messages")));
    }
    let mut images = Vec::new();
    for name in names {
        let bytes = read_bytes(env, authority, &locate(env, name), name, MAX_IMAGE_BYTES, "scale it down")?;
        images.push(prepared(name, &bytes)?);
    }
    of_images(env, authority, models, knowledge, &list(names), images, question)
}

/// Makes one entry of `images`. If the model cannot see and no second one is set, the user is asked to pick one.
pub fn of_images(
    env: &mut Env,
    authority: Authority,
    models: &mut Models,
    knowledge: &mut Knowledge,
    name: &str,
    images: Vec<Image>,
    question: &str,
) -> Result<Entry> {
    models.routes(env)?;
    knowledge.last_images = images.clone();
    if models.fit(env).sees {
        let entry = Entry::new(EntryKind::Attachment, format!("(Image: {name})"));
        return Ok(Entry { label: name.to_owned(), images, ..entry });
    }
    if env.settings().vision.model.is_none() {
        choose(env, authority, models, "")
            .map_err(|error| Error { message: format!("this model cannot see, and {}", error.message), ..error })?;
    }

    let model = env.settings().vision.model.clone().unwrap_or_default();
    let worker = Worker { host: server(env, models)?, model: model.clone(), file: None };
    let description = with_worker(env, &worker, |worker_env| describe(worker_env, images, question))?;
    let description = description.trim();
    if description.is_empty() {
        let message = format!("{model} said nothing about {name}; `/vision model` chooses another");
        return Err(Error::not_achieved(message));
    }
    env.user.show(Event::Excerpt(description.to_owned()));
    Ok(attachment(&format!("{name}, as {model} describes it"), description, false))
}

fn describe(env: &Env, images: Vec<Image>, question: &str) -> Result<String> {
    let text = format!(include_str!("../prompts/describe.txt"), question = excerpt(question, MAX_QUESTION_BYTES));
    let message = Message { images, ..Message::new(Role::User, env.user.hide_keys(text.trim_end())) };
    let mut request = env.settings().request(vec![message]);
    request.max_tokens = DESCRIPTION_TOKENS;
    let call = ModelCall {
        purpose: Purpose::Fast,
        build: &|_| (request.clone(), estimate_request(&request)),
        key_files: &[],
        unmasked: "",
        cancel: &env.user.cancel,
    };
    Ok(Models::default().send(env, &call, &mut |_| {})?.reply.text)
}

/// The server that the vision model is on.
fn server(env: &Env, models: &mut Models) -> Result<Host> {
    let host = match &env.settings().vision.host {
        Some(host) => host.clone(),
        None => models.host(env)?,
    };
    if host == Host::Local {
        return Err(Error::not_achieved(
            "the embedded engine takes no images; run a vision model on Ollama or LM Studio, and set vision.host to it",
        ));
    }
    Ok(host)
}

/// Makes `name` the vision model, and saves that in the user's settings. If `name` is empty, the user picks one.
pub fn choose(env: &mut Env, authority: Authority, models: &mut Models, name: &str) -> Result<String> {
    let host = server(env, models)?;
    let name = match &host {
        Host::Server(address) if name.is_empty() => pick(env, &host, seeing_models(env, address)?)?,
        _ => name.to_owned(),
    };
    let key = SettingKey::known("vision.model");
    env.set(authority, &key, name.as_str())?;
    config::edit(env, authority, SettingsFile::Own, &[(key.path, Some(name.as_str().into()))])?;
    Ok(format!("{name} now looks at images."))
}

fn pick(env: &Env, host: &Host, names: Vec<String>) -> Result<String> {
    if names.is_empty() {
        let message = format!("{host} lists no vision model; install one, or give `/vision model NAME`");
        return Err(Error::not_achieved(message));
    }
    let in_use = env.settings().vision.model.as_ref();
    let label = |name: &String| if Some(name) == in_use { format!("{name}  in use") } else { name.clone() };
    match env.user.choose_in_person("Which model should look at images?", names.iter().map(label).collect()) {
        Ok(index) => Ok(names[index].clone()),
        Err(Answer::Nobody) => Err(Error::not_achieved(format!("`/vision model NAME` chooses one of {}", list(names)))),
        Err(_) => Err(Error::not_achieved("no vision model was chosen")),
    }
}
