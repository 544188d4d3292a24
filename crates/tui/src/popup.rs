//! What opens above the input at the user's own wish.

use kinglet_core::{Standing, Todo, TodoState, listed};
use ratatui::style::Color;
use ratatui::text::{Line, Span};

use crate::completion::Completion;
use crate::menu::{Choice, Menu};
use crate::render::{BOLD, DIM, PLAIN, Paragraph, one_line};

pub enum Popup {
    Completion(Completion),
    Palette(Menu),
    History(Menu),
    Tasks,
}

impl Popup {
    pub fn palette() -> Self {
        Self::Palette(Menu::new(listed().map(|command| Choice::new(format!("/{}", command.name), command.meaning))))
    }

    pub fn history(entries: &[String]) -> Self {
        let mut seen = std::collections::HashSet::new();
        Self::History(Menu::new(entries.iter().rev().filter(|it| seen.insert(*it)).map(|it| Choice::new(it, ""))))
    }

    pub fn lines(&self, standing: &Standing, width: usize, height: usize) -> Vec<Line<'static>> {
        let (title, menu) = match self {
            Self::Completion(completion) => return completion.menu.lines(width, height),
            Self::Tasks => return tasks(&standing.todos, width, height),
            Self::Palette(menu) => ("Command: ", menu),
            Self::History(menu) => ("History: ", menu),
        };
        let title = Line::from(vec![Span::styled(title, BOLD), Span::raw(one_line(&menu.query))]);
        [vec![title], menu.lines(width, height.saturating_sub(1))].concat()
    }
}

/// If they do not fit, those that are done give way.
fn tasks(todos: &[Todo], width: usize, height: usize) -> Vec<Line<'static>> {
    let done = todos.iter().filter(|todo| todo.state == TodoState::Done).count();
    let title = match todos.len() {
        0 => "No tasks; the agent lists them in a long job".to_owned(),
        count => format!("Tasks: {done} of {count} done"),
    };
    let shown = todos.iter().filter(|todo| todos.len() < height || todo.state != TodoState::Done);
    let rows = shown.flat_map(|Todo { text, state }| {
        let (mark, style) = match state {
            TodoState::Open => ("[ ] ", PLAIN),
            TodoState::Started => ("[>] ", BOLD),
            TodoState::Done => ("[x] ", PLAIN.fg(Color::Green).patch(DIM)),
        };
        Paragraph {
            marker: vec![Span::styled(mark, style)],
            ..Paragraph::new(vec![Span::styled(one_line(text), style)])
        }
        .rows(width)
    });
    [Line::styled(title, BOLD)].into_iter().chain(rows.map(|row| row.line)).take(height).collect()
}
