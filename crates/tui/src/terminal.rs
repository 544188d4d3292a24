//! Takes the terminal over, and gives it back however Kinglet ends or pauses.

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

/// How long one wait for a key lasts. On Unix a signal ends it when the keyboard is lent; elsewhere only time does.
const POLL_TIMEOUT: Duration = if cfg!(unix) { Duration::from_secs(3600) } else { Duration::from_millis(100) };

/// This is changed only under the lock of standard output, which drawing also holds.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);
/// This is held while another program has the keyboard.
static KEYBOARD: Mutex<()> = Mutex::new(());

/// Returns whether the terminal is in full-screen mode, and so may be drawn on.
pub fn is_taken() -> bool {
    IS_TAKEN.load(Ordering::SeqCst)
}

/// Switches to raw mode and the alternate screen, and has the mouse and pastes reported.
pub fn take() -> io::Result<()> {
    let mut out = stdout().lock();
    enable_raw_mode()?;
    IS_TAKEN.store(true, Ordering::SeqCst);
    execute!(out, EnterAlternateScreen, EnableMouseCapture)?;
    // Not every terminal has these. Asking first would delay the first frame, and those without ignore them.
    let _ = execute!(out, EnableBracketedPaste);
    let _ = execute!(out, PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES));
    Ok(())
}

/// Undoes [`take`], and returns whether the terminal was taken. Each step is tried, since the terminal may be gone.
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

/// Gives the terminal back for the length of `work`, which runs a program that needs it to itself.
pub fn lend<T>(work: impl FnOnce() -> T) -> T {
    let _keyboard = KEYBOARD.lock().unwrap_or_else(PoisonError::into_inner);
    // The signal ends the present wait for a key, which would otherwise take the program's first one.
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

/// Starts to send the terminal's events to `messages`, and to give the terminal back at a panic or a signal.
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
    // This blocks for as long as the keyboard is lent.
    drop(KEYBOARD.lock());
    if event::poll(POLL_TIMEOUT)? { event::read().map(Some) } else { Ok(None) }
}

/// A pointer that only moves, or a key that comes up, is not worth a frame.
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
        // After a panic on a side thread, Kinglet would run on with nothing drawn.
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
            // This returns only from a stop, once the shell has resumed Kinglet.
            let _ = signal_hook::low_level::emulate_default_handler(signal);
            if was_taken && take().is_ok() {
                let _ = messages.send(ScreenMessage::Repaint);
            }
        }
    });
    Ok(())
}

/// Has the terminal's present settings restored if a signal ends Kinglet.
///
/// The plain REPL needs this, since its line editor would leave the terminal raw.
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
