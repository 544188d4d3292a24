//! The commands for editing by hand.

use kinglet_protocol::Answer;

use crate::harness::*;

const LIST: (&str, &str) = ("list.txt", "one\r\ntwo\r\nthree\r\n");

/// Makes a project whose model always says `reply`.
fn replying(reply: &'static str, files: &[(&str, &str)]) -> Project {
    Project::new(files, ScriptedModel::new(WINDOW, move |_| saying(reply)))
}

#[test]
fn a_block_that_matches_nothing_shows_the_nearest_lines() {
    let project = replying("<<<<<<< SEARCH\n    return a - c\n=======\n    return a + b\n>>>>>>> REPLACE", &[BUGGY]);
    project.launch().yes().converse("mend it\n/patch calc.py code\n").says("return a - b");
    project.write("calc.py", BUGGY.1.replace("- b", "- c"));
    project.launch().yes().converse("mend it\n/patch calc.py code\n");
    assert_eq!(project.read("calc.py"), MENDED);
}

#[test]
fn lines_are_replaced_and_inserted_with_the_files_own_endings() {
    for (command, expected) in [
        ("/edit list.txt 2   2", "one\r\n  2\r\nthree\r\n"),
        ("/edit list.txt 1-2 code", "new\r\nthree\r\n"),
        ("/edit list.txt 3 code", "one\r\ntwo\r\nnew\r\nthree\r\n"),
        ("/edit list.txt code", "new\r\n"),
        ("/insert list.txt 1 zero", "zero\r\none\r\ntwo\r\nthree\r\n"),
        ("/insert list.txt 4 code", "one\r\ntwo\r\nthree\r\nnew\r\n"),
        ("/insert list.txt 5 code", LIST.1),
        ("/save list.txt code -aa", "new\r\none\r\ntwo\r\nthree\r\n"),
        ("/save list.txt code overwrite\n/undo", LIST.1),
    ] {
        let project = replying("Try:\n```\nnew\n```", &[LIST]);
        let outcome = project.launch().yes().converse(&format!("ask\n{command}\n"));
        assert_eq!(project.read(LIST.0), expected, "{command}: {outcome:?}");
    }
}

#[test]
fn code_for_any_line_of_a_missing_file_creates_it() {
    let project = replying("```\nnew\n```", &[]);
    project.launch().yes().converse("ask\n/edit new.txt 7 code\n").ends(Done, "Changed new.txt");
    assert_eq!(project.read("new.txt"), "new\n");
}

#[test]
fn saving_and_backing_up_lose_nothing() {
    let project = replying("```\nfirst\n```\nand\n```\nsecond\n```", &[LIST]);
    project.converse("ask\n/save a.txt b.txt code\n/save list.txt code\n/save list.txt code add-suffix\n");
    let saved = ["a.txt", "b.txt", "list.txt", "list_1.txt"].map(|name| project.read(name));
    assert_eq!(saved, ["first\n", "second\n", LIST.1, "first\n"]);

    project.converse("/bkup save a.txt\n/edit a.txt 1 x\n/bkup save a.txt\n/edit a.txt 1 y\n/bkup restore a.txt\n");
    assert_eq!(["a.txt", "a.txt.bkup", "a.txt.bkup(1)"].map(|name| project.read(name)), ["x\n", "x\n", "first\n"]);
    project.prompt("/bkup restore b.txt").ends(NotAchieved, "there is no b.txt.bkup").changes_nothing();
}

#[test]
fn a_key_file_is_not_given_to_a_model_to_rewrite() {
    let project = replying("HOST=b", &[(".env", "HOST=a\n")]);
    for command in ["/fix .env 1 use b", "/patch .env use b"] {
        project.launch().yes().prompt(command).ends(NotAchieved, "may hold secrets").changes_nothing();
    }
    assert!(project.model.requests().is_empty());
}

#[test]
fn the_agent_is_told_when_the_user_alters_its_change() {
    let project = Project::agent(&[BUGGY], [editing("calc.py", "a - b", "a * b")]);
    project
        .launch()
        .no_verify()
        .answering("Apply this", Answer::Edit)
        .answering("calc.py", Answer::Typed(MENDED.to_owned()))
        .answering("Apply this", Answer::Yes)
        .prompt("mend add");
    assert_eq!(project.read("calc.py"), MENDED);
    assert!(project.model.last_seen().concat().contains("The user altered your change"));
}

#[test]
fn single_hunks_of_a_change_can_be_kept() {
    let old = "a\n1\n2\n3\n4\n5\n6\n7\nb\n1\n2\n3\n4\n5\n6\n7\nc\n";
    let project =
        replying("```\nA\nA\n1\n2\n3\n4\n5\n6\n7\nB\n1\n2\n3\n4\n5\n6\n7\n```", &[("n.txt", &from_windows(old))]);
    project
        .launch()
        .answering("Hunks", Answer::Hunks)
        .answering("Keep hunk 1 of 3? [y/N]", Answer::Yes)
        .answering("Keep hunk 2 of 3?", Answer::No)
        .answering("Keep hunk 3 of 3?", Answer::Yes)
        .answering("Apply this", Answer::Yes)
        .converse("ask\n/edit n.txt code")
        .ends(Done, "not been tested without the others");
    assert_eq!(project.read("n.txt"), from_windows(&old.replace("a\n", "A\nA\n").replace("c\n", "")));
}
