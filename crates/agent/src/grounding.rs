//! Puts relevant passages of documents before a request, and afterwards cites those that support the answer.
//!
//! Invariant: a citation comes from the knowledge base, never from the model.

use kinglet_base::wording::count;
use kinglet_base::{Error, Result, Status, estimate_tokens};
use kinglet_index::search_terms;
use kinglet_knowledge::documents::Format;
use kinglet_knowledge::{KnowledgeBase, KnowledgeSource, Passage, SearchScope, best_support};
use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_session::files::{Lines, locate, read_text};
use kinglet_session::{Env, Thread, memory};
use kinglet_workspace::Authority;
use std::path::Path;

use crate::context::TurnContext;
use crate::knowledge::{self, Knowledge, is_binary_document};
use crate::prompt::room_for_attachments;

/// Passages may take `1 / PASSAGE_SHARE` of the context window. That is three passages in a window of 4096 tokens.
const PASSAGE_SHARE: usize = 6;
/// The start of a document may take `1 / OPENING_SHARE` of the context window.
const OPENING_SHARE: usize = 3;
const MAX_PASSAGES: usize = 40;
/// Only this many passages are loaded from a document that is named without pages.
const MAX_LOADED_PASSAGES: usize = MAX_PASSAGES * 10;
/// The tokens of a passage's citation and fence.
const LABEL_TOKENS: usize = 20;
const MAX_CITATIONS: usize = 3;
/// Only this many words of a request are checked for a document's name.
const MAX_WORDS: usize = 200;
/// Two words count as the same if they share this many letters at the start.
const STEM_LETTERS: usize = 5;
/// A question that names no document may have nothing to do with any, so a passage must be more relevant than the usual
/// threshold of 0.5.
const MIN_RELEVANCE: f32 = 0.65;

/// Whether a file is attached as passages. A text file is attached as it is, unless it cannot fit.
pub(crate) fn is_for_passages(turn: &mut TurnContext, name: &str, has_range: bool) -> bool {
    let Some(format) = Format::of(Path::new(name)) else { return false };
    if !format.is_text() {
        return true;
    }
    if has_range {
        return false;
    }
    let window = turn.models.widest_window(turn.env);
    let text = read_text(turn.env, turn.authority, name);
    text.is_ok_and(|text| estimate_tokens(text.view()) > room_for_attachments(turn, window))
}

/// A document that is in the knowledge base, as a request names it.
struct NamedDocument<'d> {
    base: &'d KnowledgeBase,
    source: &'d KnowledgeSource,
    name: &'d str,
    pages: Option<Lines>,
}

/// Attaches passages of a document: the requested `pages`, or all of it if it is short. Otherwise it picks the passages
/// most relevant to `request`, or the document's start if there are none.
pub(crate) fn of_document(
    turn: &mut TurnContext,
    name: &str,
    pages: Option<Lines>,
    request: &str,
) -> Result<Vec<Entry>> {
    let base = knowledge::open(turn.env)?;
    let file = locate(turn.env, name);
    let known_before = base.sources()?;
    let source = knowledge::learn(turn.env, turn.authority, &base, &file)?;
    let entries = part_of(turn, &NamedDocument { base: &base, source: &source, name, pages }, request);
    // A document from outside the project may be private, so it does not stay in the knowledge base unless it was there
    // already.
    let is_outside = turn.env.workspace.relative(&file).is_none();
    if is_outside && known_before.iter().all(|known| known.name != source.name) {
        base.forget(&source)?;
    }
    entries
}

fn part_of(turn: &mut TurnContext, document: &NamedDocument, request: &str) -> Result<Vec<Entry>> {
    let window = turn.models.window(turn.env);
    let room = room_for_attachments(turn, window);
    let env = &*turn.env;
    let knowledge = &mut turn.tools.knowledge;
    let name = document.name;
    let has_pages = document.pages.is_some();
    let total = document.source.passages();

    let wanted = document.wanted_passages()?;
    let tokens: usize = wanted.iter().map(|passage| estimate_tokens(&passage.text) + LABEL_TOKENS).sum();
    let is_short = wanted.len() == total && tokens <= room.min(window / PASSAGE_SHARE);
    if (has_pages && tokens <= room) || is_short {
        return Ok(knowledge.show(wanted, room));
    }

    let all = count(if has_pages { wanted.len() } else { total }, "passage");
    let closest = if has_pages { Vec::new() } else { document.closest_passages(env, knowledge, request)? };
    if closest.is_empty() {
        let entries = knowledge.show(wanted, room.min(window / OPENING_SHARE));
        if entries.len() < total {
            env.user.note(format!("Reading the first {} of {all} in {name}.", entries.len()));
        }
        return Ok(entries);
    }
    let entries = best_last(knowledge, closest, room.min(window / PASSAGE_SHARE));
    env.user.note(format!("Reading the closest {} of {all} in {name}.", entries.len() - 1));
    Ok(entries)
}

impl NamedDocument<'_> {
    /// The passages on the pages that were asked for, or else the first ones. There is at least one.
    fn wanted_passages(&self) -> Result<Vec<Passage>> {
        let most = if self.pages.is_some() { usize::MAX } else { MAX_LOADED_PASSAGES };
        let mut passages = self.base.passages(self.source, 0, most)?;
        if let Some(pages) = &self.pages {
            passages.retain(|passage| passage.page.is_some_and(|page| pages.contains(&(page as usize))));
        }
        if passages.is_empty() {
            let name = self.name;
            return Err(Error::bad_usage(format!("{name} has no text on those pages; only a PDF has page numbers")));
        }
        Ok(passages)
    }

    fn closest_passages(&self, env: &Env, knowledge: &mut Knowledge, request: &str) -> Result<Vec<Passage>> {
        let words: Vec<_> = request.split_whitespace().filter(|word| !word.contains(self.name)).collect();
        let scope = SearchScope::Among(std::slice::from_ref(self.source));
        knowledge.find(env, self.base, &words.join(" "), scope, MAX_PASSAGES)
    }
}

/// Makes entries of `passages` with the best last, since a small model pays most attention to the latest text. A note
/// on how to use the passages follows them.
fn best_last(knowledge: &mut Knowledge, passages: Vec<Passage>, tokens: usize) -> Vec<Entry> {
    let mut entries = knowledge.show(passages, tokens);
    entries.reverse();
    entries.push(Entry::note(include_str!("../prompts/from_passages.txt").trim_end()));
    entries
}

/// Attaches the project's PDF and Word files that `request` names, for a model that has no tool to read them with.
pub fn of_named_documents(turn: &mut TurnContext, request: &str) -> Result<Vec<Entry>> {
    let words = request.split(|c: char| c.is_whitespace() || "`'\",;()?!".contains(c));
    let mut entries = Vec::new();
    for name in words.map(|word| word.trim_end_matches(['.', ':'])).take(MAX_WORDS) {
        if !is_unseen_document(turn.env, &turn.tools.knowledge, name) {
            continue;
        }
        match of_document(turn, name, None, request) {
            Ok(passages) => entries.extend(passages),
            Err(error) if error.status == Status::Interrupted => return Err(error),
            // Only warn, since the request may name the document as the output of a program, not as something to read.
            Err(error) => turn.env.user.warn(error.message),
        }
    }
    Ok(entries)
}

fn is_unseen_document(env: &Env, knowledge: &Knowledge, name: &str) -> bool {
    if !is_binary_document(Path::new(name)) {
        return false;
    }
    let path = env.workspace.relative(&locate(env, name));
    path.is_some_and(|path| knowledge.shown.iter().all(|shown| shown.source != path.as_str()))
}

/// How a question would be handled if no passage answered it. Passages must beat this alternative to be used.
pub(crate) enum Otherwise<'o> {
    Nothing,
    Talk,
    /// This code would be explained.
    Explain(&'o str),
}

/// Returns the notes and passages that answer `question`, if they are a better choice than `otherwise`.
pub(crate) fn for_question(
    env: &Env,
    authority: Authority,
    knowledge: &mut Knowledge,
    question: &str,
    otherwise: Otherwise,
) -> Vec<Passage> {
    let terms = search_terms(question);
    // To beat code, a passage must share as many of the question's terms as the code does.
    let (least_relevance, terms_needed) = match otherwise {
        Otherwise::Nothing => (0.0, 0),
        Otherwise::Talk => (MIN_RELEVANCE, 0),
        Otherwise::Explain(code) => (MIN_RELEVANCE, shared_terms(&terms, code)),
    };
    let mut passages = notes_about(env, &terms);
    match knowledge.search(env, authority, question, MAX_PASSAGES) {
        Ok(found) => passages.extend(found.into_iter().filter(|passage| passage.relevance >= least_relevance)),
        Err(error) => env.user.warn(error.message),
    }
    let has_enough_terms =
        |passage: &Passage| shared_terms(&terms, &format!("{} {}", passage.heading, passage.text)) >= terms_needed;
    if passages.iter().take(MAX_CITATIONS).any(has_enough_terms) { passages } else { Vec::new() }
}

/// The notes in memory that have most of `terms`, as passages.
fn notes_about(env: &Env, terms: &[String]) -> Vec<Passage> {
    let notes = memory::latest(env).into_iter().filter(|note| shared_terms(terms, &note.text) * 2 > terms.len());
    let as_passage =
        |text| Passage { source: "memory".to_owned(), heading: String::new(), page: None, text, relevance: 1.0 };
    notes.map(|note| as_passage(note.text)).collect()
}

fn shared_terms(terms: &[String], text: &str) -> usize {
    let text = text.to_lowercase();
    let stems = terms.iter().map(|term| term.chars().take(STEM_LETTERS).collect::<String>());
    stems.filter(|stem| text.contains(stem)).count()
}

/// Puts `passages` before the last prompt.
pub(crate) fn insert(turn: &mut TurnContext, passages: Vec<Passage>) {
    let Some(prompt) = turn.entries().last().cloned() else { return };
    let tokens = turn.models.window(turn.env) / PASSAGE_SHARE;
    turn.remove(vec![prompt.id]);
    for entry in best_last(&mut turn.tools.knowledge, passages, tokens) {
        turn.add(entry);
    }
    turn.add(prompt);
}

/// Tells the user which of the passages shown support the last reply, and forgets that they were shown.
pub fn cite(env: &Env, thread: &Thread, knowledge: &mut Knowledge) {
    let shown = std::mem::take(&mut knowledge.shown);
    let Some(reply) = thread.conversation.entries().last().filter(|last| last.kind == EntryKind::Reply) else {
        return;
    };
    let mut citations = Vec::new();
    for passage in best_support(reply.spoken(), &shown) {
        let citation = format!("Source: {}", passage.citation());
        if citations.len() < MAX_CITATIONS && !citations.contains(&citation) {
            citations.push(citation);
        }
    }
    if !citations.is_empty() && !env.user.cancel.is_cancelled() {
        env.user.output(citations.join("\n"));
    }
}
