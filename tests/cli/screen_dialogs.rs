//! The full screen: questions.

use std::time::Duration;

use crate::mock::*;
use crate::screen::{DOWN, ESC, open};
use crate::support::*;
use crate::terminal::Terminal;

#[test]
fn a_change_is_refused_stopped_talked_over_or_approved_for_good() {
    let edit = |old, new| editing("calc.py", old, new);
    let replies = [edit("a - b", "a * b"), edit("a - b", "a / b"), edit("a - b", "a % b"), edit("a - b", "a + b")];
    let (mock, project) = Mock::agent(&[BUGGY], replies);
    let mut terminal = open(&project, &["--no-verify"]);
    terminal.types("mend it\r").matches("approval");
    let (row, column) = terminal.place_of("* b");
    assert_eq!([0, 2].map(|offset| terminal.screen().cell(row, column + offset).unwrap().inverse()), [true, false]);
    terminal
        .types("\r")
        .sees("not applied")
        .types("again\r")
        .sees("a / b")
        .sees("[q]uit")
        .types("q")
        .sees("Interrupted");
    terminal.types("again\r").sees("a % b").sees("[f]eedback").types("fadd them\r").sees("a + b").sees("[a]lways");
    assert!(mock.told().ends_with("add them") && project.read("calc.py") == BUGGY.1);
    terminal.types("a").sees("[auto-edit]").sees("Ready");
    assert_eq!(project.read("calc.py"), MENDED);
}

#[test]
fn a_sentence_typed_at_a_question_does_not_answer_it() {
    for (keys, kept) in [("why a star", "> why a star"), ("@a star", "> @a star"), ("\x1b[200~x\x1b[201~a", "> xa")] {
        let (_mock, project) = Mock::agent(&[BUGGY], [editing("calc.py", "a - b", "a * b")]);
        let mut terminal = open(&project, &["--no-verify"]);
        terminal.types("mend it\r").sees("[a]lways").types(keys).types(ESC).sees("not applied").sees(kept);
        assert_eq!(project.read("calc.py"), BUGGY.1);
    }
}

#[test]
fn a_change_is_edited_first_on_either_front_end_and_keeps_its_line_endings() {
    for is_plain in [false, true] {
        let (_mock, mut project) = Mock::agent(&[("a b.txt", "1\r\n2\r\n")], [editing("a b.txt", "1", "one")]);
        project.write("../editor", "read -r word; printf '%s\\n2\\n' \"$word\" > \"$1\"");
        project.environment.insert("EDITOR", "echo editing; sh ../editor".into());
        let mut terminal = if is_plain { Terminal::start(&project, &[]) } else { open(&project, &[]) };
        let enter = if is_plain { "\r" } else { "" };
        terminal.sees(">").types("go\r").sees("Apply this").types(&format!("e{enter}")).sees("editing");
        terminal.types("uno\r").sees("has not been tested").shows("uno").shows("uno");
        terminal
            .until(|screen| screen.contents().rsplit("+uno").next().is_some_and(|rest| rest.contains("Apply this")));
        terminal.types(&format!("y{enter}")).sees("Done.");
        assert_eq!(project.read("a b.txt"), "uno\r\n2\r\n");
    }
}

#[test]
fn a_question_does_not_take_the_keys_of_a_sentence() {
    let replies = [running("until [ -e ../go ]; do sleep 0.05; done"), editing("calc.py", "a - b", "a + b")];
    let (_mock, project) = Mock::agent(&[BUGGY], replies);
    let mut terminal = open(&project, &["--shell-mode", "allow", "--no-verify"]);
    terminal.types("go\r").sees("→ bash").types("zz").sees("> zz");
    project.write("../go", "");
    for _ in 0..40 {
        terminal.types("y");
        std::thread::sleep(Duration::from_millis(50));
    }
    terminal.sees("[y]es").sees(&format!("> zz{}", "y".repeat(40)));
    assert_eq!(project.read("calc.py"), BUGGY.1);
}

#[test]
fn models_conversations_and_tests_are_picked() {
    let mock = Mock::counting();
    let project = mock.project(&[BUGGY, TEST, ("test_old.py", "def test_old():\n    assert False\n")]);
    project.converse("an earlier talk");
    let mut terminal = open(&project, &[]);
    terminal.types("/model\r").matches("picker").types(&format!("{DOWN}\r")).sees("two [8K]");
    terminal.types("/resume\r").sees("Which conversation?").types("zzz").sees("nothing matches");
    terminal.types("\x15earl\r").sees("> an earlier talk");
    terminal.types("/fix\r").sees("[x] test_old.py").types(&format!("{DOWN} ")).sees("[ ] test_old.py").types("\r");
    terminal.sees("Apply this change?").types(ESC).sees("your files are as they were");
}

#[test]
fn init_writes_instructions_from_the_code_once() {
    let mock = Mock::counting();
    let project = mock.project(&[BUGGY, TEST]);
    open(&project, &[])
        .types("/init\r")
        .sees("[y]es")
        .types("y")
        .sees("Wrote AGENTS.md")
        .types("hi\r")
        .sees("Reply 1.");
    let system = &contents(&mock.chats()[0])[0];
    assert!(system.contains("`python -m pytest -q`") && system.contains("calc.py: add"), "{system}");
    project.write("AGENTS.md", "Mine");
    project.piping(&["--yes"], "/init").ends(0, "left alone");
    assert!(project.read("AGENTS.md") == "Mine" && project.root.join(".kinglet/config.toml").exists());
}
