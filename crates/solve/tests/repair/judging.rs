//! A patch that passes is not yet a fix: it must mend the cause, and leave the user's work in place.

use kinglet_solve::{Clues, RecentChange};
use std::time::Duration;

use crate::support::Cancel;
use crate::{PATIENCE, believed, best_patch, mended, node, prepared, project, python, search};

#[test]
fn the_faulty_helper_is_mended_and_its_call_stays() {
    let code = "def tidy(text):\n    return text.strip().upper()\n\n\
        def f(text):\n    return '<' + tidy(text) + '>'\n\ndef g(text):\n    return len(tidy(text))\n";
    let fixed = mended(&python(code, &["assert f('ab') == '<ab>'", "assert g(' ab') == 2"]));
    assert_eq!(fixed, code.replace("upper", "lower"));
}

#[test]
fn a_comparison_is_mended_and_not_the_limit_that_would_offset_it() {
    let code = "MOST_TRIES = 6\n\ndef f(tries):\n    return tries > MOST_TRIES\n";
    assert_eq!(mended(&python(code, &["assert not f(2)", "assert f(6)"])), code.replace('>', ">="));
}

#[test]
fn a_refactoring_is_kept_and_its_new_helper_mended() {
    let code = "def net(price, rebate):\n    return price + rebate\n\ndef f(price, rebate):\n    return net(price, rebate) * 2\n";
    let diff = "diff --git lib.py lib.py\n--- lib.py\n+++ lib.py\n@@ -0,0 +1,3 @@\n\
        @@ -2 +5 @@\n-    return (price - rebate) * 2\n+    return net(price, rebate) * 2\n";
    let clues = Clues { recent: RecentChange::parse(diff), ..Clues::default() };
    let project = python(code, &["assert f(5, 1) == 8", "assert f(9, 2) == 14"]);
    let outcome =
        prepared(&project, clues, |repair| repair.search(None, PATIENCE, &Cancel::new(), &mut |_| {}).unwrap());
    assert_eq!(believed(outcome), code.replace('+', "-"));
}

#[test]
fn a_search_that_finds_no_fix_tells_the_place_its_values_and_an_experiment() {
    let code = "def f(word):\n    if word.isalpha():\n        return 'plain'\n    return 'odd'\n";
    let checks = ["assert f('abc') == f('xyz') == 'plain'", "assert f('a1') == 'odd'", "assert f('pqr') == 'odd'"];
    let outcome = search(&python(code, &checks), None, Duration::from_secs(30));
    let place = &outcome.places[0];
    assert!(outcome.proposal.is_none(), "{:?}", outcome.proposal);
    assert_eq!(place.name, "lib.py:1 f");
    assert!(place.values.as_ref().unwrap().1.contains(&("word".to_owned(), "'pqr'".to_owned())), "{place:?}");
    assert!(place.findings.iter().any(|finding| finding.contains("on line")), "{place:?}");
}

#[test]
fn failures_with_one_cause_are_one_group() {
    let code = "def f(n):\n    return n - 1\n\ndef g(n):\n    return n * 3\n";
    let project = python(code, &["assert f(1) == 2", "assert g(1) == 2", "assert f(2) == 3", "assert f(3) == 4"]);
    let causes = prepared(&project, Clues::default(), |repair| repair.causes());
    let names: Vec<Vec<_>> = causes.iter().map(|tests| tests.iter().filter_map(|test| test.name()).collect()).collect();
    assert_eq!(names, [&["test_1", "test_3", "test_4"][..], &["test_2"]]);
}

#[test]
fn a_test_is_no_suspect_whatever_its_file_is_called() {
    let tests = "from calc import add\nclass TestCalc:\n    def five(self): return 5\n    \
        def test_add(self): assert add(2, 3) == self.five()\n";
    let settings = ("pytest.ini", "[pytest]\npython_files = checks.py\n");
    let project = project(&[("calc.py", "def add(a, b):\n    return a * b\n"), ("checks.py", tests), settings]);
    let suspects = prepared(&project, Clues::default(), |repair| repair.suspects());
    assert_eq!(suspects.iter().map(|(region, _)| region.name.as_str()).collect::<Vec<_>>(), ["add"]);
}

#[test]
fn a_stray_statement_is_removed_though_an_experiment_has_skipped_it() {
    let code = "function f(items) {\n  items.pop();\n  return items.join('-');\n}\nmodule.exports = { f };\n";
    let fixed = mended(&node(code, &["assert.equal(f([1, 2]), '1-2')", "assert.equal(f([]), '')"]));
    assert_eq!(fixed, code.replace("  items.pop();\n", ""));
}

#[test]
fn a_check_is_never_removed_unasked() {
    let code = "def f(word):\n    if word.isalpha():\n        raise ValueError(word)\n    return word\n";
    let project = python(code, &["assert [f('abc'), f('a1')] == ['abc', 'a1']"]);
    let (text, doubt) = best_patch(&project, None);
    assert!(doubt.is_some() || text.contains("raise"), "{text}");
}

#[test]
fn a_stray_write_is_not_sent_to_another_field_unasked() {
    let code = "function f(order) {\n  if (order) order.count += 1;\n  return order.count * Math.sign(order.price);\n}\n\
        module.exports = { f };\n";
    let project =
        node(code, &["assert.equal(f({ count: 3, price: 5 }), 3)", "assert.equal(f({ count: 1, price: 9 }), 1)"]);
    let (text, doubt) = best_patch(&project, None);
    assert!(doubt.is_some() || !text.contains("+= 1"), "{text}");
}

#[test]
fn a_patch_is_no_less_likely_for_having_needed_a_second_run() {
    let code = "def f(a, b):\n    return a - b\n";
    // Only a patch that passes gets as far as the slow part, so its first run is cut off.
    let slow_to_pass = "assert f(2, 3) == 5\n    import time\n    end = time.process_time() + 0.6\n    \
        while time.process_time() < end: pass";
    assert_eq!(mended(&python(code, &[slow_to_pass])), code.replace('-', "+"));
}
