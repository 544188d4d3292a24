//! Puts the terminal in full-screen mode, and restores it whenever Kinglet exits, panics, is suspended or runs another
//! program on it.

use crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture, Event, KeyEventKind,
    KeyboardEnhancementFlags, MouseEventKind, PopKeyboardEnhancementFlags, PushKeyboardEnhancementFlags,
};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use std::io::{self, stdout};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::message::ScreenMessage;

/// How long the input thread waits for an event before it checks [`KEYBOARD`] again.
///
/// The thread must stop reading soon after [`lend`] hands the terminal to another program. On Unix, `lend` interrupts
/// the wait with a signal, so the timeout can be long and an idle Kinglet hardly ever wakes. Elsewhere there is no such
/// signal, so the timeout must be short: until it expires, the thread could steal the other program's keystrokes.
const POLL_TIMEOUT: Duration = if cfg!(unix) { Duration::from_secs(3600) } else { Duration::from_millis(100) };

/// Whether the terminal is in full-screen mode. It changes only while standard output is locked. Drawing holds the same
/// lock, so the terminal is never restored in the middle of a frame.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);
/// [`lend`] holds this lock while another program uses the terminal. The input thread takes the lock before each poll,
/// and so reads nothing until that program has exited.
static KEYBOARD: Mutex<()> = Mutex::new(());

/// Returns whether the terminal is in full-screen mode, and so may be drawn on.
pub fn is_taken() -> bool {
    IS_TAKEN.load(Ordering::SeqCst)
}

/// Switches to raw mode and the alternate screen, and turns on the reporting of mouse events and pastes.
pub fn take() -> io::Result<()> {
    let mut out = stdout().lock();
    enable_raw_mode()?;
    IS_TAKEN.store(true, Ordering::SeqCst);
    execute!(out, EnterAlternateScreen, EnableMouseCapture)?;
    // Not every terminal supports these two modes. Querying for support would delay the first frame, and a terminal
    // without them ignores the requests, so they are always sent.
    let _ = execute!(out, EnableBracketedPaste);
    let _ = execute!(out, PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES));
    Ok(())
}

/// Undoes [`take`], and returns whether the terminal was in full-screen mode.
///
/// The terminal may have been closed, so errors are ignored and every step is tried.
pub fn give_back() -> bool {
    let mut out = stdout().lock();
    let was_taken = IS_TAKEN.swap(false, Ordering::SeqCst);
    if was_taken {
        let _ = execute!(out, PopKeyboardEnhancementFlags);
        let _ = execute!(out, DisableBracketedPaste);
        let _ = execute!(out, DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
        let _ = disable_raw_mode();
    }
    was_taken
}

/// Leaves full-screen mode and stops reading keys while `work` runs an interactive program, such as an editor.
pub fn lend<T>(work: impl FnOnce() -> T) -> T {
    let _keyboard = KEYBOARD.lock().unwrap_or_else(PoisonError::into_inner);
    // The input thread is probably inside `event::poll`, where it would steal the other program's first keystroke.
    // Crossterm reports SIGWINCH as a resize, which ends the poll, and the thread then blocks on `KEYBOARD`.
    #[cfg(unix)]
    let _ = signal_hook::low_level::raise(signal_hook::consts::SIGWINCH);
    give_back();
    let result = work();
    let _ = take();
    result
}

/// Suspends Kinglet, as Ctrl+Z does on a terminal that is not in raw mode. Windows has no job control.
pub fn suspend() {
    #[cfg(unix)]
    crate::unix::suspend_job();
}

/// Starts the input thread, which sends the terminal's events to `messages`. Also installs the handlers that restore
/// the terminal on a panic or a signal.
pub fn watch(messages: Sender<ScreenMessage>) -> io::Result<()> {
    watch_panics(messages.clone());
    #[cfg(unix)]
    watch_signals(messages.clone())?;
    std::thread::spawn(move || {
        forward_events(&messages);
        let _ = messages.send(ScreenMessage::Leave);
    });
    Ok(())
}

/// Forwards events until the terminal has gone or the screen has closed.
fn forward_events(messages: &Sender<ScreenMessage>) {
    while let Ok(polled) = poll_event() {
        let Some(event) = polled.filter(is_relevant) else { continue };
        if messages.send(ScreenMessage::Terminal(event)).is_err() {
            return;
        }
    }
}

/// Waits for the next event. Returns `None` at the timeout.
fn poll_event() -> io::Result<Option<Event>> {
    // This blocks while `lend` is running another program. The lock is released before the poll, so that `lend` never
    // has to wait for a keystroke to acquire it.
    drop(KEYBOARD.lock());
    if event::poll(POLL_TIMEOUT)? { event::read().map(Some) } else { Ok(None) }
}

/// Returns whether `event` is worth a redraw. Key releases, and mouse movement with no button held, are not.
fn is_relevant(event: &Event) -> bool {
    match event {
        Event::Mouse(mouse) => mouse.kind != MouseEventKind::Moved,
        Event::Key(key) => key.kind != KeyEventKind::Release,
        _ => true,
    }
}

fn watch_panics(messages: Sender<ScreenMessage>) {
    let earlier_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        give_back();
        earlier_hook(panic);
        // A panic on a background thread does not end the process. The terminal has just been restored, so Kinglet must
        // be told to exit, or it would keep running with nothing drawn.
        let _ = messages.send(ScreenMessage::Leave);
    }));
}

#[cfg(unix)]
fn watch_signals(messages: Sender<ScreenMessage>) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGQUIT, SIGTERM, SIGTSTP};
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGQUIT, SIGTERM, SIGTSTP])?;
    std::thread::spawn(move || {
        for signal in &mut signals {
            let _no_drawing = stdout().lock();
            let was_taken = give_back();
            // The other signals end the process here. For SIGTSTP, the call returns once the shell resumes Kinglet.
            let _ = signal_hook::low_level::emulate_default_handler(signal);
            if was_taken && take().is_ok() {
                let _ = messages.send(ScreenMessage::Repaint);
            }
        }
    });
    Ok(())
}

/// Saves the terminal's current settings, and restores them if SIGQUIT or SIGTERM ends Kinglet.
///
/// The plain REPL needs this, since its line editor would otherwise leave the terminal in raw mode.
#[cfg(unix)]
pub fn restore_at_signals() -> io::Result<()> {
    use signal_hook::consts::{SIGQUIT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGQUIT, SIGTERM])?;
    let restore = crate::unix::remember_terminal();
    std::thread::spawn(move || {
        for signal in &mut signals {
            restore();
            let _ = execute!(io::stderr(), DisableBracketedPaste, cursor::Show);
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}
