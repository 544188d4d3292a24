//! Turns files and programs' output into entries that fit the window.
//!
//! Invariant: nothing is shortened silently. A file that does not fit is refused, and the error suggests a line range
//! that would fit. A program's output cannot be requested again, so its middle is cut out, with a warning.

use kinglet_base::wording::count;
use kinglet_base::{Error, Result, Text, estimate_tokens, fingerprint};
use kinglet_knowledge::images::is_image;
use kinglet_session::conversation::Entry;
use kinglet_session::files::{Lines, line_range, locate, read_text};
use kinglet_session::fitting::{fitting_lines, shortened};
use kinglet_session::{Env, secrets};
use kinglet_workspace::is_key_file;
use std::path::Path;

use crate::context::TurnContext;
use crate::entries::{attachment, weight_of};
use crate::prompt::room_for_attachments;
use crate::{grounding, vision};

/// A file's name as the user typed it, and the lines that they want, or `None` for all.
pub type WantedFile = (String, Option<Lines>);

/// Whether an attached file's lines carry their numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numbering {
    /// The lines are as in the file.
    Plain,
    /// Each line starts with its number.
    Numbered,
}

/// The part of a file that is to be attached.
struct ChosenLines {
    first: usize,
    last: usize,
    text: String,
}

/// Makes an entry for each text file. It fails unless all of them fit.
pub fn files(turn: &mut TurnContext, wanted: &[WantedFile], numbering: Numbering) -> Result<Vec<Entry>> {
    let texts: Vec<_> =
        wanted.iter().map(|(name, _)| read_text(turn.env, turn.authority, name)).collect::<Result<_>>()?;
    let window = window_for(turn, &texts);
    let mut room = room_for_attachments(turn, window);
    let mut entries = Vec::new();
    for ((name, range), text) in wanted.iter().zip(texts) {
        warn_unless_utf8(turn.env, name, &text);
        let chosen = choose_lines(name, text.view(), range.as_ref(), numbering)?;
        require_room(name, &chosen, room, window)?;

        let path = locate(turn.env, name);
        if let Some(in_project) = turn.env.workspace.relative(&path) {
            turn.thread.seen.insert(in_project, fingerprint(text.bytes()));
        }
        let label =
            if range.is_some() { format!("{name}, lines {}-{}", chosen.first, chosen.last) } else { name.clone() };
        let is_secret = is_key_file(&path) || path.canonicalize().is_ok_and(|real| is_key_file(&real));
        let entry = attachment(&label, &chosen.text, is_secret);
        room = room.saturating_sub(weight_of(&entry));
        entries.push(entry);
    }
    Ok(entries)
}

/// Returns the current model's context window, or the widest available one if `texts` do not fit in the current one.
fn window_for(turn: &mut TurnContext, texts: &[Text]) -> usize {
    let window = turn.models.window(turn.env);
    let tokens: usize = texts.iter().map(|text| estimate_tokens(text.view())).sum();
    if tokens > room_for_attachments(turn, window) { turn.models.widest_window(turn.env) } else { window }
}

pub(crate) fn warn_unless_utf8(env: &Env, name: &str, text: &Text) {
    if str::from_utf8(text.bytes()).is_err() {
        env.user.warn(format!("{name} is not UTF-8, so the model sees a placeholder for some characters"));
    }
}

fn choose_lines(name: &str, text: &str, range: Option<&Lines>, numbering: Numbering) -> Result<ChosenLines> {
    let total = text.lines().count();
    let first = range.map_or(1, |range| *range.start());
    let last = range.map_or(total, |range| total.min(*range.end()));
    if range.is_some() && !(1..=last).contains(&first) {
        let lines = count(total, "line");
        return Err(Error::bad_usage(format!("{name} has {lines}; give a range within it, such as 1-{total}")));
    }
    let lines = text.lines().enumerate().take(last).skip(first - 1);
    let written = lines.map(|(index, line)| match numbering {
        Numbering::Plain => format!("{line}\n"),
        Numbering::Numbered => format!("{:4}: {line}\n", index + 1),
    });
    Ok(ChosenLines { first, last, text: written.collect() })
}

fn require_room(name: &str, chosen: &ChosenLines, room: usize, window: usize) -> Result<()> {
    let first = chosen.first;
    let fitting = fitting_lines(chosen.text.split_inclusive('\n'), room);
    if first + fitting > chosen.last {
        return Ok(());
    }
    let part = if fitting > 0 {
        format!("read a part (`/read {name} {first}-{}`), ", first + fitting - 1)
    } else {
        String::new()
    };
    Err(Error::not_achieved(format!(
        "{name} has about {} tokens, and a window of {window} has room for {room}; {part}widen it with /ctx N, or /clear",
        estimate_tokens(&chosen.text)
    )))
}

/// Attaches the files that `message` names as `@path`, `@path#10-25` or `@"a path"`. Any other `@word` stays text.
pub fn mentioned(turn: &mut TurnContext, message: &str) -> Result<Vec<Entry>> {
    let mut wanted = Vec::new();
    for mention in mentions(message) {
        if wanted.contains(&mention) {
            continue;
        }
        let name = &mention.0;
        if locate(turn.env, name).is_file() {
            wanted.push(mention);
        } else if name.contains('/') && name.contains('.') {
            turn.env.user.warn(format!("there is no file {name}, so @{name} is sent as plain text"));
        }
    }
    named(turn, wanted, message)
}

fn mentions(message: &str) -> Vec<WantedFile> {
    let starts_word = |offset: &usize| !message[..*offset].ends_with(|c: char| !c.is_whitespace() && c != '(');
    let offsets = message.match_indices('@').map(|(offset, _)| offset).filter(starts_word);
    offsets.map(|offset| mention_at_start(&message[offset + 1..])).collect()
}

fn mention_at_start(text: &str) -> WantedFile {
    let word = match text.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
        Some((quoted, _)) => quoted,
        None => {
            let word = text.split(char::is_whitespace).next().unwrap_or_default();
            word.trim_end_matches(['.', ',', ';', ':', '!', '?', ')'])
        }
    };
    if let Some((name, range)) = word.rsplit_once('#')
        && let Some(lines) = line_range(range)
    {
        return (name.to_owned(), Some(lines));
    }
    (word.to_owned(), None)
}

/// Attaches the `wanted` text files, documents and images. `message` says what to look for in documents and images.
pub fn named(turn: &mut TurnContext, wanted: Vec<WantedFile>, message: &str) -> Result<Vec<Entry>> {
    let mut images = Vec::new();
    let mut documents = Vec::new();
    let mut texts = Vec::new();
    for (name, range) in wanted {
        if is_image(Path::new(&name)) {
            images.push(name);
        } else if grounding::is_for_passages(turn, &name, range.is_some()) {
            documents.push((name, range));
        } else {
            texts.push((name, range));
        }
    }

    let mut entries = Vec::new();
    for (name, pages) in documents {
        entries.extend(grounding::of_document(turn, &name, pages, message)?);
    }
    if !texts.is_empty() {
        entries.extend(files(turn, &texts, Numbering::Plain)?);
    }
    if !images.is_empty() {
        let knowledge = &mut turn.tools.knowledge;
        entries.push(vision::of_files(turn.env, turn.authority, turn.models, knowledge, &images, message)?);
    }
    Ok(entries)
}

/// Makes an entry of a program's output. `command` is the command that printed `text`, or the user's question about it.
pub fn output(turn: &mut TurnContext, label: &str, text: &str, command: &str) -> Entry {
    let window = turn.models.window(turn.env);
    let room = room_for_attachments(turn, window).min(window / 2).saturating_sub(estimate_tokens(command));
    let is_secret = may_print_secrets(turn.env, command) || secrets::are_in(text);
    let (text, omitted) = shortened(text, room);
    if let Some(omitted) = omitted {
        turn.env.user.warn(format!(
            "that is too long for the window, so the model gets its start and end, without {omitted} between"
        ));
    }
    attachment(label, &text, is_secret)
}

/// Whether `command` prints the environment, or names a key file (a file that may hold secrets, such as `.env`).
pub(crate) fn may_print_secrets(env: &Env, command: &str) -> bool {
    let names_key_file = |word: &str| is_key_file(Path::new(word)) && locate(env, word).is_file();
    matches!(command.trim(), "env" | "printenv" | "set" | "export")
        || command.split([' ', '<', '"', '\'', ';', '|']).any(names_key_file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mention_starts_a_word_and_ends_before_punctuation() {
        for (message, name, lines) in [
            ("see @src/a.rs.", "src/a.rs", None),
            ("(@a.rs#10-25)", "a.rs", Some(10..=25)),
            ("@\"my notes.md\" please", "my notes.md", None),
            ("@a#b", "a#b", None),
        ] {
            assert_eq!(mentions(message), [(name.to_owned(), lines)], "{message}");
        }
        assert!(mentions("write to me@example.com").is_empty());
    }

    #[test]
    fn a_range_may_run_past_the_end_but_not_start_there() {
        let chosen =
            |range: Lines| choose_lines("a", "x\ny\n", Some(&range), Numbering::Numbered).map(|part| part.text);
        assert_eq!(chosen(2..=9).unwrap(), "   2: y\n");
        assert!(chosen(3..=9).is_err() && chosen(0..=1).is_err());
    }
}
