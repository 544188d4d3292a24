//! Keeps API keys and other secrets out of the debug log.
//!
//! There is one log for the whole process, written by code that has no [`crate::Env`], so the list of secrets is global
//! too. The list only grows, because an API key that was replaced in the settings may still be valid.

use kinglet_base::Secret;
use kinglet_model::ChatRequest;
use kinglet_workspace::Workspace;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use crate::masks::Masks;
use crate::settings::Keys;

#[derive(Default)]
struct Redactor {
    keys: Vec<Secret>,
    masks: Masks,
}

impl Redactor {
    fn learn_request(&mut self, request: &ChatRequest) {
        for message in &request.messages {
            self.masks.learn(&message.content);
            for call in &message.calls {
                self.masks.learn(&call.arguments);
            }
        }
    }
}

fn redactor() -> MutexGuard<'static, Redactor> {
    static REDACTOR: LazyLock<Mutex<Redactor>> = LazyLock::new(Mutex::default);
    REDACTOR.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns a line of the debug log without any key that has been in the settings, and with masks for other secrets.
pub fn conceal_for_log(line: &str) -> String {
    let mut redactor = redactor();
    let line = redactor.keys.iter().fold(line.to_owned(), |line, key| key.hide_in(line));
    redactor.masks.conceal(&line)
}

/// Redacts these API keys from the log from now on.
pub(crate) fn learn_keys(keys: &Keys) {
    let known = &mut redactor().keys;
    for key in keys.all() {
        if !known.contains(key) {
            known.push(key.clone());
        }
    }
}

/// Masks the secrets in environment variables and in the project's key files in the log from now on.
pub(crate) fn learn_secrets(workspace: &Workspace) {
    // Finding key files takes a walk of the project, which is wasted unless a log is kept.
    if tracing::level_filters::LevelFilter::current() >= tracing::Level::DEBUG {
        // Collect into a local value first. The walk may log, which would deadlock if the redactor's lock were held.
        let mut masks = Masks::default();
        masks.learn_from(workspace);
        redactor().masks.learn_all(&masks);
    }
}

/// Masks a request's secrets in the log from now on, since the reply may repeat one with no context to identify it.
pub(crate) fn learn_request(request: &ChatRequest) {
    if tracing::level_filters::LevelFilter::current() >= tracing::Level::DEBUG {
        redactor().learn_request(request);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::{Layers, SettingKey, SettingSource, Settings};

    #[test]
    fn a_secret_from_a_request_is_hidden_where_a_reply_repeats_it() {
        let attached = kinglet_model::Message::new(kinglet_model::Role::User, "POSTGRES_PASSWORD: tulip42xyz\n");
        redactor().learn_request(&ChatRequest::new(vec![attached]));
        assert!(!conceal_for_log("it is tulip42xyz, I see").contains("tulip42xyz"));
    }

    #[test]
    fn a_line_loses_its_keys_and_secrets() {
        let mut layers = Layers::default();
        layers.set(SettingSource::Typed, &SettingKey::known("keys.example"), "k-0123456789abcdef".into()).unwrap();
        learn_keys(&Settings::resolve(&layers, None).unwrap().keys);
        let line = conceal_for_log("sent k-0123456789abcdef to postgres://me:hunter2@db");
        assert!(line.starts_with("sent [key] to postgres://me:[secret-"), "{line}");
    }
}
