//! The front end that prints: results on standard output, all else on standard error.

mod progress;
mod question;
mod styled;

use anstyle::{AnsiColor, Style};
use kinglet_core::{Answer, Ask, Event, Frontend, Status};
use kinglet_model::Cancel;
use kinglet_tui::clipboard;
use kinglet_tui::render::{self, Markdown, Piece, Table, printable};
use std::cell::{Cell, RefCell};
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use progress::ProgressLine;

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
    styled_reply: RefCell<Option<styled::Reply>>,
    tool_began: Cell<Option<Instant>>,
}

pub fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// A reader that has gone away is no reason to leave work half done, so errors are dropped.
pub fn say(style: Style, text: &str) {
    let _ = writeln!(anstream::stderr(), "{style}{}{style:#}", printable(text));
}

pub fn complain(colour: AnsiColor, label: &str, text: &str) {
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
        self.styled_reply.take();
        match self.open_line.take() {
            Some(Stream::Reply) => result(b"\n"),
            Some(Stream::Thinking) => say(Style::new(), ""),
            None => {}
        }
    }
}

impl Frontend for Printer {
    fn show(&self, event: Event) {
        if let Event::Standing(_) | Event::Applied | Event::Cleared = event {
            return;
        }
        let mut line = self.progress.borrow_mut();
        if !matches!(event, Event::Progress(_)) {
            line.clear();
        }
        if !matches!(event, Event::Text(_) | Event::Thinking(_)) {
            self.end_line();
        }
        match event {
            Event::Text(text) if styled::is_wanted() => {
                if self.open_line.get().is_some() {
                    self.end_line();
                }
                self.styled_reply.borrow_mut().get_or_insert_default().push(&text);
            }
            Event::Document(text) if styled::is_wanted() => styled::print(&Markdown::whole(&text)),
            Event::Table(rows) if styled::is_wanted() => styled::print(&[Piece::Table(Table::of_text(&rows))]),
            Event::Copy(text) if io::stderr().is_terminal() => {
                say(Style::new(), &clipboard::copy(&text, &mut io::stderr()))
            }
            Event::Text(text) => self.stream(Stream::Reply, &text),
            Event::Thinking(text) => self.stream(Stream::Thinking, &text),
            Event::Output(text) | Event::Document(text) | Event::Copy(text) => {
                self.stream(Stream::Reply, &text);
                self.end_line();
            }
            Event::Progress(progress) => line.update(progress),
            Event::Note(text) => say(Style::new(), &text),
            Event::Warning(text) => complain(AnsiColor::Yellow, "warning", &text),
            Event::Excerpt(text) => text.lines().for_each(|line| say(Style::new().dimmed(), &format!("  | {line}"))),
            Event::Diff(diff) => styled::print_diff(&diff),
            Event::Patch(changes) if io::stdout().is_terminal() => {
                styled::print_diff(&String::from_utf8_lossy(&changes.patch()))
            }
            Event::Patch(changes) => result(&changes.patch()),
            Event::Table(rows) => result(printable(&kinglet_core::table_as_text(&rows)).as_bytes()),
            Event::Tool { name, subject } => {
                self.tool_began.set(Some(Instant::now()));
                say(AnsiColor::Cyan.on_default(), format!("→ {name} {subject}").trim_end());
            }
            Event::ToolResult { name, is_error, text } => {
                let time = self.tool_began.take().filter(|_| is_attended()).map(|it| render::seconds(it.elapsed()));
                let lines = render::gist(&name, is_error, &text).into_iter().chain(time.as_deref());
                lines.for_each(|line| say(Style::new().dimmed(), &format!("  {line}")));
            }
            Event::Replied { .. } | Event::Standing(_) | Event::Applied | Event::Cleared => {}
            Event::Done { message, .. } if message.is_empty() => {}
            Event::Done { status: Status::Done | Status::Interrupted, message } => say(Style::new(), &message),
            Event::Done { message, .. } => complain(AnsiColor::Red, "kinglet", &message),
        }
    }

    fn ask(&self, ask: Ask, cancel: &Cancel) -> Answer {
        self.progress.borrow_mut().clear();
        self.end_line();
        let asked = Instant::now();
        let answer = if is_attended() { question::ask(&ask, cancel) } else { Answer::Nobody };
        // The user's time is not the tool's.
        self.tool_began.set(self.tool_began.get().map(|began| began + asked.elapsed()));
        answer
    }

    fn typed(&self) -> Option<String> {
        is_attended().then(kinglet_workspace::platform::typed_line)?
    }
}
