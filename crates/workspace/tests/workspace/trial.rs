//! Trying changes in a scratch copy, which must behave as the project does and never write to it.

use kinglet_base::ChangeSet;
use kinglet_workspace::{TrialTree, WorkspaceError};
use std::fs;
use std::os::unix::fs::symlink;

use crate::support::*;

#[test]
fn the_copy_sees_ignored_files_and_resolves_own_packages_to_itself() {
    let project = Project::new(&[
        (".gitignore", ".env\nnode_modules\n"),
        (".env", "A=1\n"),
        ("node_modules/left/index.js", "left\n"),
        ("packages/own/index.js", "old\n"),
    ]);
    symlink("../packages/own", project.file("node_modules/own")).unwrap();
    let mut tree = project.copy();
    let shell = tree.shell(&path(""), permit());
    let read_files = || run(&shell, "cat .env node_modules/left/index.js node_modules/own/index.js").output;
    tree.set(&project.changes(&[("packages/own/index.js", Some("new\n"))])).unwrap();
    assert_eq!(read_files(), "A=1\nleft\nnew\n");
    assert_eq!(project.read("packages/own/index.js").unwrap(), "old\n");
    tree.set(&ChangeSet::default()).unwrap();
    assert_eq!(read_files(), "A=1\nleft\nold\n");

    let root = tree.root().to_owned();
    drop(tree);
    assert!(!root.exists());
    assert!(project.file("node_modules/left/index.js").exists());
}

#[test]
fn python_never_runs_the_bytecode_of_an_earlier_candidate() {
    let project = Project::new(&[("src/m.py", "print(0)")]);
    let mut tree = project.copy();
    let shell = tree.shell(&path(""), permit());
    for number in 1..5 {
        tree.set(&project.changes(&[("src/m.py", Some(&format!("print({number})")))])).unwrap();
        assert_eq!(run(&shell, "python3 -c 'import m'").output, format!("{number}\n"));
    }
}

#[test]
fn a_link_left_by_a_candidate_is_not_written_through() {
    let project = Project::new(&[("src/a", "mine")]);
    let mut tree = project.copy();
    fs::remove_dir_all(tree.root().join("src")).unwrap();
    symlink(project.file("src"), tree.root().join("src")).unwrap();
    let changes = project.changes(&[("src/a", Some("x"))]);
    for attempt in ["first", "second"] {
        assert!(matches!(tree.set(&changes), Err(WorkspaceError::Outside(_))), "{attempt}");
    }
    assert_eq!(project.read("src/a").unwrap(), "mine");
}

#[test]
fn one_search_at_a_time_works_in_a_project() {
    let project = Project::new(&[("a", "1")]);
    let first = project.copy();
    assert!(matches!(TrialTree::copy(&project.workspace, &Cancel::new()), Err(WorkspaceError::Busy)));
    assert!(first.root().join("a").exists());
}
