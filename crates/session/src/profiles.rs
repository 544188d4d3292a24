//! Profiles: named sets of workers, each a host, a model and where its reply goes.

use kinglet_base::wording::{excerpt, list};
use kinglet_base::{Error, Result};
use kinglet_model::Host;

use crate::env::Env;
use crate::library::{self, LibraryFile};

/// The name of the files that hold profiles, one a line.
pub const FILE: &str = "profiles.txt";

/// A profile has at most this many workers.
pub const MAX_WORKERS: usize = 32;

/// An error quotes this many bytes of a worker that cannot be read.
const QUOTED_WORKER_BYTES: usize = 60;
/// An error quotes this many bytes of a name that is unknown.
const QUOTED_NAME_BYTES: usize = 40;

/// One of several models that are asked at once, written as `HOST|MODEL|FILE`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Worker {
    /// Where the model runs.
    pub host: Host,
    /// The model's name on that host.
    pub model: String,
    /// The file that its reply goes to. `None` means the conversation.
    pub file: Option<String>,
}

impl Worker {
    /// Whether a word of a prompt is meant as a worker. So that ordinary text such as `a|b|c` does not match, the host
    /// must have a port, a scheme or a variable, or be a well-known name.
    pub fn is_written(word: &str) -> bool {
        let is_host = |host: &str| host.contains([':', '{']) || ["local", "localhost", "gemini"].contains(&host);
        three_parts(word).is_some_and(|[host, ..]| is_host(host)) && !word.contains(['"', '\''])
    }

    /// Reads `HOST|MODEL|FILE`, or `HOST|MODEL|ctx` for a reply that goes to the conversation.
    pub fn parse(word: &str) -> Result<Self, String> {
        let Some([host, model, target]) = three_parts(word) else {
            return Err(format!(
                "write `{}` as HOST|MODEL|FILE, or HOST|MODEL|ctx",
                excerpt(word, QUOTED_WORKER_BYTES)
            ));
        };
        let file = (!target.eq_ignore_ascii_case("ctx")).then(|| target.replace('\\', "/"));
        Ok(Self { host: host.parse()?, model: model.to_owned(), file })
    }
}

fn three_parts(word: &str) -> Option<[&str; 3]> {
    word.split('|').filter(|part| !part.is_empty()).collect::<Vec<_>>().try_into().ok()
}

/// A line of a file of profiles, whose workers have not been read yet.
pub struct Profile {
    /// What stands before the colon.
    pub name: String,
    /// The workers as they are written, without any comment.
    pub text: String,
    /// The file that it is in.
    pub file: LibraryFile,
    line: usize,
}

/// Returns the name of the profile that a line defines.
pub fn name_in(line: &str) -> &str {
    line.split(':').next().unwrap_or_default().trim()
}

/// Reads every profile, in the library's search order. Of several with the same name, only the first is kept.
pub fn all(env: &Env) -> Result<Vec<Profile>> {
    let mut profiles: Vec<Profile> = Vec::new();
    for file in library::every(env, FILE) {
        for (line, text) in library::lines(&file.text(env)?) {
            let (name, rest) = text.split_once(':').ok_or_else(|| file.fault(line, "write `name: HOST|MODEL|FILE`"))?;
            let name = name.trim();
            let workers = rest.split_once(" #").map_or(rest, |(workers, _comment)| workers).trim();
            if profiles.iter().all(|known| !known.name.eq_ignore_ascii_case(name)) {
                profiles.push(Profile { name: name.to_owned(), text: workers.to_owned(), file: file.clone(), line });
            }
        }
    }
    Ok(profiles)
}

/// Finds a profile by its name, in any case.
pub fn find(env: &Env, name: &str) -> Result<Profile> {
    let profiles = all(env)?;
    let names = list(profiles.iter().map(|profile| &profile.name));
    let found = profiles.into_iter().find(|profile| profile.name.eq_ignore_ascii_case(name));
    found.ok_or_else(|| {
        Error::bad_usage(format!("there is no profile {}; there are {names}", excerpt(name, QUOTED_NAME_BYTES)))
    })
}

/// Returns a profile's workers, once its file is trusted.
pub fn workers(env: &Env, name: &str) -> Result<Vec<Worker>> {
    let Profile { text, file, line, .. } = find(env, name)?;
    file.require_trust(env)?;
    let workers: Result<Vec<_>, _> = text.split_whitespace().map(Worker::parse).collect();
    let workers = workers.map_err(|fault| file.fault(line, fault))?;
    if !(1..=MAX_WORKERS).contains(&workers.len()) {
        return Err(file.fault(line, format!("a profile has 1 to {MAX_WORKERS} workers")));
    }
    Ok(workers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_of_a_prompt_is_a_worker_only_if_it_begins_with_a_clear_host() {
        for (word, expected) in
            [("box:1|m|ctx", true), ("local|m|a.txt", true), ("a|b|c", false), ("box:1|m", false), ("'a:1|b|c'", false)]
        {
            assert_eq!(Worker::is_written(word), expected, "{word}");
        }
    }

    #[test]
    fn a_reply_goes_to_a_file_or_to_the_conversation() {
        for (word, expected) in [("local|m|CTX", None), (r"local|m|out\a.txt", Some("out/a.txt"))] {
            assert_eq!(Worker::parse(word).unwrap().file.as_deref(), expected, "{word}");
        }
    }
}
