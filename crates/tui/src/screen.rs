//! Core's side of the full screen. Drawing has a thread of its own, so keys work while core is busy.

use kinglet_core::{Answer, Ask, Event, Frontend};
use kinglet_model::Cancel;
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use std::cell::RefCell;
use std::io::{self, BufWriter, Stdout};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::app::{App, Message};
use crate::{terminal, view};

/// Frames for core's events are this far apart, since the model needs the cores. Keys are drawn at once.
const FRAME: Duration = Duration::from_millis(80);
const TICK: Duration = Duration::from_millis(250);
const LONGEST_BATCH: Duration = Duration::from_millis(10);

pub struct Setup {
    /// Where the user is.
    pub directory: PathBuf,
    /// The files under it. It may be slow.
    pub files: Arc<dyn Fn() -> Vec<String> + Send + Sync>,
    /// Earlier inputs, oldest first.
    pub history: Vec<String>,
    /// Of the work before the first input.
    pub cancel: Cancel,
}

pub struct Next {
    /// `None` after [`Remote::wake`].
    pub typed: Option<String>,
    pub cancel: Cancel,
}

/// The screen, for another thread.
#[derive(Clone)]
pub struct Remote(Sender<Message>);

impl Remote {
    pub fn wake(&self) {
        let _ = self.0.send(Message::Wake);
    }

    pub fn answer(&self, answer: Answer) {
        let _ = self.0.send(Message::Answered(answer));
    }

    pub fn show(&self, event: Event) {
        let _ = self.0.send(Message::Show(event));
    }
}

pub struct Screen {
    messages: Sender<Message>,
    thread: Option<JoinHandle<io::Result<()>>>,
    last_done: RefCell<Option<Event>>,
}

impl Screen {
    pub fn open(setup: Setup) -> io::Result<Self> {
        let (messages, received) = mpsc::channel();
        let mut screen = Self { messages: messages.clone(), thread: None, last_done: RefCell::default() };
        terminal::take()?;
        terminal::watch(messages.clone())?;
        screen.thread = Some(std::thread::spawn(move || draw_until_closed(App::new(setup, messages), &received)));
        Ok(screen)
    }

    /// Waits for the user. `None` once they have left.
    pub fn next_input(&self) -> Option<Next> {
        self.request(Message::Ready)
    }

    pub fn remote(&self) -> Remote {
        Remote(self.messages.clone())
    }

    /// Gives the terminal back. Returns the last [`Event::Done`], which has gone from view with the rest.
    pub fn close(mut self) -> io::Result<Option<Event>> {
        self.stop().map(|()| self.last_done.take())
    }

    fn stop(&mut self) -> io::Result<()> {
        let _ = self.messages.send(Message::Close);
        let ended = self.thread.take().map_or(Ok(Ok(())), JoinHandle::join);
        terminal::give_back();
        ended.unwrap_or_else(|_| Err(io::Error::other("drawing failed")))
    }

    fn request<T>(&self, message: impl FnOnce(SyncSender<T>) -> Message) -> Option<T> {
        let (reply, answer) = mpsc::sync_channel(1);
        self.messages.send(message(reply)).ok()?;
        answer.recv().ok()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}

impl Frontend for Screen {
    fn show(&self, event: Event) {
        if let Event::Done { .. } = event {
            self.last_done.replace(Some(event.clone()));
        }
        let _ = self.messages.send(Message::Show(event));
    }

    fn ask(&self, ask: Ask, _: &Cancel) -> Answer {
        self.request(|reply| Message::Ask(ask, reply)).unwrap_or(Answer::No)
    }

    fn typed(&self) -> Option<String> {
        self.request(Message::Typed)
    }
}

fn draw_until_closed(mut app: App, messages: &Receiver<Message>) -> io::Result<()> {
    let mut screen = Terminal::new(CrosstermBackend::new(BufWriter::new(io::stdout())))?;
    loop {
        draw(&mut screen, &mut app)?;
        let drawn = Instant::now();
        let mut due = app.is_moving().then(|| drawn + TICK);
        while due.is_none_or(|due| Instant::now() < due + LONGEST_BATCH) {
            let wait = due.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
            let message = match messages.recv_timeout(wait) {
                Ok(Message::Close) | Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Ok(message) => message,
                Err(RecvTimeoutError::Timeout) => break,
            };
            let soon =
                if let Message::Show(_) = message { (drawn + FRAME).max(Instant::now()) } else { Instant::now() };
            due = Some(due.map_or(soon, |due| due.min(soon)));
            app.receive(message);
        }
    }
}

fn draw(screen: &mut Terminal<CrosstermBackend<BufWriter<Stdout>>>, app: &mut App) -> io::Result<()> {
    let _terminal = io::stdout().lock();
    if terminal::is_taken() {
        if std::mem::take(&mut app.needs_repaint) {
            // Unlike `clear`, this does not ask the terminal where its cursor is.
            screen.resize(screen.size()?.into())?;
        }
        screen.draw(|frame| view::draw(app, frame))?;
    }
    Ok(())
}
