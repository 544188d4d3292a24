//! What must hold for any text, shared by the fuzzer and the property tests.

#[cfg(test)]
mod properties;

use kinglet_base::{ProjectPath, Text};
use kinglet_model::{ChatEvent, Host, ThoughtSplitter, reading};
use kinglet_runner::{FrameLocator, report};
use kinglet_tui::render::{self, Markdown};
use kinglet_workspace::edit::{self, Replacement};
use kinglet_workspace::{CommandOutput, ExitReason, elision};
use std::path::Path;

/// Panics if a parser does, or if one gives what it must not.
pub fn check(text: &str) {
    kinglet_app::parse_every_way(text);
    as_reply(text);
    as_edit(text);
    as_code(text);
    as_test_output(text);
    as_text_to_show(text);
    let _ = text.parse::<Host>();
}

fn as_reply(text: &str) {
    for is_cut in [false, true] {
        let reading = reading::read(text, "fix it", is_cut, &|name| ["read", "edit"].contains(&name));
        assert!(text.get(reading.span).is_some());
    }
    let _ = reading::value(text);
    let _ = reading::arguments(text);
    let _ = reading::code_blocks(text);
    let _ = reading::text_edits(text);
    let _ = reading::claims_changes(text);
    let _ = reading::asks_for_change(text);
    for position in [reading::possible_call(text), reading::loop_start(text)] {
        assert!(position.is_none_or(|position| text.is_char_boundary(position)));
    }
    let (first_half, second_half) = text.split_at(text.floor_char_boundary(text.len() / 2));
    assert_eq!(thought_and_answer([first_half, second_half]), thought_and_answer([text]));
}

/// Reads `text` as a file, its old text and the new, parted by `|`.
fn as_edit(text: &str) {
    let mut parts = text.splitn(3, '|');
    let [file, old, new] = std::array::from_fn(|_| parts.next().unwrap_or_default());
    let _ = elision::placeholder(file, new);
    let _ = elision::lines_lost(file, new);
    let Some(file) = Text::new(file.into()) else { return };
    assert_eq!(file.edited(file.view()).as_deref(), Some(file.bytes()));
    let replacement = Replacement { old: old.into(), new: new.into(), ..Default::default() };
    if let Ok(edited) = edit::apply(file.view(), &[replacement]) {
        let _ = file.edited(&edited);
    }
}

fn as_code(text: &str) {
    let _ = kinglet_lang::plain_commands(text);
    let _ = kinglet_index::chart::Chart::read(text);
    let _ = kinglet_index::search_terms(text);
}

fn as_test_output(text: &str) {
    let files = ProjectPath::new("a.py").into_iter().collect();
    let locator = FrameLocator::new(Path::new("/p"), &ProjectPath::default(), files);
    let outcome = CommandOutput { ending: ExitReason::Exited(1), output: text.to_owned(), elapsed: Default::default() };
    report(outcome, false, &locator);
}

fn as_text_to_show(text: &str) {
    let _ = render::diff(text);
    let _ = Markdown::whole(text);
    assert!(!render::printable(text).contains(['\x1b', '\x07']));
}

/// Splits a reply that arrives in `pieces` into the model's thought and its answer.
fn thought_and_answer<'t>(pieces: impl IntoIterator<Item = &'t str>) -> (String, String) {
    let mut splitter = ThoughtSplitter::default();
    let mut events: Vec<ChatEvent> = pieces.into_iter().flat_map(|piece| splitter.push(piece)).collect();
    events.extend(splitter.finish());
    let mut thought = String::new();
    let mut answer = String::new();
    for event in events {
        match event {
            ChatEvent::Thinking(text) => thought += &text,
            ChatEvent::Text(text) => answer += &text,
            ChatEvent::Reading { .. } => {}
        }
    }
    (thought, answer)
}
