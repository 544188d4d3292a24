//! A front end that records events and gives scripted answers, and those events as the binary would print them.

use kinglet_base::wording::table_as_text;
use kinglet_base::{Cancel, Status};
use kinglet_protocol::{Answer, Ask, Event, Frontend, ToolKind};
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

/// This many of a program's last lines are shown after it has run.
const LINES_OF_A_PROGRAM: usize = 4;

/// Stands for a user who gives the scripted answers in order, and then leaves.
#[derive(Default)]
pub struct ScriptedFrontend {
    /// Each answer, after a part of the question that it is for.
    answers: RefCell<VecDeque<(&'static str, Answer)>>,
    events: RefCell<Vec<Event>>,
    /// The text of each file that has unsaved changes in the user's editor.
    pub unsaved: RefCell<BTreeMap<PathBuf, String>>,
}

impl ScriptedFrontend {
    /// Queues an answer to a question whose prompt must contain `question`.
    pub fn queue(&self, question: &'static str, answer: Answer) {
        self.answers.borrow_mut().push_back((question, answer));
    }

    /// Returns the queued questions that were never asked.
    pub fn unasked(&self) -> Vec<&'static str> {
        self.answers.borrow().iter().map(|(question, _)| *question).collect()
    }

    /// Returns what the binary would have written to two pipes, but for progress and the escaping of controls.
    pub fn printed(&self) -> Printed {
        let mut printed = Printed::default();
        for event in self.events.borrow().iter() {
            printed.add(event);
        }
        printed
    }
}

impl Frontend for ScriptedFrontend {
    fn show(&self, event: Event) {
        self.events.borrow_mut().push(event);
    }

    fn ask(&self, ask: Ask, _: &Cancel) -> Answer {
        let Some((expected, answer)) = self.answers.borrow_mut().pop_front() else { return Answer::Nobody };
        let prompt = prompt(ask);
        assert!(prompt.contains(expected), "expected {expected:?}, was asked {prompt:?}\n{}", self.printed().stderr);
        self.show(Event::Note(prompt));
        answer
    }

    fn buffer(&self, file: &Path, _: &Cancel) -> Option<String> {
        self.unsaved.borrow().get(file).cloned()
    }

    fn save_buffer(&self, file: &Path, text: String, _: &Cancel) -> bool {
        self.unsaved.borrow_mut().remove(file);
        std::fs::write(file, text).is_ok()
    }
}

fn prompt(ask: Ask) -> String {
    match ask {
        Ask::Confirm { question, default: true } => format!("{question} [Y/n]"),
        Ask::Confirm { question, default: false } => format!("{question} [y/N]"),
        Ask::Approve { question, extras } => format!("{question} {extras:?}"),
        Ask::Line { question, .. }
        | Ask::Edit { question, .. }
        | Ask::Choose { question, .. }
        | Ask::Pick { question, .. } => question,
    }
}

/// Events as text.
#[derive(Default)]
pub struct Printed {
    /// The results: replies, output, tables and patches.
    pub stdout: String,
    /// Everything else.
    pub stderr: String,
}

impl Printed {
    fn add(&mut self, event: &Event) {
        self.end_lines_before(event);
        match event {
            Event::Text(text) => self.stdout += text,
            Event::Thinking(text) => self.stderr += text,
            Event::Output(text) | Event::Document(text) | Event::Copy(text) | Event::Diff(text) => {
                self.stdout += &text.replace("\r\n", "\n");
                end_line(&mut self.stdout);
            }
            Event::Patch(changes) => self.stdout += &String::from_utf8_lossy(&changes.patch()),
            Event::Table(rows) => self.stdout += &table_as_text(rows),
            Event::Note(text) => self.say("", text),
            Event::Transcript(messages) => messages.iter().for_each(|message| self.say("", &message.to_string())),
            Event::Warning(text) => self.say("warning: ", text),
            Event::Excerpt(text) => text.lines().for_each(|line| self.say("  | ", line)),
            Event::Tool { name, subject, .. } => self.say("→ ", format!("{name} {subject}").trim_end()),
            Event::ToolResult { kind, is_error, text, .. } => {
                shown_lines(*kind, *is_error, text).into_iter().for_each(|line| self.say("  ", line));
            }
            Event::Done { message, .. } if message.is_empty() => {}
            Event::Done { status: Status::Done | Status::Interrupted, message } => self.say("", message),
            Event::Done { message, .. } => self.say("kinglet: ", message),
            Event::Progress(_) | Event::Replied { .. } | Event::Status(_) | Event::Applied | Event::Cleared => {}
        }
    }

    /// A line that is streaming goes on only with more of the same.
    fn end_lines_before(&mut self, event: &Event) {
        match event {
            Event::Status(_) | Event::Applied | Event::Cleared => {}
            Event::Text(_) => end_line(&mut self.stderr),
            Event::Thinking(_) => end_line(&mut self.stdout),
            _ => {
                end_line(&mut self.stdout);
                end_line(&mut self.stderr);
            }
        }
    }

    fn say(&mut self, prefix: &str, text: &str) {
        self.stderr += &format!("{prefix}{text}\n");
    }
}

fn end_line(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
}

/// Picks the lines of a tool's result that the user is shown.
fn shown_lines(kind: ToolKind, is_error: bool, result: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = result.trim_end().lines().collect();
    match kind {
        ToolKind::Execute => lines.split_off(lines.len().saturating_sub(LINES_OF_A_PROGRAM)),
        ToolKind::Tasks => lines,
        _ => lines.into_iter().take(usize::from(is_error || kind == ToolKind::Commit)).collect(),
    }
}
