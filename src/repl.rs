//! The plain REPL: one input after another, from a line editor or from a pipe.

use anstyle::Style;
use kinglet_core::{Chat, Event, Opening, Status, Surroundings, complete};
use kinglet_model::Cancel;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{
    Behavior, Cmd, CompletionType, ConditionalEventHandler, Config, Context, Editor, EventContext, EventHandler,
    Helper, KeyEvent, RepeatCount,
};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use crate::history::{self, History};
use crate::interrupt::Interrupt;
use crate::phone::Relay;
use crate::phone::plain::{PlainDesk, Stimulus};
use crate::{input, print};

/// A backslash after a space, at the end of a line, joins the next to it. `C:\` does not.
fn goes_on(text: &str) -> Option<&str> {
    text.trim_end_matches(['\r', '\n'])
        .strip_suffix('\\')
        .filter(|rest| rest.is_empty() || rest.ends_with(char::is_whitespace))
}

fn joined(text: &str) -> String {
    Vec::from_iter(text.lines().map(|line| goes_on(line).map_or(line, str::trim_end))).join("\n")
}

/// Ends with the status of the last input, as a shell does.
pub fn on_pipe(mut chat: Chat, cancel: &Cancel) -> Status {
    let mut status = Status::Done;
    let mut lines = input::lines(cancel);
    while let Some(mut bytes) = lines.next() {
        while str::from_utf8(&bytes).is_ok_and(|text| goes_on(text).is_some())
            && bytes.len() <= kinglet_core::LARGEST_INPUT
            && let Some(more) = lines.next()
        {
            bytes.extend(more);
        }
        // The lines that follow may depend on one that cannot be read, so they are not run either.
        let text = match String::from_utf8(bytes) {
            Ok(text) => text,
            Err(error) => return chat.input_with("", error.into_bytes(), cancel),
        };
        if !text.trim().is_empty() {
            let ended = chat.input(&joined(&text), cancel);
            if chat.has_ended() {
                break;
            }
            status = ended;
        }
    }
    if cancel.is_cancelled() { Status::Interrupted } else { status }
}

/// Lines are read on a thread, so that the phone is heard meanwhile.
pub fn on_terminal(surroundings: Surroundings, opening: Opening, interrupt: &Interrupt) -> Status {
    let (Surroundings { workspace, frontend, .. }, (sender, stimuli)) = (&surroundings, mpsc::channel());
    let (frontend, relay) = (*frontend, Relay::new(*frontend, PlainDesk(sender.clone()), workspace));
    #[cfg(unix)]
    let _ = kinglet_tui::restore_at_signals();
    let mut history = History::load(&workspace.places);
    let prompts = read_lines(surroundings.directory.clone(), sender);
    let mut chat = match Chat::open(&Surroundings { frontend: &relay, ..surroundings }, opening, &interrupt.next()) {
        Ok(chat) => chat,
        Err(status) => return status,
    };
    chat.greet(&interrupt.next());
    let (mut was_interrupted, mut remembered) = (false, history.entries());
    while !chat.has_ended() {
        print::say(Style::new().dimmed(), &format!("\n {}", kinglet_tui::status::summary(&chat.standing())));
        let _ = prompts.send(std::mem::take(&mut remembered));
        let line = loop {
            match stimuli.recv() {
                Ok(Stimulus::Line(line)) => break line,
                Ok(_) => relay.serve(&mut chat, &interrupt.next()),
                Err(_) => break Err(ReadlineError::Eof),
            }
        };
        match line {
            Ok(text) => {
                let cancel = interrupt.next();
                relay.attend(&cancel, || chat.input(&joined(&text), &cancel));
                remembered.extend(history.remember(&text, &chat).then_some(text));
                was_interrupted = false;
            }
            Err(ReadlineError::Interrupted) if !was_interrupted => {
                print::say(Style::new(), "Ctrl+C again, or Ctrl+D, leaves.");
                was_interrupted = true;
            }
            Err(ReadlineError::Interrupted | ReadlineError::Eof) => break,
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                print::say(Style::new(), "That was not UTF-8; set your terminal's encoding to it.");
            }
            Err(error) => {
                let message = format!("cannot read the terminal ({error}); pipe the input in, or use -p");
                frontend.show(Event::Done { status: Status::NotAchieved, message });
                return Status::NotAchieved;
            }
        }
    }
    Status::Done
}

/// Reads one line for each prompt, which brings what to add to the history first.
fn read_lines(directory: PathBuf, lines: mpsc::Sender<Stimulus>) -> mpsc::Sender<Vec<String>> {
    let (prompts, wanted) = mpsc::channel::<Vec<String>>();
    std::thread::spawn(move || {
        let mut editor = match editor(&directory) {
            Ok(editor) => editor,
            Err(error) => return drop(lines.send(Stimulus::Line(Err(error)))),
        };
        for entries in wanted {
            entries.into_iter().for_each(|entry| _ = editor.add_history_entry(entry));
            let _ = lines.send(Stimulus::Line(editor.readline("> ")));
        }
    });
    prompts
}

fn editor(directory: &Path) -> rustyline::Result<Editor<Assistance<'_>, FileHistory>> {
    let config = Config::builder().max_history_size(history::LENGTH)?.completion_type(CompletionType::List);
    let mut editor = Editor::with_config(config.behavior(Behavior::PreferTerm).history_ignore_space(true).build())?;
    editor.set_helper(Some(Assistance { directory }));
    editor.bind_sequence(KeyEvent::ctrl('N'), Cmd::Newline);
    editor.bind_sequence(KeyEvent::ctrl('V'), EventHandler::Conditional(Box::new(Paste)));
    Ok(editor)
}

struct Paste;

impl ConditionalEventHandler for Paste {
    fn handle(&self, _: &rustyline::Event, _: RepeatCount, _: bool, _: &EventContext) -> Option<Cmd> {
        let pasted = kinglet_tui::clipboard::paste();
        Some(pasted.map_or(Cmd::Noop, |text| {
            Cmd::Insert(1, text.replace(|it: char| it.is_control() && !"\n\t".contains(it), ""))
        }))
    }
}

struct Assistance<'a> {
    directory: &'a Path,
}

impl Completer for Assistance<'_> {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(complete(self.directory, &line[..cursor]))
    }
}

impl Validator for Assistance<'_> {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let is_open = goes_on(context.input()).is_some() && !context.input().ends_with('\n');
        Ok(if is_open { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl Hinter for Assistance<'_> {
    type Hint = String;
}

impl Highlighter for Assistance<'_> {}

impl Helper for Assistance<'_> {}
