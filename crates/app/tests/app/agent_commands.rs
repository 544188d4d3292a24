//! `/review`, `/commit` and `/todo`.

use kinglet_base::{ChangeSet, FileChange, ProjectPath};
use kinglet_model::Reply;
use kinglet_protocol::Answer;
use serde_json::json;

use crate::harness::*;

/// Runs a shell command as the user, and returns its output.
fn shell(project: &Project, line: &str) -> String {
    project.converse(&format!("!{line}")).ends(Done, "").stdout
}

fn repository(replies: impl IntoIterator<Item = Reply>) -> Project {
    let project = Project::agent(&[("a", "1\n"), (".env", "A=1\n")], replies);
    shell(&project, "git init -q -b main && git config user.name t && git config user.email t@t");
    shell(&project, "git add . && git commit -qm start");
    project
}

#[test]
fn a_review_sees_new_files_or_only_what_is_staged_and_fails_on_findings() {
    let replies = [
        r#"{"findings": [{"file": "b", "line": "new", "problem": "Off by one."}]}"#,
        "```json\n{\"findings\": []}\n```",
        "Hmm.",
    ];
    let project = repository(replies.map(saying));
    project.prompt("/review").ends(Done, "nothing to review");
    shell(&project, "echo 2 > a; git add a; echo new > b");
    let outcome = project.prompt("/review").ends(NotAchieved, "1 finding");
    assert_eq!(outcome.stdout, "In the model's opinion:\nb:1: Off by one.\n    + new\n");
    project.prompt("/review --staged").ends(Done, "nothing wrong");
    let requests = project.model.requests();
    assert!(requests[0].contents()[0].contains("+new"));
    assert!(!requests[1].contents()[0].contains("+new"));
    project.prompt("/review").ends(NotAchieved, "no verdict");
}

#[test]
fn a_review_reports_callers_left_behind_and_drops_what_the_model_cannot_point_to() {
    let project = repository([saying(r#"{"findings": [{"file": "...", "line": "...", "problem": "..."}]}"#)]);
    project.write("fees.py", "def fee(days):\n    return days\n\ndef due():\n    return 1\n");
    project.write("desk.py", "from fees import due, fee\n\ndef close():\n    return fee(due())\n");
    shell(&project, "git add . && git commit -qm fees");
    project.write("fees.py", "def fee(days, rate):\n    return days * rate\n");
    let outcome = project.launch().no_verify().prompt("/review").ends(NotAchieved, "2 findings");
    let outcome = outcome.prints("due is gone from fees.py").prints("still called the old way at desk.py:4");
    assert!(!outcome.says("Not verified").stdout.contains("opinion"));
}

#[test]
fn a_commit_message_says_only_what_the_diff_does() {
    let project = repository([saying(r#"{"message": "Add a cache for loans"}"#)]);
    project.write("loans.py", "LOAN_DAYS = 21\n");
    shell(&project, "git add . && git commit -qm loans");
    project.write("loans.py", "LOAN_DAYS = 14\n");
    project.launch().yes().prompt("/commit").ends(Done, "Change LOAN_DAYS from 21 to 14 in loans.py");
    project.write("loans.py", "LOAN_DAYS = 14\n\ndef due(day):\n    return day\n");
    shell(&project, "git add loans.py");
    project.write("loans.py", "LOAN_DAYS = 7\n");
    project.launch().yes().prompt("/commit").ends(Done, "Add due to loans.py");
    assert_eq!(project.model.requests().len(), 1);
}

#[test]
fn a_commit_takes_changed_files_and_kinglets_new_ones_and_nothing_private() {
    let message = || saying(r#"{"message": "Add $(touch x) [b]"}"#);
    let write = call("write", json!({"path": "[b]", "content": "$(touch x)"}));
    let project = repository([write, saying("Done."), message(), message()]);
    project.launch().yes().prompt("go").ends(Done, "");
    shell(&project, "echo 2 > a; echo A=2 > .env; touch b a.bak");
    project.prompt("/commit").ends(NeededApproval, "add --yes");
    project.launch().yes().prompt("/commit").ends(Done, "Leaving out .env, a.bak, b");
    assert_eq!(shell(&project, "git show --name-only --format=%s"), "Add $(touch x) [b]\n\n[b]\na\n");
}

#[test]
fn the_task_list_is_kept_with_its_conversation() {
    let updates = [
        json!({"action": "add", "text": "one"}),
        json!({"action": "add", "text": "two"}),
        json!({"action": "done", "id": "1"}),
    ];
    let project = Project::agent(&[], [calling("todo_update", &updates)]);
    project.prompt("go").ends(Done, "");
    assert_eq!(project.launch().continuing().prompt("/todo").stdout, "1. [x] one\n2. [ ] two\n");
    project.converse("/tools").prints("git_pull(remote?)");
}

#[test]
fn a_commit_shows_what_it_takes_and_leaves_and_its_message_can_be_edited() {
    let project = repository([]);
    shell(&project, "git config log.showSignature true; echo 2 > a; git add a; echo 3 > a; echo new > b");
    let outcome = project
        .launch()
        .answering("Commit a as", Answer::Edit)
        .answering("COMMIT_EDITMSG", Answer::Typed("Count to two\n\nOne was too few.\n".to_owned()))
        .answering("Count to two", Answer::Yes)
        .prompt("/commit");
    outcome.ends(Done, "Leaving out what is not staged of a, b").prints("-1\n+2\n").prints("two\n\nOne was too few.");
    assert_eq!(shell(&project, "git log -1 --format=%B").trim(), "Count to two\n\nOne was too few.");
}

#[test]
fn a_commit_names_the_files_that_its_diff_does_not_show() {
    let project = repository([]);
    shell(&project, "echo 2 > a; echo 1 > b; echo b > .kingletignore; git add a b");
    project.prompt("/commit Count").ends(Done, "also takes b, which");
}

#[test]
fn git_applies_a_patch_that_creates_or_removes_an_empty_file() {
    let project = repository([]);
    project.write("gone", "");
    let change = |name: &str, before: Option<&str>, after: Option<&str>| FileChange {
        path: ProjectPath::new(name).unwrap(),
        before: before.map(Into::into),
        after: after.map(Into::into),
    };
    let changes = ChangeSet(vec![
        change("my pkg/__init__.py", None, Some("")),
        change("a", Some("1\n"), Some("2\n")),
        change("gone", Some(""), None),
        change("b", None, Some("new\n")),
    ]);
    project.write("../change.patch", changes.patch());
    shell(&project, "git apply ../change.patch");
    assert_eq!(["my pkg/__init__.py", "a", "b"].map(|name| project.read(name)), ["", "2\n", "new\n"]);
    assert!(!project.has("gone"));
}
