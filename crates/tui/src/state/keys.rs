//! What the keys do.
//!
//! A key goes to the first of these that takes it: the global shortcuts, the dialog, the popup, the input.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use std::time::Duration;

use super::ScreenState;
use crate::completion::Completion;
use crate::dialog::DialogOutcome;
use crate::input::Submission;
use crate::menu::Menu;
use crate::popup::Popup;
use crate::{clipboard, terminal};

/// If a dialog opens while the user is typing, keys other than Esc keep going to the input until the user has paused
/// for this long. Otherwise a letter of the message could answer the question by accident.
const TYPING_PAUSE: Duration = Duration::from_millis(800);
/// PageUp and PageDown keep this many rows of the last page in view.
const PAGE_OVERLAP_ROWS: isize = 2;
const AGAIN_TO_LEAVE: &str = "Ctrl+C again, or Ctrl+D, leaves";

impl ScreenState {
    pub(super) fn handle_key(&mut self, key: KeyEvent) {
        let key = without_alt_gr(key);
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        let was_warned = self.notice.take().as_deref() == Some(AGAIN_TO_LEAVE);
        let page_rows = (self.viewport.area.height as isize - PAGE_OVERLAP_ROWS).max(1);
        self.selection = None;
        match key.code {
            KeyCode::Char('c') if has_control => self.back_out(was_warned),
            KeyCode::Char('z') if has_control => terminal::suspend(),
            KeyCode::Char('o') if has_control => self.transcript.toggle_folds(),
            KeyCode::Char('v') if has_control => self.paste_from_clipboard(),
            KeyCode::PageUp => self.scroll(-page_rows),
            KeyCode::PageDown => self.scroll(page_rows),
            KeyCode::Up if !key.modifiers.is_empty() => self.scroll(-1),
            KeyCode::Down if !key.modifiers.is_empty() => self.scroll(1),
            KeyCode::Home if has_control => self.viewport.go_to_start(self.transcript.items()),
            KeyCode::End if has_control => self.viewport.follow(),
            _ => self.route_key(key),
        }
    }

    /// Handles Ctrl+C, which does the first of these that applies: interrupt the backend, close the popup, clear the
    /// input, exit. Exiting takes two presses in a row, and `was_warned` is set on the second.
    fn back_out(&mut self, was_warned: bool) {
        if self.backend.is_busy() {
            self.interrupt();
            return;
        }
        // The user may not have opened the completion popup, so the same press closes it and goes on to the next step.
        let closed_popup = self.popup.take();
        if matches!(closed_popup, Some(Popup::Palette(_) | Popup::History(_) | Popup::Tasks)) {
            self.notice = None;
        } else if !self.input.is_empty() {
            self.input.move_to_history();
        } else if was_warned {
            self.leave();
        } else {
            self.notice = Some(AGAIN_TO_LEAVE.to_owned());
        }
    }

    fn route_key(&mut self, key: KeyEvent) {
        if self.is_for_dialog(key) {
            self.handle_dialog_key(key);
        } else if !self.handle_popup_key(key) {
            self.handle_input_key(key);
        }
    }

    fn is_for_dialog(&self, key: KeyEvent) -> bool {
        let is_mid_sentence = !self.input.is_empty() && self.input.was_used_within(TYPING_PAUSE);
        let is_accepted = self.dialog.as_ref().is_some_and(|dialog| dialog.accepts(key));
        is_accepted && (!is_mid_sentence || key.code == KeyCode::Esc)
    }

    fn handle_dialog_key(&mut self, key: KeyEvent) {
        match self.dialog.as_mut().and_then(|dialog| dialog.handle_key(key)) {
            Some(DialogOutcome::Answer(answer)) => self.answer(answer),
            Some(DialogOutcome::Interrupt) => self.interrupt(),
            None => {}
        }
    }

    /// Returns whether the popup consumed `key`. The popup is taken out of `self`, so it closes unless it is put back.
    fn handle_popup_key(&mut self, key: KeyEvent) -> bool {
        let Some(mut popup) = self.popup.take() else { return false };
        if key.code == KeyCode::Esc {
            return true;
        }
        let is_enter = key.code == KeyCode::Enter && key.modifiers.is_empty();
        let is_tab = key.code == KeyCode::Tab;
        match &mut popup {
            Popup::Completion(completion) if is_tab || (is_enter && completion.takes_enter()) => {
                self.accept_completion(completion, is_enter)
            }
            Popup::Palette(menu) if is_tab || is_enter => {
                self.accept_command(menu, is_enter);
                true
            }
            Popup::History(menu) if is_tab || is_enter => {
                self.accept_history_entry(menu);
                true
            }
            Popup::Completion(completion) => {
                let has_moved = completion.move_cursor(key);
                if has_moved {
                    self.popup = Some(popup);
                }
                has_moved
            }
            Popup::Palette(menu) | Popup::History(menu) => {
                menu.handle_key(key);
                self.popup = Some(popup);
                true
            }
            Popup::Tasks => {
                self.popup = Some(popup);
                false
            }
        }
    }

    /// Inserts the selected completion. Returns whether the key was consumed.
    ///
    /// If Enter completes a command that needs no arguments, the key is not consumed, so it also sends the command.
    fn accept_completion(&mut self, completion: &Completion, is_enter: bool) -> bool {
        let text = completion.replacement();
        self.input.replace_before_cursor(&completion.word, &text);
        if is_enter && self.input.text() == text && self.runs_without_arguments(text.trim_end()) {
            self.input.set_text(text.trim_end());
            return false;
        }
        self.refresh_completion();
        true
    }

    /// Runs the command that is selected in the palette, or starts an input with it.
    fn accept_command(&mut self, palette: &Menu, is_enter: bool) {
        let Some(command) = palette.selected_label() else { return };
        if is_enter && self.runs_without_arguments(command) {
            self.submit(Submission { displayed: command.to_owned(), expanded: command.to_owned() });
        } else {
            self.input.move_to_history();
            self.input.set_text(&format!("{command} "));
        }
    }

    /// Returns whether `word` is a `/command` that is complete by itself.
    fn runs_without_arguments(&self, word: &str) -> bool {
        let name = word.strip_prefix('/');
        self.catalogue.commands().iter().any(|command| name == Some(command.name) && !command.needs_arguments)
    }

    fn accept_history_entry(&mut self, history: &Menu) {
        if let Some(entry) = history.selected_label() {
            self.input.move_to_history();
            self.input.set_text(entry);
        }
    }

    fn handle_input_key(&mut self, key: KeyEvent) {
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match key.code {
            KeyCode::Esc if self.backend.is_busy() => self.interrupt(),
            KeyCode::Esc => self.viewport.follow(),
            KeyCode::Char('d') if has_control && self.input.is_empty() => self.leave(),
            KeyCode::Char('l') if has_control => self.clear_screen(),
            KeyCode::Char('p') if has_control => self.popup = Some(Popup::palette(self.catalogue)),
            KeyCode::Char('r') if has_control => self.popup = Some(Popup::history(self.input.history())),
            KeyCode::Char('t') if has_control => self.toggle_tasks(),
            KeyCode::Char('g') if has_control => self.edit_input_externally(),
            KeyCode::Tab => self.complete_word(key),
            KeyCode::Enter if key.modifiers.is_empty() => self.submit_input(),
            _ => {
                self.input.handle_key(key);
                self.refresh_completion();
            }
        }
    }

    fn clear_screen(&mut self) {
        self.transcript.clear();
        self.viewport.follow();
        self.needs_repaint = true;
    }

    fn toggle_tasks(&mut self) {
        self.popup = if self.popup.is_none() { Some(Popup::Tasks) } else { None };
    }

    fn paste_from_clipboard(&mut self) {
        match clipboard::paste(self.store_image) {
            Ok(text) => self.paste(&text),
            Err(message) => self.notice = Some(message),
        }
    }

    fn edit_input_externally(&mut self) {
        let text = self.input.expanded_text();
        if let Some(edited) = self.edit_externally("message.md", &text) {
            self.input.set_text(edited.trim_end());
        }
    }

    /// Opens the completions of the word at the cursor. A sole candidate is accepted without a second Tab.
    fn complete_word(&mut self, tab: KeyEvent) {
        let completion = self.completer.complete(&self.input.before_cursor());
        let is_unique = completion.as_ref().is_some_and(|completion| completion.menu.items.len() == 1);
        self.popup = completion.map(Popup::Completion);
        if is_unique {
            self.handle_popup_key(tab);
        }
    }

    fn submit_input(&mut self) {
        if let Some(submission) = self.input.handle_enter() {
            self.submit(submission);
        }
    }
}

/// Removes the modifiers from a character typed with AltGr, which Windows reports as Ctrl+Alt.
///
/// Many keyboards need AltGr for `@` or `{`.
fn without_alt_gr(key: KeyEvent) -> KeyEvent {
    let alt_gr = KeyModifiers::CONTROL | KeyModifiers::ALT;
    let is_symbol = key.code.as_char().is_some_and(|character| !character.is_ascii_alphabetic());
    if key.modifiers.contains(alt_gr) && is_symbol {
        KeyEvent { modifiers: key.modifiers - alt_gr, ..key }
    } else {
        key
    }
}
