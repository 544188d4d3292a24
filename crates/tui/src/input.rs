//! The text field in which the user types, with the history of what they typed before.

use bytesize::ByteSize;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;
use ratatui::widgets::Widget;
use ratatui_textarea::{CursorMove, DataCursor, TextArea, WrapMode};
use std::time::{Duration, Instant};

use crate::render::{DIM, PLAIN, is_terminal_control, needs_escaping};

/// A paste with more lines than this is collapsed to a label, such as `[paste 1: 3.2 kB]`.
const MAX_INLINE_PASTE_LINES: usize = 20;
/// A paste with more bytes than this is also collapsed to a label.
const MAX_INLINE_PASTE_BYTES: usize = 2000;
/// Text from the history or an external editor is collapsed like a paste if it has more bytes than this.
const MAX_INLINE_TEXT_BYTES: usize = MAX_INLINE_PASTE_BYTES * 10;

/// An input that the user has sent.
pub struct Submission {
    /// The text as it stood in the field, with a label for each large paste.
    pub displayed: String,
    /// The text that the backend gets, with the pastes in place of their labels.
    pub expanded: String,
}

/// Pasted text that is too large or unsafe to show, and the label that stands for it.
struct CollapsedPaste {
    label: String,
    text: String,
}

/// Where the user is while they go through the history with Up and Down.
struct HistoryCursor {
    /// The index of the entry in view.
    index: usize,
    /// The draft that was in the field before the user went into the history. Down past the newest entry restores it.
    unsent_text: String,
}

/// A text field of several lines, for the main input or the answer to a question.
pub struct InputField {
    text_area: TextArea<'static>,
    pastes: Vec<CollapsedPaste>,
    /// The earlier inputs, oldest first.
    history: Vec<String>,
    history_cursor: Option<HistoryCursor>,
    /// When the field last got a key or a paste.
    last_used: Option<Instant>,
}

impl InputField {
    /// Makes an empty field. `history` holds the earlier inputs, oldest first.
    pub fn new(history: Vec<String>) -> Self {
        Self { text_area: new_text_area(""), pastes: Vec::new(), history, history_cursor: None, last_used: None }
    }

    pub fn is_empty(&self) -> bool {
        self.text_area.is_empty()
    }

    /// Returns the earlier inputs, oldest first.
    pub fn history(&self) -> &[String] {
        &self.history
    }

    /// Returns whether the field holds an entry of the history that has not been edited.
    pub fn is_showing_history(&self) -> bool {
        self.history_cursor.as_ref().is_some_and(|cursor| self.history[cursor.index] == self.text())
    }

    /// Returns whether the last key or paste came less than `period` ago.
    pub fn was_used_within(&self, period: Duration) -> bool {
        self.last_used.is_some_and(|time| time.elapsed() < period)
    }

    /// Returns the text as it is shown, with a label for each large paste.
    pub fn text(&self) -> String {
        self.text_area.lines().join("\n")
    }

    /// Returns the text with the pastes in place of their labels.
    pub fn expanded_text(&self) -> String {
        let text = self.text();
        let mut expanded = String::new();
        let mut rest = text.as_str();
        while let Some(character) = rest.chars().next() {
            if let Some(paste) = self.pastes.iter().find(|paste| rest.starts_with(&paste.label)) {
                expanded.push_str(&paste.text);
                rest = &rest[paste.label.len()..];
            } else {
                expanded.push(character);
                rest = &rest[character.len_utf8()..];
            }
        }
        expanded
    }

    /// Returns the text from its start up to the cursor.
    pub fn before_cursor(&self) -> String {
        let DataCursor(row, column) = self.text_area.cursor();
        let lines = self.text_area.lines();
        let mut text = String::new();
        for line in &lines[..row] {
            text.push_str(line);
            text.push('\n');
        }
        text.extend(lines[row].chars().take(column));
        text
    }

    /// Replaces all the text, and leaves the cursor at the end.
    pub fn set_text(&mut self, text: &str) {
        self.text_area = new_text_area("");
        if text.contains(needs_escaping) || text.len() > MAX_INLINE_TEXT_BYTES {
            self.paste(text);
        } else {
            self.text_area.insert_str(text);
        }
    }

    /// Puts `line` above whatever is being typed.
    pub fn prepend_line(&mut self, line: &str) {
        let text = format!("{line}\n{}", self.text());
        self.set_text(text.trim_end());
    }

    /// Replaces `old`, which must end at the cursor, with `new`.
    pub fn replace_before_cursor(&mut self, old: &str, new: &str) {
        for _ in old.chars() {
            self.text_area.delete_char();
        }
        self.text_area.insert_str(new);
    }

    /// Inserts `text` at the cursor, or a label for it if it is large or cannot be shown as it is.
    pub fn paste(&mut self, text: &str) {
        self.last_used = Some(Instant::now());
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let is_large = text.lines().count() > MAX_INLINE_PASTE_LINES || text.len() > MAX_INLINE_PASTE_BYTES;
        if is_large || text.contains(needs_escaping) {
            let size = ByteSize(text.len() as u64).display().si();
            let label = format!("[paste {}: {size}]", self.pastes.len() + 1);
            self.text_area.insert_str(&label);
            self.pastes.push(CollapsedPaste { label, text });
        } else {
            self.text_area.insert_str(text);
        }
    }

    /// Empties the field and returns its text. Returns `None` if the text is blank, or if the cursor follows ` \`, in
    /// which case a line break is inserted instead.
    pub fn handle_enter(&mut self) -> Option<Submission> {
        if let Some(continuation) = line_continuation(&self.before_cursor()) {
            self.replace_before_cursor(continuation, "\n");
            return None;
        }
        let submission = Submission { displayed: self.text(), expanded: self.expanded_text() };
        self.move_to_history();
        if submission.expanded.trim().is_empty() { None } else { Some(submission) }
    }

    /// Empties the field. Up brings the text back, unless it starts with a space.
    pub fn move_to_history(&mut self) {
        let text = self.text();
        if !text.trim().is_empty() && !text.starts_with(' ') && self.history.last() != Some(&text) {
            self.history.push(text);
        }
        self.text_area = new_text_area("");
        self.history_cursor = None;
    }

    /// Applies a key that edits the text or moves the cursor.
    pub fn handle_key(&mut self, key: KeyEvent) {
        self.last_used = Some(Instant::now());
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match key.code {
            KeyCode::Enter => self.text_area.insert_newline(),
            KeyCode::Char('n' | 'j') if has_control => self.text_area.insert_newline(),
            KeyCode::Char('u') if has_control => {
                self.text_area.delete_line_by_head();
            }
            KeyCode::Char('_' | '7' | '/') if has_control => {
                self.text_area.undo();
            }
            KeyCode::Char('w') if has_control => self.delete_word_before_cursor(),
            KeyCode::Up | KeyCode::Down if !has_control => self.move_vertically(key),
            KeyCode::Char(character) if !has_control && is_terminal_control(character) => {}
            _ => {
                self.text_area.input(key);
            }
        }
    }

    /// Deletes back to the last whitespace before the word, as a shell does.
    fn delete_word_before_cursor(&mut self) {
        let before = self.before_cursor();
        let kept = before.trim_end().trim_end_matches(|character: char| !character.is_whitespace());
        let count = before[kept.len()..].chars().count();
        for _ in 0..count {
            self.text_area.move_cursor(CursorMove::Back);
        }
        self.text_area.delete_str(count);
    }

    /// Moves the cursor up or down. If the cursor cannot move any further, steps through the history instead.
    fn move_vertically(&mut self, key: KeyEvent) {
        let cursor = self.text_area.cursor();
        self.text_area.input(key);
        if self.text_area.cursor() == cursor {
            self.step_through_history(key.code == KeyCode::Up);
        }
    }

    fn step_through_history(&mut self, is_backwards: bool) {
        let cursor = match self.history_cursor.take() {
            Some(cursor) => cursor,
            None => HistoryCursor { index: self.history.len(), unsent_text: self.text() },
        };
        let index = if is_backwards { cursor.index.saturating_sub(1) } else { cursor.index + 1 };
        let Some(entry) = self.history.get(index).cloned() else {
            self.set_text(&cursor.unsent_text);
            return;
        };
        self.set_text(&entry);
        // `set_text` may have collapsed the entry to a paste label. The label is stored, so that `is_showing_history`
        // still finds the field equal to the entry.
        self.history[index] = self.text();
        self.history_cursor = Some(HistoryCursor { index, ..cursor });
    }

    /// Returns how many rows the text needs when it is wrapped at `width`.
    pub fn height(&self, width: u16) -> usize {
        // A text area wraps only when it is drawn, so a copy is drawn off screen, with its cursor on the last row.
        let probe = new_text_area(&self.text());
        let area = Rect::new(0, 0, width.max(1), 1);
        probe.render(area, &mut Buffer::empty(area));
        probe.screen_cursor().row + 1
    }

    /// Draws the text, or `placeholder` if there is none, and puts the terminal's cursor in place.
    pub fn draw(&mut self, frame: &mut Frame, area: Rect, placeholder: &str) {
        if area.is_empty() {
            return;
        }
        self.scroll_to_top_if_all_fits(area);
        frame.render_widget(&self.text_area, area);
        if self.is_empty() {
            frame.render_widget(Span::styled(placeholder, DIM), area);
        }
        let cursor = self.text_area.screen_cursor();
        let (top_row, _) = self.text_area.scroll_offset();
        let column = cursor.col.min(area.width as usize) as u16;
        let row = (cursor.row as u16).saturating_sub(top_row).min(area.height - 1);
        frame.set_cursor_position((area.x + column, area.y + row));
    }

    fn scroll_to_top_if_all_fits(&mut self, area: Rect) {
        let (top_row, _) = self.text_area.scroll_offset();
        if top_row > 0 && self.height(area.width) <= usize::from(area.height) {
            let hidden_rows = top_row.min(i16::MAX as u16) as i16;
            self.text_area.scroll((-hidden_rows, 0));
        }
    }
}

/// Makes a text area that holds `text`, with the cursor at the end.
fn new_text_area(text: &str) -> TextArea<'static> {
    let mut text_area = TextArea::from(text.split('\n'));
    text_area.set_wrap_mode(WrapMode::WordOrGlyph);
    text_area.set_cursor_line_style(PLAIN);
    // Hide the widget's drawn cursor. Input method editors (IMEs) need the terminal's real one, which `draw` places.
    text_area.set_cursor_style(PLAIN);
    text_area.move_cursor(CursorMove::Jump(u16::MAX, u16::MAX));
    text_area
}

/// Returns the suffix of `text` that continues the line: a lone backslash, with the space before it if there is one.
fn line_continuation(text: &str) -> Option<&'static str> {
    let rest = text.strip_suffix('\\')?;
    if rest.ends_with(' ') {
        Some(" \\")
    } else if rest.is_empty() || rest.ends_with(char::is_whitespace) {
        Some("\\")
    } else {
        None
    }
}
