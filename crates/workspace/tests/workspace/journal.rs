//! Writing through the journal: all or nothing, recovery after a kill, and undo and redo.
#![allow(clippy::disallowed_methods, reason = "this code stands in for the user")]

use kinglet_workspace::{Authority, Direction, FileSnapshot, Gate, Recovery, TrialTree, WorkspaceError};
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use crate::support::*;

fn undo(project: &Project) -> bool {
    reverse(project, Direction::Undo)
}

/// Carries out the next undo or redo, and returns whether there was one.
fn reverse(project: &Project, direction: Direction) -> bool {
    let Some(reversal) = project.workspace.next_reversal(direction).unwrap() else { return false };
    let permit = Gate::default().write(Authority::of_user(), reversal.changes.clone(), || false).unwrap();
    project.workspace.reverse(&reversal, permit).unwrap();
    true
}

fn journal_folder(project: &Project) -> PathBuf {
    project.workspace.places.project_data(project.workspace.root()).join("journal")
}

/// Joins the texts of the named files with spaces, with `-` for each that does not exist.
fn contents(project: &Project, names: &[&str]) -> String {
    let texts: Vec<String> = names.iter().map(|name| project.read(name).unwrap_or("-".into())).collect();
    texts.join(" ")
}

/// Leaves the journal as a kill would, with `changes` written and not committed.
fn interrupt(project: &Project, changes: &[(&str, Option<&str>)]) {
    let permit = Gate::default().try_in_place(Authority::of_user(), || true).unwrap();
    let mut tree = TrialTree::in_place(&project.workspace, permit).unwrap();
    tree.set(&project.changes(changes)).unwrap();
    let journal = journal_folder(project);
    let saved = project.outside.path().join("pending");
    fs::rename(journal.join("pending"), &saved).unwrap();
    drop(tree);
    fs::rename(saved, journal.join("pending")).unwrap();
}

#[test]
fn undo_walks_back_through_edits_new_files_and_removals() {
    let project = Project::new(&[("a", "1"), ("b", "old")]);
    let state = || contents(&project, &["a", "b", "new/c"]);
    project.apply(project.changes(&[("a", Some("2")), ("new/c", Some("c"))])).unwrap();
    project.apply(project.changes(&[("a", Some("3")), ("b", None)])).unwrap();
    assert_eq!(state(), "3 - c");
    assert!(undo(&project));
    assert_eq!(state(), "2 old c");
    assert!(undo(&project));
    assert_eq!(state(), "1 old -");
    assert!(!undo(&project));
}

#[test]
fn a_write_keeps_the_mode_and_goes_through_a_link() {
    let project = Project::new(&[("run.sh", "1")]);
    fs::set_permissions(project.file("run.sh"), Permissions::from_mode(0o751)).unwrap();
    symlink("run.sh", project.file("link")).unwrap();
    project.apply(project.changes(&[("link", Some("2"))])).unwrap();
    assert_eq!(project.read("run.sh").unwrap(), "2");
    assert_eq!(project.file("run.sh").metadata().unwrap().permissions().mode() & 0o777, 0o751);
    assert!(project.file("link").is_symlink());
}

#[test]
fn a_set_with_one_bad_file_writes_none() {
    let project = Project::new(&[("a", "1"), ("edited", "1"), ("locked", "1")]);
    fs::set_permissions(project.file("locked"), Permissions::from_mode(0o444)).unwrap();
    symlink(project.outside.path(), project.file("out")).unwrap();
    for (name, expected) in [("edited", "changed while"), ("locked", "read-only"), ("out/x", "leads out")] {
        let changes = project.changes(&[("a", Some("2")), (name, Some("2"))]);
        project.write("edited", "by the user");
        let error = project.apply(changes).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
        assert_eq!(project.read("a").unwrap(), "1");
    }
    assert!(!undo(&project));
    assert!(!project.outside.path().join("x").exists());
}

#[test]
fn a_write_that_fails_half_way_is_rolled_back() {
    let project = Project::new(&[("a", "1")]);
    // By its turn, the second new file's place is taken by the first one's folder.
    let error = project.apply(project.changes(&[("a", Some("2")), ("b/c", Some("2")), ("b", Some("2"))])).unwrap_err();
    assert!(matches!(error, WorkspaceError::Io { .. }), "{error}");
    assert_eq!(project.read("a").unwrap(), "1");
    assert_eq!(project.read("b/c"), None);
    assert_eq!(project.workspace.recover().unwrap(), Recovery::default());
}

#[test]
fn the_next_start_rolls_back_an_interrupted_set_but_never_the_users_edits() {
    let project = Project::new(&[("a", "1"), ("b", "1")]);
    interrupt(&project, &[("a", Some("2")), ("b", Some("2")), ("c", Some("2"))]);
    project.write("b", "by the user");
    let Recovery { restored, kept } = project.workspace.recover().unwrap();
    assert_eq!(restored, [path("a"), path("c")]);
    assert_eq!(["a", "b", "c"].map(|name| project.read(name)), [Some("1".into()), Some("by the user".into()), None]);
    let (edited, old_copy) = &kept[0];
    assert_eq!(*edited, path("b"));
    assert_eq!(fs::read_to_string(old_copy).unwrap(), "1");
    assert_eq!(project.workspace.recover().unwrap(), Recovery::default());
}

#[test]
fn a_damaged_record_is_reported_and_changes_nothing() {
    let project = Project::new(&[("a", "1")]);
    project.apply(project.changes(&[("a", Some("2"))])).unwrap();
    let step = journal_folder(&project).join("000001/step.json");
    for text in ["{", r#"{"version": 2, "label": "", "undoes": null, "files": []}"#] {
        fs::write(&step, text).unwrap();
        let result = project.workspace.next_reversal(Direction::Undo);
        assert!(matches!(result, Err(WorkspaceError::Journal { .. })), "{text}");
    }
    assert_eq!(project.read("a").unwrap(), "2");
}

#[test]
fn git_applies_the_patch_to_the_same_bytes() {
    let project =
        Project::new(&[("my file", "\u{FEFF}a\r\nb\r\n"), ("end", "a\nb"), ("gone", "x\n"), ("cr", "a\rb\n")]);
    let wanted = [
        ("my file", Some("\u{FEFF}a\r\nc\r\n")),
        ("end", Some("a\nc")),
        ("gone", None),
        ("cr", Some("a\rc\n")),
        ("new", Some("é\n")),
    ];
    let patch = project.outside.path().join("patch");
    fs::write(&patch, project.changes(&wanted).patch()).unwrap();
    let git = Command::new("git").arg("apply").arg(patch).current_dir(project.workspace.root()).output().unwrap();
    assert!(git.status.success(), "{git:?}");
    for (name, text) in wanted {
        assert_eq!(project.read(name).as_deref(), text, "{name}");
    }
}

#[test]
fn a_turn_is_undone_and_redone_whole_with_what_its_commands_did() {
    let project = Project::new(&[("a", "1"), ("gone", "g"), ("large", &"x".repeat(1_000_001))]);
    let state = || contents(&project, &["a", "gone", "made"]);
    let turn = project.workspace.begin_turn(7, "a turn");
    project.apply(project.changes(&[("a", Some("2"))])).unwrap();
    let snapshot = FileSnapshot::take(&project.workspace).unwrap();
    run(&project.workspace.shell(project.workspace.root(), permit()), "printf 3 > a; mv gone made; rm large");
    assert_eq!(snapshot.record("command").unwrap().uncovered, [path("large")]);
    assert_eq!(project.workspace.turn_changes().unwrap().0.len(), 3);
    drop(turn);
    project.apply(project.changes(&[("a", Some("4"))])).unwrap();

    use Direction::{Redo, Undo};
    for (direction, expected) in
        [(Undo, "3 - g"), (Undo, "1 g -"), (Redo, "3 - g"), (Undo, "1 g -"), (Redo, "3 - g"), (Redo, "4 - g")]
    {
        assert!(reverse(&project, direction));
        assert_eq!(state(), expected);
    }
    assert!(!reverse(&project, Redo));
    assert!(undo(&project));
    project.apply(project.changes(&[("a", Some("5"))])).unwrap();
    assert!(!reverse(&project, Redo));
}

#[test]
fn undo_does_not_write_through_a_link_that_a_command_made() {
    let project = Project::new(&[("a", "1"), ("b", "2")]);
    let snapshot = FileSnapshot::take(&project.workspace).unwrap();
    fs::remove_file(project.file("a")).unwrap();
    symlink("b", project.file("a")).unwrap();
    assert_eq!(snapshot.record("command").unwrap().uncovered, [path("a")]);
    assert!(!undo(&project));
    assert_eq!(project.read("b").unwrap(), "2");
}

#[test]
fn what_a_command_did_is_recorded_once_another_kinglet_has_written() {
    let project = Project::new(&[("a", "1")]);
    project.apply(project.changes(&[("a", Some("2"))])).unwrap();
    let snapshot = FileSnapshot::take(&project.workspace).unwrap();
    project.write("a", "3");
    let lock = fs::File::create(journal_folder(&project).join("lock")).unwrap();
    lock.lock().unwrap();
    std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(200));
        lock.unlock()
    });
    assert_eq!(snapshot.record("command").unwrap().changed, [path("a")]);
}

#[test]
fn undo_and_redo_bring_modes_back() {
    let project = Project::new(&[("key", "1"), ("run.sh", "1"), ("tool", "1")]);
    let mode = |name| project.file(name).metadata().map(|file| file.permissions().mode() & 0o777).ok();
    for (name, mode) in [("key", 0o600), ("run.sh", 0o755), ("tool", 0o640)] {
        fs::set_permissions(project.file(name), Permissions::from_mode(mode)).unwrap();
    }
    let turn = project.workspace.begin_turn(1, "a turn");
    project.apply(project.changes(&[("key", None)])).unwrap();
    let snapshot = FileSnapshot::take(&project.workspace).unwrap();
    run(&project.workspace.shell(project.workspace.root(), permit()), "rm run.sh; chmod 750 tool");
    snapshot.record("command").unwrap();
    drop(turn);
    for (direction, expected) in
        [(Direction::Undo, [Some(0o600), Some(0o755), Some(0o640)]), (Direction::Redo, [None, None, Some(0o750)])]
    {
        assert!(reverse(&project, direction));
        assert_eq!(["key", "run.sh", "tool"].map(mode), expected);
    }
}

#[test]
fn a_file_stays_one_with_its_hard_links() {
    let project = Project::new(&[("a", "long text")]);
    fs::hard_link(project.file("a"), project.file("b")).unwrap();
    project.apply(project.changes(&[("a", Some("2"))])).unwrap();
    assert_eq!(project.read("b").unwrap(), "2");
    assert!(undo(&project));
    assert_eq!(project.read("b").unwrap(), "long text");
}
