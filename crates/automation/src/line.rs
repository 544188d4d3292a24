//! Runs one line of input, whoever wrote it. A trailing `-> name` (a *capture* of the line's output) is split off,
//! aliases are expanded, and the rest is run as a command or sent as a message.

use kinglet_agent::attach;
use kinglet_base::wording::{count, size};
use kinglet_base::{Error, MAX_INPUT_BYTES, Result};
use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_session::library::AGENTS;
use kinglet_session::words::{first_word, is_command, unquoted};

use crate::expand::split_capture;
use crate::interpreter::Interpreter;
use crate::{messages, variables};

/// Says where a line comes from, which decides how much of it is syntax.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    /// The user typed it at the computer.
    Typed,
    /// It was given with `-p`. `-> name` is plain text, since no later line could use the variable, and a leading `!`
    /// does not make it a shell command.
    Prompt,
    /// It was sent from the user's phone. `-> name` is plain text.
    Remote,
    /// It is a step of a script, a hook or a loop. `{{name}}` is substituted in messages as well as in commands.
    Scripted,
}

/// Runs text that a front end has sent. It may be blank, too long, or have a byte order mark and Windows line endings.
pub fn input(interpreter: &mut Interpreter, text: &str, voice: Voice) -> Result<String> {
    if text.len() > MAX_INPUT_BYTES {
        return Err(Error::bad_usage(format!("that is over {}; send a part of it", size(MAX_INPUT_BYTES as u64))));
    }
    let text = text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n");
    match text.trim() {
        "" => Ok(String::new()),
        line => perform(interpreter, line, voice),
    }
}

/// Runs one line, and returns the message to show when it ends.
pub fn perform(interpreter: &mut Interpreter, text: &str, voice: Voice) -> Result<String> {
    let (line, capture) = match voice {
        Voice::Prompt if !is_meant_as_command(interpreter, text) => return send_message(interpreter, text, voice),
        Voice::Prompt | Voice::Remote => (text.to_owned(), None),
        Voice::Typed | Voice::Scripted => split_capture(text),
    };
    match capture {
        Some(variable) => run_capturing(interpreter, &line, voice, variable),
        None => run(interpreter, &line, voice),
    }
}

/// Tells whether a prompt given with `-p` is a command. The prompt may be the text of a ticket that happens to begin
/// with `!important` or `/health`, so only known slash commands count. A lone `/word` also counts, so that a mistyped
/// command gives an error.
fn is_meant_as_command(interpreter: &Interpreter, prompt: &str) -> bool {
    let Some((name, rest)) = prompt.strip_prefix('/').map(first_word) else { return false };
    let is_known = || {
        interpreter.commands.exists(name)
            || interpreter.aliases().has(name)
            || AGENTS.get(interpreter.turn.env, name).is_some()
    };
    is_command(prompt) && (rest.is_empty() || is_known())
}

/// Runs `line`, and stores what it prints in `variable`.
fn run_capturing(interpreter: &mut Interpreter, line: &str, voice: Voice, variable: &str) -> Result<String> {
    let (result, printed) = recorded(interpreter, |interpreter| run(interpreter, line, voice));
    let message = result?;
    let printed = printed.trim_end();
    variables::set(interpreter.turn.env, interpreter.turn.authority, variable, printed)?;
    interpreter.user().set_last_output(printed.to_owned());
    let lines = count(printed.lines().count(), "line");
    let message = format!("{message} Captured {lines} in {{{{{variable}}}}}; `\\->` would have kept the arrow.");
    Ok(message.trim().to_owned())
}

/// Does `work`, and returns its result with the replies and output that it showed.
pub(crate) fn recorded<T>(interpreter: &mut Interpreter, work: impl FnOnce(&mut Interpreter) -> T) -> (T, String) {
    let outer = interpreter.user().start_recording();
    let result = work(interpreter);
    (result, interpreter.user().stop_recording(outer))
}

/// Runs a line that has no capture, and remembers it if the user typed it.
fn run(interpreter: &mut Interpreter, written: &str, voice: Voice) -> Result<String> {
    let line = interpreter.expand_aliases(written)?;
    let is_typed = voice == Voice::Typed;
    // This is worked out first, since the line may change what `$` stands for.
    let typed_input = if is_typed { input_in(interpreter, written) } else { None };
    let result = if is_command(&line) {
        interpreter.commands.run(interpreter, &line)
    } else {
        send_message(interpreter, &line, voice)
    };
    if is_typed && result.is_ok() && is_repeatable(interpreter, &line) {
        interpreter.state.history.push(line);
    }
    if typed_input.is_some() {
        interpreter.state.last_input = typed_input;
    }
    result
}

/// Returns what `~` is to stand for after this line: a command's arguments, or the whole of a message.
fn input_in(interpreter: &Interpreter, written: &str) -> Option<String> {
    let text = if is_command(written) { unquoted(first_word(written).1) } else { written };
    (!text.is_empty()).then(|| interpreter.values().without_variables().fill(text))
}

/// Tells whether `line` is worth having as a line of a script.
fn is_repeatable(interpreter: &Interpreter, line: &str) -> bool {
    let name = first_word(line).0.trim_start_matches('/').to_lowercase();
    is_command(line) && !line.contains('\n') && interpreter.commands.is_repeatable(&name)
}

fn send_message(interpreter: &mut Interpreter, line: &str, voice: Voice) -> Result<String> {
    let values = interpreter.values();
    let text = if voice == Voice::Scripted { values.fill(line) } else { values.without_variables().fill(line) };
    if interpreter.state.developing.is_discussing() {
        return interpreter.commands.hear_discussion(interpreter, &text);
    }
    // Look for `@` mentions in the line as it was written, so that a substituted value cannot attach a file.
    let files = attach::mentioned(&mut interpreter.turn, line)?;
    say(interpreter, &text, files)
}

/// Sends `text` as it is, after `files`, and lets processors and hooks react to the reply.
pub fn say(interpreter: &mut Interpreter, text: &str, files: Vec<Entry>) -> Result<String> {
    let message = messages::ask(interpreter, Entry::new(EntryKind::Prompt, text), files)?;
    let reply = interpreter.last_reply_or_empty();
    interpreter.commands.after_reply(interpreter, &reply);
    Ok(message)
}
