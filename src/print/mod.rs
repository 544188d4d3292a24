//! The front end that prints: results on standard output, all else on standard error.

mod progress;
mod question;
mod streams;
mod styled;

pub use streams::{error, has_lost_output, is_interactive, to_stderr, to_stdout, warning};

use anstyle::{AnsiColor, Style};
use kinglet_base::wording::table_as_text;
use kinglet_base::{Cancel, ChangeSet, Status};
use kinglet_protocol::{Answer, Ask, Event, Frontend, ToolKind};
use kinglet_tui::clipboard;
use kinglet_tui::render::{self, Element, Markdown, Table, printable};
use std::cell::{Cell, RefCell};
use std::io::{self, IsTerminal, Write};
use std::time::Instant;

use progress::ProgressLine;
use streams::say;
use styled::StyledReply;

const PLAIN: Style = Style::new();
const DIM: Style = Style::new().dimmed();

/// The two kinds of text that are printed as they arrive.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PrintedText {
    /// A reply or other result, which goes to standard output.
    Reply,
    /// A model's thought, which goes to standard error.
    Thinking,
}

/// The front end for pipes, single commands and the plain REPL.
#[derive(Default)]
pub struct Printer {
    progress: RefCell<ProgressLine>,
    /// The stream whose last line has not ended.
    open_line: Cell<Option<PrintedText>>,
    /// The reply that is being rendered as Markdown.
    styled_reply: RefCell<Option<StyledReply>>,
    tool_started_at: Cell<Option<Instant>>,
}

impl Frontend for Printer {
    fn show(&self, event: Event) {
        if let Event::Status(_) | Event::Applied | Event::Cleared = event {
            return;
        }
        if !matches!(event, Event::Progress(_)) {
            self.progress.borrow_mut().clear();
        }
        if !matches!(event, Event::Text(_) | Event::Thinking(_)) {
            self.end_line();
        }
        self.print_event(event);
    }

    fn ask(&self, ask: Ask, cancel: &Cancel) -> Answer {
        self.progress.borrow_mut().clear();
        self.end_line();
        let asked_at = Instant::now();
        let answer = if is_interactive() { question::ask_at_terminal(&ask, cancel) } else { Answer::Nobody };
        // Time spent waiting for the user does not count towards the running tool's duration.
        self.tool_started_at.set(self.tool_started_at.get().map(|started_at| started_at + asked_at.elapsed()));
        answer
    }

    fn typed(&self) -> Option<String> {
        if is_interactive() { kinglet_workspace::platform::typed_line() } else { None }
    }
}

impl Printer {
    fn print_event(&self, event: Event) {
        match event {
            Event::Text(text) if styled::is_enabled() => self.stream_styled(&text),
            Event::Document(text) if styled::is_enabled() => styled::print(&Markdown::whole(&text)),
            Event::Table(rows) if styled::is_enabled() => styled::print(&[Element::Table(Table::from_text(&rows))]),
            Event::Copy(text) if io::stderr().is_terminal() => {
                to_stderr(PLAIN, &clipboard::copy(&text, &mut io::stderr()))
            }
            Event::Text(text) => self.stream(PrintedText::Reply, &text),
            Event::Thinking(text) => self.stream(PrintedText::Thinking, &text),
            Event::Output(text) | Event::Document(text) | Event::Copy(text) => {
                self.stream(PrintedText::Reply, &text);
                self.end_line();
            }
            Event::Progress(progress) => self.progress.borrow_mut().update(progress),
            Event::Note(text) => say(&text),
            Event::Transcript(messages) => messages.iter().for_each(|message| to_stderr(DIM, &message.to_string())),
            Event::Warning(text) => warning(&text),
            Event::Excerpt(text) => print_excerpt(&text),
            Event::Diff(diff) => styled::print_diff(&diff),
            Event::Patch(changes) => print_patch(&changes),
            Event::Table(rows) => to_stdout(printable(&table_as_text(&rows)).as_bytes()),
            Event::Tool { name, subject, .. } => {
                self.tool_started_at.set(Some(Instant::now()));
                to_stderr(AnsiColor::Cyan.on_default(), format!("→ {name} {subject}").trim_end());
            }
            Event::ToolResult { kind, is_error, text, .. } => self.print_tool_result(kind, is_error, &text),
            Event::Replied { .. } | Event::Status(_) | Event::Applied | Event::Cleared => {}
            Event::Done { message, .. } if message.is_empty() => {}
            Event::Done { status: Status::Done | Status::Interrupted, message } => say(&message),
            Event::Done { message, .. } => error(&message),
        }
    }

    /// Prints the next part of `stream`, on a new line if the other stream has left one open.
    fn stream(&self, stream: PrintedText, text: &str) {
        if self.open_line.get() != Some(stream) {
            self.end_line();
        }
        // A trailing CR may be the first half of a CRLF, so it is dropped rather than shown escaped.
        let text = printable(text.strip_suffix('\r').unwrap_or(text));
        match stream {
            PrintedText::Reply => to_stdout(text.as_bytes()),
            PrintedText::Thinking => {
                let _ = write!(anstream::stderr(), "{DIM}{text}{DIM:#}");
            }
        }
        if text.ends_with('\n') {
            self.open_line.set(None);
        } else if !text.is_empty() {
            self.open_line.set(Some(stream));
        }
    }

    fn stream_styled(&self, text: &str) {
        if self.open_line.get().is_some() {
            self.end_line();
        }
        self.styled_reply.borrow_mut().get_or_insert_default().push(text);
    }

    /// Ends whatever is being streamed, so that the next output starts on a line of its own.
    fn end_line(&self) {
        self.styled_reply.take();
        match self.open_line.take() {
            Some(PrintedText::Reply) => to_stdout(b"\n"),
            Some(PrintedText::Thinking) => to_stderr(PLAIN, ""),
            None => {}
        }
    }

    /// Prints a preview of the result and, for a user at a terminal, how long the tool took.
    fn print_tool_result(&self, kind: ToolKind, is_error: bool, text: &str) {
        let duration = self.tool_started_at.take().map(|started_at| started_at.elapsed());
        for line in render::tool_result_preview(kind, is_error, text) {
            to_stderr(DIM, &format!("  {line}"));
        }
        if is_interactive()
            && let Some(duration) = duration
        {
            to_stderr(DIM, &format!("  {}", render::format_duration(duration)));
        }
    }
}

fn print_excerpt(text: &str) {
    for line in text.lines() {
        to_stderr(DIM, &format!("  | {line}"));
    }
}

/// Colours the patch for a terminal. Anything else gets its exact bytes, so that it can be applied.
fn print_patch(changes: &ChangeSet) {
    let patch = changes.patch();
    if io::stdout().is_terminal() {
        styled::print_diff(&String::from_utf8_lossy(&patch));
    } else {
        to_stdout(&patch);
    }
}
