//! Developer Mode's builds, which end in a real run of pytest.

use serde_json::{Value, json};

use super::*;

const PLAN: &str = "docs/dev/build_plan.json";
const DECISIONS: &[(&str, &str)] = &[("03_requirements", "- It doubles a number."), ("10_testing", "pytest")];

fn building(special: impl FnMut(&Value) -> Option<Response> + Send + 'static) -> (Mock, Project) {
    let (mock, project) = designer(special);
    with_design(&project, DECISIONS);
    (mock, project)
}

fn is_writing(chat: &Value, name: &str) -> bool {
    contents(chat)[0].contains(&format!("Write {name}"))
}

#[test]
fn a_build_follows_the_edited_plan_and_ends_in_tests() {
    let (mock, project) = building(|_| None);
    project.run(&["-p", "/dev build"]).ends(0, "edit it as you like").prints("test_tool.py");
    let plan = project.read(PLAN);
    for (text, message) in [
        (plan.replace("\"tool.py", "\"../tool.py"), "file 1: ../tool.py is outside the project"),
        (plan.replace("\"tool.py", "\".git/hooks/a.sh"), "belongs to git"),
        (plan.replace("test_tool", "tool"), "listed twice"),
        (plan.replace("\"path\"", "\"name\""), "has no \"path\""),
        (plan.replace(']', ""), "not valid JSON"),
    ] {
        project.write(PLAN, text);
        project.changes_nothing(&["-y", "-p", "/dev build"], 2, message);
    }
    project.write(PLAN, plan.replace("Doubles.", "By hand.").replace('\n', "\r\n"));
    project.run(&["-p", "/dev build"]).ends(3, "goes on from this file");
    assert!(contents(mock.chats().last().unwrap())[0].contains("Write tool.py: By hand."));
    project.run(&["-y", "-p", "/dev build"]).ends(0, "Built 2 files. Passed: syntax; `python -m pytest -q` (1 passed)");
    let manifest: Value = project.read("docs/dev/build_manifest.json").parse().unwrap();
    assert_eq!(manifest, json!({"tool.py": ["requirements"], "test_tool.py": ["testing"]}));
    assert_eq!(project.read("tool.py"), TOOL);
    assert!(contents(mock.chats().last().unwrap())[0].contains("return number * 2"));
    assert!(mock.told().contains("Check that file"));
    project.run(&["undo"]).ends(0, "test_tool.py");
    project.converse("/dev status").ends(0, "1 of 2 files");
}

#[test]
fn broken_drafts_are_dropped_placeholders_written_and_slips_repaired() {
    let mut drafts = ["def double(:\n", "def double(number):\n    # TODO\n    pass\n"].into_iter();
    let (_mock, project) = building(move |chat| {
        if last(chat).contains("Write the function double") {
            Some(code("def double(number):\n    return number * 3 if number else 0\n\nprint(1)\n"))
        } else if is_writing(chat, "test_tool.py") {
            Some(code(&format!("{TOOL_TEST}\n\ndef test_zero():\n    assert double(0) == 0\n")))
        } else {
            drafts.next().map(code)
        }
    });
    project.settings("devmode.build_review = false");
    project.write(PLAN, json!({"files": [{"path": "tool.py"}, {"path": "test_tool.py"}]}).to_string());
    project.run(&["-y", "-p", "/dev build"]).ends(0, "repair 1 of 3").ends(0, "(2 passed)");
    assert!(project.read("tool.py").contains("number * 2") && !project.read("tool.py").contains("print"));
}

#[test]
fn a_build_that_does_not_work_says_so() {
    let (_mock, project) = building(|chat| {
        (schema(chat).is_null() && !is_writing(chat, "test_")).then(|| code("def double(number):\n    pass\n"))
    });
    project.settings("mode = 'guided'");
    project.run(&["-y", "-p", "/dev build"]).ends(1, "tool.py:1 double is a placeholder; `python -m pytest -q` fails");
}

#[test]
fn files_are_judged_as_the_repairs_leave_them_and_no_test_runs_without_verification() {
    let (mock, project) = building(|chat| {
        if last(chat).contains("Make the tests pass") {
            Some(editing("tool.py", "def double(:", "def double(number):"))
        } else {
            Some(Response::saying("Noted."))
        }
    });
    project.settings("mode = 'agent'\nagent.critic = false");
    project.write("tool.py", TOOL.replace("(number):", "(:"));
    project.write("test_tool.py", TOOL_TEST);
    let files = ["tool.py", "test_tool.py"].map(|path| json!({"path": path, "status": "done"}));
    project.write(PLAN, json!({"files": files}).to_string());
    project.run(&["-y", "--no-verify", "-p", "/dev build"]).ends(1, "but tool.py: ");
    assert!(mock.chats().is_empty());
    project.run(&["-y", "-p", "/dev build"]).ends(0, "(1 passed)");
}

#[test]
fn a_build_goes_on_after_a_kill_at_any_request() {
    for at in 1.. {
        let fuse = Fuse::new();
        let held = fuse.clone();
        let (mock, project) = building(move |_| held.stall());
        if !fuse.kills(&project, "/dev build", at) {
            assert!(at > 5, "{at}");
            return;
        }
        let was_built = project.root.join("tool.py").exists();
        let before = mock.chats().len();
        project.run(&["-y", "-p", "/dev build"]).ends(0, "(1 passed)");
        assert_eq!(mock.chats()[before..].iter().any(|chat| is_writing(chat, "tool.py")), !was_built, "{at}");
    }
}

#[test]
fn a_changed_decision_reaches_the_files_that_the_manifest_names() {
    let (mock, project) = building(|chat| {
        let asked = last(chat);
        let new = asked.split_once("True now:\n")?.1.lines().next()?.to_owned();
        Some(code(&format!("# {new}\n{TOOL}")))
    });
    project.run(&["-y", "-p", "/dev build"]).ends(0, "");
    project
        .piping(&["-y"], "/dev revisit 3\nsay hello\ndone")
        .ends(0, "Carried that into tool.py")
        .ends(0, "(1 passed)");
    assert!(project.read("tool.py").starts_with("# - some text") && project.read("test_tool.py") == TOOL_TEST);
    assert!(last(mock.chats().last().unwrap()).contains("No longer true:\n- It doubles a number."));

    project.write("docs/dev/03_requirements.md", "By hand.");
    project.run(&["-p", "/dev build"]).ends(3, "the decision is saved, but tool.py does not follow it");
    project.run(&["-y", "-p", "/dev build"]).ends(0, "");
    assert!(project.read("tool.py").starts_with("# By hand."));

    // A phase that was skipped when the code was built.
    project.write("docs/dev/build_manifest.json", json!({"tool.py": ["api"]}).to_string());
    project.converse("/dev revisit api\ndone\npause").ends(0, "Saved docs/dev/07_api.md");
    project.run(&["-y", "-p", "/dev build"]).ends(0, "");
    assert!(project.read("tool.py").starts_with("# - **"));
    project.run(&["undo"]).ends(0, "tool.py");
}

#[test]
fn a_new_version_of_a_file_never_loses_its_key() {
    let (_mock, project) =
        building(|chat| last(chat).contains("True now:").then(|| code(&format!("# [key]\n# New.\n{TOOL}"))));
    project.settings("keys.'api.example.com' = 'a-made-up-word-0123'");
    project.run(&["-y", "-p", "/dev build"]).ends(0, "");
    project.write("tool.py", format!("# a-made-up-word-0123\n{TOOL}"));
    project.write("docs/dev/03_requirements.md", "By hand.");
    project.changes_nothing(&["-y", "-p", "/dev build"], 1, "tool.py holds a key");
}

#[test]
fn a_command_line_program_is_the_first_draft_that_gets_the_users_examples_right() {
    let right = "import sys\n\nprint(int(sys.argv[1] if sys.argv[1:] else input()) * 2)\n";
    let mut drafts = ["print(4)\n", "while True:\n    input()\n", right].into_iter();
    let (_mock, project) = building(move |chat| is_writing(chat, "two-x.py").then(|| code(drafts.next().unwrap())));
    let idea = r#"A doubler. `python two-x.py 2` prints `4`, and `echo "5" | two-x && two-x 0` prints `10\n0`."#;
    project.write("docs/dev/state.json", json!({"idea": idea}).to_string());
    project.settings("devmode.build_review = false");
    project.run(&["-p", "/dev build"]).ends(0, "| $ two-x 2\n  | 4\n");

    let plan = project.read(PLAN);
    project.write(PLAN, plan.replace("\"prints\"", "\"says\""));
    project.changes_nothing(&["-y", "-p", "/dev build"], 2, "each has the texts");
    project.write(PLAN, json!({"files": [plan.parse::<Value>().unwrap()["files"][1]]}).to_string());
    project.run(&["-y", "-p", "/dev build"]).ends(0, "Draft 1 passes 1 of 2 tests").ends(0, "(2 passed)");
    assert_eq!(project.read("two-x.py"), right);

    // A corrected example reaches the tests, but not at the cost of the user's own.
    project.write(PLAN, project.read(PLAN).replace("two-x 2", "two-x 02"));
    project.run(&["-y", "-p", "/dev build"]).ends(0, "(2 passed)");
    assert!(project.read("test_two_x.py").contains("two-x 02"));
    let mine = project.read("test_two_x.py").replace("two-x 02", "two-x 002");
    project.write("test_two_x.py", &mine);
    project.run(&["-y", "-p", "/dev build"]).ends(0, "(4 passed)");
    assert_eq!(project.read("test_two_x.py"), mine);
}
