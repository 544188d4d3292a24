//! Runs what follows a model's reply: the standing processors (those in the setting `procs`, which see every reply),
//! the `Stop` hooks, and the model's `CMD:` requests. A model may request only compaction, or the start or end of a
//! loop.
//!
//! Invariant: a model's loop starts only once the user has agreed to it, and repeats a message, never a command.

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result};
use kinglet_protocol::Event;
use kinglet_session::words::{first_word, is_command};

use crate::interpreter::Interpreter;
use crate::line::{self, Voice};
use crate::loop_state::LoopState;
use crate::{processors, repeat};

/// The only actions that a standing processor may run. The user is not asked to confirm them, so they are limited to
/// shortening the conversation.
const UNCONFIRMED_ACTIONS: [&str; 2] = ["/ctx cut", "/ctx compact"];
/// Begins a line with which a model asks Kinglet for something.
const REQUEST_MARK: &str = "CMD:";
const MAX_REQUESTS: usize = 3;

/// Lets processors and hooks see `reply`, and acts on its requests. A failure gives only a warning.
pub fn after_reply(interpreter: &mut Interpreter, reply: &str) {
    let standing = interpreter.turn.env.settings().procs.clone();
    processors::watch(interpreter, &standing, reply, |action| UNCONFIRMED_ACTIONS.contains(&action));
    kinglet_agent::hooks::after_turn(interpreter.turn.env, interpreter.turn.authority, reply);
    for request in requests_in(reply) {
        match grant(interpreter, request) {
            Ok(message) => interpreter.user().note(message),
            Err(error) => interpreter.report(error),
        }
    }
}

/// Finds the first few `CMD:` lines of `reply` that are not in a block of code.
fn requests_in(reply: &str) -> impl Iterator<Item = &str> {
    let prose = reply.split("```").step_by(2).flat_map(str::lines);
    prose.filter_map(|line| line.trim().strip_prefix(REQUEST_MARK)).map(str::trim).take(MAX_REQUESTS)
}

fn grant(interpreter: &mut Interpreter, request: &str) -> Result<String> {
    match first_word(request) {
        ("/compact", "") => line::perform(interpreter, "/ctx compact", Voice::Scripted),
        ("/loop-cancel" | "/loop-stop", "") => Ok(repeat::end(interpreter.state)),
        ("/loop", word) if repeat::ENDINGS.contains(&word) => Ok(repeat::end(interpreter.state)),
        ("/loop", arguments) => start_models_loop(interpreter, arguments),
        _ => Err(Error::not_achieved(format!("ignoring the model's request for `{}`", excerpt(request, 60)))),
    }
}

fn start_models_loop(interpreter: &mut Interpreter, arguments: &str) -> Result<String> {
    let Some(wanted) = LoopState::parse(arguments).ok().filter(|wanted| !is_command(&wanted.prompt)) else {
        return Err(Error::not_achieved("the model's loop was not started, as it has no message to repeat"));
    };
    let user = interpreter.user();
    user.show(Event::Excerpt(wanted.prompt.clone()));
    if !user.agrees(format!("The model wants to loop {}. Allow it?", wanted.description()), false) {
        return Err(Error::needed_approval("the model's loop was not started; /loop starts one"));
    }
    repeat::run(interpreter, LoopState { is_the_models: true, ..wanted })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_a_line_of_prose_that_begins_with_the_mark() {
        for (reply, expected) in [
            ("Done.\n  CMD: /compact ", &["/compact"][..]),
            ("Write CMD: /compact to ask.", &[]),
            ("```\nCMD: /loop a\n```\nCMD: /loop b", &["/loop b"]),
            ("CMD: 1\nCMD: 2\nCMD: 3\nCMD: 4", &["1", "2", "3"]),
        ] {
            assert_eq!(requests_in(reply).collect::<Vec<_>>(), expected, "{reply}");
        }
    }
}
