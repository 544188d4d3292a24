//! Keeps a conversation from following a change of settings to another machine, unless the user agrees.

use kinglet_automation::Interpreter;
use kinglet_base::Result;
use kinglet_model::{Host, Locality};
use kinglet_session::{Env, Models, Thread};

use crate::commands::conversations::start_anew;

/// Makes a `change` to the settings, which can change the host as surely as `/host` does.
pub fn following_hosts(
    interpreter: &mut Interpreter,
    change: impl FnOnce(&mut Interpreter) -> Result<String>,
) -> Result<String> {
    let before = hosts(interpreter.turn.env, interpreter.turn.models);
    let outcome = change(interpreter);
    follow(interpreter.turn.env, interpreter.turn.models, interpreter.turn.thread, &before);
    outcome
}

/// Returns the hosts that requests may go to, as far as that is known without asking any.
pub fn hosts(env: &Env, models: &Models) -> Vec<Host> {
    let settings = env.settings();
    match (&settings.host, models.current()) {
        (Some(host), _) => vec![host.clone()],
        (None, Some((route, _))) if settings.model.is_some() || settings.routes.is_empty() => vec![route.host.clone()],
        (None, _) => settings.routes.iter().map(|route| route.host.clone()).collect(),
    }
}

/// Puts the settings into force. If they lead to a machine that is not among `before`, asks about the conversation.
pub fn follow(env: &Env, models: &mut Models, thread: &mut Thread, before: &[Host]) {
    let settings = env.settings();
    models.follow(settings);
    if settings.host.is_none() && settings.model.is_some() {
        // A model's name alone can lead to a hosted service.
        let _ = models.choose(env, false);
    }
    let is_new = |host: &Host| host.reach() > Locality::ThisMachine && !before.contains(host);
    if let Some(host) = hosts(env, models).into_iter().find(is_new) {
        carry_or_leave(env, thread, &host.to_string());
    }
}

/// Starts a new conversation, unless the user wants this one to go to `place`.
pub fn carry_or_leave(env: &Env, thread: &mut Thread, place: &str) {
    let question = format!("Carry this conversation to {place}, off this machine?");
    if !thread.conversation.entries().is_empty() && !env.user.agrees(question, false) {
        let started = start_anew(env, thread);
        env.user.note(format!("{started} With -sc, a switch takes the conversation along."));
    }
}
