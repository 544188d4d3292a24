//! Waits for the phone on a thread of its own.
//!
//! Invariant: only the paired user, in the paired chat, is heard, and only what they send after the start.

use kinglet_core::{Answer, Material, Phone};
use kinglet_model::Cancel;
use kinglet_telegram::{Attachment, Bot, BotError, Content};
use std::sync::Arc;
use std::time::Duration;

use super::outbox::Outbox;
use super::{Question, Request, Shared, State};

const POLL_SECONDS: u64 = 50;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const MOST_WAITING: usize = 10;

struct Inbox {
    bot: Arc<Bot>,
    outbox: Outbox,
    shared: Arc<Shared>,
    ended: Cancel,
}

pub fn open(bot: Arc<Bot>, phone: Phone, greeting: String, outbox: Outbox, shared: Arc<Shared>, ended: Cancel) {
    std::thread::spawn(move || Inbox { bot, outbox, shared, ended }.listen(&phone, &greeting));
}

impl Inbox {
    fn listen(&self, phone: &Phone, greeting: &str) {
        let (Self { bot, ended, .. }, mut offset, mut failures) = (self, None, 0);
        while !ended.is_cancelled() {
            let updates = match &mut offset {
                Some(offset) => bot.updates(offset, POLL_SECONDS, ended),
                None => bot.skip_backlog(ended).map(|next| {
                    offset = Some(next);
                    self.outbox.remark(greeting);
                    Vec::new()
                }),
            };
            match updates {
                Ok(updates) => {
                    failures = 0;
                    let own =
                        updates.into_iter().filter(|update| (update.chat, update.user) == (phone.chat, phone.user));
                    own.for_each(|update| self.hear(update.content));
                }
                Err(BotError::Cancelled) => {}
                Err(BotError::Busy(wait)) => bot.pause(wait, ended),
                Err(error) => {
                    // One failure is an everyday thing for a connection that stays open.
                    if failures == u32::from(matches!(error, BotError::Unreachable(_))) {
                        self.shared.desk.warn(format!("{error}; Kinglet keeps trying"));
                    }
                    bot.pause(Duration::from_secs(1 << failures.min(6)).min(LONGEST_PAUSE), ended);
                    failures += 1;
                }
            }
        }
    }

    fn hear(&self, content: Content) {
        match content {
            Content::Press { query, data } => {
                let mut state = self.shared.state();
                let answer = state.question.as_ref().and_then(|question| {
                    let index: usize = data.strip_prefix(&question.mark)?.strip_prefix(':')?.parse().ok()?;
                    question.answers.get(index).cloned()
                });
                let said = if answer.is_some() { "" } else { "That question is no longer open." };
                answer.into_iter().for_each(|answer| self.answer(&mut state, answer));
                drop(state);
                let _ = self.bot.acknowledge(&query, said, &self.ended);
            }
            // Someone else wrote it, so it is something to read, and no command.
            Content::Message { text, attachment: None, is_forwarded: true, .. } => {
                self.enqueue(String::new(), vec![Material::Text { name: "A forwarded message".to_owned(), text }]);
            }
            Content::Message { text, attachment: Some(attachment), is_forwarded, .. } => {
                self.fetch(if is_forwarded { String::new() } else { text }, attachment);
            }
            Content::Message { id, text, .. } => self.read(id, &without_addressee(text.trim())),
        }
    }

    fn read(&self, id: i64, text: &str) {
        let lower = text.to_lowercase();
        match Vec::from_iter(lower.split_whitespace())[..] {
            [] => self.outbox.remark("Kinglet takes text, photos and documents."),
            ["/start", ..] => self.outbox.remark("Kinglet is listening. Say what you want done; /stop interrupts it."),
            ["/stop" | "/cancel", ..] => self.stop(true),
            // A loop has no end at which this could take its turn.
            ["/loop", "off" | "stop" | "cancel"] | ["/loop-cancel" | "/loop-stop"] => self.stop(false),
            _ if text.starts_with(['/', '!']) => self.enqueue(text.to_owned(), Vec::new()),
            _ => {
                let (mark, asked) = self.shared.delivered().clone();
                let answer = match lower.as_str() {
                    "y" | "yes" => Answer::Yes,
                    "n" | "no" => Answer::No,
                    _ => Answer::Typed(text.to_owned()),
                };
                let mut state = self.shared.state();
                // Words answer only a question that came before them.
                let is_seen = |question: &Question| question.takes_text && question.mark == mark && asked < id;
                match (state.question.as_ref().map(is_seen), answer) {
                    (Some(true), answer) => self.answer(&mut state, answer),
                    (Some(false), Answer::Yes | Answer::No) => {
                        self.outbox.remark("That was not taken for an answer; use the buttons.")
                    }
                    _ => {
                        drop(state);
                        self.enqueue(text.to_owned(), Vec::new());
                    }
                }
            }
        }
    }

    fn stop(&self, drops_requests: bool) {
        let mut state = self.shared.state();
        let has_dropped = drops_requests && !std::mem::take(&mut state.requests).is_empty();
        match &state.work {
            Some(work) => work.cancel(),
            None if !has_dropped => self.outbox.remark("Nothing is running."),
            None => {}
        }
        // A question that only the computer may answer gets a no as well.
        self.shared.desk.answer(Answer::No);
    }

    /// Under the lock, so that it cannot reach the next question.
    fn answer(&self, state: &mut State, answer: Answer) {
        match state.question.take().map(|question| question.reply) {
            Some(Some(reply)) => drop(reply.send(answer)),
            Some(None) => self.shared.desk.answer(answer),
            None => {}
        }
    }

    fn fetch(&self, caption: String, attachment: Attachment) {
        match self.bot.download(&attachment, &self.ended) {
            Ok(bytes) => self.enqueue(caption, vec![Material::Bytes { name: attachment.name, bytes }]),
            Err(error) => self.outbox.remark(format!("Not read: {error}")),
        }
    }

    fn enqueue(&self, text: String, materials: Vec<Material>) {
        let mut state = self.shared.state();
        if state.requests.len() >= MOST_WAITING {
            return self.outbox.remark(format!(
                "{MOST_WAITING} requests are waiting, so that one was not taken; send it again later."
            ));
        } else if state.work.is_some() {
            self.outbox.remark("That comes next. /stop interrupts the work in hand.");
        }
        state.requests.push_back(Request { text, materials });
        self.shared.desk.wake();
    }
}

/// In a group, Telegram writes a command as `/stop@the_bot`.
fn without_addressee(text: &str) -> String {
    let (first, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
    format!("{}{rest}", first.split_once('@').filter(|_| first.starts_with('/')).map_or(first, |(command, _)| command))
}
