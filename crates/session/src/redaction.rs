//! Keeps keys and secrets out of the debug log.
//!
//! There is one log for the whole process, written by code that has no [`crate::Env`], so what is to be hidden
//! is global too. Nothing is ever forgotten: a key that has been replaced may still be valid.

use kinglet_base::Secret;
use kinglet_workspace::Workspace;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use crate::masks::Masks;
use crate::settings::Keys;

#[derive(Default)]
struct Redactor {
    keys: Vec<Secret>,
    masks: Masks,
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

/// Has these keys hidden from now on.
pub(crate) fn learn_keys(keys: &Keys) {
    let known = &mut redactor().keys;
    for key in keys.all() {
        if !known.contains(key) {
            known.push(key.clone());
        }
    }
}

/// Has the values in the environment and in the project's key files hidden from now on.
pub(crate) fn learn_secrets(workspace: &Workspace) {
    // Finding key files takes a walk of the project, which is wasted unless a log is kept.
    if tracing::level_filters::LevelFilter::current() >= tracing::Level::DEBUG {
        // The lock is not held meanwhile, so that the walk itself may log.
        let mut masks = Masks::default();
        masks.learn_from(workspace);
        redactor().masks.learn_all(&masks);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::{Layers, SettingKey, SettingSource, Settings};

    #[test]
    fn a_line_loses_its_keys_and_secrets() {
        let mut layers = Layers::default();
        layers.set(SettingSource::Typed, &SettingKey::known("keys.example"), "k-0123456789abcdef".into()).unwrap();
        learn_keys(&Settings::resolve(&layers, None).unwrap().keys);
        let line = conceal_for_log("sent k-0123456789abcdef to postgres://me:hunter2@db");
        assert!(line.starts_with("sent [key] to postgres://me:[secret-"), "{line}");
    }
}
