//! Puts text on the clipboard of the machine that the user sits at.

use crossterm::clipboard::CopyToClipboard;
use std::io::Write;
use std::process::{Command, Stdio};

/// Each with a variable that is set where it works.
const PROGRAMS: [(&str, &[&str]); 6] = [
    ("TMUX", &["tmux", "load-buffer", "-w", "-"]),
    ("WAYLAND_DISPLAY", &["wl-copy"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard"]),
    ("DISPLAY", &["xsel", "--clipboard", "--input"]),
    ("__CF_USER_TEXT_ENCODING", &["pbcopy"]),
    ("TERMUX_VERSION", &["termux-clipboard-set"]),
];

/// Asks the terminal (OSC 52), which works over SSH, and the desktop's own program, since some terminals refuse.
/// Neither answers, so the message says only what was sent.
pub fn copy(text: &str, terminal: &mut impl Write) -> String {
    let _ = crossterm::execute!(terminal, CopyToClipboard::to_clipboard_from(text));
    for (_, words) in
        PROGRAMS.iter().filter(|(variable, _)| std::env::var_os(variable).is_some_and(|it| !it.is_empty()))
    {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        if let Ok(mut child) = command.spawn() {
            let text = text.to_owned();
            std::thread::spawn(move || (child.stdin.take().map(|mut it| it.write_all(text.as_bytes())), child.wait()));
        }
    }
    format!("Sent {} characters to the clipboard.", text.chars().count())
}
