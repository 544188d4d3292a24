//! The fuzzer's checks and a few more, run on seeded random texts as ordinary tests.
#![allow(clippy::disallowed_methods, reason = "this code stands in for the user")]

use kinglet_base::{ChangeSet, FileChange, ProjectPath, Text};
use kinglet_tui::render::Markdown;
use kinglet_workspace::{Authority, Direction, Gate, Places, Workspace};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Reads the fuzzer's dictionary, whose first line is a comment.
fn tokens() -> Vec<String> {
    include_str!("../tokens.dict").lines().skip(1).map(unescape).collect()
}

/// Reads a quoted token, in which `\x` and two hex digits stand for a byte.
fn unescape(line: &str) -> String {
    let mut parts = line.trim_matches('"').split("\\x");
    let mut bytes = Vec::from(parts.next().unwrap());
    for part in parts {
        let (digits, rest) = part.split_at(2);
        bytes.push(u8::from_str_radix(digits, 16).unwrap());
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).unwrap()
}

fn text() -> impl Strategy<Value = String> {
    vec(prop_oneof![3 => select(tokens()), 2 => "[ -~]", 1 => "\\PC{0,3}"], 0..24).prop_map(|pieces| pieces.concat())
}

fn saved_file() -> impl Strategy<Value = Vec<u8>> {
    let pieces: Vec<&[u8]> = vec![b"a", b"b", b"\n", b"\r\n", b"\r", b"\xEF\xBB\xBF", b"\xE9", b"\t"];
    vec(select(pieces), 0..20).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn no_reply_command_line_or_file_panics_a_parser(text in text()) {
        crate::check(&text);
    }

    #[test]
    fn any_split_of_a_stream_reads_alike(text in text(), size in 1..9usize) {
        let characters: Vec<char> = text.chars().collect();
        let pieces: Vec<String> = characters.chunks(size).map(|piece| piece.iter().collect()).collect();
        let from_pieces = crate::thought_and_answer(pieces.iter().map(String::as_str));
        prop_assert_eq!(from_pieces, crate::thought_and_answer([&*text]));
        let mut markdown = Markdown::default();
        let shown: Vec<_> = pieces.iter().flat_map(|piece| markdown.push(piece)).collect();
        prop_assert_eq!(format!("{:?}", [shown, markdown.open()].concat()), format!("{:?}", Markdown::whole(&text)));
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn undo_restores_the_bytes_after_any_edits(
        original in saved_file(),
        edits in vec(proptest::option::weighted(0.8, text()), 1..4),
    ) {
        let home = tempfile::tempdir().unwrap();
        let path = ProjectPath::new("project/a.txt").unwrap();
        std::fs::create_dir_all(home.path().join("root/project")).unwrap();
        std::fs::write(home.path().join("root/project/a.txt"), &original).unwrap();
        let workspace = Workspace::open(&home.path().join("root"), Places::inside(home.path())).unwrap();
        let permit = |changes| Gate::default().write(Authority::of_user(), changes, || false).unwrap();
        let mut versions = Vec::new();
        for edit in edits {
            let before = workspace.read(&path).unwrap();
            let text = Text::new(before.clone().unwrap_or_default()).unwrap();
            let after = edit.and_then(|new| text.edited(&format!("{new}{}", text.view().replace('a', "x"))));
            if after != before {
                let change = FileChange { path: path.clone(), before: before.clone(), after };
                workspace.apply(permit(ChangeSet(vec![change])), "edit").unwrap();
                versions.push(before);
            }
        }
        while let Some(reversal) = workspace.next_reversal(Direction::Undo).unwrap() {
            workspace.reverse(&reversal, permit(reversal.changes.clone())).unwrap();
            prop_assert_eq!(Some(workspace.read(&path).unwrap()), versions.pop());
        }
        prop_assert_eq!(workspace.read(&path).unwrap(), Some(original));
    }
}
