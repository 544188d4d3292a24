//! Sends to the phone on a thread of its own, at Telegram's pace, and through an outage.

use kinglet_model::Cancel;
use kinglet_telegram::{Bot, BotError, Button, Piece, Post, posts};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use super::Shared;

const PACE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const FAREWELL: Duration = Duration::from_secs(3);
/// Past this, in an outage, the rest is only in the local conversation.
const MOST_WAITING: usize = 1000;
/// Anything longer goes as a file.
const LONGEST_PIECE: usize = 12_000;
const LARGEST_FILE: usize = 2_000_000;

pub enum Letter {
    Piece(Piece),
    Question {
        text: String,
        mark: String,
        buttons: Vec<Button>,
    },
    /// The last question's buttons are of no more use.
    Settled,
    Flush(SyncSender<()>),
}

#[derive(Clone)]
pub struct Outbox {
    letters: SyncSender<Letter>,
    has_said: Arc<AtomicBool>,
}

/// A reply's blocks of code, and what is between them.
pub fn pieces_of(markdown: &str) -> Vec<Piece> {
    let (mut pieces, mut done, mut end_of_code) = (Vec::new(), 0, 0);
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match (event, pieces.last_mut()) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), _) => {
                let language = info.split(|it: char| !it.is_ascii_alphanumeric()).next().unwrap_or_default();
                pieces.extend([
                    Piece::Prose(markdown[done..range.start].to_owned()),
                    Piece::Code(String::new(), language.to_owned()),
                ]);
                (done, end_of_code) = (range.end, range.end);
            }
            (Event::Text(text), Some(Piece::Code(code, _))) if range.start < end_of_code => *code += &text,
            _ => {}
        }
    }
    pieces.push(Piece::Prose(markdown[done..].to_owned()));
    pieces
}

impl Outbox {
    pub fn open(bot: Arc<Bot>, chat: i64, shared: Arc<Shared>, ended: Cancel) -> Self {
        let (letters, waiting) = mpsc::sync_channel(MOST_WAITING);
        std::thread::spawn(move || Courier { bot, chat, shared, ended }.deliver(&waiting));
        Self { letters, has_said: Arc::default() }
    }

    pub fn post(&self, letter: Letter) {
        let _ = self.letters.try_send(letter);
    }

    pub fn say(&self, pieces: impl IntoIterator<Item = Piece>) {
        for piece in pieces.into_iter().filter(|(Piece::Prose(text) | Piece::Code(text, _))| !text.trim().is_empty()) {
            self.has_said.store(true, Ordering::Relaxed);
            self.post(Letter::Piece(piece));
        }
    }

    /// For what is no part of a turn.
    pub fn remark(&self, text: impl ToString) {
        self.post(Letter::Piece(Piece::Prose(text.to_string())));
    }

    /// Whether anything was said since this was last asked.
    pub fn take_activity(&self) -> bool {
        self.has_said.swap(false, Ordering::Relaxed)
    }

    /// Gives what is waiting a moment to go out.
    pub fn flush(&self) {
        let (sender, flushed) = mpsc::sync_channel(1);
        self.post(Letter::Flush(sender));
        let _ = flushed.recv_timeout(FAREWELL);
    }
}

struct Courier {
    bot: Arc<Bot>,
    chat: i64,
    shared: Arc<Shared>,
    ended: Cancel,
}

impl Courier {
    fn deliver(&self, waiting: &Receiver<Letter>) {
        let (Self { bot, chat, ended, .. }, mut question, mut pieces) = (self, None, Vec::new());
        let mut is_whole = true;
        while let Ok(first) = waiting.recv() {
            for letter in [first].into_iter().chain(waiting.try_iter()) {
                match letter {
                    Letter::Piece(Piece::Prose(text) | Piece::Code(text, _)) if text.len() > LONGEST_PIECE => {
                        is_whole &= self.send(&mut pieces, None).is_some() && text.len() <= LARGEST_FILE;
                        let text = &text[..text.floor_char_boundary(LARGEST_FILE)];
                        is_whole &= self.persist(|| bot.send_file(*chat, "kinglet.txt", text.into(), ended)).is_some();
                    }
                    Letter::Piece(piece) => pieces.push(piece),
                    Letter::Question { text, mark, buttons } => {
                        let caution =
                            "Some of what came before could not be sent, so you may not have seen all of this.";
                        pieces.extend(
                            (!std::mem::replace(&mut is_whole, true)).then(|| Piece::Prose(caution.to_owned())),
                        );
                        pieces.push(Piece::Prose(text));
                        question = self.send(&mut pieces, Some((&mark, &buttons)));
                    }
                    Letter::Settled => drop(question.take().map(|message| bot.remove_buttons(*chat, message, ended))),
                    Letter::Flush(flushed) => {
                        self.send(&mut pieces, None);
                        let _ = flushed.send(());
                    }
                }
            }
            is_whole &= self.send(&mut pieces, None).is_some();
        }
    }

    /// The last message gets the buttons, and its id is returned.
    fn send(&self, pieces: &mut Vec<Piece>, question: Option<(&str, &[Button])>) -> Option<i64> {
        let posts: Vec<Post> = posts(&std::mem::take(pieces));
        posts.iter().enumerate().try_fold(0, |_, (index, post)| {
            self.persist(|| match question.filter(|_| index + 1 == posts.len()) {
                None => self.bot.send(self.chat, post, &[], &self.ended),
                Some((mark, buttons)) => {
                    let mut delivered = self.shared.delivered();
                    self.bot
                        .send(self.chat, post, buttons, &self.ended)
                        .inspect(|id| *delivered = (mark.to_owned(), *id))
                }
            })
        })
    }

    fn persist<T>(&self, attempt: impl Fn() -> Result<T, BotError>) -> Option<T> {
        let mut pause = PACE;
        loop {
            let wait = match attempt() {
                Ok(sent) => {
                    self.bot.pause(PACE, &self.ended);
                    return Some(sent);
                }
                Err(BotError::Busy(wait)) => wait,
                Err(BotError::Unreachable(_)) => pause,
                Err(BotError::Cancelled | BotError::BadToken) => return None,
                Err(error) => {
                    self.shared.desk.warn(format!("a message did not reach the phone: {error}"));
                    return None;
                }
            };
            pause = (pause * 2).min(LONGEST_PAUSE);
            self.bot.pause(wait, &self.ended);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fences_become_code_and_the_rest_stays_as_written() {
        let expected =
            [Piece::Prose("a *b*\n".into()), Piece::Code("x < 1\n".into(), "py".into()), Piece::Prose("\nc".into())];
        assert_eq!(pieces_of("a *b*\n```py\nx < 1\n```\nc"), expected);
    }
}
