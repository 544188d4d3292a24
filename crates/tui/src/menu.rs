//! A list to choose from. Typing filters it by fuzzy matching.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::render::{ACCENT, DIM, PLAIN, one_line, truncate};

const MAX_ROWS: usize = 8;
/// The cursor stands in this many columns before the labels.
const CURSOR_WIDTH: usize = 2;
/// This many columns separate the widest label from the details.
const DETAIL_GAP: usize = 2;

/// One entry of a [`Menu`].
pub struct MenuItem {
    pub label: String,
    /// A dimmed description beside the label, which the query also matches.
    pub detail: &'static str,
    /// The state of the checkbox. It is `None` in a menu from which only one item is taken.
    pub is_ticked: Option<bool>,
}

impl MenuItem {
    /// Makes an item without a checkbox.
    pub fn new(label: impl Into<String>, detail: &'static str) -> Self {
        Self { label: label.into(), detail, is_ticked: None }
    }

    /// Returns the checkbox and the label, in at most `width` columns.
    fn caption(&self, width: usize) -> String {
        let checkbox = match self.is_ticked {
            Some(true) => "[x] ",
            Some(false) => "[ ] ",
            None => "",
        };
        truncate(&format!("{checkbox}{}", one_line(&self.label)), width)
    }
}

/// A list of items, with a cursor on one of those that match the query.
pub struct Menu {
    pub items: Vec<MenuItem>,
    pub query: String,
    /// The indices of the items that match the query, best first.
    matches: Vec<usize>,
    /// The selected item's position in `matches`.
    cursor: usize,
}

impl Menu {
    /// Makes a menu with an empty query, and the cursor on the first item.
    pub fn new(items: impl IntoIterator<Item = MenuItem>) -> Self {
        let items: Vec<MenuItem> = items.into_iter().collect();
        Self { matches: (0..items.len()).collect(), items, query: String::new(), cursor: 0 }
    }

    /// Returns the index of the item under the cursor, or `None` if nothing matches.
    pub fn selected(&self) -> Option<usize> {
        self.matches.get(self.cursor).copied()
    }

    /// Returns the label of the item under the cursor, or `None` if nothing matches.
    pub fn selected_label(&self) -> Option<&str> {
        Some(&self.items[self.selected()?].label)
    }

    /// Returns the indices of the items that are ticked, whether or not they match the query.
    pub fn ticked(&self) -> Vec<usize> {
        (0..self.items.len()).filter(|&index| self.items[index].is_ticked == Some(true)).collect()
    }

    /// Toggles the checkbox of the item under the cursor.
    pub fn toggle_selected(&mut self) {
        let Some(selected) = self.selected() else { return };
        let item = &mut self.items[selected];
        item.is_ticked = item.is_ticked.map(|is_ticked| !is_ticked);
    }

    /// Toggles the checkbox of the item under the cursor, and sets all the others to match it.
    pub fn toggle_all(&mut self) {
        let Some(selected) = self.selected() else { return };
        let toggled = self.items[selected].is_ticked.map(|is_ticked| !is_ticked);
        for item in &mut self.items {
            item.is_ticked = toggled;
        }
    }

    /// Moves the cursor, which wraps round at the ends. Returns whether `key` is one that moves it.
    pub fn move_cursor(&mut self, key: KeyEvent) -> bool {
        let count = self.matches.len().max(1);
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        self.cursor = match (key.code, has_control) {
            (KeyCode::Up | KeyCode::BackTab, _) => (self.cursor + count - 1) % count,
            (KeyCode::Down, _) | (KeyCode::Char('r'), true) => (self.cursor + 1) % count,
            _ => return false,
        };
        true
    }

    /// Applies a key that moves the cursor or edits the query.
    pub fn handle_key(&mut self, key: KeyEvent) {
        if self.move_cursor(key) {
            return;
        }
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match key.code {
            KeyCode::Char('u' | 'w') if has_control => self.query.clear(),
            KeyCode::Char(character) if !has_control => self.query.push(character),
            KeyCode::Backspace => {
                self.query.pop();
            }
            _ => return,
        }
        let texts = self.items.iter().map(|item| format!("{} {}", item.label, item.detail));
        self.matches = fuzzy_rank(&self.query, texts);
        self.cursor = 0;
    }

    /// Lays the menu out in at most `height` lines, with the cursor among them.
    pub fn lines(&self, width: usize, height: usize) -> Vec<Line<'static>> {
        let match_count = self.matches.len();
        if match_count == 0 {
            return vec![Line::styled("  nothing matches", DIM)];
        }
        // If not all the matches fit, one line goes to the counter.
        let room = if match_count > height.min(MAX_ROWS) { height.clamp(2, MAX_ROWS) - 1 } else { MAX_ROWS };
        let mut lines = self.item_lines(width, room);
        if match_count > room {
            lines.push(Line::styled(format!("  {} of {match_count}", self.cursor + 1), DIM));
        }
        lines
    }

    /// Lays out up to `count` matches, scrolled just far enough to show the cursor.
    fn item_lines(&self, width: usize, count: usize) -> Vec<Line<'static>> {
        let first = (self.cursor + 1).saturating_sub(count);
        let visible: Vec<&MenuItem> =
            self.matches.iter().skip(first).take(count).map(|&index| &self.items[index]).collect();
        let captions: Vec<String> =
            visible.iter().map(|item| item.caption(width.saturating_sub(CURSOR_WIDTH))).collect();
        let caption_width = captions.iter().map(|caption| caption.width()).max().unwrap_or(0);
        let detail_width = width.saturating_sub(CURSOR_WIDTH + caption_width + DETAIL_GAP);

        let mut lines = Vec::new();
        for (offset, (item, caption)) in visible.into_iter().zip(captions).enumerate() {
            let label = if first + offset == self.cursor {
                Span::styled(format!("› {caption}"), ACCENT.bold())
            } else {
                Span::styled(format!("  {caption}"), PLAIN)
            };
            let gap = Span::raw(" ".repeat(caption_width + DETAIL_GAP - caption.width()));
            let detail = Span::styled(truncate(item.detail, detail_width), DIM);
            lines.push(Line::from(vec![label, gap, detail]));
        }
        lines
    }
}

/// Returns the indices of the `texts` that match `query`, best first. Equally good ones keep their order.
pub fn fuzzy_rank(query: &str, texts: impl Iterator<Item = impl AsRef<str>>) -> Vec<usize> {
    let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
    let mut buffer = Vec::new();
    let mut scored = Vec::new();
    for (index, text) in texts.enumerate() {
        if let Some(score) = pattern.score(Utf32Str::new(text.as_ref(), &mut buffer), &mut matcher) {
            scored.push((index, score));
        }
    }
    scored.sort_by_key(|(_, score)| std::cmp::Reverse(*score));
    scored.into_iter().map(|(index, _)| index).collect()
}
