//! The git tools, with a real repository and its remote.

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
