//! `/review`, `/commit`, `/todo` and the git tools.

use serde_json::json;

use crate::mock::*;
use crate::support::Project;

fn git(project: &Project, line: &str) -> String {
    project.converse(&format!("!{line}")).ends(0, "").stdout
}

fn repository(replies: impl IntoIterator<Item = Response>) -> (Mock, Project) {
    let (mock, project) = Mock::agent(&[("a", "1\n"), (".env", "A=1\n")], replies);
    git(
        &project,
        "git init -q -b main && git config user.name t && git config user.email t@t && git add . && git commit -qm start",
    );
    (mock, project)
}

#[test]
fn a_review_sees_new_files_or_only_what_is_staged_and_fails_on_findings() {
    let replies =
        [r#"{"findings": [{"file": "b", "problem": "Off by one."}]}"#, "```json\n{\"findings\": []}\n```", "Hmm."];
    let (mock, project) = repository(replies.map(Response::saying));
    project.run(&["-p", "/review"]).ends(0, "nothing to review");
    git(&project, "echo 2 > a; git add a; echo new > b");
    assert_eq!(project.run(&["-p", "/review"]).ends(1, "1 finding").stdout, "b: Off by one.\n");
    project.run(&["-p", "/review --staged"]).ends(0, "nothing wrong");
    assert_eq!([0, 1].map(|chat| contents(&mock.chats()[chat])[0].contains("+new")), [true, false]);
    project.run(&["-p", "/review"]).ends(1, "no verdict");
}

#[test]
fn a_commit_takes_changed_files_and_kinglets_new_ones_and_nothing_private() {
    let message = || Response::saying(r#"{"message": "Add $(touch x) [b]"}"#);
    let (_mock, project) = repository([
        call("write", json!({"path": "[b]", "content": "new"})),
        Response::saying("Done."),
        message(),
        message(),
    ]);
    project.run(&["-y", "-p", "go"]).ends(0, "");
    git(&project, "echo 2 > a; echo A=2 > .env; touch b a.bak");
    project.run(&["-p", "/commit"]).ends(3, "add --yes");
    project.run(&["-y", "-p", "/commit"]).ends(0, "Leaving out .env, a.bak, b");
    assert_eq!(git(&project, "git show --name-only --format=%s"), "Add $(touch x) [b]\n\n[b]\na\n");
}

#[test]
fn the_git_tools_arrive_when_they_are_called_for_and_ask_before_they_write() {
    let calls = [
        ("git_branch", json!({"name": "work"})),
        ("git_add", json!({"files": "."})),
        ("git_diff", json!({"staged": true})),
        ("git_commit", json!({"message": "Two"})),
        ("git_push", json!({"branch": "--force"})),
        ("git_push", json!({})),
        ("git_log", json!({"count": 1})),
        ("git_checkout", json!({"branch": "main"})),
        ("git_pull", json!({})),
        ("git_status", json!({})),
    ];
    let first = [call("git_branch", json!({"name": "unasked"})), Response::saying("No.")];
    let (mock, project) = repository(first.into_iter().chain(calls.map(|(name, arguments)| call(name, arguments))));
    git(
        &project,
        "git init -q --bare ../remote && git remote add origin ../remote && git push -qu origin main; echo 2 > a; touch a.bak",
    );
    project.run(&["-y", "-p", "branch"]).ends(3, "needed your approval");
    project.run(&["--shell-mode", "allow", "-p", "commit it"]).ends(0, "");
    let seen = mock.last_seen();
    assert!(seen[0].contains("git_commit(message)"));
    for (step, expected) in
        [(2, "Staged a."), (3, "+2"), (5, "plain name"), (7, "Two"), (9, "up to date"), (10, "?? a.bak")]
    {
        assert!(seen[step * 2].contains(expected), "{}", seen[step * 2]);
    }
    assert_eq!(
        git(&project, "git -C ../remote branch --format='%(refname:short) %(subject)'"),
        "main start\nwork Two\n"
    );
}

#[test]
fn the_task_list_is_kept_with_its_conversation() {
    let updates = [
        json!({"action": "add", "text": "one"}),
        json!({"action": "add", "text": "two"}),
        json!({"action": "done", "id": "1"}),
    ];
    let (_mock, project) = Mock::agent(&[], [calling("todo_update", &updates)]);
    project.run(&["-p", "go"]).ends(0, "");
    assert_eq!(project.run(&["-c", "-p", "/todo"]).stdout, "1. [x] one\n2. [ ] two\n");
    project.converse("/tools").prints("git_pull(remote?)");
}
