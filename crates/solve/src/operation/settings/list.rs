//! Adds an item to a list, or takes one out, in the layout that the list has.

use kinglet_lang::{Span, line_end, line_start};
use lazy_regex::regex;

use super::entries::content_lines;
use super::scan::{Scanner, unquoted};
use crate::edit::Edit;

/// Fewer items than this may be in order by chance.
const MIN_SORTED_ITEMS: usize = 3;

/// The items of a list, a set, a tuple or a map.
pub struct List<'t> {
    text: &'t str,
    pub items: Vec<Span>,
    /// The offsets of the brackets around the items.
    brackets: Option<(usize, usize)>,
    has_commas: bool,
}

impl<'t> List<'t> {
    pub fn in_brackets(scanner: Scanner<'t>, opening: usize) -> Option<Self> {
        let (items, closing) = scanner.items(opening)?;
        Some(Self { text: scanner.text, items, brackets: Some((opening, closing)), has_commas: true })
    }

    /// Reads one item from each line, after any dash of YAML.
    pub fn of_lines(text: &'t str, span: Span) -> Self {
        let without_dash = |line: Span| line.end - text[line.clone()].trim_start_matches("- ").len()..line.end;
        Self { text, items: content_lines(text, span).map(without_dash).collect(), brackets: None, has_commas: false }
    }

    /// Reads items that have commas between them and no brackets around them, as in INI.
    pub fn of_commas(text: &'t str, span: Span) -> Self {
        let found = regex!(r"(?:\{[^}]*\}|[^\s,])+").find_iter(&text[span.clone()]);
        let items = found.map(|item| span.start + item.start()..span.start + item.end()).collect();
        Self { text, items, brackets: None, has_commas: true }
    }

    /// Returns the items as they are written.
    pub fn texts(&self) -> Vec<&'t str> {
        self.items.iter().map(|item| &self.text[item.clone()]).collect()
    }

    /// Adds `item` at the end, or in its place if the list is sorted.
    pub fn add(&self, item: &str) -> Option<Edit> {
        let sort_key = |text: &str| (unquoted(text).parse::<i64>().ok(), text.to_lowercase());
        let keys: Vec<_> = self.texts().into_iter().map(sort_key).collect();
        let is_sorted = keys.len() >= MIN_SORTED_ITEMS && keys.is_sorted();
        self.insert(if is_sorted { keys.partition_point(|key| *key < sort_key(item)) } else { keys.len() }, item)
    }

    /// Adds `item` so that it has `index`.
    pub fn insert(&self, index: usize, item: &str) -> Option<Edit> {
        let Some(peer) = self.items.get(index.saturating_sub(1)) else {
            return self.brackets.map(|(opening, _)| Edit::insert(opening + 1, item));
        };
        let comma = if self.has_commas { "," } else { "" };
        if !self.has_own_line(peer) {
            let is_tight = self.items.windows(2).any(|pair| pair[0].end + 1 == pair[1].start);
            let separator = if is_tight { "," } else { ", " };
            return Some(match index {
                0 => Edit::insert(peer.start, format!("{item}{separator}")),
                _ => Edit::insert(peer.end, format!("{separator}{item}")),
            });
        }
        let start = line_start(self.text, peer.start);
        let margin = &self.text[start..peer.start];
        if index == 0 {
            return Some(Edit::insert(start, format!("{margin}{item}{comma}\n")));
        }
        let rest = peer.end..line_end(self.text, peer.end);
        let after = &self.text[rest.clone()];
        Some(match after.starts_with(',') {
            true => Edit::insert(rest.end, format!("\n{margin}{item},")),
            false => Edit::new(rest, format!("{comma}{after}\n{margin}{item}")),
        })
    }

    pub fn remove(&self, index: usize) -> Option<Edit> {
        let item = self.items.get(index)?;
        let previous = index.checked_sub(1).map(|previous| &self.items[previous]);
        let is_followed_by_comma = self.text[item.end..].starts_with(',');
        let is_tuple = self.brackets.is_some_and(|(opening, _)| self.text[opening..].starts_with('('));
        if self.has_own_line(item) {
            let lines = whole_lines(self.text, item);
            // A list without a comma after its last item must stay so, because JSON allows none.
            let bare_end = previous.filter(|_| self.has_commas && !is_followed_by_comma && !is_tuple);
            return Some(match bare_end {
                Some(previous) => {
                    Edit::new(previous.end..lines.end, self.text[previous.end..lines.start].replacen(',', "", 1))
                }
                None => Edit::new(lines, ""),
            });
        }
        if let (true, Some((opening, closing)), [first, second]) = (is_tuple, self.brackets, &self.texts()[..]) {
            return Some(Edit::new(opening + 1..closing, format!("{},", if index == 0 { second } else { first })));
        }
        let span = match (previous, self.items.get(index + 1)) {
            (Some(previous), _) if !self.text[previous.end..item.start].contains('\n') => previous.end..item.end,
            (_, Some(next)) => item.start..next.start,
            _ => item.start..item.end + usize::from(is_followed_by_comma),
        };
        Some(Edit::new(span, ""))
    }

    fn has_own_line(&self, item: &Span) -> bool {
        let before = self.text[line_start(self.text, item.start)..item.start].trim();
        let after = self.text[item.end..line_end(self.text, item.end)].trim_start_matches(',').trim();
        matches!(before, "" | "-") && (after.is_empty() || after.starts_with(['#', '/']))
    }
}

/// Extends `span` over its lines, with the last line break.
pub fn whole_lines(text: &str, span: &Span) -> Span {
    line_start(text, span.start)..(line_end(text, span.end) + 1).min(text.len())
}
