//! The agents that files define, on a pipe and at a terminal.

use super::*;
use crate::terminal::Terminal;

#[test]
fn the_usual_agent_reads_edits_and_leaves_its_last_reply() {
    let edit = format!("```\n{MENDED}```\nACTION: /save calc.py code");
    let (mock, project) = saying(&[BUGGY], &["ACTION: /read calc.py", &edit, "Mended."]);
    project
        .converse("/agent -y -t 5 mend calc.py -> said\nthanks\n/run echo {{said}}")
        .ends(0, "keeps its last reply")
        .prints("Mended.\n");
    let chats = mock.chats();
    assert!(contents(&chats[1])[3].starts_with("[tool result: /read calc.py]\ncalc.py:"));
    assert_eq!(project.read("calc.py"), MENDED);
    assert_eq!(mock.last_seen(), ["mend calc.py", "Mended.", "thanks"]);
    project.run(&["undo"]).ends(0, "");
    assert_eq!(project.read("calc.py"), BUGGY.1);
}

#[test]
fn a_small_model_is_guided_when_asked() {
    let mock = Mock::start(|request| match request.path.as_str() {
        "/v1/models" => Response::new(200, r#"{"data": [{"id": "tiny-1b"}]}"#),
        "/v1/chat/completions" => Response::saying("change"),
        _ => Response::new(404, "{}"),
    });
    let project = Project::new(&[BUGGY]).using(&mock.host(), "tiny-1b");
    project.changes_nothing(&["-y", "-p", "/ask make add in calc.py add"], 0, "").prints("calc.py:1");
}

#[test]
fn a_processor_rejects_a_reply_and_the_user_steers_at_a_terminal() {
    let gate = (
        "../config/kinglet/proc/polite.py",
        "import os\nif 'rude' in input(): print('FAIL: mind', os.environ['BCODER_TASK'])",
    );
    let agent = ("../config/kinglet/agents/kind.txt", "gates =\n  polite\n");
    let (mock, project) =
        saying(&[BUGGY, gate, agent], &["rude\nACTION: /read calc.py", "ACTION: /read a", "ACTION: /read b", "Fine."]);
    let mut terminal = Terminal::sized(&project, &[], 80, 30);
    terminal
        .sees("Ready")
        .types("/kind manners\r")
        .sees("/read a")
        .sees("[f]eedback")
        .types("fnot that\r")
        .sees("/read b")
        .sees("[n]o")
        .types("n");
    terminal.sees("What of the agent's work").types("all\r").sees("keeps").types("more\r").sees("Done.");
    let seen = contents(&mock.chats()[3]).join("\n");
    for part in ["rejected: mind manners", "The user says: not that", "the user skipped it"] {
        assert!(seen.contains(part), "{part} in {seen}");
    }
}
