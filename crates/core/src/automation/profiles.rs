//! Profiles: named sets of workers, each a host, a model and where its reply goes.

use kinglet_model::Host;

use super::library::{self, File};
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::{list, opening};

pub const FILE: &str = "profiles.txt";
pub const MOST_WORKERS: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Worker {
    pub host: Host,
    pub model: String,
    /// `None` is the conversation.
    pub file: Option<String>,
}

impl Worker {
    /// Among the words of a prompt, a host needs its port or scheme.
    pub fn is_written(word: &str) -> bool {
        let is_host = |host: &str| host.contains([':', '{']) || ["local", "localhost", "gemini"].contains(&host);
        let parts = Vec::from_iter(word.split('|').filter(|part| !part.is_empty()));
        parts.len() == 3 && is_host(parts[0]) && !word.contains(['"', '\''])
    }

    pub fn parse(word: &str) -> Result<Self, String> {
        let [host, model, target] = Vec::from_iter(word.split('|').filter(|part| !part.is_empty()))[..] else {
            return Err(format!("write `{}` as HOST|MODEL|FILE, or HOST|MODEL|ctx", opening(word, 60)));
        };
        let file = (!target.eq_ignore_ascii_case("ctx")).then(|| target.replace('\\', "/"));
        Ok(Self { host: host.parse()?, model: model.to_owned(), file })
    }
}

pub struct Profile {
    pub name: String,
    /// As written, without the comment.
    pub text: String,
    pub file: File,
    line: usize,
}

pub fn name_in(line: &str) -> &str {
    line.split(':').next().unwrap_or_default().trim()
}

/// Nearest first.
pub fn all(session: &Session) -> Result<Vec<Profile>, Stop> {
    let mut profiles: Vec<Profile> = Vec::new();
    for file in library::every(session, FILE) {
        for (line, text) in library::lines(&file.text(session)?) {
            let (name, text) = text.split_once(':').ok_or_else(|| file.fault(line, "write `name: HOST|MODEL|FILE`"))?;
            let (name, text) = (name.trim().to_owned(), text.split(" #").next().unwrap_or(text).trim().to_owned());
            if profiles.iter().all(|known| !known.name.eq_ignore_ascii_case(&name)) {
                profiles.push(Profile { name, text, file: file.clone(), line });
            }
        }
    }
    Ok(profiles)
}

pub fn find(session: &Session, name: &str) -> Result<Profile, Stop> {
    let profiles = all(session)?;
    let names = list(profiles.iter().map(|profile| &profile.name));
    let found = profiles.into_iter().find(|profile| profile.name.eq_ignore_ascii_case(name));
    found.ok_or_else(|| Stop::bad_usage(format!("there is no profile {}; there are {names}", opening(name, 40))))
}

pub fn workers(session: &Session, name: &str) -> Result<Vec<Worker>, Stop> {
    let Profile { text, file, line, .. } = find(session, name)?;
    file.require_trust(session)?;
    let workers = text.split_whitespace().map(Worker::parse).collect::<Result<Vec<_>, _>>();
    match workers.map_err(|fault| file.fault(line, fault))? {
        workers if (1..=MOST_WORKERS).contains(&workers.len()) => Ok(workers),
        _ => Err(file.fault(line, format!("a profile has 1 to {MOST_WORKERS} workers"))),
    }
}
