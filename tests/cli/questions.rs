//! What Kinglet asks on a terminal, and what it does with no one to ask.

use std::net::TcpListener;

use crate::support::*;
use crate::terminal::Terminal;

#[test]
fn the_user_picks_a_test_sees_progress_and_approves_the_diff() {
    let project = Project::new(&[BUGGY, TEST, ("test_old.py", "def test_old():\n    assert False\n")]);
    for (answer, status, code) in [("\n", 1, BUGGY.1), ("\x03", 130, BUGGY.1), ("y\n", 0, MENDED)] {
        let mut terminal = Terminal::start(&project, &["fix", "--seconds", "300"]);
        terminal.shows("2  test_old.py::test_old").shows("Which failing tests").types("1\n");
        terminal.shows("s left").shows("suspect calc.py:1 add").sees("+    return a + b");
        assert_eq!(terminal.shows("Apply this change?").types(answer).status(), status);
        assert_eq!(project.read(BUGGY.0), code);
    }

    project.write(BUGGY.0, "# later work\n");
    project.changes_nothing(&["undo", "--yes"], 3, "would also lose your later edits to calc.py");
    assert_eq!(Terminal::start(&project, &["undo"]).shows("lose those edits? [y/N]").types("y\n").status(), 0);
    assert_eq!(project.read(BUGGY.0), BUGGY.1);
}

#[test]
fn a_fix_that_the_user_has_edited_is_not_called_tested() {
    let mut project = Project::new(&[BUGGY, TEST]);
    let mine = "def add(a, b):\n    return b + a\n";
    project.environment.insert("EDITOR", format!("printf '{mine}' >").into());
    let mut terminal = Terminal::start(&project, &["fix", "--seconds", "300"]);
    terminal
        .shows("Apply this change?")
        .types("e\n")
        .shows("+    return b + a")
        .shows("Apply this change?")
        .types("y\n");
    assert_eq!(terminal.shows("Applied your version, which has not been tested").status(), 0);
    assert_eq!(project.read(BUGGY.0), mine);
}

#[cfg(target_os = "linux")]
#[test]
fn candidates_reach_a_service_only_after_one_question() {
    let service = TcpListener::bind("127.0.0.1:0").unwrap();
    service.set_nonblocking(true).unwrap();
    let connect = format!("    socket.create_connection(('127.0.0.1', {}))\n", service.local_addr().unwrap().port());
    let test = format!("import socket, calc\ndef test_add():\n{connect}    assert calc.add(2, 3) == 5\n");
    let project = Project::new(&[BUGGY, (TEST.0, &test)]);
    project.changes_nothing(&["fix", "--yes"], 3, "--allow-network");
    assert!(service.accept().is_err());

    service.set_nonblocking(false).unwrap();
    std::thread::spawn(move || service.incoming().for_each(drop));
    let mut terminal = Terminal::start(&project, &["fix", "--yes", "--seconds", "300"]);
    assert_eq!(terminal.shows("Let them reach it? [y/N]").types("y\n").shows("Fixed calc.py").status(), 0);
}
