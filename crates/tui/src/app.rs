//! The screen's state, and what core's messages do to it.

use kinglet_core::{Answer, Ask, Event, Standing};
use kinglet_model::Cancel;
use std::collections::VecDeque;
use std::sync::mpsc::{Sender, SyncSender};

use crate::completion::Completer;
use crate::dialog::Dialog;
use crate::input::{Draft, Input};
use crate::popup::Popup;
use crate::screen::{Next, Setup};
use crate::selection::Selection;
use crate::status::Activity;
use crate::transcript::Transcript;
use crate::viewport::Viewport;
use crate::{clipboard, editor, terminal};

/// A reply that is dropped means "none".
pub enum Message {
    Terminal(crossterm::event::Event),
    Show(Event),
    Ask(Ask, SyncSender<Answer>),
    /// Core waits for an input.
    Ready(SyncSender<Next>),
    /// There is work from elsewhere.
    Wake,
    /// The open question has been answered elsewhere.
    Answered(Answer),
    /// Core takes an input now, if there is one.
    Typed(SyncSender<String>),
    Files(Vec<String>),
    #[cfg(unix)]
    Repaint,
    /// The terminal has gone.
    Leave,
    Close,
}

pub enum Core {
    Busy(Cancel, Activity),
    Waiting(SyncSender<Next>),
}

pub struct App {
    pub core: Core,
    pub standing: Standing,
    pub transcript: Transcript,
    pub viewport: Viewport,
    pub selection: Option<Selection>,
    pub input: Input,
    pub completer: Completer,
    pub popup: Option<Popup>,
    pub dialog: Option<Dialog>,
    /// Entered while core was busy.
    pub queue: VecDeque<Draft>,
    /// Stands in the last row until the next key.
    pub notice: Option<String>,
    pub needs_repaint: bool,
    is_leaving: bool,
    /// How often it has been woken while core was busy.
    wakes: usize,
}

impl App {
    pub fn new(Setup { directory, files, history, cancel }: Setup, messages: Sender<Message>) -> Self {
        Self {
            core: Core::Busy(cancel, Activity::new()),
            standing: Standing::default(),
            transcript: Transcript::default(),
            viewport: Viewport::default(),
            selection: None,
            input: Input::new(history),
            completer: Completer::new(directory, files, messages),
            popup: None,
            dialog: None,
            queue: VecDeque::new(),
            notice: None,
            needs_repaint: false,
            is_leaving: false,
            wakes: 0,
        }
    }

    /// Whether the screen changes by itself.
    pub fn is_moving(&self) -> bool {
        matches!(self.core, Core::Busy(..)) && self.dialog.is_none()
    }

    pub fn receive(&mut self, message: Message) {
        match message {
            Message::Terminal(event) => self.handle(event),
            Message::Show(event) => self.show(event),
            Message::Ask(..) | Message::Ready(_) if self.is_leaving => {}
            Message::Ask(Ask::Edit { question, text }, reply) => {
                let _ = reply.send(self.edit(&question, &text).map_or(Answer::No, Answer::Typed));
            }
            // The user's Esc has crossed with the question.
            Message::Ask(..) if matches!(&self.core, Core::Busy(cancel, _) if cancel.is_cancelled()) => {}
            Message::Ask(ask, reply) => {
                (self.dialog, self.popup) = (Some(Dialog::new(ask, reply)), None);
                self.viewport.follow();
            }
            Message::Ready(reply) => {
                self.core = Core::Waiting(reply);
                self.completer.expire();
                self.start_next();
            }
            Message::Wake => {
                self.wakes += 1;
                self.start_next();
            }
            Message::Answered(answer) => self.answer(answer),
            Message::Typed(reply) => {
                if let Some(draft) = self.queue.pop_front() {
                    self.transcript.add_input(&draft.shown);
                    let _ = reply.send(draft.whole);
                }
            }
            Message::Files(files) => {
                self.completer.learn(files);
                self.suggest(false);
            }
            #[cfg(unix)]
            Message::Repaint => self.needs_repaint = true,
            Message::Leave | Message::Close => self.leave(),
        }
    }

    fn show(&mut self, event: Event) {
        if let Core::Busy(_, activity) = &mut self.core {
            activity.follow(&event);
        }
        match event {
            Event::Standing(standing) => self.standing = standing,
            Event::Copy(text) => self.transcript.show(Event::Note(clipboard::copy(&text, &mut std::io::stdout()))),
            other => self.transcript.show(other),
        }
    }

    pub fn submit(&mut self, draft: Draft) {
        self.queue.push_back(draft);
        self.viewport.follow();
        self.start_next();
    }

    fn start_next(&mut self) {
        let (Core::Waiting(reply), cancel) = (&self.core, Cancel::new()) else { return };
        if let Some(draft) = self.queue.pop_front() {
            let _ = reply.send(Next { typed: Some(draft.whole), cancel: cancel.clone() });
            self.transcript.add_input(&draft.shown);
        } else if self.wakes > 0 {
            self.wakes -= 1;
            let _ = reply.send(Next { typed: None, cancel: cancel.clone() });
        } else {
            return;
        }
        self.core = Core::Busy(cancel, Activity::new());
    }

    /// What was waiting goes back to the input, since it was written for a turn that did not happen.
    pub fn interrupt(&mut self) {
        if let Core::Busy(cancel, activity) = &mut self.core {
            cancel.cancel();
            activity.stop();
            self.dialog = None;
            self.queue.drain(..).rev().for_each(|draft| self.input.put_back(&draft.shown));
        }
    }

    pub fn leave(&mut self) {
        self.interrupt();
        (self.core, self.is_leaving) = (Core::Busy(Cancel::new(), Activity::new()), true);
    }

    pub fn answer(&mut self, answer: Answer) {
        let Some(dialog) = self.dialog.take() else { return };
        self.transcript.discount(dialog.opened.elapsed());
        match &answer {
            Answer::Typed(text) if !text.trim().is_empty() => self.transcript.add_input(text),
            _ => self.transcript.show(Event::Note(dialog.record(&answer))),
        }
        let _ = dialog.reply.send(answer);
        self.viewport.follow();
    }

    pub fn edit(&mut self, name: &str, text: &str) -> Option<String> {
        self.needs_repaint = true;
        terminal::lend(|| editor::edit(name, text)).map_err(|why| self.transcript.show(Event::Warning(why))).ok()
    }
}
