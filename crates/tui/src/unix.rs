//! Job control and the modes of the terminal, which only Unix has.
#![allow(unsafe_code, reason = "the standard library has no kill or termios")]

/// Suspends Kinglet's job, as Ctrl+Z does on a terminal that is not in raw mode.
pub fn suspend_job() {
    // SAFETY: no memory is involved.
    unsafe { libc::kill(0, libc::SIGTSTP) };
}

/// Returns a function that puts the terminal's modes back as they are now.
pub fn remember_terminal() -> impl Fn() {
    let modes = terminal_modes();
    move || {
        if let Some(modes) = &modes {
            restore_terminal_modes(modes);
        }
    }
}

fn terminal_modes() -> Option<libc::termios> {
    let mut modes = std::mem::MaybeUninit::uninit();
    // SAFETY: the call fills `modes` if it succeeds.
    unsafe { (libc::tcgetattr(libc::STDIN_FILENO, modes.as_mut_ptr()) == 0).then(|| modes.assume_init()) }
}

fn restore_terminal_modes(modes: &libc::termios) {
    // SAFETY: no memory is involved.
    let is_in_foreground = unsafe { libc::tcgetpgrp(libc::STDIN_FILENO) == libc::getpgrp() };
    // A background job that changes the terminal's modes is sent SIGTTOU, which would suspend Kinglet.
    if is_in_foreground {
        // SAFETY: `modes` is whole, and outlives the call.
        unsafe { libc::tcsetattr(libc::STDIN_FILENO, libc::TCSANOW, modes) };
    }
}
