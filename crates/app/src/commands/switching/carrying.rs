//! Asks the user before a change of settings causes the current conversation to be sent to another machine.

use kinglet_automation::Interpreter;
use kinglet_base::Result;
use kinglet_model::{Host, Locality};
use kinglet_session::{Env, Models, Thread};

use crate::commands::conversations::start_anew;

/// Runs `change`, which edits the settings, and then calls [`follow`]. Such an edit can switch hosts just as `/host`
/// does, so it needs the same check.
pub fn following_hosts(
    interpreter: &mut Interpreter,
    change: impl FnOnce(&mut Interpreter) -> Result<String>,
) -> Result<String> {
    let before = hosts(interpreter.turn.env, interpreter.turn.models);
    let outcome = change(interpreter);
    follow(interpreter.turn.env, interpreter.turn.models, interpreter.turn.thread, &before);
    outcome
}

/// Returns the hosts that requests may go to, as far as that is known without contacting a server.
pub fn hosts(env: &Env, models: &Models) -> Vec<Host> {
    let settings = env.settings();
    match (&settings.host, models.current()) {
        (Some(host), _) => vec![host.clone()],
        (None, Some((route, _))) if settings.model.is_some() || settings.routes.is_empty() => vec![route.host.clone()],
        (None, _) => settings.routes.iter().map(|route| route.host.clone()).collect(),
    }
}

/// Applies the settings to `models`. If requests may now go to another machine that is not in `before`, asks whether
/// the conversation should be sent there.
pub fn follow(env: &Env, models: &mut Models, thread: &mut Thread, before: &[Host]) {
    let settings = env.settings();
    models.follow(settings);
    if settings.host.is_none() && settings.model.is_some() {
        // With a model but no host in the settings, the host may turn out to be a hosted service. Choose the route now,
        // so that the check below sees that host.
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
