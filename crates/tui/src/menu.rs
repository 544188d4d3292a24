//! A list to choose from, narrowed by what is typed.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::render::{ACCENT, DIM, PLAIN, one_line};
use crate::status::cut;

const MOST_ROWS: usize = 8;

pub struct Choice {
    pub label: String,
    pub detail: &'static str,
    /// `None` in a menu from which one is taken.
    pub is_ticked: Option<bool>,
}

impl Choice {
    pub fn new(label: impl Into<String>, detail: &'static str) -> Self {
        Self { label: label.into(), detail, is_ticked: None }
    }
}

pub struct Menu {
    pub choices: Vec<Choice>,
    pub query: String,
    /// Indices into `choices`, best first.
    matches: Vec<usize>,
    cursor: usize,
}

/// The indices of the texts that match, best first; among equals, in their order.
pub fn ranked(query: &str, texts: impl Iterator<Item = impl AsRef<str>>) -> Vec<usize> {
    let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
    let scores = texts.map(|text| pattern.score(Utf32Str::new(text.as_ref(), &mut buffer), &mut matcher));
    let mut scored = Vec::from_iter(scores.enumerate().filter_map(|(index, score)| Some((index, score?))));
    scored.sort_by_key(|(_, score)| std::cmp::Reverse(*score));
    scored.into_iter().map(|(index, _)| index).collect()
}

impl Menu {
    pub fn new(choices: impl IntoIterator<Item = Choice>) -> Self {
        let choices = Vec::from_iter(choices);
        Self { matches: (0..choices.len()).collect(), choices, query: String::new(), cursor: 0 }
    }

    pub fn chosen(&self) -> Option<usize> {
        self.matches.get(self.cursor).copied()
    }

    pub fn label(&self) -> Option<&str> {
        Some(&self.choices[self.chosen()?].label)
    }

    /// Returns whether `key` was one that moves the cursor.
    pub fn steer(&mut self, key: KeyEvent) -> bool {
        let count = self.matches.len().max(1);
        self.cursor = match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Up | KeyCode::BackTab, _) => (self.cursor + count - 1) % count,
            (KeyCode::Down, _) | (KeyCode::Char('r'), true) => (self.cursor + 1) % count,
            _ => return false,
        };
        true
    }

    pub fn key(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            _ if self.steer(key) => return,
            (KeyCode::Char('u' | 'w'), true) => self.query.clear(),
            (KeyCode::Char(character), false) => self.query.push(character),
            (KeyCode::Backspace, _) => _ = self.query.pop(),
            _ => return,
        }
        let texts = self.choices.iter().map(|choice| format!("{} {}", choice.label, choice.detail));
        (self.matches, self.cursor) = (ranked(&self.query, texts), 0);
    }

    /// At most `height`, with the cursor among them.
    pub fn lines(&self, width: usize, height: usize) -> Vec<Line<'static>> {
        let room = if self.matches.len() > height.min(MOST_ROWS) { height.clamp(2, MOST_ROWS) - 1 } else { MOST_ROWS };
        let first = (self.cursor + 1).saturating_sub(room);
        let shown = Vec::from_iter(self.matches.iter().skip(first).take(room).map(|&index| &self.choices[index]));
        let labels = Vec::from_iter(shown.iter().map(|choice| {
            let tick = choice.is_ticked.map_or("", |is_ticked| if is_ticked { "[x] " } else { "[ ] " });
            cut(&format!("{tick}{}", one_line(&choice.label)), width.saturating_sub(2))
        }));
        let widest = labels.iter().map(|label| label.width()).max().unwrap_or(0);
        let mut lines = Vec::from_iter((first..).zip(shown).zip(labels).map(|((index, choice), label)| {
            let (mark, style) = if index == self.cursor { ("› ", ACCENT.bold()) } else { ("  ", PLAIN) };
            let gap = Span::raw(" ".repeat(widest + 2 - label.width()));
            let detail = Span::styled(cut(choice.detail, width.saturating_sub(widest + 4)), DIM);
            Line::from(vec![Span::styled(format!("{mark}{label}"), style), gap, detail])
        }));
        match self.matches.len() {
            0 => lines.push(Line::styled("  nothing matches", DIM)),
            count if count > room => lines.push(Line::styled(format!("  {} of {count}", self.cursor + 1), DIM)),
            _ => {}
        }
        lines
    }
}
