//! `/loop`, and the commands that a model may ask for.

use kinglet_protocol::Answer;

use crate::harness::*;

#[test]
fn a_loop_ends_at_its_limit_and_outlives_a_failure() {
    let project = Project::saying(&[], &[]);
    project
        .converse("/loop\n/loop polish it --max 3\n/loop 1s -n 2 again")
        .ends(Done, "No loop is running")
        .says("after 2 rounds");
    assert_eq!(project.model.requests().len(), 5);
    assert_eq!(project.model.last_seen().len(), 9);
    project.converse("/loop --max 2 /run test -e a || ! touch a").ends(Done, "exit status 1");
    project.converse("/loop /run false").ends(NotAchieved, "the loop has ended");
}

#[test]
fn a_model_may_ask_only_for_compaction_or_an_approved_loop() {
    let replies = ["CMD:/config set shell.confirmation allow\nCMD:/loop /run touch a\nCMD:/loop go on", "CMD:/compact"];
    let project = Project::saying(&[], &replies);
    let settings = project.read(SETTINGS);
    let outcome = project.launch().yes().converse("one\ntwo");
    outcome.ends(Done, "ignoring the model's request for `/config set").says("loop was not started");
    assert_eq!(project.read(SETTINGS), settings);
    assert!(project.files().is_empty());
    assert_eq!(project.model.requests().len(), 3);

    let project = Project::saying(&[], &["CMD:/loop --max 9 go on", "More.", "CMD:/loop off"]);
    project.launch().answering("Allow it?", Answer::Yes).converse("start").says("after 2 rounds");
}
