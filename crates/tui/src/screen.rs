//! The backend's side of the full screen. Drawing has a thread of its own, so keys work while the backend is busy.

use kinglet_base::Cancel;
use kinglet_protocol::{Answer, Ask, Event, Frontend};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use std::cell::RefCell;
use std::io::{self, BufWriter, Stdout};
use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::message::{NextInput, ScreenMessage};
use crate::setup::ScreenSetup;
use crate::state::ScreenState;
use crate::{terminal, view};

/// The minimum time between frames caused by the backend's events. Drawing more often would take CPU time from a local
/// model. Keystrokes are drawn without this delay.
const EVENT_FRAME_INTERVAL: Duration = Duration::from_millis(80);
/// While the backend is busy and silent, frames for the spinner and the clock are this far apart.
const ANIMATION_INTERVAL: Duration = Duration::from_millis(250);
/// Queued messages are applied before a frame is drawn, but may delay the frame by no more than this.
const MAX_FRAME_DELAY: Duration = Duration::from_millis(10);

/// A handle with which another thread reaches the full screen. Once that has closed, the handle does nothing.
#[derive(Clone)]
pub struct ScreenHandle(Sender<ScreenMessage>);

impl ScreenHandle {
    /// Makes one call of [`FullScreen::next_input`] return with nothing typed, so that work from elsewhere can run.
    pub fn wake(&self) {
        let _ = self.0.send(ScreenMessage::Wake);
    }

    /// Answers the open question, if there is one, as if the user had done so at the keyboard.
    pub fn answer(&self, answer: Answer) {
        let _ = self.0.send(ScreenMessage::Answered(answer));
    }

    /// Shows `event` as if the backend had sent it.
    pub fn show(&self, event: Event) {
        let _ = self.0.send(ScreenMessage::Show(event));
    }
}

/// The full-screen [`Frontend`]. It has the terminal to itself until it is closed or dropped.
pub struct FullScreen {
    messages: Sender<ScreenMessage>,
    drawing_thread: Option<JoinHandle<io::Result<()>>>,
    last_done: RefCell<Option<Event>>,
}

impl FullScreen {
    /// Takes the terminal over, and starts the threads that read it and draw on it.
    pub fn open(setup: ScreenSetup) -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel();
        // The screen is made first, so that dropping it gives the terminal back if a later step fails.
        let mut screen = Self { messages: sender.clone(), drawing_thread: None, last_done: RefCell::default() };
        terminal::take()?;
        terminal::watch(sender.clone())?;
        screen.drawing_thread =
            Some(std::thread::spawn(move || draw_until_closed(ScreenState::new(setup, sender), &receiver)));
        Ok(screen)
    }

    /// Waits for the user's next input. Returns `None` once they have left.
    pub fn next_input(&self) -> Option<NextInput> {
        self.request(ScreenMessage::Ready)
    }

    /// Makes a handle for another thread.
    pub fn handle(&self) -> ScreenHandle {
        ScreenHandle(self.messages.clone())
    }

    /// Restores the terminal. Returns the last [`Event::Done`], so that the caller can print it again: everything on
    /// the full screen disappears when it closes.
    pub fn close(mut self) -> io::Result<Option<Event>> {
        self.stop()?;
        Ok(self.last_done.take())
    }

    fn stop(&mut self) -> io::Result<()> {
        let _ = self.messages.send(ScreenMessage::Close);
        let joined = self.drawing_thread.take().map(JoinHandle::join);
        terminal::give_back();
        match joined {
            None => Ok(()),
            Some(Ok(result)) => result,
            Some(Err(_panic)) => Err(io::Error::other("drawing failed")),
        }
    }

    /// Sends a message that carries a reply channel, and waits for the reply. Returns `None` if the channel is dropped.
    fn request<T>(&self, make_message: impl FnOnce(SyncSender<T>) -> ScreenMessage) -> Option<T> {
        let (sender, reply) = mpsc::sync_channel(1);
        self.messages.send(make_message(sender)).ok()?;
        reply.recv().ok()
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}

impl Frontend for FullScreen {
    fn show(&self, event: Event) {
        if let Event::Done { .. } = event {
            self.last_done.replace(Some(event.clone()));
        }
        let _ = self.messages.send(ScreenMessage::Show(event));
    }

    fn ask(&self, ask: Ask, _: &Cancel) -> Answer {
        self.request(|reply| ScreenMessage::Ask(ask, reply)).unwrap_or(Answer::No)
    }

    fn typed(&self) -> Option<String> {
        self.request(ScreenMessage::TakeQueued)
    }
}

fn draw_until_closed(mut state: ScreenState, messages: &Receiver<ScreenMessage>) -> io::Result<()> {
    let mut output = Terminal::new(CrosstermBackend::new(BufWriter::new(io::stdout())))?;
    loop {
        draw_frame(&mut output, &mut state)?;
        if receive_until_frame_is_due(&mut state, messages).is_break() {
            return Ok(());
        }
    }
}

/// Applies messages from just after one frame until the next is due. Breaks if the screen has been closed.
fn receive_until_frame_is_due(state: &mut ScreenState, messages: &Receiver<ScreenMessage>) -> ControlFlow<()> {
    let last_frame = Instant::now();
    let mut deadline = if state.is_animating() { Some(last_frame + ANIMATION_INTERVAL) } else { None };
    while deadline.is_none_or(|deadline| Instant::now() < deadline + MAX_FRAME_DELAY) {
        let timeout = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        let message = match messages.recv_timeout(timeout) {
            Ok(ScreenMessage::Close) | Err(RecvTimeoutError::Disconnected) => return ControlFlow::Break(()),
            Ok(message) => message,
            Err(RecvTimeoutError::Timeout) => break,
        };
        let due = match message {
            ScreenMessage::Show(_) => (last_frame + EVENT_FRAME_INTERVAL).max(Instant::now()),
            _ => Instant::now(),
        };
        deadline = Some(deadline.map_or(due, |deadline| deadline.min(due)));
        state.receive(message);
    }
    ControlFlow::Continue(())
}

fn draw_frame(output: &mut Terminal<CrosstermBackend<BufWriter<Stdout>>>, state: &mut ScreenState) -> io::Result<()> {
    // While this lock is held, no other thread can give the terminal back.
    let _stdout_lock = io::stdout().lock();
    if !terminal::is_taken() {
        return Ok(());
    }
    if std::mem::take(&mut state.needs_repaint) {
        // Resizing forces a full redraw. So would `clear`, but that also queries the terminal for the cursor position.
        output.resize(output.size()?.into())?;
    }
    output.draw(|frame| view::draw(state, frame))?;
    Ok(())
}
