//! What keys, pastes and the mouse do.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use kinglet_core::listed;
use std::time::Duration;

use crate::app::{App, Core};
use crate::clipboard;
use crate::dialog::Reaction;
use crate::input::Draft;
use crate::popup::Popup;
use crate::selection::{Point, Selection};

/// A question that opens in the middle of a sentence gets no key until the user has paused for this long.
const TYPING_PAUSE: Duration = Duration::from_millis(800);
const WHEEL_ROWS: isize = 3;
const AGAIN_TO_LEAVE: &str = "Ctrl+C again, or Ctrl+D, leaves";

/// Windows reports AltGr, with which many keyboards type `@` or `{`, as Ctrl and Alt.
fn without_alt_gr(key: KeyEvent) -> KeyEvent {
    let alt_gr = KeyModifiers::CONTROL | KeyModifiers::ALT;
    let is_typed = key.modifiers.contains(alt_gr) && key.code.as_char().is_some_and(|it| !it.is_ascii_alphabetic());
    if is_typed { KeyEvent { modifiers: key.modifiers - alt_gr, ..key } } else { key }
}

impl App {
    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Key(key) => self.key(without_alt_gr(key)),
            Event::Mouse(mouse) => self.mouse(mouse),
            Event::Paste(text) => {
                self.dialog.as_mut().and_then(|dialog| dialog.field()).unwrap_or(&mut self.input).paste(&text);
                self.popup.take_if(|popup| !matches!(popup, Popup::Tasks));
            }
            Event::Resize(..) => self.selection = None,
            Event::FocusGained | Event::FocusLost => {}
        }
    }

    fn key(&mut self, key: KeyEvent) {
        let (notice, page) = (self.notice.take(), (self.viewport.area.height as isize - 2).max(1));
        let is_mid_sentence =
            !self.input.is_empty() && self.input.last_key.is_some_and(|it| it.elapsed() < TYPING_PAUSE);
        self.selection = None;
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char('c'), true) => self.back_out(notice.as_deref() == Some(AGAIN_TO_LEAVE)),
            (KeyCode::Char('z'), true) => kinglet_workspace::platform::suspend_job(),
            (KeyCode::Char('o'), true) => self.transcript.toggle_folds(),
            (KeyCode::PageUp, _) => self.scroll(-page),
            (KeyCode::PageDown, _) => self.scroll(page),
            (KeyCode::Up, _) if !key.modifiers.is_empty() => self.scroll(-1),
            (KeyCode::Down, _) if !key.modifiers.is_empty() => self.scroll(1),
            (KeyCode::Home, true) => self.viewport.go_to_start(self.transcript.items()),
            (KeyCode::End, true) => self.viewport.follow(),
            (code, _)
                if self.dialog.as_ref().is_some_and(|it| it.takes(key))
                    && (!is_mid_sentence || code == KeyCode::Esc) =>
            {
                match self.dialog.as_mut().and_then(|dialog| dialog.key(key)) {
                    Some(Reaction::Answer(answer)) => self.answer(answer),
                    Some(Reaction::Interrupt) => self.interrupt(),
                    None => {}
                }
            }
            _ if self.popup_takes(key) => {}
            _ => self.input_key(key),
        }
    }

    fn scroll(&mut self, rows: isize) {
        self.viewport.scroll(self.transcript.items(), rows);
    }

    /// Ctrl+C undoes the innermost thing, and at last leaves.
    fn back_out(&mut self, was_warned: bool) {
        if let Core::Busy(..) = self.core {
            self.interrupt();
        } else if matches!(self.popup.take(), Some(Popup::Palette(_) | Popup::History(_) | Popup::Tasks)) {
            self.notice = None;
        } else if !self.input.is_empty() {
            self.input.shelve();
        } else if was_warned {
            self.leave();
        } else {
            self.notice = Some(AGAIN_TO_LEAVE.to_owned());
        }
    }

    fn popup_takes(&mut self, key: KeyEvent) -> bool {
        let Some(mut popup) = self.popup.take() else { return false };
        let is_enter = key.code == KeyCode::Enter && key.modifiers.is_empty();
        let accepts = is_enter || key.code == KeyCode::Tab;
        match &mut popup {
            _ if key.code == KeyCode::Esc => return true,
            Popup::Completion(completion) if accepts && (!is_enter || completion.is_wanted()) => {
                let text = completion.text();
                self.input.replace(&completion.word, &text);
                if is_enter && self.input.text() == text && runs_alone(text.trim_end()) {
                    self.input.set(text.trim_end());
                    return false;
                }
                self.suggest(false);
                return true;
            }
            Popup::Palette(menu) if accepts => {
                match menu.label().map(str::to_owned) {
                    Some(name) if is_enter && runs_alone(&name) => {
                        self.submit(Draft { shown: name.clone(), whole: name })
                    }
                    Some(name) => {
                        self.input.shelve();
                        self.input.set(&format!("{name} "));
                    }
                    None => {}
                }
                return true;
            }
            Popup::History(menu) if accepts => {
                if let Some(entry) = menu.label() {
                    self.input.shelve();
                    self.input.set(entry);
                }
                return true;
            }
            Popup::Completion(completion) => {
                if !completion.menu.steer(key) {
                    return false;
                }
                completion.was_steered = true;
            }
            Popup::Palette(menu) | Popup::History(menu) => menu.key(key),
            Popup::Tasks => {}
        }
        !matches!(self.popup.insert(popup), Popup::Tasks)
    }

    fn input_key(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Esc, _) if matches!(self.core, Core::Busy(..)) => self.interrupt(),
            (KeyCode::Esc, _) => self.viewport.follow(),
            (KeyCode::Char('d'), true) if self.input.is_empty() => self.leave(),
            (KeyCode::Char('l'), true) => {
                self.transcript.clear();
                self.viewport.follow();
                self.needs_repaint = true;
            }
            (KeyCode::Char('p'), true) => self.popup = Some(Popup::palette()),
            (KeyCode::Char('r'), true) => self.popup = Some(Popup::history(&self.input.history)),
            (KeyCode::Char('t'), true) => self.popup = self.popup.is_none().then_some(Popup::Tasks),
            (KeyCode::Char('v'), true) => match clipboard::paste() {
                Ok(text) => self.input.paste(&text),
                Err(why) => self.notice = Some(why),
            },
            (KeyCode::Char('g'), true) => {
                if let Some(text) = self.edit("message.md", &self.input.whole()) {
                    self.input.set(text.trim_end());
                }
            }
            (KeyCode::Tab, _) => {
                self.suggest(true);
                if matches!(&self.popup, Some(Popup::Completion(it)) if it.menu.choices.len() == 1) {
                    self.popup_takes(key);
                }
            }
            (KeyCode::Enter, _) if key.modifiers.is_empty() => {
                self.input.enter().into_iter().for_each(|draft| self.submit(draft));
            }
            _ => {
                self.input.key(key);
                self.suggest(false);
            }
        }
    }

    /// A recalled command opens nothing, so that Up goes on through the history.
    pub fn suggest(&mut self, is_asked_for: bool) {
        let is_free = matches!(self.popup, None | Some(Popup::Completion(_))) && self.dialog.is_none();
        if is_asked_for || (is_free && !self.input.is_recalled()) {
            self.popup = self.completer.complete(&self.input.before_cursor(), is_asked_for).map(Popup::Completion);
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let area = self.viewport.area;
        match mouse.kind {
            MouseEventKind::ScrollUp => self.scroll(-WHEEL_ROWS),
            MouseEventKind::ScrollDown => self.scroll(WHEEL_ROWS),
            MouseEventKind::Down(MouseButton::Left) => {
                let point = self.point(mouse).filter(|_| area.contains((mouse.column, mouse.row).into()));
                self.selection = point.map(|point| Selection { anchor: point, head: point });
            }
            MouseEventKind::Drag(MouseButton::Left) if self.selection.is_some() => {
                self.viewport.hold(self.transcript.items());
                if !(area.top()..area.bottom()).contains(&mouse.row) {
                    self.scroll(if mouse.row < area.top() { -1 } else { 1 });
                }
                self.selection = self.selection.zip(self.point(mouse)).map(|(old, head)| Selection { head, ..old });
            }
            MouseEventKind::Up(MouseButton::Left) => {
                let (Some(selection), items) = (self.selection, self.transcript.items()) else { return };
                if selection.anchor == selection.head {
                    self.viewport.hold(items);
                    items.get_mut(selection.start().0).into_iter().for_each(|item| item.unfold(|is_open| !is_open));
                } else {
                    let text = selection.text(self.viewport.from(items, selection.start()));
                    self.notice = Some(clipboard::copy(&text, &mut std::io::stdout()));
                }
                self.scroll(0);
            }
            _ => {}
        }
    }

    /// The nearest point of the transcript.
    fn point(&mut self, mouse: MouseEvent) -> Option<Point> {
        let (rows, area) = (self.viewport.rows(self.transcript.items()), self.viewport.area);
        let column = usize::from(mouse.column.saturating_sub(area.x));
        match rows.get(usize::from(mouse.row.saturating_sub(area.y))) {
            Some((place, _)) => Some((*place, column)),
            None => rows.last().map(|(place, _)| (*place, area.width.into())),
        }
    }
}

fn runs_alone(word: &str) -> bool {
    listed().any(|command| word.strip_prefix('/') == Some(command.name) && !command.needs_arguments)
}
