//! Gets an image to the model: as it is if the model sees, else as a second model's description.

use kinglet_knowledge::images::{LARGEST_IMAGE, prepared};
use kinglet_model::routing::Purpose;
use kinglet_model::{Host, Image, Message, Role, estimate_request, server};

use crate::automation::profiles::Worker;
use crate::chat::Chat;
use crate::chat::attach::{self, locate, read_bytes};
use crate::commands::{Scope, edit_settings};
use crate::conversation::{Entry, Kind};
use crate::providers::{Call, Providers};
use crate::settings::table::Key;
use crate::stop::Stop;
use crate::wording::{list, opening};
use crate::{Answer, Event};

const MOST_IMAGES: usize = 8;
const DESCRIPTION_TOKENS: usize = 500;

pub fn of_files(chat: &mut Chat, names: &[String], question: &str) -> Result<Entry, Stop> {
    if names.len() > MOST_IMAGES {
        return Err(Stop::bad_usage(format!("that is over {MOST_IMAGES} images; send them in several messages")));
    }
    let read = |name: &String| {
        let bytes = read_bytes(&chat.session, &locate(&chat.session, name), name, LARGEST_IMAGE, "scale it down")?;
        Ok(prepared(name, &bytes)?)
    };
    let images = names.iter().map(read).collect::<Result<_, Stop>>()?;
    of_images(chat, &list(names), images, question)
}

/// `question` tells a second model what to look for.
pub fn of_images(chat: &mut Chat, name: &str, images: Vec<Image>, question: &str) -> Result<Entry, Stop> {
    chat.providers.routes(&chat.session)?;
    chat.knowledge.last_images = images.clone();
    if chat.providers.fit(&chat.session).sees {
        return Ok(Entry {
            label: name.to_owned(),
            images,
            ..Entry::new(Kind::Attachment, format!("(Image: {name})"))
        });
    }
    if chat.session.settings.vision.model.is_none() {
        choose(chat, "")
            .map_err(|stop| Stop { message: format!("this model cannot see, and {}", stop.message), ..stop })?;
    }
    let worker =
        Worker { host: host(chat)?, model: chat.session.settings.vision.model.clone().unwrap_or_default(), file: None };
    let (outer, asked) =
        (&chat.session, format!(include_str!("../../prompts/describe.txt"), question = opening(question, 1000)));
    let description =
        outer.portable().with(&worker, outer.user.frontend, outer.store, &outer.user.cancel, |session| {
            let mut request = session.settings.request(vec![Message {
                images,
                ..Message::new(Role::User, session.user.keys.hide(asked.trim_end()))
            }]);
            request.max_tokens = DESCRIPTION_TOKENS;
            let build = |_| (request.clone(), estimate_request(&request));
            let call = Call {
                purpose: Purpose::Fast,
                build: &build,
                key_files: &[],
                unmasked: "",
                cancel: &session.user.cancel,
            };
            Ok(Providers::default().send(session, &call, &mut |_| {})?.reply.text)
        })?;
    if description.trim().is_empty() {
        return Err(Stop::not_achieved(format!(
            "{} said nothing about {name}; `/vision model` chooses another",
            worker.model
        )));
    }
    outer.user.show(Event::Excerpt(description.trim().to_owned()));
    Ok(attach::entry(&format!("{name}, as {} describes it", worker.model), description.trim(), false))
}

fn host(chat: &mut Chat) -> Result<Host, Stop> {
    match chat.session.settings.vision.host.clone().map_or_else(|| chat.providers.host(&chat.session), Ok)? {
        Host::Local => Err(Stop::not_achieved(
            "the embedded engine takes no images; run a vision model on Ollama or LM Studio, and set vision.host to it",
        )),
        server => Ok(server),
    }
}

/// Makes `name` the vision model, or else one that the user picks.
pub fn choose(chat: &mut Chat, name: &str) -> Result<String, Stop> {
    let name = match (name, host(chat)?) {
        ("", ref host @ Host::Server(ref address)) => {
            let session = &chat.session;
            let names = server::list_seeing(&session.settings.access(address), &session.user.cancel)?;
            if names.is_empty() {
                return Err(Stop::not_achieved(format!(
                    "{host} lists no vision model; install one, or give `/vision model NAME`"
                )));
            }
            let mark =
                |name: &String| if Some(name) == session.settings.vision.model.as_ref() { "  in use" } else { "" };
            let options = names.iter().map(|name| format!("{name}{}", mark(name))).collect();
            match session.user.choose_in_person("Which model should look at images?", options) {
                Ok(index) => names[index].clone(),
                Err(Answer::Nobody) => {
                    return Err(Stop::not_achieved(format!("`/vision model NAME` chooses one of {}", list(names))));
                }
                Err(_) => return Err(Stop::not_achieved("no vision model was chosen")),
            }
        }
        _ => name.to_owned(),
    };
    let key = Key::known("vision.model");
    chat.session.set(&key, name.as_str())?;
    edit_settings(&mut chat.session, Scope::Own, &[(key.path, Some(name.as_str().into()))])?;
    Ok(format!("{name} now looks at images."))
}
