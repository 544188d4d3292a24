//! The plain REPL's line editor. Reading a line blocks, so the editor has its own thread, which leaves the main thread
//! free to run requests from Telegram.

use kinglet_app::Commands;
use kinglet_protocol::Catalogue;
use rustyline::completion::Completer;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{
    Behavior, Cmd, CompletionType, ConditionalEventHandler, Config, Context, Editor, EventContext, EventHandler,
    Helper, KeyEvent, RepeatCount,
};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};

use super::continuation::is_continued;
use crate::phone::plain::PlainEvent;
use crate::{history, pasted_images};

/// The handle of the editor's thread, which ends when this is dropped.
pub struct LineEditor {
    requests: Sender<Vec<String>>,
}

impl LineEditor {
    /// Starts the thread. It completes paths from `directory`, and sends each line that it reads to `events`.
    pub fn spawn(directory: PathBuf, events: Sender<PlainEvent>) -> Self {
        let (requests, receiver) = mpsc::channel();
        std::thread::spawn(move || read_lines(&directory, receiver, &events));
        Self { requests }
    }

    /// Asks the thread to add `new_history` to its history and then read one line. Returns without waiting.
    pub fn request_line(&self, new_history: Vec<String>) {
        let _ = self.requests.send(new_history);
    }
}

fn read_lines(directory: &Path, requests: Receiver<Vec<String>>, events: &Sender<PlainEvent>) {
    let mut editor = match build_editor(directory) {
        Ok(editor) => editor,
        Err(error) => {
            let _ = events.send(PlainEvent::Line(Err(error)));
            return;
        }
    };
    for new_history in requests {
        for entry in new_history {
            let _ = editor.add_history_entry(entry);
        }
        let _ = events.send(PlainEvent::Line(editor.readline("> ")));
    }
}

fn build_editor(directory: &Path) -> rustyline::Result<Editor<EditorHelper<'_>, FileHistory>> {
    let config = Config::builder()
        .max_history_size(history::MAX_ENTRIES)?
        .completion_type(CompletionType::List)
        .behavior(Behavior::PreferTerm)
        .history_ignore_space(true)
        .build();
    let mut editor = Editor::with_config(config)?;
    editor.set_helper(Some(EditorHelper { directory }));
    editor.bind_sequence(KeyEvent::ctrl('N'), Cmd::Newline);
    editor.bind_sequence(KeyEvent::ctrl('V'), EventHandler::Conditional(Box::new(PasteHandler)));
    Ok(editor)
}

/// Inserts what is on the clipboard, without control characters other than line feeds and tabs.
struct PasteHandler;

impl ConditionalEventHandler for PasteHandler {
    fn handle(&self, _: &rustyline::Event, _: RepeatCount, _: bool, _: &EventContext) -> Option<Cmd> {
        let Ok(mut text) = kinglet_tui::clipboard::paste(pasted_images::store) else { return Some(Cmd::Noop) };
        text.retain(|character| !character.is_control() || matches!(character, '\n' | '\t'));
        Some(Cmd::Insert(1, text))
    }
}

/// Gives the editor completion, and keeps it open after a line that asks for another.
struct EditorHelper<'a> {
    directory: &'a Path,
}

impl Completer for EditorHelper<'_> {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(Commands.complete(self.directory, &line[..cursor]))
    }
}

impl Validator for EditorHelper<'_> {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let wants_more = is_continued(context.input()) && !context.input().ends_with('\n');
        Ok(if wants_more { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl Hinter for EditorHelper<'_> {
    type Hint = String;
}

impl Highlighter for EditorHelper<'_> {}

impl Helper for EditorHelper<'_> {}
