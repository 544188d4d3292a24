//! What earlier versions stored still opens, whole.

use crate::mock::*;
use crate::support::*;
use crate::terminal::Terminal;

/// Creates a project, and a user, from the sample files in `tests/stored/GENERATION`.
fn as_stored(mock: &Mock, generation: u32) -> Project {
    let project = mock.project(&[]);
    let key = &kinglet_base::fingerprint(project.root.as_os_str().as_encoded_bytes())[..16];
    let own = format!("../data/kinglet/projects/{key}");
    for (folder, place) in
        [("project", "."), ("config", "../config/kinglet"), ("data", "../data/kinglet"), ("project-data", &own)]
    {
        project.unpack(&format!("stored/{generation}/{folder}"), place, |bytes| bytes);
    }
    let base = rusqlite::Connection::open(project.root.join("../data/kinglet/knowledge.sqlite")).unwrap();
    base.execute("UPDATE sources SET project = ?1", [project.root.to_str()]).unwrap();
    project
}

#[test]
fn the_first_formats() {
    let mock = Mock::counting();
    let project = as_stored(&mock, 1);
    let ran = project
        .piping(&["-c", "--mode", "chat"], "/config\n/memory\n/todo\n/knowledge search refund\nand now?")
        .ends(0, "");
    for expected in ["search.max_results", "fix.seconds", "Prices are in cents", "Stored task", "nine working days"] {
        assert!(ran.stdout.contains(expected) && !ran.stderr.contains("warning"), "{expected}: {ran:?}");
    }
    let told = contents(&mock.chats()[0]).concat();
    assert!(
        ["Stored role", "list it", "Changed calc.py"].iter().all(|text| told.contains(text))
            && !told.contains("forgotten")
    );
    project.converse("/history 1").prints("second");

    project.run(&["undo"]).ends(0, "Undid");
    assert_eq!(project.read("calc.py"), BUGGY.1);
    project.converse("/dev\npause").ends(0, "Paused").prints("Stored essence");
    assert!(project.converse("/resume").stderr.contains("Stored steps one"));
    project.write("later.txt", "here now");
    project.run(&["run", "--resume", "steps.txt"]).ends(0, "[2/3]");
    assert!(mock.told().ends_with("say stored value"));
    Terminal::start(&project, &[]).shows("> ").types("\x1b[A").shows("an earlier input");
}

#[test]
fn the_first_format_of_a_model() {
    let project = Project::new(&[]);
    project
        .write("../hub/kinglet/some--model/model.json", r#"{"version": 1, "name": "some/model", "download_bytes": 5}"#);
    std::os::unix::fs::symlink(&*MODEL, project.root.join("../hub/kinglet/some--model/model.gguf")).unwrap();
    let listed = project.run(&["models"]).stdout;
    assert!(listed.lines().any(|line| line.starts_with("some/model") && line.contains("installed")), "{listed}");
}
