//! The panels that the user opens above the input. A panel that the backend opens is a dialog instead.

use kinglet_protocol::{Catalogue, StatusSnapshot, Todo, TodoState};
use ratatui::style::Color;
use ratatui::text::{Line, Span};
use std::collections::HashSet;

use crate::completion::Completion;
use crate::menu::{Menu, MenuItem};
use crate::render::{BOLD, DIM, PLAIN, Paragraph, one_line};

/// The panel that is open above the input.
pub enum Popup {
    /// The candidates for the word at the cursor.
    Completion(Completion),
    /// A search among all the commands.
    Palette(Menu),
    /// A search among the earlier inputs.
    History(Menu),
    /// The agent's list of tasks.
    Tasks,
}

impl Popup {
    /// Opens the palette, with every command and what it does.
    pub fn palette(catalogue: &dyn Catalogue) -> Self {
        let items = catalogue
            .commands()
            .into_iter()
            .map(|command| MenuItem::new(format!("/{}", command.name), command.meaning));
        Self::Palette(Menu::new(items))
    }

    /// Opens a search of `entries`, which come oldest first. It shows them newest first, and each only once.
    pub fn history(entries: &[String]) -> Self {
        let mut seen = HashSet::new();
        let distinct = entries.iter().rev().filter(|entry| seen.insert(*entry));
        Self::History(Menu::new(distinct.map(|entry| MenuItem::new(entry, ""))))
    }

    /// Lays the popup out in `width` columns and about `height` rows.
    pub fn lines(&self, snapshot: &StatusSnapshot, width: usize, height: usize) -> Vec<Line<'static>> {
        match self {
            Self::Completion(completion) => completion.menu.lines(width, height),
            Self::Palette(menu) => search_lines("Command: ", menu, width, height),
            Self::History(menu) => search_lines("History: ", menu, width, height),
            Self::Tasks => task_lines(&snapshot.todos, width, height),
        }
    }
}

/// Lays out `title` and the query, with the matches below.
fn search_lines(title: &'static str, menu: &Menu, width: usize, height: usize) -> Vec<Line<'static>> {
    let mut lines = vec![Line::from(vec![Span::styled(title, BOLD), Span::raw(one_line(&menu.query))])];
    lines.extend(menu.lines(width, height.saturating_sub(1)));
    lines
}

/// Lays out the tasks under a title. If they do not all fit, those that are done are left out.
fn task_lines(todos: &[Todo], width: usize, height: usize) -> Vec<Line<'static>> {
    let done = todos.iter().filter(|todo| todo.state == TodoState::Done).count();
    let title = match todos.len() {
        0 => "No tasks; the agent lists them in a long job".to_owned(),
        count => format!("Tasks: {done} of {count} done"),
    };
    let all_fit = todos.len() < height;
    let mut lines = vec![Line::styled(title, BOLD)];
    for todo in todos.iter().filter(|todo| all_fit || todo.state != TodoState::Done) {
        lines.extend(task_paragraph(todo).rows(width).into_iter().map(|row| row.line));
    }
    lines.truncate(height);
    lines
}

fn task_paragraph(todo: &Todo) -> Paragraph {
    let (checkbox, style) = match todo.state {
        TodoState::Open => ("[ ] ", PLAIN),
        TodoState::Started => ("[>] ", BOLD),
        TodoState::Done => ("[x] ", PLAIN.fg(Color::Green).patch(DIM)),
    };
    let text = vec![Span::styled(one_line(&todo.text), style)];
    Paragraph { marker: vec![Span::styled(checkbox, style)], ..Paragraph::new(text) }
}
