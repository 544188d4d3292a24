//! The clipboard of the machine that the user sits at.

use crossterm::clipboard::CopyToClipboard;
use kinglet_workspace::{Places, fingerprint, write_private_file};
use std::fs::DirEntry;
use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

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
    for mut command in usable(&PROGRAMS) {
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        if let Ok(mut child) = command.spawn() {
            let text = text.to_owned();
            std::thread::spawn(move || (child.stdin.take().map(|mut it| it.write_all(text.as_bytes())), child.wait()));
        }
    }
    format!("Sent {} characters to the clipboard.", text.chars().count())
}

/// Each with a variable that is set where it works. They print a PNG, or else fail.
const IMAGE_READERS: [(&str, &[&str]); 4] = [
    ("WAYLAND_DISPLAY", &["wl-paste", "--type", "image/png"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard", "-out", "-target", "image/png"]),
    ("__CF_USER_TEXT_ENCODING", &["osascript", "-l", "JavaScript", "-e", MACOS_IMAGE]),
    ("WINDIR", &["powershell", "-NoProfile", "-Command", WINDOWS_IMAGE]),
];
const MACOS_IMAGE: &str = "ObjC.import('AppKit'); \
    $.NSFileHandle.fileHandleWithStandardOutput.writeData($.NSPasteboard.generalPasteboard.dataForType('public.png'))";
const WINDOWS_IMAGE: &str = "$m = New-Object IO.MemoryStream; (Get-Clipboard -Format Image).Save($m, 'Png'); \
    $m.WriteTo([Console]::OpenStandardOutput())";
const TEXT_READERS: [(&str, &[&str]); 5] = [
    ("WAYLAND_DISPLAY", &["wl-paste", "--no-newline", "--type", "text"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard", "-out"]),
    ("DISPLAY", &["xsel", "--clipboard", "--output"]),
    ("__CF_USER_TEXT_ENCODING", &["pbpaste"]),
    ("WINDIR", &["powershell", "-NoProfile", "-Command", "Get-Clipboard"]),
];
/// More than core takes of an image or a message, so that it refuses rather than gets a part.
const LARGEST_PASTE: u64 = 30_000_000;
const PASTE_TIME: Duration = Duration::from_secs(3);
const KEPT_PASTES: Duration = Duration::from_secs(7 * 24 * 3600);

/// What Ctrl+V types: the mention of a file that holds the clipboard's image, or else its text.
pub fn paste() -> Result<String, String> {
    let Some(image) = read(&IMAGE_READERS).filter(|bytes| bytes.starts_with(b"\x89PNG")) else {
        let nothing = "Nothing to paste. On Linux, Ctrl+V needs wl-paste or xclip; @FILE attaches an image anywhere";
        return read(&TEXT_READERS).map(|text| String::from_utf8_lossy(&text).into_owned()).ok_or(nothing.to_owned());
    };
    let folder = Places::from_environment().map_err(|error| error.to_string())?.cache.join("pasted");
    let is_old = |file: &DirEntry| {
        file.metadata().and_then(|it| it.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_PASTES))
    };
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(is_old)
        .for_each(|old| drop(std::fs::remove_file(old.path())));
    let file = folder.join(format!("{}.png", &fingerprint(&image)[..8]));
    write_private_file(&file, &image).map_err(|error| error.to_string())?;
    Ok(format!(" @\"{}\" ", file.display()))
}

/// The clipboard's owner may never answer.
fn read(programs: &[(&str, &[&str])]) -> Option<Vec<u8>> {
    usable(programs).find_map(|mut command| {
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let ((sender, printed), mut output) = (mpsc::channel(), child.stdout.take()?.take(LARGEST_PASTE));
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            sender.send(output.read_to_end(&mut bytes).map(|_| bytes))
        });
        let bytes = printed.recv_timeout(PASTE_TIME);
        let _ = (child.kill(), child.wait());
        bytes.ok()?.ok().filter(|bytes| !bytes.is_empty())
    })
}

fn usable<'p>(programs: &'p [(&str, &[&str])]) -> impl Iterator<Item = Command> + 'p {
    let usable = programs.iter().filter(|(variable, _)| std::env::var_os(variable).is_some_and(|it| !it.is_empty()));
    usable.map(|(_, words)| {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]);
        command
    })
}
