//! Writes to standard output and standard error.
//!
//! No function here returns an error, so that a closed pipe cannot make Kinglet abandon its work halfway.

use anstyle::{AnsiColor, Style};
use kinglet_tui::render::printable;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

static HAS_LOST_OUTPUT: AtomicBool = AtomicBool::new(false);

/// Returns whether there is a user at a terminal, who can be asked questions.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Returns whether a write to standard output has failed, other than because its reader has gone.
pub fn has_lost_output() -> bool {
    HAS_LOST_OUTPUT.load(Ordering::Relaxed)
}

/// Writes `bytes` to standard output exactly as they are. The first failure, unless a broken pipe, is reported.
pub fn to_stdout(bytes: &[u8]) {
    let mut stdout = io::stdout();
    let Err(cause) = stdout.write_all(bytes).and_then(|()| stdout.flush()) else { return };
    if cause.kind() == io::ErrorKind::BrokenPipe {
        return;
    }
    let was_reported = HAS_LOST_OUTPUT.swap(true, Ordering::Relaxed);
    if !was_reported {
        error(&format!("cannot write to standard output ({cause}); send it elsewhere"));
    }
}

/// Writes `text` and a line break to standard error, with its control characters spelled out.
pub fn to_stderr(style: Style, text: &str) {
    let _ = writeln!(anstream::stderr(), "{style}{}{style:#}", printable(text));
}

/// Writes a message to standard error.
pub fn say(text: &str) {
    to_stderr(Style::new(), &fitted(text));
}

/// On a terminal, breaks a message between words. Anywhere else it keeps its lines, for `grep`.
fn fitted(text: &str) -> String {
    if io::stderr().is_terminal() { super::styled::wrapped(text) } else { printable(text).to_string() }
}

/// Writes `text` to standard error after a yellow "warning:".
pub fn warning(text: &str) {
    labelled(AnsiColor::Yellow, "warning", text);
}

/// Writes `text` to standard error after a red "kinglet:".
pub fn error(text: &str) {
    labelled(AnsiColor::Red, "kinglet", text);
}

fn labelled(colour: AnsiColor, label: &str, text: &str) {
    let style = colour.on_default().bold();
    let label = format!("{label}:");
    let message = fitted(&format!("{label} {text}"));
    let _ = writeln!(anstream::stderr(), "{}", message.replacen(&label, &format!("{style}{label}{style:#}"), 1));
}
