//! The front end that prints: results on standard output, all else on standard error.

mod progress;
mod question;
mod render;

use anstyle::{AnsiColor, Style};
use kinglet_core::{Answer, Ask, Event, Frontend, Status};
use kinglet_model::Cancel;
use std::cell::RefCell;
use std::io::{self, IsTerminal, Write};

use progress::ProgressLine;
use render::printable;

pub struct Printer {
    progress: RefCell<ProgressLine>,
    cancel: Cancel,
}

impl Printer {
    pub fn new(cancel: Cancel) -> Self {
        Self { progress: RefCell::default(), cancel }
    }
}

/// A reader that has gone away is no reason to leave work half done, so errors are dropped.
fn say(style: Style, label: &str, text: &str) {
    let _ = writeln!(anstream::stderr(), "{style}{label}{style:#}{}", printable(text));
}

fn result(bytes: &[u8]) {
    let mut stdout = io::stdout();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            say(AnsiColor::Yellow.on_default(), "warning: ", &format!("cannot write to standard output ({error})"));
        }
        _ => {}
    }
}

impl Frontend for Printer {
    fn show(&self, event: Event) {
        let mut line = self.progress.borrow_mut();
        if !matches!(event, Event::Progress(_)) {
            line.clear();
        }
        match event {
            Event::Progress(progress) => line.update(progress),
            Event::Note(text) => say(Style::new(), "", &text),
            Event::Warning(text) => say(AnsiColor::Yellow.on_default().bold(), "warning: ", &text),
            Event::Excerpt(text) => text.lines().for_each(|line| say(Style::new().dimmed(), "  | ", line)),
            Event::Diff(patch) if io::stdout().is_terminal() => {
                let _ = write!(anstream::stdout(), "{}", render::diff(&patch));
            }
            Event::Diff(patch) => result(&patch),
            Event::Table(rows) => result(render::table(&rows).as_bytes()),
            Event::Done { status: Status::Done | Status::Interrupted, message } => say(Style::new(), "", &message),
            Event::Done { message, .. } => say(AnsiColor::Red.on_default().bold(), "kinglet: ", &message),
        }
    }

    fn ask(&self, ask: Ask) -> Answer {
        self.progress.borrow_mut().clear();
        if io::stdin().is_terminal() && io::stderr().is_terminal() {
            question::ask(&ask, &self.cancel)
        } else {
            Answer::Nobody
        }
    }
}
