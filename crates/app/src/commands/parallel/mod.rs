//! `/parallel`, which sends one prompt to several models concurrently.
//!
//! A worker is a host, a model and the destination of its reply, written as `HOST|MODEL|FILE`. A profile is a named
//! list of workers.

mod arguments;
mod profile;

use kinglet_automation::Interpreter;
use kinglet_automation::expand::Values;
use kinglet_base::wording::list;
use kinglet_base::{Error, Result};
use kinglet_model::{Message, Role};
use kinglet_protocol::Event;
use kinglet_session::conversation::{self, Conversation, Entry, EntryKind};
use kinglet_session::models::ParallelRequest;
use kinglet_session::profiles::{self, MAX_WORKERS, Worker};
use kinglet_session::words::first_word;
use kinglet_session::writing::{in_project, write_in_project, write_named};
use kinglet_session::{Env, Thread};
use kinglet_workspace::Authority;

use super::row::{Filling, SlashCommand, Takes};
use super::table::usage;
use arguments::{ParallelArguments, SentContext};

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "parallel",
    aliases: &["small profile small", "explain profile explain", "thinking profile thinking", "short profile short"],
    forms: &[
        (
            "[PROMPT] [--last|--no-ctx] [profile NAME] [HOST|MODEL|FILE...]",
            "Ask several models at once. A FILE of `ctx` is the conversation; the options send less of it",
        ),
        ("profile list|show NAME", "List the profiles, or print one"),
        ("profile create NAME [HOST|MODEL|FILE...]", "Save a set of workers"),
        ("profile add NAME", "Add the model in use to one"),
    ],
    takes: Takes::Text(&["profile"]),
    filling: Filling::ByHandler,
    run,
    ..SlashCommand::DEFAULT
}];

fn run(interpreter: &mut Interpreter, arguments: &str) -> Result<String> {
    let (first, rest) = first_word(arguments);
    match (first, first_word(rest)) {
        ("profile", (action @ ("list" | "show" | "create" | "add"), rest)) => {
            let rest = interpreter.values().fill(rest);
            let turn = &mut interpreter.turn;
            profile::run(turn.env, turn.authority, turn.models, action, &rest)
        }
        _ => ask_all(interpreter, &ParallelArguments::parse(arguments)),
    }
}

fn ask_all(interpreter: &mut Interpreter, arguments: &ParallelArguments) -> Result<String> {
    let workers = workers(interpreter.turn.env, &interpreter.values(), &arguments.workers)?;
    let text = interpreter.values().fill(arguments.prompt);
    let turn = &mut interpreter.turn;
    let env = &*turn.env;
    let prompt = (!text.is_empty()).then(|| Entry::new(EntryKind::Prompt, env.user.hide_keys(text)));

    let conversation = &turn.thread.conversation;
    let context = context_entries(conversation.entries(), arguments.context, prompt.is_some());
    let entries = [context, prompt.as_slice()].concat();
    if !(1..=MAX_WORKERS).contains(&workers.len()) || entries.is_empty() {
        return Err(usage("parallel"));
    }
    let request = env.settings().request(to_messages(conversation, &entries, arguments.context));
    let key_files = conversation::key_files(&entries);
    let asked =
        ParallelRequest { workers: &workers, request: &request, key_files: &key_files, cancel: &env.user.cancel };
    let replies = asked.replies(env, turn.models);

    let mut delivery =
        Delivery { env, authority: turn.authority, thread: &mut *turn.thread, prompt, key_files: &key_files };
    let mut failed = Vec::new();
    for (worker, reply) in workers.iter().zip(replies) {
        if let Err(error) = reply.and_then(|reply| delivery.deliver(worker, reply.text.trim())) {
            if !env.user.cancel.is_cancelled() {
                env.user.warn(format!("{}: {}", worker.model, error.message));
            }
            failed.push(&worker.model);
        }
    }
    if failed.is_empty() {
        return Ok(String::new());
    }
    let remedy = "`/parallel profile create NAME` says which models a name stands for";
    Err(Error::not_achieved(format!("no reply from {}; {remedy}", list(failed))))
}

/// Reads each of `written` as a worker, or as the name of a profile of workers.
fn workers(env: &Env, values: &Values, written: &[&str]) -> Result<Vec<Worker>> {
    let mut workers = Vec::new();
    for word in written {
        let word = values.fill(word);
        if word.contains('|') {
            workers.push(Worker::parse(&word).map_err(Error::bad_usage)?);
        } else {
            workers.extend(profiles::workers(env, &word)?);
        }
    }
    Ok(workers)
}

/// Returns the part of the conversation to send. If `/parallel` was given no prompt, the part ends at the user's last
/// message, so that the workers answer that message.
fn context_entries(entries: &[Entry], context: SentContext, has_prompt: bool) -> &[Entry] {
    let last = entries.iter().rposition(|entry| entry.kind == EntryKind::Prompt);
    match (context, last) {
        (SentContext::Whole, _) if has_prompt => entries,
        (SentContext::Whole, Some(last)) => &entries[..=last],
        (SentContext::LastMessage, Some(last)) => &entries[last..=last],
        _ => &[],
    }
}

fn to_messages(conversation: &Conversation, entries: &[Entry], context: SentContext) -> Vec<Message> {
    let mut messages = conversation::messages(conversation.role().unwrap_or_default(), entries, false);
    let sends_role = context != SentContext::Nothing;
    messages.retain(|message| message.role != Role::System || (sends_role && !message.content.is_empty()));
    messages.into_iter().map(|message| Message { signed: None, ..message }).collect()
}

/// Puts each worker's reply where it belongs: in its file, or in the conversation.
struct Delivery<'d, 'a> {
    env: &'d Env<'a>,
    authority: Authority,
    thread: &'d mut Thread,
    /// The prompt, until it is added to the conversation just before the first reply that goes there.
    prompt: Option<Entry>,
    key_files: &'d [String],
}

impl Delivery<'_, '_> {
    fn deliver(&mut self, worker: &Worker, reply: &str) -> Result<()> {
        if reply.is_empty() {
            return Err(Error::not_achieved("its reply was empty"));
        }
        match &worker.file {
            Some(name) => self.write_file(&worker.model, name, reply)?,
            None => self.add_to_conversation(&worker.model, reply),
        }
        Ok(())
    }

    fn write_file(&self, model: &str, name: &str, reply: &str) -> Result<()> {
        let text = format!("{reply}\n");
        match in_project(self.env, name) {
            Ok(path) => write_in_project(self.env, self.authority, path, text.into(), "/parallel")?,
            Err(_) => write_named(self.env, self.authority, name, &text, "/parallel")?,
        }
        self.env.user.note(format!("{model}'s reply is in {name}."));
        Ok(())
    }

    fn add_to_conversation(&mut self, model: &str, reply: &str) {
        let headed = format!("[{model}]\n{reply}");
        self.env.user.show(Event::Document(format!("{headed}\n")));
        if let Some(prompt) = self.prompt.take() {
            self.thread.add(self.env, prompt);
        }
        let entry = Entry::new(EntryKind::Reply, headed);
        self.thread.add(self.env, Entry { label: model.to_owned(), key_files: self.key_files.to_vec(), ..entry });
        self.env.user.set_last_output(reply.to_owned());
    }
}
