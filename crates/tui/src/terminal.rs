//! Takes the terminal over, and gives it back however Kinglet ends or pauses.

use crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture, Event, KeyEventKind,
    KeyboardEnhancementFlags, MouseEvent, MouseEventKind, PopKeyboardEnhancementFlags, PushKeyboardEnhancementFlags,
};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use std::io::{self, stdout};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::app::Message;

/// On Unix a signal ends the wait; elsewhere only time does.
const LONGEST_WAIT: Duration = if cfg!(unix) { Duration::from_secs(3600) } else { Duration::from_millis(100) };

/// Changed only under the lock of standard output, which drawing also holds.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);
/// Held while another program has the keyboard.
static KEYBOARD: Mutex<()> = Mutex::new(());

pub fn is_taken() -> bool {
    IS_TAKEN.load(Ordering::SeqCst)
}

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

/// Returns whether it was taken. Each step is tried, since the terminal may be gone.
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

/// Runs a program that needs the terminal to itself.
pub fn lend<T>(work: impl FnOnce() -> T) -> T {
    let _keyboard = KEYBOARD.lock().unwrap_or_else(PoisonError::into_inner);
    #[cfg(unix)]
    let _ = signal_hook::low_level::raise(signal_hook::consts::SIGWINCH);
    give_back();
    let result = work();
    let _ = take();
    result
}

/// Starts to send what happens at the terminal.
pub fn watch(messages: Sender<Message>) -> io::Result<()> {
    let (earlier_hook, survivors) = (std::panic::take_hook(), messages.clone());
    std::panic::set_hook(Box::new(move |panic| {
        give_back();
        earlier_hook(panic);
        // After a panic on a side thread, Kinglet would run on with nothing drawn.
        let _ = survivors.send(Message::Leave);
    }));
    #[cfg(unix)]
    watch_signals(messages.clone())?;
    std::thread::spawn(move || {
        while forward_event(&messages).is_some() {}
        let _ = messages.send(Message::Leave);
    });
    Ok(())
}

fn forward_event(messages: &Sender<Message>) -> Option<()> {
    drop(KEYBOARD.lock());
    match event::poll(LONGEST_WAIT).ok()?.then(event::read).transpose().ok()? {
        None | Some(Event::Mouse(MouseEvent { kind: MouseEventKind::Moved, .. })) => Some(()),
        Some(Event::Key(key)) if key.kind == KeyEventKind::Release => Some(()),
        Some(event) => messages.send(Message::Terminal(event)).ok(),
    }
}

#[cfg(unix)]
fn watch_signals(messages: Sender<Message>) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGQUIT, SIGTERM, SIGTSTP};
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGQUIT, SIGTERM, SIGTSTP])?;
    std::thread::spawn(move || {
        for signal in &mut signals {
            let _no_drawing = stdout().lock();
            let was_taken = give_back();
            // Returns only from a stop, once the shell has resumed Kinglet.
            let _ = signal_hook::low_level::emulate_default_handler(signal);
            if was_taken && take().is_ok() {
                let _ = messages.send(Message::Repaint);
            }
        }
    });
    Ok(())
}

/// For the plain REPL, whose line editor would leave the terminal raw if a signal ended Kinglet.
#[cfg(unix)]
pub fn restore_at_signals() -> io::Result<()> {
    use signal_hook::consts::{SIGQUIT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGQUIT, SIGTERM])?;
    let restore = kinglet_workspace::platform::remember_terminal();
    std::thread::spawn(move || {
        for signal in &mut signals {
            restore();
            let _ = execute!(io::stderr(), DisableBracketedPaste, cursor::Show);
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}
