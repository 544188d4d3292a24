use super::*;
use crate::terminal::Terminal;

#[test]
fn a_loop_ends_at_its_limit_and_outlives_a_failure() {
    let (mock, project) = saying(&[], &[]);
    project
        .converse("/loop\n/loop polish it --max 3\n/loop 1s -n 2 again")
        .ends(0, "No loop is running")
        .ends(0, "after 2 rounds");
    assert_eq!((mock.chats().len(), mock.last_seen().len()), (5, 9));
    project.converse("/loop --max 2 /run test -e a || ! touch a").ends(0, "exit status 1");
    project.converse("/loop /run false").ends(1, "the loop has ended");
}

#[test]
fn a_timed_loop_is_watched_and_ended_while_it_waits() {
    let (mock, project) = saying(&[], &["First."]);
    let mut terminal = Terminal::sized(&project, &[], 80, 24);
    terminal.sees("Ready").types("/loop 1h is it green\r").sees("Round 2 starts").types("/loop \r").sees("1 done");
    terminal.types("meanwhile\r").sees("Done.").types("/loop-cancel \r").sees("after 1 round");
    assert_eq!(mock.last_seen(), ["is it green", "First.", "meanwhile"]);
}

#[test]
fn a_model_may_ask_only_for_compaction_or_an_approved_loop() {
    let replies = ["CMD:/config set shell.confirmation allow\nCMD:/loop /run touch a\nCMD:/loop go on", "CMD:/compact"];
    let (mock, project) = saying(&[], &replies);
    let before = project.read(SETTINGS);
    project
        .piping(&["--yes"], "one\ntwo")
        .ends(0, "ignoring the model's request for `/config set")
        .ends(0, "loop was not started");
    assert!(project.read(SETTINGS) == before && project.files().is_empty() && mock.chats().len() == 3);

    let (_mock, project) = saying(&[], &["CMD:/loop --max 9 go on", "More.", "CMD:/loop off"]);
    let mut terminal = Terminal::sized(&project, &[], 80, 24);
    terminal.sees("Ready").types("start\r").sees("Allow it?").types("y").sees("after 2 rounds");
}
