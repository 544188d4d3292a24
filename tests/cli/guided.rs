//! Guided mode: what the program does with a scripted model's opinions and code.

use serde_json::json;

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

/// Creates a project in guided mode. Its model gives `tests` in turn when it is asked for a test, takes a request in
/// doubt for an edit, and otherwise gives `replies` in turn.
fn scripted(files: &[(&str, &str)], tests: &[&str], replies: &[&str]) -> (Mock, Project) {
    let mut tests = ReplyQueue::new(tests);
    let mut replies = ReplyQueue::new(replies);
    let mock = Mock::openai(8192, move |_, chat| match &contents(chat)[0] {
        first if first.contains("Say in one word") => Response::saying("edit"),
        first if first.contains("Write a short test") => tests.respond(),
        _ => replies.respond(),
    });
    let project = mock.project(files);
    project.settings("mode = 'guided'");
    (mock, project)
}

/// Creates the lending library, with a model that writes no test.
fn library(replies: &[&str]) -> Project {
    scripted(&[LOANS, DESK, TESTS], &[""], replies).1
}

/// Returns a reply that holds `code` in a fenced block.
fn block(code: &str) -> String {
    format!("Here it is:\n```\n{code}\n```\n")
}

#[test]
fn an_example_is_the_witness_of_a_change_which_gets_its_import_and_keeps_its_comment() {
    let project = library(&[&block("def due_day(start):\n    return math.ceil(start) + LOAN_DAYS")]);
    let request = "due_day(0.5) should be 22";
    project.changes_nothing(&["-p", request], 3, "").prints("+import math");
    project.run(&["-y", "-p", request]).ends(0, "`due_day(0.5)` gives 22 with this change");
    assert_eq!(
        project.read("loans.py"),
        format!("import math\n\n\n{}", LOANS.1.replace("n start +", "n math.ceil(start) +"))
    );
    assert_eq!(project.read(TESTS.0), TESTS.1);
}

#[test]
fn a_change_without_a_witness_is_a_guess_which_yes_does_not_apply() {
    let project = library(&[&block("def late_fee(days):\n    return min(days * 25, 500)")]);
    let request = ["-y", "-p", "cap late_fee"];
    let ran = project.changes_nothing(&request, 1, "this is a guess");
    assert!(ran.stdout.contains("+    return min(") && !ran.stderr.contains("Checked"), "{}", ran.stderr);
    project.settings("mode = 'guided'\nguided.apply_guesses = true");
    project.run(&request).ends(0, "Changed loans.py");
}

#[test]
fn a_test_by_the_model_is_a_witness_only_if_it_fails_before_and_passes_after() {
    let capped = block("def late_fee(days):\n    return min(days * 25, 500)");
    for (check, status) in [("late_fee(99) == 500", 0), ("late_fee(1) == 25", 1), ("late_fee(99) == 400", 1)] {
        let test = block(&format!("def test_late_fee_cap():\n    assert {check}"));
        let (_, project) = scripted(&[LOANS, TESTS], &[&test], &[&capped]);
        project.run(&["-y", "-p", "cap late_fee at five hundred"]).ends(status, "");
        assert_eq!(project.read("loans.py") != LOANS.1, status == 0, "{check}");
    }
}

#[test]
fn a_test_by_the_model_must_fail_with_the_error_that_is_reported() {
    let guarded = block("def late_fee(days):\n    return (days or 0) * 25");
    let test = block("def test_late_fee_of_nothing():\n    assert late_fee(None) == 0");
    for (class, status) in [("TypeError", 0), ("OverflowError", 1)] {
        let (_, project) = scripted(&[LOANS, TESTS], &[&test], &[&guarded]);
        project.run(&["-y", "-p", &format!("fix the {class} in late_fee")]).ends(status, "");
    }
}

#[test]
fn a_rule_is_written_and_tried_at_its_edges_with_no_model() {
    let (mock, project) = scripted(&[LOANS, TESTS], &[""], &[""]);
    let request = "late_fee should raise ValueError with the message \"not late\" if days is zero or less";
    project.run(&["-y", "-p", request]).ends(0, "`late_fee(-1)` raises ValueError");
    let guard = "    if days <= 0:\n        raise ValueError(\"not late\")\n    return days";
    assert_eq!((project.read("loans.py"), mock.chats().len()), (LOANS.1.replace("    return days", guard), 0));
}

#[test]
fn the_witness_is_offered_as_a_test_in_the_style_of_its_file() {
    let code = ("sum.js", "function sum(list) {\n  return list.length;\n}\n\nmodule.exports = { sum };\n");
    let tests = "const test = require('node:test');\nconst assert = require('node:assert');\n\
                 const { sum } = require('./sum');\n\ntest('counts', () => {\n  assert.equal(sum([1]), 1);\n});\n";
    let (_, project) = scripted(&[code, ("sum.test.js", tests)], &[""], &[""]);
    let mut terminal = Terminal::start(&project, &["-p", "sum should return 0 for null"]);
    terminal.shows("Apply this").types("y\r").shows("Keep that call as a test").types("y\r");
    assert_eq!(terminal.status(), 0);
    let witness = "\ntest('sum works as requested', () => {\n  assert.deepStrictEqual(sum(null), 0);\n});\n";
    assert_eq!(project.read("sum.test.js"), format!("{tests}{witness}"));
}

#[test]
fn with_its_witness_a_request_is_a_repair() {
    let code = ("calc.py", "def is_adult(age):\n    return age > 18\n");
    let tests = "from calc import is_adult\n\n\ndef test_ages():\n    assert is_adult(19) and not is_adult(17)\n";
    let (_, project) = scripted(&[code, ("test_calc.py", tests)], &[""], &[&block(code.1)]);
    project.run(&["-y", "-p", "is_adult(18) should be True"]).ends(0, "Changed calc.py;");
    assert_eq!(project.read(code.0), code.1.replace('>', ">="));
}

#[test]
fn nothing_is_offered_that_does_not_parse_resolve_or_pass() {
    for (body, why) in [
        ("return (days * 25", "did not parse"),
        ("return capped(days * 25)", "used a name that does not exist"),
        ("return min(days, 1) * 25", "failed test_loans.py::test_fee"),
        ("return days * 25", "the model changed nothing"),
    ] {
        let project = library(&[&block(&format!("def late_fee(days):\n    {body}"))]);
        project.changes_nothing(&["-y", "-p", "cap late_fee"], 1, why);
    }
}

#[test]
fn only_a_request_without_an_example_is_asked_for_one() {
    let project = library(&[&block("def late_fee(days):\n    return (days * 25")]);
    project.changes_nothing(&["-y", "-p", "cap late_fee"], 1, "give an example");
    project.changes_nothing(&["-y", "-p", "late_fee('ten') should be 250"], 1, "say how the code should do it");
}

#[test]
fn a_test_of_the_old_value_is_updated_and_a_follow_up_goes_to_the_same_place() {
    let project = library(&[""]);
    project.write("loans.py", format!("\u{feff}{}", LOANS.1.replace('\n', "\r\n")));
    let before = project.read("loans.py");
    project.run(&["-y", "-p", "LOAN_DAYS should be 14"]).ends(0, "Changed loans.py, test_loans.py");
    assert_eq!(project.read("loans.py"), before.replace("21", "14"));
    assert_eq!(project.read(TESTS.0), TESTS.1.replace("21", "14"));
    project.run(&["-y", "-c", "-p", "no, 30"]).ends(0, "Changed loans.py");
    assert_eq!(project.read("loans.py"), before.replace("21", "30"));
}

#[test]
fn a_correction_builds_on_the_diff_that_was_not_applied() {
    let (_, project) = scripted(&[LOANS], &[""], &[""]);
    project.changes_nothing(&["-p", "rename late_fee to fine"], 3, "");
    project.run(&["-y", "-c", "-p", "and set LOAN_DAYS to 14 too"]).ends(0, "");
    assert_eq!(project.read("loans.py"), LOANS.1.replace("late_fee", "fine").replace("21", "14"));
}

#[test]
fn a_new_value_that_breaks_a_test_in_any_other_way_is_not_applied() {
    for check in ["due_day(100) == 121", "list(range(due_day(0)))[20] and due_day(0) == 21"] {
        let project = library(&[""]);
        project.write(TESTS.0, TESTS.1.replace("due_day(0) == 21", check));
        project.changes_nothing(&["-y", "-p", "LOAN_DAYS should be 14"], 1, "failed test_loans.py::test_due");
    }
}

#[test]
fn every_step_of_a_request_is_done_or_none_is() {
    let project = library(&["I cannot."]);
    project.changes_nothing(&["-y", "-p", "rename late_fee to fine and make due_day skip Sundays"], 1, "could not");
    project.run(&["-y", "-p", "rename late_fee to fine and set LOAN_DAYS to 14"]).ends(0, "");
    assert_eq!(project.read("loans.py"), LOANS.1.replace("late_fee", "fine").replace("21", "14"));
}

#[test]
fn a_request_that_is_too_long_to_read_gives_only_a_guess() {
    let request =
        format!("Rename late_fee to fine. {}Also set LOAN_DAYS to 14.", "Members like that name. ".repeat(60));
    library(&[""]).changes_nothing(&["-y", "-p", &request], 1, "too long to be read");
}

#[test]
fn a_range_is_guarded_at_both_ends_and_a_called_class_in_its_constructor() {
    let code = ("shelf.py", "class Shelf:\n    def __init__(self, rows):\n        self.rows = rows\n");
    let tests = ("test_shelf.py", "from shelf import Shelf\n\n\ndef test_rows():\n    assert Shelf(2).rows == 2\n");
    let (_, project) = scripted(&[code, tests], &[""], &[""]);
    project.run(&["-y", "-p", "Shelf(0) should raise ValueError, like all rows outside 1-9"]).ends(0, "");
    assert!(project.read(code.0).contains("if rows < 1 or rows > 9:"), "{}", project.read(code.0));
}

#[test]
fn a_rewrite_loses_the_constants_that_nobody_asked_for() {
    let code = ("kinds.py", "class Kind:\n    BOOK = 1\n");
    let (_, project) = scripted(&[code], &[""], &[&block("class Kind:\n    BOOK = 1\n    FILM = 2\n    GAME = 3")]);
    let ran = project.run(&["-y", "-p", "Kind needs to have films too"]);
    assert!(ran.stdout.contains("+    FILM = 2") && !ran.stdout.contains("GAME"), "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn witnesses_run_in_a_project_that_has_a_plugin_and_makes_warnings_errors() {
    let settings = ("pytest.ini", "[pytest]\nfilterwarnings = error\naddopts = -p colorsys\n");
    let (_, project) = scripted(&[LOANS, TESTS, settings], &[""], &[""]);
    project.run(&["-y", "-p", "late_fee should return 0 if days is negative"]).ends(0, "`late_fee(-2)` gives 0");
}

#[test]
fn the_end_of_a_crash_proves_nothing_if_the_request_describes_a_result() {
    let project = library(&[&block("def late_fee(days):\n    return int(days or 0) * 25")]);
    let report = ">>> late_fee(None)\nTypeError: unsupported operand type(s) for *: 'NoneType' and 'int'\n";
    project.changes_nothing(&["-p", &format!("this crashes:\n{report}")], 3, "`late_fee(None)` returns");
    let wish = format!("this crashes:\n{report}\nI'd expect the fee for a whole year");
    project.changes_nothing(&["-y", "-p", &wish], 1, "you asked for more than that");
}

#[test]
fn the_class_of_an_error_names_no_parameter() {
    let code = ("store.py", "def put(key, value):\n    return {key: value}\n");
    let tests = ("test_store.py", "from store import put\n\n\ndef test_put():\n    assert put('a', 'b')\n");
    let (_, project) = scripted(&[code, tests], &[""], &[""]);
    project.run(&["-y", "-p", "put should raise ValueError if key is empty"]).ends(0, "`put(\"\", 'b')` raises");
}

#[test]
fn everyday_phrases_need_no_model_and_change_nothing_unasked() {
    let (mock, project) = scripted(&[LOANS, TESTS, ("README.md", "It lends out books.\n")], &[""], &[""]);
    project.changes_nothing(&["-p", "what does this project do?"], 0, "").prints("lends out books").prints("pytest");
    project.changes_nothing(&["-y", "-p", "run the tests"], 0, "passes (2 tests)");
    project.write(LOANS.0, LOANS.1.replace("25", "26"));
    project.changes_nothing(&["-y", "-p", "do the tests pass?"], 1, "fails: test_loans.py::test_fee");
    project.run(&["-y", "-p", "rename due_day to last_day"]).ends(0, "Changed");
    project.changes_nothing(&["-y", "-p", "undo that"], 3, "the command for that is /undo");
    project.changes_nothing(&["-y", "-p", "commit this"], 3, "the command for that is /commit");
    assert!(mock.chats().is_empty());

    project.piping(&["-p", "do the tests pass?"], "3 zebras failed");
    assert!(mock.told().contains("3 zebras failed"));
}

#[test]
fn a_question_of_where_is_never_left_to_small_talk() {
    let ran = library(&["Made up."]).converse("thanks\nwhere is the zebra painted?");
    assert!(ran.stderr.contains("nothing in the project matches"), "{ran:?}");
}

#[test]
fn a_new_readme_keeps_its_code_blocks() {
    let readme = "# Loans\n\nRun the tests:\n\n```\npytest\n```\n\nThat is all.";
    let project = library(&[&block(readme)]);
    project.run(&["-y", "-p", "create README.md"]).ends(0, "");
    assert_eq!(project.read("README.md"), format!("{readme}\n"));
}

#[test]
fn an_answer_has_only_the_names_numbers_and_lines_of_the_code() {
    let project = library(&["It is 25 a day, see loans.py:999. It is capped by `MAX_FEE`."]);
    let ran = project.changes_nothing(&["-y", "-p", "how high is the late fee?"], 0, "loans.py:9: def late_fee");
    assert!(ran.stdout.contains("25 a day") && ran.stdout.contains("loans.py:10"), "{}", ran.stdout);
    assert!(!ran.stdout.contains("999") && !ran.stdout.contains("MAX_FEE"), "{}", ran.stdout);
    library(&["It is 40."]).changes_nothing(&["-p", "how high is the late fee?"], 1, "could not answer");
    library(&["Made up."]).changes_nothing(&["-p", "where are zebras painted?"], 1, "nothing in the project");
}

#[test]
fn an_answer_cites_the_place_that_it_quotes() {
    let fees = "def rate():\n    return 35\n\n\ndef late_fee(days):\n    return days * rate()\n";
    let (_mock, project) = scripted(&[("fees.py", fees)], &[""], &["It has `return 35`."]);
    project.changes_nothing(&["-y", "-p", "how high is the late fee?"], 0, "").prints("\n  fees.py:2 rate");
}

#[test]
fn a_question_is_answered_by_the_map_or_by_running_the_code_where_that_can_be_done() {
    let project = library(&["Hello!"]);
    let ran = project.changes_nothing(&["-p", "¿quién llama a late_fee?"], 0, "");
    ran.prints("desk.py:5 receipt").prints("test_fee (a test)");
    project
        .changes_nothing(&["-y", "-p", "what does late_fee(-2) return?"], 0, "")
        .prints("`late_fee(-2)` gives `-50`");
    project.changes_nothing(&["-y", "-p", "what if I call due_day(None)?"], 0, "").prints("fails with `TypeError");
    project.changes_nothing(&["-y", "-p", "hi there"], 0, "").prints("Hello!");
}

#[test]
fn a_rename_is_exact_and_spares_namesakes() {
    let other = ("other.py", "def total(late_fee):\n    return late_fee + 1\n");
    let (mock, project) = scripted(&[LOANS, DESK, TESTS, other], &[""], &[""]);
    project.run(&["-y", "-p", "rename late_fee to fine"]).ends(0, "late_fee is still in other.py");
    for (name, text) in [LOANS, DESK, TESTS] {
        assert_eq!(project.read(name), text.replace("late_fee", "fine"));
    }
    assert_eq!((project.read(other.0).as_str(), mock.chats().len()), (other.1, 0));
    library(&[""]).changes_nothing(&["-y", "-p", "rename late_fee to due_day"], 1, "already uses");
    library(&[""]).changes_nothing(&["-y", "-p", "remove late_fee"], 1, "still used at desk.py:5");
}

#[test]
fn a_function_goes_beside_its_peer_and_a_file_where_it_is_named() {
    let function = "def late_fee_cap(days):\n    return min(late_fee(days), 500)";
    let project = library(&[&block(&format!("{function}\n\nprint(late_fee_cap(3))"))]);
    project.run(&["-y", "-p", "add late_fee_cap(days) next to late_fee. 99 -> 500"]).ends(0, "");
    assert_eq!(project.read("loans.py"), format!("{}\n\n{function}\n", LOANS.1));

    let project = library(&[&block("def is_open(day):\n    return day < 6\n\nprint(is_open(1))")]);
    project.run(&["-y", "-p", "create hours/week.py with is_open(day). is_open(6) should be False"]).ends(0, "");
    assert_eq!(project.read("hours/week.py"), "def is_open(day):\n    return day < 6\n");
    project.run(&["-y", "-p", "create ../outside.py with is_open(day)"]);
    assert!(!project.outside.path().join("outside.py").exists());
}

#[test]
fn skipping_a_deliberate_error_is_only_a_guess() {
    let checked =
        "def late_fee(days):\n    if days > 99:\n        raise ValueError(\"{} days\")\n    return days * 25\n";
    let tests = "from loans import late_fee\n\n\ndef test_fee():\n    assert late_fee(2) == 50\n";
    let skipped = block(&checked.replace("raise ValueError(\"{} days\")", "return 0"));
    let suggested = block("def test_late_fee_long():\n    assert late_fee(100) == 0");
    let (_, project) = scripted(&[("loans.py", checked), ("test_loans.py", tests)], &[&suggested], &[&skipped]);
    let request = "late_fee(100) ends in ValueError: {} days. fix the braces";
    project.changes_nothing(&["-y", "-p", request], 1, "this is a guess");
}

#[test]
fn a_property_gets_its_decorator() {
    let cart = "class Cart:\n    def size(self):\n        return 0\n";
    let (_, project) = scripted(&[("cart.py", cart)], &[""], &[&block("    def is_empty(self):\n        return True")]);
    let ran = project.run(&["-y", "-p", "add an is_empty property to Cart"]).ends(1, "this is a guess");
    assert!(ran.stdout.contains("+    @property\n+    def is_empty(self):"), "{}", ran.stdout);
}

#[test]
fn a_peer_that_holds_a_key_is_not_shown_to_the_model() {
    let loans = format!("{}\n\ndef late_fee_cap_report(days):\n    return \"export API_KEY=hunter2\"\n", LOANS.1);
    let (mock, project) =
        scripted(&[("loans.py", &loans)], &[""], &[&block("def late_fee_cap(days):\n    return min(days, 5)")]);
    project.run(&["-y", "-p", "add late_fee_cap(days) to loans.py. 9 -> 5"]).ends(0, "");
    assert!(mock.chats().iter().all(|chat| !chat.to_string().contains("hunter2")));
}

#[test]
fn a_stub_is_filled_once_its_tests_pass_and_another_attempt_agrees() {
    let bodies = ["a - b", "5", "a + b", "b + a"].map(|result| block(&format!("def add(a, b):\n    return {result}")));
    let stub = ("calc.py", "def add(a, b):\n    raise NotImplementedError\n");
    let test = ("test_calc.py", "from calc import add\n\n\ndef test_sum():\n    assert add(2, 3) == 5\n");
    let (_, project) = scripted(&[stub, test], &[""], &bodies.each_ref().map(String::as_str));
    project.run(&["-y", "-p", "implement add in calc.py"]).ends(0, "(1 passed)");
    assert_eq!(project.read("calc.py"), "def add(a, b):\n    return b + a\n");
}

#[test]
fn a_new_test_must_pass_and_notice_when_the_code_that_it_is_for_is_broken() {
    let code = ("loans.py", "def late_fee(days):\n    if days > 30:\n        return 900\n    return days * 25\n");
    let old_tests = "from loans import late_fee\n\n\ndef test_fee():\n    assert late_fee(2) == 50\n";
    for (check, status) in [("late_fee(31) == 900", 0), ("late_fee(31) == 1", 1), ("late_fee(3) == 75", 1)] {
        let test = format!("def test_late_fee_long():\n    assert {check}");
        let (_, project) = scripted(&[code, (TESTS.0, old_tests)], &[&block(&test)], &[""]);
        project.run(&["-y", "-p", "add a test for late_fee with many days"]).ends(status, "");
        let expected = if status == 0 { format!("{old_tests}\n\n{test}\n") } else { old_tests.to_owned() };
        assert_eq!(project.read(TESTS.0), expected);
    }
}

#[test]
fn a_new_test_loses_made_up_fixtures_and_is_judged_beside_a_module_that_skips_itself() {
    let code =
        ("loans.py", "def late_fee(days):\n    if days < 0:\n        raise ValueError(days)\n    return days * 25\n");
    let old_tests = "import pytest\nfrom loans import late_fee\n\n\ndef test_fee():\n    assert late_fee(2) == 50\n";
    let skipped = ("test_plots.py", "import pytest\nimport loans\n\npytest.importorskip('no_such_library')\n");
    let test = "def test_late_fee_early(calendar):\n    with pytest.raises(ValueError):\n        late_fee(-1)";
    let (_, project) = scripted(&[code, (TESTS.0, old_tests), skipped], &[&block(test)], &[""]);
    let request = "add a test that late_fee raises when a book comes back early";
    project.run(&["-y", "-p", request]).ends(0, "fail if `days < 0` in line 2 is always False");
    assert_eq!(project.read(TESTS.0), format!("{old_tests}\n\n{}\n", test.replace("calendar", "")));
}

#[test]
fn a_test_of_a_described_case_is_a_guess_unless_something_shows_that_it_is_about_that_case() {
    let test = block("def test_late_fee_week():\n    assert late_fee(7) == 175");
    for (case, status) in [("when a book is a week late", 1), ("with 7 days", 0), ("with 8 days", 1)] {
        let (_, project) = scripted(&[LOANS, TESTS], &[&test], &[""]);
        project.run(&["-y", "-p", &format!("add a test for late_fee {case}")]).ends(status, "");
    }
}

#[test]
fn a_test_of_a_new_function_proves_nothing_if_an_empty_function_passes_it_or_it_only_copies_another() {
    let function = block("def waived_fee(days):\n    return late_fee(days) or None");
    for (check, status) in [("waived_fee(3) == 75", 0), ("waived_fee(0) is None", 1), ("waived_fee(2) == 50", 1)] {
        let test = block(&format!("def test_waived_fee_it():\n    assert {check}"));
        let (_, project) = scripted(&[LOANS, TESTS], &[&test], &[&function]);
        project.run(&["-y", "-p", "add waived_fee(days) next to late_fee"]).ends(status, "");
    }
}

#[test]
fn a_test_of_a_new_function_must_notice_where_it_draws_a_line() {
    let function = block("def is_late(days):\n    return days > 21");
    for (check, status) in [("is_late(22) and is_late(21) is False", 0), ("is_late(30)", 1)] {
        let test = block(&format!("def test_is_late_it():\n    assert {check}"));
        let (_, project) = scripted(&[LOANS, TESTS], &[&test], &[&function]);
        project.run(&["-y", "-p", "add is_late(days) next to late_fee"]).ends(status, "");
    }
}

#[test]
fn a_request_about_something_that_the_project_lacks_is_declined_with_no_model() {
    let (mock, project) = scripted(&[LOANS, TESTS], &[""], &[""]);
    project.changes_nothing(&["-y", "-p", "make the kafka client retry the late ones"], 1, "the word \"kafka\"");
    assert_eq!(mock.chats().len(), 0);
}

#[test]
fn the_program_says_which_function_does_something_and_how_one_can_fail() {
    let checks = ("checks.py", "def check_days(days):\n    if days < 0:\n        raise ValueError('early')\n");
    let fees = (
        "fees.py",
        "from checks import check_days\n\n\ndef fee(days):\n    check_days(days)\n    return round(days)\n",
    );
    let (_, project) = scripted(&[checks, fees], &[""], &["Made up."]);
    let ran = project.changes_nothing(&["-p", "what exceptions can fee() raise?"], 0, "");
    ran.prints("`raise ValueError('early')`, if `days < 0` (checks.py:3)");
    project.changes_nothing(&["-p", "which function does the rounding?"], 0, "").prints("`fee`, at fees.py:6");
}

#[test]
fn failing_tests_go_to_repair() {
    let (_, project) = scripted(&[BUGGY, TEST], &[""], &[""]);
    project.run(&["-y", "-p", "les tests échouent"]).ends(0, "");
    assert_eq!(project.read("calc.py"), MENDED);
}

#[test]
fn places_that_are_alike_are_put_to_the_user() {
    let files = [("mail.py", "retry_limit = 3\n"), ("sms.py", "retry_limit = 3\n")];
    let (_, project) = scripted(&files, &[""], &[&block("retry_limit = 5")]);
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
fn a_prompt_may_begin_with_the_flag_that_it_is_about() {
    library(&["Fine."]).changes_nothing(&["-p", "--late fee, what is it?"], 0, "").prints("Fine.");
}

#[test]
fn auto_guides_a_small_model_which_really_answers() {
    let project = Project::new(&[LOANS]);
    project.settings("mode = 'auto'");
    project.changes_nothing(&["-y", "-p", "what does due_day(1) return?"], 0, "").prints("gives `22`");
}

#[test]
fn an_agent_has_the_exact_operations_and_experiments_as_tools() {
    let steps =
        [call("refactor", json!({"request": "rename late_fee to fine"})), call("try_call", json!({"call": "fine(4)"}))];
    let (mock, project) = Mock::agent(&[LOANS, DESK, TESTS], steps);
    project.run(&["-y", "-p", "rename late_fee to fine"]).ends(0, "");
    assert_eq!(project.read(DESK.0), DESK.1.replace("late_fee", "fine"));
    assert!(mock.told().contains("`fine(4)` gives `100`"), "{}", mock.told());
}
