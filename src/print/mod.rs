//! The front end that prints: results on standard output, all else on standard error.

mod progress;
mod question;
mod render;

pub use render::is_active;

use anstyle::{AnsiColor, Style};
use kinglet_core::{Answer, Ask, Event, Frontend, Status};
use kinglet_model::Cancel;
use std::cell::{Cell, RefCell};
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use progress::ProgressLine;
use render::printable;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stream {
    Reply,
    Thinking,
}

#[derive(Default)]
pub struct Printer {
    progress: RefCell<ProgressLine>,
    /// The stream whose last line has not ended.
    open_line: Cell<Option<Stream>>,
}

pub fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// A reader that has gone away is no reason to leave work half done, so errors are dropped.
pub fn say(style: Style, text: &str) {
    let _ = writeln!(anstream::stderr(), "{style}{}{style:#}", printable(text));
}

fn complain(colour: AnsiColor, label: &str, text: &str) {
    let style = colour.on_default().bold();
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", printable(text));
}

static HAS_LOST_OUTPUT: AtomicBool = AtomicBool::new(false);

pub fn has_lost_output() -> bool {
    HAS_LOST_OUTPUT.load(Ordering::Relaxed)
}

pub fn result(bytes: &[u8]) {
    let mut stdout = io::stdout();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe && !HAS_LOST_OUTPUT.swap(true, Ordering::Relaxed) => {
            complain(
                AnsiColor::Red,
                "kinglet",
                &format!("cannot write to standard output ({error}); send it elsewhere"),
            );
        }
        _ => {}
    }
}

fn coloured(diff: &str) {
    let _ = write!(anstream::stdout(), "{}", render::diff(diff));
}

impl Printer {
    fn stream(&self, stream: Stream, piece: &str) {
        if self.open_line.get() != Some(stream) {
            self.end_line();
        }
        // A CRLF may be cut in two.
        let (piece, dim) = (printable(piece.strip_suffix('\r').unwrap_or(piece)), Style::new().dimmed());
        match stream {
            Stream::Reply => result(piece.as_bytes()),
            Stream::Thinking => drop(write!(anstream::stderr(), "{dim}{piece}{dim:#}")),
        }
        if !piece.is_empty() {
            self.open_line.set((!piece.ends_with('\n')).then_some(stream));
        }
    }

    fn end_line(&self) {
        match self.open_line.take() {
            Some(Stream::Reply) => result(b"\n"),
            Some(Stream::Thinking) => say(Style::new(), ""),
            None => {}
        }
    }
}

impl Frontend for Printer {
    fn show(&self, event: Event) {
        let mut line = self.progress.borrow_mut();
        if !matches!(event, Event::Progress(_)) {
            line.clear();
        }
        if !matches!(event, Event::Text(_) | Event::Thinking(_)) {
            self.end_line();
        }
        match event {
            Event::Text(text) => self.stream(Stream::Reply, &text),
            Event::Thinking(text) => self.stream(Stream::Thinking, &text),
            Event::Output(text) => {
                self.stream(Stream::Reply, &text);
                self.end_line();
            }
            Event::Progress(progress) => line.update(progress),
            Event::Note(text) => say(Style::new(), &text),
            Event::Warning(text) => complain(AnsiColor::Yellow, "warning", &text),
            Event::Excerpt(text) => text.lines().for_each(|line| say(Style::new().dimmed(), &format!("  | {line}"))),
            Event::Diff(diff) => coloured(&diff),
            Event::Patch(patch) if io::stdout().is_terminal() => coloured(&String::from_utf8_lossy(&patch)),
            Event::Patch(patch) => result(&patch),
            Event::Table(rows) => result(render::table(&rows).as_bytes()),
            Event::Tool { name, subject } => {
                say(AnsiColor::Cyan.on_default(), format!("→ {name} {subject}").trim_end())
            }
            Event::ToolResult { name, is_error, text } => {
                render::gist(&name, is_error, &text)
                    .iter()
                    .for_each(|line| say(Style::new().dimmed(), &format!("  {line}")));
            }
            Event::Replied { .. } => {}
            Event::Done { message, .. } if message.is_empty() => {}
            Event::Done { status: Status::Done | Status::Interrupted, message } => say(Style::new(), &message),
            Event::Done { message, .. } => complain(AnsiColor::Red, "kinglet", &message),
        }
    }

    fn ask(&self, ask: Ask, cancel: &Cancel) -> Answer {
        self.progress.borrow_mut().clear();
        self.end_line();
        if is_attended() { question::ask(&ask, cancel) } else { Answer::Nobody }
    }

    fn typed(&self) -> Option<String> {
        is_attended().then(kinglet_workspace::platform::typed_line)?
    }
}
