//! Puts the passages that bear on a request before it, and afterwards says which of them the answer came from.
//!
//! Invariant: a citation comes from the knowledge base, never from the model.

use kinglet_index::search_terms;
use kinglet_knowledge::documents::Format;
use kinglet_knowledge::{Base, Passage, Scope, Source, best_support};
use kinglet_model::estimate_tokens;
use std::path::Path;

use super::{Knowledge, documents, memory, open};
use crate::Status;
use crate::chat::Chat;
use crate::chat::attach::{self, Lines, locate};
use crate::conversation::{Entry, Kind};
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::count;

/// A passage gets this share of the window, as a divisor, which is three in a window of 4096.
const SHARE: usize = 6;
const MOST_PASSAGES: usize = 40;
const MOST_CITATIONS: usize = 3;
/// A question that names no document may be about anything, so it takes more than the usual half.
const LEAST_RELEVANCE: f32 = 0.65;

/// A text file is attached as it is, unless it cannot fit.
pub fn is_for_passages(chat: &mut Chat, name: &str, has_range: bool) -> bool {
    match Format::of(Path::new(name)) {
        Some(format) if format.is_text() && !has_range => {
            let window = chat.providers.widest_window(&chat.session);
            let text = attach::read_text(&chat.session, name);
            text.is_ok_and(|text| estimate_tokens(text.view()) > attach::room(chat, window))
        }
        format => format.is_some_and(|format| !format.is_text()),
    }
}

/// All of a short document, or of the `pages` asked for; else what bears on `request`; else its start.
pub fn of_document(chat: &mut Chat, name: &str, pages: Option<Lines>, request: &str) -> Result<Vec<Entry>, Stop> {
    let (base, file) = (open(&chat.session)?, locate(&chat.session, name));
    let (known, source) = (base.sources()?, documents::learn(&chat.session, &base, &file)?);
    let entries = part_of(chat, &base, &source, name, pages, request);
    // One from elsewhere may be private, and was shown for this message only.
    if chat.session.workspace.relative(&file).is_none() && known.iter().all(|it| it.name != source.name) {
        base.forget(&source)?;
    }
    entries
}

fn part_of(
    chat: &mut Chat,
    base: &Base,
    source: &Source,
    name: &str,
    pages: Option<Lines>,
    request: &str,
) -> Result<Vec<Entry>, Stop> {
    let window = chat.providers.window(&chat.session);
    let (session, room) = (&chat.session, attach::room(chat, window));
    let mut wanted = base.passages(source, 0, if pages.is_some() { usize::MAX } else { MOST_PASSAGES * 10 })?;
    wanted.retain(|it| pages.as_ref().is_none_or(|pages| it.page.is_some_and(|page| pages.contains(&(page as usize)))));
    let tokens = wanted.iter().map(|passage| estimate_tokens(&passage.text) + 20).sum::<usize>();
    if wanted.is_empty() {
        return Err(Stop::bad_usage(format!("{name} has no text on those pages; only a PDF has page numbers")));
    } else if (pages.is_some() && tokens <= room)
        || (wanted.len() == source.passages() && tokens <= room.min(window / SHARE))
    {
        return Ok(chat.knowledge.show(wanted, room));
    }
    let query = Vec::from_iter(request.split_whitespace().filter(|word| !word.contains(name))).join(" ");
    let found = match pages {
        None => {
            chat.knowledge.find(session, base, &query, Scope::Among(std::slice::from_ref(source)), MOST_PASSAGES)?
        }
        Some(_) => Vec::new(),
    };
    let all = count(if pages.is_some() { wanted.len() } else { source.passages() }, "passage");
    if found.is_empty() {
        let entries = chat.knowledge.show(wanted, room.min(window / 3));
        if entries.len() < source.passages() {
            session.user.note(format!("Reading the first {} of {all} in {name}.", entries.len()));
        }
        return Ok(entries);
    }
    let entries = best_last(&mut chat.knowledge, found, room.min(window / SHARE));
    session.user.note(format!("Reading the closest {} of {all} in {name}.", entries.len() - 1));
    Ok(entries)
}

/// A small model heeds most what it read last. A note follows them.
fn best_last(knowledge: &mut Knowledge, passages: Vec<Passage>, tokens: usize) -> Vec<Entry> {
    let note = include_str!("../../prompts/from_passages.txt").trim_end();
    let note = Entry::note(note);
    knowledge.show(passages, tokens).into_iter().rev().chain([note]).collect()
}

/// For a model that has no tool with which to read a PDF or a Word file that `request` names.
pub fn of_named_documents(chat: &mut Chat, request: &str) -> Result<Vec<Entry>, Stop> {
    let words = request.split(|it: char| it.is_whitespace() || "`'\",;()?!".contains(it));
    let mut entries = Vec::new();
    for name in words.map(|word| word.trim_end_matches(['.', ':'])).take(200) {
        let is_document = Format::of(Path::new(name)).is_some_and(|format| !format.is_text());
        let path = is_document.then(|| chat.session.workspace.relative(&locate(&chat.session, name))).flatten();
        if path.is_some_and(|path| chat.knowledge.shown.iter().all(|shown| shown.source != path.as_str())) {
            // It may be named as what a program writes.
            match of_document(chat, name, None, request) {
                Ok(passages) => entries.extend(passages),
                Err(stop) if stop.status == Status::Interrupted => return Err(stop),
                Err(stop) => chat.session.user.warn(stop.message),
            }
        }
    }
    Ok(entries)
}

/// What would be done with a question if no passage answered it.
pub enum Otherwise<'o> {
    Nothing,
    Talk,
    Explain(&'o str),
    /// It may be a polite order to change this code.
    Change(&'o str),
}

/// The notes and passages that answer `question`, if they are the better choice.
pub fn for_question(
    session: &Session,
    knowledge: &mut Knowledge,
    question: &str,
    otherwise: Otherwise,
) -> Vec<Passage> {
    let terms = search_terms(question);
    let shared = |text: &str| {
        let (text, stem) = (text.to_lowercase(), |term: &String| term.chars().take(5).collect::<String>());
        terms.iter().filter(|term| text.contains(&stem(term))).count()
    };
    let notes = memory::latest(session).into_iter().filter(|note| shared(&note.text) * 2 > terms.len());
    let as_passage =
        |text| Passage { source: "memory".to_owned(), heading: String::new(), page: None, text, relevance: 1.0 };
    let found = knowledge.search(session, question, MOST_PASSAGES).inspect_err(|stop| session.user.warn(&stop.message));
    let (least, needed) = match otherwise {
        Otherwise::Nothing => (0.0, 0),
        Otherwise::Talk => (LEAST_RELEVANCE, 0),
        Otherwise::Explain(code) => (LEAST_RELEVANCE, shared(code)),
        Otherwise::Change(code) => (LEAST_RELEVANCE, shared(code) * 3 / 2 + 1),
    };
    let found = found.unwrap_or_default().into_iter().filter(|passage| passage.relevance >= least);
    let passages = Vec::from_iter(notes.map(|note| as_passage(note.text)).chain(found));
    let best = passages.iter().take(MOST_CITATIONS).map(|it| shared(&format!("{} {}", it.heading, it.text))).max();
    if best >= Some(needed) { passages } else { Vec::new() }
}

/// Puts `passages` before the last prompt.
pub fn insert(chat: &mut Chat, passages: Vec<Passage>) {
    let Some(prompt) = chat.conversation.entries().last().cloned() else { return };
    let tokens = chat.providers.window(&chat.session) / SHARE;
    chat.remove(vec![prompt.id]);
    best_last(&mut chat.knowledge, passages, tokens).into_iter().chain([prompt]).for_each(|entry| chat.add(entry));
}

pub fn cite(chat: &mut Chat) {
    let shown = std::mem::take(&mut chat.knowledge.shown);
    let Some(reply) = chat.conversation.entries().last().filter(|last| last.kind == Kind::Reply) else { return };
    let mut citations: Vec<String> = Vec::new();
    for citation in best_support(reply.spoken(), &shown).into_iter().map(|it| format!("Source: {}", it.citation())) {
        citations.extend((citations.len() < MOST_CITATIONS && !citations.contains(&citation)).then_some(citation));
    }
    if !citations.is_empty() && !chat.session.user.cancel.is_cancelled() {
        chat.session.user.output(citations.join("\n"));
    }
}
