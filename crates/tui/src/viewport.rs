//! Which rows of the transcript are in view. The work depends on the window's size, not the conversation's.

use ratatui::layout::Rect;

use crate::render::Row;
use crate::transcript::Item;

/// An item, and one of its rows.
pub type Place = (usize, usize);

#[derive(Default)]
pub struct Viewport {
    pub area: Rect,
    /// `None` while it follows the end.
    top: Option<Place>,
}

impl Viewport {
    pub fn is_following(&self) -> bool {
        self.top.is_none()
    }

    pub fn follow(&mut self) {
        self.top = None;
    }

    pub fn go_to_start(&mut self, items: &mut [Item]) {
        self.top = Some((0, 0));
        self.scroll(items, 0);
    }

    /// Negative is up.
    pub fn scroll(&mut self, items: &mut [Item], rows: isize) {
        let top = self.top(items);
        let wanted = match rows < 0 {
            true => self.before(items, top, rows.unsigned_abs()),
            false => self.from(items, top).take(rows.unsigned_abs() + 1).last().map_or(top, |(place, _)| place),
        };
        self.top = Some(wanted).filter(|wanted| *wanted < self.last_top(items));
    }

    /// Keeps the rows where they are, even if more are added.
    pub fn hold(&mut self, items: &mut [Item]) {
        self.top = Some(self.top(items));
    }

    pub fn rows(&self, items: &mut [Item]) -> Vec<(Place, Row)> {
        let top = self.top(items);
        self.from(items, top).take(self.area.height.into()).collect()
    }

    /// The rows from `start` to the end.
    pub fn from<'i>(&self, items: &'i mut [Item], start: Place) -> impl Iterator<Item = (Place, Row)> + use<'i> {
        let (width, later) = (self.area.width.into(), items.get_mut(start.0..).unwrap_or_default());
        (start.0..).zip(later).flat_map(move |(index, item)| {
            let rows = item.rows(width);
            let first = if index == start.0 { start.1.min(rows.len() - 1) } else { 0 };
            (first..rows.len()).map(move |row| ((index, row), rows[row].clone()))
        })
    }

    fn top(&self, items: &mut [Item]) -> Place {
        let last = self.last_top(items);
        self.top.map_or(last, |top| top.min(last))
    }

    fn last_top(&self, items: &mut [Item]) -> Place {
        self.before(items, (items.len(), 0), self.area.height.into())
    }

    fn before(&self, items: &mut [Item], (mut item, mut row): Place, mut count: usize) -> Place {
        while count > row && item > 0 {
            (count, item) = (count - row, item - 1);
            row = items[item].rows(self.area.width.into()).len();
        }
        (item, row.saturating_sub(count))
    }
}
