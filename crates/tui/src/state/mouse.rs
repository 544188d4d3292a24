//! What the mouse does: the wheel scrolls, a drag selects and copies, and a click opens or closes a fold.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};

use super::ScreenState;
use crate::clipboard;
use crate::selection::{CellPosition, MouseSelection};

/// One notch of the wheel scrolls this many rows.
const WHEEL_ROWS: isize = 3;

impl ScreenState {
    pub(super) fn handle_mouse(&mut self, mouse: MouseEvent) {
        match mouse.kind {
            MouseEventKind::ScrollUp => self.scroll(-WHEEL_ROWS),
            MouseEventKind::ScrollDown => self.scroll(WHEEL_ROWS),
            MouseEventKind::Down(MouseButton::Left) => self.start_selection(mouse),
            MouseEventKind::Drag(MouseButton::Left) => self.extend_selection(mouse),
            MouseEventKind::Up(MouseButton::Left) => self.finish_selection(),
            _ => {}
        }
    }

    fn start_selection(&mut self, mouse: MouseEvent) {
        let is_in_transcript = self.viewport.area.contains((mouse.column, mouse.row).into());
        self.selection = match self.nearest_cell(mouse) {
            Some(cell) if is_in_transcript => Some(MouseSelection { anchor: cell, head: cell }),
            _ => None,
        };
    }

    /// Moves the selection's head to the pointer, and scrolls if that is above or below the transcript.
    fn extend_selection(&mut self, mouse: MouseEvent) {
        let Some(selection) = self.selection else { return };
        let area = self.viewport.area;
        self.viewport.pin(self.transcript.items());
        if mouse.row < area.top() {
            self.scroll(-1);
        } else if mouse.row >= area.bottom() {
            self.scroll(1);
        }
        self.selection = self.nearest_cell(mouse).map(|head| MouseSelection { head, ..selection });
    }

    /// Copies what was selected. If the pointer has not moved, it was a click, which toggles a fold.
    fn finish_selection(&mut self) {
        let items = self.transcript.items();
        let Some(selection) = self.selection else { return };
        if selection.anchor == selection.head {
            self.viewport.pin(items);
            if let Some(item) = items.get_mut(selection.first_row().item) {
                item.toggle_fold();
            }
        } else {
            let text = selection.text(self.viewport.rows_from(items, selection.first_row()));
            self.notice = Some(clipboard::copy(&text, &mut std::io::stdout()));
        }
        // Selecting pinned the view. Scrolling by zero rows unpins it if it is still at the end of the transcript.
        self.scroll(0);
    }

    /// Finds the cell of the transcript that is nearest to the pointer.
    fn nearest_cell(&mut self, mouse: MouseEvent) -> Option<CellPosition> {
        let rows = self.viewport.visible_rows(self.transcript.items());
        let area = self.viewport.area;
        let column = usize::from(mouse.column.saturating_sub(area.x));
        let row_index = usize::from(mouse.row.saturating_sub(area.y));
        match rows.get(row_index) {
            Some((position, _)) => Some(CellPosition { row: *position, column }),
            None => rows.last().map(|(position, _)| CellPosition { row: *position, column: area.width.into() }),
        }
    }
}
