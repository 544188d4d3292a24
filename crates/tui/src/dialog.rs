//! The backend's questions. A dialog stands below the transcript, so that what it asks about stays in view.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use kinglet_protocol::{Answer, Ask, Extra};
use ratatui::text::{Line, Span};
use std::sync::mpsc::SyncSender;
use std::time::Instant;

use crate::input::InputField;
use crate::menu::{Menu, MenuItem};
use crate::render::{ACCENT, BOLD, PLAIN, Paragraph, Spans, one_line};

const CONFIRM_BUTTONS: [&str; 2] = ["yes", "no"];
/// The position of "yes" in a row of buttons.
const YES_BUTTON: usize = 0;
/// The position of "no" in a row of buttons.
const NO_BUTTON: usize = 1;
/// A long question is cut so as to leave this many rows for the control.
const MIN_CONTROL_HEIGHT: usize = 2;
/// Of a longer question, a dialog shows only this much of the end. The whole must go in the transcript.
const MAX_QUESTION_BYTES: usize = 200;

/// How a key has ended a dialog.
pub enum DialogOutcome {
    /// The user has answered the question.
    Answer(Answer),
    /// The user wants the backend to stop its work altogether.
    Interrupt,
}

/// The part of a dialog with which the user answers.
enum Control {
    Buttons(ButtonRow),
    Text(Box<InputField>),
    SingleChoice(Menu),
    MultipleChoice(Menu),
}

impl Control {
    fn text(initial: &str) -> Self {
        let mut field = InputField::new(Vec::new());
        field.set_text(initial);
        Self::Text(Box::new(field))
    }
}

/// A question that waits for its answer.
pub struct Dialog {
    question: String,
    control: Control,
    /// The backend waits for the answer at the other end of this.
    pub reply: SyncSender<Answer>,
    pub opened_at: Instant,
}

impl Dialog {
    /// Opens a dialog with the control that suits `ask`.
    pub fn new(ask: Ask, reply: SyncSender<Answer>) -> Self {
        let (question, control) = match ask {
            Ask::Confirm { question, default } => {
                let cursor = if default { YES_BUTTON } else { NO_BUTTON };
                (question, Control::Buttons(ButtonRow { names: CONFIRM_BUTTONS.to_vec(), cursor }))
            }
            Ask::Approve { question, extras } => {
                let names = CONFIRM_BUTTONS.into_iter().chain(extras.into_iter().map(Extra::name)).chain(["quit"]);
                (question, Control::Buttons(ButtonRow { names: names.collect(), cursor: NO_BUTTON }))
            }
            Ask::Line { question, initial: text } | Ask::Edit { question, text } => (question, Control::text(&text)),
            Ask::Choose { question, options } => (question, Control::SingleChoice(menu_of(options, None))),
            Ask::Pick { question, options } => (question, Control::MultipleChoice(menu_of(options, Some(true)))),
        };
        Self { question: one_line(&question), control, reply, opened_at: Instant::now() }
    }

    /// Cuts a long question down to its end, and returns the whole for the transcript, where it can be scrolled.
    pub fn take_long_question(&mut self) -> Option<String> {
        let excess = self.question.len().checked_sub(MAX_QUESTION_BYTES)?;
        let end = format!("…{}", &self.question[self.question.ceil_char_boundary(excess)..]);
        Some(std::mem::replace(&mut self.question, end))
    }

    /// Returns the field in which the answer is typed, if the question wants text.
    pub fn text_field(&mut self) -> Option<&mut InputField> {
        if let Control::Text(field) = &mut self.control { Some(field) } else { None }
    }

    /// Returns whether `key` is meant for the dialog.
    ///
    /// A row of buttons rejects Backspace and any character that is not a button's letter. Such a key probably comes
    /// from a user who is typing a message and has not noticed the dialog, so it goes to the main input.
    pub fn accepts(&self, key: KeyEvent) -> bool {
        match (&self.control, key.code) {
            (Control::Buttons(buttons), KeyCode::Char(letter)) => buttons.find(letter).is_some() || is_shortcut(key),
            (Control::Buttons(_), KeyCode::Backspace) => false,
            _ => true,
        }
    }

    /// Applies `key`. Returns `None` if the dialog stays open.
    pub fn handle_key(&mut self, key: KeyEvent) -> Option<DialogOutcome> {
        if key.code == KeyCode::Esc {
            return Some(DialogOutcome::Answer(Answer::No));
        }
        let answer = match &mut self.control {
            Control::Buttons(buttons) => {
                let pressed = buttons.handle_key(key)?;
                return self.press(pressed);
            }
            Control::Text(field) => handle_text_key(field, key),
            Control::SingleChoice(menu) => handle_single_choice_key(menu, key),
            Control::MultipleChoice(menu) => handle_multiple_choice_key(menu, key),
        };
        answer.map(DialogOutcome::Answer)
    }

    fn press(&mut self, button: &str) -> Option<DialogOutcome> {
        match button {
            "yes" => Some(DialogOutcome::Answer(Answer::Yes)),
            "always" => Some(DialogOutcome::Answer(Answer::All)),
            "edit" => Some(DialogOutcome::Answer(Answer::Edit)),
            "hunks" => Some(DialogOutcome::Answer(Answer::Hunks)),
            "quit" => Some(DialogOutcome::Interrupt),
            "feedback" => {
                self.question = "What do you want instead?".to_owned();
                self.control = Control::text("");
                None
            }
            _ => Some(DialogOutcome::Answer(Answer::No)),
        }
    }

    /// Puts the question and its answer in one line, for the transcript.
    pub fn summary(&self, answer: &Answer) -> String {
        let answer_text = match (answer, &self.control) {
            (Answer::Yes, _) => "yes".to_owned(),
            (Answer::All, _) => "always".to_owned(),
            (Answer::Edit, _) => "edit".to_owned(),
            (Answer::Hunks, _) => "hunks".to_owned(),
            // The label is looked up from the answer, since a choice made in Telegram does not move the menu's cursor.
            (Answer::Picked(picked), Control::SingleChoice(menu)) => {
                picked.iter().filter_map(|&index| menu.items.get(index)).map(|item| item.label.as_str()).collect()
            }
            (Answer::Picked(picked), _) => format!("{} picked", picked.len()),
            _ => "no".to_owned(),
        };
        format!("{} {answer_text}", self.question)
    }

    /// Lists the dialog's keys, for the footer.
    pub fn key_hints(&self) -> &'static [&'static str] {
        match self.control {
            Control::Buttons(_) => &["Press a letter", "PgUp/PgDn scroll"],
            Control::Text(_) => &["Enter sends", "Esc cancels"],
            Control::SingleChoice(_) => &["Enter picks", "type to narrow", "Esc cancels"],
            Control::MultipleChoice(_) => &["Space ticks", "Tab ticks all", "Enter goes on", "Esc cancels"],
        }
    }

    /// Lays out all of the dialog but its text field, which is drawn in place of the main input.
    pub fn lines(&self, width: usize, height: usize) -> Vec<Line<'static>> {
        let mut lines = wrap(self.title(), width);
        lines.truncate(height.saturating_sub(MIN_CONTROL_HEIGHT).max(1));
        let rows_left = height.saturating_sub(lines.len());
        match &self.control {
            Control::Buttons(buttons) => lines.extend(wrap(buttons.spans(), width)),
            Control::Text(_) => {}
            Control::SingleChoice(menu) | Control::MultipleChoice(menu) => lines.extend(menu.lines(width, rows_left)),
        }
        lines
    }

    /// Returns the question, followed by what has been typed to narrow a menu.
    fn title(&self) -> Spans {
        let mut title = vec![Span::styled(self.question.clone(), BOLD)];
        if let Control::SingleChoice(menu) | Control::MultipleChoice(menu) = &self.control {
            title.push(Span::raw(format!(" {}", one_line(&menu.query))));
        }
        title
    }
}

/// A row of buttons. Each is pressed by its first letter, or by Enter when the cursor is on it.
struct ButtonRow {
    names: Vec<&'static str>,
    cursor: usize,
}

impl ButtonRow {
    /// Finds the button that `letter` presses.
    fn find(&self, letter: char) -> Option<&'static str> {
        self.names.iter().copied().find(|name| name.starts_with(letter.to_ascii_lowercase()))
    }

    /// Returns the name of the button that `key` has pressed, if any.
    fn handle_key(&mut self, key: KeyEvent) -> Option<&'static str> {
        let count = self.names.len();
        match key.code {
            KeyCode::Enter => return Some(self.names[self.cursor]),
            KeyCode::Char(letter) if !is_shortcut(key) => return self.find(letter),
            KeyCode::Left | KeyCode::BackTab => self.cursor = (self.cursor + count - 1) % count,
            KeyCode::Right | KeyCode::Tab => self.cursor = (self.cursor + 1) % count,
            _ => {}
        }
        None
    }

    fn spans(&self) -> Spans {
        let mut spans = Spans::new();
        for (index, &name) in self.names.iter().enumerate() {
            let style = if index == self.cursor { PLAIN.reversed() } else { PLAIN };
            let (letter, rest) = name.split_at(1);
            spans.push(Span::styled(format!("[{letter}]"), style.patch(ACCENT).bold()));
            spans.push(Span::styled(rest, style));
            spans.push(Span::raw("  "));
        }
        spans
    }
}

/// Returns whether a modifier other than Shift is held.
fn is_shortcut(key: KeyEvent) -> bool {
    !(key.modifiers - KeyModifiers::SHIFT).is_empty()
}

fn handle_text_key(field: &mut InputField, key: KeyEvent) -> Option<Answer> {
    if key.code == KeyCode::Enter && key.modifiers.is_empty() {
        return Some(Answer::Typed(field.expanded_text()));
    }
    field.handle_key(key);
    None
}

fn handle_single_choice_key(menu: &mut Menu, key: KeyEvent) -> Option<Answer> {
    if key.code == KeyCode::Enter {
        return menu.selected().map(|index| Answer::Picked(vec![index]));
    }
    menu.handle_key(key);
    None
}

fn handle_multiple_choice_key(menu: &mut Menu, key: KeyEvent) -> Option<Answer> {
    match key.code {
        KeyCode::Enter => {
            let ticked = menu.ticked();
            return Some(if ticked.is_empty() { Answer::No } else { Answer::Picked(ticked) });
        }
        KeyCode::Char(' ') => menu.toggle_selected(),
        KeyCode::Tab => menu.toggle_all(),
        _ => menu.handle_key(key),
    }
    None
}

fn menu_of(options: Vec<String>, is_ticked: Option<bool>) -> Menu {
    Menu::new(options.into_iter().map(|option| MenuItem { is_ticked, ..MenuItem::new(option, "") }))
}

fn wrap(spans: Spans, width: usize) -> Vec<Line<'static>> {
    Paragraph::new(spans).rows(width).into_iter().map(|row| row.line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dialog(ask: Ask) -> Dialog {
        let (reply, _) = std::sync::mpsc::sync_channel(1);
        Dialog::new(ask, reply)
    }

    #[test]
    fn the_summary_names_what_was_picked_elsewhere() {
        let dialog = dialog(Ask::Choose { question: "Which?".into(), options: vec!["one".into(), "two".into()] });
        assert_eq!(dialog.summary(&Answer::Picked(vec![1])), "Which? two");
    }

    #[test]
    fn a_long_question_keeps_its_end_in_view() {
        let question = format!("Apply this to {}last.py?", "é.py, ".repeat(200));
        let mut dialog = dialog(Ask::Approve { question: question.clone(), extras: vec![Extra::Hunks] });
        assert_eq!(dialog.take_long_question(), Some(question));
        let shown: String = dialog.lines(80, 12).iter().map(ToString::to_string).collect();
        assert!(shown.trim_end().ends_with("last.py?[y]es  [n]o  [h]unks  [q]uit"), "{shown}");
    }

    #[test]
    fn shift_enter_adds_a_line_to_an_answer() {
        let mut dialog = dialog(Ask::Line { question: String::new(), initial: "a".into() });
        assert!(dialog.handle_key(KeyEvent::new(KeyCode::Enter, KeyModifiers::SHIFT)).is_none());
        assert_eq!(dialog.text_field().unwrap().text(), "a\n");
    }
}
