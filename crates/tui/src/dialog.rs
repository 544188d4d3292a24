//! Core's questions. A dialog stands below the transcript, so that what it asks about stays in view.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use kinglet_core::{Answer, Ask};
use ratatui::text::{Line, Span};
use std::sync::mpsc::SyncSender;
use std::time::Instant;

use crate::input::Input;
use crate::menu::{Choice, Menu};
use crate::render::{ACCENT, BOLD, PLAIN, Paragraph, one_line};

/// Each is pressed by its first letter.
const APPROVAL: [&str; 6] = ["yes", "no", "always", "edit", "feedback", "quit"];

enum Body {
    Buttons { names: &'static [&'static str], cursor: usize },
    Text(Box<Input>),
    One(Menu),
    Several(Menu),
}

pub enum Reaction {
    Answer(Answer),
    Interrupt,
}

pub struct Dialog {
    question: String,
    body: Body,
    pub reply: SyncSender<Answer>,
    pub opened: Instant,
}

impl Dialog {
    pub fn new(ask: Ask, reply: SyncSender<Answer>) -> Self {
        let menu = |options: Vec<String>, is_ticked| {
            Menu::new(options.into_iter().map(|option| Choice { is_ticked, ..Choice::new(option, "") }))
        };
        let (question, body) = match ask {
            Ask::Confirm { question, default } => {
                (question, Body::Buttons { names: &APPROVAL[..2], cursor: usize::from(!default) })
            }
            Ask::Approve { question } => (question, Body::Buttons { names: &APPROVAL, cursor: 1 }),
            Ask::Line { question, initial: text } | Ask::Edit { question, text } => (question, text_field(&text)),
            Ask::Choose { question, options } => (question, Body::One(menu(options, None))),
            Ask::Pick { question, options } => (question, Body::Several(menu(options, Some(true)))),
        };
        Self { question: one_line(&question), body, reply, opened: Instant::now() }
    }

    pub fn field(&mut self) -> Option<&mut Input> {
        if let Body::Text(input) = &mut self.body { Some(input) } else { None }
    }

    /// Not a key that begins or corrects a message, from someone who has not noticed the question.
    pub fn takes(&self, key: KeyEvent) -> bool {
        match (&self.body, key.code) {
            (Body::Buttons { names, .. }, KeyCode::Char(letter)) => {
                names.iter().any(|name| name.starts_with(letter.to_ascii_lowercase()))
                    || !(key.modifiers - KeyModifiers::SHIFT).is_empty()
            }
            (Body::Buttons { .. }, KeyCode::Backspace) => false,
            _ => true,
        }
    }

    pub fn key(&mut self, key: KeyEvent) -> Option<Reaction> {
        let answer = match (&mut self.body, key.code) {
            (_, KeyCode::Esc) => Some(Answer::No),
            (Body::Buttons { names, cursor }, code) => {
                let pressed = match code {
                    KeyCode::Enter => names[*cursor],
                    KeyCode::Char(letter) if (key.modifiers - KeyModifiers::SHIFT).is_empty() => {
                        names.iter().find(|name| name.starts_with(letter.to_ascii_lowercase()))?
                    }
                    KeyCode::Left | KeyCode::BackTab | KeyCode::Right | KeyCode::Tab => {
                        let step = if matches!(code, KeyCode::Left | KeyCode::BackTab) { names.len() - 1 } else { 1 };
                        *cursor = (*cursor + step) % names.len();
                        return None;
                    }
                    _ => return None,
                };
                return self.press(pressed);
            }
            (Body::Text(input), KeyCode::Enter) if key.modifiers.is_empty() => Some(Answer::Typed(input.whole())),
            (Body::Text(input), _) => {
                input.key(key);
                None
            }
            (Body::One(menu), KeyCode::Enter) => menu.chosen().map(|index| Answer::Picked(vec![index])),
            (Body::Several(menu), KeyCode::Enter) => {
                let ticked = (0..menu.choices.len()).filter(|&index| menu.choices[index].is_ticked == Some(true));
                Some(Some(Vec::from_iter(ticked)).filter(|it| !it.is_empty()).map_or(Answer::No, Answer::Picked))
            }
            (Body::Several(menu), KeyCode::Char(' ') | KeyCode::Tab) => {
                let chosen = menu.chosen()?;
                let wanted = menu.choices[chosen].is_ticked.map(|is_ticked| !is_ticked);
                let choices = if key.code == KeyCode::Tab { 0..menu.choices.len() } else { chosen..chosen + 1 };
                menu.choices[choices].iter_mut().for_each(|choice| choice.is_ticked = wanted);
                None
            }
            (Body::One(menu) | Body::Several(menu), _) => {
                menu.key(key);
                None
            }
        };
        answer.map(Reaction::Answer)
    }

    fn press(&mut self, name: &str) -> Option<Reaction> {
        Some(Reaction::Answer(match name {
            "yes" => Answer::Yes,
            "always" => Answer::All,
            "edit" => Answer::Edit,
            "quit" => return Some(Reaction::Interrupt),
            "feedback" => {
                (self.question, self.body) = ("What do you want instead?".to_owned(), text_field(""));
                return None;
            }
            _ => Answer::No,
        }))
    }

    /// The question and its answer, for the transcript.
    pub fn record(&self, answer: &Answer) -> String {
        let said = match (answer, &self.body) {
            (Answer::Yes, _) => "yes".to_owned(),
            (Answer::All, _) => "always".to_owned(),
            (Answer::Edit, _) => "edit".to_owned(),
            // A pick from the phone does not move the cursor.
            (Answer::Picked(picked), Body::One(menu)) => {
                picked.iter().filter_map(|&index| menu.choices.get(index)).map(|choice| choice.label.as_str()).collect()
            }
            (Answer::Picked(picked), _) => format!("{} picked", picked.len()),
            _ => "no".to_owned(),
        };
        format!("{} {said}", self.question)
    }

    pub fn hints(&self) -> &'static [&'static str] {
        match self.body {
            Body::Buttons { .. } => &["Press a letter", "PgUp/PgDn scroll"],
            Body::Text(_) => &["Enter sends", "Esc cancels"],
            Body::One(_) => &["Enter picks", "type to narrow", "Esc cancels"],
            Body::Several(_) => &["Space ticks", "Tab ticks all", "Enter goes on", "Esc cancels"],
        }
    }

    /// All but the text field.
    pub fn lines(&self, width: usize, height: usize) -> Vec<Line<'static>> {
        let wrapped = |spans| Vec::from_iter(Paragraph::new(spans).rows(width).into_iter().map(|row| row.line));
        let mut title = vec![Span::styled(self.question.clone(), BOLD)];
        if let Body::One(menu) | Body::Several(menu) = &self.body {
            title.push(Span::raw(format!(" {}", one_line(&menu.query))));
        }
        let mut title = wrapped(title);
        title.truncate(height.saturating_sub(2).max(1));
        let body = match &self.body {
            Body::Buttons { names, cursor } => {
                let buttons = names.iter().enumerate().flat_map(|(index, name)| {
                    let style = if index == *cursor { PLAIN.reversed() } else { PLAIN };
                    let letter = Span::styled(format!("[{}]", &name[..1]), style.patch(ACCENT).bold());
                    [letter, Span::styled(&name[1..], style), Span::raw("  ")]
                });
                wrapped(buttons.collect())
            }
            Body::Text(_) => Vec::new(),
            Body::One(menu) | Body::Several(menu) => menu.lines(width, height.saturating_sub(title.len())),
        };
        [title, body].concat()
    }
}

fn text_field(text: &str) -> Body {
    let mut input = Input::new(Vec::new());
    input.set(text);
    Body::Text(Box::new(input))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dialog(ask: Ask) -> Dialog {
        Dialog::new(ask, std::sync::mpsc::sync_channel(1).0)
    }

    #[test]
    fn the_record_names_what_was_picked_elsewhere() {
        let dialog = dialog(Ask::Choose { question: "Which?".into(), options: vec!["one".into(), "two".into()] });
        assert_eq!(dialog.record(&Answer::Picked(vec![1])), "Which? two");
    }

    #[test]
    fn shift_enter_adds_a_line_to_an_answer() {
        let mut dialog = dialog(Ask::Line { question: String::new(), initial: "a".into() });
        assert!(dialog.key(KeyEvent::new(KeyCode::Enter, KeyModifiers::SHIFT)).is_none());
        assert_eq!(dialog.field().unwrap().text(), "a\n");
    }
}
