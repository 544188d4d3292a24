//! Turns files and programs' output into entries that fit the window.
//!
//! Invariant: nothing is shortened silently. A file that does not fit is refused with a range
//! that would; output, which cannot be asked for again, loses its middle and says so.

use kinglet_knowledge::images::is_image;
use kinglet_model::estimate_tokens;
use kinglet_workspace::{NotText, Text, WorkspaceError, fingerprint};
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::compact::weight;
use super::secrets::{self, is_key_file};
use super::{Chat, LARGEST_INPUT};
use crate::conversation::{Entry, Kind};
use crate::knowledge::{grounding, vision};
use crate::providers::Fit;
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::{count, fenced, size};

/// Left free for the question that follows an attachment.
const QUESTION_TOKENS: usize = 120;
/// Output is cut into pieces no longer than this, so that one long line can be shortened too.
const LONGEST_PIECE: usize = 200;

/// Counted from 1.
pub type Lines = RangeInclusive<usize>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numbering {
    Plain,
    Numbered,
}

/// `10`, or `10-25`.
pub fn lines(text: &str) -> Option<Lines> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.parse().ok()?..=last.parse().ok()?)
}

/// A path as the user typed it.
pub fn locate(session: &Session, name: &str) -> PathBuf {
    name.strip_prefix("~/")
        .map_or_else(|| session.directory.join(name), |rest| session.workspace.places.home.join(rest))
}

/// The user may name any file, but a model only the project's.
pub fn require_inside(session: &Session, path: &Path) -> Result<(), Stop> {
    let inside = path.to_str().and_then(|path| session.workspace.confine(path));
    match inside {
        _ if session.is_at_hand() => Ok(()),
        None => Err(Stop::not_achieved(format!("{} is outside the project; name a file in it", path.display()))),
        Some(path) if session.workspace.is_private(&path)? => {
            Err(Stop::not_achieved(format!("{path} is named in .kingletignore; name another file")))
        }
        Some(_) => Ok(()),
    }
}

pub fn read_text(session: &Session, name: &str) -> Result<Text, Stop> {
    read_text_at(session, &locate(session, name), name)
}

/// For text that is taken as it is, such as a plan or a variable's value.
pub fn read_exact(session: &Session, name: &str) -> Result<Text, Stop> {
    read_text(session, name)?.into_exact().map_err(|cause| unreadable(name, cause))
}

pub fn read_text_at(session: &Session, path: &Path, name: &str) -> Result<Text, Stop> {
    let remedy = "take a part of it with `/run head FILE`, or raise the setting context.max_file_kb";
    let bytes = read_bytes(session, path, name, session.settings.context.max_file_kb * 1000, remedy)?;
    let saved = Text::new(bytes).ok_or_else(|| unreadable(name, NotText::Binary))?;
    Ok(crate::unsaved::text(session, path, &saved).unwrap_or(saved))
}

/// `remedy` is for a file of more than `most` bytes.
pub fn read_bytes(session: &Session, path: &Path, name: &str, most: u64, remedy: &str) -> Result<Vec<u8>, Stop> {
    require_inside(session, path)?;
    let io = |error| Stop::bad_usage(WorkspaceError::io(Path::new(name))(error));
    if !path.metadata().map_err(io)?.is_file() {
        return Err(Stop::bad_usage(format!("{name} is a folder or a device; name a file")));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes)).map_err(io)?;
    if bytes.len() as u64 > most {
        return Err(Stop::not_achieved(format!("{name} is over {}; {remedy}", size(most))));
    }
    Ok(bytes)
}

pub fn unreadable(name: &str, cause: NotText) -> Stop {
    Stop::not_achieved(format!("{name} {cause}; if it is text, save it as UTF-8"))
}

pub fn piped_text(bytes: Vec<u8>) -> Result<String, Stop> {
    if bytes.len() > LARGEST_INPUT {
        return Err(Stop::bad_usage(format!(
            "the piped input is over {}; shorten it with `tail`",
            size(LARGEST_INPUT as u64)
        )));
    }
    Ok(Text::exact(bytes).map_err(|cause| unreadable("the piped input", cause))?.view().to_owned())
}

/// How many of `lines`, from the first, fit in `tokens`.
pub fn fitting_lines<'t>(lines: impl Iterator<Item = &'t str>, tokens: usize) -> usize {
    let totals = lines.scan(0, |total, line| {
        *total += estimate_tokens(line);
        Some(*total)
    });
    totals.take_while(|&total| total <= tokens).count()
}

/// Tokens left for attachments, once everything answered has been compacted.
pub fn room(chat: &Chat, window: usize) -> usize {
    let system = chat.tokens(&[], Fit { window, ..chat.providers.known_fit(&chat.session) });
    (window * 3 / 4).saturating_sub(system + weight(chat.conversation.unanswered()) + QUESTION_TOKENS)
}

pub fn entry(label: &str, text: &str, is_secret: bool) -> Entry {
    let key_files = Vec::from_iter((is_secret || text.contains("PRIVATE KEY-----")).then(|| label.to_owned()));
    let text = format!("{label}:\n{}", fenced(text, ""));
    Entry { label: label.to_owned(), key_files, ..Entry::new(Kind::Attachment, text) }
}

/// All of the files, or none.
pub fn files(chat: &mut Chat, wanted: &[(String, Option<Lines>)], numbering: Numbering) -> Result<Vec<Entry>, Stop> {
    let texts = wanted.iter().map(|(name, _)| read_text(&chat.session, name)).collect::<Result<Vec<_>, _>>()?;
    let mut window = chat.providers.window(&chat.session);
    if texts.iter().map(|text| estimate_tokens(text.view())).sum::<usize>() > room(chat, window) {
        window = chat.providers.widest_window(&chat.session);
    }
    let (mut room, mut entries) = (room(chat, window), Vec::new());
    for ((name, range), text) in wanted.iter().zip(texts) {
        if str::from_utf8(text.bytes()).is_err() {
            chat.session.user.warn(format!("{name} is not UTF-8, so the model sees a placeholder for some characters"));
        }
        let total = text.view().lines().count();
        let (first, last) = range.as_ref().map_or((1, total), |range| (*range.start(), total.min(*range.end())));
        if range.is_some() && !(1..=last).contains(&first) {
            return Err(Stop::bad_usage(format!(
                "{name} has {}; give a range within it, such as 1-{total}",
                count(total, "line")
            )));
        }
        let chosen = (1..).zip(text.view().lines()).take(last).skip(first - 1);
        let chosen = String::from_iter(chosen.map(|(number, line): (usize, _)| match numbering {
            Numbering::Plain => format!("{line}\n"),
            Numbering::Numbered => format!("{number:4}: {line}\n"),
        }));
        let fitting = fitting_lines(chosen.split_inclusive('\n'), room);
        if first + fitting <= last {
            let part = if fitting > 0 {
                format!("read a part (`/read {name} {first}-{}`), ", first + fitting - 1)
            } else {
                String::new()
            };
            return Err(Stop::not_achieved(format!(
                "{name} has about {} tokens, and a window of {window} has room for {room}; {part}widen it with /ctx N, or /clear",
                estimate_tokens(&chosen)
            )));
        }
        let label = if range.is_some() { format!("{name}, lines {first}-{last}") } else { name.clone() };
        let path = locate(&chat.session, name);
        chat.seen.extend(chat.session.workspace.relative(&path).map(|path| (path, fingerprint(text.bytes()))));
        entries.push(entry(
            &label,
            &chosen,
            is_key_file(&path) || path.canonicalize().is_ok_and(|real| is_key_file(&real)),
        ));
        room = room.saturating_sub(weight(&entries[entries.len() - 1..]));
    }
    Ok(entries)
}

/// The files that `message` names as `@path`, `@path#10-25` or `@"a path"`. Any other `@word` stays text.
pub fn mentioned(chat: &mut Chat, message: &str) -> Result<Vec<Entry>, Stop> {
    let mut wanted = Vec::new();
    for (at, _) in
        message.match_indices('@').filter(|(at, _)| !message[..*at].ends_with(|c: char| !c.is_whitespace() && c != '('))
    {
        let rest = &message[at + 1..];
        let word = match rest.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
            Some((quoted, _)) => quoted,
            None => rest
                .split(char::is_whitespace)
                .next()
                .unwrap_or("")
                .trim_end_matches(['.', ',', ';', ':', '!', '?', ')']),
        };
        let ranged = word.rsplit_once('#').and_then(|(name, range)| Some((name, Some(lines(range)?))));
        let (name, range) = ranged.unwrap_or((word, None));
        let mention = (name.to_owned(), range);
        if locate(&chat.session, name).is_file() && !wanted.contains(&mention) {
            wanted.push(mention);
        } else if name.contains('/') && name.contains('.') && !wanted.contains(&mention) {
            chat.session.user.warn(format!("there is no file {name}, so @{name} is sent as plain text"));
        }
    }
    named(chat, wanted, message)
}

/// Text files, documents and images, each in its own way.
pub fn named(chat: &mut Chat, mut wanted: Vec<(String, Option<Lines>)>, message: &str) -> Result<Vec<Entry>, Stop> {
    let images = Vec::from_iter(wanted.extract_if(.., |(name, _)| is_image(Path::new(name))).map(|(name, _)| name));
    let mut entries = Vec::new();
    let documents = wanted.extract_if(.., |(name, range)| grounding::is_for_passages(chat, name, range.is_some()));
    for (name, pages) in Vec::from_iter(documents) {
        entries.extend(grounding::of_document(chat, &name, pages, message)?);
    }
    if !wanted.is_empty() {
        entries.extend(files(chat, &wanted, Numbering::Plain)?);
    }
    if !images.is_empty() {
        entries.push(vision::of_files(chat, &images, message)?);
    }
    Ok(entries)
}

/// `command` is what produced `text`, or asks about it.
pub fn output(chat: &mut Chat, label: &str, text: &str, command: &str) -> Entry {
    let window = chat.providers.window(&chat.session);
    let room = room(chat, window).min(window / 2).saturating_sub(estimate_tokens(command));
    let is_secret = may_print_secrets(&chat.session, command) || secrets::are_in(text);
    let (text, omitted) = shortened(text, room);
    if let Some(omitted) = omitted {
        chat.session.user.warn(format!(
            "that is too long for the window, so the model gets its start and end, without {omitted} between"
        ));
    }
    entry(label, &text, is_secret)
}

pub fn may_print_secrets(session: &Session, command: &str) -> bool {
    let names = |word: &str| is_key_file(Path::new(word)) && locate(session, word).is_file();
    matches!(command.trim(), "env" | "printenv" | "set" | "export")
        || command.split([' ', '<', '"', '\'', ';', '|']).any(names)
}

/// `text` in at most `tokens`, and the size of what was left out of its middle.
pub fn shortened(text: &str, tokens: usize) -> (String, Option<String>) {
    let pieces = Vec::from_iter(text.split_inclusive('\n').flat_map(|mut line| {
        std::iter::from_fn(move || {
            let piece;
            (piece, line) = line.split_at(line.floor_char_boundary(LONGEST_PIECE));
            Some(piece).filter(|piece| !piece.is_empty())
        })
    }));
    if fitting_lines(pieces.iter().copied(), tokens) == pieces.len() {
        return (text.to_owned(), None);
    }
    // Programs say what went wrong at the end.
    let head = fitting_lines(pieces.iter().copied(), tokens / 4);
    let tail = pieces.len() - fitting_lines(pieces[head..].iter().rev().copied(), tokens * 3 / 4);
    let omitted = size(pieces[head..tail].iter().map(|piece| piece.len() as u64).sum());
    (format!("{}\n[{omitted} left out]\n{}", pieces[..head].concat(), pieces[tail..].concat()), Some(omitted))
}
