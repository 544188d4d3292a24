//! Kinglet on a real pseudo-terminal.

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use crate::support::{KINGLET, PATIENCE, Project};

/// How long the screen gets to become what a test expects.
const SCREEN_PATIENCE: Duration = Duration::from_secs(120);

/// A running Kinglet, with its keyboard and screen. It is killed when this is dropped.
pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    chunks: Receiver<Vec<u8>>,
    /// The raw output that [`Self::shows`] has not yet passed over.
    unread: String,
    emulator: vt100::Parser,
    master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    /// Starts Kinglet on a wide terminal. If `arguments` begin a conversation, it uses the plain REPL.
    pub fn start(project: &Project, arguments: &[&str]) -> Self {
        Self::sized(project, &[&["--plain"], arguments].concat(), 200, 40)
    }

    /// Starts Kinglet on a terminal of the given size. A conversation uses the full screen.
    pub fn sized(project: &Project, arguments: &[&str], cols: u16, rows: u16) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(KINGLET);
        command.args(arguments);
        for name in ["NO_COLOR", "TMUX", "DISPLAY", "WAYLAND_DISPLAY", "VISUAL"] {
            command.env_remove(name);
        }
        command.cwd(&project.root);
        command.env("TERM", "xterm");
        for (name, value) in project.prepared_environment() {
            command.env(name, value);
        }
        let child = pair.slave.spawn_command(command).unwrap();
        let chunks = read_in_background(pair.master.try_clone_reader().unwrap());
        let keyboard = pair.master.take_writer().unwrap();
        let emulator = vt100::Parser::new(rows, cols, 0);
        Self { child, keyboard, chunks, unread: String::new(), emulator, master: pair.master }
    }

    /// Waits for `text` in the raw output, and passes over everything up to its end.
    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        while !self.unread.contains(text) {
            assert!(self.receive(PATIENCE), "no {text:?} in:\n{}", self.unread);
        }
        self.unread = self.unread.split_once(text).unwrap().1.to_owned();
        self
    }

    /// Takes in the next chunk of output, and returns whether one came in time.
    fn receive(&mut self, patience: Duration) -> bool {
        let Ok(chunk) = self.chunks.recv_timeout(patience) else { return false };
        self.unread += &String::from_utf8_lossy(&chunk);
        self.emulator.process(&chunk);
        true
    }

    /// Waits until the screen is as `holds` wants it.
    #[track_caller]
    pub fn until(&mut self, holds: impl Fn(&vt100::Screen) -> bool) -> &mut Self {
        let deadline = Instant::now() + SCREEN_PATIENCE;
        while !holds(self.screen()) {
            let has_more =
                Instant::now() < deadline && self.receive(deadline.saturating_duration_since(Instant::now()));
            assert!(has_more, "the screen stayed as:\n{}", text_of(self.screen()));
        }
        self
    }

    /// Waits until `text` is on the screen.
    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.until(|screen| text_of(screen).contains(text))
    }

    /// Waits until `text` is no longer on the screen.
    #[track_caller]
    pub fn loses(&mut self, text: &str) -> &mut Self {
        self.until(|screen| !text_of(screen).contains(text))
    }

    /// Waits for the screen in `screens/NAME.txt`. With `UPDATE_DOCS` set, writes that file.
    #[track_caller]
    pub fn matches(&mut self, name: &str) -> &mut Self {
        let file = format!("{}/tests/cli/screens/{name}.txt", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("UPDATE_DOCS").is_some() {
            while self.receive(Duration::from_secs(1)) {}
            std::fs::write(&file, snapshot(self.screen())).unwrap();
        }
        let wanted = std::fs::read_to_string(file).unwrap().replace("\r\n", "\n");
        self.until(|screen| snapshot(screen) == wanted)
    }

    /// Returns the screen as it is after the output taken in so far.
    pub fn screen(&self) -> &vt100::Screen {
        self.emulator.screen()
    }

    /// Waits for `text`, and returns the row and column at which it starts. The row must have only narrow characters.
    #[track_caller]
    pub fn place_of(&mut self, text: &str) -> (u16, u16) {
        let screen = text_of(self.sees(text).screen());
        let place = |(row, line): (u16, &str)| Some((row, line[..line.find(text)?].chars().count() as u16));
        (0..).zip(screen.lines()).find_map(place).unwrap()
    }

    /// Resizes the terminal, as a user does by dragging its window.
    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.emulator.screen_mut().set_size(rows, cols);
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        self
    }

    /// Returns Kinglet's process ID.
    pub fn process(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Waits until the terminal's modes are as a shell expects them.
    #[track_caller]
    pub fn is_restored(&mut self) -> &mut Self {
        self.until(|screen| {
            let has_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
            !(screen.alternate_screen() || screen.bracketed_paste() || screen.hide_cursor() || has_mouse)
        });
        #[cfg(unix)]
        crate::support::wait_until("lines are echoed", || {
            format!("{:?}", self.master.get_termios()).contains("ICANON")
        });
        self
    }

    /// Types `keys` at once, without waiting for a prompt.
    pub fn types(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits for the next prompt, then types `line` and Enter.
    #[track_caller]
    pub fn enters(&mut self, line: &str) -> &mut Self {
        self.shows("> ").types(&format!("{line}\r"))
    }

    /// Waits for Kinglet to end, and returns its exit status.
    pub fn status(&mut self) -> u32 {
        self.child.wait().unwrap().exit_code()
    }
}

/// Reads `output` on a thread of its own, so that waiting for it can time out.
fn read_in_background(mut output: Box<dyn Read + Send>) -> Receiver<Vec<u8>> {
    let (sender, chunks) = mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(count @ 1..) = output.read(&mut buffer) {
            if sender.send(buffer[..count].to_vec()).is_err() {
                break;
            }
        }
    });
    chunks
}

fn text_of(screen: &vt100::Screen) -> String {
    screen.rows(0, screen.size().1).map(|row| format!("{}\n", row.trim_end())).collect()
}

/// Returns the screen's text without the times and counts of tokens, which vary between runs.
fn snapshot(screen: &vt100::Screen) -> String {
    let text = text_of(screen);
    let rows = text.lines().map(|row| match row.split_once(" ctx ") {
        Some((hints, _)) => format!("{}  ctx\n", hints.trim_end()),
        None if row.ends_with(" s") => {
            format!("{} s\n", row.trim_end_matches(|c: char| c.is_ascii_digit() || " .s".contains(c)))
        }
        None => format!("{row}\n"),
    });
    rows.collect()
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
