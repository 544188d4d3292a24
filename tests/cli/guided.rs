//! Guided mode: what the program does with a scripted model's opinions and code.

use crate::mock::*;
use crate::support::*;
use crate::terminal::Terminal;

const LOANS: (&str, &str) = (
    "loans.py",
    "LOAN_DAYS = 21  # three weeks\n\n\ndef due_day(start):\n    # Counted from the start.\n    return start + LOAN_DAYS\n\n\n\
     def late_fee(days):\n    return days * 25\n",
);
const DESK: (&str, &str) =
    ("desk.py", "from loans import late_fee\n\n\ndef receipt(days):\n    return f\"owed: {late_fee(days)}\"\n");
const TESTS: (&str, &str) = (
    "test_loans.py",
    "from loans import due_day, late_fee\n\n\ndef test_due():\n    assert due_day(0) == 21\n\n\n\
     def test_fee():\n    assert late_fee(2) == 50\n",
);

/// Replies that are given in turn. The last one repeats.
struct ReplyQueue(Vec<String>);

impl ReplyQueue {
    fn new(texts: &[&str]) -> Self {
        Self(texts.iter().map(|&text| text.to_owned()).collect())
    }

    fn respond(&mut self) -> Response {
        let text = if self.0.len() > 1 { self.0.remove(0) } else { self.0[0].clone() };
        Response::saying(&text)
    }
}

/// Creates a project in guided mode. Its model gives `labels` in turn when asked what kind a request is, repeats what
/// it is asked to translate, and otherwise gives `replies` in turn.
fn scripted(files: &[(&str, &str)], labels: &[&str], replies: &[&str]) -> (Mock, Project) {
    let mut labels = ReplyQueue::new(labels);
    let mut replies = ReplyQueue::new(replies);
    let mock = Mock::openai(8192, move |_, chat| {
        let messages = contents(chat);
        let system = &messages[0];
        if system.starts_with("Translate") {
            Response::saying(messages.last().unwrap())
        } else if system.starts_with("Say in one word") {
            labels.respond()
        } else {
            replies.respond()
        }
    });
    let project = mock.project(files);
    project.settings("mode = 'guided'");
    (mock, project)
}

/// Creates the lending library, with a model that takes every request for one of the kind `label`.
fn library(label: &str, replies: &[&str]) -> Project {
    scripted(&[LOANS, DESK, TESTS], &[label], replies).1
}

/// Returns a reply that holds `code` in a fenced block.
fn block(code: &str) -> String {
    format!("Here it is:\n```\n{code}\n```\n")
}

#[test]
fn a_change_is_tested_gets_its_import_and_keeps_the_comment_that_the_model_dropped() {
    let project = library("change", &[&block("def due_day(start):\n    return math.ceil(start) + LOAN_DAYS")]);
    project.changes_nothing(&["-p", "due_day should round the start up with ceil"], 3, "").prints("+import math");
    project.run(&["-y", "-p", "due_day should round the start up with ceil"]).ends(0, "(2 passed)");
    assert_eq!(
        project.read("loans.py"),
        format!("import math\n\n\n{}", LOANS.1.replace("n start +", "n math.ceil(start) +"))
    );
}

#[test]
fn nothing_is_offered_that_does_not_parse_resolve_or_pass() {
    for (body, why) in [
        ("return (days * 25", "did not parse"),
        ("return capped(days * 25)", "used a name that does not exist"),
        ("return min(days, 1) * 25", "failed test_loans.py::test_fee"),
        ("return days * 25", "the model changed nothing"),
    ] {
        let project = library("change", &[&block(&format!("def late_fee(days):\n    {body}"))]);
        project.changes_nothing(&["-y", "-p", "cap late_fee"], 1, why);
    }
}

#[test]
fn a_test_of_the_old_value_is_updated_and_a_follow_up_goes_to_the_same_place() {
    let replies = [14, 30].map(|days| block(&format!("LOAN_DAYS = {days}  # three weeks")));
    let project = library("change", &[&replies[0], &replies[1]]);
    project.write("loans.py", format!("\u{feff}{}", LOANS.1.replace('\n', "\r\n")));
    let before = project.read("loans.py");
    project.run(&["-y", "-p", "LOAN_DAYS should be 14"]).ends(0, "Changed loans.py, test_loans.py");
    assert_eq!(project.read("loans.py"), before.replace("21", "14"));
    assert_eq!(project.read(TESTS.0), TESTS.1.replace("21", "14"));
    project.run(&["-y", "-c", "-p", "no, 30"]).ends(0, "Changed loans.py");
    assert_eq!(project.read("loans.py"), before.replace("21", "30"));
}

#[test]
fn a_new_value_that_breaks_a_test_in_any_other_way_is_not_applied() {
    for check in ["due_day(100) == 121", "list(range(due_day(0)))[20] and due_day(0) == 21"] {
        let project = library("change", &[&block("LOAN_DAYS = 14  # three weeks")]);
        project.write(TESTS.0, TESTS.1.replace("due_day(0) == 21", check));
        project.changes_nothing(&["-y", "-p", "LOAN_DAYS should be 14"], 1, "failed test_loans.py::test_due");
    }
}

#[test]
fn a_new_readme_keeps_its_code_blocks() {
    let readme = "# Loans\n\nRun the tests:\n\n```\npytest\n```\n\nThat is all.";
    let project = library("file", &[&block(readme)]);
    project.run(&["-y", "-p", "create README.md"]).ends(0, "");
    assert_eq!(project.read("README.md"), format!("{readme}\n"));
}

#[test]
fn configuration_keeps_its_layout_and_stays_valid() {
    let manifest = "{\n\t\"name\": \"shop\",\n\t\"scripts\": {\n\t\t\"start\": \"node .\"\n\t}\n}\n";
    let reply = block("\t\"scripts\": {\n\t\t\"start\": \"node .\"\n\t\t\"tidy\": \"prettier .\",\n\t}");
    let (_, project) = scripted(&[("package.json", manifest)], &["add"], &[&reply]);
    project.run(&["-y", "-p", "add \"tidy\" to the scripts"]).ends(0, "Changed package.json");
    assert_eq!(project.read("package.json"), manifest.replace("node .\"", "node .\",\n\t\t\"tidy\": \"prettier .\""));
}

#[test]
fn a_word_that_the_model_supplies_does_not_lead_a_number_away_from_the_users_own() {
    let manifest = "[project]\nversion = \"1.4\"\ndependencies = [\n    \"httpx>=0.2\",\n]\n";
    let project_with = |reply: String| {
        let mock = Mock::openai(8192, move |_, chat| match &contents(chat)[0] {
            system if system.starts_with("Translate") => Response::saying("hold httpx at version 0.27"),
            system if system.starts_with("Say in one word") => Response::saying("change"),
            _ => Response::saying(&block(reply.trim_end())),
        });
        let project = mock.project(&[("pyproject.toml", manifest), ("about.py", "VERSION = \"1.4\"\n")]);
        project.settings("mode = 'guided'");
        (mock, project)
    };
    let request = ["-y", "-p", "hold httpx at 0.27"];
    let (_mock, project) = project_with(manifest.replace("1.4", "0.27"));
    project.changes_nothing(&request, 1, "did not bear on the request");

    let pinned = manifest.replace(">=0.2", "==0.27");
    let (_mock, project) = project_with(pinned.clone());
    project.run(&request).ends(0, "Changed pyproject.toml");
    assert_eq!(project.read("pyproject.toml"), pinned);
}

#[test]
fn an_answer_cites_only_lines_that_exist_and_talk_touches_nothing() {
    let ran = library("question", &["It is 25 a day, see loans.py:999."]).changes_nothing(
        &["-p", "how high is the late fee?"],
        0,
        "",
    );
    assert!(!ran.stdout.contains("999") && ran.stdout.contains("loans.py:10"), "{}", ran.stdout);
    library("question", &["Made up."]).changes_nothing(
        &["-p", "where are zebras painted?"],
        1,
        "nothing in the project",
    );
    let ran = library("uses late_fee", &[""]).changes_nothing(&["-p", "¿quién llama a late_fee?"], 0, "");
    ran.prints("desk.py:5 receipt").prints("test_fee (a test)");
    library("talk", &["Hello!"]).changes_nothing(&["-y", "-p", "hi there"], 0, "").prints("Hello!");
}

#[test]
fn a_rename_is_exact_and_spares_namesakes() {
    let other = ("other.py", "def total(late_fee):\n    return late_fee + 1\n");
    let (mock, project) = scripted(&[LOANS, DESK, TESTS, other], &["rename late_fee fine"], &[""]);
    project.run(&["-y", "-p", "call late_fee fine instead"]).ends(0, "late_fee is still in other.py");
    for (name, text) in [LOANS, DESK, TESTS] {
        assert_eq!(project.read(name), text.replace("late_fee", "fine"));
    }
    assert_eq!((project.read(other.0).as_str(), mock.chats().len()), (other.1, 1));
    library("rename late_fee due_day", &[""]).changes_nothing(
        &["-y", "-p", "rename late_fee to due_day"],
        1,
        "already uses",
    );
}

#[test]
fn a_definition_is_removed_only_if_nothing_uses_it() {
    let project = library("delete late_fee", &[""]);
    project.changes_nothing(&["-y", "-p", "remove late_fee"], 1, "still used in desk.py");
    let (_, project) = scripted(&[LOANS], &["delete due_day"], &[""]);
    project.run(&["-y", "-p", "remove due_day"]).ends(0, "");
    assert_eq!(
        project.read("loans.py"),
        "LOAN_DAYS = 21  # three weeks\n\n\ndef late_fee(days):\n    return days * 25\n"
    );
}

#[test]
fn a_function_goes_beside_its_peer_and_a_file_where_it_is_named() {
    let function = "def late_fee_cap(days):\n    return min(late_fee(days), 500)";
    let project = library("function", &[&block(&format!("{function}\n\nprint(late_fee_cap(3))"))]);
    project.run(&["-y", "-p", "add late_fee_cap(days) to loans.py"]).ends(0, "");
    assert_eq!(project.read("loans.py"), format!("{}\n\n{function}\n", LOANS.1));

    let function = "def rename_loan(days):\n    return late_fee(days)";
    let project = library("rename", &[&block(function)]);
    project.run(&["-y", "-p", "add rename_loan(days), which charges late_fee"]).ends(0, "");
    assert_eq!(project.read("loans.py"), format!("{}\n\n{function}\n", LOANS.1));

    let project = library("file", &[&block("def is_open(day):\n    return day < 6\n\nprint(is_open(1))")]);
    project.run(&["-y", "-p", "create hours/week.py with is_open(day)"]).ends(0, "");
    assert_eq!(project.read("hours/week.py"), "def is_open(day):\n    return day < 6\n");
    project.run(&["-y", "-p", "create ../outside.py with is_open(day)"]);
    assert!(!project.outside.path().join("outside.py").exists());
}

#[test]
fn a_peer_that_holds_a_key_is_not_shown_to_the_model() {
    let loans = format!("{}\n\ndef late_fee_cap_report(days):\n    return \"export API_KEY=hunter2\"\n", LOANS.1);
    let (mock, project) =
        scripted(&[("loans.py", &loans)], &["function"], &[&block("def late_fee_cap(days):\n    return min(days, 5)")]);
    project.run(&["-y", "-p", "add late_fee_cap(days) to loans.py"]).ends(0, "");
    assert!(mock.chats().iter().all(|chat| !chat.to_string().contains("hunter2")));
}

#[test]
fn a_stub_and_a_new_test_are_offered_only_once_they_pass() {
    let [wrong, right] = [BUGGY.1, MENDED].map(block);
    let stub = ("calc.py", "def add(a, b):\n    raise NotImplementedError\n");
    let test = ("test_calc.py", "from calc import add\n\n\ndef test_sum():\n    assert add(2, 3) == 5\n");
    let (_, project) = scripted(&[stub, test], &["function"], &[&wrong, &right]);
    project.run(&["-y", "-p", "implement add in calc.py"]).ends(0, "(1 passed)");
    assert_eq!(project.read("calc.py"), MENDED);

    let [wrong, right] = [1, 0].map(|fee| format!("def test_late_fee_on_time():\n    assert late_fee(0) == {fee}"));
    let project = library("test", &[&block(&wrong), &block(&right)]);
    project.run(&["-y", "-p", "test late_fee"]).ends(0, "(3 passed)");
    assert_eq!(project.read(TESTS.0), format!("{}\n\n{right}\n", TESTS.1));
}

#[test]
fn failing_tests_go_to_repair() {
    let (_, project) = scripted(&[BUGGY, TEST], &["repair"], &[""]);
    project.run(&["-y", "-p", "les tests échouent"]).ends(0, "");
    assert_eq!(project.read("calc.py"), MENDED);
}

#[test]
fn places_that_are_alike_are_put_to_the_user() {
    let files = [("mail.py", "retry_limit = 3\n"), ("sms.py", "retry_limit = 3\n")];
    let (_, project) = scripted(&files, &["change"], &[&block("retry_limit = 5")]);
    let mut terminal = Terminal::start(&project, &["-p", "raise the retry limit to 5"]);
    terminal
        .shows("sms.py")
        .shows("Which place")
        .types("2\r")
        .sees("+retry_limit = 5")
        .shows("Apply this")
        .types("y\r");
    assert_eq!(terminal.status(), 0);
    assert_eq!(files.map(|(name, _)| project.read(name)), ["retry_limit = 3\n", "retry_limit = 5\n"]);
}

#[test]
fn auto_guides_a_small_model_which_really_makes_a_change() {
    let project = Project::new(&[LOANS]);
    project.settings("mode = 'auto'");
    project.run(&["-y", "-p", "change LOAN_DAYS to 14"]).ends(0, "Looking at loans.py:1");
    assert_eq!(project.read("loans.py"), LOANS.1.replace("21", "14"));
}
