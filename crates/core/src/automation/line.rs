//! What happens to one line, whoever wrote it: capture, aliases, and then a command or a message.

use super::expand::{Values, split_capture};
use super::library::AGENTS;
use super::{Outcome, hooks, processors, repeat, variables};
use crate::chat::{Chat, attach};
use crate::commands::words::{first_word, unquoted};
use crate::commands::{self, is_command};
use crate::conversation::{Entry, Kind};
use crate::stop::Stop;
use crate::wording::count;

/// The commands that do work, as opposed to showing or arranging things.
const REPEATABLE: &str = "read readln edit insert fix patch run save bkup map model host";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    Typed,
    /// It follows `-p`. Nothing could use what it captured, and `!` does not make it a command.
    Prompt,
    /// It comes from the phone, where an arrow is only an arrow.
    Remote,
    Scripted,
}

pub fn perform(chat: &mut Chat, text: &str, voice: Voice) -> Outcome {
    let (line, capture) = match voice {
        Voice::Prompt if !is_meant_as_command(chat, text) => return message(chat, text, voice),
        Voice::Prompt | Voice::Remote => (text.to_owned(), None),
        Voice::Typed | Voice::Scripted => split_capture(text),
    };
    let Some(name) = capture else { return uncaptured(chat, &line, voice) };
    let (result, printed) = recorded(chat, |chat| uncaptured(chat, &line, voice));
    let (message, printed) = (result?, printed.trim_end());
    variables::set(&mut chat.session, name, printed)?;
    chat.automation.last_output = Some(printed.to_owned());
    let lines = count(printed.lines().count(), "line");
    Ok(format!("{message} Captured {lines} in {{{{{name}}}}}; `\\->` would have kept the arrow.").trim().to_owned())
}

/// A prompt may come from a ticket that begins with `!important` or `/health`. A lone word is a mistyped command.
fn is_meant_as_command(chat: &Chat, prompt: &str) -> bool {
    let Some((name, rest)) = prompt.strip_prefix('/').map(first_word) else { return false };
    let is_known =
        || commands::exists(name) || chat.automation.aliases.has(name) || AGENTS.get(&chat.session, name).is_some();
    is_command(prompt) && (rest.is_empty() || is_known())
}

/// With the replies and output that `work` showed.
pub fn recorded<T>(chat: &mut Chat, work: impl FnOnce(&mut Chat) -> T) -> (T, String) {
    let outer = chat.session.user.recording.replace(Some(String::new()));
    let result = work(chat);
    (result, chat.session.user.recording.replace(outer).unwrap_or_default())
}

fn uncaptured(chat: &mut Chat, written: &str, voice: Voice) -> Outcome {
    let line = chat.automation.aliases.expand(written).map_err(Stop::bad_usage)?;
    let said = if is_command(written) { unquoted(first_word(written).1) } else { written };
    let input = (voice == Voice::Typed && !said.is_empty()).then(|| Values::of(chat).without_variables().fill(said));
    let result = if is_command(&line) { commands::run(chat, &line) } else { message(chat, &line, voice) };
    let name = first_word(&line).0.trim_start_matches('/').to_lowercase();
    if voice == Voice::Typed && is_command(&line) && result.is_ok() && REPEATABLE.split(' ').any(|it| it == name) {
        chat.automation.history.extend((!line.contains('\n')).then_some(line));
    }
    chat.automation.last_input = input.or(chat.automation.last_input.take());
    result
}

fn message(chat: &mut Chat, line: &str, voice: Voice) -> Outcome {
    let values = if voice == Voice::Scripted { Values::of(chat) } else { Values::of(chat).without_variables() };
    let text = values.fill(line);
    if chat.developing.is_discussing() {
        return crate::jobs::develop::hear(chat, &text);
    }
    // Only what the user wrote can attach a file.
    let files = attach::mentioned(chat, line)?;
    say(chat, &text, files)
}

/// Sends `text` as it is.
pub fn say(chat: &mut Chat, text: &str, files: Vec<Entry>) -> Outcome {
    let ended = chat.ask(Entry::new(Kind::Prompt, text), files)?;
    let reply = commands::writing::last_reply(chat).unwrap_or_default().to_owned();
    processors::after_reply(chat, &reply);
    hooks::after_turn(&chat.session, &reply);
    repeat::hear_requests(chat, &reply);
    Ok(ended)
}
