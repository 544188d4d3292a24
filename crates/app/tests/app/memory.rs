//! The notes that are kept about a project, and their file.

use std::fs;

use crate::harness::*;

#[test]
fn notes_begin_each_conversation_within_a_budget() {
    let project = Project::counting(&[]);
    let system_prompt = || project.model.last_request().contents().remove(0);
    let twice = "/memory add convention: Prices are in cents\n/remember PRICES are in cents";
    project.converse(twice).ends(Done, "already");
    project.converse("/memory\nhello").prints("convention");
    assert!(system_prompt().ends_with("- convention: Prices are in cents"), "{}", system_prompt());

    let padding = "is long ".repeat(20);
    let facts: String = (0..50).map(|number| format!("/memory add fact {number} {padding}\n")).collect();
    project.converse(&facts);
    project.converse("/memory forget fact").ends(BadUsage, "fits 50 notes");
    project.converse("/memory forget fact 49\n/memory forget 1\nhello").ends(Done, "Forgot: Prices");
    assert!(system_prompt().contains("fact 48") && !system_prompt().contains("fact 49"));
    assert!(system_prompt().contains("older notes are left out"));

    project.settings("memory.enabled = false");
    project.converse("hello");
    assert!(!system_prompt().contains("fact"));
}

#[test]
fn a_damaged_store_is_set_aside_and_a_later_one_is_left_alone() {
    let project = Project::counting(&[]);
    project.converse("/memory add one");
    let file = project.stored_files("/memory.json").remove(0);
    fs::write(&file, from_windows(&fs::read_to_string(&file).unwrap())).unwrap();
    project.converse("/memory").prints("one");

    for damaged in ["{\"notes\": [\"precious", "[\"rare\"]"] {
        fs::write(&file, damaged).unwrap();
        project.converse("/memory add two\n/memory").ends(Done, "memory was damaged").prints("two");
    }
    assert!(project.stored().contains("precious") && project.stored().contains("rare"));

    fs::write(&file, "{\"version\": 2}").unwrap();
    project.converse("/memory add three").ends(NotAchieved, "a later Kinglet");
    assert_eq!(fs::read_to_string(&file).unwrap(), "{\"version\": 2}");
}
