//! What must hold for any text, shared by the fuzzer and the property tests.

#[cfg(test)]
mod properties;

use kinglet_base::{ProjectPath, Text};
use kinglet_model::{ChatEvent, Host, ThoughtSplitter, reading};
use kinglet_runner::{Locator, report};
use kinglet_tui::render::{self, Markdown};
use kinglet_workspace::edit::{self, Replacement};
use kinglet_workspace::{Ending, Outcome, elision};
use std::path::Path;

/// Panics if a parser does, or if one gives what it must not.
pub fn check(text: &str) {
    kinglet_core::parse_every_way(text);
    as_reply(text);
    as_edit(text);
    let _ = (text.parse::<Host>(), kinglet_lang::plain_commands(text), kinglet_index::chart::Chart::read(text));
    let _ = (kinglet_index::search_terms(text), render::diff(text), Markdown::whole(text));
    let locator =
        Locator::new(Path::new("/p"), &ProjectPath::default(), ProjectPath::new("a.py").into_iter().collect());
    report(
        Outcome { ending: Ending::Exited(1), output: text.to_owned(), elapsed: Default::default() },
        false,
        &locator,
    );
    assert!(!render::printable(text).contains(['\x1b', '\x07']));
    let halves = text.split_at(text.floor_char_boundary(text.len() / 2));
    assert_eq!(thought_and_answer([halves.0, halves.1]), thought_and_answer([text]));
}

fn as_reply(text: &str) {
    for is_cut in [false, true] {
        let reading = reading::read(text, "fix it", is_cut, &|name| ["read", "edit"].contains(&name));
        assert!(text.get(reading.span).is_some());
    }
    let _ = (reading::value(text), reading::arguments(text), reading::code_blocks(text), reading::text_edits(text));
    let _ = (reading::claims_changes(text), reading::asks_for_change(text));
    assert!(
        [reading::possible_call(text), reading::loop_start(text)]
            .into_iter()
            .flatten()
            .all(|at| text.is_char_boundary(at))
    );
}

/// A file, its old text and the new, parted by `|`.
fn as_edit(text: &str) {
    let mut parts = text.splitn(3, '|');
    let [file, old, new] = std::array::from_fn(|_| parts.next().unwrap_or_default());
    let _ = (elision::placeholder(file, new), elision::lines_lost(file, new));
    let Some(file) = Text::new(file.into()) else { return };
    assert_eq!(file.edited(file.view()).as_deref(), Some(file.bytes()));
    let _ = edit::apply(file.view(), &[Replacement { old: old.into(), new: new.into(), ..Default::default() }])
        .map(|it| file.edited(&it));
}

fn thought_and_answer<'t>(pieces: impl IntoIterator<Item = &'t str>) -> (String, String) {
    let (mut splitter, mut split) = (ThoughtSplitter::default(), (String::new(), String::new()));
    let events = Vec::from_iter(pieces.into_iter().flat_map(|piece| splitter.push(piece)));
    for event in events.into_iter().chain(splitter.finish()) {
        match event {
            ChatEvent::Thinking(text) => split.0 += &text,
            ChatEvent::Text(text) => split.1 += &text,
            ChatEvent::Reading { .. } => {}
        }
    }
    split
}
