//! Copies to and pastes from the clipboard of the machine that the user sits at.

use crossterm::clipboard::CopyToClipboard;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// Keeps a pasted PNG image in a file, and returns its path. An error is a message for the user.
pub type ImageStore = fn(&[u8]) -> Result<PathBuf, String>;

/// A program that reads or writes the clipboard on some desktops.
struct ClipboardProgram {
    /// An environment variable that is set where the program works.
    variable: &'static str,
    /// The program's name and its arguments.
    words: &'static [&'static str],
}

/// These programs put their standard input on the clipboard.
const TEXT_WRITERS: [ClipboardProgram; 6] = [
    ClipboardProgram { variable: "TMUX", words: &["tmux", "load-buffer", "-w", "-"] },
    ClipboardProgram { variable: "WAYLAND_DISPLAY", words: &["wl-copy"] },
    ClipboardProgram { variable: "DISPLAY", words: &["xclip", "-selection", "clipboard"] },
    ClipboardProgram { variable: "DISPLAY", words: &["xsel", "--clipboard", "--input"] },
    ClipboardProgram { variable: "__CF_USER_TEXT_ENCODING", words: &["pbcopy"] },
    ClipboardProgram { variable: "TERMUX_VERSION", words: &["termux-clipboard-set"] },
];

/// These programs print the clipboard's text.
const TEXT_READERS: [ClipboardProgram; 5] = [
    ClipboardProgram { variable: "WAYLAND_DISPLAY", words: &["wl-paste", "--no-newline", "--type", "text"] },
    ClipboardProgram { variable: "DISPLAY", words: &["xclip", "-selection", "clipboard", "-out"] },
    ClipboardProgram { variable: "DISPLAY", words: &["xsel", "--clipboard", "--output"] },
    ClipboardProgram { variable: "__CF_USER_TEXT_ENCODING", words: &["pbpaste"] },
    ClipboardProgram { variable: "WINDIR", words: &["powershell", "-NoProfile", "-Command", "Get-Clipboard"] },
];

/// These programs print the clipboard's image as a PNG, or else fail.
const IMAGE_READERS: [ClipboardProgram; 4] = [
    ClipboardProgram { variable: "WAYLAND_DISPLAY", words: &["wl-paste", "--type", "image/png"] },
    ClipboardProgram {
        variable: "DISPLAY",
        words: &["xclip", "-selection", "clipboard", "-out", "-target", "image/png"],
    },
    ClipboardProgram {
        variable: "__CF_USER_TEXT_ENCODING",
        words: &["osascript", "-l", "JavaScript", "-e", MACOS_IMAGE_SCRIPT],
    },
    ClipboardProgram { variable: "WINDIR", words: &["powershell", "-NoProfile", "-Command", WINDOWS_IMAGE_SCRIPT] },
];
const MACOS_IMAGE_SCRIPT: &str = "ObjC.import('AppKit'); \
    $.NSFileHandle.fileHandleWithStandardOutput.writeData($.NSPasteboard.generalPasteboard.dataForType('public.png'))";
const WINDOWS_IMAGE_SCRIPT: &str = "$m = New-Object IO.MemoryStream; (Get-Clipboard -Format Image).Save($m, 'Png'); \
    $m.WriteTo([Console]::OpenStandardOutput())";

const PNG_SIGNATURE: &[u8] = b"\x89PNG";
/// The most that is read from the clipboard. It exceeds the backend's limits for images and messages, so a paste that
/// is cut off here is rejected as too large rather than used incomplete.
const MAX_PASTE_BYTES: u64 = 30_000_000;
/// A reader is killed after this long, since the application that owns the clipboard may never answer.
const READ_TIMEOUT: Duration = Duration::from_secs(3);
const NOTHING_TO_PASTE: &str =
    "Nothing to paste. On Linux, Ctrl+V needs wl-paste or xclip; @FILE attaches an image anywhere";

/// Sends `text` to the clipboard, and returns a message for the user.
///
/// The text goes both to the terminal (OSC 52), which works over SSH, and to the desktop's clipboard programs, since
/// some terminals ignore OSC 52. Success is not confirmed, so the message says only that the text was sent.
pub fn copy(text: &str, terminal: &mut impl Write) -> String {
    let _ = crossterm::execute!(terminal, CopyToClipboard::to_clipboard_from(text));
    for program in TEXT_WRITERS.iter().filter(|program| program.suits_desktop()) {
        program.write_in_background(text);
    }
    format!("Sent {} characters to the clipboard.", text.chars().count())
}

/// Returns what Ctrl+V types: the mention of a file that holds the clipboard's image, or else the clipboard's text.
///
/// An error is a message for the user.
pub fn paste(store_image: ImageStore) -> Result<String, String> {
    if let Some(image) = read_with_any(&IMAGE_READERS).filter(|bytes| bytes.starts_with(PNG_SIGNATURE)) {
        let file = store_image(&image)?;
        return Ok(format!(" @\"{}\" ", file.display()));
    }
    match read_with_any(&TEXT_READERS) {
        Some(text) => Ok(String::from_utf8_lossy(&text).into_owned()),
        None => Err(NOTHING_TO_PASTE.to_owned()),
    }
}

/// Returns the output of the first of `programs` that prints anything.
fn read_with_any(programs: &[ClipboardProgram]) -> Option<Vec<u8>> {
    programs.iter().filter(|program| program.suits_desktop()).find_map(ClipboardProgram::read)
}

impl ClipboardProgram {
    fn suits_desktop(&self) -> bool {
        std::env::var_os(self.variable).is_some_and(|value| !value.is_empty())
    }

    fn command(&self) -> Command {
        let mut command = Command::new(self.words[0]);
        command.args(&self.words[1..]);
        command
    }

    /// Starts the program with `text` as its input, and does not wait for it.
    fn write_in_background(&self, text: &str) {
        let spawned = self.command().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let Ok(mut child) = spawned else { return };
        let text = text.to_owned();
        std::thread::spawn(move || {
            if let Some(mut input) = child.stdin.take() {
                let _ = input.write_all(text.as_bytes());
            }
            let _ = child.wait();
        });
    }

    /// Runs the program, and returns its output unless that is empty or comes too late.
    fn read(&self) -> Option<Vec<u8>> {
        let mut child =
            self.command().stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let mut output = child.stdout.take()?.take(MAX_PASTE_BYTES);
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            let result = output.read_to_end(&mut bytes).map(|_| bytes);
            let _ = sender.send(result);
        });
        let received = receiver.recv_timeout(READ_TIMEOUT);
        let _ = child.kill();
        let _ = child.wait();
        let bytes: Vec<u8> = received.ok()?.ok()?;
        if bytes.is_empty() { None } else { Some(bytes) }
    }
}
