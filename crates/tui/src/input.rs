//! What the user is typing, and what they typed before.

use bytesize::ByteSize;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;
use ratatui::widgets::Widget;
use ratatui_textarea::{CursorMove, DataCursor, TextArea, WrapMode};
use std::time::Instant;

use crate::render::{DIM, PLAIN, is_active};

/// A paste with more than this stands in the input as a label.
const MOST_PASTED_LINES: usize = 20;
const MOST_PASTED_BYTES: usize = 2000;

pub struct Draft {
    pub shown: String,
    /// With the pastes in place of their labels.
    pub whole: String,
}

pub struct Input {
    area: TextArea<'static>,
    /// Labels, and the text that each stands for.
    pastes: Vec<(String, String)>,
    /// Oldest first.
    pub history: Vec<String>,
    /// The entry in view, and what was being typed before.
    recalled: Option<(usize, String)>,
    pub last_key: Option<Instant>,
}

fn text_area(text: &str) -> TextArea<'static> {
    let mut area = TextArea::from(text.split('\n'));
    area.set_wrap_mode(WrapMode::WordOrGlyph);
    area.set_cursor_line_style(PLAIN);
    // The terminal's own cursor is shown instead, which input methods need.
    area.set_cursor_style(PLAIN);
    area.move_cursor(CursorMove::Jump(u16::MAX, u16::MAX));
    area
}

/// Whether it cannot be shown as it is.
fn is_odd(text: &str) -> bool {
    text.contains(|it| is_active(it) && !matches!(it, '\n' | '\t'))
}

impl Input {
    pub fn new(history: Vec<String>) -> Self {
        Self { area: text_area(""), pastes: Vec::new(), history, recalled: None, last_key: None }
    }

    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    pub fn is_recalled(&self) -> bool {
        self.recalled.as_ref().is_some_and(|(index, _)| self.history[*index] == self.text())
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn set(&mut self, text: &str) {
        self.area = text_area("");
        if is_odd(text) || text.len() > MOST_PASTED_BYTES * 10 {
            self.paste(text);
        } else {
            self.area.insert_str(text);
        }
    }

    pub fn put_back(&mut self, text: &str) {
        self.set(format!("{text}\n{}", self.text()).trim_end());
    }

    pub fn before_cursor(&self) -> String {
        let (DataCursor(row, column), lines) = (self.area.cursor(), self.area.lines());
        let earlier = lines[..row].iter().map(|line| format!("{line}\n"));
        String::from_iter(earlier) + &String::from_iter(lines[row].chars().take(column))
    }

    /// Replaces the `old` that ends at the cursor.
    pub fn replace(&mut self, old: &str, new: &str) {
        old.chars().for_each(|_| _ = self.area.delete_char());
        self.area.insert_str(new);
    }

    pub fn paste(&mut self, text: &str) {
        self.last_key = Some(Instant::now());
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        if text.lines().count() > MOST_PASTED_LINES || text.len() > MOST_PASTED_BYTES || is_odd(&text) {
            let size = ByteSize(text.len() as u64).display().si();
            let label = format!("[paste {}: {size}]", self.pastes.len() + 1);
            self.area.insert_str(&label);
            self.pastes.push((label, text));
        } else {
            self.area.insert_str(text);
        }
    }

    pub fn whole(&self) -> String {
        let (text, mut whole) = (self.text(), String::new());
        let mut rest = text.as_str();
        while let Some(next) = rest.chars().next() {
            let paste = self.pastes.iter().find(|(label, _)| rest.starts_with(label));
            let length = paste.map_or(next.len_utf8(), |(label, _)| label.len());
            whole += paste.map_or(&rest[..length], |(_, text)| text);
            rest = &rest[length..];
        }
        whole
    }

    /// Enter: `None` if there is nothing to send, or the line ends in ` \` and so goes on.
    pub fn enter(&mut self) -> Option<Draft> {
        let before = self.before_cursor();
        if before.strip_suffix('\\').is_some_and(|rest| rest.is_empty() || rest.ends_with(char::is_whitespace)) {
            self.replace(if before.ends_with(" \\") { " \\" } else { "\\" }, "\n");
            return None;
        }
        let draft = Draft { shown: self.text(), whole: self.whole() };
        self.shelve();
        Some(draft).filter(|draft| !draft.whole.trim().is_empty())
    }

    /// Empties it; Up brings the text back.
    pub fn shelve(&mut self) {
        let text = self.text();
        if !text.trim().is_empty() && !text.starts_with(' ') && self.history.last() != Some(&text) {
            self.history.push(text);
        }
        (self.area, self.recalled) = (text_area(""), None);
    }

    pub fn key(&mut self, key: KeyEvent) {
        self.last_key = Some(Instant::now());
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Enter, _) | (KeyCode::Char('n' | 'j'), true) => self.area.insert_newline(),
            (KeyCode::Char('u'), true) => _ = self.area.delete_line_by_head(),
            (KeyCode::Char('_' | '7' | '/'), true) => _ = self.area.undo(),
            (KeyCode::Char('w'), true) => {
                let before = self.before_cursor();
                let kept = before.trim_end().trim_end_matches(|it: char| !it.is_whitespace());
                let count = before[kept.len()..].chars().count();
                (0..count).for_each(|_| self.area.move_cursor(CursorMove::Back));
                self.area.delete_str(count);
            }
            (KeyCode::Up | KeyCode::Down, false) => {
                let cursor = self.area.cursor();
                self.area.input(key);
                if self.area.cursor() == cursor {
                    self.recall(key.code == KeyCode::Up);
                }
            }
            (KeyCode::Char(character), false) if is_active(character) => {}
            _ => _ = self.area.input(key),
        }
    }

    fn recall(&mut self, is_older: bool) {
        let (index, typed) = self.recalled.take().unwrap_or_else(|| (self.history.len(), self.text()));
        let wanted = if is_older { index.saturating_sub(1) } else { index + 1 };
        let entry = self.history.get(wanted).cloned();
        self.set(entry.as_ref().unwrap_or(&typed));
        if entry.is_some() {
            self.history[wanted] = self.text();
            self.recalled = Some((wanted, typed));
        }
    }

    pub fn height(&self, width: u16) -> usize {
        let (probe, area) = (text_area(&self.text()), Rect::new(0, 0, width.max(1), 1));
        probe.render(area, &mut Buffer::empty(area));
        probe.screen_cursor().row + 1
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, placeholder: &str) {
        if area.is_empty() {
            return;
        } else if self.area.scroll_offset().0 > 0 && self.height(area.width) <= area.height.into() {
            self.area.scroll((-(self.area.scroll_offset().0.min(i16::MAX as u16) as i16), 0));
        }
        frame.render_widget(&self.area, area);
        if self.is_empty() {
            frame.render_widget(Span::styled(placeholder, DIM), area);
        }
        let (cursor, (top, _)) = (self.area.screen_cursor(), self.area.scroll_offset());
        let (column, row) = (cursor.col.min(area.width as usize) as u16, (cursor.row as u16).saturating_sub(top));
        frame.set_cursor_position((area.x + column, area.y + row.min(area.height - 1)));
    }
}
