//! Receives messages from Telegram on its own thread.
//!
//! Invariant: a message is handled only if the paired user sent it in the paired chat, after the connection opened.

use kinglet_agent::Phone;
use kinglet_base::Cancel;
use kinglet_protocol::{Answer, Material};
use kinglet_telegram::{Attachment, Bot, BotError, UpdateKind};
use std::sync::Arc;
use std::time::Duration;

use super::outbox::Outbox;
use super::shared::{PhoneRequest, RelayState, Shared};

const LONG_POLL_SECONDS: u64 = 50;
/// The pause after a failure starts at one second, and doubles at most this many times.
const MAX_BACKOFF_DOUBLINGS: u32 = 6;
const MAX_BACKOFF: Duration = Duration::from_secs(60);
const MAX_QUEUED_REQUESTS: usize = 10;

/// Receives the phone's messages, and turns them into requests, answers and cancellations.
pub struct Inbox {
    pub bot: Arc<Bot>,
    pub phone: Phone,
    pub outbox: Outbox,
    pub shared: Arc<Shared>,
    /// Ends the thread.
    pub closed: Cancel,
}

impl Inbox {
    /// Starts the thread, which sends `greeting` once it has skipped what came before the start.
    pub fn spawn(self, greeting: String) {
        std::thread::spawn(move || self.listen(&greeting));
    }

    fn listen(&self, greeting: &str) {
        let mut offset = None;
        let mut failures = 0;
        while !self.closed.is_cancelled() {
            match self.poll(&mut offset, greeting) {
                Ok(()) => failures = 0,
                Err(BotError::Cancelled) => {}
                Err(BotError::Busy(wait)) => self.bot.pause(wait, &self.closed),
                Err(error) => {
                    self.back_off(&error, failures);
                    failures += 1;
                }
            }
        }
    }

    /// Handles the updates from `offset` on. While there is no offset, it skips the backlog and greets instead.
    fn poll(&self, offset: &mut Option<i64>, greeting: &str) -> Result<(), BotError> {
        let Some(next_update) = offset.as_mut() else {
            *offset = Some(self.bot.skip_backlog(&self.closed)?);
            self.outbox.send_notice(greeting);
            return Ok(());
        };
        for update in self.bot.updates(next_update, LONG_POLL_SECONDS, &self.closed)? {
            if update.chat == self.phone.chat && update.user == self.phone.user {
                self.handle(update.content);
            }
        }
        Ok(())
    }

    /// Pauses after `error`, and warns once in a run of failures.
    fn back_off(&self, error: &BotError, earlier_failures: u32) {
        // Long polls often lose their connection, so only the second such failure in a row gets a warning.
        let tolerated_failures = if let BotError::Unreachable(_) = error { 1 } else { 0 };
        if earlier_failures == tolerated_failures {
            self.shared.local.warn(format!("{error}; Kinglet keeps trying"));
        }
        let pause = Duration::from_secs(1 << earlier_failures.min(MAX_BACKOFF_DOUBLINGS));
        self.bot.pause(pause.min(MAX_BACKOFF), &self.closed);
    }

    fn handle(&self, content: UpdateKind) {
        match content {
            UpdateKind::Press { query, data } => {
                let notice = if self.press_button(&data) { "" } else { "That question is no longer open." };
                let _ = self.bot.acknowledge(&query, notice, &self.closed);
            }
            // Someone else wrote a forwarded message, so it becomes an attachment and is never run as a command.
            UpdateKind::Message { text, attachment: None, is_forwarded: true, .. } => {
                self.enqueue(String::new(), vec![Material::Text { name: "A forwarded message".to_owned(), text }]);
            }
            UpdateKind::Message { text, attachment: Some(attachment), is_forwarded, .. } => {
                let caption = if is_forwarded { String::new() } else { text };
                self.handle_attachment(caption, attachment);
            }
            UpdateKind::Message { id, text, .. } => self.handle_text(id, &without_addressee(text.trim())),
        }
    }

    /// Answers the open question with the button that has `data`. Returns `false` if it has no such button.
    fn press_button(&self, data: &str) -> bool {
        let mut state = self.shared.state();
        let Some(answer) = state.question.as_ref().and_then(|question| question.answer_for(data)) else { return false };
        self.answer(&mut state, answer);
        true
    }

    fn handle_attachment(&self, caption: String, attachment: Attachment) {
        match self.bot.download(&attachment, &self.closed) {
            Ok(bytes) => self.enqueue(caption, vec![Material::Bytes { name: attachment.name, bytes }]),
            Err(error) => self.outbox.send_notice(format!("Not read: {error}")),
        }
    }

    fn handle_text(&self, message_id: i64, text: &str) {
        let lowercase = text.to_lowercase();
        let words: Vec<&str> = lowercase.split_whitespace().collect();
        match words[..] {
            [] => self.outbox.send_notice("Kinglet takes text, photos and documents."),
            ["/start", ..] => {
                self.outbox.send_notice("Kinglet is listening. Say what you want done; /stop interrupts it.")
            }
            ["/stop" | "/cancel", ..] => self.stop(true),
            // Queued behind a running `/loop`, these commands might never run, so they cancel it directly.
            ["/loop", "off" | "stop" | "cancel"] | ["/loop-cancel" | "/loop-stop"] => self.stop(false),
            _ if text.starts_with(['/', '!']) => self.enqueue(text.to_owned(), Vec::new()),
            _ => self.answer_or_enqueue(message_id, text),
        }
    }

    /// Treats `text` as the answer to the open question if it can be one, and otherwise as a new request.
    fn answer_or_enqueue(&self, message_id: i64, text: &str) {
        let delivered = self.shared.last_delivered().clone();
        let answer = match text.to_lowercase().as_str() {
            "y" | "yes" => Answer::Yes,
            "n" | "no" => Answer::No,
            _ => Answer::Typed(text.to_owned()),
        };
        let mut state = self.shared.state();
        // A typed message counts as an answer only if it was sent after the question reached the chat.
        let is_answer = state.question.as_ref().is_some_and(|question| {
            question.takes_text && question.nonce == delivered.nonce && delivered.message_id < message_id
        });
        if is_answer {
            self.answer(&mut state, answer);
        } else if state.question.is_some() && matches!(answer, Answer::Yes | Answer::No) {
            self.outbox.send_notice("That was not taken for an answer; use the buttons.");
        } else {
            drop(state);
            self.enqueue(text.to_owned(), Vec::new());
        }
    }

    /// Closes the open question with `answer`. The caller holds the lock on `state` from its check until now, so the
    /// answer cannot go to a newer question.
    fn answer(&self, state: &mut RelayState, answer: Answer) {
        let Some(question) = state.question.take() else { return };
        match question.reply {
            Some(reply) => {
                let _ = reply.send(answer);
            }
            None => self.shared.local.answer(answer),
        }
    }

    /// Cancels the work in progress, and also the requests that wait if it `clears_queue`.
    fn stop(&self, clears_queue: bool) {
        let mut state = self.shared.state();
        let drops_requests = clears_queue && !state.requests.is_empty();
        if drops_requests {
            state.requests.clear();
        }
        if let Some(running) = &state.running {
            running.cancel();
        } else if !drops_requests {
            self.outbox.send_notice("Nothing is running.");
        }
        // Also decline any question that is open at the computer, even one that was never sent to the phone.
        self.shared.local.answer(Answer::No);
    }

    fn enqueue(&self, text: String, materials: Vec<Material>) {
        let mut state = self.shared.state();
        if state.requests.len() >= MAX_QUEUED_REQUESTS {
            self.outbox.send_notice(format!(
                "{MAX_QUEUED_REQUESTS} requests are waiting, so that one was not taken; send it again later."
            ));
            return;
        }
        if state.running.is_some() {
            self.outbox.send_notice("That comes next. /stop interrupts the work in hand.");
        }
        state.requests.push_back(PhoneRequest { text, materials });
        self.shared.local.wake();
    }
}

/// Removes the bot's name from a command, which Telegram writes as `/stop@the_bot` in a group.
fn without_addressee(text: &str) -> String {
    let (first_word, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
    match first_word.split_once('@') {
        Some((command, _)) if command.starts_with('/') => format!("{command}{rest}"),
        _ => text.to_owned(),
    }
}
