//! Tracks which rows of the transcript are in view. Rows are laid out on demand, so the cost of a frame depends on the
//! window's size and not on the conversation's length.

use ratatui::layout::Rect;

use crate::render::DisplayRow;
use crate::transcript::TranscriptItem;

/// The position of one row in the transcript. Positions compare in reading order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowPosition {
    /// The index of an item in the transcript.
    pub item: usize,
    /// The index of a row in that item.
    pub row: usize,
}

/// A scrolling window on the transcript. Its methods take the items mutably, since they lay them out on demand.
#[derive(Default)]
pub struct Viewport {
    /// Where the transcript was last drawn.
    pub area: Rect,
    /// The first row in view. It is `None` while the view follows the end.
    pinned_top: Option<RowPosition>,
}

impl Viewport {
    /// Returns whether the view stays at the end as rows are added.
    pub fn is_following(&self) -> bool {
        self.pinned_top.is_none()
    }

    /// Goes to the end, and stays there as rows are added.
    pub fn follow(&mut self) {
        self.pinned_top = None;
    }

    /// Keeps the rows where they are, even if more are added.
    pub fn pin(&mut self, items: &mut [TranscriptItem]) {
        self.pinned_top = Some(self.top(items));
    }

    /// Scrolls to the first row of the transcript.
    pub fn go_to_start(&mut self, items: &mut [TranscriptItem]) {
        self.pinned_top = Some(RowPosition { item: 0, row: 0 });
        self.scroll(items, 0);
    }

    /// Scrolls down by `rows`, or up if that is negative. A view that reaches the end follows it.
    pub fn scroll(&mut self, items: &mut [TranscriptItem], rows: isize) {
        let top = self.top(items);
        let distance = rows.unsigned_abs();
        let new_top = if rows < 0 {
            self.position_above(items, top, distance)
        } else {
            self.position_below(items, top, distance)
        };
        let is_at_end = new_top >= self.top_at_end(items);
        self.pinned_top = if is_at_end { None } else { Some(new_top) };
    }

    /// Lays out the rows that are in view, from top to bottom.
    pub fn visible_rows(&self, items: &mut [TranscriptItem]) -> Vec<(RowPosition, DisplayRow)> {
        let top = self.top(items);
        self.rows_from(items, top).take(self.area.height.into()).collect()
    }

    /// Lazily lays out the rows from `start` to the end of the transcript.
    pub fn rows_from<'i>(
        &self,
        items: &'i mut [TranscriptItem],
        start: RowPosition,
    ) -> impl Iterator<Item = (RowPosition, DisplayRow)> + use<'i> {
        let width = usize::from(self.area.width);
        let later_items = items.get_mut(start.item..).unwrap_or_default();
        (start.item..).zip(later_items).flat_map(move |(index, item)| {
            let rows = item.rows(width);
            let first = if index == start.item { start.row.min(rows.len() - 1) } else { 0 };
            (first..rows.len()).map(move |row| (RowPosition { item: index, row }, rows[row].clone()))
        })
    }

    /// Returns the first row in view.
    fn top(&self, items: &mut [TranscriptItem]) -> RowPosition {
        let top_at_end = self.top_at_end(items);
        self.pinned_top.map_or(top_at_end, |top| top.min(top_at_end))
    }

    /// Returns the row that is first in view when the view is at the end.
    fn top_at_end(&self, items: &mut [TranscriptItem]) -> RowPosition {
        let end = RowPosition { item: items.len(), row: 0 };
        self.position_above(items, end, self.area.height.into())
    }

    /// Goes `distance` rows up from `start`, but no further than the first row.
    fn position_above(&self, items: &mut [TranscriptItem], start: RowPosition, mut distance: usize) -> RowPosition {
        let RowPosition { mut item, mut row } = start;
        while distance > row && item > 0 {
            distance -= row;
            item -= 1;
            row = items[item].rows(self.area.width.into()).len();
        }
        RowPosition { item, row: row.saturating_sub(distance) }
    }

    /// Goes `distance` rows down from `start`, but no further than the last row.
    fn position_below(&self, items: &mut [TranscriptItem], start: RowPosition, distance: usize) -> RowPosition {
        self.rows_from(items, start).take(distance + 1).last().map_or(start, |(position, _)| position)
    }
}
