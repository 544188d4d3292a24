//! Sends messages to the phone on its own thread. It keeps to Telegram's rate limit, and retries during an outage.

use kinglet_base::Cancel;
use kinglet_telegram::{Bot, BotError, Button, MessagePart, Post, posts};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use super::shared::{DeliveredQuestion, Shared};

/// Messages are this far apart. It is also the first pause before a retry.
const SEND_INTERVAL: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);
/// The queue's capacity. If an outage fills it, further output is dropped, and appears only in the local conversation.
const MAX_QUEUED: usize = 1000;
/// A longer piece of prose or code is sent as a file attachment.
const MAX_PIECE_BYTES: usize = 12_000;
/// A longer file is cut off here.
const MAX_FILE_BYTES: usize = 2_000_000;
const LOSS_WARNING: &str = "Some of what came before could not be sent, so you may not have seen all of this.";

/// One item of the outbox's queue.
pub enum Outgoing {
    /// Prose or code, which may share a message with its neighbours.
    Piece(MessagePart),
    /// A question. It is sent without waiting for more items, together with the pieces queued before it.
    Question { text: String, nonce: String, buttons: Vec<Button> },
    /// Removes the buttons of the last question, which is now closed.
    RemoveButtons,
    /// Asks to be told once everything before it has gone out.
    Flush(SyncSender<()>),
}

/// The handle of the thread that sends. Only [`Self::flush`] waits.
#[derive(Clone)]
pub struct Outbox {
    queue: SyncSender<Outgoing>,
    has_output: Arc<AtomicBool>,
}

impl Outbox {
    /// Starts the thread that sends to `chat`. Once `closed` fires, it sends nothing more.
    pub fn spawn(bot: Arc<Bot>, chat: i64, shared: Arc<Shared>, closed: Cancel) -> Self {
        let (queue, receiver) = mpsc::sync_channel(MAX_QUEUED);
        let worker = OutboxWorker {
            bot,
            chat,
            shared,
            closed,
            batch: Vec::new(),
            question_message: None,
            has_lost_output: false,
        };
        std::thread::spawn(move || worker.run(&receiver));
        Self { queue, has_output: Arc::default() }
    }

    /// Queues `item`, or drops it if the queue is full.
    pub fn post(&self, item: Outgoing) {
        let _ = self.queue.try_send(item);
    }

    /// Queues a piece of a turn's output, unless it is blank.
    pub fn send_output(&self, piece: MessagePart) {
        let (MessagePart::Prose(text) | MessagePart::Code(text, _)) = &piece;
        if !text.trim().is_empty() {
            self.has_output.store(true, Ordering::Relaxed);
            self.post(Outgoing::Piece(piece));
        }
    }

    /// Queues a message that is no part of a turn.
    pub fn send_notice(&self, text: impl ToString) {
        self.post(Outgoing::Piece(MessagePart::Prose(text.to_string())));
    }

    /// Returns whether any output has been queued since this was last asked.
    pub fn take_has_output(&self) -> bool {
        self.has_output.swap(false, Ordering::Relaxed)
    }

    /// Waits until the queued items have been sent, but no longer than [`FLUSH_TIMEOUT`].
    pub fn flush(&self) {
        let (sender, flushed) = mpsc::sync_channel(1);
        self.post(Outgoing::Flush(sender));
        let _ = flushed.recv_timeout(FLUSH_TIMEOUT);
    }
}

/// The buttons of one question.
#[derive(Clone, Copy)]
struct Keyboard<'k> {
    nonce: &'k str,
    buttons: &'k [Button],
}

struct OutboxWorker {
    bot: Arc<Bot>,
    chat: i64,
    shared: Arc<Shared>,
    closed: Cancel,
    /// The pieces that will go out together, in as few messages as they fit.
    batch: Vec<MessagePart>,
    /// The id of the message whose buttons are still shown.
    question_message: Option<i64>,
    /// Whether anything has failed to go out since the last question.
    has_lost_output: bool,
}

impl OutboxWorker {
    fn run(mut self, queue: &Receiver<Outgoing>) {
        while let Ok(first) = queue.recv() {
            self.handle(first);
            for item in queue.try_iter() {
                self.handle(item);
            }
            self.has_lost_output |= self.send_batch(None).is_none();
        }
    }

    fn handle(&mut self, item: Outgoing) {
        match item {
            Outgoing::Piece(MessagePart::Prose(text) | MessagePart::Code(text, _)) if text.len() > MAX_PIECE_BYTES => {
                self.send_as_file(&text)
            }
            Outgoing::Piece(piece) => self.batch.push(piece),
            Outgoing::Question { text, nonce, buttons } => {
                self.send_question(text, Keyboard { nonce: &nonce, buttons: &buttons })
            }
            Outgoing::RemoveButtons => self.remove_buttons(),
            Outgoing::Flush(flushed) => {
                self.send_batch(None);
                let _ = flushed.send(());
            }
        }
    }

    fn send_as_file(&mut self, text: &str) {
        let is_batch_sent = self.send_batch(None).is_some();
        let kept = &text[..text.floor_char_boundary(MAX_FILE_BYTES)];
        let is_file_sent =
            self.retry(|| self.bot.send_file(self.chat, "kinglet.txt", kept.into(), &self.closed)).is_some();
        if !is_batch_sent || !is_file_sent || text.len() > MAX_FILE_BYTES {
            self.has_lost_output = true;
        }
    }

    fn send_question(&mut self, text: String, keyboard: Keyboard) {
        if std::mem::take(&mut self.has_lost_output) {
            self.batch.push(MessagePart::Prose(LOSS_WARNING.to_owned()));
        }
        self.batch.push(MessagePart::Prose(text));
        self.question_message = self.send_batch(Some(keyboard));
    }

    fn remove_buttons(&mut self) {
        if let Some(message) = self.question_message.take() {
            let _ = self.bot.remove_buttons(self.chat, message, &self.closed);
        }
    }

    /// Sends the batch, with `keyboard` under its last message.
    ///
    /// Returns that message's id, which is 0 for an empty batch, or `None` if a message was lost.
    fn send_batch(&mut self, keyboard: Option<Keyboard>) -> Option<i64> {
        let messages: Vec<Post> = posts(&std::mem::take(&mut self.batch));
        let mut last_id = 0;
        for (index, message) in messages.iter().enumerate() {
            let is_last = index + 1 == messages.len();
            let keyboard = if is_last { keyboard } else { None };
            last_id = self.retry(|| self.send_message(message, keyboard))?;
        }
        Some(last_id)
    }

    fn send_message(&self, message: &Post, keyboard: Option<Keyboard>) -> Result<i64, BotError> {
        let Some(keyboard) = keyboard else { return self.bot.send(self.chat, message, &[], &self.closed) };
        // The lock is held during the send. Otherwise the inbox could handle a quick typed answer before the question
        // is recorded as delivered, and reject it.
        let mut last_delivered = self.shared.last_delivered();
        let message_id = self.bot.send(self.chat, message, keyboard.buttons, &self.closed)?;
        *last_delivered = DeliveredQuestion { nonce: keyboard.nonce.to_owned(), message_id };
        Ok(message_id)
    }

    /// Repeats `attempt` for as long as Telegram is busy or out of reach. Returns `None` at any other failure.
    fn retry<T>(&self, attempt: impl Fn() -> Result<T, BotError>) -> Option<T> {
        let mut backoff = SEND_INTERVAL;
        loop {
            let wait = match attempt() {
                Ok(sent) => {
                    self.bot.pause(SEND_INTERVAL, &self.closed);
                    return Some(sent);
                }
                Err(BotError::Busy(wait)) => wait,
                Err(BotError::Unreachable(_)) => backoff,
                Err(BotError::Cancelled | BotError::BadToken) => return None,
                Err(error) => {
                    self.shared.local.warn(format!("a message did not reach the phone: {error}"));
                    return None;
                }
            };
            backoff = (backoff * 2).min(MAX_BACKOFF);
            self.bot.pause(wait, &self.closed);
        }
    }
}

/// Splits a reply into its fenced blocks of code, and the prose between them, which stays as it was written.
pub fn split_code_blocks(markdown: &str) -> Vec<MessagePart> {
    let mut pieces = Vec::new();
    let mut end_of_code = 0;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match (event, pieces.last_mut()) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), _) => {
                let language =
                    info.split(|character: char| !character.is_ascii_alphanumeric()).next().unwrap_or_default();
                pieces.push(MessagePart::Prose(markdown[end_of_code..range.start].to_owned()));
                pieces.push(MessagePart::Code(String::new(), language.to_owned()));
                end_of_code = range.end;
            }
            (Event::Text(text), Some(MessagePart::Code(code, _))) if range.start < end_of_code => *code += &text,
            _ => {}
        }
    }
    pieces.push(MessagePart::Prose(markdown[end_of_code..].to_owned()));
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fences_become_code_and_the_rest_stays_as_written() {
        let expected = [
            MessagePart::Prose("a *b*\n".into()),
            MessagePart::Code("x < 1\n".into(), "py".into()),
            MessagePart::Prose("\nc".into()),
        ];
        assert_eq!(split_code_blocks("a *b*\n```py\nx < 1\n```\nc"), expected);
    }
}
